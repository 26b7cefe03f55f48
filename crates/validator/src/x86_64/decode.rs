//! Decodes one instruction, if it is on the allow-list.
//!
//! The next instruction's form is hard to predict, so this computes with masks where it could branch.

use std::hint::select_unpredictable as select;

use super::table::*;
use crate::Rule;

pub const LONGEST: usize = 15;

/// Code from the start of an instruction, with room to read past its end.
pub type Window = [u8; 40];

static PREFIXES: [u8; 256] = {
    let mut bits = [0; 256];
    (bits[0x66], bits[0xf3], bits[0xf2]) = (PREFIX_66, PREFIX_F3, PREFIX_F2);
    (bits[0x65], bits[0x67], bits[0x2e], bits[0xf0]) = (GS, ADDRESS_32, CS, LOCKED);
    (bits[0x26], bits[0x36], bits[0x3e], bits[0x64]) =
        (OTHER_SEGMENT, OTHER_SEGMENT, OTHER_SEGMENT, OTHER_SEGMENT);
    bits
};

/// The bytes of ModRM, SIB and the displacement: by ModRM, and then by whether the next byte would name no base.
static OPERAND_BYTES: [[u8; 2]; 256] = {
    let mut bytes = [[0; 2]; 256];
    let mut modrm = 0;
    while modrm < 256 {
        bytes[modrm] = match (modrm >> 6, modrm & 7) {
            (0, 4) => [2, 6],
            (0, 5) => [5; 2],
            (1, 4) => [3; 2],
            (1, _) => [2; 2],
            (2, 4) => [6; 2],
            (2, _) => [5; 2],
            _ => [1; 2],
        };
        modrm += 1;
    }
    bytes
};

const REX: u8 = 0x40;
const REX_W: u8 = 8;
const REX_R: u8 = 4;
const REX_X: u8 = 2;
const REX_B: u8 = 1;

#[derive(Clone, Copy)]
pub struct Instruction {
    pub form: Form,
    pub prefixes: u8,
    /// The prefix REX, or what VEX or EVEX says in its place, or 0.
    rex: u8,
    vvvv: u8,
    opcode: u8,
    /// These two are the bytes after the opcode, whatever they are for.
    modrm: u8,
    sib: u8,
    /// The bytes of ModRM, SIB and the displacement.
    #[cfg_attr(not(feature = "elf"), expect(dead_code, reason = "only relocations need it"))]
    pub operand_bytes: u8,
    pub length: usize,
}

impl Instruction {
    #[inline(always)]
    pub fn rm(&self) -> u8 {
        self.modrm & 7 | (self.rex & REX_B) << 3
    }

    #[inline(always)]
    pub fn reg(&self) -> u8 {
        self.modrm >> 3 & 7 | (self.rex & REX_R) << 1
    }

    /// A bit for each integer register that it names and writes.
    pub fn written(&self) -> u32 {
        let bit = |flag, number: u8| u32::from(self.form.has(flag)) << number;
        let in_opcode = self.opcode & 7 | (self.rex & REX_B) << 3;
        let bits = bit(WRITES_REG, self.reg())
            | bit(WRITES_RM, self.rm())
            | bit(WRITES_OPCODE, in_opcode)
            | bit(WRITES_VVVV, self.vvvv);
        if self.form.has(BYTE) && self.rex == 0 { (bits | bits >> 4) & 15 } else { bits }
    }

    /// The flags that call for a closer look, if its form has them: those of fields that may name rsp, r14 or r15, and
    /// `ACCESSES` unless its address is a displacement from rip, or from rsp with no index.
    #[inline(always)]
    pub fn hazards(&self) -> u32 {
        let hazards = &HAZARDS[usize::from(self.rex & 7)];
        let of = |byte: u8| u32::from(hazards[usize::from(byte)]);
        let is_off_rsp = (of(self.modrm) >> 1 & of(self.sib) & SIB_IS_RSP) * (ACCESSES / SIB_IS_RSP);
        of(self.modrm) & (WRITES_REG | WRITES_RM | ACCESSES) & !is_off_rsp
            | of(self.opcode) & WRITES_OPCODE
            | WRITES_VVVV
    }
}

/// Beside the flags of a form, in `HAZARDS`.
const SIB_IS_RSP: u32 = 1 << 5;
const HAS_SIB: u32 = SIB_IS_RSP << 1;

/// By the bits R, X and B, what a byte means as an opcode, as ModRM and as SIB.
static HAZARDS: [[u8; 256]; 8] = {
    let mut hazards = [[0; 256]; 8];
    let mut index = 0;
    while index < 8 * 256 {
        let (rex, byte) = ((index >> 8) as u8, index as u8);
        let (reg, rm) = (byte >> 3 & 7 | (rex & REX_R) << 1, byte & 7 | (rex & REX_B) << 3);
        let flags = (matches!(reg, 4 | 14 | 15) as u32 * WRITES_REG)
            | (matches!(rm, 4 | 14 | 15) as u32 * (WRITES_RM | WRITES_OPCODE))
            | ((byte & 0xc7 != 5) as u32 * ACCESSES)
            | ((byte & 7 == 4) as u32 * HAS_SIB)
            | ((byte & 0x3f == 0x24 && rex & (REX_X | REX_B) == 0) as u32 * SIB_IS_RSP);
        hazards[rex as usize][byte as usize] = flags as u8;
        index += 1;
    }
    hazards
};

/// The eight bytes at `at`, the first one lowest.
#[inline(always)]
pub fn load(window: &Window, at: usize) -> u64 {
    u64::from_le_bytes(*window[at & 31..].first_chunk().expect("the window has room"))
}

#[inline(always)]
pub fn decode(table: &Table, window: &Window) -> Result<Instruction, Rule> {
    let (mut at, mut prefixes) = (0, 0);
    // Four bytes at a time, so that nearly every instruction takes one round.
    loop {
        let kinds = u32::from_le_bytes([0, 1, 2, 3].map(|n| PREFIXES[usize::from(window[(at & 31) + n])]));
        // The lowest bit here is the highest of the first byte that is no prefix.
        let others = kinds.wrapping_sub(0x0101_0101) & !kinds & 0x8080_8080;
        let run = kinds & (others ^ others.wrapping_sub(1));
        let halves = run | run >> 16;
        prefixes |= (halves | halves >> 8) as u8;
        at += others.trailing_zeros() as usize / 8;
        if others != 0 {
            break;
        }
        Rule::AllowList.unless(at < LONGEST)?;
    }
    let bytes = load(window, at);
    let is_vector = (bytes as u8 & 0xfe == 0xc4) | (bytes as u8 == 0x62);
    let instruction =
        if is_vector { vector(table, bytes, at, prefixes)? } else { legacy(table, bytes, at, prefixes) };
    let is_listed = instruction.form.rms >> (instruction.modrm & 7) & 1 != 0;
    Rule::AllowList.unless(is_listed & (instruction.length <= LONGEST))?;
    Ok(instruction)
}

/// A prefix after REX is taken for the opcode, and so is not on the list.
#[inline(always)]
fn legacy(table: &Table, bytes: u64, at: usize, prefixes: u8) -> Instruction {
    let has_rex = bytes as u8 & 0xf0 == REX;
    let (rex, bytes) = select(has_rex, (bytes as u8, bytes >> 8), (0, bytes));
    let (map, bytes, at) = if bytes as u16 & 0xfdff == 0x380f {
        (2 + u8::from(bytes as u16 == 0x3a0f), bytes >> 16, at + 2)
    } else {
        let is_escaped = bytes as u8 == 0x0f;
        (u8::from(is_escaped), select(is_escaped, bytes >> 8, bytes), at + usize::from(is_escaped))
    };
    let space = space(Encoding::Legacy, map, prefixes, rex & REX_W != 0);
    from_opcode(table, space, bytes, at + usize::from(has_rex), prefixes, rex)
}

/// Decodes what follows the prefixes and escapes. That is in `bytes`, and starts at `at`.
#[inline(always)]
fn from_opcode(table: &Table, space: u8, bytes: u64, at: usize, prefixes: u8, rex: u8) -> Instruction {
    let [opcode, modrm, sib, ..] = bytes.to_le_bytes();
    let form = table.form(space, opcode, modrm);
    let operand_bytes = OPERAND_BYTES[usize::from(modrm)][usize::from(sib & 7 == 5)];
    let operand_bytes = select(form.has(REGISTER | MEMORY), operand_bytes, 0);
    let length = at + 1 + usize::from(operand_bytes) + usize::from(form.immediate_bytes);
    Instruction { form, prefixes, rex, vvvv: 0, opcode, modrm, sib, operand_bytes, length }
}

/// VEX and EVEX. Every field that the instruction does not use must be clear, since later processors may give it a meaning.
#[inline(always)]
fn vector(table: &Table, bytes: u64, at: usize, prefixes: u8) -> Result<Instruction, Rule> {
    Rule::Prefix.unless(prefixes & (PREFIX_66 | PREFIX_F3 | PREFIX_F2) == 0)?;
    let [first, p0, p1, p2, ..] = bytes.to_le_bytes();
    // Put both sizes of VEX in the form of EVEX: `R X B R' 0 m m m`, `W v v v v 1 p p` and `z L' L b V' a a a`.
    let (encoding, size, p0, p1, p2) = match first {
        0xc5 => (Encoding::Vex, 2, p0 & 0x80 | 0x71, p0 & 0x7f | 4, (p0 & 4) << 3 | 8),
        0xc4 if p0 & 0x10 == 0 => (Encoding::Vex, 3, p0 | 0x10, p1 | 4, (p1 & 4) << 3 | 8),
        0x62 => (Encoding::Evex, 4, p0, p1, p2),
        _ => return Err(Rule::AllowList),
    };
    let implied = [0, PREFIX_66, PREFIX_F3, PREFIX_F2][usize::from(p1 & 3)];
    let space = space(encoding, p0 & 3, implied, p1 & 0x80 != 0);
    let mut instruction = from_opcode(table, space, bytes >> (8 * size), at + size, prefixes, REX | !p0 >> 5);
    let form = instruction.form;
    instruction.vvvv = !p1 >> 3 & 15;

    // Under VSIB, V' extends the index.
    let vvvv = instruction.vvvv | select(form.has(VSIB), 0, (!p2 & 8) << 1);
    let reg = instruction.reg() | !p0 & 0x10;
    let (zeroes, length, b, mask) = (p2 & 0x80 != 0, p2 >> 5 & 3, p2 & 0x10 != 0, p2 & 7);
    let is_defined = (p0 & 0x0c == 0)
        & (p1 & 4 != 0)
        & ((form.lengths >> length & 1 != 0) | b & form.has(ROUNDS))
        & ((vvvv == 0) | form.has(VVVV) | form.has(MASK_IN_VVVV) & (vvvv < 8))
        & (!form.has(MASK_IN_REG) | (reg < 8))
        & (!form.has(MASK_IN_RM) | (instruction.rex & (REX_X | REX_B) == 0))
        & (!form.has(WRITES_REG) | (reg < 16))
        & (!b | form.has(BROADCASTS | ROUNDS))
        & ((mask == 0) | form.has(MERGES | ZEROES))
        & (!zeroes | form.has(ZEROES) & !form.has(STORE) & (mask != 0))
        & (!form.has(VSIB) | (instruction.modrm & 7 == 4) & ((mask != 0) | !form.has(MERGES)));
    Rule::AllowList.unless(is_defined)?;
    // Here a SIB byte always has an index.
    Rule::Memory.unless(!form.has(VSIB) | (prefixes & GS != 0))?;
    Ok(instruction)
}
