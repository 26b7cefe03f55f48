//! Calls that take the place of a return.
//!
//! The callee gets this function's stack arguments for its own. Where a convention lets them differ in size, their
//! upper end stays and the lower one moves by the call's *growth*.

use super::Select;
use crate::backend::Target;
use crate::ir::{CallFlags, FunctionFlags, Inst, Op, Passing, PassingFlags, Type, Value};
use crate::machine::{Convention, Frame, Place, Units, Usage, read_fixed};

impl<T: Target> Select<'_, T> {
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
        let source = std::mem::replace(&mut self.source, value);
        let selected = (forced || self.returns_the_same(value, &call, ret))
            && self.arguments_fit(&call, forced)
            && T::select_tail_call(self, &call);
        self.source = source;
        selected
    }

    /// Whether the callee leaves its results as `ret` would.
    fn returns_the_same(&self, value: Value, call: &Inst, ret: &Inst) -> bool {
        let (site, results) = (self.call_site(call), self.function.list(ret));
        let extension = PassingFlags::ZERO_EXTEND | PassingFlags::SIGN_EXTEND;
        let parts = usize::from(call.ty != Type::VOID) + self.function.extras(value).count();
        let own_flags = self.header.result_passing.flags;
        let same_results = results.len() <= parts
            && results.iter().zip(value.0..).all(|(result, own)| result.0 == own)
            && (results.is_empty() || own_flags.0 & extension.0 & !site.result.flags.0 == 0);
        let floats = |convention: &Convention| {
            let all = convention.results.floats;
            &all[..all.len().min(results.len())]
        };
        let same_places = results.iter().all(|&result| self.ty(result).is_int())
            || (floats(self.convention_of(call)) == floats(self.convention)
                && site.result.flags.has(PassingFlags::IN_REGISTER)
                    == own_flags.has(PassingFlags::IN_REGISTER));
        // An ignored float may have to be popped from a register stack, and any result may be in a preserved register.
        let leaves_nothing = (results.len()..parts).all(|part| {
            self.ty(Value(value.0 + part as u32)).is_int() && self.convention.preserved == self.mir.preserved
        });
        same_results && same_places && leaves_nothing && self.struct_return().is_none()
    }

    /// Whether `call` can do without this function's frame, and keeps the promises of its convention.
    fn arguments_fit(&mut self, call: &Inst, forced: bool) -> bool {
        let (own, callee) = (self.convention, self.convention_of(call));
        if own.preserved.units & !self.surviving(callee.preserved) != 0 || (self.mir.returns_twice && !forced)
        {
            return false;
        }
        let usage = self.place_arguments(call);
        let has_room = (own.resizes_arguments() && callee.resizes_arguments())
            || (usage.popped == self.parameters.popped && usage.stack_bytes <= self.parameters.stack_bytes);
        let arguments = self.function.list(call)[1..].iter().zip(self.passings(call));
        has_room
            && arguments.zip(&self.scratch.places).all(|((&value, &passing), &place)| {
                let is_simple = matches!(place, Place::Reg(_) | Place::InOut(_))
                    && !passing.flags.has(PassingFlags::STRUCT_RETURN);
                let is_added = forced && passing.flags.has(PassingFlags::VARIADIC);
                (is_simple || forced) && !is_added && self.outlives_the_frame(value, passing, place)
            })
    }

    fn outlives_the_frame(&self, value: Value, passing: Passing, place: Place) -> bool {
        // A convention has few registers, and a search among all parameters would be quadratic.
        const SEARCHED: usize = 64;
        let parameters = self.function.params.iter().zip(&self.scratch.parameter_places);
        let is_it =
            |&(&(param, own), _): &(&(Value, Passing), _)| param == value && own.flags == passing.flags;
        let arrival = || parameters.take(SEARCHED).find(is_it).map(|(_, &place)| place);
        match place {
            Place::InOut(reg) => self.scratch.own_in_out == Some((value, reg)),
            // The epilogue restores it to what it held on entry.
            _ if place.register().is_some_and(|reg| reg.unit() & self.convention.preserved.units != 0) => {
                arrival() == Some(place)
                    && (passing.flags.has(PassingFlags::BY_VALUE) || matches!(place, Place::Reg(_)))
            }
            // The copy that this function got will do.
            Place::Reference { .. } => {
                passing.flags.has(PassingFlags::BY_VALUE)
                    && matches!(arrival(), Some(Place::Reference { .. }))
            }
            _ => true,
        }
    }

    /// The first units of the registers that the arguments of the call at hand take.
    pub fn argument_units(&self) -> Units {
        self.scratch.places.iter().filter_map(|place| place.register()).fold(0, |all, reg| all | reg.unit())
    }

    /// How many more bytes of stack arguments a tail call passes than this function got.
    pub fn growth(&self, usage: Usage) -> i32 {
        usage.popped.wrapping_sub(self.parameters.popped) as i32
    }

    /// Whether `call` hands on the variadic arguments that this function got.
    pub fn forwards_variadics(&self, call: &Inst) -> bool {
        let flags = self.call_site(call).flags;
        flags.has(CallFlags::MUST_TAIL)
            && flags.has(CallFlags::VARIADIC)
            && self.header.flags.has(FunctionFlags::VARIADIC)
    }

    /// As [`Select::pass_arguments`], for a call that takes this function's place.
    pub fn pass_tail_arguments(&mut self, call: &Inst) -> Usage {
        let usage = self.place_arguments(call);
        let (first, growth) = (call.span().start as usize + 1, self.growth(usage));
        let uses_stack = self.scratch.places.iter().any(|place| !matches!(place, Place::Reg(_)));
        self.frame.overwrites_incoming |= uses_stack;
        self.frame.headroom = self.frame.headroom.max(growth.max(0) as u32);
        // A by-value argument, or a load that is folded, may come from those that are about to be overwritten.
        let is_copied = |passing: &Passing| passing.flags.has(PassingFlags::BY_VALUE);
        let own_passings = self.function.params.iter().map(|param| &param.1);
        self.scratch.is_tail_call = true;
        if uses_stack && self.passings(call).iter().chain(own_passings).any(is_copied) {
            let area = self.new_slot(usage.stack_bytes, self.frame.stack_align);
            self.pass_all(first, area);
            let (to, from) = (self.slot_address(Frame::INCOMING, -growth), self.slot_address(area, 0));
            self.copy_bytes(to, from, usage.stack_bytes, self.word().bytes());
        } else {
            for place in &mut self.scratch.places {
                if let Place::Stack(offset) | Place::Words { rest: offset, .. } = place {
                    *offset = offset.wrapping_sub(growth as u32);
                }
            }
            self.pass_all(first, Frame::INCOMING);
        }
        self.scratch.is_tail_call = false;
        if let (None, Some((address, reg))) = (self.scratch.in_out.take(), self.scratch.own_in_out) {
            self.pass_word_at(address, reg);
        }
        if self.forwards_variadics(call) {
            self.forward_variadic_registers();
        }
        usage
    }

    /// Those on the stack stay where they are.
    #[cold]
    fn forward_variadic_registers(&mut self) {
        let (convention, named) = (self.convention, self.parameters);
        let integers = convention.arguments.integers.iter().skip(named.integer_registers.into());
        let result = convention.struct_return.iter().filter(|_| self.struct_return().is_none());
        let has_floats = self.target.has_float_registers();
        let floats = convention.arguments.floats.iter().skip(named.float_registers.into());
        let words = integers.chain(result).map(|&reg| (reg, self.word()));
        let registers: Vec<_> =
            words.chain(floats.filter(|_| has_floats).map(|&reg| (reg, Type::F128))).collect();
        for (reg, ty) in registers {
            let value = self.incoming_register(reg, ty);
            self.pass(read_fixed(value, reg));
        }
    }
}
