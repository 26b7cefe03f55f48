//! The sections that only ELF's linkers read.

use object::elf::*;

use crate::ir::ModuleFlags;
use crate::machine::Isa;
use crate::output::sections::{Class, SectionFlags, SectionKind};
use crate::output::stream::Stream;

const LIBRARIES: Class = Class::new(".deplibs", SectionKind::Native(0x6fff_4c04), SectionFlags::NONE);
const PROPERTIES: Class = Class::new(".note.gnu.property", SectionKind::Note, SectionFlags::LOADED);

/// Writes those that text has too.
pub fn write<'a>(out: &mut dyn Stream<'a>) {
    write_protection(out);
    let module = out.catalog().module;
    let command_lines = Class::unloaded(".GCC.command.line");
    for (class, strings) in [(LIBRARIES, &module.libraries), (command_lines, &module.command_lines)] {
        if !strings.is_empty() {
            let flags = SectionFlags::MERGEABLE | SectionFlags::STRINGS;
            write_section(out, Class { flags, entry_size: 1, ..class }, 0, strings);
        }
    }
    // This empty section has the permission that the stack needs. Without it, linkers make that executable.
    let flags = SectionFlags::EXECUTABLE.when(out.catalog().executes_stack);
    write_section(out, Class { flags, ..Class::unloaded(".note.GNU-stack") }, 0, &[]);
}

/// Writes those that an assembler makes from directives.
pub fn write_attributes<'a>(out: &mut dyn Stream<'a>) {
    const SHT_MIPS_ABIFLAGS: SectionType = SectionType(0x7000_002a);
    const RECORD_BYTES: u8 = 24;
    /// The registers that MIPS code may use: all but `$0` and the kernel's, none of coprocessor 0, and all floats.
    const USED_REGISTERS: [u32; 3] = [0xf3ff_fffe, 0, u32::MAX];
    let class = |name, kind: SectionType, flags| Class::new(name, SectionKind::Native(kind.0), flags);
    let bytes = out.catalog().attributes().bytes;
    match out.catalog().architecture.isa {
        Isa::Arm32 => {
            write_section(out, class(".ARM.attributes", SHT_ARM_ATTRIBUTES, SectionFlags::NONE), 0, &bytes)
        }
        Isa::Mips32 => {
            for (name, kind, align_log2, start) in [
                (".reginfo", SHT_MIPS_REGINFO, 2, USED_REGISTERS.map(u32::to_le_bytes).as_flattened()),
                (".MIPS.abiflags", SHT_MIPS_ABIFLAGS, 3, &bytes),
            ] {
                let record = Class { entry_size: RECORD_BYTES, ..class(name, kind, SectionFlags::LOADED) };
                write_section(out, record, align_log2, start);
                out.zeros(u64::from(RECORD_BYTES) - start.len() as u64);
            }
        }
        Isa::X86_64 | Isa::X86_32 | Isa::AArch64 => {}
    }
}

fn write_section<'a>(out: &mut dyn Stream<'a>, class: Class, align_log2: u8, bytes: &[u8]) {
    out.enter_plain(class, align_log2);
    out.bytes(bytes);
}

/// Declares control-flow protection. Both machines have the same bits for it.
fn write_protection<'a>(out: &mut dyn Stream<'a>) {
    const OWNER: [u8; 4] = *b"GNU\0";
    const WORD: u32 = 4;
    let (flags, architecture) = (out.catalog().module.flags, out.catalog().architecture);
    let bit = |flag, number: u32| u32::from(flags.has(flag)) << number;
    let bits = bit(ModuleFlags::BRANCH_PROTECTION, 0) | bit(ModuleFlags::RETURN_PROTECTION, 1);
    let (kind, bits) = match architecture.isa {
        Isa::X86_64 | Isa::X86_32 => (GNU_PROPERTY_X86_FEATURE_1_AND, bits),
        Isa::AArch64 => (GNU_PROPERTY_AARCH64_FEATURE_1_AND, bits | bit(ModuleFlags::GUARDED_STACK, 2)),
        Isa::Arm32 | Isa::Mips32 => return,
    };
    if bits == 0 {
        return;
    }
    let description = [kind.0, WORD, bits];
    let unpadded = WORD * description.len() as u32;
    let padded = unpadded.next_multiple_of(architecture.address_bytes.into());
    let header = [OWNER.len() as u32, padded, NT_GNU_PROPERTY_TYPE_0.0, u32::from_le_bytes(OWNER)];
    out.enter_plain(PROPERTIES, architecture.address_bytes.ilog2() as u8);
    out.bytes(header.map(u32::to_le_bytes).as_flattened());
    out.bytes(description.map(u32::to_le_bytes).as_flattened());
    out.zeros((padded - unpadded).into());
}
