#include "base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* Under ASan each piece gets a block of its own, so that running past its end is seen. */
#ifdef __SANITIZE_ADDRESS__
#define BLOCK_SIZE 0
#else
#define BLOCK_SIZE 8192
#endif

struct arena_block {
	struct arena_block *older;
	size_t size, used;
	alignas(max_align_t) char data[];
};

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
	struct arena_block *block = arena->newest;
	size_t bytes;

	if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 2)
		return NULL;

	size_t start = block ? (block->used + alignof(max_align_t) - 1) & -alignof(max_align_t) : 0;

	if (!block || start + bytes > block->size) {
		size_t block_size = bytes > BLOCK_SIZE ? bytes : BLOCK_SIZE;

		block = calloc(1, sizeof(*block) + block_size);
		if (!block)
			return NULL;
		block->size = block_size;
		block->older = arena->newest;
		arena->newest = block;
		start = 0;
	}
	block->used = start + bytes;
	return block->data + start;
}

void *arena_copy(struct arena *arena, const void *items, size_t count, size_t size)
{
	void *copy = arena_alloc(arena, count, size);

	if (copy && count && size)
		memcpy(copy, items, count * size);
	return copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
	return arena_copy(arena, text, strlen(text) + 1, 1);
}

char *arena_strndup(struct arena *arena, const char *text, size_t length)
{
	length = length ? strnlen(text, length) : 0;

	char *copy = arena_alloc(arena, length + 1, 1);

	if (copy && length)
		memcpy(copy, text, length);
	return copy;
}

char *arena_vprintf(struct arena *arena, const char *format, va_list arguments)
{
	va_list measured;

	va_copy(measured, arguments);
	int length = vsnprintf(NULL, 0, format, measured);
	va_end(measured);

	char *text = length < 0 ? NULL : arena_alloc(arena, (size_t)length + 1, 1);

	if (text)
		vsnprintf(text, (size_t)length + 1, format, arguments);
	return text;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	char *text = arena_vprintf(arena, format, arguments);
	va_end(arguments);
	return text;
}

void arena_clear(struct arena *arena)
{
	while (arena->newest) {
		struct arena_block *block = arena->newest;

		arena->newest = block->older;
		free(block);
	}
}
