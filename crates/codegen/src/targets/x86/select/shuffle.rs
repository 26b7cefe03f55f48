//! Shuffles. The legalizer offers a mask with its widest lanes first, so each width knows only its own forms.

use super::super::vector_legality::by_lane;
use super::wide_shuffle::plan_wide;
use super::*;
use crate::ir::{Function, Kind};

pub const ANY: u32 = Function::ANY_LANE;
/// The immediate with which `pshufd` and its kin move nothing.
pub const IN_ORDER: i32 = 0b11_10_01_00;
/// In the control of `pshufb`: the byte becomes zero.
const ZERO_BYTE: u8 = 0x80;

#[derive(Clone, Copy, Debug)]
pub enum Plan {
    /// The immediates of `pshufd`, then `pshuflw`, then `pshufhw`. Those in order are left out.
    Permute([i32; 3]),
    /// An instruction on the first operand alone.
    Single(Operation),
    /// The first operand, combined with the second, or with itself if there is none.
    Combine(Operation),
    /// As `Combine`, with the operands in the other order.
    Reversed(Operation),
    /// The sixteen bytes from this one on, of the first operand followed by the second, or by itself.
    Window(i32),
    /// By `pshufb`, on each operand.
    Bytes,
    /// No lane moves, and a constant mask chooses.
    Blend,
    /// By a constant vector of indices.
    Table,
}

pub fn follows(mask: &[u32], expected: impl Fn(u32) -> u32) -> bool {
    (0..).zip(mask).all(|(lane, &pick)| pick == ANY || pick == expected(lane))
}

/// Four picks of two bits each.
pub fn selector(picks: impl IntoIterator<Item = u32>) -> i32 {
    (0..)
        .zip(picks)
        .map(|(lane, pick)| (if pick == ANY { lane } else { pick % 4 }) << (2 * lane))
        .sum::<u32>() as i32
}

/// A bit for each lane that the second operand gives, if no lane moves.
pub fn blend_bits(mask: &[u32]) -> Option<u64> {
    let lanes = mask.len() as u32;
    let stays = (0..).zip(mask).all(|(lane, &pick)| pick == ANY || pick % lanes == lane);
    stays.then(|| (0..).zip(mask).map(|(lane, &pick)| u64::from(pick == lane + lanes) << lane).sum())
}

pub fn is_binary(mask: &[u32]) -> bool {
    mask.iter().any(|&pick| pick != ANY && pick as usize >= mask.len())
}

/// Whether one instruction looks up the lanes of `ty` in a table of one register, or of two.
pub fn has_table(features: Features, ty: Type, is_binary: bool) -> bool {
    let feature = by_lane(ty, [Features::VBMI, Features::BW, Features::AVX512, Features::AVX512]);
    features.has_evex(feature, ty) || !is_binary && ty.bits() >= 32 && features.has(Features::AVX2)
}

pub fn plan_shuffle(features: Features, ty: Type, mask: &[u32]) -> Option<Plan> {
    if features.has(Features::AVX2)
        && features.computes(ty.as_int())
        && ty.lanes() > 2
        && follows(mask, |_| 0)
    {
        return Some(Plan::Single(broadcast(ty).into()));
    }
    if ty.bytes() > 16 {
        return plan_wide(features, ty, mask);
    }
    match plan_segment(features, ty, mask) {
        Some(Plan::Bytes) if is_binary(mask) && has_table(features, ty, true) => Some(Plan::Table),
        plan => plan,
    }
}

/// The opcode of AVX2 that repeats a first lane.
pub fn broadcast(ty: Type) -> Opcode {
    use Opcode::*;
    match ty.scalar() {
        Type::F32 => Vbroadcastss,
        Type::F64 if ty.bytes() > 16 => Vbroadcastsd,
        _ => by_lane(ty, [Vpbroadcastb, Vpbroadcastw, Vpbroadcastd, Vpbroadcastq]),
    }
}

/// The plan for 128 bits.
pub fn plan_segment(features: Features, ty: Type, mask: &[u32]) -> Option<Plan> {
    let (lanes, is_binary) = (ty.lanes(), is_binary(mask));
    let permutation = |picks: [u32; 4]| Some(Plan::Permute([selector(picks), IN_ORDER, IN_ORDER]));
    match (lanes, is_binary) {
        (2, false) => permutation([0, 1, 2, 3].map(|lane| match mask[lane / 2] {
            ANY => ANY,
            pick => 2 * pick + lane as u32 % 2,
        })),
        (4, false) => permutation(mask.try_into().ok()?),
        _ if let Some(opcode) = interleaving(ty, mask, is_binary) => Some(Plan::Combine(opcode.into())),
        (2 | 4, _) => plan_long_lanes(features, mask).map(Plan::Combine),
        (8, true) => blend_bits(mask)
            .filter(|_| features.has(Features::SSE41))
            .map(|bits| Plan::Combine(Opcode::Pblendw.with(bits as i32))),
        (8, false) => {
            let steps = permute_words(mask)?;
            let is_short = steps.iter().filter(|&&step| step != IN_ORDER).count() <= 1;
            let is_better = || is_short || !(features.has(Features::SSSE3) || byte_shift(mask).is_some());
            is_better().then_some(Plan::Permute(steps))
        }
        _ => plan_bytes(features, mask, is_binary),
    }
}

fn interleaving(ty: Type, mask: &[u32], is_binary: bool) -> Option<Opcode> {
    use Opcode::*;
    let (lanes, second) = (ty.lanes(), if is_binary { ty.lanes() } else { 0 });
    let half = (0..2).find(|half| follows(mask, |lane| half * lanes / 2 + lane / 2 + lane % 2 * second))?;
    let opcodes = match (ty.bits(), ty.kind() == Kind::Int) {
        (8, _) => [Punpcklbw, Punpckhbw],
        (16, _) => [Punpcklwd, Punpckhwd],
        (32, true) => [Punpckldq, Punpckhdq],
        (32, false) => [Unpcklps, Unpckhps],
        (_, true) => [Punpcklqdq, Punpckhqdq],
        (_, false) => [Unpcklpd, Unpckhpd],
    };
    Some(opcodes[half as usize])
}

/// Two or four lanes, from both operands.
fn plan_long_lanes(features: Features, mask: &[u32]) -> Option<Operation> {
    let lanes = mask.len() as u32;
    let is_by_halves = (0..).zip(mask).all(|(lane, &pick)| pick == ANY || pick / lanes == 2 * lane / lanes);
    match *mask {
        [low, high] => is_by_halves.then(|| Opcode::Shufpd.with((low % 2 + high % 2 * 2) as i32)),
        _ if is_by_halves => Some(Opcode::Shufps.with(selector(mask.iter().copied()))),
        _ => match blend_bits(mask)? {
            1 if !features.has(Features::AVX) => Some(Opcode::MergeSingle.into()),
            bits => features.has(Features::SSE41).then_some(Opcode::Blendps.with(bits as i32)),
        },
    }
}

/// A [`Plan::Permute`] for eight lanes, if each half of the result needs at most two pairs of them.
fn permute_words(mask: &[u32]) -> Option<[i32; 3]> {
    if (0..).zip(mask).all(|(lane, &pick)| pick == ANY || pick / 4 == lane / 4) {
        return Some([IN_ORDER, selector(mask[..4].iter().copied()), selector(mask[4..].iter().copied())]);
    }
    let (mut pairs, mut picks) = ([ANY; 4], [ANY; 8]);
    for (lane, &pick) in mask.iter().enumerate().filter(|&(_, &pick)| pick != ANY) {
        let (own, other) = (lane / 2, (lane / 2) ^ 1);
        let place = [own, other].into_iter().find(|&place| pairs[place] == pick / 2);
        let place = place.or_else(|| [own, other].into_iter().find(|&place| pairs[place] == ANY))?;
        (pairs[place], picks[lane]) = (pick / 2, 2 * place as u32 + pick % 2);
    }
    Some([selector(pairs), selector(picks[..4].iter().copied()), selector(picks[4..].iter().copied())])
}

/// How many lanes down every lane moves, if that is the same for all.
fn byte_shift(mask: &[u32]) -> Option<i32> {
    let (lane, &pick) = (0..).zip(mask).find(|&(_, &pick)| pick != ANY)?;
    let distance = pick as i32 - lane;
    follows(mask, |lane| lane.wrapping_add_signed(distance)).then_some(distance)
}

fn plan_bytes(features: Features, mask: &[u32], is_binary: bool) -> Option<Plan> {
    let rotation = || (1..16).find(|start| follows(mask, |lane| (start + lane) % 16));
    match (byte_shift(mask), is_binary) {
        (Some(down @ 0..), false) => Some(Plan::Single(Opcode::Psrldq.with(down))),
        (Some(down), false) => Some(Plan::Single(Opcode::Pslldq.with(-down))),
        (Some(start @ 1..16), true) => Some(Plan::Window(start)),
        (None, false) if let Some(start) = rotation() => Some(Plan::Window(start as i32)),
        _ => features.has(Features::SSSE3).then_some(Plan::Bytes),
    }
}

impl Select<'_, X86> {
    pub(super) fn shuffle(&mut self, value: Value, inst: &Inst) {
        let (ty, a, mut picks) = (inst.ty, inst.input(), [ANY; 64]);
        let mask = &mut picks[..ty.lanes() as usize];
        mask.copy_from_slice(self.function.mask(inst));
        if self.target.has(Features::AVX2)
            && ty.bits() >= 32
            && follows(mask, |_| 0)
            && let Some(scalar) = self.loaded_into_first_lane(a)
        {
            return self.splat(value, ty, scalar);
        }
        let b = if is_binary(mask) { inst.rhs() } else { a };
        let is_zero = |select: &Self, operand| select.function.unsigned(operand) == Some(0);
        match plan_shuffle(self.target.features, ty, mask) {
            None => self.refuse_operation(inst),
            Some(Plan::Permute(steps)) => self.permute(value, a, steps),
            Some(Plan::Single(operation)) => self.apply(operation, value, &[a]),
            Some(Plan::Combine(operation) | Plan::Reversed(operation)) if a == b => {
                self.combine(operation, value, a, read(a))
            }
            Some(Plan::Combine(operation)) => self.apply(operation, value, &[a, b]),
            Some(Plan::Reversed(operation)) => self.apply(operation, value, &[b, a]),
            Some(Plan::Window(start)) if is_zero(self, b) => {
                self.apply(Opcode::Psrldq.with(start), value, &[a])
            }
            Some(Plan::Window(start)) if is_zero(self, a) => {
                self.apply(Opcode::Pslldq.with(16 - start), value, &[b])
            }
            Some(Plan::Window(start)) if self.target.has(Features::SSSE3) => {
                self.combine(Opcode::Palignr.with(start), value, b, read_any(a))
            }
            Some(Plan::Window(start)) => {
                let low = self.modified(Opcode::Psrldq.with(start), a);
                let high = self.modified(Opcode::Pslldq.with(16 - start), b);
                self.apply(Opcode::Por, value, &[low, high]);
            }
            Some(Plan::Bytes) if !is_binary(mask) || is_zero(self, b) => self.pick_bytes(value, a, mask, 0),
            Some(Plan::Bytes) if is_zero(self, a) => self.pick_bytes(value, b, mask, 1),
            Some(Plan::Bytes) => {
                let picked = [(a, 0), (b, 1)].map(|(operand, number)| {
                    let picked = self.temporary(ty);
                    self.pick_bytes(picked, operand, mask, number);
                    picked
                });
                self.apply(Opcode::Por, value, &picked);
            }
            Some(Plan::Blend) => self.blend_by_constant(value, a, b, blend_bits(mask).unwrap_or(0)),
            Some(Plan::Table) => self.look_up(value, a, is_binary(mask).then_some(b), mask),
        }
    }

    fn permute(&mut self, value: Value, mut a: Value, steps: [i32; 3]) {
        let Some(last) = steps.iter().rposition(|&step| step != IN_ORDER) else {
            return self.rename(value, a);
        };
        for (index, opcode) in [Opcode::Pshufd, Opcode::Pshuflw, Opcode::Pshufhw].into_iter().enumerate() {
            if steps[index] != IN_ORDER {
                let result = if index == last { value } else { self.temporary(self.ty(a)) };
                self.apply(opcode.with(steps[index]), result, &[a]);
                a = result;
            }
        }
    }

    /// The bytes that `mask` takes from `operand`, which has this number, with zeros for the others.
    fn pick_bytes(&mut self, value: Value, operand: Value, mask: &[u32], number: u32) {
        let ty = self.ty(operand);
        let size = ty.bits() as usize / 8;
        let control =
            self.constant_by_lanes(Type::I8.with_lanes(ty.bytes()), |byte| match mask[byte / size] {
                pick if pick / ty.lanes() == number => ((pick as usize * size + byte % size) % 16) as u64,
                _ => ZERO_BYTE.into(),
            });
        self.apply(Opcode::Pshufb, value, &[operand, control]);
    }

    /// The load that gives the first lane of `vector`, if an instruction could do it itself.
    fn loaded_into_first_lane(&self, mut vector: Value) -> Option<Value> {
        while let Some(halves) = self.sole(vector, Op::Concat) {
            vector = halves.lhs();
        }
        let insertion = self.sole(vector, Op::InsertLane)?;
        let [_, scalar, lane] = insertion.inputs();
        self.loaded(scalar, insertion.ty.bits() / 8)?;
        (self.function.unsigned(lane) == Some(0)).then_some(scalar)
    }

    pub(super) fn splat(&mut self, value: Value, ty: Type, scalar: Value) {
        use Opcode::*;
        let (features, is_loaded) = (self.target.features, self.loaded(scalar, ty.bits() / 8).is_some());
        if is_loaded && features.has(Features::AVX) && ty.bits() >= 32 {
            let opcode = if ty.bits() == 32 {
                Vbroadcastss
            } else if ty.bytes() > 16 {
                Vbroadcastsd
            } else {
                Movddup
            };
            return self.apply(opcode, value, &[scalar]);
        }
        if is_loaded && features.has(Features::AVX2) {
            return self.apply(broadcast(ty), value, &[scalar]);
        }
        if self.ty(scalar).is_int() && features.has_predicates_for(ty) {
            let opcodes =
                [VpbroadcastbFromInt, VpbroadcastwFromInt, VpbroadcastdFromInt, VpbroadcastqFromInt];
            return self.apply(by_lane(ty, opcodes).sized(Size::full(ty)), value, &[scalar]);
        }
        if ty.bytes() > 16 && !features.has(Features::AVX2) {
            let half = self.build(Inst::unary(Op::Splat, ty.with_lanes(ty.lanes() / 2), scalar));
            return self.concatenate(value, ty, half, half);
        }
        let mut first = scalar;
        if self.ty(scalar).is_int() {
            first = self.temporary(ty.with_lanes(128 / ty.bits()));
            self.scalar_to_xmm(first, scalar);
        }
        if features.has(Features::AVX2) {
            return self.put(broadcast(ty), &[write(value)], read(first));
        }
        if ty.bits() == 8 && self.target.has(Features::SSSE3) {
            let zero = self.constant(ty, 0);
            return self.apply(Pshufb, value, &[first, zero]);
        }
        if ty.bits() == 8 {
            first = self.combined(Punpcklbw, first, read(first));
        }
        if ty.bits() <= 16 {
            first = self.computed(Pshuflw.with(0), ty, read(first));
        }
        let repeat = Pshufd.with(if ty.bits() == 64 { 0b01_00_01_00 } else { 0 });
        self.put(repeat, &[write(value)], read(first));
    }
}
