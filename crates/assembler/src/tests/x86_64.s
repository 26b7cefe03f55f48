# Relocations and frames of x86-64.
    leaq outside(%rip), %rax; leaq here+4(%rip), %rax; movq 8(%rip), %rax
here:
    cmpl $1, outside(%rip); movl $1000, outside+4(%rip); pshufd $1, here(%rip), %xmm0
    movq outside@GOTPCREL(%rip), %rax; movl outside@GOTPCREL(%rip), %eax; call *outside@GOTPCREL(%rip)
    pushq outside@GOTPCREL(%rip); addq outside@GOTPCREL(%rip), %r9
    movl $outside, %eax; movq $outside, %rax; movabsq $outside, %rax; pushq $outside; movq $0x123456789, %rax
    movq outside(,%rax,8), %rax; leal outside(%rax), %eax; jmp *outside(,%rax,8); notrack jmp *%rax
    leaq _GLOBAL_OFFSET_TABLE_(%rip), %rbx; movabsq $outside@GOTOFF, %rax
    movq counter@gottpoff(%rip), %rax; movl %fs:counter@tpoff, %eax; leaq counter@tlsld(%rip), %rdi
    data16 leaq counter@tlsgd(%rip), %rdi; .value 0x6666; rex64; call __tls_get_addr@PLT
    xchgq %rbx, %rbx; xchgl %eax, %eax; xchgq %rax, %rax; xchgw %ax, %ax; rolq $3, %rdi
    .quad here - ., outside - .

    .intel_syntax noprefix
    lea rax, [rip + outside]
    lea rax, outside[rip]
    call qword ptr [rip + outside@GOTPCREL]
    mov rax, qword ptr fs:[counter@tpoff]
    .att_syntax

    .type first, @function
first:
    .cfi_startproc
    pushq %rbp
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset %rbp, 0
    movq %rsp, %rbp
    .cfi_def_cfa_register rbp
    .cfi_remember_state
    .skip 70
    .cfi_def_cfa 7, 8
    .cfi_restore %rbp, %rbx
    .skip 300
    .cfi_restore_state
    .cfi_offset %r12, 24
    .cfi_register %rip, %rdx
    .cfi_same_value %r15
    .cfi_escape 0x2e, 16
    ret
    .cfi_endproc
    .size first, . - first

    .cfi_startproc
    .cfi_personality 0x9b, personality
    .cfi_lsda 0x1b, outside
    .cfi_undefined %rip
    nop
    .cfi_def_cfa_offset 16
    .cfi_endproc
    .cfi_startproc simple
    .cfi_signal_frame
    syscall
    .cfi_endproc
    .cfi_startproc
    ret
    .cfi_endproc
