# Relocations and frames of x86-32.
    .cfi_startproc
    call 1f
    .cfi_adjust_cfa_offset 4
1:  popl %ebx
    .cfi_adjust_cfa_offset -4
    .cfi_offset %ebx, -8
    addl $_GLOBAL_OFFSET_TABLE_ + [. - 1b], %ebx
    addl $_GLOBAL_OFFSET_TABLE_, %eax
    movl outside@GOT(%ebx), %eax; pushl outside@GOT(%ebx); leal 1b@GOTOFF(%ebx), %eax
    movl outside, %eax; movl %eax, outside+4; movl $outside - 1b, %ecx; call *%gs:0x10; int $0x80
    movl %gs:counter@ntpoff, %eax; movl counter@gotntpoff(%ebx), %eax; leal counter@tlsgd(,%ebx,1), %eax
    movl 0xfffffff0(%eax), %eax; pushl $0xffffffff
    .cfi_endproc
