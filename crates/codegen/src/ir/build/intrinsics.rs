//! Calls of intrinsics, as the operations that they stand for.

use super::arithmetic::{has_floats, has_ints};
use super::intrinsic_names::Intrinsic;
use super::types::{align_log2, member_count, member_type};
use super::{Access, Builder, Call, Cast, Predicate};
use crate::ir::{
    CallConv, CallFlags, Combine, Flags, Function, Inst, IntCond, Kind, Math, Op, SymbolId, Type, Value,
};
use crate::support::{Result, Span, bail, error};

/// The operands of an instruction with up to three.
fn padded(arguments: &[Value]) -> [Value; 3] {
    std::array::from_fn(|index| arguments.get(index).copied().unwrap_or_default())
}

/// The `align` attribute of argument `index`.
fn alignment_of(call: &Call, index: usize) -> u8 {
    call.passings.get(index).map_or(0, |passing| passing.align_log2)
}

impl Builder<'_> {
    pub(super) fn intrinsic(
        &mut self,
        symbol: SymbolId,
        intrinsic: Intrinsic,
        call: &Call,
        arguments: &[Value],
    ) -> Result<Value> {
        let name = self.module.name(symbol).escape_ascii();
        if let Intrinsic::Mapped(kind) = intrinsic {
            return self.mapped_intrinsic(kind, call, arguments);
        }
        if call.flags.has(CallFlags::INVOKE) {
            bail!(Unsupported, "an `invoke` of `{name}`");
        }
        if !matches!(
            intrinsic,
            Intrinsic::Memory(..)
                | Intrinsic::Identity
                | Intrinsic::IsConstant
                | Intrinsic::ObjectSize
                | Intrinsic::PointerMask
        ) && let Some(segment) = arguments.iter().find_map(|&argument| self.ty(argument).segment())
        {
            bail!(
                Unsupported,
                "a call of `{name}` with a pointer into the address space {}",
                segment.space()
            );
        }
        let value = match intrinsic {
            Intrinsic::Hint if call.result == Type::VOID => return Ok(Value::NONE),
            Intrinsic::Hint => Some(self.undef(call.result)?),
            Intrinsic::FillPattern => return self.fill_with_pattern(call, arguments),
            Intrinsic::StatepointResult => self.statepoint_result(call.result, arguments)?,
            Intrinsic::AsyncContext => arguments.is_empty().then(|| self.async_context()),
            Intrinsic::Relocate => self.relocation(call.result, arguments)?,
            Intrinsic::Other => {
                let list = Span::append(&mut self.function.lists, arguments.iter().copied());
                Some(self.emit(Inst::with_span(Op::Intrinsic, call.result, symbol.0, list)))
            }
            Intrinsic::Constrained(kind) => self.constrained(kind, call.result, arguments),
            Intrinsic::Environment(access) => self.environment(access, call.result, arguments),
            _ if call.result == Type::VOID => match self.effect(intrinsic, call, arguments) {
                Some(()) => return Ok(Value::NONE),
                None => None,
            },
            _ => self.computation(intrinsic, call, arguments),
        };
        value.filter(|&value| self.ty(value) == call.result).ok_or_else(|| {
            error!(
                Invalid,
                "a call of `{name}` has the wrong signature, or a variable where it needs a constant"
            )
        })
    }

    /// An intrinsic without a declaration or attributes, or `None` if the types do not fit it. One that reports
    /// overflow gives a struct of `ty` and an i1.
    pub fn apply(&mut self, intrinsic: Intrinsic, ty: Type, arguments: &[Value]) -> Option<Value> {
        let result = match intrinsic {
            Intrinsic::Overflow(_) => {
                self.declarations.interner.find_structure(self.types, &[ty, Type::I1], false).ok()?
            }
            _ => ty,
        };
        let (flags, fast_math, result_passing) = (CallFlags::NONE, Flags::NONE, Default::default());
        let call = Call {
            convention: CallConv::C,
            callee: Value::NONE,
            result,
            named: arguments.len(),
            flags,
            fast_math,
            result_passing,
            passings: &[],
        };
        match result {
            Type::VOID => self.effect(intrinsic, &call, arguments).map(|()| Value::NONE),
            _ => self.computation(intrinsic, &call, arguments),
        }
    }

    pub(super) fn all_are(&self, values: &[Value], count: usize, ty: Type) -> bool {
        values.len() == count && values.iter().all(|&value| self.ty(value) == ty)
    }

    /// The value of an argument that must be a constant integer.
    pub(super) fn immediate(&self, value: Value) -> Option<u64> {
        self.function.unsigned(value).filter(|_| self.ty(value).is_int())
    }

    /// The members of a struct of two.
    fn pair(&self, ty: Type) -> Option<(Type, Type)> {
        let member = |index| member_type(self.types, ty, index).ok();
        member(0).zip(member(1)).filter(|_| ty.is_aggregate() && member_count(self.types, ty) == 2)
    }

    /// An intrinsic without a result. This and the next give `None` if the signature is wrong.
    fn effect(&mut self, intrinsic: Intrinsic, call: &Call, arguments: &[Value]) -> Option<()> {
        let (pointer, void) = (self.pointer, Type::VOID);
        let inst = match (intrinsic, arguments) {
            (Intrinsic::Effect(op, count), _) if self.all_are(arguments, count, pointer) => {
                Inst::new(op, void, padded(arguments))
            }
            (Intrinsic::LongJump, &[buffer]) if self.ty(buffer) == pointer => {
                Inst::unary(Op::LongJump, void, buffer)
            }
            (Intrinsic::CheckTrap, &[check]) => {
                Inst::with_bits(Op::Trap, void, u8::try_from(self.immediate(check)?).ok()?.into(), 0).aux(1)
            }
            (Intrinsic::Memory(op, inline), &[to, from, len, volatile]) => {
                let (source, align) = match op {
                    Op::MemSet => (Type::I8, alignment_of(call, 0)),
                    _ => (pointer, alignment_of(call, 0).min(alignment_of(call, 1))),
                };
                let to = self.accessed(to).ok()?;
                let from = if op == Op::MemSet { from } else { self.accessed(from).ok()? };
                if self.ty(from) != source || !self.ty(len).is_int() {
                    return None;
                }
                let flags = Flags::VOLATILE.when(self.immediate(volatile)? != 0) | Flags::INLINE.when(inline);
                let len = self.resize(len, self.word(), Cast::ZExt);
                Inst::new(op, void, [to, from, len]).aux(align).flags(flags)
            }
            (Intrinsic::MaskedStore, &[value, address, ref align @ .., mask]) => {
                let align = self.masked(self.ty(value), address, mask, align, alignment_of(call, 1))?;
                Inst::new(Op::MaskedStore, void, [address, value, mask]).aux(align)
            }
            (Intrinsic::Prefetch, &[address, write, locality, is_data]) if self.ty(address) == pointer => {
                let write = self.immediate(write).filter(|&write| write <= 1)? as u32;
                let locality = self.immediate(locality).filter(|&locality| locality <= 3)? as u32;
                if self.immediate(is_data)? == 0 {
                    return Some(());
                }
                Inst::new(Op::Prefetch, void, [address, Value(write), Value(locality)])
            }
            _ => return None,
        };
        self.emit(inst);
        Some(())
    }

    fn computation(&mut self, intrinsic: Intrinsic, call: &Call, arguments: &[Value]) -> Option<Value> {
        let ty = call.result;
        let first = arguments.first().map_or(Type::VOID, |&first| self.ty(first));
        let same_shape = first.lanes() == ty.lanes();
        let inst = match (intrinsic, arguments) {
            (Intrinsic::Expect, &[value, likely])
                if first.is_int()
                    && self.function[value].op != Op::Const
                    && let Some(bit @ 0..=1) = self.immediate(likely) =>
            {
                Inst::expectation(first, value, bit == 1)
            }
            (Intrinsic::Identity | Intrinsic::Expect, &[value, ..]) => return Some(self.copy(value)),
            (Intrinsic::SetJump, &[buffer]) if first == self.pointer && ty == Type::I32 => {
                Inst::unary(Op::SetJump, ty, buffer)
            }
            (Intrinsic::UpdateAndTest(combine, op), _) => {
                return self.update_and_test(combine, op, arguments);
            }
            (Intrinsic::UpdateBit(combine), _) => return self.update_bit(combine, ty, arguments),
            (Intrinsic::FixedPoint(kind), _) => return self.fixed_point(kind, ty, arguments),
            (Intrinsic::Allow, _) => return Some(self.scalar(Type::I1, 1)),
            (Intrinsic::Int(Op::Bswap, _), _) if !ty.bits().is_multiple_of(16) => return None,
            (Intrinsic::Int(op, count), _) if has_ints(ty) && self.all_are(arguments, count, ty) => {
                Inst::new(op, ty, padded(arguments))
            }
            (Intrinsic::Float(op, count), _) if has_floats(ty) && self.all_are(arguments, count, ty) => {
                Inst::new(op, ty, padded(arguments)).flags(call.fast_math)
            }
            (Intrinsic::IntWithPoison(op), &[value, poison]) if has_ints(first) => {
                let non_zero = self.immediate(poison)? != 0 && op != Op::Abs;
                Inst::unary(op, first, value).flags(Flags::NON_ZERO.when(non_zero))
            }
            (Intrinsic::ThreeWay(op), &[a, b])
                if has_ints(first) && self.ty(b) == first && has_ints(ty) && same_shape && ty.bits() > 1 =>
            {
                Inst::binary(op, ty, a, b)
            }
            (Intrinsic::Overflow(op), &[a, b])
                if has_ints(first)
                    && self.ty(b) == first
                    && self.pair(ty)? == (first, Type::I1.with_lanes(first.lanes())) =>
            {
                Inst::binary(op, ty, a, b)
            }
            (Intrinsic::Math(math), _) if has_floats(first) && self.fits_math(math, ty, arguments) => {
                return Some(self.math(math, ty, arguments, call.fast_math));
            }
            (Intrinsic::Saturate(op), &[value]) if Cast::FpToSi.accepts(first, ty) => {
                Inst::unary(op, ty, value)
            }
            (Intrinsic::IsFpClass, &[value, classes]) if has_floats(first) => {
                const ALL_CLASSES: u64 = 0x3ff;
                let classes = Value((self.immediate(classes)? & ALL_CLASSES) as u32);
                Inst::binary(Op::IsFpClass, Type::I1.with_lanes(first.lanes()), value, classes)
            }
            (Intrinsic::ToHalfBits, &[value]) => {
                let half = self.cast(Cast::FpTrunc, value, Type::F16, Flags::NONE).ok()?;
                Inst::unary(Op::Bitcast, Type::I16, half)
            }
            (Intrinsic::FromHalfBits, &[bits]) => {
                let half = self.cast(Cast::Bitcast, bits, Type::F16, Flags::NONE).ok()?;
                return self.cast(Cast::FpExt, half, ty, Flags::NONE).ok();
            }
            (Intrinsic::IsConstant, &[value]) => {
                let is_constant = matches!(self.function[value].op, Op::Const | Op::WideConst);
                return Some(self.scalar(Type::I1, u64::from(is_constant)));
            }
            (Intrinsic::ObjectSize, &[_, minimum, ..]) if ty.is_int() => {
                let unknown = if self.immediate(minimum)? != 0 { 0 } else { u64::MAX };
                return Some(self.scalar(ty, unknown));
            }
            _ if ty.is_vector()
                || matches!(
                    intrinsic,
                    Intrinsic::Reduce(_) | Intrinsic::FirstLane | Intrinsic::LastActive
                ) =>
            {
                return self.on_vectors(intrinsic, call, arguments);
            }
            _ => return self.on_pointers(intrinsic, arguments),
        };
        Some(self.emit(inst))
    }

    pub(super) fn fits_math(&self, math: Math, ty: Type, arguments: &[Value]) -> bool {
        use Math::*;
        let float = self.ty(arguments[0]);
        let is_int_like = |int: Type| has_ints(int) && int.lanes() == float.lanes();
        match (math, arguments) {
            (Fma, _) => self.all_are(arguments, 3, ty),
            (MinNum | MaxNum | Minimum | Maximum | MinimumNum | MaximumNum | Atan2 | Pow | Rem, _) => {
                self.all_are(arguments, 2, ty)
            }
            (LRound | LLRound | LRint | LLRint, [_]) => is_int_like(ty),
            (PowI, &[_, power]) => ty == float && self.ty(power).is_int(),
            (Ldexp, &[_, power]) => ty == float && is_int_like(self.ty(power)),
            (Frexp, [_]) => self.pair(ty).is_some_and(|pair| pair.0 == float && is_int_like(pair.1)),
            (Modf | SinCos, [_]) => self.pair(ty) == Some((float, float)),
            (PowI | Ldexp, _) => false,
            _ => self.all_are(arguments, 1, ty),
        }
    }

    fn on_pointers(&mut self, intrinsic: Intrinsic, arguments: &[Value]) -> Option<Value> {
        let pointer = self.pointer;
        let inst = match (intrinsic, arguments) {
            (Intrinsic::Pointer(op), []) => Inst::nullary(op, pointer),
            (Intrinsic::Frame(op), &[levels]) => {
                Inst::with_bits(op, pointer, u32::try_from(self.immediate(levels)?).ok()?, 0)
            }
            // The operand is the same address, taken at the entry. That one goes unused.
            (Intrinsic::ThreadLocal, &[address]) if self.function[address].op == Op::ThreadLocal => {
                Inst::unary(Op::ThreadLocal, pointer, self.function[address].a())
            }
            (Intrinsic::TypeId, &[information]) => {
                self.check_type_information(information).ok()?;
                Inst::unary(Op::TypeId, Type::I32, information)
            }
            (Intrinsic::PointerMask, &[address, mask]) => {
                let ty = self.ty(address);
                if ty.kind() != Kind::Ptr || !has_ints(self.ty(mask)) || self.ty(mask).lanes() != ty.lanes() {
                    return None;
                }
                let bits = self.retype(address, ty.as_int());
                let mask = self.resize(mask, ty.as_int(), Cast::ZExt);
                let masked = self.emit(Inst::binary(Op::And, ty.as_int(), bits, mask));
                return Some(self.retype(masked, ty));
            }
            (Intrinsic::LoadRelative, &[table, offset]) => {
                let entry = self.address(Type::I8, table, &[offset]).ok()?;
                let distance = self.load(Type::I32, entry, Access::default()).ok()?;
                return self.address(Type::I8, table, &[distance]).ok();
            }
            _ => return None,
        };
        Some(self.emit(inst))
    }

    fn on_vectors(&mut self, intrinsic: Intrinsic, call: &Call, arguments: &[Value]) -> Option<Value> {
        let ty = call.result;
        let inst = match (intrinsic, arguments) {
            (Intrinsic::Reduce(combine), &[ref start @ .., vector]) => {
                use Combine::*;
                let on_floats = matches!(combine, FAdd | FMul | FMax | FMin | FMaximum | FMinimum);
                let applies = if on_floats { has_floats(ty) } else { has_ints(ty) };
                if !applies || !self.ty(vector).is_vector() || self.ty(vector).scalar() != ty {
                    return None;
                }
                let inst = match (start, matches!(combine, FAdd | FMul)) {
                    ([], false) => Inst::unary(Op::Reduce, ty, vector),
                    (&[start], true) if self.ty(start) == ty => {
                        Inst::binary(Op::ReduceOrdered, ty, start, vector)
                    }
                    _ => return None,
                };
                inst.aux(combine as u8).flags(call.fast_math)
            }
            (Intrinsic::MaskedLoad, &[address, ref align @ .., mask, others]) => {
                let align = self.masked(self.ty(others), address, mask, align, alignment_of(call, 0))?;
                Inst::new(Op::MaskedLoad, self.ty(others), [address, mask, others]).aux(align)
            }
            (Intrinsic::FirstLane, &[mut mask, _]) if ty.is_int() && has_ints(self.ty(mask)) => {
                let vector = Some(self.ty(mask)).filter(|vector| vector.is_vector())?;
                if vector.bits() > 1 {
                    let zero = self.scalar(vector, 0);
                    mask = self.compare(Predicate::Int(IntCond::Ne), mask, zero, Flags::NONE).ok()?;
                }
                let bits = self.emit(Inst::unary(Op::Bitcast, Type::int(vector.lanes()), mask));
                let count = self.emit(Inst::unary(Op::Cttz, self.ty(bits), bits));
                return Some(self.resize(count, ty, Cast::ZExt));
            }
            (Intrinsic::LastActive, &[vector, mask, otherwise])
                if self.ty(vector).is_vector() && self.ty(mask).is_vector() =>
            {
                let numbers = Type::I32.with_lanes(self.ty(vector).lanes());
                let (steps, zero) = (self.steps(numbers)?, self.scalar(numbers, 0));
                let active = self.select(mask, steps, zero, Flags::NONE).ok()?;
                let last = self.apply(Intrinsic::Reduce(Combine::UMax), Type::I32, &[active])?;
                let any = self.apply(Intrinsic::Reduce(Combine::Or), Type::I1, &[mask])?;
                let lane = self.extract_lane(vector, last).ok()?;
                return self.select(any, lane, otherwise, Flags::NONE).ok();
            }
            (Intrinsic::MaskedDivision(op), &[dividend, divisor, mask]) if has_ints(ty) => {
                let one = self.splat(ty, 1);
                let divisor = self.select(mask, divisor, one, Flags::NONE).ok()?;
                return self.binary(op, dividend, divisor, Flags::NONE).ok();
            }
            (Intrinsic::PartialSum, &[start, long]) => {
                return (0..self.ty(long).lanes()).step_by(ty.lanes() as usize).try_fold(start, |sum, at| {
                    let piece = self.pick(long, long, at..at + ty.lanes())?;
                    self.binary(Op::Add, sum, piece, Flags::NONE).ok()
                });
            }
            (Intrinsic::LongProduct(op), &[a, b])
                if has_ints(ty)
                    && ty.total_bits() == 128
                    && (16..=64).contains(&ty.bits())
                    && self.all_are(arguments, 2, Type::int(ty.bits() / 2).with_lanes(ty.lanes())) =>
            {
                Inst::binary(op, ty, a, b)
            }
            (Intrinsic::Steps, []) => return self.steps(ty),
            (Intrinsic::ActiveLanes, &[base, limit])
                if self.ty(base).is_int() && self.ty(limit) == self.ty(base) =>
            {
                let vector = self.ty(base).with_lanes(ty.lanes());
                let (base, steps) = (self.broadcast(base, ty.lanes()).ok()?, self.steps(vector)?);
                let numbers = self.emit(Inst::binary(Op::UAddSat, vector, base, steps));
                let limit = self.broadcast(limit, ty.lanes()).ok()?;
                return self.compare(Predicate::Int(IntCond::Ult), numbers, limit, Flags::NONE).ok();
            }
            (Intrinsic::Reverse, &[vector]) => return self.pick(vector, vector, (0..ty.lanes()).rev()),
            (Intrinsic::ExtractVector, &[vector, at]) => {
                let at = u32::from(u16::try_from(self.immediate(at)?).ok()?);
                return self.pick(vector, vector, at..at + ty.lanes());
            }
            (Intrinsic::InsertVector, &[vector, part, at]) => {
                let at = u32::from(u16::try_from(self.immediate(at)?).ok()?);
                let (lanes, len) = (ty.lanes(), self.ty(part).lanes());
                let widened = (0..lanes).map(|lane| if lane < len { lane } else { Function::ANY_LANE });
                let part = self.pick(part, part, widened)?;
                let merged = (0..lanes)
                    .map(|lane| if (at..at + len).contains(&lane) { lanes + lane - at } else { lane });
                return self.pick(vector, part, merged);
            }
            _ => return self.on_pointers(intrinsic, arguments),
        };
        Some(self.emit(inst))
    }

    fn steps(&mut self, ty: Type) -> Option<Value> {
        let lanes: Vec<_> = (0..ty.lanes()).map(|lane| self.scalar(ty.scalar(), lane.into())).collect();
        self.composite(ty, &lanes).ok().filter(|_| has_ints(ty))
    }

    fn pick(&mut self, a: Value, b: Value, lanes: impl Iterator<Item = u32>) -> Option<Value> {
        let mask = Span::append(&mut self.function.masks, lanes);
        self.shuffle_by_last_mask(a, b, mask.start as usize).ok()
    }

    /// Checks a masked access, and gives its alignment: an argument before LLVM 22, and an attribute since.
    fn masked(&self, ty: Type, address: Value, mask: Value, argument: &[Value], attribute: u8) -> Option<u8> {
        let addresses = [self.pointer, self.pointer.with_lanes(ty.lanes())];
        if !ty.is_vector()
            || !addresses.contains(&self.ty(address))
            || self.ty(mask) != Type::I1.with_lanes(ty.lanes())
        {
            return None;
        }
        match argument {
            [] => Some(attribute),
            &[bytes] => align_log2(self.immediate(bytes)?.max(1)).ok(),
            _ => None,
        }
    }
}
