//! ELF's numbers for machines, relocations and sections.

use object::elf::{self, *};

use crate::machine::Reloc::*;
use crate::machine::{Isa, Reloc, RelocationModel};
use crate::output::sections::{SectionFlags as Flags, SectionKind};

/// The numbers of the machine and of its ABI, for the file's header.
pub fn machine(isa: Isa, model: RelocationModel) -> (Machine, FileFlags) {
    const MIPS: u32 = EF_MIPS_NOREORDER.0 | EF_MIPS_CPIC.0 | EF_MIPS_ABI_O32.0 | EF_MIPS_ARCH_32R2.0;
    match isa {
        Isa::X86_64 => (EM_X86_64, FileFlags(0)),
        Isa::X86_32 => (EM_386, FileFlags(0)),
        Isa::Arm32 => (EM_ARM, EF_ARM_EABI_VER5),
        Isa::Mips32 if model == RelocationModel::Static => (EM_MIPS, FileFlags(MIPS)),
        Isa::Mips32 => (EM_MIPS, FileFlags(MIPS | EF_MIPS_PIC.0)),
        Isa::AArch64 => (EM_AARCH64, FileFlags(0)),
    }
}

/// The number of a relocation, if the machine has it.
#[inline]
pub fn relocation(isa: Isa, kind: Reloc) -> Option<RelocationType> {
    if let Native(number) = kind {
        return Some(RelocationType(number.into()));
    }
    match isa {
        Isa::X86_64 => x86_64(kind),
        Isa::X86_32 => x86_32(kind),
        Isa::Arm32 => arm32(kind),
        Isa::Mips32 => mips32(kind),
        Isa::AArch64 => aarch64(kind),
    }
}

/// The kind that has a number, for the assembler's relocations. It tells apart those that the JIT can apply.
pub fn kind_of(isa: Isa, number: RelocationType) -> Reloc {
    let sized = [1, 2, 4, 8].into_iter().flat_map(|bytes| [Absolute(bytes), Relative(bytes)]);
    let jumps = [Call, Jump, ConditionalJump, TestJump];
    let addresses = [AbsoluteSigned, NearLoad, NearAddress, High, Low];
    let of_got = [Got, GotPage, GotRelaxable, GotRelaxableRex, GotOffset, GotBase, TlsGot, TlsGotPage];
    let mut kinds = sized.chain(jumps).chain(addresses).chain(of_got).chain((0..=4).map(LowScaled));
    kinds.find(|&kind| relocation(isa, kind) == Some(number)).unwrap_or(Native(number.0 as u16))
}

/// What the linker takes off the offset of a thread-local in its module, and a debugger does not expect to be gone.
pub fn thread_offset_bias(isa: Isa) -> i64 {
    if matches!(isa, Isa::Mips32) { 0x8000 } else { 0 }
}

/// The entry for a field of `bytes`, in a list for 1, 2, 4 and 8 bytes that may end early.
fn sized(bytes: u8, list: &[RelocationType]) -> Option<RelocationType> {
    list.get(bytes.trailing_zeros() as usize).copied().filter(|_| bytes.is_power_of_two())
}

fn x86_64(kind: Reloc) -> Option<RelocationType> {
    Some(match kind {
        Absolute(bytes) => sized(bytes, &[R_X86_64_8, R_X86_64_16, R_X86_64_32, R_X86_64_64])?,
        AbsoluteSigned => R_X86_64_32S,
        Relative(bytes) => sized(bytes, &[R_X86_64_PC8, R_X86_64_PC16, R_X86_64_PC32, R_X86_64_PC64])?,
        Call => R_X86_64_PLT32,
        Got => R_X86_64_GOTPCREL,
        GotRelaxable => R_X86_64_GOTPCRELX,
        GotRelaxableRex => R_X86_64_REX_GOTPCRELX,
        GotEntryOffset => R_X86_64_GOT64,
        GotOffset => R_X86_64_GOTOFF64,
        GotBase => R_X86_64_GOTPC64,
        TlsIndex => R_X86_64_TLSGD,
        TlsGot => R_X86_64_GOTTPOFF,
        TlsOffset => R_X86_64_TPOFF32,
        TlsModuleOffset => R_X86_64_DTPOFF64,
        _ => return None,
    })
}

fn x86_32(kind: Reloc) -> Option<RelocationType> {
    Some(match kind {
        Absolute(bytes) => sized(bytes, &[R_386_8, R_386_16, R_386_32])?,
        Relative(bytes) => sized(bytes, &[R_386_PC8, R_386_PC16, R_386_PC32])?,
        Call => R_386_PLT32,
        Got => R_386_GOT32,
        GotRelaxable => R_386_GOT32X,
        GotOffset => R_386_GOTOFF,
        GotBase => R_386_GOTPC,
        TlsIndex => R_386_TLS_GD,
        TlsGot => R_386_TLS_GOTIE,
        TlsGotAbsolute => R_386_TLS_IE,
        TlsOffset => R_386_TLS_LE,
        TlsModuleOffset => R_386_TLS_LDO_32,
        _ => return None,
    })
}

fn arm32(kind: Reloc) -> Option<RelocationType> {
    Some(match kind {
        Dependency => R_ARM_NONE,
        Absolute(bytes) => sized(bytes, &[R_ARM_ABS8, R_ARM_ABS16, R_ARM_ABS32])?,
        Relative(4) => R_ARM_REL32,
        Relative31 => R_ARM_PREL31,
        Call => R_ARM_CALL,
        Jump => R_ARM_JUMP24,
        High => R_ARM_MOVT_ABS,
        Low => R_ARM_MOVW_ABS_NC,
        RelativeHigh => R_ARM_MOVT_PREL,
        RelativeLow => R_ARM_MOVW_PREL_NC,
        Got => R_ARM_GOT_PREL,
        TypeInfo => R_ARM_TARGET2,
        TlsIndex => R_ARM_TLS_GD32,
        TlsGot => R_ARM_TLS_IE32,
        TlsOffset => R_ARM_TLS_LE32,
        TlsModuleOffset => R_ARM_TLS_LDO32,
        _ => return None,
    })
}

fn mips32(kind: Reloc) -> Option<RelocationType> {
    const R_MIPS_PC32: RelocationType = RelocationType(248);
    Some(match kind {
        Absolute(4) => R_MIPS_32,
        Relative(4) => R_MIPS_PC32,
        Call => R_MIPS_26,
        CallHint => R_MIPS_JALR,
        High => R_MIPS_HI16,
        Low => R_MIPS_LO16,
        GotCall => R_MIPS_CALL16,
        GotOrHigh => R_MIPS_GOT16,
        TlsIndex => R_MIPS_TLS_GD,
        TlsGot => R_MIPS_TLS_GOTTPREL,
        TlsOffset => R_MIPS_TLS_TPREL_LO16,
        TlsModuleOffset => R_MIPS_TLS_DTPREL32,
        TlsOffsetHigh => R_MIPS_TLS_TPREL_HI16,
        _ => return None,
    })
}

fn aarch64(kind: Reloc) -> Option<RelocationType> {
    Some(match kind {
        Absolute(bytes @ (2 | 4 | 8)) => {
            sized(bytes / 2, &[R_AARCH64_ABS16, R_AARCH64_ABS32, R_AARCH64_ABS64])?
        }
        Relative(bytes @ (2 | 4 | 8)) => {
            sized(bytes / 2, &[R_AARCH64_PREL16, R_AARCH64_PREL32, R_AARCH64_PREL64])?
        }
        Call => R_AARCH64_CALL26,
        Jump => R_AARCH64_JUMP26,
        ConditionalJump => R_AARCH64_CONDBR19,
        TestJump => R_AARCH64_TSTBR14,
        NearLoad => R_AARCH64_LD_PREL_LO19,
        NearAddress => R_AARCH64_ADR_PREL_LO21,
        High => R_AARCH64_ADR_PREL_PG_HI21,
        Low => R_AARCH64_ADD_ABS_LO12_NC,
        LowScaled(0) => R_AARCH64_LDST8_ABS_LO12_NC,
        LowScaled(1) => R_AARCH64_LDST16_ABS_LO12_NC,
        LowScaled(2) => R_AARCH64_LDST32_ABS_LO12_NC,
        LowScaled(3) => R_AARCH64_LDST64_ABS_LO12_NC,
        LowScaled(4) => R_AARCH64_LDST128_ABS_LO12_NC,
        Quarter(0) => R_AARCH64_MOVW_UABS_G0_NC,
        Quarter(1) => R_AARCH64_MOVW_UABS_G1_NC,
        Quarter(2) => R_AARCH64_MOVW_UABS_G2_NC,
        Quarter(3) => R_AARCH64_MOVW_UABS_G3,
        Got => R_AARCH64_LD64_GOT_LO12_NC,
        GotPage => R_AARCH64_ADR_GOT_PAGE,
        TlsGot => R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC,
        TlsGotPage => R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21,
        TlsOffset => R_AARCH64_TLSLE_ADD_TPREL_LO12_NC,
        TlsOffsetHigh => R_AARCH64_TLSLE_ADD_TPREL_HI12,
        TlsDescriptorPage => R_AARCH64_TLSDESC_ADR_PAGE21,
        TlsDescriptorLoad => R_AARCH64_TLSDESC_LD64_LO12,
        TlsDescriptorAdd => R_AARCH64_TLSDESC_ADD_LO12,
        TlsDescriptorCall => R_AARCH64_TLSDESC_CALL,
        _ => return None,
    })
}

/// Each flag of a section, with its bit in a file and its letter in text.
pub const SECTION_FLAGS: [(Flags, elf::SectionFlags, u8); 10] = [
    (Flags::LOADED, SHF_ALLOC, b'a'),
    (Flags::WRITABLE, SHF_WRITE, b'w'),
    (Flags::EXECUTABLE, SHF_EXECINSTR, b'x'),
    (Flags::MERGEABLE, SHF_MERGE, b'M'),
    (Flags::STRINGS, SHF_STRINGS, b'S'),
    (Flags::PER_THREAD, SHF_TLS, b'T'),
    (Flags::RETAINED, SHF_GNU_RETAIN, b'R'),
    (Flags::EXCLUDED, SHF_EXCLUDE, b'e'),
    (Flags::ORDERED, SHF_LINK_ORDER, b'o'),
    (Flags::LARGE, elf::SectionFlags(0x1000_0000), b'l'),
];

/// The type of a section in a file, and its word in text if it has one.
pub fn section_type(kind: SectionKind) -> (SectionType, Option<&'static str>) {
    match kind {
        SectionKind::Bytes => (SHT_PROGBITS, Some("progbits")),
        SectionKind::Zeros => (SHT_NOBITS, Some("nobits")),
        SectionKind::Note => (SHT_NOTE, Some("note")),
        SectionKind::Constructors => (SHT_INIT_ARRAY, Some("init_array")),
        SectionKind::EarlyConstructors => (SHT_PREINIT_ARRAY, Some("preinit_array")),
        SectionKind::Destructors => (SHT_FINI_ARRAY, Some("fini_array")),
        SectionKind::UnwindIndex => (SHT_ARM_EXIDX, None),
        SectionKind::Native(number) => (SectionType(number), None),
    }
}

/// The reverse of [`section_type`].
pub fn section_kind(number: SectionType) -> SectionKind {
    use SectionKind::*;
    let mut kinds = [Bytes, Zeros, Note, Constructors, EarlyConstructors, Destructors].into_iter();
    kinds.find(|&kind| section_type(kind).0 == number).unwrap_or(Native(number.0))
}
