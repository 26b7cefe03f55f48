//! The bytes of one instruction, always in the form that the GNU assembler picks for its text.

use object::elf;

use super::super::X86;
use super::super::inst::{Operation, Size};
use super::super::opcodes::{Bare, Field, Immediate, Opcode, Style};
use super::super::registers::{INTEGER_NAMES, number};
use crate::code::Referent;
use crate::emit::{Emit, text};
use crate::ir::Value;
use crate::mir::Reg;

pub const OPERAND_SIZE: u8 = 0x66;
const LOCK: u8 = 0xf0;
const FS: u8 = 0x64;
const GS: u8 = 0x65;
const REX: u8 = 0x40;
pub const REX_W: u8 = 0x48;
const VEX: u8 = 0xc4;
/// In `r/m`, a SIB byte follows; as its index, there is none.
const SIB: u8 = 4;
/// As a base with no displacement byte, there is no base but a displacement of four.
pub const DISPLACEMENT_ONLY: u8 = 5;
/// The number of an absent base or index. It asks for no REX bit.
pub const ABSENT: u8 = 0x10;

/// How the linker fills in a displacement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    Absolute,
    /// From the next instruction on x86-64, and from the GOT on x86-32.
    Relative,
    GotEntry,
    GotThreadOffset,
    ThreadOffset,
    TlsIndex,
}

/// An address, with registers by their numbers.
#[derive(Clone, Copy, Debug)]
pub struct Memory {
    pub base: u8,
    pub index: u8,
    pub shift: u8,
    /// It is relative to the thread's segment.
    pub in_thread: bool,
    pub offset: i32,
    pub symbol: Option<(Link, Referent)>,
}

impl Memory {
    pub const ZERO: Self =
        Self { base: ABSENT, index: ABSENT, shift: 0, in_thread: false, offset: 0, symbol: None };

    #[inline]
    pub const fn at(base: Reg, offset: i32) -> Self {
        Self { base: number(base), offset, ..Self::ZERO }
    }

    #[inline]
    pub const fn indexed(self, index: Reg, shift: u8) -> Self {
        Self { index: number(index), shift, ..self }
    }

    pub const fn linked(self, link: Link, referent: Referent) -> Self {
        Self { symbol: Some((link, referent)), ..self }
    }
}

/// What an `r/m` field names.
#[derive(Clone, Copy, Debug)]
pub enum Location<'a> {
    Reg(u8),
    Memory(&'a Memory),
}

#[inline]
pub const fn modrm(mode: u8, reg: u8, rm: u8) -> u8 {
    mode << 6 | (reg & 7) << 3 | rm & 7
}

/// The REX bits for the fourth bits of three register numbers.
#[inline]
pub const fn extension(reg: u8, index: u8, base: u8) -> u8 {
    (reg & 8) >> 1 | (index & 8) >> 2 | (base & 8) >> 3
}

/// Whether only a REX prefix makes `number` name the low byte of its register.
#[inline]
fn is_new_byte(field: Field, size: Size, number: u8) -> bool {
    number >= 4 && (field == Field::Byte || (field == Field::Int && size == Size::Byte))
}

/// The opcode byte for an operation, and how many bytes of its immediate follow.
#[inline]
fn opcode_byte(operation: Operation) -> (u8, u8) {
    let Operation { size, immediate, .. } = operation;
    let row = operation.opcode.row();
    let code = row.code - u8::from(size == Size::Byte);
    match row.immediate {
        Immediate::None => (code, 0),
        Immediate::Cond => (code + immediate as u8, 0),
        Immediate::Count if immediate == 1 => (code | 0x10, 0),
        Immediate::Count | Immediate::Byte => (code, 1),
        Immediate::Short if size != Size::Byte && i8::try_from(immediate).is_ok() => (code | 2, 1),
        Immediate::Short | Immediate::Full => (code, 1 << size.min(Size::Long) as u8),
    }
}

impl Emit<'_, X86> {
    /// Writes an operation on two registers. The first is ignored if the opcode has a digit.
    #[inline]
    pub(super) fn between(&mut self, operation: impl Into<Operation>, reg: Reg, rm: Reg) {
        self.write_registers(operation.into(), number(reg), number(rm));
    }

    /// Writes an operation on one register, or on two that are the same.
    #[inline]
    pub(super) fn on(&mut self, operation: impl Into<Operation>, rm: Reg) {
        self.between(operation, rm, rm);
    }

    #[inline]
    pub(super) fn access(&mut self, operation: impl Into<Operation>, reg: Reg, memory: &Memory) {
        self.write_access(operation.into(), number(reg), memory);
    }

    /// Everything before the ModRM byte.
    #[inline(always)]
    fn write_opcode(&mut self, operation: Operation, mut rex: u8, code: u8) {
        let row = operation.opcode.row();
        if !row.style.has(Style::KEEPS_FLAGS) {
            self.state.tested = Value::NONE;
        }
        match operation.size {
            Size::Word => self.code.byte(OPERAND_SIZE),
            Size::Quad => rex |= REX_W,
            Size::Byte | Size::Long => {}
        }
        if row.prefix != 0 || operation.locked {
            self.code.byte(if operation.locked { LOCK } else { row.prefix });
        }
        if rex != 0 {
            self.code.byte(REX | rex);
        }
        if row.escape != 0 {
            self.code.byte(0x0f);
            if row.escape != 0x0f {
                self.code.byte(row.escape);
            }
        }
        self.code.byte(code);
    }

    #[inline(always)]
    fn write_immediate(&mut self, immediate: i32, bytes: u8) {
        match bytes {
            0 => {}
            1 => self.code.byte(immediate as u8),
            2 => self.code.bytes.extend_from_slice(&(immediate as u16).to_le_bytes()),
            _ => self.code.word(immediate as u32),
        }
    }

    fn write_registers(&mut self, operation: Operation, mut reg: u8, mut rm: u8) {
        if self.code.listing.enabled {
            self.list(operation, reg, None, Location::Reg(rm));
        }
        let (row, size) = (operation.opcode.row(), operation.size);
        let (mut code, immediate_bytes) = opcode_byte(operation);
        if let Field::Digit(digit) = row.reg {
            reg = digit;
            if rm == 0 && row.accumulator != 0 && (immediate_bytes > 1 || size == Size::Byte) {
                self.write_opcode(operation, 0, row.accumulator - u8::from(size == Size::Byte));
                return self.write_immediate(operation.immediate, immediate_bytes);
            }
            if !self.target.is_64
                && size != Size::Byte
                && matches!(operation.opcode, Opcode::Inc | Opcode::Dec)
            {
                return self.write_opcode(operation, 0, modrm(1, digit, rm));
            }
        } else if row.style.has(Style::FLIPS) {
            (code, reg, rm) = (code & !2, rm, reg);
        }
        let forced = is_new_byte(row.reg, size, reg) || is_new_byte(row.rm, size, rm);
        self.write_opcode(operation, extension(reg, 0, rm) | if forced { REX } else { 0 }, code);
        self.code.byte(modrm(3, reg, rm));
        self.write_immediate(operation.immediate, immediate_bytes);
    }

    fn write_access(&mut self, operation: Operation, reg: u8, memory: &Memory) {
        if self.code.listing.enabled {
            self.list(operation, reg, None, Location::Memory(memory));
        }
        let row = operation.opcode.row();
        let reg = if let Field::Digit(digit) = row.reg { digit } else { reg };
        self.write_segment(memory);
        let (code, immediate_bytes) = opcode_byte(operation);
        if memory.base == ABSENT && self.write_accumulator_move(operation, reg, memory) {
            return;
        }
        let forced = if is_new_byte(row.reg, operation.size, reg) { REX } else { 0 };
        self.write_opcode(operation, extension(reg, memory.index, memory.base) | forced, code);
        self.write_address(operation, reg, memory, immediate_bytes);
        self.write_immediate(operation.immediate, immediate_bytes);
    }

    #[inline]
    fn write_segment(&mut self, memory: &Memory) {
        if memory.in_thread {
            self.code.byte(if self.target.is_64 { FS } else { GS });
        }
    }

    /// x86-32 has a shorter move between the accumulator and an absolute address.
    fn write_accumulator_move(&mut self, operation: Operation, reg: u8, memory: &Memory) -> bool {
        let code = match operation.opcode {
            _ if self.target.is_64 || reg != 0 || memory.index != ABSENT => return false,
            Opcode::Mov => 0xa1,
            Opcode::MovStore => 0xa3,
            _ => return false,
        };
        self.write_opcode(operation, 0, code - u8::from(operation.size == Size::Byte));
        self.write_displacement(operation, memory, 0);
        true
    }

    #[inline(always)]
    fn write_address(&mut self, operation: Operation, reg: u8, memory: &Memory, immediate_bytes: u8) {
        let Memory { base, index, shift, offset, .. } = *memory;
        let (mode, base_bits) = match offset {
            _ if base == ABSENT => (0, DISPLACEMENT_ONLY),
            _ if memory.symbol.is_some() => (2, base),
            0 if base & 7 != DISPLACEMENT_ONLY => (0, base),
            -128..=127 => (1, base),
            _ => (2, base),
        };
        let is_absolute_in_64 =
            || base == ABSENT && self.target.is_64 && !self.is_from_next_instruction(memory);
        if index != ABSENT || base & 7 == SIB || is_absolute_in_64() {
            let index_bits = if index == ABSENT { SIB } else { index };
            self.code.bytes.extend_from_slice(&[modrm(mode, reg, SIB), modrm(shift, index_bits, base_bits)]);
        } else {
            self.code.byte(modrm(mode, reg, base_bits));
        }
        if mode == 1 {
            self.code.byte(offset as u8);
        } else if mode == 2 || base == ABSENT {
            self.write_displacement(operation, memory, immediate_bytes);
        }
    }

    pub(super) fn is_from_next_instruction(&self, memory: &Memory) -> bool {
        self.target.is_64
            && memory.symbol.is_some_and(|(link, _)| !matches!(link, Link::Absolute | Link::ThreadOffset))
    }

    fn write_displacement(&mut self, operation: Operation, memory: &Memory, immediate_bytes: u8) {
        let Some((link, referent)) = memory.symbol else { return self.code.word(memory.offset as u32) };
        let (wide, narrow) = match link {
            Link::Absolute => (elf::R_X86_64_32S, elf::R_386_32),
            Link::Relative => (elf::R_X86_64_PC32, elf::R_386_GOTOFF),
            Link::GotEntry if operation.size == Size::Quad => {
                (elf::R_X86_64_REX_GOTPCRELX, elf::R_386_GOT32X)
            }
            Link::GotEntry => (elf::R_X86_64_GOTPCRELX, elf::R_386_GOT32X),
            Link::GotThreadOffset if memory.base == ABSENT => (elf::R_X86_64_GOTTPOFF, elf::R_386_TLS_IE),
            Link::GotThreadOffset => (elf::R_X86_64_GOTTPOFF, elf::R_386_TLS_GOTIE),
            Link::ThreadOffset => (elf::R_X86_64_TPOFF32, elf::R_386_TLS_LE),
            Link::TlsIndex => (elf::R_X86_64_TLSGD, elf::R_386_TLS_GD),
        };
        let to_next = if self.is_from_next_instruction(memory) { 4 + i32::from(immediate_bytes) } else { 0 };
        self.write_relocated(
            if self.target.is_64 { wide } else { narrow },
            referent,
            memory.offset - to_next,
        );
    }

    /// Writes four bytes for the linker to fill in.
    pub(super) fn write_relocated(&mut self, kind: elf::RelocationType, referent: Referent, addend: i32) {
        self.code.relocate(kind.0, referent, addend.into());
        self.code.word(if self.target.is_64 { 0 } else { addend as u32 });
    }

    pub(super) fn write_vex(&mut self, operation: Operation, reg: Reg, second: Reg, rm: Location) {
        let (row, reg, second) = (operation.opcode.row(), number(reg), number(second));
        if self.code.listing.enabled {
            self.list(operation, reg, Some(second), rm);
        }
        let extended = match rm {
            Location::Reg(rm) => extension(reg, 0, rm),
            Location::Memory(memory) => {
                self.write_segment(memory);
                extension(reg, memory.index, memory.base)
            }
        };
        let map = if row.escape == 0x38 { 2 } else { 3 };
        let prefix = [0, 0x66, 0xf3, 0xf2].iter().position(|&known| known == row.prefix).unwrap_or(0) as u8;
        let wide = u8::from(operation.size == Size::Quad);
        self.code.bytes.extend_from_slice(&[
            VEX,
            !extended << 5 | map,
            wide << 7 | (!second & 15) << 3 | prefix,
            row.code,
        ]);
        match rm {
            Location::Reg(rm) => self.code.byte(modrm(3, reg, rm)),
            Location::Memory(memory) => self.write_address(operation, reg, memory, 0),
        }
    }

    pub(super) fn bare(&mut self, opcode: Bare) {
        let (line, bytes) = opcode.row();
        text!(self.code, "{line}");
        self.code.bytes.extend_from_slice(bytes);
    }

    /// Writes an opcode whose last byte holds the register.
    #[inline]
    fn write_with_register(&mut self, rex: u8, escaped: bool, code: u8, reg: Reg) {
        let rex = rex | extension(0, 0, number(reg));
        if rex != 0 {
            self.code.byte(REX | rex);
        }
        if escaped {
            self.code.byte(0x0f);
        }
        self.code.byte(code | number(reg) & 7);
    }

    pub(super) fn push(&mut self, reg: Reg) {
        text!(self.code, "push %{}", name(self.target.word(), reg));
        self.write_with_register(0, false, 0x50, reg);
    }

    pub(super) fn pop(&mut self, reg: Reg) {
        text!(self.code, "pop %{}", name(self.target.word(), reg));
        self.write_with_register(0, false, 0x58, reg);
    }

    pub(super) fn byte_swap(&mut self, size: Size, reg: Reg) {
        text!(self.code, "bswap %{}", name(size, reg));
        self.write_with_register(if size == Size::Quad { REX_W } else { 0 }, true, 0xc8, reg);
    }

    /// Sets all of `reg` to `bits`, and keeps the flags.
    pub(super) fn move_immediate(&mut self, reg: Reg, bits: u64) {
        if let Ok(bits) = u32::try_from(bits) {
            text!(self.code, "movl ${}, %{}", bits as i32, name(Size::Long, reg));
            self.write_with_register(0, false, 0xb8, reg);
            self.code.word(bits);
        } else if let Ok(bits) = i32::try_from(bits as i64) {
            self.on(Opcode::MovImmediate.sized(Size::Quad).with(bits), reg);
        } else {
            text!(self.code, "movabsq ${bits:#x}, %{}", name(Size::Quad, reg));
            self.write_with_register(REX_W, false, 0xb8, reg);
            self.code.bytes.extend_from_slice(&bits.to_le_bytes());
        }
    }

    /// Sets `reg` to an address that the linker fixes below 2 GB.
    pub(super) fn move_address(&mut self, reg: Reg, referent: Referent, offset: i32) {
        text!(self.code, "movl $({}{offset:+}), %{}", self.code.name(referent), name(Size::Long, reg));
        self.write_with_register(0, false, 0xb8, reg);
        self.write_relocated(
            if self.target.is_64 { elf::R_X86_64_32 } else { elf::R_386_32 },
            referent,
            offset,
        );
    }
}

pub fn name(size: Size, reg: Reg) -> &'static str {
    INTEGER_NAMES[size as usize][usize::from(number(reg))]
}
