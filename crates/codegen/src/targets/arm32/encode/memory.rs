//! Loads and stores, at offsets of any size.

use super::super::Arm32;
use super::super::inst::{Addressing, Alu, Cond, Data, Flexible, Location, Width};
use super::super::opcodes::{Field, Position};
use super::super::registers::{CORE, DOUBLE, IP, LOW_DOUBLE, SINGLE};
use super::Regs;
use super::bytes::{ALWAYS, Asm, at, core};
use crate::backend::emit::Emit;
use crate::machine::{Class, Reg, text};

/// The offset is added, not subtracted.
const UP: u32 = 1 << 23;

fn field_of(width: Width) -> Field {
    match width {
        Width::Single => Field::S(Position::Vd),
        Width::Double => Field::D(Position::Vd),
        _ => Field::R(12),
    }
}

/// The instruction for an offset that it reaches.
#[inline]
fn near_bits(width: Width, loads: bool, reg: Reg, base: Reg, offset: i32) -> u32 {
    const SHORT_IMMEDIATE: u32 = 1 << 22;
    let size = offset.unsigned_abs();
    let field = match width.addressing() {
        Addressing::Full => at(reg, 12) | size,
        Addressing::Short => at(reg, 12) | SHORT_IMMEDIATE | size >> 4 << 8 | size & 15,
        Addressing::Float => field_of(width).bits(reg) | size >> 2,
    };
    ALWAYS | width.row(loads).1 | if offset < 0 { 0 } else { UP } | at(base, 16) | field
}

impl Asm<'_> {
    #[inline]
    pub fn access(&mut self, width: Width, loads: bool, reg: Reg, base: Reg, offset: i32) {
        let (base, offset) = self.within_reach(width.addressing(), base, offset);
        if self.code.listing.enabled {
            self.guard_base(base);
            let second =
                if width == Width::Pair { format!(" {},", core(Reg(reg.0 + 1))) } else { String::new() };
            let offset = if offset == 0 { String::new() } else { format!(", #{offset}") };
            text!(
                self.code,
                "{} {},{second} [{}{offset}]",
                width.row(loads).0,
                field_of(width).name(reg),
                core(base)
            );
        }
        self.code.word(near_bits(width, loads, reg, base, offset));
    }

    /// Moves to `ip` as much of the offset as the instruction cannot hold.
    #[inline]
    fn within_reach(&mut self, addressing: Addressing, base: Reg, offset: i32) -> (Reg, i32) {
        if addressing.reaches(offset) {
            return (base, offset);
        }
        let near = (offset.unsigned_abs() & addressing.offset_mask()) as i32 * offset.signum();
        self.add_constant(IP, base, offset - near);
        (IP, near)
    }

    pub fn access_indexed(&mut self, width: Width, loads: bool, [reg, base, index]: [Reg; 3], shift: u8) {
        const FULL_REGISTER: u32 = 1 << 25;
        if self.code.is_confined {
            return self.access_sum(width, loads, [reg, base, index], shift);
        }
        let (name, bits) = width.row(loads);
        if shift == 0 {
            text!(self.code, "{name} {}, [{}, {}]", core(reg), core(base), core(index));
        } else {
            text!(self.code, "{name} {}, [{}, {}, lsl #{shift}]", core(reg), core(base), core(index));
        }
        let form = if width.addressing() == Addressing::Full { FULL_REGISTER } else { 0 };
        self.code.word(
            ALWAYS | bits | form | UP | at(base, 16) | at(reg, 12) | u32::from(shift) << 7 | at(index, 0),
        );
    }
}

impl Emit<'_, Arm32> {
    /// The base register and offset of a location without an index, whose first operand would be in `base`.
    #[inline]
    pub(super) fn resolve(&self, location: Location, base: Reg) -> (Reg, i32) {
        match location {
            Location::Offset(offset) => (base, offset),
            Location::Slot(slot, offset) => {
                let (base, start) = self.slot(slot);
                (base, start.wrapping_add(offset))
            }
            Location::Indexed(_) => unreachable!("an index is no offset"),
        }
    }

    #[inline]
    pub(super) fn transfer(
        &mut self,
        width: Width,
        loads: bool,
        pairs: bool,
        location: Location,
        regs: Regs,
    ) {
        let [reg, base, index, _] = regs;
        if let Location::Indexed(shift) = location {
            return self.asm().access_indexed(width, loads, [reg, base, index], shift);
        }
        let (base, offset) = self.resolve(location, base);
        if !(pairs && self.merge_into_pair(loads, reg, base, offset)) {
            self.asm().access(width, loads, reg, base, offset);
        }
    }

    /// Turns the last instruction into `ldrd` or `strd`, if it moved the other half of this aligned word's pair.
    #[inline]
    fn merge_into_pair(&mut self, loads: bool, reg: Reg, base: Reg, offset: i32) -> bool {
        let other = Reg(reg.0 ^ 1);
        let other_offset = offset.wrapping_add(if reg < other { 4 } else { -4 });
        let (first, first_offset) = (reg.min(other), offset.min(other_offset));
        let end = self.code.offset();
        let merges = Addressing::Short.reaches(first_offset)
            && end >= self.straight_since() + 4
            && self
                .code
                .bytes
                .ends_with(&near_bits(Width::Word, loads, other, base, other_offset).to_le_bytes())
            && first < IP
            && !(loads && other == base);
        if merges {
            self.code.bytes.truncate(end as usize - 4);
            self.code.listing.lines.pop();
            self.asm().access(Width::Pair, loads, first, base, first_offset);
        }
        merges
    }

    /// Spills or reloads a register.
    pub(in super::super) fn transfer_class(
        &mut self,
        class: Class,
        loads: bool,
        reg: Reg,
        base: Reg,
        offset: i32,
    ) {
        match class {
            CORE if self.merge_into_pair(loads, reg, base, offset) => {}
            CORE => self.asm().access(Width::Word, loads, reg, base, offset),
            SINGLE => self.asm().access(Width::Single, loads, reg, base, offset),
            DOUBLE | LOW_DOUBLE => self.asm().access(Width::Double, loads, reg, base, offset),
            _ => {
                self.asm().access(Width::Double, loads, reg, base, offset);
                self.asm().access(Width::Double, loads, Reg(reg.0 + 2), base, offset + 8);
            }
        }
    }

    pub(super) fn block_copy(&mut self, bytes: u32, unit: u8, [counter, to, from, _]: Regs) {
        let looped = bytes - bytes % u32::from(unit);
        for offset in looped..bytes {
            self.asm().access(Width::Byte, true, counter, from, offset as i32);
            self.asm().access(Width::Byte, false, counter, to, offset as i32);
        }
        let width = if unit == 1 { Width::Byte } else { Width::Word };
        self.asm().integer(counter, looped);
        let again = self.label_here();
        self.asm().data(Data::new(Alu::Sub, Flexible::byte(unit)).setting_flags(), [counter; 4]);
        self.asm().access_indexed(width, true, [IP, from, counter], 0);
        self.asm().access_indexed(width, false, [IP, to, counter], 0);
        self.branch(Cond::Ne, again);
    }
}
