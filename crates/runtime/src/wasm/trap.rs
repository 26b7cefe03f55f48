//! Traps: which faults are the module's own, why they have happened, and where.

use std::fmt;

use subzero_image::Symbol;
use subzero_image::wasm::{FUNCTION_PREFIX, Reason};

use super::machine;
use super::store::{State, WORD_BYTES};
use crate::faults::{Cause, Fault};
use crate::region::PAGE_BYTES;

/// The innermost frames tell the most, and an exhausted stack has many thousands.
const MAX_FRAMES: usize = 64;

/// Why WebAssembly has stopped, and where. It displays as the reason, and then a line for each frame.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trap {
    pub(super) reason: Reason,
    pub(super) frames: Vec<Frame>,
    pub(super) is_cut: bool,
}

/// A function that was running.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame {
    /// In its module.
    pub index: u32,
    /// What the module's name section calls it.
    pub name: Option<String>,
}

impl Trap {
    /// What has happened.
    pub fn reason(&self) -> Reason {
        self.reason
    }

    /// Up to 64 functions, from the one that has trapped towards the one that the host has called.
    pub fn backtrace(&self) -> &[Frame] {
        &self.frames
    }
}

impl fmt::Display for Trap {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "trap: {}", self.reason)?;
        for Frame { index, name } in &self.frames {
            match name {
                // The name is a stranger's, and may be meant for the terminal.
                Some(name) => write!(f, "\n  in {} (function {index})", name.replace(char::is_control, "?")),
                None => write!(f, "\n  in function {index}"),
            }?;
        }
        f.write_str(if self.is_cut { "\n  and more" } else { "" })
    }
}

impl std::error::Error for Trap {}

impl Frame {
    fn of(symbol: &Symbol) -> Option<Self> {
        let mut parts = symbol.name.strip_prefix(FUNCTION_PREFIX)?.splitn(2, '.');
        Some(Self { index: parts.next()?.parse().ok()?, name: parts.next().map(Into::into) })
    }
}

impl State {
    fn function_at(&self, address: usize) -> Option<&Symbol> {
        self.instances.iter().find_map(|instance| instance.module.function_at(address))
    }

    /// The trap that a fault outside the host stands for, if any. The frames of the call lie below `entry`.
    ///
    /// It allocates within a signal handler, but only after generated code or one of its plain routines was interrupted.
    pub fn trap(&self, fault: &Fault, entry: usize) -> Option<Trap> {
        let (function, bottom) = (self.function_at(fault.pc), self.stack.bottom());
        let reason = match fault.cause {
            Cause::Access(address) if (bottom - PAGE_BYTES..bottom).contains(&address) => {
                Reason::StackExhausted
            }
            _ if function.is_none() => return None,
            Cause::Access(address) => self
                .memories
                .iter()
                .any(|memory| memory.reserves(address))
                .then_some(Reason::MemoryOutOfBounds)?,
            // SAFETY: the instruction is in a function, which can be read.
            _ => Reason::ALL.get(usize::from(unsafe { machine::trap_number(fault.pc) }?))?.0,
        };
        let read = |address: usize| {
            let is_on_stack =
                (bottom..entry - WORD_BYTES).contains(&address) && address.is_multiple_of(WORD_BYTES);
            // SAFETY: so it is mapped.
            is_on_stack.then(|| unsafe { (address as *const usize).read_volatile() })
        };
        let calls = std::iter::successors(Some((fault.frame_pointer, fault.link)), |&(frame, link)| {
            machine::caller(frame, link, &read).filter(|outer| outer.0 > frame)
        });
        let callers = calls.skip(1).filter_map(|(_, link)| self.function_at(link.wrapping_sub(1)));
        let mut frames = function.into_iter().chain(callers).filter_map(Frame::of);
        Some(Trap {
            reason,
            frames: frames.by_ref().take(MAX_FRAMES).collect(),
            is_cut: frames.next().is_some(),
        })
    }
}
