/* What the decoders of binary and of text payloads share. */
#pragma once

#include "record/decoder.h"
#include "record/event_format.h"

/* One fetched argument. Its meaning can differ from site to site, but not its layout. */
struct decoder_field {
	struct format_field place;
	bool is_string;
	unsigned int item_size, array_length; /* the length is 0 unless it is an array */
	struct value value;		      /* as last read, not yet sign-extended */
	struct value *items;
	uint64_t *words; /* an array's items side by side, which may spell a counted string */
};

static inline size_t decoder_field_items(const struct decoder_field *field)
{
	return field->array_length ? field->array_length : 1;
}

struct decoder {
	const struct stream_event *event;
	struct event_format format;
	struct format_field address, return_address, tag; /* the last two may have size 0 */
	struct decoder_field *fields;
	size_t field_count;
	bool is_guarded; /* the last field is EVENT_GUARD_FIELD */
	size_t room_end; /* where the page that the kernel gathers values in ends, in a payload */
	struct value *values; /* enough for any site's arguments */
	struct arena arena;
};

/* Makes a hit of the fields' values. False if the tag names no site. */
bool decoder_assemble(struct decoder *decoder, uint64_t tag, struct hit *hit);
