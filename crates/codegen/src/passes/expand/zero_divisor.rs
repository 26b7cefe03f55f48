//! The trap on division by zero, which some modules require and most processors lack.

use crate::ir::{Combine, Edge, Editor, Inst, IntCond, Op, Type, Value};

/// Ends the block with a test of `divisor`, unless it is known not to be zero, and goes on in a new one.
pub(super) fn trap(editor: &mut Editor, divisor: Value) {
    let mut divisor = editor.function.resolve(divisor);
    if editor.function.splat(divisor).is_some_and(|bits| bits != 0) {
        return;
    }
    let ty = editor.function.ty(divisor);
    if ty.is_vector() {
        divisor = editor.push(Inst::unary(Op::Reduce, ty.scalar(), divisor).aux(Combine::UMin as u8));
    }
    let is_zero = editor.compare_with(IntCond::Eq, divisor, 0);
    let (rest, failure) = (editor.heir(), editor.sibling());
    editor.branch(is_zero, Edge::unlikely(failure), Edge::likely(rest));
    editor.begin(failure);
    editor.push(Inst::nullary(Op::Trap, Type::VOID));
    editor.terminate(Inst::nullary(Op::Unreachable, Type::VOID), []);
    editor.begin(rest);
}
