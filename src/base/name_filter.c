#include "base/name_filter.h"

#include <fnmatch.h>
#include <string.h>

#define MAX_DEPTH 32
#define MAX_GLOB_LENGTH 1024

/* Parses and evaluates in one pass. */
struct evaluation {
	const char *next;
	glob_test *matches;
	const void *subject;
	unsigned int depth;
	bool malformed;
};

static bool take(struct evaluation *evaluation, char symbol)
{
	evaluation->next += strspn(evaluation->next, " \t\r\n");
	if (*evaluation->next != symbol)
		return false;
	evaluation->next += symbol != '\0';
	return true;
}

static bool evaluate_glob(struct evaluation *evaluation)
{
	const char *text = evaluation->next;
	char glob[MAX_GLOB_LENGTH + 1];
	size_t length = 0;

	while (text[length] && !strchr(" \t\r\n!&|()", text[length]))
		length += (text[length] == '\\' && text[length + 1]) ||
					  (text[length] == '[' && text[length + 1] == '!')
				  ? 2
				  : 1;
	evaluation->next += length;
	evaluation->malformed |= !length || length > MAX_GLOB_LENGTH;
	if (evaluation->malformed)
		return false;
	memcpy(glob, text, length);
	glob[length] = '\0';
	return evaluation->matches(evaluation->subject, glob);
}

static bool evaluate_alternatives(struct evaluation *evaluation);

static bool evaluate_term(struct evaluation *evaluation)
{
	bool negated = false, result;

	while (take(evaluation, '!'))
		negated = !negated;
	if (evaluation->depth == MAX_DEPTH || !take(evaluation, '('))
		return evaluate_glob(evaluation) != negated;
	evaluation->depth++;
	result = evaluate_alternatives(evaluation);
	evaluation->depth--;
	evaluation->malformed |= !take(evaluation, ')');
	return result != negated;
}

static bool evaluate_alternatives(struct evaluation *evaluation)
{
	bool any = false;

	do {
		bool all = true;

		do
			all &= evaluate_term(evaluation);
		while (take(evaluation, '&'));
		any |= all;
	} while (take(evaluation, '|'));
	return any;
}

static bool evaluate(struct evaluation *evaluation)
{
	bool result = evaluate_alternatives(evaluation);

	evaluation->malformed |= !take(evaluation, '\0');
	return result && !evaluation->malformed;
}

static bool name_matches(const void *name, const char *glob)
{
	return fnmatch(glob, name, 0) == 0;
}

struct error *name_filter_check(const char *filter)
{
	struct evaluation evaluation = { filter, name_matches, "" };

	if (filter)
		evaluate(&evaluation);
	if (!evaluation.malformed)
		return NULL;
	return error_hint(error_new(ERROR_USAGE, "bad filter '%.200s'", filter),
			  "a filter is globs joined by ! & | and parentheses");
}

bool name_filter_holds(const char *filter, glob_test *matches, const void *subject)
{
	struct evaluation evaluation = { filter, matches, subject };

	return !filter || evaluate(&evaluation);
}

bool name_filter_accepts(const char *filter, const char *name)
{
	return name_filter_holds(filter, name_matches, name);
}
