//! Loads and stores of any type and alignment, which touch exactly the stored bytes; bulk memory; `va_list`s.

use super::rules::has_pointer_va_list;
use super::{Repr, Rewriter};
use crate::ir::{Flags, Inst, IntCond, Op, Type, Value};

/// Where and how memory is accessed.
#[derive(Clone, Copy)]
pub struct Place {
    pub address: Value,
    pub align_log2: u8,
    pub flags: Flags,
}

impl Place {
    /// That of a memory operation.
    pub fn of(inst: &Inst) -> Self {
        Self {
            address: inst.address(),
            align_log2: inst.align_log2(),
            flags: Flags::VOLATILE.when(inst.flags.has(Flags::VOLATILE)),
        }
    }

    pub fn at(address: Value, align_log2: u8) -> Self {
        Self { address, align_log2, flags: Flags::NONE }
    }

    /// An operation on this place, with the further arguments `b` and `c`.
    pub fn access(self, op: Op, ty: Type, b: Value, c: Value) -> Inst {
        Inst::new(op, ty, [self.address, b, c]).aux(self.align_log2).flags(self.flags)
    }
}

impl Rewriter<'_> {
    /// The place `offset` bytes further on.
    pub(super) fn advance(&mut self, place: Place, offset: impl Into<u64>) -> Place {
        let offset = offset.into();
        if offset == 0 {
            return place;
        }
        let source = self.f[place.address];
        let displacement = |base: i32| i32::try_from(offset).ok()?.checked_add(base);
        let address = match source.op {
            Op::Offset if let Some(sum) = displacement(source.displacement()) => {
                self.push(source.with_displacement(sum))
            }
            _ if let Some(sum) = displacement(0) => self.push(Inst::offset(source.ty, place.address, sum)),
            _ => self.with_constant(Op::Add, place.address, offset),
        };
        Place { address, align_log2: place.align_log2.min(offset.trailing_zeros() as u8), ..place }
    }

    pub(super) fn load(&mut self, ty: Type, place: Place) -> Value {
        self.emit(Inst::load(ty, place.address, place.align_log2).flags(place.flags))
    }

    pub(super) fn store(&mut self, place: Place, value: Value) {
        if self.f[value].op != Op::Undef || place.flags.has(Flags::VOLATILE) {
            self.emit(Inst::store(place.address, value, place.align_log2).flags(place.flags));
        }
    }

    pub(super) fn load_at(&mut self, ty: Type, place: Place, offset: impl Into<u64>) -> Value {
        let place = self.advance(place, offset);
        self.load(ty, place)
    }

    pub(super) fn store_at(&mut self, place: Place, offset: impl Into<u64>, value: Value) {
        let place = self.advance(place, offset);
        self.store(place, value);
    }

    /// Where part `index` of an aggregate, or of a vector of whole bytes, lies.
    fn part_offset(&self, ty: Type, index: u32) -> u64 {
        if ty.is_aggregate() { self.member(ty, index).1 } else { (index * ty.scalar().bytes()).into() }
    }

    /// The bytes in the first of two pieces of an integer that cannot be accessed at once.
    fn first_piece(ty: Type) -> u32 {
        ty.bytes().next_power_of_two() / 2
    }

    /// Whether limb `index` of a volatile integer and the next one take a single access, as devices expect.
    fn starts_pair(&mut self, op: Op, ty: Type, place: Place, index: u32) -> bool {
        place.flags.has(Flags::VOLATILE)
            && (index + 2) * self.word.bits() <= ty.bits()
            && 1 << place.align_log2 >= u64::from(self.word.bytes())
            && self.has(op, self.word)
    }

    pub(super) fn legalize_load(&mut self, inst: Inst) -> Value {
        let (ty, place, word) = (inst.ty, Place::of(&inst), self.word);
        match self.repr(ty) {
            Repr::Chunks(_) => self.load_chunks(ty, place),
            repr if repr == Repr::Aggregate || repr == Repr::Lanes && ty.bits().is_multiple_of(8) => self
                .map_parts(ty, |this, index| {
                    this.load_at(this.part_type(ty, index), place, this.part_offset(ty, index))
                }),
            _ if !ty.is_int() => {
                if ty.total_bits() > Type::MAX_BITS {
                    return self.refuse(inst);
                }
                let bits = self.load(Type::int(ty.total_bits()), place);
                self.bitcast(ty, bits)
            }
            _ if ty.bits() > word.bits() => {
                let mut high = None;
                let limbs =
                    self.map_parts(Type::int(ty.bits().next_multiple_of(word.bits())), |this, index| {
                        if let Some(high) = high.take() {
                            return high;
                        } else if this.starts_pair(Op::LoadPair, ty, place, index) {
                            let place = this.advance(place, index * word.bytes());
                            let pair = place.access(Op::LoadPair, word, Value(0), Value(0));
                            let low = this.push_with_extras(pair, &[word]);
                            high = Some(Value(low.0 + 1));
                            return low;
                        }
                        let piece = Type::int(word.bits().min(ty.bits() - index * word.bits()));
                        let limb = this.load_at(Type::int(8 * piece.bytes()), place, index * word.bytes());
                        this.resize_loosely(word, limb)
                    });
                self.cast(Op::Trunc, ty, limbs)
            }
            _ if !ty.bits().is_multiple_of(8) => {
                let bytes = self.load(Type::int(8 * ty.bytes()), place);
                self.cast(Op::Trunc, ty, bytes)
            }
            _ => {
                let (first, container) = (Self::first_piece(ty), self.part_type(ty, 0));
                let low = self.load(Type::int(8 * first), place);
                let high = self.load_at(Type::int(ty.bits() - 8 * first), place, first);
                let (low, high) = (self.cast(Op::ZExt, container, low), self.cast(Op::ZExt, container, high));
                let both = self.merge_bits(low, high, 8 * first);
                self.cast(Op::Trunc, ty, both)
            }
        }
    }

    pub(super) fn legalize_store(&mut self, inst: Inst) -> Value {
        let (value, place, word) = (inst.stored(), Place::of(&inst), self.word);
        let ty = self.ty(value);
        match self.repr(ty) {
            _ if self.is_zero(value) && self.has_many_parts(ty) && place.flags == Flags::NONE => {
                self.clear(place, ty)
            }
            Repr::Chunks(_) => self.store_chunks(place, value),
            repr if repr == Repr::Aggregate || repr == Repr::Lanes && ty.bits().is_multiple_of(8) => {
                for index in 0..self.part_count(ty) {
                    let part = self.part(value, index);
                    self.store_at(place, self.part_offset(ty, index), part);
                }
            }
            _ if !ty.is_int() => {
                if ty.total_bits() > Type::MAX_BITS {
                    return self.refuse(inst);
                }
                let bits = self.bitcast(Type::int(ty.total_bits()), value);
                self.store(place, bits);
            }
            _ if !ty.bits().is_multiple_of(8) => {
                let bytes = self.cast(Op::ZExt, Type::int(8 * ty.bytes()), value);
                self.store(place, bytes);
            }
            _ if ty.bits() > word.bits() => {
                let limbs = self.resize_loosely(Type::int(ty.bits().next_multiple_of(word.bits())), value);
                let mut indices = 0..ty.bits().div_ceil(word.bits());
                while let Some(index) = indices.next() {
                    let limb = self.part(limbs, index);
                    if self.starts_pair(Op::StorePair, ty, place, index) {
                        let (place, high) =
                            (self.advance(place, index * word.bytes()), self.part(limbs, index + 1));
                        self.push(place.access(Op::StorePair, Type::VOID, limb, high));
                        indices.next();
                        continue;
                    }
                    let piece_type = Type::int(word.bits().min(ty.bits() - index * word.bits()));
                    let piece = self.cast(Op::Trunc, piece_type, limb);
                    self.store_at(place, index * word.bytes(), piece);
                }
            }
            _ => {
                let (first, container) = (Self::first_piece(ty), self.part(value, 0));
                let low = self.cast(Op::Trunc, Type::int(8 * first), container);
                self.store(place, low);
                let high = self.with_constant(Op::LShr, container, 8 * first);
                let high = self.cast(Op::Trunc, Type::int(ty.bits() - 8 * first), high);
                self.store_at(place, first, high);
            }
        }
        Value::NONE
    }

    /// Stores the zero of type `ty` by a loop over words, so that the code does not grow with the type.
    fn clear(&mut self, place: Place, ty: Type) {
        let size = if ty.is_aggregate() { self.module.types.size(ty) } else { ty.bytes().into() };
        let step = self.word.bytes();
        let rest = size % u64::from(step);
        if size > rest {
            let (start, zero) = (self.zero(self.pointer), self.zero(self.word));
            let open = self.start_loop([start]);
            let [offset] = open.variables;
            let address = self.binary(Op::Add, place.address, offset);
            self.store(Place::at(address, place.align_log2.min(step.ilog2() as u8)), zero);
            let next = self.with_constant(Op::Add, offset, step);
            let repeat = self.icmp_with(IntCond::Ne, next, size - rest);
            self.end_loop(open, repeat, [next]);
        }
        if rest != 0 {
            let zero = self.zero(Type::int(8 * rest as u32));
            self.store_at(place, size - rest, zero);
        }
    }

    pub(super) fn legalize_bulk_memory(&mut self, inst: Inst) -> Value {
        let [to, from, len] = inst.inputs();
        let len = self.resize(self.pointer, len, false);
        if self.is_zero(len) || self.try_emit(inst.with_inputs([to, from, len])).is_some() {
            return Value::NONE;
        }
        if inst.flags.has(Flags::INLINE) && inst.op != Op::MemMove {
            return self.fill_by_loop(inst, len);
        }
        let (name, from) = match inst.op {
            Op::MemCopy => ("memcpy", from),
            Op::MemMove => ("memmove", from),
            _ => ("memset", self.cast(Op::ZExt, Type::I32, from)),
        };
        self.call_helper(name, Type::VOID, &[to, from, len])
    }

    /// A `MemCopy` or `MemSet` a byte at a time.
    fn fill_by_loop(&mut self, inst: Inst, len: Value) -> Value {
        // The loop runs at least once, so with no byte to move it works on a spare one.
        let (spare, is_empty) = (self.new_slot(1, 0), self.icmp_with(IntCond::Eq, len, 0));
        let to = self.select(is_empty, spare, inst.address());
        let from =
            if inst.op == Op::MemCopy { self.select(is_empty, spare, inst.source()) } else { inst.source() };
        let zero = self.zero(self.pointer);
        let open = self.start_loop([zero]);
        let [index] = open.variables;
        let byte_of = |this: &mut Self, base| Place {
            address: this.binary(Op::Add, base, index),
            align_log2: 0,
            ..Place::of(&inst)
        };
        let mut byte = from;
        if inst.op == Op::MemCopy {
            let place = byte_of(self, from);
            byte = self.load(Type::I8, place);
        }
        let place = byte_of(self, to);
        self.store(place, byte);
        let next = self.with_constant(Op::Add, index, 1u32);
        let repeat = self.icmp(IntCond::Ult, next, len);
        self.end_loop(open, repeat, [next]);
        Value::NONE
    }

    pub(super) fn pointer_place(&self, address: Value) -> Place {
        Place::at(address, self.pointer.bytes().ilog2() as u8)
    }

    fn va_list_bytes(&self) -> u32 {
        let is_pointer = has_pointer_va_list(self.f, self.module, self.target);
        if is_pointer { self.pointer.bytes() } else { self.rules.machine().va_list_bytes }
    }

    pub(super) fn legalize_va_copy(&mut self, inst: Inst) -> Value {
        let list = self.load(Type::int(8 * self.va_list_bytes()), self.pointer_place(inst.source()));
        self.store(self.pointer_place(inst.address()), list);
        Value::NONE
    }

    pub(super) fn legalize_va_arg(&mut self, inst: Inst) -> Value {
        let (ty, machine, types) = (inst.ty, *self.rules.machine(), &self.module.types);
        let slot = self.word.bytes();
        if self.va_list_bytes() != self.pointer.bytes() {
            if !ty.is_int() || ty.bits() >= self.word.bits() {
                return self.refuse(inst);
            }
            let word = self.emit(Inst { ty: self.word, ..inst });
            return self.cast(Op::Trunc, ty, word);
        }
        let order = self.target.conventions().of_function(&self.module.functions[self.f.index]).order;
        if order == crate::machine::Order::Packed && ty.is_float() && ty.bits() < 64 {
            let double = self.emit(Inst { ty: Type::F64, ..inst });
            return self.cast(Op::FpTrunc, ty, double);
        }
        let list = self.pointer_place(inst.address());
        let align = types.align(ty).min(machine.va_arg_align).max(slot);
        let mut address = self.load(self.pointer, list);
        if align > slot {
            let beyond = self.with_constant(Op::Add, address, align - 1);
            address = self.with_constant(Op::And, beyond, !u64::from(align - 1));
        }
        let next = self.with_constant(Op::Add, address, types.size(ty).next_multiple_of(slot.into()));
        self.store(list, next);
        self.load(ty, Place::at(address, align.ilog2() as u8))
    }
}
