//! Rewrites blocks. A block is scheduled anew at the end of the schedule, so no other block moves.

use super::{Block, CallFlags, CallSite, Edge, Function, Inst, IntCond, Op, Operands, Passing, Type, Value};
use crate::support::Span;

/// The weights of the two sides of a branch that nearly always goes one way.
const LIKELY: u32 = 2000;
const UNLIKELY: u32 = 1;

impl Edge {
    /// An edge without a weight.
    pub const fn to(to: Block) -> Self {
        Self { to, weight: 0 }
    }

    /// An edge with a branch weight, which is cut to what fits.
    pub fn weighted(to: Block, weight: u64) -> Self {
        Self { to, weight: u32::try_from(weight.saturating_add(1)).unwrap_or(u32::MAX) }
    }

    pub const fn likely(to: Block) -> Self {
        Self { to, weight: LIKELY + 1 }
    }

    pub const fn unlikely(to: Block) -> Self {
        Self { to, weight: UNLIKELY + 1 }
    }
}

/// Fills one block at a time. It counts the uses that it adds.
pub struct Editor<'a> {
    pub function: &'a mut Function,
    /// The source location of new instructions.
    pub location: u32,
    block: Block,
    start: usize,
}

impl<'a> Editor<'a> {
    pub fn new(function: &'a mut Function) -> Self {
        Self { function, location: 0, block: Block::NONE, start: 0 }
    }

    /// The block being filled.
    #[inline]
    pub fn block(&self) -> Block {
        self.block
    }

    /// Starts `block` afresh, and returns the span of the instructions that it had.
    #[inline]
    pub fn begin(&mut self, block: Block) -> Span {
        (self.block, self.start) = (block, self.function.schedule.len());
        self.function[block].insts
    }

    /// Starts `block` with all that it had but its terminator, which is returned.
    #[inline(never)]
    pub fn reopen(&mut self, block: Block) -> Inst {
        let old = self.begin(block);
        let terminator = *self.function.terminator(block);
        self.function.schedule.extend_from_within(old.start as usize..old.end as usize - 1);
        self.location = terminator.location;
        terminator
    }

    /// Completes the block, whose terminator is scheduled.
    #[inline]
    pub fn end(&mut self) {
        self.function[self.block].insts = Span::new(self.start, self.function.schedule.len());
    }

    /// Schedules an instruction that exists.
    #[inline]
    pub fn keep(&mut self, value: Value) {
        self.function[value].block = self.block;
        self.function.schedule.push(value);
    }

    /// Schedules a new instruction.
    #[inline(never)]
    pub fn push(&mut self, inst: Inst) -> Value {
        self.function.adjust_uses(&inst, 1);
        self.function.ops.insert(inst.op);
        let value = self.function.add(Inst { location: self.location, uses: 0, ..inst });
        self.keep(value);
        value
    }

    /// A new block that stands for the current one in the phis of its successors.
    pub fn sibling(&mut self) -> Block {
        let sibling = self.function.add_block();
        self.function[sibling].origin = self.function[self.block].origin;
        sibling
    }

    /// A new block that takes over the edges of the current one.
    pub fn heir(&mut self) -> Block {
        let heir = self.sibling();
        self.function[heir].successors = self.function[self.block].successors;
        heir
    }

    /// Completes the block with a new terminator.
    pub fn terminate(&mut self, terminator: Inst, edges: impl IntoIterator<Item = Edge>) {
        self.push(terminator);
        self.function[self.block].successors = Span::append(&mut self.function.edges, edges);
        self.end();
    }

    #[inline(never)]
    pub fn jump(&mut self, to: Block) {
        self.terminate(Inst::nullary(Op::Jump, Type::VOID), [Edge::to(to)]);
    }

    #[inline(never)]
    pub fn branch(&mut self, condition: Value, taken: Edge, other: Edge) {
        self.terminate(Inst::unary(Op::Branch, Type::VOID, condition), [taken, other]);
    }

    /// The constant `bits` as a scalar, or in every lane of a vector.
    #[inline(never)]
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let scalar = self.function.constant(ty.scalar(), bits);
        if !ty.is_vector() {
            return scalar;
        }
        let lanes = Span::append(&mut self.function.lists, std::iter::repeat_n(scalar, ty.lanes() as usize));
        self.function.ops.insert(Op::Composite);
        self.function.add(Inst::with_span(Op::Composite, ty, 0, lanes))
    }

    /// An operation whose result has the type of `a`.
    #[inline(never)]
    pub fn binary(&mut self, op: Op, a: Value, b: Value) -> Value {
        self.push(Inst::binary(op, self.function.ty(a), a, b))
    }

    /// An arithmetic operation of `a` and a constant; `a` itself where the constant is a zero that does nothing.
    #[inline(never)]
    pub fn with_constant(&mut self, op: Op, a: Value, bits: u64) -> Value {
        if bits == 0 && !matches!(op, Op::And | Op::Mul) {
            return a;
        }
        let constant = self.constant(self.function.ty(a), bits);
        self.binary(op, a, constant)
    }

    #[inline(never)]
    pub fn compare(&mut self, cond: IntCond, a: Value, b: Value) -> Value {
        let ty = Type::I1.with_lanes(self.function.ty(a).lanes());
        self.push(Inst::icmp(cond, ty, a, b))
    }

    #[inline(never)]
    pub fn compare_with(&mut self, cond: IntCond, a: Value, bits: u64) -> Value {
        let constant = self.constant(self.function.ty(a), bits);
        self.compare(cond, a, constant)
    }

    /// The integer `value` truncated or extended to `ty`.
    #[inline(never)]
    pub fn resize(&mut self, value: Value, ty: Type, signed: bool) -> Value {
        let op = match self.function.ty(value).bits().cmp(&ty.bits()) {
            std::cmp::Ordering::Equal => return value,
            std::cmp::Ordering::Greater => Op::Trunc,
            std::cmp::Ordering::Less if signed => Op::SExt,
            std::cmp::Ordering::Less => Op::ZExt,
        };
        self.push(Inst::unary(op, ty, value))
    }

    /// The address `bytes` beyond `address`.
    #[inline(never)]
    pub fn offset(&mut self, address: Value, bytes: i32) -> Value {
        if bytes == 0 {
            return address;
        }
        self.push(Inst::offset(self.function.ty(address), address, bytes))
    }

    pub fn phi(&mut self, ty: Type, entries: &[(Block, Value)]) -> Value {
        let phi = self.function.phi(ty, entries);
        self.push(phi)
    }
}

impl Function {
    /// A phi with these entries, yet to be added.
    pub fn phi(&mut self, ty: Type, entries: &[(Block, Value)]) -> Inst {
        let blocks = Span::append(&mut self.phi_blocks, entries.iter().map(|entry| entry.0));
        let values = Span::append(&mut self.lists, entries.iter().map(|entry| entry.1));
        Inst::with_span(Op::Phi, ty, blocks.start, values)
    }

    /// A call of `operands[0]` with these ways to pass the others, yet to be added.
    pub fn call(&mut self, ty: Type, flags: CallFlags, operands: &[Value], passings: &[Passing]) -> Inst {
        let passings = Span::append(&mut self.passings, passings.iter().copied()).start;
        self.calls.push(CallSite { flags, passings, ..CallSite::default() });
        let list = Span::append(&mut self.lists, operands.iter().copied());
        Inst::with_span(Op::Call, ty, self.calls.len() as u32 - 1, list)
    }

    /// Adds `change` to the use counts of the operands of `inst`.
    #[inline]
    pub fn adjust_uses(&mut self, inst: &Inst, change: i32) {
        let operands = match inst.op.operands() {
            Operands::List => &self.lists[inst.span().range()],
            count => &inst.args[..count as usize],
        };
        for operand in operands {
            let uses = &mut self.insts[operand.index()].uses;
            *uses = uses.saturating_add_signed(change);
        }
    }

    /// The span of the schedule that holds the phis of `block`.
    #[inline]
    pub fn phis(&self, block: Block) -> Span {
        let count = self.insts_of(block).iter().take_while(|&&value| self[value].op == Op::Phi).count();
        let start = self[block].insts.start;
        Span { start, end: start + count as u32 }
    }

    /// Keeps the instructions of `block` that pass the test.
    #[inline]
    pub fn retain_insts(&mut self, block: Block, keep: impl Fn(&Inst) -> bool) {
        let span = self[block].insts;
        let values = &mut self.schedule[span.range()];
        let mut kept = 0;
        for at in 0..values.len() {
            values[kept] = values[at];
            kept += usize::from(keep(&self.insts[values[at].index()]));
        }
        self[block].insts.end = span.start + kept as u32;
    }

    /// Makes `inst` the definition of `value`, which keeps its place and its users.
    #[inline]
    pub fn redefine(&mut self, value: Value, inst: Inst) {
        let Inst { block, location, uses, .. } = self[value];
        self[value] = Inst { block, location, uses, ..inst };
    }

    /// The bits of a scalar `Const`, or of every lane of a constant vector.
    pub fn splat(&self, value: Value) -> Option<u64> {
        let inst = &self[value];
        if inst.op != Op::Composite {
            return self.unsigned(value);
        }
        let (&first, rest) = self.list(inst).split_first()?;
        self.unsigned(first).filter(|&bits| rest.iter().all(|&lane| self.unsigned(lane) == Some(bits)))
    }
}
