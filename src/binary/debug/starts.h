/*
 * All statements of a macro carry one position, and so do the copies that an optimiser makes of
 * them. This tells which of those rows start the macro anew, by what runs before them.
 */
#pragma once

#include "binary/debug/statements.h"

struct line_span {
	const char *file;
	unsigned int first, last;
};

enum {
	ARRIVES_FROM_BEFORE = 1, /* some path has not been in the macro since it passed `before` */
	ARRIVES_FROM_INSIDE = 2,
};

/* Start with the first three members set. */
struct starts {
	struct body *body;
	struct line_span inside; /* the macro's line */
	struct line_span before; /* the lines that lead up to it */
	uint8_t *arrivals;	 /* for each instruction */
};

/* How control arrives at a row; 0 if that is not known. */
unsigned int starts_arrival(struct starts *starts, uint64_t address, uint32_t view);
void starts_clear(struct starts *starts);
