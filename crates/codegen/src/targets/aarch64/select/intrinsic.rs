//! The `llvm.aarch64.*` intrinsics.
//!
//! Most are named after their instruction, whose row then says which operands it takes. The types are checked
//! here, as far as an instruction depends on them: nothing earlier knows what an intrinsic's should be.

use super::super::AArch64;
use super::super::inst::{QUAD, Word, quad_bit, size_log2};
use super::super::opcodes::{Opcode, Shape};
use super::super::registers::v;
use super::vector::recut;
use crate::backend::select::Select;
use crate::ir::{Combine, Inst, Kind, Op, Type, Value};
use crate::machine::{Operand, Reg, read, read_fixed, write, write_fixed, write_tied};
use crate::support::error;

/// The most operands of an intrinsic: four vectors, a lane and an address.
const MAX_ARGUMENTS: usize = 6;
/// The most vectors in consecutive registers.
const MAX_RUN: usize = 4;

/// The register for vector `index` of a run. Calls keep none of these.
fn run_register(index: usize) -> Reg {
    v((32 - MAX_RUN + index) as u8)
}

fn is_float(ty: Type) -> bool {
    ty.kind() == Kind::Float && ty.bits() >= 32 && ty.bits() <= 64
}

impl Select<'_, AArch64> {
    pub(super) fn intrinsic(&mut self, value: Value, inst: &Inst) {
        let full_name = String::from_utf8_lossy(self.module.name(inst.symbol()));
        if self.try_intrinsic(value, inst, &full_name).is_none() {
            self.refuse(error!(Unsupported, "the intrinsic `{full_name}`"));
        }
    }

    fn try_intrinsic(&mut self, value: Value, inst: &Inst, full_name: &str) -> Option<()> {
        let mut buffer = [Value::NONE; MAX_ARGUMENTS];
        let arguments = buffer.get_mut(..inst.span().len())?;
        arguments.copy_from_slice(self.function.list(inst));
        let mut words = full_name.strip_prefix("llvm.aarch64.")?.split('.');
        let name = words.find(|word| !["neon", "crypto"].contains(word))?;
        let ty = inst.ty;
        if !full_name.starts_with("llvm.aarch64.neon.") && ty == Type::VOID {
            return self.system_intrinsic(name, arguments);
        }
        match (name.as_bytes(), &*arguments) {
            ([b'l', b'd', ..] | [b's', b't', b'1'..=b'4', ..], _) => {
                self.transfer_run(value, ty, name, arguments)
            }
            ([b't', b'b', b'l' | b'x', _], _) => self.look_up(value, ty, name.starts_with("tbx"), arguments),
            ([.., b'v'], &[a]) if self.ty(a).is_vector() => self.across_lanes(value, ty, name, a),
            _ => (self.shift_intrinsic(value, ty, name, arguments))
                .or_else(|| self.composed_intrinsic(value, ty, name, arguments))
                .or_else(|| self.named_instruction(value, ty, name, arguments)),
        }
    }

    fn immediate_below(&self, value: Value, limit: u32) -> Option<u32> {
        self.function.unsigned(value).filter(|&number| number < limit.into()).map(|number| number as u32)
    }

    fn system_intrinsic(&mut self, name: &str, arguments: &[Value]) -> Option<()> {
        let word = match (name, arguments) {
            ("clrex", []) => Opcode::Clrex.into(),
            ("hint", &[number]) => Opcode::Hint.with(self.immediate_below(number, 128)? << 5),
            ("dmb", &[option]) => Opcode::Dmb.with(self.immediate_below(option, 16)? << 8),
            ("dsb", &[option]) => Opcode::Dsb.with(self.immediate_below(option, 16)? << 8),
            ("isb", &[option]) => Opcode::Isb.with(self.immediate_below(option, 16)? << 8),
            _ => return None,
        };
        self.op(word, &[]);
        Some(())
    }

    /// The word for `opcode`, if it suits these types.
    fn fitted(&self, opcode: Opcode, ty: Type, arguments: &[Value]) -> Option<Word> {
        let from = self.ty(*arguments.first()?);
        let all_vectors = ty.is_vector() && arguments.iter().all(|&argument| self.ty(argument).is_vector());
        let all_alike = arguments.iter().all(|&argument| self.ty(argument) == from);
        let narrows = all_vectors && ty.total_bits() == 64 && from.bits() == 2 * ty.bits();
        let shape = opcode.row().shape;
        let results = usize::from(shape != Shape::Updating);
        if opcode.fields().count() != arguments.len() + results {
            return None;
        }
        let is_estimate = matches!(opcode, Opcode::Urecpe | Opcode::Ursqrte);
        match shape {
            Shape::Float if is_float(ty) && !ty.is_vector() && all_alike && from == ty => {
                Some(opcode.float(ty))
            }
            Shape::ToInteger if ty.is_int() && from.is_float() && is_float(from) => {
                Some(opcode.converting(ty, from))
            }
            Shape::Lanes | Shape::Bytes if all_vectors && from.kind() == Kind::Int => {
                Some(opcode.lanes(from))
            }
            Shape::FloatLanes if all_vectors && (is_float(from) || is_estimate) => Some(opcode.lanes(from)),
            // A scalar is computed in lane 0.
            Shape::FloatLanes if ty == from && is_float(ty) && all_alike => Some(opcode.lanes(ty)),
            Shape::Narrowing if narrows => Some(opcode.half(ty, false)),
            Shape::Fixed | Shape::Updating if all_vectors => Some(opcode.into()),
            Shape::Checksum if ty.is_int() && arguments.iter().all(|&a| self.ty(a).is_int()) => {
                Some(opcode.into())
            }
            _ => None,
        }
    }

    fn named_instruction(&mut self, value: Value, ty: Type, name: &str, arguments: &[Value]) -> Option<()> {
        let mut candidates =
            Opcode::ALL.iter().filter(|opcode| opcode.row().mnemonic.trim_end_matches("<2>") == name);
        let word = candidates.find_map(|&opcode| self.fitted(opcode, ty, arguments))?;
        match (word.opcode.row().shape, arguments) {
            (Shape::Updating, &[old, a]) => self.update(value, old, word, [a]),
            (Shape::Updating, &[old, a, b]) => self.update(value, old, word, [a, b]),
            (_, &[a]) => self.compute(value, word, [a]),
            (_, &[a, b]) => self.compute(value, word, [a, b]),
            _ => return None,
        }
        Some(())
    }

    /// Those whose instruction has another name, or that take more than one.
    fn composed_intrinsic(&mut self, value: Value, ty: Type, name: &str, arguments: &[Value]) -> Option<()> {
        let all_vectors = ty.is_vector() && arguments.iter().all(|&argument| self.ty(argument).is_vector());
        match (name, arguments) {
            ("sdot" | "udot", &[sum, a, b]) if all_vectors && ty.bits() == 32 => {
                let word = if name == "sdot" { Opcode::Sdot } else { Opcode::Udot }.lanes(ty);
                self.update(value, sum, word, [a, b]);
            }
            ("vcvthf2fp", &[a]) if all_vectors => self.compute(value, Opcode::FcvtlHalves, [a]),
            ("vcvtfp2hf", &[a]) if all_vectors => self.compute(value, Opcode::FcvtnSingles, [a]),
            ("pmull64", &[a, b]) if ty.is_vector() && [a, b].map(|a| self.ty(a)) == [Type::I64; 2] => {
                let factors = [a, b].map(|factor| self.build(Inst::unary(Op::Bitcast, Type::F64, factor)));
                self.compute(value, Opcode::Pmull64, factors);
            }
            _ => return None,
        }
        Some(())
    }

    /// Those that end in a constant count.
    fn shift_intrinsic(&mut self, value: Value, ty: Type, name: &str, arguments: &[Value]) -> Option<()> {
        let (&count, vectors) = arguments.split_last()?;
        if !ty.is_vector() || !vectors.iter().all(|&vector| self.ty(vector).is_vector()) {
            return None;
        }
        let count = u32::try_from(self.splatted(count)?).ok()?;
        let left = |opcode: Opcode| (count < ty.bits()).then(|| opcode.shift_left(ty, count));
        let right = |opcode: Opcode| (1..=ty.bits()).contains(&count).then(|| opcode.shift_right(ty, count));
        let narrowing = || {
            let is_named = |opcode: &&Opcode| opcode.row().mnemonic.strip_suffix("<2>") == Some(name);
            Opcode::ALL
                .iter()
                .filter(|opcode| opcode.row().shape == Shape::NarrowingShift)
                .find(is_named)
                .copied()
        };
        match (name, vectors) {
            ("vsli", &[old, a]) => self.update(value, old, left(Opcode::Sli)?, [a]),
            ("vsri", &[old, a]) => self.update(value, old, right(Opcode::Sri)?, [a]),
            ("sqshlu", &[a]) => self.compute(value, left(Opcode::Sqshlu)?, [a]),
            ("vcvtfxs2fp", &[a]) if ty.bits() >= 32 => self.compute(value, right(Opcode::ScvtfFixed)?, [a]),
            ("vcvtfxu2fp", &[a]) if ty.bits() >= 32 => self.compute(value, right(Opcode::UcvtfFixed)?, [a]),
            ("vcvtfp2fxs", &[a]) if ty.bits() >= 32 => self.compute(value, right(Opcode::FcvtzsFixed)?, [a]),
            ("vcvtfp2fxu", &[a]) if ty.bits() >= 32 => self.compute(value, right(Opcode::FcvtzuFixed)?, [a]),
            (_, &[a]) if quad_bit(ty) == 0 => self.compute(value, right(narrowing()?)?, [a]),
            _ => return None,
        }
        Some(())
    }

    /// `saddv`, `umaxv`, `uaddlv` and their like. An integer result is extended as the first letter says.
    fn across_lanes(&mut self, value: Value, ty: Type, name: &str, mut a: Value) -> Option<()> {
        let (from, signed) = (self.ty(a), name.starts_with('s'));
        let combine = match name {
            "saddv" | "uaddv" | "saddlv" | "uaddlv" => Combine::Add,
            "smaxv" => Combine::SMax,
            "sminv" => Combine::SMin,
            "umaxv" => Combine::UMax,
            "uminv" => Combine::UMin,
            "faddv" => Combine::FAdd,
            "fmaxv" => Combine::FMaximum,
            "fminv" => Combine::FMinimum,
            "fmaxnmv" => Combine::FMax,
            "fminnmv" => Combine::FMin,
            _ => return None,
        };
        let is_long = name.ends_with("lv");
        let suits = match name.starts_with('f') {
            true => is_float(from) && ty == from.scalar(),
            false => ty.is_int() && from.kind() == Kind::Int && (from.bits() < 64 || name.ends_with("addv")),
        };
        if !suits {
            return None;
        }
        if is_long {
            let opcode = if signed { Opcode::Saddlp } else { Opcode::Uaddlp };
            a = self.computed(recut(from, Type::int(2 * from.bits())), opcode.lanes(from), [a]);
        }
        let lane = self.ty(a).scalar();
        if signed && lane.bits() < ty.bits() {
            let narrow = self.temporary(lane);
            self.reduce(narrow, lane, combine, a);
            self.define(value, Inst::unary(Op::SExt, ty, narrow));
        } else {
            self.reduce(value, ty, combine, a);
        }
        Some(())
    }

    fn look_up(&mut self, value: Value, ty: Type, keeps: bool, arguments: &[Value]) -> Option<()> {
        let (&indices, rest) = arguments.split_last()?;
        let (old, tables) = rest.split_at_checked(keeps.into())?;
        let all_vectors = ty.is_vector() && arguments.iter().all(|&argument| self.ty(argument).is_vector());
        if !all_vectors || !(1..=MAX_RUN).contains(&tables.len()) {
            return None;
        }
        let word =
            if keeps { Opcode::Tbx } else { Opcode::Tbl }.lanes(ty).with((tables.len() as u32 - 1) << 13);
        let table = |index: usize| match tables.len() {
            1 => read(tables[0]),
            _ => read_fixed(tables[index], run_register(index)),
        };
        let mut operands =
            vec![if keeps { write_tied(value, 3) } else { write(value) }, table(0), read(indices)];
        operands.extend(old.iter().copied().map(read).chain((1..tables.len()).map(table)));
        self.op(word, &operands);
        Some(())
    }

    /// `ld2`, `st4lane`, `ld1x3` and their like.
    fn transfer_run(&mut self, value: Value, result: Type, name: &str, arguments: &[Value]) -> Option<()> {
        use Opcode::*;
        let (&address, mut inputs) = arguments.split_last().filter(|last| self.ty(*last.0) == Type::I64)?;
        let (is_load, form) = (name.starts_with("ld"), name.get(2..)?);
        let count = form.chars().filter_map(|c| c.to_digit(10)).next_back()? as usize;
        let ty = if is_load { result } else { self.ty(*inputs.first()?) };
        let form = form.trim_matches(|c: char| c.is_ascii_digit());
        let mut bits = quad_bit(recut(ty, Type::I8)) | size_log2(ty) << 10;
        if form == "lane" {
            let lane = self.immediate_below(*inputs.split_off_last()?, ty.lanes())? << size_log2(ty);
            bits = if lane >= 8 { QUAD } else { 0 }
                | size_log2(ty).min(2) << 14
                | (lane % 8 + ty.bits() / 64) << 10;
        }
        let results = if is_load { 1 + self.function.extras(value).count() } else { count };
        let reads = if is_load && form != "lane" { 0 } else { count };
        let all_alike = inputs.iter().all(|&input| self.ty(input) == ty)
            && self.function.extras(value).all(|extra| self.ty(extra) == ty);
        if !ty.is_vector()
            || !(2..=MAX_RUN).contains(&count)
            || results != count
            || inputs.len() != reads
            || !all_alike
        {
            return None;
        }
        let opcodes = match (form, is_load) {
            // Nothing is interleaved, so each vector can move by itself.
            ("x" | "", _) if form == "x" || ty.lanes() == 1 => {
                for (index, offset) in (0..count).zip((0..).step_by(ty.bytes() as usize)) {
                    match inputs.get(index) {
                        Some(&data) => self.store_at(address, offset, data),
                        None => self.load_at(Value(value.0 + index as u32), address, offset),
                    }
                }
                return Some(());
            }
            ("", true) => [Ld2, Ld3, Ld4],
            ("", false) => [St2, St3, St4],
            ("r", true) => [Ld2r, Ld3r, Ld4r],
            ("lane", true) => [Ld2Lane, Ld3Lane, Ld4Lane],
            ("lane", false) => [St2Lane, St3Lane, St4Lane],
            _ => return None,
        };
        let loaded =
            (0..count).filter(|_| is_load).map(|i| write_fixed(Value(value.0 + i as u32), run_register(i)));
        let given = inputs.iter().enumerate().map(|(index, &input)| read_fixed(input, run_register(index)));
        let mut operands: Vec<Operand> = loaded.chain(given).collect();
        operands.insert(1, read(address));
        self.op(opcodes[count - 2].with(bits), &operands);
        Some(())
    }
}
