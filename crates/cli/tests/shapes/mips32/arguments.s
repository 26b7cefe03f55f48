two_leading_floats:
	jr $ra
	mov.d $f0, $f14

after_an_integer:
	mtc1 $a2, $f0
	jr $ra
	mthc1 $a3, $f0

even_pair:
	move $v0, $a2
	jr $ra
	move $v1, $a3

after_an_even_vector:
	jr $ra
	lw $v0, 16($sp)

after_unaligned_lanes:
	jr $ra
	lw $v0, 16($sp)

after_an_unaligned_quad:
	jr $ra
	lw $v0, 20($sp)

fifth_fast:
	jr $ra
	move $v0, $t0
