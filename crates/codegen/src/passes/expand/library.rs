//! Calls of the C library that take only a few instructions in line.

use super::Context;
use super::memory::{Piece, Tiling};
use crate::ir::{
    CallFlags, Definition, Edge, Editor, Flags, FloatCond, Function, FunctionFlags, Inst, IntCond, Module,
    Op, Type, Value,
};
use crate::support::Span;

const MAX_COMPARED_PIECES: usize = 4;
const KEPT_CALLS: CallFlags =
    CallFlags::INVOKE.with(CallFlags::MUST_TAIL).with(CallFlags::NO_BUILTIN).with(CallFlags::FORBIDDEN);

#[derive(Clone, Copy)]
pub enum Routine {
    /// `bcmp`: only whether its result is zero means anything.
    Differs,
    /// `memcmp`.
    Orders,
    SquareRoot,
}

#[inline]
pub fn recognize(module: &Module, function: &Function, call: &Inst) -> Option<Routine> {
    let (&callee, arguments) = function.list(call).split_first()?;
    let compares = match *arguments {
        [x, y, size] if call.ty == Type::I32 && function[size].op == Op::Const => {
            [x, y].map(|address| function.ty(address)) == [module.types.pointer().without_pointers(); 2]
        }
        [operand] if call.ty.is_float() && function.ty(operand) == call.ty => false,
        _ => return None,
    };
    let callee = &function[callee];
    if callee.op != Op::Global
        || callee.symbol().as_helper().is_some()
        || module.symbol(callee.symbol()).definition != Definition::External
        || function.calls[call.site()].flags.has(KEPT_CALLS)
        || module.functions[function.index].flags.has(FunctionFlags::NO_BUILTINS)
    {
        return None;
    }
    match (module.name(callee.symbol()), call.ty) {
        (b"bcmp", _) if compares => Some(Routine::Differs),
        (b"memcmp", _) if compares => Some(Routine::Orders),
        (b"sqrt", Type::F64) | (b"sqrtf", Type::F32) => Some(Routine::SquareRoot),
        _ => None,
    }
}

/// The replacement for the call `value`, if it has one. `rest` is the remainder of its block.
pub(super) fn expand(context: Context, editor: &mut Editor, value: Value, rest: Span) -> Option<Value> {
    let call = editor.function[value];
    match recognize(context.module, editor.function, &call)? {
        Routine::Orders if !is_only_tested(editor.function, value, rest) => None,
        Routine::Orders | Routine::Differs => differs(context, editor, &call, rest, value),
        Routine::SquareRoot => context.supports(Op::Sqrt, call.ty).then(|| square_root(editor, &call)),
    }
}

/// Whether the only user of `value` is the next instruction, which tests it for zero.
fn is_only_tested(function: &Function, value: Value, rest: Span) -> bool {
    let next = &function[function.schedule[rest.start as usize]];
    function[value].uses == 1
        && next.op == Op::ICmp
        && next.int_cond().is_equality()
        && next.lhs() == value
        && function.unsigned(next.rhs()) == Some(0)
}

fn differs(context: Context, editor: &mut Editor, call: &Inst, rest: Span, value: Value) -> Option<Value> {
    let &[_, left, right, size] = editor.function.list(call) else { return None };
    let mut buffer = [Piece::default(); MAX_COMPARED_PIECES];
    let tiling = Tiling { align_log2: 0, uses_vectors: false, may_overlap: true };
    let pieces = tiling.cover(context, editor.function.unsigned(size)?, &mut buffer)?;
    let widest = pieces.first()?.ty;
    let mut differences = None;
    for piece in pieces {
        let [x, y] = [left, right].map(|base| piece.load(editor, base, Flags::NONE));
        let difference = editor.binary(Op::Xor, x, y);
        let difference = editor.resize(difference, widest, false);
        differences =
            Some(differences.map_or(difference, |earlier| editor.binary(Op::Or, earlier, difference)));
    }
    let differences = differences?;
    if is_only_tested(editor.function, value, rest) {
        // The test takes the differences as they are, and the call is left without users.
        let test = editor.function.schedule[rest.start as usize];
        let zero = editor.constant(widest, 0);
        editor.function[test] = editor.function[test].with_inputs([differences, zero]);
        return Some(editor.constant(call.ty, 0));
    }
    let differs = editor.compare_with(IntCond::Ne, differences, 0);
    Some(editor.resize(differs, call.ty, false))
}

/// The library is still called for a negative operand, to set `errno`.
fn square_root(editor: &mut Editor, call: &Inst) -> Value {
    let operand = editor.function.list(call)[1];
    let (before, after) = (editor.function[editor.block()].origin, editor.heir());
    let slow = editor.function.add_block();
    let root = editor.push(Inst::unary(Op::Sqrt, call.ty, operand));
    let zero = editor.constant(call.ty, 0);
    let is_negative = editor.push(Inst::fcmp(FloatCond::Olt, Type::I1, operand, zero));
    editor.branch(is_negative, Edge::unlikely(slow), Edge::likely(after));
    editor.begin(slow);
    let reported = editor.push(*call);
    editor.jump(after);
    editor.begin(after);
    editor.phi(call.ty, &[(before, root), (slow, reported)])
}
