#include "unit.h"

#include <string.h>

void check_error(struct error *error, enum error_kind kind, const char *text, const char *file,
		 int line)
{
	if (!error) {
		print_error("no error, expected one saying '%s'\n", text);
		_fail(file, line);
		return;
	}

	bool said = strstr(error->message, text);

	for (size_t i = 0; i < error->hint_count; i++)
		said = said || strstr(error->hints[i], text);
	if (!said || error->kind != kind) {
		print_error("error '%s' of kind %d, expected '%s' of kind %d\n", error->message,
			    error->kind, text, kind);
		_fail(file, line);
	}
	error_free(error);
}

uint64_t random_next(uint64_t *seed)
{
	*seed += UINT64_C(0x9e3779b97f4a7c15);

	unsigned __int128 product =
		(unsigned __int128)*seed * (*seed ^ UINT64_C(0xc2b2ae3d27d4eb4f));

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t random_below(uint64_t *seed, uint64_t bound)
{
	return random_next(seed) % bound;
}
