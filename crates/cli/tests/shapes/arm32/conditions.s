bumped:
	cmp r1, r2
	addlt r0, r0, #4
	bx lr

wide_choice:
	push {r4, lr}
	ldr r4, [sp, #8]
	cmp r4, #0
	movne r0, r2
	movne r1, r3
	pop {r4, pc}

wide_sum:
	adds r0, r0, r2
	adc r1, r1, r3
	bx lr

to_byte:
	usat r0, #8, r0
	bx lr
