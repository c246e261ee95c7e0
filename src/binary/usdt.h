/* Statically defined trace markers, as <sys/sdt.h> notes them in .note.stapsdt. */
#pragma once

#include "base/vector.h"
#include "binary/binary.h"

#define USDT_MAX_ARGUMENTS 32

/* One site; a marker that is used twice or inlined has several. Lives until binary_close. */
struct usdt_site {
	const char *provider, *name;
	const char *arguments; /* operands in the assembler's syntax: "-4@%edi 8@16(%rsp)" */
	uint64_t address;
	uint64_t semaphore; /* its address, or 0 */
};

struct usdt_sites {
	VECTOR_OF(struct usdt_site);
};

/* Fills an empty vector, in order of provider, name and address. */
MUST_CHECK struct error *binary_usdt_sites(struct binary *binary, struct usdt_sites *out);

struct usdt_argument {
	const char *text; /* the operand, within the site's text */
	size_t text_length;
	unsigned int size; /* in bytes */
	bool is_signed, is_float;
	unsigned int bit_offset; /* of the value within its register */
	struct fetch fetch;	 /* FETCH_UNAVAILABLE for a form that the kernel cannot compute */
	/* If not NULL: the symbol whose address must be added to the fetch's offset or value. */
	const char *symbol;
	size_t symbol_length;
};

/* Reads the next operand and moves `*text` past it. False at the end. */
bool usdt_next_argument(enum arch arch, const char **text, struct usdt_argument *out);
