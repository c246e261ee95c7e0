/* Growable arrays. A zeroed one is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/cleanup.h"

/* The members of a vector: struct site_vector { VECTOR_OF(struct site); }; */
#define VECTOR_OF(type)                                                                            \
	__typeof__(type) *items;                                                                   \
	size_t count, capacity

#define VECTOR(type)                                                                               \
	struct {                                                                                   \
		VECTOR_OF(type);                                                                   \
	}

/* Frees the items' storage, not what they point to. */
#define AUTO_VECTOR AUTO_CLEAR(vector_clear)
void vector_clear(void *vector);

/* These return false, leaving the vector as it was, when memory runs out. */
#define vector_reserve(vector, wanted) vector_grow((vector), (wanted), sizeof(*(vector)->items))
#define vector_push(vector, ...)                                                                   \
	({                                                                                         \
		__auto_type pushed_to_ = (vector);                                                 \
		__typeof__(*pushed_to_->items) pushed_ = (__VA_ARGS__);                            \
		bool has_room_ = pushed_to_->count < pushed_to_->capacity ||                       \
				 vector_reserve(pushed_to_, pushed_to_->count + 1);                \
		if (has_room_)                                                                     \
			pushed_to_->items[pushed_to_->count++] = pushed_;                          \
		has_room_;                                                                         \
	})

#define vector_sort(vector, compare)                                                               \
	do {                                                                                       \
		if ((vector)->count > 1)                                                           \
			qsort((vector)->items, (vector)->count, sizeof(*(vector)->items),          \
			      compare);                                                            \
	} while (0)

/* `item` points at each element in turn. */
#define VECTOR_FOREACH(item, vector)                                                               \
	for (__auto_type(item) = (vector)->items;                                                  \
	     (item) && (item) < (vector)->items + (vector)->count; (item)++)

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

struct string_vector {
	VECTOR_OF(const char *);
};

MUST_CHECK bool vector_grow(void *vector, size_t wanted, size_t item_size);
