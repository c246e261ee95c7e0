# nsprobe itself in a container: a sidecar, a peer, and a privileged one beside the host.
# shellcheck disable=SC2154,SC2016 # set by the helpers; $arg1 is nsprobe's syntax

load lib/common
load lib/containers
load lib/on_demand

setup_file() {
	((EUID == 0)) || return 0
	cd "$BATS_FILE_TMPDIR" || return
	compile on_demand on_demand.c
	rootfs_create image on_demand
	rootfs_create tools "$NSPROBE"
}

setup() {
	common_setup
	rootfs_overlay "$BATS_FILE_TMPDIR/image" root
	rootfs_overlay "$BATS_FILE_TMPDIR/tools" tools
}

# start_tools OPTION...: a container with nsprobe, and tracefs but no sysfs.
start_tools() {
	container_start --bind "$TRACEFS" "$TRACEFS" \
		--config ".process.env += [\"ASAN_OPTIONS=$ASAN_OPTIONS\"]" "$@" tools tools
}

trace_in_tools() { # ARGUMENT...
	spawn runc --root .runc exec tools /nsprobe trace --json "$@" >run.out 2>run.err
	recorder=$spawned
	wait_until is_recording_or_ended run.err "$recorder"
	assert_contains "$(<run.err)" 'nsprobe: recording'
}

@test "a sidecar traces through perf, with its own PIDs" {
	container_on_demand web root
	start_tools --pid-of "$container_pid" --capabilities 'CAP_SYS_PTRACE CAP_PERFMON'
	expect 0 container_exec tools /nsprobe ps
	assert_matches "$output" ' 1 +1 +/on_demand -'

	trace_in_tools --target-ns 1 'work number=$arg1:s64'
	tell web 'call 2' 'children 1 1'
	stop_recording
	assert_equal "$(events '[.pid == 1, .pid == .ns_pid, .comm, .args.number]' <run.out | xargs)" \
		'[true,true,on_demand,1] [true,true,on_demand,2] [false,true,on_demand,1]'
	refuses 'PID namespace' container_exec tools /nsprobe trace --engine tracefs --target-ns 1 work
}

@test "a sidecar with no capability traces a target of its own user" {
	container_on_demand web root
	start_tools --pid-of "$container_pid"
	trace_in_tools --target-ns 1 work
	tell web 'threads 2 2'
	stop_recording
	assert_equal "$(count_events <run.out)" 4
}

@test "a sidecar traces real php" {
	rootfs_add root "$(realpath "$(command -v php)")"
	mkfifo php.in
	container_start --stdin php.in php root "/$(basename "$(realpath "$(command -v php)")")" -n -r \
		'echo "ready\n"; while ($line = fgets(STDIN)) echo base64_encode(trim($line)), "\n";'
	wait_for_text php.log ready
	start_tools --pid-of "$container_pid" --capabilities 'CAP_SYS_PTRACE CAP_PERFMON'
	trace_in_tools --target-ns 1 'php_base64_encode text=$arg1:string length=$arg2:u64'
	printf 'one\nthree\n' >php.in
	wait_for_text php.log dGhyZWU=
	stop_recording
	assert_equal "$(events .args <run.out | xargs)" '{text:one,length:3} {text:three,length:5}'
}

@test "a peer that cannot see the target is told what set-up it needs" {
	container_on_demand web root
	local web=$container_pid
	start_tools --capabilities 'CAP_SYS_ADMIN CAP_SYS_PTRACE'
	refuses "no process has PID $web" container_exec tools /nsprobe trace --target-ns "$web" work
	assert_contains "$stderr" '--pid=host'
	refuses "no running container 'web'" container_exec tools /nsprobe trace -c web work
	assert_contains "$stderr" 'hostPID: true'
	assert_contains "$stderr" 'kubectl debug'
}

all_capabilities() {
	setpriv --dump | sed -n 's/^Capability bounding set: //p' | sed -E 's/([a-z_]+),?/CAP_\U\1 /g' | xargs
}

@test "a privileged container in the host's PID namespace can do everything" {
	local name engine group
	name=$(unique_name)
	container_on_demand "$name" root
	local web=$container_pid
	container_start --host-pid --capabilities "$(all_capabilities)" \
		--bind .runc /state \
		--config '.process.env += ["NSPROBE_RUNTIME_ROOTS=/state"]' tools tools
	for engine in perf tracefs; do
		trace_in_tools --engine "$engine" -c "$name" work
		tell "$name" 'call 1'
		stop_recording
		assert_equal "$(events '[.pid, .ns_pid, .container]' <run.out)" "[$web,1,\"$name\"]"
	done
	group=$(unique_name)
	expect 0 container_exec tools /nsprobe add -c "$name" -x libc "$group:malloc=malloc"
	expect 0 container_exec tools /nsprobe list
	assert_contains "$output" /lib64/libc.so.6
	expect 0 container_exec tools /nsprobe del "$group:malloc"
}
