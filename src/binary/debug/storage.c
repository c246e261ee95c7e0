#include "binary/debug/storage.h"

#include <sys/param.h>

#include "arch/registers.h"
#include "binary/debug/call_frame.h"

#define MAX_STACK_DEPTH 8

const char storage_optimised_out[] = "optimised out";
const char storage_out_of_reach[] = "computed in a way that a probe cannot follow";
const char storage_awaits_prologue[] = "not yet stored in the function's stack frame";

struct expression {
	Dwarf_Attribute *attribute;
	Dwarf_Op *ops;
	size_t count;
	bool listed; /* from a location list, which vouches for this very address */
};

struct evaluation {
	const struct moment *moment;
	const struct expression *expression;
	uint64_t wanted_bits; /* how many of the result's low bits count */
	bool is_frame_base;
	struct term stack[MAX_STACK_DEPTH];
	size_t depth;
	const char *why;
};

static struct storage evaluate(struct evaluation *evaluation, const Dwarf_Op *ops, size_t count);

bool term_load(struct term *term)
{
	if (term->fetch.load_count == FETCH_MAX_LOADS)
		return false;
	if (term->fetch.base == FETCH_ELF_ADDRESS && !term->fetch.load_count) {
		term->fetch.value += term->addend;
		term->addend = 0;
	}
	term->fetch.loads[term->fetch.load_count++] = (int64_t)term->addend;
	term->addend = 0;
	return true;
}

static struct term constant(uint64_t value)
{
	return (struct term){ .fetch = { .base = FETCH_IMMEDIATE, .value = value } };
}

static bool is_constant(const struct term *term)
{
	return term->fetch.base == FETCH_IMMEDIATE && !term->fetch.load_count;
}

static void add(struct term *term, uint64_t number)
{
	*(is_constant(term) ? &term->fetch.value : &term->addend) += number;
}

static bool is_list(Dwarf_Attribute *attribute)
{
	unsigned int form = dwarf_whatform(attribute);

	return form == DW_FORM_sec_offset || form == DW_FORM_loclistx || form == DW_FORM_data4 ||
	       form == DW_FORM_data8;
}

/* GCC gives each entry of a location list the views at which it starts and ends. */
static struct cursor find_views(const struct moment *moment, Dwarf_Die *die,
				enum section_id section)
{
	struct bytes lists = moment->unit->split_lists.size
				     ? moment->unit->split_lists
				     : moment->info->image->sections[section];
	struct cursor views = cursor_over(lists.data, lists.size);
	Dwarf_Attribute attribute;
	uint32_t offset;
	Dwarf_Word checked;

	if (dwarf_formudata(dwarf_attr(die, DW_AT_GNU_locviews, &attribute), &checked) < 0 ||
	    attribute.form != DW_FORM_sec_offset)
		return (struct cursor){ .overrun = true };
	/* libdw would add a base that this offset does not count from. */
	memcpy(&offset, attribute.valp, sizeof(offset));
	cursor_seek(&views, offset);
	return views;
}

static bool covers(const struct moment *moment, uint64_t start, uint64_t end, struct cursor *views)
{
	uint64_t first_view = cursor_uleb128(views), end_view = cursor_uleb128(views);
	uint64_t address = moment->address;

	/* At an entry, the first word on a variable is what was passed, however briefly it holds.
	 */
	if (moment->entry && start == address && (views->overrun || !moment->view))
		return true;
	if (views->overrun || moment->view == VIEW_LAST)
		return start <= address && address < end;
	return (start < address || (start == address && first_view <= moment->view)) &&
	       (address < end || (address == end && moment->view < end_view));
}

static bool find_expression(const struct moment *moment, Dwarf_Die *die, struct expression *out)
{
	struct debug_info *info = moment->info;
	Dwarf_Addr base, start, end;
	Dwarf_Half version = 0;
	ptrdiff_t next = 0;

	out->listed = is_list(out->attribute);
	if (!out->listed)
		return dwarf_getlocation(out->attribute, &out->ops, &out->count) == 0;
	dwarf_cu_info(out->attribute->cu, &version, NULL, NULL, NULL, NULL, NULL, NULL);

	enum section_id section = version >= 5 ? SECTION_LOCLISTS : SECTION_LOC;

	if (!moment->function || !debug_try(info, image_load(info->image, section, 0, UINT64_MAX)))
		return false;

	struct cursor views = find_views(moment, die, section);

	while (debug_step(info) && (next = dwarf_getlocations(out->attribute, next, &base, &start,
							      &end, &out->ops, &out->count)) > 0)
		if (covers(moment, start, end, &views))
			return true;
	out->count = 0;
	return next == 0;
}

static bool push(struct evaluation *evaluation, struct term term)
{
	if (evaluation->depth == MAX_STACK_DEPTH)
		return false;
	evaluation->stack[evaluation->depth++] = term;
	return true;
}

static bool fail(struct evaluation *evaluation, const char *why)
{
	evaluation->why = why;
	return false;
}

static bool push_register(struct evaluation *evaluation, uint64_t reg, uint64_t offset)
{
	if (!evaluation->moment->function)
		return false;
	if (reg > X86_64_FLAGS ||
	    !arch_register_name(binary_arch(evaluation->moment->info->binary), (int)reg))
		return fail(evaluation, "in a floating-point or vector register");
	return push(evaluation, (struct term){ fetch_register((int)reg), offset });
}

static bool push_frame_address(struct evaluation *evaluation)
{
	const struct moment *moment = evaluation->moment;
	struct frame_rule rule;

	if (!call_frame_at(moment->info, moment->address, &rule))
		return fail(evaluation, "in a stack frame that no unwind table describes");
	return push_register(evaluation, rule.reg, rule.offset) &&
	       (!rule.in_memory || term_load(&evaluation->stack[evaluation->depth - 1]));
}

/* A frame pointer holds the frame only between its push and its pop, as the unwind table shows. */
static bool frame_pointer_is_set(const struct moment *moment, int reg)
{
	struct frame_rule rule;

	return reg == arch_stack_pointer(binary_arch(moment->info->binary)) ||
	       !call_frame_at(moment->info, moment->address, &rule) || rule.reg == reg;
}

static bool push_frame_slot(struct evaluation *evaluation, uint64_t offset)
{
	const struct moment *moment = evaluation->moment;
	Dwarf_Attribute attribute;
	struct expression base = { &attribute };
	struct evaluation inner = { moment, &base, 64, .is_frame_base = true };

	if (evaluation->is_frame_base || !moment->function ||
	    !dwarf_attr(&moment->function->die, DW_AT_frame_base, &attribute) ||
	    !find_expression(moment, &moment->function->die, &base) || !base.count)
		return false;

	bool from_cfa = base.ops[0].atom == DW_OP_call_frame_cfa;
	bool callers_slot = from_cfa && (int64_t)offset >= 0;
	struct storage storage = evaluate(&inner, base.ops, base.count);

	if (moment->in_prologue && !callers_slot && !(evaluation->expression->listed && from_cfa))
		return fail(evaluation, storage_awaits_prologue);
	if (storage.kind != STORAGE_MEMORY && storage.kind != STORAGE_VALUE)
		return fail(evaluation, storage.why);
	if (!from_cfa && !frame_pointer_is_set(moment, storage.term.fetch.reg))
		return fail(evaluation, "in a stack frame that is not in place");
	add(&storage.term, offset);
	return push(evaluation, storage.term);
}

static bool push_address(struct evaluation *evaluation, const Dwarf_Op *op)
{
	Dwarf_Addr address = op->number;
	Dwarf_Attribute entry;

	if (op->atom != DW_OP_addr &&
	    (dwarf_getlocation_attr(evaluation->expression->attribute, op, &entry) < 0 ||
	     dwarf_formaddr(&entry, &address) < 0))
		return false;
	if (address <= 1 || !layout_segment_at(evaluation->moment->info->layout, address))
		return fail(evaluation, storage_optimised_out);
	return push(evaluation,
		    (struct term){ .fetch = { .base = FETCH_ELF_ADDRESS, .value = address } });
}

static int64_t register_named_by(const Dwarf_Op *op)
{
	if (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31)
		return op->atom - DW_OP_reg0;
	return op->atom == DW_OP_regx ? (uint32_t)op->number : (int64_t)NO_REGISTER;
}

/* What a register held when the function was called is known only at that instruction. */
static bool push_entry_value(struct evaluation *evaluation, const Dwarf_Op *op)
{
	const struct moment *moment = evaluation->moment;
	Dwarf_Attribute inner;
	Dwarf_Op *ops;
	size_t count;

	if (!moment->function || moment->address != moment->function->entry)
		return fail(evaluation, storage_optimised_out);
	return dwarf_getlocation_attr(evaluation->expression->attribute, op, &inner) == 0 &&
	       dwarf_getlocation(&inner, &ops, &count) == 0 && count == 1 &&
	       register_named_by(ops) != NO_REGISTER &&
	       push_register(evaluation, register_named_by(ops), 0);
}

static bool keeps_wanted_bits(const struct evaluation *evaluation, uint64_t mask)
{
	return !~mask || (uint64_t)__builtin_ctzll(~mask) >= evaluation->wanted_bits;
}

/* `gives_value` is set for the operation whose result is the variable's value. */
static bool combine(struct evaluation *evaluation, uint8_t atom, bool gives_value)
{
	if (evaluation->depth < 2)
		return false;

	struct term right = evaluation->stack[--evaluation->depth];
	struct term *left = &evaluation->stack[evaluation->depth - 1];

	if (!is_constant(&right))
		return false;
	if (atom == DW_OP_and)
		return gives_value && keeps_wanted_bits(evaluation, right.fetch.value);
	add(left, atom == DW_OP_plus ? right.fetch.value : -right.fetch.value);
	return true;
}

static bool push_based(struct evaluation *evaluation, uint64_t reg, uint64_t offset)
{
	if (evaluation->moment->in_prologue && !evaluation->expression->listed &&
	    !evaluation->is_frame_base)
		return fail(evaluation, storage_awaits_prologue);
	return push_register(evaluation, reg, offset);
}

static bool run(struct evaluation *evaluation, const Dwarf_Op *op, bool gives_value)
{
	struct term *top = evaluation->depth ? &evaluation->stack[evaluation->depth - 1] : NULL;

	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(evaluation, constant(op->atom - DW_OP_lit0));
	case DW_OP_const1u ... DW_OP_consts:
		return push(evaluation, constant(op->number));
	case DW_OP_addr:
	case DW_OP_addrx:
	case DW_OP_GNU_addr_index:
		return push_address(evaluation, op);
	case DW_OP_breg0 ... DW_OP_breg31:
		return push_based(evaluation, op->atom - DW_OP_breg0, op->number);
	case DW_OP_bregx:
		return push_based(evaluation, op->number, op->number2);
	case DW_OP_fbreg:
		return push_frame_slot(evaluation, op->number);
	case DW_OP_call_frame_cfa:
		return push_frame_address(evaluation);
	case DW_OP_entry_value:
	case DW_OP_GNU_entry_value:
		return push_entry_value(evaluation, op);
	case DW_OP_plus_uconst:
		return push(evaluation, constant(op->number)) &&
		       combine(evaluation, DW_OP_plus, false);
	case DW_OP_plus:
	case DW_OP_minus:
	case DW_OP_and:
		return combine(evaluation, op->atom, gives_value);
	case DW_OP_deref:
		return top && term_load(top);
	case DW_OP_deref_size:
		return top && gives_value && op->number * 8 >= evaluation->wanted_bits &&
		       term_load(top);
	case DW_OP_GNU_parameter_ref:
		return fail(evaluation, storage_optimised_out);
	default:
		return false;
	}
}

static struct storage from_block(const Dwarf_Block *block, uint64_t offset, uint64_t size)
{
	struct cursor bytes = cursor_over(block->data, block->length);

	cursor_seek(&bytes, offset);

	struct storage storage = { STORAGE_VALUE,
				   constant(cursor_uint(&bytes, MIN(size, cursor_left(&bytes)))) };

	return bytes.overrun || offset >= block->length ? storage_none(storage_out_of_reach)
							: storage;
}

static struct storage implicit_pointer(struct evaluation *evaluation, const Dwarf_Op *op)
{
	struct storage storage = { STORAGE_POINTER,
				   { .addend = op->number2 },
				   .why = storage_optimised_out };

	if (dwarf_getlocation_die(evaluation->expression->attribute, op, &storage.target) < 0 ||
	    !debug_load_entry(evaluation->moment->info, &storage.target))
		return storage_none(storage_optimised_out);
	return storage;
}

static struct storage evaluate(struct evaluation *evaluation, const Dwarf_Op *ops, size_t count)
{
	if (!count)
		return storage_none(storage_optimised_out);

	uint8_t last = ops[count - 1].atom;
	bool is_value = last == DW_OP_stack_value, done = true;

	if (last == DW_OP_form_tls_address || last == DW_OP_GNU_push_tls_address)
		return storage_none("in thread-local storage, which a probe cannot reach");
	if (count == 1 && (last == DW_OP_implicit_pointer || last == DW_OP_GNU_implicit_pointer))
		return implicit_pointer(evaluation, ops);
	if (count == 1 && register_named_by(ops) != NO_REGISTER) {
		done = push_register(evaluation, register_named_by(ops), 0);
		is_value = true;
	}
	for (size_t i = 0; done && i < count - is_value; i++)
		done = run(evaluation, &ops[i], is_value && i == count - 2);
	if (!done || !evaluation->depth)
		return storage_none(evaluation->why ?: storage_out_of_reach);
	return (struct storage){ is_value ? STORAGE_VALUE : STORAGE_MEMORY,
				 evaluation->stack[evaluation->depth - 1] };
}

static struct storage part_of(const struct moment *moment, struct storage whole, uint64_t offset,
			      uint64_t size)
{
	uint64_t width = arch_pointer_size(binary_arch(moment->info->binary));

	if (whole.kind == STORAGE_MEMORY)
		add(&whole.term, offset);
	if (whole.kind == STORAGE_POINTER && offset)
		return storage_none(storage_optimised_out);
	if (whole.kind != STORAGE_VALUE)
		return whole;
	if (is_constant(&whole.term))
		width = sizeof(uint64_t);
	if (offset >= width || size > width - offset)
		return storage_none(storage_out_of_reach);
	if (is_constant(&whole.term))
		whole.term.fetch.value >>= offset * 8;
	else
		whole.shift = offset * 8;
	return whole;
}

static struct storage evaluate_part(const struct moment *moment,
				    const struct expression *expression, Dwarf_Op *ops,
				    size_t count, uint64_t offset, uint64_t size)
{
	struct evaluation evaluation = { moment, expression, (offset + size) * 8 };
	Dwarf_Block block;

	if (count == 1 && ops->atom == DW_OP_implicit_value &&
	    dwarf_getlocation_implicit_value(expression->attribute, ops, &block) == 0)
		return from_block(&block, offset, size);
	return part_of(moment, evaluate(&evaluation, ops, count), offset, size);
}

/* An optimiser keeps the members of one variable in several places, each a piece. */
static struct storage evaluate_pieces(const struct moment *moment,
				      const struct expression *expression, uint64_t offset,
				      uint64_t size)
{
	size_t first = 0;

	for (size_t i = 0; i < expression->count; i++) {
		const Dwarf_Op *op = &expression->ops[i];

		if (op->atom == DW_OP_bit_piece)
			return storage_none(storage_out_of_reach);
		if (op->atom != DW_OP_piece)
			continue;
		if (offset < op->number && size > op->number - offset)
			return storage_none("spread over several places");
		if (offset < op->number)
			return evaluate_part(moment, expression, expression->ops + first, i - first,
					     offset, size);
		offset -= op->number;
		first = i + 1;
	}
	if (first || !expression->count)
		return storage_none(storage_optimised_out);
	return evaluate_part(moment, expression, expression->ops, expression->count, offset, size);
}

static struct storage from_constant(const struct moment *moment, Dwarf_Attribute *attribute,
				    uint64_t offset, uint64_t size)
{
	struct storage storage = { STORAGE_VALUE, constant(0) };
	Dwarf_Block block;

	if (dwarf_formblock(attribute, &block) == 0)
		return from_block(&block, offset, size);
	if (dwarf_formudata(attribute, &storage.term.fetch.value) < 0)
		return storage_none(storage_out_of_reach);
	return part_of(moment, storage, offset, size);
}

struct storage storage_of(const struct moment *moment, Dwarf_Die *variable, uint64_t offset,
			  uint64_t size)
{
	Dwarf_Attribute attribute;
	struct expression expression = { &attribute };

	if (die_attribute(moment->info, variable, DW_AT_location, &attribute))
		return find_expression(moment, variable, &expression)
			       ? evaluate_pieces(moment, &expression, offset, size)
			       : storage_none(storage_out_of_reach);
	if (die_attribute(moment->info, variable, DW_AT_const_value, &attribute))
		return from_constant(moment, &attribute, offset, size);
	return storage_none(storage_optimised_out);
}
