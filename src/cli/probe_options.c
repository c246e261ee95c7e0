#include "cli/probe_options.h"

#include "probe/spec.h"

#define MEMBER(name) offsetof(struct probe_options, name)

const struct option_spec probe_file_options[] = {
	{ "exec", 'x', "FILE", "a path as the target sees it, or a library's name", OPTION_TEXT,
	  MEMBER(file) },
	{ "debug-file", 0, "FILE", "the file's separate debug information", OPTION_TEXT,
	  MEMBER(debug_file) },
	{ "symfs", 0, "DIR", "also look for debug files under this root", OPTION_TEXT,
	  MEMBER(symfs) },
	{ "source", 's', "DIR", "also look for source files here", OPTION_TEXT,
	  MEMBER(source_directory) },
	{},
};

const struct option_spec probe_site_options[] = {
	{ "exact", 0, NULL, "keep each probe on the very instruction asked for", OPTION_FLAG,
	  MEMBER(exact) },
	{ "no-inlines", 0, NULL, "leave out a function's inlined copies", OPTION_FLAG,
	  MEMBER(no_inlines) },
	{ "max-probes", 0, "N", "refuse a spec that matches more places (default 65536)",
	  OPTION_COUNT, MEMBER(max_probes) },
	{ "returns", 0, "auto|kernel|sites", "how %return is caught", OPTION_CHOICE,
	  MEMBER(returns) },
	{ "runtime", 0, NULL, "0xADDRESS is an address of the running target", OPTION_FLAG,
	  MEMBER(runtime_addresses) },
	{},
};

void probe_sets_clear(struct probe_sets *sets)
{
	VECTOR_FOREACH(set, sets)
		probe_set_close(*set);
	vector_clear(sets);
}

struct error *probe_specs_check(const struct command *command)
{
	AUTO_CLEAR(arena_clear) struct arena arena = {};
	struct spec spec;

	VECTOR_FOREACH(text, &command->operands)
		TRY(spec_parse(*text, &arena, &spec));
	return NULL;
}

struct error *probe_sets_prepare(struct command *command, const struct probe_options *options,
				 const struct target_vector *targets, struct probe_sets *out)
{
	struct probe_options own = *options;

	own.notifier = &command->notifier;
	TRY(probe_specs_check(command));
	TRY_ALLOC(vector_reserve(out, out->count + targets->count));
	VECTOR_FOREACH(target, targets) {
		bool is_caller = target_id(*target)->kind == TARGET_CALLER;

		own.program = is_caller && command->program ? command->program[0] : NULL;
		TRY(probe_set_prepare(*target, &own, command->operands.items,
				      command->operands.count, &out->items[out->count]));
		out->count++;
	}
	return NULL;
}

struct error *probe_set_open_one(struct command *command, const struct probe_options *options,
				 const struct target_options *targets, struct lone_set *out)
{
	struct probe_options own = *options;

	own.notifier = &command->notifier;
	TRY(target_options_open_one(targets, own.notifier, &out->target));
	return probe_set_open(out->target, &own, &out->set);
}

void lone_set_clear(struct lone_set *lone)
{
	probe_set_close(lone->set);
	if (lone->target)
		target_close(lone->target);
}
