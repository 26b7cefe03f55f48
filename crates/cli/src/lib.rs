//! The code that the commands of this package share. It is no interface for other packages: they use
//! `subzero-codegen`.

mod arguments;
mod driver;
mod files;
mod memory;
mod report;
mod translate;

use std::process::ExitCode;

use clap::Parser;

/// The `subzero` command.
pub fn subzero() -> ExitCode {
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
