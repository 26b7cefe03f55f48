//! Types, expressions and cases.

use std::fmt;

use num_bigint::BigUint;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Float {
    Half,
    Brain,
    Single,
    Double,
    Extended,
    Quad,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Type {
    pub bits: u32,
    pub float: Option<Float>,
    /// 0 for a scalar.
    pub lanes: u32,
}

impl Type {
    pub const fn int(bits: u32) -> Self {
        Self { bits, float: None, lanes: 0 }
    }

    pub const fn float(float: Float) -> Self {
        Self { bits: [16, 16, 32, 64, 80, 128][float as usize], float: Some(float), lanes: 0 }
    }

    pub const fn with_lanes(self, lanes: u32) -> Self {
        Self { lanes, ..self }
    }

    pub const fn scalar(self) -> Self {
        self.with_lanes(0)
    }

    /// Integers of another width, in the same shape.
    pub const fn with_int(self, bits: u32) -> Self {
        Self::int(bits).with_lanes(self.lanes)
    }

    /// How many lanes there are, counting a scalar as one.
    pub fn count(self) -> u32 {
        self.lanes.max(1)
    }

    pub fn total_bits(self) -> u32 {
        self.bits * self.count()
    }

    pub fn bytes(self) -> u32 {
        self.total_bits().div_ceil(8)
    }

    pub fn ones(self) -> BigUint {
        (BigUint::from(1u8) << self.bits) - 1u8
    }

    pub fn pack(self, lanes: &[BigUint]) -> BigUint {
        lanes.iter().rev().fold(BigUint::ZERO, |packed, lane| packed << self.bits | lane)
    }

    pub fn unpack(self, packed: &BigUint) -> Vec<BigUint> {
        (0..self.count()).map(|lane| packed >> (lane * self.bits) & self.ones()).collect()
    }

    /// As it appears in the name of an intrinsic.
    pub fn suffix(self) -> String {
        let lanes = if self.lanes == 0 { String::new() } else { format!("v{}", self.lanes) };
        let kind = self.float.map_or("i", |float| if float == Float::Brain { "bf" } else { "f" });
        format!("{lanes}{kind}{}", self.bits)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.float {
            _ if self.lanes != 0 => write!(f, "<{} x {}>", self.lanes, self.scalar()),
            Some(float) => {
                f.write_str(["half", "bfloat", "float", "double", "x86_fp80", "fp128"][float as usize])
            }
            None => write!(f, "i{}", self.bits),
        }
    }
}

/// The bits of each lane, or `None` where any will do.
pub type Lanes = Vec<Option<BigUint>>;

/// Names are LLVM's.
#[derive(Clone, Debug)]
pub enum Operation {
    /// The contents of a buffer.
    Input(usize),
    /// As `Input`, but returned by a function that LLVM compiled.
    PeerInput(usize),
    /// A buffer under a mask, and the other lanes.
    MaskedLoad(usize),
    Constant(Lanes),
    /// An instruction whose operands have the type of its result.
    Plain(&'static str),
    /// A lane-wise intrinsic.
    Intrinsic(&'static str),
    /// A member of the result of an `*.with.overflow`.
    Overflow(&'static str, u32),
    Compare(&'static str),
    Class(u32),
    Cast(&'static str),
    Select,
    /// As `Select`, by a branch and a phi.
    Phi,
    /// Its operand, by way of a struct that a function returns.
    Member,
    Shuffle(Vec<Option<u32>>),
    Extract,
    Insert,
    Reduce(&'static str),
}

#[derive(Clone, Debug)]
pub struct Expression {
    pub operation: Operation,
    pub ty: Type,
    pub operands: Vec<Expression>,
}

/// How the result reaches buffer 0.
pub enum Output {
    Store,
    /// Through a function that LLVM compiled.
    Peer,
    Masked(Expression),
}

pub struct Round {
    /// The lanes in each buffer. Buffer 0 has the type of the result.
    pub inputs: Vec<Vec<BigUint>>,
    pub expected: Lanes,
}

pub struct Case {
    pub root: Expression,
    pub output: Output,
    pub buffers: Vec<Type>,
    /// Whether accesses claim the alignment that the buffers have.
    pub is_aligned: bool,
    pub rounds: Vec<Round>,
}
