variable:
	subl $12, %esp
	movl 16(%esp), %eax
	movl %eax, (%esp)
	movl (%esp), %eax
	addl $5, %eax
	addl $12, %esp
	ret

across_blocks:
	push %ebx
	subl $24, %esp
	movl 36(%esp), %ecx
	movl 32(%esp), %eax
	call .+5
	pop %ebx
	addl $_GLOBAL_OFFSET_TABLE_+1, %ebx
	movl 8(%eax), %eax
	cmpl %ecx, %eax
	jl .L0
	movl %ecx, 16(%esp)
	jmp .L1
.L0:
	movl %eax, (%esp)
	call next@PLT
	movl %eax, 16(%esp)
.L1:
	movl 16(%esp), %eax
	addl $24, %esp
	pop %ebx
	ret
