//! Changes of the stack, in each machine's C convention on Linux.

use std::arch::naked_asm;

/// Defines both functions from a machine's instructions. `call` keeps the old stack pointer in a preserved register.
macro_rules! define {
    (save: $save:literal, call: $call:literal, resume: $resume:literal, restore: $restore:literal) => {
        /// Pushes the registers that a call preserves, stores the stack pointer in `saved`, and calls `function` on the
        /// stack below `top`. If that is 0, it stays on this one.
        #[unsafe(naked)]
        pub unsafe extern "C" fn switch(
            argument: *mut (),
            function: unsafe extern "C" fn(*mut ()),
            top: usize,
            saved: *mut usize,
        ) {
            naked_asm!($save, $call, $restore)
        }

        /// Returns from the [`switch`] that has stored `saved`.
        #[unsafe(naked)]
        pub unsafe extern "C" fn resume(saved: usize) -> ! {
            naked_asm!($resume, $restore)
        }
    };
}

#[cfg(target_arch = "x86_64")]
define! {
    save: "push rbp; push rbx; push r12; push r13; push r14; push r15; push rax",
    call: "mov [rcx], rsp
           mov rbx, rsp
           test rdx, rdx
           cmovnz rsp, rdx
           call rsi
           mov rsp, rbx",
    resume: "mov rsp, rdi",
    restore: "pop rax; pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp; ret"
}

#[cfg(target_arch = "x86")]
define! {
    save: "push ebp; push ebx; push esi; push edi",
    call: "mov ebx, esp
           mov eax, [ebx + 32]
           mov [eax], ebx
           mov eax, [ebx + 28]
           test eax, eax
           cmovnz esp, eax
           sub esp, 16
           and esp, -16
           mov eax, [ebx + 20]
           mov [esp], eax
           call dword ptr [ebx + 24]
           mov esp, ebx",
    resume: "mov esp, [esp + 4]",
    restore: "pop edi; pop esi; pop ebx; pop ebp; ret"
}

#[cfg(target_arch = "aarch64")]
define! {
    save: "stp x29, x30, [sp, #-160]!
           stp x19, x20, [sp, #16]; stp x21, x22, [sp, #32]; stp x23, x24, [sp, #48]
           stp x25, x26, [sp, #64]; stp x27, x28, [sp, #80]
           stp d8, d9, [sp, #96]; stp d10, d11, [sp, #112]; stp d12, d13, [sp, #128]; stp d14, d15, [sp, #144]",
    call: "mov x19, sp
           str x19, [x3]
           cmp x2, #0
           csel x2, x2, x19, ne
           mov sp, x2
           blr x1
           mov sp, x19",
    resume: "mov sp, x0",
    restore: "ldp x19, x20, [sp, #16]; ldp x21, x22, [sp, #32]; ldp x23, x24, [sp, #48]
              ldp x25, x26, [sp, #64]; ldp x27, x28, [sp, #80]
              ldp d8, d9, [sp, #96]; ldp d10, d11, [sp, #112]; ldp d12, d13, [sp, #128]; ldp d14, d15, [sp, #144]
              ldp x29, x30, [sp], #160
              ret"
}

#[cfg(target_arch = "arm")]
define! {
    save: ".fpu vfpv3-d16
           push {{r4-r12, lr}}
           vpush {{d8-d15}}",
    call: "mov r4, sp
           str r4, [r3]
           cmp r2, #0
           it ne
           movne sp, r2
           blx r1
           mov sp, r4",
    resume: ".fpu vfpv3-d16
             mov sp, r0",
    restore: "vpop {{d8-d15}}
              pop {{r4-r12, pc}}"
}

// The assembler fills the delay slots. A callee may write the 16 bytes above its stack pointer.
#[cfg(target_arch = "mips")]
define! {
    save: ".set reorder
           addiu $sp, $sp, -96
           sw $16, 0($sp); sw $17, 4($sp); sw $18, 8($sp); sw $19, 12($sp); sw $20, 16($sp); sw $21, 20($sp)
           sw $22, 24($sp); sw $23, 28($sp); sw $28, 32($sp); sw $30, 36($sp); sw $31, 40($sp)
           sdc1 $f20, 48($sp); sdc1 $f22, 56($sp); sdc1 $f24, 64($sp)
           sdc1 $f26, 72($sp); sdc1 $f28, 80($sp); sdc1 $f30, 88($sp)",
    call: "move $16, $sp
           sw $16, 0($7)
           beqz $6, 1f
           move $sp, $6
           1: addiu $sp, $sp, -16
           move $25, $5
           jalr $25
           move $sp, $16",
    resume: ".set reorder
             move $sp, $4",
    restore: "lw $16, 0($sp); lw $17, 4($sp); lw $18, 8($sp); lw $19, 12($sp); lw $20, 16($sp); lw $21, 20($sp)
              lw $22, 24($sp); lw $23, 28($sp); lw $28, 32($sp); lw $30, 36($sp); lw $31, 40($sp)
              ldc1 $f20, 48($sp); ldc1 $f22, 56($sp); ldc1 $f24, 64($sp)
              ldc1 $f26, 72($sp); ldc1 $f28, 80($sp); ldc1 $f30, 88($sp)
              addiu $sp, $sp, 96
              jr $31"
}
