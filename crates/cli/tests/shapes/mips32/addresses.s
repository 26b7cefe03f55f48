loads_local:
	lui $gp, %hi(_gp_disp)
	addiu $gp, $gp, %lo(_gp_disp)
	addu $gp, $gp, $t9
	lw $at, %got(local+8)($gp)
	jr $ra
	lw $v0, %lo(local+8)($at)

fills_element:
	sll $v0, $a1, 3
	addu $v0, $a0, $v0
	sw $a2, 0($v0)
	jr $ra
	sw $a2, 4($v0)

copies_unaligned:
	lwl $v0, 3($a1)
	lwr $v0, 0($a1)
	swl $v0, 3($a0)
	jr $ra
	swr $v0, 0($a0)
