//! What the outputs need to know about both widths, and their platforms.

use subzero_assembler::Machine;

use super::registers::{SP, dwarf};
use crate::machine::{
    Architecture, Assembler, Attributes, Isa, ObjectFormat, Platform, StackGuard, System, Unwinding,
};

pub static ARCHITECTURE_64: Architecture = architecture(true);
pub static ARCHITECTURE_32: Architecture = architecture(false);

const fn architecture(is_64: bool) -> Architecture {
    let (isa, address_bytes, return_address) = if is_64 { (Isa::X86_64, 8, 16) } else { (Isa::X86_32, 4, 8) };
    Architecture {
        isa,
        address_bytes,
        nop: &[0x90],
        code_alignment: 1,
        stack_pointer: dwarf(SP, is_64),
        return_address,
        return_address_bytes: address_bytes,
        attributes: |_, _| Attributes::default(),
    }
}

pub const LINUX_64: Platform = Platform { stack_guard: StackGuard::InThread(40), ..Platform::linux(&AS_64) };
pub const LINUX_32: Platform = Platform { stack_guard: StackGuard::InThread(20), ..Platform::linux(&AS_32) };

pub const MINGW: Platform = Platform {
    system: System::MinGw,
    format: ObjectFormat::Coff,
    unwinding: Unwinding::Windows,
    ..Platform::linux(&Assembler {
        built_in: Some(Machine::X86_64),
        package: Some("binutils-mingw-w64-x86-64"),
        ..Assembler::gnu("x86_64-w64-mingw32-as")
    })
};

/// Only LLVM's assembler has the comdats of this system.
pub const MSVC: Platform = Platform {
    system: System::Msvc,
    stack_guard: StackGuard::Cookie,
    assembler: &Assembler {
        built_in: Some(Machine::X86_64),
        package: Some("llvm"),
        flags: &["-triple=x86_64-pc-windows-msvc", "-filetype=obj"],
        ..Assembler::gnu("llvm-mc")
    },
    ..MINGW
};

pub const MACOS: Platform = Platform::macos(&Assembler::apple(
    Machine::X86_64,
    &["--target=x86_64-apple-macos11", "-c", "-x", "assembler", "-"],
));

const AS_64: Assembler = Assembler {
    built_in: Some(Machine::X86_64),
    flags: &["--64"],
    without_relaxation: Some("-mrelax-relocations=no"),
    ..Assembler::gnu("x86_64-linux-gnu-as")
};
const AS_32: Assembler =
    Assembler { built_in: Some(Machine::X86_32), program: "i686-linux-gnu-as", flags: &["--32"], ..AS_64 };
