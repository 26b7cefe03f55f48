//! The specification's tests, and random modules beside Wasmtime. `docs/testing.md` says how to run them.
//!
//! Modules are translated here, and run by `wasm-player`. For another target, `WASM_TARGET` names that, and `WASM_PLAYER` is
//! the command that starts its player.

mod smith;
mod specification;
mod wasmtime;

use std::io::{Seek, Write};
use std::process::ExitCode;
use std::{env, process};

use libtest_mimic::{Arguments, Failed};
use subzero_codegen::{Options, Recipe};
use subzero_runtime::stored::Writer;
use subzero_wasm_tests::Command;

/// Each way to translate, by its name. The host's own features serve only the host.
fn variants() -> Vec<(String, Options)> {
    let target = env::var("WASM_TARGET").ok();
    let mut all = Vec::new();
    for recipe in [Recipe::O2, Recipe::Om1] {
        let options = Options::new().recipe(recipe).threads(0).check_allocation(true);
        if let Some(target) = &target {
            all.push((format!("{recipe:?}"), options.target(target)));
        } else {
            all.push((format!("{recipe:?}-native"), options.clone().cpu("native")));
            all.push((format!("{recipe:?}"), options));
        }
    }
    all
}

/// The player's answer to each command. If it dies, the last one says how.
fn play<'a>(commands: impl IntoIterator<Item = &'a Command>) -> Result<Vec<String>, Failed> {
    let (mut script, mut file) = (Writer::default(), tempfile::tempfile()?);
    commands.into_iter().for_each(|command| command.write(&mut script));
    file.write_all(&script.0)?;
    file.rewind()?;
    let player = env::var("WASM_PLAYER").ok();
    let words = player.as_ref().map_or(vec![env!("CARGO_BIN_EXE_wasm-player")], |it| it.split(' ').collect());
    let output = process::Command::new(words[0]).args(&words[1..]).stdin(file).output()?;
    let mut answers: Vec<_> =
        String::from_utf8(output.stdout)?.lines().map(|line| line.trim().into()).collect();
    if !output.status.success() {
        answers.push(format!("died: {} {}", output.status, String::from_utf8_lossy(&output.stderr)));
    }
    Ok(answers)
}

fn main() -> ExitCode {
    let trials = specification::trials().into_iter().chain(smith::trials()).collect();
    let conclusion = libtest_mimic::run(&Arguments::from_args(), trials);
    specification::report();
    smith::report();
    conclusion.exit_code()
}
