/* Line 2 of padded.c starts on prefixed padding, before a loop. */
	.file 1 "padded.c"
	.text
	.globl main
	.type main, @function
main:
	.cfi_startproc
	.loc 1 1
	mov $7, %edx
	mov $5, %ecx
	.loc 1 2
	cs nopw 0(%rax,%rax,1)
	.loc 1 3
1:	dec %ecx
	jnz 1b
	xor %eax, %eax
	ret
	.cfi_endproc
	.size main, . - main
	.section .note.GNU-stack, "", @progbits
