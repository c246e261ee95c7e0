/* In any perf-PID.map, an address belongs to the last entry that covers it. */
#include <assert.h>

#include "symbolize/jit_map.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check(const struct jit_table *table, uint64_t address)
{
	const struct jit_symbol *last = NULL;

	VECTOR_FOREACH(symbol, &table->symbols)
		if (symbol->start <= address && address < symbol->end)
			last = symbol;
	assert(jit_table_find(table, address) == last);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = strndup((const char *)data, size);
	AUTO_CLEAR(jit_table_clear) struct jit_table table = {};
	struct error *error = jit_table_parse(text, &table);

	assert(!error);
	VECTOR_FOREACH(symbol, &table.symbols) {
		assert(*symbol->name && !strchr(symbol->name, '\n'));
		check(&table, symbol->start - 1);
		check(&table, symbol->start);
		check(&table, symbol->end - 1);
		check(&table, symbol->end);
	}
	return 0;
}
