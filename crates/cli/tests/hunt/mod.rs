//! The hunt for wrong code: random programs under random flags, against what LLVM makes of them.
//!
//! A seed settles a whole [`Round`]. The first seeds are ordinary tests; `scripts/hunt` runs further ones until
//! its time is up, and reduces each failure.

mod attempt;
mod generate;
mod round;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use attempt::FaultKind;
use clap::{Parser, ValueEnum};
use libtest_mimic::Trial;
use round::{MODULE, Round, Source, Verdict};

use crate::support::{Outcome, Ran, TARGETS, Workspace, llvm, test};

/// The first argument that makes the test binary hunt.
pub const COMMAND: &str = "--hunt";
const REDUCED: &str = "reduced.ll";

/// Runs random programs on every target, and reduces those that Subzero gets wrong.
#[derive(Parser)]
#[command(bin_name = "scripts/hunt")]
struct Arguments {
    /// Start no round after this time; 0 runs just one
    #[arg(long, default_value_t = 60)]
    seconds: u64,

    /// The seed of the first round
    #[arg(long, default_value_t = round::CYCLE)]
    seed: u64,

    /// Run only the rounds with this kind of program
    #[arg(long)]
    source: Option<Source>,

    /// Run only the rounds for this target
    #[arg(long, value_parser = TARGETS.each_ref().map(|target| target.name))]
    target: Option<String>,

    /// The most time that reducing one failure may take
    #[arg(long, default_value_t = 600)]
    reduce_seconds: u64,

    /// For llvm-reduce: succeed if this attempt of the round fails on `candidate` with a fault of `kind`.
    #[arg(long, hide = true, requires_all = ["kind", "candidate"])]
    judge: Option<usize>,
    #[arg(long, hide = true)]
    kind: Option<FaultKind>,
    #[arg(hide = true)]
    candidate: Option<PathBuf>,
}

pub fn tests() -> Vec<Trial> {
    let rounds = (0..round::CYCLE).map(Round::new);
    let trial = |round: Round| {
        test(round.name(), round.target, move |work| match round.play(work)? {
            Verdict::Right => Ok(()),
            Verdict::Undecided => Err("clang's own results differ".into()),
            Verdict::Wrong { fault, .. } => Err(fault.message.into()),
        })
    };
    rounds.map(trial).collect()
}

pub fn main() -> ExitCode {
    let arguments = Arguments::parse_from(std::env::args_os().skip(1));
    let outcome = match (arguments.judge, arguments.kind, &arguments.candidate) {
        (Some(attempt), Some(kind), Some(candidate)) => {
            Round::new(arguments.seed).still_fails(attempt, kind, candidate)
        }
        _ => hunt(&arguments),
    };
    match outcome {
        Ok(true) => return ExitCode::SUCCESS,
        Ok(false) => {}
        Err(failure) => eprintln!("{}", failure.message().unwrap_or_default()),
    }
    ExitCode::FAILURE
}

/// Whether no fault was found.
fn hunt(arguments: &Arguments) -> Outcome<bool> {
    let end = Instant::now() + Duration::from_secs(arguments.seconds);
    let is_wanted = |round: &Round| {
        arguments.source.is_none_or(|source| source == round.source)
            && arguments.target.as_ref().is_none_or(|name| name == round.target.name)
    };
    let (mut counts, mut is_clean) = (BTreeMap::<String, usize>::new(), true);
    for round in (arguments.seed..).map(Round::new).filter(is_wanted) {
        let work = Workspace::new(&round.name(), round.target)?;
        let result = match round.play(&work)? {
            Verdict::Right => {
                work.remove()?;
                "right".to_owned()
            }
            Verdict::Undecided => {
                println!("{}: undecided", round.name());
                "undecided".to_owned()
            }
            Verdict::Wrong { attempt, fault } => {
                println!("{}: {}\nThe files are in {}", round.name(), fault.message, work.path("").display());
                if let Some(attempt) = attempt.filter(|_| arguments.reduce_seconds > 0) {
                    reduce(&work, round.seed, attempt, fault.kind, arguments.reduce_seconds)?;
                }
                is_clean = false;
                word(fault.kind)
            }
        };
        *counts.entry(format!("{}: {result}", word(round.source))).or_default() += 1;
        if Instant::now() >= end {
            println!("Seeds {} to {}:", arguments.seed, round.seed);
            break;
        }
    }
    counts.iter().for_each(|(what, count)| println!("{count:>8} {what}"));
    Ok(is_clean)
}

/// Has llvm-reduce shrink the module, with this program as its judge.
fn reduce(work: &Workspace, seed: u64, attempt: usize, kind: FaultKind, seconds: u64) -> Outcome {
    let judge = [
        COMMAND,
        &format!("--seed={seed}"),
        &format!("--judge={attempt}"),
        &format!("--kind={}", word(kind)),
    ];
    let mut command = work.command_within(seconds, [llvm("llvm-reduce")]);
    command.arg("--test").arg(std::env::current_exe()?).args(judge.map(|word| format!("--test-arg={word}")));
    // It saves its best after each pass, so running out of time loses little.
    let ran = Ran::of(command.args(["--skip-delta-passes=operands-poison", "-o", REDUCED, MODULE]))?;
    match work.read_text(REDUCED) {
        Ok(text) => println!("{REDUCED} there has {} lines", text.lines().count()),
        Err(_) => {
            println!("llvm-reduce found no smaller module: {}", ran.stderr.lines().last().unwrap_or_default())
        }
    }
    Ok(())
}

/// A value as the command line spells it.
fn word(value: impl ValueEnum) -> String {
    value.to_possible_value().expect("no value is skipped").get_name().to_owned()
}
