fill:
	imull %ecx, %edx
	leaq (%rsi,%rsi,2), %r11
	shlq $2, %r11
	addq %rdi, %r11
.L0:
	movl %edx, 4(%rdi)
	addq $12, %rdi
	cmpq %r11, %rdi
	jne .L0
	ret
