//! Loads and stores at any offset. Two in a row that touch neighbouring memory become one.

use super::super::inst::{Access, Extend, Origin, Transfer};
use super::super::opcodes::Opcode;
use super::super::registers::{OFFSET_SCRATCH, SCRATCH, ZR};
use super::super::{AArch64, Features};
use crate::backend::emit::Emit;
use crate::ir::Type;
use crate::machine::{Operand, Reg};

/// A load or store of one instruction, which the next one may join.
#[derive(Clone, Copy)]
pub struct Accessed {
    /// Where it ends in the code.
    end: u32,
    transfer: Transfer,
    data: Reg,
    base: Reg,
    offset: i32,
}

impl Emit<'_, AArch64> {
    #[inline]
    pub(super) fn memory(&mut self, access: Access, operands: &[Operand]) {
        let data = if access.stores_zero { ZR } else { operands[0].reg };
        let (base, offset) = match access.origin {
            Origin::Register if self.code.is_confined => {
                let address = operands[usize::from(!access.stores_zero)];
                (self.confined_base(access.transfer, address, access.offset), 0)
            }
            Origin::Register => (operands[usize::from(!access.stores_zero)].reg, 0),
            Origin::Slot(slot) => self.slot(slot),
            Origin::Symbol(symbol) => {
                return self.access_symbol(
                    access.transfer,
                    data,
                    self.referent(symbol),
                    access.offset.into(),
                );
            }
        };
        if access.volatile {
            self.access(access.transfer, data, base, offset + access.offset);
        } else {
            self.access_or_pair(access.transfer, data, base, offset + access.offset);
        }
    }

    #[inline]
    pub fn access_or_pair(&mut self, transfer: Transfer, data: Reg, base: Reg, offset: i32) {
        let this = Accessed { end: self.code.offset() + 4, transfer, data, base, offset };
        let previous = self.state.last_access.filter(|last| last.end + 4 == this.end && last.base == base);
        if !previous.is_some_and(|previous| self.join(previous, this)) {
            self.access(transfer, data, base, offset);
            self.state.last_access = (self.code.offset() == this.end).then_some(this);
        }
    }

    /// Rewrites `first`, which is the last instruction so far, to do `second` as well.
    fn join(&mut self, first: Accessed, second: Accessed) -> bool {
        let (transfer, start) = (first.transfer, first.end - 4);
        let (low, high) = if first.offset < second.offset { (first, second) } else { (second, first) };
        let adjoin =
            second.transfer == transfer && high.offset.abs_diff(low.offset) == 1 << transfer.size_log2();
        let interferes = transfer.is_load() && (first.data == first.base || first.data == second.data);
        if !adjoin || interferes || self.straight_since() > start {
            return false;
        }
        let wider = Transfer::store(Type::int(16 << transfer.size_log2().min(2)));
        let clears = [first.data, second.data] == [ZR; 2] && wider != transfer;
        let (word, joined) = match (wider.at(low.offset), transfer.pair(Opcode::Pair, low.offset)) {
            (Some(word), _) if clears && !self.target.features.has(Features::STRICT_ALIGN) => {
                (word.on([ZR, low.base]), Some(Accessed { end: first.end, transfer: wider, ..low }))
            }
            (_, Some(pair)) => (pair.on([low.data, high.data, low.base]), None),
            _ => return false,
        };
        self.code.bytes.truncate(start as usize);
        self.code.listing.lines.pop();
        self.put_word(word);
        self.state.last_access = joined;
        true
    }

    #[inline]
    pub(super) fn access(&mut self, transfer: Transfer, data: Reg, base: Reg, offset: i32) {
        match transfer.at(offset) {
            Some(word) => self.put(word, [data, base]),
            None => self.access_far(transfer, data, base, offset),
        }
    }

    fn access_far(&mut self, transfer: Transfer, data: Reg, base: Reg, offset: i32) {
        if let Some(word) = transfer.at(offset & 0xfff).filter(|_| offset.unsigned_abs() < 1 << 23) {
            self.add_offset(OFFSET_SCRATCH, base, (offset & !0xfff).into());
            self.put(word, [data, OFFSET_SCRATCH]);
        } else {
            self.integer(OFFSET_SCRATCH, i64::from(offset) as u64);
            self.put(transfer.indexed(Extend::NONE, false), [data, base, OFFSET_SCRATCH]);
        }
    }

    pub(super) fn block_copy(&mut self, to: Reg, from: Reg, bytes: u32, step_log2: u8) {
        let (ty, left) = (Type::int(8 << step_log2), OFFSET_SCRATCH);
        self.integer(left, bytes.into());
        let start = self.code.offset();
        self.add_offset(left, left, -(1 << step_log2));
        self.put(Transfer::load(ty).indexed(Extend::NONE, false), [SCRATCH, from, left]);
        self.put(Transfer::store(ty).indexed(Extend::NONE, false), [SCRATCH, to, left]);
        self.repeat_from(start, Opcode::Cbnz.x(), [left]);
    }
}
