/* Finds the names closest to a mistyped one. */
#pragma once

#include "base/error.h"

#define SUGGESTION_LIMIT 4

/* Start with { .typed = TEXT }. Offered names must outlive it. */
struct suggestions {
	const char *typed;
	const char *names[SUGGESTION_LIMIT];
	unsigned int distances[SUGGESTION_LIMIT];
	size_t count;
};

void suggestions_offer(struct suggestions *suggestions, const char *name);

/* Adds "did you mean: ..." to the error if any name was close. */
RETURNS_ERROR struct error *suggestions_hint(const struct suggestions *suggestions,
					     struct error *error);
