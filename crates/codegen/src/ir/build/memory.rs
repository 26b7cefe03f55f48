//! Addresses, stack memory, loads, stores and atomic operations.

use super::arithmetic::{has_floats, has_ints};
use super::limits::MAX_STACK_OBJECT_BYTES;
use super::types::is_sized;
use super::values::is_primitive;
use super::{Builder, Cast, mismatch, not_for};
use crate::ir::{
    Block, Combine, Exposure, Flags, FunctionFlags, Inst, Kind, Op, Ordering, Shape, Slot, Type, Types, Value,
};
use crate::support::{Result, bail};

/// How memory is accessed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Access {
    /// `None` for the alignment of the type.
    pub align_log2: Option<u8>,
    /// `VOLATILE` and `SINGLE_THREAD`.
    pub flags: Flags,
    /// `None` unless it is atomic.
    pub ordering: Option<Ordering>,
}

/// What one index of a `getelementptr` does: it adds `offset + index * stride`, and arrives at a `ty`.
pub(super) struct Step {
    pub ty: Type,
    pub offset: u64,
    pub stride: u64,
}

/// The step into `ty` by an index, which is given if it is constant. The `first` one steps over a whole `ty`.
#[inline(always)]
pub(super) fn step_into(types: &Types, ty: Type, first: bool, index: Option<u64>) -> Result<Step> {
    let element = if first {
        ty
    } else if ty.is_aggregate() {
        match types.aggregate(ty).shape {
            Shape::Array { element, .. } => element,
            _ => match index.and_then(|index| types.member(ty, index)) {
                Some(field) => return Ok(Step { ty: field.ty, offset: field.offset, stride: 0 }),
                None => bail!(Invalid, "`getelementptr` needs the constant number of a member of a struct"),
            },
        }
    } else if ty.is_vector() {
        return Ok(Step { ty: ty.scalar(), offset: 0, stride: u64::from(ty.scalar().bytes()) });
    } else {
        bail!(Invalid, "`getelementptr` cannot index into {ty}");
    };
    Ok(Step { ty: element, offset: 0, stride: size_of(types, element) })
}

/// As `Types::size`, but quick for the scalars that no data layout pads.
#[inline(always)]
fn size_of(types: &Types, ty: Type) -> u64 {
    if !ty.is_aggregate() && ty.lanes() == 0 && matches!(ty.bits(), 8 | 16 | 32 | 64) {
        u64::from(ty.bits() / 8)
    } else {
        types.size(ty)
    }
}

impl Builder<'_> {
    /// `getelementptr` with one index, its most frequent form.
    #[inline(always)]
    pub fn address_of_element(&mut self, source: Type, base: Value, index: Value) -> Result<Value> {
        let inst = &self.function[index];
        if source == Type::I8
            && self.ty(base) == self.pointer
            && inst.op == Op::Const
            && inst.ty == self.word()
        {
            let displacement = inst.ty.signed(inst.bits());
            if displacement != 0 && i32::try_from(displacement).is_ok() {
                return Ok(self.emit_with::<1>(Inst::new(
                    Op::Offset,
                    self.pointer,
                    [base, Value(0), Value(displacement as u32)],
                )));
            }
        }
        self.address(source, base, &[index])
    }

    /// `getelementptr`.
    pub fn address(&mut self, source: Type, base: Value, indices: &[Value]) -> Result<Value> {
        if !is_sized(self.types, source) {
            return Err(not_for("getelementptr", source));
        }
        if self.ty(base) != self.pointer || indices.iter().any(|&index| !self.ty(index).is_int()) {
            return self.unusual_address(source, base, indices);
        }
        let (mut ty, mut address, mut offset) = (source, base, 0u64);
        for (position, &index) in indices.iter().enumerate() {
            let known = self.function.signed(index).map(i64::cast_unsigned);
            let step = step_into(self.types, ty, position == 0, known)?;
            ty = step.ty;
            match known {
                Some(index) => {
                    offset = offset.wrapping_add(step.offset).wrapping_add(step.stride.wrapping_mul(index))
                }
                None => address = self.indexed(address, index, step.stride),
            }
        }
        let offset = self.pointer.signed(offset);
        Ok(match i32::try_from(offset) {
            Ok(displacement) if address != base => {
                self.function[address].args[2] = Value(displacement as u32);
                address
            }
            Ok(0) => self.copy(base),
            Ok(displacement) => self.emit_with::<1>(Inst::new(
                Op::Offset,
                self.pointer,
                [base, Value(0), Value(displacement as u32)],
            )),
            Err(_) => {
                let offset = self.scalar(self.word(), offset as u64);
                self.indexed(address, offset, 1)
            }
        })
    }

    #[inline]
    fn indexed(&mut self, base: Value, index: Value, stride: u64) -> Value {
        let word = self.word();
        let stride = stride & word.mask();
        if stride == 0 {
            return base;
        }
        let mut index = self.resize(index, word, Cast::SExt);
        let mut shift = stride.trailing_zeros();
        if stride >> shift != 1 {
            // Such a factor is one shifted addition, and an address can do the rest.
            shift = if matches!(stride >> shift, 3 | 5 | 9) && shift <= 3 { shift } else { 0 };
            let factor = self.scalar(word, stride >> shift);
            index = self.emit(Inst::binary(Op::Mul, word, index, factor));
        }
        self.emit_with::<2>(Inst::binary(Op::Index, self.pointer, base, index).aux(shift as u8))
    }

    #[cold]
    fn unusual_address(&mut self, source: Type, base: Value, indices: &[Value]) -> Result<Value> {
        let Some(segment) = self.ty(base).segment() else {
            return self.vector_address(source, base, indices);
        };
        let offset = self.retype(base, self.pointer.with_lanes(self.ty(base).lanes()));
        let sum = self.address(source, offset, indices)?;
        Ok(self.retype(sum, self.ty(sum).in_segment(segment)))
    }

    /// The plain address for one access through `pointer`.
    #[inline(always)]
    pub(super) fn accessed(&mut self, pointer: Value) -> Result<Value> {
        if self.ty(pointer) == self.pointer { Ok(pointer) } else { self.in_segment(pointer) }
    }

    #[cold]
    fn in_segment(&mut self, pointer: Value) -> Result<Value> {
        let ty = self.ty(pointer);
        let segment = ty.segment().filter(|_| ty.is_pointer()).ok_or_else(|| mismatch(self.pointer, ty))?;
        Ok(self.emit(Inst::unary(Op::InSegment, self.pointer, pointer).aux(segment as u8)))
    }

    fn vector_address(&mut self, source: Type, base: Value, indices: &[Value]) -> Result<Value> {
        if self.ty(base).kind() != Kind::Ptr {
            bail!(Invalid, "the base of `getelementptr` is {}, not a pointer", self.ty(base));
        }
        if let Some(&index) = indices.iter().find(|&&index| !has_ints(self.ty(index))) {
            bail!(Invalid, "an index of `getelementptr` is {}, not an integer", self.ty(index));
        }
        let lanes = indices.iter().map(|&index| self.ty(index).lanes()).fold(self.ty(base).lanes(), u32::max);
        let words = self.word().with_lanes(lanes);
        let base = self.broadcast(base, lanes)?;
        let mut sum = self.cast(Cast::PtrToInt, base, words, Flags::NONE)?;
        let (mut ty, mut offset) = (source, 0u64);
        for (position, &index) in indices.iter().enumerate() {
            let index = self.broadcast(index, lanes)?;
            let known = self.uniform_constant(index);
            let step = step_into(self.types, ty, position == 0, known)?;
            ty = step.ty;
            if let Some(index) = known {
                offset = offset.wrapping_add(step.offset).wrapping_add(step.stride.wrapping_mul(index));
                continue;
            }
            let mut term = self.resize(index, words, Cast::SExt);
            if step.stride != 1 {
                let (op, by) = match step.stride.is_power_of_two() {
                    true => (Op::Shl, u64::from(step.stride.ilog2())),
                    false => (Op::Mul, step.stride),
                };
                let by = self.splat(words, by);
                term = self.emit(Inst::binary(op, words, term, by));
            }
            sum = self.emit(Inst::binary(Op::Add, words, sum, term));
        }
        if offset != 0 {
            let offset = self.splat(words, offset);
            sum = self.emit(Inst::binary(Op::Add, words, sum, offset));
        }
        self.cast(Cast::IntToPtr, sum, self.pointer.with_lanes(lanes), Flags::NONE)
    }

    /// The sign-extended constant in all lanes of `vector`, if there is one.
    fn uniform_constant(&self, vector: Value) -> Option<u64> {
        let inst = &self.function[vector];
        let lanes = if inst.op == Op::Composite { self.function.list(inst) } else { &[vector] };
        let first = lanes.first().filter(|first| lanes.iter().all(|lane| lane == *first))?;
        self.function.signed(*first).map(i64::cast_unsigned)
    }

    fn is_bytes(&self, ty: Type) -> bool {
        ty == Type::I8
            || ty.is_aggregate()
                && matches!(self.types.aggregate(ty).shape, Shape::Array { element: Type::I8, .. })
    }

    pub fn alloca(&mut self, ty: Type, count: Value, align_log2: Option<u8>) -> Result<Value> {
        if !is_sized(self.types, ty) {
            return Err(not_for("alloca", ty));
        }
        if !self.ty(count).is_int() {
            bail!(Invalid, "the count of `alloca` is {}, not an integer", self.ty(count));
        }
        let (size, align_log2) = (size_of(self.types, ty), self.alignment(ty, align_log2));
        let fixed = self.function.unsigned(count).map(|count| size.saturating_mul(count));
        if let Some(size) = fixed.filter(|_| self.block == Block(0)) {
            if size > MAX_STACK_OBJECT_BYTES {
                bail!(Unsupported, "an `alloca` of more than {MAX_STACK_OBJECT_BYTES} bytes");
            }
            // Even an empty object has an address of its own.
            let exposure = self.exposure(ty, count);
            self.function.slots.push(Slot { exposure, ..Slot::new(size.max(1), align_log2) });
            let slot = self.function.slots.len() as u32 - 1;
            if size > 1 << align_log2 && self.is_bytes(ty) {
                self.function.byte_slots.push(slot);
            }
            return Ok(self.function.add(Inst::with_bits(Op::Slot, self.pointer, slot, 0)));
        }
        let word = self.word();
        let mut bytes = match fixed {
            Some(size) => self.scalar(word, size),
            None => self.resize(count, word, Cast::ZExt),
        };
        if fixed.is_none() && size != 1 {
            let size = self.scalar(word, size);
            bytes = self.emit(Inst::binary(Op::Mul, word, bytes, size));
        }
        Ok(self.emit(Inst::unary(Op::Alloca, self.pointer, bytes).aux(align_log2)))
    }

    /// What the type of a slot of `count` elements tells a stack protector.
    #[inline]
    fn exposure(&self, ty: Type, count: Value) -> Exposure {
        let header = self.header();
        let is_strong = header.flags.has(FunctionFlags::PROTECT_STRONG | FunctionFlags::PROTECT_ALWAYS);
        if !is_strong && !header.flags.has(FunctionFlags::PROTECT_BUFFERS) {
            return Exposure::None;
        }
        let arrays = self.declarations.interner.arrays_in(ty);
        let repeated = self.function.unsigned(count).filter(|&count| count != 1);
        let repeated = repeated.map(|count| size_of(self.types, ty).saturating_mul(count));
        match repeated.max(if is_strong { arrays.largest } else { arrays.largest_of_bytes }) {
            Some(bytes) if bytes >= header.buffer_bytes.into() => Exposure::Buffer,
            Some(_) if is_strong => Exposure::SmallArray,
            _ => Exposure::None,
        }
    }

    #[inline(always)]
    fn alignment(&self, ty: Type, given: Option<u8>) -> u8 {
        given.unwrap_or_else(|| self.types.align(ty).ilog2() as u8)
    }

    #[inline(always)]
    pub fn load(&mut self, ty: Type, address: Value, access: Access) -> Result<Value> {
        let address = self.accessed(address)?;
        self.check_value_type(ty)?;
        if access.ordering.is_some() {
            return self.atomic(Inst::unary(Op::AtomicLoad, ty, address), ty, access);
        }
        let align = self.alignment(ty, access.align_log2);
        Ok(self.emit_with::<1>(Inst::unary(Op::Load, ty, address).aux(align).flags(access.flags)))
    }

    #[inline(always)]
    pub fn store(&mut self, address: Value, value: Value, access: Access) -> Result<()> {
        let address = self.accessed(address)?;
        let ty = self.ty(value);
        if access.ordering.is_some() {
            return self
                .atomic(Inst::binary(Op::AtomicStore, Type::VOID, address, value), ty, access)
                .map(drop);
        }
        let align = self.alignment(ty, access.align_log2);
        self.emit_with::<2>(
            Inst::binary(Op::Store, Type::VOID, address, value).aux(align).flags(access.flags),
        );
        Ok(())
    }

    pub fn atomic_rmw(
        &mut self,
        combine: Combine,
        address: Value,
        value: Value,
        access: Access,
    ) -> Result<Value> {
        use Combine::*;
        let ty = self.ty(value);
        let address = self.accessed(address)?;
        let applies = match combine {
            Exchange => true,
            FAdd | FSub | FMax | FMin | FMaximum | FMinimum | FMaximumNum | FMinimumNum => has_floats(ty),
            Mul | FMul => false,
            _ => ty.is_int(),
        };
        if !applies {
            bail!(Invalid, "`atomicrmw {}` does not apply to {ty}", combine.name());
        }
        self.atomic(Inst::new(Op::AtomicRmw, ty, [address, value, Value(combine as u32)]), ty, access)
    }

    /// `atomicrmw elementwise`, which is atomic in each lane by itself.
    pub fn atomic_rmw_by_lane(
        &mut self,
        combine: Combine,
        address: Value,
        vector: Value,
        access: Access,
    ) -> Result<Value> {
        let ty = self.ty(vector);
        if !ty.is_vector() {
            return Err(not_for("atomicrmw elementwise", ty));
        }
        self.check_size()?;
        let (align_log2, mut old) =
            (access.align_log2.map(|whole| whole.min(ty.scalar().bytes().ilog2() as u8)), vector);
        for lane in 0..ty.lanes() {
            let lane = self.scalar(Type::I32, lane.into());
            let (place, operand) =
                (self.address(ty.scalar(), address, &[lane])?, self.extract_lane(vector, lane)?);
            let before = self.atomic_rmw(combine, place, operand, Access { align_log2, ..access })?;
            old = self.insert_lane(old, before, lane)?;
        }
        Ok(old)
    }

    /// `cmpxchg` with the operands address, expected and new. `failure` is the ordering when it fails.
    pub fn compare_exchange(
        &mut self,
        mut operands: [Value; 3],
        access: Access,
        failure: Ordering,
    ) -> Result<Value> {
        let ty = self.ty(operands[1]);
        operands[0] = self.accessed(operands[0])?;
        self.expect(operands[2], ty)?;
        if !ty.without_pointers().is_int() {
            return Err(not_for("cmpxchg", ty));
        }
        let ordering = access.ordering.map(|success| match (success, failure) {
            (_, Ordering::Sequential) | (Ordering::Relaxed, Ordering::Acquire) => failure,
            (Ordering::Release, Ordering::Acquire) => Ordering::AcquireRelease,
            _ => success,
        });
        let result = self.declarations.interner.find_structure(self.types, &[ty, Type::I1], false)?;
        self.atomic(Inst::new(Op::CmpXchg, result, operands), ty, Access { ordering, ..access })
    }

    fn atomic(&mut self, inst: Inst, ty: Type, access: Access) -> Result<Value> {
        if !is_primitive(ty) || ty.total_bits() < 8 || !ty.total_bits().is_power_of_two() {
            return Err(not_for(inst.op.name(), ty));
        }
        let ordering = match (inst.op, access.ordering) {
            (_, None)
            | (Op::AtomicLoad, Some(Ordering::Release | Ordering::AcquireRelease))
            | (Op::AtomicStore, Some(Ordering::Acquire | Ordering::AcquireRelease)) => {
                bail!(Invalid, "`{}` cannot have this ordering", inst.op.name())
            }
            (_, Some(ordering)) => ordering,
        };
        let align = access.align_log2.unwrap_or(ty.bytes().ilog2() as u8);
        Ok(self.emit(inst.aux(align).flags(access.flags | ordering.flags())))
    }

    pub fn fence(&mut self, access: Access) -> Result<()> {
        let Some(ordering) = access.ordering.filter(|&ordering| ordering != Ordering::Relaxed) else {
            bail!(Invalid, "`fence` cannot have this ordering");
        };
        self.emit(Inst::nullary(Op::Fence, Type::VOID).flags(access.flags | ordering.flags()));
        Ok(())
    }

    pub fn va_arg(&mut self, list: Value, ty: Type) -> Result<Value> {
        self.expect(list, self.pointer)?;
        self.check_value_type(ty)?;
        Ok(self.emit(Inst::unary(Op::VaArg, ty, list)))
    }
}
