//! The exceptions that generated code raises. The C library's `longjmp` would run the cleanups of the frames that it
//! leaves, so this has a pair of its own.

use std::arch::naked_asm;
use std::ffi::c_int;

use crate::jit::traps::{self, Cause, JumpBuffer};

const BREAKPOINT: u32 = 0x8000_0003;
const ACCESS_VIOLATION: u32 = 0xc000_0005;
const IN_PAGE_ERROR: u32 = 0xc000_0006;
const ILLEGAL_INSTRUCTION: u32 = 0xc000_001d;
const DIVISION_BY_ZERO: u32 = 0xc000_0094;
const INTEGER_OVERFLOW: u32 = 0xc000_0095;
const PRIVILEGED_INSTRUCTION: u32 = 0xc000_0096;
const STACK_OVERFLOW: u32 = 0xc000_00fd;

/// The words of a `CONTEXT` that hold these registers.
const RCX: usize = 16;
const RIP: usize = 31;

#[repr(C)]
struct Record {
    code: u32,
    flags: u32,
    cause: usize,
    instruction: usize,
    count: u32,
    /// For an access: its kind, and its address.
    details: [usize; 15],
}

#[repr(C)]
struct Exception {
    record: *const Record,
    context: *mut usize,
}

#[link(name = "kernel32")]
unsafe extern "system" {
    fn AddVectoredExceptionHandler(
        is_first: u32,
        handler: unsafe extern "system" fn(&Exception) -> i32,
    ) -> usize;
}

unsafe extern "C" {
    fn _resetstkoflw() -> c_int;
}

thread_local!(static HAS_OVERFLOWED: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });

pub fn install() {
    // SAFETY: the handler has the signature that the system asks for.
    unsafe { AddVectoredExceptionHandler(1, handle) };
}

unsafe extern "system" fn handle(&Exception { record, context }: &Exception) -> i32 {
    const SEARCH_ON: i32 = 0;
    const GO_ON: i32 = -1;
    // SAFETY: the system passes both structs.
    unsafe {
        let cause = match (*record).code {
            BREAKPOINT | ILLEGAL_INSTRUCTION | PRIVILEGED_INSTRUCTION => Cause::Instruction,
            DIVISION_BY_ZERO | INTEGER_OVERFLOW => Cause::Arithmetic,
            ACCESS_VIOLATION | IN_PAGE_ERROR | STACK_OVERFLOW => Cause::Access((*record).details[1]),
            _ => return SEARCH_ON,
        };
        let Some(buffer) = traps::claim(cause, (*record).instruction) else { return SEARCH_ON };
        HAS_OVERFLOWED.set((*record).code == STACK_OVERFLOW);
        (*context.add(RCX), *context.add(RIP)) = (buffer as usize, long_jump as *const () as usize);
    }
    GO_ON
}

/// Readies the thread for the next fault.
pub fn recover() {
    if HAS_OVERFLOWED.take() {
        // SAFETY: the frames near the stack's end are gone, so its guard page can come back.
        unsafe { _resetstkoflw() };
    }
}

/// Lines that move all that a call preserves, but the stack pointer, to or from the buffer in rcx.
macro_rules! each_register {
    ($word:literal, $vector:literal) => {
        concat!(
            ".set .Loffset, 16\n.irp reg, rbx, rbp, rsi, rdi, r12, r13, r14, r15\n",
            $word,
            "\n.set .Loffset, .Loffset + 8\n.endr\n.irp reg, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n",
            $vector,
            "\n.set .Loffset, .Loffset + 16\n.endr"
        )
    };
}

#[unsafe(naked)]
pub unsafe extern "C" fn set_jump(buffer: *mut JumpBuffer) -> c_int {
    naked_asm!(
        each_register!("mov %\\reg, .Loffset(%rcx)", "movups %xmm\\reg, .Loffset(%rcx)"),
        "mov %rsp, (%rcx)",
        "mov (%rsp), %rax",
        "mov %rax, 8(%rcx)",
        "xor %eax, %eax",
        "ret",
        options(att_syntax),
    )
}

#[unsafe(naked)]
unsafe extern "C" fn long_jump(buffer: *mut JumpBuffer) -> ! {
    naked_asm!(
        each_register!("mov .Loffset(%rcx), %\\reg", "movups .Loffset(%rcx), %xmm\\reg"),
        "mov (%rcx), %rsp",
        "add $8, %rsp",
        "mov $1, %eax",
        "jmp *8(%rcx)",
        options(att_syntax),
    )
}
