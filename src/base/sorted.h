/* Searches a vector that is sorted by one uint64_t member. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* How many items have `member` at or below the key. The last of them is the one to look at. */
#define VECTOR_COUNT_UP_TO(vector, member, key)                                                    \
	sorted_count_up_to((vector)->items, (vector)->count, sizeof(*(vector)->items),             \
			   offsetof(__typeof__(*(vector)->items), member), (key))

static inline size_t sorted_count_up_to(const void *items, size_t count, size_t item_size,
					size_t member_offset, uint64_t key)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		uint64_t value;

		memcpy(&value, (const char *)items + middle * item_size + member_offset,
		       sizeof(value));
		if (value <= key)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
