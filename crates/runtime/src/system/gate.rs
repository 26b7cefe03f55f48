//! The way into a sandbox, and the one way out of it.
//!
//! Confined code calls the gate like a function of two words. The gate jumps through the thread's [`Context`] to
//! `from_program`, which changes to the host's stack. The way back clears every register that the host may have left
//! something in, and masks the return address. The program can jump to any place in the gate that a branch may reach.

use std::cell::Cell;
use std::io;
#[cfg(not(any(target_arch = "x86", target_arch = "mips")))]
use std::{arch::naked_asm, mem::offset_of};

/// Does what a program asks for, and gives the result.
pub type Serve = extern "C" fn(u32, u32) -> u64;

/// What a thread's reserved register points to. The program can reach only the thread pointer.
#[repr(C)]
pub struct Context {
    #[cfg(target_pointer_width = "64")]
    unused: [u64; 2],
    thread_pointer: Cell<u64>,
    from_program: usize,
    serve: Serve,
    host_stack: Cell<usize>,
    /// Not 0 if the processor has more registers than its machine's baseline.
    has_more_registers: usize,
}

impl Context {
    pub fn new(serve: Serve, thread_pointer: u32) -> Self {
        Self {
            #[cfg(target_pointer_width = "64")]
            unused: [0; 2],
            thread_pointer: Cell::new(thread_pointer.into()),
            from_program: machine::from_program as *const () as usize,
            serve,
            host_stack: Cell::new(0),
            has_more_registers: machine::has_more_registers().into(),
        }
    }

    pub fn thread_pointer(&self) -> u32 {
        self.thread_pointer.get() as u32
    }

    pub fn set_thread_pointer(&self, pointer: u32) {
        self.thread_pointer.set(pointer.into());
    }
}

pub use machine::gate;

/// Lets this thread run the code of the sandbox at `base`.
pub fn prepare_for_sandbox(_base: usize) -> io::Result<()> {
    const ONLY_ASK: libc::c_ulong = 0xffff_ffff;
    // SAFETY: it changes nothing.
    let personality = unsafe { libc::personality(ONLY_ASK) };
    if personality != -1 && personality & libc::READ_IMPLIES_EXEC != 0 {
        return Err(io::Error::other("no program can be confined while the personality READ_IMPLIES_EXEC is set"));
    }
    super::block_host_signals();
    #[cfg(target_arch = "x86_64")]
    {
        const SET_GS: libc::c_int = 0x1001;
        // SAFETY: nothing of the host uses that segment.
        if unsafe { libc::syscall(libc::SYS_arch_prctl, SET_GS, _base) } != 0 {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(())
}

/// Jumps to the confined `function`, with `argument`, on the aligned stack below `top`. It must never return.
///
/// # Safety
///
/// All code at `base` must be valid, the bytes just below `top` must lie in its region, and the thread must be prepared.
pub unsafe fn enter(context: &Context, base: usize, function: u32, top: u32, argument: u64) -> ! {
    // SAFETY: the caller vouches for it.
    unsafe { machine::enter(context, &[base, base + top as usize, function as usize], argument) }
}

#[cfg(target_arch = "x86_64")]
mod machine {
    use super::*;

    /// What `xrstor` and `fxrstor` take for zeros in all registers, and the usual control words.
    #[repr(C, align(64))]
    struct Clean([u32; 1024]);

    static CLEAN: Clean = {
        let mut words = [0; 1024];
        (words[0], words[6]) = (0x37f, 0x1f80);
        Clean(words)
    };
    /// The registers of x87, SSE, AVX and AVX-512.
    const COMPONENTS: u32 = 0xe7;

    pub fn has_more_registers() -> bool {
        std::arch::is_x86_feature_detected!("avx")
    }

    /// `pop %r11; jmp *from_program(%r15)`
    pub fn gate() -> Vec<u8> {
        vec![0x41, 0x5b, 0x41, 0xff, 0x67, offset_of!(Context, from_program) as u8]
    }

    #[unsafe(naked)]
    pub unsafe extern "C" fn enter(context: &Context, base_stack_and_function: &[usize; 3], argument: u64) -> ! {
        naked_asm!(
            "mov r15, rdi
             and rsp, -16
             mov [r15 + {host_stack}], rsp
             mov r14, [rsi]
             mov rdi, [rsi + 8]
             sub rdi, 8
             mov r11, [rsi + 16]
             mov rax, rdx
             xor ebx, ebx; xor ebp, ebp; xor r12d, r12d; xor r13d, r13d
             jmp {to_program}",
            host_stack = const offset_of!(Context, host_stack),
            to_program = sym to_program,
        )
    }

    #[unsafe(naked)]
    pub unsafe extern "C" fn from_program() {
        naked_asm!(
            "mov rax, rsp
             mov rsp, [r15 + {host_stack}]
             push rax
             push r11
             cld
             fninit
             ldmxcsr [rip + {clean} + 24]
             call [r15 + {serve}]
             pop r11
             pop rdi
             jmp {to_program}",
            host_stack = const offset_of!(Context, host_stack),
            serve = const offset_of!(Context, serve),
            clean = sym CLEAN,
            to_program = sym to_program,
        )
    }

    /// Goes to r11 with the stack rdi, and with rax as both result and argument.
    #[unsafe(naked)]
    unsafe extern "C" fn to_program() {
        naked_asm!(
            "mov rsp, rdi
             mov rdi, rax
             mov eax, {components}
             xor edx, edx
             cmp [r15 + {has_more_registers}], rdx
             je 2f
             xrstor [rip + {clean}]
             jmp 3f
             2: fxrstor [rip + {clean}]
             3: mov rax, rdi
             xor ecx, ecx; xor esi, esi; xor r8d, r8d; xor r9d, r9d; xor r10d, r10d
             and r11d, -32
             add r11, r14
             jmp r11",
            components = const COMPONENTS,
            has_more_registers = const offset_of!(Context, has_more_registers),
            clean = sym CLEAN,
        )
    }
}

#[cfg(target_arch = "aarch64")]
mod machine {
    use super::*;

    pub fn has_more_registers() -> bool {
        false
    }

    /// `mov w10, w30; ldr x30, [x25, from_program]; br x30`. Wherever the program enters, x30 is in its region.
    pub fn gate() -> Vec<u8> {
        let load = 0xf940_033e | (offset_of!(Context, from_program) as u32 / 8) << 10;
        [0x2a1e_03ea, load, 0xd61f_03c0].map(u32::to_le_bytes).concat()
    }

    #[unsafe(naked)]
    pub unsafe extern "C" fn enter(context: &Context, base_stack_and_function: &[usize; 3], argument: u64) -> ! {
        naked_asm!(
            r"mov x25, x0
              mov x9, sp
              str x9, [x25, {host_stack}]
              ldp x27, x9, [x1]
              ldr x10, [x1, 16]
              mov x28, x27
              mov x0, x2
              .irp n, 19, 20, 21, 22, 23, 24, 26, 29
              mov x\n, 0
              .endr
              .irp n, 8, 9, 10, 11, 12, 13, 14, 15
              fmov d\n, xzr
              .endr
              b {to_program}",
            host_stack = const offset_of!(Context, host_stack),
            to_program = sym to_program,
        )
    }

    #[unsafe(naked)]
    pub unsafe extern "C" fn from_program() {
        naked_asm!(
            "mov x9, sp
             ldr x11, [x25, {host_stack}]
             mov sp, x11
             stp x9, x10, [sp, -16]!
             msr fpcr, xzr
             ldr x11, [x25, {serve}]
             blr x11
             ldp x9, x10, [sp]
             b {to_program}",
            host_stack = const offset_of!(Context, host_stack),
            serve = const offset_of!(Context, serve),
            to_program = sym to_program,
        )
    }

    /// Goes to w10 with the stack x9, and keeps x0. Only the low halves of v8 to v15 are the program's.
    #[unsafe(naked)]
    unsafe extern "C" fn to_program() {
        naked_asm!(
            r"mov sp, x9
              add x30, x27, w10, uxtw
              .irp n, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18
              mov x\n, 0
              .endr
              .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
              fmov d\n, xzr
              .endr
              .irp n, 8, 9, 10, 11, 12, 13, 14, 15
              fmov d\n, d\n
              .endr
              ret"
        )
    }
}

#[cfg(target_arch = "arm")]
mod machine {
    use super::*;

    pub fn has_more_registers() -> bool {
        const HAS_32_DOUBLES: libc::c_ulong = 1 << 19;
        // SAFETY: it only reads.
        unsafe { libc::getauxval(libc::AT_HWCAP) & HAS_32_DOUBLES != 0 }
    }

    /// `ldr pc, [r9, from_program]`
    pub fn gate() -> Vec<u8> {
        (0xe599_f000 | offset_of!(Context, from_program) as u32).to_le_bytes().into()
    }

    #[unsafe(naked)]
    pub unsafe extern "C" fn enter(context: &Context, base_stack_and_function: &[usize; 3], argument: u64) -> ! {
        naked_asm!(
            r".fpu vfpv3-d16
              mov r9, r0
              mov r0, sp
              str r0, [r9, #{host_stack}]
              ldr r12, [r1, #4]
              ldr lr, [r1, #8]
              mov r0, r2
              mov r1, r3
              .irp n, 4, 5, 6, 7, 8, 10, 11
              mov r\n, #0
              .endr
              .irp n, 8, 9, 10, 11, 12, 13, 14, 15
              vmov d\n, r4, r4
              .endr
              b {to_program}",
            host_stack = const offset_of!(Context, host_stack),
            to_program = sym to_program,
        )
    }

    #[unsafe(naked)]
    pub unsafe extern "C" fn from_program() {
        naked_asm!(
            ".fpu vfpv3-d16
             mov r12, sp
             ldr r2, [r9, #{host_stack}]
             mov sp, r2
             push {{r12, lr}}
             mov r2, #0
             vmsr fpscr, r2
             ldr r2, [r9, #{serve}]
             blx r2
             pop {{r12, lr}}
             b {to_program}",
            host_stack = const offset_of!(Context, host_stack),
            serve = const offset_of!(Context, serve),
            to_program = sym to_program,
        )
    }

    /// Goes to lr with the stack r12, and keeps r0 and r1.
    #[unsafe(naked)]
    unsafe extern "C" fn to_program() {
        naked_asm!(
            r".fpu vfpv3
              mov sp, r12
              mov r2, #0
              .irp n, 0, 1, 2, 3, 4, 5, 6, 7
              vmov d\n, r2, r2
              .endr
              ldr r3, [r9, #{has_more_registers}]
              cmp r3, #0
              beq 2f
              .irp n, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31
              vmov d\n, r2, r2
              .endr
              2: mov r3, #0
              bic lr, lr, #0xc000000f
              bx lr
              .fpu vfpv3-d16",
            has_more_registers = const offset_of!(Context, has_more_registers),
        )
    }
}

/// These have no sandbox, so only the thread pointer is of use.
#[cfg(any(target_arch = "x86", target_arch = "mips"))]
mod machine {
    pub fn has_more_registers() -> bool {
        false
    }

    pub fn gate() -> Vec<u8> {
        from_program()
    }

    pub unsafe fn enter(_: &super::Context, _: &[usize; 3], _: u64) -> ! {
        from_program()
    }

    pub fn from_program() -> ! {
        unreachable!("no code is valid on a machine without a sandbox")
    }
}
