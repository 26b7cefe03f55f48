//! The `subzero` command. It also does the work of `subzero-cc` and `subzero-c++`, which only start it.

mod arguments;
mod bisect;
#[path = "bin/closed_streams.rs"]
mod closed_streams;
mod confinement;
mod driver;
mod files;
mod inside;
mod memory;
mod program;
mod progress;
mod report;
mod run;
mod setup;
mod spelling;
mod system;
mod temporary;
mod toolchain;
mod translate;
mod validate;

use std::process::ExitCode;

fn main() -> ExitCode {
    let words = || std::env::args_os().skip(1);
    // The commands are told apart here, so that a run builds the parser of only one.
    let command = words().next().unwrap_or_default();
    let run = || match command.to_str() {
        Some("cc") => driver::run(driver::Language::C, words().skip(1)),
        Some("c++") => driver::run(driver::Language::Cxx, words().skip(1)),
        Some("run") => run::run(&spelling::parse(words())?),
        Some("link") => program::link(&spelling::parse(words())?),
        Some("validate") => validate::run(&spelling::parse(words())?),
        Some("bisect") => bisect::run(&spelling::parse(words())?),
        Some("setup") => setup::run(&spelling::parse(words())?),
        _ => translate::run(&spelling::parse::<arguments::Command>(std::env::args_os())?.translation),
    };
    let program = match command.to_str() {
        Some("cc") => driver::Language::C.program(),
        Some("c++") => driver::Language::Cxx.program(),
        _ => "subzero",
    };
    report::exit_code(program, run())
}
