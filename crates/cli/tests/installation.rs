//! The commands as Cargo installs them, and `subzero setup`. `scripts/test-installation` covers Cargo's part.

use std::path::Path;

use libtest_mimic::Trial;

use crate::support::{Outcome, Ran, SUBZERO, Workspace, cases, ensure_contains, on_host};

const BINARIES: [&str; 3] = [SUBZERO, env!("CARGO_BIN_EXE_subzero-cc"), env!("CARGO_BIN_EXE_subzero-cxx")];

pub fn tests() -> Vec<Trial> {
    on_host("installation", cases![setup_completes_it, a_compiler_alone_says_what_it_lacks])
}

/// Copies the commands to `prefix/bin`, and sets them up.
pub fn install(here: &Workspace, prefix: &Path) -> Outcome {
    Ran::of(here.command("install").args(["-D", "-m755", "-t"]).arg(prefix.join("bin")).args(BINARIES))?
        .clean()?;
    Ran::of(here.command(prefix.join("bin/subzero")).arg("setup"))?.expect_code(0).map(drop)
}

fn setup_completes_it(here: &Workspace) -> Outcome {
    // The second time is an upgrade.
    for _ in 0..2 {
        install(here, &here.path(""))?;
    }
    ensure_contains(&here.run("bin/subzero", &["--version"])?, env!("CARGO_PKG_VERSION"))?;
    here.write("main.cpp", "int main() { try { throw 0; } catch (int status) { return status; } }")?;
    here.run("bin/subzero-c++", &["main.cpp", "-o", "main"])?;
    here.execute("main")?;

    ensure_contains(&here.read_text("share/man/man1/subzero.1")?, r"reg\-exclude")?;
    ensure_contains(&here.read_text("share/man/man1/subzero-run.1")?, r"perf\-map")?;
    ensure_contains(&here.read_text("share/zsh/site-functions/_subzero")?, "--filetype")?;
    ensure_contains(&here.read_text("share/fish/vendor_completions.d/subzero.fish")?, "filetype")?;
    let complete = "source share/bash-completion/completions/subzero.bash; COMP_WORDS=(subzero run --per); \
                    COMP_CWORD=2; _subzero subzero --per run; echo $COMPREPLY";
    ensure_contains(&here.run("bash", &["-c", complete])?, "--perf-map")
}

fn a_compiler_alone_says_what_it_lacks(here: &Workspace) -> Outcome {
    here.run("install", &[BINARIES[1], "subzero-cc"])?;
    ensure_contains(&Ran::of(&mut here.command("./subzero-cc"))?.expect_code(1)?.stderr, "same folder")
}
