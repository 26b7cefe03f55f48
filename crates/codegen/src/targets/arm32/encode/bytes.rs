//! The formats of single instructions.

use std::fmt::{self, Write};

use super::super::inst::{Alu, Bitfield, Cond, Data, Flexible, Immediate, Shift, Source};
use super::super::opcodes::{Field, Opcode, Position};
use super::super::registers::{CORE, DOUBLE, LOW_DOUBLE, S0, SINGLE, SP};
use super::Regs;
use crate::machine::{Class, Code, Reg, text};

pub const SETS_FLAGS: u32 = 1 << 20;
pub const ALWAYS: u32 = Cond::Always.bits();

/// Appends instructions that need nothing but their registers.
pub struct Asm<'a> {
    pub code: &'a mut Code,
}

/// The name of a core register.
pub fn core(reg: Reg) -> &'static str {
    ["r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "ip", "sp", "lr", "pc"]
        [reg.index() % 16]
}

/// A core register, from bit `lowest` up.
#[inline]
pub fn at(reg: Reg, lowest: u8) -> u32 {
    u32::from(reg.0) << lowest
}

/// The number of the d register that holds `reg`, or is its first half.
#[inline]
pub fn double_number(reg: Reg) -> u32 {
    u32::from(reg.0 - S0.0) / 2
}

impl Field {
    #[inline]
    pub fn bits(self, reg: Reg) -> u32 {
        let (position, four, one) = match self {
            Self::R(lowest) | Self::At(lowest) => return at(reg, lowest),
            Self::S(position) => (position, double_number(reg), u32::from(reg.0 & 1)),
            Self::D(position) | Self::Q(position) => {
                (position, double_number(reg) & 15, double_number(reg) >> 4)
            }
        };
        match position {
            Position::Vd => four << 12 | one << 22,
            Position::Vn => four << 16 | one << 7,
            Position::Vm => four | one << 5,
        }
    }

    pub fn name(self, reg: Reg) -> impl fmt::Display {
        fmt::from_fn(move |f| match self {
            Self::R(_) => f.write_str(core(reg)),
            Self::At(_) => write!(f, "[{}]", core(reg)),
            Self::S(_) => write!(f, "s{}", reg.0 - S0.0),
            Self::D(_) => write!(f, "d{}", double_number(reg)),
            Self::Q(_) => write!(f, "q{}", double_number(reg) / 2),
        })
    }
}

/// The operands of an instruction, each after a space or a comma.
pub fn operand_list(fields: &[Field], regs: &[Reg]) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        (fields.iter().zip(regs).enumerate()).try_for_each(|(index, (field, &reg))| {
            write!(f, "{} {}", if index == 0 { "" } else { "," }, field.name(reg))
        })
    })
}

#[cold]
fn data_text(data: Data, to: Reg, first: Reg, [last, count]: [Reg; 2]) -> Result<String, fmt::Error> {
    let (shift, amount) = match data.last {
        Flexible::Immediate(_) | Flexible::REGISTER => (None, String::new()),
        Flexible::Shifted(shift, bits) => (Some(shift.name()), format!("#{bits}")),
        Flexible::ShiftedBy(shift) => (Some(shift.name()), core(count).to_owned()),
    };
    let mut text = shift.filter(|_| data.op == Alu::Mov).unwrap_or(data.op.name()).to_owned();
    write!(text, "{}{} ", if data.sets_flags && !data.op.compares() { "s" } else { "" }, data.cond.suffix())?;
    if !data.op.compares() {
        write!(text, "{}, ", core(to))?;
    }
    if !data.op.is_move() {
        write!(text, "{}, ", core(first))?;
    }
    match (data.last, shift) {
        (Flexible::Immediate(immediate), _) => write!(text, "#{}", immediate.value())?,
        (_, None) => text.push_str(core(last)),
        (_, Some(_)) if data.op == Alu::Mov => write!(text, "{}, {amount}", core(last))?,
        (_, Some(shift)) => write!(text, "{}, {shift} {amount}", core(last))?,
    }
    Ok(text)
}

impl Asm<'_> {
    /// `regs` has only the registers that the operation takes, in their order.
    #[inline]
    pub fn data(&mut self, data: Data, regs: Regs) {
        const IMMEDIATE: u32 = 1 << 25;
        const BY_REGISTER: u32 = 1 << 4;
        let [a, b, c, d] = regs;
        let (to, first, last) = match data.op {
            op if op.compares() => (Reg(0), a, [b, c]),
            op if op.is_move() => (a, Reg(0), [b, c]),
            _ => (a, b, [c, d]),
        };
        let flexible = match data.last {
            Flexible::Immediate(immediate) => IMMEDIATE | u32::from(immediate.0),
            Flexible::Shifted(shift, bits) => u32::from(bits) << 7 | (shift as u32) << 5 | at(last[0], 0),
            Flexible::ShiftedBy(shift) => at(last[1], 8) | (shift as u32) << 5 | BY_REGISTER | at(last[0], 0),
        };
        text!(self.code, "{}", data_text(data, to, first, last).unwrap_or_default());
        let operation =
            data.cond.bits() | (data.op as u32) << 21 | if data.sets_flags { SETS_FLAGS } else { 0 };
        self.code.word(operation | at(first, 16) | at(to, 12) | flexible);
        if to == SP && self.code.is_confined && data.op != Alu::Bic {
            self.guard_stack_pointer();
        }
    }

    pub fn with_shifted(&mut self, op: Alu, [to, first, last]: [Reg; 3], shift: u8) {
        self.data(Data::new(op, Flexible::Shifted(Shift::Lsl, shift)), [to, first, last, Reg::NONE]);
    }

    pub fn with_registers(&mut self, op: Alu, to: Reg, first: Reg, last: Reg) {
        self.data(Data::new(op, Flexible::REGISTER), [to, first, last, Reg::NONE]);
    }

    pub fn with_immediate(&mut self, op: Alu, to: Reg, first: Reg, immediate: Immediate) {
        self.data(Data::new(op, Flexible::Immediate(immediate)), [to, first, Reg::NONE, Reg::NONE]);
    }

    pub fn compare(&mut self, cond: Cond, first: Reg, last: Reg) {
        self.data(Data::new(Alu::Cmp, Flexible::REGISTER).when(cond), [first, last, Reg::NONE, Reg::NONE]);
    }

    pub fn shift(&mut self, shift: Shift, to: Reg, from: Reg, bits: u8) {
        self.data(Data::new(Alu::Mov, Flexible::Shifted(shift, bits)), [to, from, Reg::NONE, Reg::NONE]);
    }

    /// Adds any constant in up to four steps, with no other register.
    pub fn add_constant(&mut self, to: Reg, mut from: Reg, constant: i32) {
        let op = if constant < 0 { Alu::Sub } else { Alu::Add };
        let mut rest = constant.unsigned_abs();
        if rest == 0 && to != from {
            self.copy(CORE, to, from);
        }
        while rest != 0 {
            let part = Immediate::lowest_part(rest);
            self.with_immediate(op, to, from, part);
            (from, rest) = (to, rest - part.value());
        }
    }

    #[inline]
    pub fn move_source(&mut self, cond: Cond, to: Reg, source: Source, from: Reg) {
        let data = match source {
            Source::Register => Data::new(Alu::Mov, Flexible::REGISTER),
            Source::Immediate(immediate) => Data::new(Alu::Mov, Flexible::Immediate(immediate)),
            Source::Inverted(immediate) => Data::new(Alu::Mvn, Flexible::Immediate(immediate)),
            Source::Halfword(half) => {
                text!(self.code, "movw{} {}, #{half}", cond.suffix(), core(to));
                return self.move_half(cond, false, to, half);
            }
        };
        self.data(data.when(cond), [to, from, Reg::NONE, Reg::NONE]);
    }

    /// The bytes of `movw`, or of `movt`.
    pub fn move_half(&mut self, cond: Cond, top: bool, to: Reg, half: u16) {
        let (opcode, half) = (if top { 0x0340_0000 } else { 0x0300_0000 }, u32::from(half));
        self.code.word(cond.bits() | opcode | half >> 12 << 16 | at(to, 12) | half & 0xfff);
    }

    #[inline]
    pub fn copy(&mut self, class: Class, to: Reg, from: Reg) {
        match class {
            CORE => self.move_source(Cond::Always, to, Source::Register, from),
            SINGLE => self.plain(Opcode::MoveS, &[to, from]),
            DOUBLE | LOW_DOUBLE => self.plain(Opcode::MoveD, &[to, from]),
            _ => self.plain(Opcode::MoveQ, &[to, from, from]),
        }
    }

    #[inline]
    pub fn plain(&mut self, opcode: Opcode, regs: &[Reg]) {
        if self.code.is_confined {
            self.confined(opcode, regs)
        } else {
            self.plain_if(Cond::Always, opcode, regs)
        }
    }

    pub fn plain_if(&mut self, cond: Cond, opcode: Opcode, regs: &[Reg]) {
        let row = opcode.row();
        if self.code.listing.enabled {
            let (name, types) = row.name.split_at(row.name.find('.').unwrap_or(row.name.len()));
            text!(self.code, "{name}{}{types}{}{}", cond.suffix(), operand_list(row.fields, regs), row.tail);
        }
        let fields = row.fields.iter().zip(regs).fold(0, |bits, (field, &reg)| bits | field.bits(reg));
        self.code.word(cond.bits() | row.bits | fields);
    }

    pub fn failed_check(&mut self, check: u8) {
        text!(self.code, "udf #{}", FAILED_CHECK | u32::from(check));
        self.code.word(failed_check(check));
    }

    pub fn bitfield(&mut self, op: Bitfield, to: Reg, from: Reg, lowest: u8, width: u8) {
        let (name, bits, top) = match op {
            Bitfield::Extract => ("ubfx", 0x07e0_0050 | at(from, 0), width - 1),
            Bitfield::ExtractSigned => ("sbfx", 0x07a0_0050 | at(from, 0), width - 1),
            Bitfield::Clear => ("bfc", 0x07c0_001f, lowest + width - 1),
            Bitfield::Saturate => ("usat", 0x06e0_0010 | u32::from(lowest != 0) << 6 | at(from, 0), width),
            Bitfield::SaturateSigned => {
                ("ssat", 0x06a0_0010 | u32::from(lowest != 0) << 6 | at(from, 0), width - 1)
            }
        };
        match op {
            Bitfield::Clear => text!(self.code, "{name} {}, #{lowest}, #{width}", core(to)),
            Bitfield::Extract | Bitfield::ExtractSigned => {
                text!(self.code, "{name} {}, {}, #{lowest}, #{width}", core(to), core(from))
            }
            _ if lowest == 0 => text!(self.code, "{name} {}, #{width}, {}", core(to), core(from)),
            _ => text!(self.code, "{name} {}, #{width}, {}, asr #{lowest}", core(to), core(from)),
        }
        self.code.word(ALWAYS | bits | u32::from(top) << 16 | at(to, 12) | u32::from(lowest) << 7);
    }
}

/// What the number of a failed check is added to, as on AArch64.
const FAILED_CHECK: u32 = 0x5500;

/// The `udf` for a failed check.
pub fn failed_check(check: u8) -> u32 {
    let number = FAILED_CHECK | u32::from(check);
    0xe7f0_00f0 | number >> 4 << 8 | number & 15
}
