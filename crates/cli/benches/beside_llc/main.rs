//! Measures Subzero beside `llc` on the host: translation time and memory, and the run time and size of the
//! code. It prints the table of `docs/performance.md`, and redraws that page's chart.

mod chart;
mod programs;

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use programs::PROGRAMS;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

const ROUNDS: usize = 5;
/// `llc -O2` is so slow that noise matters little.
const SLOW_ROUNDS: usize = 1;
const SUBZERO: &str = env!("CARGO_BIN_EXE_subzero");
const LLC: [&str; 4] = ["llc-22", "-relocation-model=pic", "-disable-verify", "-filetype=obj"];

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

/// What a command prints, on both streams.
fn run(command: &mut Command) -> Outcome<String> {
    let output = command.output().map_err(|error| format!("{command:?}: {error}"))?;
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if output.status.success() {
        Ok(printed)
    } else {
        Err(format!("{command:?}: {}\n{printed}", output.status).into())
    }
}

fn best_seconds(command: &mut Command, rounds: usize) -> Outcome<f64> {
    (0..rounds).try_fold(f64::MAX, |best, _| {
        let start = Instant::now();
        run(command).map(|_| best.min(start.elapsed().as_secs_f64()))
    })
}

fn measure(generator: &Generator, module: &Path) -> Outcome<Figures> {
    let (object, program) = (module.with_extension("o"), module.with_extension("exe"));
    let mut translate = Command::new(generator.command[0]);
    translate.args(&generator.command[1..]).arg(generator.level).arg(module).arg("-o").arg(&object);
    let mut under_time = Command::new("/usr/bin/time");
    let kilobytes = run(under_time.arg("-f%M").arg(translate.get_program()).args(translate.get_args()))?;
    let translation_seconds = best_seconds(&mut translate, generator.rounds)?;
    run(Command::new("g++").arg(&object).arg("-o").arg(&program))?;
    let sections = run(Command::new("size").arg("-A").arg(&object))?;
    let text_sizes = sections
        .lines()
        .filter(|line| line.starts_with(".text"))
        .filter_map(|line| line.split_whitespace().nth(1));
    Ok(Figures {
        translation_seconds,
        megabytes: kilobytes.trim().parse::<f64>()? / 1024.0,
        printed: run(&mut Command::new(&program))?,
        run_seconds: best_seconds(&mut Command::new(&program), ROUNDS)?,
        text_bytes: text_sizes.map(str::parse::<f64>).sum::<Result<_, _>>()?,
    })
}

fn main() -> Outcome {
    println!(
        "| Program | Generator | Translation | Speed | Memory | Run time | Size |\n|---|---|--:|--:|--:|--:|--:|"
    );
    let mut means = [[1.0; 3]; GENERATORS.len()];
    for program in &PROGRAMS {
        let module =
            program.module(&Path::new(env!("CARGO_TARGET_TMPDIR")).join("beside_llc").join(program.name))?;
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
