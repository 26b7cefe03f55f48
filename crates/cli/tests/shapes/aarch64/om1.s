variable:
	sub sp, sp, #16
	str w0, [sp]
	ldr w0, [sp]
	add w0, w0, #5
	add sp, sp, #16
	ret

across_blocks:
	str x30, [sp, #-16]!
	sub sp, sp, #16
	ldr w0, [x0, #8]
	cmp w0, w1
	b.lt .L0
	str w1, [sp]
	b .L1
.L0:
	bl next
	str w0, [sp]
.L1:
	ldr w0, [sp]
	add sp, sp, #16
	ldr x30, [sp], #16
	ret
