//! Instructions under a VEX or an EVEX prefix. EVEX is used only where VEX cannot say the same.

use super::super::X86;
use super::super::features::Features;
use super::super::inst::{Masking, Operation, Prefix, Rm, Rounding, Size};
use super::super::opcodes::{Bare, Field, Opcode, Row, Style};
use super::super::registers::{MASK, YMM, ZMM, number, xmm};
use super::super::wide::is_wide;
use super::bytes::{Location, Memory};
use super::fields::{self, ABSENT, as_reg, extension, modrm};
use super::in_register;
use crate::backend::Target;
use crate::backend::emit::Emit;
use crate::machine::{Class, Operand, Reg};

/// What only these prefixes hold. Registers are by their numbers.
#[derive(Clone, Copy, Default)]
pub struct Vex {
    pub prefix: Prefix,
    pub second: Option<u8>,
    /// The mask register, or the fourth register of a blend.
    pub third: u8,
    /// The fifth bit of the number of a vector index.
    pub high_index: u8,
}

impl From<Prefix> for Vex {
    fn from(prefix: Prefix) -> Self {
        Self { prefix, ..Self::default() }
    }
}

/// The bytes by which EVEX scales a short displacement.
fn displacement_unit(row: &Row, is_w: bool, prefix: Prefix) -> i32 {
    let has_short_lanes = row.style.has(Style::COMPRESSES) && row.code < 0x80;
    match row.rm {
        _ if has_short_lanes => 1 << u8::from(is_w),
        _ if row.style.has(Style::GATHERS | Style::COMPRESSES) => 4 << u8::from(is_w),
        Field::Vector(shift) => prefix.bytes() as i32 >> shift,
        Field::Xmm(bytes) => bytes.into(),
        _ => 4 << u8::from(is_w),
    }
}

impl Emit<'_, X86> {
    pub(super) fn vex(&mut self, operation: Operation, rm: &Rm, prefix: Prefix, operands: &[Operand]) {
        let (row, at) = (operation.opcode.row(), |index: usize| number(operands[index].reg));
        let (reg, second, next) = match row.reg {
            Field::Digit(digit) => (digit, Some(at(0)), 1),
            _ if row.style.has(Style::UNARY) => (at(0), None, 1),
            _ => (at(0), Some(at(1)), 2),
        };
        let has_third = prefix.masking != Masking::None || row.style.has(Style::BLENDS);
        let vex = Vex { prefix, second, third: if has_third { at(next) } else { 0 }, high_index: 0 };
        self.write_vex_with(operation, vex, reg, rm, operands);
    }

    fn write_vex_with(&mut self, operation: Operation, vex: Vex, reg: u8, rm: &Rm, operands: &[Operand]) {
        match in_register(rm, operands) {
            Some(rm) => self.write_vex(operation, vex, reg, Location::Reg(number(rm))),
            None => {
                let memory = self.memory(rm, operands);
                self.write_vex(operation, vex, reg, Location::Memory(&memory));
            }
        }
    }

    /// Writes an operation of SSE, whose destination is its first source too.
    pub(super) fn write_as_vex(&mut self, operation: Operation, reg: u8, rm: Location) {
        let second = (!operation.opcode.row().style.has(Style::UNARY)).then_some(reg);
        self.write_vex(operation, Vex { second, ..Vex::default() }, reg, rm);
    }

    pub(super) fn fused(&mut self, operation: Operation, rm: &Rm, prefix: Prefix, operands: &[Operand]) {
        let [result, a, b] = [0, 1, 2].map(|index| operands[index].reg);
        let [times_last, plus_last, plus_own] = operation.opcode.fused_forms();
        let adds_last = operation.immediate == 1;
        let with = |second| Vex { second: Some(number(second)), ..prefix.into() };
        let (opcode, second) = if result == b {
            (if adds_last { plus_last } else { plus_own }, a)
        } else if result != a && in_register(rm, operands) == Some(result) {
            let opcode = if adds_last { plus_own } else { plus_last };
            return self.write_vex(opcode.into(), with(a), number(result), Location::Reg(number(b)));
        } else {
            self.copy_vector(prefix, result, a);
            (if adds_last { plus_last } else { times_last }, b)
        };
        self.write_vex_with(opcode.into(), with(second), number(result), rm, operands);
    }

    /// The instruction destroys its mask, and faults if any two of its registers are the same.
    pub(super) fn gather(&mut self, operation: Operation, rm: &Rm, prefix: Prefix, operands: &[Operand]) {
        let [lanes, mask] = [0, 1].map(|index| operands[index].reg);
        if !operands[0].is_input() {
            self.copy(self.class_of(&operands[0]), lanes, operands[2].reg);
        }
        self.copy(self.class_of(&operands[1]), mask, operands[3].reg);
        let (mut memory, mut vex) = (self.memory(rm, operands), Vex::from(prefix));
        (vex.high_index, memory.index) = (memory.index & 16, memory.index & 15);
        if prefix.masking == Masking::None {
            vex.second = Some(number(mask));
        } else {
            vex.third = number(mask);
        }
        self.write_vex(operation, vex, number(lanes), Location::Memory(&memory));
    }

    fn copy_vector(&mut self, prefix: Prefix, to: Reg, from: Reg) {
        if to != from {
            self.write_vex(Opcode::Movaps.into(), prefix.into(), number(to), Location::Reg(number(from)));
        }
    }

    pub(super) fn resize(&mut self, operands: &[Operand]) {
        let (to, from) = (operands[0], operands[1]);
        let bytes = self.function.ty(to.value).bytes().min(self.function.ty(from.value).bytes());
        let bytes = if to.reg.max(from.reg) >= xmm(16) { 64 } else { bytes };
        self.copy_vector(Prefix::of_bytes(bytes), to.reg, from.reg);
    }

    /// The load and the store of a register of the classes that only AVX has, and their prefix.
    fn wide_moves(&self, class: Class) -> ([Opcode; 2], Prefix) {
        match class {
            MASK if self.target.has(Features::BW) => ([Opcode::Kmovq, Opcode::KmovqStore], Prefix::default()),
            MASK => ([Opcode::Kmovw, Opcode::KmovwStore], Prefix::default()),
            _ => {
                ([Opcode::Movups, Opcode::MovupsStore], Prefix::of_bytes(if class == YMM { 32 } else { 64 }))
            }
        }
    }

    #[inline(never)]
    pub(super) fn copy_wide(&mut self, class: Class, to: Reg, from: Reg) {
        match self.wide_moves(class) {
            ([load, _], _) if class == MASK => self.between(load, to, from),
            (_, prefix) => self.copy_vector(prefix, to, from),
        }
    }

    #[inline(never)]
    pub(super) fn move_wide(&mut self, class: Class, stores: bool, reg: Reg, memory: &Memory) {
        let (opcodes, prefix) = self.wide_moves(class);
        self.write_vex(
            opcodes[usize::from(stores)].into(),
            prefix.into(),
            number(reg),
            Location::Memory(memory),
        );
    }

    /// Sets a vector or mask register to zero.
    pub(super) fn clear_vector(&mut self, reg: Reg) {
        match reg {
            _ if reg > xmm(31) => self.on(Opcode::Kxorw, reg),
            _ if reg > xmm(15) => self.on_whole(Opcode::Vpxord.into(), ZMM, reg),
            _ => self.on(Opcode::Xorps, reg),
        }
    }

    /// Writes an operation whose operands are all `reg`.
    pub(super) fn on_whole(&mut self, operation: Operation, class: Class, reg: Reg) {
        let vex = Vex { second: Some(number(reg)), ..self.wide_moves(class).1.into() };
        self.write_vex(operation, vex, number(reg), Location::Reg(number(reg)));
    }

    /// Writes `vzeroupper` if that is due before a call or an exit with these operands.
    #[inline]
    pub(super) fn clear_upper_halves(&mut self, operands: &[Operand]) {
        if self.state.vectors.is_some() {
            self.clear_dirty_upper_halves(operands);
        }
    }

    #[inline(never)]
    fn clear_dirty_upper_halves(&mut self, operands: &[Operand]) {
        let is_wide = |operand: &Operand| is_wide(self.class_of(operand));
        let passes_wide = operands.iter().filter(|operand| operand.is_input()).any(is_wide);
        let has_wide = operands.iter().any(is_wide);
        let is_dirty =
            self.state.vectors.as_ref().is_some_and(|state| state.upper_halves.are_dirty(self.block()));
        if is_dirty && !passes_wide && !self.preserves_wide_registers() {
            self.bare(Bare::Vzeroupper);
        }
        self.note_upper_halves(has_wide);
    }

    /// Whether this function or one that it calls must leave the upper half of some ymm register as it was.
    fn preserves_wide_registers(&self) -> bool {
        let class = &self.target.registers().classes[YMM.index()];
        self.unusual_preservations()
            .chain([self.frame.preserved])
            .any(|preserved| preserved.keeping(class.bytes) & class.members != 0)
    }

    pub(super) fn note_upper_halves(&mut self, are_dirty: bool) {
        let block = self.block();
        if let Some(state) = &mut self.state.vectors {
            state.upper_halves.set(block, are_dirty);
        }
    }

    pub(super) fn write_vex(
        &mut self,
        mut operation: Operation,
        mut vex: Vex,
        mut reg: u8,
        mut rm: Location,
    ) {
        let Prefix { length, masking, rounding } = vex.prefix;
        let numbers =
            reg | vex.second.unwrap_or(0) | if let Location::Reg(rm) = rm { rm } else { vex.high_index };
        let is_evex = operation.opcode.needs_evex()
            || length == 2
            || numbers >= 16
            || masking != Masking::None
            || rounding != Rounding::Current;
        // The prefix of two bytes can extend any register but that of `r/m`.
        if let (Location::Reg(extended @ 8..), false) = (rm, is_evex) {
            let row = operation.opcode.row();
            match vex.second {
                Some(second @ ..8) if row.style.has(Style::COMMUTES) && row.escape == 0x0f => {
                    (vex.second, rm) = (Some(extended), Location::Reg(second));
                }
                None if operation.opcode == Opcode::Movaps && reg < 8 => {
                    (operation.opcode, reg, rm) = (Opcode::MovapsStore, extended, Location::Reg(reg));
                }
                _ => {}
            }
        }
        let (confined, mut rm) = (self.confined_location(operation, rm), rm);
        if self.code.listing.enabled {
            rm = confined.as_ref().map_or(rm, Location::Memory);
            self.list(operation, Some(vex), reg, rm);
        }
        let row = operation.opcode.row();
        if !row.style.has(Style::KEEPS_FLAGS) {
            self.state.tested = crate::ir::Value::NONE;
        }
        if length > 0 {
            self.note_upper_halves(true);
        }
        let is_w =
            operation.size == Size::Quad || row.style.has(if is_evex { Style::EVEX_W } else { Style::VEX_W });
        let extended = match rm {
            Location::Reg(rm) => extension(reg, rm >> 1, rm),
            Location::Memory(memory) => {
                self.write_segment(memory);
                extension(reg, memory.index, memory.base)
            }
        };
        let map = [0x0f, 0x38, 0x3a].iter().position(|&known| known == row.escape).unwrap_or(0) as u8 + 1;
        let implied = [0, 0x66, 0xf3, 0xf2].iter().position(|&known| known == row.prefix).unwrap_or(0) as u8;
        let second = vex.second.unwrap_or(0);
        let tail = u8::from(is_w) << 7 | (!second & 15) << 3 | implied;
        if is_evex {
            let rounds = rounding != Rounding::Current;
            let last = u8::from(masking == Masking::Zero) << 7
                | (if rounds { rounding as u8 % 4 } else { length }) << 5
                | u8::from(rounds) << 4
                | (!(second | vex.high_index) & 16) >> 1
                | vex.third;
            self.code.bytes.extend([0x62, !extended << 5 | !reg & 16 | map, tail | 4, last, row.code]);
        } else {
            let tail = tail | (length | u8::from(row.style.has(Style::VEX_L))) << 2;
            if extended & 3 == 0 && map == 1 && !is_w {
                self.code.bytes.extend([0xc5, !extended << 5 & 0x80 | tail, row.code]);
            } else {
                self.code.bytes.extend([0xc4, !extended << 5 | map, tail, row.code]);
            }
        }
        let immediate = match row.style.has(Style::BLENDS) {
            true => Some(vex.third << 4),
            false => row.takes_immediate().then_some(operation.immediate as u8),
        };
        match rm {
            Location::Reg(rm) => self.code.byte(modrm(3, reg, rm)),
            Location::Memory(memory) => {
                let unit = if is_evex { displacement_unit(row, is_w, vex.prefix) } else { 1 };
                self.write_address(operation, reg, memory, unit, immediate.is_some());
            }
        }
        self.code.bytes.extend(immediate);
    }

    #[inline]
    fn confined_location(&self, operation: Operation, rm: Location) -> Option<Memory> {
        match rm {
            Location::Memory(memory) if self.code.is_confined => Some(self.confine(operation, memory)),
            _ => None,
        }
    }

    /// Writes the ModRM byte and what follows it. A displacement of one byte counts in `unit`s.
    fn write_address(
        &mut self,
        operation: Operation,
        reg: u8,
        memory: &Memory,
        unit: i32,
        has_immediate: bool,
    ) {
        let (mut memory, is_based) = (*memory, memory.base != ABSENT && memory.symbol.is_none());
        let (address, offset_bytes) =
            if is_based && (memory.offset % unit != 0 || i8::try_from(memory.offset / unit).is_err()) {
                (fields::far(memory.base, memory.index, memory.shift), 4)
            } else {
                memory.offset /= if is_based { unit } else { 1 };
                self.address_fields(&memory)
            };
        self.code.low_bytes(((as_reg(reg & 7) | address) >> 8).into(), fields::count(address));
        self.write_displacement(operation, &memory, offset_bytes, has_immediate.into());
    }
}
