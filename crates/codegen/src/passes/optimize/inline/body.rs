//! A function that is kept for later, and what its callers need to know of it.

use crate::ir::{CallConv, CallFlags, Function, Inst, Module, Op, SymbolId};

/// What stands against inlining a function.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Obstacle {
    None,
    /// It would behave a little differently, which is only right if it is always to be inlined.
    Soft,
    Hard,
}

pub struct Body {
    pub function: Function,
    /// Its own, or that of the landing pads that it has inlined.
    pub personality: Option<SymbolId>,
    /// The symbols that it names, each with how often it does.
    pub(super) references: Vec<(SymbolId, u32)>,
    /// About how many machine instructions it takes.
    pub(super) cost: u32,
    pub(super) frame_bytes: u64,
    pub(super) obstacle: Obstacle,
    pub(super) may_throw: bool,
    pub(super) has_indirect_calls: bool,
    /// It makes a call whose registers may depend on the processor's features.
    pub(super) passes_vectors: bool,
}

/// Whether `call` can be turned into an invoke, and may need to be.
pub(super) fn may_throw(function: &Function, call: &Inst) -> bool {
    call.op == Op::Call
        && !function.calls[call.site()].flags.has(CallFlags::NO_UNWIND | CallFlags::INVOKE)
        && function[function.list(call)[0]].op != Op::InlineAsm
}

impl Body {
    /// Only a compacted function can be inlined.
    pub(super) fn as_read(module: &Module, function: Function, personality: Option<SymbolId>) -> Self {
        Self { obstacle: Obstacle::Hard, ..Self::new(module, function, personality) }
    }

    pub(super) fn new(module: &Module, mut function: Function, personality: Option<SymbolId>) -> Self {
        let frame_bytes = function.slots.iter().map(|slot| slot.size).sum();
        let (mut references, mut cost, mut obstacle) = (Vec::new(), 0u64, Obstacle::None);
        let (mut throws, mut has_indirect_calls, mut passes_vectors) = (false, false, false);
        for inst in &function.insts {
            use Op::*;
            cost += match inst.op {
                Global => {
                    references.push((inst.symbol(), inst.uses));
                    0
                }
                Call => {
                    let (flags, operands) = (function.calls[inst.site()].flags, function.list(inst));
                    let callee = function[operands[0]].op;
                    throws |= may_throw(&function, inst);
                    let is_indirect = !matches!(callee, Global | InlineAsm);
                    has_indirect_calls |= is_indirect;
                    let mut types = operands.iter().map(|&operand| function.ty(operand)).chain([inst.ty]);
                    passes_vectors |= callee != InlineAsm && types.any(|ty| ty.is_vector());
                    // The front end may count on a tail call to take no stack.
                    obstacle = obstacle.max(match flags {
                        _ if flags.has(CallFlags::MUST_TAIL | CallFlags::RETURNS_TWICE) => Obstacle::Hard,
                        // A stack map describes a frame of this function.
                        _ if flags.has(CallFlags::SAFEPOINT) => Obstacle::Hard,
                        _ if flags.has(CallFlags::TAIL) => match function.calls[inst.site()].convention {
                            CallConv::Tail | CallConv::SwiftTail | CallConv::Ghc => Obstacle::Hard,
                            _ => Obstacle::Soft,
                        },
                        _ => Obstacle::None,
                    });
                    let cost = 2 + operands.len() as u64;
                    function.calls[inst.site()].flags =
                        flags.without(CallFlags::WAS_INDIRECT) | CallFlags::WAS_INDIRECT.when(is_indirect);
                    cost
                }
                BlockAddress | IndirectJump | VaStart | SetJump => {
                    obstacle = Obstacle::Hard;
                    0
                }
                Alloca | StackSave | StackRestore | ReturnAddress | FrameAddress | AsmGoto => {
                    obstacle = obstacle.max(Obstacle::Soft);
                    1
                }
                Switch => 2 + inst.span().len() as u64,
                Offset | Trunc | Bitcast | Freeze | ExtractValue | InsertValue | Jump | Return
                | Unreachable => 0,
                Phi | Invoke => 0,
                op if op.floats() => 0,
                MemCopy | MemMove | MemSet => 4,
                _ => module.types.extent(inst.ty).registers.max(1),
            };
        }
        Self {
            personality,
            references,
            cost: cost.try_into().unwrap_or(u32::MAX),
            frame_bytes,
            obstacle,
            may_throw: throws || function.ops.has(Op::LandingPad),
            has_indirect_calls,
            passes_vectors,
            function,
        }
    }

    /// A measure of the work that a copy of it makes.
    pub fn size(&self) -> usize {
        let Function { insts, lists, words, masks, asms, .. } = &self.function;
        let text: usize = asms.iter().map(|asm| asm.template.len()).sum();
        insts.len() + (lists.len() + words.len() + masks.len() + text / 4) / 4
    }
}
