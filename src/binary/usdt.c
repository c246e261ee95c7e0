#include "binary/usdt.h"

#include "binary/elf_note.h"

#define NOTE_TYPE_STAPSDT 3

static int compare_sites(const void *left_pointer, const void *right_pointer)
{
	const struct usdt_site *left = left_pointer, *right = right_pointer;

	return strcmp(left->provider, right->provider) ?: strcmp(left->name, right->name) ?:
	       COMPARE(left->address, right->address);
}

/* Each note tells where .stapsdt.base was at link time, in case prelink has moved the file since.
 */
static bool read_site(struct bytes contents, size_t width, uint64_t base, struct usdt_site *out)
{
	struct cursor note = cursor_over(contents.data, contents.size);
	uint64_t linked_base;

	out->address = cursor_uint(&note, width);
	linked_base = cursor_uint(&note, width);
	out->semaphore = cursor_uint(&note, width);
	out->provider = cursor_string(&note);
	out->name = cursor_string(&note);
	out->arguments = cursor_string(&note);
	if (base && linked_base && out->address) {
		out->address += base - linked_base;
		out->semaphore += out->semaphore ? base - linked_base : 0;
	}
	return out->provider && out->name && out->arguments;
}

struct error *binary_usdt_sites(struct binary *binary, struct usdt_sites *out)
{
	struct bytes section = {}, base_section;
	struct elf_note note;
	struct cursor notes;
	uint64_t base = 0;

	TRY(error_ignore(binary_section(binary, ".note.stapsdt", &section, NULL), ERROR_NOT_FOUND));
	TRY(error_ignore(binary_section(binary, ".stapsdt.base", &base_section, &base),
			 ERROR_NOT_FOUND));
	notes = cursor_over(section.data, section.size);
	while (elf_note_next(&notes, 4, &note)) {
		struct usdt_site site;

		if (!elf_note_is(&note, "stapsdt", NOTE_TYPE_STAPSDT))
			continue;
		if (!read_site(note.contents, arch_pointer_size(binary_arch(binary)), base, &site))
			return binary_damaged(binary, "a USDT note is malformed");
		/* The linker keeps the note of a function that it has discarded. */
		if (site.address && binary_address_is_code(binary, site.address))
			TRY_ALLOC(vector_push(out, site));
	}
	if (notes.overrun)
		return binary_damaged(binary, "a USDT note is cut off");
	vector_sort(out, compare_sites);
	return NULL;
}
