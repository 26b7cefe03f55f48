//! Reshapes the ends of blocks for selection.

use crate::ir::{
    Block, CallConv, CallFlags, Cfg, Edge, Editor, Function, FunctionHeader, Inst, Junction, Op, Passing,
    PassingFlags, SwiftRole, Type, Value,
};
use crate::support::Span;

/// How many instructions before a branch may move behind its first half.
const REACH: usize = 16;

/// Splits branches on an `and` or `or` in two, so that no comparison has to give its result in a register.
#[derive(Default)]
pub struct ShortCircuits {
    pending: Vec<Block>,
}

impl ShortCircuits {
    #[inline]
    pub fn split(&mut self, function: &mut Function, block: Block) {
        if !matches!(function[function.terminator(block).condition()].op, Op::And | Op::Or | Op::Select) {
            return;
        }
        self.pending.push(block);
        while let Some(block) = self.pending.pop() {
            self.split_block(function, block);
        }
    }

    #[inline]
    fn split_block(&mut self, function: &mut Function, block: Block) {
        let branch = function.terminator(block);
        if branch.op == Op::Branch
            && let joined = &function[branch.condition()]
            && let Some(junction) = function.junction(joined)
            && (joined.uses == 1 && joined.block == block)
            && function.insts_of(block).iter().rev().take(REACH).any(|&value| value == branch.condition())
        {
            self.pending.extend([block, split_branch(function, block, &junction)]);
        }
    }
}

/// Leaves the first test in `block`, and returns a new block with the second and all that only this needs.
fn split_branch(function: &mut Function, block: Block, junction: &Junction) -> Block {
    let (span, edges) = (function[block].insts, function[block].successors);
    let branch = function.schedule[span.end as usize - 1];
    let joined = function[branch].condition();
    let mut editor = Editor::new(function);
    editor.location = editor.function[branch].location;
    editor.begin(block);
    let later = editor.sibling();
    let function = &mut *editor.function;
    function[branch] = function[branch].with_inputs([junction.first]);
    function[joined] = Inst::nullary(Op::Undef, Type::I1);

    // Going backwards, an instruction moves if those that moved have taken all of its uses away.
    function[junction.second].uses -= 1;
    let window = span.range().start.max((span.end as usize).saturating_sub(REACH))..span.end as usize;
    let (mut moved, mut count, mut memory_changes) = ([Value::NONE; REACH], 0, false);
    for at in window.clone().rev().skip(1) {
        let value = function.schedule[at];
        let inst = function[value];
        memory_changes |= inst.has_effect();
        let may_move = (inst.op.is_pure() && inst.op != Op::Phi) || (inst.op == Op::Load && !memory_changes);
        if inst.uses == 0 && may_move {
            function.adjust_uses(&inst, -1);
            function[value].block = later;
            moved[count] = value;
            count += 1;
        }
    }
    let mut kept = window.start;
    for at in window {
        function.schedule[kept] = function.schedule[at];
        kept += usize::from(function[function.schedule[at]].block == block);
    }
    function[block].insts.end = kept as u32;

    // The edge that either test can take gets half of its weight from each.
    let (shared, unshared) = if junction.is_and { (1, 0) } else { (0, 1) };
    let mut second = [0, 1].map(|side| function.edges[edges.start as usize + side]);
    second[shared].weight = second[shared].weight.div_ceil(2);
    let mut first = second;
    first[unshared] = Edge { to: later, weight: second[0].weight.saturating_add(second[1].weight) };
    function.edges[edges.range()].copy_from_slice(&first);

    editor.begin(later);
    for &value in moved[..count].iter().rev() {
        let inst = editor.function[value];
        editor.function.adjust_uses(&inst, 1);
        editor.keep(value);
    }
    editor.branch(junction.second, second[0], second[1]);
    later
}

/// Gives each tail call that jumps to the return in `block` one of its own, so that it can be a jump. Returns whether
/// there was any.
pub fn expose_tail_calls(function: &mut Function, cfg: &Cfg, block: Block) -> bool {
    let mut changed = false;
    match (function.insts_of(block), function.list(function.terminator(block))) {
        ([_], []) => {
            for &from in cfg.predecessors(block) {
                changed |= return_after_call(function, from, block, None);
            }
        }
        (&[phi, _], &[result]) if phi == result && function[phi].op == Op::Phi => {
            let inst = function[phi];
            for index in 0..inst.span().len() {
                let from = function.phi_blocks[inst.first_block() + index];
                changed |= return_after_call(function, from, block, Some(function.list(&inst)[index]));
            }
        }
        _ => {}
    }
    changed
}

fn return_after_call(function: &mut Function, block: Block, exit: Block, result: Option<Value>) -> bool {
    let &[.., call, jump] = function.insts_of(block) else { return false };
    let is_tail_call = function[jump].op == Op::Jump
        && function.successors(block)[0].to == exit
        && function[call].op == Op::Call
        && function.calls[function[call].site()].flags.has(CallFlags::TAIL)
        && result.is_none_or(|result| result == call);
    if is_tail_call {
        let results = Span::append(&mut function.lists, result);
        function.redefine(jump, Inst::listing(Op::Return, Type::VOID, results));
        function[block].successors = Span::default();
    }
    is_tail_call
}

/// Makes each `tail` call in tail position a `musttail` one, for a function whose convention guarantees that. Returns
/// whether an edge is gone.
#[cold]
pub fn guarantee_tail_calls(function: &mut Function, cfg: &Cfg, header: &FunctionHeader) -> bool {
    let mut changed = false;
    for &block in cfg.order() {
        changed |= function.terminator(block).op == Op::Return && expose_tail_calls(function, cfg, block);
    }
    // As in LLVM, there is no guarantee for a special argument in a register that must be restored.
    let is_in_the_way = |passing: &Passing| {
        passing.is_swift(SwiftRole::Error)
            || (passing.flags.has(PassingFlags::SWIFT) && header.convention != CallConv::SwiftTail)
    };
    let extension =
        |passing: Passing| passing.flags.0 & (PassingFlags::ZERO_EXTEND | PassingFlags::SIGN_EXTEND).0;
    for &block in cfg.order() {
        let &[.., call, end] = function.insts_of(block) else { continue };
        let inst = function[call];
        if inst.op != Op::Call || function[function.list(&inst)[0]].op == Op::InlineAsm {
            continue;
        }
        let returns_it = match function[end].op {
            Op::Return => {
                function.list(&function[end]).iter().all(|&own| own == call || function[own].op == Op::Undef)
            }
            op => op == Op::Unreachable,
        };
        let site = function.calls[inst.site()];
        let is_ignored = header.result == Type::VOID && inst.ty.is_int() && inst.ty.bits() <= 64;
        if returns_it
            && site.flags.has(CallFlags::TAIL)
            && site.convention == header.convention
            && (inst.ty == header.result.without_pointers() || is_ignored)
            && extension(header.result_passing) & !extension(site.result) == 0
            && !function.passings[site.passings as usize..][..inst.span().len() - 1].iter().any(is_in_the_way)
        {
            function.calls[inst.site()].flags |= CallFlags::MUST_TAIL;
            let results = Span::append(&mut function.lists, (header.result != Type::VOID).then_some(call));
            function.redefine(end, Inst::listing(Op::Return, Type::VOID, results));
        }
    }
    changed
}
