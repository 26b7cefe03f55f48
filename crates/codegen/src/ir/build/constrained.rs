//! The constrained float intrinsics, and those that reach the float environment.
//!
//! The rounding mode that a constrained call names is only a promise about the current one. So every such call rounds
//! as the environment says, and raises its exceptions whether or not it must.

use super::arithmetic::has_floats;
use super::intrinsic_names::{Intrinsic, math};
use super::{Builder, Cast};
use crate::ir::{Environment, Flags, FloatCond, Inst, Math, Op, Type, Value};
use crate::support::{Result, Span, bail};

#[derive(Clone, Copy, Debug)]
pub enum Constrained {
    /// An operation on so many values of its result's type.
    Arithmetic(Op, u8),
    Math(Math),
    Cast(Cast),
    Compare {
        signals: bool,
    },
}

impl Constrained {
    pub(super) fn named(name: &[u8]) -> Option<Self> {
        Some(match name.strip_prefix(b"experimental.constrained.")? {
            b"fadd" => Self::Arithmetic(Op::FAdd, 2),
            b"fsub" => Self::Arithmetic(Op::FSub, 2),
            b"fmul" => Self::Arithmetic(Op::FMul, 2),
            b"fdiv" => Self::Arithmetic(Op::FDiv, 2),
            b"sqrt" => Self::Arithmetic(Op::Sqrt, 1),
            b"fmuladd" => Self::Arithmetic(Op::FMulAdd, 3),
            b"frem" => Self::Math(Math::Rem),
            b"fcmp" => Self::Compare { signals: false },
            b"fcmps" => Self::Compare { signals: true },
            b"fptosi" => Self::Cast(Cast::FpToSi),
            b"fptoui" => Self::Cast(Cast::FpToUi),
            b"sitofp" => Self::Cast(Cast::SiToFp),
            b"uitofp" => Self::Cast(Cast::UiToFp),
            b"fptrunc" => Self::Cast(Cast::FpTrunc),
            b"fpext" => Self::Cast(Cast::FpExt),
            name => Self::Math(math(name)?),
        })
    }
}

impl Builder<'_> {
    /// The argument, if any, that a call of `callee` gets for metadata with this `text`. That is empty unless the
    /// metadata is a string.
    #[cold]
    pub fn metadata_argument(&mut self, callee: Value, text: &[u8]) -> Result<Option<Value>> {
        let Some((symbol, callee)) = self.declared(callee) else {
            bail!(Invalid, "only intrinsics take metadata");
        };
        let name = self.module.name(symbol).escape_ascii();
        if !matches!(callee.intrinsic, Some(Intrinsic::Constrained(_))) {
            bail!(Unsupported, "a call of `{name}`");
        }
        if text.starts_with(b"round.") || text.starts_with(b"fpexcept.") {
            return Ok(None);
        }
        match FloatCond::ALL.iter().find(|cond| cond.name().as_bytes() == text) {
            None | Some(FloatCond::False | FloatCond::True) => {
                bail!(Invalid, "`{name}` does not take the metadata `{}`", text.escape_ascii())
            }
            Some(&cond) => Ok(Some(self.scalar(Type::I8, cond as u64))),
        }
    }

    pub(super) fn constrained(&mut self, kind: Constrained, ty: Type, arguments: &[Value]) -> Option<Value> {
        let first = self.ty(*arguments.first()?);
        let (op, aux, flags, operands) = match (kind, arguments) {
            (Constrained::Arithmetic(op, count), _)
                if has_floats(ty) && self.all_are(arguments, count.into(), ty) =>
            {
                (op, 0, Flags::NONE, arguments)
            }
            (Constrained::Math(math), _)
                if has_floats(first) && !ty.is_aggregate() && self.fits_math(math, ty, arguments) =>
            {
                (Op::Math, math as u8, Flags::NONE, arguments)
            }
            (Constrained::Cast(cast), [_]) if cast.accepts(first, ty) => {
                (Cast::ALL[cast as usize].2, 0, Flags::NONE, arguments)
            }
            (Constrained::Compare { signals }, &[_, second, cond])
                if has_floats(first)
                    && self.ty(second) == first
                    && ty == Type::I1.with_lanes(first.lanes()) =>
            {
                let cond = self.immediate(cond).filter(|cond| (1..FloatCond::True as u64).contains(cond))?;
                (Op::FCmp, cond as u8, Flags::SIGNALING.when(signals), &arguments[..2])
            }
            _ => return None,
        };
        let list = Span::append(&mut self.function.lists, operands.iter().copied());
        Some(self.emit(Inst::with_span(Op::Constrained, ty, op as u32, list).aux(aux).flags(flags)))
    }

    /// Gives `None` if the signature is wrong.
    pub(super) fn environment(
        &mut self,
        access: Environment,
        ty: Type,
        arguments: &[Value],
    ) -> Option<Value> {
        use Environment::*;
        let fits = match (access, arguments) {
            (GetRounding, []) => ty == Type::I32,
            (SetRounding, &[mode]) => ty == Type::VOID && self.ty(mode) == Type::I32,
            (Get | GetModes, []) => ty.is_int(),
            (Set | SetModes, &[state]) => ty == Type::VOID && self.ty(state).is_int(),
            (Reset | ResetModes, []) => ty == Type::VOID,
            _ => false,
        };
        let list = Span::append(&mut self.function.lists, arguments.iter().copied());
        fits.then(|| self.emit(Inst::listing(Op::Environment, ty, list).aux(access as u8)))
    }
}
