scaled:
	xorl 8(%rdi,%rsi,4), %edx
	movl %edx, %eax
	ret

count:
	incl table+12(%rip)
	ret

free_extension:
	leal (%rdi,%rsi,1), %eax
	ret

divide_once:
	xorl %edx, %edx
	movl %edi, %eax
	divl %esi
	xorl %edx, %eax
	ret
