#include <inttypes.h>

#include "base/escape.h"
#include "base/jsonl.h"
#include "base/table.h"
#include "cli/console.h"
#include "cli/probe_options.h"
#include "probe/source_values.h"

struct settings {
	struct probe_options options;
	bool globals;
};

struct listing {
	struct source_place place;
	struct strbuf function;
	struct source_variables variables;
};

static void listing_clear(struct listing *listing)
{
	strbuf_clear(&listing->function);
	vector_clear(&listing->variables);
}

static void write_json(struct listing *listing, struct strbuf *out)
{
	const struct source_place *place = &listing->place;

	VECTOR_FOREACH(variable, &listing->variables) {
		jsonl_begin(out, "variable");
		jsonl_string(out, "function", strbuf_text(&listing->function));
		jsonl_address(out, "elf_address", place->address);
		jsonl_bool(out, "inlined", place->inlined);
		jsonl_string(out, "name", variable->name);
		jsonl_string(out, "kind", variable->kind);
		jsonl_string(out, "data_type", variable->type);
		jsonl_bool(out, "available", variable->location);
		jsonl_string(out, "location", variable->location);
		jsonl_string(out, "reason", variable->why);
		jsonl_end(out);
	}
}

static void write_text(struct listing *listing, struct strbuf *out)
{
	AUTO_CLEAR(table_clear) struct table table = { .alignment = "llll" };
	const struct source_place *place = &listing->place;
	AUTO_STRBUF struct strbuf heading = {};

	strbuf_printf(&heading, "%s at %#" PRIx64 "%s", strbuf_text(&listing->function),
		      place->address, place->inlined ? ", inlined" : "");
	if (place->source)
		strbuf_printf(&heading, " (%s:%u)", place->source, place->line);
	escape_terminal(out, strbuf_text(&heading), heading.length);
	strbuf_puts(out, listing->variables.count ? "\n" : "\n  no variables\n");
	VECTOR_FOREACH(variable, &listing->variables) {
		table_cell(&table, "  %s", variable->kind);
		table_cell(&table, "%s", variable->type);
		table_cell(&table, "%s", variable->name);
		table_cell(&table, "%s", variable->location ?: variable->why);
	}
	if (listing->variables.count)
		table_render(&table, out);
	out->failed |= heading.failed;
}

static struct error *show_place(struct probe_set *set, const struct source_place *place,
				bool at_return, bool globals, bool json)
{
	static const struct spec_argument all = { .kind = OPERAND_VARIABLES };
	AUTO_CLEAR(listing_clear) struct listing listing = { *place };
	AUTO(source_scope_close) struct source_scope *scope = NULL;
	AUTO_STRBUF struct strbuf out = {};

	TRY(source_scope_open(set, place, at_return, &scope));
	listing.place.address = source_scope_settle(
		scope, &(struct spec){ .arguments = &all, .argument_count = 1 });
	TRY(source_scope_list(scope, globals || at_return, &listing.variables));
	name_readable(&listing.function, place->function ?: "", NAME_SHORT);
	(json ? write_json : write_text)(&listing, &out);
	return strbuf_check(&listing.function) ?: console_flush(&out);
}

/* Addresses, offsets, returns and markers are where a probe on them would go. */
static struct error *list_sites(struct probe_set *set, const char *spec, struct source_places *out)
{
	TRY(probe_set_resolve(set, spec));
	VECTOR_FOREACH(probe, &set->probes)
		VECTOR_FOREACH(site, &probe->sites)
			TRY_ALLOC(vector_push(
				out,
				(struct source_place){ .address = site->address,
						       .function_address = site->function_address,
						       .function = site->function,
						       .entry = site->role != SITE_POINT }));
	return NULL;
}

static const struct option_spec vars_options[] = {
	{ "externs", 0, NULL, "also the globals of the same source file", OPTION_FLAG,
	  offsetof(struct settings, globals) },
	{ "no-inlines", 0, NULL, "leave out a function's inlined copies", OPTION_FLAG,
	  offsetof(struct settings, options.no_inlines) },
	{},
};

static struct error *run_vars(struct command *command)
{
	AUTO_VECTOR struct target_options targets = {};
	AUTO_CLEAR(lone_set_clear) struct lone_set lone = {};
	AUTO_CLEAR(arena_clear) struct arena arena = {};
	AUTO_VECTOR struct source_places places = {};
	struct settings settings = {};
	const struct option_group groups[] = {
		{ "Options", vars_options, &settings },
		TARGET_OPTION_GROUP(&targets),
		PROBE_FILE_GROUP(&settings.options),
		{},
	};
	struct spec spec;
	struct spec_point *point = &spec.point;

	TRY(command_parse(command, groups));
	TRY(command_expect_operands(command, 1, 1, "probe point"));
	TRY(spec_parse(command->operands.items[0], &arena, &spec));
	TRY(probe_set_open_one(command, &settings.options, &targets, &lone));
	if (point->kind == POINT_ADDRESS || point->kind == POINT_USDT || point->has_offset ||
	    point->is_return || (point->version && !point->has_line))
		TRY(list_sites(lone.set, spec.text, &places));
	else
		TRY(source_list_places(lone.set, point, &places));
	VECTOR_FOREACH(place, &places)
		TRY(show_place(lone.set, place, point->is_return, settings.globals, command->json));
	return NULL;
}

const struct verb verb_vars = {
	.name = "vars",
	.summary = "show the variables that a probe could read, with their types",
	.usage = "[TARGET] [-x FILE] [--externs] POINT",
	.examples = "nsprobe vars -c web handle_request\n"
		    "nsprobe vars -x ./app server.c:120 --externs\n"
		    "nsprobe vars -x libc malloc --json\n",
	.run = run_vars,
};
