chain_first:
	movl (%ecx), %eax
	subl 4(%esp), %eax
	ret

chain_last:
	movl 4(%esp), %eax
	movl (%eax), %eax
	subl %ecx, %eax
	ret
