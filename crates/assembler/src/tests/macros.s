# Macros, repetitions and conditions.
    .data
    .macro pair first, second=7
    .byte \first, \second
    .endm
    pair 1, 2
    pair 3
    pair 4 5
    pair second=8, first=1 + 2
    PAIR (1 + 1), "2 * 3"
    .purgem pair

    .macro down from:req, rest:vararg
    .if \from == 0
    .exitm
    .endif
label\@_\from\():
    .byte \rest
    .ascii "\from"
    .endm
    down 0
    down 2, 3, 4
    down 5, 6

    .macro sum count
    .if \count
    sum "(\count-1)"
    .byte \count
    .endif
    .endm
    sum 5

    .set step, 0
    .rept 3
    .rept 2
    .byte step
    .endr
    .set step, step + 1
    .endr
    .rept 0
    .error "never"
    .endr
    .irp name, a, bc, def
    .ascii "\name"
    .irpc digit, 123
    .byte \digit
    .endr
    .endr

    .if 0
    .if 1
    nonsense
    .else
    nonsense
    .endif
    .elseif 2 > 1
    .byte 1
    .else
    .byte 2
    .endif
    .ifdef nothing; .byte 3; .else; .byte 4; .endif
    .ifndef nothing; .byte 5; .endif
    .ifc a, a; .byte 6; .endif
    .ifnc a,b; .byte 7; .endif
    .ifb; .byte 8; .endif
    .ifnb x; .byte 9; .endif
    .ifeqs "a", "a"; .byte 10; .endif
    .iflt -1; .byte 11; .endif
    .ifge -1; .byte 12; .endif
    .ifeq 0; .byte 13; .endif

    .altmacro
    .macro spell number
    .ascii "\number"
    .endm
    .macro compute value
    spell %(value * 2)
    .endm
    compute 21
    .noaltmacro

990: .ifndef _.probe.base
    .pushsection .probe.base, "aG", "progbits", .probe.base, comdat
    .weak _.probe.base
    .hidden _.probe.base
_.probe.base: .space 1
    .size _.probe.base, 1
    .popsection
    .endif
    .dc.a 990b, _.probe.base
