//! A function's two ends: its parameters, and a call that may take the place of its return.

use super::Select;
use crate::backend::Target;
use crate::ir::{CallFlags, FunctionFlags, Inst, Op, PassingFlags, Type, Value};
use crate::machine::{Frame, InstKind, Place, Reg, Traits, ValueFlags, write_fixed, write_slot};
use crate::support::error;

impl<T: Target> Select<'_, T> {
    pub(super) fn place_parameters(&mut self) {
        let (function, scratch) = (&*self.function, &mut *self.scratch);
        scratch.signature.clear();
        scratch
            .signature
            .extend(function.params.iter().map(|&(param, passing)| (function.ty(param), passing)));
        scratch.parameter_places.clear();
        scratch.live_ins.clear();
        self.parameters =
            self.target.place_arguments(self.convention, &scratch.signature, &mut scratch.parameter_places);
        // A by-value parameter on the stack is an address in the frame, which every user can fold.
        for index in 0..self.function.params.len() {
            let (param, passing) = self.function.params[index];
            if let (Place::Stack(offset), true) =
                (self.scratch.parameter_places[index], passing.flags.has(PassingFlags::BY_VALUE))
            {
                let inst = Inst::with_bits(Op::Slot, self.ty(param), Frame::INCOMING, offset.into());
                self.function[param] = Inst { uses: self.function[param].uses, ..inst };
            }
        }
    }

    /// What `reg` holds when the function starts. No parameter may be in it.
    pub fn incoming_register(&mut self, reg: Reg, ty: Type) -> Value {
        if let Some(known) = self.scratch.live_ins.iter().find(|operand| operand.reg == reg) {
            return known.value;
        }
        let value = self.temporary(ty);
        self.scratch.live_ins.push(write_fixed(value, reg));
        value
    }

    /// The parameter through which the result is returned in memory.
    pub fn struct_return(&self) -> Option<Value> {
        let mut params = self.function.params.iter().take(2);
        params.find(|(_, passing)| passing.flags.has(PassingFlags::STRUCT_RETURN)).map(|&(param, _)| param)
    }

    /// Defines the parameters that do not arrive in a register of their own, and notes those that do.
    pub(super) fn convert_parameters(&mut self) {
        for index in 0..self.function.params.len() {
            let ((param, passing), place) =
                (self.function.params[index], self.scratch.parameter_places[index]);
            let ty = self.ty(param);
            if !self.is_used(param) || self.function[param].op == Op::Slot {
                continue;
            }
            match place {
                Place::Reg(reg) if ty != Type::I1 => self.scratch.live_ins.push(write_fixed(param, reg)),
                Place::Stack(offset) => self.load_parameter(param, offset),
                _ => {
                    let mut live_ins = std::mem::take(&mut self.scratch.live_ins);
                    let incoming = self.receive_raw(place, &mut live_ins);
                    self.scratch.live_ins = live_ins;
                    self.convert_incoming(param, place, incoming, passing);
                }
            }
        }
    }

    fn load_parameter(&mut self, param: Value, offset: u32) {
        let ty = self.ty(param);
        let info = &mut self.mir.values[param.index()];
        let class_bytes = u32::from(self.target.registers().classes[info.class.index()].bytes);
        if ty != Type::I1 && class_bytes <= ty.bytes().clamp(4, 8) && !self.frame.overwrites_incoming {
            info.flags |= ValueFlags::PINNED;
            info.set_slot(offset);
            return self.scratch.live_ins.push(write_slot(param));
        }
        let address = self.slot_address(Frame::INCOMING, offset as i32);
        if ty == Type::I1 {
            let byte = self.build_load(Type::I8, address);
            self.define(param, Inst::unary(Op::Trunc, ty, byte));
        } else {
            self.define(param, self.access(Inst::unary(Op::Load, ty, address), ty));
        }
    }

    pub(super) fn push_live_ins(&mut self) {
        let live_ins = std::mem::take(&mut self.scratch.live_ins);
        self.append(InstKind::Marker, 0, Traits::NONE, &live_ins);
        self.scratch.live_ins = live_ins;
    }

    /// Selects the call before `ret` as a jump, if it may be one, and says whether it did.
    pub(super) fn select_tail_call(&mut self, ret: &Inst) -> bool {
        let Some(value) = self.earlier().next().filter(|&value| self.function[value].op == Op::Call) else {
            return false;
        };
        let call = self.inst(value);
        let flags = self.call_site(&call).flags;
        let forced = flags.has(CallFlags::MUST_TAIL);
        let wanted = flags.has(CallFlags::TAIL)
            && self.optimizes()
            && !self.header.flags.has(FunctionFlags::NO_TAIL_CALLS);
        if !(forced || wanted) || self.function[self.callee(&call)].op == Op::InlineAsm {
            return false;
        }
        if forced && flags.has(CallFlags::VARIADIC) {
            self.refuse(error!(Unsupported, "a `musttail` call that forwards variadic arguments"));
            return false;
        }
        // The callee must keep what this function's caller expects, and may write to a home area.
        let (own, callee) = (self.convention, self.convention_of(&call));
        if own.preserved != callee.preserved || own.home_bytes < callee.home_bytes {
            return false;
        }
        let source = std::mem::replace(&mut self.source, value);
        let selected = (forced || self.may_jump(value, &call, ret)) && T::select_tail_call(self, &call);
        self.source = source;
        selected
    }

    fn may_jump(&mut self, value: Value, call: &Inst, ret: &Inst) -> bool {
        let (site, results) = (self.call_site(call), self.function.list(ret));
        let extension = PassingFlags::ZERO_EXTEND | PassingFlags::SIGN_EXTEND;
        let parts = usize::from(call.ty != Type::VOID) + self.function.extras(value).count();
        let own_flags = self.header.result_passing.flags;
        let same_results = results.len() <= parts
            && results.iter().zip(value.0..).all(|(result, own)| result.0 == own)
            && (results.is_empty() || own_flags.0 & extension.0 & !site.result.flags.0 == 0);
        let same_convention = (site.flags.has(CallFlags::VARIADIC)
            == self.header.flags.has(FunctionFlags::VARIADIC)
            && site.result.flags.has(PassingFlags::IN_REGISTER) == own_flags.has(PassingFlags::IN_REGISTER))
            || results.iter().all(|&result| self.ty(result).is_int());
        // An ignored float may have to be popped from a register stack.
        let leaves_nothing =
            (results.len()..parts).all(|part| self.ty(Value(value.0 + part as u32)).is_int());
        if !(same_results && same_convention && leaves_nothing) || self.struct_return().is_some() {
            return false;
        }
        self.place_arguments(call);
        // The epilogue restores callee-saved registers before the jump.
        let restored = self.convention.preserved.units;
        self.scratch.places.iter().all(|place| matches!(place, Place::Reg(reg) if reg.unit() & restored == 0))
            && !self
                .scratch
                .signature
                .iter()
                .any(|(_, passing)| passing.flags.has(PassingFlags::STRUCT_RETURN))
            && !self.mir.returns_twice
    }
}
