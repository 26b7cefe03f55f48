//! `llvm.experimental.memset.pattern`, into which LLVM turns loops where the C library has `memset_pattern16`.

use super::{Access, Builder, Call, Cast};
use crate::ir::{CallFlags, Inst, Op, Slot, Type, Value};
use crate::support::{Result, bail};

const PATTERN_BYTES: u64 = 16;

impl Builder<'_> {
    pub(super) fn fill_with_pattern(&mut self, call: &Call, arguments: &[Value]) -> Result<Value> {
        const NAME: &str = "the intrinsic `llvm.experimental.memset.pattern`";
        let Some(filler) = self.declarations.pattern_filler else {
            bail!(Unsupported, "{NAME}, except on macOS")
        };
        let (&[to, element, count, volatile], Type::VOID) = (arguments, call.result) else {
            bail!(Invalid, "{NAME} has the wrong signature");
        };
        let size = self.types.size(self.ty(element));
        if !PATTERN_BYTES.is_multiple_of(size)
            || !self.ty(count).is_int()
            || self.immediate(volatile) != Some(0)
        {
            bail!(
                Unsupported,
                "{NAME}, if it is volatile or its value does not divide {PATTERN_BYTES} bytes"
            );
        }
        self.expect(to, self.pointer)?;
        let (word, slot) = (self.word(), self.function.slots.len() as u32);
        self.function.slots.push(Slot::new(PATTERN_BYTES, PATTERN_BYTES.ilog2() as u8));
        let pattern = self.function.add(Inst::with_bits(Op::Slot, self.pointer, slot, 0));
        for index in 0..PATTERN_BYTES / size {
            let index = self.scalar(word, index);
            let place = self.address_of_element(self.ty(element), pattern, index)?;
            self.store(place, element, Access::default())?;
        }
        let (count, size) = (self.resize(count, word, Cast::ZExt), self.scalar(word, size));
        let bytes = self.emit(Inst::binary(Op::Mul, word, count, size));
        let callee = self.function.add(Inst::global(self.pointer, filler));
        self.call(
            &Call { callee, named: 3, flags: CallFlags::NO_UNWIND, passings: &[], ..*call },
            &[to, pattern, bytes],
        )
    }
}
