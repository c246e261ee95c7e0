#!/usr/bin/env bash
# A recording of a million hits to text, against perf script on a recording of the same hits.
# shellcheck disable=SC2016 # $arg1 is nsprobe's
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

hits=1000000
event=bench_text_$$:work

gcc -O2 -pthread -o timed "$PROGRAMS/timed.c"
nsprobe add -q -x ./timed "$event"'=work n=$arg1:s64' >/dev/null
at_exit "nsprobe del -q $event"
nsprobe record -q -e "$event" -o hits.dat -- ./timed work "$hits" 2>/dev/null
perf record -q -m 128M -e "$event" -o perf.data -- ./timed work "$hits"

for ((round = 0; round < ROUNDS; round++)); do
	rm -f ours.txt theirs.txt
	measure nsprobe nsprobe report -q hits.dat >ours.txt
	measure perf perf script -i perf.data >theirs.txt
	require_equal "lines from nsprobe report" "$(wc -l <ours.txt)" "$hits"
	require_equal "lines from perf script" "$(wc -l <theirs.txt)" "$hits"
done

heading "1 million events to text"
show "nsprobe report" nsprobe.ms ms
show "perf script" perf.ms ms
ratio "perf script over nsprobe" perf.ms nsprobe.ms "10 or more"
