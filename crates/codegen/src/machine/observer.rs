//! The hooks through which `inspect` watches a translation.
//!
//! An observer sees the result of allocation only as the [`Step`]s that emission takes, so it depends on nothing
//! inside the allocator. Without the feature `inspect`, every hook compiles to nothing.

use std::fmt::Debug;
use std::panic::RefUnwindSafe;

use crate::ir::{Function, Module, Value};
use crate::machine::{Code, Frame, MachineInst, Mir, Operand, Reg, RegisterFile, Settings};

/// What the code from some offset on was emitted for.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    Prologue,
    /// Branches to the next block or edge arrive here.
    Label,
    /// The start of this machine block, or of a copy of it.
    Block(usize),
    /// The start of the moves of this machine edge.
    Edge(usize),
    /// Its operands are the steps that follow.
    Inst(MachineInst),
    Operand(Operand),
    /// `Reg::NONE` is the stack slot of `value` or, as a source, the constant.
    Move {
        value: Value,
        to: Reg,
        from: Reg,
    },
    /// A jump that the order of the blocks makes necessary.
    Jump,
    Tables,
}

/// A selected function, apart from the type of its target.
pub struct Selected<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
    pub mir: &'a Mir,
    pub frame: &'a Frame,
    pub registers: &'static RegisterFile,
    /// What starts a comment in assembly text.
    pub comment: &'static str,
    /// The `Debug` form of the target's instruction with this index.
    pub payload: &'a dyn Fn(u32) -> String,
}

pub trait Observer: Debug + Send + Sync + RefUnwindSafe {
    /// After each stage whose result is IR.
    fn rewritten(&self, _stage: &'static str, _module: &Module, _function: &Function) {}

    fn selected(&self, _machine: &Selected) {}

    /// `code` has its [`steps`](Code::steps).
    fn emitted(&self, machine: &Selected, code: &mut Code);
}

impl Settings {
    #[inline]
    pub(crate) fn observer(&self) -> Option<&dyn Observer> {
        self.observer.as_deref().filter(|_| cfg!(feature = "inspect"))
    }

    #[inline]
    pub(crate) fn observe(&self, stage: &'static str, module: &Module, function: &Function) {
        if let Some(observer) = self.observer() {
            observer.rewritten(stage, module, function);
        }
    }
}

impl Code {
    /// Says what the bytes that come next are for.
    #[cold]
    pub fn step(&mut self, step: Step, operands: &[Operand]) {
        let offset = self.offset();
        self.steps.push((offset, step));
        self.steps.extend(operands.iter().map(|&operand| (offset, Step::Operand(operand))));
    }
}
