//! Turns a fault that generated code raises into an error of the host.
//!
//! The handler jumps back with `_longjmp`. Rust has no functions that return twice, so the matching `_setjmp` is in a
//! small generated one, the *guard*.

use std::cell::Cell;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::sync::LazyLock;
use std::{fmt, ptr};

use super::Jit;
use super::places::{self, Place};
use super::synthetic::{self, Synthetic};
use super::system::faults;
use crate::input::{Header, Source};
use crate::ir::build::{
    Builder, Constants, FunctionAttributes, FunctionDeclaration, Global, ModuleBuilder, Predicate,
    parse_layout,
};
use crate::ir::{CallConv, CallFlags, Flags, IntCond, Passing, Type};
use crate::support::{Error, Result};

/// Larger than any `jmp_buf`.
pub(super) type JumpBuffer = MaybeUninit<[u128; 32]>;

/// Calls `_setjmp`, and then the function with its argument.
type Guard = unsafe extern "C-unwind" fn(*const (), *mut JumpBuffer, *const (), *mut c_void);

struct Catcher {
    buffer: JumpBuffer,
    /// With the address of the instruction.
    caught: (Cause, usize),
}

thread_local! {
    /// That of the innermost [`Jit::catch_trap`].
    static CATCHER: Cell<*mut Catcher> = const { Cell::new(ptr::null_mut()) };
}

/// Why generated code has stopped, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Trap {
    /// What has happened.
    pub cause: Cause,
    /// The instruction. Its `trap_reason` is that of `trap_with`, `trap_if` or `llvm.ubsantrap`.
    pub place: Place,
}

/// The kinds of [`Trap`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// An instruction that is there to trap, or that the processor lacks.
    Instruction,
    /// A division that the processor refuses. Others give some number, so check before you divide.
    Arithmetic,
    /// An access to this address, which is not allowed. So ends an overflow of the stack, too.
    Access(usize),
}

impl fmt::Display for Trap {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.cause, self.place.trap_reason) {
            (_, Some(reason)) => write!(f, "trap {reason}"),
            (Cause::Instruction, _) => write!(f, "a trap"),
            (Cause::Arithmetic, _) => write!(f, "a failed division"),
            (Cause::Access(address), _) => write!(f, "an invalid access to {address:#x}"),
        }?;
        write!(f, " at {}", self.place)
    }
}

impl std::error::Error for Trap {}

impl Jit {
    /// Runs `call`, and ends it with a [`Trap`] if generated code traps or faults on this thread.
    ///
    /// The first call installs handlers of `SIGILL`, `SIGTRAP`, `SIGFPE`, `SIGSEGV` and `SIGBUS`, which pass on
    /// whatever else they get; only that can give an [`Error`]. To survive an overflow of its stack, a thread needs a
    /// signal stack, as Rust's threads have. On Windows it installs a vectored exception handler.
    ///
    /// # Safety
    ///
    /// A trap leaves all frames within `call` at once, so none may have anything to drop or to unlock while generated
    /// code runs.
    pub unsafe fn catch_trap<T>(&self, call: impl FnOnce() -> T) -> Result<Result<T, Trap>, Error> {
        /// Puts the outer catcher back, also in a panic.
        struct Outer(*mut Catcher);
        impl Drop for Outer {
            fn drop(&mut self) {
                CATCHER.set(self.0);
            }
        }
        unsafe extern "C-unwind" fn enter(call: *mut &mut dyn FnMut()) {
            // SAFETY: the guard passes on the pointer below.
            unsafe { (*call)() }
        }
        static GUARD: LazyLock<Result<Guard>> = LazyLock::new(install);
        let guard = GUARD.clone()?;
        let (mut call, mut result) = (Some(call), None);
        let mut once: &mut dyn FnMut() = &mut || result = call.take().map(|call| call());
        let mut catcher = Catcher { buffer: MaybeUninit::uninit(), caught: (Cause::Instruction, 0) };
        let catcher = &raw mut catcher;
        let _outer = Outer(CATCHER.replace(catcher));
        // SAFETY: the arguments are those of `Guard`, and the caller vouches for the frames.
        let (cause, instruction) = unsafe {
            guard(
                faults::set_jump as *const (),
                &raw mut (*catcher).buffer,
                enter as *const (),
                (&raw mut once).cast(),
            );
            (*catcher).caught
        };
        Ok(result.ok_or_else(|| {
            faults::recover();
            Trap {
                cause,
                place: places::locate(instruction as *const u8).expect("code stays while it is called"),
            }
        }))
    }
}

/// Installs the handlers, and makes the guard, which stays for the life of the process.
fn install() -> Result<Guard> {
    let code = Box::leak(Box::new(Jit::new()?.add_built(&GuardSource, None)?));
    faults::install();
    // SAFETY: `GuardSource` gives it this signature.
    unsafe { code.function(GuardSource::NAME) }
}

/// For the system's handler: where to jump, if the fault is one to catch.
pub(super) fn claim(cause: Cause, instruction: usize) -> Option<*mut JumpBuffer> {
    let catcher = CATCHER.get();
    // SAFETY: a catcher lives as long as it is set.
    (!catcher.is_null() && places::is_generated(instruction)).then(|| unsafe {
        (*catcher).caught = (cause, instruction);
        &raw mut (*catcher).buffer
    })
}

struct GuardSource;

impl GuardSource {
    const NAME: &str = "catch_trap";
}

impl Source for GuardSource {
    fn read(&self, layout: &'static str) -> Result<Header<'_>> {
        let mut header = ModuleBuilder::without_types(parse_layout(layout)?, 0);
        let declaration = FunctionDeclaration {
            result: Type::VOID,
            parameters: &[header.module.types.pointer(); 4],
            variadic: false,
            convention: CallConv::C as u64,
            attributes: &FunctionAttributes::default(),
            result_passing: Passing::default(),
            passings: &[],
            personality: None,
            has_body: true,
        };
        header.add_function(&Global { name: Self::NAME.as_bytes(), ..Global::default() }, &declaration)?;
        let (module, declarations) = header.finish(&mut Constants::default()).map_err(|(_, error)| error)?;
        Ok((module, Box::new(Synthetic::alone(declarations, build_guard))))
    }
}

fn build_guard(builder: &mut Builder) -> Result<()> {
    let [set_jump, buffer, function, argument] =
        std::array::from_fn(|index| builder.function().params[index].0);
    let (first, done) = (builder.add_block(), builder.add_block());
    let status =
        builder.call(&synthetic::c_call(set_jump, 1, Type::I32, CallFlags::RETURNS_TWICE), &[buffer])?;
    let zero = builder.scalar(Type::I32, 0);
    let is_first = builder.compare(Predicate::Int(IntCond::Eq), status, zero, Flags::NONE)?;
    builder.branch(is_first, first, done)?;
    builder.start_block(first);
    builder.call(&synthetic::c_call(function, 1, Type::VOID, CallFlags::NONE), &[argument])?;
    builder.jump(done)?;
    builder.start_block(done);
    builder.ret(None)
}
