variable:
	movl %edi, -8(%rsp)
	movl -8(%rsp), %eax
	addl $5, %eax
	ret

across_blocks:
	push %rax
	movl %esi, %eax
	movl 8(%rdi), %edi
	cmpl %eax, %edi
	jl .L0
	movl %eax, (%rsp)
	jmp .L1
.L0:
	call next@PLT
	movl %eax, (%rsp)
.L1:
	movl (%rsp), %eax
	pop %rcx
	ret
