extended:
	add x0, x0, w1, sxtw #3
	ret

shifted_and_complemented:
	bic w0, w0, w1, lsr #7
	ret

repeating_mask:
	and x0, x0, #0xff00ff00ff00ff0
	ret

extract:
	ubfx w0, w0, #7, #5
	ret

insert:
	bfi w0, w1, #8, #4
	ret

long_product:
	smsubl x0, w1, w2, x0
	ret
