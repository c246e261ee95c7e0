/* Whether a seccomp filter stops the system calls that nsprobe likes to use. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct system_call {
	const char *name;
	long number;
	const char *without_it; /* what nsprobe does then */
};

const struct system_call *system_calls(size_t *count);

enum call_fate {
	CALL_ALLOWED,
	CALL_REFUSED,
	CALL_KILLS,
};

/* Makes the call, with arguments that can do nothing, in a child process. */
enum call_fate system_call_fate(long number);
