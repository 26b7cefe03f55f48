//! Calls generated code so that a fault ends the call, and not the process.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::{io, ptr};

use crate::region::Stack;
use crate::system;

/// What the processor has refused to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// To read, write or jump to this address.
    Access(usize),
    /// An instruction that is there to trap, or that it lacks.
    Instruction,
    /// A division.
    Arithmetic,
}

/// A fault, with the registers that lead to its frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fault {
    /// What has happened.
    pub cause: Cause,
    /// The signal that it has raised.
    pub signal: i32,
    /// The address of the instruction.
    pub pc: usize,
    /// The stack pointer.
    pub sp: usize,
    /// The register that holds the frame pointer, if the code keeps one.
    pub frame_pointer: usize,
    /// The register for return addresses, or 0 on x86.
    pub link: usize,
}

/// How a [`catch`] has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The call has returned.
    Returned,
    /// [`leave`] was called.
    Left,
    /// By a fault that was claimed.
    Faulted(Fault),
}

struct Catcher<'a> {
    /// Where `system::switch` has saved the registers.
    saved: Cell<usize>,
    claims: &'a dyn Fn(&Fault) -> bool,
    ending: Cell<Ending>,
}

thread_local! {
    static INNERMOST: Cell<*const Catcher<'static>> = const { Cell::new(ptr::null()) };
}

/// Runs `call`, on `stack` if there is one, until it returns, calls [`leave`], or has a fault that `claims` accepts.
///
/// `claims` runs in a signal handler, on a stack of its own, while the frames of the fault are intact. Only that of the
/// thread's innermost `catch` is asked. Any other fault goes to the handler that was there before.
///
/// # Safety
///
/// A fault and `leave` abandon all frames within `call`, so none may have anything to drop or to unlock then. Nothing else
/// may be using `stack`.
pub unsafe fn catch(
    stack: Option<&Stack>,
    claims: &dyn Fn(&Fault) -> bool,
    call: &mut dyn FnMut(),
) -> io::Result<Ending> {
    // SAFETY: the caller vouches for it.
    unsafe { catch_on(stack.map_or(0, Stack::top), claims, call) }
}

/// As [`catch`], with the aligned `top` of any stack, or 0.
pub(crate) unsafe fn catch_on(
    top: usize,
    claims: &dyn Fn(&Fault) -> bool,
    call: &mut dyn FnMut(),
) -> io::Result<Ending> {
    system::prepare_for_faults()?;
    let catcher = Catcher { saved: Cell::new(0), claims, ending: Cell::new(Ending::Returned) };
    let outer = INNERMOST.replace((&raw const catcher).cast());
    let mut panicked = None;
    // SAFETY: the caller vouches for the stack.
    unsafe {
        call_on(top, &catcher.saved, &mut || {
            panicked = panic::catch_unwind(AssertUnwindSafe(&mut *call)).err()
        })
    };
    INNERMOST.set(outer);
    panicked.map_or(Ok(catcher.ending.get()), |payload| panic::resume_unwind(payload))
}

unsafe fn call_on(top: usize, saved: &Cell<usize>, mut call: &mut dyn FnMut()) {
    unsafe extern "C" fn enter(call: *mut ()) {
        // SAFETY: it is the pointer below.
        unsafe { (*call.cast::<&mut dyn FnMut()>())() }
    }
    // SAFETY: the caller vouches for the stack.
    unsafe { system::switch((&raw mut call).cast(), enter, top, saved.as_ptr()) }
}

/// Runs `call` on the stack that the innermost [`catch`] has come from. A panic in it ends the process.
///
/// # Safety
///
/// That `catch` must have been given a stack, and this thread must be on it.
pub unsafe fn on_outer_stack(call: &mut dyn FnMut()) {
    const ALIGN: usize = 16;
    // SAFETY: nothing lies below the registers that were saved.
    unsafe { call_on((*INNERMOST.get()).saved.get() / ALIGN * ALIGN, &Cell::new(0), call) }
}

/// Ends the innermost [`catch`] of this thread.
///
/// # Safety
///
/// There must be one, and no frame within it may have anything to drop or to unlock.
pub unsafe fn leave() -> ! {
    // SAFETY: the caller vouches for it.
    unsafe { end(&*INNERMOST.get(), Ending::Left) }
}

unsafe fn end(catcher: &Catcher, ending: Ending) -> ! {
    catcher.ending.set(ending);
    // SAFETY: its `switch` has not returned yet.
    unsafe { system::resume(catcher.saved.get()) }
}

/// For the system's handler. It returns only if the fault is not claimed.
pub(crate) fn offer(fault: Fault) {
    // SAFETY: a catcher lives as long as it is set, and whoever claims a fault vouches for its frames.
    unsafe {
        if let Some(catcher) = INNERMOST.get().as_ref()
            && (catcher.claims)(&fault)
        {
            end(catcher, Ending::Faulted(fault));
        }
    }
}
