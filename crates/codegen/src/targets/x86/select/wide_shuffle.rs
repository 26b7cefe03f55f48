//! Shuffles of more than 128 bits, and the halves of such vectors.
//!
//! Most instructions do the same within each *segment* of 128 bits. The legalizer offers a wide mask only with its
//! widest lanes, so the plans here cover the narrower ones too.

use super::super::opcodes::Opcode::*;
use super::super::vector_legality::by_lane;
use super::shuffle::{
    ANY, IN_ORDER, Plan, blend_bits, follows, has_table, is_binary, plan_segment, selector,
};
use super::*;
use crate::ir::Kind;

/// The mask of 128 bits, with `each` lanes, that every segment follows.
fn repeated(mask: &[u32], each: u32) -> Option<[u32; 16]> {
    let (lanes, mut common) = (mask.len() as u32, [ANY; 16]);
    for (lane, &pick) in (0..).zip(mask).filter(|&(_, &pick)| pick != ANY) {
        let (own, known) = (pick / lanes * each + pick % each, &mut common[(lane % each) as usize]);
        (pick % lanes / each == lane / each && [ANY, own].contains(known)).then_some(())?;
        *known = own;
    }
    Some(common)
}

/// The segment that each segment is a copy of, counting through both operands.
fn whole_segments(mask: &[u32], each: u32) -> Option<[u32; 4]> {
    let mut segments = [ANY; 4];
    for (lane, &pick) in (0..).zip(mask).filter(|&(_, &pick)| pick != ANY) {
        let known = &mut segments[(lane / each) as usize];
        (pick % each == lane % each && [ANY, pick / each].contains(known)).then_some(())?;
        *known = pick / each;
    }
    Some(segments)
}

/// One instruction with an immediate, or none, that does the same in every segment.
fn plan_repeated(features: Features, ty: Type, mask: &[u32]) -> Option<Plan> {
    let has_integers = features.computes(ty.as_int());
    let narrowest = if features.computes(Type::I8.with_lanes(ty.bytes())) { 8 } else { 32 };
    let (mut bits, mut mask) = (ty.bits(), repeated(mask, 128 / ty.bits())?);
    while bits >= narrowest {
        let lane = if has_integers && (ty.kind() == Kind::Int || bits < 32) {
            Type::int(bits)
        } else {
            Type::float(bits)
        };
        match plan_segment(features, lane.with_lanes(128 / bits), &mask[..128 / bits as usize]) {
            None | Some(Plan::Bytes) => {}
            Some(Plan::Permute([picks, IN_ORDER, IN_ORDER])) if !has_integers => {
                return Some(Plan::Single(VpermilpsImmediate.with(picks)));
            }
            // Its immediate has a bit for each lane of each segment.
            Some(Plan::Combine(operation)) if operation.opcode == Shufpd => {
                return Some(Plan::Combine(
                    operation.with((operation.immediate * 0x55) & ((1 << (ty.bytes() / 8)) - 1)),
                ));
            }
            plan => return plan,
        }
        bits /= 2;
        mask = std::array::from_fn(|lane| {
            if mask[lane / 2] == ANY { ANY } else { 2 * mask[lane / 2] + lane as u32 % 2 }
        });
    }
    None
}

fn plan_segments(features: Features, ty: Type, mask: &[u32]) -> Option<Plan> {
    const ZERO: u32 = 8;
    let segments = whole_segments(mask, 128 / ty.bits())?;
    if ty.bytes() == 32 {
        let [low, high] = [0, 1].map(|at| segments[at].min(ZERO) as i32);
        let opcode =
            if features.has(Features::AVX2) && ty.kind() == Kind::Int { Vperm2i128 } else { Vperm2f128 };
        return Some(Plan::Combine(opcode.with(low | high << 4)));
    }
    let is_by_halves = (0..).zip(segments).all(|(at, pick)| pick == ANY || pick / 4 == at / 2);
    (is_by_halves || !is_binary(mask)).then(|| Plan::Combine(Vshufi64x2.with(selector(segments))))
}

pub fn plan_wide(features: Features, ty: Type, mask: &[u32]) -> Option<Plan> {
    let (lanes, each, is_binary) = (ty.lanes(), 128 / ty.bits(), is_binary(mask));
    let has_bytes = features.computes(Type::I8.with_lanes(ty.bytes()));
    let is_integer = ty.kind() == Kind::Int && features.has(Features::AVX2);
    if let Some(bits) = blend_bits(mask).filter(|_| is_binary) {
        return match (ty.bytes(), ty.bits()) {
            (32, 32 | 64) => {
                let bits = (0..8).map(|long| (bits >> (long * lanes / 8) & 1) << long).sum::<u64>();
                Some(Plan::Combine(if is_integer { Vpblendd } else { Blendps }.with(bits as i32)))
            }
            (32, 16) if let Some(plan) = plan_repeated(features, ty, mask) => Some(plan),
            _ => features.computes(ty.as_int()).then_some(Plan::Blend),
        };
    }
    let stays = (0..).zip(mask).all(|(lane, &pick)| pick == ANY || pick % lanes / each == lane / each);
    let by_pairs =
        || (0..).zip(mask).map(|(lane, &pick)| i32::from(pick != ANY && pick % 2 == 1) << lane).sum();
    let alternates = (0..).zip(mask).all(|(lane, &pick)| pick == ANY || pick / lanes == lane % 2);
    let wrap = if is_binary { 2 * lanes } else { lanes };
    let rotation = || (1..lanes).find(|start| follows(mask, |lane| (start + lane) % wrap));
    match ty.bits() {
        _ if let Some(plan) = plan_repeated(features, ty, mask) => Some(plan),
        64 if stays && (alternates || !is_binary) => Some(Plan::Combine(Shufpd.with(by_pairs()))),
        64 if lanes == 4 && !is_binary && features.has(Features::AVX2) => {
            let opcode = if is_integer { VpermqImmediate } else { VpermpdImmediate };
            Some(Plan::Single(opcode.with(selector(mask.iter().copied()))))
        }
        _ if let Some(plan) = plan_segments(features, ty, mask) => Some(plan),
        32 | 64
            if features.has_evex(Features::AVX512, ty)
                && let Some(start) = rotation() =>
        {
            Some(Plan::Reversed(if ty.bits() == 32 { Valignd } else { Valignq }.with(start as i32)))
        }
        _ if stays && has_bytes && !is_binary => Some(Plan::Bytes),
        _ if has_table(features, ty, is_binary) => Some(Plan::Table),
        8 | 16 if stays && has_bytes => Some(Plan::Bytes),
        _ => None,
    }
}

impl Select<'_, X86> {
    /// The lanes of `b` where `bits` are set, and those of `a` elsewhere.
    pub(super) fn blend_by_constant(&mut self, value: Value, a: Value, b: Value, bits: u64) {
        let ty = self.ty(value);
        if self.target.features.has_predicates_for(ty) {
            let predicate = self.constant_predicate(bits);
            return self.choose_by_predicate(value, predicate, b, a);
        }
        let mask = self.constant_by_lanes(ty.as_int(), |lane| (bits >> lane & 1).wrapping_neg());
        self.blend_by_signs(Pblendvb, value, [a, b, mask]);
    }

    pub(super) fn look_up(&mut self, value: Value, a: Value, b: Option<Value>, mask: &[u32]) {
        let ty = self.ty(value);
        let indices =
            self.constant_by_lanes(ty.as_int(), |lane| if mask[lane] == ANY { 0 } else { mask[lane].into() });
        match b {
            Some(b) => {
                self.apply(by_lane(ty, [Vpermt2b, Vpermt2w, Vpermt2d, Vpermt2q]), value, &[a, indices, b])
            }
            None => self.apply(by_lane(ty, [Vpermb, Vpermw, Vpermd, Vpermq]), value, &[indices, a]),
        }
    }

    /// Puts what a packing took from its first operand before what it took from its second, which it does only
    /// within each segment.
    pub(super) fn unpack_segments(&mut self, value: Value, packed: Value) {
        if self.ty(value).bytes() == 32 {
            return self.apply(VpermqImmediate.with(selector([0, 2, 1, 3])), value, &[packed]);
        }
        let indices = self.vector_constant(Type::I64.with_lanes(8), |word| (word % 4 * 2 + word / 4) as u64);
        self.apply(Vpermq, value, &[indices, packed]);
    }

    /// The one of two opcodes for 256 bits that suits the lanes of `ty`, or the third for 512.
    fn by_domain(&self, ty: Type, [floats, integers, longest]: [Opcode; 3]) -> Operation {
        let is_integer = ty.kind() == Kind::Int && self.target.has(Features::AVX2);
        if ty.bytes() == 64 {
            longest
        } else if is_integer {
            integers
        } else {
            floats
        }
        .with(1)
    }

    pub(super) fn half(&mut self, value: Value, inst: &Inst) {
        let whole = inst.input();
        if let Some((load, offset)) = self.loaded_part(value, inst.ty.bytes()) {
            let memory = self.memory(load.address()).displaced(offset as i32);
            self.load_from(value, inst.ty, memory);
        } else if inst.op == Op::HighHalf {
            self.apply(
                self.by_domain(self.ty(whole), [Vextractf128, Vextracti128, Vextracti64x4]),
                value,
                &[whole],
            );
        } else if inst.ty.bytes() == 16 {
            self.rename(value, whole);
        } else {
            self.push(Instruction::Resize, &[write_near(value, 1), read(whole)]);
        }
    }

    /// Any instruction that writes `low` does it. Those that give partial sums write `value` in its place.
    fn clear_upper_half(&mut self, value: Value, low: Value) {
        let (prefix, sums) =
            (self.prefix_for([low]), self.sole(low, Op::Bitcast).map_or(low, |cast| cast.input()));
        let mut rows = [(Op::SumOfDistances, Psadbw), (Op::MulAddPairs, Pmaddwd)].into_iter();
        match rows.find_map(|(op, opcode)| Some((self.sole(sums, op)?, opcode))) {
            Some((inst, opcode)) => {
                let source = self.vector_source(opcode, prefix, inst.rhs());
                self.push_vex(opcode.into(), prefix, &[write(value), read(inst.lhs())], source);
            }
            None => self.push_vex(Movaps.into(), prefix, &[write(value)], read(low).into()),
        }
    }

    pub(super) fn concatenate(&mut self, value: Value, ty: Type, low: Value, high: Value) {
        let whole = self.matching(low, Op::LowHalf).map_or(low, |half| half.input());
        let load = self.inst(low);
        let is_loaded_for_this = load.op == Op::Load && load.uses == 2 && !load.has_effect();
        if self.function[high].op == Op::Undef {
            self.push(Instruction::Resize, &[write_near(value, 1), read(low)]);
        } else if ty.bytes() == 32 && self.function.unsigned(high) == Some(0) {
            self.clear_upper_half(value, low);
        } else if low == high && ty.bytes() == 32 && is_loaded_for_this && self.is_still_in_memory(low) {
            let memory = self.memory(load.address());
            self.put(Vbroadcastf128, &[write(value)], memory);
        } else if let Some(half) = self.matching(high, Op::HighHalf).filter(|_| ty.bytes() == 32) {
            let opcode = self.by_domain(ty, [Blendps, Vpblendd, Vpblendd]).opcode;
            self.apply(opcode.with(0xf0), value, &[whole, half.input()]);
        } else {
            self.apply(self.by_domain(ty, [Vinsertf128, Vinserti128, Vinserti64x4]), value, &[whole, high]);
        }
    }
}
