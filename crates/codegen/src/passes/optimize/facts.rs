//! What the branches on the way to a block have shown, and which comparisons that decides.
//!
//! Blocks come in a preorder of the dominator tree, so the facts form a stack. Each value has a list of those about it.

use super::bits::{is_small, possible_ones};
use crate::ir::{Block, Dominators, Function, IntCond, Op, Type, Value};

/// How many of the latest facts about a value count, and how deeply an `and` or `or` is taken apart.
const MAX_FACTS: usize = 6;
const MAX_JUNCTIONS: u32 = 2;
const END: u32 = u32::MAX;

const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;
const ANY: u8 = LESS | EQUAL | GREATER;

/// The outcomes that a comparison of two values may have: as unsigned numbers, and as signed ones.
#[derive(Clone, Copy)]
pub struct Order([u8; 2]);

impl Order {
    const UNKNOWN: Self = Self([ANY; 2]);

    pub fn of(cond: IntCond) -> Self {
        Self::UNKNOWN.and(cond)
    }

    fn and(self, cond: IntCond) -> Self {
        self.within(cond.is_signed(), outcomes(cond))
    }

    fn within(mut self, is_signed: bool, allowed: u8) -> Self {
        let own = self.0[usize::from(is_signed)] & allowed;
        self.0[usize::from(is_signed)] = own;
        // Equality is the same either way.
        self.0[usize::from(!is_signed)] &= if own == EQUAL { EQUAL } else { LESS | GREATER | own };
        self
    }

    /// Whether `cond` holds, if that is certain.
    pub fn decides(self, cond: IntCond) -> Option<bool> {
        let possible = self.0[usize::from(cond.is_signed())];
        let passing = possible & outcomes(cond);
        (passing == 0 || passing == possible).then_some(passing != 0)
    }
}

fn outcomes(cond: IntCond) -> u8 {
    use IntCond::*;
    match cond {
        Eq => EQUAL,
        Ne => LESS | GREATER,
        Ugt | Sgt => GREATER,
        Uge | Sge => GREATER | EQUAL,
        Ult | Slt => LESS,
        Ule | Sle => LESS | EQUAL,
    }
}

/// The least and greatest of a value, unsigned and signed. The signed ones have their top bit flipped, so that both
/// pairs compare as unsigned numbers.
#[derive(Clone, Copy)]
pub struct Range {
    bounds: [(u64, u64); 2],
    sign: u64,
}

impl Range {
    fn new(ty: Type, least: u64, most: u64) -> Self {
        Self { bounds: [(least, most), (0, ty.mask())], sign: ty.mask() ^ ty.mask() >> 1 }.tightened()
    }

    /// Bounds on one side of the sign hold for both kinds of number.
    fn tightened(mut self) -> Self {
        for kind in 0..2 {
            let ((least, most), other) = (self.bounds[kind], &mut self.bounds[1 - kind]);
            if (least ^ most) & self.sign == 0 {
                *other = (other.0.max(least ^ self.sign), other.1.min(most ^ self.sign));
            }
        }
        self
    }

    fn and(mut self, cond: IntCond, other: Self) -> Self {
        let kind = usize::from(cond.is_signed());
        let ((least, most), (low, high), allowed) =
            (&mut self.bounds[kind], other.bounds[kind], outcomes(cond));
        let strict = u64::from(allowed & EQUAL == 0);
        if allowed & GREATER == 0 {
            *most = high.saturating_sub(strict).min(*most);
        }
        if allowed & LESS == 0 {
            *least = low.saturating_add(strict).max(*least);
        }
        if cond == IntCond::Ne && low == high && *least == low && *least < *most {
            *least += 1;
        }
        self.tightened()
    }

    pub fn is_non_negative(self) -> bool {
        self.bounds[0].1 < self.sign
    }

    /// Whether adding the non-negative `step` cannot wrap.
    pub fn has_room(self, is_signed: bool, step: u64) -> bool {
        self.bounds[usize::from(is_signed)].1 <= (self.sign | (self.sign - 1)) - step
    }
}

/// `subject cond other` holds in all that `block` dominates.
#[derive(Clone, Copy)]
struct Fact {
    subject: Value,
    cond: IntCond,
    other: Value,
    block: Block,
    next: u32,
}

#[derive(Default)]
pub struct Facts {
    stack: Vec<Fact>,
    /// For each value its latest fact. All are `END` whenever the stack is empty.
    latest: Vec<u32>,
}

impl Facts {
    /// Forgets what does not hold in `block`; everything, for the entry.
    #[inline]
    pub fn enter(&mut self, dominators: &Dominators, block: Block) {
        while let Some(fact) =
            self.stack.pop_if(|fact| block == Block(0) || !dominators.dominates(fact.block, block))
        {
            self.latest[fact.subject.index()] = fact.next;
        }
    }

    /// Notes that the i1 `condition` has the value `holds`.
    pub fn assume(&mut self, function: &mut Function, block: Block, condition: Value, holds: bool) {
        self.assume_within(function, block, condition, holds, MAX_JUNCTIONS);
    }

    fn assume_within(&mut self, function: &mut Function, block: Block, bit: Value, holds: bool, depth: u32) {
        let inst = function[bit];
        if inst.op == Op::ICmp && is_small(function.ty(inst.lhs())) {
            let cond = if holds { inst.int_cond() } else { inst.int_cond().inverse() };
            self.add(block, inst.lhs(), cond, inst.rhs());
            if function[inst.rhs()].op != Op::Const {
                self.add(block, inst.rhs(), cond.swapped(), inst.lhs());
            }
            return;
        }
        if inst.uses > 1 {
            self.add(block, bit, IntCond::Eq, function.constant(Type::I1, holds.into()));
        }
        if let Some(junction) =
            function.junction(&inst).filter(|junction| junction.is_and == holds && depth > 0)
        {
            self.assume_within(function, block, junction.first, holds, depth - 1);
            self.assume_within(function, block, junction.second, holds, depth - 1);
        }
    }

    pub fn add(&mut self, block: Block, subject: Value, cond: IntCond, other: Value) {
        if self.latest.len() <= subject.index() {
            self.latest.resize(2 * subject.index() + 1, END);
        }
        let next = std::mem::replace(&mut self.latest[subject.index()], self.stack.len() as u32);
        self.stack.push(Fact { subject, cond, other, block, next });
    }

    #[inline]
    fn about(&self, value: Value) -> impl Iterator<Item = &Fact> {
        let first = self.latest.get(value.index()).and_then(|&index| self.stack.get(index as usize));
        std::iter::successors(first, |fact| self.stack.get(fact.next as usize)).take(MAX_FACTS)
    }

    #[inline]
    pub fn knows_of(&self, value: Value) -> bool {
        self.about(value).next().is_some()
    }

    /// Of a [small](is_small) integer.
    pub fn range(&self, function: &Function, value: Value) -> Range {
        let own = |value: Value| match function.unsigned(value) {
            Some(bits) => Range::new(function.ty(value), bits, bits),
            None => Range::new(function.ty(value), 0, possible_ones(function, value)),
        };
        self.about(value).fold(own(value), |range, fact| range.and(fact.cond, own(fact.other)))
    }

    /// The value of an i1, if it is known.
    pub fn truth(&self, function: &Function, bit: Value) -> Option<bool> {
        let inst = &function[bit];
        match inst.op {
            Op::Const => Some(inst.bits() != 0),
            Op::ICmp if self.knows_of(inst.lhs()) && is_small(function.ty(inst.lhs())) => {
                self.decide(function, inst.int_cond(), inst.lhs(), inst.rhs())
            }
            _ => self
                .about(bit)
                .find_map(|fact| function.unsigned(fact.other).filter(|_| fact.cond == IntCond::Eq))
                .map(|bits| bits != 0),
        }
    }

    /// Whether `a cond b` holds for two [small](is_small) integers, if that is certain.
    pub fn decide(&self, function: &Function, cond: IntCond, a: Value, b: Value) -> Option<bool> {
        let mut order = Order::UNKNOWN;
        for fact in self.about(a) {
            if fact.other == b {
                order = order.and(fact.cond);
            }
            for onward in self.about(fact.other).filter(|onward| onward.other == b) {
                order = order.within(fact.cond.is_signed(), chained(fact.cond, onward.cond));
            }
        }
        if let Some(known) = order.decides(cond) {
            return Some(known);
        }
        if function[b].op != Op::Const && !self.knows_of(a) {
            return None;
        }
        let (left, right) = (self.range(function, a), self.range(function, b));
        for (kind, ((least, most), (low, high))) in left.bounds.into_iter().zip(right.bounds).enumerate() {
            let when = |outcome: u8, is_possible: bool| if is_possible { outcome } else { 0 };
            let possible = when(LESS, least < high) | when(GREATER, most > low);
            order = order.within(kind == 1, possible | when(EQUAL, least <= high && most >= low));
        }
        let [unsigned, signed] = order.0;
        let agree = left.is_non_negative() && (right.is_non_negative() || signed & GREATER == 0)
            || right.is_non_negative() && unsigned & GREATER == 0;
        if agree { Order([unsigned & signed; 2]) } else { order }.decides(cond)
    }
}

/// The outcomes for `a` and `c`, in the kind of `first`, where `a first b` and `b second c`.
fn chained(first: IntCond, second: IntCond) -> u8 {
    let (x, y) = (outcomes(first), outcomes(second));
    let sides = (x | y) & !EQUAL;
    if first.is_signed() != second.is_signed() || sides == LESS | GREATER {
        ANY
    } else {
        sides | x & y & EQUAL
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Inst;
    use crate::support::{Purpose, Random};

    /// Draws facts about three numbers of three bits, and tries each answer on all their values.
    #[test]
    fn decides_only_what_follows() {
        let (ty, mut random, mut decided) = (Type::int(3), Random::new(1, Purpose::Functions), 0);
        for _ in 0..4000 {
            let (mut function, mut facts) = (Function::default(), Facts::default());
            let mut values: Vec<_> = (0..3).map(|_| function.add(Inst::nullary(Op::Param, ty))).collect();
            values.extend((0..2).map(|_| function.constant(ty, random.below(8) as u64)));
            let tests: [_; 4] = std::array::from_fn(|_| {
                (IntCond::ALL[random.below(10)], values[random.below(3)], values[random.below(5)])
            });
            let [question, given @ ..] = tests;
            for (cond, a, b) in given {
                let test = function.add(Inst::icmp(cond, Type::I1, a, b));
                facts.assume(&mut function, Block(0), test, true);
            }
            let Some(answer) = facts.decide(&function, question.0, question.1, question.2) else { continue };
            decided += 1;
            for all in 0..1u64 << 9 {
                let bits =
                    |value: Value| function.unsigned(value).unwrap_or_else(|| all >> (3 * value.0) & 7);
                let holds = |(cond, a, b): (IntCond, Value, Value)| cond.holds(ty, bits(a), bits(b));
                assert!(!given.into_iter().all(holds) || holds(question) == answer, "{tests:?}");
            }
        }
        assert!(decided > 500, "{decided}");
    }
}
