//! Delay slots. The instruction after a branch, call or return runs before control moves.
//!
//! At `-O2` the slot takes the nearest earlier instruction of the same straight run that neither the transfer
//! nor anything in between depends on. It is cut out of the draft, and appended again after the transfer.

use super::super::Mips32;
use super::super::opcodes::{Effect, Opcode};
use super::super::registers::{AT, GP, RA, SP, ZERO, float};
use super::Link;
use crate::backend::emit::Emit;
use crate::machine::{Mark, Recipe, Units};

/// How many instructions back a slot looks. A power of two.
const WINDOW: u32 = 8;

// The odd float registers are never named, so their units stand for the other things that instructions share.
const MEMORY: Units = float(1).unit();
/// Loads keep their order, as they may be volatile; only those from the frame and the GOT need not.
const LOAD_ORDER: Units = float(3).unit();
const PRODUCT: Units = float(5).unit();
const CONDITION: Units = float(7).unit();

/// What a far jump destroys before it reaches its slot.
pub(super) const FAR_JUMP_SCRATCH: Units = AT.unit() | PRODUCT;

/// The opcodes of the last instructions in the draft.
pub struct Recent {
    opcodes: [Opcode; WINDOW as usize],
    /// Nothing before this offset may move.
    sealed: u32,
}

impl Default for Recent {
    fn default() -> Self {
        Self { opcodes: [Opcode::Nop; WINDOW as usize], sealed: 0 }
    }
}

impl Recent {
    #[inline]
    pub(super) fn note(&mut self, offset: u32, opcode: Opcode) {
        self.opcodes[(offset / 4 % WINDOW) as usize] = opcode;
    }

    #[inline]
    fn at(&self, offset: u32) -> Opcode {
        self.opcodes[(offset / 4 % WINDOW) as usize]
    }
}

/// An instruction for a delay slot.
#[derive(Clone, Copy)]
pub(super) struct Delayed(pub Opcode, pub u32, pub Option<Link>);

const NOP: Delayed = Delayed(Opcode::Nop, 0, None);

/// All that an instruction reads, and all that it writes.
#[inline]
fn dependences(opcode: Opcode, word: u32) -> (Units, Units) {
    let (reads, writes) = opcode.registers(word);
    let (more_reads, more_writes) = match opcode.row().effect {
        Effect::Plain => (0, 0),
        Effect::Loads if reads == GP.unit() => (0, 0),
        Effect::Loads if reads == SP.unit() => (MEMORY, 0),
        Effect::Loads => (MEMORY, LOAD_ORDER),
        Effect::Stores => (0, MEMORY),
        Effect::ReadsProduct => (PRODUCT, 0),
        Effect::WritesProduct => (0, PRODUCT),
        Effect::ReadsCondition => (CONDITION, 0),
        Effect::WritesCondition => (0, CONDITION),
        Effect::Links => (0, RA.unit()),
        Effect::Fixed => (Units::MAX, Units::MAX),
    };
    // Memory below the stack pointer is lost to signals, however it is addressed.
    let releases = if writes == SP.unit() { MEMORY } else { 0 };
    (reads | more_reads, (writes | more_writes | releases) & !ZERO.unit())
}

impl Emit<'_, Mips32> {
    /// Keeps everything written so far in its place.
    pub(super) fn seal(&mut self) {
        self.state.recent.sealed = self.code.offset();
    }

    /// The instructions that may still move, nearest first, with their offsets.
    #[inline]
    fn movable(&self) -> impl Iterator<Item = (u32, Opcode, u32)> {
        let last_row = self.code.unwind.last().map_or(0, |row| row.0);
        let start = self.straight_since().max(self.state.recent.sealed).max(last_row);
        let end = self.code.offset();
        let (_, words) = self.code.bytes[start as usize..].as_rchunks();
        words.iter().rev().zip(1..=WINDOW).map(move |(&word, back)| {
            let offset = end - 4 * back;
            (offset, self.state.recent.at(offset), u32::from_le_bytes(word))
        })
    }

    /// Takes back an instruction for the slot of the coming transfer, which destroys `scratch`.
    pub(super) fn take_for_slot(&mut self, opcode: Opcode, word: u32, scratch: Units) -> Delayed {
        if self.settings.recipe != Recipe::O2 {
            return NOP;
        }
        let (mut read, mut written) = dependences(opcode, word);
        written |= scratch;
        let found = self.movable().find(|&(offset, opcode, word)| {
            let (reads, writes) = dependences(opcode, word);
            let is_free = writes & (read | written) == 0 && reads & written == 0;
            (read, written) = (read | reads, written | writes);
            is_free && opcode.row().effect != Effect::Fixed && self.keeps_relocation_order(offset)
        });
        found.map_or(NOP, |(offset, opcode, word)| Delayed(opcode, word, self.cut(offset)))
    }

    /// The linker pairs the halves of an address by their order, so only the last relocation may move.
    fn keeps_relocation_order(&self, offset: u32) -> bool {
        let earlier = self.code.relocations.iter().rev().skip(1);
        earlier
            .take_while(|relocation| relocation.offset >= offset)
            .all(|relocation| relocation.offset != offset)
    }

    /// Before a return: drops a reload of `$gp` that nothing has used.
    pub(super) fn drop_unused_global_pointer(&mut self) {
        let last_mention = self.movable().find_map(|(offset, opcode, word)| {
            let (reads, writes) = opcode.registers(word);
            ((reads | writes) & GP.unit() != 0).then_some((offset, writes))
        });
        if let Some((offset, writes)) = last_mention
            && writes == GP.unit()
        {
            self.cut(offset);
        }
    }

    /// Removes a movable instruction from the draft, and returns its relocation, which is the last.
    fn cut(&mut self, offset: u32) -> Option<Link> {
        let code = &mut *self.code;
        let end = code.offset();
        for later in (offset + 4..end).step_by(4) {
            self.state.recent.note(later - 4, self.state.recent.at(later));
        }
        code.bytes.drain(offset as usize..offset as usize + 4);
        // The oldest entry of the window is now missing.
        self.state.recent.sealed = self.state.recent.sealed.max(end.saturating_sub(4 * WINDOW));
        let own = code.relocations.pop_if(|relocation| relocation.offset == offset);
        let close_up = |later: &mut u32| *later -= 4;
        let is_later = |other: &&mut u32| **other > offset;
        code.relocations
            .iter_mut()
            .rev()
            .map(|entry| &mut entry.offset)
            .take_while(is_later)
            .for_each(close_up);
        code.locations.iter_mut().rev().map(|row| &mut row.0).take_while(is_later).for_each(close_up);
        if let Some((_, Mark::Inst { is_delayed, .. } | Mark::Move { is_delayed, .. })) =
            code.marks.iter_mut().rev().find(|mark| mark.0 <= offset)
        {
            *is_delayed = true;
        }
        code.marks.iter_mut().rev().map(|mark| &mut mark.0).take_while(is_later).for_each(close_up);
        if code.listing.enabled {
            code.steps.iter_mut().rev().map(|step| &mut step.0).take_while(is_later).for_each(close_up);
            let lines = &mut code.listing.lines;
            lines.remove(lines.len() - ((end - offset) / 4) as usize);
            lines.iter_mut().rev().map(|line| &mut line.0).take_while(is_later).for_each(close_up);
            code.listing.holes.pop_if(|_| own.is_some());
        }
        own.map(|own| Link { kind: own.kind, referent: own.referent, addend: own.addend as i32 })
    }

    pub(super) fn fill_slot(&mut self, Delayed(opcode, word, link): Delayed) {
        self.put(opcode, word, link);
        self.seal();
    }
}
