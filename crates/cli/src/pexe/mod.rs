//! Makes a pexe into a Linux program: the target's gcc compiles the runtime, and links it with the translation.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use subzero_codegen::{Options, RelocationModel};

use crate::arguments::{Link, Run};
use crate::report::Failure;
use crate::toolchain::{self, cannot, cross_compiler};
use crate::{files, temporary};

const RUNTIME: [(&str, &str); 5] = [
    ("runtime.h", include_str!("runtime/runtime.h")),
    ("files.h", include_str!("runtime/files.h")),
    ("memory.h", include_str!("runtime/memory.h")),
    ("threads.h", include_str!("runtime/threads.h")),
    (MAIN, include_str!("runtime/main.c")),
];
const MAIN: &str = "main.c";
const OBJECT: &str = "program.o";

pub fn is_pexe(input: &[u8]) -> bool {
    input.starts_with(b"PEXE")
}

/// `subzero link`.
pub fn link(arguments: &Link) -> Result<(), Failure> {
    let Link { input, output, generation } = arguments;
    let destination = output.clone().unwrap_or_else(|| input.with_extension(""));
    if files::is_standard_stream(&destination) {
        return Err(Failure::new("an executable cannot go to standard output; use -o FILE"));
    }
    files::protect_input(input, &destination)?;
    Program::translate(input, &files::read(input)?, generation.options())?.link(&destination)
}

/// Replaces this process with the pexe `input`. It returns only if that cannot be started.
pub fn run(arguments: &Run, input: &[u8]) -> Result<(), Failure> {
    if arguments.perf_map || !arguments.load.is_empty() {
        return Err(Failure::new("--load and --perf-map do not apply to a pexe"));
    }
    let program = Program::translate(&arguments.input, input, arguments.generation.options())?;
    if program.cross_compiler.is_some() {
        return Err(Failure::new("only the host's code can run here; for another target use `subzero link`"));
    }
    let folder = temporary::folder()?;
    let path = folder.path().join("program");
    program.link(&path)?;
    // An open file outlives its name, so nothing is left behind however the program ends.
    let file = File::open(&path).map_err(cannot("open the linked program"))?;
    drop(folder);
    let mut command = Command::new(format!("/proc/self/fd/{}", file.as_raw_fd()));
    let error = command.arg0(&arguments.input).args(&arguments.arguments).exec();
    Err(cannot("start the program from the temporary folder")(error))
}

/// A translated pexe.
pub struct Program {
    object: Vec<u8>,
    /// The gcc of its target, unless that is the host.
    cross_compiler: Option<&'static str>,
}

impl Program {
    /// Translates `input`, which was read from `path`.
    pub fn translate(path: &Path, input: &[u8], options: Options) -> Result<Self, Failure> {
        let name = files::name(path);
        if !is_pexe(input) {
            return Err(Failure::new(format!("{name} is no pexe; make an object of it, and link that")));
        }
        let options = options.relocation_model(RelocationModel::Static);
        let output = subzero_codegen::translate(input, &options);
        let object = output.map_err(|error| Failure::translating(&name, input, &error))?.into_bytes();
        Ok(Self { cross_compiler: cross_compiler(&object)?, object })
    }

    /// Writes an executable. It is static and at a fixed address, which puts all of it below 4 GiB.
    pub fn link(&self, destination: &Path) -> Result<(), Failure> {
        let folder = temporary::folder()?;
        let sources = RUNTIME.iter().map(|&(name, text)| (name, text.as_bytes()));
        for (name, bytes) in sources.chain([(OBJECT, &self.object[..])]) {
            fs::write(folder.path().join(name), bytes).map_err(cannot("write a temporary file"))?;
        }
        let gcc = self.cross_compiler.unwrap_or("gcc");
        let mut command = Command::new(gcc);
        command.args(["-O1", "-fno-pie", "-no-pie", "-static", "-pthread", "-o"]).arg(destination);
        command.args([MAIN, OBJECT].map(|name| folder.path().join(name))).args(["-lm", "-latomic"]);
        toolchain::run(command.env("TMPDIR", folder.path()), "links a pexe with its runtime")
    }
}
