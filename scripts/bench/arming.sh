#!/usr/bin/env bash
# Arming and disarming many functions: against bpftrace, and as their number grows.
# shellcheck source=scripts/bench/lib.sh
source "$(dirname "$0")/lib.sh"

# make_program COUNT: ./calls_COUNT calls each of that many functions once.
make_program() {
	{
		seq -f '__attribute__((noinline)) void step_%.0f(void) { __asm__(""); }' "$1"
		echo 'int main(void) {'
		seq -f 'step_%.0f();' "$1"
		echo '}'
	} | gcc -O0 -x c -o "calls_$1" -
}

with_nsprobe() { # COUNT ENGINE
	measure "$2-$1" nsprobe trace -q --engine "$2" --max-probes "$1" --json 'step_*' \
		-- "./calls_$1" >out 2>err
	require_equal "nsprobe's events" "$(grep -c '"type":"event"' out)" "$1"
}

for count in 111 1000 10000; do
	make_program $count
done
for ((round = 0; round < ROUNDS; round++)); do
	measure bpftrace bpftrace -e "uprobe:$WORK/calls_111:step_* { @ = count(); }" -c ./calls_111 >out
	require_equal "bpftrace's events" "$(sed -n 's/^@: //p' out)" 111
	for engine in tracefs perf; do
		for count in 111 1000 10000; do
			with_nsprobe $count $engine
		done
	done
done

heading 'Start, arm every function, hit each once, disarm and end'
show 'bpftrace, 111 functions' bpftrace.ms ms
for engine in tracefs perf; do
	for count in 111 1000 10000; do
		show "nsprobe --engine $engine, $count functions" "$engine-$count.ms" ms
	done
	ratio "bpftrace over $engine, 111 functions" bpftrace.ms "$engine-111.ms" '30 or more'
	ratio "$engine, 10,000 over 1,000 functions" "$engine-10000.ms" "$engine-1000.ms" '10 or less'
done
