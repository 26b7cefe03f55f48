//! Measures how many times faster than `llc -O0` a translation is, several times over, and what a second thread gains.
//! It prints the table of `docs/performance.md`.

mod support;

use std::path::Path;
use std::process::Command;

use support::{LLC, Outcome, PROGRAMS, SUBZERO, best_seconds};

/// Each series gives one figure for each row, from the best of its rounds.
const SERIES: usize = 5;
const ROUNDS: usize = 2;

fn seconds(command: &[&str], module: &Path) -> Outcome<f64> {
    let mut translate = Command::new(command[0]);
    best_seconds(translate.args(&command[1..]).arg(module).arg("-o").arg(module.with_extension("o")), ROUNDS)
}

fn print_row(title: &str, mut ratios: Vec<f64>) {
    ratios.sort_by(f64::total_cmp);
    let [least, median, most] = [0, ratios.len() / 2, ratios.len() - 1].map(|rank| ratios[rank]);
    println!("| {title} | {median:.2} | {least:.2} to {most:.2} |");
}

fn main() -> Outcome {
    println!("| Translation | Median | Range |\n|---|--:|--:|");
    for (level, recipes) in [("-O2", &["-O2", "-Om1"][..]), ("-O0", &["-Om1"])] {
        let mut means = vec![vec![1.0; SERIES]; recipes.len()];
        let modules = PROGRAMS.iter().map(|program| program.module(&[level])).collect::<Outcome<Vec<_>>>()?;
        for series in 0..SERIES {
            for module in &modules {
                let theirs = seconds(&[&LLC[..], &["-O0"]].concat(), module)?;
                for (recipe, means) in recipes.iter().zip(&mut means) {
                    let ours = seconds(&[SUBZERO, "--threads=0", recipe], module)?;
                    means[series] *= (theirs / ours).powf(1.0 / modules.len() as f64);
                }
            }
        }
        for (recipe, means) in recipes.iter().zip(means) {
            print_row(&format!("`{recipe}` on IR from `clang {level}`, over `llc -O0`"), means);
        }
    }
    let sqlite =
        PROGRAMS.iter().find(|program| program.name == "sqlite").ok_or("no SQLite")?.module(&["-O2"])?;
    let gain =
        |_| Ok(seconds(&[SUBZERO, "--threads=0"], &sqlite)? / seconds(&[SUBZERO, "--threads=2"], &sqlite)?);
    print_row("SQLite on two threads, over one", (0..SERIES).map(gain).collect::<Outcome<_>>()?);
    Ok(())
}
