//! The stack frame, from high addresses to low:
//!
//! | Part | Size |
//! |---|---|
//! | stack arguments from the caller, from the canonical frame address (CFA) up | |
//! | the return address, `headroom`, saved registers, and whatever else the target keeps there | `saved_bytes` |
//! | padding, the stack guard, slots, spills, and last the stack arguments of calls | `adjustment` |
//!
//! A dynamic `alloca` moves the stack pointer further down, and its memory starts [`Frame::outgoing`] bytes
//! above the new one.

use crate::ir::{Exposure, Function, FunctionFlags, FunctionHeader, Slot};
use crate::machine::{Convention, Preserved, Reg, RegisterFile, Units};
use crate::support::{Result, bail};

/// So that every offset, with an address's own added, fits 32 bits.
const MAX_BYTES: u64 = 1 << 30;

#[derive(Clone, Debug, Default)]
pub struct Frame {
    /// The bytes at the stack pointer for the stack arguments of calls. After selection, a multiple of the
    /// stack's alignment if the frame is dynamic.
    pub outgoing: u32,
    pub has_calls: bool,
    /// The units that its calls destroy.
    pub call_clobbers: Units,
    pub stack_align: u32,
    /// The alignment that spills are worth, if that is more than the stack's.
    pub spill_align: u32,
    /// The stack pointer moves within the body.
    pub is_dynamic: bool,
    /// A tail call stores its arguments over the function's own.
    pub overwrites_incoming: bool,
    /// The bytes of stack arguments that the function takes off when it returns.
    pub popped: u32,
    /// The bytes that extend the stack arguments downwards: for a tail call that passes more, or for variadic
    /// registers. The target counts them among `saved_bytes`.
    pub headroom: u32,
    /// An exception may arrive with another stack pointer, so landing pads take it from the frame pointer.
    pub resets_at_landing_pads: bool,
    /// Funclets use it from below, so it counts as dynamic. Its `locals` end in [two words](Frame::fixed_words).
    pub has_funclets: bool,
    pub has_frame_pointer: bool,
    /// The alignment that the prologue forces on the stack pointer after `adjustment`, or 0. Such a frame has
    /// a frame pointer, from which the epilogue restores the stack pointer, as in a dynamic one.
    pub realignment: u32,
    /// The prologue ends by copying the stack pointer to the base pointer.
    pub has_base_pointer: bool,

    /// The callee-saved units that the function writes, the frame and base pointers included.
    pub saved: Units,
    /// What the function's convention preserves.
    pub preserved: Preserved,
    /// The bytes of slots, spills and stack arguments.
    pub locals: u32,
    /// The target's: how far below the CFA the saved registers end.
    pub saved_bytes: u32,
    /// The target's: how far below the CFA the frame pointer points.
    pub pointer_depth: u32,
    /// How far the prologue lowers the stack pointer below the saved registers.
    pub adjustment: u32,

    pub red_zone: u32,
    locals_base: (Reg, i32),
    incoming_base: (Reg, i32),
    outgoing_base: (Reg, i32),
    spills: u32,
    may_realign: Option<bool>,
    slots: Vec<u32>,
}

impl Frame {
    /// As a slot: the stack arguments from the caller. Negative offsets are in the target's saved bytes.
    pub const INCOMING: u32 = u32::MAX;
    /// As a slot: the stack arguments of calls.
    pub const OUTGOING: u32 = u32::MAX - 1;
    /// Where a funclet keeps the address of this frame, among its stack arguments.
    pub const FUNCLET_ARGUMENT: u32 = 8;
    /// The first of the fixed words is the runtime's. The second is for a catch in a realigned frame.
    pub const CAUGHT_REFERENCE: u32 = 8;
    const FIXED_BYTES: u32 = 16;

    pub fn reset(&mut self, &Convention { stack_align, red_zone, preserved, .. }: &Convention) {
        *self = Self {
            stack_align,
            red_zone,
            preserved,
            slots: std::mem::take(&mut self.slots),
            ..Self::default()
        };
    }

    /// During selection: whether the frame may turn out to be realigned.
    pub fn may_realign(&mut self, header: &FunctionHeader, function: &Function) -> bool {
        *self.may_realign.get_or_insert_with(|| {
            // Selection makes slots for copies of arguments.
            let passings = function.passings.iter().chain(function.params.iter().map(|param| &param.1));
            let slots = function.slots.iter().map(|slot| slot.align_log2);
            let strictest = passings
                .map(|passing| passing.align_log2)
                .chain(slots)
                .fold(header.stack_align_log2, u8::max);
            u32::from(strictest) > self.stack_align.ilog2() || header.flags.has(FunctionFlags::REALIGN_STACK)
        })
    }

    /// Decides which registers the frame keeps for itself, before allocation.
    pub fn choose_pointers(&mut self, header: &FunctionHeader, function: &Function) {
        let align = 1
            << function
                .slots
                .iter()
                .map(|slot| slot.align_log2)
                .fold(header.stack_align_log2, u8::max)
                .min(30);
        let align = self.spill_align.max(align);
        if align > self.stack_align || header.flags.has(FunctionFlags::REALIGN_STACK) {
            self.realignment = align.max(self.stack_align);
        }
        if self.is_dynamic {
            self.outgoing = self.outgoing.next_multiple_of(self.stack_align);
        }
        self.has_base_pointer = self.is_dynamic && self.realignment != 0;
        self.has_frame_pointer |= self.is_dynamic
            || self.realignment != 0
            || header.flags.has(FunctionFlags::FRAME_POINTER)
            || (self.has_calls && header.flags.has(FunctionFlags::NON_LEAF_FRAME_POINTER));
    }

    /// The units that the allocator must leave alone.
    pub fn reserved(&self, registers: &RegisterFile) -> Units {
        let unit = |reg: Reg, kept: bool| if kept { reg.unit() } else { 0 };
        unit(registers.frame_pointer, self.has_frame_pointer)
            | unit(registers.base_pointer, self.has_base_pointer)
    }

    /// Places everything, once it is known which callee-saved units are `written` and how large the spills are.
    /// `size_saved` is the target's part.
    pub fn lay_out(
        &mut self,
        registers: &RegisterFile,
        (header, function): (&FunctionHeader, &Function),
        written: Units,
        spill_bytes: u32,
        size_saved: impl FnOnce(&mut Self),
    ) -> Result<()> {
        let spill_align = if spill_bytes == 0 { 1 } else { self.stack_align.max(self.spill_align) };
        self.spills = self.outgoing.next_multiple_of(spill_align);
        let end = self.place_slots(function, u64::from(self.spills) + u64::from(spill_bytes));
        if end > MAX_BYTES {
            bail!(Unsupported, "a stack frame of {end} bytes; the limit is {MAX_BYTES}");
        }
        self.locals =
            if self.has_funclets { end.next_multiple_of(8) as u32 + Self::FIXED_BYTES } else { end as u32 };
        self.saved = written | self.reserved(registers);
        size_saved(self);

        let total = self.total();
        let below = total - self.saved_bytes;
        let is_leaf = !self.has_calls && !self.is_dynamic && self.realignment == 0;
        let in_red_zone = is_leaf && below <= self.red_zone && !header.flags.has(FunctionFlags::NO_RED_ZONE);
        self.adjustment = if in_red_zone { 0 } else { below };

        let (stack, frame) = (registers.stack_pointer, registers.frame_pointer);
        self.outgoing_base = (stack, 0);
        self.locals_base = match (self.has_base_pointer, self.is_dynamic) {
            (true, _) => (registers.base_pointer, 0),
            (false, true) => (frame, self.pointer_depth as i32 - total as i32),
            (false, false) => (stack, self.adjustment as i32 - below as i32),
        };
        self.incoming_base = if self.is_dynamic || self.realignment != 0 {
            (frame, self.pointer_depth as i32)
        } else {
            (stack, (self.saved_bytes + self.adjustment) as i32)
        };
        Ok(())
    }

    /// The bytes from the CFA to the lowest local, once the saved registers are sized.
    #[inline]
    pub fn total(&self) -> u32 {
        let needs_alignment = self.has_calls || self.is_dynamic || self.locals > 0;
        (self.saved_bytes + self.locals).next_multiple_of(if needs_alignment { self.stack_align } else { 1 })
    }

    /// Small slots come first, where short offsets reach them, and an overflowing array does not.
    fn place_slots(&mut self, function: &Function, mut end: u64) -> u64 {
        const SMALL: u64 = 16;
        crate::support::refill(&mut self.slots, function.slots.len(), 0);
        // Under a guard, the slots that may overflow come last instead, so that they reach it first.
        let rank = |index: usize| match function.slots[index] {
            Slot { exposure: Exposure::None, size, .. } => u8::from(size > SMALL),
            Slot { exposure, .. } => 1 + if function.has_guard { exposure as u8 } else { 0 },
        };
        for round in 0..2 + if function.has_guard { Exposure::Guard as u8 } else { 0 } {
            for (index, slot) in function.slots.iter().enumerate().filter(|&(index, _)| rank(index) == round)
            {
                let start = end.min(MAX_BYTES + 1).next_multiple_of(1 << slot.align_log2.min(32));
                self.slots[index] = start as u32;
                end = start.saturating_add(slot.size);
            }
        }
        end
    }

    /// The most bytes below the CFA that the function uses, in the red zone too, before any dynamic `alloca`.
    pub fn size(&self) -> u32 {
        self.saved_bytes
            + self.adjustment.max(self.locals)
            + self.realignment.saturating_sub(self.stack_align)
    }

    /// How far above [`bottom`](Self::bottom) the words are that no realignment moves.
    pub fn fixed_words(&self) -> u32 {
        self.locals - Self::FIXED_BYTES
    }

    /// How far below its CFA a funclet's stack pointer is. It saves the same registers, and has no locals.
    pub fn funclet_bytes(&self) -> u32 {
        (self.saved_bytes + self.outgoing).next_multiple_of(self.stack_align)
    }

    /// How far from the frame pointer the prologue leaves the stack pointer, before any realignment.
    pub fn bottom(&self) -> i32 {
        self.pointer_depth as i32 - (self.saved_bytes + self.adjustment) as i32
    }

    /// The base register and offset of a slot or area.
    #[inline]
    pub fn slot(&self, slot: u32) -> (Reg, i32) {
        match slot {
            Self::INCOMING => self.incoming_base,
            Self::OUTGOING => self.outgoing_base,
            _ => (self.locals_base.0, self.locals_base.1 + self.slots[slot as usize] as i32),
        }
    }

    /// The base register and offset of the byte `offset` among the spills.
    #[inline]
    pub fn spill(&self, offset: u32) -> (Reg, i32) {
        (self.locals_base.0, self.locals_base.1 + (self.spills + offset) as i32)
    }
}
