//! Sends all calls of a function that is already in memory to another.
//!
//! Such a function starts with one instruction that does nothing. A jump of the same length takes its place, so a
//! thread that is anywhere in the function finds whole instructions. The jump reaches a far target through a spare stub
//! of the image.

use std::num::NonZero;

use super::chunks::Patcher;
use super::memory;
use crate::output::layout::Layout;
use crate::output::linking::{Linking, STUB_BYTES};
use crate::support::{Result, error};

#[derive(Clone, Copy)]
pub struct Redirect {
    function: usize,
    /// How far after that its spare bytes are.
    spare: NonZero<u32>,
    /// The function's first bytes, before any jump is there.
    idle: [u8; 4],
}

impl Redirect {
    /// # Safety
    ///
    /// The image must be in memory at `start`, also whenever the result is used.
    pub unsafe fn of(layout: &Layout, start: usize, symbol: usize) -> Option<Self> {
        let (spare, function) = (start + layout.spare_offset(symbol)?, start + layout.symbol_offset(symbol)?);
        let spare = NonZero::new((spare - function) as u32)?;
        // SAFETY: the caller vouches for it.
        Some(Self { function, spare, idle: unsafe { first_bytes(function) } })
    }

    pub fn aim(self, target: usize, linking: &Linking) -> Result<()> {
        self.write(&Patcher::lock(), target, linking)
    }

    /// As [`aim`](Self::aim), unless it has a target already.
    pub fn aim_first(self, target: usize, linking: &Linking) -> Result<()> {
        let patcher = Patcher::lock();
        // SAFETY: the image is in memory, and only a patcher changes it.
        if unsafe { first_bytes(self.function) } == self.idle {
            self.write(&patcher, target, linking)
        } else {
            Ok(())
        }
    }

    fn write(self, patcher: &Patcher, target: usize, linking: &Linking) -> Result<()> {
        let jump = |to: usize| (linking.jump)(self.function as u64, to as u64);
        if let Some(direct) = jump(target).filter(|_| !linking.callees_need_stubs) {
            // SAFETY: the function starts with room for a jump.
            return unsafe { patcher.write(self.function, &direct, linking) };
        }
        let spare = self.function + self.spare.get() as usize;
        let jump = jump(spare)
            .ok_or_else(|| error!(Unsupported, "a function too far from the end of its module"))?;
        let stub = (linking.stub)(spare as u64, (spare + STUB_BYTES) as u64);
        // SAFETY: as above, and the spare bytes are for a stub and its slot.
        unsafe {
            patcher.write(spare, &[&stub[..], &target.to_le_bytes()].concat(), linking)?;
            patcher.write(self.function, &jump, linking)
        }
    }
}

unsafe fn first_bytes(function: usize) -> [u8; 4] {
    // SAFETY: the caller vouches that the function is in memory.
    std::array::from_fn(|index| unsafe { memory::bytes(function..function + 4) }[index])
}
