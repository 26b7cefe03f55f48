//! A function as it was built: unchecked, and for no target.
//!
//! Records lie in the order of the calls that made them, and each block links its own into a list. So blocks can
//! be filled in any order, and a phi can get its inputs late. Constants are in no block.

use std::sync::atomic::{self, AtomicU32};

use super::{Function, Type};
use crate::ir::build::{Cast, Intrinsic, Predicate};
use crate::ir::{self, Combine, Op, Ordering};
use crate::support::Span;

/// Ends a list, and stands for a handle of another function or module.
pub const NONE: u32 = u32::MAX;

/// No access takes more alignment than this for granted, unless it is atomic.
pub const WIDEST_ALIGNED: u32 = 8;

/// Tells the handles of one function or module from all others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Owner(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Handle {
    owner: Owner,
    pub index: u32,
}

impl Owner {
    pub fn new() -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        Self(NEXT.fetch_add(1, atomic::Ordering::Relaxed))
    }

    #[inline]
    pub fn handle(self, index: u32) -> Handle {
        Handle { owner: self, index }
    }

    /// The index in `handle`, or `NONE` if it is another's.
    #[inline]
    pub fn index_of(self, handle: Handle) -> u32 {
        if handle.owner == self { handle.index } else { NONE }
    }
}

/// How memory is read or written.
#[derive(Clone, Copy)]
pub enum Mode {
    Aligned,
    Unaligned,
    Atomic(Ordering),
}

/// Unless a field is named otherwise, each `u32` is the index of a record, and each span is of [`Body::lists`].
#[derive(Clone, Copy)]
pub enum Operation {
    /// The parameters are the first records.
    Parameter,
    /// These bits in every lane.
    Constant(u64),
    /// A vector of constants.
    Lanes(Span),
    Address {
        symbol: u32,
    },
    /// The record's own type is that of an address; `holds` is that of each of `count` elements.
    Slot {
        holds: Type,
        count: u32,
        align: u32,
    },
    /// The first of its entries in [`Body::inputs`].
    Phi {
        input: u32,
    },
    Binary(Op, u32, u32),
    /// An operation of vector units that legalization would not recognize in `spelled`, its form in LLVM.
    Unit {
        op: Op,
        a: u32,
        b: u32,
        spelled: u32,
    },
    Negate(u32),
    Compare(Predicate, u32, u32),
    Cast(Cast, u32),
    Select(u32, u32, u32),
    /// If it also says whether it overflowed, only `Member`s use it.
    Intrinsic(&'static Builtin, Span),
    /// One of the two results of an instruction.
    Member {
        pair: u32,
        number: u8,
    },
    Element {
        ty: Type,
        base: u32,
        index: u32,
    },
    Load {
        address: u32,
        mode: Mode,
    },
    Store {
        address: u32,
        value: u32,
        mode: Mode,
    },
    Update {
        combine: Combine,
        address: u32,
        value: u32,
        ordering: Ordering,
    },
    /// Address, expected and new value. Only `Member`s use it.
    CompareExchange([u32; 3], Ordering),
    Fence(Ordering),
    ExtractLane {
        vector: u32,
        lane: u32,
    },
    InsertLane {
        vector: u32,
        value: u32,
        lane: u32,
    },
    /// The span holds lane numbers.
    Shuffle(u32, u32, Span),
    /// The span holds the callee and the arguments.
    Call {
        signature: u32,
        operands: Span,
    },
    Jump {
        block: u32,
    },
    Branch {
        condition: u32,
        blocks: [u32; 2],
    },
    /// The span holds a block and a constant for each case.
    Switch {
        value: u32,
        default_block: u32,
        cases: Span,
    },
    Return(Option<u32>),
    Unreachable,
    /// A call that could not even be recorded, and why.
    Misuse(&'static &'static str),
}

/// One of LLVM's intrinsics.
pub struct Builtin {
    pub name: &'static str,
    pub intrinsic: Intrinsic,
}

#[derive(Clone, Copy)]
pub struct Record {
    pub operation: Operation,
    pub ty: Type,
    /// The next record of its block.
    pub next: u32,
}

#[derive(Clone, Copy)]
pub struct BlockRecords {
    pub first: u32,
    pub last: u32,
    /// Whether any terminator names it.
    pub is_target: bool,
}

impl BlockRecords {
    pub const EMPTY: Self = Self { first: NONE, last: NONE, is_target: false };
}

/// What a phi is when it is reached from `block`.
#[derive(Clone, Copy)]
pub struct Input {
    pub block: u32,
    pub value: u32,
    pub next: u32,
}

pub struct Body {
    pub owner: Owner,
    pub function: Function,
    pub records: Vec<Record>,
    pub blocks: Vec<BlockRecords>,
    pub lists: Vec<u32>,
    pub inputs: Vec<Input>,
}

impl Body {
    /// Room for a small function, so that it never has to move.
    const FIRST_RECORDS: usize = 128;
    const RECORDS_PER_BLOCK: usize = 8;

    /// It gets no more room than the `previous` body needed, as a module may have very many tiny ones.
    pub fn new(function: Function, parameters: &[Type], previous: Option<&Self>) -> Self {
        let room = previous.map_or(usize::MAX, |body| body.records.len()).min(Self::FIRST_RECORDS);
        let mut records = Vec::with_capacity(room);
        records.extend(parameters.iter().map(|&ty| Record {
            operation: Operation::Parameter,
            ty,
            next: NONE,
        }));
        let mut blocks = Vec::with_capacity(1 + room / Self::RECORDS_PER_BLOCK);
        blocks.push(BlockRecords::EMPTY);
        Self { owner: Owner::new(), function, records, blocks, lists: Vec::new(), inputs: Vec::new() }
    }

    #[inline]
    pub fn type_of(&self, record: u32) -> Type {
        self.records.get(record as usize).map_or(Type::INVALID, |record| record.ty)
    }

    /// The records of a block, in order.
    #[inline]
    pub fn records_of(&self, block: &BlockRecords) -> impl Iterator<Item = u32> {
        let some = |index| (index != NONE).then_some(index);
        std::iter::successors(some(block.first), move |&index| some(self.records[index as usize].next))
    }

    pub fn inputs_from(&self, first: u32) -> impl Iterator<Item = &Input> {
        std::iter::successors(self.inputs.get(first as usize), |input| self.inputs.get(input.next as usize))
    }
}

impl Mode {
    /// The log2 of the alignment of an access to a value of type `ty`.
    #[inline]
    pub fn align_log2(self, ty: ir::Type) -> u8 {
        let bytes = match self {
            Self::Aligned => ty.scalar().bytes().min(WIDEST_ALIGNED),
            Self::Unaligned => 1,
            Self::Atomic(_) => ty.bytes(),
        };
        bytes.max(1).ilog2() as u8
    }
}
