/* Reads what people type. Parsers take the whole text, less blanks around it, or fail. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/strbuf.h"

/* Base 0 means decimal, or hexadecimal after 0x; base 16 allows the 0x too. */
MUST_CHECK bool parse_u64(const char *text, int base, uint64_t *value);
MUST_CHECK bool parse_s64(const char *text, int64_t *value);

/* 4096, 64k, 1.5M, 2GiB: powers of 1024. */
MUST_CHECK bool parse_size(const char *text, uint64_t *bytes);

/* 10ns, 5us, 20ms, 1.5s, 2m, 1h; a bare number is seconds. */
MUST_CHECK bool parse_duration(const char *text, uint64_t *nanoseconds);

/* What follows the prefix, or NULL if the text does not start with it. */
const char *text_after(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* Cuts blanks off both ends, in place. */
char *text_trim(char *text);

/* Cuts the next line that is not blank out of *rest, trimmed and without a BOM. NULL at the end. */
char *text_next_line(char **rest);

const char *path_basename(const char *path);

/* The suffix for "%zu event%s". */
static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}
