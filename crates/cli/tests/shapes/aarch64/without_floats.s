copy:
	ldp x2, x3, [x1, #0]
	stp x2, x3, [x0, #0]
	ldp x2, x1, [x1, #16]
	stp x2, x1, [x0, #16]
	ret

lanes:
	ldp x1, x0, [x0, #0]
	mov x2, x0
	mov x0, x1
	mov x1, x2
	ret

variadic:
	sub sp, sp, #16
	str x7, [sp]
	add x1, sp, #16
	str x1, [x0]
	add x2, sp, #8
	str x2, [x0, #8]
	add x3, sp, #16
	str x3, [x0, #16]
	mov w4, #-8
	str x4, [x0, #24]
	add sp, sp, #16
	ret
