//! WASI preview 1, for commands. A call gets the program's memory as a slice, so each pointer and length is checked.

mod descriptors;
mod errors;
mod paths;
mod poll;

use std::rc::Rc;
use std::{fmt, io, thread};

use crate::files::{self, Errno, Files, Folder, Open, Result};
use crate::program::{Outcome, START, Start, WASI};
use crate::system;
use crate::wasm::{Error, Func, FuncType, Imports, Instance, Module, Store, Value, ValueType};

const MAX_ARGUMENTS: usize = 9;
/// What a shell reports for `abort`.
const TRAPPED: u8 = 134;
/// Generated code has a stack of its own.
const HOST_STACK_BYTES: usize = 8 << 20;

struct Wasi {
    arguments: Vec<Vec<u8>>,
    variables: Vec<Vec<u8>>,
    files: Files,
}

/// One call.
struct Call<'a> {
    wasi: &'a Wasi,
    memory: &'a mut [u8],
    wide: [u64; MAX_ARGUMENTS],
    /// The low halves of the same arguments.
    words: [u32; MAX_ARGUMENTS],
}

/// A function's name, its parameters with `i` for i32 and `q` for i64, and its work.
type Function = (&'static str, &'static str, fn(&mut Call) -> Result<()>);

const FUNCTIONS: &[Function] = &[
    ("args_get", "ii", |call| call.put_strings(&call.wasi.arguments)),
    ("args_sizes_get", "ii", |call| call.put_sizes(&call.wasi.arguments)),
    ("environ_get", "ii", |call| call.put_strings(&call.wasi.variables)),
    ("environ_sizes_get", "ii", |call| call.put_sizes(&call.wasi.variables)),
    ("clock_res_get", "ii", |call| {
        call.put_wide(call.words[1], system::clock_resolution(call.words[0])?.as_nanos() as u64)
    }),
    ("clock_time_get", "iqi", |call| {
        call.put_wide(call.words[2], system::clock(call.words[0])?.as_nanos() as u64)
    }),
    ("random_get", "ii", |call| system::random(call.bytes_mut(call.words[0], call.words[1])?).map(drop)),
    ("sched_yield", "", |_| {
        thread::yield_now();
        Ok(())
    }),
    ("poll_oneoff", "iiii", poll::poll),
    ("proc_raise", "i", |_| Err(Errno::NOSYS)),
    ("sock_accept", "iii", no_socket),
    ("sock_recv", "iiiiii", no_socket),
    ("sock_send", "iiiii", no_socket),
    ("sock_shutdown", "ii", no_socket),
];

fn no_socket(call: &mut Call) -> Result<()> {
    call.wasi.files.get(call.words[0]).and(Err(Errno::NOTSOCK))
}

/// How `proc_exit` ends the call of `_start`.
#[derive(Debug)]
struct Exit(u8);

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "an exit with status {}", self.0)
    }
}

impl std::error::Error for Exit {}

/// Starts a thread that instantiates `module` and calls its `_start`.
pub fn start(module: Module, Start { arguments, grants, outcome }: Start) -> io::Result<()> {
    let wasi = Wasi { arguments, variables: grants.environment(), files: Files::new() };
    let root = grants.everything.then(|| crate::Folder { path: "/".into(), name: "/".into() });
    for (folder, number) in root.iter().chain(&grants.folders).zip(3..) {
        let folder = Folder::granted(files::path(&folder.path), files::path(&folder.name))?;
        wasi.files.set(number, Open::Folder(folder).into())?;
    }
    let run = move || {
        let ending = match run(&module, Rc::new(wasi), grants.memory) {
            Ok(()) => Ok(Outcome::Exited(0)),
            Err(Error::Host(error)) if let Some(&Exit(status)) = error.downcast_ref() => {
                Ok(Outcome::Exited(status))
            }
            Err(error @ (Error::Trap(_) | Error::Exception(_))) => {
                Ok(Outcome::Stopped { reason: error.to_string(), status: TRAPPED })
            }
            Err(error) => Err(io::Error::other(error.to_string())),
        };
        // Nobody listens after a timeout.
        _ = outcome.send(ending);
    };
    thread::Builder::new().stack_size(HOST_STACK_BYTES).spawn(run).map(drop)
}

fn run(module: &Module, wasi: Rc<Wasi>, memory_limit: Option<u64>) -> std::result::Result<(), Error> {
    let (mut store, mut imports) = (Store::new()?, Imports::new());
    if let Some(bytes) = memory_limit {
        store.limit_memory(bytes);
    }
    for &(name, parameters, work) in
        [FUNCTIONS, descriptors::FUNCTIONS, paths::FUNCTIONS].into_iter().flatten()
    {
        let parameters =
            parameters.bytes().map(|letter| if letter == b'q' { ValueType::I64 } else { ValueType::I32 });
        let wasi = wasi.clone();
        let function = Func::new(
            &mut store,
            FuncType::new(parameters, [ValueType::I32]),
            move |caller, arguments, results| {
                let memory = caller
                    .memory()
                    .ok_or_else(|| Error::Link("WASI needs an export named `memory`".into()))?;
                let number = |value: &Value| value.i64().or(value.i32().map(i64::from));
                let wide =
                    std::array::from_fn(|index| arguments.get(index).and_then(number).unwrap_or(0) as u64);
                let mut call = Call {
                    wasi: &wasi,
                    memory: memory.data_mut(caller),
                    wide,
                    words: wide.map(|number| number as u32),
                };
                results[0] = Value::I32(errors::number(work(&mut call)).into());
                Ok(())
            },
        );
        imports.define(WASI, name, function);
    }
    let exit = Func::new(&mut store, FuncType::new([ValueType::I32], []), |_, arguments, _| {
        Err(Error::Host(Box::new(Exit(arguments[0].i32().unwrap_or(0) as u8))))
    });
    imports.define(WASI, "proc_exit", exit);
    let instance = Instance::new(&mut store, module, &imports)?;
    let start = instance
        .func(&store, START)
        .ok_or_else(|| Error::Link(format!("it exports no function `{START}`")))?;
    start.call(&mut store, &[]).map(drop)
}

impl Call<'_> {
    fn bytes(&self, address: u32, size: u32) -> Result<&[u8]> {
        self.memory.get(address as usize..).and_then(|rest| rest.get(..size as usize)).ok_or(Errno::FAULT)
    }

    fn bytes_mut(&mut self, address: u32, size: u32) -> Result<&mut [u8]> {
        self.memory
            .get_mut(address as usize..)
            .and_then(|rest| rest.get_mut(..size as usize))
            .ok_or(Errno::FAULT)
    }

    /// An array of `count` records.
    fn records<const BYTES: usize>(&self, address: u32, count: u32) -> Result<&[[u8; BYTES]]> {
        Ok(self.bytes(address, count.checked_mul(BYTES as u32).ok_or(Errno::FAULT)?)?.as_chunks().0)
    }

    fn put_bytes(&mut self, address: u32, bytes: &[u8]) -> Result<()> {
        self.bytes_mut(address, bytes.len().try_into().map_err(|_| Errno::FAULT)?)?.copy_from_slice(bytes);
        Ok(())
    }

    fn put(&mut self, address: u32, word: u32) -> Result<()> {
        self.put_bytes(address, &word.to_le_bytes())
    }

    fn put_wide(&mut self, address: u32, number: u64) -> Result<()> {
        self.put_bytes(address, &number.to_le_bytes())
    }

    /// What the first argument stands for.
    fn open(&self) -> Result<std::sync::Arc<Open>> {
        self.wasi.files.get(self.words[0])
    }

    fn put_sizes(&mut self, strings: &[Vec<u8>]) -> Result<()> {
        self.put(self.words[0], strings.len() as u32)?;
        self.put(self.words[1], strings.iter().map(|text| text.len() as u32 + 1).sum())
    }

    fn put_strings(&mut self, strings: &[Vec<u8>]) -> Result<()> {
        let (mut addresses, mut texts) = (Vec::new(), Vec::new());
        for text in strings {
            addresses.extend(self.words[1].wrapping_add(texts.len() as u32).to_le_bytes());
            texts.extend(text.iter().chain(&[0]));
        }
        self.put_bytes(self.words[0], &addresses)?;
        self.put_bytes(self.words[1], &texts)
    }
}

/// The little-endian number in a record's `field`.
fn number_in(field: &[u8]) -> u64 {
    field.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}
