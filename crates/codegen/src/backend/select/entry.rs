//! A function's parameters.

use super::Select;
use crate::backend::Target;
use crate::ir::{Inst, Op, Passing, PassingFlags, Type, Value};
use crate::machine::{Frame, InstKind, Order, Place, Reg, Traits, ValueFlags, write_fixed, write_slot};

impl<T: Target> Select<'_, T> {
    pub(super) fn place_parameters(&mut self) {
        let (function, scratch) = (&*self.function, &mut *self.scratch);
        scratch.signature.clear();
        scratch
            .signature
            .extend(function.params.iter().map(|&(param, passing)| (function.ty(param), passing)));
        scratch.parameter_places.clear();
        scratch.live_ins.clear();
        (scratch.in_out, scratch.own_in_out) = (None, None);
        let is_variadic = self.header.flags.has(crate::ir::FunctionFlags::VARIADIC);
        let rules = if is_variadic { &self.convention.for_variadic_arguments() } else { self.convention };
        let usage = self.target.place_arguments(rules, &scratch.signature, &mut scratch.parameter_places);
        self.parameters = self.settle(usage, self.convention, self.header.convention);
        self.frame.popped = self.parameters.popped;
        // These parameters are addresses in the frame, which every user can fold.
        for index in 0..self.function.params.len() {
            let (param, passing) = self.function.params[index];
            let (slot, offset) = match self.scratch.parameter_places[index] {
                Place::Stack(offset) if passing.flags.has(PassingFlags::BY_VALUE) => {
                    (Frame::INCOMING, offset)
                }
                Place::InOut(reg) => {
                    self.scratch.own_in_out = Some((param, reg));
                    self.mir.callee_saved &= !reg.unit();
                    self.frame.preserved.units &= !reg.unit();
                    (self.new_slot(self.word().bytes(), self.word().bytes()), 0)
                }
                _ => continue,
            };
            let inst = Inst::with_bits(Op::Slot, self.ty(param), slot, offset.into());
            self.function[param] = Inst { uses: self.function[param].uses, ..inst };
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
        if let Some((address, reg)) = self.scratch.own_in_out {
            let word = self.incoming_register(reg, self.word());
            self.build_store(address, word);
        }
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
                Place::Reference { reg, offset } => self.receive_reference(param, passing, reg, offset),
                _ => {
                    let mut live_ins = std::mem::take(&mut self.scratch.live_ins);
                    let incoming = self.receive_raw(place, &mut live_ins);
                    self.scratch.live_ins = live_ins;
                    self.convert_incoming(param, place, incoming, passing);
                }
            }
        }
    }

    #[cold]
    fn receive_reference(&mut self, param: Value, passing: Passing, reg: Reg, offset: u32) {
        let address = if reg == Reg::NONE {
            let place = self.slot_address(Frame::INCOMING, offset as i32);
            self.build_load(self.word(), place)
        } else {
            self.incoming_register(reg, self.word())
        };
        if passing.flags.has(PassingFlags::BY_VALUE) {
            return self.rename(param, address);
        }
        let ty = self.ty(param);
        self.define(param, self.access(Inst::unary(Op::Load, ty, address), ty));
    }

    fn load_parameter(&mut self, param: Value, offset: u32) {
        let ty = self.ty(param);
        let info = &mut self.mir.values[param.index()];
        let class_bytes = u32::from(self.target.registers().classes[info.class.index()].bytes);
        let least = if self.convention.order == Order::Packed { 1 } else { 4 };
        if ty != Type::I1 && class_bytes <= ty.bytes().clamp(least, 8) && !self.frame.overwrites_incoming {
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
}
