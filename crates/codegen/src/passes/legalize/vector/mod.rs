//! Vectors of any shape.
//!
//! The scalar path does an operation on each lane, and makes every target complete. Where the target has a
//! vector unit, a vector with ordinary lanes lives in full registers, its *chunks*, and a vector of i1 in
//! integer lanes of whatever width made it. A chunk is the smallest register that holds the whole vector, or
//! else the largest. Each operation first tries the native rules, which may refuse, and
//! then takes the scalar path by itself. That path never touches the spare lanes of a chunk.

mod arithmetic;
mod casts;
mod chunks;
mod lanes;
mod mask_bits;
mod masked;
mod masks;
mod memory;
mod reduce;
mod shuffle;
mod shuffle_mask;
mod wide_shuffle;

pub use arithmetic::shift_of_all;
pub use chunks::{BASE_BITS, Words, base_type, constant_lanes, of_size, uniform_constant};
pub use masks::mask_carrier;
pub use shuffle::is_canonical_shuffle;

use super::memory::Place;
use super::{Repr, Rewriter};
use crate::ir::{Function, Inst, IntCond, Op, Type, Value};

const ANY_LANE: u32 = Function::ANY_LANE;

impl Rewriter<'_> {
    pub(super) fn legalize_vector(&mut self, inst: Inst) -> Value {
        let first_new = self.f.insts.len();
        let [a, b, c] = inst.inputs();
        let result = match inst.op {
            Op::ExtractLane => self.extract_any_lane(a, b),
            Op::InsertLane => self.insert_any_lane(a, b, c),
            Op::Shuffle => self.shuffle(inst.ty, a, b, &|this, index| this.f.mask(&inst)[index as usize]),
            Op::Reduce => self.reduce(inst.combine(), a, inst.flags),
            Op::ReduceOrdered => self.reduce_in_order(inst.combine(), a, b, inst.flags),
            Op::MaskedLoad | Op::MaskedStore => self.access_under_mask(inst),
            _ => self
                .expand_unit_operation(inst)
                .or_else(|| self.in_vector_registers(inst))
                .unwrap_or_else(|| self.scalarize(inst)),
        };
        let starts_pattern = matches!(
            inst.op,
            Op::ZExt
                | Op::SExt
                | Op::Add
                | Op::Mul
                | Op::Shl
                | Op::LShr
                | Op::AShr
                | Op::SMin
                | Op::SMax
                | Op::UMin
        );
        if starts_pattern && self.rules.has_vectors() && result.index() >= first_new {
            self.buffers.vector_sources.insert(result, inst);
        }
        result
    }

    /// The instruction that made a vector, as it was before any rewriting.
    pub(super) fn source(&self, value: Value) -> Inst {
        self.buffers.vector_sources.get(&value).copied().unwrap_or(self.f[value])
    }

    /// Whether `ty` is a vector that lies in vector registers just as it does in memory.
    pub(super) fn is_native(&self, ty: Type) -> bool {
        ty.is_vector() && matches!(self.repr(ty), Repr::Register | Repr::Chunks(_))
    }

    fn in_vector_registers(&mut self, inst: Inst) -> Option<Value> {
        if !self.rules.has_vectors() {
            return None;
        }
        match inst.op {
            Op::ICmp | Op::FCmp => self.compare_vectors(inst),
            Op::Select => self.select_vectors(inst),
            Op::ZExt | Op::SExt => self.extend_vector(inst.ty, inst.input(), inst.op == Op::SExt),
            Op::Trunc => self.truncate_vector(inst.ty, inst.input(), inst.flags),
            Op::FpExt | Op::FpTrunc | Op::FpToSi | Op::FpToUi | Op::SiToFp | Op::UiToFp => {
                self.convert_vector(inst)
            }
            Op::FpToSiSat | Op::FpToUiSat => {
                let (to, from) = (base_type(inst.ty), base_type(self.ty(inst.input())));
                self.converts(Op::FpToSi, to, from).then(|| self.expand_saturating_conversion(inst))
            }
            Op::SCmp | Op::UCmp if self.is_native(inst.ty) => self.expand_integer(inst),
            Op::IsFpClass if self.is_native(self.ty(inst.input())) => self.expand_float(inst),
            _ if self.repr(inst.ty) == Repr::Mask => self.combine_masks(inst),
            _ => self.chunk_by_chunk(inst),
        }
    }

    /// The operations that vector units offer beyond LLVM's, by LLVM's.
    fn expand_unit_operation(&mut self, inst: Inst) -> Option<Value> {
        let (op, ty, [a, b, c]) = (inst.op, inst.ty, inst.inputs());
        let signed = matches!(
            op,
            Op::SExtLow | Op::SExtHigh | Op::SMulHigh | Op::SMulEven | Op::SMulLong | Op::MulAddPairs
        );
        let doubled = |ty: Type| Type::int(2 * ty.bits()).with_lanes(ty.lanes());
        let long_product = |this: &mut Self, a, b| {
            let wide = doubled(this.ty(a));
            let (a, b) = (this.resize(wide, a, signed), this.resize(wide, b, signed));
            this.binary(Op::Mul, a, b)
        };
        let every_other = |this: &mut Self, a, first: u32| {
            let half = this.ty(a).with_lanes(ty.lanes());
            this.shuffle(half, a, a, &|_, index| 2 * index + first)
        };
        Some(match op {
            Op::Splat => self.splat(ty, a),
            Op::LowHalf => self.subvector(a, 0, ty.lanes()),
            Op::HighHalf => self.subvector(a, ty.lanes(), ty.lanes()),
            Op::Concat => self.concatenate(a, b),
            Op::SExtLow | Op::ZExtLow | Op::SExtHigh | Op::ZExtHigh => {
                let start = if matches!(op, Op::SExtLow | Op::ZExtLow) { 0 } else { ty.lanes() };
                let lanes = self.subvector(a, start, ty.lanes());
                self.resize(ty, lanes, signed)
            }
            Op::Narrow | Op::SNarrowSat | Op::UNarrowSat => {
                let mut both = self.concatenate(a, b);
                if op == Op::SNarrowSat {
                    both = self.clamp(both, ty.bits(), true);
                } else if op == Op::UNarrowSat {
                    let positive = self.with_constant(Op::SMax, both, 0u32);
                    both = self.with_constant(Op::SMin, positive, ty.mask());
                }
                self.cast(Op::Trunc, ty, both)
            }
            Op::SignMask => {
                let signs = self.icmp_with(IntCond::Slt, a, 0);
                let bits = self.bitcast(Type::int(self.ty(a).lanes()), signs);
                self.resize(ty, bits, false)
            }
            Op::ShlAll | Op::LShrAll | Op::AShrAll => {
                let count = self.resize(ty.scalar(), b, false);
                let counts = self.splat(ty, count);
                let shift =
                    [Op::Shl, Op::LShr, Op::AShr].into_iter().find(|&shift| shift_of_all(shift) == op)?;
                self.binary(shift, a, counts)
            }
            Op::SMulHigh | Op::UMulHigh => self.multiply_wide(a, b, signed).1,
            Op::SMulLong | Op::UMulLong => long_product(self, a, b),
            Op::SMulEven | Op::UMulEven | Op::MulAddPairs => {
                let product = |this: &mut Self, first| {
                    let (a, b) = (every_other(this, a, first), every_other(this, b, first));
                    long_product(this, a, b)
                };
                let even = product(self, 0);
                let odd = if op == Op::MulAddPairs { product(self, 1) } else { self.zero(ty) };
                self.binary(Op::Add, even, odd)
            }
            Op::UAverage => {
                let (either, differing) = (self.binary(Op::Or, a, b), self.binary(Op::Xor, a, b));
                let half = self.with_constant(Op::LShr, differing, 1u32);
                self.binary(Op::Sub, either, half)
            }
            Op::LookUp => {
                let lanes = self.collect(ty.lanes(), |this, lane| {
                    let (index, zero) = (this.lane(b, lane), this.zero(Type::I8));
                    let (is_inside, low) =
                        (this.icmp_with(IntCond::Ult, index, 16), this.with_constant(Op::And, index, 15u32));
                    let byte = this.extract_any_lane(a, low);
                    this.select(is_inside, byte, zero)
                });
                self.vector_of(ty, lanes)
            }
            Op::LoadLow => {
                let bytes = self.load(Type::I8.with_lanes(c.0), Place::of(&inst));
                let zero = self.zero(self.ty(bytes));
                let padded =
                    self.shuffle(Type::I8.with_lanes(ty.bytes()), bytes, zero, &|_, index| index.min(c.0));
                self.bitcast(ty, padded)
            }
            Op::StoreLow => {
                let bytes = self.bitcast(Type::I8.with_lanes(self.ty(b).bytes()), b);
                let low = self.subvector(bytes, 0, c.0);
                self.store(Place::of(&inst), low);
                Value::NONE
            }
            _ => return None,
        })
    }

    /// Gives each `Composite` vector of the input the form in which its type is held. This comes first in the
    /// entry block, so that what it must compute is available everywhere.
    pub(super) fn rewrite_vector_constants(&mut self) {
        if !self.rules.has_vectors() {
            return;
        }
        for value in (0..self.f.insts.len()).map(Value::new) {
            let inst = self.f[value];
            if inst.op == Op::Composite && inst.ty.is_vector() && self.repr(inst.ty) != Repr::Lanes {
                let held = self.vector_of(inst.ty, inst.span());
                self.f.replace(value, held);
            }
        }
    }
}
