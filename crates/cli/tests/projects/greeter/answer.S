#define ANSWER 42

	.section .rodata
	.globl answer
	.type answer, %object
	.size answer, 4
	.p2align 2
answer:	.4byte ANSWER
	.section .note.GNU-stack, "", %progbits
