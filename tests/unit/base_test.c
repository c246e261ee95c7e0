#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>

#include "base/arena.h"
#include "base/cursor.h"
#include "base/escape.h"
#include "base/jsonl.h"
#include "base/map.h"
#include "base/suggest.h"
#include "base/table.h"
#include "base/text.h"
#include "lib/unit.h"

static void quantities_are_read_as_typed(UNUSED_STATE)
{
	static const struct {
		bool (*parse)(const char *text, uint64_t *value);
		const char *text;
		uint64_t value; /* 0: refused */
	} cases[] = {
		{ parse_size, "4096", 4096 },
		{ parse_size, " 1.5 MiB\r\n", 1572864 },
		{ parse_size, "64K", 65536 },
		{ parse_size, "-1", 0 },
		{ parse_size, "1x", 0 },
		{ parse_size, "99999999999G", 0 },
		{ parse_duration, "2", 2000000000 },
		{ parse_duration, ".25s", 250000000 },
		{ parse_duration, "5\u00b5s", 5000 },
		{ parse_duration, "3m", 180000000000 },
		{ parse_duration, "3ms", 3000000 },
		{ parse_duration, "1,5s", 0 },
		{ parse_duration, "s", 0 },
		{ parse_duration, "", 0 },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		uint64_t value = 0;

		assert_int_equal(cases[i].parse(cases[i].text, &value), cases[i].value != 0);
		assert_int_equal(value, cases[i].value);
	}
}

static void numbers_are_written_as_printf_does_and_read_back(UNUSED_STATE)
{
	uint64_t seed = 1, unsigned_back;
	int64_t signed_back;

	for (int i = 0; i < 20000; i++) {
		AUTO_STRBUF struct strbuf text = {};
		uint64_t value = random_next(&seed) >> (i % 64);
		char expected[80];

		strbuf_unsigned(&text, value);
		assert_true(parse_u64(strbuf_text(&text), 0, &unsigned_back));
		assert_int_equal(unsigned_back, value);

		size_t start = text.length;

		strbuf_signed(&text, (int64_t)-value);
		assert_true(parse_s64(strbuf_text(&text) + start, &signed_back));
		assert_int_equal(signed_back, -value);
		strbuf_hex(&text, value);
		snprintf(expected, sizeof(expected), "%" PRIu64 "%" PRId64 "0x%" PRIx64, value,
			 (int64_t)-value, value);
		assert_string_equal(strbuf_text(&text), expected);
	}
	assert_false(parse_u64("18446744073709551616", 0, &unsigned_back));
	assert_false(parse_u64("0x", 0, &unsigned_back));
	assert_false(parse_s64("9223372036854775808", &signed_back));
}

static void lines_lose_bom_crlf_and_blanks(UNUSED_STATE)
{
	char text[] = "\xef\xbb\xbf one \r\n\r\n\ttwo";
	char *rest = text;

	assert_string_equal(text_next_line(&rest), "one");
	assert_string_equal(text_next_line(&rest), "two");
	assert_null(text_next_line(&rest));
}

static void hostile_text_stays_text(UNUSED_STATE)
{
	static const char hostile[] = "\033[2J\n\"\\\xff\u00e9\xe2\x80\xae\xc2\x9b\xe2\x80\xac";
	AUTO_STRBUF struct strbuf quoted = {}, json = {}, shell = {};

	escape_quoted(&quoted, hostile, strlen(hostile));
	assert_string_equal(
		strbuf_text(&quoted),
		"\"\\x1b[2J\\n\\\"\\\\\\xff\u00e9\\xe2\\x80\\xae\\xc2\\x9b\\xe2\\x80\\xac\"");
	escape_json(&json, hostile, strlen(hostile));
	assert_string_equal(strbuf_text(&json),
			    "\"\\u001b[2J\\n\\\"\\\\\\ufffd\u00e9\\u202e\\u009b\\u202c\"");
	escape_shell(&shell, "it's $HOME");
	assert_string_equal(strbuf_text(&shell), "'it'\\''s $HOME'");
}

static void a_byte_is_escaped_alike_wherever_it_stands(UNUSED_STATE)
{
	void (*const escapes[])(struct strbuf *, const char *,
				size_t) = { escape_terminal, escape_quoted, escape_json };

	for (size_t style = 0; style < COUNT_OF(escapes); style++) {
		for (int trial = 0; trial < 256 * 16; trial++) {
			AUTO_STRBUF struct strbuf alone = {}, among = {};
			char text[] = "~~~~~~~~~~~~~~~~", byte = (char)(trial / 16);
			size_t at = trial % 16, quotes = style ? 1 : 0;

			text[at] = byte;
			escapes[style](&alone, &byte, 1);
			escapes[style](&among, text, 16);
			assert_int_equal(among.length, alone.length + 15);
			assert_memory_equal(among.data + quotes + at, alone.data + quotes,
					    alone.length - 2 * quotes);
		}
	}
}

static void any_bytes_make_valid_json(UNUSED_STATE)
{
	uint64_t seed = 2;

	for (int i = 0; i < 20000; i++) {
		AUTO_STRBUF struct strbuf line = {};
		char bytes[7] = {};

		for (size_t at = 0; at < sizeof(bytes) - 1; at++)
			bytes[at] = (char)(1 + random_below(&seed, 255));
		jsonl_begin(&line, "test");
		jsonl_open(&line, "list", '[');
		jsonl_string(&line, NULL, bytes);
		jsonl_null(&line, NULL);
		jsonl_close(&line, ']');
		jsonl_end(&line);

		json_t *parsed = json_loads(strbuf_text(&line), 0, NULL);
		json_t *if_valid = json_string(bytes);

		assert_int_equal(json_array_size(json_object_get(parsed, "list")), 2);
		if (if_valid)
			assert_true(json_equal(json_array_get(json_object_get(parsed, "list"), 0),
					       if_valid));
		json_decref(if_valid);
		json_decref(parsed);
	}
}

static void map_agrees_with_an_array(UNUSED_STATE)
{
	AUTO_CLEAR(map_clear) struct map map = {};
	uint64_t expected[500] = {}, seed = 3, sum = 0, *value;

	for (uint64_t step = 1; step < 50000; step++) {
		uint64_t key = random_below(&seed, COUNT_OF(expected));
		bool added;

		value = map_insert(&map, &key, sizeof(key), sizeof(*value), &added);
		assert_non_null(value);
		assert_int_equal(added, !expected[key]);
		assert_int_equal(*value, expected[key]);
		assert_memory_equal(map_key(value, NULL), &key, sizeof(key));
		*value = expected[key] = step % 3 ? step : 0;
		if (!*value)
			map_remove(&map, value);
	}
	MAP_FOREACH(value, &map)
		sum += *value;
	for (size_t i = 0; i < COUNT_OF(expected); i++)
		sum -= expected[i];
	assert_int_equal(sum, 0);
}

static void cursor_stops_at_the_end(UNUSED_STATE)
{
	struct cursor cursor = cursor_over("\xe5\x8e\x26\x7f"
					   "ab\0cd",
					   9);

	assert_int_equal(cursor_uleb128(&cursor), 624485);
	assert_int_equal(cursor_sleb128(&cursor), -1);
	assert_string_equal(cursor_string(&cursor), "ab");
	assert_false(cursor.overrun);
	assert_null(cursor_string(&cursor));
	assert_int_equal(cursor_u8(&cursor), 0);
	assert_true(cursor.overrun);
}

static void arena_refuses_sizes_that_overflow(UNUSED_STATE)
{
	AUTO_CLEAR(arena_clear) struct arena arena = {};

	assert_null(arena_alloc(&arena, SIZE_MAX / 2, 4));
	assert_string_equal(arena_printf(&arena, "%s%d", arena_strndup(&arena, "abc", 2), 7),
			    "ab7");
}

static void closest_names_come_first(UNUSED_STATE)
{
	static const char *const names[] = { "valloc", "free", "malloc", "malloc", "realloc" };
	struct suggestions suggestions = { .typed = "mallc" };

	for (size_t i = 0; i < COUNT_OF(names); i++)
		suggestions_offer(&suggestions, names[i]);
	assert_int_equal(suggestions.count, 2);
	assert_error(suggestions_hint(&suggestions, error_new(ERROR_NOT_FOUND, "no")),
		     ERROR_NOT_FOUND, "did you mean: malloc, valloc");
}

static void tables_align_escaped_cells(UNUSED_STATE)
{
	static const char *const cells[] = { "NAME", "N", "NOTE", "a\n\u00e9", "100", "" };
	AUTO_CLEAR(table_clear) struct table table = { .alignment = "lrl" };
	AUTO_STRBUF struct strbuf text = {};

	for (size_t i = 0; i < COUNT_OF(cells); i++)
		table_cell(&table, "%s", cells[i]);
	table_render(&table, &text);
	assert_string_equal(strbuf_text(&text), "NAME    N  NOTE\na\\n\u00e9  100\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(quantities_are_read_as_typed),
		cmocka_unit_test(numbers_are_written_as_printf_does_and_read_back),
		cmocka_unit_test(lines_lose_bom_crlf_and_blanks),
		cmocka_unit_test(hostile_text_stays_text),
		cmocka_unit_test(a_byte_is_escaped_alike_wherever_it_stands),
		cmocka_unit_test(any_bytes_make_valid_json),
		cmocka_unit_test(map_agrees_with_an_array),
		cmocka_unit_test(cursor_stops_at_the_end),
		cmocka_unit_test(arena_refuses_sizes_that_overflow),
		cmocka_unit_test(closest_names_come_first),
		cmocka_unit_test(tables_align_escaped_cells),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
