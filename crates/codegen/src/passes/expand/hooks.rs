//! Calls a profiler's functions at the entry and before each return.

use super::Context;
use crate::ir::{Block, CallFlags, Cfg, Editor, Function, Hook, Hooks, Inst, Op, Passing, Type};

pub(super) fn insert(context: Context, function: &mut Function, cfg: &Cfg, hooks: &Hooks) {
    let mut editor = Editor::new(function);
    if let Some(hook) = hooks.on_entry {
        call_at(context, &mut editor, hook, Block(0), 0);
    }
    let Some(hook) = hooks.on_exit else { return };
    for &block in cfg.order() {
        let function = &*editor.function;
        if function.terminator(block).op == Op::Return {
            let is_forced_jump = |inst: &Inst| {
                inst.op == Op::Call && function.calls[inst.site()].flags.has(CallFlags::MUST_TAIL)
            };
            let insts = function.insts_of(block);
            let exit = insts.iter().position(|&value| is_forced_jump(&function[value]));
            let position = exit.unwrap_or(insts.len() - 1);
            call_at(context, &mut editor, hook, block, position);
        }
    }
}

fn call_at(context: Context, editor: &mut Editor, hook: Hook, block: Block, position: usize) {
    let (old, ty) = (editor.begin(block).range(), context.address());
    let (function, split) = (&mut *editor.function, old.start + position);
    function.schedule.extend_from_within(old.start..split);
    let (helper, own) = (function.helper(hook.name), context.module.functions[function.index].symbol);
    let [callee, own] = [helper, own].map(|symbol| function.add(Inst::global(ty, symbol)));
    editor.location = if position == 0 { 0 } else { function[function.schedule[split]].location };
    let caller = editor.push(Inst::nullary(Op::ReturnAddress, ty));
    let operands: &[_] = if hook.names_function { &[callee, own, caller] } else { &[callee, caller] };
    let flags = CallFlags::NO_UNWIND | CallFlags::of_callee_named(hook.name.as_bytes());
    let call =
        editor.function.call(Type::VOID, flags, operands, &[Passing::default(); 2][..operands.len() - 1]);
    editor.push(call);
    editor.function.schedule.extend_from_within(split..old.end);
    editor.end();
}
