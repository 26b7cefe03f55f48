//! Where code runs, as two records: what the system and its tools decide, and what the processor does.

use std::borrow::Cow;

use super::{Settings, Unwind};
use crate::ir::Module;

/// What a system and its tools decide.
#[derive(Clone, Copy, Debug)]
pub struct Platform {
    pub system: System,
    pub format: ObjectFormat,
    pub unwinding: Unwinding,
    pub thread_locals: ThreadLocals,
    pub stack_guard: StackGuard,
    /// What an object's symbols have before the names of C.
    pub global_prefix: &'static str,
    /// What starts the names that an assembler keeps out of the symbol table.
    pub private_prefix: &'static str,
    /// Position-independent code finds even a `dso_local` symbol in the GOT, unless it has local linkage.
    pub reaches_globals_through_got: bool,
    pub assembler: &'static Assembler,
}

impl Platform {
    /// What Linux is on most machines.
    pub const fn linux(assembler: &'static Assembler) -> Self {
        Self {
            system: System::Linux,
            format: ObjectFormat::Elf,
            unwinding: Unwinding::Dwarf,
            thread_locals: ThreadLocals::Native,
            stack_guard: StackGuard::Global,
            global_prefix: "",
            private_prefix: ".L",
            reaches_globals_through_got: false,
            assembler,
        }
    }

    pub const fn macos(assembler: &'static Assembler) -> Self {
        Self {
            system: System::MacOs,
            format: ObjectFormat::MachO,
            unwinding: Unwinding::Compact,
            thread_locals: ThreadLocals::Descriptors,
            global_prefix: "_",
            private_prefix: "L",
            ..Self::linux(assembler)
        }
    }

    /// The same for code that the JIT links. It needs no file, and `dlsym` takes the names of C, so ELF serves.
    #[cfg(feature = "jit")]
    pub fn in_memory(self) -> Self {
        let own = match self.system {
            System::MacOs => Self {
                system: self.system,
                private_prefix: self.private_prefix,
                ..Self::linux(self.assembler)
            },
            System::MinGw | System::Msvc => {
                Self { format: ObjectFormat::Elf, stack_guard: StackGuard::Global, ..self }
            }
            _ => self,
        };
        Self { thread_locals: ThreadLocals::Emulated, ..own }
    }

    /// Whether [`spell`](Self::spell) changes anything.
    pub fn respells_names(&self) -> bool {
        !self.global_prefix.is_empty()
    }

    /// A module's name for a symbol, as objects have it.
    pub fn spell<'n>(&self, name: &'n [u8], is_private: bool) -> Cow<'n, [u8]> {
        if !self.respells_names() {
            return name.into();
        }
        let (private, name) = match name.strip_prefix(b".L").filter(|_| is_private) {
            Some(rest) => (self.private_prefix, rest),
            None => ("", name),
        };
        let (global, name) = name.strip_prefix(b"\x01").map_or((self.global_prefix, name), |rest| ("", rest));
        [private.as_bytes(), global.as_bytes(), name].concat().into()
    }
}

/// An operating system, with the tools and runtime libraries that a triple stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum System {
    /// Also a machine without a system.
    Linux,
    MinGw,
    Msvc,
    MacOs,
}

impl System {
    #[inline]
    pub fn is_windows(self) -> bool {
        matches!(self, Self::MinGw | Self::Msvc)
    }

    /// What its libraries call a function of libgcc, libm or libc.
    pub fn library_name(self, name: &'static str) -> &'static str {
        match (self, name) {
            (Self::MacOs, "exp10") => "__exp10",
            (Self::MacOs, "exp10f") => "__exp10f",
            _ => name,
        }
    }

    /// Its own name for one of GCC's personalities, if it has one. The builder names those before it knows the system.
    pub fn personality_name(self, name: &[u8]) -> Option<&'static [u8]> {
        match name {
            b"__gcc_personality_v0" if self.is_windows() => Some(b"__gcc_personality_seh0"),
            b"__gxx_personality_v0" if self.is_windows() => Some(b"__gxx_personality_seh0"),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectFormat {
    Elf,
    Coff,
    MachO,
}

#[derive(Clone, Copy, Debug)]
pub enum Unwinding {
    /// `.eh_frame`. Pointers to code and to exception tables are 4 bytes and relative; those to
    /// personality routines and type information are also indirect. That suits every relocation model.
    Dwarf,
    /// Apple's: one word for a frame of the usual shape, and DWARF for the others. Pointers to code and to exception
    /// tables are 8 bytes there, and indirect ones lead through the GOT.
    Compact,
    /// The tables of ARM's Exception Handling ABI. The function turns the rows of `Code::unwind` into unwinding
    /// instructions, which hold for a whole function.
    Ehabi(fn(&[(u32, Unwind)], &mut UnwindInstructions)),
    /// `.pdata` and `.xdata`, from the rows that are steps of a prologue. Exception tables are as for DWARF.
    Windows,
}

/// The result of the function of [`Unwinding::Ehabi`], and its buffer.
#[derive(Default)]
pub struct UnwindInstructions {
    pub bytes: Vec<u8>,
    /// Offsets from the canonical frame address, with the register saved there.
    pub saved: Vec<(i64, u16)>,
}

/// How code finds a thread-local variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ThreadLocals {
    /// From the thread pointer and the loader's tables, as its `TlsModel` says.
    Native,
    /// The symbol is that of a descriptor, whose first word is a function that takes it and gives the address.
    Descriptors,
    /// By a call of a helper.
    Emulated,
}

/// Where the stack protector finds its guard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StackGuard {
    /// In `__stack_chk_guard`.
    Global,
    /// At this offset from the thread pointer.
    InThread(u8),
    /// In `__security_cookie`. The frame holds it mixed with its own address.
    Cookie,
}

/// How to run the GNU assembler, and how its syntax differs between targets.
#[derive(Debug)]
pub struct Assembler {
    /// The machine as the built-in assembler knows it, if that can stand in.
    pub built_in: Option<subzero_assembler::Machine>,
    /// Debian's name for it, such as `x86_64-linux-gnu-as`.
    pub program: &'static str,
    /// Debian's package of it, unless the program's name tells that.
    pub package: Option<&'static str>,
    pub flags: &'static [&'static str],
    /// What keeps it from choosing relocations that the linker may relax, where the text does not name them.
    pub without_relaxation: Option<&'static str>,
    /// What starts a comment.
    pub comment: &'static str,
    /// Whether the `.cfi` directives can make relative pointers. If not, the text spells `.eh_frame` out.
    pub relative_frames: bool,
    /// Lines that follow `Attributes::directives`, without indentation.
    pub preamble: &'static [&'static str],
}

impl Assembler {
    pub const fn gnu(program: &'static str) -> Self {
        Self {
            built_in: None,
            program,
            package: None,
            flags: &[],
            without_relaxation: None,
            comment: "#",
            relative_frames: true,
            preamble: &[],
        }
    }

    /// Only clang reads Apple's syntax.
    pub const fn apple(machine: subzero_assembler::Machine, flags: &'static [&'static str]) -> Self {
        Self { built_in: Some(machine), package: Some("clang"), flags, ..Self::gnu("clang") }
    }
}

/// What the outputs need to know about a machine, on any platform. Every machine is little-endian.
#[derive(Debug)]
pub struct Architecture {
    pub isa: Isa,
    pub address_bytes: u8,
    /// One instruction, repeated to fill the gaps between functions.
    pub nop: &'static [u8],
    /// Divides the offset of every row of DWARF frames.
    pub code_alignment: u8,
    /// The DWARF numbers of the stack pointer and the return address.
    pub stack_pointer: u16,
    pub return_address: u8,
    /// The bytes that a call instruction pushes.
    pub return_address_bytes: u8,
    /// What the module's processors (`Module::cpus`, `Settings::cpu`, `Settings::mattr`) add to the output.
    pub attributes: fn(&Module, &Settings) -> Attributes,
}

/// An instruction set, by which the writer of an object format finds its numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Isa {
    X86_64,
    X86_32,
    Arm32,
    Mips32,
    AArch64,
}

/// The same facts twice: as bytes for an object, and as the directives from which an assembler makes them.
#[derive(Debug, Default)]
pub struct Attributes {
    pub bytes: Vec<u8>,
    /// The first lines of the text, without indentation.
    pub directives: Vec<String>,
}
