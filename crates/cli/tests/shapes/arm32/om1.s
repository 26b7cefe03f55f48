variable:
	sub sp, sp, #8
	str r0, [sp]
	ldr r0, [sp]
	add r0, r0, #5
	add sp, sp, #8
	bx lr

across_blocks:
	push {lr}
	sub sp, sp, #4
	ldr r0, [r0, #8]
	cmp r0, r1
	blt .L0
	str r1, [sp]
	b .L1
.L0:
	bl next
	str r0, [sp]
.L1:
	ldr r0, [sp]
	add sp, sp, #4
	pop {pc}
