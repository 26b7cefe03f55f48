//! What a function asks to have at its very start, before any prologue.

use super::Emit;
use crate::backend::Target;
use crate::ir::{DataRelocation, Hooks, Variable};
use crate::machine::{Contents, Referent, Reloc, text};
use crate::support::{Result, bail};

impl<T: Target> Emit<'_, T> {
    #[cold]
    pub(super) fn emit_prologue_data(&mut self, data: &Variable) -> Result<()> {
        if !data.size.is_multiple_of(1 << T::INSTRUCTION_ALIGN) {
            bail!(Unsupported, "prologue data that is no whole number of instructions");
        }
        let (module, mut written) = (self.module, 0);
        let bytes = &module.data[data.bytes.range()];
        self.code.switch_to(Contents::Data);
        for field in &module.relocations[data.relocations.range()] {
            self.emit_bytes(&bytes[written..field.offset as usize]);
            self.emit_field(field)?;
            written = field.offset as usize + usize::from(field.bytes);
        }
        self.emit_bytes(&bytes[written..]);
        self.code.switch_to(Contents::Instructions);
        // An encoder that revises its last instructions does not look back past a label.
        self.label_here();
        Ok(())
    }

    #[cold]
    pub(super) fn emit_hooks(&mut self, hooks: &Hooks) -> Result<()> {
        (0..hooks.nops_after).for_each(|_| self.nop());
        self.label_here();
        match hooks.attribute_for_x86() {
            Some(name) if !T::emit_hooks(self, hooks) => {
                bail!(Unsupported, "the attribute `{name}` on this target")
            }
            _ => Ok(()),
        }
    }

    fn emit_bytes(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            text!(self.code, ".byte {byte}");
            self.code.byte(byte);
        }
    }

    fn emit_field(&mut self, field: &DataRelocation) -> Result<()> {
        let &DataRelocation { offset, bytes, target, addend, minus } = field;
        let address_bytes = self.module.types.pointer().bytes();
        let is_address = u32::from(bytes) == address_bytes;
        let (kind, addend, from) = match minus.map(|minus| self.module.base_of(minus)) {
            None if is_address => (Reloc::Absolute(bytes), addend, ""),
            Some((base, start)) if base == self.header.symbol && (is_address || bytes == 4) => {
                (Reloc::Relative(bytes), addend.wrapping_sub(start).wrapping_add(offset as i64), "-.")
            }
            _ => bail!(
                Unsupported,
                "prologue data with a field that is no address or distance from the function"
            ),
        };
        text!(self.code, ".{bytes}byte {}{from}{addend:+}", self.code.name(Referent::Symbol(target)));
        self.code.relocate(kind, Referent::Symbol(target), addend);
        // Only the relocations of 32-bit targets leave their addends in their fields.
        self.code.low_bytes(if address_bytes == 4 { addend as u64 } else { 0 }, bytes.into());
        Ok(())
    }
}
