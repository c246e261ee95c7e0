/* What becomes of an x86 instruction under a probe. */
#pragma once

#include <Zydis/Zydis.h>
#include <stdbool.h>

/* What the instruction is, if the kernel refuses it or would run it wrongly; else NULL. */
const char *x86_refusal(const ZydisDecodedInstruction *decoded);

bool x86_is_emulated(const ZydisDecodedInstruction *decoded);

/* See `quiet` in struct instruction. */
bool x86_is_quiet(const ZydisDecodedInstruction *decoded);
