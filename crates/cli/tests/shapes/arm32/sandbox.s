fields:
	bic r0, r0, #3221225472
	ldr r2, [r0, #4]
	bic r0, r0, #3221225472
	ldr r3, [r0, #20]
	add r2, r2, r3
	add ip, r0, r1, lsl #2
	bic ip, ip, #3221225472
	str r2, [ip]
	movw r0, #:lower16:(counter-16-.)
	movt r0, #:upper16:(counter-12-.)
	add r0, pc, r0
	nop
	bic r0, r0, #3221225472
	ldr r0, [r0]
	bic lr, lr, #3221225487
	bx lr

calls:
	push {r4, lr}
	sub sp, sp, #40
	bic sp, sp, #3221225472
	mov r4, r0
	mov r0, sp
	nop
	nop
	bl callee
	nop
	nop
	bic r4, r4, #3221225487
	blx r4
	ldr r0, [sp]
	add sp, sp, #40
	bic sp, sp, #3221225472
	pop {r4, lr}
	bic lr, lr, #3221225487
	bx lr
	nop
	nop
