/* The records of an ELF note section or segment. */
#pragma once

#include "base/cursor.h"
#include "binary/binary.h"

struct elf_note {
	uint32_t type;
	struct bytes owner, contents;
};

/* False at the end, and then `notes->overrun` tells whether the last one was cut off. */
bool elf_note_next(struct cursor *notes, size_t alignment, struct elf_note *out);

bool elf_note_is(const struct elf_note *note, const char *owner, uint32_t type);
