/* Addresses a line each, as people and programs write them, from input that arrives in pieces. */
#pragma once

#include "base/cleanup.h"
#include "base/cursor.h"

#define ADDRESS_LINE_SIZE 256

/* Starts zeroed. */
struct address_lines {
	char line[ADDRESS_LINE_SIZE];
	size_t length;
	uint64_t position;
	bool wide;    /* UTF-16, as Windows saves text */
	bool spoiled; /* too long, or with a NUL in it */
};

struct address_line {
	bool valid;
	uint64_t address;
	const char *text; /* valid until the next call */
};

/* Hexadecimal, with or without 0x; blanks or quotes may surround it. */
MUST_CHECK bool address_parse(const char *text, uint64_t *out);

/* The next line that is not blank. False once the piece is used up. An empty piece ends the input.
 */
bool address_lines_next(struct address_lines *lines, struct cursor *piece,
			struct address_line *out);
