/* Writes JSON Lines. Commas are placed for the caller; `key` is NULL inside an array. */
#pragma once

#include "base/strbuf.h"

/* Starts a line with {"type":TYPE, or with only the brace when type is NULL. */
void jsonl_begin(struct strbuf *out, const char *type);
void jsonl_end(struct strbuf *out);

/* `bracket` is one of { [ and one of } ]. */
void jsonl_open(struct strbuf *out, const char *key, char bracket);
void jsonl_close(struct strbuf *out, char bracket);

/* Writes only the key, for a value that the caller adds. */
void jsonl_key(struct strbuf *out, const char *key);

/* A NULL text is written as null. */
void jsonl_string(struct strbuf *out, const char *key, const char *text);
void jsonl_unsigned(struct strbuf *out, const char *key, uint64_t value);
void jsonl_signed(struct strbuf *out, const char *key, int64_t value);
void jsonl_address(struct strbuf *out, const char *key, uint64_t address);
void jsonl_bool(struct strbuf *out, const char *key, bool value);
void jsonl_null(struct strbuf *out, const char *key);
