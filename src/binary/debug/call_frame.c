#include "binary/debug/call_frame.h"

#include <dwarf.h>

#include "arch/registers.h"
#include "binary/frames_parse.h"

#define MAX_SAVED_RULES 16
#define PRIMARY_OPCODE_MASK 0xc0

struct table {
	Elf_Data data;
	uint64_t address;
	bool is_eh_frame;
};

struct record {
	uint64_t start, end;
	struct bytes initial, program;
	uint64_t code_factor, data_factor;
};

struct records {
	VECTOR_OF(struct record);
};

struct machine {
	const struct record *record;
	uint64_t address;
	struct frame_rule rule, saved[MAX_SAVED_RULES];
	size_t saved_count;
};

static void records_free(void *records)
{
	vector_clear(records);
	free(records);
}

static const struct attachment_type records_type = { records_free };

static int next_entry(const struct debug_info *info, struct table *table, Dwarf_Off *offset,
		      Dwarf_CFI_Entry *entry)
{
	return dwarf_next_cfi(info->image->memory, &table->data, table->is_eh_frame, *offset,
			      offset, entry);
}

static uint8_t pointer_encoding(const struct debug_info *info, const Dwarf_CIE *cie)
{
	struct frame_reader data = { cursor_over(cie->augmentation_data,
						 cie->augmentation_data_size),
				     0, binary_arch(info->binary) };

	for (const char *letter = cie->augmentation; *letter && !data.cursor.overrun; letter++) {
		if (*letter == 'R')
			return cursor_u8(&data.cursor);
		if (*letter == 'L')
			cursor_u8(&data.cursor);
		else if (*letter == 'P')
			frame_read_pointer(&data, cursor_u8(&data.cursor) & 0x0f);
	}
	return DW_EH_PE_absptr;
}

static bool read_record(struct debug_info *info, struct table *table, const Dwarf_FDE *fde,
			struct record *out)
{
	Dwarf_Off offset = fde->CIE_pointer;
	Dwarf_CFI_Entry common;

	if (next_entry(info, table, &offset, &common) != 0 || !dwarf_cfi_cie_p(&common))
		return false;

	const Dwarf_CIE *cie = &common.cie;
	uint8_t encoding = pointer_encoding(info, cie);
	struct frame_reader reader = {
		cursor_over(fde->start, fde->end - fde->start),
		table->address + (fde->start - (const uint8_t *)table->data.d_buf),
		binary_arch(info->binary),
	};

	out->start = frame_read_pointer(&reader, encoding);
	out->end = out->start + frame_read_pointer(&reader, encoding & 0x0f);
	if (*cie->augmentation == 'z')
		cursor_take(&reader.cursor, cursor_uleb128(&reader.cursor));
	out->program =
		(struct bytes){ fde->start + reader.cursor.position, cursor_left(&reader.cursor) };
	out->initial = (struct bytes){ cie->initial_instructions,
				       cie->initial_instructions_end - cie->initial_instructions };
	out->code_factor = cie->code_alignment_factor;
	out->data_factor = cie->data_alignment_factor;
	return !reader.cursor.overrun &&
	       cie->initial_instructions <= cie->initial_instructions_end &&
	       is_live_code(info->layout, out->start);
}

static void list_records(struct debug_info *info, struct bytes bytes, uint64_t address,
			 bool is_eh_frame, struct records *out)
{
	struct table table = { { .d_buf = (void *)bytes.data, .d_size = bytes.size },
			       address,
			       is_eh_frame };
	Dwarf_CFI_Entry entry;
	struct record record;

	for (Dwarf_Off offset = 0;
	     bytes.size && debug_step(info) && next_entry(info, &table, &offset, &entry) == 0;)
		if (!dwarf_cfi_cie_p(&entry) && read_record(info, &table, &entry.fde, &record))
			debug_try_alloc(info, vector_push(out, record));
}

static int compare_records(const void *left, const void *right)
{
	const struct record *a = left, *b = right;

	return COMPARE(a->start, b->start);
}

static const struct records *records_of(struct debug_info *info)
{
	struct records *records = binary_attached(info->binary, &records_type);
	struct bytes section = {};
	uint64_t address = 0;

	if (records || info->failure)
		return records;
	records = calloc(1, sizeof(*records));
	if (!debug_try_alloc(info, records))
		return NULL;
	if (debug_try(info,
		      error_ignore(binary_section(info->binary, ".eh_frame", &section, &address),
				   ERROR_NOT_FOUND)))
		list_records(info, section, address, true, records);
	if (debug_try(info, image_load(info->image, SECTION_FRAME, 0, UINT64_MAX)))
		list_records(info, info->image->sections[SECTION_FRAME], 0, false, records);
	if (info->failure) {
		records_free(records);
		return NULL;
	}
	vector_sort(records, compare_records);
	return debug_try(info, binary_attach(info->binary, &records_type, records)) ? records
										    : NULL;
}

static struct cursor take_block(struct cursor *program)
{
	uint64_t size = cursor_uleb128(program);
	const void *bytes = cursor_take(program, size);

	return cursor_over(bytes, bytes ? size : 0);
}

/* The one expression that compilers write, where a function realigns its stack. */
static struct frame_rule read_expression(struct cursor block)
{
	struct frame_rule rule = { .reg = cursor_u8(&block) - DW_OP_breg0, .in_memory = true };

	rule.offset = cursor_sleb128(&block);
	if (cursor_u8(&block) != DW_OP_deref || cursor_left(&block))
		rule.reg = NO_REGISTER;
	return rule;
}

/* Passes over the rule for a register. A signed number is as long as an unsigned one. */
static bool skip_rule(struct cursor *program, uint8_t opcode)
{
	switch (opcode) {
	case DW_CFA_expression:
	case DW_CFA_val_expression:
		cursor_uleb128(program);
		take_block(program);
		return true;
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
	case DW_CFA_register:
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		cursor_uleb128(program);
		cursor_sleb128(program);
		return true;
	case DW_CFA_offset:
	case DW_CFA_restore_extended:
	case DW_CFA_undefined:
	case DW_CFA_same_value:
	case DW_CFA_GNU_args_size:
		cursor_uleb128(program);
		return true;
	default:
		return opcode == DW_CFA_nop || opcode == DW_CFA_restore ||
		       opcode == DW_CFA_AARCH64_negate_ra_state;
	}
}

static bool step(struct machine *machine, struct cursor *program)
{
	uint8_t byte = cursor_u8(program), opcode = byte & PRIMARY_OPCODE_MASK ?: byte;
	const struct record *record = machine->record;
	struct frame_rule *rule = &machine->rule;

	if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_sf ||
	    opcode == DW_CFA_def_cfa_register)
		*rule = (struct frame_rule){ (int)cursor_uleb128(program), rule->offset };
	switch (opcode) {
	case DW_CFA_advance_loc:
		machine->address += (byte - opcode) * record->code_factor;
		return true;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		machine->address += cursor_uint(program, 1 << (opcode - DW_CFA_advance_loc1)) *
				    record->code_factor;
		return true;
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_offset:
		rule->offset = (int64_t)cursor_uleb128(program);
		return true;
	case DW_CFA_def_cfa_sf:
	case DW_CFA_def_cfa_offset_sf:
		rule->offset = (int64_t)((uint64_t)cursor_sleb128(program) * record->data_factor);
		return true;
	case DW_CFA_def_cfa_expression:
		*rule = read_expression(take_block(program));
		return true;
	case DW_CFA_remember_state:
		if (machine->saved_count == MAX_SAVED_RULES)
			return false;
		machine->saved[machine->saved_count++] = *rule;
		return true;
	case DW_CFA_restore_state:
		if (!machine->saved_count)
			return false;
		*rule = machine->saved[--machine->saved_count];
		return true;
	default:
		return opcode == DW_CFA_def_cfa_register || skip_rule(program, opcode);
	}
}

static bool run(struct debug_info *info, struct machine *machine, struct bytes bytes,
		uint64_t until)
{
	struct cursor program = cursor_over(bytes.data, bytes.size);

	while (cursor_left(&program) && machine->address <= until)
		if (!debug_step(info) || !step(machine, &program))
			return false;
	return !program.overrun;
}

bool call_frame_at(struct debug_info *info, uint64_t address, struct frame_rule *out)
{
	const struct records *records = records_of(info);
	size_t count = records ? VECTOR_COUNT_UP_TO(records, start, address) : 0;

	if (!count || address >= records->items[count - 1].end)
		return false;

	const struct record *record = &records->items[count - 1];
	struct machine machine = { record, record->start, { .reg = NO_REGISTER } };

	if (!run(info, &machine, record->initial, address) ||
	    !run(info, &machine, record->program, address))
		return false;
	*out = machine.rule;
	return out->reg >= 0 && out->reg < GENERAL_REGISTER_LIMIT;
}
