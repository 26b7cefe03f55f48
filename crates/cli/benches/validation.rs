//! Measures how fast `subzero validate` checks confined code. It prints the table of `docs/sandbox.md`.

mod support;

use std::process::Command;

use support::{Outcome, PROGRAMS, SUBZERO, run};

const MACHINES: [(&str, &[&str]); 3] = [
    ("x86-64", &["-O2"]),
    ("AArch64", &["-O2", "--target=aarch64-linux-gnu"]),
    ("ARM32", &["-O2", "--target=armv7a-linux-gnueabihf"]),
];
const ROUNDS: usize = 10;

fn main() -> Outcome {
    println!("| Machine | Code | Time | Speed |\n|---|--:|--:|--:|");
    for (machine, flags) in MACHINES {
        let mut validate = Command::new(SUBZERO);
        validate.args(["validate", "--timing"]);
        // zstd has inline assembly.
        for program in PROGRAMS.iter().filter(|program| program.name != "zstd") {
            let module = program.module(flags)?;
            let object = module.with_extension("confined.o");
            run(Command::new(SUBZERO).args(["-O2", "--sandbox"]).arg(&module).arg("-o").arg(&object))?;
            validate.arg(object);
        }
        let (mut bytes, mut best) = (0.0, f64::MAX);
        for _ in 0..ROUNDS {
            let printed = run(&mut validate)?;
            (bytes, best) = (sum(&printed, "bytes")?, best.min(sum(&printed, "ms,")?));
        }
        println!("| {machine} | {:.1} MB | {best:.1} ms | {:.0} MB/s |", bytes / 1e6, bytes / best / 1e3);
    }
    Ok(())
}

/// Adds the numbers that come before `unit`.
fn sum(text: &str, unit: &str) -> Outcome<f64> {
    let words: Vec<_> = text.split_whitespace().collect();
    words.windows(2).filter(|pair| pair[1] == unit).map(|pair| Ok(pair[0].parse::<f64>()?)).sum()
}
