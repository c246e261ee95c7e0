/* perf's filters for names: globs joined by ! & | and parentheses, as in "!_* & (*alloc | free)".
 */
#pragma once

#include "base/error.h"

/* A malformed one is ERROR_USAGE. */
MUST_CHECK struct error *name_filter_check(const char *filter);

/* A NULL filter accepts every name, and a malformed one none. */
bool name_filter_accepts(const char *filter, const char *name);

/* The same, for a subject with its own way of matching one glob. */
typedef bool glob_test(const void *subject, const char *glob);
bool name_filter_holds(const char *filter, glob_test *matches, const void *subject);
