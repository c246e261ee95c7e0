#include "base/vector.h"

#include <string.h>

/* Every vector has this layout. It is copied in and out, since the types may not alias. */
struct any_vector {
	VECTOR_OF(char);
};

bool vector_grow(void *vector, size_t wanted, size_t item_size)
{
	struct any_vector any;

	memcpy(&any, vector, sizeof(any));
	if (wanted <= any.capacity)
		return true;
	any.capacity = any.capacity ? any.capacity * 2 : 4;
	if (any.capacity < wanted)
		any.capacity = wanted;
	any.items = reallocarray(any.items, any.capacity, item_size);
	if (!any.items)
		return false;
	memcpy(vector, &any, sizeof(any));
	return true;
}

void vector_clear(void *vector)
{
	struct any_vector any;

	memcpy(&any, vector, sizeof(any));
	free(any.items);
	memset(vector, 0, sizeof(any));
}
