/* Any bytes, read as a CIE with an FDE after it, and as a table of landing pads. */
#include <assert.h>

#include "binary/frames_parse.h"

#define ADDRESS 0x2000

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check(struct frame_reader start)
{
	AUTO_VECTOR struct landing_vector landings = {};
	struct frame_reader fde = start;
	struct frame_entry entry;

	cursor_take(&fde.cursor, cursor_u32(&fde.cursor));
	bool parsed = frame_parse_entry(start, fde, &entry);

	assert(!parsed ||
	       (entry.start < entry.end && entry.record == ADDRESS + fde.cursor.position));
	assert(parsed || !frame_is_modest(start, fde));
	error_free(frame_parse_landings(start, ADDRESS, &landings));
	assert(landings.count <= start.cursor.size / 4);
	VECTOR_FOREACH(landing, &landings)
		assert(landing->start < landing->end);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	for (enum arch arch = ARCH_X86_64; arch <= ARCH_ARM64; arch++)
		check((struct frame_reader){ cursor_over(data, size), ADDRESS, arch });
	return 0;
}
