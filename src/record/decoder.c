#include "record/decoder_fields.h"

/* Nothing is mapped this near to address 0, and no program is linked below the second. */
#define NULL_REACH UINT64_C(0x10000)
#define LOWEST_LINK_ADDRESS 0x200000

static void extend_signs(struct decoder_field *field, const struct value_type *type)
{
	unsigned int width = type->bit_width ? type->bit_width : type->bits;

	if (!width || width >= 64)
		return;
	for (size_t i = 0; i < decoder_field_items(field); i++) {
		uint64_t top_aligned = field->items[i].number << (64 - width);

		field->items[i].number = (int64_t)top_aligned >> (64 - width);
	}
}

static struct value counted_string(struct decoder_field *field, struct value length)
{
	size_t size = COUNTED_STRING_WORDS * sizeof(*field->words);

	/* An empty string needs no pointer. */
	if (!length.present || !field->items[0].present || (field->is_unread && length.number))
		return (struct value){};
	for (size_t i = 0; i < COUNTED_STRING_WORDS; i++)
		field->words[i] = field->items[i].number;
	return (struct value){ .present = true,
			       .text = (const char *)field->words,
			       .length = length.number < size ? length.number : size };
}

/* A register of 0 with a large offset is an index into an array at a fixed address. */
static bool check_fails(const struct pointer_check *check)
{
	uint64_t pointer = check->pointer->number;

	return !check->pointer->present ||
	       pointer + (uint64_t)check->offset + NULL_REACH < 2 * NULL_REACH ||
	       (!pointer && (check->was_loaded || check->offset < LOWEST_LINK_ADDRESS));
}

static void check_pointers(struct decoder *decoder, size_t site)
{
	for (size_t i = 0; i < decoder->argument_field_count; i++)
		decoder->fields[i].is_unread = false;
	for (size_t i = decoder->first_checks[site]; i < decoder->first_checks[site + 1]; i++) {
		const struct pointer_check *check = &decoder->checks.items[i];

		check->field->is_unread |= check_fails(check);
	}
}

static void forget_last_string(struct decoder *decoder)
{
	for (size_t i = decoder->argument_field_count; i-- > 0;) {
		struct decoder_field *field = &decoder->fields[i];

		if (field->is_string && field->value.present && !field->is_unread) {
			field->value = (struct value){};
			return;
		}
	}
}

static struct value value_of(const struct decoder_field *field)
{
	return field->is_unread ? (struct value){} : field->value;
}

/* Moves `*next` past the argument's fields. */
static struct value assemble_argument(struct decoder *decoder, const struct site *site,
				      size_t index, size_t *next)
{
	const struct argument *argument = &site->arguments[index];
	struct decoder_field *field = &decoder->fields[*next];
	struct value *items = &decoder->string_items[*next];

	if (argument->fetch.base == FETCH_UNAVAILABLE)
		return (struct value){};
	if (is_string_array(argument)) {
		for (size_t i = 0; i < argument->type.array_length; i++)
			items[i] = value_of(&decoder->fields[(*next)++]);
		return (struct value){ .present = true, .items = items };
	}
	++*next;
	if (site_has_counted_string(site, index))
		return counted_string(field, argument[1].fetch.base == FETCH_UNAVAILABLE
						     ? (struct value){}
						     : value_of(field + 1));
	if (argument->type.kind == VALUE_SIGNED)
		extend_signs(field, &argument->type);
	return value_of(field);
}

bool decoder_assemble(struct decoder *decoder, uint64_t tag, struct hit *hit)
{
	const struct event *event = decoder->event->event;
	size_t next = 0;

	if (tag >= event->site_count)
		return false;
	if (decoder->checks.count)
		check_pointers(decoder, tag);
	if (decoder->is_guarded && !decoder->fields[decoder->field_count - 1].value.present)
		forget_last_string(decoder);
	hit->event = decoder->event;
	hit->site = &event->sites[tag];
	hit->values = decoder->values;
	for (size_t i = 0; i < hit->site->argument_count; i++)
		decoder->values[i] = assemble_argument(decoder, hit->site, i, &next);
	return true;
}

static void read_field(struct decoder_field *field, struct cursor *payload)
{
	for (size_t i = 0; i < decoder_field_items(field); i++) {
		uint32_t offset = field->place.offset + i * field->item_size;
		struct value value = { .present = true };

		if (field->is_string) {
			value.text = payload_string(payload, offset, &value.length);
			value.present = value.text;
		} else {
			value.number = payload_number(payload, offset, field->item_size);
		}
		field->items[i] = value;
	}
}

/* A string that reaches the end of the kernel's page was cut there. */
static void forget_cut_string(struct decoder *decoder, const char *payload)
{
	for (size_t i = 0; i < decoder->field_count; i++) {
		struct value *value = &decoder->fields[i].value;

		if (value->text &&
		    (size_t)(value->text - payload) + value->length + 1 >= decoder->room_end)
			*value = (struct value){};
	}
}

static uint64_t read_optional(struct cursor *payload, struct format_field field)
{
	return field.size ? payload_number(payload, field.offset, field.size) : 0;
}

bool decoder_decode(struct decoder *decoder, const void *payload, size_t size, struct hit *hit)
{
	struct cursor cursor = cursor_over(payload, size);
	uint64_t tag = read_optional(&cursor, decoder->tag);

	hit->address = read_optional(&cursor, decoder->address);
	hit->return_address = read_optional(&cursor, decoder->return_address);
	hit->payload = payload;
	hit->payload_size = size;
	for (size_t i = 0; i < decoder->field_count; i++)
		read_field(&decoder->fields[i], &cursor);
	if (size >= decoder->room_end && !decoder->is_guarded)
		forget_cut_string(decoder, payload);
	return !cursor.overrun && decoder_assemble(decoder, tag, hit);
}
