zero_unless_less:
	slt $v0, $a0, $a1
	movz $a2, $zero, $v0
	jr $ra
	move $v0, $a2

smaller:
	c.olt.d $f12, $f14
	movt.d $f14, $f12, $fcc0
	jr $ra
	mov.d $f0, $f14

clears_if_negative:
	bgez $a0, .L0
	nop
	sw $zero, 0($a1)
.L0:
	jr $ra
	nop
