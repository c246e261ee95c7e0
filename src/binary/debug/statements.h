/* Which instructions stand for a source line or for the start of a call, each reached once. */
#pragma once

#include "binary/debug/storage.h"
#include "binary/flow/flow.h"

/* A real function, with all that is inlined into it and its rows of the line table. */
struct body {
	struct debug_info *info;
	struct debug_unit *unit;
	struct instance *real;
	struct line_table *table;
	VECTOR(const struct line_row *) rows; /* the part that is entered comes first */

	/*
	 * When it optimises, GCC marks the start of each statement of the source, and of each copy
	 * that it makes of one. Otherwise a "statement" is just where the line changes.
	 */
	bool has_markers;

	bool followed;
	struct flow flow;
};

struct statement {
	struct instance *owner; /* the function whose source it is in */
	uint64_t address;
	uint32_t view;
	const char *file;
	unsigned int line, column;
	bool entry;
	bool may_have_copies; /* the compiler does not say whether similar code is a copy */
	size_t order;
};

struct statement_vector {
	VECTOR_OF(struct statement);
};

struct line_choice {
	bool (*wants)(void *context, const char *file, unsigned int line);
	void *context;
};

/* Describes all of its instances too. Clear it afterwards. */
struct body body_of(struct debug_info *info, struct instance *real);
void body_clear(struct body *body);

/* Appends the start of each call of the real function and of those inlined into it. */
void body_entries(struct body *body, struct statement_vector *out);

/* Appends the start of each wanted line's first statement. A function's first line is its entry. */
void body_lines(struct body *body, const struct line_choice *choice, struct statement_vector *out);

/* Where the parameters have been stored, if the compiler tells; otherwise the entry. */
uint64_t body_prologue_end(const struct body *body);

/* The real function's instructions, followed on first use. NULL after a failure. */
const struct flow *body_flow(struct body *body);

/* Whether an instruction of `within` jumps to the address, which is then reached more than once. */
bool body_loops_to(struct body *body, struct instance *within, uint64_t address);
