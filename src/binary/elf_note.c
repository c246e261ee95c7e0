#include "binary/elf_note.h"

static void skip_padding(struct cursor *notes, size_t alignment)
{
	size_t padding = -notes->position % alignment;

	cursor_take(notes, padding < cursor_left(notes) ? padding : cursor_left(notes));
}

bool elf_note_next(struct cursor *notes, size_t alignment, struct elf_note *out)
{
	if (!cursor_left(notes))
		return false;
	out->owner.size = cursor_u32(notes);
	out->contents.size = cursor_u32(notes);
	out->type = cursor_u32(notes);
	out->owner.data = cursor_take(notes, out->owner.size);
	skip_padding(notes, alignment);
	out->contents.data = cursor_take(notes, out->contents.size);
	skip_padding(notes, alignment);
	return !notes->overrun;
}

bool elf_note_is(const struct elf_note *note, const char *owner, uint32_t type)
{
	size_t size = strlen(owner) + 1;

	return note->type == type && note->owner.size >= size &&
	       memcmp(note->owner.data, owner, size) == 0;
}
