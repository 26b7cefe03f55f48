//! `subzero run INPUT`: translates a program in memory, and calls its `main`.

#![expect(unsafe_code, reason = "it runs the user's program in this process")]

use std::ffi::{CString, OsStr, c_char, c_int};

use annotate_snippets::Level;
use subzero_codegen::Error;
use subzero_codegen::jit::{Code, Debugged, Jit};
use subzero_runtime::Grants;

use crate::arguments::Run;
use crate::report::{self, Failure};
use crate::{files, program, system};

type Main = unsafe extern "C" fn(c_int, *mut *mut c_char, *mut *mut c_char) -> c_int;

/// Returns only if the program cannot be started.
pub fn run(arguments: &Run) -> Result<(), Failure> {
    let input = files::read(&arguments.input)?;
    if program::is_program(&input) {
        return program::run(arguments, input);
    }
    // Else whoever supplies a program could leave the sandbox by supplying IR under its name.
    let extension = arguments.input.extension().unwrap_or_default();
    if ["pexe", "wasm", "wat"].iter().any(|confined| extension.eq_ignore_ascii_case(confined)) {
        let name = files::name(&arguments.input);
        return Err(Failure::new(format!(
            "{name} is no pexe or WebAssembly; LLVM IR runs unconfined, and only under another name"
        )));
    }
    if (Grants { everything: false, ..arguments.confinement.grants() }) != Grants::default() {
        return Err(Failure::new(
            "LLVM IR runs unconfined; --dir, --env, --memory and --timeout are for pexes and WebAssembly",
        ));
    }
    let environment = system::prepare_for_c();
    arguments.load.iter().try_for_each(|library| load(library))?;
    let failed = |error| Failure::translating(&files::name(&arguments.input), &input, &error);
    let words =
        [arguments.input.as_os_str()].into_iter().chain(arguments.arguments.iter().map(AsRef::as_ref));
    let mut words: Vec<_> = words.map(|word| c_string(word).into_raw()).collect();
    let count = words.len() as c_int;
    words.push(std::ptr::null_mut());

    let program = start(arguments, &input, count, words.as_mut_ptr()).map_err(failed)?;
    // SAFETY: this is the widest form of `main`, and the others ignore the arguments that they lack.
    let main = unsafe { program.function::<Main>("main") }.map_err(failed)?;
    // SAFETY: the user asked to run it. `exit` runs its destructors, while its code is still in memory.
    unsafe { libc::exit(main(count, words.as_mut_ptr(), environment)) }
}

/// Translates the program and runs its constructors.
fn start(arguments: &Run, input: &[u8], count: c_int, words: *mut *mut c_char) -> Result<Code, Error> {
    let jit = Jit::with_options(&arguments.generation.options())?;
    jit.register_with_debugger(Debugged::WithSource);
    let name = files::name(&arguments.input).into_owned();
    jit.warn_with(move |warning| report::diagnose("subzero", Level::WARNING, &format!("{name}: {warning}")))?;
    if let Some(folder) = &arguments.jitdump {
        jit.write_jitdump(folder)?;
    }
    if arguments.perf_map {
        jit.write_perf_map()?;
    }
    // SAFETY: the user asked to run it.
    unsafe { jit.add_program(input, count, words) }
}

fn load(library: &OsStr) -> Result<(), Failure> {
    // SAFETY: the user asked for the library.
    unsafe { system::load_library(&c_string(library)) }
        .map_err(|reason| Failure::new(format!("cannot load {reason}")))
}

fn c_string(word: &OsStr) -> CString {
    CString::new(word.as_encoded_bytes()).expect("a command line holds no zero byte")
}
