extracts:
	jr $ra
	ext $v0, $a0, 7, 8

clears:
	ins $a0, $zero, 0, 4
	jr $ra
	move $v0, $a0

extends:
	lb $v0, 0($a0)
	seh $v1, $a1
	jr $ra
	addu $v0, $v0, $v1

rotates:
	wsbh $v0, $a0
	rotr $v0, $v0, 16
	jr $ra
	rotr $v0, $v0, 27
