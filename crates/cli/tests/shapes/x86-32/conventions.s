global:
	call .+5
	pop %eax
	addl $_GLOBAL_OFFSET_TABLE_+1, %eax
	movl counter@GOTOFF(%eax), %eax
	ret

sum:
	movl 4(%esp), %eax
	addl 12(%esp), %eax
	movl 8(%esp), %edx
	adcl 16(%esp), %edx
	ret

fetch:
	movl 4(%esp), %eax
	fldl (%eax)
	ret

result:
	movl 4(%esp), %eax
	movl $7, (%eax)
	ret $4
