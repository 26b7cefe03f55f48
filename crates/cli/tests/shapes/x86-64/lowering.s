is_blank:
	movzbl %dil, %r11d
	cmpl $32, %r11d
	ja .L0
	movabsq $0x100002600, %rax
	btq %r11, %rax
	jae .L0
	movl $7, %eax
	ret
.L0:
	movl $3, %eax
	ret

digit:
	movl %edi, %eax
	movl $-858993459, %ecx
	imulq %rcx, %rax
	shrq $35, %rax
	leal (%rax,%rax,4), %eax
	addl %eax, %eax
	subl %eax, %edi
	movl %edi, %eax
	ret

copy:
	movq (%rsi), %rax
	movq 7(%rsi), %rcx
	movq %rax, (%rdi)
	movq %rcx, 7(%rdi)
	ret

between:
	cmpl %esi, %edi
	jl .L1
	cmpl %edx, %edi
	jge .L2
	{disp32} jmp digit@PLT
.L1:
	xorl %eax, %eax
	ret
.L2:
	xorl %eax, %eax
	ret
