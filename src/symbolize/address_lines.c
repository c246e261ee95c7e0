#include "symbolize/address_lines.h"

#include <ctype.h>

#include "base/text.h"

/* A byte order mark, a no-break space and a zero-width space, which pasted text brings along. */
static const char *const invisible[] = { "\xef\xbb\xbf", "\xc2\xa0", "\xe2\x80\x8b" };

static const char *skip_padding(const char *text, const char *marks)
{
	for (const char *before = NULL; before != text;) {
		before = text;
		text += strspn(text, marks);
		for (size_t i = 0; i < COUNT_OF(invisible) && !isascii(*text); i++)
			text = text_after(text, invisible[i]) ?: text;
	}
	return text;
}

bool address_parse(const char *text, uint64_t *out)
{
	text = skip_padding(text, " \t\"'");
	if (text[0] == '0' && tolower((unsigned char)text[1]) == 'x')
		text += 2;

	const char *digit = text;

	for (*out = 0; isxdigit((unsigned char)*digit); digit++) {
		if (*out >> 60)
			return false;
		*out = *out << 4 | (isdigit(*digit) ? *digit - '0' : tolower(*digit) - 'a' + 10);
	}
	return digit > text && !*skip_padding(digit, " \t\"',;");
}

static bool end_line(struct address_lines *lines, struct address_line *out)
{
	bool spoiled = lines->spoiled;

	lines->line[lines->length] = '\0';
	lines->length = 0;
	lines->spoiled = false;
	out->text = skip_padding(lines->line, " \t\f\v\x1a");
	out->valid = address_parse(out->text, &out->address) && !spoiled;
	return *out->text || spoiled;
}

bool address_lines_next(struct address_lines *lines, struct cursor *piece, struct address_line *out)
{
	if (!piece->size)
		return end_line(lines, out);
	while (cursor_left(piece)) {
		uint8_t byte = cursor_u8(piece);

		if (lines->position++ < 2 && byte >= 0xfe)
			lines->wide = true;
		else if ((byte == '\n' || byte == '\r') && end_line(lines, out))
			return true;
		else if (byte == '\n' || byte == '\r' || (!byte && lines->wide))
			continue;
		else if (byte && lines->length < sizeof(lines->line) - 1)
			lines->line[lines->length++] = (char)byte;
		else
			lines->spoiled = true;
	}
	return false;
}
