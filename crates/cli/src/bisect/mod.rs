//! `subzero bisect`: finds the functions whose translation makes a test fail.
//!
//! Each trial writes a mixture, with some functions from a suspect and all others from a reference.

mod llc;
mod search;

use std::path::Path;
use std::process::{Command, Output, Stdio};

use subzero_codegen::{Options, Recipe};

use crate::arguments::Bisect;
use crate::report::{self, Failure};
use crate::toolchain::cannot;
use crate::{files, program};

pub fn run(arguments: &Bisect) -> Result<(), Failure> {
    let Bisect { input: path, output, .. } = arguments;
    if files::is_standard_stream(output) || files::is_input(path, output) {
        return Err(Failure::new("the test needs a file of its own; name another output"));
    }
    let input = Input { path, bytes: files::read(path)? };
    let options = arguments.generation.options();
    match &arguments.llc {
        Some(command) => against_llc(arguments, &llc::Reference::new(command, &input, options)?),
        None => between_recipes(arguments, &input, &options),
    }
}

struct Input<'a> {
    path: &'a Path,
    bytes: Vec<u8>,
}

impl Input<'_> {
    fn translate(&self, options: &Options) -> Result<subzero_codegen::Output, Failure> {
        subzero_codegen::translate(&self.bytes, options).map_err(|error| self.failure(&error))
    }

    fn function_names(&self, options: &Options) -> Result<Vec<String>, Failure> {
        subzero_codegen::function_names(&self.bytes, options).map_err(|error| self.failure(&error))
    }

    fn failure(&self, error: &subzero_codegen::Error) -> Failure {
        Failure::translating(&files::name(self.path), &self.bytes, error)
    }
}

fn between_recipes(arguments: &Bisect, input: &Input, options: &Options) -> Result<(), Failure> {
    let names = input.function_names(options)?;
    let trial = |forced: Vec<String>, description: &str| {
        let options = options.clone().recipe(Recipe::Om1).force_o2(forced);
        if program::is_program(&input.bytes) {
            program::write_executable(
                input.path,
                &input.bytes,
                &options,
                &arguments.linking,
                &arguments.output,
            )?;
        } else {
            files::write(&arguments.output, &input.translate(&options)?)?;
        }
        test(arguments, description)
    };
    let (quick, optimized) = (trial(Vec::new(), "-Om1")?, trial(vec![":".into()], "-O2")?);
    let (suspect, sign) = match (quick.status.success(), optimized.status.success()) {
        (true, false) => ("-O2", ""),
        (false, true) => ("-Om1", "-"),
        (true, true) => return Err(Failure::new("the test passes with both recipes")),
        (false, false) => return Err(always_fails("with both recipes; try --llc", &optimized)),
    };
    find(&names, suspect, |items, description| {
        trial(items.iter().map(|item| format!("{sign}{item}")).collect(), description)
    })
}

fn against_llc(arguments: &Bisect, reference: &llc::Reference) -> Result<(), Failure> {
    let trial = |items: &[String], description: &str| {
        reference.mix(items, &arguments.output)?;
        test(arguments, description)
    };
    let theirs = trial(&["0:0".into()], "llc")?;
    if !theirs.status.success() {
        return Err(always_fails("with llc's code too", &theirs));
    }
    if trial(&["0:".into()], "Subzero")?.status.success() {
        return Err(Failure::new("the test passes with every function from Subzero, and the data from llc"));
    }
    find(&reference.function_names()?, "Subzero", trial)
}

/// Prints the culprits. `trial` runs the test with a list of functions from `suspect`; it fails with all of them.
fn find(
    names: &[String],
    suspect: &str,
    trial: impl Fn(&[String], &str) -> Result<Output, Failure>,
) -> Result<(), Failure> {
    if names.is_empty() {
        return Err(Failure::new(
            "the input has no functions, so the test's result depends on something else",
        ));
    }
    let culprits = search::culprits(names.len(), |first, found| {
        let range = (first > 0).then(|| format!("0:{first}"));
        let items: Vec<_> = range.into_iter().chain(found.iter().rev().map(usize::to_string)).collect();
        Ok(!trial(&items, &format!("{suspect} for {}", items.join(",")))?.status.success())
    })?;
    let culprits = culprits.ok_or_else(|| Failure::new("the test gave two results for the same code"))?;
    report::say(format!("The test fails if these come from {suspect}, as they now do in the output:\n"));
    let lines: String =
        culprits.iter().rev().map(|&number| format!("{number}\t{}\n", names[number])).collect();
    files::print(lines)
}

fn test(arguments: &Bisect, description: &str) -> Result<Output, Failure> {
    let (program, words) = (&arguments.test[0], &arguments.test[1..]);
    let outcome = Command::new(program).args(words).stdin(Stdio::null()).output();
    let outcome = outcome.map_err(cannot(&format!("run {}", program.display())))?;
    report::say(format!("{}  {description}\n", if outcome.status.success() { "pass" } else { "FAIL" }));
    Ok(outcome)
}

/// Shows what the test said, since it may be the test that is wrong.
fn always_fails(how: &str, outcome: &Output) -> Failure {
    report::say([&outcome.stdout[..], &outcome.stderr].concat());
    Failure::new(format!("the test fails ({}) {how}", outcome.status))
}
