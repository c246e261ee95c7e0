/* A growable run of bytes. A failed allocation sticks, so callers check once, at the end. */
#pragma once

#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include "base/error.h"

struct strbuf {
	char *data; /* NULL until something is added; strbuf_text() adds the final NUL */
	size_t length, capacity;
	bool failed;
};

#define AUTO_STRBUF AUTO_CLEAR(strbuf_clear)
void strbuf_clear(struct strbuf *buffer);

bool strbuf_grow(struct strbuf *buffer, size_t extra);

/* Makes room for `extra` more bytes and a NUL at data + length. */
static inline bool strbuf_reserve(struct strbuf *buffer, size_t extra)
{
	return (buffer->data && buffer->capacity - buffer->length > extra) ||
	       strbuf_grow(buffer, extra);
}

static inline void strbuf_add(struct strbuf *buffer, const void *bytes, size_t length)
{
	if (length && strbuf_reserve(buffer, length)) {
		memcpy(buffer->data + buffer->length, bytes, length);
		buffer->length += length;
	}
}

static inline void strbuf_puts(struct strbuf *buffer, const char *text)
{
	strbuf_add(buffer, text, strlen(text));
}

static inline void strbuf_putc(struct strbuf *buffer, char byte)
{
	strbuf_add(buffer, &byte, 1);
}

PRINTF_LIKE(2, 3) void strbuf_printf(struct strbuf *buffer, const char *format, ...);
PRINTF_LIKE(2, 0) void strbuf_vprintf(struct strbuf *buffer, const char *format, va_list arguments);

/* Several times faster than strbuf_printf. strbuf_hex writes the "0x" too. */
void strbuf_unsigned(struct strbuf *buffer, uint64_t value);
void strbuf_signed(struct strbuf *buffer, int64_t value);
void strbuf_hex(struct strbuf *buffer, uint64_t value);

/* Never NULL; valid until the next change. */
const char *strbuf_text(struct strbuf *buffer);

/* Hands the text to the caller to free, and empties the buffer. NULL after a failure. */
MUST_CHECK char *strbuf_take(struct strbuf *buffer);

MUST_CHECK struct error *strbuf_check(const struct strbuf *buffer);
