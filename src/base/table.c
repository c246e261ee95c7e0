#include "base/table.h"

#include "base/escape.h"

#define COLUMN_GAP 2
/* A cell wider than this pushes its own row along, and not every other. */
#define WIDEST_ALIGNED_CELL 60

static size_t character_count(const char *text)
{
	size_t count = 0;

	for (; *text; text++)
		count += (*text & 0xc0) != 0x80;
	return count;
}

void table_cell(struct table *table, const char *format, ...)
{
	AUTO_STRBUF struct strbuf text = {};
	size_t start = table->cells.length;
	size_t *column_width = &table->widths[table->cell_count++ % strlen(table->alignment)];
	va_list arguments;

	va_start(arguments, format);
	strbuf_vprintf(&text, format, arguments);
	va_end(arguments);
	escape_terminal(&table->cells, text.data, text.length);
	strbuf_putc(&table->cells, '\0');
	table->cells.failed |= text.failed;
	if (table->cells.failed)
		return;

	size_t width = character_count(table->cells.data + start);

	if (width > *column_width && width <= WIDEST_ALIGNED_CELL)
		*column_width = width;
}

void table_render(const struct table *table, struct strbuf *out)
{
	size_t columns = strlen(table->alignment);
	const char *cell = table->cells.data;
	size_t owed = 0; /* blanks wait for text to follow them, so that no line ends in one */

	out->failed |= table->cells.failed;
	for (size_t i = 0; i < table->cell_count && !out->failed; i++, cell += strlen(cell) + 1) {
		size_t column = i % columns, width = character_count(cell);
		size_t padding = width < table->widths[column] ? table->widths[column] - width : 0;
		bool right = table->alignment[column] == 'r';

		owed += right ? padding : 0;
		if (*cell) {
			strbuf_printf(out, "%*s%s", (int)owed, "", cell);
			owed = 0;
		}
		owed += COLUMN_GAP + (right ? 0 : padding);
		if (column == columns - 1 || i == table->cell_count - 1) {
			strbuf_putc(out, '\n');
			owed = 0;
		}
	}
}

void table_clear(struct table *table)
{
	strbuf_clear(&table->cells);
	*table = (struct table){ .alignment = table->alignment };
}
