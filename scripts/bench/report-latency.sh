#!/usr/bin/env bash
# report --latency on real recordings of 1 and 10 million events: its memory, and how its time grows.
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

gcc -O2 -pthread -o timed "$PROGRAMS/timed.c"
for millions in 1 10; do
	# Four threads make three nested calls a round, and each call has two events.
	rounds=$(((millions * 1000000 + 23) / 24))
	nsprobe trace -q descend --latency --buffer-size 64M -o run.dat -- ./timed threads "$rounds" 2>/dev/null
	for ((round = 0; round < ROUNDS; round++)); do
		measure "latency$millions" nsprobe report -q run.dat --latency --json >latency.json
		require_equal "calls timed" "$(jq 'select(.type == "latency").count' latency.json)" $((rounds * 12))
	done
done

heading "report --latency"
show "1 million events" latency1.ms ms
show "10 million events" latency10.ms ms
ratio "time for 10 million over 1 million" latency10.ms latency1.ms "about 10"
show "memory for 1 million events" latency1.mb MB
show "memory for 10 million events (goal: 50 or less)" latency10.mb MB
