//! [Calls with a stack map](MapHeader). The recorded values become the first operands of the call that the target
//! selects, and the allocator leaves each wherever it is.

use super::Select;
use crate::backend::Target;
use crate::ir::{Inst, MapHeader, MapKind, Op, Type, Value};
use crate::machine::{
    InstKind, MappedCall, Operand, Recorded, Reg, Traits, Units, read, read_any, read_slot, write, write_tied,
};
use crate::support::{Result, Span, bail};

/// What LLVM's maps say for an undefined value.
const UNDEFINED: i64 = 0xfefe_fefe;
/// After so many operands, integers go to their slots, which leaves registers for the callee.
const IN_REGISTERS: usize = 4;

impl<T: Target> Select<'_, T> {
    #[cold]
    pub(super) fn select_mapped_call(&mut self, value: Value, inst: &Inst) -> Result<()> {
        let Some(mapping) = T::STACK_MAPS else { bail!(Unsupported, "a stack map on this target") };
        let Some(header) = MapHeader::of(self.function, inst) else {
            bail!(Internal, "a stack map has lost its header")
        };
        if header.patch_bytes % (1 << T::INSTRUCTION_ALIGN) != 0 {
            bail!(
                Invalid,
                "the {} bytes to patch at a stack map are no whole instructions",
                header.patch_bytes
            );
        }
        let (span, added) = (inst.span(), header.recorded + MapHeader::OPERANDS);
        let call = Inst::with_span(
            Op::Call,
            inst.ty,
            inst.site() as u32,
            Span { end: span.end - added as u32, ..span },
        );
        let is_call = !matches!(header.kind, MapKind::AnyRegisters | MapKind::StackMap);
        let (first, passings) = (call.span().len(), self.call_site(inst).passings as usize);
        let mut recorded = Vec::new();
        if !is_call && header.address.is_none() {
            self.pass(read(self.callee(inst)));
        }
        for index in 1..if is_call { 0 } else { first } {
            recorded.push(self.pass_recorded(read(self.function.list(inst)[index])));
        }
        for index in first..first + header.recorded {
            let (operand, bytes) =
                (self.function.list(inst)[index], self.passings(inst)[index - 1].size as u16);
            let is_crowded = is_call && self.scratch.pending.len() >= IN_REGISTERS;
            recorded.push(self.record(operand, bytes, is_crowded)?);
        }
        let (own_operands, start) = (self.scratch.pending.len(), self.mir.insts.len());
        if is_call {
            // Those of the parts of a result must follow those of the arguments.
            let results =
                Some(1 + self.function.extras(value).count()).filter(|&parts| parts > 1).unwrap_or(0);
            self.function.passings[passings + first - 1..][..added + results].rotate_left(added);
            self.function.lists[span.start as usize] = self.mapped_callee(header, &call);
            T::select(self, value, &call);
        } else {
            if inst.ty != Type::VOID {
                recorded.insert(0, self.pass_recorded(write(value)));
            }
            let operands = std::mem::take(&mut self.scratch.pending);
            self.append(InstKind::Mapped, 0, Traits::DEMANDING, &operands);
        }
        let is_it = |at: &usize| !is_call || self.mir.insts[*at].traits.has(Traits::CALL);
        let Some(at) = (start..self.mir.insts.len()).rfind(is_it) else {
            bail!(Internal, "a stack map has no call")
        };
        self.mir.insts[at].kind = InstKind::Mapped;
        if header.patch_bytes != 0 || !header.kind.is_statepoint() {
            self.reserve_scratch(at, mapping.scratch)?;
        }
        // Whatever is patched in may call. As with LLVM, a runtime may count on the frame pointer, but not at statepoints.
        self.frame.has_calls = true;
        self.frame.has_frame_pointer |= !header.kind.is_statepoint();
        self.mir.mapped_calls.insert(value, MappedCall { header, recorded, own_operands });
        Ok(())
    }

    fn mapped_callee(&mut self, header: MapHeader, call: &Inst) -> Value {
        if header.address.is_some() {
            self.add(Inst::nullary(Op::Undef, self.word()))
        } else if header.kind == MapKind::Deoptimize {
            let symbol = self.function.helper("__llvm_deoptimize");
            self.symbol_address(symbol)
        } else {
            self.callee(call)
        }
    }

    /// Makes instruction `at` destroy the units of `scratch`.
    fn reserve_scratch(&mut self, at: usize, scratch: Units) -> Result<()> {
        let inst = self.mir.insts[at];
        if self
            .mir
            .operands(&inst)
            .iter()
            .any(|operand| operand.reg != Reg::NONE && operand.reg.unit() & scratch != 0)
        {
            bail!(Unsupported, "a call to patch whose arguments or retpoline take the scratch register");
        }
        let later = self.mir.insts.split_off(at + 1);
        self.clobber(scratch | self.mir.clobbers[usize::from(inst.clobbers)]);
        self.mir.insts.extend(later);
        Ok(())
    }

    fn pass_recorded(&mut self, operand: Operand) -> Recorded {
        self.pass(operand);
        Recorded::Operand {
            index: self.scratch.pending.len() - 1,
            bytes: self.ty(operand.value).bytes() as u16,
        }
    }

    /// Unless `bytes` is 0, it is about so many bytes at the address `value`.
    fn record(&mut self, mut value: Value, bytes: u16, is_crowded: bool) -> Result<Recorded> {
        let inst = self.inst(value);
        Ok(match inst.op {
            Op::Slot => Recorded::Slot { slot: inst.slot(), offset: inst.bits() as i32, bytes },
            _ if bytes != 0 => bail!(Internal, "a stack map has lost a slot"),
            Op::Undef => Recorded::Constant(UNDEFINED),
            Op::Const if inst.ty.is_int() => Recorded::Constant(inst.ty.signed(inst.bits())),
            Op::Const => Recorded::Constant(inst.bits() as i64),
            _ => {
                // A constant would need a register during the call, and there may be more than registers.
                if inst.op.is_constant() {
                    let copy = self.temporary(inst.ty);
                    self.append(InstKind::Marker, 0, Traits::NONE, &[write_tied(copy, 1), read(value)]);
                    value = copy;
                }
                let has_registers =
                    if inst.ty.is_int() { !is_crowded } else { self.target.has_float_registers() };
                self.pass_recorded(if has_registers { read_any(value) } else { read_slot(value) })
            }
        })
    }
}
