#!/usr/bin/env bash
# How long it takes to find one function of libc, and how that grows with a glob's matches.
# shellcheck source=scripts/bench/lib.sh
source "$(dirname "$0")/lib.sh"

# A run is too short to time alone.
time_runs() { # SERIES COUNT COMMAND...
	local start=${EPOCHREALTIME/./} run
	for ((run = 0; run < $2; run++)); do
		"${@:3}" >"$1.out"
	done
	sample "$1" "$(awk "BEGIN { print $((${EPOCHREALTIME/./} - start)) / 1000 / $2 }")"
}

heading "add -D --no-inlines malloc, with libc6-dbg installed"
libc=$(realpath "$(gcc -print-file-name=libc.so.6)")
build_id=$(readelf -n "$libc" | awk '/Build ID/ { print $3 }')
require_equal "libc's debug file" "$(find "/usr/lib/debug/.build-id/${build_id:0:2}" -name "${build_id:2}.debug" | wc -l)" 1
for ((round = 0; round < ROUNDS; round++)); do
	time_runs perf 5 perf probe -x "$libc" --no-inlines -D malloc
	time_runs nsprobe 50 nsprobe add -D --no-inlines -x "$libc" malloc
done
require_equal "the definition" "$(nsprobe add -D --exact --no-inlines -x "$libc" malloc)" "$(uniq perf.out)"
show "perf probe" perf ms
show "nsprobe" nsprobe ms
ratio "perf probe over nsprobe" perf nsprobe "20 or more"

heading "add -D for a glob"
for count in 1000 10000; do
	seq "$count" | sed 's/.*/int f&(int n) { return n * & + f0(n); }/; 1i int f0(int);' >"$count.c"
	gcc -O0 -g -shared -fPIC -fcf-protection -o "$count.so" "$count.c"
done
for ((round = 0; round < ROUNDS; round++)); do
	for count in 1000 10000; do
		time_runs "glob$count" 3 nsprobe add -D -x "./$count.so" 'f[1-9]*'
		require_equal "definitions" "$(wc -l <"glob$count.out")" "$count"
	done
done
show "1,000 functions" glob1000 ms
show "10,000 functions" glob10000 ms
ratio "10,000 over 1,000" glob10000 glob1000 "about 10 or less"
