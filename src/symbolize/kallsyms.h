/* The running kernel's symbols, as /proc/kallsyms lists them. */
#pragma once

#include "base/strbuf.h"
#include "base/vector.h"

struct kernel_symbol {
	uint64_t address;
	const char *name;
	const char *module; /* "[ext4]", or NULL for the kernel's own */
	bool is_code;
};

/* By address. Without privilege the kernel shows zeroes, and none of those is kept. */
struct kallsyms {
	VECTOR_OF(struct kernel_symbol);
	struct strbuf text;
};

/* Cuts up `text`, which the names point into. */
MUST_CHECK struct error *kallsyms_parse(char *text, struct kallsyms *out);

/* Fails, naming the fix, where the addresses are hidden. */
MUST_CHECK struct error *kallsyms_read(struct kallsyms *out);
void kallsyms_clear(struct kallsyms *symbols);

/* Symbols have no sizes, so each is taken to reach to the next. NULL outside them all. */
const struct kernel_symbol *kallsyms_find(const struct kallsyms *symbols, uint64_t address);

/* 0 if there is none. */
uint64_t kallsyms_address_of(const struct kallsyms *symbols, const char *name);
