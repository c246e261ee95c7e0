/* A hit's arguments as the user should see them. */
#pragma once

#include <string.h>

#include "record/record.h"

/* The length that the program gave for a string that has no final NUL, or NULL. */
static inline const struct value *hit_stated_length(const struct hit *hit, size_t index)
{
	bool stated = index + 1 < hit->site->argument_count &&
		      hit->site->arguments[index + 1].purpose == ARGUMENT_STRING_LENGTH &&
		      hit->values[index + 1].present;

	return stated ? &hit->values[index + 1] : NULL;
}

/* The kernel reads a Go string up to the next NUL, wherever that is. */
static inline struct value hit_value(const struct hit *hit, size_t index)
{
	const struct value *stated = hit_stated_length(hit, index);
	struct value value = hit->values[index];

	if (stated && !stated->number)
		return (struct value){ .present = true, .text = "" };
	if (stated && stated->number < value.length)
		value.length = stated->number;
	return value;
}

/* Whether the string is known to be longer than what was read of it. */
static inline bool hit_value_is_cut(const struct hit *hit, size_t index)
{
	const struct value *stated = hit_stated_length(hit, index);

	return stated && hit->values[index].present && stated->number > hit->values[index].length;
}

/* The position of the argument that the user knows by this name, or -1. */
static inline int site_find_argument(const struct site *site, const char *name)
{
	for (size_t i = 0; i < site->argument_count; i++)
		if (site->arguments[i].purpose == ARGUMENT_USER &&
		    !strcmp(site->arguments[i].name, name))
			return (int)i;
	return -1;
}
