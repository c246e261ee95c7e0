/* Memory that is freed all at once. A zeroed arena is empty. NULL means out of memory. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#include "base/cleanup.h"

struct arena {
	struct arena_block *newest;
};

/* Zeroed, and aligned for any type. */
MUST_CHECK void *arena_alloc(struct arena *arena, size_t count, size_t size);
MUST_CHECK void *arena_copy(struct arena *arena, const void *items, size_t count, size_t size);
MUST_CHECK char *arena_strdup(struct arena *arena, const char *text);
MUST_CHECK char *arena_strndup(struct arena *arena, const char *text, size_t length);
MUST_CHECK PRINTF_LIKE(2, 3) char *arena_printf(struct arena *arena, const char *format, ...);
MUST_CHECK PRINTF_LIKE(2, 0) char *arena_vprintf(struct arena *arena, const char *format,
						 va_list arguments);
void arena_clear(struct arena *arena);
