/* Code written to defeat the analysis. awkward.c calls each `tested` function with a = 0 to 3. */

.macro function name
	.text
	.p2align 4
	.type \name, @function
\name:
	.cfi_startproc
.endm

.macro end name
	.cfi_endproc
	.size \name, . - \name
.endm

.macro tested name
	.section .rodata
.Lname_\name: .asciz "\name"
	.section awkward_functions, "aw"
	.p2align 3
	.quad .Lname_\name, \name
	function \name
.endm

/* A result of 1000 or more shows that a call ended here. */
function helper
	lea 1000(%rdi), %rax
	ret
end helper

function die
	ud2
end die

/* Entries that can move, once what they read has been followed. */

tested moves_past_endbr
	endbr64
	push %rbx
	pop %rbx
	mov %rdi, %rax
	ret
end moves_past_endbr

tested moves_with_copies
	mov %rdi, %rax
	mov %rsi, %r8
	xor %edi, %edi
	mov $5, %esi
	jmp 1f
1:	ret
end moves_with_copies

tested moves_with_stack
	sub $24, %rsp
	call helper
	add $24, %rsp
	ret
end moves_with_stack

tested moves_with_pointer
	add $8, %rdx
	nop
	mov (%rdx), %rax
	ret
end moves_with_pointer

tested moves_with_half
	mov %esi, %eax
	xor %esi, %esi
	nop
	ret
end moves_with_half

tested moves_past_vector
	vmovd %edi, %xmm0
	vmovd %xmm0, %eax
	ret
end moves_past_vector

tested enters_shared_vector
	vmovd %esi, %xmm0
	jmp .Lvector_body
end enters_shared_vector

tested moves_past_shared_vector
	vmovd %edi, %xmm0
	mov %rsi, %rcx
.Lvector_body:
	nop
	vmovd %xmm0, %eax
	ret
end moves_past_shared_vector

/* Entries that must stay. */

tested stays_for_lost_value
	add $1, %rdi
	nop
	mov %rdi, %rax
	ret
end stays_for_lost_value

tested stays_for_swap
	xchg %rdi, %rsi
	nop
	mov %rdi, %rax
	ret
end stays_for_swap

tested stays_for_low_byte
	mov $7, %dil
	nop
	mov %rdi, %rax
	ret
end stays_for_low_byte

tested stays_for_loop
	mov %rdi, %rax
1:	nop
	dec %rax
	jns 1b
	ret
end stays_for_loop

tested stays_for_cold_part
	mov %rdi, %rax
.Lagain:
	test %rax, %rax
	jnz stays_for_cold_part.cold
	ret
end stays_for_cold_part

tested stays_for_table
	mov %rdi, %rax
1:	cmp $3, %rax
	ja 2f
	lea 3f(%rip), %r8
	movslq (%r8, %rax, 4), %r9
	add %r8, %r9
	lea 1(%rax), %rax
	jmp *%r9
2:	ret
	.section .rodata
3:	.long 1b - 3b, 1b - 3b, 2b - 3b, 1b - 3b
	.text
end stays_for_table

tested stays_for_computed_jump
	mov %rdi, %rax
1:	dec %rax
	js 2f
	lea 2f(%rip), %r8
	xor $1, %r8
	xor $1, %r8
	sub $(2f - 1b), %r8
	jmp *%r8
2:	ret
end stays_for_computed_jump

tested enters_neighbour
	mov $50, %eax
	jmp .Lneighbour_body
end enters_neighbour

tested stays_for_neighbour
	mov %rdi, %rax
.Lneighbour_body:
	nop
	ret
end stays_for_neighbour

tested stays_for_distant_jump
	mov %rdi, %rax
.Ldistant_body:
	nop
	ret
end stays_for_distant_jump

tested stays_for_pointer_in_data
	mov %rdi, %rax
.Lpointed_at:
	nop
	ret
end stays_for_pointer_in_data

tested stays_for_second_entry
	mov %rdi, %rax
	.type second_entry, @function
second_entry:
	nop
	ret
end stays_for_second_entry

tested stays_for_load
	mov (%rcx), %rax
	nop
	ret
end stays_for_load

tested stays_for_store_below_stack
	mov %rdi, -0x7ffff000(%rsp)
	nop
	ret
end stays_for_store_below_stack

tested stays_for_division
	mov %rdx, %r8
	xor %edx, %edx
	mov $12, %eax
	div %rdi
	nop
	ret
end stays_for_division

tested stays_for_system_call
	mov $24, %eax /* sched_yield */
	syscall
	nop
	ret
end stays_for_system_call

/* Ways out. */

tested leaves_twice
	mov %rsi, %rax
	test $1, %dil
	jz 1f
	rep ret
1:	neg %rax
	ret
end leaves_twice

tested leaves_from_cold_part
	push %rbx
	.cfi_def_cfa_offset 16
	cmp $2, %rdi
	jae leaves_from_cold_part.cold
	mov %rdi, %rax
	pop %rbx
	ret
end leaves_from_cold_part

tested leaves_by_jump
	test $1, %dil
	jz 1f
	jmp helper
1:	mov %rsi, %rax
	ret
end leaves_by_jump

tested leaves_by_branch
	cmp $1, %rdi
	jg helper
	jb helper
	mov %rsi, %rax
	ret
end leaves_by_branch

tested leaves_by_register
	mov %rsi, %rax
	test %rdi, %rdi
	jz 1f
	lea helper(%rip), %r8
	lea 1f(%rip), %r9
	cmp $2, %rdi
	cmove %r9, %r8
	jmp *%r8
1:	ret
end leaves_by_register

tested leaves_by_memory
	lea .Lpointers(%rip), %rax
	jmp *8(%rax)
end leaves_by_memory

tested leaves_by_function_table
	lea .Lpointers + 8(%rip), %rax
	mov %edi, %ecx
	and $1, %ecx
	jmp *(%rax, %rcx, 8)
end leaves_by_function_table

tested leaves_by_table_in_code
	cmp $2, %rdi
	ja 3f
	lea 0f(%rip), %r8
	movslq (%r8, %rdi, 4), %rax
	add %r8, %rax
	jmp *%rax
0:	.long 1f - 0b, 2f - 0b, 1f - 0b
1:	mov $5, %eax
	ret
2:	mov $6, %eax
	ret
3:	mov $7, %eax
	ret
end leaves_by_table_in_code

/* Each of these two returns a byte of its own that looks like a return instruction. */
tested leaves_data_alone
	jmp 2f
1:	.byte 0xc3, 0xc3
2:	movzbl 1b(%rip), %eax
	ret
end leaves_data_alone

tested leaves_data_after_call_alone
	test %rdi, %rdi
	jns 2f
	call die
1:	.byte 0xc3
2:	movzbl 1b(%rip), %eax
	ret
end leaves_data_after_call_alone

/* Ways out that cannot be found. */

tested hides_return
	lea 1f - 1(%rip), %rax
	inc %rax
	jmp *%rax
1:	mov %rdi, %rax
	ret
end hides_return

tested jumps_by_return
	lea 1f(%rip), %rax
	push %rax
	ret
1:	mov %rdi, %rax
	ret
end jumps_by_return

tested reads_return_address
	mov (%rsp), %rax
	lea __executable_start(%rip), %rcx
	sub %rcx, %rax
	shr $24, %rax
	ret
end reads_return_address

tested calls_itself
	endbr64
	push %rbx
	dec %rdi
	js 1f
	pop %rbx
	jmp calls_itself
1:	pop %rbx
	mov %rsi, %rax
	ret
end calls_itself

tested loops_to_entry
	dec %rdi
	jns loops_to_entry
	mov %rsi, %rax
	ret
end loops_to_entry

/* Far from what they jump to. */

	.skip 256, 0xcc

tested enters_distant
	mov $60, %eax
	jmp .Ldistant_body
end enters_distant

tested enters_by_pointer
	mov $61, %eax
	jmp *.Lpointers(%rip)
end enters_by_pointer

function stays_for_cold_part.cold
	dec %rax
	jmp .Lagain
end stays_for_cold_part.cold

function leaves_from_cold_part.cold
	.cfi_def_cfa_offset 16
	lea 40(%rdi), %rax
	pop %rbx
	ret
end leaves_from_cold_part.cold

/* Never called: places where no probe may go. The tests name them by their offsets. */

function unprobeable
	mov $0x11223344, %eax	/* 0 */
	lock incl (%rdi)	/* 5 */
	vpor %xmm0, %xmm1, %xmm2 /* 8 */
	rep stosb		/* 12 */
	syscall			/* 14 */
	int $0x80		/* 16 */
	pushf			/* 18 */
	popf
	.byte 0x49, 0x90	/* 20: xchg %r8, %rax */
	ds mov (%rdi), %eax	/* 22 */
	je 1f			/* 25 */
	lock			/* 27 */
1:	cmpxchg %ecx, (%rdi)	/* 28 */
	ret			/* 31 */
	.byte 0x90, 0xc3	/* 32 */
end unprobeable

function uses_red_zone
	mov %rdi, -8(%rsp)
	.byte 0x0f, 0x1f, 0x44, 0, 0 /* 5 */
	mov -8(%rsp), %rax
	ret
end uses_red_zone

function starts_with_lock
	lock incl (%rdi)
	ret
end starts_with_lock

/* What follows the call is no instruction, so nothing after any of its calls is believed. */
function runs_into_data
	call *%rdi
	nop			/* 2 */
	.byte 0x06
end runs_into_data

	.section .data.rel.ro, "aw"
	.p2align 3
.Lpointers:
	.quad .Lpointed_at, helper, helper

	.section .note.GNU-stack, "", @progbits
