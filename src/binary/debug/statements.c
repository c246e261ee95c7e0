#include "binary/debug/statements.h"

#include <sys/param.h>

#include "binary/debug/starts.h"
#include "binary/symbols.h"

/* The entries at one place in the source; templates give several functions the same one. */
struct position {
	const char *file;
	uint32_t line, column;
};

struct position_at {
	struct position position;
	uint64_t address;
};

static void add_rows(struct body *body, uint64_t start, uint64_t end)
{
	const struct line_sequence *sequence = line_table_sequence_at(body->table, start);

	if (!sequence)
		return;

	const struct line_row *last = line_table_row_from(body->table, sequence, end);

	for (const struct line_row *row = line_table_row_from(body->table, sequence, start);
	     row < last && debug_step(body->info); row++) {
		/* A restart of the views parts the previous function's last rows from ours. */
		while (!row->view && row->address == start && body->rows.count &&
		       body->rows.items[body->rows.count - 1]->address == start)
			body->rows.count--;
		debug_try_alloc(body->info, vector_push(&body->rows, row));
		body->has_markers |= !row->is_statement;
	}
}

struct body body_of(struct debug_info *info, struct instance *real)
{
	struct debug_unit *unit = real->unit;
	struct body body = { info, unit, real, debug_line_rows(info, &unit->root) };

	for (struct instance *copy = real; copy; copy = copy->next_copy)
		instance_describe(info, copy);
	for (struct die_ranges ranges = { info, real->die };
	     body.table && die_ranges_next(&ranges);)
		add_rows(&body, ranges.start, ranges.end);
	body.has_markers &= unit_is_from_gcc(&unit->root);
	return body;
}

void body_clear(struct body *body)
{
	vector_clear(&body->rows);
	flow_clear(&body->flow);
}

static struct position position_of_row(struct body *body, const struct line_row *row)
{
	return (struct position){ debug_file_name(body->info, body->table, row->file), row->line,
				  row->column };
}

static struct position position_of(const struct instance *instance)
{
	const struct description *description = instance->description;

	return (struct position){ description->file, description->line, description->column };
}

static bool same_position(struct position a, struct position b)
{
	return a.file == b.file && a.line == b.line && a.column == b.column;
}

/*
 * GCC can split a function into a head and a part that the head calls. Where it inlines the part
 * again, that looks like a call of the function from its own declaration.
 */
static bool is_part(struct body *body, struct instance *copy)
{
	struct symbols *symbols;
	uint64_t column = 0;

	if (copy->parent) {
		die_number(body->info, &copy->die, DW_AT_call_column, &column);
		return copy->parent->description == copy->description &&
		       (!copy->call_line ||
			same_position(
				position_of(copy),
				(struct position){ copy->call_file, copy->call_line, column }));
	}
	if (!debug_try(body->info, binary_symbols(body->info->binary, &symbols)))
		return false;

	const struct symbol *symbol = symbols_function_at(symbols, copy->entry);

	return symbol && symbol_clone_kind(symbol->name, NULL) >= CLONE_PART;
}

static uint64_t distance_to(struct body *body, struct instance *copy, uint64_t address)
{
	uint64_t least = address == copy->entry ? 1 : UINT64_MAX;

	for (struct die_ranges ranges = { body->info, copy->die }; die_ranges_next(&ranges);) {
		if (ranges.start <= address && address < ranges.end)
			return 0;
		least = MIN(least, 2 + (address < ranges.start ? ranges.start - address
							       : address - ranges.end));
	}
	return least;
}

/* Of the functions declared at a line of the file, the copy whose code is closest. */
static struct instance *nearest_copy(struct body *body, const char *file, unsigned int line,
				     uint64_t address)
{
	struct instance *best = NULL;
	uint64_t least = 0;

	/* Inner copies are listed before outer ones, but for the real function. */
	for (struct instance *copy = body->real; copy; copy = copy->next_copy) {
		if (copy->description->file != file || copy->description->line != line)
			continue;

		uint64_t distance = distance_to(body, copy, address);

		if (!best || distance < least || (distance == least && best == body->real)) {
			best = copy;
			least = distance;
		}
	}
	return best;
}

static void add_entry(struct body *body, struct instance *copy, uint64_t address, uint32_t view,
		      struct statement_vector *out)
{
	struct statement entry = {
		copy, address, view, copy->description->file, copy->description->line, .entry = true
	};

	if (!is_part(body, copy))
		debug_try_alloc(body->info, vector_push(out, entry));
}

static int *count_at(struct body *body, struct map *counts, struct position position,
		     uint64_t address)
{
	struct position_at key = { position, address };
	int *count = map_insert(counts, &key, sizeof(key), sizeof(*count), NULL);

	return debug_try_alloc(body->info, count) ? count : NULL;
}

static bool starts_call(struct body *body, struct instance *copy, const struct line_row *row)
{
	const struct description *own = copy->description;
	AUTO_CLEAR(starts_clear)
	struct starts starts = { body,
				 { own->file, own->line, own->line },
				 { copy->call_file, copy->parent->description->line,
				   copy->call_line } };

	return own->column &&
	       starts_arrival(&starts, row->address, row->view) == ARRIVES_FROM_BEFORE;
}

/*
 * A copy has only one DW_AT_entry_pc, even when its start was duplicated by unrolling or jump
 * threading. But each duplicate has a marker with the position of the function's declaration.
 * All statements of a function that a macro defines have that position too: then there are more
 * markers than copies at a known entry, and a marker counts only where it starts a call.
 */
static void add_duplicated_entries(struct body *body, struct statement_vector *out)
{
	AUTO_CLEAR(map_clear) struct map counts = {};
	AUTO_VECTOR VECTOR(const struct line_row *) unclaimed = {};
	int *count;

	/* Under address 0, whether the position is believed; under an entry, its unseen markers. */
	for (struct instance *copy = body->real->next_copy; copy; copy = copy->next_copy) {
		if ((count = count_at(body, &counts, position_of(copy), 0)))
			*count = copy->description->column != 0;
		if ((count = count_at(body, &counts, position_of(copy), copy->entry)))
			++*count;
	}
	VECTOR_FOREACH(held, &body->rows) {
		struct position_at key = { position_of_row(body, *held) };
		int *believed = map_find(&counts, &key, sizeof(key));

		if (!believed || !(*held)->is_statement || held == body->rows.items)
			continue;
		key.address = (*held)->address;
		count = map_find(&counts, &key, sizeof(key));
		if (count && --*count < 0)
			*believed = false;
		if (!count)
			debug_try_alloc(body->info, vector_push(&unclaimed, *held));
	}
	VECTOR_FOREACH(held, &unclaimed) {
		struct position position = position_of_row(body, *held);
		struct instance *copy =
			nearest_copy(body, position.file, position.line, (*held)->address);

		if (copy && copy->parent && (count = count_at(body, &counts, position, 0)) &&
		    (*count || starts_call(body, copy, *held)))
			add_entry(body, copy, (*held)->address, (*held)->view, out);
	}
}

void body_entries(struct body *body, struct statement_vector *out)
{
	if (body->info->failure)
		return;
	for (struct instance *copy = body->real; copy; copy = copy->next_copy) {
		Dwarf_Attribute attribute;
		Dwarf_Word view = 0;

		dwarf_formudata(dwarf_attr(&copy->die, DW_AT_GNU_entry_view, &attribute), &view);
		add_entry(body, copy, copy->entry, view, out);
	}
	if (body->has_markers && body->real->next_copy)
		add_duplicated_entries(body, out);
}

/* A marker shares its address with the next instruction, which may be another function's. */
static struct instance *find_owner(struct body *body, const struct line_row *row, const char *file)
{
	struct instance *here = code_map_find(body->unit->code, row->address);
	const struct line_row *instruction = line_table_row_at(body->table, row->address);
	unsigned int declared = 0;

	if (!here || here->real != body->real)
		here = body->real;
	if (!body->has_markers || !instruction ||
	    (instruction->file == row->file && instruction->line == row->line))
		return here;
	for (struct instance *copy = body->real; copy && debug_step(body->info);
	     copy = copy->next_copy)
		if (copy->description->file == file && copy->description->line <= row->line)
			declared = MAX(declared, copy->description->line);
	return nearest_copy(body, file, declared, row->address) ?: here;
}

static void add_candidates(struct body *body, const struct line_choice *choice,
			   struct statement_vector *out)
{
	size_t order = 0;

	VECTOR_FOREACH(held, &body->rows) {
		const struct line_row *row = *held;
		const char *file = row->is_statement ? position_of_row(body, row).file : NULL;

		order += row->is_statement;
		if (!file || !row->line || !choice->wants(choice->context, file, row->line))
			continue;

		bool entry = held == body->rows.items && row->address == body->real->entry;
		struct statement statement = { entry ? body->real : find_owner(body, row, file),
					       row->address,
					       body->has_markers ? row->view : VIEW_LAST,
					       file,
					       row->line,
					       row->column,
					       entry,
					       .order = body->has_markers ? order : row->address };

		debug_try_alloc(body->info, vector_push(out, statement));
	}
	/* Without markers, a line that only calls an inlined function has no row of its own. */
	for (struct instance *copy = body->real->next_copy; copy && !body->has_markers;
	     copy = copy->next_copy)
		if (copy->call_file &&
		    choice->wants(choice->context, copy->call_file, copy->call_line))
			debug_try_alloc(
				body->info,
				vector_push(out, (struct statement){ copy->parent, copy->entry,
								     VIEW_LAST, copy->call_file,
								     copy->call_line,
								     .order = copy->entry }));
}

static int compare_groups(const struct statement *a, const struct statement *b)
{
	return COMPARE(a->owner->die.addr, b->owner->die.addr) ?: COMPARE(a->file, b->file) ?: COMPARE(a->line, b->line);
}

static int compare_candidates(const void *left, const void *right)
{
	const struct statement *a = left, *b = right;

	return compare_groups(a, b) ?: COMPARE(a->order, b->order);
}

static void choose_macro_starts(struct body *body, const struct statement *group, size_t count,
				unsigned int column, struct statement_vector *out)
{
	AUTO_CLEAR(starts_clear)
	struct starts starts = { body,
				 { group->file, group->line, group->line },
				 { group->file, group->owner->description->line,
				   group->line - 1 } };
	const struct statement *first = NULL;
	size_t before = out->count;

	for (size_t i = 0; i < count; i++) {
		if (group[i].column != column)
			continue;

		unsigned int arrival = starts_arrival(&starts, group[i].address, group[i].view);

		if (arrival == ARRIVES_FROM_BEFORE || (!first && arrival != ARRIVES_FROM_INSIDE))
			debug_try_alloc(body->info, vector_push(out, group[i]));
		first = first ?: &group[i];
	}
	if (first && out->count == before)
		debug_try_alloc(body->info, vector_push(out, *first));
}

/* Of one line in one function: its leftmost statement, in every copy that the compiler made. */
static void choose_marked(struct body *body, const struct statement *group, size_t count,
			  struct statement_vector *out)
{
	unsigned int column = UINT32_MAX;
	bool from_macro = false;

	for (size_t i = 0; i < count; i++)
		column = MIN(column, group[i].column);
	/* The statements of a macro follow each other with one position, and are not copies. */
	for (size_t i = 1; i < count; i++)
		from_macro |= group[i].column == column && group[i - 1].column == column &&
			      group[i].order == group[i - 1].order + 1;
	if (from_macro) {
		choose_macro_starts(body, group, count, column, out);
		return;
	}
	for (size_t i = 0; i < count; i++) {
		if (group[i].column == column)
			debug_try_alloc(body->info, vector_push(out, group[i]));
		if (group[i].entry)
			break;
	}
}

static void choose_first(struct body *body, const struct statement *group, size_t count,
			 struct statement_vector *out)
{
	struct statement first = group[0];

	for (size_t i = 1; i < count && !unit_is_from_gcc(&body->unit->root); i++)
		first.may_have_copies |= first.column && group[i].column == first.column &&
					 group[i].address != first.address;
	debug_try_alloc(body->info, vector_push(out, first));
}

void body_lines(struct body *body, const struct line_choice *choice, struct statement_vector *out)
{
	AUTO_VECTOR struct statement_vector candidates = {}, entries = {};

	body_entries(body, &entries);
	if (body->info->failure)
		return;
	VECTOR_FOREACH(entry, &entries)
		if (entry->file && choice->wants(choice->context, entry->file, entry->line))
			debug_try_alloc(body->info, vector_push(out, *entry));
	add_candidates(body, choice, &candidates);
	vector_sort(&candidates, compare_candidates);
	for (size_t first = 0, end; first < candidates.count; first = end) {
		const struct statement *group = &candidates.items[first];
		const struct description *owner = group->owner->description;

		for (end = first + 1;
		     end < candidates.count && !compare_groups(group, &candidates.items[end]);)
			end++;
		if ((group->file != owner->file || group->line != owner->line) &&
		    !(group->entry && is_part(body, group->owner)))
			(body->has_markers ? choose_marked : choose_first)(body, group, end - first,
									   out);
	}
}

uint64_t body_prologue_end(const struct body *body)
{
	uint64_t entry = body->real->entry;

	VECTOR_FOREACH(row, &body->rows)
		if ((*row)->ends_prologue)
			return (*row)->address;
	/* Unoptimised, GCC stores the parameters under the function's first row. */
	VECTOR_FOREACH(row, &body->rows)
		if ((*row)->address > entry && !body->has_markers &&
		    unit_is_from_gcc(&body->unit->root))
			return (*row)->address;
	return entry;
}

const struct flow *body_flow(struct body *body)
{
	struct code_range range;
	struct code *code;

	if (!body->followed && debug_try(body->info, binary_code(body->info->binary, &code)) &&
	    debug_try(body->info, code_range_at(code, body->real->entry, &range)) && range.end)
		debug_try(body->info, flow_follow(code, &range, &body->flow));
	body->followed = true;
	return body->info->failure ? NULL : &body->flow;
}

bool body_loops_to(struct body *body, struct instance *within, uint64_t address)
{
	if (!body_flow(body) || !(flow_marks_at(&body->flow, address) & MARK_LABEL))
		return false;
	for (struct die_ranges ranges = { body->info, within->die }; die_ranges_next(&ranges);) {
		for (size_t i = flow_steps_from(&body->flow, MAX(address, ranges.start));
		     i < body->flow.steps.count && debug_step(body->info); i++) {
			const struct instruction *instruction =
				&body->flow.steps.items[i].instruction;

			if (instruction->address >= ranges.end)
				break;
			if (instruction_is_direct_jump(instruction) &&
			    instruction->target == address)
				return true;
		}
	}
	return false;
}
