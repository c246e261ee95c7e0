#!/usr/bin/env bash
# How many of a library's exported functions get a probe on an instruction that the kernel emulates.
# shellcheck source=scripts/bench/lib.sh
source "$(dirname "$0")/lib.sh"

heading "Exported functions whose probe is on an emulated instruction"
printf '%-16s %9s %12s %8s %8s %8s\n' library functions 'at the entry' moved share before
for library in libc.so.6 libssl.so.3 libstdc++.so.6; do
	# Without its debug file, a library names only what it exports.
	objcopy -R .note.gnu.build-id -R .gnu_debuglink "$(gcc -print-file-name=$library)" $library
	all=$(nsprobe add -D -v --max-probes 100000 -x ./$library '*' 2>notes | wc -l)
	moved=$(grep -c 'moved to .*emulates' notes)
	dear=$(($(grep -c 'stays at\|moved to .*cannot be probed' notes) - $(grep -c 'left out: cannot probe' notes || true)))
	awk -v name=$library -v all="$all" -v moved="$moved" -v dear="$dear" 'BEGIN {
		printf "%-16s %9d %12d %8d %7.0f%% %7.0f%%\n", name, all, all - moved - dear, moved,
			100 * (all - dear) / all, 100 * (all - moved - dear) / all }'
done
