both:
	cmp w0, w1
	ccmn w2, #5, #0, lt
	csinc w0, w0, w1, eq
	ret

zero_and_bit:
	cbz x0, .L0
	tbz x1, #40, .L0
	strb wzr, [x0]
.L0:
	ret

wide:
	cmp x0, x2
	sbcs xzr, x1, x3
	cset w0, lt
	ret
