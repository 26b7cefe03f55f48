//! Loads and stores under a mask, of neighbouring lanes or of lanes with an address each.

use super::uniform_constant;
use crate::ir::{Inst, Op, Type, Value};
use crate::passes::legalize::build::{SCRATCH_ALIGN_LOG2, Scratch};
use crate::passes::legalize::memory::Place;
use crate::passes::legalize::{Repr, Rewriter};

/// What gives the lanes that a load leaves out, or what a store stores.
fn values_of(inst: &Inst) -> Value {
    if inst.op == Op::MaskedLoad { inst.passthrough() } else { inst.stored() }
}

impl Rewriter<'_> {
    pub(super) fn access_under_mask(&mut self, inst: Inst) -> Value {
        let is_native =
            self.is_native(self.ty(values_of(&inst))) && self.repr(self.ty(inst.lane_mask())) == Repr::Mask;
        let direct = match (is_native, self.ty(inst.address()).is_vector()) {
            (false, _) => None,
            (true, false) => self.access_chunks(inst),
            (true, true) => self.access_by_indices(inst),
        };
        direct.unwrap_or_else(|| self.access_lane_by_lane(inst))
    }

    fn access_chunks(&mut self, inst: Inst) -> Option<Value> {
        let (values, mask) = (values_of(&inst), inst.lane_mask());
        let (ty, lanes) = (self.ty(values), self.ty(values).lanes());
        let (full, count) = (self.chunk_type(ty), self.chunk_count(ty));
        (count * full.lanes() <= Type::MAX_LANES && self.has(inst.op, full)).then_some(())?;
        // Spare lanes must be off.
        let off = self.zero(self.ty(mask));
        let mask =
            self.shuffle(Type::I1.with_lanes(count * full.lanes()), mask, off, &|_, index| index.min(lanes));
        let mask = self.mask_as(mask, ty.bits());
        let chunks = self.collect(count, |this, index| {
            let place = this.advance(Place::of(&inst), index * full.bytes());
            let (mask, values) = (this.chunk(mask, index), this.chunk(values, index));
            this.push(match inst.op {
                Op::MaskedLoad => place.access(inst.op, full, mask, values),
                _ => place.access(inst.op, Type::VOID, values, mask),
            })
        });
        Some(if inst.op == Op::MaskedLoad { self.bitcast_chunks(ty, chunks) } else { Value::NONE })
    }

    /// A vector of addresses as a base, signed indices, and how far those are shifted left.
    fn split_addresses(&mut self, addresses: Value) -> (Value, Value, u8) {
        let sum = self.source(addresses);
        let base = (sum.op == Op::Add).then(|| self.uniform_lane(self.operand(&sum, 0))).flatten();
        let Some(base) = base else { return (self.zero(self.pointer), addresses, 0) };
        let (mut indices, mut scale) = (self.operand(&sum, 1), 0);
        let shift = self.source(indices);
        if shift.op == Op::Shl
            && let Some(count @ ..=3) = uniform_constant(self.f, shift.rhs())
        {
            (indices, scale) = (self.operand(&shift, 0), count as u8);
        }
        let extension = self.source(indices);
        if matches!(extension.op, Op::SExt | Op::ZExt) && self.signed_bits(indices) <= 32 {
            let short = Type::I32.with_lanes(extension.ty.lanes());
            indices = self.resize(short, self.operand(&extension, 0), extension.op == Op::SExt);
        }
        (base, indices, scale)
    }

    fn access_by_indices(&mut self, inst: Inst) -> Option<Value> {
        let (values, op) =
            (values_of(&inst), if inst.op == Op::MaskedLoad { Op::Gather } else { Op::Scatter });
        let ty = self.ty(values);
        (ty.lanes().is_power_of_two() && self.converts(op, ty.with_lanes(4), Type::I32.with_lanes(4)))
            .then_some(())?;
        let (base, mut indices, scale) = self.split_addresses(inst.address());
        if ty.lanes() < 4 {
            indices = self.resize(self.ty(inst.address()), indices, true);
        }
        let from = self.ty(indices);
        let lanes = ty.lanes().min(self.rules.widest / ty.bits().max(from.bits()));
        self.converts(op, ty.with_lanes(lanes), from.with_lanes(lanes)).then_some(())?;
        let mask = self.mask_as(inst.lane_mask(), ty.bits());
        let mut access = |this: &mut Self, start: u32| {
            let [indices, mask, values] =
                [indices, mask, values].map(|all| this.subvector(all, start, lanes));
            let result = if op == Op::Gather { this.ty(values) } else { Type::VOID };
            let operands = this.list(&[indices, mask, values, base]);
            this.push(Inst::listing(op, result, operands).aux(scale))
        };
        if op == Op::Gather {
            return Some(self.join_runs(ty, lanes, &mut access));
        }
        (0..ty.lanes()).step_by(lanes as usize).for_each(|start| _ = access(self, start));
        Some(Value::NONE)
    }

    /// Without branches: a lane that is off goes to stack memory instead.
    fn access_lane_by_lane(&mut self, inst: Inst) -> Value {
        let is_load = inst.op == Op::MaskedLoad;
        let (addresses, mask, values) = (inst.address(), inst.lane_mask(), values_of(&inst));
        let (ty, scatters) = (self.ty(values), self.ty(addresses).is_vector());
        if !scatters && !ty.bits().is_multiple_of(8) {
            return self.refuse(inst);
        }
        let bytes = ty.scalar().bytes();
        let spare = self.scratch(Scratch::Lanes, bytes);
        let lanes = self.collect(ty.lanes(), |this, index| {
            let (is_on, value) = (this.lane(mask, index), this.lane(values, index));
            if this.is_zero(is_on) {
                return value;
            }
            let place = if scatters {
                Place::at(this.lane(addresses, index), inst.align_log2())
            } else {
                this.advance(Place::of(&inst), index * bytes)
            };
            let place =
                Place::at(this.select(is_on, place.address, spare), place.align_log2.min(SCRATCH_ALIGN_LOG2));
            if !is_load {
                this.store(place, value);
                return value;
            }
            let loaded = this.load(ty.scalar(), place);
            this.select(is_on, loaded, value)
        });
        if is_load { self.vector_of(ty, lanes) } else { Value::NONE }
    }
}
