//! Instructions without effects: arithmetic, comparisons, casts, and the parts of vectors and aggregates.

use super::limits::MAX_NESTING;
use super::types::member_type;
use super::values::is_primitive;
use super::{Builder, not_for};
use crate::ir::{Flags, FloatCond, Function, Inst, IntCond, Kind, Math, Op, Type, Value};
use crate::support::{Result, Span, bail};

/// LLVM's casts, in the order of their bitcode numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cast {
    Trunc,
    ZExt,
    SExt,
    FpToUi,
    FpToSi,
    UiToFp,
    SiToFp,
    FpTrunc,
    FpExt,
    PtrToInt,
    IntToPtr,
    Bitcast,
}

impl Cast {
    /// Each cast, its name, and what it becomes where it changes no pointer's width.
    pub const ALL: [(Self, &str, Op); 12] = [
        (Self::Trunc, "trunc", Op::Trunc),
        (Self::ZExt, "zext", Op::ZExt),
        (Self::SExt, "sext", Op::SExt),
        (Self::FpToUi, "fptoui", Op::FpToUi),
        (Self::FpToSi, "fptosi", Op::FpToSi),
        (Self::UiToFp, "uitofp", Op::UiToFp),
        (Self::SiToFp, "sitofp", Op::SiToFp),
        (Self::FpTrunc, "fptrunc", Op::FpTrunc),
        (Self::FpExt, "fpext", Op::FpExt),
        (Self::PtrToInt, "ptrtoint", Op::Bitcast),
        (Self::IntToPtr, "inttoptr", Op::Bitcast),
        (Self::Bitcast, "bitcast", Op::Bitcast),
    ];

    #[inline(always)]
    pub(super) fn accepts(self, from: Type, to: Type) -> bool {
        let (is_pointer, same_shape) = (|ty: Type| ty.kind() == Kind::Ptr, from.lanes() == to.lanes());
        match self {
            Self::Trunc => same_shape && has_ints(from) && has_ints(to) && from.bits() > to.bits(),
            Self::ZExt | Self::SExt => {
                same_shape && has_ints(from) && has_ints(to) && from.bits() < to.bits()
            }
            Self::FpToUi | Self::FpToSi => same_shape && has_floats(from) && has_ints(to),
            Self::UiToFp | Self::SiToFp => same_shape && has_ints(from) && has_floats(to),
            Self::FpTrunc => same_shape && has_floats(from) && has_floats(to) && from.bits() > to.bits(),
            Self::FpExt => same_shape && has_floats(from) && has_floats(to) && from.bits() < to.bits(),
            Self::PtrToInt => same_shape && is_pointer(from) && has_ints(to),
            Self::IntToPtr => same_shape && has_ints(from) && is_pointer(to),
            // It also stands for `addrspacecast`. Byte types, which are integers here, may be cast to pointers.
            Self::Bitcast => is_primitive(from) && is_primitive(to) && from.total_bits() == to.total_bits(),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Predicate {
    Int(IntCond),
    Float(FloatCond),
}

impl Predicate {
    pub fn is_float(self) -> bool {
        matches!(self, Self::Float(_))
    }
}

/// Whether `ty` is an integer or a vector of them.
#[inline]
pub(super) fn has_ints(ty: Type) -> bool {
    ty.kind() == Kind::Int
}

/// Whether `ty` is a float or a vector of them.
#[inline]
pub(super) fn has_floats(ty: Type) -> bool {
    matches!(ty.kind(), Kind::Float | Kind::BFloat)
}

impl Builder<'_> {
    /// One of LLVM's binary operators. `Op::Math` stands for `frem`.
    #[inline(always)]
    pub fn binary(&mut self, op: Op, a: Value, b: Value, flags: Flags) -> Result<Value> {
        let ty = self.ty(a);
        self.expect(b, ty)?;
        let on_floats = matches!(op, Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::Math);
        if !if on_floats { has_floats(ty) } else { has_ints(ty) } {
            return Err(not_for(if op == Op::Math { Math::Rem.name() } else { op.name() }, ty));
        }
        if op == Op::Math {
            return Ok(self.math(Math::Rem, ty, &[a, b], flags));
        }
        Ok(self.emit_with::<2>(Inst::binary(op, ty, a, b).flags(flags)))
    }

    /// One of the operations of vector units that LLVM lacks. The caller has checked the types.
    pub fn unit_operation(&mut self, op: Op, ty: Type, a: Value, b: Value) -> Value {
        self.emit(Inst::binary(op, ty, a, b))
    }

    /// An operation on two values of its result's type, which the caller has checked.
    pub(super) fn operation(&mut self, op: Op, a: Value, b: Value) -> Value {
        self.emit(Inst::binary(op, self.ty(a), a, b))
    }

    pub(super) fn math(&mut self, math: Math, ty: Type, operands: &[Value], flags: Flags) -> Value {
        let list = Span::append(&mut self.function.lists, operands.iter().copied());
        self.emit(Inst::with_span(Op::Math, ty, 0, list).aux(math as u8).flags(flags))
    }

    pub fn negate(&mut self, a: Value, flags: Flags) -> Result<Value> {
        let ty = self.ty(a);
        if !has_floats(ty) {
            return Err(not_for("fneg", ty));
        }
        Ok(self.emit(Inst::unary(Op::FNeg, ty, a).flags(flags)))
    }

    pub fn freeze(&mut self, a: Value) -> Value {
        self.emit(Inst::unary(Op::Freeze, self.ty(a), a))
    }

    #[inline(always)]
    pub fn compare(&mut self, predicate: Predicate, a: Value, b: Value, flags: Flags) -> Result<Value> {
        let ty = self.ty(a);
        self.expect(b, ty)?;
        let (op, cond, applies) = match predicate {
            Predicate::Int(cond) => (Op::ICmp, cond as u8, matches!(ty.kind(), Kind::Int | Kind::Ptr)),
            Predicate::Float(cond) => (Op::FCmp, cond as u8, has_floats(ty)),
        };
        if !applies {
            return Err(not_for(op.name(), ty));
        }
        Ok(self
            .emit_with::<2>(Inst::binary(op, Type::I1.with_lanes(ty.lanes()), a, b).aux(cond).flags(flags)))
    }

    #[inline(always)]
    pub fn cast(&mut self, cast: Cast, value: Value, to: Type, flags: Flags) -> Result<Value> {
        let from = self.ty(value);
        let (_, name, op) = Cast::ALL[cast as usize];
        if !cast.accepts(from, to) {
            bail!(Invalid, "there is no `{name}` from {from} to {to}");
        }
        Ok(match cast {
            Cast::PtrToInt => {
                let word = self.retype(value, from.as_int());
                self.resize(word, to, Cast::ZExt)
            }
            Cast::IntToPtr => {
                let word = self.resize(value, to.as_int(), Cast::ZExt);
                self.retype(word, to)
            }
            Cast::Bitcast if from == to => self.copy(value),
            Cast::Bitcast if from.without_pointers() == to.without_pointers() => self.retype(value, to),
            _ => self.emit_with::<1>(Inst::unary(op, to, value).flags(flags)),
        })
    }

    pub fn select(&mut self, condition: Value, a: Value, b: Value, flags: Flags) -> Result<Value> {
        let ty = self.ty(a);
        self.expect(b, ty)?;
        let by_lane = ty.is_vector() && self.ty(condition).is_vector();
        self.expect(condition, Type::I1.with_lanes(if by_lane { ty.lanes() } else { 0 }))?;
        Ok(self.emit(Inst::new(Op::Select, ty, [condition, a, b]).flags(flags)))
    }

    pub fn extract_lane(&mut self, vector: Value, lane: Value) -> Result<Value> {
        let ty = self.check_lane(Op::ExtractLane, vector, lane)?;
        Ok(self.emit(Inst::binary(Op::ExtractLane, ty.scalar(), vector, lane)))
    }

    pub fn insert_lane(&mut self, vector: Value, value: Value, lane: Value) -> Result<Value> {
        let ty = self.check_lane(Op::InsertLane, vector, lane)?;
        self.expect(value, ty.scalar())?;
        Ok(self.emit(Inst::new(Op::InsertLane, ty, [vector, value, lane])))
    }

    fn check_lane(&self, op: Op, vector: Value, lane: Value) -> Result<Type> {
        if !self.ty(vector).is_vector() {
            return Err(not_for(op.name(), self.ty(vector)));
        }
        if !self.ty(lane).is_int() {
            bail!(Invalid, "the index of `{}` is {}, not an integer", op.name(), self.ty(lane));
        }
        Ok(self.ty(vector))
    }

    /// A shuffle by `mask`, a constant vector of i32.
    pub fn shuffle(&mut self, a: Value, b: Value, mask: Value) -> Result<Value> {
        let mask = self.function[mask];
        if !mask.ty.is_vector() || mask.ty.scalar() != Type::I32 {
            bail!(Invalid, "the mask of `shufflevector` is {}, not a vector of i32", mask.ty);
        }
        let start = self.function.masks.len();
        for lane in 0..mask.ty.lanes() as usize {
            let entry =
                if mask.op == Op::Composite { self.function[self.function.list(&mask)[lane]] } else { mask };
            self.function.masks.push(match entry.op {
                Op::Const => entry.bits() as u32,
                Op::Undef => Function::ANY_LANE,
                _ => bail!(Invalid, "the mask of `shufflevector` is not constant"),
            });
        }
        self.shuffle_by_last_mask(a, b, start)
    }

    /// A shuffle by lane numbers.
    pub fn shuffle_lanes(&mut self, a: Value, b: Value, lanes: &[u32]) -> Result<Value> {
        let start = self.function.masks.len();
        self.function.masks.extend_from_slice(lanes);
        self.shuffle_by_last_mask(a, b, start)
    }

    /// A shuffle by the entries of `Function::masks` from `start` on.
    pub(super) fn shuffle_by_last_mask(&mut self, a: Value, b: Value, start: usize) -> Result<Value> {
        let (ty, mask) = (self.ty(a), &self.function.masks[start..]);
        self.expect(b, ty)?;
        self.check_size()?;
        if !ty.is_vector() {
            return Err(not_for("shufflevector", ty));
        }
        if let Some(lane) = mask.iter().find(|&&lane| lane >= 2 * ty.lanes() && lane != Function::ANY_LANE) {
            bail!(Invalid, "`shufflevector` picks lane {lane} of two {ty}");
        }
        Ok(self.emit(Inst::new(Op::Shuffle, ty.with_lanes(mask.len() as u32), [a, b, Value::new(start)])))
    }

    pub fn extract_value(&mut self, aggregate: Value, path: &[u64]) -> Result<Value> {
        if path.is_empty() {
            bail!(Invalid, "`extractvalue` has no index");
        }
        path.iter().try_fold(aggregate, |whole, &index| {
            let ty = self.aggregate_member(Op::ExtractValue, whole, index)?;
            Ok(self.emit(Inst::binary(Op::ExtractValue, ty, whole, Value(index as u32))))
        })
    }

    pub fn insert_value(&mut self, aggregate: Value, mut value: Value, path: &[u64]) -> Result<Value> {
        let Some((&index, inner)) = path.split_first().filter(|_| path.len() <= MAX_NESTING as usize) else {
            bail!(Invalid, "`insertvalue` has {} indices", path.len());
        };
        let ty = self.aggregate_member(Op::InsertValue, aggregate, index)?;
        if !inner.is_empty() {
            let member = self.extract_value(aggregate, &[index])?;
            value = self.insert_value(member, value, inner)?;
        }
        self.expect(value, ty)?;
        Ok(self.emit(Inst::new(Op::InsertValue, self.ty(aggregate), [aggregate, value, Value(index as u32)])))
    }

    fn aggregate_member(&self, op: Op, aggregate: Value, index: u64) -> Result<Type> {
        let ty = self.ty(aggregate);
        if ty.is_aggregate() { member_type(self.types, ty, index) } else { Err(not_for(op.name(), ty)) }
    }
}
