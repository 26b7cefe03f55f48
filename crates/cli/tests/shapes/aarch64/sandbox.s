fields:
	add x28, x27, w0, uxtw
	ldr w2, [x28, #4]
	ldr w3, [x28, #20]
	add w2, w2, w3
	add x26, x0, w1, sxtw #2
	str w2, [x27, w26, uxtw]
	adrp x16, counter
	add x28, x27, w16, uxtw
	ldr w0, [x28, :lo12:counter]
	ret

calls:
	stp x19, x30, [sp, #-16]!
	sub x26, sp, #48
	add sp, x27, w26, uxtw
	mov x19, x0
	mov x0, sp
	bl callee
	add x28, x27, w19, uxtw
	blr x28
	ldr w0, [sp]
	add x26, sp, #48
	add sp, x27, w26, uxtw
	ldp x19, x30, [sp], #16
	add x30, x27, w30, uxtw
	ret
