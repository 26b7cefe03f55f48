//! What differs between the machines: the one signature of all functions, the catching of exceptions, and frames.

use subzero_image::wasm::{Header, Place, Shared};

use super::calls;
use super::store::WORD_BYTES;

const COUNTS: (usize, usize) = Place::counts(WORD_BYTES as u32);

/// The arguments after the context. Those that a function does not take hold anything.
#[derive(Default)]
pub struct Registers {
    pub words: [usize; COUNTS.0],
    pub floats: [f64; COUNTS.1],
}

macro_rules! signature {
    ($($word:ident)*; $($float:ident)*) => {
        /// Calls the [`Header::Target`] of `context`. It returns also if that throws.
        pub unsafe fn enter(context: usize, registers: &Registers) -> u64 {
            type Function = unsafe extern "C" fn(context: usize, $($word: usize,)* $($float: f64,)*) -> u64;
            let Registers { words: [$($word),*], floats: [$($float),*] } = *registers;
            // SAFETY: it passes these on, and the caller vouches for them.
            unsafe { std::mem::transmute::<*const (), Function>(try_call as *const ())(context, $($word,)* $($float,)*) }
        }

        /// The code of every host function.
        pub unsafe extern "C" fn call_host(context: usize, $($word: usize,)* $($float: f64,)*) -> u64 {
            let registers = Registers { words: [$($word),*], floats: [$($float),*] };
            // SAFETY: its record has this context, and the caller has checked its type.
            unsafe { calls::in_host(context, &|store| calls::call_host(store, context, &registers)) }
        }
    };
}

#[cfg(target_pointer_width = "64")]
signature!(a b c d e; f0 f1 f2 f3 f4 f5 f6 f7);
#[cfg(target_pointer_width = "32")]
signature!(a b c;);

// The instructions below spell these out.
const _: () =
    assert!(Header::Shared as u32 == 1 && Header::Target as u32 == 4 && Shared::Handler as u32 == 0);

/// Defines both functions. `call` saves the registers and the last handler, in a frame like those of generated code, and
/// makes that the handler. It and `resume` leave the shared words in one preserved register, for `restore`.
#[cfg(target_os = "linux")]
macro_rules! define {
    (call: $call:literal, resume: $resume:literal, restore: $restore:literal) => {
        /// See [`Header::TryCall`].
        #[unsafe(naked)]
        pub unsafe extern "C" fn try_call() {
            std::arch::naked_asm!($call, $restore)
        }

        /// See [`Shared::Unwind`].
        #[unsafe(naked)]
        pub unsafe extern "C" fn unwind(context: usize) -> ! {
            std::arch::naked_asm!($resume, $restore)
        }
    };
}

cfg_select! {
    not(target_os = "linux") => {
        pub unsafe extern "C" fn try_call() {
            unreachable!("no store can be made here")
        }

        pub unsafe extern "C" fn unwind(_: usize) -> ! {
            unreachable!("no store can be made here")
        }
    }
    target_arch = "x86_64" => {
        define! {
            call: "push rbp; mov rbp, rsp; push rbx; push r12; push r13; push r14; push r15
                   mov rbx, [rdi - 8]
                   push qword ptr [rbx]
                   mov [rbx], rsp
                   call qword ptr [rdi - 32]",
            resume: "mov rbx, [rdi - 8]; mov rsp, [rbx]",
            restore: "pop qword ptr [rbx]; pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp; ret"
        }
    }
    target_arch = "x86" => {
        define! {
            call: "push ebp; mov ebp, esp; push ebx; push esi; push edi
                   mov eax, [ebp + 8]
                   mov ebx, [eax - 4]
                   push dword ptr [ebx]
                   mov [ebx], esp
                   sub esp, 8
                   push dword ptr [ebp + 20]; push dword ptr [ebp + 16]; push dword ptr [ebp + 12]; push eax
                   call dword ptr [eax - 16]
                   add esp, 24",
            resume: "mov eax, [esp + 4]; mov ebx, [eax - 4]; mov esp, [ebx]",
            restore: "pop dword ptr [ebx]; pop edi; pop esi; pop ebx; pop ebp; ret"
        }
    }
    target_arch = "aarch64" => {
        define! {
            call: "stp x29, x30, [sp, #-176]!
                   mov x29, sp
                   stp x19, x20, [sp, #16]; stp x21, x22, [sp, #32]; stp x23, x24, [sp, #48]
                   stp x25, x26, [sp, #64]; stp x27, x28, [sp, #80]
                   stp d8, d9, [sp, #96]; stp d10, d11, [sp, #112]; stp d12, d13, [sp, #128]; stp d14, d15, [sp, #144]
                   ldur x19, [x0, #-8]
                   ldr x9, [x19]
                   str x9, [sp, #160]
                   str x29, [x19]
                   ldur x9, [x0, #-32]
                   blr x9",
            resume: "ldur x19, [x0, #-8]; ldr x9, [x19]; mov sp, x9",
            restore: "ldr x9, [sp, #160]
                      str x9, [x19]
                      ldp d14, d15, [sp, #144]; ldp d12, d13, [sp, #128]; ldp d10, d11, [sp, #112]; ldp d8, d9, [sp, #96]
                      ldp x27, x28, [sp, #80]; ldp x25, x26, [sp, #64]
                      ldp x23, x24, [sp, #48]; ldp x21, x22, [sp, #32]; ldp x19, x20, [sp, #16]
                      ldp x29, x30, [sp], #176
                      ret"
        }
    }
    target_arch = "arm" => {
        define! {
            call: ".fpu vfpv3-d16
                   push {{r4-r11, lr}}
                   add r11, sp, #28
                   vpush {{d8-d15}}
                   ldr r4, [r0, #-4]
                   ldr r5, [r4]
                   push {{r5}}
                   mov r5, sp
                   str r5, [r4]
                   ldr r12, [r0, #-16]
                   blx r12",
            resume: ".fpu vfpv3-d16
                     ldr r4, [r0, #-4]; ldr r5, [r4]; mov sp, r5",
            restore: "pop {{r5}}; str r5, [r4]; vpop {{d8-d15}}; pop {{r4-r11, pc}}"
        }
    }
    target_arch = "mips" => {
        // The assembler fills the delay slots. The lowest 16 bytes are the callee's.
        define! {
            call: ".set reorder
                   addiu $sp, $sp, -112
                   sw $31, 108($sp); sw $30, 104($sp); sw $28, 52($sp)
                   sw $16, 20($sp); sw $17, 24($sp); sw $18, 28($sp); sw $19, 32($sp)
                   sw $20, 36($sp); sw $21, 40($sp); sw $22, 44($sp); sw $23, 48($sp)
                   sdc1 $f20, 56($sp); sdc1 $f22, 64($sp); sdc1 $f24, 72($sp)
                   sdc1 $f26, 80($sp); sdc1 $f28, 88($sp); sdc1 $f30, 96($sp)
                   addiu $30, $sp, 112
                   lw $16, -4($4); lw $8, 0($16); sw $8, 16($sp); sw $sp, 0($16)
                   lw $25, -16($4)
                   jalr $25",
            resume: ".set reorder
                     lw $16, -4($4); lw $sp, 0($16)",
            restore: "lw $8, 16($sp); sw $8, 0($16)
                      ldc1 $f20, 56($sp); ldc1 $f22, 64($sp); ldc1 $f24, 72($sp)
                      ldc1 $f26, 80($sp); ldc1 $f28, 88($sp); ldc1 $f30, 96($sp)
                      lw $16, 20($sp); lw $17, 24($sp); lw $18, 28($sp); lw $19, 32($sp)
                      lw $20, 36($sp); lw $21, 40($sp); lw $22, 44($sp); lw $23, 48($sp)
                      lw $31, 108($sp); lw $30, 104($sp); lw $28, 52($sp)
                      addiu $sp, $sp, 112
                      jr $31"
        }
    }
}

/// The number in the instruction at `address`, if that is a numbered trap. The instruction must be readable.
pub unsafe fn trap_number(address: usize) -> Option<u8> {
    // The bits of the instruction with the number 0, and where the number lies. x86-64 has a prefix before them.
    let (bits, shift): (u32, u32) = cfg_select! {
        any(target_arch = "x86_64", target_arch = "x86") => (0x0040_b90f, 24),
        target_arch = "aarch64" => (0xd42a_a000, 5),
        target_arch = "arm" => (0xe7f5_50f0, 0),
        _ => (0x0000_4034, 6),
    };
    // SAFETY: the caller vouches for it, and the pages of constants follow those of code.
    let word =
        unsafe { ((address + usize::from(cfg!(target_arch = "x86_64"))) as *const u32).read_unaligned() };
    (word & !(15 << shift) == bits).then_some((word >> shift & 15) as u8)
}

/// The frame pointer of the function that has called the one with `frame`, and the address that it goes on at. `link` is
/// the one that the link register has. `read` gives a word of the stack.
pub fn caller(frame: usize, link: usize, read: &dyn Fn(usize) -> Option<usize>) -> Option<(usize, usize)> {
    if !cfg!(target_arch = "mips") {
        return read(frame).zip(read(frame.wrapping_add(WORD_BYTES)));
    }
    // Up to six doubles come first, and a function that calls nothing saves no return address.
    (1..=14).find_map(|words| {
        let place = frame.wrapping_sub(words * WORD_BYTES);
        let outer = read(place).filter(|&outer| outer > frame && read(outer - WORD_BYTES).is_some())?;
        Some((outer, if words % 2 == 0 { read(place + WORD_BYTES)? } else { link }))
    })
}
