/* Input gives the same addresses however it is cut into pieces, and each reads back from its text.
 */
#include <assert.h>
#include <inttypes.h>
#include <sys/param.h>

#include "base/strbuf.h"
#include "symbolize/address_lines.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_lines(const uint8_t *data, size_t size, size_t piece_size, struct strbuf *out)
{
	struct address_lines lines = {};
	struct address_line line;
	struct cursor piece;
	uint64_t again;

	do {
		piece = cursor_over(data, MIN(size, piece_size));
		while (address_lines_next(&lines, &piece, &line)) {
			assert(!strpbrk(line.text, "\r\n"));
			assert(!line.valid ||
			       (address_parse(line.text, &again) && again == line.address));
			strbuf_printf(out, "%" PRIx64 " %s\n", line.valid ? line.address : 0,
				      line.text);
		}
		data += piece.size;
		size -= piece.size;
	} while (piece.size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_STRBUF struct strbuf whole = {}, bytewise = {};

	read_lines(data, size, SIZE_MAX, &whole);
	read_lines(data, size, 1, &bytewise);
	assert(strcmp(strbuf_text(&whole), strbuf_text(&bytewise)) == 0);
	return 0;
}
