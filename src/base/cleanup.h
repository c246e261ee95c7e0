/* Variables that release what they hold when they leave scope. */
#pragma once

#include <stdlib.h>
#include <unistd.h>

#define MUST_CHECK __attribute__((warn_unused_result))
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* For a variable that is passed by address: AUTO_CLEAR(strbuf_clear) struct strbuf text = {}; */
#define AUTO_CLEAR(function) __attribute__((cleanup(function)))

/* For a pointer: DEFINE_AUTO(struct x *, x_close) once, then AUTO(x_close) struct x *x = NULL; */
#define AUTO(function) __attribute__((cleanup(function##_at_scope_end)))
#define DEFINE_AUTO(type, function)                                                                \
	static inline __attribute__((unused)) void function##_at_scope_end(__typeof__(type) *held) \
	{                                                                                          \
		if (*held)                                                                         \
			function(*held);                                                           \
	}

#define AUTO_FREE AUTO_CLEAR(free_and_forget)
#define AUTO_CLOSE AUTO_CLEAR(close_and_forget)

/* Moves a pointer out of a variable, so that the variable no longer releases it. */
#define TAKE(variable)                                                                             \
	({                                                                                         \
		__auto_type taken_ = (variable);                                                   \
		(variable) = NULL;                                                                 \
		taken_;                                                                            \
	})

static inline void free_and_forget(void *pointer_variable)
{
	free(*(void **)pointer_variable);
	*(void **)pointer_variable = NULL;
}

static inline void close_and_forget(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

static inline int take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}
