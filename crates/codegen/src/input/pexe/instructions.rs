//! The records of instructions.

use super::alignment;
use super::body::Body;
use super::codes::inst;
use crate::input::bitstream::{damaged, signed};
use crate::ir::build::{Access, Call, Cast, Predicate};
use crate::ir::{
    Block, CallConv, CallFlags, Flags, FloatCond, IntCond, Kind, Op, Passing, SymbolId, Type, Value,
};
use crate::support::{Error, Result, bail};

/// The alignment of an `alloca` that gives none suits every type.
const DEFAULT_ALLOCA_ALIGN_LOG2: u8 = 4;

#[cold]
fn malformed() -> Error {
    damaged("the record of an instruction is malformed")
}

/// A number that is too large becomes one that the builder refuses.
#[inline]
fn block(number: u64) -> Block {
    Block(u32::try_from(number).unwrap_or(u32::MAX))
}

#[inline]
fn binary_operator(number: u64, ty: Type) -> Option<Op> {
    use Op::*;
    const ON_INTEGERS: [Op; 13] = [Add, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor];
    let op = *ON_INTEGERS.get(usize::try_from(number).ok()?)?;
    match op {
        _ if ty.kind() != Kind::Float => Some(op),
        Add => Some(FAdd),
        Sub => Some(FSub),
        Mul => Some(FMul),
        SDiv => Some(FDiv),
        SRem => Some(Math),
        _ => None,
    }
}

#[inline]
fn cast(number: u64) -> Option<Cast> {
    let cast = Cast::ALL.get(usize::try_from(number).ok()?)?.0;
    (!matches!(cast, Cast::PtrToInt | Cast::IntToPtr)).then_some(cast)
}

#[inline]
fn predicate(number: u64) -> Option<Predicate> {
    const FIRST_ON_INTEGERS: usize = 32;
    let number = usize::try_from(number).ok()?;
    match number.checked_sub(FIRST_ON_INTEGERS) {
        Some(index) => IntCond::ALL.get(index).copied().map(Predicate::Int),
        None => FloatCond::ALL.get(number).copied().map(Predicate::Float),
    }
}

#[inline]
fn access(align: u64) -> Result<Access> {
    Ok(Access { align_log2: Some(alignment(align)?.unwrap_or(0)), ..Access::default() })
}

/// The flags of a call whose record starts with `convention`: 0 for C's, plus 1 for a tail call.
#[inline]
fn call_flags(convention: u64) -> Result<CallFlags> {
    if convention > 1 {
        return Err(malformed());
    }
    Ok(CallFlags::NO_UNWIND | CallFlags::TAIL.when(convention == 1))
}

impl Body<'_> {
    #[inline(always)]
    pub fn binary(&mut self, [a, b, operator]: [u64; 3]) -> Result<()> {
        let (a, b) = (self.value(a)?, self.value(b)?);
        let op = binary_operator(operator, self.builder.ty(a)).ok_or_else(malformed)?;
        let result = self.builder.binary(op, a, b, Flags::NONE)?;
        self.define(result)
    }

    #[inline(always)]
    pub fn cast(&mut self, [value, ty, operator]: [u64; 3]) -> Result<()> {
        let (value, cast) = (self.value(value)?, cast(operator).ok_or_else(malformed)?);
        let result = self.builder.cast(cast, value, self.pexe.types.value(ty)?, Flags::NONE)?;
        self.define(result)
    }

    #[inline(always)]
    pub fn load(&mut self, [address, align, ty]: [u64; 3]) -> Result<()> {
        let address = self.address(address)?;
        let result = self.builder.load(self.pexe.types.value(ty)?, address, access(align)?)?;
        self.define(result)
    }

    #[inline(always)]
    pub fn store(&mut self, [address, value, align]: [u64; 3]) -> Result<()> {
        let (address, value) = (self.address(address)?, self.value(value)?);
        self.builder.store(address, value, access(align)?)
    }

    #[inline(always)]
    pub fn instruction(&mut self, code: u32, operands: &[u64]) -> Result<()> {
        let (types, none) = (&self.pexe.types, Flags::NONE);
        let result = match (code, operands) {
            // Early writers add flags, which the format then dropped.
            (inst::BINARY, &[a, b, operator] | &[a, b, operator, _]) => return self.binary([a, b, operator]),
            (inst::CAST, &[value, ty, operator]) => return self.cast([value, ty, operator]),
            (inst::COMPARE, &[a, b, condition]) => {
                let (a, b) = (self.value(a)?, self.value(b)?);
                self.builder.compare(predicate(condition).ok_or_else(malformed)?, a, b, none)?
            }
            (inst::SELECT, &[a, b, condition]) => {
                let (a, b, condition) = (self.value(a)?, self.value(b)?, self.value(condition)?);
                self.builder.select(condition, a, b, none)?
            }
            (inst::EXTRACT_LANE, &[vector, lane]) => {
                let (vector, lane) = (self.value(vector)?, self.value(lane)?);
                self.builder.extract_lane(vector, lane)?
            }
            (inst::INSERT_LANE, &[vector, value, lane]) => {
                let (vector, value, lane) = (self.value(vector)?, self.value(value)?, self.value(lane)?);
                self.builder.insert_lane(vector, value, lane)?
            }
            (inst::LOAD, &[address, align, ty]) => return self.load([address, align, ty]),
            (inst::STORE, &[address, value, align]) => return self.store([address, value, align]),
            (inst::ALLOCA, &[size, align]) => self.alloca(size, align)?,
            (inst::PHI, &[ty, ref entries @ ..]) => self.phi(types.value(ty)?, entries)?,
            (inst::CALL, &[convention, callee, ref arguments @ ..]) => {
                return self.direct_call(call_flags(convention)?, callee, arguments);
            }
            (inst::INDIRECT_CALL, &[convention, callee, result, ref arguments @ ..]) => {
                let (callee, result) = (self.address(callee)?, types.result(result)?);
                self.read_arguments(arguments)?;
                let value = self.call(callee, result, call_flags(convention)?)?;
                return self.define_result(value, result);
            }
            (inst::BRANCH, &[to]) => return self.builder.jump(block(to)),
            (inst::BRANCH, &[then, otherwise, condition]) => {
                let condition = self.value(condition)?;
                return self.builder.branch(condition, block(then), block(otherwise));
            }
            (inst::SWITCH, &[ty, value, default, count, ref cases @ ..]) => {
                return self.switch(types.value(ty)?, value, block(default), count, cases);
            }
            (inst::RETURN, []) => return self.builder.ret(None),
            (inst::RETURN, &[value]) => {
                let value = self.value(value)?;
                return self.builder.ret(Some(value));
            }
            (inst::UNREACHABLE, []) => return self.builder.unreachable(),
            _ => return Err(malformed()),
        };
        self.define(result)
    }

    fn alloca(&mut self, size: u64, align: u64) -> Result<Value> {
        let size = self.value(size)?;
        self.builder.expect(size, Type::I32)?;
        let align_log2 = alignment(align)?.unwrap_or(DEFAULT_ALLOCA_ALIGN_LOG2);
        let memory = self.builder.alloca(Type::I8, size, Some(align_log2))?;
        let is_slot = self.builder.function()[memory].op == Op::Slot;
        Ok(if is_slot { memory } else { self.builder.narrow_address(memory) })
    }

    fn phi(&mut self, ty: Type, entries: &[u64]) -> Result<Value> {
        let (entries, []) = entries.as_chunks() else { return Err(malformed()) };
        self.pairs.clear();
        for &[value, from] in entries {
            let value = self.incoming(value, ty)?;
            self.pairs.push((block(from), value));
        }
        self.builder.phi(ty, &self.pairs)
    }

    fn switch(&mut self, ty: Type, value: u64, default: Block, count: u64, cases: &[u64]) -> Result<()> {
        let value = self.value(value)?;
        self.builder.expect(value, ty)?;
        let (cases, []) = cases.as_chunks() else { return Err(malformed()) };
        if cases.len() as u64 != count {
            return Err(malformed());
        }
        self.pairs.clear();
        for case in cases {
            // Once a case was a list of ranges. Now it is always one, of one number.
            let &[1, 1, number, to] = case else { return Err(malformed()) };
            self.pairs.push((block(to), self.builder.scalar(ty, signed(number))));
        }
        self.builder.switch(value, default, &self.pairs)
    }

    fn direct_call(&mut self, flags: CallFlags, callee: u64, arguments: &[u64]) -> Result<()> {
        let id = self.id(callee);
        let Some(function) = self.pexe.functions.get(id) else {
            bail!(Invalid, "a direct call names no function");
        };
        let (result, parameters) =
            (function.signature.result, self.pexe.types.parameters(function.signature));
        if arguments.len() != parameters.len() {
            bail!(Invalid, "a call has {} arguments instead of {}", arguments.len(), parameters.len());
        }
        self.read_arguments(arguments)?;
        self.list.iter().zip(parameters).try_for_each(|(&value, &ty)| self.builder.expect(value, ty))?;
        let value = match function.intrinsic {
            Some(intrinsic) => self.intrinsic(intrinsic, SymbolId::new(id), result)?,
            None => {
                let callee = self.builder.global(SymbolId::new(id));
                self.call(callee, result, flags)?
            }
        };
        self.define_result(value, result)
    }

    #[inline]
    fn read_arguments(&mut self, arguments: &[u64]) -> Result<()> {
        self.list.clear();
        for &argument in arguments {
            let value = self.value(argument)?;
            self.list.push(value);
        }
        Ok(())
    }

    /// Calls with the arguments in `list`.
    pub fn call(&mut self, callee: Value, result: Type, flags: CallFlags) -> Result<Value> {
        let call = Call {
            convention: CallConv::C,
            callee,
            result,
            named: self.list.len(),
            flags,
            fast_math: Flags::NONE,
            result_passing: Passing::default(),
            passings: &[],
        };
        self.builder.call(&call, &self.list)
    }

    fn define_result(&mut self, value: Value, ty: Type) -> Result<()> {
        if ty == Type::VOID { Ok(()) } else { self.define(value) }
    }
}
