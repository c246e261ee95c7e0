# Drives tests/programs/caller.c. A file's setup_file calls build_caller.
# shellcheck disable=SC2034,SC2154 # spawn sets spawned, and the tests use caller

build_caller() {
	compile "$BATS_FILE_TMPDIR/app" caller.c -pthread -fno-ipa-cp -fno-ipa-sra -fno-ipa-pure-const
}

# A copy of its own, so that no other test's probes are on it.
copy_caller() { # [PATH]
	cp "$BATS_FILE_TMPDIR/app" "${1:-app}"
}

# start_caller NAME [PREFIX]...: runs ./app, waiting for orders, and sets $caller.
start_caller() {
	mkfifo "$1.in"
	spawn "${@:2}" ./app <>"$1.in" >"$1.log"
	caller=$spawned
	order "$1" work 0
}

# start_contained_caller NAME ROOTFS: the same for /app in a container; sets $container_pid.
start_contained_caller() {
	[[ -p $1.in ]] || mkfifo "$1.in"
	: >"$1.log"
	container_start --stdin "$1.in" "$1" "$2" /app
	order "$1" work 0
}

# order NAME WORD...: returns once the caller has obeyed.
order() {
	local count
	count=$(grep -c '^done' "$1.log" || true)
	echo "${*:2}" >"$1.in"
	wait_for_text "$1.log" "done $((count + 1))"
}

# tally JQ_FILTER <FILE: "VALUE=COUNT ..." over the events, sorted by value.
tally() {
	events "$1" | LC_ALL=C sort | uniq -c | awk '{ printf "%s%s=%s", (NR > 1 ? " " : ""), $2, $1 }'
}

summary() { # JQ_FILTER <FILE
	tail -n 1 | jq -rc "select(.type == \"summary\") | $1"
}
