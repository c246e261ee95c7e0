# For tests of what nsprobe leaves in tracefs. Each test gets a program, $app, whose events fall
# into a group of their own, $group.
# shellcheck disable=SC2034,SC2154

build_on_request() {
	compile "$BATS_FILE_TMPDIR/on_request" on_request.c
}

copy_on_request() {
	app=$(unique_name)
	group=probe_$app
	cp "$BATS_FILE_TMPDIR/on_request" "$app"
}

# The kernel's listing can skip a line while other runs delete theirs; its folders cannot.
kernel_events() { # [GROUP]
	local event names=()
	for event in "$TRACEFS/events/${1:-$group}"/*/; do
		[[ ! -d $event ]] || names+=("$(basename "$event")")
	done
	echo "${names[*]}"
}

listed() { # JQ_FILTER [PATTERN]...
	nsprobe list -q --json "${@:2}" | jq -rc "$1" | paste -sd ' '
}

# The start of the names of a run's groups and instances, from the lock that it holds.
claim_of() { # PID
	local byte
	byte=$(cat "/proc/$1"/fdinfo/* 2>/dev/null |
		awk '/^lock:.* WRITE / && length($NF) == 15 { print $NF }')
	[[ -n $byte ]] || fail "pid $1 holds no claim" || return
	printf 'nsprobe_%012x\n' $((byte - (1 << 48)))
}

things_of() { # CLAIM
	local number
	for number in {0..5}; do
		[[ ! -d $TRACEFS/events/$1_$number ]] || echo group
		[[ ! -d $TRACEFS/instances/$1_$number ]] || echo instance
	done | sort -u | paste -sd ' '
}

is_cleared() { # CLAIM
	[[ -z $(things_of "$1") ]]
}

watcher_of() { # PID
	wait_until pgrep -x -P "$1" probe-watcher
}

# A probe pins its mount, so an unmount proves that none is left on a file there, under any name.
mount_scratch() { # DIR
	mkdir "$1"
	mount -t tmpfs scratch "$1"
}
