/*
 * The canonical frame address (CFA), which compilers reckon stack variables from. libdw finds the
 * records, but does not run them: it allocates for every register number that a file names.
 */
#pragma once

#include "binary/debug/info.h"

/* The CFA is `reg` plus `offset`, or with `in_memory` the word there. */
struct frame_rule {
	int reg;
	int64_t offset;
	bool in_memory;
};

/* False if neither .eh_frame nor .debug_frame says, or if the rule has another form. */
bool call_frame_at(struct debug_info *info, uint64_t address, struct frame_rule *out);
