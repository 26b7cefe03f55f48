//! Shorthand for making instructions, constants, lists, loops and stack slots. Unless a method says otherwise
//! it takes any types, vectors too, and what it schedules is legal.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::Rewriter;
use crate::ir::{
    Block, Combine, Edge, Flags, FloatCond, Inst, IntCond, Math, Op, Operands, Slot, Type, Value,
};
use crate::machine::{Form, Query};
use crate::support::Span;

/// Stack memory that a rule uses and is done with at once. A rule may use another rule's kind meanwhile.
#[derive(Clone, Copy)]
pub enum Scratch {
    Bitcast,
    Lanes,
}

/// More than this would have some targets realign their frames.
pub const SCRATCH_ALIGN_LOG2: u8 = 3;

/// A loop whose body is being emitted. It runs at least once.
pub struct Loop<const N: usize> {
    header: Block,
    initial: [Value; N],
    pub variables: [Value; N],
}

// Rules call these from some thousand places, so copies of them would be a large part of the library.
impl Rewriter<'_> {
    #[inline]
    pub(super) fn ty(&self, value: Value) -> Type {
        self.f.ty(value)
    }

    /// Schedules an instruction that is known to be legal.
    #[inline(never)]
    pub(super) fn push(&mut self, inst: Inst) -> Value {
        let value = self.f.add(Inst { block: self.block, location: self.location, uses: 0, ..inst });
        self.buffers.schedule.push(value);
        value
    }

    /// As [`Self::push`], unless a rule has just made the same value in this block.
    #[inline(never)]
    pub(super) fn push_once(&mut self, inst: Inst) -> Value {
        if !inst.op.is_pure() {
            return self.push(inst);
        }
        if self.is_constrained && super::constrained::may_raise(inst.op) {
            return self.pin(inst);
        }
        if inst.ty.is_vector() {
            return self.push_vector_once(inst);
        }
        let [first, second, _] = inst.inputs();
        let entry = (first.index() + 3 * second.index() + 7 * inst.op as usize) % self.recent.len();
        let key = |inst: &Inst| (inst.op, inst.inputs(), inst.aux, inst.flags, inst.ty);
        let known = self.f.insts.get(self.recent[entry].index());
        if !known.is_some_and(|known| key(known) == key(&inst) && known.block == self.block) {
            self.recent[entry] = self.push(inst);
        }
        self.recent[entry]
    }

    /// Vectors are remembered for a whole block, as the channels of an interleaved access share many steps.
    fn push_vector_once(&mut self, inst: Inst) -> Value {
        let key = |inst: &Inst| {
            let (inputs, mask) = match inst.inputs() {
                // Each shuffle of one vector has an undefined operand of its own.
                [a, b, _] if inst.op == Op::Shuffle => {
                    ([a, if self.f[b].op == Op::Undef { a } else { b }, Value::NONE], self.f.mask(inst))
                }
                inputs => (inputs, &[][..]),
            };
            (inst.op as usize, inputs, inst.aux, inst.ty, mask)
        };
        let hash = FxBuildHasher.hash_one(key(&inst));
        let is_same = |known: &Inst| key(known) == key(&inst) && known.flags == inst.flags;
        match self.buffers.made_vectors.get(&hash) {
            Some(&known) if is_same(&self.f[known]) && self.f[known].block == self.block => known,
            _ => {
                let value = self.push(inst);
                self.buffers.made_vectors.insert(hash, value);
                value
            }
        }
    }

    /// As [`Self::push`], with further results of these types.
    #[inline(never)]
    pub(super) fn push_with_extras(&mut self, inst: Inst, extras: &[Type]) -> Value {
        let value = self.push(inst);
        for &ty in extras {
            self.add_extra(value, ty);
        }
        value
    }

    /// Gives `value`, after which only `Extra`s were made, one more result.
    pub(super) fn add_extra(&mut self, value: Value, ty: Type) -> Value {
        let number = Value::new(self.f.insts.len() - value.index());
        self.f.add(Inst::binary(Op::Extra, ty, value, number))
    }

    #[inline(never)]
    pub(super) fn supports(&mut self, query: Query) -> bool {
        self.rules.supports(query, self.target)
    }

    /// Whether the target has `op` from `from` to `ty`.
    #[inline(never)]
    pub(super) fn converts(&mut self, op: Op, ty: Type, from: Type) -> bool {
        self.supports(Query { op, ty, from, aux: 0, form: Form::NONE })
    }

    /// Whether the target has `op` on `ty`.
    #[inline(never)]
    pub(super) fn has(&mut self, op: Op, ty: Type) -> bool {
        self.converts(op, ty, ty)
    }

    #[inline(never)]
    pub(super) fn list(&mut self, items: &[Value]) -> Span {
        Span::append(&mut self.f.lists, items.iter().copied())
    }

    #[inline]
    pub(super) fn item(&self, list: Span, index: u32) -> Value {
        debug_assert!((index as usize) < list.len());
        self.f.resolve(self.f.lists[(list.start + index) as usize])
    }

    pub(super) fn set_item(&mut self, list: Span, index: u32, value: Value) {
        self.f.lists[(list.start + index) as usize] = value;
    }

    /// The list of what `make` gives for `0..count`. It may make lists of its own.
    #[inline]
    pub(super) fn collect(&mut self, count: u32, mut make: impl FnMut(&mut Self, u32) -> Value) -> Span {
        self.try_collect(count, |this, index| Some(make(this, index))).unwrap_or_default()
    }

    #[inline]
    pub(super) fn try_collect(
        &mut self,
        count: u32,
        mut make: impl FnMut(&mut Self, u32) -> Option<Value>,
    ) -> Option<Span> {
        self.fill_list(count, &mut make)
    }

    #[inline(never)]
    fn fill_list(
        &mut self,
        count: u32,
        make: &mut dyn FnMut(&mut Self, u32) -> Option<Value>,
    ) -> Option<Span> {
        let list = Span::append(&mut self.f.lists, std::iter::repeat_n(Value(0), count as usize));
        for index in 0..count {
            let value = make(self, index)?;
            self.set_item(list, index, value);
        }
        Some(list)
    }

    /// `inst` with the result type `ty`, and with what `change` makes of each operand.
    pub(super) fn map_operands(
        &mut self,
        inst: Inst,
        ty: Type,
        mut change: impl FnMut(&mut Self, Value) -> Value,
    ) -> Inst {
        self.change_operands(inst, ty, &mut change)
    }

    #[inline(never)]
    fn change_operands(
        &mut self,
        inst: Inst,
        ty: Type,
        change: &mut dyn FnMut(&mut Self, Value) -> Value,
    ) -> Inst {
        let old = inst.inputs();
        let mut new = old;
        if inst.op.operands() == Operands::List {
            let list = inst.span();
            let list = self.collect(list.len() as u32, |this, index| change(this, this.item(list, index)));
            new = [old[0], Value(list.start), Value(list.end)];
        } else {
            for index in 0..inst.op.operands() as usize {
                // A rotate must stay one.
                let repeats = index > 0 && old[index] == old[index - 1];
                new[index] = if repeats { new[index - 1] } else { change(self, old[index]) };
            }
        }
        Inst { ty, ..inst.with_inputs(new) }
    }

    #[inline(never)]
    pub(super) fn undef(&mut self, ty: Type) -> Value {
        self.f.add(Inst::nullary(Op::Undef, ty))
    }

    #[inline(never)]
    pub(super) fn zero(&mut self, ty: Type) -> Value {
        self.f.constant(ty, 0)
    }

    /// The constant with these low bits in each lane.
    #[inline(never)]
    pub(super) fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let scalar = self.f.constant(ty.scalar(), bits);
        self.splat(ty, scalar)
    }

    /// The constant that has, in each lane, the 64-bit words that `word` gives.
    pub(super) fn constant_from(&mut self, ty: Type, word: impl Fn(u32) -> u64) -> Value {
        let bits = ty.bits();
        if bits <= 64 {
            return self.constant(ty, word(0));
        }
        let words = (0..bits.div_ceil(64)).map(|index| word(index) & Type::int(bits - index * 64).mask());
        let words = Span::append(&mut self.f.words, words);
        let scalar = self.f.add(Inst::listing(Op::WideConst, ty.scalar(), words));
        self.splat(ty, scalar)
    }

    #[inline(never)]
    pub(super) fn constant_128(&mut self, ty: Type, bits: u128) -> Value {
        self.constant_from(ty, |index| bits.unbounded_shr(64 * index) as u64)
    }

    /// The constant whose lanes have just these bits set.
    #[inline(never)]
    pub(super) fn bit_range(&mut self, ty: Type, bits: std::ops::Range<u32>) -> Value {
        let below = |limit: u32, index: u32| !u64::MAX.unbounded_shl(limit.saturating_sub(64 * index));
        self.constant_from(ty, |index| below(bits.end, index) & !below(bits.start, index))
    }

    #[inline(never)]
    pub(super) fn all_ones(&mut self, ty: Type) -> Value {
        self.bit_range(ty, 0..ty.bits())
    }

    #[inline(never)]
    pub(super) fn sign_bit(&mut self, ty: Type) -> Value {
        self.bit_range(ty, ty.bits() - 1..ty.bits())
    }

    #[inline(never)]
    pub(super) fn unary(&mut self, op: Op, a: Value) -> Value {
        self.emit(Inst::unary(op, self.ty(a), a))
    }

    #[inline(never)]
    pub(super) fn binary(&mut self, op: Op, a: Value, b: Value) -> Value {
        self.emit(Inst::binary(op, self.ty(a), a, b))
    }

    /// `op` of `a` and a constant.
    pub(super) fn with_constant(&mut self, op: Op, a: Value, bits: impl Into<u64>) -> Value {
        let b = self.constant(self.ty(a), bits.into());
        self.binary(op, a, b)
    }

    #[inline(never)]
    pub(super) fn funnel(&mut self, op: Op, high: Value, low: Value, count: Value) -> Value {
        self.emit(Inst::new(op, self.ty(high), [high, low, count]))
    }

    #[inline(never)]
    pub(super) fn not(&mut self, a: Value) -> Value {
        let ones = self.all_ones(self.ty(a));
        self.binary(Op::Xor, a, ones)
    }

    #[inline(never)]
    pub(super) fn negate(&mut self, a: Value) -> Value {
        let zero = self.zero(self.ty(a));
        self.binary(Op::Sub, zero, a)
    }

    /// All ones if `a` is negative, else 0.
    #[inline(never)]
    pub(super) fn sign_of(&mut self, a: Value) -> Value {
        self.with_constant(Op::AShr, a, self.ty(a).bits() - 1)
    }

    /// `a`, negated if `sign` is all ones rather than 0.
    #[inline(never)]
    pub(super) fn apply_sign(&mut self, a: Value, sign: Value) -> Value {
        let flipped = self.binary(Op::Xor, a, sign);
        self.binary(Op::Sub, flipped, sign)
    }

    /// `low | high << shift`, where no bit is set in both.
    #[inline(never)]
    pub(super) fn merge_bits(&mut self, low: Value, high: Value, shift: u32) -> Value {
        let high = self.with_constant(Op::Shl, high, shift);
        self.binary(Op::Or, low, high)
    }

    #[inline(never)]
    pub(super) fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.emit(Inst::new(Op::Select, self.ty(a), [condition, a, b]))
    }

    #[inline(never)]
    pub(super) fn icmp(&mut self, cond: IntCond, a: Value, b: Value) -> Value {
        self.emit(Inst::icmp(cond, Type::I1.with_lanes(self.ty(a).lanes()), a, b))
    }

    #[inline(never)]
    pub(super) fn icmp_with(&mut self, cond: IntCond, a: Value, bits: u64) -> Value {
        let b = self.constant(self.ty(a), bits);
        self.icmp(cond, a, b)
    }

    #[inline(never)]
    pub(super) fn fcmp(&mut self, cond: FloatCond, a: Value, b: Value) -> Value {
        self.emit(Inst::fcmp(cond, Type::I1.with_lanes(self.ty(a).lanes()), a, b))
    }

    /// A conversion, or nothing if `a` is a `ty` already.
    #[inline(never)]
    pub(super) fn cast(&mut self, op: Op, ty: Type, a: Value) -> Value {
        if self.ty(a) == ty { a } else { self.emit(Inst::unary(op, ty, a)) }
    }

    #[inline(never)]
    pub(super) fn bitcast(&mut self, ty: Type, a: Value) -> Value {
        self.cast(Op::Bitcast, ty, a)
    }

    #[inline(never)]
    pub(super) fn as_int(&mut self, a: Value) -> Value {
        self.bitcast(self.ty(a).as_int(), a)
    }

    /// Truncates or extends an integer.
    #[inline(never)]
    pub(super) fn resize(&mut self, ty: Type, a: Value, signed: bool) -> Value {
        let extension = if signed { Op::SExt } else { Op::ZExt };
        self.cast(if ty.bits() < self.ty(a).bits() { Op::Trunc } else { extension }, ty, a)
    }

    /// What an atomic operation or a reduction makes of two values.
    #[inline(never)]
    pub(super) fn combine(&mut self, how: Combine, a: Value, b: Value, flags: Flags) -> Value {
        let ty = self.ty(a);
        if let Some(op) = plain_operation(how) {
            return self.emit(Inst::binary(op, ty, a, b).flags(flags));
        }
        let math = |this: &mut Self, math: Math| {
            let operands = this.list(&[a, b]);
            this.emit(Inst::listing(Op::Math, ty, operands).aux(math as u8).flags(flags))
        };
        match how {
            Combine::FMax => math(self, Math::MaxNum),
            Combine::FMin => math(self, Math::MinNum),
            Combine::FMaximum => math(self, Math::Maximum),
            Combine::FMinimum => math(self, Math::Minimum),
            Combine::FMaximumNum => math(self, Math::MaximumNum),
            Combine::FMinimumNum => math(self, Math::MinimumNum),
            Combine::Nand => {
                let both = self.binary(Op::And, a, b);
                self.not(both)
            }
            Combine::UIncWrap => {
                let (wraps, zero) = (self.icmp(IntCond::Uge, a, b), self.zero(ty));
                let next = self.with_constant(Op::Add, a, 1u32);
                self.select(wraps, zero, next)
            }
            Combine::UDecWrap => {
                let previous = self.with_constant(Op::Sub, a, 1u32);
                self.binary(Op::UMin, previous, b)
            }
            Combine::USubCond => {
                let (fits, difference) = (self.icmp(IntCond::Uge, a, b), self.binary(Op::Sub, a, b));
                self.select(fits, difference, a)
            }
            _ => b,
        }
    }

    pub(super) fn start_block(&mut self, block: Block) {
        self.block = block;
        self.f[block].insts.start = (self.f.schedule.len() + self.buffers.schedule.len()) as u32;
    }

    pub(super) fn end_block(&mut self) {
        self.f[self.block].insts.end = (self.f.schedule.len() + self.buffers.schedule.len()) as u32;
    }

    /// Splits the current block around a new loop, whose variables start with these values.
    pub(super) fn start_loop<const N: usize>(&mut self, initial: [Value; N]) -> Loop<N> {
        let (header, exit) = (self.f.add_block(), self.f.add_block());
        // The exit takes over the edges and the origin, and leaves its own as the origin of what comes before.
        self.f[exit] = self.f[self.block];
        self.f[self.block].origin = exit;
        self.f[self.block].successors = Span::append(&mut self.f.edges, [Edge::to(header)]);
        self.f[header].successors = Span::append(&mut self.f.edges, [header, exit].map(Edge::to));
        self.push(Inst::nullary(Op::Jump, Type::VOID));
        self.end_block();
        self.start_block(header);
        let blocks = Span::append(&mut self.f.phi_blocks, [exit, header]).start;
        let variables = initial.map(|value| self.open_phi(self.ty(value), blocks));
        Loop { header, initial, variables }
    }

    /// Ends a loop, which goes round with the values `next` while `repeat` holds.
    pub(super) fn end_loop<const N: usize>(&mut self, open: Loop<N>, repeat: Value, next: [Value; N]) {
        for ((variable, initial), next) in open.variables.into_iter().zip(open.initial).zip(next) {
            let operands = self.list(&[initial, next]);
            self.close_phi(variable, operands);
        }
        self.push(Inst::unary(Op::Branch, Type::VOID, repeat));
        self.end_block();
        self.start_block(Block(open.header.0 + 1));
    }

    /// The address of new stack memory.
    #[inline(never)]
    pub(super) fn new_slot(&mut self, size: u64, align_log2: u8) -> Value {
        self.f.slots.push(Slot::new(size, align_log2));
        self.f.add(Inst::unary(Op::Slot, self.pointer, Value::new(self.f.slots.len() - 1)))
    }

    #[inline(never)]
    pub(super) fn scratch(&mut self, kind: Scratch, size: u32) -> Value {
        let address = self.scratch[kind as usize].unwrap_or_else(|| self.new_slot(0, SCRATCH_ALIGN_LOG2));
        self.scratch[kind as usize] = Some(address);
        let index = self.f[address].slot() as usize;
        self.f.slots[index].size = self.f.slots[index].size.max(size.into());
        address
    }
}

/// The one instruction that does `how`, if there is one.
pub fn plain_operation(how: Combine) -> Option<Op> {
    Some(match how {
        Combine::Add => Op::Add,
        Combine::Sub => Op::Sub,
        Combine::Mul => Op::Mul,
        Combine::And => Op::And,
        Combine::Or => Op::Or,
        Combine::Xor => Op::Xor,
        Combine::SMax => Op::SMax,
        Combine::SMin => Op::SMin,
        Combine::UMax => Op::UMax,
        Combine::UMin => Op::UMin,
        Combine::USubSat => Op::USubSat,
        Combine::FAdd => Op::FAdd,
        Combine::FSub => Op::FSub,
        Combine::FMul => Op::FMul,
        _ => return None,
    })
}

/// Entries `start..start + len` of a list, or as many of them as it has.
pub fn sublist(list: Span, start: u32, len: u32) -> Span {
    Span { start: list.start + start, end: list.end.min(list.start + start + len) }
}
