//! WebAssembly's NaNs, on a machine whose own look like signalling ones.

use crate::ir::{Cfg, Editor, FloatCond, Function, Inst, Op, Type};

const COMPUTATIONS: [Op; 8] =
    [Op::FAdd, Op::FSub, Op::FMul, Op::FDiv, Op::Sqrt, Op::Math, Op::FpExt, Op::FpTrunc];

/// Replaces each computed NaN by the canonical one, which is a valid result for any operands.
#[cold]
pub(super) fn make_canonical(function: &mut Function, cfg: &Cfg) {
    if !function.ops.has_any(&COMPUTATIONS) {
        return;
    }
    function.ops.insert(Op::Select);
    let mut editor = Editor::new(function);
    for &block in cfg.order() {
        for at in editor.begin(block).range() {
            let value = editor.function.schedule[at];
            let inst = editor.function[value];
            if COMPUTATIONS.contains(&inst.op) {
                editor.function.adjust_uses(&inst, -1);
                let result = editor.push(inst);
                let is_nan = editor.push(Inst::fcmp(
                    FloatCond::Uno,
                    Type::I1.with_lanes(inst.ty.lanes()),
                    result,
                    result,
                ));
                let nan =
                    editor.constant(inst.ty, if inst.ty.bits() == 32 { 0x7fc << 20 } else { 0x7ff8 << 48 });
                let choice = Inst::new(Op::Select, inst.ty, [is_nan, nan, result]);
                editor.function.adjust_uses(&choice, 1);
                editor.function.redefine(value, choice);
            }
            editor.keep(value);
        }
        editor.end();
    }
}
