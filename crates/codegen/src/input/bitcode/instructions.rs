//! The records of instructions.

use super::body::Body;
use super::codes::{self, bit, inst};
use super::metadata::View;
use crate::input::bitstream::{Operands, damaged, signed};
use crate::ir::build::{Access, Bundle, Call, check_plain_space};
use crate::ir::{Block, CallConv, CallFlags, Combine, Flags, Ordering, Type, Value};
use crate::support::{Result, bail};

/// The bits of a call's convention that hold its number.
const CONVENTION_MASK: u64 = 0x3ff;

#[inline(always)]
fn block(number: u64) -> Block {
    Block(number as u32)
}

#[inline(always)]
fn access(align: u64, volatile: u64) -> Result<Access> {
    Ok(Access {
        align_log2: codes::alignment(align)?,
        flags: Flags::VOLATILE.when(volatile != 0),
        ordering: None,
    })
}

fn ordering(code: u64) -> Result<Ordering> {
    Ok(match code {
        1 | 2 => Ordering::Relaxed,
        3 => Ordering::Acquire,
        4 => Ordering::Release,
        5 => Ordering::AcquireRelease,
        6 => Ordering::Sequential,
        _ => bail!(Invalid, "there is no atomic ordering {code}"),
    })
}

fn atomic(access: Access, [order, scope]: [u64; 2]) -> Result<Access> {
    const SINGLE_THREAD: u64 = 0;
    let flags = access.flags | Flags::SINGLE_THREAD.when(scope == SINGLE_THREAD);
    Ok(Access { flags, ordering: Some(ordering(order)?), ..access })
}

impl Body<'_> {
    #[inline(always)]
    pub fn load(&mut self, mut operands: Operands) -> Result<()> {
        let address = self.operand(&mut operands)?;
        let [ty, align, volatile] = operands.take_array()?;
        let value = self.builder.load(self.bitcode.types.get(ty)?, address, access(align, volatile)?)?;
        self.define(value)
    }

    #[inline(always)]
    pub fn store(&mut self, mut operands: Operands) -> Result<()> {
        let (address, value) = (self.operand(&mut operands)?, self.operand(&mut operands)?);
        let [align, volatile] = operands.take_array()?;
        self.builder.store(address, value, access(align, volatile)?)
    }

    #[inline(always)]
    pub fn address(&mut self, mut operands: Operands) -> Result<()> {
        let [_, source] = operands.take_array()?;
        let (source, base) = (self.bitcode.types.get(source)?, self.operand(&mut operands)?);
        let value = if operands.0.len() == 1 {
            let index = self.operand(&mut operands)?;
            self.builder.address_of_element(source, base, index)?
        } else {
            self.list.clear();
            self.append_operands(operands)?;
            self.builder.address(source, base, &self.list)?
        };
        self.define(value)
    }

    #[inline(always)]
    pub fn binary(&mut self, mut operands: Operands) -> Result<()> {
        let a = self.operand(&mut operands)?;
        let ty = self.builder.ty(a);
        let b = self.operand_of(ty, &mut operands)?;
        let (op, flags) = codes::binary(operands.take()?, ty, operands.optional())?;
        let value = self.builder.binary(op, a, b, flags)?;
        self.define(value)
    }

    #[inline(always)]
    pub fn compare(&mut self, mut operands: Operands) -> Result<()> {
        let a = self.operand(&mut operands)?;
        let b = self.operand_of(self.builder.ty(a), &mut operands)?;
        let predicate = codes::predicate(operands.take()?)?;
        let flags = if predicate.is_float() { codes::fast_math(operands.optional()) } else { Flags::NONE };
        let value = self.builder.compare(predicate, a, b, flags)?;
        self.define(value)
    }

    #[inline(always)]
    pub fn cast(&mut self, mut operands: Operands) -> Result<()> {
        let value = self.operand(&mut operands)?;
        let [ty, cast] = operands.take_array()?;
        let (cast, flags) = codes::cast(cast, operands.optional())?;
        let value = self.builder.cast(cast, value, self.bitcode.types.get(ty)?, flags)?;
        self.define(value)
    }

    #[inline(always)]
    pub fn branch(&mut self, operands: Operands) -> Result<()> {
        match *operands.0 {
            [to] => self.builder.jump(block(to))?,
            [then, otherwise, condition] => {
                let condition = self.value(self.id_at(condition), Type::I1)?;
                self.builder.branch(condition, block(then), block(otherwise))?;
            }
            _ => return Err(damaged("a branch is malformed")),
        }
        self.next_block();
        Ok(())
    }

    #[inline(never)]
    pub fn ret(&mut self, mut operands: Operands) -> Result<()> {
        let value = if operands.0.is_empty() { None } else { Some(self.operand(&mut operands)?) };
        self.builder.ret(value)?;
        self.next_block();
        Ok(())
    }

    /// Appends the instruction of any record.
    #[inline(always)]
    pub fn instruction(&mut self, code: u32, mut operands: Operands) -> Result<()> {
        let value = match code {
            inst::LOAD => return self.load(operands),
            inst::STORE => return self.store(operands),
            inst::GEP => return self.address(operands),
            inst::BINARY => return self.binary(operands),
            inst::COMPARE => return self.compare(operands),
            inst::CAST => return self.cast(operands),
            inst::BRANCH => return self.branch(operands),
            inst::PHI => return self.phi(operands),
            inst::CALL => return self.call(operands),
            inst::RETURN => return self.ret(operands),
            inst::SWITCH | inst::UNREACHABLE | inst::INDIRECT_BRANCH => {
                return self.terminator(code, operands);
            }
            inst::INVOKE | inst::CALL_BRANCH | inst::RESUME => return self.terminator(code, operands),
            inst::CLEANUP_RETURN..=inst::CATCH_SWITCH => return self.funclet(code, operands),
            inst::ATOMIC_STORE => {
                let (address, value) = (self.operand(&mut operands)?, self.operand(&mut operands)?);
                let [align, volatile] = operands.take_array()?;
                return self.builder.store(
                    address,
                    value,
                    atomic(access(align, volatile)?, operands.take_array()?)?,
                );
            }
            inst::FENCE => return self.builder.fence(atomic(Access::default(), operands.take_array()?)?),
            _ => self.infrequent(code, operands)?,
        };
        self.define(value)
    }

    #[inline(always)]
    fn append_operands(&mut self, mut operands: Operands) -> Result<()> {
        while !operands.0.is_empty() {
            let value = self.operand(&mut operands)?;
            self.list.push(value);
        }
        Ok(())
    }

    #[inline(never)]
    pub fn phi(&mut self, mut operands: Operands) -> Result<()> {
        let ty = self.bitcode.types.get(operands.take()?)?;
        self.pairs.clear();
        for &[distance, from] in operands.0.as_chunks().0 {
            let value = self.value(self.id_at(signed(distance)), ty)?;
            self.pairs.push((block(from), value));
        }
        let phi = self.builder.phi(ty, &self.pairs)?;
        self.define(phi)
    }

    #[inline(never)]
    pub fn call(&mut self, mut operands: Operands) -> Result<()> {
        const TAIL: u32 = 0;
        const MUST_TAIL: u32 = 14;
        const NO_TAIL: u32 = 16;
        const HAS_FAST_MATH: u32 = 17;
        let [attributes, bits] = operands.take_array()?;
        let fast_math =
            if bit(bits, HAS_FAST_MATH) { codes::fast_math(operands.take()?) } else { Flags::NONE };
        let flags = CallFlags::TAIL.when(bit(bits, TAIL))
            | CallFlags::MUST_TAIL.when(bit(bits, MUST_TAIL))
            | CallFlags::NO_TAIL.when(bit(bits, NO_TAIL));
        self.any_call(attributes, bits >> 1, flags, fast_math, operands)
    }

    /// What all kinds of call end in: the signature, the callee and the arguments.
    #[inline(always)]
    fn any_call(
        &mut self,
        attributes: u64,
        convention: u64,
        mut flags: CallFlags,
        fast_math: Flags,
        mut operands: Operands,
    ) -> Result<()> {
        let bitcode = self.bitcode;
        let signature = bitcode.types.signature(operands.take()?)?;
        // The callee of a debug intrinsic does not become a value, which would shift the numbers of all others.
        if signature.has_opaque && self.debug_call(operands)? {
            return Ok(());
        }
        let (list, callee) = (bitcode.attributes.list(attributes)?, self.operand(&mut operands)?);
        if !self.bundles.is_empty() {
            flags |= self.add_bundles(callee)?;
        }
        self.list.clear();
        if !self.builder.is_hint(callee) {
            if signature.has_opaque {
                self.arguments_with_metadata(callee, &signature.parameters, &mut operands)?;
            } else {
                for &ty in &signature.parameters {
                    self.argument(ty, &mut operands)?;
                }
            }
            if signature.variadic {
                self.append_operands(operands)?;
            }
        }
        let call = Call {
            convention: CallConv::from_number(convention & CONVENTION_MASK)?,
            callee,
            result: signature.result,
            named: signature.parameters.len(),
            flags: flags | list.call | CallFlags::VARIADIC.when(signature.variadic),
            fast_math,
            result_passing: list.result,
            passings: bitcode.attributes.parameters(list),
        };
        let value = self.builder.call_with(&call, bitcode.attributes.function(list), &self.list)?;
        if signature.result == Type::VOID { Ok(()) } else { self.define(value) }
    }

    /// Returns the flags that they give the call.
    #[inline(never)]
    fn add_bundles(&mut self, callee: Value) -> Result<CallFlags> {
        let (records, mut flags) = (std::mem::take(&mut self.bundles), CallFlags::NONE);
        for record in if self.builder.is_hint(callee) { &[] } else { &records[..] } {
            let mut operands = Operands(record);
            let bundle = Bundle::named(
                self.bitcode.bundle_tags.get(operands.take()? as usize).map_or(&[], Vec::as_slice),
            )?;
            self.list.clear();
            self.append_operands(operands)?;
            flags |= self.builder.add_bundle(bundle, self.list.clone())?;
        }
        Ok(flags)
    }

    #[inline(always)]
    fn argument(&mut self, ty: Type, operands: &mut Operands) -> Result<()> {
        let argument = self.operand_of(ty, operands)?;
        self.builder.expect(argument, ty)?;
        self.list.push(argument);
        Ok(())
    }

    #[cold]
    fn arguments_with_metadata(
        &mut self,
        callee: Value,
        types: &[Type],
        operands: &mut Operands,
    ) -> Result<()> {
        for &ty in types {
            if ty == Type::OPAQUE {
                let id = self.id_at(operands.take()?) as u64;
                self.index_for(id)?;
                let text = View { module: &self.bitcode.metadata, function: &self.metadata }.string(id + 1);
                self.list.extend(self.builder.metadata_argument(callee, text)?);
            } else {
                self.argument(ty, operands)?;
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn terminator(&mut self, code: u32, mut operands: Operands) -> Result<()> {
        let types = &self.bitcode.types;
        match code {
            inst::SWITCH => {
                let ty = types.get(operands.take()?)?;
                let (value, default) = (self.operand_of(ty, &mut operands)?, operands.take()?);
                self.pairs.clear();
                for &[case, to] in operands.0.as_chunks().0 {
                    let case = self.value(case as usize, ty)?;
                    self.pairs.push((block(to), case));
                }
                self.builder.switch(value, block(default), &self.pairs)?;
            }
            inst::INDIRECT_BRANCH => {
                let ty = types.get(operands.take()?)?;
                let address = self.operand_of(ty, &mut operands)?;
                self.builder
                    .indirect_jump(address, &operands.0.iter().copied().map(block).collect::<Vec<_>>())?;
            }
            inst::INVOKE => {
                let [attributes, bits, normal, unwind] = operands.take_array()?;
                self.any_call(attributes, bits, CallFlags::INVOKE, Flags::NONE, operands)?;
                self.builder.end_invoke(block(normal), block(unwind))?;
            }
            inst::CALL_BRANCH => {
                let [attributes, _, next, count] = operands.take_array()?;
                let targets: Vec<_> =
                    [next].iter().chain(operands.take_slice(count)?).copied().map(block).collect();
                self.any_call(attributes, CallConv::C as u64, CallFlags::NONE, Flags::NONE, operands)?;
                self.builder.end_asm_goto(&targets)?;
            }
            inst::RESUME => {
                let exception = self.operand(&mut operands)?;
                self.builder.resume(exception)?;
            }
            _ => self.builder.unreachable()?,
        }
        self.next_block();
        Ok(())
    }

    #[cold]
    fn funclet(&mut self, code: u32, mut operands: Operands) -> Result<()> {
        let token = self.operand_of(Type::TOKEN, &mut operands)?;
        match code {
            inst::CLEANUP_RETURN => {
                self.builder.cleanup_return(token, operands.0.first().copied().map(block))?
            }
            inst::CATCH_RETURN => self.builder.catch_return(token, block(operands.take()?))?,
            inst::CATCH_SWITCH => {
                let count = operands.take()?;
                let catches: Vec<_> = operands.take_slice(count)?.iter().copied().map(block).collect();
                let own =
                    self.builder.catch_switch(token, &catches, operands.0.first().copied().map(block))?;
                self.define(own)?;
            }
            _ => {
                operands.take()?;
                self.list.clear();
                self.append_operands(operands)?;
                let is_catch = code == inst::CATCH_PAD;
                let own = if is_catch {
                    self.builder.catch_pad(token, &self.list)
                } else {
                    self.builder.cleanup_pad(token)
                };
                return self.define(own?);
            }
        }
        self.next_block();
        Ok(())
    }

    #[inline(never)]
    fn infrequent(&mut self, code: u32, mut operands: Operands) -> Result<Value> {
        let types = &self.bitcode.types;
        match code {
            inst::ALLOCA => self.alloca(operands),
            inst::LANDING_PAD => {
                let [ty, cleanup, count] = operands.take_array()?;
                self.list.clear();
                for _ in 0..count {
                    // The type of a clause tells its kind.
                    operands.take()?;
                    let clause = self.operand(&mut operands)?;
                    self.list.push(clause);
                }
                self.builder.landing_pad(types.get(ty)?, cleanup != 0, &self.list)
            }
            inst::VA_ARG => {
                let list_type = types.get(operands.take()?)?;
                let list = self.operand_of(list_type, &mut operands)?;
                self.builder.va_arg(list, types.get(operands.take()?)?)
            }
            inst::ATOMIC_LOAD | inst::ATOMIC_RMW | inst::COMPARE_EXCHANGE => self.atomic(code, operands),
            inst::SELECT | inst::UNARY | inst::FREEZE | inst::EXTRACT_VALUE | inst::INSERT_VALUE => {
                self.pure(code, operands)
            }
            inst::EXTRACT_LANE | inst::INSERT_LANE | inst::SHUFFLE => self.pure(code, operands),
            _ => bail!(Unsupported, "the instruction record {code}"),
        }
    }

    #[inline(never)]
    pub fn alloca(&mut self, mut operands: Operands) -> Result<Value> {
        const IN_ALLOCA: u32 = 5;
        let [ty, count_type, count, bits] = operands.take_array()?;
        if bit(bits, IN_ALLOCA) {
            bail!(Unsupported, "an `alloca` with `inalloca`");
        }
        check_plain_space(&self.module.types, operands.optional())?;
        // The alignment has five low bits, and three more above the flags.
        let align = codes::alignment(bits & 0x1f | (bits >> 8 & 7) << 5)?;
        let count = self.value(count as usize, self.bitcode.types.get(count_type)?)?;
        self.builder.alloca(self.bitcode.types.get(ty)?, count, align)
    }

    fn pure(&mut self, code: u32, mut operands: Operands) -> Result<Value> {
        let a = self.operand(&mut operands)?;
        let ty = self.builder.ty(a);
        match code {
            inst::SELECT => {
                let (b, condition) = (self.operand_of(ty, &mut operands)?, self.operand(&mut operands)?);
                self.builder.select(condition, a, b, codes::fast_math(operands.optional()))
            }
            inst::UNARY => match operands.optional_array() {
                [0, flags] => self.builder.negate(a, codes::fast_math(flags)),
                [op, _] => bail!(Invalid, "there is no unary operator {op}"),
            },
            inst::EXTRACT_VALUE => self.builder.extract_value(a, operands.0),
            inst::INSERT_VALUE => {
                let member = self.operand(&mut operands)?;
                self.builder.insert_value(a, member, operands.0)
            }
            inst::EXTRACT_LANE => {
                let lane = self.operand(&mut operands)?;
                self.builder.extract_lane(a, lane)
            }
            inst::INSERT_LANE if ty.is_vector() => {
                let (value, lane) =
                    (self.operand_of(ty.scalar(), &mut operands)?, self.operand(&mut operands)?);
                self.builder.insert_lane(a, value, lane)
            }
            inst::INSERT_LANE => bail!(Invalid, "`insertelement` does not apply to {ty}"),
            inst::SHUFFLE => {
                let (b, mask) = (self.operand_of(ty, &mut operands)?, self.operand(&mut operands)?);
                self.builder.shuffle(a, b, mask)
            }
            _ => Ok(self.builder.freeze(a)),
        }
    }

    fn atomic(&mut self, code: u32, mut operands: Operands) -> Result<Value> {
        let address = self.operand(&mut operands)?;
        if code == inst::ATOMIC_LOAD {
            let [ty, align, volatile] = operands.take_array()?;
            let access = atomic(access(align, volatile)?, operands.take_array()?)?;
            return self.builder.load(self.bitcode.types.get(ty)?, address, access);
        }
        let value = self.operand(&mut operands)?;
        if code == inst::ATOMIC_RMW {
            const BY_LANE: u64 = 1 << 5;
            let ([op, volatile, order, scope], align) = (operands.take_array()?, operands.optional());
            let Some(&combine) = Combine::ALL.get((op & !BY_LANE) as usize) else {
                bail!(Unsupported, "the `atomicrmw` operator {op}")
            };
            let access = atomic(access(align, volatile)?, [order, scope])?;
            return match op & BY_LANE {
                0 => self.builder.atomic_rmw(combine, address, value, access),
                _ => self.builder.atomic_rmw_by_lane(combine, address, value, access),
            };
        }
        let new = self.operand_of(self.builder.ty(value), &mut operands)?;
        let ([volatile, order, scope, failure, _weak], align) = (operands.take_array()?, operands.optional());
        let access = atomic(access(align, volatile)?, [order, scope])?;
        self.builder.compare_exchange([address, value, new], access, ordering(failure)?)
    }
}
