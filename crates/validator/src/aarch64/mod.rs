//! The rules of LFI on AArch64.
//!
//! Before every instruction x27 is the region's base, x25 the context, x28 is inside the region, and sp is inside or
//! one writeback away. At every branch x30 is inside too. No instruction relies on the one before it for more than
//! that, so a branch may land on any.

use std::hint::select_unpredictable as select;
use std::sync::LazyLock;

use crate::flow::{Branch, Flow};
use crate::patterns::{Fields, Registers, Row, Table, bits, split, target, words};
use crate::{Rule, Violation};

words! {
    /// A direct branch, with 26, 19 or 14 bits of distance.
    FAR 0 "far"
    NEAR 1 "near"
    NEAREST 2 "nearest"
    INDIRECT 3 "indirect"
    /// It puts the address of the next instruction in x30.
    CALL 4 "call"
    /// It writes something else to x30, without naming it.
    LINK 5 "link"
    /// It adds an immediate to its base, and faults first unless it can access memory near that.
    WRITEBACK 6 "writeback"
    /// Its address has an index register.
    INDEXED 7 "indexed"
    /// The two registers that it loads must differ.
    PAIR 8 "pair"
    /// Its status register must differ from those that it stores.
    STATUS 9 "status"
    /// Not every value of its immediate is defined.
    BITMASK 10 "bitmask"
}

pub const FIELDS: Fields = Fields { starts: [0, 5, 10, 16], width: 5 };

pub static TABLE: LazyLock<Table> = LazyLock::new(|| {
    Table::new(&[include_str!("integer.txt"), include_str!("vector.txt")], WORDS, FIELDS, key)
});

#[inline(always)]
fn key(word: u32) -> usize {
    (word >> 21) as usize
}

const RESERVED: u32 = 1 << 25 | 1 << 27 | 1 << 28;
const X28: u32 = 1 << 28;
const X30: u32 = 1 << 30;
const SP: u32 = 1 << 31;

/// `add xD, x27, wM, uxtw`, without D and M.
const GUARD: u32 = 0x8b20_4360;
const NOP: u32 = 0xd503_201f;
/// `ldr xT, [x25, #16]`, without T.
const THREAD_POINTER: u32 = 0xf940_0b20;
/// `ldur x30, [x27, #-8]; blr x30`
const RUNTIME_CALL: [u32; 2] = [0xf85f_837e, 0xd63f_03c0];

/// Beside the flags of a row, in [`effects`].
const WRITES_X30: u32 = 1 << 16;
const GUARDS_X30: u32 = 1 << 17;
/// It is a branch that goes to x30, or leaves it as it is.
const NEEDS_X30: u32 = 1 << 18;

/// What comes next is hard to predict, so this computes with masks where it could branch.
pub fn scan(code: &[u8]) -> Result<Flow, Violation> {
    const GUARDED: usize = usize::MAX;
    let (words, mut flow) = (split(code)?, Flow::new(code));
    flow.landings.fill(0x1111_1111);
    if let Some(last) = flow.landings.last_mut() {
        *last >>= code.len().wrapping_neg() % 32;
    }
    // Most words come many times. These are recent ones, by their hash, with their effects.
    let mut known = vec![(NOP, 0); words.len().next_power_of_two().min(1 << 14)];
    let slots = known.len();
    // The offset of the write of x30 that has no guard yet.
    let mut unguarded = GUARDED;
    for (index, word) in words.iter().map(|bytes| u32::from_le_bytes(*bytes)).enumerate() {
        let offset = 4 * index;
        if word == RUNTIME_CALL[0] && words.get(index + 1) == Some(&RUNTIME_CALL[1].to_le_bytes()) {
            unguarded = GUARDED;
            continue;
        }
        let slot = &mut known[(word.wrapping_mul(0x9e37_79b1) >> 18) as usize & (slots - 1)];
        if slot.0 != word {
            *slot = (word, effects(word).map_err(|rule| rule.at(offset))?);
        }
        let has = |flags: u32| slot.1 & flags != 0;
        unguarded = select(has(WRITES_X30), offset, unguarded);
        if select(has(NEEDS_X30), unguarded, GUARDED) != GUARDED {
            return Err(Rule::LinkRegister.at(unguarded));
        }
        unguarded = select(has(GUARDS_X30 | CALL), GUARDED, unguarded);
        let (start, width) = select(has(FAR), (0, 26), (5, select(has(NEAR), 19, 14)));
        flow.add_if(has(FAR | NEAR | NEAREST), Branch::new(offset, target(offset, word, start, width)));
    }
    if unguarded == GUARDED { Ok(flow) } else { Err(Rule::LinkRegister.at(unguarded)) }
}

/// The flags of an instruction that is valid by itself.
#[inline(never)]
fn effects(word: u32) -> Result<u32, Rule> {
    let when = |holds: bool, flag: u32| flag * u32::from(holds);
    if word & !0x001f_001f == GUARD && 1 << (word & 31) & (X28 | X30 | SP) != 0 {
        return Ok(when(word & 31 == 30, GUARDS_X30));
    }
    let (row, written) = check(&TABLE, word)?;
    let through_x30 = row.has(INDIRECT) & (bits(word, 5, 5) == 30);
    let keeps_x30 = row.has(FAR | NEAR | NEAREST | INDIRECT) & !row.has(CALL);
    Ok(row.flags | when(written & X30 != 0, WRITES_X30) | when(through_x30 | keeps_x30, NEEDS_X30))
}

/// Checks what can be said of an instruction alone. Gives its row, and a bit for each of x0 to x30 that it writes.
#[inline(always)]
pub fn check(table: &Table, word: u32) -> Result<(&Row, u32), Rule> {
    let row = table.find(word, key(word))?;
    let field = |start| bits(word, start, 5);
    let Registers { written, base, special, .. } = row.registers(word, FIELDS);
    // In the other fields, 31 is the zero register.
    let written = written & !SP | special | (X30 * u32::from(row.has(LINK)));
    Rule::ReservedRegister.unless(written & RESERVED == 0)?;
    Rule::StackPointer.unless(written & SP == 0)?;

    if row.has(INDEXED | WRITEBACK | INDIRECT | PAIR | STATUS | BITMASK) {
        // `[x27, wM, uxtw]`, with no shift.
        Rule::Memory.unless(!row.has(INDEXED) | (field(5) == 27) & (bits(word, 12, 4) == 0b0100))?;
        Rule::Memory.unless(!row.has(WRITEBACK) | (base == SP))?;
        Rule::IndirectBranch.unless(!row.has(INDIRECT) | (1 << field(5) & (X28 | X30) != 0))?;
        Rule::Unpredictable.unless(!row.has(PAIR) | (field(0) != field(10)))?;
        Rule::Unpredictable.unless(!row.has(STATUS) | (field(16) != field(0)) & (field(16) != field(10)))?;
        // The size of an element and the number of its ones, less one; all ones are not defined.
        let size_and_ones = bits(word, 22, 1) << 6 | bits(!word, 10, 6);
        Rule::AllowList.unless(!row.has(BITMASK) | (size_and_ones & size_and_ones.wrapping_sub(1) != 0))?;
    }
    Rule::Memory.unless((base & !(X28 | SP) == 0) | row.has(INDEXED) | (word & !31 == THREAD_POINTER))?;
    Ok((row, written))
}
