/* DWARF's register numbers, from each architecture's ABI. */
#pragma once

enum {
	X86_64_AX,
	X86_64_DX,
	X86_64_CX,
	X86_64_BX,
	X86_64_SI,
	X86_64_DI,
	X86_64_BP,
	X86_64_SP,
	X86_64_R8,
	X86_64_R9,
	X86_64_R10,
	X86_64_R11,
	X86_64_R12,
	X86_64_R13,
	X86_64_R14,
	X86_64_R15,
	X86_64_IP,
	X86_64_FLAGS = 49,
};

enum {
	X86_32_AX,
	X86_32_CX,
	X86_32_DX,
	X86_32_BX,
	X86_32_SP,
	X86_32_BP,
	X86_32_SI,
	X86_32_DI,
	X86_32_IP,
	X86_32_FLAGS,
};

/* x0 to x30 go by their own numbers. */
enum {
	ARM64_GOROUTINE = 28,
	ARM64_FP,
	ARM64_LR,
	ARM64_SP,
	ARM64_PC,
	ARM64_PSTATE, /* DWARF has no number for it; this one means nothing in a program */
};

/* The general registers of every architecture, its stack pointer among them, are below this. */
#define GENERAL_REGISTER_LIMIT 32
#define NO_REGISTER (-1)
