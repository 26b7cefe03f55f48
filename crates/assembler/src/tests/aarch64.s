// Labels, relocations, pools and frames of AArch64.
    .globl global
global: local:
1:  b 1b; b.ne 2f; cbz x0, 2f; tbnz w1, #3, 1b; adr x0, 2f + 1; ldr x1, 2f
2:  bl local; bl global; b outside; b.eq outside; tbz x0, #40, outside; adr x0, outside; ldr w0, outside
    adrp x0, local; add x0, x0, :lo12:local; ldrb w0, [x0, #:lo12:outside]; str q0, [x0, :lo12:outside + 16]
    adrp x0, :got:outside; ldr x0, [x0, :got_lo12:outside]
    movz x0, #:abs_g3:outside; movk x0, #:abs_g0_nc:outside
    add x0, x0, #:tprel_hi12:counter, lsl #12; add x0, x0, #:tprel_lo12_nc:counter
    adrp x0, :tlsdesc:counter; ldr x1, [x0, :tlsdesc_lo12:counter]; add x0, x0, :tlsdesc_lo12:counter
    .tlsdesccall counter
    blr x1

    mov x0, #(4f - 3f); add x0, x0, size; ldr x0, [sp, #size * 2]
3:  .inst 0xd503201f, 0xd503203f
    .byte 1
    nop
    .p2align 5
4:  mrs x0, S3_3_C4_C2_0; MOV FP, LR; ld1 {v0.4s - v3.4s}, [x0], #64
    size = 12
    pointer .req x9
    ldr pointer, [pointer]
    .unreq pointer

    ldr x0, =0x123456789; ldr w1, =7; ldr x2, =outside; ldr x3, =0x123456789
    .ltorg
    ldr x0, =1
    .xword outside - .

    .cfi_startproc
    .cfi_b_key_frame
    pacibsp
    .cfi_negate_ra_state
    stp x29, x30, [sp, #-32]!
    .cfi_def_cfa_offset 32
    .cfi_offset x29, -32
    .cfi_offset lr, -24
    .cfi_offset d8, -16
    nop
    .cfi_restore d8
    .cfi_undefined x30
    .cfi_def_cfa sp, 0
    .cfi_endproc
