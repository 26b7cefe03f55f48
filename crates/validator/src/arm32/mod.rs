//! The rules of Native Client on ARM32.
//!
//! Wherever a branch may land, the processor is in ARM mode, r9 points to the thread pointer, and sp is below 1 GiB or
//! one writeback away. A guard has no condition, so it holds whichever instructions after it are skipped.

use std::sync::LazyLock;

use crate::flow::{Branch, Flow};
use crate::patterns::{Fields, Registers, Row, Table, bits, split, target, words};
use crate::{Rule, Violation};

pub const BUNDLE: usize = 16;

words! {
    DIRECT 0 "direct"
    INDIRECT 1 "indirect"
    /// It writes lr.
    CALL 2 "call"
    /// It adds an immediate to its base, and faults first unless it can access memory near that.
    WRITEBACK 3 "writeback"
    /// Its base may be pc.
    LITERAL 4 "literal"
    /// Its low 16 bits are a set of registers.
    LOADS_LIST 5 "loads-list"
    STORES_LIST 6 "stores-list"
    /// The rest are unpredictable for some operands, and `is_predictable` says for which.
    TWO 7 "two"
    STATUS 8 "status"
    EXTRACT 9 "extract"
    INSERT 10 "insert"
    FLOATS 11 "floats"
    LOOKUP 12 "lookup"
    NONZERO 13 "nonzero"
    /// Their sum is how far the last vector register of its list is from the first.
    PLUS_1 14 "+1"
    PLUS_2 15 "+2"
    PLUS_4 16 "+4"
    /// It has a writeback if its bit 1 is clear.
    STRUCTURE 17 "structure"
}

const FIELDS: Fields = Fields { starts: [0, 8, 12, 16], width: 4 };

/// The instructions with a condition, and those without.
pub static TABLES: LazyLock<[Table; 2]> = LazyLock::new(|| {
    [include_str!("conditional.txt"), include_str!("unconditional.txt")]
        .map(|list| Table::new(&[list], WORDS, FIELDS, key))
});

#[inline(always)]
fn key(word: u32) -> usize {
    (bits(word, 20, 8) << 4 | bits(word, 4, 4)) as usize
}

const R9: u32 = 1 << 9;
const SP: u32 = 1 << 13;
const LR: u32 = 1 << 14;
const PC: u32 = 1 << 15;

/// `bic r0, r0, #0xc0000000` and `bic r0, r0, #0xc000000f`
const ADDRESS_GUARD: u32 = 0xe3c0_0103;
const BRANCH_GUARD: u32 = 0xe3c0_013f;
const STACK_GUARD: u32 = on(ADDRESS_GUARD, 13);
/// `bkpt #0x5be0`. At the start of a bundle, it makes the rest data.
pub const DATA: u32 = 0xe125_be70;

const fn on(guard: u32, register: u32) -> u32 {
    guard | register << 16 | register << 12
}

/// Whether a way into the runtime starts at this address.
pub fn is_trampoline(address: i64) -> bool {
    (0x1_0000..0x2_0000).contains(&address) && address % 32 == 0
}

pub fn scan(code: &[u8]) -> Result<Flow, Violation> {
    let (tables, mut flow) = (&*TABLES, Flow::new(code));
    for (index, words) in split(code)?.chunks(BUNDLE / 4).enumerate() {
        let mut bundle = Bundle { words, offset: index * BUNDLE, written: [0; _], relies: 0 };
        let slots = if bundle.word(0) == Some(DATA) { 1 } else { words.len() };
        for slot in 0..slots {
            bundle.check(tables, slot, &mut flow).map_err(|rule| rule.at(bundle.offset + 4 * slot))?;
        }
        flow.landings[index / 2] |= (0x1111 >> (BUNDLE - 4 * slots) & !bundle.relies) << (bundle.offset % 32);
    }
    Ok(flow)
}

struct Bundle<'a> {
    words: &'a [[u8; 4]],
    offset: usize,
    /// The registers that each instruction may write.
    written: [u32; BUNDLE / 4],
    /// A bit for each byte: whether an instruction that starts there is inside a guard sequence.
    relies: u32,
}

impl Bundle<'_> {
    #[inline(always)]
    fn word(&self, slot: usize) -> Option<u32> {
        self.words.get(slot).map(|bytes| u32::from_le_bytes(*bytes))
    }

    #[inline(always)]
    fn check(&mut self, tables: &[Table; 2], slot: usize, flow: &mut Flow) -> Result<(), Rule> {
        let word = u32::from_le_bytes(self.words[slot]);
        let Instruction { row, written, base } = decode(tables, word)?;
        self.written[slot] = written;
        if base & !(R9 | SP | PC) != 0 {
            Rule::Memory.unless(self.take_guard(slot, ADDRESS_GUARD, base.ilog2()))?;
        }
        if written & SP != 0 && word != STACK_GUARD {
            Rule::StackPointer.unless(self.word(slot + 1) == Some(STACK_GUARD))?;
            self.relies |= 16 << (4 * slot);
        }
        let from = self.offset + 4 * slot;
        flow.add_if(row.has(DIRECT), Branch::new(from, target(from + 8, word, 0, 24)));
        if row.has(INDIRECT | CALL) {
            Rule::IndirectBranch
                .unless(!row.has(INDIRECT) || self.take_guard(slot, BRANCH_GUARD, word & 15))?;
            Rule::CallPosition.unless(!row.has(CALL) || slot == BUNDLE / 4 - 1)?;
        }
        Ok(())
    }

    /// Whether the last write of `register` before `slot` is `guard`. If so, no branch may land between the two.
    #[inline(always)]
    fn take_guard(&mut self, slot: usize, guard: u32, register: u32) -> bool {
        let Some(last) = self.written[..slot].iter().rposition(|written| written >> register & 1 != 0) else {
            return false;
        };
        self.relies |= (2 << (4 * slot)) - (2 << (4 * last));
        self.word(last) == Some(on(guard, register))
    }
}

/// An instruction, with a bit for each register.
pub struct Instruction<'a> {
    pub row: &'a Row,
    /// Without a writeback of sp, which needs no guard.
    pub written: u32,
    pub base: u32,
}

/// Checks what can be said of an instruction alone.
#[inline(always)]
pub fn decode(tables: &[Table; 2], word: u32) -> Result<Instruction<'_>, Rule> {
    let row = tables[usize::from(word >> 28 == 15)].find(word, key(word))?;
    let Registers { mut written, mut read, base, special } = row.registers(word, FIELDS);
    let mut moved = 0;
    if row.has(!(DIRECT | INDIRECT | LITERAL)) {
        let when = |flag, set: u32| set * u32::from(row.has(flag));
        written |= when(LOADS_LIST, word & 0xffff) | when(CALL, LR);
        read |= when(STORES_LIST, word & 0xffff);
        moved = when(WRITEBACK, base) | if word & 2 == 0 { when(STRUCTURE, base) } else { 0 };
        Rule::Unpredictable
            .unless(is_predictable(row, word) && when(STATUS, written) & (read | base) == 0)?;
    }
    if (written | read | base | special) & (R9 | PC) != 0 {
        // `ldr rT, [r9]`
        let is_thread_pointer = word & 0x0fff_0fff == 0x0599_0000 && word >> 28 != 15;
        let named = written | read | special | if is_thread_pointer { 0 } else { base };
        Rule::ReservedRegister.unless(named & R9 == 0)?;
        Rule::IndirectBranch.unless(written & PC == 0)?;
        Rule::Memory.unless(base != PC || row.has(LITERAL))?;
        Rule::Unpredictable.unless(read & PC == 0)?;
    }
    Rule::Unpredictable.unless(moved & (written | read) == 0)?;
    Ok(Instruction { row, written: written | moved & !SP, base })
}

fn is_predictable(row: &Row, word: u32) -> bool {
    let field = |start, width| bits(word, start, width);
    let first_double = field(22, 1) << 4 | field(12, 4);
    if row.has(LOADS_LIST | STORES_LIST) {
        word & 0xffff != 0
    } else if row.has(TWO) {
        field(12, 4) != field(16, 4)
    } else if row.has(EXTRACT) {
        field(7, 5) + field(16, 5) < 32
    } else if row.has(INSERT) {
        field(7, 5) <= field(16, 5)
    } else if row.has(FLOATS) {
        let is_double = field(8, 1) == 1;
        let (first, count) = if is_double {
            (first_double, field(1, 7))
        } else {
            (field(12, 4) << 1 | field(22, 1), field(0, 8))
        };
        count > 0 && field(0, 8) <= 32 && first + count <= 32
    } else if row.has(LOOKUP) {
        (field(7, 1) << 4 | field(16, 4)) + field(8, 2) < 32
    } else if row.has(NONZERO) {
        field(24, 1) | field(16, 3) | field(0, 4) != 0
    } else {
        let distance =
            u32::from(row.has(PLUS_1)) + 2 * u32::from(row.has(PLUS_2)) + 4 * u32::from(row.has(PLUS_4));
        first_double + distance < 32
    }
}
