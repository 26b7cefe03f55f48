//! Measures Subzero beside `llc` on the host: translation time and memory, and the run time and size of the
//! code. It prints the table of `docs/performance.md`, and redraws that page's chart.

mod chart;
#[path = "../support/mod.rs"]
mod support;

use std::path::Path;
use std::process::Command;

use support::{LLC, Outcome, PROGRAMS, SUBZERO, best_seconds, run, text_bytes};

const ROUNDS: usize = 5;
/// `llc -O2` is so slow that noise matters little.
const SLOW_ROUNDS: usize = 1;

struct Generator {
    name: &'static str,
    command: &'static [&'static str],
    level: &'static str,
    rounds: usize,
}

/// The first sets the scale of translation speed, and the second that of the code.
const GENERATORS: [Generator; 4] = [
    Generator { name: "llc -O0", command: &LLC, level: "-O0", rounds: ROUNDS },
    Generator { name: "llc -O2", command: &LLC, level: "-O2", rounds: SLOW_ROUNDS },
    Generator { name: "subzero -O2", command: &[SUBZERO, "--threads=0"], level: "-O2", rounds: ROUNDS },
    Generator { name: "subzero -Om1", command: &[SUBZERO, "--threads=0"], level: "-Om1", rounds: ROUNDS },
];

struct Figures {
    translation_seconds: f64,
    megabytes: f64,
    run_seconds: f64,
    text_bytes: f64,
    printed: String,
}

fn measure(generator: &Generator, module: &Path) -> Outcome<Figures> {
    let (object, program) = (module.with_extension("o"), module.with_extension("exe"));
    let mut translate = Command::new(generator.command[0]);
    translate.args(&generator.command[1..]).arg(generator.level).arg(module).arg("-o").arg(&object);
    let mut under_time = Command::new("/usr/bin/time");
    let kilobytes = run(under_time.arg("-f%M").arg(translate.get_program()).args(translate.get_args()))?;
    let translation_seconds = best_seconds(&mut translate, generator.rounds)?;
    run(Command::new("g++").arg(&object).arg("-o").arg(&program))?;
    Ok(Figures {
        translation_seconds,
        megabytes: kilobytes.trim().parse::<f64>()? / 1024.0,
        printed: run(&mut Command::new(&program))?,
        run_seconds: best_seconds(&mut Command::new(&program), ROUNDS)?,
        text_bytes: text_bytes(&object)?,
    })
}

fn main() -> Outcome {
    println!(
        "| Program | Generator | Translation | Speed | Memory | Run time | Size |\n|---|---|--:|--:|--:|--:|--:|"
    );
    let mut means = [[1.0; 3]; GENERATORS.len()];
    for program in &PROGRAMS {
        let module = program.module(&["-O2"])?;
        let all =
            GENERATORS.iter().map(|generator| measure(generator, &module)).collect::<Outcome<Vec<_>>>()?;
        for ((generator, figures), means) in GENERATORS.iter().zip(&all).zip(&mut means) {
            if figures.printed != all[1].printed {
                return Err(format!("{} prints something else after {}", program.name, generator.name).into());
            }
            let speed = all[0].translation_seconds / figures.translation_seconds;
            let (time, size) =
                (figures.run_seconds / all[1].run_seconds, figures.text_bytes / all[1].text_bytes);
            let (milliseconds, megabytes) = (figures.translation_seconds * 1e3, figures.megabytes);
            println!(
                "| {} | `{}` | {milliseconds:.0} ms | {speed:.2} | {megabytes:.0} MB | {time:.2} | {size:.2} |",
                program.name, generator.name
            );
            for (mean, ratio) in means.iter_mut().zip([speed, time, size]) {
                *mean *= ratio.powf(1.0 / PROGRAMS.len() as f64);
            }
        }
    }
    let mut points = Vec::new();
    for (generator, [speed, time, size]) in GENERATORS.iter().zip(means) {
        println!("| **mean** | `{}` | | **{speed:.2}** | | **{time:.2}** | **{size:.2}** |", generator.name);
        points.push((generator.name, speed, time));
    }
    Ok(std::fs::write(
        concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/performance.svg"),
        chart::draw(&points)?,
    )?)
}
