#include <unistd.h>

#include "record/decoder_fields.h"

static const struct decoder_field guard_field = { .is_string = true,
						  .item_size = sizeof(uint32_t) };

static bool is_fetched(const struct argument *argument)
{
	return argument->fetch.base != FETCH_UNAVAILABLE;
}

/* How the kernel stores an argument. */
static struct decoder_field field_for(const struct site *site, size_t argument)
{
	const struct value_type *type = &site->arguments[argument].type;

	if (site_has_counted_string(site, argument))
		return (struct decoder_field){ .item_size = sizeof(uint64_t),
					       .array_length = COUNTED_STRING_WORDS };
	return (struct decoder_field){
		.is_string = type->kind == VALUE_STRING,
		.item_size = type->kind == VALUE_STRING ? sizeof(uint32_t) : type->bits / 8,
		.array_length = type->array_length,
	};
}

static bool site_fits(const struct decoder *decoder, const struct site *site)
{
	size_t used = 0;

	for (size_t i = 0; i < site->argument_count; i++) {
		const struct decoder_field *field = &decoder->fields[used];
		struct decoder_field wanted = field_for(site, i);

		if (!is_fetched(&site->arguments[i]))
			continue;
		if (used++ == decoder->field_count || field->item_size != wanted.item_size ||
		    field->is_string != wanted.is_string ||
		    field->array_length != wanted.array_length)
			return false;
	}
	return used + decoder->is_guarded == decoder->field_count;
}

static struct error *mismatch(void)
{
	return error_new(ERROR_BAD_DATA, "its fields are not those of its probes");
}

static struct error *place_field(struct decoder *decoder, struct decoder_field *field,
				 struct format_field place)
{
	size_t count = decoder_field_items(field);

	if (!field->item_size || field->item_size > sizeof(uint64_t) ||
	    place.size != field->item_size * count)
		return mismatch();
	field->place = place;
	field->items = &field->value;
	if (field->array_length) {
		field->items = arena_alloc(&decoder->arena, count, sizeof(*field->items));
		field->words = arena_alloc(&decoder->arena, count, sizeof(*field->words));
		TRY_ALLOC(field->items && field->words);
		field->value = (struct value){ .present = true, .items = field->items };
	}
	return NULL;
}

static struct error *add_field(struct decoder *decoder, struct decoder_field wanted, size_t *next)
{
	struct decoder_field *field = &decoder->fields[decoder->field_count];

	if (*next == decoder->format.count)
		return mismatch();
	*field = wanted;
	TRY(place_field(decoder, field, decoder->format.items[(*next)++]));
	decoder->field_count++;
	return NULL;
}

/* Pairs the format's fields, from `next` on, with the arguments of the first site. */
static struct error *lay_out_fields(struct decoder *decoder, size_t next)
{
	const struct event *event = decoder->event->event;
	const struct site *site = &event->sites[0];

	decoder->fields =
		arena_alloc(&decoder->arena, site->argument_count + 1, sizeof(*decoder->fields));
	TRY_ALLOC(decoder->fields);
	for (size_t i = 0; i < site->argument_count; i++) {
		if (is_fetched(&site->arguments[i]))
			TRY(add_field(decoder, field_for(site, i), &next));
	}
	decoder->is_guarded = event_needs_guard(site);
	if (decoder->is_guarded)
		TRY(add_field(decoder, guard_field, &next));
	if (decoder->field_count)
		decoder->room_end = decoder->fields[0].place.offset + (size_t)getpagesize();
	if (event->tagged && next < decoder->format.count)
		decoder->tag = decoder->format.items[next++];
	if (next != decoder->format.count || (event->tagged && !decoder->tag.size))
		return mismatch();
	return NULL;
}

static struct error *assume_field(struct event_format *format, const char *name, uint32_t size)
{
	struct format_field field = { arena_strdup(&format->arena, name), .size = size };

	TRY_ALLOC(field.name && vector_push(format, field));
	return NULL;
}

/* For text, names and sizes are enough, and the definition has fixed those. */
static struct error *assume_format(const struct event *event, struct event_format *format)
{
	const struct site *site = &event->sites[0];
	bool is_return = site->role == SITE_KERNEL_RETURN;
	char name[EVENT_FIELD_NAME_SIZE];

	TRY(assume_field(format, is_return ? "__probe_func" : "__probe_ip", sizeof(uint64_t)));
	if (is_return)
		TRY(assume_field(format, "__probe_ret_ip", sizeof(uint64_t)));
	for (size_t i = 0; i < site->argument_count; i++) {
		struct decoder_field field = field_for(site, i);

		event_field_name(site, i, name);
		if (is_fetched(&site->arguments[i]))
			TRY(assume_field(format, name,
					 field.item_size * decoder_field_items(&field)));
	}
	if (event_needs_guard(site))
		TRY(assume_field(format, EVENT_GUARD_FIELD, guard_field.item_size));
	return event->tagged ? assume_field(format, EVENT_SITE_FIELD, sizeof(uint32_t)) : NULL;
}

static struct error *lay_out(struct decoder *decoder)
{
	const struct event *event = decoder->event->event;
	size_t most_arguments = 0;

	if (!event->site_count)
		return mismatch();
	TRY(decoder->event->format ? event_format_parse(decoder->event->format, &decoder->format)
				   : assume_format(event, &decoder->format));
	decoder->return_address = event_format_find(&decoder->format, "__probe_ret_ip");
	decoder->address = event_format_find(
		&decoder->format, decoder->return_address.size ? "__probe_func" : "__probe_ip");
	if (!decoder->address.size)
		return mismatch();
	TRY(lay_out_fields(decoder, decoder->return_address.size ? 2 : 1));

	for (size_t i = 0; i < event->site_count; i++) {
		if (!site_fits(decoder, &event->sites[i]))
			return mismatch();
		if (event->sites[i].argument_count > most_arguments)
			most_arguments = event->sites[i].argument_count;
	}
	decoder->values = arena_alloc(&decoder->arena, most_arguments + 1, sizeof(struct value));
	TRY_ALLOC(decoder->values);
	return NULL;
}

struct error *decoder_open(const struct stream_event *event, struct decoder **out)
{
	AUTO(decoder_close) struct decoder *decoder = calloc(1, sizeof(*decoder));
	struct error *error;

	TRY_ALLOC(decoder);
	decoder->event = event;
	error = lay_out(decoder);
	if (error)
		return error_wrap(error, "cannot read event %s:%s", event->event->group,
				  event->event->name);
	*out = TAKE(decoder);
	return NULL;
}

void decoder_close(struct decoder *decoder)
{
	event_format_clear(&decoder->format);
	arena_clear(&decoder->arena);
	free(decoder);
}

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

static struct value counted_string(struct decoder_field *field, const struct value *length)
{
	size_t size = COUNTED_STRING_WORDS * sizeof(*field->words);

	if (!length->present || !field->items[0].present)
		return (struct value){};
	for (size_t i = 0; i < COUNTED_STRING_WORDS; i++)
		field->words[i] = field->items[i].number;
	return (struct value){ .present = true,
			       .text = (const char *)field->words,
			       .length = length->number < size ? length->number : size };
}

static void forget_last_string(struct decoder *decoder)
{
	for (size_t i = decoder->field_count; i-- > 0;) {
		struct decoder_field *field = &decoder->fields[i];

		for (size_t item = decoder_field_items(field); field->is_string && item-- > 0;) {
			if (field->items[item].present) {
				field->items[item] = (struct value){};
				return;
			}
		}
	}
}

bool decoder_assemble(struct decoder *decoder, uint64_t tag, struct hit *hit)
{
	const struct event *event = decoder->event->event;
	struct decoder_field *field = decoder->fields;
	const struct site *site;

	if (tag >= event->site_count)
		return false;
	if (decoder->is_guarded && !decoder->fields[decoder->field_count - 1].value.present)
		forget_last_string(decoder);
	site = &event->sites[tag];
	for (size_t i = 0; i < site->argument_count; i++) {
		const struct argument *argument = &site->arguments[i];

		if (!is_fetched(argument)) {
			decoder->values[i] = (struct value){};
			continue;
		}
		if (argument->type.kind == VALUE_SIGNED)
			extend_signs(field, &argument->type);
		decoder->values[i] = field->value;
		if (site_has_counted_string(site, i))
			decoder->values[i] =
				counted_string(field, is_fetched(argument + 1) ? &field[1].value
									       : &(struct value){});
		field++;
	}
	hit->event = decoder->event;
	hit->site = site;
	hit->values = decoder->values;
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
