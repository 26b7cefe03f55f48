//! Constants and addresses. There are no literal pools, so nothing here depends on a function's size.

use super::super::inst::{Alu, Cond, Immediate, Source, Width};
use super::super::opcodes::{Field, Opcode, Position};
use super::super::registers::{CORE, IP, PC, SINGLE, class};
use super::super::{Arm32, Features};
use super::bytes::{ALWAYS, Asm, core};
use crate::backend::emit::Emit;
use crate::ir::{Inst, Op, Type};
use crate::machine::{Contents, Literal, Referent, Reg, Reloc, RelocationModel, Seam, text};

/// How far ahead of an instruction the `pc` that it reads is.
pub const PC_AHEAD: i32 = 8;
/// The addends of `movw` and `movt` have 16 bits, some of which the distance to `pc` takes.
const ADDEND_REACH: u32 = 0x7f00;

/// The eight bits by which `vmov` names a float, if it has so few: a sign, a small exponent and four more.
pub fn float_immediate(ty: Type, bits: u64) -> Option<(u32, f64)> {
    let number = if ty == Type::F32 { f64::from(f32::from_bits(bits as u32)) } else { f64::from_bits(bits) };
    let wide = number.to_bits();
    let fits = wide.trailing_zeros() >= 48 && (0.125..=31.0).contains(&number.abs());
    fits.then_some(((wide >> 63 << 7 | wide >> 48 & 0x7f) as u32, number))
}

impl Asm<'_> {
    #[inline]
    pub fn integer(&mut self, to: Reg, value: u32) {
        match Source::constant(value) {
            Some(source) => self.move_source(Cond::Always, to, source, Reg::NONE),
            None => self.both_halves(to, value),
        }
    }

    pub fn both_halves(&mut self, to: Reg, value: u32) {
        self.move_source(Cond::Always, to, Source::Halfword(value as u16), Reg::NONE);
        text!(self.code, "movt {}, #{}", core(to), value >> 16);
        self.move_half(Cond::Always, true, to, (value >> 16) as u16);
    }

    /// Loads a word that only a data relocation can make. It lies in line, and a branch skips it.
    pub fn symbol_word(&mut self, kind: Reloc, to: Reg, referent: Referent) {
        if self.code.is_confined {
            return self.thread_offset(to, referent);
        }
        let operator = match kind {
            Reloc::Got => "GOT_PREL",
            Reloc::TlsIndex => "TLSGD",
            Reloc::TlsGot => "GOTTPOFF",
            Reloc::TlsOffset => "TPOFF",
            _ => unreachable!("no word has relocation {kind:?}"),
        };
        // A relative word is just where the `pc` of the instruction that adds it points.
        self.access(Width::Word, true, to, PC, if kind == Reloc::TlsOffset { 0 } else { 4 });
        match kind {
            Reloc::Got | Reloc::TlsGot => self.access_indexed(Width::Word, true, [to, PC, to], 0),
            Reloc::TlsIndex => self.with_registers(Alu::Add, to, PC, to),
            _ => {}
        }
        text!(self.code, "b .+8");
        self.near_branch(Cond::Always, 8);
        self.code.switch_to(Contents::Data);
        text!(self.code, ".word {}({operator})", self.code.name(referent));
        self.code.relocate(kind, referent, 0);
        self.code.word(0);
        self.code.switch_to(Contents::Instructions);
    }
}

impl Emit<'_, Arm32> {
    #[inline]
    pub(in super::super) fn materialize(&mut self, to: Reg, constant: &Inst, _keep_flags: bool) {
        match constant.op {
            Op::Const if class(constant.ty) == CORE => self.asm().integer(to, constant.bits() as u32),
            Op::Const if constant.ty.is_vector() => self.vector_constant(to, constant.ty, [0; 2]),
            Op::WideConst => {
                let words = &self.function.words[constant.span().range()];
                let high = if constant.ty.bytes() == 16 { words[1] } else { 0 };
                self.vector_constant(to, constant.ty, [words[0], high]);
            }
            Op::Const => self.float_constant(to, constant.ty, constant.bits()),
            Op::Slot => {
                let (base, offset) = self.slot(constant.slot());
                self.asm().add_constant(to, base, offset.wrapping_add(constant.bits() as i32));
            }
            Op::Global => {
                let (referent, offset) = (self.referent(constant.symbol()), constant.bits() as i32);
                let mut addend = 0;
                if self.is_local(constant.symbol()) {
                    addend = if offset.unsigned_abs() < ADDEND_REACH { offset } else { 0 };
                    self.local_address(to, referent, addend);
                } else if self.code.is_confined {
                    self.address(to, referent, 0, false);
                } else {
                    self.asm().symbol_word(Reloc::Got, to, referent);
                }
                self.asm().add_constant(to, to, offset - addend);
            }
            Op::BlockAddress => self.label_address(to, self.block_address(constant.label())),
            Op::Undef if constant.ty == Type::I1 => {
                self.asm().with_immediate(Alu::Mov, to, to, Immediate::byte(0))
            }
            _ => {}
        }
    }

    pub(super) fn local_address(&mut self, to: Reg, referent: Referent, offset: i32) {
        self.address(to, referent, offset, self.settings.relocation_model != RelocationModel::Static);
    }

    fn address(&mut self, to: Reg, referent: Referent, offset: i32, is_relative: bool) {
        // Each half counts from itself, and the `add` after them reads `pc`.
        let halves = if is_relative {
            [(Reloc::RelativeLow, 8 + PC_AHEAD), (Reloc::RelativeHigh, 4 + PC_AHEAD)]
        } else {
            [(Reloc::Low, 0), (Reloc::High, 0)]
        };
        for (top, (kind, ahead)) in [false, true].into_iter().zip(halves) {
            let (name, half) = if top { ("movt", "upper16") } else { ("movw", "lower16") };
            let (addend, place) = (offset - ahead, if is_relative { "-." } else { "" });
            text!(self.code, "{name} {}, #:{half}:({}{addend:+}{place})", core(to), self.code.name(referent));
            self.code.relocate(kind, referent, addend.into());
            self.asm().move_half(Cond::Always, top, to, addend as u16);
            if is_relative {
                self.code.seam(Seam::Tied);
            }
        }
        if is_relative {
            self.asm().with_registers(Alu::Add, to, PC, to);
        }
    }

    fn float_constant(&mut self, to: Reg, ty: Type, bits: u64) {
        let is_single = class(ty) == SINGLE;
        if let Some((byte, number)) = float_immediate(ty, bits)
            && self.target.features.has(Features::VFP3_SINGLE)
        {
            let (field, opcode) = if is_single {
                (Field::S(Position::Vd), 0x0eb0_0a00)
            } else {
                (Field::D(Position::Vd), 0x0eb0_0b00)
            };
            text!(self.code, "vmov.f{} {}, #{number:?}", ty.bits(), field.name(to));
            self.code.word(ALWAYS | opcode | byte >> 4 << 16 | field.bits(to) | byte & 15);
        } else if is_single {
            self.asm().integer(IP, bits as u32);
            self.asm().plain(Opcode::WordToS, &[to, IP]);
        } else {
            self.doubleword(to, bits);
        }
    }

    /// Any 64 bits, in a d register.
    fn doubleword(&mut self, to: Reg, bits: u64) {
        if self.target.features.has(Features::NEON) && self.asm().spread_immediate(false, to, bits) {
            return;
        }
        if bits as u32 == (bits >> 32) as u32 {
            self.asm().integer(IP, bits as u32);
            self.asm().plain(Opcode::WordsToD, &[to, IP, IP]);
        } else {
            self.local_address(IP, Referent::Literal(Literal { size: 8, words: [bits, 0] }), 0);
            self.asm().access(Width::Double, true, to, IP, 0);
        }
    }
}
