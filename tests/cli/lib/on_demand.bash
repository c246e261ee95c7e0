# Drives tests/programs/on_demand.c. Each copy reads the FIFO NAME.in and writes NAME.log.

# start_on_demand NAME COMMAND...: COMMAND ends in on_demand's "-". Sets $spawned.
start_on_demand() {
	mkfifo "$1.in"
	spawn "${@:2}" <>"$1.in" >"$1.log" 2>&1
	tell "$1" 'call 0'
}

# container_on_demand [OPTION]... NAME ROOTFS: the same as a container's first process.
container_on_demand() {
	local name=${*: -2:1}
	mkfifo "$name.in"
	container_start --stdin "$name.in" "$@" /on_demand -
	tell "$name" 'call 0'
}

# tell NAME ORDER...: returns once they have all been carried out.
tell() {
	local before
	before=$(grep -c '^done' "$1.log" || true)
	printf '%s\n' "${@:2}" 1<>"$1.in"
	wait_until has_done "$1" $((before + $# - 1)) || fail "$1.log holds:" "$(cat "$1.log")"
}

has_done() { # NAME COUNT
	(($(grep -c '^done' "$1.log") >= $2))
}

# summary FIELD <FILE
summary() {
	jq -r "select(.type == \"summary\") | .$1"
}
