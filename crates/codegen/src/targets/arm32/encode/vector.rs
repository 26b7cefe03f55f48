//! The vector unit's instructions and constants.

use std::fmt;

use super::super::Arm32;
use super::super::inst::Width;
use super::super::opcodes::vector::{Lanes, Layout, Neon, Shape, Simd, Typing, Vector};
use super::super::opcodes::{Field, Position};
use super::super::registers::{DOUBLE, IP, QUAD, SCRATCH_VECTOR};
use super::Regs;
use super::bytes::{ALWAYS, Asm, at, core, double_number, operand_list};
use super::constant::float_immediate;
use crate::backend::emit::Emit;
use crate::ir::Type;
use crate::machine::{Literal, Referent, Reg, text};

const QUAD_FORM: u32 = 1 << 6;
const LOADS: u32 = 1 << 21;
const D_RESULT: Field = Field::D(Position::Vd);
const D_FIRST: Field = Field::D(Position::Vn);

fn field(quad: bool, position: Position) -> Field {
    if quad { Field::Q(position) } else { Field::D(position) }
}

/// The d register `count` after `reg`.
fn later(reg: Reg, count: u8) -> Reg {
    Reg(reg.0 + 2 * count)
}

fn scratch(shape: Shape, index: u8) -> Reg {
    later(SCRATCH_VECTOR, index << u8::from(shape.quad))
}

/// The d register that holds a lane of a vector, and the lane's number there.
fn locate_lane(vector: Reg, shape: Shape, index: u8) -> (Reg, u8) {
    let per_double = 8 >> shape.lane;
    (later(vector, index / per_double), index % per_double)
}

/// `count` d registers, `step` apart.
#[derive(Clone, Copy)]
struct List {
    first: Reg,
    count: u8,
    step: u8,
}

impl List {
    fn name(self, lanes: Lanes) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            for index in 0..self.count {
                write!(
                    f,
                    "{}d{}",
                    if index == 0 { "{" } else { ", " },
                    double_number(later(self.first, index * self.step))
                )?;
                match lanes {
                    Lanes::All => {}
                    Lanes::One(lane) => write!(f, "[{lane}]")?,
                    Lanes::Repeated => f.write_str("[]")?,
                }
            }
            f.write_str("}")
        })
    }
}

/// How `vmov` or `vmvn` spreads one byte over a vector.
struct Spread {
    name: &'static str,
    /// The `cmode` and `op` fields.
    mode: u32,
    byte: u32,
    written: u64,
}

impl Spread {
    const INVERTS: u32 = 1 << 5;

    fn of(bits: u64) -> Option<Self> {
        let bytes = bits.to_le_bytes();
        let repeats = |width: u32| bits == bits.rotate_left(width);
        let shifted = |width: u32, inverts: bool| {
            let lane = if inverts { !bits } else { bits } & ((1 << width) - 1);
            let position = (0..width / 8)
                .find(|position| lane & !(0xff << (8 * position)) == 0)
                .filter(|_| repeats(width))?;
            let name = [["vmov.i16", "vmvn.i16"], ["vmov.i32", "vmvn.i32"]][width as usize / 32]
                [usize::from(inverts)];
            let mode = (if width == 16 { 8 } else { 0 } + 2 * position) << 8
                | if inverts { Self::INVERTS } else { 0 };
            Some(Self { name, mode, byte: (lane >> (8 * position)) as u32, written: lane })
        };
        if repeats(8) {
            return Some(Self {
                name: "vmov.i8",
                mode: 0xe00,
                byte: bytes[0].into(),
                written: bytes[0].into(),
            });
        }
        let byte_mask = || {
            let byte = bytes.iter().rev().fold(0, |mask, &byte| mask << 1 | u32::from(byte & 1));
            let spread = Self { name: "vmov.i64", mode: 0xe00 | Self::INVERTS, byte, written: bits };
            bytes.iter().all(|&byte| byte == 0 || byte == 0xff).then_some(spread)
        };
        [(32, false), (16, false), (32, true), (16, true)]
            .into_iter()
            .find_map(|(width, inverts)| shifted(width, inverts))
            .or_else(byte_mask)
    }
}

impl Asm<'_> {
    fn simd(&mut self, simd: Simd, regs: &[Reg]) {
        use Position::{Vd, Vm, Vn};
        let (row, Simd { shape, unsigned, immediate, .. }) = (simd.op.row(), simd);
        let quads = row.layout.quads(shape.quad);
        let positions = match (row.layout, quads.len()) {
            (Layout::ShiftByLanes, _) => [Vd, Vm, Vn],
            (_, 3) => [Vd, Vn, Vm],
            _ => [Vd, Vm, Vm],
        };
        let fields: [Field; 3] =
            std::array::from_fn(|index| field(quads.get(index) == Some(&true), positions[index]));
        let fields = &fields[..quads.len()];
        text!(self.code, "{}", simd_text(simd, operand_list(fields, regs)));

        let (lane_bits, immediate) = (u32::from(shape.lane_bits()), u32::from(immediate));
        let size = if row.typing == Typing::Whole { 0 } else { u32::from(shape.lane) };
        let count = |field: u32| (field & 63) << 16 | field >> 6 << 7;
        let quad = if shape.quad { QUAD_FORM } else { 0 };
        let form = match row.layout {
            Layout::Binary | Layout::ShiftByLanes => size << 20 | quad,
            Layout::BinaryLong | Layout::BinaryWide | Layout::BinaryNarrow => size << 20,
            Layout::Unary | Layout::AgainstZero => size << 18 | quad,
            Layout::UnaryNarrow => size << 18,
            Layout::Left => count(lane_bits + immediate) | quad,
            Layout::LeftLong => count(lane_bits + immediate),
            Layout::Right => count(2 * lane_bits - immediate) | quad,
            Layout::RightNarrow => count(2 * lane_bits - immediate),
            Layout::Window => immediate << 8 | quad,
            Layout::FromLane => (2 * immediate + 1) << size << 16 | quad,
        };
        let sign = u32::from(unsigned && row.typing == Typing::Signed) << 24;
        self.code.word(
            fields
                .iter()
                .zip(regs)
                .fold(row.bits | form | sign, |bits, (field, &reg)| bits | field.bits(reg)),
        );
    }

    fn copy_vector(&mut self, shape: Shape, to: Reg, from: Reg) {
        if to != from {
            self.copy(if shape.quad { QUAD } else { DOUBLE }, to, from);
        }
    }

    fn concat(&mut self, to: Reg, low: Reg, high: Reg) {
        let (half, upper) = (Shape { lane: 0, quad: false }, later(to, 1));
        if (low, high) == (upper, to) {
            return self.simd(Neon::Swp.on(half), &[to, upper]);
        }
        let moves = if high == to { [(upper, high), (to, low)] } else { [(to, low), (upper, high)] };
        for (to, from) in moves {
            self.copy_vector(half, to, from);
        }
    }

    fn blend(&mut self, shape: Shape, [to, mask, yes, no]: Regs) {
        if to == no {
            self.simd(Neon::Bit.on(shape), &[to, yes, mask]);
        } else if to == yes {
            self.simd(Neon::Bif.on(shape), &[to, no, mask]);
        } else {
            self.copy_vector(shape, to, mask);
            self.simd(Neon::Bsl.on(shape), &[to, yes, no]);
        }
    }

    fn spread_core(&mut self, shape: Shape, to: Reg, from: Reg) {
        let to_field = field(shape.quad, Position::Vn);
        text!(self.code, "vdup.{} {}, {}", shape.lane_bits(), to_field.name(to), core(from));
        let size = [1 << 22, 1 << 5, 0][usize::from(shape.lane)];
        self.code.word(
            ALWAYS | 0x0e80_0b10 | size | u32::from(shape.quad) << 21 | to_field.bits(to) | at(from, 12),
        );
    }

    /// Moves a lane to a core register if it has an `extension`, else from it.
    fn move_lane(&mut self, shape: Shape, index: u8, [vector, scalar]: [Reg; 2], extension: Option<char>) {
        const TO_CORE: u32 = 1 << 20;
        const UNSIGNED: u32 = 1 << 23;
        let ((double, index), bits) = (locate_lane(vector, shape, index), shape.lane_bits());
        let (lane, scalar_name) = (D_FIRST.name(double), core(scalar));
        let direction = match extension {
            None => {
                text!(self.code, "vmov.{bits} {lane}[{index}], {scalar_name}");
                0
            }
            Some(_) if bits == 32 => {
                text!(self.code, "vmov.32 {scalar_name}, {lane}[{index}]");
                TO_CORE
            }
            Some(letter) => {
                text!(self.code, "vmov.{letter}{bits} {scalar_name}, {lane}[{index}]");
                TO_CORE | if letter == 'u' { UNSIGNED } else { 0 }
            }
        };
        let selector = u32::from(index << shape.lane) | [8, 1, 0][usize::from(shape.lane)];
        self.code.word(
            ALWAYS
                | 0x0e00_0b10
                | direction
                | selector >> 2 << 21
                | (selector & 3) << 5
                | D_FIRST.bits(double)
                | at(scalar, 12),
        );
    }

    fn lookup(&mut self, to: Reg, table: List, indices: Reg, keeps: bool) {
        let (name, last) = (if keeps { "vtbx" } else { "vtbl" }, Field::D(Position::Vm));
        text!(
            self.code,
            "{name}.8 {}, {}, {}",
            D_RESULT.name(to),
            table.name(Lanes::All),
            last.name(indices)
        );
        let form = u32::from(table.count - 1) << 8 | u32::from(keeps) << 6;
        self.code
            .word(0xf3b0_0800 | form | D_RESULT.bits(to) | D_FIRST.bits(table.first) | last.bits(indices));
    }

    /// One `vld` or `vst` of structures with `members` lanes. With `advances`, `base` moves past them.
    fn structures(
        &mut self,
        (loads, members): (bool, u8),
        (lane, lanes): (u8, Lanes),
        list: List,
        base: Reg,
        advances: bool,
    ) {
        self.guard_base(base);
        let (name, mark) = (if loads { "vld" } else { "vst" }, if advances { "!" } else { "" });
        text!(self.code, "{name}{members}.{} {}, [{}]{mark}", 8 << lane, list.name(lanes), core(base));
        let (lane, spaced, member_field) =
            (u32::from(lane), u32::from(list.step - 1), u32::from(members - 1) << 8);
        let form = match lanes {
            Lanes::All => {
                let kind = match (members, list.count) {
                    (1, 1) => 7,
                    (1, _) => 10,
                    (2, 2) => 8,
                    (2, _) => 3,
                    (3, _) => 4 + spaced,
                    _ => spaced,
                };
                kind << 8 | lane << 6
            }
            Lanes::One(index) => {
                0x0080_0000 | lane << 10 | member_field | (2 * u32::from(index) + spaced) << lane << 4
            }
            Lanes::Repeated => {
                0x0080_0c00 | member_field | lane << 6 | (spaced | u32::from(list.count > members)) << 5
            }
        };
        let step = if advances { 13 } else { 15 };
        self.code.word(
            0xf400_0000
                | if loads { LOADS } else { 0 }
                | form
                | at(base, 16)
                | D_RESULT.bits(list.first)
                | step,
        );
    }

    /// Moves structures to or from as many vectors as they have members, from `first` on.
    fn transfer_vectors(
        &mut self,
        (loads, members): (bool, u8),
        (shape, lanes): (Shape, Lanes),
        first: Reg,
        base: Reg,
    ) {
        let (operation, doubles) = ((loads, members), 1 + u8::from(shape.quad));
        let spaced = |first| List { first, count: members, step: if members > 1 { doubles } else { 1 } };
        match lanes {
            Lanes::One(index) => {
                let (first, index) = locate_lane(first, shape, index);
                self.structures(operation, (shape.lane, Lanes::One(index)), spaced(first), base, false);
            }
            _ if !shape.quad || members == 1 || (members, lanes) == (2, Lanes::All) => {
                self.structures(
                    operation,
                    (shape.lane, lanes),
                    List { first, count: members * doubles, step: 1 },
                    base,
                    false,
                );
            }
            // The low halves, then the high ones.
            _ => {
                self.add_constant(IP, base, 0);
                self.structures(operation, (shape.lane, lanes), spaced(first), IP, lanes == Lanes::All);
                self.structures(operation, (shape.lane, lanes), spaced(later(first, 1)), IP, false);
            }
        }
    }

    /// Fills a register with copies of `bits` in one instruction, if there is one.
    pub fn spread_immediate(&mut self, quad: bool, to: Reg, bits: u64) -> bool {
        let name = field(quad, Position::Vd).name(to);
        let (mode, byte) = if let Some(Spread { name: mnemonic, mode, byte, written }) = Spread::of(bits) {
            text!(self.code, "{mnemonic} {name}, #{written:#x}");
            (mode, byte)
        } else if let Some((byte, number)) =
            float_immediate(Type::F32, bits).filter(|_| bits == bits.rotate_left(32))
        {
            text!(self.code, "vmov.f32 {name}, #{number:?}");
            (0xf00, byte)
        } else {
            return false;
        };
        let immediate = byte >> 7 << 24 | (byte >> 4 & 7) << 16 | byte & 15;
        self.code.word(0xf280_0010 | mode | if quad { QUAD_FORM } else { 0 } | immediate | D_RESULT.bits(to));
        true
    }
}

fn simd_text(Simd { op, shape, unsigned, immediate }: Simd, operands: impl fmt::Display) -> String {
    let row = op.row();
    let bits = shape.lane_bits() << u8::from(row.layout.narrows());
    let types = match row.typing {
        Typing::Whole => String::new(),
        Typing::Sized(letters) => format!(".{letters}{bits}"),
        Typing::Signed => format!(".{}{bits}", if unsigned { 'u' } else { 's' }),
    };
    match row.layout {
        Layout::LeftLong if immediate == 0 => format!("vmovl{types}{operands}"),
        Layout::AgainstZero
        | Layout::Left
        | Layout::Right
        | Layout::LeftLong
        | Layout::RightNarrow
        | Layout::Window => {
            format!("{}{types}{operands}, #{immediate}", row.name)
        }
        Layout::FromLane => format!("{}{types}{operands}[{immediate}]", row.name),
        _ => format!("{}{types}{operands}", row.name),
    }
}

impl Emit<'_, Arm32> {
    /// Bit N of `upper` says that operand N stands for the second half of its q register.
    pub(super) fn vector(&mut self, vector: Vector, upper: u8, regs: Regs) {
        let regs: Regs =
            std::array::from_fn(
                |index| if upper >> index & 1 == 0 { regs[index] } else { later(regs[index], 1) },
            );
        let [a, b, c, _] = regs;
        let mut asm = self.asm();
        match vector {
            Vector::Simd(simd) => asm.simd(simd, &regs),
            Vector::Lanewise(opcode, lanes) => {
                for lane in 0..lanes {
                    let mut parts = regs;
                    for (part, field) in parts.iter_mut().zip(opcode.row().fields) {
                        part.0 += if matches!(field, Field::S(_)) { lane } else { 2 * lane };
                    }
                    asm.plain(opcode, &parts);
                }
            }
            Vector::MovePart { to, from, .. } if a.0 + to == b.0 + from => {}
            Vector::MovePart { opcode, to, from } => asm.plain(opcode, &[Reg(a.0 + to), Reg(b.0 + from)]),
            Vector::Concat => asm.concat(a, b, c),
            Vector::Blend(shape) => asm.blend(shape, regs),
            Vector::Permute { simd, second } => {
                asm.copy_vector(simd.shape, SCRATCH_VECTOR, b);
                asm.simd(simd, &if second { [SCRATCH_VECTOR, a] } else { [a, SCRATCH_VECTOR] });
            }
            Vector::FromCore(shape) => asm.spread_core(shape, a, b),
            Vector::GetLane { shape, index, signed } => {
                asm.move_lane(shape, index, [b, a], Some(if signed { 's' } else { 'u' }))
            }
            Vector::SetLane { shape, index } => asm.move_lane(shape, index, [a, b], None),
            Vector::ToScratch { shape, index } => asm.copy_vector(shape, scratch(shape, index), a),
            Vector::FromScratch { shape, index } => asm.copy_vector(shape, a, scratch(shape, index)),
            Vector::Lookup { doubles, in_scratch, keeps } => {
                asm.lookup(
                    a,
                    List { first: if in_scratch { SCRATCH_VECTOR } else { c }, count: doubles, step: 1 },
                    b,
                    keeps,
                );
            }
            Vector::Structures { shape, lanes, loads, members } => {
                asm.transfer_vectors((loads, members), (shape, lanes), SCRATCH_VECTOR, a);
            }
            Vector::Transfer { shape, lanes, loads, location } => {
                let (mut base, offset) = self.resolve(location, b);
                if offset != 0 {
                    self.asm().add_constant(IP, base, offset);
                    base = IP;
                }
                self.asm().transfer_vectors((loads, 1), (shape, lanes), a, base);
            }
        }
    }

    pub(super) fn vector_constant(&mut self, to: Reg, ty: Type, [low, high]: [u64; 2]) {
        let shape = Shape { lane: 0, quad: ty.bytes() == 16 };
        let repeats = !shape.quad || low == high;
        if repeats && self.asm().spread_immediate(shape.quad, to, low) {
            return;
        }
        if repeats && low == low.rotate_left(32) {
            let lane = if low == low.rotate_left(16) { 1 } else { 2 };
            self.asm().integer(IP, low as u32 & u32::MAX >> (32 - (8 << lane)));
            return self.asm().spread_core(shape.with_lane(lane), to, IP);
        }
        self.local_address(IP, Referent::Literal(Literal { size: shape.bytes(), words: [low, high] }), 0);
        if shape.quad {
            self.asm().transfer_vectors((true, 1), (shape, Lanes::All), to, IP);
        } else {
            self.asm().access(Width::Double, true, to, IP, 0);
        }
    }
}
