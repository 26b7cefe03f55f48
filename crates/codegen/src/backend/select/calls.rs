//! Calls and returns: moves values to and from the places that the target's convention names.
//!
//! A target selects a call in three steps: [`Select::pass_arguments`]; any operands of its own through
//! [`Select::pass`], such as the callee; and [`Select::push_call`]. A return is [`Select::pass_results`] and
//! [`Select::push_exit`].

use super::Select;
use crate::backend::Target;
use crate::ir::{CallConv, CallFlags, CallSite, Inst, Op, Passing, PassingFlags, Type, Value};
use crate::machine::{
    Bank, Convention, Form, Frame, Operand, Order, Place, Preserved, Query, Reg, Traits, Units, Usage,
    read_fixed, read_slot, write_fixed, write_slot,
};
use crate::support::error;

/// The most loads and stores that copy a by-value argument in line.
const UNROLLED_COPIES: u32 = 16;

impl<T: Target> Select<'_, T> {
    pub fn call_site(&self, call: &Inst) -> CallSite {
        self.function.calls[call.site()]
    }

    pub fn callee(&self, call: &Inst) -> Value {
        self.function.list(call)[0]
    }

    /// How each argument of `call` is passed.
    pub fn passings(&self, call: &Inst) -> &[Passing] {
        &self.function.passings[self.call_site(call).passings as usize..][..call.span().len() - 1]
    }

    #[inline]
    pub fn convention_of(&self, call: &Inst) -> &'static Convention {
        self.target.conventions().of_call(&self.call_site(call))
    }

    /// Fills `scratch.signature` and `scratch.places` for the arguments of `call`.
    pub(super) fn place_arguments(&mut self, call: &Inst) -> Usage {
        let (site, convention) = (self.call_site(call), self.convention_of(call));
        let (function, scratch) = (&*self.function, &mut *self.scratch);
        let passings = &function.passings[site.passings as usize..];
        scratch.signature.clear();
        scratch
            .signature
            .extend(function.list(call)[1..].iter().zip(passings).map(|(&v, &p)| (function.ty(v), p)));
        scratch.places.clear();
        let rules = if site.flags.has(CallFlags::VARIADIC) {
            &convention.for_variadic_arguments()
        } else {
            convention
        };
        let usage = self.target.place_arguments(rules, &scratch.signature, &mut scratch.places);
        if usage.stack_bytes != 0 && convention.order == Order::Packed {
            self.drop_packed_extensions(convention);
        }
        self.settle(usage, convention, site.convention)
    }

    /// Completes the `usage` of `scratch.signature`.
    #[inline]
    pub(super) fn settle(&mut self, usage: Usage, convention: &Convention, name: CallConv) -> Usage {
        if usage.stack_bytes != 0 && convention.only_registers {
            self.refuse(error!(Unsupported, "an argument for which `{}` has no register", name.name()));
        }
        convention.settle(usage, &self.scratch.signature)
    }

    /// Where the arguments of the call at hand go.
    pub fn argument_places(&self) -> &[Place] {
        &self.scratch.places
    }

    /// Stores the stack arguments of `call`, and makes the others operands of the coming instruction.
    pub fn pass_arguments(&mut self, call: &Inst) -> Usage {
        let usage = self.place_arguments(call);
        self.frame.outgoing = self.frame.outgoing.max(usage.stack_bytes);
        self.pass_all(call.span().start as usize + 1, Frame::OUTGOING);
        usage
    }

    /// An extension of a packed argument would overwrite the next.
    #[cold]
    fn drop_packed_extensions(&mut self, convention: &Convention) {
        let extensions = PassingFlags::ZERO_EXTEND | PassingFlags::SIGN_EXTEND;
        for ((_, passing), place) in self.scratch.signature.iter_mut().zip(&self.scratch.places) {
            if matches!(place, Place::Stack(_)) && convention.packs(*passing) {
                passing.flags = passing.flags.without(extensions);
            }
        }
    }

    /// Makes the parts of a `Return`'s result operands of the coming instruction.
    pub fn pass_results(&mut self, ret: &Inst) {
        let passing = self.header.result_passing;
        let (function, scratch) = (&*self.function, &mut *self.scratch);
        scratch.signature.clear();
        scratch.signature.extend(function.list(ret).iter().map(|&part| (function.ty(part), passing)));
        scratch.places.clear();
        self.target.place_results(self.convention, &scratch.signature, &mut scratch.places);
        self.pass_all(ret.span().start as usize, Frame::OUTGOING);
        if ret.span().is_empty()
            && let (Some(reg), Some(address)) = (self.convention.returned_address, self.struct_return())
        {
            self.pass(read_fixed(address, reg));
        }
        if let Some((address, reg)) = self.scratch.own_in_out {
            self.pass_word_at(address, reg);
        }
        // The epilogue must not restore a register that holds a result.
        if self.convention.preserved != self.mir.preserved {
            self.mir.callee_saved &= !self.result_units();
        }
    }

    pub(super) fn pass_word_at(&mut self, address: Value, reg: Reg) {
        let word = self.build_load(self.word(), address);
        self.pass(read_fixed(word, reg));
    }

    /// The registers among `scratch.places`.
    fn result_units(&self) -> Units {
        let classes = self.target.registers().classes;
        self.scratch.places.iter().zip(&self.scratch.signature).fold(0, |units, (&place, &(ty, _))| {
            match place {
                Place::Reg(reg) => {
                    units | reg.through(Reg(reg.0 + classes[self.target.class(ty).index()].width - 1))
                }
                _ => units,
            }
        })
    }

    /// Adds an operand to the coming call or return. Operands keep the order in which they are passed.
    #[inline]
    pub fn pass(&mut self, operand: Operand) {
        self.scratch.pending.push(operand);
    }

    pub(super) fn pass_all(&mut self, first: usize, area: u32) {
        for index in 0..self.scratch.places.len() {
            let (mut value, passing) = (self.function.lists[first + index], self.scratch.signature[index].1);
            if passing.flags.has(PassingFlags::ZERO_EXTEND | PassingFlags::SIGN_EXTEND)
                && self.ty(value).is_int()
            {
                value = self.extended_argument(value, passing.flags.has(PassingFlags::SIGN_EXTEND));
            }
            match self.scratch.places[index] {
                Place::Slot => self.pass(read_slot(value)),
                _ if self.function[value].op == Op::Undef && self.ty(value) != Type::I1 => {}
                Place::Reg(reg) => self.pass(read_fixed(value, reg)),
                Place::Stack(rest) if passing.flags.has(PassingFlags::BY_VALUE) => {
                    self.pass_bytes(value, passing, (Reg::NONE, 0), area, rest);
                }
                Place::Stack(offset) => {
                    let address = self.slot_address(area, offset as i32);
                    self.build_store(address, value);
                }
                Place::Words { first, count, rest } => {
                    self.pass_bytes(value, passing, (first, count), area, rest)
                }
                Place::Reference { reg, offset } => self.pass_reference(value, passing, reg, (area, offset)),
                Place::InOut(reg) => {
                    self.pass_word_at(value, reg);
                    self.scratch.in_out = Some((value, reg));
                }
            }
        }
    }

    #[cold]
    fn pass_reference(&mut self, value: Value, passing: Passing, reg: Reg, (area, offset): (u32, u32)) {
        let (ty, align) = (self.ty(value), 1 << passing.align_log2);
        let address = if !passing.flags.has(PassingFlags::BY_VALUE) {
            let size = ty.bytes().next_power_of_two();
            let slot = self.new_slot(size, size);
            let copy = self.slot_address(slot, 0);
            self.build_store(copy, value);
            copy
        } else if self.scratch.is_tail_call {
            value
        } else {
            let slot = self.new_slot(passing.size, align.max(self.frame.stack_align));
            let copy = self.slot_address(slot, 0);
            self.copy_bytes(copy, value, passing.size, align);
            copy
        };
        if reg != Reg::NONE {
            return self.pass(read_fixed(address, reg));
        }
        let place = self.slot_address(area, offset as i32);
        self.build_store(place, address);
    }

    /// An extension whose type says so too, since a stack argument is stored by its type.
    fn extended_argument(&mut self, value: Value, signed: bool) -> Value {
        let extended = self.extended(value, signed);
        if self.ty(extended).bits() >= 32 {
            return extended;
        }
        let wide = self.temporary(Type::I32);
        self.rename(wide, extended);
        wide
    }

    fn pass_bytes(
        &mut self,
        value: Value,
        passing: Passing,
        (first, count): (Reg, u8),
        area: u32,
        rest: u32,
    ) {
        let word = self.word();
        let in_registers = u32::from(count) * word.bytes();
        let by_value = passing.flags.has(PassingFlags::BY_VALUE);
        let size = if by_value { passing.size } else { self.ty(value).bytes() };
        if !by_value && self.moves_to_words(self.ty(value), count) {
            return self.pass_float_bits(value, first, count);
        }
        let (mut source, mut align) = (value, 1 << passing.align_log2);
        if !by_value || (count > 0 && (align < word.bytes() || size < in_registers)) {
            let slot = self.new_slot(size.next_multiple_of(word.bytes()), 8);
            source = self.slot_address(slot, 0);
            if by_value {
                self.copy_bytes(source, value, size, align)
            } else {
                self.build_store(source, value)
            }
            align = word.bytes();
        }
        if size > in_registers {
            let (to, from) = (self.slot_address(area, rest as i32), self.displaced(source, in_registers));
            self.copy_bytes(to, from, size - in_registers, align);
        }
        for index in 0..count.into() {
            let address = self.displaced(source, index * word.bytes());
            let part = self.build_load(word, address);
            self.pass(read_fixed(part, T::word_register(first, index)));
        }
    }

    /// Whether a value of type `ty` goes to and from `count` integer registers without passing through memory.
    fn moves_to_words(&self, ty: Type, count: u8) -> bool {
        let word = self.word();
        let query = Query { op: Op::ToWords, ty: word, from: ty, aux: 0, form: Form::NONE };
        matches!(ty, Type::F32 | Type::F64)
            && ty.bytes() == u32::from(count) * word.bytes()
            && (count == 1 || self.target.supports(query))
    }

    pub fn pass_float_bits(&mut self, float: Value, first: Reg, count: u8) {
        let word = self.word();
        let low = self.temporary(word);
        if count == 2 {
            self.add(Inst::binary(Op::Extra, word, low, Value(1)));
        }
        for index in 0..count.into() {
            let part = self.mention(Value(low.0 + index));
            self.pass(read_fixed(part, T::word_register(first, index)));
        }
        self.define(low, Inst::unary(if count == 2 { Op::ToWords } else { Op::Bitcast }, word, float));
    }

    /// An address for one load or store to fold. Where that cannot, it is computed here.
    pub fn displaced(&mut self, address: Value, offset: u32) -> Value {
        let inst = self.inst(address);
        match inst.op {
            _ if offset == 0 => address,
            Op::Slot => self.slot_address(inst.slot(), inst.bits() as i32 + offset as i32),
            _ => self.build(Inst::new(Op::Offset, inst.ty, [address, Value(0), Value(offset)])),
        }
    }

    pub(super) fn copy_bytes(&mut self, to: Value, from: Value, bytes: u32, align: u32) {
        let widest = align.min(self.word().bytes());
        if bytes > UNROLLED_COPIES * widest {
            return T::select_block_copy(self, to, from, bytes, widest);
        }
        let mut done = 0;
        while done < bytes {
            let chunk = 1 << widest.min(bytes - done).ilog2();
            let source = self.displaced(from, done);
            let part = self.build_load(Type::int(8 * chunk), source);
            let destination = self.displaced(to, done);
            self.build_store(destination, part);
            done += chunk;
        }
    }

    /// Adds the call `value`, with the operands passed so far and then one for each result.
    pub fn push_call(&mut self, inst: T::Instruction, value: Value, call: &Inst) {
        let (site, convention) = (self.call_site(call), self.convention_of(call));
        if call.ty != Type::VOID {
            self.receive_results(value, call, site, convention);
        }
        let traits = Traits::SIDE_EXIT.when(site.flags.has(CallFlags::INVOKE));
        if site.convention == CallConv::C && self.scratch.in_out.is_none() {
            self.push_preserving(inst, traits, self.mir.preserved);
        } else {
            self.push_unusual_call(inst, traits, call);
        }
        for index in 0..self.scratch.conversions.len() {
            let (result, place, incoming) = self.scratch.conversions[index];
            self.convert_incoming(result, place, incoming, Passing::default());
        }
        self.scratch.conversions.clear();
    }

    #[inline(never)]
    fn push_unusual_call(&mut self, inst: T::Instruction, traits: Traits, call: &Inst) {
        let (flags, convention) = (self.call_site(call).flags, self.convention_of(call));
        let (mut preserved, usual) = (convention.preserved, self.mir.preserved);
        if call.ty != Type::VOID && preserved != usual {
            preserved.units &= !self.result_units();
        }
        // The unwinder restores only what the C convention preserves.
        if flags.has(CallFlags::INVOKE) {
            preserved =
                Preserved { units: preserved.units & usual.units, bytes: preserved.bytes.min(usual.bytes) };
        }
        // After the callee's tail calls, the unwinder has no means to find the stack pointer of this call.
        if convention.resizes_arguments() && !flags.has(CallFlags::NO_UNWIND) {
            self.frame.has_frame_pointer = true;
            self.frame.resets_at_landing_pads |= flags.has(CallFlags::INVOKE);
        }
        let in_out = self.scratch.in_out.take().map(|(address, reg)| {
            let word = self.temporary(self.word());
            self.pass(write_fixed(word, reg));
            preserved.units &= !reg.unit();
            (address, word)
        });
        if preserved != usual {
            self.mir.unusual_calls.push((self.payloads.len() as u32, preserved));
        }
        self.push_preserving(inst, traits, preserved);
        if let Some((address, word)) = in_out {
            self.build_store(address, word);
        }
    }

    /// The units in which all that this function must preserve survives a call that has `preserved`.
    #[inline]
    pub(super) fn surviving(&self, preserved: Preserved) -> Units {
        if self.convention.preserved.bytes <= preserved.bytes {
            return preserved.units;
        }
        let classes = self.target.registers().classes.iter();
        let floats =
            classes.filter(|class| class.bank == Bank::Float).fold(0, |all, class| all | class.members);
        preserved.units & !floats
    }

    /// Adds a call of the selector's own, by the C convention, with the operands passed so far.
    pub fn push_helper_call(&mut self, inst: T::Instruction) {
        self.push_preserving(inst, Traits::NONE, self.mir.preserved);
    }

    /// The same, for a helper with a convention of its own.
    pub fn push_helper_call_preserving(&mut self, inst: T::Instruction, preserved: Preserved) {
        self.mir.unusual_calls.push((self.payloads.len() as u32, preserved));
        self.push_preserving(inst, Traits::NONE, preserved);
    }

    #[inline]
    fn push_preserving(&mut self, inst: T::Instruction, traits: Traits, preserved: Preserved) {
        self.frame.has_calls = true;
        self.frame.call_clobbers |= !self.surviving(preserved);
        self.push_pending(inst, traits | Traits::CALL);
    }

    fn receive_results(&mut self, value: Value, call: &Inst, site: CallSite, convention: &Convention) {
        let (function, scratch) = (&*self.function, &mut *self.scratch);
        scratch.signature.clear();
        scratch.signature.push((call.ty, site.result));
        scratch.signature.extend(function.extras(value).map(|extra| (function.ty(extra), site.result)));
        if scratch.signature.len() > 1 {
            let passings = &function.passings[site.passings as usize + call.span().len() - 1..];
            scratch.signature.iter_mut().zip(passings).for_each(|(part, &passing)| part.1 = passing);
        }
        scratch.places.clear();
        self.target.place_results(convention, &scratch.signature, &mut scratch.places);
        for index in 0..self.scratch.places.len() {
            let (result, place) = (Value(value.0 + index as u32), self.scratch.places[index]);
            match place {
                Place::Slot => self.pass(write_slot(result)),
                // A temporary of the selector's own is defined before anything names it.
                _ if !self.is_used(result) && self.function[value].op == Op::Call => {}
                Place::Reg(reg) if self.ty(result) != Type::I1 => self.pass(write_fixed(result, reg)),
                Place::Stack(_) => self.refuse(error!(Internal, "a result is placed on the stack")),
                _ => {
                    let mut pending = std::mem::take(&mut self.scratch.pending);
                    let incoming = self.receive_raw(place, &mut pending);
                    self.scratch.pending = pending;
                    self.scratch.conversions.push((result, place, incoming));
                }
            }
        }
    }

    /// Defines consecutive temporaries in the registers of `place`, and returns the first.
    pub(super) fn receive_raw(&mut self, place: Place, operands: &mut Vec<Operand>) -> Value {
        let incoming = Value::new(self.function.insts.len());
        match place {
            Place::Reg(reg) => operands.push(write_fixed(self.temporary(Type::I8), reg)),
            Place::Words { first, count, .. } => {
                for index in 0..count.into() {
                    operands.push(write_fixed(self.temporary(self.word()), T::word_register(first, index)));
                }
            }
            _ => {}
        }
        incoming
    }

    /// Defines `value` from what [`Select::receive_raw`] received.
    pub(super) fn convert_incoming(&mut self, value: Value, place: Place, incoming: Value, passing: Passing) {
        let Place::Words { first: _, count, rest } = place else {
            // Only the lowest bit of an i1 from other code is sure.
            return self.define(value, Inst::unary(Op::Trunc, Type::I1, incoming));
        };
        let (word, ty) = (self.word().bytes(), self.ty(value));
        let by_value = passing.flags.has(PassingFlags::BY_VALUE);
        let size = if by_value { passing.size } else { ty.bytes() };
        if !by_value && self.moves_to_words(ty, count) {
            let joined = Inst::binary(Op::FromWords, ty, incoming, Value(incoming.0 + 1));
            return self
                .define(value, if count == 2 { joined } else { Inst::unary(Op::Bitcast, ty, incoming) });
        }
        let slot = self.new_slot(size.next_multiple_of(word), 8.max(1 << passing.align_log2));
        for index in 0..u32::from(count) {
            let address = self.slot_address(slot, (index * word) as i32);
            self.build_store(address, Value(incoming.0 + index));
        }
        let in_registers = u32::from(count) * word;
        if size > in_registers {
            let (to, from) = (
                self.slot_address(slot, in_registers as i32),
                self.slot_address(Frame::INCOMING, rest as i32),
            );
            self.copy_bytes(to, from, size - in_registers, word);
        }
        let address = self.slot_address(slot, 0);
        if by_value {
            self.rename(value, address)
        } else {
            self.define(value, self.access(Inst::unary(Op::Load, ty, address), ty))
        }
    }

    /// Adds a `SetJump`, with the operands passed so far. A jump back to it restores only the stack and frame
    /// pointers, so no value may stay in another register, and the function saves them all.
    pub fn push_set_jump(&mut self, inst: T::Instruction) {
        self.frame.has_frame_pointer = true;
        self.push_helper_call(inst);
        let classes = self.target.registers().classes.iter();
        let all = classes.fold(0, |units, class| units | (class.members * ((1 << class.width) - 1)));
        self.clobber(all & !self.target.fixed_registers());
    }

    /// What the calls selected so far preserve, if they do not follow the C convention in that.
    pub fn unusual_preservations(&self) -> impl Iterator<Item = crate::machine::Preserved> {
        self.mir.unusual_calls.iter().map(|call| call.1)
    }

    /// Adds a return or a tail call, with the operands passed so far.
    pub fn push_exit(&mut self, inst: T::Instruction) {
        self.push_pending(inst, Traits::RETURNS);
    }

    /// Adds an instruction with the operands passed so far.
    pub fn push_pending(&mut self, inst: T::Instruction, traits: Traits) {
        let mut operands = std::mem::take(&mut self.scratch.pending);
        self.push_with(inst, traits | Traits::DEMANDING, &operands);
        operands.clear();
        self.scratch.pending = operands;
    }
}
