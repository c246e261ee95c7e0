/* The names that a JIT compiler gives its code, in /tmp/perf-PID.map: "START SIZE NAME" a line. */
#pragma once

#include "base/strbuf.h"
#include "target/target.h"

#define JIT_MAP_MAX_SIZE (256 << 20)

struct jit_symbol {
	uint64_t start, end;
	const char *name;
};

/* From `start` to the next span, the code is that symbol's, or nobody's. */
struct jit_span {
	uint64_t start;
	const struct jit_symbol *symbol;
};

struct jit_table {
	VECTOR(struct jit_symbol) symbols;
	VECTOR(struct jit_span) spans;
};

/* Cuts up `text`, which the names point into. Where entries overlap, the later one holds. */
MUST_CHECK struct error *jit_table_parse(char *text, struct jit_table *out);
const struct jit_symbol *jit_table_find(const struct jit_table *table, uint64_t address);
void jit_table_clear(struct jit_table *table);

/* One process's file. Start with `fd` at -1 and the rest zeroed. */
struct jit_map {
	int fd;
	uint64_t process_start, size, next_look;
	bool refused;
	struct strbuf text;
	struct jit_table table;
};

/* Opens the file once it exists, and reads it again when it has grown; a few times a second at
 * most. */
MUST_CHECK struct error *jit_map_refresh(struct jit_map *map, struct target *target, pid_t pid,
					 const struct notifier *notifier);
void jit_map_clear(struct jit_map *map);
