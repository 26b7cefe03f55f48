calls_twice:
	lui $gp, %hi(_gp_disp)
	addiu $gp, $gp, %lo(_gp_disp)
	addu $gp, $gp, $t9
	addiu $sp, $sp, -32
	sw $ra, 28($sp)
	sw $gp, 16($sp)
	mfc1 $a2, $f12
	mfhc1 $a3, $f12
	lw $t9, %call16(takes)($gp)
	jalr $t9
	addiu $a0, $zero, 1
	lw $gp, 16($sp)
	addiu $a0, $zero, 2
	addiu $a2, $zero, 0
	lw $t9, %call16(takes)($gp)
	jalr $t9
	addiu $a3, $zero, 0
	lw $ra, 28($sp)
	jr $ra
	addiu $sp, $sp, 32

local:
	jr $ra
	addiu $v0, $a0, 1

jumps:
	lui $gp, %hi(_gp_disp)
	addiu $gp, $gp, %lo(_gp_disp)
	addu $gp, $gp, $t9
	lw $t9, %got(local)($gp)
	addiu $t9, $t9, %lo(local)
	jr $t9
	addiu $a0, $zero, 4
