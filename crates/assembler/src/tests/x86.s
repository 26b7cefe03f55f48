# Branches, padding and prefixes, at both widths.
1:  jmp 1b
    jz 2f
    .skip 125
    jmp 3f
2:  .skip 127, 0x90
3:  jnz 2b
    jmp 4f
    jc 5f
    .skip 124
4:  nop
    .skip 3
5:  loop 5b
    jecxz 5b
    call 1b

    .globl global
    .weak feeble
global: feeble: local:
    jmp global; jmp feeble; jmp local; jmp outside; jne outside; jmp global@PLT
    call global; call local; call outside; call outside@PLT; call elsewhere; jmp elsewhere
    .pushsection .text.cold, "ax"
    nop
elsewhere: ret
    .popsection

    .irp count, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 15, 20, 21, 22, 40, 87, 88, 129, 130, 200
    .p2align 8, 0xcc
    .skip 256 - \count
    .p2align 8
    .endr
    nop
    .balign 16, 0x90
    .nops 9

    lock; incl (%eax)
    lock cmpxchg %ecx, %fs:4(%edx)
    rep; nop
    rep stosb
    repne scasb
    rep movsw
    movl %ds:(%eax), %eax; movl %ss:(%ebp), %eax; movl %ds:(%ebp), %eax; movl %gs:0x14, %eax
    inb (%dx), %al; bt $3, (%eax); cvtsi2sd (%eax), %xmm0
    addl $0xffffffff, %eax; addw $0xff80, %bx; andb $~1, %cl
    movl $(2f - 1f), %eax; addl $size, %ebx; movb $size, %al; movl size(%eax), %eax
1:  movl (4 + 4)(%eax), %eax; movl (,%eax,2), %eax; movl (%eax,%ebx,), %eax
2:  MOVL %EAX, %EBX
    size = 12

    .intel_syntax noprefix
    mov eax, [ebx + 4 * ecx + 8]
    mov eax, 8[ebx][ecx * 2]
    mov eax, [ebx - 2 * 4 + (1 + 2)]
    mov eax, [-4 + ebx + esp]
    mov eax, [ebx + (ecx * 8)]
    mov eax, [(2 * ecx + 4) + (ebx)]
    mov ecx, dword ptr fs:[0x28]
    mov ecx, gs:0x14
    mov ecx, outside
    mov ecx, offset outside
    add byte ptr [outside + 3], 0x7f
    lea ecx, [outside + ebx]
    jmp short 1f
1:  call outside
    fsub st(1), st
    rep movsd
    .att_syntax
