#include "symbolize/kallsyms.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/io.h"
#include "base/sorted.h"
#include "base/text.h"
#include "kernel/host.h"

#define MAX_KALLSYMS_SIZE (256 << 20)

/* How far a symbol reaches: before another of its module, and as the last of one. */
#define MAX_SYMBOL_SIZE (UINT64_C(16) << 20)
#define MAX_LAST_SYMBOL_SIZE 4096

static bool is_end_mark(const char *name)
{
	return strcmp(name, "_etext") == 0 || strcmp(name, "_einittext") == 0 ||
	       strcmp(name, "_end") == 0;
}

/* Of the names at one address the last is used, so marks such as _stext go first. */
static int compare_symbols(const void *left, const void *right)
{
	const struct kernel_symbol *a = left, *b = right;

	return COMPARE(a->address, b->address)
		       ?: COMPARE(strspn(b->name, "_"), strspn(a->name, "_"))
		       ?: COMPARE(a->name, b->name);
}

struct error *kallsyms_parse(char *text, struct kallsyms *out)
{
	for (char *line, *rest; (line = text_next_line(&text));) {
		const char *address = strtok_r(line, " \t", &rest),
			   *type = strtok_r(NULL, " \t", &rest);
		struct kernel_symbol symbol = { .name = strtok_r(NULL, " \t", &rest) };

		/* An absolute symbol is a number, not a place. */
		if (!symbol.name || !parse_u64(address, 16, &symbol.address) || !symbol.address ||
		    strchr("aA", *type))
			continue;
		symbol.module = strtok_r(NULL, " \t", &rest);
		symbol.is_code = strchr("tTwW", *type);
		TRY_ALLOC(vector_push(out, symbol));
	}
	vector_sort(out, compare_symbols);
	return NULL;
}

static struct error *explain_hidden(void)
{
	char level[16] = "unknown";
	int setting;

	if (host_kernel_setting("kptr_restrict", &setting))
		snprintf(level, sizeof(level), "%d", setting);

	return error_hint(error_new(ERROR_PERMISSION,
				    "the kernel hides its addresses in /proc/kallsyms "
				    "(kernel.kptr_restrict is %s)",
				    level),
			  "%s",
			  *level == '2'
				  ? "as root, lower it with: sysctl kernel.kptr_restrict=1"
				  : "run with CAP_SYSLOG, as root has; without it, kptr_restrict "
				    "must be 0 and perf_event_paranoid at most 1");
}

struct error *kallsyms_read(struct kallsyms *out)
{
	kallsyms_clear(out);
	TRY(read_file_at(AT_FDCWD, "/proc/kallsyms", MAX_KALLSYMS_SIZE, &out->text));

	struct error *error = kallsyms_parse(out->text.data, out)
				      ?: out->count ? NULL
						    : explain_hidden();

	if (error)
		kallsyms_clear(out);
	return error;
}

void kallsyms_clear(struct kallsyms *symbols)
{
	strbuf_clear(&symbols->text);
	vector_clear(symbols);
}

const struct kernel_symbol *kallsyms_find(const struct kallsyms *symbols, uint64_t address)
{
	size_t count = VECTOR_COUNT_UP_TO(symbols, address, address);

	if (!count)
		return NULL;

	const struct kernel_symbol *symbol = &symbols->items[count - 1];
	bool is_last = count == symbols->count ||
		       strcmp(symbol->module ?: "", symbol[1].module ?: "") != 0 ||
		       symbol[1].address - symbol->address > MAX_SYMBOL_SIZE;

	if (is_end_mark(symbol->name) ||
	    (is_last && address - symbol->address >= MAX_LAST_SYMBOL_SIZE))
		return NULL;
	return symbol;
}

uint64_t kallsyms_address_of(const struct kallsyms *symbols, const char *name)
{
	VECTOR_FOREACH(symbol, symbols)
		if (!symbol->module && strcmp(symbol->name, name) == 0)
			return symbol->address;
	return 0;
}
