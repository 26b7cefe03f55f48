//! `subzero-cc` and `subzero-c++`: compilers that take clang's command line.
//!
//! Nothing here parses that command line. clang does, and with `-###` prints the jobs that it would run, with
//! every language, output and dependency file settled. Each job that would generate code is changed to stop
//! at bitcode, which Subzero translates to the job's output. All other jobs run as they are.

mod cache;
mod clang;
mod flags;
mod jobs;
mod request;
mod warnings;

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};

use clap::Parser;
use jobs::{Job, Plan};
use request::Request;
use subzero_codegen::StackUsage;

use crate::arguments::Generation;
use crate::report::{self, Failure};
use crate::{files, spelling, system, temporary};

/// What starts an argument that is meant for Subzero.
const OWN_PREFIX: &str = "--subzero=";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    C,
    Cxx,
}

impl Language {
    pub fn program(self) -> &'static str {
        match self {
            Self::C => "subzero-cc",
            Self::Cxx => "subzero-c++",
        }
    }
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
    if has_any(&arguments, &["--version"]) {
        return print_version(&clang, &arguments);
    }
    let is_cached = cache::is_watching();
    // Where it is plain that clang has all the work, this saves asking it.
    let only_preprocesses = has_any(&arguments, &["-E"]) && !is_cached;
    if !only_preprocesses && !has_any(&arguments, &["-M", "-MM", "-fsyntax-only", "-###"]) {
        let folder = temporary::folder()?;
        let plan = plan(&clang, &arguments, folder.path())?;
        let marked = plan.jobs.last().filter(|job| is_cached && job.marks_lines());
        if marked.is_some() || plan.jobs.iter().any(Job::generates_code) {
            let verbose = has_any(&arguments, &["-v"]);
            Build { language, plan: &plan, own_flags: &own_flags, folder: folder.path(), verbose }.run()?;
            return marked.map_or(Ok(()), |job| cache::mark(&clang, &plan, job));
        }
    }
    Err(cannot_run(clang.as_os_str(), &system::exec(Command::new(&clang).args(&arguments))))
}

/// Whether clang itself gets one of the `flags`, and no tool behind it.
fn has_any(arguments: &[OsString], flags: &[&str]) -> bool {
    let previous = std::iter::once(OsStr::new("")).chain(arguments.iter().map(OsString::as_os_str));
    arguments.iter().zip(previous).any(|(argument, previous)| {
        let is_forwarded = previous.as_encoded_bytes().starts_with(b"-X") || previous == "-mllvm";
        !is_forwarded && flags.iter().any(|flag| argument == flag)
    })
}

/// Prints clang's version with Subzero's. Build systems take the first number for clang's, so ours comes last.
fn print_version(clang: &Path, arguments: &[OsString]) -> Result<(), Failure> {
    let answer = Command::new(clang).args(arguments).stderr(Stdio::inherit()).output();
    let answer = answer.map_err(|error| cannot_run(clang.as_os_str(), &error))?;
    if !answer.stdout.is_empty() {
        let last = concat!("Code generator: Subzero ", env!("CARGO_PKG_VERSION"), "\n");
        files::print([b"Subzero with ", &answer.stdout[..], last.as_bytes()].concat())?;
    }
    check(clang.as_os_str(), answer.status)
}

/// Asks clang what it would do, with its intermediate files in `directory`.
fn plan(clang: &Path, arguments: &[OsString], directory: &Path) -> Result<Plan, Failure> {
    let mut command = Command::new(clang);
    command.arg("-###").args(arguments).env(system::TEMPORARY_FOLDER, directory).stdin(Stdio::null());
    let answer = command.output().map_err(|error| cannot_run(clang.as_os_str(), &error))?;
    let plan = Plan::parse(&answer.stderr);
    // Older versions end with success even after an error.
    if !answer.status.success() || plan.has_errors() {
        report::say(plan.diagnostics());
        return Err(Failure::Reported(1));
    }
    Ok(plan)
}

/// The work of one command.
struct Build<'a> {
    language: Language,
    plan: &'a Plan,
    own_flags: &'a [String],
    folder: &'a Path,
    verbose: bool,
}

impl Build<'_> {
    fn run(&self) -> Result<(), Failure> {
        // Build systems read the search paths of the compiler and the linker from what `-v` prints.
        report::say(if self.verbose { self.plan.remarks.concat() } else { self.plan.diagnostics() });
        self.plan.jobs.iter().try_for_each(|job| {
            if job.generates_code() { self.compile(job) } else { self.run_job(job, Stdio::inherit()) }
        })
    }

    fn compile(&self, job: &Job) -> Result<(), Failure> {
        let request = Request::of(self.plan, job)?;
        let flags = [OWN_PREFIX].into_iter().chain(request.flags());
        let generation =
            spelling::parse::<OwnFlags>(flags.chain(self.own_flags.iter().map(String::as_str)))?.generation;
        let options = request.apply(generation.options().file_type(job.file_type()));
        files::protect_input(job.input(), job.output())?;
        let input = self.run_front_end(job)?;
        let output = subzero_codegen::translate(&input, &options)
            .map_err(|error| Failure::new(format!("{}: {error}", job.input().display())))?;
        warnings::report(self.language.program(), job, output.warnings())?;
        if let Some(path) = request.stack_usage_file {
            let lines: String = output.stack_usage().iter().map(usage_line).collect();
            files::write_with(path, |mut file| file.write_all(lines.as_bytes()))?;
        }
        if let Some((path, split)) = request.split_output.zip(output.split_dwarf()) {
            files::write(path, split)?;
        }
        files::write(job.output(), &output)
    }

    /// The IR of `job`.
    ///
    /// To list the symbols in bitcode, LLVM assembles a module's own assembly, but without the job's folders, features
    /// and flags. Where that makes it complain, only text will do, which is slower to write and to read.
    fn run_front_end(&self, job: &Job) -> Result<Vec<u8>, Failure> {
        let [module, log] = ["module", "messages"].map(|name| self.folder.join(name));
        // A stream cannot be read twice.
        if job.input().is_file() && !files::is_standard_stream(job.input()) {
            let sink = File::create(&log).map_err(|error| files::cannot_write(&log, &error))?;
            let result = self.run_job(&job.stopping_at_ir("-emit-llvm-bc", &module), sink.into());
            let messages = files::read(&log)?;
            if !String::from_utf8_lossy(&messages).contains("<inline asm>:") {
                report::say(messages);
                return result.and_then(|()| files::read(&module));
            }
        }
        self.run_job(&job.stopping_at_ir("-emit-llvm", &module), Stdio::inherit())?;
        files::read(&module)
    }

    fn run_job(&self, job: &Job, messages: Stdio) -> Result<(), Failure> {
        if self.verbose {
            report::say(format!("{job}\n"));
        }
        let status = temporary::run(Command::new(&job.program).args(&job.arguments).stderr(messages));
        check(&job.program, status.map_err(|error| cannot_run(&job.program, &error))?)
    }
}

/// A line of the file of `-fstack-usage`.
fn usage_line(usage: &StackUsage) -> String {
    let StackUsage { function, file, line, bytes, is_dynamic, .. } = usage;
    let line = line.map_or(String::new(), |line| format!(":{line}"));
    format!("{file}{line}:{function}\t{bytes}\t{}\n", if *is_dynamic { "dynamic" } else { "static" })
}

fn check(program: &OsStr, status: ExitStatus) -> Result<(), Failure> {
    match status.code() {
        Some(0) => Ok(()),
        Some(code) => Err(Failure::Reported(code as u8)),
        None => Err(Failure::new(format!("{} ended with {status}", program.display()))),
    }
}

fn cannot_run(program: &OsStr, error: &std::io::Error) -> Failure {
    Failure::new(format!("cannot run {}: {error}", program.display()))
}
