//! Stack protectors: a guard value is stored above the function's slots, and checked before control leaves it. The
//! frame puts the slots that may overflow next to the guard, by their [`Exposure`].

use super::Context;
use crate::ir::{
    Block, CallFlags, Cfg, Edge, Editor, Exposure, Flags, Function, FunctionFlags, Inst, IntCond, Op,
    Passing, Slot, Type, Value,
};
use crate::machine::StackGuard;

/// An address that is more displacements than this from its slot counts as taken.
const MAX_DISPLACEMENTS: usize = 8;

/// It also completes the exposure of the slots.
pub fn is_needed(function: &mut Function, cfg: &Cfg, flags: FunctionFlags) -> bool {
    let is_strong = flags.has(FunctionFlags::PROTECT_STRONG | FunctionFlags::PROTECT_ALWAYS);
    if flags.has(FunctionFlags::NAKED) || !(is_strong || flags.has(FunctionFlags::PROTECT_BUFFERS)) {
        return false;
    }
    if is_strong && function.slots.iter().any(|slot| slot.size > 0 && slot.exposure == Exposure::None) {
        find_taken_addresses(function, cfg);
    }
    flags.has(FunctionFlags::PROTECT_ALWAYS)
        || function.ops.has(Op::Alloca)
        || function.slots.iter().any(|slot| slot.size > 0 && slot.exposure != Exposure::None)
}

/// Exposes each slot that has another use than loads and stores within its bounds.
fn find_taken_addresses(function: &mut Function, cfg: &Cfg) {
    let mut slots = std::mem::take(&mut function.slots);
    for inst in cfg.order().iter().flat_map(|&block| function.insts_of(block)).map(|&value| &function[value])
    {
        for (position, &operand) in function.operands(inst).iter().enumerate() {
            let Some((slot, offset, depth)) = place_in_slot(function, operand) else { continue };
            let slot = &mut slots[slot];
            let fits = |ty: Type| {
                !ty.is_aggregate() && offset >= 0 && offset as u64 + u64::from(ty.bytes()) <= slot.size
            };
            let is_safe = match (inst.op, position) {
                (Op::Load, 0) => fits(inst.ty),
                (Op::Store, 0) => fits(function.ty(inst.stored())),
                (Op::Offset, 0) => depth < MAX_DISPLACEMENTS,
                _ => false,
            };
            if !is_safe {
                slot.exposure = slot.exposure.max(Exposure::AddressTaken);
            }
        }
    }
    function.slots = slots;
}

/// The slot that `address` is at a fixed offset from, that offset, and the number of displacements in it.
fn place_in_slot(function: &Function, mut address: Value) -> Option<(usize, i64, usize)> {
    let mut offset = 0;
    for depth in 0..=MAX_DISPLACEMENTS {
        let inst = &function[address];
        match inst.op {
            Op::Slot => return Some((inst.slot() as usize, offset + i64::from(inst.bits() as i32), depth)),
            Op::Offset => (address, offset) = (inst.base(), offset + i64::from(inst.displacement())),
            _ => break,
        }
    }
    None
}

pub(super) fn insert(context: Context, function: &mut Function, cfg: &Cfg) {
    let ty = context.address();
    let align_log2 = ty.bytes().ilog2() as u8;
    let index = function.slots.len() as u32;
    function.slots.push(Slot { exposure: Exposure::Guard, ..Slot::new(ty.bytes().into(), align_log2) });
    function.has_guard = true;
    function.ops.insert(Op::Slot);
    let slot = function.add(Inst::with_bits(Op::Slot, ty, index, 0));

    let mut editor = Editor::new(function);
    let entry = editor.begin(Block(0));
    let guard = load_guard(context, &mut editor);
    let guard = mix(context, &mut editor, guard, slot);
    editor.push(Inst::store(slot, guard, align_log2).flags(Flags::VOLATILE));
    editor.function.schedule.extend_from_within(entry.range());
    editor.end();

    let mut failure = None;
    for &block in cfg.order() {
        if let Some(exit_len) = exit_len(editor.function, block) {
            let failure = *failure.get_or_insert_with(|| add_failure(context, &mut editor, slot));
            check_before_exit(context, &mut editor, (block, exit_len), slot, failure);
        }
    }
}

/// If `block` leaves the frame by a return or an exception: how many of its last instructions follow the check.
fn exit_len(function: &Function, block: Block) -> Option<usize> {
    let flags = |value: Value| match &function[value] {
        call @ Inst { op: Op::Call, .. } => function.calls[call.site()].flags,
        _ => CallFlags::NONE,
    };
    let throws =
        |&value: &Value| flags(value).has(CallFlags::NO_RETURN) && !flags(value).has(CallFlags::NO_UNWIND);
    match (function.insts_of(block), function.terminator(block).op) {
        // A tail call uses nothing in this frame, so the check may come before it.
        (&[.., call, _], Op::Return) if flags(call).has(CallFlags::TAIL | CallFlags::MUST_TAIL) => Some(2),
        (_, Op::Return | Op::Resume) => Some(1),
        (insts, _) => insts.iter().position(throws).map(|at| insts.len() - at),
    }
}

fn check_before_exit(
    context: Context,
    editor: &mut Editor,
    (block, exit_len): (Block, usize),
    slot: Value,
    failure: Block,
) {
    editor.location = editor.function.terminator(block).location;
    let old = editor.begin(block).range();
    editor.function.schedule.extend_from_within(old.start..old.end - exit_len);
    let saved = load_volatile(editor, slot);
    let saved = mix(context, editor, saved, slot);
    let guard = load_guard(context, editor);
    let (is_intact, exit) = (editor.compare(IntCond::Eq, guard, saved), editor.heir());
    editor.branch(is_intact, Edge::likely(exit), Edge::unlikely(failure));
    editor.begin(exit);
    for at in old.end - exit_len..old.end {
        editor.keep(editor.function.schedule[at]);
    }
    editor.end();
}

/// Turns the guard into what the frame holds, and back.
fn mix(context: Context, editor: &mut Editor, value: Value, slot: Value) -> Value {
    match context.platform.stack_guard {
        StackGuard::Cookie => editor.push(Inst::binary(Op::Xor, context.address(), value, slot)),
        _ => value,
    }
}

fn add_failure(context: Context, editor: &mut Editor, slot: Value) -> Block {
    let (block, flags) = (editor.function.add_block(), CallFlags::COLD | CallFlags::NO_UNWIND);
    editor.begin(block);
    let call = if matches!(context.platform.stack_guard, StackGuard::Cookie) {
        let (callee, saved) = (
            runtime_symbol(editor.function, "__security_check_cookie", context.address()),
            load_volatile(editor, slot),
        );
        let found = mix(context, editor, saved, slot);
        editor.function.call(Type::VOID, flags, &[callee, found], &[Passing::default()])
    } else {
        let callee = runtime_symbol(editor.function, "__stack_chk_fail", context.address());
        editor.function.call(Type::VOID, flags, &[callee], &[])
    };
    editor.push(call);
    editor.terminate(Inst::nullary(Op::Unreachable, Type::VOID), []);
    block
}

fn load_guard(context: Context, editor: &mut Editor) -> Value {
    let ty = context.address();
    let name = match context.platform.stack_guard {
        StackGuard::InThread(offset) => return editor.push(Inst::nullary(Op::StackGuard, ty).aux(offset)),
        StackGuard::Global => "__stack_chk_guard",
        StackGuard::Cookie => "__security_cookie",
    };
    let address = runtime_symbol(editor.function, name, ty);
    load_volatile(editor, address)
}

fn load_volatile(editor: &mut Editor, address: Value) -> Value {
    let ty = editor.function.ty(address);
    editor.push(Inst::load(ty, address, ty.bytes().ilog2() as u8).flags(Flags::VOLATILE))
}

fn runtime_symbol(function: &mut Function, name: &'static str, ty: Type) -> Value {
    let symbol = function.helper(name);
    function.add(Inst::global(ty, symbol))
}
