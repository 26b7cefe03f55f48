//! Strength reduction in loops of one block.
//!
//! An address that is linear in a counter gets a pointer of its own, if the target cannot scale the counter for
//! free. Where only the scale is in the way, such addresses share a counter of bytes instead. A counter that then serves
//! only to end the loop gives that job to another one.

use super::entries::entry_from;
use super::induction::Increment;
use crate::ir::{Block, Cfg, Editor, Flags, Function, Inst, IntCond, Op, Type, Value};
use crate::machine::Legality;

const MAX_LOOP_INSTS: usize = 256;
/// The block before the loop is copied for each value that it gains.
const MAX_ENTRY_INSTS: usize = 1024;
const MAX_COUNTERS: usize = 8;
const MAX_POINTERS: usize = 6;
const REGISTER_BITS: u32 = 128;
const MAX_LINEAR_VALUES: usize = 64;
/// A pointer that is followed in steps of at most this cannot come round to its start without a fault.
const PAGE_BYTES: u64 = 4096;

/// `counter * scale + offset`, where `counter` indexes [`Reducer::counters`].
#[derive(Clone, Copy)]
struct Linear {
    counter: usize,
    scale: i32,
    offset: i32,
}

impl Linear {
    fn times(self, factor: i64) -> Option<Self> {
        let factor = i32::try_from(factor).ok()?;
        Some(Self {
            scale: self.scale.checked_mul(factor)?,
            offset: self.offset.checked_mul(factor)?,
            ..self
        })
    }

    fn plus(self, addend: i64) -> Option<Self> {
        Some(Self { offset: self.offset.checked_add(addend.try_into().ok()?)?, ..self })
    }
}

/// `base + counter * scale`, kept in a phi.
#[derive(Clone, Copy)]
struct Pointer {
    base: Value,
    counter: usize,
    scale: i32,
    increment: Increment,
}

#[derive(Default)]
pub struct Reducer {
    counters: Vec<Increment>,
    linear: Vec<(Value, Linear)>,
    pointers: Vec<Pointer>,
    /// The loop's block, and the one block that enters it.
    body: Block,
    entry: Block,
    /// It accesses vectors, whose addresses cannot scale an index.
    has_plain_addresses: bool,
}

impl Reducer {
    pub fn run(&mut self, function: &mut Function, cfg: &Cfg, legality: &dyn Legality, block: Block) {
        let &[entry, latch] = cfg.predecessors(block) else { return };
        if latch != block
            || function[block].insts.len() > MAX_LOOP_INSTS
            || function[entry].insts.len() > MAX_ENTRY_INSTS
            || function.terminator(block).op != Op::Branch
            || !matches!(function.terminator(entry).op, Op::Jump | Op::Branch)
        {
            return;
        }
        (self.body, self.entry) = (block, entry);
        let moves_vector =
            |&value: &Value| accessed_type(function, &function[value]).is_some_and(Type::is_vector);
        self.has_plain_addresses =
            !legality.scales_vector_index() && function.insts_of(block).iter().any(moves_vector);
        self.counters.clear();
        self.linear.clear();
        self.pointers.clear();
        for at in function[block].insts.range() {
            self.visit(function, legality, function.schedule[at]);
        }
        if !self.pointers.is_empty() {
            self.schedule_pointers(function);
            self.drop_unused(function);
        }
        self.retire_counter(function);
    }

    fn visit(&mut self, function: &mut Function, legality: &dyn Legality, value: Value) -> Option<()> {
        if function[value].op == Op::Index && !legality.scales_index(function[value].scale().into()) {
            self.add_invariant_first(function, value);
        }
        let inst = function[value];
        let linear = |operand| self.linear.iter().find(|known| known.0 == operand).map(|known| known.1);
        let constant = || function.signed(inst.rhs()).filter(|_| inst.ty.is_int() && inst.ty.bits() <= 64);
        let power = |log2: i64| 2i64.checked_pow(log2.try_into().ok()?);
        let found = match inst.op {
            Op::Phi if self.counters.len() < MAX_COUNTERS => {
                self.counters.push(Increment::of(function, value, entry_from(function, value, self.body)?)?);
                Linear { counter: self.counters.len() - 1, scale: 1, offset: 0 }
            }
            Op::Add => constant().and_then(|addend| linear(inst.lhs())?.plus(addend))?,
            Op::Or if inst.flags.has(Flags::DISJOINT) => {
                constant().and_then(|addend| linear(inst.lhs())?.plus(addend))?
            }
            Op::Mul => constant().and_then(|factor| linear(inst.lhs())?.times(factor))?,
            Op::Shl => constant().and_then(|count| linear(inst.lhs())?.times(power(count)?))?,
            Op::Index if function[inst.base()].block != self.body => {
                let scaled = linear(inst.index())?.times(power(inst.scale().into())?)?;
                let address = scaled.plus(inst.displacement().into())?;
                if self.has_plain_addresses {
                    return match self.shared_column(function, value) {
                        Some(column) => self.use_column(function, value, address, column),
                        None => self.use_plain_address(function, value, address),
                    };
                }
                let is_free = address.scale > 0
                    && address.scale.count_ones() == 1
                    && legality.scales_index(address.scale.ilog2());
                return if is_free { None } else { self.use_pointer(function, value, address) };
            }
            _ => return None,
        };
        (self.linear.len() < MAX_LINEAR_VALUES).then(|| self.linear.push((value, found)))
    }

    /// Turns `(base + varying) + invariant` into `(base + invariant) + varying`, whose first sum is before the loop.
    fn add_invariant_first(&self, function: &mut Function, value: Value) {
        let (outer, inner) = (function[value], function[function[value].base()]);
        let is_invariant = |operand: Value| function[operand].block != self.body;
        if inner.op != Op::Index
            || inner.block != self.body
            || inner.displacement() != 0
            || !is_invariant(inner.base())
            || !is_invariant(outer.index())
        {
            return;
        }
        let first = Inst::indexed(outer.ty, inner.base(), outer.index(), outer.scale());
        let first = self.before_loop(function, |editor| editor.push(first));
        let sum = Inst::indexed(outer.ty, first, inner.index(), inner.scale());
        function.adjust_uses(&outer, -1);
        function.adjust_uses(&sum, 1);
        function.redefine(value, sum.with_displacement(outer.displacement()));
    }

    /// The phi for `base + counter * scale`. Without a base, it counts from 0.
    fn pointer(&mut self, function: &mut Function, base: Value, address: Linear) -> Option<Value> {
        let key = (base, address.counter, address.scale);
        let phi = match self
            .pointers
            .iter()
            .find(|pointer| (pointer.base, pointer.counter, pointer.scale) == key)
        {
            Some(pointer) => pointer.increment.phi,
            None if self.pointers.len() < MAX_POINTERS => self.add_pointer(function, base, address)?,
            None => return None,
        };
        function[phi].uses += 1;
        Some(phi)
    }

    fn use_pointer(&mut self, function: &mut Function, value: Value, address: Linear) -> Option<()> {
        let inst = function[value];
        let phi = self.pointer(function, inst.base(), address)?;
        function.adjust_uses(&inst, -1);
        function.redefine(value, Inst::offset(inst.ty, phi, address.offset));
        Some(())
    }

    /// Makes `value` a sum of two registers if single loads and stores are all that use it, and else a pointer.
    fn use_plain_address(&mut self, function: &mut Function, value: Value, address: Linear) -> Option<()> {
        let inst = function[value];
        let accesses = function.insts_of(self.body).iter().map(|&user| &function[user]).filter(|user| {
            accessed_type(function, user)
                .is_some_and(|ty| !ty.is_aggregate() && ty.total_bits() <= REGISTER_BITS)
                && user.address() == value
        });
        if address.offset != 0 || accesses.count() != inst.uses as usize {
            return self.use_pointer(function, value, address);
        }
        let bytes = (address.scale != 1).then(|| self.pointer(function, Value::NONE, address))??;
        function[inst.index()].uses -= 1;
        function.redefine(value, Inst::indexed(inst.ty, inst.base(), bytes, 0));
        Some(())
    }

    /// The index and scale that all users add to the address `row`, if the loop does not change them.
    fn shared_column(&self, function: &Function, row: Value) -> Option<(Value, u8)> {
        let mut sums = function.insts_of(self.body).iter().map(|&user| &function[user]).filter(|user| {
            user.op == Op::Index && user.base() == row && function[user.index()].block != self.body
        });
        let column = sums.next().map(|sum| (sum.index(), sum.scale()))?;
        (1 + sums.filter(|sum| (sum.index(), sum.scale()) == column).count() == function[row].uses as usize)
            .then_some(column)
    }

    /// Gives the users of `row` one pointer, which starts with their column added.
    fn use_column(
        &mut self,
        function: &mut Function,
        row: Value,
        address: Linear,
        (index, scale): (Value, u8),
    ) -> Option<()> {
        if self.pointers.len() == MAX_POINTERS {
            return None;
        }
        let inst = function[row];
        let start = Inst::indexed(inst.ty, inst.base(), index, scale);
        let base = self.before_loop(function, |editor| editor.push(start));
        for at in function[self.body].insts.range() {
            let (user, sum) = (function.schedule[at], function[function.schedule[at]]);
            if sum.op == Op::Index && sum.base() == row {
                let offset = address.plus(sum.displacement().into())?.offset;
                let phi = self.pointer(function, base, address)?;
                function.adjust_uses(&sum, -1);
                function.redefine(user, Inst::offset(sum.ty, phi, offset));
            }
        }
        discard(function, row);
        Some(())
    }

    /// Makes the phi and its increment, which are yet to be scheduled.
    fn add_pointer(
        &mut self,
        function: &mut Function,
        base: Value,
        Linear { counter, scale, .. }: Linear,
    ) -> Option<Value> {
        let step = i32::try_from(self.counters[counter].step).ok()?.checked_mul(scale)?;
        let first = entry_from(function, self.counters[counter].phi, self.entry)?;
        let ty = function.ty(first);
        let origin = if base == Value::NONE { function.constant(ty, 0) } else { base };
        let start = self.before_loop(function, |editor| scaled_sum(editor, origin, first, scale.into()));
        let next = function.add(Inst::nullary(Op::Undef, ty));
        let phi = function.phi(ty, &[(self.entry, start), (self.body, next)]);
        let phi = function.add(Inst { uses: 1, ..phi });
        function[next] = Inst { uses: 1, ..Inst::offset(ty, phi, step) };
        function[start].uses += 1;
        function.ops.insert(Op::Offset);
        self.pointers.push(Pointer {
            base,
            counter,
            scale,
            increment: Increment { phi, next, step: step.into() },
        });
        Some(phi)
    }

    fn before_loop(&self, function: &mut Function, compute: impl FnOnce(&mut Editor) -> Value) -> Value {
        let terminator = function.schedule[function[self.entry].insts.end as usize - 1];
        let mut editor = Editor::new(function);
        editor.reopen(self.entry);
        let value = compute(&mut editor);
        editor.keep(terminator);
        editor.end();
        value
    }

    fn schedule_pointers(&self, function: &mut Function) {
        let mut editor = Editor::new(function);
        let old = editor.begin(self.body).range();
        self.pointers.iter().for_each(|pointer| editor.keep(pointer.increment.phi));
        editor.function.schedule.extend_from_within(old.start..old.end - 1);
        self.pointers.iter().for_each(|pointer| editor.keep(pointer.increment.next));
        editor.keep(editor.function.schedule[old.end - 1]);
        editor.end();
    }

    fn drop_unused(&self, function: &mut Function) {
        for &(value, _) in self.linear.iter().rev() {
            if function[value].uses == 0 {
                discard(function, value);
            }
        }
        function.retain_insts(self.body, |inst| inst.op != Op::Undef);
    }

    /// Makes the exit test use another counter, where that leaves the present one without a purpose.
    fn retire_counter(&self, function: &mut Function) -> Option<()> {
        let test = function.terminator(self.body).inputs()[0];
        let inst = function[test];
        if inst.op != Op::ICmp
            || !inst.int_cond().is_equality()
            || inst.uses != 1
            || function[inst.rhs()].block == self.body
        {
            return None;
        }
        let index = self.counters.iter().position(|counter| counter.next == inst.lhs())?;
        let (old, ty) = (self.counters[index], function.ty(inst.lhs()));
        if function[old.phi].uses != 1 || function[old.next].uses != 2 {
            return None;
        }
        // Scaling can wrap a far bound round to a near one, so the loop must be sure to reach its bound.
        let repeats =
            function.successors(self.body)[usize::from(inst.int_cond() == IntCond::Eq)].to == self.body;
        let has_no_other_exit =
            || function.insts_of(self.body).iter().all(|&value| function[value].op != Op::Call);
        let derived = self.pointers.iter().filter(|_| repeats && has_no_other_exit()).find(|pointer| {
            pointer.counter == index
                && (1..=PAGE_BYTES).contains(&pointer.increment.step.unsigned_abs())
                && self.is_followed(function, pointer.increment.phi)
        });
        let (new, ratio) =
            derived.map(|pointer| (pointer.increment, i64::from(pointer.scale))).or_else(|| {
                let twin = self.counters.iter().find(|other| {
                    other.phi != old.phi
                        && function[other.phi].op == Op::Phi
                        && other.step == old.step
                        && function.ty(other.phi) == ty
                });
                Some((*twin?, 1))
            })?;
        let [old_first, new_first] =
            [entry_from(function, old.phi, self.entry)?, entry_from(function, new.phi, self.entry)?];
        let end = self.before_loop(function, |editor| {
            let distance = match editor.function.unsigned(old_first) {
                Some(0) => inst.rhs(),
                _ => editor.binary(Op::Sub, inst.rhs(), old_first),
            };
            scaled_sum(editor, new_first, distance, ratio)
        });
        function.adjust_uses(&inst, -1);
        function[test] = function[test].with_inputs([new.next, end]);
        function.adjust_uses(&{ function[test] }, 1);
        discard(function, old.next);
        discard(function, old.phi);
        function.retain_insts(self.body, |inst| inst.op != Op::Undef);
        let span = function[self.body].insts.range();
        let body = &mut function.schedule[span.start..span.end - 1];
        let at = body.iter().position(|&value| value == test)?;
        body[at..].rotate_left(1);
        Some(())
    }

    /// Whether each round loads or stores at a fixed distance from `pointer`.
    fn is_followed(&self, function: &Function, pointer: Value) -> bool {
        let mut insts = function.insts_of(self.body).iter().map(|&value| &function[value]);
        insts.any(|inst| {
            let is_made = inst.op == Op::Store || (inst.op == Op::Load && inst.uses > 0);
            is_made
                && match &function[inst.address()] {
                    offset @ Inst { op: Op::Offset, .. } => offset.base() == pointer,
                    sum @ Inst { op: Op::Index, .. } => {
                        sum.index() == pointer && sum.scale() == 0 && function[sum.base()].block != self.body
                    }
                    _ => false,
                }
        })
    }
}

fn accessed_type(function: &Function, inst: &Inst) -> Option<Type> {
    match inst.op {
        Op::Load => Some(inst.ty),
        Op::Store => Some(function.ty(inst.stored())),
        _ => None,
    }
}

fn discard(function: &mut Function, value: Value) {
    let inst = function[value];
    function.adjust_uses(&inst, -1);
    function[value] = Inst::nullary(Op::Undef, inst.ty);
}

/// `base + count * scale`.
fn scaled_sum(editor: &mut Editor, base: Value, count: Value, scale: i64) -> Value {
    let product = match editor.function.unsigned(count) {
        Some(count) => return editor.with_constant(Op::Add, base, count.wrapping_mul(scale as u64)),
        None if (scale as u64).is_power_of_two() => {
            editor.with_constant(Op::Shl, count, scale.trailing_zeros().into())
        }
        None => editor.with_constant(Op::Mul, count, scale as u64),
    };
    if editor.function.unsigned(base) == Some(0) { product } else { editor.binary(Op::Add, product, base) }
}
