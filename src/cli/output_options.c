#include "cli/output_options.h"

#include "view/view.h"

#define MEMBER(name) offsetof(struct output_options, name)

static struct error *apply_format(void *settings, const char *value)
{
	static const char *const names[] = { [FORMAT_TEXT] = "text", [FORMAT_JSON] = "json" };
	struct output_options *options = settings;

	for (size_t format = FORMAT_TEXT; format < COUNT_OF(names); format++) {
		if (strcmp(value, names[format]) != 0)
			continue;
		if (options->format && options->format != format)
			return error_new(ERROR_USAGE, "--format was given as both %s and %s",
					 names[options->format], value);
		options->format = format;
		return NULL;
	}
	return error_hint(error_new(ERROR_USAGE, "--format: unknown format '%s'", value),
			  "it takes text or json");
}

const struct option_spec output_option_specs[] = {
	{ "output", 'o', "FILE", "write the output to FILE", OPTION_TEXT, MEMBER(path) },
	{ "format", 0, "FORMAT", "text or json", OPTION_CUSTOM, 0, apply_format },
	{ "stack", 0, NULL, "show who called", OPTION_FLAG, MEMBER(stack) },
	{},
};

struct output_needs output_needs(const struct output_options *options)
{
	return (struct output_needs){ .stacks = options->stack };
}

struct error *output_open(const struct output_options *options, struct command *command, bool live,
			  struct sink **out)
{
	struct view_settings settings = {
		.path = options->path,
		.style = command->json || options->format == FORMAT_JSON ? STYLE_JSON : STYLE_TEXT,
		.stack = options->stack,
		.live = live,
		.notifier = &command->notifier,
	};

	return pipeline_open(&view_lines, &settings, out);
}
