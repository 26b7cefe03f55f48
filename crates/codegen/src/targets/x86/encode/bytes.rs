//! The bytes of one instruction, always in the form that the GNU assembler picks for its text.

use super::super::X86;
use super::super::features::Features;
use super::super::inst::{Operation, Size};
use super::super::opcodes::{Bare, Opcode};
use super::super::registers::{INTEGER_NAMES, number};
use super::fields::{self, ABSENT, Fields, NEW_BYTE, REX, SIB, as_base, as_reg, as_rm, extension, modrm};
use super::forms::Encoding;
use crate::backend::emit::Emit;
use crate::ir::Segment;
use crate::machine::{Referent, Reg, Reloc, text};

pub const OPERAND_SIZE: u8 = 0x66;
const LOCK: u8 = 0xf0;
const FS: u8 = 0x64;
pub const GS: u8 = 0x65;
pub const ADDRESS_SIZE: u8 = 0x67;
pub const REX_W: u8 = 0x48;

/// An address, with registers by their numbers.
#[derive(Clone, Copy, Debug)]
pub struct Memory {
    pub base: u8,
    pub index: u8,
    pub shift: u8,
    pub segment: Option<Segment>,
    pub offset: i32,
    pub symbol: Option<(Reloc, Referent)>,
}

impl Memory {
    pub const ZERO: Self =
        Self { base: ABSENT, index: ABSENT, shift: 0, segment: None, offset: 0, symbol: None };

    #[inline]
    pub const fn at(base: Reg, offset: i32) -> Self {
        Self { base: number(base), offset, ..Self::ZERO }
    }

    #[inline]
    pub const fn indexed(self, index: Reg, shift: u8) -> Self {
        Self { index: number(index), shift, ..self }
    }

    pub const fn linked(self, kind: Reloc, referent: Referent) -> Self {
        Self { symbol: Some((kind, referent)), ..self }
    }
}

/// What an `r/m` field names.
#[derive(Clone, Copy, Debug)]
pub enum Location<'a> {
    Reg(u8),
    Memory(&'a Memory),
}

/// A displacement and its size.
type Displacement = (i32, usize);

const NO_DISPLACEMENT: Displacement = (0, 0);

/// Appends all of an instruction from its REX prefix on, with `count` of the ModRM and SIB bytes. Each part is
/// written whole, and the next over what was too much, which needs no branch.
#[inline(always)]
fn append(
    bytes: &mut Vec<u8>,
    encoding: Encoding,
    (fields, count): (Fields, usize),
    offset: Displacement,
    immediate: i32,
) {
    const ROOM: usize = 32;
    let start = bytes.len();
    bytes.extend_from_slice(&[0; ROOM]);
    let room = &mut bytes[start..][..ROOM];
    room[0] = fields as u8 | REX;
    let mut at = usize::from(fields as u8 != 0);
    let mut put = |part: u32, size: usize| {
        room[at..][..4].copy_from_slice(&part.to_le_bytes());
        at += size % 8;
    };
    put(encoding.bytes, encoding.count.into());
    put(fields >> 8, count);
    put(offset.0 as u32, offset.1);
    put(immediate as u32, encoding.immediate_bytes.into());
    bytes.truncate(start + at);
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

    #[inline(always)]
    fn write(
        &mut self,
        operation: Operation,
        encoding: Encoding,
        fields: (Fields, usize),
        offset: Displacement,
    ) {
        let form = operation.form();
        self.state.tested.0 |= form.changes_flags as u32;
        if form.is_prefixed | operation.locked {
            self.write_prefixes(operation);
        }
        append(
            &mut self.code.bytes,
            encoding,
            (fields.0 | Fields::from(form.fields), fields.1),
            offset,
            operation.immediate,
        );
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

    #[inline(never)]
    fn write_registers(&mut self, operation: Operation, reg: u8, rm: u8) {
        if operation.opcode.is_vector() && self.target.has(Features::AVX) {
            return self.write_as_vex(operation, reg, Location::Reg(rm));
        }
        self.write_registers_inline(operation, reg, rm);
    }

    #[inline(always)]
    pub(super) fn write_registers_inline(&mut self, operation: Operation, reg: u8, rm: u8) {
        if self.code.listing.enabled {
            self.list(operation, None, reg, Location::Reg(rm));
        }
        let (form, mut encoding) = (operation.form(), operation.encoding());
        if form.may_be_shorter & ((rm == 0) | !self.target.is_64) && self.write_without_fields(operation, rm)
        {
            return;
        }
        let (reg, rm) = if form.flips { (rm, reg) } else { (reg, rm) };
        encoding.bytes &= !(2 * u32::from(form.flips));
        let fields = as_reg(reg) & Fields::from(form.reg_mask) | as_rm(rm) & Fields::from(form.rm_mask);
        self.write(operation, encoding, (fields, 1), NO_DISPLACEMENT);
    }

    /// Writes the form that implies its register, if there is one.
    #[inline(never)]
    fn write_without_fields(&mut self, operation: Operation, rm: u8) -> bool {
        let (row, is_byte) = (operation.opcode.row(), operation.size == Size::Byte);
        let immediate_bytes = operation.encoding().immediate_bytes;
        let code = if rm == 0 && row.accumulator != 0 && (immediate_bytes > 1 || is_byte) {
            row.accumulator - u8::from(is_byte)
        } else if !self.target.is_64 && !is_byte && matches!(operation.opcode, Opcode::Inc | Opcode::Dec) {
            modrm(1, u8::from(operation.opcode == Opcode::Dec), rm)
        } else {
            return false;
        };
        self.write(operation, Encoding::new(0, code, immediate_bytes), (0, 0), NO_DISPLACEMENT);
        true
    }

    /// Writes `mov` between integer registers. This and the next are half of all that `-Om1` writes.
    #[inline(always)]
    pub(super) fn write_copy(&mut self, size: Size, to: u8, from: u8) {
        if self.code.listing.enabled {
            return self.write_registers(Opcode::Mov.sized(size), to, from);
        }
        self.write_move(Opcode::MovStore, size, as_reg(from) | as_rm(to), NO_DISPLACEMENT);
    }

    /// Writes `Mov` or `MovStore` of 32 or 64 bits.
    #[inline(always)]
    pub(super) fn write_slot_move(&mut self, opcode: Opcode, size: Size, reg: u8, base: Reg, offset: i32) {
        if self.code.listing.enabled {
            return self.write_access(opcode.sized(size), reg, &Memory::at(base, offset));
        }
        let (address, offset_bytes) = fields::displaced(as_base(number(base)), offset);
        self.write_move(opcode, size, as_reg(reg) | address, (offset, offset_bytes));
    }

    #[inline(always)]
    fn write_move(&mut self, opcode: Opcode, size: Size, fields: Fields, offset: Displacement) {
        let fields = fields & !NEW_BYTE | if size == Size::Quad { REX_W.into() } else { 0 };
        let encoding = Encoding::new(0, opcode.row().code, 0);
        append(&mut self.code.bytes, encoding, (fields, fields::count(fields)), offset, 0);
    }

    /// As [`Self::access`], for an address that has a base, and neither a symbol nor a segment. It lists nothing.
    #[inline(always)]
    pub(super) fn write_based(&mut self, operation: Operation, reg: u8, address: Fields, offset: i32) {
        let (address, offset_bytes) = fields::displaced(address, offset);
        let fields =
            (as_reg(reg) & Fields::from(operation.form().reg_mask) | address, fields::count(address));
        self.write(operation, operation.encoding(), fields, (offset, offset_bytes));
    }

    #[inline(never)]
    fn write_access(&mut self, operation: Operation, reg: u8, memory: &Memory) {
        if operation.opcode.is_vector() && self.target.has(Features::AVX) {
            return self.write_as_vex(operation, reg, Location::Memory(memory));
        }
        let (confined, mut memory) =
            (self.code.listing.enabled.then(|| self.confine(operation, memory)), memory);
        if let Some(confined) = &confined {
            memory = confined;
            self.list(operation, None, reg, Location::Memory(memory));
        }
        self.write_segment(memory);
        if memory.base == ABSENT && self.write_accumulator_move(operation, reg, memory) {
            return;
        }
        let (encoding, (address, offset_bytes)) = (operation.encoding(), self.address_fields(memory));
        let fields =
            (as_reg(reg) & Fields::from(operation.form().reg_mask) | address, fields::count(address));
        if memory.symbol.is_none() {
            return self.write(operation, encoding, fields, (memory.offset, offset_bytes));
        }
        self.write(operation, Encoding { immediate_bytes: 0, ..encoding }, fields, NO_DISPLACEMENT);
        self.write_displacement(operation, memory, offset_bytes, encoding.immediate_bytes);
        self.code.low_bytes(operation.immediate as u64, encoding.immediate_bytes.into());
    }

    #[inline]
    pub(super) fn write_segment(&mut self, memory: &Memory) {
        if let Some(segment) = memory.segment {
            self.code.byte(if segment == Segment::Fs { FS } else { GS });
            self.code.bytes.extend(self.code.is_confined.then_some(ADDRESS_SIZE));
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
        let encoding = Encoding::new(0, code - u8::from(operation.size == Size::Byte), 0);
        self.write(operation, encoding, (0, 0), NO_DISPLACEMENT);
        self.write_displacement(operation, memory, 4, 0);
        true
    }

    /// The fields for any address, and the size of its displacement.
    #[inline(always)]
    pub(super) fn address_fields(&self, memory: &Memory) -> (Fields, usize) {
        let Memory { base, index, shift, offset, .. } = *memory;
        if base != ABSENT && memory.symbol.is_none() {
            let address = if index == ABSENT { as_base(base) } else { fields::indexed(base, index, shift) };
            return fields::displaced(address, offset);
        }
        let is_absolute_in_64 = base == ABSENT && self.target.is_64 && !self.is_from_next_instruction(memory);
        (fields::far(base, if index == ABSENT && is_absolute_in_64 { SIB } else { index }, shift), 4)
    }

    pub(super) fn is_from_next_instruction(&self, memory: &Memory) -> bool {
        self.target.is_64
            && memory
                .symbol
                .is_some_and(|(kind, _)| !matches!(kind, Reloc::AbsoluteSigned | Reloc::TlsOffset))
    }

    #[inline]
    pub(super) fn write_displacement(
        &mut self,
        operation: Operation,
        memory: &Memory,
        bytes: usize,
        immediate_bytes: u8,
    ) {
        let Some((kind, referent)) = memory.symbol else {
            return self.code.low_bytes(memory.offset as u64, bytes);
        };
        let kind = match kind {
            Reloc::Got if self.settings.forbids_relaxation => kind,
            Reloc::Got if self.target.is_64 && operation.size == Size::Quad => Reloc::GotRelaxableRex,
            Reloc::Got => Reloc::GotRelaxable,
            Reloc::TlsGot if !self.target.is_64 && memory.base == ABSENT => Reloc::TlsGotAbsolute,
            _ => kind,
        };
        let to_next = if self.is_from_next_instruction(memory) { 4 + i32::from(immediate_bytes) } else { 0 };
        self.write_relocated(kind, referent, memory.offset - to_next);
    }

    /// Writes four bytes for the linker to fill in.
    pub(super) fn write_relocated(&mut self, kind: Reloc, referent: Referent, addend: i32) {
        self.code.relocate(kind, referent, addend.into());
        self.code.word(if self.target.is_64 { 0 } else { addend as u32 });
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
            self.move_long_immediate(reg, bits);
        }
    }

    pub(super) fn move_long_immediate(&mut self, reg: Reg, bits: u64) {
        text!(self.code, "movabsq ${bits:#x}, %{}", name(Size::Quad, reg));
        self.write_with_register(REX_W, false, 0xb8, reg);
        self.code.bytes.extend_from_slice(&bits.to_le_bytes());
    }

    /// Sets `reg` to an address that the linker fixes below 2 GB.
    pub(super) fn move_address(&mut self, reg: Reg, referent: Referent, offset: i32) {
        text!(self.code, "movl $({}{offset:+}), %{}", self.code.name(referent), name(Size::Long, reg));
        self.write_with_register(0, false, 0xb8, reg);
        self.write_relocated(Reloc::Absolute(4), referent, offset);
    }
}

pub fn name(size: Size, reg: Reg) -> &'static str {
    INTEGER_NAMES[size as usize][usize::from(number(reg))]
}
