//! The `subzero` command. It also does the work of `subzero-cc` and `subzero-c++`, which only start it.

mod arguments;
mod bisect;
mod driver;
mod files;
mod inside;
mod memory;
mod pexe;
mod progress;
mod report;
mod run;
mod setup;
mod spelling;
mod toolchain;
mod translate;

use std::process::ExitCode;

fn main() -> ExitCode {
    let words = || std::env::args_os().skip(1);
    // The commands are told apart here, so that a run builds the parser of only one.
    let (program, result) = match words().next().unwrap_or_default().to_str() {
        Some("cc") => ("subzero-cc", driver::run(driver::Language::C, words().skip(1))),
        Some("c++") => ("subzero-c++", driver::run(driver::Language::Cxx, words().skip(1))),
        Some("run") => ("subzero", run::run(&spelling::parse(words()))),
        Some("link") => ("subzero", pexe::link(&spelling::parse(words()))),
        Some("bisect") => ("subzero", bisect::run(&spelling::parse(words()))),
        Some("setup") => ("subzero", setup::run(&spelling::parse(words()))),
        _ => (
            "subzero",
            translate::run(&spelling::parse::<arguments::Command>(std::env::args_os()).translation),
        ),
    };
    report::exit_code(program, result)
}
