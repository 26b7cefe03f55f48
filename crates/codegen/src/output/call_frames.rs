//! The parts of `.eh_frame` that are the same bytes in an object and in text.

use gimli::constants as dw;

use super::catalog::Catalog;
use super::exception_table::{FIELD, INDIRECT, RELATIVE};
use super::stream::{Leb128, Stream};
use crate::ir::SymbolId;
use crate::machine::{Architecture, Unwind, Unwinding};

pub const VERSION: u8 = 1;
pub const ALIGN_LOG2: u8 = 2;
/// Operands below this fit in the opcode's own byte.
pub const INLINE_LIMIT: u16 = 64;

/// The size of the relative pointers to code and to exception tables.
pub fn pointer_bytes(catalog: &Catalog) -> u8 {
    if matches!(catalog.platform.unwinding, Unwinding::Compact) { 8 } else { FIELD }
}

/// Writes a common information entry, without its length and its padding.
pub fn write_common<'a>(out: &mut impl Stream<'a>, personality: Option<SymbolId>, has_b_key: bool) {
    let architecture = out.catalog().architecture;
    let encoding = if pointer_bytes(out.catalog()) == FIELD { RELATIVE } else { dw::DW_EH_PE_pcrel.0 };
    let mut bytes = vec![0, 0, 0, 0, VERSION];
    // The letters announce the data: its size, the personality, and the encodings of tables and code.
    bytes.extend(if personality.is_some() { &b"zPLR"[..] } else { b"zR" });
    bytes.extend(if has_b_key { &b"B\0"[..] } else { b"\0" });
    bytes.unsigned(architecture.code_alignment.into());
    bytes.signed(data_alignment(architecture).into());
    bytes.push(architecture.return_address);
    if let Some(routine) = personality {
        bytes.extend([1 + FIELD + 2, INDIRECT]);
        out.bytes(&bytes);
        let pointer = out.catalog().indirect(routine);
        out.field(FIELD, pointer);
        bytes.clear();
        bytes.extend([encoding, encoding]);
    } else {
        bytes.extend([1, encoding]);
    }
    encode_entry_rules(&mut bytes, architecture);
    out.bytes(&bytes);
}

/// The rules at a function's first instruction, as the assembler's `.cfi_startproc` assumes them.
pub fn encode_entry_rules(bytes: &mut Vec<u8>, architecture: &Architecture) {
    let pushed = architecture.return_address_bytes.into();
    encode(bytes, architecture, Unwind::Frame { register: architecture.stack_pointer, offset: pushed });
    if pushed > 0 {
        let register = architecture.return_address.into();
        encode(bytes, architecture, Unwind::Saved { register, offset: -pushed });
    }
}

/// Divides the offset of every saved register. It is negative, as stacks grow down.
pub fn data_alignment(architecture: &Architecture) -> i32 {
    -i32::from(architecture.address_bytes)
}

pub fn encode(bytes: &mut Vec<u8>, architecture: &Architecture, row: Unwind) {
    let factored = |offset: i32| i64::from(offset) / i64::from(data_alignment(architecture));
    match row {
        Unwind::Frame { register, offset } if offset >= 0 => {
            bytes.push(dw::DW_CFA_def_cfa.0);
            bytes.unsigned(register.into());
            bytes.unsigned(offset as u64);
        }
        Unwind::Frame { register, offset } => {
            bytes.push(dw::DW_CFA_def_cfa_sf.0);
            bytes.unsigned(register.into());
            bytes.signed(factored(offset));
        }
        Unwind::FrameOffset(offset) if offset >= 0 => {
            bytes.push(dw::DW_CFA_def_cfa_offset.0);
            bytes.unsigned(offset as u64);
        }
        Unwind::FrameOffset(offset) => {
            bytes.push(dw::DW_CFA_def_cfa_offset_sf.0);
            bytes.signed(factored(offset));
        }
        Unwind::Saved { register, offset } if register < INLINE_LIMIT && factored(offset) >= 0 => {
            bytes.push(dw::DW_CFA_offset.0 | register as u8);
            bytes.unsigned(factored(offset) as u64);
        }
        Unwind::Saved { register, offset } => {
            bytes.push(dw::DW_CFA_offset_extended_sf.0);
            bytes.unsigned(register.into());
            bytes.signed(factored(offset));
        }
        Unwind::Restored(register) if register < INLINE_LIMIT => {
            bytes.push(dw::DW_CFA_restore.0 | register as u8);
        }
        Unwind::Restored(register) => {
            bytes.push(dw::DW_CFA_restore_extended.0);
            bytes.unsigned(register.into());
        }
        Unwind::Remember => bytes.push(dw::DW_CFA_remember_state.0),
        Unwind::Recall => bytes.push(dw::DW_CFA_restore_state.0),
        Unwind::Byte(byte) => bytes.push(byte),
        Unwind::Windows(_) => {}
        Unwind::ToggleReturnSigning => bytes.push(dw::DW_CFA_AARCH64_negate_ra_state.0),
    }
}
