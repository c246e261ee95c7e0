#!/usr/bin/env bash
# How many of a library's exported functions get a probe on an instruction that the kernel emulates.
# shellcheck source=scripts/bench/lib.sh
source "$(dirname "$0")/lib.sh"

heading "Exported functions whose probe is on an emulated instruction"
printf '%-16s %9s %12s %8s %8s %8s\n' library functions 'at the entry' moved share before
for library in libc.so.6 libssl.so.3 libstdc++.so.6; do
	path=$(gcc -print-file-name=$library)
	mapfile -t entries < <(readelf -W --dyn-syms "$path" | awk '$4 == "FUNC" && $7 != "UND" { print "f" $2 "=0x" $2 }' | sort -u)
	nsprobe add -n -v --max-probes 100000 -x "$path" "${entries[@]}" >/dev/null 2>notes || true
	moved=$(grep -c 'moved to .*emulates' notes)
	dear=$(grep -c 'stays at\|moved to .*cannot be probed' notes)
	awk -v name=$library -v all=${#entries[@]} -v moved="$moved" -v dear="$dear" 'BEGIN {
		printf "%-16s %9d %12d %8d %7.0f%% %7.0f%%\n", name, all, all - moved - dear, moved,
			100 * (all - dear) / all, 100 * (all - moved - dear) / all }'
done
