variable:
	addiu $sp, $sp, -8
	sw $a0, 0($sp)
	lw $v0, 0($sp)
	addiu $v0, $v0, 5
	jr $ra
	addiu $sp, $sp, 8

across_blocks:
	lui $gp, %hi(_gp_disp)
	addiu $gp, $gp, %lo(_gp_disp)
	addu $gp, $gp, $t9
	addiu $sp, $sp, -40
	sw $ra, 36($sp)
	sw $gp, 16($sp)
	move $v1, $a1
	lw $a0, 8($a0)
	slt $v0, $a0, $v1
	bne $v0, $zero, .L0
	nop
	sw $v1, 24($sp)
	b .L1
	nop
.L0:
	lw $t9, %call16(next)($gp)
	jalr $t9
	nop
	lw $gp, 16($sp)
	sw $v0, 24($sp)
.L1:
	lw $v0, 24($sp)
	lw $ra, 36($sp)
	jr $ra
	addiu $sp, $sp, 40
