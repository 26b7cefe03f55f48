load:
	ldrd r0, r1, [r0]
	bx lr

store:
	strd r2, r3, [r0]
	bx lr

unused:
	ldrd r0, r1, [r0]
	bx lr
