#include "api/api.h"
#include "base/escape.h"

struct nsprobe_error {
	enum nsprobe_error_code code;
	char *message;
};

static const struct nsprobe_error out_of_memory = { NSPROBE_NO_MEMORY, (char *)"out of memory" };

static const enum nsprobe_error_code codes[] = {
	[ERROR_FAILED] = NSPROBE_FAILED,	   [ERROR_USAGE] = NSPROBE_INVALID,
	[ERROR_NOT_FOUND] = NSPROBE_NOT_FOUND,	   [ERROR_PERMISSION] = NSPROBE_PERMISSION,
	[ERROR_UNSUPPORTED] = NSPROBE_UNSUPPORTED, [ERROR_BAD_DATA] = NSPROBE_BAD_DATA,
	[ERROR_UNSAFE] = NSPROBE_UNSAFE,	   [ERROR_BUSY] = NSPROBE_BUSY,
	[ERROR_NO_MEMORY] = NSPROBE_NO_MEMORY,
};

struct nsprobe_error *publish_error(struct error *taken)
{
	AUTO(error_free) struct error *error = taken;
	struct strbuf text = {};

	if (!error)
		return NULL;
	escape_terminal(&text, error->message, strlen(error->message));
	for (size_t i = 0; i < error->hint_count; i++) {
		strbuf_puts(&text, "\n  ");
		escape_terminal(&text, error->hints[i], strlen(error->hints[i]));
	}

	AUTO_FREE char *message = strbuf_take(&text);
	struct nsprobe_error *published = message ? malloc(sizeof(*published)) : NULL;

	if (!published)
		return (struct nsprobe_error *)&out_of_memory;
	*published = (struct nsprobe_error){ codes[error->kind], TAKE(message) };
	return published;
}

enum nsprobe_error_code nsprobe_error_code(const struct nsprobe_error *error)
{
	return error->code;
}

const char *nsprobe_error_message(const struct nsprobe_error *error)
{
	return error->message;
}

void nsprobe_error_free(struct nsprobe_error *error)
{
	if (!error || error == &out_of_memory)
		return;
	free(error->message);
	free(error);
}
