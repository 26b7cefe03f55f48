//! What an encoder sees of the function around the instruction that it encodes.

use std::cell::Cell;

use super::assembler::Assembler;
use super::layout::Layout;
use super::{Bundles, Label};
use crate::backend::Target;
use crate::backend::regalloc::Allocation;
use crate::ir::{Block, Clearing, Function, FunctionFlags, FunctionHeader, Module, SymbolId, Value};
use crate::machine::{
    Code, Frame, Mir, Operand, Platform, Referent, Reg, Settings, Template, Units, Unwind, ValueFlags,
};

/// How control reaches a place other than by a direct branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Landing {
    Call,
    /// By an indirect jump or from the unwinder.
    Jump,
    JumpTable,
}

/// A jump table that is written after the function's last instruction.
#[derive(Clone, Copy)]
pub(super) struct JumpTable<L> {
    pub label: Label,
    pub base: Label,
    pub kind: L,
    pub block: Block,
}

pub struct Emit<'a, T: Target> {
    pub target: &'a T,
    pub module: &'a Module,
    pub platform: &'a Platform,
    pub settings: &'a Settings,
    pub header: &'a FunctionHeader,
    pub function: &'a Function,
    pub state: &'a mut T::State,
    pub frame: &'a Frame,
    /// The draft. Its offsets are not final, so an encoder may compute with them only between two
    /// [references](Emit::refer).
    pub code: &'a mut Code,
    pub(super) mir: &'a Mir,
    pub(super) allocation: &'a Allocation,
    pub(super) layout: &'a Layout,
    pub(super) assembler: &'a mut Assembler<T::LabelUse>,
    pub(super) tables: &'a mut Vec<JumpTable<T::LabelUse>>,
    /// What `header.clearing` covers, arguments or not.
    pub(super) cleared: Units,
    /// The machine block whose instructions are being encoded.
    pub(super) block: usize,
    /// The label that follows the current block.
    pub(super) next: Label,
    /// Where the current block goes on, if its last instruction does not branch.
    pub(super) otherwise: Label,
    /// It changes at inline assembly, and at each block that has another way in than from the one before. So
    /// while it stays, only what the target has encoded since can have changed the condition flags.
    pub trace: u32,
    /// Whether the prologue is in effect.
    pub(super) framed: bool,
    /// A slot was used before a late prologue, against what shrink-wrapping foresaw.
    pub(super) lacked_frame: Cell<bool>,
    /// Whether the unwind rows for the body are remembered, and not in effect.
    pub(super) rows_suspended: bool,
    pub(super) open_map: Option<super::stack_maps::OpenMap>,
}

impl<T: Target> Emit<'_, T> {
    /// The base register and offset of a slot or area of the frame.
    #[inline]
    pub fn slot(&self, slot: u32) -> (Reg, i32) {
        if !self.framed && self.layout.shrink_wrap.start.is_some() {
            self.lacked_frame.set(true);
        }
        self.frame.slot(slot)
    }

    /// The base register and offset of the stack slot of an operand whose register is `Reg::NONE`. It is
    /// aligned to its size, as far as the stack is.
    #[inline]
    pub fn spill_slot(&self, value: Value) -> (Reg, i32) {
        let info = self.mir.values[value.index()];
        if info.flags.has(ValueFlags::PINNED) {
            let (base, offset) = self.frame.slot(Frame::INCOMING);
            (base, offset + info.slot() as i32)
        } else {
            self.frame.spill(info.slot())
        }
    }

    #[inline]
    pub fn referent(&self, symbol: SymbolId) -> Referent {
        symbol
            .as_helper()
            .map_or(Referent::Symbol(symbol), |index| Referent::Named(self.function.helpers[index]))
    }

    /// See [`Select::is_local`](crate::backend::select::Select::is_local).
    #[inline]
    pub fn is_local(&self, symbol: SymbolId) -> bool {
        crate::backend::select::is_local(self.module, self.settings, symbol)
    }

    pub fn new_label(&mut self) -> Label {
        self.assembler.new_label()
    }

    #[inline]
    pub fn bind(&mut self, label: Label) {
        self.assembler.bind(label, self.code);
    }

    /// Adds a branch to `label`, or any other use of it, which [`Target::write_reference`] writes once its
    /// distance is known.
    #[inline]
    pub fn refer(&mut self, kind: T::LabelUse, label: Label) {
        self.assembler.refer(kind, label, Label::NONE, self.code);
    }

    /// As [`Emit::refer`], for what depends on a second label too.
    pub fn refer_from(&mut self, kind: T::LabelUse, label: Label, base: Label) {
        self.assembler.refer(kind, label, base, self.code);
    }

    /// Pads to a multiple of `1 << log2` bytes.
    pub fn align(&mut self, log2: u8) {
        self.code.align_log2 = self.code.align_log2.max(log2);
        self.assembler.align(log2, self.code);
    }

    /// Binds a label that an indirect jump leads to.
    pub fn bind_landing(&mut self, label: Label) {
        if let Some(bundles) = self.bundles() {
            self.align(bundles.log2);
        }
        self.bind(label);
    }

    #[inline]
    pub(super) fn bundles(&self) -> Option<Bundles> {
        T::BUNDLES.filter(|_| self.code.is_confined)
    }

    /// Leaves room for the bytes that the assembler makes of `template`.
    pub fn splice(&mut self, template: Template) {
        self.assembler.splice(template, self.code);
    }

    /// The offset in the draft from which on there is no label or reference: so the encoder may take back
    /// or reorder what it wrote there, along with its relocations, lines and unwind rows.
    pub fn straight_since(&self) -> u32 {
        self.assembler.barrier()
    }

    /// The label of a `BlockAddress`.
    pub fn block_address(&self, block: Block) -> Label {
        self.layout.address_of(block)
    }

    /// The label of a block itself, past the moves of any edge to it.
    pub(super) fn label_of(&self, block: Block) -> Label {
        self.layout.label_of_block(self.mir.numbers[block.index()])
    }

    /// The machine edge to successor `index` of the IR's terminator.
    #[inline]
    pub fn edge(&self, index: usize) -> u32 {
        self.mir.edge_of[self.function[self.mir.blocks[self.block].source].successors.start as usize + index]
    }

    /// The label for successor `index` of the IR's terminator.
    #[inline]
    pub fn successor(&self, index: usize) -> Label {
        self.layout.label_of_edge(self.edge(index))
    }

    /// For the instruction of a `Branch`: where to branch, and whether to do so when the condition is false
    /// rather than true. Shared code sees to the other way.
    #[inline]
    pub fn conditional(&mut self) -> (Label, bool) {
        let (yes, no) = (self.successor(0), self.successor(1));
        let inverted = yes == self.next || (no != self.next && self.second_successor_is_hotter());
        self.otherwise = if inverted { yes } else { no };
        (if inverted { no } else { yes }, inverted)
    }

    fn second_successor_is_hotter(&self) -> bool {
        matches!(self.mir.successors(self.block), [first, second] if second.frequency > first.frequency)
    }

    /// For the instruction of a `JumpTable`: the label of its table, which is put after the code. Entry `i` is
    /// a reference of `kind` to successor `i`, whose base is `base`, or else the table itself.
    pub fn jump_table(&mut self, kind: T::LabelUse, base: Option<Label>) -> Label {
        let block = self.mir.blocks[self.block].source;
        // A dispatch that is copied into its predecessors shares its table.
        if let Some(table) = self.tables.last().filter(|table| table.block == block && base.is_none()) {
            return table.label;
        }
        let label = self.new_label();
        self.tables.push(JumpTable { label, base: base.unwrap_or(label), kind, block });
        label
    }

    /// The registers that an exit with these operands must clear after its epilogue. `arguments` are those that
    /// can hold one, and `scratch` those that the encoder uses on its own.
    pub fn cleared(
        &self,
        operands: &[Operand],
        arguments: Units,
        scratch: Units,
    ) -> impl Iterator<Item = Reg> + use<T> {
        let only_arguments = self.header.clearing.has(Clearing::ONLY_ARGUMENTS);
        let units = if only_arguments { self.cleared & arguments } else { self.cleared | scratch };
        let units = units & !self.target.fixed_registers();
        let live = operands.iter().filter(|operand| operand.reg != Reg::NONE);
        Reg::each(live.fold(units, |units, operand| units & !operand.reg.unit()))
    }

    /// A new label, bound to this place.
    pub fn label_here(&mut self) -> Label {
        let label = self.new_label();
        self.bind(label);
        label
    }

    /// Whether indirect branches must land on marked instructions.
    pub fn marks_targets(&self) -> bool {
        self.header.flags.has(FunctionFlags::MARK_BRANCH_TARGETS)
    }

    /// Whether the function must touch each page by which it lowers the stack pointer.
    pub fn probes(&self) -> bool {
        self.header.flags.has(FunctionFlags::PROBE_STACK)
    }

    /// Unless the frame pointer gives the CFA, that is now `depth` above the stack pointer.
    pub fn note_depth(&mut self, depth: i32) {
        if !self.frame.has_frame_pointer {
            self.code.unwind(Unwind::FrameOffset(depth));
        }
    }

    /// As [`Emit::note_depth`], from the register with this DWARF number.
    pub fn base_frame_on(&mut self, register: u16, offset: i32) {
        if !self.frame.has_frame_pointer {
            self.code.unwind(Unwind::Frame { register, offset });
        }
    }

    /// Whether the function may leave anything in `reg`.
    pub fn is_volatile(&self, reg: Reg) -> bool {
        self.mir.callee_saved & reg.unit() == 0
    }

    /// The number of the machine block that is being encoded.
    pub fn block(&self) -> usize {
        self.block
    }

    /// What the calls preserve that do not follow the C convention in that.
    pub fn unusual_preservations(&self) -> impl Iterator<Item = crate::machine::Preserved> {
        self.mir.unusual_calls.iter().map(|call| call.1)
    }

    /// The class of an operand's value.
    pub fn class_of(&self, operand: &Operand) -> crate::machine::Class {
        self.mir.values[operand.value.index()].class
    }

    /// Whether the prologue is in effect.
    pub fn is_framed(&self) -> bool {
        self.framed
    }

    /// For an instruction that leaves the function: whether it must undo the prologue first. The unwind rows
    /// that it adds while doing so last only to the end of the block.
    pub fn leave_frame(&mut self) -> bool {
        if self.framed && !self.code.unwind.is_empty() {
            self.suspend_rows();
        }
        self.framed
    }

    /// Makes the unwind rows that follow last only to the end of the block.
    pub fn suspend_rows(&mut self) {
        if !self.rows_suspended && (self.next != Label::NONE || self.frame.has_funclets) {
            self.code.unwind(Unwind::Remember);
            self.rows_suspended = true;
        }
    }
}
