segments:
	movq %fs:40, %rax
	leaq (%rdi,%rsi,8), %rcx
	movq %rax, %gs:(%rcx)
	ret

masks:
	pextl %esi, %edi, %eax
	pdepl %edx, %eax, %eax
	ret
