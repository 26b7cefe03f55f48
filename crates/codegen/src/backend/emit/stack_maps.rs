//! Calls with a stack map: where the recorded values have ended up, and the room for code to be patched in.

use super::{Emit, Label};
use crate::backend::Target;
use crate::ir::{MapHeader, MapKind};
use crate::machine::{
    Bank, Class, Code, MachineInst, MappedCall, Operand, PatchTarget, Recorded, Reg, StackMap, Traits, Units,
    Whereabouts, text,
};
use crate::support::{Result, bail};

/// The call that is being encoded.
#[derive(Clone, Copy)]
pub(super) struct OpenMap {
    header: MapHeader,
    label: Label,
    /// The bytes that the call itself has taken.
    used: u32,
}

/// The registers that a function uses anywhere, and the size of its widest value among the floats.
pub(super) type InUse = (Units, u8);

impl<T: Target> Emit<'_, T> {
    /// `encode` writes the target's call with these operands.
    #[cold]
    pub(super) fn emit_mapped(
        &mut self,
        inst: &MachineInst,
        in_use: &mut Option<InUse>,
        encode: impl FnOnce(&mut Self, &[Operand]),
    ) -> Result<()> {
        let Some(mapping) = T::STACK_MAPS else { bail!(Internal, "the target has no stack maps") };
        let (mir, frame, label) = (self.mir, self.frame, self.new_label());
        let (MappedCall { header, recorded, own_operands }, operands) =
            (&mir.mapped_calls[&inst.source], mir.operands(inst));
        let values = recorded
            .iter()
            .map(|&value| self.whereabouts(value, operands, header.kind, mapping.dwarf))
            .collect();
        let (is_call, mut live_out) = (inst.traits.has(Traits::CALL), Vec::new());
        if matches!(header.kind, MapKind::Patchpoint | MapKind::AnyRegisters) {
            let (units, float_bytes) = *in_use.get_or_insert_with(|| self.registers_in_use());
            let kept =
                units & !mapping.scratch & if is_call { mir.preserved_by(inst).units } else { Units::MAX };
            let integers = self.target.registers().classes[0].members;
            let size = |reg: Reg| if reg.unit() & integers != 0 { 8 } else { float_bytes };
            live_out.extend(Reg::each(kept).map(|reg| ((mapping.dwarf)(reg), size(reg))));
            live_out.sort_unstable();
        }
        let return_address = if self.target.registers().link == 0 { 8 } else { 0 };
        let is_constant = !frame.is_dynamic && frame.realignment == 0;
        let frame_bytes = is_constant.then_some(frame.saved_bytes + frame.adjustment - return_address);
        self.code.stack_maps.push(StackMap { id: header.id, offset: label.0, frame_bytes, values, live_out });

        self.open_map = Some(OpenMap { header: *header, label, used: 0 });
        if is_call {
            encode(self, &operands[*own_operands..]);
        } else {
            self.mapped_call(|emit| (mapping.call)(emit, PatchTarget::Register(operands[0].reg)));
        }
        let used = self.open_map.take().map_or(0, |open| open.used);
        if used > header.patch_bytes && !header.kind.is_statepoint() {
            bail!(Invalid, "the call of a patchpoint needs {used} bytes, and it has {}", header.patch_bytes);
        }
        Ok(())
    }

    /// Writes the instruction that calls, by `call` unless the map asks for another, with all that belongs around it.
    #[cold]
    pub fn mapped_call(&mut self, call: impl FnOnce(&mut Self)) {
        let (Some(open @ OpenMap { header, label, .. }), Some(mapping)) = (self.open_map, T::STACK_MAPS)
        else {
            return call(self);
        };
        if !header.kind.is_statepoint() {
            self.bind(label);
        }
        let start = self.code.offset();
        match header.address {
            None => call(self),
            Some(0) => {}
            Some(address) => (mapping.call)(self, PatchTarget::Address(address)),
        }
        let used = self.code.offset() - start;
        self.open_map = Some(OpenMap { used, ..open });
        self.fill_with_nops(header.patch_bytes.saturating_sub(used));
        if header.kind.is_statepoint() {
            self.bind(label);
        }
    }

    /// An assembler must not choose the forms of these.
    fn fill_with_nops(&mut self, bytes: u32) {
        if T::INSTRUCTION_ALIGN != 0 {
            return (0..bytes >> T::INSTRUCTION_ALIGN).for_each(|_| self.nop());
        }
        let mut nops = Code::default();
        T::pad(&mut nops, bytes);
        for line in nops.bytes.chunks(16) {
            text!(
                self.code,
                ".byte {}",
                Vec::from_iter(line.iter().map(|byte| format!("{byte:#04x}"))).join(", ")
            );
            self.code.bytes.extend_from_slice(line);
        }
    }

    fn whereabouts(
        &self,
        value: Recorded,
        operands: &[Operand],
        kind: MapKind,
        dwarf: fn(Reg) -> u16,
    ) -> Whereabouts {
        let ((mut base, mut offset), bytes) = match value {
            Recorded::Constant(number) => return Whereabouts::Constant(number),
            Recorded::Slot { slot, offset, bytes } => {
                let (base, start) = self.slot(slot);
                ((base, start + offset), bytes)
            }
            Recorded::Operand { index, bytes } => match operands[index] {
                Operand { reg: Reg::NONE, value, .. } => (self.spill_slot(value), bytes),
                Operand { reg, .. } => return Whereabouts::Register { register: dwarf(reg), bytes },
            },
        };
        // These have the base that LLVM's have.
        let registers = self.target.registers();
        if !kind.is_statepoint()
            && base == registers.stack_pointer
            && self.frame.realignment == 0
            && !self.frame.is_dynamic
        {
            (base, offset) = (registers.frame_pointer, offset + self.frame.bottom());
        }
        let register = dwarf(base);
        if bytes == 0 {
            Whereabouts::Sum { register, offset }
        } else {
            Whereabouts::Memory { register, offset, bytes }
        }
    }

    fn registers_in_use(&self) -> InUse {
        let named = self.mir.operands.iter().filter(|operand| operand.reg != Reg::NONE);
        let units = named.fold(self.allocation.written, |units, operand| units | operand.reg.unit());
        let used = self.mir.values.iter().filter(|info| info.class != Class::NONE);
        let classes = used.map(|info| &self.target.registers().classes[info.class.index()]);
        let widest =
            classes.filter(|class| class.bank == Bank::Float).fold(16, |bytes, class| class.bytes.max(bytes));
        (units & self.allocation.allocatable, widest)
    }
}
