//! What Microsoft's C++ runtime is told of a function with [funclets](crate::ir::Pad). Offsets in the frame count from
//! where the prologue leaves the stack pointer.

use crate::ir::SymbolId;

#[derive(Clone, Debug, Default)]
pub struct Funclets {
    /// In the order of the code, which follows all of the function's own.
    pub list: Vec<Funclet>,
    /// By state: the one that surrounds it, and the cleanup that leads there, as an index into `list`.
    pub states: Vec<(i32, Option<u32>)>,
    /// In the order in which the runtime must search them.
    pub tries: Vec<Try>,
    /// From each offset in the code on, a state holds.
    pub changes: Vec<(u32, i32)>,
    /// The offset of the word in which the runtime keeps its progress.
    pub progress: u32,
    /// Where a catch keeps the address of the function's frame, in its own.
    pub parent_frame: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Funclet {
    pub start: u32,
    pub is_catch: bool,
}

#[derive(Clone, Debug)]
pub struct Try {
    /// Its first state, the first within its catches, and the last within them.
    pub states: [i32; 3],
    pub catches: Vec<Catch>,
}

#[derive(Clone, Copy, Debug)]
pub struct Catch {
    pub adjectives: u32,
    pub ty: Option<SymbolId>,
    /// The offset of its object, or 0.
    pub object: u32,
    /// An index into [`Funclets::list`].
    pub funclet: u32,
}

impl Catch {
    /// The adjective of a catch whose object is the address of the exception.
    pub const BY_REFERENCE: u32 = 8;
}

impl Funclets {
    pub fn offsets_mut(&mut self) -> impl Iterator<Item = &mut u32> {
        let starts = self.list.iter_mut().map(|funclet| &mut funclet.start);
        starts.chain(self.changes.iter_mut().map(|change| &mut change.0))
    }
}
