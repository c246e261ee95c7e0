#include "base/suggest.h"

#include <ctype.h>
#include <sys/param.h>

#include "base/strbuf.h"

#define LONGEST_COMPARED 128

static bool same_letter(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and swaps of neighbours, ignoring case. */
static unsigned int edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	unsigned int rows[3][LONGEST_COMPARED + 1] = {};

	for (size_t j = 0; j <= b_length; j++)
		rows[0][j] = j;
	for (size_t i = 1; i <= a_length; i++) {
		unsigned int *row = rows[i % 3];
		const unsigned int *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];

		row[0] = i;
		for (size_t j = 1; j <= b_length; j++) {
			unsigned int best = above[j - 1] + !same_letter(a[i - 1], b[j - 1]);

			best = MIN(best, MIN(above[j], row[j - 1]) + 1);
			if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
			    same_letter(a[i - 2], b[j - 1]))
				best = MIN(best, two_above[j - 2] + 1);
			row[j] = best;
		}
	}
	return rows[a_length % 3][b_length];
}

void suggestions_offer(struct suggestions *suggestions, const char *name)
{
	size_t typed_length = strlen(suggestions->typed);
	size_t length = strnlen(name, LONGEST_COMPARED + 1);
	size_t allowed = typed_length < 5 ? 1 : typed_length < 12 ? 2 : 3;

	if (length > LONGEST_COMPARED || length > typed_length + allowed ||
	    typed_length > length + allowed)
		return;

	unsigned int distance = edit_distance(suggestions->typed, typed_length, name, length);
	size_t place = 0;

	if (distance > allowed)
		return;
	for (; place < suggestions->count && suggestions->distances[place] <= distance; place++) {
		if (strcmp(suggestions->names[place], name) == 0)
			return;
	}
	if (place == SUGGESTION_LIMIT)
		return;
	suggestions->count = MIN(suggestions->count + 1, SUGGESTION_LIMIT);
	for (size_t i = suggestions->count - 1; i > place; i--) {
		suggestions->names[i] = suggestions->names[i - 1];
		suggestions->distances[i] = suggestions->distances[i - 1];
	}
	suggestions->names[place] = name;
	suggestions->distances[place] = distance;
}

struct error *suggestions_hint(const struct suggestions *suggestions, struct error *error)
{
	AUTO_STRBUF struct strbuf names = {};

	for (size_t i = 0; i < suggestions->count; i++)
		strbuf_printf(&names, "%s%s", i ? ", " : "", suggestions->names[i]);
	if (!names.length || names.failed)
		return error;
	return error_hint(error, "did you mean: %s", strbuf_text(&names));
}
