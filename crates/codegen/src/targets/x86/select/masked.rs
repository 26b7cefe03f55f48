//! Loads and stores of the lanes that a mask picks: neighbouring ones, or each at an index of its own.

use super::super::inst::{Masking, Prefix};
use super::super::opcodes::Opcode::*;
use super::super::registers::PREDICATE;
use super::super::vector_legality::by_lane;
use super::float::by_width;
use super::vector_operand::{Masked, Others};
use super::*;
use crate::machine::write_early;

/// The operands of a gather or a scatter.
pub struct Indexed {
    /// What a gather leaves in the other lanes, or what a scatter stores.
    pub lanes: Value,
    /// A predicate, or for a gather a vector whose signs pick the lanes.
    pub mask: Value,
    pub base: Value,
    pub indices: Value,
    pub shift: u8,
    /// The widths of a lane and of an index.
    pub widths: [u32; 2],
}

impl Select<'_, X86> {
    pub(super) fn masked_load(&mut self, value: Value, inst: &Inst) {
        let (ty, mask, others) = (inst.ty, inst.lane_mask(), inst.passthrough());
        if self.target.features.has_predicates_for(ty) {
            let masked = Masked { predicate: self.predicate(mask), others: Others::From(others) };
            let opcode = by_lane(ty, [Vmovdqu8, Vmovdqu16, Vmovdqu32, Vmovdqu64]);
            return self.access_masked(opcode, write(value), inst.address(), Some(masked));
        }
        if self.is_zero_or_undefined(others) {
            return self.load_by_signs(value, ty, inst.address(), mask);
        }
        let loaded = self.temporary(ty);
        self.load_by_signs(loaded, ty, inst.address(), mask);
        self.blend_by_signs(Blendvps, value, [others, loaded, mask]);
    }

    pub(super) fn masked_store(&mut self, inst: &Inst) {
        let (ty, mask) = (self.ty(inst.stored()), inst.lane_mask());
        if !self.target.features.has_predicates_for(ty) {
            return self.store_by_signs(ty, inst.address(), mask, inst.stored());
        }
        let masked = Masked { predicate: self.predicate(mask), others: Others::Own };
        let opcode = by_lane(ty, [Vmovdqu8Store, Vmovdqu16Store, Vmovdqu32Store, Vmovdqu64Store]);
        self.access_masked(opcode, read(inst.stored()), inst.address(), Some(masked));
    }

    /// A load or store of `register`, under EVEX.
    pub(super) fn access_masked(
        &mut self,
        opcode: Opcode,
        register: crate::machine::Operand,
        address: Value,
        masked: Option<Masked>,
    ) {
        let (prefix, memory) = (self.prefix_for([register.value]), self.memory(address));
        self.push_masked(opcode.into(), prefix, &[register], masked, None, memory);
    }

    /// The other lanes are zero.
    pub(super) fn load_by_signs(&mut self, value: Value, ty: Type, address: Value, signs: Value) {
        let memory = self.memory(address);
        self.put(by_width(ty, Vmaskmovps, Vmaskmovpd), &[write(value), read(signs)], memory);
    }

    pub(super) fn store_by_signs(&mut self, ty: Type, address: Value, signs: Value, stored: Value) {
        let memory = self.memory(address);
        self.put(by_width(ty, VmaskmovpsStore, VmaskmovpdStore), &[read(stored), read(signs)], memory);
    }

    pub(super) fn gather_or_scatter(&mut self, value: Value, inst: &Inst) {
        let &[indices, mask, lanes, base] = self.function.list(inst) else {
            return self.refuse_operation(inst);
        };
        let (ty, is_gather) = (self.ty(lanes), inst.op == Op::Gather);
        let needs_evex = !is_gather || self.prefix_for([lanes, indices]).length == 2;
        let has_predicate = self.target.features.has_predicates_for(ty) && self.makes_predicate(mask);
        let mask = if needs_evex || has_predicate { self.predicate(mask) } else { mask };
        let widths = [ty.bits(), self.ty(indices).bits()];
        self.access_indexed(
            is_gather.then_some(value),
            Indexed { lanes, mask, base, indices, shift: inst.aux, widths },
        );
    }

    /// A gather into `result`, or else a scatter.
    pub(super) fn access_indexed(&mut self, result: Option<Value>, access: Indexed) {
        let Indexed { mut lanes, mask, base, indices, shift, widths } = access;
        let opcodes = match result {
            Some(_) => [Vpgatherdd, Vpgatherqd, Vpgatherdq, Vpgatherqq],
            None => [Vpscatterdd, Vpscatterqd, Vpscatterdq, Vpscatterqq],
        };
        let opcode = opcodes[(widths[0] / 64 * 2 + widths[1] / 64) as usize];
        if self.function[lanes].op == Op::Undef {
            // Else it would wait for whatever was last in the register.
            lanes = self.constant(self.ty(lanes), 0);
        }
        let masking = if self.ty(mask) == PREDICATE { Masking::Keep } else { Masking::None };
        let prefix = Prefix { masking, ..self.prefix_for([lanes, indices]) };
        let start = match self.function.unsigned(base) {
            Some(0) => Source::at(Origin::Plain, 0, 0),
            _ => Source::based(base, 0),
        };
        let (source, spent) = (start.with_index(indices, shift), self.temporary(self.ty(mask)));
        let leading = [result.map_or(read(lanes), write_early), write_early(spent), read(lanes), read(mask)];
        self.put_as(Instruction::Gather(opcode.into(), source.rm, prefix), Traits::NONE, &leading, source);
    }
}
