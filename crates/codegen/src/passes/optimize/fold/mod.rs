//! Constant folding, algebra and value numbering, one instruction at a time.
//!
//! The rules lead to the forms that LLVM's optimizer leaves, which the selectors know best. A rule may ask whether a
//! value has one use, but only to tell whether it pays: the counts are estimates here.

mod addresses;
mod arithmetic;
mod casts;
mod compare;
mod contents;
mod floats;

use super::bits::is_small;
use super::facts::Facts;
use super::simplify::hash;
use crate::ir::{Dominators, Editor, Flags, Function, Inst, Module, Op, Type, Value};

/// How often one instruction is folded in a row, and how deeply the instructions that rules add are folded in turn.
const MAX_FOLDS: usize = 6;
const MAX_DEPTH: u32 = 3;

enum Folded {
    /// The instruction gives this value.
    Value(Value),
    /// It can be this simpler one.
    Inst(Inst),
}

type Fold = Option<Folded>;

fn same(value: Value) -> Fold {
    Some(Folded::Value(value))
}

fn becomes(inst: Inst) -> Fold {
    Some(Folded::Inst(inst))
}

/// Appends to the open block of `editor`.
pub struct Folder<'a> {
    pub module: &'a Module,
    pub editor: Editor<'a>,
    pub dominators: &'a Dominators,
    pub facts: &'a Facts,
    /// A direct-mapped table of computations.
    computed: &'a mut [Value],
    depth: u32,
}

/// The i1 of which `bit` is the opposite.
pub fn negated(function: &Function, bit: Value) -> Option<Value> {
    let inst = &function[bit];
    (inst.op == Op::Xor && inst.ty == Type::I1 && function.unsigned(inst.rhs()) == Some(1))
        .then(|| inst.lhs())
}

impl<'a> Folder<'a> {
    pub fn new(
        module: &'a Module,
        editor: Editor<'a>,
        dominators: &'a Dominators,
        facts: &'a Facts,
        computed: &'a mut [Value],
    ) -> Self {
        Self { module, editor, dominators, facts, computed, depth: 0 }
    }

    /// Simplifies `value` in place, or returns an equal one. It has no effect, and its operands are not aliases.
    #[inline]
    pub fn improve(&mut self, value: Value) -> Option<Value> {
        for _ in 0..MAX_FOLDS {
            let inst = self.inst(value);
            match self.fold(&inst) {
                Some(Folded::Value(same)) => return Some(same),
                Some(Folded::Inst(simpler)) => {
                    let function = &mut *self.editor.function;
                    function.adjust_uses(&inst, -1);
                    function.adjust_uses(&simpler, 1);
                    function.redefine(value, simpler);
                    function.ops.insert(simpler.op);
                }
                None => break,
            }
        }
        self.share(value)
    }

    /// The value of a new computation, which comes before the instruction at hand.
    #[inline(never)]
    pub fn emit(&mut self, inst: Inst) -> Value {
        let (block, location) = (self.editor.block(), self.editor.location);
        self.editor.function.adjust_uses(&inst, 1);
        self.editor.function.ops.insert(inst.op);
        let value = self.editor.function.add(Inst { block, location, uses: 0, ..inst });
        self.depth += 1;
        let same = if self.depth <= MAX_DEPTH { self.improve(value) } else { None };
        self.depth -= 1;
        same.unwrap_or_else(|| {
            self.editor.keep(value);
            value
        })
    }

    #[inline]
    fn share(&mut self, value: Value) -> Option<Value> {
        let inst = self.inst(value);
        if !(inst.op.is_pure() || matches!(inst.op, Op::UDiv | Op::SDiv | Op::URem | Op::SRem)) {
            return None;
        }
        let key = |inst: &Inst| match inst.inputs() {
            [a, b, c] if b < a && commutes(inst.op) => [b, a, c],
            inputs => inputs,
        };
        let [a, b, c] = key(&inst);
        let kind = inst.op as u32 | u32::from(inst.aux) << 8 | inst.ty.key() << 12;
        let index = hash([kind, a.0, b.0, c.0]) & (self.computed.len() - 1);
        let earlier = self.computed[index];
        if let Some(other) = self.editor.function.insts.get_mut(earlier.index())
            && (other.op, other.aux, other.ty, key(other)) == (inst.op, inst.aux, inst.ty, [a, b, c])
            && self.dominators.dominates(other.block, inst.block)
        {
            other.flags.0 &= inst.flags.0;
            return Some(earlier);
        }
        self.computed[index] = value;
        None
    }

    #[inline]
    fn fold(&mut self, inst: &Inst) -> Fold {
        use Op::*;
        match inst.op {
            Offset => self.offset(inst),
            Index => self.index(inst),
            Select => self.select(inst),
            Bitcast => self.bitcast(inst),
            ExtractValue => self.member(inst),
            Freeze if inst.likely_bits().is_some() || self.bits(inst.input()).is_some() => same(inst.input()),
            FAdd | FSub | FMul | FDiv | FNeg | FAbs | FCmp | FpExt | FpTrunc | FpToSi | FpToUi => {
                self.float(inst)
            }
            SiToFp | UiToFp => self.integer_to_float(inst),
            Trunc if inst.ty.is_int() => self.truncation(inst),
            _ if !is_small(inst.ty) => None,
            ZExt | SExt => self.extension(inst),
            ICmp if is_small(self.inst(inst.lhs()).ty) => self.comparison(inst),
            Add | Sub | Mul | And | Or | Xor | Shl | LShr | AShr | UDiv | SDiv | URem | SRem => {
                self.arithmetic(inst)
            }
            SMin | SMax | UMin | UMax | Abs | Ctlz | Cttz | Ctpop | Bswap => self.intrinsic(inst),
            _ => None,
        }
    }

    #[inline]
    fn function(&self) -> &Function {
        self.editor.function
    }

    #[inline]
    fn inst(&self, value: Value) -> Inst {
        self.function()[value]
    }

    #[inline]
    fn bits(&self, value: Value) -> Option<u64> {
        self.function().unsigned(value)
    }

    /// The other operand and the constant, if `inst` is an `op` with a constant.
    #[inline]
    fn split(&self, inst: &Inst, op: Op) -> Option<(Value, u64)> {
        if inst.op == op { Some((inst.lhs(), self.bits(inst.rhs())?)) } else { None }
    }

    fn constant(&mut self, ty: Type, bits: u64) -> Fold {
        same(self.editor.function.constant(ty, bits))
    }

    fn with_constant(&mut self, op: Op, a: Value, bits: u64) -> Inst {
        let ty = self.function().ty(a);
        Inst::binary(op, ty, a, self.editor.function.constant(ty, bits))
    }
}

fn commutes(op: Op) -> bool {
    matches!(op, Op::Add | Op::Mul | Op::And | Op::Or | Op::Xor)
}

/// Those of `flags` that are among `kept`.
fn only(flags: Flags, kept: Flags) -> Flags {
    Flags(flags.0 & kept.0)
}
