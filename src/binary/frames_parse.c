#include "binary/frames_parse.h"

#include <dwarf.h>

#define REGISTER_NUMBER_LIMIT 256
#define REMEMBERED_STATE_LIMIT 32

struct cie {
	uint8_t address_encoding, table_encoding;
	bool has_data, is_signal_frame;
	uint64_t return_register;
	struct cursor instructions;
};

/* Where the caller's frame is, before the first instruction has run. */
struct first_row {
	uint64_t base, offset;
	bool is_unusual;
};

uint64_t frame_read_pointer(struct frame_reader *reader, uint8_t encoding)
{
	struct cursor *cursor = &reader->cursor;
	uint64_t here = reader->address + cursor->position, value = 0;
	unsigned int pointer_size = arch_pointer_size(reader->arch);

	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr:
		value = cursor_uint(cursor, pointer_size);
		break;
	case DW_EH_PE_uleb128:
		value = cursor_uleb128(cursor);
		break;
	case DW_EH_PE_sleb128:
		value = cursor_sleb128(cursor);
		break;
	case DW_EH_PE_udata2:
		value = cursor_u16(cursor);
		break;
	case DW_EH_PE_sdata2:
		value = (int16_t)cursor_u16(cursor);
		break;
	case DW_EH_PE_udata4:
		value = cursor_u32(cursor);
		break;
	case DW_EH_PE_sdata4:
		value = (int32_t)cursor_u32(cursor);
		break;
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		value = cursor_u64(cursor);
		break;
	default:
		cursor->overrun = true;
	}
	if ((encoding & 0x70) == DW_EH_PE_pcrel)
		value += value ? here : 0;
	else if (encoding & 0x70)
		cursor->overrun = true;
	return pointer_size == sizeof(uint32_t) ? (uint32_t)value : value;
}

/* Ends the cursor that many bytes on. */
static void limit_to(struct cursor *cursor, uint64_t length)
{
	if (length > cursor_left(cursor))
		cursor->overrun = true;
	else
		cursor->size = cursor->position + length;
}

bool frame_find_cie(struct frame_reader record, uint64_t *address)
{
	uint32_t length = cursor_u32(&record.cursor);
	uint64_t here = record.address + record.cursor.position;
	uint32_t distance = cursor_u32(&record.cursor);

	*address = here - distance;
	return length && distance && !record.cursor.overrun;
}

static bool parse_augmentation(struct frame_reader reader, const char *letters, struct cie *cie)
{
	for (; *letters; letters++) {
		if (*letters == 'R')
			cie->address_encoding = cursor_u8(&reader.cursor);
		else if (*letters == 'L')
			cie->table_encoding = cursor_u8(&reader.cursor);
		else if (*letters == 'P')
			frame_read_pointer(&reader, cursor_u8(&reader.cursor));
		else if (*letters == 'S')
			cie->is_signal_frame = true;
		else if (*letters != 'B' && *letters != 'G')
			return false;
	}
	return !reader.cursor.overrun;
}

static bool parse_cie(struct frame_reader reader, struct cie *cie)
{
	struct cursor *cursor = &reader.cursor;

	*cie = (struct cie){ .table_encoding = ENCODING_OMITTED };
	limit_to(cursor, cursor_u32(cursor));
	uint32_t id = cursor_u32(cursor);
	uint8_t version = cursor_u8(cursor);
	const char *letters = cursor_string(cursor);

	if (id != 0 || (version != 1 && version != 3) || !letters || (*letters && *letters != 'z'))
		return false;
	cursor_uleb128(cursor); /* the alignments of code and data */
	cursor_sleb128(cursor);
	cie->return_register = version == 1 ? cursor_u8(cursor) : cursor_uleb128(cursor);
	cie->has_data = *letters == 'z';
	if (cie->has_data) {
		uint64_t size = cursor_uleb128(cursor);

		if (!parse_augmentation(reader, letters + 1, cie))
			return false;
		cursor_take(cursor, size);
	}
	cie->instructions = *cursor;
	return !cursor->overrun;
}

/* Stops at the first step forward, and at anything else that compilers do not start with. */
static void run_first_row(struct cursor program, const struct cie *cie, struct first_row *row)
{
	while (cursor_left(&program)) {
		uint8_t opcode = cursor_u8(&program);

		if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_register)
			row->base = cursor_uleb128(&program);
		if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_offset) {
			row->offset = cursor_uleb128(&program);
		} else if ((opcode & 0xc0) == DW_CFA_offset) {
			cursor_uleb128(&program);
		} else if (opcode == DW_CFA_undefined) {
			row->is_unusual |= cursor_uleb128(&program) == cie->return_register;
		} else if (opcode != DW_CFA_nop && opcode != DW_CFA_def_cfa_register) {
			row->is_unusual |= opcode == DW_CFA_def_cfa_expression;
			return;
		}
	}
}

static bool starts_function(enum arch arch, const struct cie *cie, struct cursor program)
{
	uint64_t pushed = arch == ARCH_ARM64 ? 0 : arch_pointer_size(arch);
	struct first_row row = { .is_unusual = cie->is_signal_frame };

	run_first_row(cie->instructions, cie, &row);
	run_first_row(program, cie, &row);
	return !row.is_unusual && row.base == (uint64_t)arch_stack_pointer(arch) &&
	       row.offset == pushed;
}

static bool parse_fde(struct frame_reader fde, const struct cie *cie, struct frame_entry *out,
		      struct cursor *program)
{
	struct cursor *cursor = &fde.cursor;

	*out = (struct frame_entry){ .record = fde.address + cursor->position };
	limit_to(cursor, cursor_u32(cursor));
	cursor_u32(cursor);
	out->start = frame_read_pointer(&fde, cie->address_encoding);
	out->end = out->start + frame_read_pointer(&fde, cie->address_encoding & 0x0f);
	if (cie->has_data) {
		uint64_t size = cursor_uleb128(cursor);
		struct frame_reader data = fde;

		if (size && cie->table_encoding != ENCODING_OMITTED)
			out->landing_table = frame_read_pointer(&data, cie->table_encoding);
		cursor_take(cursor, size);
		cursor->overrun |= data.cursor.overrun;
	}
	*program = *cursor;
	return !cursor->overrun && out->end > out->start;
}

bool frame_parse_entry(struct frame_reader cie_record, struct frame_reader fde,
		       struct frame_entry *out)
{
	struct cursor program;
	struct cie cie;

	if (!parse_cie(cie_record, &cie) || !parse_fde(fde, &cie, out, &program))
		return false;
	out->starts_function = starts_function(fde.arch, &cie, program);
	return true;
}

/* A letter for each: a Register, a Number, a Block, or a digit for so many bytes. */
static const char *operands_of(uint8_t opcode)
{
	static const char *const operands[0x40] = {
		[DW_CFA_nop] = "",
		[DW_CFA_advance_loc1] = "1",
		[DW_CFA_advance_loc2] = "2",
		[DW_CFA_advance_loc4] = "4",
		[DW_CFA_offset_extended] = "RN",
		[DW_CFA_restore_extended] = "R",
		[DW_CFA_undefined] = "R",
		[DW_CFA_same_value] = "R",
		[DW_CFA_register] = "RR",
		[DW_CFA_remember_state] = "",
		[DW_CFA_restore_state] = "",
		[DW_CFA_def_cfa] = "RN",
		[DW_CFA_def_cfa_register] = "R",
		[DW_CFA_def_cfa_offset] = "N",
		[DW_CFA_def_cfa_expression] = "B",
		[DW_CFA_expression] = "RB",
		[DW_CFA_offset_extended_sf] = "RN",
		[DW_CFA_def_cfa_sf] = "RN",
		[DW_CFA_def_cfa_offset_sf] = "N",
		[DW_CFA_val_offset] = "RN",
		[DW_CFA_val_offset_sf] = "RN",
		[DW_CFA_val_expression] = "RB",
		[DW_CFA_AARCH64_negate_ra_state] = "",
		[DW_CFA_GNU_args_size] = "N",
	};

	if (opcode < COUNT_OF(operands))
		return operands[opcode];
	return (opcode & 0xc0) == DW_CFA_offset ? "N" : "";
}

static bool is_modest(struct cursor program)
{
	bool is_sound = true;
	int remembered = 0;

	while (cursor_left(&program)) {
		uint8_t opcode = cursor_u8(&program);
		const char *operand = operands_of(opcode);

		remembered += (opcode == DW_CFA_remember_state) - (opcode == DW_CFA_restore_state);
		if (!operand || remembered < 0 || remembered > REMEMBERED_STATE_LIMIT)
			return false;
		for (; *operand; operand++) {
			if (*operand == 'N')
				cursor_sleb128(&program);
			else if (*operand == 'R')
				is_sound &= cursor_uleb128(&program) < REGISTER_NUMBER_LIMIT;
			else
				cursor_take(&program, *operand == 'B' ? cursor_uleb128(&program)
								      : (uint64_t)(*operand - '0'));
		}
	}
	return is_sound && !program.overrun;
}

bool frame_is_modest(struct frame_reader cie_record, struct frame_reader fde)
{
	struct frame_entry entry;
	struct cursor program;
	struct cie cie;

	return parse_cie(cie_record, &cie) && parse_fde(fde, &cie, &entry, &program) &&
	       cie.return_register < REGISTER_NUMBER_LIMIT && is_modest(cie.instructions) &&
	       is_modest(program);
}

struct error *frame_parse_landings(struct frame_reader table, uint64_t function,
				   struct landing_vector *out)
{
	struct cursor *cursor = &table.cursor;
	uint8_t encoding = cursor_u8(cursor);
	uint64_t pad_base =
		encoding == ENCODING_OMITTED ? function : frame_read_pointer(&table, encoding);

	if (cursor_u8(cursor) != ENCODING_OMITTED)
		cursor_uleb128(cursor); /* the way to the table of types */
	encoding = cursor_u8(cursor);
	limit_to(cursor, cursor_uleb128(cursor));
	while (cursor_left(cursor)) {
		uint64_t start = function + frame_read_pointer(&table, encoding);
		uint64_t end = start + frame_read_pointer(&table, encoding);
		uint64_t pad = frame_read_pointer(&table, encoding);

		cursor_uleb128(cursor); /* the action */
		if (pad && end > start && !cursor->overrun)
			TRY_ALLOC(vector_push(out, (struct landing){ start, end, pad_base + pad }));
	}
	return cursor->overrun ? error_new(ERROR_BAD_DATA, "a table of landing pads is damaged")
			       : NULL;
}
