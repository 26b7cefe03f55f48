//! A command, from its translation to its end.

use std::io::{self, Write};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use subzero_image::Machine;
use subzero_image::stored::{Damaged, Reader, Writer};

use crate::grants::Grants;
use crate::pexe::Pexe;
use crate::system;

/// As `timeout` of coreutils has it.
const OUT_OF_TIME: u8 = 124;

/// A translated command.
#[derive(Debug)]
pub enum Program {
    /// One of Portable Native Client.
    Pexe(Pexe),
}

/// How a program has ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// By its own will, with this status.
    Exited(u8),
    /// By a fault, a trap or a limit.
    Stopped {
        /// What has happened, and where.
        reason: String,
        /// The status that stands for it.
        status: u8,
    },
}

/// What a program starts with.
pub(crate) struct Start {
    pub arguments: Vec<Vec<u8>>,
    pub grants: Grants,
    /// The first to arrive counts.
    pub outcome: Sender<io::Result<Outcome>>,
}

impl Program {
    /// What its code is for.
    pub fn machine(&self) -> Machine {
        match self {
            Self::Pexe(pexe) => pexe.image().machine,
        }
    }

    /// Runs it on threads of its own, with the console of this process. The first argument is its name. An error says why
    /// it could not start.
    ///
    /// Threads that are still running at its end cannot be stopped, and stay confined until this process ends.
    ///
    /// # Safety
    ///
    /// It must be a confined pexe, or WebAssembly that this version has translated. Other code can do anything.
    pub unsafe fn run(self, grants: &Grants, arguments: Vec<Vec<u8>>) -> io::Result<Outcome> {
        let (outcome, ending) = mpsc::channel();
        let start = Start { arguments, grants: grants.clone(), outcome };
        cfg_select! {
            target_os = "linux" => match self {
                Self::Pexe(pexe) => crate::pexe::start(pexe, start)?,
            },
            _ => Err(system::unsupported())?,
        }
        let timeout = grants.timeout.unwrap_or(Duration::MAX);
        match ending.recv_timeout(timeout) {
            Ok(outcome) => outcome,
            Err(RecvTimeoutError::Timeout) => {
                Ok(Outcome::Stopped { reason: format!("its {timeout:?} have run out"), status: OUT_OF_TIME })
            }
            // All of its threads have ended, and none has said more.
            Err(RecvTimeoutError::Disconnected) => Ok(Outcome::Exited(0)),
        }
    }

    /// As [`run`](Self::run), but the program's end is that of this process. It returns only if the program cannot start.
    ///
    /// # Safety
    ///
    /// As for `run`.
    pub unsafe fn take_over(self, grants: &Grants, arguments: Vec<Vec<u8>>) -> io::Error {
        let name = String::from_utf8_lossy(arguments.first().map_or(&[], Vec::as_slice)).into_owned();
        system::die_of_broken_pipes();
        // SAFETY: the caller vouches for it.
        let status = match unsafe { self.run(grants, arguments) } {
            Err(error) => return error,
            Ok(Outcome::Exited(status)) => status,
            Ok(Outcome::Stopped { reason, status }) => {
                // The program may have filled a pipe that nobody reads, and that must not keep it alive.
                let (said, waiting) = mpsc::channel();
                let say = move || {
                    said.send(io::stderr().write_all(format!("{name}: stopped: {reason}\n").as_bytes()))
                };
                _ = std::thread::Builder::new().spawn(say);
                _ = waiting.recv_timeout(Duration::from_secs(5));
                status
            }
        };
        std::process::exit(status.into())
    }

    pub(crate) fn write(&self, out: &mut Writer) {
        match self {
            Self::Pexe(pexe) => pexe.write(out.number(0_u8)),
        }
    }

    pub(crate) fn read(input: &mut Reader) -> Result<Self, Damaged> {
        match input.number()? {
            0_u8 => Ok(Self::Pexe(Pexe::read(input)?)),
            _ => Err(Damaged),
        }
    }
}
