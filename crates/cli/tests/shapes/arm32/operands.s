shifted:
	rsb r0, r1, r0, lsl #3
	bx lr

element:
	ldr r0, [r0, r1, lsl #2]
	bx lr

field_plus_byte:
	ubfx r0, r0, #5, #10
	uxtab r0, r0, r1
	bx lr

accumulated:
	umlal r0, r1, r2, r3
	bx lr
