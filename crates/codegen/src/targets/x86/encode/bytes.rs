//! The bytes of one instruction, always in the form that the GNU assembler picks for its text.

use object::elf;

use super::super::X86;
use super::super::inst::{Operation, Size};
use super::super::opcodes::{Bare, Opcode};
use super::super::registers::{INTEGER_NAMES, number};
use crate::code::Referent;
use crate::emit::{Emit, text};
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

/// A ModRM byte and any SIB byte, with their count.
type Fields = (u64, usize);

/// The fields for an address with a base, whose displacement has the size that `mode` says.
#[inline(always)]
fn based_fields(mode: u8, reg: u8, base: u8, index: u8, shift: u8) -> Fields {
    if index == ABSENT && base & 7 != SIB {
        return (modrm(mode, reg, base).into(), 1);
    }
    let index = if index == ABSENT { SIB } else { index };
    (u64::from(modrm(mode, reg, SIB)) | u64::from(modrm(shift, index, base)) << 8, 2)
}

/// The mode for a known displacement from `base`, and its size.
#[inline(always)]
fn displacement_mode(base: u8, offset: i32) -> (u8, usize) {
    let is_needed = offset != 0 || base & 7 == DISPLACEMENT_ONLY;
    let is_long = i8::try_from(offset).is_err();
    (u8::from(is_needed) + u8::from(is_long), usize::from(is_needed) + 3 * usize::from(is_long))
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

    /// Everything before the displacement and the immediate.
    #[inline(always)]
    fn write_opcode(&mut self, operation: Operation, rex: u8, code: u8, (fields, count): Fields) {
        let form = operation.form();
        self.state.tested.0 |= form.changes_flags as u32;
        if form.is_prefixed | operation.locked {
            self.write_prefixes(operation);
        }
        let word = (fields << 8 | u64::from(code)) << (8 * form.escape_bytes) | u64::from(form.escape);
        let rex = rex | form.rex;
        let word = std::hint::select_unpredictable(rex != 0, word << 8 | u64::from(REX | rex), word);
        self.code.low_bytes(word, usize::from(rex != 0) + usize::from(form.escape_bytes) + 1 + count);
    }

    #[inline(never)]
    fn write_prefixes(&mut self, operation: Operation) {
        if operation.size == Size::Word {
            self.code.byte(OPERAND_SIZE);
        }
        match operation.opcode.row().prefix {
            _ if operation.locked => self.code.byte(LOCK),
            0 => {}
            prefix => self.code.byte(prefix),
        }
    }

    #[inline(always)]
    fn write_immediate(&mut self, immediate: i32, bytes: u8) {
        if bytes != 0 {
            self.code.low_bytes(immediate as u64, bytes.into());
        }
    }

    #[inline(never)]
    fn write_registers(&mut self, operation: Operation, reg: u8, rm: u8) {
        self.write_registers_inline(operation, reg, rm);
    }

    /// For an operation that is known at the call, whose form then folds away.
    #[inline(always)]
    pub(super) fn write_registers_inline(&mut self, operation: Operation, reg: u8, mut rm: u8) {
        if self.code.listing.enabled {
            self.list(operation, reg, None, Location::Reg(rm));
        }
        let (form, (mut code, immediate_bytes)) = (operation.form(), operation.code());
        let may_be_shorter =
            !self.target.is_64 || rm == 0 && (immediate_bytes > 1 || operation.size == Size::Byte);
        if form.reg_mask == 0 && may_be_shorter && self.write_without_fields(operation, rm, immediate_bytes) {
            return;
        }
        let mut reg = reg & form.reg_mask | form.digit;
        if form.flips {
            (code, reg, rm) = (code & !2, rm, reg);
        }
        let forced = if (reg >= form.first_new_reg) | (rm >= form.first_new_rm) { REX } else { 0 };
        self.write_opcode(operation, extension(reg, 0, rm) | forced, code, (modrm(3, reg, rm).into(), 1));
        self.write_immediate(operation.immediate, immediate_bytes);
    }

    /// Writes the form that implies its register, if there is one.
    #[inline(never)]
    fn write_without_fields(&mut self, operation: Operation, rm: u8, immediate_bytes: u8) -> bool {
        let (accumulator, is_byte) = (operation.opcode.row().accumulator, operation.size == Size::Byte);
        let code = if rm == 0 && accumulator != 0 && (immediate_bytes > 1 || is_byte) {
            accumulator - u8::from(is_byte)
        } else if !self.target.is_64 && !is_byte && matches!(operation.opcode, Opcode::Inc | Opcode::Dec) {
            modrm(1, operation.form().digit, rm)
        } else {
            return false;
        };
        self.write_opcode(operation, 0, code, (0, 0));
        self.write_immediate(operation.immediate, immediate_bytes);
        true
    }

    /// As [`Self::access`], for memory that has a base, and neither a symbol nor a segment.
    #[inline(always)]
    pub(super) fn write_based(&mut self, operation: Operation, reg: u8, memory: Memory) {
        let Memory { base, index, shift, offset, .. } = memory;
        if self.code.listing.enabled {
            self.list_based(operation, reg, [base, index, shift], offset);
        }
        let (form, (code, immediate_bytes)) = (operation.form(), operation.code());
        let reg = reg & form.reg_mask | form.digit;
        let (mode, offset_bytes) = displacement_mode(base, offset);
        let rex = extension(reg, index, base) | if reg >= form.first_new_reg { REX } else { 0 };
        self.write_opcode(operation, rex, code, based_fields(mode, reg, base, index, shift));
        let numbers = u64::from(offset as u32) & ((1 << (8 * offset_bytes)) - 1)
            | if immediate_bytes == 0 { 0 } else { (operation.immediate as u64) << (8 * offset_bytes) };
        self.code.low_bytes(numbers, offset_bytes + usize::from(immediate_bytes));
    }

    #[cold]
    fn list_based(&mut self, operation: Operation, reg: u8, [base, index, shift]: [u8; 3], offset: i32) {
        self.list(
            operation,
            reg,
            None,
            Location::Memory(&Memory { base, index, shift, offset, ..Memory::ZERO }),
        );
    }

    #[inline(never)]
    fn write_access(&mut self, operation: Operation, reg: u8, memory: &Memory) {
        if memory.base != ABSENT && memory.symbol.is_none() && !memory.in_thread {
            return self.write_based(operation, reg, *memory);
        }
        if self.code.listing.enabled {
            self.list(operation, reg, None, Location::Memory(memory));
        }
        let (form, (code, immediate_bytes)) = (operation.form(), operation.code());
        let reg = reg & form.reg_mask | form.digit;
        self.write_segment(memory);
        if memory.base == ABSENT && self.write_accumulator_move(operation, reg, memory) {
            return;
        }
        let rex = extension(reg, memory.index, memory.base) | if reg >= form.first_new_reg { REX } else { 0 };
        let (fields, offset_bytes) = self.address_fields(reg, memory);
        self.write_opcode(operation, rex, code, fields);
        self.write_displacement(operation, memory, offset_bytes, immediate_bytes);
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
        self.write_opcode(operation, 0, code - u8::from(operation.size == Size::Byte), (0, 0));
        self.write_displacement(operation, memory, 4, 0);
        true
    }

    /// The fields for any address, and the size of its displacement.
    #[inline(always)]
    fn address_fields(&self, reg: u8, memory: &Memory) -> (Fields, usize) {
        let Memory { base, index, shift, offset, .. } = *memory;
        if base != ABSENT {
            let (mode, bytes) =
                if memory.symbol.is_some() { (2, 4) } else { displacement_mode(base, offset) };
            return (based_fields(mode, reg, base, index, shift), bytes);
        }
        let is_absolute_in_64 = self.target.is_64 && !self.is_from_next_instruction(memory);
        let index = if index == ABSENT && is_absolute_in_64 { SIB } else { index };
        (based_fields(0, reg, DISPLACEMENT_ONLY, index, shift), 4)
    }

    pub(super) fn is_from_next_instruction(&self, memory: &Memory) -> bool {
        self.target.is_64
            && memory.symbol.is_some_and(|(link, _)| !matches!(link, Link::Absolute | Link::ThreadOffset))
    }

    #[inline]
    fn write_displacement(
        &mut self,
        operation: Operation,
        memory: &Memory,
        bytes: usize,
        immediate_bytes: u8,
    ) {
        let Some((link, referent)) = memory.symbol else {
            return self.code.low_bytes(memory.offset as u64, bytes);
        };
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
            Location::Memory(memory) => {
                let ((fields, count), offset_bytes) = self.address_fields(reg, memory);
                self.code.low_bytes(fields, count);
                self.write_displacement(operation, memory, offset_bytes, 0);
            }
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
