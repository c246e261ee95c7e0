/* How the kernel gets one value when a probe is hit. */
#pragma once

#include <stdint.h>

#define FETCH_MAX_LOADS 12

enum fetch_base {
	FETCH_UNAVAILABLE, /* optimised out, or beyond what the kernel can compute: shown as null */
	FETCH_REGISTER,
	FETCH_IMMEDIATE,
	/* The runtime address of an ELF address. The kernel only loads from it: needs a load. */
	FETCH_ELF_ADDRESS,
	FETCH_COMM,
};

/*
 * Start from the base; each load then adds its offset and reads memory there. The last load reads
 * the value itself: a string that %di points at is the register with one load at offset 0.
 */
struct fetch {
	enum fetch_base base;
	int reg;
	uint64_t value; /* the immediate or the ELF address */
	unsigned int load_count;
	int64_t loads[FETCH_MAX_LOADS];
};

static inline struct fetch fetch_register(int reg)
{
	return (struct fetch){ .base = FETCH_REGISTER, .reg = reg };
}

/* The memory at a register plus an offset. */
static inline struct fetch fetch_memory(int reg, int64_t offset)
{
	struct fetch fetch = fetch_register(reg);

	fetch.loads[fetch.load_count++] = offset;
	return fetch;
}
