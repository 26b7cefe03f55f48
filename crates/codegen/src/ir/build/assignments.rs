//! Lowers `dbg_assign`, which follows a variable that has a stack slot though some stores to it may be gone.
//!
//! Each record marks an assignment. If its store is just before it, the slot has the variable from there on. If not,
//! only the record's value is right, until the next write to the slot. A variable that keeps all its stores simply
//! lives in its slot.

use gimli::constants as dw;

use crate::ir::debug::{Binding, BindingKind, DebugOperand, Fragment, FunctionDebug, locate};
use crate::ir::{Function, Inst, Op};
use crate::support::{Span, refill};

/// A variable with more distinct fragments than this has no location.
const MAX_PIECES: usize = 32;
/// How many variables of one slot follow the writes to it.
const MAX_SHARERS: usize = 8;

pub struct Marker {
    /// The index of the binding to its value.
    pub binding: u32,
    pub address: Span,
    pub expression: Span,
}

/// Where a variable is in memory.
#[derive(Clone, Copy, Default)]
struct Home {
    /// The operand that is the address of the slot. It is empty if the variable has no marker.
    address: Span,
    slot: u32,
    /// The bit of the slot at which the variable would start.
    start: i64,
    /// What the slot has of the variable, and where the record that says so is.
    fragment: Option<Fragment>,
    lost_a_store: bool,
    /// A span of the pieces, if the variable is in its slot only at times.
    pieces: Span,
}

#[derive(Default)]
pub struct Assignments {
    pub markers: Vec<Marker>,
    homes: Vec<Home>,
    /// The bindings that follow a store, or that declare the slot.
    in_memory: Vec<bool>,
    /// Variables, each with a bit at which one of its fragments starts or ends.
    edges: Vec<(u32, u32)>,
    /// Bindings to the disjoint pieces of the slots.
    pieces: Vec<Binding>,
    /// Slots, each with a variable that has pieces in it.
    sharers: Vec<(u32, u32)>,
    lowered: Vec<Binding>,
}

/// The slot that `inst` writes to, and which of its bits.
fn written(function: &Function, inst: &Inst) -> Option<(u32, i64, i64)> {
    let bytes = match inst.op {
        Op::Store if !function.ty(inst.stored()).is_aggregate() => function.ty(inst.stored()).bytes(),
        Op::Store => u32::MAX,
        Op::MemCopy | Op::MemMove | Op::MemSet => {
            function.unsigned(inst.length()).and_then(|bytes| bytes.try_into().ok()).unwrap_or(u32::MAX)
        }
        _ => return None,
    };
    let (slot, offset) = locate(function, inst.address())?;
    Some((function[slot].slot(), 8 * offset, 8 * (offset + i64::from(bytes))))
}

impl Assignments {
    #[inline]
    pub fn lower(&mut self, function: &Function, debug: &mut FunctionDebug) {
        if !self.markers.is_empty() {
            self.find_homes(function, debug);
            self.cut_into_pieces(debug);
            self.rewrite(function, debug);
        }
    }

    fn find_homes(&mut self, function: &Function, debug: &mut FunctionDebug) {
        refill(&mut self.homes, debug.variables.len(), Home::default());
        refill(&mut self.in_memory, debug.bindings.len(), false);
        for marker in &self.markers {
            let binding = debug.bindings[marker.binding as usize];
            let &[DebugOperand::Value(address)] = &debug.operands[marker.address.range()] else { continue };
            let extra = match debug.expressions[marker.expression.range()] {
                [] => 0,
                [operator, bytes] if operator == dw::DW_OP_plus_uconst.0.into() => i64::from(bytes as u32),
                _ => continue,
            };
            let Some((base, offset)) = locate(function, address) else { continue };
            let (slot, start) =
                (function[base].slot(), 8 * (offset + extra) - i64::from(binding.fragment.offset));
            let home = &mut self.homes[binding.variable as usize];
            let is_first = home.address.is_empty();
            if is_first {
                let address = Span::append(&mut debug.operands, [base.into()]);
                *home = Home { address, slot, start, fragment: Some(binding.fragment), ..*home };
            }
            let previous =
                (binding.position as usize).checked_sub(1).map(|at| &function[function.schedule[at]]);
            let follows_store =
                previous.and_then(|inst| written(function, inst)).is_some_and(|write| write.0 == slot);
            let is_undefined = debug.operands(&binding) == [DebugOperand::Undefined];
            let is_covered = home
                .fragment
                .is_some_and(|own| own.offset <= binding.fragment.offset && binding.fragment.end <= own.end);
            self.in_memory[marker.binding as usize] = (home.slot, home.start) == (slot, start)
                && is_covered
                && (follows_store || is_first && is_undefined);
        }
        for (binding, &in_memory) in debug.bindings.iter().zip(&self.in_memory) {
            let home = &mut self.homes[binding.variable as usize];
            home.lost_a_store |=
                !in_memory && home.fragment.is_some_and(|own| own.overlaps(binding.fragment));
        }
    }

    /// A binding to the address of `fragment` of a variable.
    fn in_slot(home: &Home, debug: &mut FunctionDebug, variable: u32, fragment: Fragment) -> Binding {
        let offset = (home.start + i64::from(fragment.offset)) / 8;
        let words = [dw::DW_OP_plus_uconst.0.into(), offset as u64];
        let expression = Span::append(&mut debug.expressions, words.into_iter().filter(|_| offset != 0));
        let operands = if fragment.offset.is_multiple_of(8) { home.address } else { Span::default() };
        Binding { position: 0, variable, fragment, kind: BindingKind::Address, operands, expression }
    }

    /// Cuts the slots of the variables that lost a store wherever a fragment starts or ends.
    fn cut_into_pieces(&mut self, debug: &mut FunctionDebug) {
        self.edges.clear();
        self.pieces.clear();
        self.sharers.clear();
        for binding in &debug.bindings {
            if let Home { lost_a_store: true, fragment: Some(own), .. } =
                self.homes[binding.variable as usize]
            {
                let ends = [binding.fragment.offset, binding.fragment.end];
                self.edges.extend(ends.map(|bit| (binding.variable, bit.clamp(own.offset, own.end))));
            }
        }
        self.edges.sort_unstable();
        self.edges.dedup();
        for edges in self.edges.chunk_by(|a, b| a.0 == b.0).filter(|edges| edges.len() <= MAX_PIECES + 1) {
            let (variable, first) = (edges[0].0, self.pieces.len());
            let home = &mut self.homes[variable as usize];
            for pair in edges.windows(2) {
                self.pieces.push(Self::in_slot(
                    home,
                    debug,
                    variable,
                    Fragment { offset: pair[0].1, end: pair[1].1 },
                ));
            }
            home.pieces = Span::new(first, self.pieces.len());
            self.sharers.push((home.slot, variable));
        }
        self.sharers.sort_unstable();
    }

    /// Says that the bits `from..to` of `slot` have their variables after the instruction at `position`.
    fn note_write(&mut self, position: usize, (slot, from, to): (u32, i64, i64)) {
        let first = self.sharers.partition_point(|sharer| sharer.0 < slot);
        for &(_, variable) in
            self.sharers[first..].iter().take_while(|sharer| sharer.0 == slot).take(MAX_SHARERS)
        {
            let home = &self.homes[variable as usize];
            let is_written = |piece: &&Binding| {
                from < home.start + i64::from(piece.fragment.end)
                    && home.start + i64::from(piece.fragment.offset) < to
            };
            let pieces = self.pieces[home.pieces.range()].iter().filter(is_written);
            self.lowered.extend(pieces.map(|&piece| Binding { position: position as u32 + 1, ..piece }));
        }
    }

    fn rewrite(&mut self, function: &Function, debug: &mut FunctionDebug) {
        self.lowered.clear();
        if !self.sharers.is_empty() {
            for (position, inst) in function.schedule.iter().map(|&value| &function[value]).enumerate() {
                if let Some(write) = written(function, inst) {
                    self.note_write(position, write);
                } else if inst.op == Op::Call {
                    for (slot, _) in
                        function.list(inst).iter().filter_map(|&argument| locate(function, argument))
                    {
                        self.note_write(position, (function[slot].slot(), i64::MIN, i64::MAX));
                    }
                }
            }
        }
        for index in 0..debug.bindings.len() {
            let binding = debug.bindings[index];
            let home = &mut self.homes[binding.variable as usize];
            if !self.in_memory[index] {
                self.lowered.push(binding);
            } else if home.lost_a_store {
                let pieces = self.pieces[home.pieces.range()]
                    .iter()
                    .filter(|piece| piece.fragment.overlaps(binding.fragment));
                self.lowered.push(Binding { operands: Span::default(), ..binding });
                self.lowered.extend(pieces.map(|&piece| Binding { position: binding.position, ..piece }));
            } else if let Some(fragment) = home.fragment.take() {
                let whole = Self::in_slot(home, debug, binding.variable, fragment);
                self.lowered.push(Binding {
                    position: binding.position,
                    kind: BindingKind::Declaration,
                    ..whole
                });
            }
        }
        std::mem::swap(&mut debug.bindings, &mut self.lowered);
    }
}
