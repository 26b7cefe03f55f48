//! A shuffle as a choice of bytes, so that each pattern is found at whatever lane width it has.

use super::Select;
use crate::backend::Target;
use crate::ir::{Function, Inst, Op, Value};

/// Beyond every table of bytes.
const ANY_BYTE: u8 = u8::MAX;

/// Which byte of the two operands each byte of the result is.
#[derive(Clone, Copy)]
pub struct ByteMask {
    pub bytes: [u8; 16],
    /// The bytes of one vector.
    pub len: u32,
    /// The two operands are one vector.
    pub is_unary: bool,
}

/// The permutations that make two vectors from two others.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Permute {
    /// The even lanes of both, in turn; or the odd ones.
    Transpose,
    /// The lower halves of both, a lane of each in turn; or the upper ones.
    Zip,
    /// The even lanes of one and then the other; or the odd ones.
    Unzip,
}

impl<T: Target> Select<'_, T> {
    /// The mask of a `Shuffle` in bytes, and its operands.
    pub fn byte_mask(&self, inst: &Inst) -> (ByteMask, [Value; 2]) {
        let (a, mask) = (inst.lhs(), self.function.mask(inst));
        let b = if self.function[inst.rhs()].op == Op::Undef { a } else { inst.rhs() };
        let (size, len) = (inst.ty.bits() / 8, inst.ty.bytes());
        let total = if a == b { len } else { 2 * len };
        let bytes = std::array::from_fn(|index| match mask.get(index / size as usize) {
            None | Some(&Function::ANY_LANE) => ANY_BYTE,
            Some(lane) => ((lane * size + index as u32 % size) % total) as u8,
        });
        (ByteMask { bytes, len, is_unary: a == b }, [a, b])
    }
}

impl ByteMask {
    /// The same shuffle, of two different operands in the other order.
    pub fn swapped(self) -> Self {
        let swap = |byte| if byte == ANY_BYTE { byte } else { byte ^ self.len as u8 };
        Self { bytes: self.bytes.map(swap), ..self }
    }

    /// The bytes that matter: where each goes, and where it comes from.
    pub fn each(&self) -> impl Iterator<Item = (u32, u32)> {
        let bytes = (0..self.len).zip(self.bytes);
        bytes.filter(|&(_, from)| from != ANY_BYTE).map(|(to, from)| (to, from.into()))
    }

    /// The indices for a lookup in a table, as two words. A byte that does not matter is out of its range.
    pub fn indices(&self) -> [u64; 2] {
        let bits = u128::from_le_bytes(self.bytes);
        [bits as u64, (bits >> 64) as u64]
    }

    /// Whether it puts lane `source(i)` in each lane `i` of `size` bytes.
    pub fn is(&self, size: u32, source: impl Fn(u32) -> u32) -> bool {
        let (wrap, shift) = (if self.is_unary { self.len } else { 2 * self.len } - 1, size.ilog2());
        self.each().all(|(to, from)| (source(to >> shift) << shift | to & (size - 1)) & wrap == from)
    }

    /// Where it starts in the first operand, if it takes neighbouring bytes. The first operand itself is 0.
    pub fn window(&self) -> Option<u32> {
        let start = self.each().next().map_or(0, |(to, from)| from.wrapping_sub(to) % self.len);
        self.is(1, |byte| start + byte).then_some(start)
    }

    /// The lane of the first operand that it puts in every lane.
    pub fn repeated(&self, size: u32) -> Option<u32> {
        let (_, first) = self.each().next()?;
        (first < self.len && self.is(size, |_| first / size)).then_some(first / size)
    }

    /// The bytes of the groups within which it reverses the lanes of the first operand: 2, 4, 8 or 16.
    pub fn reversed_group(&self, size: u32) -> Option<u32> {
        let mut groups = [2, 4, 8, 16].into_iter().filter(|&group| size < group && group <= self.len);
        groups.find(|group| self.is(size, |lane| lane ^ (group / size - 1)))
    }

    /// The permutation that it is a result of, and whether the second. With two lanes, that is `Transpose`.
    pub fn permute(&self, size: u32) -> Option<(Permute, bool)> {
        let lanes = self.len / size;
        let permutes = [Permute::Transpose, Permute::Zip, Permute::Unzip].into_iter();
        permutes.flat_map(|permute| [(permute, false), (permute, true)]).find(|&(permute, second)| {
            let part = u32::from(second);
            self.is(size, |lane| match permute {
                Permute::Transpose => (lane & !1) + part + lane % 2 * lanes,
                Permute::Zip => part * lanes / 2 + lane / 2 + lane % 2 * lanes,
                Permute::Unzip => 2 * lane + part,
            })
        })
    }
}
