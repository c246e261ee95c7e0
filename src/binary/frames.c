#include "binary/frames.h"

#include <dwarf.h>

#include "binary/frames_parse.h"

/* Far more than compilers write for one function. */
#define RECORD_MAX_SIZE (1U << 20)
#define LANDING_TABLE_USUAL_SIZE 4096

/* The layout of the linker's search table: distances from the table's header. */
struct index_row {
	int32_t start, record;
};

struct frames {
	struct binary *binary;
	uint64_t base;
	const uint8_t *rows; /* the linker's, or `built` */
	size_t count;
	VECTOR(struct index_row) built;
};

static struct index_row row_at(const struct frames *frames, size_t index)
{
	struct index_row row;

	memcpy(&row, frames->rows + index * sizeof(row), sizeof(row));
	return row;
}

/* An address outside the file gives an empty reader. */
static struct error *read_at(struct frames *frames, uint64_t address, size_t size,
			     struct frame_reader *out)
{
	struct bytes bytes = {};
	uint64_t offset;

	if (binary_address_to_offset(frames->binary, address, &offset))
		TRY(binary_read(frames->binary, address, size, &bytes));
	*out = (struct frame_reader){ cursor_over(bytes.data, bytes.size), address,
				      binary_arch(frames->binary) };
	return NULL;
}

static struct error *read_record(struct frames *frames, uint64_t address, struct frame_reader *out)
{
	TRY(read_at(frames, address, sizeof(uint32_t), out));
	uint32_t length = cursor_u32(&out->cursor);

	return read_at(frames, address, sizeof(length) + (length <= RECORD_MAX_SIZE ? length : 0),
		       out);
}

static struct error *read_entry(struct frames *frames, uint64_t address, struct frame_entry *out)
{
	struct frame_reader fde, cie;
	uint64_t cie_address;

	*out = (struct frame_entry){};
	TRY(read_record(frames, address, &fde));
	if (!frame_find_cie(fde, &cie_address))
		return NULL;
	TRY(read_record(frames, cie_address, &cie));
	if (!frame_parse_entry(cie, fde, out))
		*out = (struct frame_entry){};
	return NULL;
}

static struct error *use_search_table(struct frames *frames)
{
	struct frame_reader reader;
	struct segment header;

	if (!binary_program_header(frames->binary, PT_GNU_EH_FRAME, &header) ||
	    header.file_size > BINARY_MAX_TABLE_SIZE)
		return NULL;
	TRY(read_at(frames, header.address, header.file_size, &reader));
	const uint8_t *head = cursor_take(&reader.cursor, 4);

	if (!head || head[0] != 1 || head[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return NULL;
	frame_read_pointer(&reader, head[1]);
	uint64_t count = frame_read_pointer(&reader, head[2]);

	if (count > cursor_left(&reader.cursor) / sizeof(struct index_row))
		return NULL;
	frames->base = header.address;
	frames->rows = cursor_take(&reader.cursor, count * sizeof(struct index_row));
	frames->count = count;
	return NULL;
}

static int compare_rows(const void *a, const void *b)
{
	return COMPARE(((const struct index_row *)a)->start, ((const struct index_row *)b)->start);
}

/* A static program has no search table. */
static struct error *build_search_table(struct frames *frames)
{
	struct bytes section = {};

	TRY(error_ignore(binary_section(frames->binary, ".eh_frame", &section, &frames->base),
			 ERROR_NOT_FOUND));
	for (struct cursor cursor = cursor_over(section.data, section.size);
	     cursor_left(&cursor);) {
		struct frame_entry entry;

		TRY(read_entry(frames, frames->base + cursor.position, &entry));
		if (entry.end)
			TRY_ALLOC(vector_push(
				&frames->built,
				(struct index_row){ entry.start - frames->base, cursor.position }));
		cursor_take(&cursor, cursor_u32(&cursor));
	}
	vector_sort(&frames->built, compare_rows);
	frames->rows = (const uint8_t *)frames->built.items;
	frames->count = frames->built.count;
	return NULL;
}

static void frames_free(void *value)
{
	struct frames *frames = value;

	vector_clear(&frames->built);
	free(frames);
}

DEFINE_AUTO(struct frames *, frames_free)

struct error *binary_frames(struct binary *binary, struct frames **out)
{
	static const struct attachment_type type = { frames_free };

	*out = binary_attached(binary, &type);
	if (*out)
		return NULL;
	AUTO(frames_free) struct frames *frames = calloc(1, sizeof(*frames));

	TRY_ALLOC(frames);
	frames->binary = binary;
	TRY(use_search_table(frames));
	if (!frames->count)
		TRY(build_search_table(frames));
	*out = frames;
	return binary_attach(binary, &type, TAKE(frames));
}

size_t frames_count(const struct frames *frames)
{
	return frames->count;
}

uint64_t frames_start(const struct frames *frames, size_t index)
{
	return frames->base + row_at(frames, index).start;
}

size_t frames_first_after(const struct frames *frames, uint64_t address)
{
	size_t low = 0, high = frames->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (frames_start(frames, middle) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct error *frames_find(struct frames *frames, uint64_t address, struct frame_entry *out)
{
	size_t after = frames_first_after(frames, address);

	*out = (struct frame_entry){};
	/* An empty cold part has an entry too, at the address of the next. */
	for (size_t tries = 0; tries < 4 && tries < after && !out->end; tries++)
		TRY(read_entry(frames, frames->base + row_at(frames, after - 1 - tries).record,
			       out));
	if (address < out->start || address >= out->end)
		*out = (struct frame_entry){};
	return NULL;
}

struct error *frames_checked_records(struct frames *frames, const struct frame_entry *entry,
				     struct bytes *cie, struct bytes *fde)
{
	struct frame_reader fde_reader, cie_reader;
	uint64_t cie_address;

	*cie = *fde = (struct bytes){};
	TRY(read_record(frames, entry->record, &fde_reader));
	if (!frame_find_cie(fde_reader, &cie_address))
		return NULL;
	TRY(read_record(frames, cie_address, &cie_reader));
	if (frame_is_modest(cie_reader, fde_reader)) {
		*cie = (struct bytes){ cie_reader.cursor.data, cie_reader.cursor.size };
		*fde = (struct bytes){ fde_reader.cursor.data, fde_reader.cursor.size };
	}
	return NULL;
}

static struct error *read_landings(struct frames *frames, const struct frame_entry *entry,
				   size_t size, struct landing_vector *out)
{
	struct frame_reader table;

	TRY(read_at(frames, entry->landing_table, size, &table));
	return frame_parse_landings(table, entry->start, out);
}

struct error *frames_landings(struct frames *frames, const struct frame_entry *entry,
			      struct landing_vector *out)
{
	if (!entry->landing_table)
		return NULL;
	/* The table does not start with its size. One that is too long fails before it adds any. */
	struct error *error = read_landings(frames, entry, LANDING_TABLE_USUAL_SIZE, out);

	if (!error || error->kind != ERROR_BAD_DATA)
		return error;
	error_free(error);
	return read_landings(frames, entry, RECORD_MAX_SIZE, out);
}
