//! What ymm and zmm registers mean for a whole function: an aligned frame for their spills, and `vzeroupper`.

use super::registers::{DOUBLE, MASK, SINGLE, VECTOR, YMM, ZMM};
use super::{State, X86};
use crate::backend::Target;
use crate::ir::Value;
use crate::machine::{Class, Frame, Mir, Traits};

/// The classes that only some functions have.
pub const CLASSES: u16 = 1 << YMM.0 | 1 << ZMM.0 | 1 << MASK.0;

pub fn is_wide(class: Class) -> bool {
    matches!(class, YMM | ZMM)
}

/// Whether the bits above the xmm registers may be in use, or *dirty*. While they are, some processors run SSE
/// code slowly, so they are cleared on the way to any other function.
#[derive(Default)]
pub struct UpperHalves {
    /// At the start of each block; empty in a function without wide values.
    at_start: Vec<bool>,
    /// A block that is being encoded, and the state there if it has changed since its start.
    changed: Option<(usize, bool)>,
}

impl UpperHalves {
    pub fn are_dirty(&self, block: usize) -> bool {
        match self.changed {
            Some((changed, is_dirty)) if changed == block => is_dirty,
            _ => self.at_start.get(block) == Some(&true),
        }
    }

    pub fn set(&mut self, block: usize, is_dirty: bool) {
        self.changed = Some((block, is_dirty));
    }

    fn find(&mut self, mir: &Mir) {
        // What each block leaves, unless that is what it finds.
        let effects = Vec::from_iter(mir.blocks.iter().map(|block| {
            mir.insts[block.insts.range()].iter().rev().find_map(|inst| {
                let mut operands = mir.operands(inst).iter();
                let has_wide = operands.any(|operand| is_wide(mir.values[operand.value.index()].class));
                (has_wide || inst.traits.has(Traits::CALL)).then_some(has_wide)
            })
        }));
        self.at_start.resize(mir.blocks.len(), false);
        let mut dirty = Vec::from_iter((0..mir.blocks.len()).filter(|&block| effects[block] == Some(true)));
        while let Some(block) = dirty.pop() {
            for next in mir.successors(block).iter().map(|edge| edge.to as usize) {
                if !std::mem::replace(&mut self.at_start[next], true) && effects[next].is_none() {
                    dirty.push(next);
                }
            }
        }
    }
}

impl X86 {
    #[inline(never)]
    pub(super) fn plan_wide_registers(&self, state: &mut State, mir: &mut Mir, frame: &mut Frame) {
        let present = mir.values.iter().fold(0, |present, info| present | 1 << info.class.index());
        mir.absent_classes &= !present;
        let Some(widest) = [ZMM, YMM].into_iter().find(|class| present >> class.0 & 1 != 0) else { return };
        state.vectors.get_or_insert_default().upper_halves.find(mir);
        if self.may_spill_wide_values(mir, widest) {
            frame.spill_align = self.registers().classes[widest.index()].bytes.into();
        }
    }

    /// A guess, from one backward sweep that takes the blocks for a straight line. Spills are right at any
    /// alignment, and aligning the frame costs a register.
    fn may_spill_wide_values(&self, mir: &Mir, widest: Class) -> bool {
        const TEMPORARIES: u32 = 2;
        let classes = self.registers().classes;
        let registers = classes[widest.index()].members.count_ones();
        let (mut is_live, mut counts) = (vec![false; mir.values.len()], [0u32; 2]);
        let mut set = |counts: &mut [u32; 2], value: Value, live: bool| {
            let Some(info) = mir.values.get(value.index()).filter(|_| !mir.is_constant(value)) else {
                return;
            };
            let counts_here = matches!(info.class, SINGLE | DOUBLE | VECTOR | YMM | ZMM);
            if counts_here && std::mem::replace(&mut is_live[value.index()], live) != live {
                let count = &mut counts[usize::from(is_wide(info.class))];
                *count = if live { *count + 1 } else { *count - 1 };
            }
        };
        for (number, block) in mir.blocks.iter().enumerate().rev() {
            for edge in mir.successors(number) {
                mir.arguments(edge).iter().for_each(|&argument| set(&mut counts, argument, true));
            }
            for inst in mir.insts[block.insts.range()].iter().rev() {
                let operands = mir.operands(inst).iter();
                operands
                    .clone()
                    .filter(|operand| !operand.is_input())
                    .for_each(|output| set(&mut counts, output.value, false));
                let [short, wide] = counts;
                if wide > 0 && (inst.traits.has(Traits::CALL) || short + wide + TEMPORARIES > registers) {
                    return true;
                }
                operands
                    .filter(|operand| operand.is_input())
                    .for_each(|input| set(&mut counts, input.value, true));
            }
            mir.phis(number).iter().for_each(|&phi| set(&mut counts, phi, false));
        }
        false
    }
}
