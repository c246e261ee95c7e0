/* Registers and calling conventions. Registers go by their DWARF numbers. */
#pragma once

#include "arch/fetch.h"
#include "base/error.h"

enum arch {
	ARCH_X86_64,
	ARCH_X86_32,
	ARCH_ARM64,
};

enum convention {
	CONVENTION_C, /* also C++ and Rust */
	CONVENTION_GO_REGISTERS,
	CONVENTION_GO_STACK,
};

const char *arch_name(enum arch arch);
unsigned int arch_pointer_size(enum arch arch);
int arch_stack_pointer(enum arch arch);

/* Whether this build's kernel can run programs of that architecture. */
bool arch_is_native(enum arch arch);

/* The name that a probe definition uses, without the %. NULL if the kernel cannot fetch it. */
const char *arch_register_name(enum arch arch, int reg);

/* Takes the kernel's names and the assembler's (di, rdi, edi, w0). -1 if unknown. `bits` may be
 * NULL. */
int arch_register_by_name(enum arch arch, const char *name, unsigned int *bits);

/* Where the integer argument `number`, counted from 1, is at a function's first instruction. */
MUST_CHECK struct error *arch_argument(enum arch arch, enum convention convention,
				       unsigned int number, struct fetch *out);
MUST_CHECK struct error *arch_return_value(enum arch arch, enum convention convention,
					   struct fetch *out);

/* Where the return address is at a function's first instruction. */
struct fetch arch_return_address(enum arch arch);

int arch_frame_pointer(enum arch arch);
int arch_program_counter(enum arch arch);

/* The register that points at the running goroutine, or -1 where the convention has none. */
int arch_goroutine_register(enum arch arch, enum convention convention);

/*
 * Whether the kernel gets the value right. It loads every pointer on the way at its own width, so
 * in a 32-bit program only a pointer that is in a register can be followed.
 */
bool arch_can_fetch(enum arch arch, const struct fetch *fetch);
