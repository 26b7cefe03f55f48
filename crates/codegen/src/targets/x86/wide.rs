//! What ymm and zmm registers mean for a whole function: an aligned frame for their spills, and `vzeroupper`.

use super::registers::{DOUBLE, MASK, SINGLE, VECTOR, YMM, ZMM};
use super::{State, X86};
use crate::backend::Target;
use crate::ir::Value;
use crate::machine::{Class, Frame, MachineInst, Mir, Traits};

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

    fn find(&mut self, mir: &Mir, effects: &[Option<bool>]) {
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

/// For each block, whether it leaves the upper halves dirty, unless it leaves them as it finds them.
fn effects_of_blocks(mir: &Mir) -> Vec<Option<bool>> {
    let effect = |inst: &MachineInst| {
        let classes = mir.operands(inst).iter().map(|operand| mir.values[operand.value.index()].class);
        let has_wide = classes.fold(false, |found, class| found | is_wide(class));
        (has_wide || inst.traits.has(Traits::CALL)).then_some(has_wide)
    };
    mir.blocks.iter().map(|block| mir.insts[block.insts.range()].iter().rev().find_map(effect)).collect()
}

impl X86 {
    #[inline(never)]
    pub(super) fn plan_wide_registers(&self, state: &mut State, mir: &mut Mir, frame: &mut Frame) {
        let present = mir.values.iter().fold(0, |present, info| present | 1 << info.class.index());
        mir.absent_classes &= !present;
        let Some(widest) = [ZMM, YMM].into_iter().find(|class| present >> class.0 & 1 != 0) else { return };
        let effects = effects_of_blocks(mir);
        state.vectors.get_or_insert_default().upper_halves.find(mir, &effects);
        if self.may_spill_wide_values(mir, widest, &effects) {
            frame.spill_align = self.registers().classes[widest.index()].bytes.into();
        }
    }

    /// A guess, from one backward sweep that takes the blocks for a straight line. Spills are right at any
    /// alignment, and aligning the frame costs a register.
    fn may_spill_wide_values(&self, mir: &Mir, widest: Class, effects: &[Option<bool>]) -> bool {
        const TEMPORARIES: u32 = 2;
        let registers = self.registers().classes[widest.index()].members.count_ones();
        let mut live = LiveVectors { stretches: vec![0; mir.values.len()], stretch: 1, counts: [0; 2] };
        for (number, block) in mir.blocks.iter().enumerate().rev() {
            if live.counts[1] == 0 && effects[number] != Some(true) {
                (live.stretch, live.counts) = (live.stretch + 1, [0; 2]);
                continue;
            }
            for edge in mir.successors(number) {
                mir.arguments(edge).iter().for_each(|&argument| live.set(mir, argument, true));
            }
            for inst in mir.insts[block.insts.range()].iter().rev() {
                let operands = mir.operands(inst);
                for output in operands.iter().filter(|operand| !operand.is_input()) {
                    live.set(mir, output.value, false);
                }
                let [short, wide] = live.counts;
                if wide > 0 && (inst.traits.has(Traits::CALL) || short + wide + TEMPORARIES > registers) {
                    return true;
                }
                for input in operands.iter().filter(|operand| operand.is_input()) {
                    live.set(mir, input.value, true);
                }
            }
            mir.phis(number).iter().for_each(|&phi| live.set(mir, phi, false));
        }
        false
    }
}

/// The values in vector registers, within a stretch of blocks that have wide ones.
struct LiveVectors {
    /// For each value, the stretch in which it is live.
    stretches: Vec<u32>,
    stretch: u32,
    /// How many are short, and how many wide.
    counts: [u32; 2],
}

impl LiveVectors {
    #[inline]
    fn set(&mut self, mir: &Mir, value: Value, is_live: bool) {
        let Some(info) = mir.values.get(value.index()) else { return };
        if matches!(info.class, SINGLE | DOUBLE | VECTOR | YMM | ZMM) && !mir.is_constant(value) {
            let stretch = if is_live { self.stretch } else { 0 };
            let was_live = std::mem::replace(&mut self.stretches[value.index()], stretch) == self.stretch;
            let count = &mut self.counts[usize::from(is_wide(info.class))];
            *count = *count + u32::from(is_live) - u32::from(was_live);
        }
    }
}
