//! `subzero setup`: adds to an installation what Cargo cannot install.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::{env, fs};

use clap::CommandFactory;
use clap_complete::{Generator, Shell};

use crate::arguments::{Bisect, Command, Link, Run, Setup, Validate};
use crate::report::{self, Failure};

const COMPLETIONS: [(Shell, &str); 3] = [
    (Shell::Bash, "bash-completion/completions"),
    (Shell::Fish, "fish/vendor_completions.d"),
    (Shell::Zsh, "zsh/site-functions"),
];

pub fn run(arguments: &Setup) -> Result<(), Failure> {
    let program = env::current_exe().map_err(|error| Failure::new(format!("cannot find itself: {error}")))?;
    make(
        "the C++ compiler",
        &program.with_file_name("subzero-c++").with_extension(env::consts::EXE_EXTENSION),
        |link| match crate::system::link_program("subzero-cxx", link) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
            result => result,
        },
    )?;

    let prefix = program.ancestors().nth(2).unwrap_or(Path::new("/"));
    let share = arguments.share.clone().unwrap_or_else(|| prefix.join("share"));
    make("manual pages", &share.join("man/man1"), |folder| {
        fs::create_dir_all(folder)?;
        clap_mangen::generate_to(all_commands(), folder)
    })?;
    COMPLETIONS.into_iter().try_for_each(|(shell, folder)| {
        make(
            &format!("completions for {shell}"),
            &share.join(folder).join(shell.file_name("subzero")),
            |file| {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut all_commands(), "subzero", &mut script);
                fs::create_dir_all(share.join(folder))?;
                fs::write(file, script)
            },
        )
    })
}

fn all_commands() -> clap::Command {
    Command::command()
        .subcommands([
            Run::command().name("run"),
            Link::command().name("link"),
            Validate::command().name("validate"),
            Bisect::command().name("bisect"),
            Setup::command().name("setup"),
        ])
        .subcommand_negates_reqs(true)
        .disable_help_subcommand(true)
}

fn make(what: &str, path: &Path, write: impl FnOnce(&Path) -> io::Result<()>) -> Result<(), Failure> {
    write(path).map_err(|error| Failure::new(format!("cannot write {}: {error}", path.display())))?;
    report::say(format!("Installed {what}: {}\n", path.display()));
    Ok(())
}
