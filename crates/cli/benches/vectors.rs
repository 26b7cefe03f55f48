//! Measures the run time of vector loops over that of `llc -O2`'s code, at each level of x86-64 that the host has.
//! It prints the table of `docs/performance.md`.

mod support;

use std::path::{Path, PathBuf};
use std::process::Command;

use support::{KERNELS, LLC, Outcome, SUBZERO, best_seconds, run};

const NAMES: [&str; 7] = ["filter", "fractal", "composite", "motion", "correlate", "capitals", "cipher"];
/// Each level, and a flag of `/proc/cpuinfo` that only processors with it have.
const LEVELS: [(&str, &str); 3] = [("x86-64", "sse2"), ("x86-64-v3", "avx2"), ("x86-64-v4", "avx512vl")];
const ROUNDS: usize = 7;

fn build(generator: &[&str], module: &Path, extension: &str) -> Outcome<PathBuf> {
    let (object, program) = (module.with_extension("o"), module.with_extension(extension));
    run(Command::new(generator[0]).args(&generator[1..]).arg("-O2").arg(module).arg("-o").arg(&object))?;
    run(Command::new("gcc").arg(&object).arg("-o").arg(&program))?;
    Ok(program)
}

fn ratio(programs: &[PathBuf; 2], kernel: &str) -> Outcome<f64> {
    let (mut best, mut printed) = ([f64::MAX; 2], Vec::new());
    for program in programs {
        printed.push(run(Command::new(program).arg(kernel))?);
    }
    if printed[0] != printed[1] {
        return Err(format!("{kernel} prints something else in {}", programs[0].display()).into());
    }
    for _ in 0..ROUNDS {
        for (program, best) in programs.iter().zip(&mut best) {
            *best = best.min(best_seconds(Command::new(program).arg(kernel), 1)?);
        }
    }
    Ok(best[0] / best[1])
}

fn main() -> Outcome {
    println!("| Level | {} | Mean |\n|---|{}", NAMES.join(" | "), "--:|".repeat(NAMES.len() + 1));
    let host = std::fs::read_to_string("/proc/cpuinfo")?;
    for (level, flag) in LEVELS {
        if !host.split_whitespace().any(|word| word == flag) {
            println!("| `{level}` | the host lacks {flag} |");
            continue;
        }
        let module = KERNELS.module(&["-O3", &format!("-march={level}")])?;
        let programs = [build(&[SUBZERO], &module, "ours")?, build(&LLC, &module, "theirs")?];
        let ratios = NAMES.iter().map(|kernel| ratio(&programs, kernel)).collect::<Outcome<Vec<_>>>()?;
        let mean = ratios.iter().product::<f64>().powf(1.0 / NAMES.len() as f64);
        let cells: Vec<_> = ratios.iter().map(|ratio| format!("{ratio:.2}")).collect();
        println!("| `{level}` | {} | **{mean:.2}** |", cells.join(" | "));
    }
    Ok(())
}
