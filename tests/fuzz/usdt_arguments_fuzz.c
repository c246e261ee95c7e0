/* Every operand is consumed, and gives a fetch that the kernel can do or none. */
#include <assert.h>
#include <string.h>

#include "binary/usdt.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_operands(enum arch arch, const char *text)
{
	struct usdt_argument argument;

	while (usdt_next_argument(arch, &text, &argument)) {
		const struct fetch *fetch = &argument.fetch;

		assert(argument.text + argument.text_length == text);
		assert(argument.size && argument.size <= 8 && fetch->load_count <= 1);
		assert(fetch->base != FETCH_REGISTER || arch_register_name(arch, fetch->reg));
		assert(fetch->base != FETCH_ELF_ADDRESS || (argument.symbol && fetch->load_count));
		assert(!argument.symbol || (argument.symbol >= argument.text &&
					    argument.symbol + argument.symbol_length <= text));
	}
	assert(!*text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = strndup((const char *)data, size);

	for (enum arch arch = ARCH_X86_64; arch <= ARCH_ARM64; arch++)
		check_operands(arch, text);
	return 0;
}
