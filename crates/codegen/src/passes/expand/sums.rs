//! Vectors whose lanes are only ever added up. A term of such a sum may be any vector with the same total, so an
//! instruction that adds neighbouring lanes can compute it without widening them first.

use super::Context;
use crate::ir::{Block, Combine, Editor, Flags, Function, Inst, Op, Type, Value, debug};

const MAX_PARTIAL_SUMS: usize = 64;
const REGISTER_BITS: u32 = 128;

#[derive(Default)]
pub struct Sums {
    /// The additions and phis of the sum at hand, each with how often the sum uses it.
    partial: Vec<(Value, u32)>,
    /// The terms that [`expand`] should rewrite.
    terms: Vec<Value>,
}

impl Sums {
    pub fn has_term(&self, value: Value) -> bool {
        self.terms.contains(&value)
    }

    /// Finds the terms, and adds their blocks to `candidates`.
    pub fn find(&mut self, context: Context, function: &mut Function, candidates: &mut Vec<Block>) {
        self.terms.clear();
        if !(context.optimizes && function.ops.has(Op::Reduce) && adds_pairs(context, Op::SumOfDistances, 16))
        {
            return;
        }
        let mut changes_lanes = false;
        for value in (0..function.insts.len()).map(Value::new) {
            let inst = function[value];
            let is_total = inst.op == Op::Reduce && inst.combine() == Combine::Add && inst.uses > 0;
            if is_total && self.terms.len() < MAX_PARTIAL_SUMS && self.collect(function, inst.input()) {
                self.choose_terms(context, function, inst.input());
                changes_lanes = true;
            }
        }
        if changes_lanes {
            debug::forget(function, |inst| inst.ty.is_vector());
        }
        candidates.extend(self.terms.iter().map(|&term| function[term].block));
    }

    /// Lists the partial sums of `total`, and returns whether nothing else sees them.
    fn collect(&mut self, function: &Function, total: Value) -> bool {
        let is_partial = |&value: &Value| matches!(function[value].op, Op::Add | Op::Phi);
        self.partial.clear();
        self.partial.extend(Some(total).filter(is_partial).map(|total| (total, 1)));
        for index in 0..MAX_PARTIAL_SUMS {
            let Some(&(sum, _)) = self.partial.get(index) else {
                return self.partial.iter().all(|&(sum, uses)| function[sum].uses == uses);
            };
            for operand in function.operands(&function[sum]).iter().copied().filter(is_partial) {
                let count = self.partial.len();
                match self.partial.iter_mut().find(|known| known.0 == operand) {
                    Some(known) => known.1 += 1,
                    None if count < MAX_PARTIAL_SUMS => self.partial.push((operand, 1)),
                    None => return false,
                }
            }
        }
        false
    }

    fn choose_terms(&mut self, context: Context, function: &mut Function, total: Value) {
        let before = self.terms.len();
        let operands = self.partial.iter().flat_map(|&(sum, _)| function.operands(&function[sum]));
        self.terms.extend(operands.chain([&total]).filter(|&&term| {
            function[term].uses == 1
                && factors(function, &function[term])
                    .is_some_and(|(op, a, _)| adds_pairs(context, op, padded(function.ty(a)).bytes()))
        }));
        for &(sum, _) in &self.partial {
            if self.terms.len() > before {
                function[sum].flags = Flags::NONE;
            }
            subtract_mask(function, sum);
        }
    }
}

/// The types of the operands and of the result of `op`, in a register of this size.
fn types(op: Op, bytes: u32) -> (Type, Type) {
    let (from, to) = if op == Op::SumOfDistances { (Type::I8, Type::I64) } else { (Type::I16, Type::I32) };
    (from.with_lanes(bytes / from.bytes()), to.with_lanes(bytes / to.bytes()))
}

fn adds_pairs(context: Context, op: Op, bytes: u32) -> bool {
    let (from, ty) = types(op, bytes);
    context.legality.holds(ty) && context.converts(op, ty, from)
}

fn padded(ty: Type) -> Type {
    ty.with_lanes(ty.lanes().max(REGISTER_BITS / ty.bits()))
}

/// The operation that gives the total of `term`, and its operands.
fn factors(function: &Function, term: &Inst) -> Option<(Op, Value, Value)> {
    let (op, pair, extension, lane) = match term.op {
        Op::Abs if function[term.input()].op == Op::Sub && matches!(term.ty.bits(), 16 | 32 | 64) => {
            (Op::SumOfDistances, &function[term.input()], Op::ZExt, Type::I8)
        }
        Op::Mul if term.ty.bits() == 32 => (Op::MulAddPairs, term, Op::SExt, Type::I16),
        _ => return None,
    };
    let lanes = Some(term.ty.lanes()).filter(|lanes| matches!(lanes, 4 | 8 | 16 | 32 | 64))?;
    let narrow = |wide: Value| {
        let inst = &function[wide];
        (inst.op == extension && function.ty(inst.input()) == lane.with_lanes(lanes)).then(|| inst.input())
    };
    Some((op, narrow(pair.lhs())?, narrow(pair.rhs())?))
}

/// Counts by subtracting a comparison's lanes of all ones, which saves turning them into 1.
fn subtract_mask(function: &mut Function, sum: Value) {
    let inst = function[sum];
    let is_flag = |term: Value| {
        let term = &function[term];
        term.op == Op::ZExt && term.uses == 1 && function.ty(term.input()).bits() == 1
    };
    if inst.op == Op::Add
        && let Some((rest, flag)) =
            [(inst.lhs(), inst.rhs()), (inst.rhs(), inst.lhs())].into_iter().find(|pair| is_flag(pair.1))
    {
        function.redefine(flag, Inst::unary(Op::SExt, inst.ty, function[flag].input()));
        function.redefine(sum, Inst::binary(Op::Sub, inst.ty, rest, flag));
        [Op::SExt, Op::Sub].into_iter().for_each(|op| function.ops.insert(op));
    }
}

/// A vector with the type and the total of `term`.
pub fn expand(editor: &mut Editor, term: &Inst) -> Option<Value> {
    let (op, a, b) = factors(editor.function, term)?;
    let whole = padded(editor.function.ty(a));
    let [a, b] = [a, b].map(|factor| with_lanes(editor, factor, whole.lanes()));
    let sums = editor.push(Inst::binary(op, types(op, whole.bytes()).1, a, b));
    let ty = term.ty.with_lanes(whole.total_bits() / term.ty.bits());
    let sums = if op == Op::SumOfDistances { editor.push(Inst::unary(Op::Bitcast, ty, sums)) } else { sums };
    Some(with_lanes(editor, sums, term.ty.lanes()))
}

/// `vector` cut short, or filled up with zeros.
fn with_lanes(editor: &mut Editor, vector: Value, lanes: u32) -> Value {
    let ty = editor.function.ty(vector);
    if ty.lanes() == lanes {
        return vector;
    }
    let (zero, mask) = (editor.constant(ty, 0), Value::new(editor.function.masks.len()));
    editor
        .function
        .masks
        .extend((0..lanes).map(|lane| if lane < ty.lanes() { lane } else { ty.lanes() + lane % ty.lanes() }));
    editor.push(Inst::new(Op::Shuffle, ty.with_lanes(lanes), [vector, zero, mask]))
}
