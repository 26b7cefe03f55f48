//! The intrinsics of a pexe, which are the only functions that it does not define.

use super::body::Body;
use crate::ir::build::Access;
use crate::ir::{CallFlags, Combine, Ordering, SymbolId, Type, Value};
use crate::support::{Error, Result, bail, error};

#[derive(Clone, Copy)]
pub enum Intrinsic {
    /// LLVM still has it in this form.
    Unchanged,
    /// `memcpy`, `memmove` or `memset`, which start with so many addresses.
    Memory(usize),
    StackSave,
    StackRestore,
    ThreadPointer,
    SetJump,
    LongJump,
    Atomic(Atomic),
}

#[derive(Clone, Copy)]
pub enum Atomic {
    Load,
    Store,
    Modify,
    CompareExchange,
    Fence,
    FenceAll,
    IsLockFree,
}

impl Intrinsic {
    pub fn named(name: &[u8]) -> Result<Self> {
        let words: Vec<_> = name.split(|&byte| byte == b'.').collect();
        Ok(match words[..] {
            [b"llvm", b"bswap" | b"ctlz" | b"cttz" | b"ctpop" | b"fabs" | b"sqrt", _] => Self::Unchanged,
            [b"llvm", b"trap"] => Self::Unchanged,
            [b"llvm", b"memcpy" | b"memmove", b"p0i8", b"p0i8", b"i32"] => Self::Memory(2),
            [b"llvm", b"memset", b"p0i8", b"i32"] => Self::Memory(1),
            [b"llvm", b"stacksave"] => Self::StackSave,
            [b"llvm", b"stackrestore"] => Self::StackRestore,
            [b"llvm", b"nacl", b"read", b"tp"] => Self::ThreadPointer,
            [b"llvm", b"nacl", b"setjmp"] => Self::SetJump,
            [b"llvm", b"nacl", b"longjmp"] => Self::LongJump,
            [b"llvm", b"nacl", b"atomic", b"load", _] => Self::Atomic(Atomic::Load),
            [b"llvm", b"nacl", b"atomic", b"store", _] => Self::Atomic(Atomic::Store),
            [b"llvm", b"nacl", b"atomic", b"rmw", _] => Self::Atomic(Atomic::Modify),
            [b"llvm", b"nacl", b"atomic", b"cmpxchg", _] => Self::Atomic(Atomic::CompareExchange),
            [b"llvm", b"nacl", b"atomic", b"fence"] => Self::Atomic(Atomic::Fence),
            [b"llvm", b"nacl", b"atomic", b"fence", b"all"] => Self::Atomic(Atomic::FenceAll),
            [b"llvm", b"nacl", b"atomic", b"is", b"lock", b"free"] => Self::Atomic(Atomic::IsLockFree),
            _ => bail!(
                Invalid,
                "the function `{}` has no body, and is no intrinsic of pexes",
                name.escape_ascii()
            ),
        })
    }

    /// The function of the runtime or the C library that does its work outside the sandbox. The program's 1,024 bytes
    /// for `setjmp` are more than any target needs.
    pub fn helper(self) -> Option<&'static [u8]> {
        match self {
            Self::ThreadPointer => Some(b"__pexe_thread_pointer"),
            Self::SetJump => Some(b"_setjmp"),
            Self::LongJump => Some(b"_longjmp"),
            _ => None,
        }
    }
}

fn misused() -> Error {
    error!(Invalid, "a call of an intrinsic has the wrong signature, or lacks a constant that it needs")
}

impl Body<'_> {
    /// Calls the intrinsic declared as `symbol`, with the arguments in `list`.
    pub fn intrinsic(&mut self, intrinsic: Intrinsic, symbol: SymbolId, result: Type) -> Result<Value> {
        let (mut flags, mut native_result) = (CallFlags::NONE, result);
        let is_confined = self.builder.is_confined();
        let addresses = match (intrinsic, self.list.len()) {
            (Intrinsic::Atomic(atomic), _) => {
                let value = self.atomic(atomic, result)?;
                let ty = value.map_or(Type::VOID, |value| self.builder.ty(value));
                return if ty == result { Ok(value.unwrap_or(Value::NONE)) } else { Err(misused()) };
            }
            (Intrinsic::ThreadPointer, 0) if is_confined && result == Type::I32 => {
                return Ok(self.builder.read_thread_pointer());
            }
            (Intrinsic::SetJump, 1) if is_confined && result == Type::I32 => {
                return self.builder.set_jump(self.list[0]);
            }
            (Intrinsic::LongJump, 2) if is_confined && result == Type::VOID => {
                return self.builder.long_jump(self.list[0], self.list[1]).map(|()| Value::NONE);
            }
            (Intrinsic::ThreadPointer | Intrinsic::SetJump | Intrinsic::LongJump, _) if is_confined => {
                return Err(misused());
            }
            (Intrinsic::Unchanged, _) | (Intrinsic::ThreadPointer, 0) => 0,
            (Intrinsic::Memory(addresses), 5) => {
                // The alignment is always 1.
                self.list.remove(3);
                addresses
            }
            (Intrinsic::StackSave, 0) if result == Type::I32 => {
                native_result = self.pointer;
                0
            }
            (Intrinsic::SetJump, 1) => {
                flags = CallFlags::RETURNS_TWICE;
                1
            }
            (Intrinsic::StackRestore, 1) | (Intrinsic::LongJump, 2) => 1,
            _ => return Err(misused()),
        };
        for address in &mut self.list[..addresses] {
            *address = self.builder.widen_address(*address)?;
        }
        let callee = self.builder.global(symbol);
        let value = self.call(callee, native_result, flags)?;
        Ok(if native_result == result { value } else { self.builder.narrow_address(value) })
    }

    fn atomic(&mut self, atomic: Atomic, result: Type) -> Result<Option<Value>> {
        use Combine::*;
        let ordered = |ordering| Access { ordering: Some(ordering), ..Access::default() };
        Ok(match (atomic, &self.list[..]) {
            (Atomic::Load, &[address, order]) => {
                let address = self.builder.widen_address(address)?;
                Some(self.builder.load(result, address, ordered(self.ordering(order)?))?)
            }
            (Atomic::Store, &[value, address, order]) => {
                let address = self.builder.widen_address(address)?;
                self.builder.store(address, value, ordered(self.ordering(order)?))?;
                None
            }
            (Atomic::Modify, &[operation, address, value, order]) => {
                let combine = self.choice(operation, &[Add, Sub, Or, And, Xor, Exchange])?;
                let address = self.builder.widen_address(address)?;
                Some(self.builder.atomic_rmw(combine, address, value, ordered(self.ordering(order)?))?)
            }
            (Atomic::CompareExchange, &[address, expected, new, success, failure]) => {
                let operands = [self.builder.widen_address(address)?, expected, new];
                let (success, failure) = (self.ordering(success)?, self.ordering(failure)?);
                let outcome = self.builder.compare_exchange(operands, ordered(success), failure)?;
                Some(self.builder.extract_value(outcome, &[0])?)
            }
            (Atomic::Fence, &[order]) => {
                self.builder.fence(ordered(self.ordering(order)?))?;
                None
            }
            (Atomic::FenceAll, []) => {
                self.builder.fence(ordered(Ordering::Sequential))?;
                None
            }
            (Atomic::IsLockFree, &[size, _]) if result.is_int() => {
                let size = self.builder.function().unsigned(size).ok_or_else(misused)?;
                Some(self.builder.scalar(result, u64::from(size <= self.pointer.bytes().into())))
            }
            _ => return Err(misused()),
        })
    }

    fn ordering(&self, number: Value) -> Result<Ordering> {
        use Ordering::*;
        // The second is C++'s `consume`.
        self.choice(number, &[Relaxed, Acquire, Acquire, Release, AcquireRelease, Sequential])
    }

    /// The entry of `choices` that a constant names, counting from 1.
    fn choice<T: Copy>(&self, number: Value, choices: &[T]) -> Result<T> {
        let number = self.builder.function().unsigned(number).and_then(|number| usize::try_from(number).ok());
        number.and_then(|number| choices.get(number.checked_sub(1)?).copied()).ok_or_else(misused)
    }
}
