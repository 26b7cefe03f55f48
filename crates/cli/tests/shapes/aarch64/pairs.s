volatile_load:
	ldp x0, x1, [x0, #0]
	ret

volatile_store:
	stp x2, x3, [x0, #0]
	ret

acquire:
	ldp x0, x1, [x0, #0]
	dmb ishld
	ret

sequential_load:
	ldar x1, [x0]
	ldp x0, x1, [x0, #0]
	dmb ishld
	ret

release:
	dmb ish
	stp x2, x3, [x0, #0]
	ret

sequential_store:
	dmb ish
	stp x2, x3, [x0, #0]
	dmb ish
	ret
