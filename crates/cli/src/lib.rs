//! The code that the commands of this package share. It is no interface for other packages: they use
//! `subzero-codegen`.

mod arguments;
mod driver;
mod files;
mod memory;
mod pexe;
mod report;
mod run;
mod translate;

use std::process::ExitCode;

use clap::Parser;

/// The `subzero` command.
pub fn subzero() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|word| word == "run") {
        let arguments = arguments::Run::parse_from(std::env::args_os().skip(1));
        return report::exit_code("subzero", run::run(&arguments));
    }
    if std::env::args_os().nth(1).is_some_and(|word| word == "link") {
        let arguments = arguments::Link::parse_from(std::env::args_os().skip(1));
        return report::exit_code("subzero", pexe::link(&arguments));
    }
    let command = arguments::Command::parse();
    report::exit_code("subzero", translate::run(&command.translation))
}

/// The `subzero-cc` command.
pub fn c_compiler() -> ExitCode {
    report::exit_code("subzero-cc", driver::run(driver::Language::C))
}

/// The `subzero-c++` command.
pub fn cxx_compiler() -> ExitCode {
    report::exit_code("subzero-c++", driver::run(driver::Language::Cxx))
}
