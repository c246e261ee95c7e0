/* Any list of kernel symbols ends up in order, and an address gets none that starts after it. */
#include <assert.h>

#include "symbolize/kallsyms.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = strndup((const char *)data, size);
	AUTO_CLEAR(kallsyms_clear) struct kallsyms symbols = {};
	struct error *error = kallsyms_parse(text, &symbols);

	assert(!error);
	VECTOR_FOREACH(symbol, &symbols) {
		const struct kernel_symbol *at = kallsyms_find(&symbols, symbol->address);
		const struct kernel_symbol *before = kallsyms_find(&symbols, symbol->address - 1);

		assert(symbol->address && *symbol->name);
		assert(symbol == symbols.items || symbol[-1].address <= symbol->address);
		assert(!at || at->address == symbol->address);
		assert(!before || before->address < symbol->address);
		assert(symbol->module || kallsyms_address_of(&symbols, symbol->name));
	}
	return 0;
}
