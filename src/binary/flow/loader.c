#include "binary/flow/loader.h"

#include "binary/elf_note.h"

#define HEADER_TABLE_MAX_SIZE (1U << 20)

int compare_addresses(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

size_t addresses_from(const struct address_vector *addresses, uint64_t address)
{
	size_t low = 0, high = addresses->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (addresses->items[middle] < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* An empty cursor if there is no such header. */
static struct error *read_header(struct binary *binary, uint32_t type, struct cursor *out)
{
	struct segment header;
	struct bytes bytes = {};
	uint64_t offset;

	if (binary_program_header(binary, type, &header) && header.file_size <= HEADER_TABLE_MAX_SIZE &&
	    binary_address_to_offset(binary, header.address, &offset))
		TRY(binary_read(binary, header.address, header.file_size, &bytes));
	*out = cursor_over(bytes.data, bytes.size);
	return NULL;
}

/* `value` is 0 if the tag is missing. */
static bool find_tag(struct cursor tags, size_t width, uint64_t wanted, uint64_t *value)
{
	for (uint64_t tag; (tag = cursor_uint(&tags, width)) != DT_NULL;) {
		*value = cursor_uint(&tags, width);
		if (tag == wanted)
			return true;
	}
	*value = 0;
	return false;
}

struct error *loader_global_table(struct binary *binary, uint64_t *out)
{
	struct cursor tags;

	TRY(read_header(binary, PT_DYNAMIC, &tags));
	find_tag(tags, arch_pointer_size(binary_arch(binary)), DT_PLTGOT, out);
	return NULL;
}

struct error *loader_text_relocations(struct binary *binary, struct address_vector *out)
{
	size_t width = arch_pointer_size(binary_arch(binary));
	bool has_addends = width == sizeof(uint64_t);
	uint64_t flags, address, size;
	struct cursor tags;
	struct bytes table;

	TRY(read_header(binary, PT_DYNAMIC, &tags));
	find_tag(tags, width, DT_FLAGS, &flags);
	if ((!(flags & DF_TEXTREL) && !find_tag(tags, width, DT_TEXTREL, &flags)) ||
	    !find_tag(tags, width, has_addends ? DT_RELA : DT_REL, &address) ||
	    !find_tag(tags, width, has_addends ? DT_RELASZ : DT_RELSZ, &size))
		return NULL;
	TRY(binary_read_exactly(binary, address, size, &table));
	for (struct cursor rows = cursor_over(table.data, table.size); cursor_left(&rows);) {
		address = cursor_uint(&rows, width);
		cursor_take(&rows, width * (1 + has_addends));
		if (binary_address_is_code(binary, address))
			TRY_ALLOC(vector_push(out, address));
	}
	vector_sort(out, compare_addresses);
	return NULL;
}

struct error *loader_allows_shadow_stack(struct binary *binary, bool *out)
{
	size_t width = arch_pointer_size(binary_arch(binary));
	struct elf_note note;
	struct cursor notes;

	*out = false;
	TRY(read_header(binary, PT_GNU_PROPERTY, &notes));
	if (!elf_note_next(&notes, width, &note))
		return NULL;
	for (struct cursor list = cursor_over(note.contents.data, note.contents.size); cursor_left(&list);) {
		uint32_t type = cursor_u32(&list);
		uint64_t size = cursor_u32(&list);
		struct cursor value = list;

		*out |= type == GNU_PROPERTY_X86_FEATURE_1_AND && cursor_u32(&value) & GNU_PROPERTY_X86_FEATURE_1_SHSTK;
		cursor_take(&list, (size + width - 1) / width * width);
	}
	return NULL;
}
