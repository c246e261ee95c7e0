/* The dynamic segment and the tables that it points to. For the readers in this folder. */
#pragma once

#include "binary/dynamic.h"
#include "binary/symbol_table.h"

struct version {
	const char *name;
	const char *library; /* NULL if the binary itself defines it */
};

struct dynamic_table {
	struct bytes entries;
	struct symbol_table symbols;
	VECTOR(struct version) versions; /* by the number that symbols refer to them by */
	struct dynamic summary;
};

MUST_CHECK struct error *binary_dynamic_table(struct binary *binary,
					      const struct dynamic_table **out);

/* 0 if the tag is missing. */
uint64_t dynamic_table_value(const struct dynamic_table *table, int64_t wanted);
struct version dynamic_table_version(const struct dynamic_table *table,
				     const struct raw_symbol *symbol);

enum relocation_kind {
	RELOCATION_OTHER,
	RELOCATION_RELATIVE,
	RELOCATION_SYMBOL_SLOT,
	RELOCATION_IFUNC,
};

struct relocation {
	enum relocation_kind kind;
	uint64_t address, addend;
	bool has_addend; /* if not, it is the word at the address */
	uint32_t symbol;
};

MUST_CHECK struct error *
binary_visit_relocations(struct binary *binary,
			 struct error *(*visit)(void *context, const struct relocation *relocation),
			 void *context);
