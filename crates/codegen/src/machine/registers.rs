//! Registers as runs of *units*, the bits of one machine word, so that overlap is mask arithmetic.

use crate::ir::Type;

/// A set of register units.
pub type Units = u64;

/// A register, named by its first unit. Its [`Class`] says how many it covers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reg(pub u8);

impl Reg {
    /// No register: the value is in its stack slot, or is a constant that can be made again.
    pub const NONE: Self = Self(u8::MAX);

    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize & 63
    }

    /// Its first unit.
    #[inline]
    pub const fn unit(self) -> Units {
        1 << self.index()
    }

    /// The units from its first to that of `last`.
    pub const fn through(self, last: Self) -> Units {
        (last.unit() - self.unit()) | last.unit()
    }

    /// The lowest register of a set that is not empty.
    #[inline]
    pub const fn first(set: Units) -> Self {
        Self(set.trailing_zeros() as u8)
    }

    /// `N` registers from this one on, `step` units apart.
    pub const fn run<const N: usize>(self, step: u8) -> [Self; N] {
        let (mut run, mut index) = ([self; N], 0);
        while index < N {
            run[index].0 += step * index as u8;
            index += 1;
        }
        run
    }

    /// The members of `set`, lowest first.
    #[inline]
    pub fn each(mut set: Units) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let reg = (set != 0).then(|| Self::first(set));
            set &= set.wrapping_sub(1);
            reg
        })
    }
}

/// An index into [`RegisterFile::classes`], below [`Class::LIMIT`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Class(pub u8);

impl Class {
    pub const LIMIT: usize = 16;
    pub const NONE: Self = Self(u8::MAX);

    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize % Self::LIMIT
    }
}

/// The two kinds of registers. No move between them is ever inserted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Bank {
    #[default]
    Integer,
    /// Floats and vectors.
    Float,
}

#[derive(Clone, Copy, Debug)]
pub struct ClassInfo {
    /// The types by which register filters and messages name it. The first is its own name.
    pub types: &'static [Type],
    pub bank: Bank,
    /// The first units of the registers that may be allocated, the frame and base pointers included. Lower
    /// ones are preferred.
    pub members: Units,
    /// The units that each register covers: 1, 2 or 4, and aligned to that.
    pub width: u8,
    /// The size of a stack slot for it, and so the least that a move, spill or reload must keep.
    pub bytes: u8,
}

/// [`ClassInfo::types`] for vectors: the usual ones of 64 or of 128 bits, and any more.
macro_rules! vector_types {
    (64 $(, $more:expr)*) => {
        &[Type::F64, Type::I8.with_lanes(8), Type::I16.with_lanes(4), Type::I32.with_lanes(2), Type::F32.with_lanes(2) $(, $more)*]
    };
    (128 $(, $more:expr)*) => {
        &[
            Type::I32.with_lanes(4), Type::I8.with_lanes(16), Type::I16.with_lanes(8), Type::I64.with_lanes(2),
            Type::F32.with_lanes(4), Type::F64.with_lanes(2) $(, $more)*
        ]
    };
}
pub(crate) use vector_types;

/// All that shared code knows of a target's registers.
#[derive(Debug)]
pub struct RegisterFile {
    pub classes: &'static [ClassInfo],
    /// Every name that a filter or an assembly clobber may use, with the units that it overlaps.
    pub names: &'static [(&'static str, Units)],
    /// The unit in which a call leaves the return address, if any. A function restores it if it writes it.
    pub link: Units,
    pub stack_pointer: Reg,
    /// Withheld from allocation when [`Frame::has_frame_pointer`](crate::machine::Frame) is set.
    pub frame_pointer: Reg,
    /// Callee-saved; withheld in a frame that is both realigned and of dynamic size.
    pub base_pointer: Reg,
    /// Where the unwinder puts the exception and its selector.
    pub exception: [Reg; 2],
}

impl RegisterFile {
    pub fn name_of(&self, units: Units) -> &'static str {
        self.names.iter().find(|known| known.1 == units).map_or("?", |known| known.0)
    }

    pub fn named(&self, name: &str) -> Option<Units> {
        self.names.iter().find(|known| known.0 == name).map(|known| known.1)
    }
}
