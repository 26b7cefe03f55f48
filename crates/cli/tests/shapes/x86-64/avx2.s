scaled:
	vbroadcastss (%rdi), %ymm2
	vfmadd213ps %ymm1, %ymm2, %ymm0
	ret

widen_and_call:
	vpmovzxbd (%rdi), %ymm1
	vpsllvd %ymm0, %ymm1, %ymm0
	vmovups %ymm0, (%rsi)
	vzeroupper
	{disp32} jmp other@PLT

matches:
	vpcmpeqb (%rdi), %ymm0, %ymm0
	vpmovmskb %ymm0, %eax
	vzeroupper
	ret

distances:
	vmovq (%rdi), %xmm1
	vmovq (%rsi), %xmm2
	vpsadbw %xmm2, %xmm1, %xmm1
	vpaddd %ymm1, %ymm0, %ymm1
	vextracti128 $1, %ymm1, %xmm2
	vpaddd %xmm2, %xmm1, %xmm1
	vpshufd $238, %xmm1, %xmm2
	vpaddd %xmm2, %xmm1, %xmm1
	vpshufd $229, %xmm1, %xmm2
	vpaddd %xmm2, %xmm1, %xmm1
	vmovd %xmm1, %eax
	movl %eax, (%rdx)
	ret

row:
	shlq $10, %rsi
	leaq (%rdi,%rsi,1), %r11
	xorl %r10d, %r10d
	vxorps %xmm15, %xmm15, %xmm15
.L0:
	vmovups %ymm15, (%r11,%r10,4)
	addq $8, %r10
	cmpq $256, %r10
	jne .L0
	vzeroupper
	ret
