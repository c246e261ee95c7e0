#include "base/cursor.h"

static uint64_t read_leb128(struct cursor *cursor, bool is_signed)
{
	uint64_t value = 0;

	for (unsigned int shift = 0; shift < 64 && !cursor->overrun; shift += 7) {
		uint8_t byte = cursor_u8(cursor);

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		if (is_signed && (byte & 0x40) && shift + 7 < 64)
			value |= UINT64_MAX << (shift + 7);
		return cursor->overrun ? 0 : value;
	}
	cursor->overrun = true;
	return 0;
}

uint64_t cursor_uleb128(struct cursor *cursor)
{
	return read_leb128(cursor, false);
}

int64_t cursor_sleb128(struct cursor *cursor)
{
	return (int64_t)read_leb128(cursor, true);
}

const char *cursor_string(struct cursor *cursor)
{
	size_t left = cursor_left(cursor);
	size_t length = left ? strnlen((const char *)cursor->data + cursor->position, left) : 0;

	return cursor_take(cursor, length + 1);
}
