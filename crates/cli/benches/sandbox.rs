//! Measures the run time and size of confined code over those of unconfined code, on x86-64. It prints the table of
//! `docs/sandbox.md`, and fails if the mean is over the bound that is promised there.
//!
//! Both builds run in the host of the tests, inside a region with a base that is not zero, and share its C library.

mod support;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use support::{Outcome, PROGRAMS, SUBZERO, best_seconds, run, text_bytes};

const ROUNDS: usize = 15;
const BOUND: f64 = 1.07;
const HOST: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/sandbox/host.c");
/// Parts of the names of functions that keep their return address, or unwind.
const NEED_THEIR_CALLER: [&str; 4] = ["setjmp", "throw", "_Unwind", "personality"];
/// Leaves zstd its portable C, and no `cpuid`.
const WITHOUT_ASSEMBLY: [&str; 3] = ["-O2", "-fgnuc-version=0", "-D__asm__(...)="];
const WRAPPED: [&str; 4] = ["main", "pthread_create", "qsort", "__sbrk"];

/// The names that `nm` lists for `file` with one of these letters.
fn symbols(file: &Path, letters: &str) -> Outcome<Vec<String>> {
    let listed = run(Command::new("nm").arg("--portability").arg(file))?;
    let name = |line: &str| {
        let (name, rest) = line.split_once(' ')?;
        rest.starts_with(|letter| letters.contains(letter)).then(|| name.to_owned())
    };
    Ok(listed.lines().filter_map(name).collect())
}

/// What stands between confined code and a function of the library, as a runtime's gate would. It starts a bundle, as
/// every target of a pointer must, and gives the function's `ret` the call that predicts it.
fn gate(name: &str) -> String {
    let body = if NEED_THEIR_CALLER.iter().any(|part| name.contains(part)) {
        format!("jmp {name}")
    } else {
        format!(
            "pop %r11; mov %r11, (%r15); call {name}; mov (%r15), %r11; and $-32, %r11d; add %r14, %r11; jmp *%r11"
        )
    };
    format!(".p2align 5; .globl gate.{name}; gate.{name}: {body}\n")
}

/// Links `object`, with gates to the library's `functions`.
fn link(object: &Path, functions: &[String]) -> Outcome<PathBuf> {
    let [gates, renamed, program] = ["s", "renamed", "exe"].map(|extension| object.with_extension(extension));
    fs::write(&gates, functions.iter().map(|name| gate(name)).collect::<String>())?;
    let renames = functions.iter().map(|name| format!("--redefine-sym={name}=gate.{name}"));
    run(Command::new("objcopy").args(renames).arg(object).arg(&renamed))?;
    let mut gcc = Command::new("gcc");
    gcc.args(["-O1", "-static-pie", "-z", "noexecstack", HOST]).args([&renamed, &gates]);
    gcc.args(WRAPPED.map(|name| format!("-Wl,--wrap={name}")));
    run(gcc.args(["-lstdc++", "-lm", "-o"]).arg(&program))?;
    Ok(program)
}

/// The ratios of time and of size.
fn measure(module: &Path) -> Outcome<[f64; 2]> {
    let [free, confined] = ["free.o", "confined.o"].map(|extension| module.with_extension(extension));
    run(Command::new(SUBZERO).arg(module).arg("-o").arg(&free))?;
    run(Command::new(SUBZERO).arg(module).args(["--sandbox", "-o"]).arg(&confined))?;
    run(Command::new(SUBZERO).arg("validate").arg(&confined))?;
    let (free_program, mut imports) = (link(&free, &[])?, symbols(&confined, "U")?);
    let functions = symbols(&free_program, "TtWi")?;
    imports.retain(|name| functions.contains(name));
    let mut programs = [link(&confined, &imports)?, free_program].map(Command::new);
    if run(&mut programs[0])? != run(&mut programs[1])? {
        return Err(format!("{} prints something else when it is confined", module.display()).into());
    }
    let mut best = [f64::MAX; 2];
    for _ in 0..ROUNDS {
        for (program, best) in programs.iter_mut().zip(&mut best) {
            *best = best.min(best_seconds(program, 1)?);
        }
    }
    Ok([best[0] / best[1], text_bytes(&confined)? / text_bytes(&free)?])
}

fn main() -> Outcome {
    println!("| Program | Run time | Size |\n|---|--:|--:|");
    let mut means = [1.0; 2];
    for program in &PROGRAMS {
        let flags: &[&str] = if program.name == "zstd" { &WITHOUT_ASSEMBLY } else { &["-O2"] };
        let ratios @ [time, size] = measure(&program.module(flags)?)?;
        println!("| {} | {time:.2} | {size:.2} |", program.name);
        for (mean, ratio) in means.iter_mut().zip(ratios) {
            *mean *= ratio.powf(1.0 / PROGRAMS.len() as f64);
        }
    }
    let [time, size] = means;
    println!("| **mean** | **{time:.3}** | **{size:.2}** |");
    if time <= BOUND { Ok(()) } else { Err(format!("the mean is over {BOUND}").into()) }
}
