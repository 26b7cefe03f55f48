address:
	push %rax
	movq %gs:40, %rax
	movq %rax, (%rsp)
	movl $1, table(,%rdi,4)
	movq (%rsp), %rax
	movq %gs:40, %rcx
	cmpq %rax, %rcx
	jne .L0
	leaq table(%rip), %rax
	pop %rcx
	ret
.L0:
	call __stack_chk_fail
	nop
