aligned:
	paddd (%rdi), %xmm0
	ret

unaligned:
	movups (%rdi), %xmm1
	psubd %xmm1, %xmm0
	ret

interleave:
	punpckhwd %xmm1, %xmm0
	ret
