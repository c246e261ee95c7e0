#include "base/text.h"

#include <strings.h>

#include "base/clock.h"

#define BLANKS " \t\r\n\v\f"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct unit {
	const char *name;
	uint64_t scale;
};

static const char *skip_blanks(const char *text)
{
	return text + strspn(text, BLANKS);
}

static unsigned int digit_value(char digit)
{
	if (digit >= '0' && digit <= '9')
		return digit - '0';
	if ((digit | 0x20) >= 'a' && (digit | 0x20) <= 'f')
		return (digit | 0x20) - 'a' + 10;
	return UINT8_MAX;
}

/* What follows the digits, or NULL if there are none or too many. */
static const char *read_digits(const char *text, unsigned int base, uint64_t *value)
{
	const char *start = text;

	for (*value = 0; digit_value(*text) < base; text++) {
		if (__builtin_mul_overflow(*value, base, value) ||
		    __builtin_add_overflow(*value, digit_value(*text), value))
			return NULL;
	}
	return text == start ? NULL : text;
}

static bool read_whole_number(const char *text, int base, uint64_t *value)
{
	uint64_t number;

	if ((base == 0 || base == 16) && strncasecmp(text, "0x", 2) == 0) {
		text += 2;
		base = 16;
	}
	text = read_digits(text, base ? base : 10, &number);
	if (!text || *skip_blanks(text))
		return false;
	*value = number;
	return true;
}

bool parse_u64(const char *text, int base, uint64_t *value)
{
	return read_whole_number(skip_blanks(text), base, value);
}

bool parse_s64(const char *text, int64_t *value)
{
	uint64_t magnitude;

	text = skip_blanks(text);

	bool negative = *text == '-';

	if (negative || *text == '+')
		text++;
	if (!read_whole_number(text, 0, &magnitude) || magnitude > (uint64_t)INT64_MAX + negative)
		return false;
	*value = (int64_t)(negative ? -magnitude : magnitude);
	return true;
}

static bool parse_quantity(const char *text, const struct unit *units, uint64_t *value)
{
	uint64_t whole = 0, fraction = 0, denominator = 1;

	text = skip_blanks(text);
	if (*text != '.')
		text = read_digits(text, 10, &whole);
	if (text && *text == '.') {
		if (digit_value(*++text) > 9)
			return false;
		for (; digit_value(*text) <= 9; text++) {
			if (denominator < UINT64_MAX / 100) {
				fraction = fraction * 10 + digit_value(*text);
				denominator *= 10;
			}
		}
	}
	if (!text)
		return false;
	text = skip_blanks(text);
	for (; units->name; units++) {
		size_t length = strlen(units->name);

		if (strncasecmp(text, units->name, length) != 0 || *skip_blanks(text + length))
			continue;

		unsigned __int128 total = (unsigned __int128)whole * units->scale +
					  (unsigned __int128)fraction * units->scale / denominator;

		if (total > INT64_MAX)
			return false;
		*value = total;
		return true;
	}
	return false;
}

bool parse_size(const char *text, uint64_t *bytes)
{
	static const struct unit units[] = {
		{ "", 1 },	    { "b", 1 },	       { "k", 1 << 10 },   { "kb", 1 << 10 },
		{ "kib", 1 << 10 }, { "m", 1 << 20 },  { "mb", 1 << 20 },  { "mib", 1 << 20 },
		{ "g", 1 << 30 },   { "gb", 1 << 30 }, { "gib", 1 << 30 }, {},
	};

	return parse_quantity(text, units, bytes);
}

bool parse_duration(const char *text, uint64_t *nanoseconds)
{
	static const struct unit units[] = {
		{ "ns", 1 },
		{ "us", NS_PER_US },
		{ "\u00b5s", NS_PER_US },
		{ "\u03bcs", NS_PER_US },
		{ "ms", NS_PER_MS },
		{ "", NS_PER_SECOND },
		{ "s", NS_PER_SECOND },
		{ "m", 60 * NS_PER_SECOND },
		{ "min", 60 * NS_PER_SECOND },
		{ "h", 3600 * NS_PER_SECOND },
		{},
	};

	return parse_quantity(text, units, nanoseconds);
}

const char *text_after(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);

	return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

char *text_trim(char *text)
{
	text += strspn(text, BLANKS);

	size_t length = strlen(text);

	while (length && strchr(BLANKS, text[length - 1]))
		length--;
	text[length] = '\0';
	return text;
}

char *text_next_line(char **rest)
{
	for (char *line; (line = strsep(rest, "\n"));) {
		if (text_after(line, BYTE_ORDER_MARK))
			line += strlen(BYTE_ORDER_MARK);
		line = text_trim(line);
		if (*line)
			return line;
	}
	return NULL;
}

const char *path_basename(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}
