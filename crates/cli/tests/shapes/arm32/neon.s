exact:
	vadd.f32 s0, s0, s2
	vadd.f32 s1, s1, s3
	bx lr

fast:
	vadd.f32 q0, q0, q1
	bx lr

long_product:
	vmlal.s16 q0, d2, d3
	bx lr

window:
	vext.8 q0, q0, q1, #4
	bx lr

zipped:
	vzip.16 q0, q1
	bx lr
