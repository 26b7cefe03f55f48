//! Atomic operations that a target lacks: on integers, as pairs of words, by compare-and-exchange loops on the
//! value or on the word around it, or through libatomic.

use super::Rewriter;
use super::memory::Place;
use super::rules::query;
use crate::ir::{Combine, Flags, Inst, IntCond, Op, Ordering, Type, Value};
use crate::machine::Query;

/// C's `memory_order_seq_cst`. Beside the cost of a call, a weaker order gains nothing.
const SEQUENTIAL: u64 = 5;

/// A byte or two within an aligned i32.
struct Field {
    ty: Type,
    word: Place,
    shift: Value,
    /// Ones in the rest of the word.
    others: Value,
}

impl Rewriter<'_> {
    /// Whether instructions, and not libatomic, access this many bits. All operations on one object must agree.
    fn is_lock_free(&mut self, inst: &Inst, int: Type) -> bool {
        inst.align() >= u64::from(int.bytes())
            && (self.rules.holds(int) || int == self.double_word() && self.has(Op::CmpXchgPair, self.word))
    }

    /// The integer that has the size of `ty` in memory.
    fn atomic_int(&self, ty: Type) -> Type {
        Type::int(8 * ty.bytes().next_power_of_two().min(Type::MAX_BITS / 8))
    }

    fn atomic_bits(&mut self, value: Value) -> Value {
        let ty = self.ty(value);
        let bits = self.bitcast(Type::int(ty.total_bits()), value);
        self.cast(Op::ZExt, self.atomic_int(ty), bits)
    }

    fn atomic_value(&mut self, ty: Type, bits: Value) -> Value {
        let bits = self.cast(Op::Trunc, Type::int(ty.total_bits()), bits);
        self.bitcast(ty, bits)
    }

    pub(super) fn legalize_atomic(&mut self, inst: Inst) -> Value {
        let ty = if inst.op == Op::AtomicLoad { inst.ty } else { self.ty(inst.stored()) };
        if ty.is_aggregate() || ty.total_bits() > Type::MAX_BITS / 2 {
            return self.refuse(inst);
        }
        let int = self.atomic_int(ty);
        match inst.op {
            Op::AtomicLoad => {
                let bits = self.atomic_load(Inst { ty: int, ..inst });
                self.atomic_value(ty, bits)
            }
            Op::AtomicStore => {
                let bits = self.atomic_bits(inst.stored());
                self.atomic_store(inst.with_inputs([inst.address(), bits]));
                Value::NONE
            }
            _ if inst.combine() == Combine::Exchange && ty != int => {
                let bits = self.atomic_bits(inst.stored());
                let old = self.emit(Inst { ty: int, ..inst.with_inputs([inst.address(), bits]) });
                self.atomic_value(ty, old)
            }
            _ => self.try_other_update(inst).unwrap_or_else(|| self.update_by_loop(inst)),
        }
    }

    fn atomic_load(&mut self, inst: Inst) -> Value {
        if !self.is_lock_free(&inst, inst.ty) {
            let result = self.spill_place(inst.ty);
            self.call_libatomic("__atomic_load", Type::VOID, &inst, inst.ty, &[result.address]);
            self.load(inst.ty, result)
        } else if self.rules.holds(inst.ty) {
            self.push(inst)
        } else if self.has(Op::AtomicLoadPair, self.word) {
            let low =
                self.push_with_extras(Inst { op: Op::AtomicLoadPair, ty: self.word, ..inst }, &[self.word]);
            self.double_word_result(low)
        } else {
            let zero = self.zero(inst.ty);
            self.compare_exchange(inst, zero, zero).0
        }
    }

    fn atomic_store(&mut self, inst: Inst) {
        let (address, value) = (inst.address(), inst.stored());
        let ty = self.ty(value);
        if !self.is_lock_free(&inst, ty) {
            let source = self.spill(value);
            self.call_libatomic("__atomic_store", Type::VOID, &inst, ty, &[source.address]);
        } else if self.rules.holds(ty) {
            self.push(inst);
        } else if self.has(Op::AtomicStorePair, self.word) {
            let [low, high] = self.words(value);
            self.push(Inst { op: Op::AtomicStorePair, ..inst.with_inputs([address, low, high]) });
        } else {
            let exchange = inst.with_inputs([address, value, Value(Combine::Exchange as u32)]);
            self.update_by_loop(Inst { op: Op::AtomicRmw, ty, ..exchange });
        }
    }

    /// An `AtomicRmw` in another form that the target has.
    fn try_other_update(&mut self, inst: Inst) -> Option<Value> {
        let asked = query(self.f, &inst);
        if inst.align() < u64::from(inst.ty.bytes()) {
            return None;
        }
        if inst.combine() == Combine::Sub && self.supports(Query { aux: Combine::Add as u8, ..asked }) {
            let negated = self.negate(inst.stored());
            return Some(self.push(inst.with_inputs([inst.address(), negated, Value(Combine::Add as u32)])));
        }
        None
    }

    fn update_by_loop(&mut self, inst: Inst) -> Value {
        let (ty, int) = (inst.ty, self.atomic_int(inst.ty));
        let field = self.field_of(&inst, int);
        let (place, unit) = field.as_ref().map_or((Place::of(&inst), int), |field| (field.word, Type::I32));
        // A torn or stale first guess only costs a round.
        let guess = self.load(unit, place);
        let open = self.start_loop([guess]);
        let [expected] = open.variables;
        let bits = field.as_ref().map_or(expected, |field| self.read_field(field, expected));
        let old = self.atomic_value(ty, bits);
        let new = self.combine(inst.combine(), old, inst.stored(), Flags::NONE);
        let mut new = self.atomic_bits(new);
        if let Some(field) = &field {
            let others = self.binary(Op::And, expected, field.others);
            new = self.write_field(field, others, new);
        }
        let access = Inst { flags: inst.flags, ..place.access(Op::CmpXchg, unit, expected, new) };
        let (seen, done) = self.compare_exchange(access, expected, new);
        let repeat = self.not(done);
        self.end_loop(open, repeat, [seen]);
        old
    }

    /// The old value and the success of a `CmpXchg` with the address, alignment and ordering of `inst`.
    pub(super) fn compare_exchange(&mut self, inst: Inst, expected: Value, new: Value) -> (Value, Value) {
        let (ty, address) = (self.ty(expected), inst.address());
        let (expected, new) = (self.atomic_bits(expected), self.atomic_bits(new));
        let int = self.ty(expected);
        let (old, done) = if !self.is_lock_free(&inst, int) {
            let (seen, new) = (self.spill(expected), self.spill(new));
            let buffers = [seen.address, new.address];
            let done = self.call_libatomic("__atomic_compare_exchange", Type::I1, &inst, int, &buffers);
            (self.load(int, seen), done)
        } else if let Some(field) = self.field_of(&inst, int) {
            self.compare_exchange_field(inst, &field, expected, new)
        } else if self.rules.holds(int) {
            let exchange = Inst { op: Op::CmpXchg, ty: int, ..inst.with_inputs([address, expected, new]) };
            let old = self.push_with_extras(exchange, &[Type::I1]);
            (old, Value(old.0 + 1))
        } else {
            let ([expected_low, expected_high], [new_low, new_high]) =
                (self.words(expected), self.words(new));
            let operands = self.list(&[address, expected_low, expected_high, new_low, new_high]);
            let pair =
                Inst::listing(Op::CmpXchgPair, self.word, operands).aux(inst.align_log2()).flags(inst.flags);
            let low = self.push_with_extras(pair, &[self.word, Type::I1]);
            (self.double_word_result(low), Value(low.0 + 2))
        };
        (self.atomic_value(ty, old), done)
    }

    /// Tries again for as long as only the rest of the word was in the way.
    fn compare_exchange_field(
        &mut self,
        inst: Inst,
        field: &Field,
        expected: Value,
        new: Value,
    ) -> (Value, Value) {
        let guess = self.load(Type::I32, field.word);
        let guess = self.binary(Op::And, guess, field.others);
        let open = self.start_loop([guess]);
        let [others] = open.variables;
        let (expected, new) =
            (self.write_field(field, others, expected), self.write_field(field, others, new));
        let access = Inst { flags: inst.flags, ..field.word.access(Op::CmpXchg, Type::I32, expected, new) };
        let (seen, done) = self.compare_exchange(access, expected, new);
        let seen_others = self.binary(Op::And, seen, field.others);
        let repeat = self.icmp(IntCond::Ne, seen_others, others);
        self.end_loop(open, repeat, [seen_others]);
        (self.read_field(field, seen), done)
    }

    /// The word around what `inst` accesses, if the target cannot exchange a `ty` by itself.
    fn field_of(&mut self, inst: &Inst, ty: Type) -> Option<Field> {
        if ty.bits() >= 32 || !self.is_lock_free(inst, ty) || self.has(Op::CmpXchg, ty) {
            return None;
        }
        let address = self.with_constant(Op::And, inst.address(), !3u64);
        let byte = self.with_constant(Op::And, inst.address(), 3u32);
        let byte = self.cast(Op::Trunc, Type::I32, byte);
        let (shift, ones) = (self.with_constant(Op::Shl, byte, 3u32), self.constant(Type::I32, ty.mask()));
        let inside = self.binary(Op::Shl, ones, shift);
        Some(Field { ty, word: Place::at(address, 2), shift, others: self.not(inside) })
    }

    fn read_field(&mut self, field: &Field, word: Value) -> Value {
        let shifted = self.binary(Op::LShr, word, field.shift);
        self.cast(Op::Trunc, field.ty, shifted)
    }

    fn write_field(&mut self, field: &Field, others: Value, value: Value) -> Value {
        let extended = self.cast(Op::ZExt, Type::I32, value);
        let shifted = self.binary(Op::Shl, extended, field.shift);
        self.binary(Op::Or, others, shifted)
    }

    fn spill_place(&mut self, ty: Type) -> Place {
        let align_log2 = self.module.types.align(ty).ilog2() as u8;
        Place::at(self.new_slot(ty.bytes().into(), align_log2), align_log2)
    }

    fn spill(&mut self, value: Value) -> Place {
        let place = self.spill_place(self.ty(value));
        self.store(place, value);
        place
    }

    /// Calls one of the functions for any size, which take an ordering for each of their `buffers`.
    fn call_libatomic(
        &mut self,
        name: &'static str,
        result: Type,
        inst: &Inst,
        ty: Type,
        buffers: &[Value],
    ) -> Value {
        let order =
            self.constant(Type::I32, if inst.ordering() == Ordering::Relaxed { 0 } else { SEQUENTIAL });
        let mut arguments = [order; 6];
        arguments[..2].copy_from_slice(&[self.constant(self.word, ty.bytes().into()), inst.address()]);
        arguments[2..][..buffers.len()].copy_from_slice(buffers);
        self.call_helper(name, result, &arguments[..2 + 2 * buffers.len()])
    }
}
