//! Turns a signal that generated code raises into an error of the host.
//!
//! The handler jumps back with `_longjmp`. Rust has no functions that return twice, so the matching `_setjmp` is in a
//! small generated one, the *guard*.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::sync::{LazyLock, OnceLock};
use std::{fmt, ptr};

use super::Jit;
use super::places::{self, Place};
use super::synthetic::{self, Synthetic};
use crate::input::{Header, Source};
use crate::ir::build::{
    Builder, Constants, FunctionAttributes, FunctionDeclaration, Global, ModuleBuilder, Predicate,
    parse_layout,
};
use crate::ir::{CallConv, CallFlags, Flags, IntCond, Passing, Type};
use crate::support::{Error, Result};

const SIGNALS: [c_int; 5] = [libc::SIGILL, libc::SIGTRAP, libc::SIGFPE, libc::SIGSEGV, libc::SIGBUS];

/// What each of the signals did before.
static EARLIER: [OnceLock<libc::sigaction>; SIGNALS.len()] = [const { OnceLock::new() }; SIGNALS.len()];

/// Larger than any `jmp_buf`.
type JumpBuffer = MaybeUninit<[u128; 32]>;

unsafe extern "C" {
    fn _setjmp(buffer: *mut JumpBuffer) -> c_int;
    fn _longjmp(buffer: *mut JumpBuffer, value: c_int) -> !;
}

/// Calls `_setjmp`, and then the function with its argument.
type Guard = unsafe extern "C-unwind" fn(*const (), *mut JumpBuffer, *const (), *mut c_void);

struct Catcher {
    buffer: JumpBuffer,
    /// The signal, the address of the instruction, and the address that it has faulted on.
    caught: (c_int, usize, usize),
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
    /// signal stack, as Rust's threads have.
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
        let mut catcher = Catcher { buffer: MaybeUninit::uninit(), caught: (0, 0, 0) };
        let catcher = &raw mut catcher;
        let _outer = Outer(CATCHER.replace(catcher));
        // SAFETY: the arguments are those of `Guard`, and the caller vouches for the frames.
        let (signal, instruction, address) = unsafe {
            guard(
                _setjmp as *const (),
                &raw mut (*catcher).buffer,
                enter as *const (),
                (&raw mut once).cast(),
            );
            (*catcher).caught
        };
        Ok(result.ok_or_else(|| {
            let cause = match signal {
                libc::SIGFPE => Cause::Arithmetic,
                libc::SIGSEGV | libc::SIGBUS => Cause::Access(address),
                _ => Cause::Instruction,
            };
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
    for (signal, earlier) in SIGNALS.into_iter().zip(&EARLIER) {
        // SAFETY: zeros are a valid action, and `handle` has the signature that `SA_SIGINFO` asks for.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, ptr::null(), &mut action);
            earlier.get_or_init(|| action);
            action.sa_sigaction = handle as *const () as usize;
            // `_longjmp` restores no mask, so none may change.
            libc::sigemptyset(&mut action.sa_mask);
            action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_NODEFER;
            libc::sigaction(signal, &action, ptr::null_mut());
        }
    }
    // SAFETY: `GuardSource` gives it this signature.
    unsafe { code.function(GuardSource::NAME) }
}

unsafe extern "C" fn handle(
    signal: c_int,
    information: *mut libc::siginfo_t,
    context: *mut libc::ucontext_t,
) {
    // SAFETY: the system passes both structs, and a catcher lives as long as it is set.
    unsafe {
        let (catcher, instruction, is_raised) =
            (CATCHER.get(), instruction_of(&(*context).uc_mcontext), (*information).si_code > 0);
        if !catcher.is_null() && is_raised && places::is_generated(instruction) {
            (*catcher).caught = (signal, instruction, (*information).si_addr() as usize);
            _longjmp(&raw mut (*catcher).buffer, 1);
        }
        let Some(earlier) =
            SIGNALS.iter().position(|&own| own == signal).and_then(|index| EARLIER[index].get())
        else {
            return;
        };
        match earlier.sa_sigaction {
            libc::SIG_IGN if !is_raised => {}
            libc::SIG_IGN | libc::SIG_DFL => {
                libc::signal(signal, libc::SIG_DFL);
                // A fault happens again, but x86's breakpoint is behind.
                if !is_raised || signal == libc::SIGTRAP {
                    libc::raise(signal);
                }
            }
            // One without `SA_SIGINFO` ignores the further arguments.
            handler => std::mem::transmute::<
                usize,
                unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut libc::ucontext_t),
            >(handler)(signal, information, context),
        }
    }
}

fn instruction_of(registers: &libc::mcontext_t) -> usize {
    cfg_select! {
        target_arch = "x86_64" => registers.gregs[libc::REG_RIP as usize] as usize,
        target_arch = "x86" => registers.gregs[libc::REG_EIP as usize] as usize,
        target_arch = "arm" => registers.arm_pc as usize,
        _ => registers.pc as usize,
    }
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
