/* Reads the records of .eh_frame and .gcc_except_table from bytes in memory. */
#pragma once

#include "base/cursor.h"
#include "binary/frames.h"

/* Bytes that came from `address`, which pointers in them can be relative to. */
struct frame_reader {
	struct cursor cursor;
	uint64_t address;
	enum arch arch;
};

#define ENCODING_OMITTED 0xff

/* A pointer in one of DWARF's DW_EH_PE forms. One that is not understood overruns the cursor. */
uint64_t frame_read_pointer(struct frame_reader *reader, uint8_t encoding);

/* The address of the CIE that the record refers to. False if it is itself a CIE, or the end. */
bool frame_find_cie(struct frame_reader record, uint64_t *address);

/* Each reader is at its record's length field. */
MUST_CHECK bool frame_parse_entry(struct frame_reader cie, struct frame_reader fde,
				  struct frame_entry *out);

/* Whether the programs name only registers that exist, and remember few states. */
bool frame_is_modest(struct frame_reader cie, struct frame_reader fde);

/* Appends the calls that have a landing pad. A damaged table is ERROR_BAD_DATA. */
MUST_CHECK struct error *frame_parse_landings(struct frame_reader table, uint64_t function,
					      struct landing_vector *out);
