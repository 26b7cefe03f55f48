indexed:
	ldrsh x0, [x0, w1, sxtw #1]
	ret

swap:
	ldp x1, x2, [x0, #0]
	stp x2, x1, [x0, #0]
	ret

clear:
	strh wzr, [x0]
	str wzr, [x1]
	str wzr, [x1, #4]
	ret
