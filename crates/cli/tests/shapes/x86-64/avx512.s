add_where_less:
	vpcmpud $1, %zmm1, %zmm0, %k1
	vpaddd %zmm1, %zmm0, %zmm2{%k1}
	vmovaps %zmm2, %zmm0
	ret

matches_in_tail:
	kmovq %rsi, %k1
	vmovdqu8 (%rdi), %zmm1{%k1}{z}
	vpcmpeqb %zmm0, %zmm1, %k1
	kmovq %k1, %rax
	vzeroupper
	ret

narrow:
	vpmovqd %zmm0, %ymm0
	ret
