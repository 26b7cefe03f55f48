no_test:
	xorl %esi, %edi
	movl %edi, %eax
	cmove %edx, %eax
	ret

overflow:
	addq %rsi, %rdi
	movq %rdi, %rax
	cmovo %rdx, %rax
	ret

exchange:
	xorl %eax, %eax
	movl $1, %ecx
	lock cmpxchgl %ecx, (%rdi)
	jne .L0
	ret
.L0:
	{disp32} jmp rare@PLT

minimum:
	minsd %xmm1, %xmm0
	ret
