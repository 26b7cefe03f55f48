fields:
	movl %gs:4(%edi), %eax
	addl %gs:20(%edi), %eax
	movl %eax, %gs:(%edi,%esi,4)
	movl counter(%rip), %eax
	pop %r11
	andl $-32, %r11d
	addq %r14, %r11
	jmp *%r11

calls:
	push %rbx
	subl $48, %esp
	addq %r14, %rsp
	movq %rdi, %rbx
	movq %rsp, %rdi
	leaq .L0(%rip), %r11
	push %r11
	{disp32} jmp callee
.L0:
	movl %eax, %edi
	movq %rbx, %r11
	leaq .L1(%rip), %r10
	push %r10
	andl $-32, %r11d
	addq %r14, %r11
	jmp *%r11
.L1:
	movl (%rsp), %eax
	addl $48, %esp
	addq %r14, %rsp
	pop %rbx
	pop %r11
	andl $-32, %r11d
	addq %r14, %r11
	jmp *%r11
