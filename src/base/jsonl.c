#include "base/jsonl.h"

#include "base/escape.h"

void jsonl_key(struct strbuf *out, const char *key)
{
	int last = out->length ? out->data[out->length - 1] : '\n';

	if (last != '{' && last != '[' && last != ':' && last != '\n')
		strbuf_putc(out, ',');
	if (key) {
		escape_json(out, key, strlen(key));
		strbuf_putc(out, ':');
	}
}

void jsonl_begin(struct strbuf *out, const char *type)
{
	strbuf_putc(out, '{');
	if (type)
		jsonl_string(out, "type", type);
}

void jsonl_end(struct strbuf *out)
{
	strbuf_puts(out, "}\n");
}

void jsonl_open(struct strbuf *out, const char *key, char bracket)
{
	jsonl_key(out, key);
	strbuf_putc(out, bracket);
}

void jsonl_close(struct strbuf *out, char bracket)
{
	strbuf_putc(out, bracket);
}

void jsonl_string(struct strbuf *out, const char *key, const char *text)
{
	jsonl_key(out, key);
	if (text)
		escape_json(out, text, strlen(text));
	else
		strbuf_puts(out, "null");
}

void jsonl_unsigned(struct strbuf *out, const char *key, uint64_t value)
{
	jsonl_key(out, key);
	strbuf_unsigned(out, value);
}

void jsonl_signed(struct strbuf *out, const char *key, int64_t value)
{
	jsonl_key(out, key);
	strbuf_signed(out, value);
}

void jsonl_address(struct strbuf *out, const char *key, uint64_t address)
{
	jsonl_key(out, key);
	strbuf_putc(out, '"');
	strbuf_hex(out, address);
	strbuf_putc(out, '"');
}

void jsonl_bool(struct strbuf *out, const char *key, bool value)
{
	jsonl_key(out, key);
	strbuf_puts(out, value ? "true" : "false");
}

void jsonl_null(struct strbuf *out, const char *key)
{
	jsonl_string(out, key, NULL);
}
