//! The load-exclusive and store-exclusive loops. Nothing else may touch memory within one.

use super::super::AArch64;
use super::super::inst::{Cond, Exclusive, Extend, Word};
use super::super::opcodes::Opcode;
use super::super::registers::{OFFSET_SCRATCH, SCRATCH};
use crate::backend::emit::Emit;
use crate::ir::{Combine, Ordering, Type};
use crate::machine::Reg;

/// Zero after a store that succeeded.
const STATUS: Reg = OFFSET_SCRATCH;

impl Exclusive {
    fn load(self) -> Word {
        if self.ordering.acquires() { Opcode::Ldaxr } else { Opcode::Ldxr }.accessing(self.ty)
    }

    fn store(self) -> Word {
        if self.ordering.releases() { Opcode::Stlxr } else { Opcode::Stxr }.accessing(self.ty)
    }
}

impl Emit<'_, AArch64> {
    fn retry_from(&mut self, start: u32) {
        self.repeat_from(start, Opcode::Cbnz, [STATUS]);
    }

    /// Compares `a`, which is extended already, with the low bits of `b`.
    fn compare_narrow(&mut self, ty: Type, signed: bool, a: Reg, b: Reg) {
        let narrow = Opcode::CmpExt.with(Extend::from(ty, signed).bits(0));
        self.put(if ty.bits() < 32 { narrow } else { Opcode::Cmp.sized(ty) }, [a, b]);
    }

    /// The operand of a minimum or maximum is extended already.
    pub(super) fn atomic_loop(
        &mut self,
        combine: Combine,
        access: Exclusive,
        [old, address, operand]: [Reg; 3],
    ) {
        let (ty, start) = (access.ty, self.code.offset());
        self.put(access.load(), [old, address]);
        let mut apply = |opcode: Opcode| self.put(opcode.sized(ty), [SCRATCH, old, operand]);
        match combine {
            Combine::Exchange => {}
            Combine::Add => apply(Opcode::Add),
            Combine::Sub => apply(Opcode::Sub),
            Combine::And => apply(Opcode::And),
            Combine::Or => apply(Opcode::Orr),
            Combine::Xor => apply(Opcode::Eor),
            Combine::Nand => {
                apply(Opcode::And);
                self.put(Opcode::Mvn.sized(ty), [SCRATCH, SCRATCH]);
            }
            _ => {
                let replaces = match combine {
                    Combine::SMax => Cond::Gt,
                    Combine::SMin => Cond::Lt,
                    Combine::UMax => Cond::Hi,
                    _ => Cond::Lo,
                };
                self.compare_narrow(ty, matches!(combine, Combine::SMax | Combine::SMin), operand, old);
                self.put(Opcode::Csel.sized(ty).when(replaces), [SCRATCH, operand, old]);
            }
        }
        self.put(
            access.store(),
            [STATUS, if combine == Combine::Exchange { operand } else { SCRATCH }, address],
        );
        self.retry_from(start);
    }

    pub(super) fn compare_exchange(&mut self, access: Exclusive, [old, address, expected, new]: [Reg; 4]) {
        let start = self.code.offset();
        self.put(access.load(), [old, address]);
        self.compare_narrow(access.ty, false, old, expected);
        self.put(Opcode::BCond.with(Cond::Ne as u32).over(3), []);
        self.put(access.store(), [STATUS, new, address]);
        self.retry_from(start);
    }

    /// A pair is only known to have been read at once if a store succeeds, so a mismatch stores it back.
    pub(super) fn compare_exchange_pair(&mut self, ordering: Ordering, registers: [Reg; 7]) {
        let [low, high, address, expected_low, expected_high, new_low, new_high] = registers;
        let store = if ordering.releases() { Opcode::Stlxp } else { Opcode::Stxp };
        let start = self.code.offset();
        self.put(if ordering.acquires() { Opcode::Ldaxp } else { Opcode::Ldxp }, [low, high, address]);
        self.put(Opcode::Cmp.x(), [low, expected_low]);
        self.put(Opcode::Ccmp.x().when(Cond::Eq).with(Cond::Ne.satisfying_flags()), [high, expected_high]);
        self.put(Opcode::BCond.with(Cond::Ne as u32).over(3), []);
        self.put(store, [STATUS, new_low, new_high, address]);
        self.put(Word::from(Opcode::B).over(2), []);
        self.put(store, [STATUS, low, high, address]);
        self.retry_from(start);
    }
}
