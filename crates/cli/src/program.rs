//! Pexes and WebAssembly, which the runtime runs: `subzero link`, and their part of `subzero run`.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use subzero_codegen::{Options, RelocationModel};
use subzero_runtime::pexe::Pexe;
use subzero_runtime::{Machine, Program, executable};

use crate::arguments::{Link, Linking, Run};
use crate::confinement::Confinement;
use crate::files;
use crate::report::Failure;
use crate::toolchain::cannot;

/// Whether `input` is for the runtime, and not LLVM IR.
pub fn is_program(input: &[u8]) -> bool {
    is_pexe(input) || subzero_codegen::is_wasm(input)
}

pub fn is_pexe(input: &[u8]) -> bool {
    input.starts_with(b"PEXE")
}

/// Translates `input`, which was read from `path`.
fn translate(
    path: &Path,
    input: &[u8],
    options: &Options,
    confinement: &Confinement,
) -> Result<Program, Failure> {
    let name = files::name(path);
    let failed = |error| Failure::translating(&name, input, &error);
    if !is_pexe(input) {
        // Its own checks confine it, wherever it is loaded.
        let options = options.clone().sandbox(false).relocation_model(RelocationModel::Pic);
        return Ok(Program::Wasm(subzero_codegen::link_wasm(input, &options).map_err(failed)?));
    }
    let is_confined = !confinement.no_sandbox;
    if is_confined {
        Pexe::check_sandbox(machine(options)?).map_err(|error| Failure::new(error.to_string()))?;
    }
    Ok(Program::Pexe(Pexe::translate(input, options, is_confined).map_err(failed)?))
}

fn machine(options: &Options) -> Result<Machine, Failure> {
    subzero_codegen::machine_of(options).map_err(|error| Failure::new(error.to_string()))
}

/// Makes the program's end that of this process. It returns only if the program cannot start.
#[expect(unsafe_code, reason = "it runs the user's program in this process")]
pub fn run(arguments: &Run, input: Vec<u8>) -> Result<(), Failure> {
    let Run { input: path, confinement, .. } = arguments;
    if arguments.perf_map || arguments.jitdump.is_some() || !arguments.load.is_empty() {
        return Err(Failure::new(
            "--load, --perf-map and --jitdump do not apply to a pexe or to WebAssembly",
        ));
    }
    subzero_runtime::check_host().map_err(|error| Failure::new(error.to_string()))?;
    let mut options = arguments.generation.options();
    if !is_pexe(&input) && arguments.generation.mcpu.is_none() {
        options = options.cpu("native");
    }
    if Some(machine(&options)?) != Machine::HOST {
        return Err(Failure::new("only the host's code can run here; for another target use `subzero link`"));
    }
    let program = translate(path, &input, &options, confinement)?;
    drop(input);
    // A pexe is validated as it is loaded.
    if let Program::Wasm(_) = program {
        program.check().map_err(cannot_start(path))?;
    }
    let words = [path.as_os_str()].into_iter().chain(arguments.arguments.iter().map(AsRef::as_ref));
    // SAFETY: it is confined, unless the user has said that it can be trusted.
    let error = unsafe {
        program.take_over(&confinement.grants(), words.map(|word| word.as_encoded_bytes().into()).collect())
    };
    Err(cannot_start(path)(error))
}

fn cannot_start(path: &Path) -> impl Fn(io::Error) -> Failure {
    move |error| Failure::new(format!("{}: {error}", files::name(path)))
}

/// `subzero link`.
pub fn link(arguments: &Link) -> Result<(), Failure> {
    let Link { input: path, output, generation, linking } = arguments;
    let destination = output.clone().unwrap_or_else(|| path.with_extension(""));
    if files::is_standard_stream(&destination) {
        return Err(Failure::new("an executable cannot go to standard output; use -o FILE"));
    }
    files::protect_input(path, &destination)?;
    let input = files::read(path)?;
    if !is_program(&input) {
        let name = files::name(path);
        return Err(Failure::new(format!(
            "{name} is no pexe or WebAssembly; make an object of it, and link that"
        )));
    }
    write_executable(path, &input, &generation.options(), linking, &destination)
}

pub fn write_executable(
    path: &Path,
    input: &[u8],
    options: &Options,
    linking: &Linking,
    destination: &Path,
) -> Result<(), Failure> {
    let program = translate(path, input, options, &linking.confinement)?;
    program.check().map_err(cannot_start(path))?;
    let runner = runner(program.machine(), linking.runner.as_deref(), destination)?;
    let appendix = executable::appendix(&program, &linking.confinement.grants());
    files::write_with(destination, |mut file| {
        file.write_all(&runner)?;
        file.write_all(&appendix)?;
        make_executable(file)
    })
}

/// The bytes of the runner for `machine`: the `given` one, or that beside this program.
fn runner(machine: Machine, given: Option<&Path>, destination: &Path) -> Result<Vec<u8>, Failure> {
    let own = std::env::current_exe().map_err(cannot("find this program's folder"))?;
    let (target, is_host) = (machine.name(), cfg!(target_os = "linux") && Machine::HOST == Some(machine));
    let beside = || {
        own.with_file_name(if is_host { "subzero-runner".into() } else { format!("subzero-runner-{target}") })
    };
    let path = given.map_or_else(beside, PathBuf::from);
    if files::is_input(&path, destination) {
        return Err(Failure::new(format!("{} is the runner; name another output", destination.display())));
    }
    let fault = match std::fs::read(&path) {
        Ok(bytes) if executable::is_runner(&bytes, machine) => return Ok(bytes),
        Ok(_) => format!("{} is no runner of this version for {target}", path.display()),
        Err(error) => format!("cannot read the runner for {target}, {}: {error}", path.display()),
    };
    let folder = own.parent().unwrap_or(&own).display();
    Err(Failure::new(if is_host {
        format!("{fault}; `cargo build` and `cargo install` put one beside subzero")
    } else {
        format!("{fault}; to build one, run this in Subzero's source: scripts/build-runner {target} {folder}")
    }))
}

/// Whoever may read a new file may also run it.
fn make_executable(_file: &File) -> io::Result<()> {
    #[cfg(unix)]
    if let Some(file) = Some(_file.metadata()?).filter(std::fs::Metadata::is_file) {
        use std::os::unix::fs::PermissionsExt;
        let mode = file.permissions().mode();
        _file.set_permissions(PermissionsExt::from_mode(mode | mode >> 2 & 0o111))?;
    }
    Ok(())
}
