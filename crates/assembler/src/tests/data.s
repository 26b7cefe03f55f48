# Data, expressions, sections and symbols.
    .data
    .byte 1, -1, 255, 'a, 'b', '\n', 017, 0b101, 0x1F
    .short 1000, -2; .hword 3; .2byte 4; .word 5
    .long 1 + 2 * 3, 1 << 4 + 1, 6 & 3 + 1, -7 / 2, -7 % 3, ~5, !0, !7, 1 | 2 ^ 7, 5 ! 3, (1 + 2) * 3
    .int 1 < 2, 2 <= 1, 3 == 3, 3 != 3, 1 <> 2, 2 > 1, 2 >= 3, 1 && 2, 0 || 0, 1 + 1 == 2 && 1
    .quad -1, 0x123456789abcdef0, -8 >> 1 /* a comment
    over lines */
    .octa 0x0102030405060708090a0b0c0d0e0f10, 7
    .float 1.5, -2e10; .double 0.1

    .ascii "a;b#c", "\t\"\\\101\x41\0"
    .asciz "x", "y"
    .string "/* no comment */"
    .uleb128 0, 127, 128, 624485; .sleb128 -1, 63, 64, -65, -123456
    .zero 3; .skip 2, 7; .space 1
    .fill 2, 4, 0x01020304; .fill 1, 8, -1; .fill 3
    .balign 8, 0xee; .byte 1; .p2align 4,, 3; .byte 2; .p2align 2; .byte 1, 2; .balignw 8, 0x1234; .align 4

start:
    .long end - start, (end - start) / 4, later, 2f - 1f, start - ., outside - ., outside + 8, start + 4
1:  .uleb128 end - start
    .skip (4f - 3f) * 50, 1
2:  .org . + 3, 9
3:  .byte 0, 0, 0
4:  .long 1b - 4b
    .dc.a start
end:
    later = 40 + 2

    .set counter, 1
    .byte counter
    .set counter, counter + 1
    .byte counter
    .equ place, .
    .long place
    .equ place, . + 1
    .long place
    .equiv once, 9

    .section .rodata.str1.1, "aMS", %progbits, 1
.Ltext: .asciz "merged"
    .pushsection .note.example, "", "note"
    .balign 4
    .4byte 992f - 991f
991: .asciz "example"
992: .popsection
    .section .text.grouped, "axG", %progbits, grouped, comdat
    .pushsection .table, "a?"
    .long .Ltext + 1
    .previous
    .byte 0, 0, 0, 0
    .popsection
    .section .init_array, "aw"
    .dc.a outside
    .section "odd name", "awT", %nobits
own: .zero 24

    .data 1
    .byte 11
    .subsection 0
    .byte 12
    .bss
    .zero 100000
    .lcomm small, 3
    .local aligned
    .comm aligned, 8, 32
    .comm common, 40, 8
    .ident "an assembler"

    .data
    .globl exported, "quoted name", undefined
    .weak feeble, missing
    .hidden exported
    .protected feeble
    .type exported, %object
exported: feeble: "quoted name":
    .long exported, feeble, missing, common
    .size exported, . - exported
    .globl alias
    .set alias, exported + 4
    .weakref reference, referred
    .long alias, reference
