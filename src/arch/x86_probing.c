/* The kernel's side is arch/x86/kernel/uprobes.c, as of Linux 6.1. */
#include "arch/x86_probing.h"

#define OPCODE_NOP 0x90
#define SEGMENT_SS 2

static bool has_prefix(const ZydisDecodedInstruction *decoded, uint8_t prefix)
{
	for (size_t i = 0; i < decoded->raw.prefix_count; i++) {
		if (decoded->raw.prefixes[i].value == prefix)
			return true;
	}
	return false;
}

static const char *refusal_for_prefix(const ZydisDecodedInstruction *decoded)
{
	if (has_prefix(decoded, 0xf0))
		return "an instruction with a lock prefix, which the kernel does not probe";
	if (has_prefix(decoded, 0x26) || has_prefix(decoded, 0x2e) || has_prefix(decoded, 0x36) ||
	    has_prefix(decoded, 0x3e))
		return "an instruction with a segment or notrack prefix, which the kernel does not "
		       "probe";
	if (decoded->meta.branch_type != ZYDIS_BRANCH_TYPE_NONE && has_prefix(decoded, 0x66))
		return "a branch with an operand-size prefix, which the kernel does not probe";
	if (decoded->attributes &
	    (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE))
		return "a repeated string instruction, where a probe would fire for every item";
	return NULL;
}

static const char *refusal_for_opcode(const ZydisDecodedInstruction *decoded)
{
	static const char segment[] =
		"a load of a segment register, which the kernel does not probe";

	switch (decoded->opcode) {
	case 0x6c ... 0x6f:
	case 0xe4 ... 0xe7:
	case 0xec ... 0xef:
	case 0xf4:
	case 0xfa:
	case 0xfb:
		return "a privileged instruction, which the kernel does not probe";
	case 0xcc ... 0xcf:
	case 0xf1:
		return "an interrupt instruction, which the kernel does not probe";
	case 0x07:
	case 0x17:
	case 0x1f:
		return segment;
	case 0x8e:
		return decoded->raw.modrm.reg == SEGMENT_SS ? segment : NULL;
	case 0x9c:
		return "a pushf, which would save the trap flag that a probe sets";
	case OPCODE_NOP:
		return decoded->raw.rex.B
			       ? "an exchange with r8, which the kernel mistakes for a nop"
			       : NULL;
	default:
		return NULL;
	}
}

const char *x86_refusal(const ZydisDecodedInstruction *decoded)
{
	const char *refusal = refusal_for_prefix(decoded);

	if (refusal)
		return refusal;
	/* The kernel looks up their last opcode byte as if it stood alone: vpor becomes jmp. */
	if (decoded->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY)
		return "a VEX or EVEX instruction, which the kernel can mistake for another";
	if (decoded->meta.category == ZYDIS_CATEGORY_SYSCALL)
		return "a system call, which would run away from its place, with signals held back";
	if (decoded->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
	    decoded->mnemonic == ZYDIS_MNEMONIC_XBEGIN)
		return "a kind of branch that cannot be single-stepped safely";
	return decoded->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT ? refusal_for_opcode(decoded) : NULL;
}

bool x86_is_emulated(const ZydisDecodedInstruction *decoded)
{
	uint8_t opcode = decoded->opcode;

	if (decoded->opcode_map == ZYDIS_OPCODE_MAP_0F)
		return (opcode & 0xf0) == 0x80;
	if (decoded->opcode_map != ZYDIS_OPCODE_MAP_DEFAULT)
		return false;
	if ((opcode & 0xf8) == 0x50)
		return decoded->length == 1 || (decoded->length == 2 && has_prefix(decoded, 0x41));
	return (opcode & 0xf0) == 0x70 || opcode == OPCODE_NOP || opcode == 0xe8 ||
	       opcode == 0xe9 || opcode == 0xeb;
}

/* The traced program runs on this processor, where an instruction that it lacks would fault. */
static bool processor_has(const ZydisDecodedInstruction *decoded)
{
	switch (decoded->meta.isa_ext) {
#if defined(__x86_64__)
	case ZYDIS_ISA_EXT_AVX:
		return __builtin_cpu_supports("avx");
	case ZYDIS_ISA_EXT_AVX2:
		return __builtin_cpu_supports("avx2");
	case ZYDIS_ISA_EXT_AVX512EVEX:
		return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
#endif
	default:
		return false;
	}
}

bool x86_is_quiet(const ZydisDecodedInstruction *decoded)
{
	if (decoded->attributes & (ZYDIS_ATTRIB_IS_PRIVILEGED | ZYDIS_ATTRIB_HAS_LOCK))
		return false;
	if (decoded->meta.category == ZYDIS_CATEGORY_CMOV ||
	    decoded->meta.category == ZYDIS_CATEGORY_SETCC)
		return true;
	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
		return decoded->opcode != 0x8e; /* to a segment register */
	case ZYDIS_MNEMONIC_ADC:
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_AND:
	case ZYDIS_MNEMONIC_BSF:
	case ZYDIS_MNEMONIC_BSR:
	case ZYDIS_MNEMONIC_BSWAP:
	case ZYDIS_MNEMONIC_BT:
	case ZYDIS_MNEMONIC_CDQ:
	case ZYDIS_MNEMONIC_CDQE:
	case ZYDIS_MNEMONIC_CMP:
	case ZYDIS_MNEMONIC_CQO:
	case ZYDIS_MNEMONIC_DEC:
	case ZYDIS_MNEMONIC_ENDBR32:
	case ZYDIS_MNEMONIC_ENDBR64:
	case ZYDIS_MNEMONIC_IMUL:
	case ZYDIS_MNEMONIC_INC:
	case ZYDIS_MNEMONIC_LEA:
	case ZYDIS_MNEMONIC_MOVAPD:
	case ZYDIS_MNEMONIC_MOVAPS:
	case ZYDIS_MNEMONIC_MOVD:
	case ZYDIS_MNEMONIC_MOVDQA:
	case ZYDIS_MNEMONIC_MOVQ:
	case ZYDIS_MNEMONIC_MOVSX:
	case ZYDIS_MNEMONIC_MOVSXD:
	case ZYDIS_MNEMONIC_MOVZX:
	case ZYDIS_MNEMONIC_MUL:
	case ZYDIS_MNEMONIC_NEG:
	case ZYDIS_MNEMONIC_NOP:
	case ZYDIS_MNEMONIC_NOT:
	case ZYDIS_MNEMONIC_OR:
	case ZYDIS_MNEMONIC_PSHUFD:
	case ZYDIS_MNEMONIC_PUNPCKLBW:
	case ZYDIS_MNEMONIC_PUNPCKLQDQ:
	case ZYDIS_MNEMONIC_PUNPCKLWD:
	case ZYDIS_MNEMONIC_PXOR:
	case ZYDIS_MNEMONIC_ROL:
	case ZYDIS_MNEMONIC_ROR:
	case ZYDIS_MNEMONIC_SAR:
	case ZYDIS_MNEMONIC_SBB:
	case ZYDIS_MNEMONIC_SHL:
	case ZYDIS_MNEMONIC_SHR:
	case ZYDIS_MNEMONIC_SUB:
	case ZYDIS_MNEMONIC_TEST:
	case ZYDIS_MNEMONIC_XCHG:
	case ZYDIS_MNEMONIC_XOR:
	case ZYDIS_MNEMONIC_XORPS:
		return true;
	/* These start the C library's string routines. */
	case ZYDIS_MNEMONIC_VMOVD:
	case ZYDIS_MNEMONIC_VMOVQ:
	case ZYDIS_MNEMONIC_VPBROADCASTB:
	case ZYDIS_MNEMONIC_VPBROADCASTD:
	case ZYDIS_MNEMONIC_VPXOR:
	case ZYDIS_MNEMONIC_VPXORD:
	case ZYDIS_MNEMONIC_VPXORQ:
	case ZYDIS_MNEMONIC_VXORPD:
	case ZYDIS_MNEMONIC_VXORPS:
	case ZYDIS_MNEMONIC_VZEROUPPER:
		return processor_has(decoded);
	default:
		return false;
	}
}
