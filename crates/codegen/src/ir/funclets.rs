//! Exception handling by funclets, as Microsoft's C++ runtime has it.
//!
//! A *funclet* is a part of a function that the runtime calls, with the function's frame: the code of a `catch`, or a
//! cleanup. The runtime finds them in tables, so no code runs on an edge into a *pad*.

use super::{Block, Function, Op, SymbolId};
use crate::support::index_type;

index_type! {
    /// An entry of [`Function::pads`]. As the owner of a block, `NONE` is the function itself.
    PadId
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PadKind {
    /// A `catchswitch`, whose block has nothing but a `Dispatch`.
    Switch,
    /// `object` is the slot into which the runtime puts the exception. `ty` is `None` to catch all.
    Catch {
        ty: Option<SymbolId>,
        adjectives: u32,
        object: Option<u32>,
    },
    Cleanup,
    /// Where a `catchret` goes on.
    Continuation,
}

/// A block that only the runtime enters.
#[derive(Clone, Debug)]
pub struct Pad {
    pub kind: PadKind,
    pub block: Block,
    /// The funclet that it lies in; for a catch, its switch.
    pub parent: PadId,
    /// The rest is filled in once the function is verified. Where a switch or a cleanup passes the exception on.
    pub unwinds_to: PadId,
    /// A switch's, in order.
    pub catches: Vec<PadId>,
    /// The runtime's number for being within its reach, or within a catch; and the number of what surrounds it.
    pub state: i32,
    pub outer_state: i32,
    /// For a switch: the last state within its catches.
    pub last_state: i32,
}

impl Pad {
    /// Outside the reach of every pad.
    pub const NO_STATE: i32 = -1;

    pub fn new(kind: PadKind, block: Block, parent: PadId) -> Self {
        let [state, outer_state, last_state] = [Self::NO_STATE; 3];
        Self {
            kind,
            block,
            parent,
            unwinds_to: PadId::NONE,
            catches: Vec::new(),
            state,
            outer_state,
            last_state,
        }
    }

    pub fn is_funclet(&self) -> bool {
        matches!(self.kind, PadKind::Catch { .. } | PadKind::Cleanup)
    }
}

impl Function {
    #[inline]
    pub fn has_funclets(&self) -> bool {
        !self.pads.is_empty()
    }

    pub fn pad(&self, id: PadId) -> &Pad {
        &self.pads[id.index()]
    }

    /// For each block, the pad that it is, or `NONE`.
    pub fn pads_by_block(&self) -> Vec<PadId> {
        let mut pads = vec![PadId::NONE; self.blocks.len()];
        self.pads.iter().zip(0..).for_each(|(pad, id)| pads[pad.block.index()] = PadId(id));
        pads
    }

    /// For each block, the funclet that first reaches it, and whether another does too.
    pub fn owners(&self, pads: &[PadId]) -> Vec<(PadId, bool)> {
        let mut owners = vec![None; self.blocks.len()];
        let mut stack = vec![(Block(0), (PadId::NONE, false))];
        while let Some((block, mut found)) = stack.pop() {
            if let Some(pad) = self.pads.get(pads[block.index()].index()) {
                found = (if pad.is_funclet() { pads[block.index()] } else { pad.parent }, false);
            }
            match owners[block.index()] {
                None => {}
                Some((owner, false)) if found != (owner, false) => found = (owner, true),
                Some(_) => continue,
            }
            owners[block.index()] = Some(found);
            stack.extend(self.successors(block).iter().map(|edge| (edge.to, found)));
        }
        owners.into_iter().map(|owner| owner.unwrap_or((PadId::NONE, false))).collect()
    }

    /// The pad that the terminator of `block` ends, if it is a `Dispatch`, a `CatchReturn` or a `CleanupReturn`.
    pub fn ended_pad(&self, block: Block) -> Option<PadId> {
        let terminator = self.terminator(block);
        matches!(terminator.op, Op::Dispatch | Op::CatchReturn | Op::CleanupReturn)
            .then(|| PadId(terminator.a().0))
    }
}
