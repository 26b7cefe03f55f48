swap_colors:
	ld3 {v24.16b, v25.16b, v26.16b}, [x0]
	add v0.16b, v24.16b, v26.16b
	str q0, [x0]
	ret

pairs:
	orr v24.16b, v0.16b, v0.16b
	orr v25.16b, v1.16b, v1.16b
	st2 {v24.4s, v25.4s}, [x0]
	ret

dot:
	smlal v0.4s, v2.4h, v3.4h
	smlal2 v1.4s, v2.8h, v3.8h
	ret

by_lane:
	fmla v0.4s, v1.4s, v2.s[2]
	ret

distances:
	uabal v0.8h, v1.8b, v2.8b
	ret

count:
	cmgt v1.4s, v2.4s, v1.4s
	sub v0.4s, v0.4s, v1.4s
	ret

scale:
	mov w2, #4096
	add x15, x2, #0
	mov w14, #0
	movi v31.4s, #63, lsl #24
.L0:
	ldr q0, [x1, x14]
	fmul v0.4s, v0.4s, v31.4s
	str q0, [x0, x14]
	add x14, x14, #16
	cmp x14, x15
	b.ne .L0
	ret

column:
	add x14, x0, x1, lsl #2
	add x15, x14, x2, lsl #10
	movi v0.2d, #0x0
.L1:
	ldp q1, q2, [x14, #0]
	add v0.4s, v0.4s, v1.4s
	add v0.4s, v0.4s, v2.4s
	add x14, x14, #1024
	cmp x14, x15
	b.ne .L1
	ret
