#include "base/strbuf.h"

#include <endian.h>
#include <stddef.h>
#include <stdio.h>

void strbuf_clear(struct strbuf *buffer)
{
	free(buffer->data);
	*buffer = (struct strbuf){};
}

bool strbuf_grow(struct strbuf *buffer, size_t extra)
{
	size_t capacity = buffer->capacity ? buffer->capacity * 2 : 128;
	char *data = NULL;

	if (!buffer->failed && extra < PTRDIFF_MAX - buffer->length) {
		if (capacity <= buffer->length + extra)
			capacity = buffer->length + extra + 1;
		data = realloc(buffer->data, capacity);
	}
	if (!data) {
		buffer->failed = true;
		return false;
	}
	buffer->data = data;
	buffer->capacity = capacity;
	return true;
}

void strbuf_vprintf(struct strbuf *buffer, const char *format, va_list arguments)
{
	size_t needed = 1;

	while (strbuf_reserve(buffer, needed)) {
		size_t room = buffer->capacity - buffer->length;
		va_list copy;

		va_copy(copy, arguments);
		int length = vsnprintf(buffer->data + buffer->length, room, format, copy);
		va_end(copy);
		if (length < 0) {
			buffer->failed = true;
			return;
		}
		needed = length;
		if (needed < room) {
			buffer->length += needed;
			return;
		}
	}
}

void strbuf_printf(struct strbuf *buffer, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	strbuf_vprintf(buffer, format, arguments);
	va_end(arguments);
}

void strbuf_unsigned(struct strbuf *buffer, uint64_t value)
{
	size_t length = 1;

	for (uint64_t bound = 10; length < 20 && value >= bound; bound *= 10)
		length++;
	if (!strbuf_reserve(buffer, length))
		return;
	buffer->length += length;

	char *digit = buffer->data + buffer->length;

	/* Two digits for each division halves the chain that the CPU must wait on. */
	for (; value >= 100; value /= 100) {
		unsigned int pair = value % 100;

		*--digit = '0' + pair % 10;
		*--digit = '0' + pair / 10;
	}
	*--digit = '0' + value % 10;
	if (value >= 10)
		*--digit = '0' + value / 10;
}

void strbuf_signed(struct strbuf *buffer, int64_t value)
{
	if (value < 0)
		strbuf_putc(buffer, '-');
	strbuf_unsigned(buffer, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

/* Spreads the eight digits over a word's bytes, and turns them all into characters at once. */
static void put_hex_word(char *out, uint32_t value)
{
	const uint64_t ones = UINT64_MAX / 0xff;
	uint64_t word = value;

	word = (word | word << 16) & UINT64_C(0x0000ffff0000ffff);
	word = (word | word << 8) & UINT64_C(0x00ff00ff00ff00ff);
	word = (word | word << 4) & ones * 0xf;
	word += ones * '0' + ((word + ones * 6) >> 4 & ones) * ('a' - '0' - 10);
	word = htobe64(word);
	memcpy(out, &word, sizeof(word));
}

void strbuf_hex(struct strbuf *buffer, uint64_t value)
{
	const size_t most_digits = 16;
	size_t digits = (64 - __builtin_clzll(value | 1) + 3) / 4;

	if (!strbuf_reserve(buffer, 2 + most_digits))
		return;

	char *out = buffer->data + buffer->length;

	buffer->length += 2 + digits;
	*out++ = '0';
	*out++ = 'x';
	value <<= 4 * (most_digits - digits);
	put_hex_word(out, value >> 32);
	put_hex_word(out + most_digits / 2, value);
}

const char *strbuf_text(struct strbuf *buffer)
{
	if (!buffer->data)
		return "";
	buffer->data[buffer->length] = '\0';
	return buffer->data;
}

char *strbuf_take(struct strbuf *buffer)
{
	char *text = NULL;

	if (strbuf_reserve(buffer, 0) && !buffer->failed) {
		buffer->data[buffer->length] = '\0';
		text = TAKE(buffer->data);
	}
	strbuf_clear(buffer);
	return text;
}

struct error *strbuf_check(const struct strbuf *buffer)
{
	return buffer->failed ? error_no_memory() : NULL;
}
