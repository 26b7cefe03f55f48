//! The tests of a machine whose comparisons set four flags: negative, zero, carry and overflow.
//!
//! A subtraction sets the carry unless it borrows, and an unordered comparison sets carry and overflow.

use crate::ir::{FloatCond, IntCond, Op};

/// In the order of their encoding, where each is beside its inverse.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Cond { Eq, Ne, Hs, Lo, Mi, Pl, Vs, Vc, Hi, Ls, Ge, Lt, Gt, Le, Always }

impl Cond {
    pub const ALL: [Self; 15] = {
        use Cond::*;
        [Eq, Ne, Hs, Lo, Mi, Pl, Vs, Vc, Hi, Ls, Ge, Lt, Gt, Le, Always]
    };

    /// What it adds to a mnemonic.
    pub const fn suffix(self) -> &'static str {
        ["eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le", ""]
            [self as usize]
    }

    /// Of any test but `Always`.
    #[inline]
    pub const fn inverse(self) -> Self {
        Self::ALL[self as usize ^ 1]
    }

    #[inline]
    pub const fn inverse_unless(self, wanted: bool) -> Self {
        if wanted { self } else { self.inverse() }
    }

    #[inline]
    pub const fn of_integers(cond: IntCond) -> Self {
        use Cond::*;
        [Eq, Ne, Hi, Hs, Lo, Ls, Gt, Ge, Lt, Le][cond as usize]
    }

    /// `One` and `Ueq` take two tests.
    pub const fn of_floats(cond: FloatCond) -> Option<Self> {
        Some(match cond {
            FloatCond::Oeq => Self::Eq,
            FloatCond::Ogt => Self::Gt,
            FloatCond::Oge => Self::Ge,
            FloatCond::Olt => Self::Mi,
            FloatCond::Ole => Self::Ls,
            FloatCond::Ord => Self::Vc,
            FloatCond::Uno => Self::Vs,
            FloatCond::Ugt => Self::Hi,
            FloatCond::Uge => Self::Pl,
            FloatCond::Ult => Self::Lt,
            FloatCond::Ule => Self::Le,
            FloatCond::Une => Self::Ne,
            FloatCond::One | FloatCond::Ueq | FloatCond::False | FloatCond::True => return None,
        })
    }

    /// What holds after an addition or subtraction that overflowed.
    pub const fn of_overflow(op: Op) -> Option<Self> {
        match op {
            Op::SAddOverflow | Op::SSubOverflow => Some(Self::Vs),
            Op::UAddOverflow => Some(Self::Hs),
            Op::USubOverflow => Some(Self::Lo),
            _ => None,
        }
    }

    /// Flags that pass this test, as the four bits NZCV.
    pub const fn satisfying_flags(self) -> u32 {
        match self {
            Self::Mi | Self::Lt => 0b1000,
            Self::Eq | Self::Le => 0b0100,
            Self::Hs | Self::Hi => 0b0010,
            Self::Vs => 0b0001,
            _ => 0,
        }
    }
}
