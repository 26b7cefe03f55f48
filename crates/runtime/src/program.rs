//! A command, from its translation to its end.

use std::io::{self, Write};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use subzero_image::stored::{Damaged, Reader, Writer};
use subzero_image::wasm::{Description, Kind};
use subzero_image::{Image, Machine};

use crate::grants::Grants;
use crate::pexe::Pexe;
use crate::system;

/// As `timeout` of coreutils has it.
const OUT_OF_TIME: u8 = 124;

/// The one module that WebAssembly commands import from, and the function that they export.
pub(crate) const WASI: &str = "wasi_snapshot_preview1";
pub(crate) const START: &str = "_start";

/// A translated command.
#[derive(Debug)]
pub enum Program {
    /// One of Portable Native Client.
    Pexe(Pexe),
    /// One of WASI preview 1, as `subzero_codegen::link_wasm` has translated it.
    Wasm(Image),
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
            Self::Wasm(image) => image.machine,
        }
    }

    /// Finds what would keep it from starting, as far as any host can tell.
    pub fn check(&self) -> io::Result<()> {
        let Description { imports, exports, .. } = match self {
            Self::Pexe(pexe) => return if pexe.is_confined() { pexe.validate() } else { Ok(()) },
            Self::Wasm(image) => Description::of(image).map_err(io::Error::other)?,
        };
        if let Some(import) = imports.iter().find(|import| import.module != WASI) {
            let (name, module) = (import.name.escape_debug(), import.module.escape_debug());
            return Err(io::Error::other(format!(
                "it imports `{name}` from `{module}`, but a command gets only `{WASI}`"
            )));
        }
        if !exports.iter().any(|export| export.name == START && export.kind == Kind::Function) {
            return Err(io::Error::other(format!("it exports no function `{START}`, so it is no command")));
        }
        Ok(())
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
                Self::Wasm(image) => {
                    // SAFETY: the caller vouches for it.
                    let module = unsafe { crate::wasm::Module::from_image(image) };
                    crate::wasi::start(module.map_err(|error| io::Error::other(error.to_string()))?, start)?;
                }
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
            Self::Wasm(image) => image.write(out.number(1_u8)),
        }
    }

    pub(crate) fn read(input: &mut Reader) -> Result<Self, Damaged> {
        match input.number()? {
            0_u8 => Ok(Self::Pexe(Pexe::read(input)?)),
            1 => Ok(Self::Wasm(Image::read(input)?)),
            _ => Err(Damaged),
        }
    }
}
