//! Counts the instructions that a few translations execute, and fails if one is over 2% above `instructions.txt`.
//! With `SUBZERO_BLESS` set, it rewrites that table.

mod support;

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use support::{Outcome, PROGRAMS, SUBZERO, run};

const TOLERATED_RISE: f64 = 1.02;

/// A program, and what clang is told.
const MODULES: [(&str, &[&str]); 5] = [
    ("bzip2", &["-O2"]),
    ("bzip2", &["-O2", "--target=aarch64-linux-gnu"]),
    ("bzip2", &["-O2", "-g", "--target=armv7a-linux-gnueabihf"]),
    ("images", &["-O0"]),
    ("json", &["-O1"]),
];

fn count(module: &Path, recipe: &str) -> Outcome<u64> {
    let mut valgrind = Command::new("/usr/bin/valgrind");
    valgrind.env_clear().args(["--tool=callgrind", "--callgrind-out-file=/dev/null", SUBZERO]);
    let printed = run(valgrind
        .arg(module)
        .args([recipe, "--threads=0", "-o", "-"])
        .stdout(std::process::Stdio::null()))?;
    let total =
        printed.lines().find_map(|line| line.split_once("Collected : ")).ok_or("valgrind counted nothing")?;
    Ok(total.1.trim().parse()?)
}

fn main() -> Outcome {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut modules: Vec<(String, PathBuf)> =
        vec![("primes.ll".into(), folder.join("../../examples/primes.ll"))];
    for (name, flags) in MODULES {
        let program = PROGRAMS.iter().find(|program| program.name == name).ok_or("no such program")?;
        modules.push((format!("{name} {}", flags.join(" ")), program.module(flags)?));
    }
    let path = folder.join("benches/instructions.txt");
    let (table, mut new_table, mut risen) = (std::fs::read_to_string(&path)?, String::new(), Vec::new());
    for (name, module) in &modules {
        for recipe in ["-O2", "-Om1"] {
            let (row, now) = (format!("{recipe:<5}{name}"), count(module, recipe)?);
            let mut rows = table.lines().filter_map(|line| line.trim_start().split_once("  "));
            let before = rows.find(|known| known.1 == row).map_or(Ok(0), |known| known.0.parse::<u64>())?;
            println!("{now:>11}  {:+5.1}%  {row}", 100.0 * (now as f64 / before as f64 - 1.0));
            writeln!(new_table, "{now:>11}  {row}")?;
            risen.extend((now as f64 > TOLERATED_RISE * before as f64).then_some(row));
        }
    }
    if std::env::var_os("SUBZERO_BLESS").is_some() {
        return Ok(std::fs::write(path, new_table)?);
    }
    if risen.is_empty() {
        Ok(())
    } else {
        Err(format!("these take over 2% more instructions: {risen:?}").into())
    }
}
