//! The intrinsics of x86.

use super::*;

impl Select<'_, X86> {
    pub(super) fn intrinsic(&mut self, _value: Value, inst: &Inst) {
        match self.module.name(inst.symbol()) {
            b"llvm.x86.sse2.pause" => self.bare(Bare::Pause),
            name => self.refuse(error!(Unsupported, "the intrinsic `{}`", String::from_utf8_lossy(name))),
        }
    }
}
