multiply_accumulate:
	umlal v0.8h, v1.8b, v2.8b
	ret

interleave:
	zip2 v0.4s, v1.4s, v0.4s
	ret

largest:
	umaxv h0, v0.8h
	umov w0, v0.h[0]
	ret
