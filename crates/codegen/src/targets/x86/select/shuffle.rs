//! Shuffles. The legalizer offers a mask with its widest lanes first, so each width knows only its own forms.

use super::*;
use crate::ir::{Function, Kind};

const ANY: u32 = Function::ANY_LANE;
/// The immediate with which `pshufd` and its kin move nothing.
const IN_ORDER: i32 = 0b11_10_01_00;
/// In the control of `pshufb`: the byte becomes zero.
const ZERO_BYTE: u8 = 0x80;

#[derive(Clone, Copy, Debug)]
pub enum Plan {
    /// The immediates of `pshufd`, then `pshuflw`, then `pshufhw`. Those in order are left out.
    Permute([i32; 3]),
    /// The first operand, changed by an instruction with no other.
    Modify(Operation),
    /// The first operand, combined with the second, or with itself if there is none.
    Combine(Operation),
    /// The sixteen bytes from this one on, of the first operand followed by the second, or by itself.
    Window(i32),
    /// By `pshufb`, on each operand.
    Bytes,
}

fn follows(mask: &[u32], expected: impl Fn(u32) -> u32) -> bool {
    (0..).zip(mask).all(|(lane, &pick)| pick == ANY || pick == expected(lane))
}

/// Four picks of two bits each.
fn selector(picks: impl IntoIterator<Item = u32>) -> i32 {
    (0..)
        .zip(picks)
        .map(|(lane, pick)| (if pick == ANY { lane } else { pick % 4 }) << (2 * lane))
        .sum::<u32>() as i32
}

/// A bit for each lane that the second operand gives, if no lane moves.
fn blend_bits(mask: &[u32]) -> Option<i32> {
    let lanes = mask.len() as u32;
    let stays = (0..).zip(mask).all(|(lane, &pick)| pick == ANY || pick % lanes == lane);
    stays.then(|| (0..).zip(mask).map(|(lane, &pick)| i32::from(pick == lane + lanes) << lane).sum())
}

pub fn plan_shuffle(features: Features, ty: Type, mask: &[u32]) -> Option<Plan> {
    let lanes = ty.lanes();
    let is_binary = mask.iter().any(|&pick| pick != ANY && pick >= lanes);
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
            .map(|bits| Plan::Combine(Opcode::Pblendw.with(bits))),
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
            1 => Some(Opcode::Movss.into()),
            bits => features.has(Features::SSE41).then_some(Opcode::Blendps.with(bits)),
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
        (Some(down @ 0..), false) => Some(Plan::Modify(Opcode::Psrldq.with(down))),
        (Some(down), false) => Some(Plan::Modify(Opcode::Pslldq.with(-down))),
        (Some(start @ 1..16), true) => Some(Plan::Window(start)),
        (None, false) if let Some(start) = rotation() => Some(Plan::Window(start as i32)),
        _ => features.has(Features::SSSE3).then_some(Plan::Bytes),
    }
}

impl Select<'_, X86> {
    pub(super) fn shuffle(&mut self, value: Value, inst: &Inst) {
        let a = inst.input();
        let is_binary = self.function.mask(inst).iter().any(|&pick| pick != ANY && pick >= inst.ty.lanes());
        let b = if is_binary { inst.rhs() } else { a };
        match plan_shuffle(self.target.features, inst.ty, self.function.mask(inst)) {
            None => self.refuse_operation(inst),
            Some(Plan::Permute(steps)) => self.permute(value, a, steps),
            Some(Plan::Modify(operation)) => self.modify(operation, value, a),
            // From memory, `movss` would clear the other lanes.
            Some(Plan::Combine(operation)) if !is_binary || operation.opcode == Opcode::Movss => {
                self.combine(operation, value, a, read(b))
            }
            Some(Plan::Combine(operation)) => self.combine_vectors(operation, value, a, b),
            Some(Plan::Window(start)) if self.target.has(Features::SSSE3) => {
                self.combine(Opcode::Palignr.with(start), value, b, read_any(a))
            }
            Some(Plan::Window(start)) => {
                let low = self.modified(Opcode::Psrldq.with(start), a);
                let high = self.modified(Opcode::Pslldq.with(16 - start), b);
                self.combine_vectors(Opcode::Por, value, low, high);
            }
            Some(Plan::Bytes) if is_binary => {
                let [first, second] = [0, 1].map(|operand| {
                    let picked = self.temporary(inst.ty);
                    self.pick_bytes(picked, inst, operand);
                    picked
                });
                self.combine_vectors(Opcode::Por, value, first, second);
            }
            Some(Plan::Bytes) => self.pick_bytes(value, inst, 0),
        }
    }

    fn permute(&mut self, value: Value, mut a: Value, steps: [i32; 3]) {
        let Some(last) = steps.iter().rposition(|&step| step != IN_ORDER) else {
            return self.rename(value, a);
        };
        for (index, opcode) in [Opcode::Pshufd, Opcode::Pshuflw, Opcode::Pshufhw].into_iter().enumerate() {
            if steps[index] != IN_ORDER {
                let result = if index == last { value } else { self.temporary(self.ty(a)) };
                self.map_vector(opcode.with(steps[index]), result, a);
                a = result;
            }
        }
    }

    /// The bytes that a shuffle takes from one operand, with zeros for the others.
    fn pick_bytes(&mut self, value: Value, shuffle: &Inst, operand: u32) {
        let mask = self.function.mask(shuffle);
        let control =
            std::array::from_fn(
                |lane| if mask[lane] / 16 == operand { (mask[lane] % 16) as u8 } else { ZERO_BYTE },
            );
        let control = u128::from_le_bytes(control);
        let control = self.wide_constant(shuffle.ty, [control as u64, (control >> 64) as u64]);
        self.combine_vectors(Opcode::Pshufb, value, shuffle.inputs()[operand as usize], control);
    }
}
