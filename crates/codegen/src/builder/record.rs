//! A function as it was built: unchecked, and for no target.
//!
//! Records lie in the order of the calls that made them, and each block links its own into a list. So blocks can
//! be filled in any order, and a phi can get its inputs late. Constants are in no block.

use std::sync::atomic::{self, AtomicU32};

use super::{Function, Type};
use crate::ir::build::{Cast, Intrinsic, Predicate};
use crate::ir::{self, CallFlags, Combine, Op, Ordering};
use crate::support::Span;

/// Ends a list, and stands for a handle of another function or module.
pub const NONE: u32 = u32::MAX;

/// No access takes more alignment than this for granted, unless it is atomic.
pub const WIDEST_ALIGNED: u32 = 8;

/// Tells the handles of one function or module from all others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Owner(u32);

/// C passes it as it is, and has all zeros for none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct Handle {
    owner: Owner,
    pub index: u32,
}

impl Owner {
    pub fn new() -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(1);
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
    Volatile,
    Atomic(Ordering),
}

/// Unless a field is named otherwise, each `u32` is the index of a record, and each span is of [`Body::lists`].
#[derive(Clone, Copy)]
pub enum Operation {
    /// See [`Body::first_parameter`].
    Parameter,
    /// Another name of a record.
    Same(u32),
    SizeOf(Type),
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
        /// By default the type's own.
        align: Option<u32>,
    },
    DynamicSlot {
        bytes: u32,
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
    Intrinsic(&'static Builtin, Span),
    Member {
        whole: u32,
        number: u32,
    },
    WithMember {
        whole: u32,
        member: u32,
        number: u32,
    },
    Field {
        ty: Type,
        base: u32,
        number: u32,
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
    /// Address, expected and new value.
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
        ending: Ending,
    },
    /// Where a root is after the statepoint `call`, which precedes it.
    Relocate {
        call: u32,
        root: u32,
    },
    VaArg(u32),
    /// Lowering replaces it.
    VaForward(u32),
    /// The span holds what it catches.
    LandingPad(Span),
    Resume(u32),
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

/// How a call ends its block, or what else is special.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    None,
    Return,
    /// The normal block and the handler follow its operands in the list.
    Invoke,
    /// See [`Body::statepoint`].
    Statepoint,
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
    pub is_cold: bool,
    /// The weights of its ways, with a switch's default first.
    pub weights: Span,
}

impl BlockRecords {
    pub const EMPTY: Self = Self {
        first: NONE,
        last: NONE,
        is_target: false,
        is_cold: false,
        weights: Span { start: 0, end: 0 },
    };
}

/// What a phi is when it is reached from `block`.
#[derive(Clone, Copy)]
pub struct Input {
    pub block: u32,
    pub value: u32,
    pub next: u32,
}

#[derive(Clone)]
pub struct Body {
    pub owner: Owner,
    pub function: Function,
    pub signature: u32,
    /// An item of the module, or `NONE`.
    pub personality: u32,
    /// The parameters are the records from here on, which are the first unless it is lowered.
    pub first_parameter: u32,
    /// Whether any block has weights or is cold.
    pub has_weights: bool,
    /// What its calls are told of inlining.
    pub inlining: CallFlags,
    /// The block that instructions are appended to.
    pub current: u32,
    pub records: Vec<Record>,
    pub blocks: Vec<BlockRecords>,
    pub lists: Vec<u32>,
    pub inputs: Vec<Input>,
    pub source: Option<Box<super::source::BodySource>>,
}

impl Body {
    /// The ID and the roots of a statepoint. Its halves, their count and they follow its operands in the list.
    pub fn statepoint(&self, operands: Span) -> (u64, Span) {
        let [low, high, count] = [0, 1, 2].map(|index| self.lists[operands.end as usize + index]);
        (
            u64::from(high) << 32 | u64::from(low),
            Span { start: operands.end + 3, end: operands.end + 3 + count },
        )
    }

    pub fn has_statepoints(&self) -> bool {
        self.records
            .iter()
            .any(|record| matches!(record.operation, Operation::Call { ending: Ending::Statepoint, .. }))
    }

    /// Room for a small function, so that it never has to move.
    const FIRST_RECORDS: usize = 128;
    const RECORDS_PER_BLOCK: usize = 8;

    /// It gets no more room than the `previous` body needed, as a module may have very many tiny ones.
    pub fn new(function: Function, signature: u32, parameters: &[Type], previous: Option<&Self>) -> Self {
        let room = previous.map_or(usize::MAX, |body| body.records.len()).min(Self::FIRST_RECORDS);
        let mut records = Vec::with_capacity(room);
        records.extend(parameters.iter().map(|&ty| Record {
            operation: Operation::Parameter,
            ty,
            next: NONE,
        }));
        let mut blocks = Vec::with_capacity(1 + room / Self::RECORDS_PER_BLOCK);
        blocks.push(BlockRecords::EMPTY);
        let (owner, personality, (first_parameter, has_weights, inlining, current, lists, inputs)) =
            (Owner::new(), NONE, Default::default());
        Self {
            owner,
            function,
            signature,
            personality,
            first_parameter,
            has_weights,
            inlining,
            current,
            records,
            blocks,
            lists,
            inputs,
            source: None,
        }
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

    /// The weights of the ways out of a block, if anything is known of them.
    pub fn weights(&self, block: &BlockRecords) -> Option<Vec<u32>> {
        /// As for C's `__builtin_expect`.
        const LIKELY: u32 = 2000;
        if !block.weights.is_empty() {
            return Some(self.lists[block.weights.range()].to_vec());
        }
        let ways = match self.records.get(block.last as usize)?.operation {
            Operation::Branch { blocks, .. } => blocks.to_vec(),
            Operation::Switch { default_block, cases, .. } => [default_block]
                .into_iter()
                .chain(self.lists[cases.range()].iter().copied().step_by(2))
                .collect(),
            _ => return None,
        };
        let is_cold = |&way: &u32| self.blocks.get(way as usize).is_some_and(|block| block.is_cold);
        ways.iter()
            .any(is_cold)
            .then(|| ways.iter().map(|way| if is_cold(way) { 1 } else { LIKELY }).collect())
    }

    pub fn inputs_from(&self, first: u32) -> impl Iterator<Item = &Input> {
        std::iter::successors(self.inputs.get(first as usize), |input| self.inputs.get(input.next as usize))
    }
}

impl Mode {
    /// The log2 of the alignment of an access to a value of type `ty`, unless that is the type's own.
    #[inline]
    pub fn align_log2(self, ty: ir::Type) -> Option<u8> {
        let bytes = match self {
            Self::Unaligned => 1,
            _ if ty.is_aggregate() => return None,
            Self::Aligned | Self::Volatile => ty.scalar().bytes().min(WIDEST_ALIGNED),
            Self::Atomic(_) => ty.bytes(),
        };
        Some(bytes.max(1).ilog2() as u8)
    }
}
