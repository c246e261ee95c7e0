/* From a spec's operands to what the kernel fetches at one site. */
#include <inttypes.h>

#include "binary/go.h"
#include "probe/resolve.h"

struct reader {
	struct request *request;
	struct probe_set *set;
	const struct place *place;
	struct site *site;
	enum arch arch;
	struct source_scope *scope; /* NULL if none was needed, or there is none */
	struct error *no_scope;
	bool breaks_convention;
	struct argument_vector arguments;
};

static void reader_clear(struct reader *reader)
{
	if (reader->scope)
		source_scope_close(reader->scope);
	error_free(reader->no_scope);
	vector_clear(&reader->arguments);
}

struct error *find_data_symbol(struct probe_set *set, const char *name, uint64_t near,
			       const struct symbol **out)
{
	AUTO_VECTOR struct symbol_refs named = {};
	const struct symbol *function, *found = NULL;
	struct symbols *symbols;
	bool ambiguous = false;

	TRY(binary_symbols(set->binary, &symbols));
	TRY(symbols_named(symbols, name, &named));
	function = symbols_function_at(symbols, near);
	VECTOR_FOREACH(symbol, &named) {
		if (function && function->unit && (*symbol)->unit == function->unit) {
			found = *symbol;
			ambiguous = false;
			break;
		}
		ambiguous |= found && found->address != (*symbol)->address;
		found = *symbol;
	}
	if (!found || ambiguous || found->kind == SYMBOL_THREAD_LOCAL)
		return error_new(ERROR_NOT_FOUND, "%s '%s' in %s",
				 !found	     ? "there is no symbol"
				 : ambiguous ? "there are several symbols"
					     : "the kernel cannot read the thread-local",
				 name, probe_set_describe(set));
	*out = found;
	return NULL;
}

static bool is_variable(enum operand_kind kind)
{
	return kind == OPERAND_VARIABLE || kind == OPERAND_PARAMETERS || kind == OPERAND_VARIABLES;
}

/* Whether the calling convention says where the arguments are. */
static bool is_plain_entry(const struct reader *reader)
{
	const struct place *place = reader->place;

	return place->at.entry && !place->at.inlined && place->clone <= CLONE_RENAMED &&
	       !reader->breaks_convention && reader->site->address == place->at.function_address;
}

static bool needs_scope(const struct reader *reader, const struct spec_argument *operand)
{
	return is_variable(operand->kind) ||
	       (operand->kind == OPERAND_ARGUMENT && !reader->place->marker.name &&
		!reader->request->spec.point.is_return && !is_plain_entry(reader));
}

/* A compiler may pass a static function's arguments as it likes, without renaming it. */
static struct error *check_convention(struct reader *reader)
{
	const struct spec *spec = &reader->request->spec;

	for (size_t i = 0; i < spec->argument_count; i++)
		if (spec->arguments[i].kind == OPERAND_ARGUMENT && !spec->point.is_return &&
		    is_plain_entry(reader))
			return source_breaks_convention(reader->set, &reader->place->at,
							&reader->breaks_convention);
	return NULL;
}

static struct error *open_scope(struct reader *reader)
{
	const struct spec *spec = &reader->request->spec;
	bool needed = false;

	for (size_t i = 0; i < spec->argument_count; i++)
		needed |= needs_scope(reader, &spec->arguments[i]);
	if (!needed)
		return NULL;
	reader->no_scope = source_scope_open(reader->set, &reader->place->at, spec->point.is_return,
					     &reader->scope);
	if (reader->no_scope)
		return reader->no_scope->kind == ERROR_NOT_FOUND ? NULL : TAKE(reader->no_scope);
	reader->site->address = source_scope_settle(reader->scope, spec);
	return NULL;
}

static struct error *by_convention(struct reader *reader, uint64_t number, struct fetch *out)
{
	bool certain;

	TRY(binary_convention_is_certain(reader->set->binary, reader->site->address, &certain));
	if (!certain)
		return error_hint(error_new(ERROR_NOT_FOUND,
					    "nothing says whether Go passes the arguments of %s in "
					    "registers or on the stack",
					    reader->place->name),
				  "use %%REG or $stackN, as its assembly source does");
	return arch_argument(reader->arch, reader->site->convention, number, out);
}

static struct error *numbered_argument(struct reader *reader, uint64_t number, struct argument *out)
{
	const struct place *place = reader->place;

	if (place->marker.name)
		return marker_argument(reader->request, &place->marker, number, out);
	if (reader->request->spec.point.is_return)
		return error_hint(
			error_new(ERROR_UNSUPPORTED,
				  "$arg%" PRIu64 " is gone by the time that %s returns", number,
				  place->name),
			"probe its entry too; --slower-than shows a call's arguments with "
			"its result");
	if (is_plain_entry(reader))
		return by_convention(reader, number, &out->fetch);
	if (!place->at.entry)
		return error_hint(error_new(ERROR_NOT_FOUND,
					    "past the entry of %s, only debug information can say "
					    "where $arg%" PRIu64 " is",
					    place->name, number),
				  "name a register, as in %%%s, or probe the entry",
				  arch_register_name(reader->arch, 0));
	request_warn(reader->request, WARNING_CLONE_PARAMETERS,
		     "$argN will be null in %s: the compiler changed that copy's parameters, and "
		     "there is no debug information to say how",
		     place->at.function);
	return NULL;
}

static struct error *return_value(struct reader *reader, struct fetch *out)
{
	const struct symbol *symbol = reader->place->symbol;

	if (symbol && strstr(symbol->name, ".isra.") && reader->place->clone > CLONE_RENAMED)
		request_warn(reader->request, WARNING_CLONE_RESULT,
			     "$retval means nothing in %s if no caller uses it: the compiler may "
			     "then have dropped it",
			     symbol->name);
	return arch_return_value(reader->arch, reader->site->convention, out);
}

static struct error *named_register(const struct reader *reader, const char *name,
				    struct argument *out)
{
	unsigned int bits;
	int reg = arch_register_by_name(reader->arch, name, &bits);

	if (reg < 0 || !arch_register_name(reader->arch, reg))
		return error_new(
			ERROR_UNSUPPORTED,
			"%%%s is no register that the kernel can fetch from a program for %s", name,
			arch_name(reader->arch));
	out->fetch = fetch_register(reg);
	out->type.bits = bits;
	return NULL;
}

/* A program that uses a library's global gets a copy, and the library's slot then points there. */
static struct error *go_through_slot(struct binary *binary, const struct symbol *symbol,
				     struct fetch *fetch)
{
	const struct slot_vector *slots;

	if (!symbol->exported)
		return NULL;
	TRY(binary_slots(binary, &slots));
	VECTOR_FOREACH(slot, slots) {
		if (slot->symbol && strcmp(slot->symbol, symbol->name) == 0) {
			fetch->loads[fetch->load_count++] =
				(int64_t)(fetch->value - symbol->address);
			fetch->value = slot->address;
			break;
		}
	}
	return NULL;
}

static struct error *memory_of_file(struct reader *reader, const struct spec_argument *operand,
				    struct argument *out)
{
	const struct symbol *symbol;

	out->fetch = (struct fetch){ .base = FETCH_ELF_ADDRESS, .load_count = 1 };
	if (operand->kind == OPERAND_FILE_OFFSET) {
		if (binary_offset_to_address(reader->set->binary, operand->number,
					     &out->fetch.value))
			return NULL;
		return error_new(ERROR_NOT_FOUND, "offset %#" PRIx64 " of %s is not loaded",
				 operand->number, reader->set->file.path);
	}
	TRY(find_data_symbol(reader->set, operand->path.name, reader->site->address, &symbol));
	out->fetch.value = symbol->address + operand->number;
	if (!operand->number && (symbol->size == 1 || symbol->size == 2 || symbol->size == 4))
		out->type.bits = 8 * symbol->size;
	return go_through_slot(reader->set->binary, symbol, &out->fetch);
}

static struct error *read_operand(struct reader *reader, const struct spec_argument *operand,
				  struct argument *out)
{
	int stack_pointer = arch_stack_pointer(reader->arch);

	switch (operand->kind) {
	case OPERAND_ARGUMENT:
		return numbered_argument(reader, operand->number, out);
	case OPERAND_RETURN_VALUE:
		return return_value(reader, &out->fetch);
	case OPERAND_REGISTER:
		return named_register(reader, operand->path.name, out);
	case OPERAND_STACK_POINTER:
		out->fetch = fetch_register(stack_pointer);
		return NULL;
	case OPERAND_STACK_SLOT:
		out->fetch = fetch_memory(stack_pointer, (int64_t)operand->number *
								 arch_pointer_size(reader->arch));
		return NULL;
	case OPERAND_COMM:
		out->fetch.base = FETCH_COMM;
		out->type = (struct value_type){ .kind = VALUE_STRING };
		return NULL;
	case OPERAND_IMMEDIATE:
	case OPERAND_ADDRESS:
		out->fetch = (struct fetch){ .base = FETCH_IMMEDIATE,
					     .value = operand->number,
					     .load_count = operand->kind == OPERAND_ADDRESS };
		return NULL;
	default:
		return memory_of_file(reader, operand, out);
	}
}

/* +OFF() and @ name the memory that holds a string or an array. Any other value points at it. */
static bool points_at_value(const struct spec_argument *operand)
{
	enum operand_kind kind = operand->kind;

	return (operand->type.kind == VALUE_STRING || operand->type.array_length) &&
	       !operand->load_count && kind != OPERAND_COMM && kind != OPERAND_SYMBOL &&
	       kind != OPERAND_ADDRESS && kind != OPERAND_FILE_OFFSET;
}

static void apply_loads_and_type(const struct reader *reader, const struct spec_argument *operand,
				 struct argument *argument)
{
	struct value_type word = { .kind = VALUE_HEX, .bits = 8 * arch_pointer_size(reader->arch) };
	struct value_type own =
		operand->load_count || points_at_value(operand) ? word : argument->type;
	struct fetch *fetch = &argument->fetch;

	if (fetch->base != FETCH_UNAVAILABLE) {
		for (unsigned int i = 0; i < operand->load_count; i++)
			fetch->loads[fetch->load_count++] = operand->loads[i];
		if (points_at_value(operand))
			fetch->loads[fetch->load_count++] = 0;
	}
	argument->type = operand->has_type ? operand->type : own;
	if (!argument->type.bits && argument->type.kind != VALUE_STRING)
		argument->type.bits = own.bits;
}

/* A Go string is two words: where its bytes are, and how many. */
static struct error *add_go_string_length(struct reader *reader,
					  const struct spec_argument *operand)
{
	const struct argument *string = &reader->arguments.items[reader->arguments.count - 1];
	struct argument length = {
		.purpose = ARGUMENT_STRING_LENGTH,
		.type = { .kind = VALUE_UNSIGNED, .bits = 8 * arch_pointer_size(reader->arch) },
	};

	if (reader->site->convention == CONVENTION_C || reader->place->marker.name ||
	    operand->type.kind != VALUE_STRING || operand->type.array_length ||
	    !points_at_value(operand) || string->fetch.base == FETCH_UNAVAILABLE ||
	    (operand->kind != OPERAND_ARGUMENT && operand->kind != OPERAND_RETURN_VALUE))
		return NULL;
	TRY_ALLOC(length.name = arena_printf(&reader->set->arena, "%s_length", string->name));
	TRY(arch_argument(reader->arch, reader->site->convention,
			  operand->kind == OPERAND_ARGUMENT ? operand->number + 1 : 2,
			  &length.fetch));
	TRY_ALLOC(vector_push(&reader->arguments, length));
	return NULL;
}

static const char *default_name(struct arena *arena, const struct spec_argument *operand,
				size_t position)
{
	const struct variable_path *path = &operand->path;

	for (size_t i = path->step_count; i--;)
		if (path->steps[i].member)
			return path->steps[i].member;
	if (!operand->load_count && operand->text[0] == '$')
		return arena_strndup(arena, operand->text + 1, strcspn(operand->text + 1, ":@"));
	if (!operand->load_count && path->name)
		return path->name;
	return arena_printf(arena, "arg%zu", position + 1);
}

static bool depends_on_prologue(enum operand_kind kind)
{
	return kind == OPERAND_REGISTER || kind == OPERAND_STACK_POINTER ||
	       kind == OPERAND_STACK_SLOT;
}

/* With `missing`, adds the argument as null, so that every site has the same ones. */
static struct error *add_argument(struct reader *reader, const struct spec_argument *operand,
				  size_t position, bool missing)
{
	struct argument argument = {
		.name = operand->name ?: default_name(&reader->set->arena, operand, position),
		.type = { .kind = VALUE_HEX, .bits = 8 * arch_pointer_size(reader->arch) },
	};

	TRY_ALLOC(argument.name);
	if (!missing)
		TRY(read_operand(reader, operand, &argument));
	if (reader->site->address != reader->site->named_address &&
	    depends_on_prologue(operand->kind))
		request_warn(
			reader->request, WARNING_MOVED_REGISTERS,
			"%s is read after the prologue of %s, where its variables are in place",
			operand->text, reader->place->name);
	apply_loads_and_type(reader, operand, &argument);
	TRY_ALLOC(vector_push(&reader->arguments, argument));
	return add_go_string_length(reader, operand);
}

static struct error *try_argument(struct reader *reader, const struct spec_argument *operand,
				  size_t position)
{
	struct error *error;

	if (reader->scope && needs_scope(reader, operand))
		return source_scope_read(reader->scope, operand, &reader->arguments);
	if (!is_variable(operand->kind))
		return add_argument(reader, operand, position, false);
	error = error_new(ERROR_NOT_FOUND, "cannot read '%s': %s", operand->text,
			  reader->no_scope->message);
	for (size_t i = 0; i < reader->no_scope->hint_count; i++)
		error = error_hint(error, "%s", reader->no_scope->hints[i]);
	return error_hint(error, "without it, use $argN for an argument and @NAME for a global");
}

static struct error *add_spec_argument(struct reader *reader, size_t position)
{
	struct request *request = reader->request;
	const struct spec_argument *operand = &request->spec.arguments[position];
	size_t index = reader->arguments.count;
	AUTO(error_free) struct error *error = try_argument(reader, operand, position);

	/* make_names_unique knows a given name by its address. */
	if (!error && operand->name)
		reader->arguments.items[index].name = operand->name;
	request->in_reach[position] |= !error;
	if (!error || error->kind != ERROR_NOT_FOUND)
		return TAKE(error);
	if (!request->out_of_reach[position])
		request->out_of_reach[position] = TAKE(error);
	if (operand->kind == OPERAND_PARAMETERS || operand->kind == OPERAND_VARIABLES)
		return NULL;
	return add_argument(reader, operand, position, true);
}

struct error *check_arguments_in_reach(struct request *request)
{
	for (size_t i = 0; i < request->spec.argument_count; i++)
		if (!request->in_reach[i] && request->out_of_reach[i])
			return TAKE(request->out_of_reach[i]);
	for (size_t i = 0; i < request->spec.argument_count; i++)
		if (request->out_of_reach[i])
			notify(request->set->options.notifier, NOTICE_WARNING,
			       "'%s' will be null at some places: %s",
			       request->spec.arguments[i].text, request->out_of_reach[i]->message);
	return NULL;
}

static struct error *add_marker_arguments(struct reader *reader)
{
	size_t count = marker_argument_count(reader->arch, &reader->place->marker);

	for (size_t i = 0; i < count; i++) {
		struct spec_argument operand = { .text = "",
						 .kind = OPERAND_ARGUMENT,
						 .number = i + 1 };

		TRY(add_argument(reader, &operand, i, false));
	}
	return NULL;
}

static bool is_taken(const struct reader *reader, size_t index, const char *name)
{
	const struct spec *spec = &reader->request->spec;

	for (size_t i = 0; i < spec->argument_count; i++) {
		const char *given = spec->arguments[i].name;

		if (given && strcmp(given, name) == 0)
			return given != name;
	}
	for (size_t i = 0; i < index; i++)
		if (strcmp(reader->arguments.items[i].name, name) == 0)
			return true;
	return false;
}

/* A name that the user gave keeps its place; a default one that repeats gets _2, _3 and so on. */
static struct error *make_names_unique(struct reader *reader)
{
	for (size_t i = 0; i < reader->arguments.count; i++) {
		struct argument *argument = &reader->arguments.items[i];
		const char *first_choice = argument->name;

		for (size_t number = 2; is_taken(reader, i, argument->name); number++)
			TRY_ALLOC(argument->name = arena_printf(&reader->set->arena, "%s_%zu",
								first_choice, number));
	}
	return NULL;
}

struct error *read_arguments(struct request *request, const struct place *place, struct site *site)
{
	AUTO_CLEAR(reader_clear)
	struct reader reader = { request, request->set, place, site,
				 binary_arch(request->set->binary) };
	const struct argument_vector *arguments = &reader.arguments;

	TRY(check_convention(&reader));
	TRY(open_scope(&reader));
	for (size_t i = 0; i < request->spec.argument_count; i++)
		TRY(add_spec_argument(&reader, i));
	if (place->marker.name && !request->spec.argument_count)
		TRY(add_marker_arguments(&reader));
	if (arguments->count > SPEC_MAX_ARGUMENTS)
		return error_new(ERROR_UNSUPPORTED,
				 "%s would get %zu arguments; the kernel takes %d", place->name,
				 arguments->count, SPEC_MAX_ARGUMENTS);
	TRY(make_names_unique(&reader));
	site->argument_count = arguments->count;
	if (arguments->count)
		TRY_ALLOC(site->arguments =
				  arena_copy(&reader.set->arena, arguments->items, arguments->count,
					     sizeof(*arguments->items)));
	return NULL;
}
