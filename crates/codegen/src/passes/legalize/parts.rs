//! Values that no register holds. Each is an unscheduled `Composite` that lists its parts, which may have parts
//! in turn, or else a constant whose parts are made on demand. One of many parts may also be an unscheduled
//! `InsertValue`: its aggregate with some [patches](super::patches).

use super::Rewriter;
use super::patches::Patches;
use super::vector::{base_type, mask_carrier};
use crate::ir::build::check_value_size;
use crate::ir::{Inst, Op, Shape, Type, Value};
use crate::support::{Result, Span, bail};

/// What the parts of a type are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repr {
    /// None: a register holds it.
    Register,
    /// Its members.
    Aggregate,
    /// One wider integer, whose upper bits are unspecified.
    Widened(Type),
    /// So many words, the lowest first.
    Limbs(u32),
    /// One integer with the bits of this float.
    Soft,
    /// Its lanes.
    Lanes,
    /// So many full vector registers. Spare lanes of the last are unspecified.
    Chunks(u32),
    /// One integer vector with 0 or all ones for each i1 lane.
    Mask,
}

/// A value with more parts than this has *many*, and is not handled part by part where that can be avoided.
const FEW_PARTS: u32 = 32;

impl Rewriter<'_> {
    #[inline]
    pub(super) fn repr(&self, ty: Type) -> Repr {
        if self.rules.holds(ty) {
            Repr::Register
        } else if ty.is_int() {
            let (bits, word) = (ty.bits(), self.word.bits());
            match bits {
                _ if bits < word => Repr::Widened(Type::int(bits.next_power_of_two().max(8))),
                _ if bits % word == 0 => Repr::Limbs(bits / word),
                _ => Repr::Widened(Type::int(bits.next_multiple_of(word))),
            }
        } else if ty.is_aggregate() {
            Repr::Aggregate
        } else if !ty.is_vector() {
            Repr::Soft
        } else if !self.rules.has_vectors() || ty.lanes() == 1 {
            Repr::Lanes
        } else if ty.bits() == 1 {
            Repr::Mask
        } else if ty.bits().is_power_of_two() && ty.bits() <= 64 && self.rules.holds(base_type(ty)) {
            Repr::Chunks(self.chunk_count(ty))
        } else {
            Repr::Lanes
        }
    }

    /// Refuses a type whose values are too large to take apart.
    #[inline]
    pub(super) fn check_size(&self, ty: Type) -> Result<()> {
        if !ty.is_aggregate() && ty.scalar() == Type::F80 && !self.rules.holds(Type::F80) {
            bail!(Unsupported, "x86_fp80 on this target");
        }
        check_value_size(&self.module.types, ty)
    }

    /// For an aggregate, this counts the parts at all depths.
    pub(super) fn has_many_parts(&self, ty: Type) -> bool {
        let count =
            if ty.is_aggregate() { self.module.types.extent(ty).members } else { self.part_count(ty).into() };
        count > FEW_PARTS.into()
    }

    pub(super) fn part_count(&self, ty: Type) -> u32 {
        match self.repr(ty) {
            Repr::Register | Repr::Widened(_) | Repr::Soft | Repr::Mask => 1,
            Repr::Limbs(count) | Repr::Chunks(count) => count,
            Repr::Lanes => ty.lanes(),
            Repr::Aggregate => match self.module.types.aggregate(ty).shape {
                Shape::Struct { fields, .. } => fields.len() as u32,
                Shape::Array { len, .. } => len as u32,
                Shape::Unsized => 0,
            },
        }
    }

    pub(super) fn part_type(&self, ty: Type, index: u32) -> Type {
        match self.repr(ty) {
            Repr::Register => ty,
            Repr::Aggregate => self.member(ty, index).0,
            Repr::Widened(container) => container,
            Repr::Limbs(_) => self.word,
            Repr::Soft => ty.as_int(),
            Repr::Lanes => ty.scalar(),
            Repr::Chunks(_) => self.chunk_type(ty),
            Repr::Mask => mask_carrier(ty),
        }
    }

    /// The type and offset of a member that exists.
    pub(super) fn member(&self, ty: Type, index: u32) -> (Type, u64) {
        let field = self.module.types.member(ty, index.into()).expect("the function was verified");
        (field.ty.without_pointers(), field.offset)
    }

    /// A part of `value`; a register is its own only part. This schedules nothing.
    #[inline(never)]
    pub(super) fn part(&mut self, value: Value, index: u32) -> Value {
        let inst = self.f[value];
        let repr = self.repr(inst.ty);
        self.visited_members += usize::from(repr == Repr::Aggregate);
        match (inst.op, repr) {
            (_, Repr::Register) => value,
            (_, Repr::Mask) => self.mask_as(value, mask_carrier(inst.ty).bits()),
            (Op::Composite, _) => self.item(inst.span(), index),
            (Op::InsertValue, _) => {
                let patched = self.buffers.patches.get(inst.patches(), index);
                patched.unwrap_or_else(|| self.part(inst.aggregate(), index))
            }
            (Op::Const | Op::WideConst, Repr::Limbs(_)) => {
                let start = index * self.word.bits();
                let bits = self.constant_word(value, start / 64) >> (start % 64);
                self.f.constant(self.word, bits)
            }
            (Op::Const | Op::WideConst, _) => self.retype_constant(value, self.part_type(inst.ty, index)),
            (Op::Undef, _) => self.undef(self.part_type(inst.ty, index)),
            _ => {
                self.refuse(inst);
                self.undef(self.part_type(inst.ty, index))
            }
        }
    }

    /// The parts of `value`, as a list.
    pub(super) fn parts(&mut self, value: Value) -> Span {
        let inst = self.f[value];
        if inst.op == Op::Composite && self.repr(inst.ty) != Repr::Mask {
            return inst.span();
        }
        self.collect(self.part_count(inst.ty), |this, index| this.part(value, index))
    }

    /// The value of type `ty` that has these parts.
    #[inline(never)]
    pub(super) fn composite(&mut self, ty: Type, parts: Span) -> Value {
        match self.repr(ty) {
            Repr::Register => self.item(parts, 0),
            Repr::Mask => self.mask_from(self.item(parts, 0)),
            _ => self.f.add(Inst::listing(Op::Composite, ty, parts)),
        }
    }

    #[inline(never)]
    pub(super) fn composite_of(&mut self, ty: Type, parts: &[Value]) -> Value {
        let parts = self.list(parts);
        self.composite(ty, parts)
    }

    /// The value of type `ty` whose parts `make` gives, in order.
    pub(super) fn map_parts(&mut self, ty: Type, make: impl FnMut(&mut Self, u32) -> Value) -> Value {
        let parts = self.collect(self.part_count(ty), make);
        self.composite(ty, parts)
    }

    #[inline(never)]
    pub(super) fn replace_part(&mut self, whole: Value, index: u32, part: Value) -> Value {
        let inst = self.f[whole];
        if self.part_count(inst.ty) <= FEW_PARTS {
            return self.map_parts(inst.ty, |this, at| if at == index { part } else { this.part(whole, at) });
        }
        let is_patched = inst.op == Op::InsertValue;
        let (base, root) =
            if is_patched { (inst.aggregate(), inst.patches()) } else { (whole, Patches::EMPTY) };
        let root = self.buffers.patches.with(root, index, part);
        self.f.add(Inst::new(Op::InsertValue, inst.ty, [base, part, Value(root)]))
    }

    /// The low and high word of a double word.
    pub(super) fn words(&mut self, value: Value) -> [Value; 2] {
        [self.part(value, 0), self.part(value, 1)]
    }

    pub(super) fn double_word(&self) -> Type {
        Type::int(2 * self.word.bits())
    }

    /// The double word that an instruction gives as its result and its first `Extra`.
    pub(super) fn double_word_result(&mut self, value: Value) -> Value {
        self.composite_of(self.double_word(), &[value, Value(value.0 + 1)])
    }

    /// Word `index` of the 64-bit words of a `Const` or `WideConst`.
    pub(super) fn constant_word(&self, constant: Value, index: u32) -> u64 {
        let inst = &self.f[constant];
        match inst.op {
            Op::WideConst => self.f.words[inst.span().range()].get(index as usize).copied().unwrap_or(0),
            _ if index == 0 => inst.bits(),
            _ => 0,
        }
    }

    /// The bits of a `Const` or `WideConst`, as a constant of a scalar type that is at least as wide.
    pub(super) fn retype_constant(&mut self, constant: Value, ty: Type) -> Value {
        let inst = self.f[constant];
        if inst.op == Op::Const { self.f.constant(ty, inst.bits()) } else { self.f.add(Inst { ty, ..inst }) }
    }

    /// Schedules a phi for each register of a `ty`, whose blocks start at `blocks` in `Function::phi_blocks`.
    pub(super) fn open_phi(&mut self, ty: Type, blocks: u32) -> Value {
        if self.repr(ty) == Repr::Register {
            return self.push(Inst::with_span(Op::Phi, ty, blocks, Span::default()));
        }
        self.map_parts(ty, |this, index| this.open_phi(this.part_type(ty, index), blocks))
    }

    /// Gives the phis of [`Self::open_phi`] their operands.
    pub(super) fn close_phi(&mut self, phi: Value, operands: Span) {
        let inst = self.f[phi];
        if inst.op == Op::Phi {
            // Passes edit the blocks of a phi in place, so each needs its own.
            let (shared, blocks) = (inst.first_block(), self.f.phi_blocks.len() as u32);
            self.f.phi_blocks.extend_from_within(shared..shared + operands.len());
            self.f[phi] = self.f[phi].with_inputs([blocks, operands.start, operands.end].map(Value));
            return;
        }
        for index in 0..self.part_count(inst.ty) {
            let parts =
                self.collect(operands.len() as u32, |this, at| this.part(this.item(operands, at), index));
            let part = self.part(phi, index);
            self.close_phi(part, parts);
        }
    }
}
