/* arm64 code that is only ever analysed. */

.macro function name
	.type \name, %function
\name:
	.cfi_startproc
.endm

.macro end name
	.cfi_endproc
	.size \name, . - \name
.endm

	.arch armv8.5-a
	.text

function counts
	mov x3, x0
1:	ldxr w1, [x0]
	add w1, w1, #1
	stxr w2, w1, [x0]
	cbnz w2, 1b
	ret
end counts

function has_literal
	ldr x0, 1f
	ret
1:	.quad 0xd65f03c0d65f03c0
end has_literal

function signs
	paciasp
	stp x29, x30, [sp, #-16]!
	bl counts
	ldp x29, x30, [sp], #16
	autiasp
	ret
end signs

function authenticates
	paciasp
	retaa
end authenticates

function copies
	bti c
	mov x3, x0
	mov x0, #0
	cbz x1, 1f
1:	ret
end copies

function shared
	mov x2, #1
.Lbody:
	cbz x2, 1f
1:	ret
end shared

function enters_shared
	mov x2, #0
	b .Lbody
end enters_shared

function leaves
	cmp x0, #1
	b.eq counts
	tbnz x1, #3, counts
	cbz x2, 1f
	ret
1:	ldr x16, [x2]
	br x16
end leaves

function reads_link
	mov x0, x30
	ret
end reads_link

/* Its unwind entry names register 100,000,000. */
function greedy
	.cfi_escape 0x07, 0x80, 0xc2, 0xd7, 0x2f
	ret
end greedy
