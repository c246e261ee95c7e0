#!/usr/bin/env bash
# Function, line and inlined frames for 100,000 addresses of libc, from Debian's debug package.
# shellcheck source=scripts/bench/lib.sh
source "$(dirname "$0")/lib.sh"

COUNT=100000
libc=$(ldd /bin/sh | awk '/libc\.so/ { print $3 }')
read -r start size < <(readelf -SW "$libc" | sed 's/.*\]//' | awk '$1 == ".text" { print $3, $5 }')
awk -v count=$COUNT -v start=$((0x$start)) -v size=$((0x$size)) \
	'BEGIN { srand(1); while (count--) printf "0x%x\n", start + int(rand() * size) }' >addresses

for ((round = 0; round < ROUNDS; round++)); do
	measure nsprobe nsprobe symbolize -x "$libc" <addresses >ours
	measure addr2line addr2line -a -f -i -e "$libc" <addresses >theirs
	require_equal "nsprobe's answers" "$(wc -l <ours)" $COUNT
	require_equal "addr2line's answers" "$(grep -c '^0x' theirs)" $COUNT
	require_equal 'most have a source line' $(($(grep -c ') at ' ours) > COUNT * 9 / 10)) 1
done

heading "$COUNT addresses of libc, with inlined frames"
show 'nsprobe symbolize' nsprobe.ms ms
show 'addr2line -f -i' addr2line.ms ms
ratio 'time, addr2line / nsprobe' addr2line.ms nsprobe.ms 'at least 2'
show 'nsprobe symbolize' nsprobe.mb MB
show 'addr2line -f -i' addr2line.mb MB
