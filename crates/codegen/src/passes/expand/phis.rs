//! The simple lowering of phis, before allocation: `a = phi(b, c)` becomes `t = b` and `t = c` at the ends of the
//! predecessors, whichever way they then branch, and `a = t`.
//!
//! The allocator needs SSA, so `t` is spelled as a phi of those copies. They never live at the same time, and so it
//! treats them as one variable.

use crate::ir::{Block, Cfg, Editor, Function, Inst, Op, Value};
use crate::support::sort_by_number;

/// Lowers the phis of a legal function, and keeps the use counts current.
#[cold]
pub fn copy_early(function: &mut Function, cfg: &Cfg) {
    let mut copies = Vec::new();
    let mut by_origin = vec![Value::NONE; function.blocks.len()];
    let mut entries = Vec::new();
    for &block in cfg.order() {
        for at in function.phis(block).range() {
            let value = function.schedule[at];
            let phi = function[value];
            for (origin, argument) in function.incoming(&phi) {
                by_origin[origin.index()] = argument;
            }
            entries.clear();
            for &from in cfg.predecessors(block) {
                let mut argument = by_origin[function[from].origin.index()];
                // A call that leaves its block early would skip a copy, so its edges keep the delayed lowering.
                let leaves_early = matches!(function.terminator(from).op, Op::Invoke | Op::AsmGoto);
                if !leaves_early && function[argument].op != Op::Undef {
                    argument = function.add(Inst::copy(phi.ty, argument));
                    copies.push((from, argument));
                }
                entries.push((from, argument));
            }
            let temporary = Inst { block, ..function.phi(phi.ty, &entries) };
            let temporary = function.add(temporary);
            function.redefine(value, Inst::copy(phi.ty, temporary));
        }
    }
    sort_by_number(&mut copies, |copy| copy.0.0.into());
    for &block in cfg.order() {
        let own = &copies[copies.partition_point(|copy| copy.0 < block)..];
        schedule(function, block, own.iter().take_while(|copy| copy.0 == block).map(|copy| copy.1));
        function[block].origin = block;
    }
    function.count_uses(cfg);
}

/// Puts the new phis and any landing pad before the copies that were phis, and `outgoing` before the terminator.
fn schedule(function: &mut Function, block: Block, outgoing: impl Iterator<Item = Value>) {
    let old = function.insts_of(block).to_vec();
    let (former_phis, rest) =
        old.split_at(old.iter().take_while(|&&value| function[value].is_copy()).count());
    let (pad, rest) = rest.split_at(usize::from(function[rest[0]].op == Op::LandingPad));
    let (body, terminator) = rest.split_at(rest.len() - 1);
    let mut editor = Editor::new(function);
    editor.begin(block);
    for &copy in former_phis {
        editor.keep(editor.function[copy].input());
    }
    let leading = pad.iter().chain(former_phis).chain(body).copied();
    leading.chain(outgoing).chain([terminator[0]]).for_each(|value| editor.keep(value));
    editor.end();
}
