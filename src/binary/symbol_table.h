/* One ELF symbol table as it lies in a file. For the readers in this folder. */
#pragma once

#include "binary/binary.h"

struct symbol_table {
	struct bytes entries;
	struct bytes strings;  /* ends in a NUL, or is empty: see string_table */
	struct bytes versions; /* empty but for the dynamic table */
	bool wide;
};

struct raw_symbol {
	const char *name; /* "" if it has none */
	uint64_t value, size;
	uint8_t type, binding;
	uint16_t section, version;
	bool version_is_hidden;
};

/* Cuts off what follows the last NUL, so that any offset below the size starts a whole string. */
struct bytes string_table(struct bytes raw);

/* NULL if the offset is outside the table. */
const char *string_at(struct bytes strings, uint64_t offset);

size_t symbol_entry_size(bool wide);
size_t symbol_table_count(const struct symbol_table *table);

/* An index outside the table gives an undefined symbol without a name. */
struct raw_symbol symbol_table_get(const struct symbol_table *table, size_t index);

/* The .symtab of a file, left empty if it has none. `path` is for messages. */
MUST_CHECK struct error *symbol_table_of_elf(Elf *elf, const char *path, struct symbol_table *out);
