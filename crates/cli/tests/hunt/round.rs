//! One random program for one target, and the verdict on Subzero's translations of it.

use std::path::Path;

use clap::ValueEnum;
use fastrand::Rng;

use super::attempt::{Attempt, Fault, FaultKind, OBJECT};
use super::{generate, word};
use crate::differential::{self, LEVELS, Level, WIDE_LEVELS};
use crate::support::{CLANG, Outcome, RAW_FLAGS, Ran, TARGETS, Target, Workspace, ensure_same, llvm};

pub const MODULE: &str = "module.ll";
const SCALAR_MODULE: &str = "scalar.bc";

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Source {
    /// Runnable IR that C does not reach
    Generated,
    /// C from Csmith
    Csmith,
    /// IR from llvm-stress, which is translated but cannot be run
    Stress,
    /// Single operations on every type, checked lane by lane
    Operations,
}

/// The share of each source.
const SOURCES: [Source; 6] = [
    Source::Generated,
    Source::Csmith,
    Source::Generated,
    Source::Stress,
    Source::Generated,
    Source::Operations,
];
/// So many seeds in a row have each source on each target.
pub const CYCLE: u64 = (SOURCES.len() * TARGETS.len()) as u64;

const CLANG_LEVELS: [&str; 6] = ["-O0", "-O1", "-O2", "-O3", "-Os", "-Oz"];
const OPERATION_CASES: usize = 60;
const STRESS_TYPES: &str = "i4,i24,i48,i100,i128,half,fp128";
/// Those of LLVM 19 and 22 reject every name in `-types`.
const TYPED_STRESS: &str = "llvm-stress-14";
/// Some of Csmith's programs never end, and are drawn again.
const MAX_DRAWS: usize = 8;
const REFERENCE_SECONDS: u64 = 2;
const OUR_SECONDS: u64 = 10 * REFERENCE_SECONDS;

pub enum Verdict {
    Right,
    /// Subzero differs from LLVM, but so do LLVM's own levels or targets.
    Undecided,
    /// `attempt` is the number of the one that failed on [`MODULE`], if that is the place of the fault.
    Wrong {
        attempt: Option<usize>,
        fault: Fault,
    },
}

#[derive(Clone, Copy)]
pub struct Round {
    pub seed: u64,
    pub source: Source,
    pub target: &'static Target,
    level: Level,
    /// How clang optimizes the program. Without this step, the module suits any target.
    clang_level: Option<&'static str>,
    /// Clang only writes the IR for its level, and leaves the optimizing to Subzero.
    is_raw: bool,
    program_seed: u64,
    attempt_seed: u64,
}

impl Round {
    pub fn new(seed: u64) -> Self {
        let position = (seed % CYCLE) as usize;
        let (source, target) = (SOURCES[position / TARGETS.len()], &TARGETS[position % TARGETS.len()]);
        let mut random = Rng::with_seed(seed);
        let runs = |level: &Level| target.is_host() && level.needs().all(|feature| target.runs(feature));
        let levels = LEVELS.into_iter().chain(WIDE_LEVELS.into_iter().filter(runs));
        let levels: Vec<_> = levels.filter(|level| level.target == target.name).collect();
        let level = random.choice(levels).expect("each target has a level");
        let uses_clang = source == Source::Csmith || source == Source::Generated && random.u8(..4) == 0;
        let clang_level = random.choice(CLANG_LEVELS).filter(|_| uses_clang);
        Self {
            seed,
            source,
            target,
            level,
            clang_level,
            program_seed: random.u64(..),
            attempt_seed: random.u64(..),
            is_raw: source == Source::Csmith && random.bool(),
        }
    }

    pub fn name(&self) -> String {
        format!("hunt/{}/{}/{}", word(self.source), self.target.name, self.seed)
    }

    pub fn play(&self, work: &Workspace) -> Outcome<Verdict> {
        let mut random = Rng::with_seed(self.program_seed);
        if self.source == Source::Operations {
            return Ok(match differential::check_sample(work, self.level, OPERATION_CASES, &mut random) {
                Ok(()) => Verdict::Right,
                Err(failure) => Verdict::Wrong { attempt: None, fault: FaultKind::WrongResult.of(failure) },
            });
        }
        let mut reference = Err("no program was drawn".into());
        for _ in 0..MAX_DRAWS {
            self.draw(work, &mut random)?;
            reference = self.reference(work);
            if reference.is_ok() {
                break;
            }
        }
        let expected = reference?;
        for (number, attempt) in self.attempts(work)?.iter().enumerate() {
            let Some(mut fault) = self.fault(work, attempt, expected.as_deref())? else { continue };
            if fault.kind == FaultKind::WrongResult && !self.is_confirmed(work, attempt, &expected) {
                return Ok(Verdict::Undecided);
            }
            fault.message = format!("{}:\n{}", attempt.describe(), fault.message);
            return Ok(Verdict::Wrong { attempt: Some(number), fault });
        }
        Ok(Verdict::Right)
    }

    /// Whether attempt `number` fails with a fault of `kind` on another module.
    pub fn still_fails(&self, number: usize, kind: FaultKind, module: &Path) -> Outcome<bool> {
        let work = Workspace::new(&format!("{}/candidate", self.name()), self.target)?;
        std::fs::copy(module, work.path(MODULE))?;
        let expected = if kind == FaultKind::WrongResult { self.reference(&work)? } else { None };
        let attempt = &self.attempts(&work)?[number];
        let fault = self.fault(&work, attempt, expected.as_deref())?;
        Ok(fault.is_some_and(|fault| fault.kind == kind)
            && (expected.is_none() || self.is_confirmed(&work, attempt, &expected)))
    }

    fn attempts(&self, work: &Workspace) -> Outcome<Vec<Attempt>> {
        Attempt::draw(work, self.level.features, &mut Rng::with_seed(self.attempt_seed))
    }

    /// Writes [`MODULE`].
    fn draw(&self, work: &Workspace, random: &mut Rng) -> Outcome {
        let seed = random.u32(..).to_string();
        let program = match self.source {
            Source::Stress => {
                let (size, types) = (random.u32(20..500).to_string(), format!("-types={STRESS_TYPES}"));
                let mut arguments = vec!["-seed", &seed, "-size", &size, "-o", MODULE];
                let has_types = random.bool();
                arguments.extend(has_types.then_some(&*types));
                let tool = if has_types { TYPED_STRESS.to_owned() } else { llvm("llvm-stress") };
                return work.run(tool, &arguments).map(drop);
            }
            Source::Csmith => {
                let functions = random.u8(1..8).to_string();
                work.run(
                    "csmith",
                    &["--seed", &seed, "--max-funcs", &functions, "--no-argc", "-o", "program.c"],
                )?;
                "program.c"
            }
            _ => {
                let name = if self.clang_level.is_some() { "program.ll" } else { MODULE };
                // LLVM 22 compares these without their sign on MIPS32, so it can be no reference there.
                let has_narrow_extremes = self.reference_target().name != "mips32";
                work.write(name, generate::module(random, has_narrow_extremes))?;
                name
            }
        };
        let Some(level) = self.clang_level else { return Ok(()) };
        let mut flags =
            vec![level, "-S", "-w", "-Wno-error=incompatible-pointer-types", "-I/usr/include/csmith"];
        flags.extend(
            self.level.features.split(',').flat_map(|name| ["-Xclang", "-target-feature", "-Xclang", name]),
        );
        flags.push("-Qunused-arguments");
        flags.extend(RAW_FLAGS.into_iter().filter(|_| self.is_raw));
        work.clang(program, MODULE, &flags)
    }

    /// Where the reference runs: natively, if the module suits any target.
    fn reference_target(&self) -> &'static Target {
        if self.clang_level.is_some() { self.target } else { Target::host() }
    }

    fn reference(&self, work: &Workspace) -> Outcome<Option<String>> {
        self.opinion(work, MODULE, self.reference_target(), "-O0")
    }

    /// What `module` prints when clang compiles it at `level`, unless it is not meant to run.
    fn opinion(
        &self,
        work: &Workspace,
        module: &str,
        target: &'static Target,
        level: &str,
    ) -> Outcome<Option<String>> {
        if self.source == Source::Stress {
            return Ok(None);
        }
        let work = work.for_target(target);
        let mut command = work.command(CLANG);
        command.args(["-target", work.target.triple, "-w", "-fPIE", level]).args(work.target.clang_flags);
        Ran::of(command.args(["-c", module, "-o", "reference.o"]))?.clean()?;
        work.link(&["reference.o"], "reference", false)?;
        work.start_within(REFERENCE_SECONDS, "reference")?.clean().map(Some)
    }

    /// Further opinions, which guard against LLVM's own faults and against undefined behaviour.
    fn is_confirmed(&self, work: &Workspace, attempt: &Attempt, expected: &Option<String>) -> bool {
        let is_ours = |third: Option<String>| matches!(self.fault(work, attempt, third.as_deref()), Ok(None));
        let agrees = |module, level| {
            self.opinion(work, module, self.reference_target(), level).is_ok_and(|other| other == *expected)
        };
        // LLVM gets some odd vectors wrong on every target and at every level, but not their lanes.
        let scalarize = ["-passes=scalarizer", MODULE, "-o", SCALAR_MODULE];
        agrees(MODULE, "-O2")
            && work.run(llvm("opt"), &scalarize).is_ok()
            && agrees(SCALAR_MODULE, "-O0")
            && (self.reference_target().name == self.target.name
                || !self.opinion(work, MODULE, self.target, "-O2").is_ok_and(is_ours))
    }

    /// The fault of `attempt`, if it has one. Its code runs if something is `expected` of it.
    fn fault(&self, work: &Workspace, attempt: &Attempt, expected: Option<&str>) -> Outcome<Option<Fault>> {
        let run = |()| {
            let Some(expected) = expected else { return Ok(()) };
            let inputs = [OBJECT, if attempt.is_static { "-no-pie" } else { "-pie" }];
            work.link(&inputs, "ours", false).map_err(|failure| FaultKind::BadOutput.of(failure))?;
            let printed = work.start_within(OUR_SECONDS, "ours").and_then(Ran::clean);
            printed
                .and_then(|printed| ensure_same(["clang", "subzero"], expected, &printed))
                .map_err(|failure| FaultKind::WrongResult.of(failure))
        };
        Ok(attempt.translate(work, MODULE)?.and_then(run).err())
    }
}
