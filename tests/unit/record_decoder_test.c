#include "lib/decoder_sample.h"
#include "lib/unit.h"
#include "record/text_entry.h"

struct __attribute__((packed)) payload {
	uint16_t id, flags;
	int32_t tid;
	uint64_t address;
	int8_t small;
	uint32_t first, bits, second;
	uint16_t pair[2];
	uint32_t guard, tag;
	char strings[4], comm[4];
};

static const struct payload usual_payload = {
	.id = 1500,
	.tid = 42,
	.address = 0x401000,
	.small = -5,
	.first = 4 << 16 | offsetof(struct payload, strings),
	.bits = 7,
	.pair = { 1, 0xffff },
	.guard = 4 << 16 | offsetof(struct payload, comm),
	.tag = 1,
	.strings = "abc",
	.comm = "app",
};

static bool has_text(const struct value *value, const char *text)
{
	if (!text)
		return !value->present;
	return value->present && value->length == strlen(text) &&
	       !memcmp(value->text, text, value->length);
}

static void check_usual_hit(const struct hit *hit)
{
	assert_ptr_equal(hit->site, &sample_sites[1]);
	assert_int_equal(hit->address, 0x401000);
	assert_int_equal(hit->values[SMALL].number, -5);
	assert_false(hit->values[GONE].present);
	assert_true(has_text(&hit->values[FIRST], "abc"));
	assert_int_equal(hit->values[BITS].number, -1);
	assert_true(has_text(&hit->values[SECOND], NULL));
	assert_int_equal(hit->values[PAIR].items[0].number, 1);
	assert_int_equal(hit->values[PAIR].items[1].number, 0xffff);
}

static void both_forms_give_the_same_values(UNUSED_STATE)
{
	static const char text[] = "(0x401000) small=-5 first=\"abc\" bits=7 second=(fault) "
				   "pair={0x1,0xffff} nsprobe_guard=\"app\" nsprobe_site=1";
	AUTO(decoder_close) struct decoder *decoder = NULL;
	struct hit hit;

	assert_ok(decoder_open(&sample_stream, &decoder));
	assert_true(decoder_decode(decoder, &usual_payload, sizeof(usual_payload), &hit));
	check_usual_hit(&hit);
	assert_true(decoder_decode_text(decoder, text, strlen(text), &hit));
	check_usual_hit(&hit);
	for (size_t size = 0; size < strlen(text); size++)
		assert_false(decoder_decode_text(decoder, text, size, &hit));
}

static void damaged_payloads_are_refused(UNUSED_STATE)
{
	AUTO(decoder_close) struct decoder *decoder = NULL;
	struct payload payload = usual_payload;
	uint64_t seed = 1;
	struct hit hit;

	assert_ok(decoder_open(&sample_stream, &decoder));
	for (size_t size = 0; size < sizeof(payload); size++)
		assert_false(decoder_decode(decoder, &payload, size, &hit));
	payload.tag = 2;
	assert_false(decoder_decode(decoder, &payload, sizeof(payload), &hit));
	for (int round = 0; round < 20000; round++) {
		payload = usual_payload;
		((uint8_t *)&payload)[random_below(&seed, sizeof(payload))] = random_next(&seed);
		if (decoder_decode(decoder, &payload, sizeof(payload), &hit))
			assert_true(sample_hit_is_sound(&hit, &payload, sizeof(payload)));
	}
}

static void a_format_must_fit_the_sites(UNUSED_STATE)
{
	struct stream_event stream = sample_stream;
	struct decoder *decoder = NULL;

	stream.format =
		FORMAT_HEAD "\tfield:s16 small;\toffset:16;\tsize:2;\tsigned:1;\n" FORMAT_TAIL;
	assert_error(decoder_open(&stream, &decoder), ERROR_BAD_DATA, "not those of its probes");
	stream.format = FORMAT_HEAD FORMAT_TAIL;
	assert_error(decoder_open(&stream, &decoder), ERROR_BAD_DATA, "g:e");
	stream.format = "nonsense";
	assert_error(decoder_open(&stream, &decoder), ERROR_BAD_DATA, "cannot parse");
}

/* NULL now and then; otherwise made of the pieces that the kernel's own text is made of. */
static const char *hostile_string(uint64_t *seed, struct strbuf *text)
{
	static const char *const pieces[] = {
		"\"",
		" bits=1",
		" second=",
		" first=",
		"(fault)",
		"\n",
		"x",
		",",
		"{",
		"}",
		" pair={0x2,0x2}",
		" nsprobe_site=0",
		" list__1=",
		"\",\"",
		" nsprobe_guard=",
	};

	text->length = 0;
	if (!random_below(seed, 6))
		return NULL;
	for (uint64_t count = random_below(seed, 5); count; count--)
		strbuf_puts(text, pieces[random_below(seed, COUNT_OF(pieces))]);
	return strbuf_text(text);
}

static void print_string(struct strbuf *line, const char *before, const char *text)
{
	strbuf_printf(line, text ? "%s\"%s\"" : "%s%s", before, text ? text : "(fault)");
}

static void strings_cannot_forge_values(UNUSED_STATE)
{
	AUTO_STRBUF struct strbuf one = {}, two = {}, comm = {}, line = {};
	AUTO(decoder_close) struct decoder *decoder = NULL;
	unsigned int unsure = 0;
	uint64_t seed = 2;
	struct hit hit;

	assert_ok(decoder_open(&sample_stream, &decoder));
	for (int round = 0; round < 20000; round++) {
		const char *first = hostile_string(&seed, &one),
			   *second = hostile_string(&seed, &two);

		line.length = 0;
		print_string(&line, "(0x1) small=3 first=", first);
		print_string(&line, " bits=2 second=", second);
		print_string(&line,
			     " pair={0x5,0x6} nsprobe_guard=", hostile_string(&seed, &comm) ?: "");
		strbuf_puts(&line, " nsprobe_site=1");
		assert_true(decoder_decode_text(decoder, line.data, line.length, &hit));
		assert_ptr_equal(hit.site, &sample_sites[1]);
		assert_int_equal(hit.values[SMALL].number, 3);
		assert_int_equal(hit.values[PAIR].items[1].number,
				 hit.values[BITS].present ? 6 : 0);
		if (!hit.values[BITS].present) {
			first = second = NULL;
			unsure++;
		}
		assert_int_equal(hit.values[BITS].number, hit.values[BITS].present ? 2 : 0);
		assert_true(has_text(&hit.values[FIRST], first));
		assert_true(has_text(&hit.values[SECOND], second));
	}
	assert_in_range(unsure, 1, 4000);
}

static void strings_cannot_forge_items(UNUSED_STATE)
{
	struct argument list = FETCHED("list", VALUE_STRING, .array_length = 3);
	struct site site = { .arguments = &list, .argument_count = 1 };
	struct event event = { .sites = &site, .site_count = 1 };
	struct stream_event stream = { .event = &event };
	AUTO_STRBUF struct strbuf a = {}, b = {}, c = {}, line = {};
	AUTO(decoder_close) struct decoder *decoder = NULL;
	unsigned int read = 0;
	uint64_t seed = 3;
	struct hit hit;

	assert_ok(decoder_open(&stream, &decoder));
	for (int round = 0; round < 20000; round++) {
		const char *items[] = { hostile_string(&seed, &a), hostile_string(&seed, &b),
					hostile_string(&seed, &c) };

		line.length = 0;
		print_string(&line, "(0x1) list__0=", items[0]);
		print_string(&line, " list__1=", items[1]);
		print_string(&line, " list__2=", items[2]);
		strbuf_puts(&line, " nsprobe_guard=\"app\"");
		assert_true(decoder_decode_text(decoder, line.data, line.length, &hit));
		for (size_t i = 0; i < COUNT_OF(items); i++) {
			const struct value *item = &hit.values[0].items[i];

			assert_true(!item->present || has_text(item, items[i]));
			read += item->present;
		}
	}
	assert_true(read > 30000);
}

static void a_counted_string_is_cut_to_its_length(UNUSED_STATE)
{
	struct argument arguments[] = { FETCHED("path", VALUE_STRING),
					FETCHED("n", VALUE_UNSIGNED, 64) };
	struct site site = { .arguments = arguments, .argument_count = 2 };
	struct event event = { .sites = &site, .site_count = 1 };
	struct stream_event stream = {
		.event = &event,
		.format =
			FORMAT_HEAD "\tfield:u64 path[32];\toffset:16;\tsize:256;\tsigned:0;\n"
				    "\tfield:u64 n;\toffset:272;\tsize:8;\tsigned:0;\n" FORMAT_TAIL,
	};
	struct {
		uint64_t head[2];
		char bytes[256];
		uint64_t length;
	} payload = { .bytes = "/index.htmlnext literal", .length = 11 };
	AUTO(decoder_close) struct decoder *decoder = NULL;
	struct hit hit;

	arguments[1].purpose = ARGUMENT_STRING_LENGTH;
	assert_ok(decoder_open(&stream, &decoder));
	assert_true(decoder_decode(decoder, &payload, sizeof(payload), &hit));
	assert_true(has_text(&hit.values[0], "/index.html"));
	payload.length = UINT64_MAX;
	assert_true(decoder_decode(decoder, &payload, sizeof(payload), &hit));
	assert_int_equal(hit.values[0].length, 256);
}

static void a_thread_name_cannot_forge_a_record(UNUSED_STATE)
{
	static const char text[] =
		"CPU:1 [LOST 12 EVENTS]\n"
		" x-9 [0] 1.0: \n:-4242    [001] DNZff   593.000012: work: (0x1) a=\"\n\"\n";
	struct text_entry entry;

	assert_true(text_entry_parse(text, strlen(text), &entry));
	assert_true(entry.follows_loss);
	assert_int_equal(entry.tid, 4242);
	assert_int_equal(entry.time, 593000012000);
	assert_memory_equal(entry.name.next, "work", scan_left(&entry.name));
	assert_int_equal(scan_left(&entry.fields), strlen("(0x1) a=\"\n\""));
}

static void a_stack_is_read_from_text(UNUSED_STATE)
{
	static const char text[] =
		"             app-7       [000] .....     1.000001: <user stack trace>\n"
		" =>  <0000000000401000>\n =>  <00007f00000000ab>\n";
	struct text_entry entry;

	assert_true(text_entry_parse(text, strlen(text), &entry));
	assert_true(entry.is_stack);
	assert_int_equal(entry.stack_depth, 2);
	assert_int_equal(entry.stack[1], 0x7f00000000ab);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(both_forms_give_the_same_values),
		cmocka_unit_test(damaged_payloads_are_refused),
		cmocka_unit_test(a_format_must_fit_the_sites),
		cmocka_unit_test(strings_cannot_forge_values),
		cmocka_unit_test(strings_cannot_forge_items),
		cmocka_unit_test(a_counted_string_is_cut_to_its_length),
		cmocka_unit_test(a_thread_name_cannot_forge_a_record),
		cmocka_unit_test(a_stack_is_read_from_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
