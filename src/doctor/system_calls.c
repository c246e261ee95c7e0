#include "doctor/system_calls.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "kernel/host.h"

static const struct system_call calls[] = {
	{ "setns", SYS_setns, "files are found through /proc/PID/root" },
	{ "openat2", SYS_openat2, "paths are followed a step at a time" },
	{ "pidfd_open", SYS_pidfd_open, "a target's end is noticed by polling" },
	{ "process_vm_readv", SYS_process_vm_readv,
	  "IFUNCs can be resolved only where /proc/PID/mem opens" },
	{ "perf_event_open", SYS_perf_event_open, "only the tracefs engine works" },
};

const struct system_call *system_calls(size_t *count)
{
	*count = COUNT_OF(calls);
	return calls;
}

enum call_fate system_call_fate(long number)
{
	pid_t child = host_has_seccomp_filter() ? fork() : -1;
	int status;

	if (child == 0) {
		/* No core file, and no handler of the caller's. */
		prctl(PR_SET_DUMPABLE, 0);
		signal(SIGSYS, SIG_DFL);
		/* The kernel itself answers these with EBADF, EINVAL, EFAULT or E2BIG. */
		_exit(syscall(number, -1L, -1L, -1L, -1L, -1L, -1L) < 0 &&
		      (errno == ENOSYS || errno == EPERM || errno == EACCES));
	}
	if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
		return CALL_ALLOWED;
	if (WIFSIGNALED(status))
		return CALL_KILLS;
	return WEXITSTATUS(status) ? CALL_REFUSED : CALL_ALLOWED;
}
