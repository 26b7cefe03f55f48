//! `subzero-cc` and `subzero-c++`: compilers that take clang's command line.
//!
//! Nothing here parses that command line. clang does, and with `-###` prints the jobs that it would run, with
//! every language, output and dependency file settled. Each job that would generate code is changed to stop
//! at bitcode, which Subzero translates to the job's output. All other jobs run as they are.

mod clang;
mod jobs;

use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use clap::Parser;
use jobs::{Job, Plan};

use crate::arguments::Generation;
use crate::report::{self, Failure};
use crate::{files, spelling};

/// What starts an argument that is meant for Subzero.
const OWN_PREFIX: &str = "--subzero=";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    C,
    Cxx,
}

#[derive(Parser)]
#[command(name = OWN_PREFIX, args_override_self = true)]
struct OwnFlags {
    #[command(flatten)]
    generation: Generation,
}

pub fn run(language: Language, words: impl Iterator<Item = OsString>) -> Result<(), Failure> {
    let mut arguments: Vec<OsString> =
        Vec::from_iter((language == Language::Cxx).then(|| "--driver-mode=g++".into()));
    let mut own_flags = Vec::new();
    for argument in words {
        match argument.to_str().and_then(|argument| argument.strip_prefix(OWN_PREFIX)) {
            Some(flag) => own_flags.push(flag.to_owned()),
            None if argument.as_encoded_bytes().starts_with(b"-flto") => {
                // Link-time optimization would leave code generation to LLVM, in the linker.
            }
            None => arguments.push(argument),
        }
    }
    let clang = clang::find()?;
    if !stops_before_code(&arguments) {
        let directory = tempfile::Builder::new().prefix("subzero").tempdir();
        let directory =
            directory.map_err(|error| Failure::new(format!("cannot make a temporary directory: {error}")))?;
        let plan = plan(&clang, &arguments, directory.path())?;
        if plan.jobs.iter().any(Job::generates_code) {
            let verbose = arguments.iter().any(|argument| argument == "-v");
            return execute(&plan, &own_flags, directory.path(), verbose);
        }
    }
    Err(cannot_run(clang.as_os_str(), &Command::new(&clang).args(&arguments).exec()))
}

/// Whether it is plain that clang has all the work, which saves asking it.
fn stops_before_code(arguments: &[OsString]) -> bool {
    let previous = std::iter::once(OsStr::new("")).chain(arguments.iter().map(OsString::as_os_str));
    arguments.iter().zip(previous).any(|(argument, previous)| {
        let is_forwarded = previous.as_encoded_bytes().starts_with(b"-X");
        !is_forwarded && ["-E", "-M", "-MM", "-fsyntax-only", "-###"].iter().any(|flag| argument == flag)
    })
}

/// Asks clang what it would do, with its intermediate files in `directory`.
fn plan(clang: &Path, arguments: &[OsString], directory: &Path) -> Result<Plan, Failure> {
    let mut command = Command::new(clang);
    command.arg("-###").args(arguments).env("TMPDIR", directory).stdin(Stdio::null());
    let answer = command.output().map_err(|error| cannot_run(clang.as_os_str(), &error))?;
    let plan = Plan::parse(&answer.stderr);
    // Older versions end with success even after an error.
    if !answer.status.success() || plan.has_errors() {
        report::say(plan.diagnostics());
        return Err(Failure::Reported(1));
    }
    Ok(plan)
}

fn execute(plan: &Plan, own_flags: &[String], directory: &Path, verbose: bool) -> Result<(), Failure> {
    // Build systems read the search paths of the compiler and the linker from what `-v` prints.
    report::say(if verbose { plan.remarks.concat() } else { plan.diagnostics() });
    for job in &plan.jobs {
        if !job.generates_code() {
            run_job(job, verbose)?;
            continue;
        }
        let flags =
            [OWN_PREFIX].into_iter().chain(job.subzero_flags()).chain(own_flags.iter().map(String::as_str));
        let options = spelling::parse::<OwnFlags>(flags).generation.options().file_type(job.file_type());
        let bitcode = directory.join("module.bc");
        run_job(&job.stopping_at_bitcode(&bitcode), verbose)?;

        let input = files::read(&bitcode)?;
        let output = subzero_codegen::translate(&input, &options)
            .map_err(|error| Failure::translating(&job.input().to_string_lossy(), &input, &error))?;
        files::write(job.output(), &output)?;
    }
    Ok(())
}

fn run_job(job: &Job, verbose: bool) -> Result<(), Failure> {
    if verbose {
        report::say(format!("{job}\n"));
    }
    let status = Command::new(&job.program).args(&job.arguments).status();
    let status = status.map_err(|error| cannot_run(&job.program, &error))?;
    match status.code() {
        Some(0) => Ok(()),
        Some(code) => Err(Failure::Reported(code as u8)),
        None => Err(Failure::new(format!("{} ended with {status}", job.program.display()))),
    }
}

fn cannot_run(program: &OsStr, error: &std::io::Error) -> Failure {
    Failure::new(format!("cannot run {}: {error}", program.display()))
}
