#include "arch/machine.h"

#include <string.h>

static const struct known nothing;

void machine_start(const struct machine_model *model, struct machine *machine)
{
	memset(machine, 0, sizeof(*machine));
	for (int reg = 0; reg < GENERAL_REGISTER_LIMIT; reg++)
		machine->registers[reg] = (struct known){ .kind = KNOWN_INITIAL,
							  .reg = reg,
							  .size = arch_pointer_size(model->arch) };
}

static struct known index_up_to(uint64_t span)
{
	return span < SPAN_ANY ? (struct known){ .kind = KNOWN_INDEX, .span = span } : nothing;
}

static struct known address_from(uint64_t first, struct known index)
{
	return (struct known){ .kind = KNOWN_ADDRESS,
			       .number = first,
			       .span = index.kind == KNOWN_INDEX ? index.span : SPAN_ANY };
}

static bool is_exact_address(struct known value)
{
	return value.kind == KNOWN_ADDRESS && value.span == 0;
}

static struct known narrowed(struct known value, unsigned int size, bool is_signed)
{
	if (value.kind == KNOWN_INITIAL && size < value.size)
		value.size = size;
	else if (value.kind == KNOWN_ITEM && size == value.size && !value.addend && !value.shift)
		value.is_signed = is_signed;
	else if (value.kind != KNOWN_INITIAL && value.kind != KNOWN_INDEX && size < value.size)
		return nothing;
	return value;
}

static struct known shifted(struct known value, unsigned int shift)
{
	if (!shift)
		return value;
	if (shift > 4)
		return nothing;
	if (value.kind == KNOWN_INDEX)
		return index_up_to((uint64_t)value.span << shift);
	if (value.kind != KNOWN_ITEM || value.addend || value.shift)
		return nothing;
	value.shift = shift;
	return value;
}

static struct known sum(struct known a, struct known b)
{
	if (is_exact_address(a) == is_exact_address(b))
		return nothing;
	struct known base = is_exact_address(a) ? a : b, other = is_exact_address(a) ? b : a;

	if (other.kind != KNOWN_ITEM || other.addend)
		return address_from(base.number, other);
	other.addend = base.number;
	return other;
}

static struct known displaced(const struct machine_model *model, struct known value, uint64_t by)
{
	if (!by)
		return value;
	if (value.kind != KNOWN_ADDRESS && by >= model->fixed_start && by < model->fixed_end)
		return address_from(by, value);
	if (value.kind != KNOWN_INITIAL && value.kind != KNOWN_ADDRESS)
		return nothing;
	value.number += by;
	if (value.kind == KNOWN_ADDRESS && model->arch == ARCH_X86_32)
		value.number = (uint32_t)value.number;
	return value;
}

/* An item that is added to an address to reach memory is an index, not a distance. */
static struct known component(const struct machine *machine, const struct operand *operand, int reg)
{
	struct known value = machine->registers[reg];

	return operand->in_memory && value.kind == KNOWN_ITEM ? nothing : value;
}

struct known machine_address(const struct machine_model *model, const struct machine *machine,
			     const struct operand *operand)
{
	struct known value = index_up_to(0);

	if (!operand->size)
		return nothing;
	if (operand->is_address)
		return address_from(operand->displacement, value);
	if (operand->base != NO_REGISTER)
		value = component(machine, operand, operand->base);
	if (operand->index != NO_REGISTER) {
		struct known index = component(machine, operand, operand->index);

		if (operand->signed_index_size)
			index = narrowed(index, operand->signed_index_size, true);
		index = shifted(index, operand->shift);
		value = operand->base == NO_REGISTER ? index : sum(value, index);
	}
	return displaced(model, value, operand->displacement);
}

static bool same_operand(const struct operand *a, const struct operand *b)
{
	return a->size == b->size && a->base == b->base && a->index == b->index &&
	       a->shift == b->shift && a->displacement == b->displacement &&
	       a->in_memory == b->in_memory;
}

static bool is_on_stack(const struct machine_model *model, const struct known *address)
{
	return known_is_relative_to(model, address, arch_stack_pointer(model->arch));
}

static struct known loaded(const struct machine_model *model, const struct machine *machine,
			   const struct operand *operand, struct known address)
{
	bool whole = operand->size == arch_pointer_size(model->arch);

	if (operand->size && same_operand(operand, &machine->bounded_memory.operand))
		return index_up_to(machine->bounded_memory.limit);
	if (address.kind == KNOWN_ADDRESS)
		return (struct known){ .kind = KNOWN_ITEM,
				       .number = address.number,
				       .span = address.span,
				       .size = operand->size,
				       .is_signed = operand->is_signed };
	if (!whole || !known_is_relative_to(model, &address, address.reg))
		return nothing;
	for (size_t i = 0; i < MACHINE_SPILL_COUNT && is_on_stack(model, &address); i++) {
		const struct spill *spill = &machine->spills[i];

		if (spill->address && spill->offset == (int64_t)address.number)
			return address_from(spill->address, index_up_to(0));
	}
	address.kind = KNOWN_LOADED;
	return address;
}

struct known machine_value(const struct machine_model *model, const struct machine *machine,
			   const struct operand *operand)
{
	struct known value = machine_address(model, machine, operand);

	if (operand->in_memory)
		return loaded(model, machine, operand, value);
	return narrowed(value, operand->size, operand->is_signed);
}

static void store(const struct machine_model *model, struct machine *machine,
		  const struct instruction *instruction)
{
	struct known address = machine_address(model, machine, &instruction->operand);
	struct spill *free_entry = NULL;

	if (!is_on_stack(model, &address))
		return;
	for (size_t i = 0; i < MACHINE_SPILL_COUNT; i++) {
		struct spill *spill = &machine->spills[i];

		if (spill->offset == (int64_t)address.number)
			*spill = (struct spill){};
		if (!spill->address && !free_entry)
			free_entry = spill;
	}
	/* What is pushed is an argument. */
	if (free_entry && instruction->reg != NO_REGISTER && instruction->adjusted == NO_REGISTER &&
	    is_exact_address(machine->registers[instruction->reg]))
		*free_entry = (struct spill){ address.number,
					      machine->registers[instruction->reg].number };
}

static struct known result_of(const struct machine_model *model, const struct machine *machine,
			      const struct instruction *instruction)
{
	struct known before = machine->registers[instruction->reg];

	switch (instruction->operation) {
	case OPERATION_SET:
		return machine_value(model, machine, &instruction->operand);
	case OPERATION_ADD:
		return sum(before, machine_value(model, machine, &instruction->operand));
	case OPERATION_MASK:
		return before.kind == KNOWN_INDEX && before.span < instruction->immediate
			       ? before
			       : index_up_to(instruction->immediate);
	case OPERATION_SIGN:
		return narrowed(before, 6, false);
	default:
		return nothing;
	}
}

static void forget_bound(struct bound *bound, uint32_t changed)
{
	if (bound->operand.size &&
	    changed & (register_bit(bound->operand.base) | register_bit(bound->operand.index)))
		*bound = (struct bound){};
}

void machine_run(const struct machine_model *model, struct machine *machine,
		 const struct instruction *instruction)
{
	bool has_result =
		instruction->reg != NO_REGISTER && instruction->operation != OPERATION_STORE;
	struct known result = has_result ? result_of(model, machine, instruction) : nothing;
	uint32_t changed = instruction->written | register_bit(instruction->adjusted);

	if (instruction->operation == OPERATION_STORE)
		store(model, machine, instruction);
	if (instruction->adjusted != NO_REGISTER)
		machine->registers[instruction->adjusted] =
			displaced(model, machine->registers[instruction->adjusted],
				  (int64_t)instruction->adjustment);
	for (uint32_t left = instruction->written; left; left &= left - 1)
		machine->registers[__builtin_ctz(left)] = nothing;
	if (has_result)
		machine->registers[instruction->reg] = result;

	forget_bound(&machine->compared, changed);
	forget_bound(&machine->bounded_memory, changed);
	if (!instruction->keeps_flags)
		machine->compared = (struct bound){};
	if (instruction_is_call(instruction) ||
	    (instruction->operation != OPERATION_SET &&
	     same_operand(&instruction->operand, &machine->bounded_memory.operand)))
		machine->bounded_memory = (struct bound){};
	if (instruction->operation == OPERATION_COMPARE && instruction->immediate < SPAN_ANY)
		machine->compared = (struct bound){ instruction->operand, instruction->immediate };
}

void machine_branch(struct machine *machine, const struct instruction *branch, bool taken)
{
	struct bound bound = machine->compared;
	bool below = branch->relation == (taken ? RELATION_BELOW : RELATION_AT_LEAST);
	bool at_most = branch->relation == (taken ? RELATION_AT_MOST : RELATION_ABOVE);

	if (!bound.operand.size || !(at_most || (below && bound.limit)))
		return;
	bound.limit -= below;
	if (bound.operand.in_memory)
		machine->bounded_memory = bound;
	else
		machine->registers[bound.operand.base] = index_up_to(bound.limit);
}

static bool merge_known(struct known *into, const struct known *other)
{
	if (into->kind == KNOWN_NOTHING)
		return false;
	bool alike = into->kind == other->kind && into->number == other->number &&
		     into->addend == other->addend && into->reg == other->reg &&
		     into->size == other->size && into->shift == other->shift &&
		     into->is_signed == other->is_signed;

	if (alike && (into->span == other->span || into->span == SPAN_ANY))
		return false;
	if (alike && into->kind != KNOWN_INDEX)
		into->span = SPAN_ANY;
	else
		*into = nothing;
	return true;
}

static bool merge_bound(struct bound *into, const struct bound *other)
{
	if (!into->operand.size ||
	    (into->limit == other->limit && same_operand(&into->operand, &other->operand)))
		return false;
	*into = (struct bound){};
	return true;
}

static bool merge_spill(struct spill *into, const struct machine *other)
{
	if (!into->address)
		return false;
	for (size_t i = 0; i < MACHINE_SPILL_COUNT; i++) {
		if (into->offset == other->spills[i].offset &&
		    into->address == other->spills[i].address)
			return false;
	}
	*into = (struct spill){};
	return true;
}

bool machine_merge(struct machine *into, const struct machine *other)
{
	bool changed = merge_bound(&into->compared, &other->compared);

	changed |= merge_bound(&into->bounded_memory, &other->bounded_memory);
	for (size_t i = 0; i < MACHINE_SPILL_COUNT; i++)
		changed |= merge_spill(&into->spills[i], other);
	for (size_t i = 0; i < GENERAL_REGISTER_LIMIT; i++)
		changed |= merge_known(&into->registers[i], &other->registers[i]);
	return changed;
}
