//! A running pexe and its threads. Each has a thread of the host's, on whose own stack the runtime works.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::Sender;
use std::{io, ptr, thread};

use super::memory::Memory;
use super::paths::Paths;
use crate::faults::{self, Cause, Ending, Fault};
use crate::files::{Errno, Files, Result};
use crate::pexe::Pexe;
use crate::pexe::calls::{CALLS, Call, ENTER_SYMBOL, GATE_SYMBOL};
use crate::program::{Outcome, Start};
use crate::region::{Access, PAGE_BYTES};
use crate::{helpers, system};

const START_SYMBOL: &str = "__pexe_start";
/// The function that `--enable-block-profile` adds, to run at the exit.
const PROFILE_SYMBOL: &str = "__subzero_profile.print";
/// The key, in the auxiliary vector, of the function that fills tables.
const QUERY_KEY: u32 = 32;
const MAX_THREADS: usize = 4096;
const HOST_STACK_BYTES: usize = 256 << 10;
const STACK_ALIGN: u32 = 16;
/// A shell adds this to the number of the signal that has ended a program.
const SIGNALLED: i32 = 128;

pub struct Process {
    pub pexe: Pexe,
    pub name: String,
    pub memory: Memory,
    pub files: Files,
    pub paths: Paths,
    /// The address of the library's function for each call.
    pub calls: Vec<u32>,
    enter: u32,
    threads: AtomicUsize,
    has_ended: AtomicBool,
    outcome: Sender<io::Result<Outcome>>,
}

pub struct Thread {
    pub process: Arc<Process>,
    pub context: system::Context,
    pub exit: Cell<Option<Exit>>,
}

/// Why a thread leaves the program's code for good.
#[derive(Clone, Copy)]
pub enum Exit {
    Returned,
    /// With the word that tells the program when its stack is no longer in use, or 0.
    Thread(u32),
    /// With the status, and an address below which the stack is free.
    Process(u8, u32),
}

thread_local! {
    static CURRENT: Cell<*const Thread> = const { Cell::new(ptr::null()) };
}

/// Loads `pexe`, and starts its main thread.
pub fn start(pexe: Pexe, Start { arguments, grants, outcome }: Start) -> io::Result<()> {
    let memory = Memory::new(&pexe, grants.memory, |name| match name {
        GATE_SYMBOL => Some(serve_unconfined as *const () as usize),
        "__pexe_thread_pointer" => Some(thread_pointer as *const () as usize),
        _ => helpers::find(name),
    })?;
    let find = |name| {
        function(&pexe, &memory, name).ok_or_else(|| io::Error::other(format!("it does not define `{name}`")))
    };
    let calls: Vec<_> = CALLS.iter().map(|call| find(call.1)).collect::<io::Result<_>>()?;
    let (enter, start) = (find(ENTER_SYMBOL)?, find(START_SYMBOL)?);
    let information =
        push_information(&memory, &arguments, &grants.environment(), calls[Call::Query as usize])?;
    let process = Process {
        name: String::from_utf8_lossy(arguments.first().map_or(&[], Vec::as_slice)).into(),
        paths: Paths::new(&grants)?,
        files: Files::new(),
        threads: AtomicUsize::new(0),
        has_ended: AtomicBool::new(false),
        pexe,
        memory,
        calls,
        enter,
        outcome,
    };
    Ok(Arc::new(process).spawn(start, Some(information), information, 0)?)
}

fn function(pexe: &Pexe, memory: &Memory, name: &str) -> Option<u32> {
    Some(memory.image.wrapping_add(pexe.image.find(name)?.offset))
}

/// Writes what `_start` gets at the top of the main stack, and gives its address.
fn push_information(
    memory: &Memory,
    arguments: &[Vec<u8>],
    variables: &[Vec<u8>],
    query: u32,
) -> io::Result<u32> {
    let mut top = memory.stack.end;
    let mut push = |bytes: &[u8]| {
        let size = u32::try_from(bytes.len()).map_err(|_| Errno::TOOBIG)?;
        top = top.checked_sub(size).filter(|&top| top >= memory.stack.start).ok_or(Errno::TOOBIG)? / 4 * 4;
        memory.write(top, bytes).map(|()| top)
    };
    // The first word would name a function to call at the end.
    let mut words = vec![0, variables.len() as u32, arguments.len() as u32];
    for list in [arguments, variables] {
        for text in list {
            words.push(push(&[text, &[0][..]].concat())?);
        }
        words.push(0);
    }
    words.extend([QUERY_KEY, query, 0, 0]);
    Ok(push(&Vec::from_iter(words.into_iter().flat_map(u32::to_le_bytes)))?)
}

impl Process {
    /// Starts a thread that calls `function` on the stack below `top`. Only the main one has an argument.
    pub fn spawn(
        self: &Arc<Self>,
        function: u32,
        argument: Option<u32>,
        top: u32,
        pointer: u32,
    ) -> Result<()> {
        let top = top / STACK_ALIGN * STACK_ALIGN;
        self.memory.check(top.wrapping_sub(STACK_ALIGN), STACK_ALIGN, Access::Write)?;
        let process = self.clone();
        let run = move || {
            let context = system::Context::new(serve_confined, pointer);
            let thread = Thread { process, context, exit: Cell::new(None) };
            CURRENT.set(&raw const thread);
            if let Some(outcome) = thread.run(function, argument, top).transpose() {
                thread.process.has_ended.store(true, Ordering::Relaxed);
                // Nobody listens if another thread has been first.
                _ = thread.process.outcome.send(outcome);
            }
            thread.process.threads.fetch_sub(1, Ordering::Relaxed);
        };
        let has_room = self.threads.fetch_add(1, Ordering::Relaxed) < MAX_THREADS;
        if has_room && thread::Builder::new().stack_size(HOST_STACK_BYTES).spawn(run).is_ok() {
            return Ok(());
        }
        self.threads.fetch_sub(1, Ordering::Relaxed);
        Err(Errno::AGAIN)
    }

    fn describe(&self, fault: &Fault) -> Outcome {
        let Memory { base, image, stack, .. } = &self.memory;
        let own = |address: usize| address.wrapping_sub(*base) as i64;
        let offset = fault.pc.wrapping_sub(base + *image as usize);
        let is_in_code = offset < self.pexe.image.code.size as usize;
        let is_past_stack = |address| {
            (i64::from(*image) + self.pexe.image.size() as i64..stack.start.into()).contains(&own(address))
        };
        let what = match fault.cause {
            // The rest of a page of code is filled with traps.
            cause if !is_in_code && (cause == Cause::Access(fault.pc) || self.memory.surrounds(fault.pc)) => {
                None
            }
            Cause::Access(address)
                if is_past_stack(address) || address.abs_diff(fault.sp) < PAGE_BYTES / 16 =>
            {
                Some("an overflow of the stack".into())
            }
            Cause::Access(address)
                if self.pexe.is_confined && *base != 0 && !self.memory.surrounds(address) =>
            {
                Some("an invalid access".into())
            }
            Cause::Access(address) => Some(format!("an invalid access to {:#x}", own(address))),
            Cause::Instruction => Some("a trap (an abort, a division by zero or unreachable code)".into()),
            Cause::Arithmetic => Some("a division that overflows".into()),
        };
        let reason = match what {
            None => format!("a jump to {:#x}, where there is no code", own(fault.pc)),
            Some(what) if is_in_code => format!("{what} at {}", self.pexe.place(offset)),
            Some(what) => format!("{what} in the runtime"),
        };
        Outcome::Stopped { reason, status: (SIGNALLED + fault.signal) as u8 }
    }
}

impl Thread {
    /// Gives how the whole program ends, unless only this thread does.
    fn run(&self, start: u32, argument: Option<u32>, top: u32) -> io::Result<Option<Outcome>> {
        let Process { pexe, memory, .. } = &*self.process;
        if let Ending::Faulted(fault) = self.call(start, argument.unwrap_or(0), top)? {
            return Ok(Some(self.process.describe(&fault)));
        }
        let (status, top) = match self.exit.get() {
            Some(Exit::Process(status, free)) => (status, free),
            Some(Exit::Returned) if argument.is_some() => (0, top),
            Some(Exit::Thread(flag)) => {
                // There is nobody left to tell of a bad address. One in a file that has shrunk is a fault.
                // SAFETY: a fault ends the program, and no lock of it matters then.
                let ending = unsafe {
                    faults::catch(None, &|fault| self.claims(fault), &mut || _ = memory.clear_flag(flag))?
                };
                return Ok(if let Ending::Faulted(fault) = ending {
                    Some(self.process.describe(&fault))
                } else {
                    None
                });
            }
            _ => return Ok(None),
        };
        let top = top / STACK_ALIGN * STACK_ALIGN;
        if let Some(print) = function(pexe, memory, PROFILE_SYMBOL)
            && memory.check(top.wrapping_sub(STACK_ALIGN), STACK_ALIGN, Access::Write).is_ok()
        {
            self.call(print, 0, top)?;
        }
        Ok(Some(Outcome::Exited(status)))
    }

    /// Runs the program's code, on a stack in its memory.
    fn call(&self, function: u32, argument: u32, top: u32) -> io::Result<Ending> {
        let Process { pexe, memory, enter, .. } = &*self.process;
        let (both, claims) =
            (u64::from(argument) << 32 | u64::from(function), &|fault: &Fault| self.claims(fault));
        // SAFETY: confined code is validated, and the caller of `Program::run` vouches for any other. The runtime leaves
        // with nothing to drop. A fault ends the program, and what it holds then is only leaked.
        unsafe {
            if pexe.is_confined {
                system::prepare_for_sandbox(memory.base)?;
                return faults::catch(None, claims, &mut || {
                    system::enter(&self.context, memory.base, *enter, top, both)
                });
            }
            let enter = std::mem::transmute::<usize, extern "C" fn(u64)>(*enter as usize);
            faults::catch_on(top as usize, claims, &mut || enter(both))
        }
    }

    /// Whether a fault is the program's. One of the runtime's own must not be hidden.
    fn claims(&self, fault: &Fault) -> bool {
        let Process { pexe, memory, .. } = &*self.process;
        // On ARM32 the region starts at 0, and its lowest pages cannot be reserved.
        let is_inside = |address| memory.surrounds(address) || memory.base == 0 && address < PAGE_BYTES;
        !pexe.is_confined
            || is_inside(fault.pc)
            || matches!(fault.cause, Cause::Access(address) if memory.surrounds(address))
    }

    /// Does a call, which does not return if the thread or the program has ended.
    fn serve_or_leave(&self, number: u32, frame: u32) -> u64 {
        let has_ended = self.process.has_ended.load(Ordering::Relaxed);
        self.exit.set(None);
        let result = if has_ended { 0 } else { self.serve(number, frame) };
        if has_ended || self.exit.get().is_some() {
            // SAFETY: the program's code runs only within `call`, and no frame since has anything to drop.
            unsafe { faults::leave() }
        }
        result
    }
}

fn current<'a>() -> &'a Thread {
    // SAFETY: only the program's code leads here, which its thread outlives.
    unsafe { &*CURRENT.get() }
}

extern "C" fn serve_confined(number: u32, frame: u32) -> u64 {
    current().serve_or_leave(number, frame)
}

extern "C" fn serve_unconfined(number: u32, frame: u32) -> u64 {
    let mut result = 0;
    // SAFETY: `Thread::call` has changed to the program's stack.
    unsafe { faults::on_outer_stack(&mut || result = current().serve_or_leave(number, frame)) };
    result
}

extern "C" fn thread_pointer() -> u32 {
    current().context.thread_pointer()
}
