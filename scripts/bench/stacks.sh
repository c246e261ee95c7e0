#!/usr/bin/env bash
# Unwinding, naming and printing the stacks of the same hits, through libc's qsort.
# shellcheck source=scripts/bench/lib.sh
source "$(dirname "$0")/lib.sh"

HITS=50000
group=bench$$
gcc -O2 -g -o app "$PROGRAMS/stacked.c"
at_exit "perf probe -q -d '$group:*'"
perf probe -q -x ./app -a "$group:leaf=leaf"
perf record -q -N -B -m 128M --call-graph dwarf -o perf.data -e "$group:leaf" -- ./app repeat $HITS

cpu_ms() { # FILE_OF_TIME
	awk 'END { print 1000 * ($1 + $2) }' "$1"
}

TIMEFORMAT='%3U %3S'
export TIMEFORMAT
for ((round = 0; round < ROUNDS; round++)); do
	# nsprobe unwinds as it records, so its time includes arming and reading the rings.
	{ time nsprobe trace -q --stack --format text -o live.txt -x ./app leaf -- \
		bash -c "{ time ./app repeat $HITS; } 2>target.time" 2>/dev/null; } 2>both.time
	sample nsprobe "$(awk "BEGIN { print $(cpu_ms both.time) - $(cpu_ms target.time) }")"
	require_equal "nsprobe's whole stacks" "$(grep -cw _start live.txt)" $HITS
	{ time perf script -i perf.data --no-inline >perf.txt 2>/dev/null; } 2>perf.time
	sample perf "$(cpu_ms perf.time)"
	require_equal "perf's whole stacks" "$(grep -cw _start perf.txt)" $HITS
done

heading "CPU time for the stacks of $HITS hits, as text"
show 'nsprobe trace --stack, recording included' nsprobe ms
show 'perf script --no-inline, on a finished recording' perf ms
ratio 'perf script against nsprobe' perf nsprobe 'at least 5'
