any:
	cmeq v0.16b, v0.16b, v1.16b
	umaxp v0.4s, v0.4s, v0.4s
	umov x0, v0.d[0]
	cmp x0, #0
	cset w0, ne
	ret

all:
	cmgt v0.4h, v0.4h, v1.4h
	umov x0, v0.d[0]
	cmn x0, #1
	cset w0, eq
	ret

choose:
	bsl v0.16b, v1.16b, v2.16b
	ret
