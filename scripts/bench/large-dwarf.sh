#!/usr/bin/env bash
# Resolving one function, with its inlined copies and a variable, in a C++ program of much DWARF.
# shellcheck source=scripts/bench/lib.sh
source "$(dirname "$0")/lib.sh"

# One unit is compiled, and then copied under other names of the same length.
g++ -O2 -g -DUNIT=unit_1000 -c -o unit.o "$PROGRAMS/source/heavy.cc"
for ((unit = 1000; unit < 1070; unit++)); do
	LC_ALL=C sed "s/unit_1000/unit_$unit/g" unit.o >"unit$unit.o"
done
gcc -O2 -g -o app unit1*.o "$PROGRAMS"/source/{values,elsewhere}.c -lstdc++
dwarf_mb=$(size -A app | awk '/^\.debug/ { sum += $2 } END { print int(sum / 1e6) }')
require_equal 'at least 100 MB of DWARF' $((dwarf_mb >= 100)) 1

compare() { # NAME SITES SPEC PERF_SPEC
	for ((round = 0; round < ROUNDS; round++)); do
		measure "nsprobe-$1" nsprobe add -q -D --exact -x ./app "$3" >ours
		measure "perf-$1" perf probe -q --no-demangle -x ./app -D "$4" >theirs
		require_equal "nsprobe's sites" "$(wc -l <ours)" "$2"
		require_equal "perf's sites" "$(wc -l <theirs)" "$2"
	done
	heading "'$3' in a C++ program with $dwarf_mb MB of DWARF"
	show nsprobe "nsprobe-$1.ms" ms
	show 'perf probe' "perf-$1.ms" ms
	ratio 'time, nsprobe / perf probe' "nsprobe-$1.ms" "perf-$1.ms" 'at most 1'
	show nsprobe "nsprobe-$1.mb" MB
	show 'perf probe' "perf-$1.mb" MB
	ratio 'memory, nsprobe / perf probe' "nsprobe-$1.mb" "perf-$1.mb" 'at most 1'
}

compare method 1 'unit_1035::summarise pattern' "summarise=$(nm app | awk '/ T _ZN9unit_10359summarise/ { print $3 }') pattern"
compare inlined 3 'twice number' 'twice number'
