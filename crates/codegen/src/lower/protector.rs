//! Stack protectors: a guard value is stored above the function's slots, and checked before it returns.

use super::Context;
use crate::ir::{
    Block, CallFlags, CallSite, Cfg, Edge, Editor, Flags, Function, FunctionFlags, Inst, IntCond, Op, Slot,
    Span, Type, Value,
};

/// The size from which `ssp` protects a buffer.
const BUFFER_BYTES: u64 = 8;

/// Slots have no types, so any that is large enough counts as a buffer.
pub fn is_needed(function: &Function, flags: FunctionFlags) -> bool {
    let has_buffer =
        |bytes| function.ops.has(Op::Alloca) || function.slots.iter().any(|slot| slot.size >= bytes);
    !flags.has(FunctionFlags::NAKED)
        && (flags.has(FunctionFlags::PROTECT_ALWAYS)
            || (flags.has(FunctionFlags::PROTECT_STRONG) && has_buffer(1))
            || (flags.has(FunctionFlags::PROTECT_BUFFERS) && has_buffer(BUFFER_BYTES)))
}

pub(super) fn insert(context: Context, function: &mut Function, cfg: &Cfg) {
    let ty = context.address();
    let align_log2 = ty.bytes().ilog2() as u8;
    let index = function.slots.len() as u32;
    function.slots.push(Slot { size: ty.bytes().into(), align_log2 });
    function.guard_slot = Some(index);
    function.ops.insert(Op::Slot);
    let slot = function.add(Inst::with_bits(Op::Slot, ty, index, 0));

    let mut editor = Editor::new(function);
    let entry = editor.begin(Block(0));
    let guard = load_guard(context, &mut editor);
    editor.push(Inst::binary(Op::Store, Type::VOID, slot, guard).aux(align_log2).flags(Flags::VOLATILE));
    editor.function.schedule.extend_from_within(entry.range());
    editor.end();

    let mut failure = None;
    for &block in cfg.order() {
        if editor.function.terminator(block).op == Op::Return {
            let failure = *failure.get_or_insert_with(|| add_failure(&mut editor, ty));
            check_before_exit(context, &mut editor, block, slot, failure);
        }
    }
}

fn check_before_exit(context: Context, editor: &mut Editor, block: Block, slot: Value, failure: Block) {
    let function = &*editor.function;
    let is_tail_call = |inst: &Inst| {
        inst.op == Op::Call
            && function.calls[inst.a().index()].flags.has(CallFlags::TAIL | CallFlags::MUST_TAIL)
    };
    // A tail call uses nothing in this frame, so the check may come before it.
    let exit_len = match function.insts_of(block) {
        [.., call, _] if is_tail_call(&function[*call]) => 2,
        _ => 1,
    };
    editor.location = function.terminator(block).location;
    let old = editor.begin(block).range();
    editor.function.schedule.extend_from_within(old.start..old.end - exit_len);
    let saved = load_volatile(editor, slot);
    let guard = load_guard(context, editor);
    let (is_intact, exit) = (editor.compare(IntCond::Eq, guard, saved), editor.heir());
    editor.branch(is_intact, Edge::likely(exit), Edge::unlikely(failure));
    editor.begin(exit);
    for at in old.end - exit_len..old.end {
        editor.keep(editor.function.schedule[at]);
    }
    editor.end();
}

fn add_failure(editor: &mut Editor, address: Type) -> Block {
    let block = editor.function.add_block();
    editor.begin(block);
    let callee = runtime_symbol(editor.function, "__stack_chk_fail", address);
    let function = &mut *editor.function;
    let list = Span::append(&mut function.lists, [callee]);
    let (site, passings) = (function.calls.len() as u32, function.passings.len() as u32);
    function.calls.push(CallSite {
        flags: CallFlags::COLD | CallFlags::NO_UNWIND,
        passings,
        ..CallSite::default()
    });
    editor.push(Inst::with_span(Op::Call, Type::VOID, site, list));
    editor.terminate(Inst::nullary(Op::Unreachable, Type::VOID), []);
    block
}

fn load_guard(context: Context, editor: &mut Editor) -> Value {
    let ty = context.address();
    if context.supports(Op::StackGuard, ty) {
        return editor.push(Inst::nullary(Op::StackGuard, ty));
    }
    let address = runtime_symbol(editor.function, "__stack_chk_guard", ty);
    load_volatile(editor, address)
}

fn load_volatile(editor: &mut Editor, address: Value) -> Value {
    let ty = editor.function.ty(address);
    editor.push(Inst::unary(Op::Load, ty, address).aux(ty.bytes().ilog2() as u8).flags(Flags::VOLATILE))
}

fn runtime_symbol(function: &mut Function, name: &'static str, ty: Type) -> Value {
    let symbol = function.helper(name);
    function.add(Inst::with_bits(Op::Global, ty, symbol.0, 0))
}
