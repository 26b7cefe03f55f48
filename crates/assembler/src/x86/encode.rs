//! The bytes of an instruction.

use object::elf;

use super::Modifier;
use super::evex::Decorations;
use super::forms::{Pattern, Row, Variant, bytes};
use super::operands::{Memory, Operand};
use super::registers::{BP, Class, Register, SEGMENTS, SP};
use crate::error::{Result, bail};
use crate::expression::Value;
use crate::fixups::{Field, fits};
use crate::layout::Shape;
use crate::{Assembler, Machine};

const REX: u8 = 0x40;
const REX_W: u8 = 8;
const OPERAND_SIZE: u8 = 0x66;
const ADDRESS_SIZE: u8 = 0x67;
const SEGMENT_PREFIXES: [u8; 6] = [0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65];
const SHORT_JUMP: u8 = 0xeb;
const LONG_JUMP: u8 = 0xe9;

/// At most one prefix of each group, in the order in which they are written.
#[derive(Clone, Copy, Default)]
pub struct Prefixes {
    wait: u8,
    segment: u8,
    address: u8,
    operand: u8,
    repeat: u8,
    lock: u8,
    rex: u8,
}

impl Prefixes {
    /// Returns false if `name` is no prefix.
    pub fn add(&mut self, name: &str, machine: Machine) -> Result<bool> {
        let (group, byte) = match (name, machine) {
            ("lock", _) => (&mut self.lock, 0xf0),
            ("rep" | "repe" | "repz" | "xrelease", _) => (&mut self.repeat, 0xf3),
            ("repne" | "repnz" | "xacquire" | "bnd", _) => (&mut self.repeat, 0xf2),
            ("notrack", _) => (&mut self.segment, 0x3e),
            ("data16", _) => (&mut self.operand, OPERAND_SIZE),
            ("addr32", Machine::X86_64) => (&mut self.address, ADDRESS_SIZE),
            ("rex", Machine::X86_64) => (&mut self.rex, REX),
            ("rex64" | "rex.w", Machine::X86_64) => (&mut self.rex, REX | REX_W),
            _ => match SEGMENTS.iter().position(|&segment| segment == name) {
                Some(number) => (&mut self.segment, SEGMENT_PREFIXES[number]),
                None => return Ok(false),
            },
        };
        set(group, byte).map(|()| true)
    }

    pub fn bytes(self) -> impl Iterator<Item = u8> {
        let Self { wait, segment, address, operand, repeat, lock, rex } = self;
        [wait, segment, address, operand, repeat, lock, rex].into_iter().filter(|&byte| byte != 0)
    }
}

fn set(group: &mut u8, prefix: u8) -> Result<()> {
    if std::mem::replace(group, prefix) != 0 {
        bail!("two prefixes of one kind");
    }
    Ok(())
}

/// A jump whose size the layout chooses.
#[derive(Clone, Copy)]
pub struct Jump {
    /// That of the short form.
    opcode: u8,
    pub target: Value,
}

impl Jump {
    pub fn long_size(self) -> u64 {
        if self.opcode == SHORT_JUMP { 5 } else { 6 }
    }

    pub fn write(self, bytes: &mut Vec<u8>, size: usize, distance: i64) {
        match size {
            2 => return bytes.extend([self.opcode, distance as u8]),
            5 => bytes.push(LONG_JUMP),
            _ => bytes.extend([0x0f, self.opcode + 0x10]),
        }
        bytes.extend((distance as i32).to_le_bytes());
    }
}

#[derive(Default)]
pub struct Encoding {
    pub bytes: Vec<u8>,
    /// With the offset of each field.
    fixups: Vec<(usize, Field, Value)>,
    /// It follows the bytes.
    jump: Option<Jump>,
}

impl Encoding {
    fn field(&mut self, field: Field, value: Value) {
        let known = value.constant().filter(|_| matches!(field, Field::Absolute(_) | Field::Signed));
        self.fixups.extend(known.is_none().then_some((self.bytes.len(), field, value)));
        self.bytes.extend(&known.unwrap_or(0).to_le_bytes()[..field.size().into()]);
    }
}

/// A form at one size, with operands in Intel's order.
pub struct Instance<'i> {
    pub row: &'static Row,
    pub scale: u8,
    pub operands: &'i [Operand],
    pub decorations: Decorations,
    pub machine: Machine,
    pub is_intel: bool,
}

impl Instance<'_> {
    /// The operand that has one of these places.
    pub fn at(&self, places: &[u8]) -> Option<Operand> {
        let mut pairs = self.row.patterns().zip(self.operands);
        pairs
            .find(|pair| matches!(pair.0, Pattern::Coded(place, _) if places.contains(&place)))
            .map(|pair| *pair.1)
    }

    pub fn number_at(&self, places: &[u8]) -> Option<u8> {
        if let Operand::Register(register) = self.at(places)? { Some(register.number) } else { None }
    }

    pub fn encode(&self, mut prefixes: Prefixes) -> Result<Encoding> {
        let (form, variant) = (&self.row.form, self.row.variant);
        let reversal = if form.has("reversed") && !self.is_intel { 8 } else { 0 };
        let in_opcode = self.number_at(b"ZT").unwrap_or(0);
        let whole = ((self.row.opcode() ^ reversal) + u32::from(in_opcode & 7)).to_be_bytes();
        let (prefix, opcode) = match &whole[whole[..3].iter().take_while(|&&byte| byte == 0).count()..] {
            [prefix @ (OPERAND_SIZE | ADDRESS_SIZE | 0xf2 | 0xf3 | 0x9b), rest @ ..] if !rest.is_empty() => {
                (*prefix, rest)
            }
            opcode => (0, opcode),
        };
        let register = self.number_at(b"GFVPSCD").unwrap_or(self.row.digit());
        let unused =
            form.has("modrm").then_some(Operand::Register(Register { class: Class::Tile, number: 0 }));
        let other = self.at(b"ERFMWUQNK").or(unused);
        let (base, index) = match other {
            Some(Operand::Register(register)) => (Some(register), None),
            Some(Operand::Memory(memory)) => (memory.base, memory.index),
            _ => (None, None),
        };
        let high = |register: Option<Register>| register.map_or(0, |register| register.number >> 3 & 1);
        let is_wide = form.has("w") || self.scale == 8 && b"vy".contains(&form.scale);
        let extensions =
            u8::from(is_wide) << 3 | (register & 8) >> 1 | high(index) << 1 | high(base) | in_opcode >> 3;
        if let Some(Operand::Memory(memory)) = self.at(b"EMWQKOX") {
            self.add_address_prefixes(memory, &mut prefixes)?;
        }

        let mut encoding = Encoding::default();
        if self.row.is_vex_or_evex() {
            if prefixes.operand | prefixes.repeat | prefixes.lock | prefixes.rex != 0 {
                bail!("the instruction takes no such prefix");
            }
            encoding.bytes.extend(prefixes.bytes());
            if variant == Variant::Vex {
                self.write_vex(&mut encoding.bytes, prefix, opcode, extensions);
            } else {
                self.write_evex(&mut encoding.bytes, register, extensions);
            }
        } else {
            match prefix {
                0 => {}
                OPERAND_SIZE if variant == Variant::Mmx => {}
                OPERAND_SIZE => set(&mut prefixes.operand, prefix)?,
                ADDRESS_SIZE => set(&mut prefixes.address, prefix)?,
                0x9b => prefixes.wait = prefix,
                _ => set(&mut prefixes.repeat, prefix)?,
            }
            if self.scale == 2 || form.has("o16") {
                set(&mut prefixes.operand, OPERAND_SIZE)?;
            }
            let has = |test: fn(Register) -> bool| {
                self.operands
                    .iter()
                    .any(|operand| matches!(operand, Operand::Register(register) if test(*register)))
            };
            if extensions != 0 || has(Register::needs_rex) {
                prefixes.rex |= REX | extensions;
            }
            if prefixes.rex != 0 && has(|register| register.class == Class::HighByte) {
                bail!("a high byte register in an instruction that needs a REX prefix");
            }
            encoding.bytes.extend(prefixes.bytes());
            if form.has("relax")
                && let Some(Operand::Memory(Memory { displacement: target, .. })) = self.at(b"J")
            {
                if prefixes.operand != 0 || target.modifier.is_some_and(|modifier| modifier != Modifier::PLT)
                {
                    bail!("the jump takes no such prefix or relocation");
                }
                return Ok(Encoding { jump: Some(Jump { opcode: opcode[0], target }), ..encoding });
            }
            encoding.bytes.extend(opcode);
        }
        match other {
            Some(Operand::Register(other)) => {
                encoding.bytes.push(0xc0 | (register & 7) << 3 | other.number & 7)
            }
            Some(Operand::Memory(memory)) => {
                self.write_address(&mut encoding, register & 7, memory, opcode, prefixes)?
            }
            _ => {}
        }
        self.write_immediates(&mut encoding);
        Ok(encoding)
    }

    /// The length of the longest vector.
    pub fn vector_bytes(&self) -> u8 {
        let width = |pattern| if let Pattern::Coded(_, size) = pattern { bytes(size, self.scale) } else { 0 };
        self.row.patterns().map(width).fold(self.scale, u8::max)
    }

    fn write_vex(&self, out: &mut Vec<u8>, prefix: u8, opcode: &[u8], extensions: u8) {
        let map = match opcode {
            [_, 0x38, _] => 2,
            [_, 0x3a, _] => 3,
            _ => 1,
        };
        let is_long = self.vector_bytes() == 32 || self.row.form.has("l");
        let implied =
            [0, OPERAND_SIZE, 0xf3, 0xf2].iter().position(|&known| known == prefix).unwrap_or(0) as u8;
        let last = (!self.number_at(b"HB").unwrap_or(0) & 15) << 3 | u8::from(is_long) << 2 | implied;
        if map == 1 && extensions & !4 == 0 && !self.decorations.wants_long_vex {
            out.extend([0xc5, (!extensions & 4) << 5 | last]);
        } else {
            out.extend([0xc4, (!extensions & 7) << 5 | map, (extensions & REX_W) << 4 | last]);
        }
        out.push(opcode[opcode.len() - 1]);
    }

    fn add_address_prefixes(&self, memory: Memory, prefixes: &mut Prefixes) -> Result<()> {
        let index = memory.index.filter(|index| !matches!(index.class, Class::Vector(_)));
        let class = memory.base.or(index).map(|register| register.class);
        let is_right = match class {
            None => true,
            Some(Class::InstructionPointer) => memory.index.is_none(),
            Some(Class::Integer(4 | 8)) => {
                index.is_none_or(|index| Some(index.class) == class && index.number != SP)
            }
            Some(_) => false,
        };
        if !is_right {
            bail!("a bad address");
        }
        if class == Some(Class::Integer(4)) && self.machine == Machine::X86_64 {
            prefixes.address = ADDRESS_SIZE;
        }
        let is_on_stack = memory.base.is_some_and(|base| matches!(base.number, SP | BP));
        match memory.segment.map(usize::from) {
            Some(segment) if SEGMENTS[segment] != if is_on_stack { "ss" } else { "ds" } => {
                set(&mut prefixes.segment, SEGMENT_PREFIXES[segment])
            }
            _ => Ok(()),
        }
    }

    fn write_address(
        &self,
        out: &mut Encoding,
        register: u8,
        memory: Memory,
        opcode: &[u8],
        prefixes: Prefixes,
    ) -> Result<()> {
        /// In the ModR/M byte, that a SIB byte follows. In that, no index.
        const ESCAPE: u8 = SP;
        const NO_BASE: u8 = BP;
        let Memory { base, index, scale_log2, mut displacement, .. } = memory;
        let is_64 = self.machine == Machine::X86_64;
        let is_relative = base.is_some_and(|base| base.class == Class::InstructionPointer);
        let is_short_lea = opcode == [0x8d] && self.scale < 8 && !is_relative;
        let is_signed = is_64 && prefixes.address == 0 && !is_short_lea;
        if let Some(number) = displacement.constant() {
            if !fits(number, 4, !is_signed) {
                bail!("the displacement is out of range");
            }
            displacement.number = (number as i32).into();
        }
        let base = base.filter(|_| !is_relative).map(|base| base.number & 7);
        let unit = i64::from(self.displacement_unit());
        let mode = match (base, displacement.constant()) {
            (None, _) => 0,
            (Some(base), Some(0)) if base != BP => 0,
            (_, Some(number)) if number % unit == 0 && fits(number / unit, 1, false) => {
                displacement.number /= unit;
                1
            }
            _ => 2,
        };
        let needs_sib = self.row.form.has("sib");
        if needs_sib && is_relative {
            bail!("a bad address");
        }
        let has_sib =
            needs_sib || index.is_some() || base == Some(SP) || is_64 && base.is_none() && !is_relative;
        out.bytes.push(mode << 6 | register << 3 | if has_sib { ESCAPE } else { base.unwrap_or(NO_BASE) });
        if has_sib {
            let index = index.map_or(ESCAPE << 3, |index| scale_log2 << 6 | (index.number & 7) << 3);
            out.bytes.push(index | base.unwrap_or(NO_BASE));
        }
        // The loads, calls, jumps, tests and arithmetic that a linker can make do without the GOT.
        let is_relaxable = matches!((opcode, register), ([0x8b | 0x85], _) | ([0xff], 2 | 4))
            || matches!(opcode, [opcode] if opcode & 0xc7 == 3);
        let field = match displacement.modifier.filter(|_| is_relaxable && self.scale != 2) {
            Some(Modifier::GOTPCREL) if is_relative => Field::Chosen(if prefixes.rex == 0 {
                elf::R_X86_64_GOTPCRELX
            } else {
                elf::R_X86_64_REX_GOTPCRELX
            }),
            Some(Modifier::GOT) if !is_64 && (base.is_some() || index.is_none()) => {
                Field::Chosen(elf::R_386_GOT32X)
            }
            _ if mode == 0 && base.is_some() => return Ok(()),
            _ if mode == 1 => Field::Absolute(1),
            _ if is_relative && displacement.constant().is_none() => Field::Relative(4),
            _ if is_signed => Field::Signed,
            _ => Field::Absolute(4),
        };
        out.field(field, displacement);
        Ok(())
    }

    fn write_immediates(&self, out: &mut Encoding) {
        for (pattern, operand) in self.row.patterns().zip(self.operands) {
            match (pattern, *operand) {
                (Pattern::Coded(b'I', b'z'), Operand::Immediate(value)) if self.scale == 8 => {
                    out.field(Field::Signed, value)
                }
                (Pattern::Coded(b'I', size), Operand::Immediate(value)) => {
                    out.field(Field::Absolute(bytes(size, self.scale)), value);
                }
                (Pattern::Coded(place @ (b'J' | b'O'), size), Operand::Memory(memory)) => {
                    let field = match (place, size) {
                        (b'J', b'b') => Field::Relative(1),
                        (b'J', _) => Field::Branch,
                        _ => Field::Absolute(self.machine.address_bytes()),
                    };
                    out.field(field, memory.displacement);
                }
                (Pattern::Coded(b'L', _), Operand::Register(register)) => {
                    out.bytes.push(register.number << 4)
                }
                _ => {}
            }
        }
        out.bytes.extend(self.row.immediate());
    }
}

impl Assembler<'_> {
    pub(super) fn append_encoding(&mut self, Encoding { bytes, fixups, jump }: Encoding) -> Result<()> {
        for (offset, mut field, mut value) in fixups {
            let is_64 = self.machine == Machine::X86_64;
            // The processor counts from the end of the instruction.
            if matches!(field, Field::Relative(_) | Field::Branch)
                || is_64 && matches!(field, Field::Chosen(_))
            {
                value = value.offset(offset as i64 - bytes.len() as i64);
            }
            // By convention, this name stands for the table's distance from the instruction.
            if value.plus.is_some_and(|id| self.symbols[id].name == b"_GLOBAL_OFFSET_TABLE_") {
                (field, value) = match (field, is_64) {
                    (Field::Relative(4), true) => (Field::Chosen(elf::R_X86_64_GOTPC32), value),
                    (Field::Absolute(4), false) => {
                        (Field::Chosen(elf::R_386_GOTPC), value.offset(offset as i64))
                    }
                    _ => bail!("an unknown use of the global offset table"),
                };
            }
            self.add_fixup(offset, field, value)?;
        }
        self.sections.append(&bytes)?;
        if let Some(jump) = jump {
            self.sections.check_zeros(false)?;
            self.sections.add_part(Shape::Jump(jump), self.template);
        }
        Ok(())
    }
}

/// Appends the no-ops that the GNU assembler would, with a jump over them if they are many.
pub fn pad(bytes: &mut Vec<u8>, mut count: usize, machine: Machine) {
    const OF_64: [&[u8]; 11] = [
        b"\x90",
        b"\x66\x90",
        b"\x0f\x1f\0",
        b"\x0f\x1f\x40\0",
        b"\x0f\x1f\x44\0\0",
        b"\x66\x0f\x1f\x44\0\0",
        b"\x0f\x1f\x80\0\0\0\0",
        b"\x0f\x1f\x84\0\0\0\0\0",
        b"\x66\x0f\x1f\x84\0\0\0\0\0",
        b"\x66\x2e\x0f\x1f\x84\0\0\0\0\0",
        b"\x66\x66\x2e\x0f\x1f\x84\0\0\0\0\0",
    ];
    const OF_32: [&[u8]; 7] = [
        b"\x90",
        b"\x66\x90",
        b"\x8d\x76\0",
        b"\x8d\x74\x26\0",
        b"\x8d\x74\x26\0\x90",
        b"\x8d\xb6\0\0\0\0",
        b"\x8d\xb4\x26\0\0\0\0",
    ];
    let (nops, most_in_a_row) = if machine == Machine::X86_64 { (&OF_64[..], 7) } else { (&OF_32[..], 2) };
    if count / nops.len() > most_in_a_row {
        let size = if count - 2 <= i8::MAX as usize { 2 } else { 5 };
        count -= size;
        Jump { opcode: SHORT_JUMP, target: Value::default() }.write(bytes, size, count as i64);
    }
    while count > 0 {
        let nop = nops[count.min(nops.len()) - 1];
        bytes.extend(nop);
        count -= nop.len();
    }
}
