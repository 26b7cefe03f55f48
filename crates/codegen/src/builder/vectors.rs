//! Lanes, and the operations of vector units.
//!
//! Those that LLVM lacks are recorded in the spelling that C compilers give them, which legalization knows. So
//! every target has them, and they can be printed.

use super::record::Operation;
use super::{Condition, FunctionBuilder, Operand, Type, Value};
use crate::ir::{self, Kind, Op};
use crate::support::Span;

/// The widest lanes whose products or bounds are computed here.
const MAX_LANE_BITS: u32 = 64;

impl FunctionBuilder<'_> {
    /// A vector of these scalars.
    pub fn vector(&mut self, lanes: &[Value]) -> Value {
        let ty = lanes.first().map_or(Type::INVALID, |&first| self.type_of(first).with_lanes(lanes.len()));
        if ty == Type::INVALID {
            return self.misuse(&"`vector` needs one or more integers or floats");
        }
        let is_constant = |&lane: &Value| {
            let record = self.body().records.get(self.index(lane) as usize);
            record.is_some_and(|record| {
                matches!(record.operation, Operation::Constant(_)) && record.ty.0 == ty.0.scalar()
            })
        };
        if lanes.iter().all(is_constant) {
            let lanes = self.list(lanes);
            return self.unplaced(ty, Operation::Lanes(lanes));
        }
        let zeros = self.unplaced(ty, Operation::Constant(0));
        (0..).zip(lanes).fold(zeros, |vector, (number, &lane)| {
            let number = self.int(Type::I32, number);
            self.insert_lane(vector, number, lane)
        })
    }

    /// A vector with the scalar `value` in each of its `lanes`.
    pub fn splat(&mut self, value: Value, lanes: u8) -> Value {
        let (zeros, first) = (
            self.unplaced(self.type_of(value).vector(lanes), Operation::Constant(0)),
            self.int(Type::I32, 0),
        );
        let one_lane = self.insert_lane(zeros, first, value);
        self.pick(one_lane, one_lane, (0..lanes).map(|_| 0))
    }

    /// One lane of a vector. The integer `lane` must be less than their number.
    pub fn extract_lane(&mut self, vector: Value, lane: impl Into<Operand>) -> Value {
        let lane = self.operand(Type::I32, lane);
        let ty = Type(self.type_of(vector).0.scalar());
        self.push(ty, Operation::ExtractLane { vector: self.index(vector), lane: self.index(lane) })
    }

    /// A vector with one lane changed. The integer `lane` must be less than their number.
    pub fn insert_lane(
        &mut self,
        vector: Value,
        lane: impl Into<Operand>,
        value: impl Into<Operand>,
    ) -> Value {
        let (lane, value) =
            (self.operand(Type::I32, lane), self.operand(Type(self.type_of(vector).0.scalar()), value));
        let (ty, [vector, value, lane]) =
            (self.type_of(vector), [vector, value, lane].map(|value| self.index(value)));
        self.push(ty, Operation::InsertLane { vector, value, lane })
    }

    /// A vector of the chosen `lanes`, which are numbered through `a` and then `b`.
    pub fn shuffle(&mut self, a: Value, b: Value, lanes: &[u32]) -> Value {
        self.pick(a, b, lanes.iter().copied())
    }

    /// The high half of the double-width product of signed integers, of at most 64 bits.
    pub fn smul_high(&mut self, a: Value, b: Value) -> Value {
        self.multiply_high(a, b, Self::sext)
    }

    /// The high half of the double-width product of unsigned integers, of at most 64 bits.
    pub fn umul_high(&mut self, a: Value, b: Value) -> Value {
        self.multiply_high(a, b, Self::zext)
    }

    /// The signed lanes of `a` and then `b`, each as the nearest signed integer of half its 16, 32 or 64 bits.
    pub fn pack_signed(&mut self, a: Value, b: Value) -> Value {
        self.pack(a, b, |bits| (-1 << (bits - 1), (1 << (bits - 1)) - 1))
    }

    /// The signed lanes of `a` and then `b`, each as the nearest unsigned integer of half its 16, 32 or 64 bits.
    pub fn pack_unsigned(&mut self, a: Value, b: Value) -> Value {
        self.pack(a, b, |bits| (0, (1 << bits) - 1))
    }

    /// Multiplies signed lanes of 8, 16 or 32 bits into twice their width, and adds each two neighbours.
    pub fn mul_add_pairs(&mut self, a: Value, b: Value) -> Value {
        let Type(ty) = self.type_of(a);
        if ty != self.type_of(b).0 || !has_lanes(ty, &[8, 16, 32]) || ty.lanes() % 2 != 0 {
            return self.misuse(&"`mul_add_pairs` needs like vectors with an even number of i8, i16 or i32");
        }
        let wide = integers(2 * ty.bits(), ty.lanes() / 2);
        let half = self.int(wide, ty.bits().into());
        let [(a_even, a_odd), (b_even, b_odd)] = [a, b].map(|vector| {
            let pairs = self.bitcast(wide, vector);
            let raised = self.shl(pairs, half);
            (self.ashr(raised, half), self.ashr(pairs, half))
        });
        let (even, odd) = (self.mul(a_even, b_even), self.mul(a_odd, b_odd));
        let sums = self.add(even, odd);
        let [a, b, spelled] = [a, b, sums].map(|value| self.index(value));
        self.push(wide, Operation::Unit { op: Op::MulAddPairs, a, b, spelled })
    }

    /// An [`I32`](Type::I32) whose bit N is the top bit of lane N, for up to 32 lanes. Its other bits are 0.
    pub fn sign_mask(&mut self, vector: Value) -> Value {
        let Type(ty) = self.type_of(vector);
        if !(1..=u32::BITS).contains(&ty.lanes()) {
            return self.misuse(&"`sign_mask` needs a vector of at most 32 lanes");
        }
        let ints = integers(ty.bits(), ty.lanes());
        let (lanes, zeros) = (self.bitcast(ints, vector), self.int(ints, 0));
        let signs = self.icmp(Condition::Slt, lanes, zeros);
        let mask = self.bitcast(integers(ty.lanes(), 0), signs);
        if ty.lanes() == u32::BITS { mask } else { self.zext(Type::I32, mask) }
    }

    /// A vector whose first `bytes` bytes, which are whole lanes, come from any address. Its other lanes are 0.
    pub fn load_low(&mut self, ty: Type, address: Value, bytes: u32) -> Value {
        let Some(part) = first_lanes(ty, bytes) else {
            return self.misuse(&"`load_low` needs a vector type, and a size of some of its lanes");
        };
        if bytes == 4 && ty.0.bytes().is_multiple_of(4) {
            // As one lane it needs no shuffle.
            let words = integers(32, ty.0.bytes() / 4);
            let (zeros, first) = (self.int(words, 0), self.int(Type::I32, 0));
            let word = self.load_unaligned(Type::I32, address);
            let vector = self.insert_lane(zeros, first, word);
            return self.bitcast(ty, vector);
        }
        let (low, zeros) = (self.load_unaligned(part, address), self.unplaced(part, Operation::Constant(0)));
        self.pick(low, zeros, (0..ty.0.lanes()).map(|lane| lane.min(part.0.lanes())))
    }

    /// Writes the first `bytes` bytes of a vector, which are whole lanes, to any address.
    pub fn store_low(&mut self, address: Value, vector: Value, bytes: u32) {
        let Some(part) = first_lanes(self.type_of(vector), bytes) else {
            self.misuse(&"`store_low` needs a vector, and a size of some of its lanes");
            return;
        };
        let low = self.pick(vector, vector, 0..part.0.lanes());
        self.store_unaligned(address, low);
    }

    fn pick(&mut self, a: Value, b: Value, lanes: impl Iterator<Item = u32>) -> Value {
        let lanes = Span::append(&mut self.body_mut().lists, lanes);
        let ty = Type(self.type_of(a).0.scalar()).with_lanes(lanes.len());
        self.push(ty, Operation::Shuffle(self.index(a), self.index(b), lanes))
    }

    fn multiply_high(&mut self, a: Value, b: Value, extend: fn(&mut Self, Type, Value) -> Value) -> Value {
        let ty = self.type_of(a);
        if ty != self.type_of(b) || ty.0.kind() != Kind::Int || ty.0.bits() > MAX_LANE_BITS {
            return self.misuse(&"`smul_high` and `umul_high` need like integers of at most 64 bits");
        }
        let wide = integers(2 * ty.0.bits(), ty.0.lanes());
        let (a, b) = (extend(self, wide, a), extend(self, wide, b));
        let (product, half) = (self.mul(a, b), self.int(wide, ty.0.bits().into()));
        let high = self.lshr(product, half);
        self.trunc(ty, high)
    }

    /// `range` gives the least and greatest number of so many bits.
    fn pack(&mut self, a: Value, b: Value, range: fn(u32) -> (i64, i64)) -> Value {
        let Type(ty) = self.type_of(a);
        if !has_lanes(ty, &[16, 32, 64]) || 2 * ty.lanes() > ir::Type::MAX_LANES {
            return self.misuse(&"`pack_signed` and `pack_unsigned` need vectors of i16, i32 or i64");
        }
        let (both, (least, greatest)) = (self.pick(a, b, 0..2 * ty.lanes()), range(ty.bits() / 2));
        let [least, greatest] = [least, greatest].map(|bound| self.int(self.type_of(both), bound));
        let raised = self.smax(both, least);
        let clamped = self.smin(raised, greatest);
        self.trunc(integers(ty.bits() / 2, 2 * ty.lanes()), clamped)
    }
}

/// An integer, or a vector of them unless `lanes` is 0.
fn integers(bits: u32, lanes: u32) -> Type {
    Type(ir::Type::int(bits).with_lanes(lanes))
}

fn has_lanes(ty: ir::Type, widths: &[u32]) -> bool {
    ty.is_vector() && ty.kind() == Kind::Int && widths.contains(&ty.bits())
}

/// The vector of the lanes in the first `bytes` bytes of a vector.
fn first_lanes(Type(ty): Type, bytes: u32) -> Option<Type> {
    let fits = ty.is_vector() && ty.bits() >= 8 && (1..=ty.bytes()).contains(&bytes);
    let lane_bytes = ty.scalar().bytes();
    (fits && bytes.is_multiple_of(lane_bytes)).then(|| Type(ty.with_lanes(bytes / lane_bytes)))
}
