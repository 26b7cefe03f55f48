fused:
	vfma.f64 d2, d0, d1
	vmov.f64 d0, d2
	bx lr

rounded_twice:
	vmla.f64 d2, d0, d1
	vmov.f64 d0, d2
	bx lr
