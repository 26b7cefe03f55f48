integers:
	ldr r0, [sp, #12]
	bx lr

vectors:
	mov r0, r1
	bx lr
