//! Keeps WebAssembly's addresses in whole registers.
//!
//! An access extends its 32-bit address. That is free after most instructions, which clear the upper half anyway, but it
//! is a move in each block that uses a phi, a parameter or a call's result. So those get a *wide* form, which is extended
//! once, and become truncations of that. A truncation costs nothing.

use crate::ir::{Block, Editor, Function, Inst, Op, Type, Value};
use crate::support::{Span, refill};

#[derive(Default)]
pub struct Extensions {
    /// The wide form of each value that has one.
    wide: Vec<Value>,
    /// The phis that have one, and the blocks that define any such value.
    phis: Vec<Value>,
    blocks: Vec<Block>,
}

fn has_unknown_upper_half(op: Op) -> bool {
    matches!(op, Op::Phi | Op::Param | Op::Call)
}

impl Extensions {
    pub fn run(&mut self, function: &mut Function) {
        refill(&mut self.wide, function.insts.len(), Value::NONE);
        self.blocks.clear();
        for value in (0..function.insts.len()).map(Value::new) {
            let inst = &function[value];
            if (inst.op, inst.ty) == (Op::ZExt, Type::I64)
                && let narrow = inst.input()
                && has_unknown_upper_half(function[narrow].op)
                && function.ty(narrow) == Type::I32
                && inst.block != Block::NONE
            {
                let wide = self.widen(function, narrow);
                function[narrow].uses = function[narrow].uses.saturating_sub(1);
                function.redefine(value, Inst::unary(Op::Freeze, Type::I64, wide));
            }
        }
        while let Some(phi) = self.phis.pop() {
            let (inst, start) = (function[phi], function.lists.len());
            for at in inst.span().range() {
                let operand = function.lists[at];
                let wide = self.widen(function, operand);
                function[operand].uses = function[operand].uses.saturating_sub(1);
                function.lists.push(wide);
            }
            let operands = Span::new(start, function.lists.len());
            function.redefine(self.wide[phi.index()], Inst { ty: Type::I64, ..inst.with_list(operands) });
        }
        self.blocks.sort_unstable();
        self.blocks.dedup();
        let mut editor = Editor::new(function);
        self.blocks.iter().for_each(|&block| self.schedule(&mut editor, block));
    }

    /// The wide form of `narrow`, with one more use. It is not yet scheduled, nor filled in if it is a phi.
    fn widen(&mut self, function: &mut Function, narrow: Value) -> Value {
        let Inst { op, block, .. } = function[narrow];
        if op == Op::Const {
            return function.constant(Type::I64, function[narrow].bits());
        }
        if self.wide[narrow.index()] == Value::NONE {
            self.wide[narrow.index()] = function.add(Inst::unary(Op::ZExt, Type::I64, narrow));
            function[narrow].uses += u32::from(!has_unknown_upper_half(op));
            self.phis.extend((op == Op::Phi).then_some(narrow));
            self.blocks.push(if op == Op::Param { Block(0) } else { block });
        }
        let wide = self.wide[narrow.index()];
        function[wide].uses += 1;
        wide
    }

    fn schedule(&self, editor: &mut Editor, block: Block) {
        let (phis, all) = (editor.function.phis(block), editor.begin(block));
        let wide_of =
            |value: Value| self.wide.get(value.index()).copied().filter(|&wide| wide != Value::NONE);
        for at in phis.range() {
            let phi = editor.function.schedule[at];
            editor.keep(wide_of(phi).unwrap_or(phi));
        }
        for index in 0..if block == Block(0) { editor.function.params.len() } else { 0 } {
            let parameter = editor.function.params[index].0;
            if let Some(wide) = wide_of(parameter) {
                editor.function.params[index].0 = renumber(editor.function, parameter, wide);
                editor.keep(wide);
                truncate(editor, parameter, wide);
            }
        }
        for at in all.range() {
            let value = editor.function.schedule[at];
            match (editor.function[value].op, wide_of(value)) {
                (Op::Phi, None) => {}
                (Op::Phi, Some(wide)) => truncate(editor, value, wide),
                (Op::Call, Some(wide)) => {
                    let call = renumber(editor.function, value, wide);
                    editor.keep(call);
                    editor.keep(wide);
                    truncate(editor, value, wide);
                }
                (_, wide) => [value].into_iter().chain(wide).for_each(|value| editor.keep(value)),
            }
        }
        editor.end();
    }
}

/// A copy of `narrow` that only its `wide` form uses.
fn renumber(function: &mut Function, narrow: Value, wide: Value) -> Value {
    let copy = function.add(Inst { uses: 1, ..function[narrow] });
    function[wide] = function[wide].with_inputs([copy]);
    copy
}

fn truncate(editor: &mut Editor, narrow: Value, wide: Value) {
    editor.function.redefine(narrow, Inst::unary(Op::Trunc, Type::I32, wide));
    editor.function[wide].uses += 1;
    editor.keep(narrow);
}
