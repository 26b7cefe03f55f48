//! The differential test: operations on vectors, odd and wide integers and every float type, on each target and
//! feature level, against a reference that works on one lane at a time.
//!
//! A case is a small expression with one operation at its root, for one shape. Its operands are inputs,
//! constants or further operations. Some values cross a call to code that LLVM compiled.

pub mod expression;
pub mod generate;
mod module;
mod reference;

use std::fmt::Write;

use expression::{Case, Float};
use libtest_mimic::Trial;
use num_bigint::BigUint;

use crate::support::{CLANG, Outcome, RECIPES, TARGETS, Workspace, ensure, fixture, test_needing};

const SAMPLED_CASES: usize = 250;
/// The whole is this many tests for each level.
const PARTS: usize = 32;
const MAX_REPORTS: usize = 8;

/// A target with some features.
#[derive(Clone, Copy)]
pub struct Level {
    pub target: &'static str,
    name: &'static str,
    pub features: &'static str,
    /// The float types for which the system has a runtime library.
    floats: &'static [Float],
}

const fn level(
    target: &'static str,
    name: &'static str,
    features: &'static str,
    floats: &'static [Float],
) -> Level {
    Level { target, name, features, floats }
}

pub const LEVELS: [Level; 12] = {
    use Float::*;
    const X86: &[Float] = &[Half, Brain, Single, Double, Quad, Extended];
    const WITH_QUAD: &[Float] = X86.split_at(5).0;
    const BASIC: &[Float] = X86.split_at(4).0;
    [
        level("x86-64", "sse2", "+sse2", X86),
        level("x86-64", "ssse3", "+sse2,+sse3,+ssse3", X86),
        level("x86-64", "sse4.1", "+sse2,+sse3,+ssse3,+sse4.1", X86),
        level("x86-64", "sse4.2", "+sse2,+sse3,+ssse3,+sse4.1,+sse4.2,+popcnt", X86),
        level("x86-64", "bmi2", "+sse2,+sse3,+ssse3,+sse4.1,+sse4.2,+popcnt,+lzcnt,+bmi,+bmi2", X86),
        level("x86-32", "sse2", "+sse2", X86),
        level("x86-32", "sse4.1", "+sse2,+sse3,+ssse3,+sse4.1", X86),
        level("arm32", "vfp", "+vfp3d16,-neon", BASIC),
        level("arm32", "neon", "+vfp3,+d32,+neon,+hwdiv-arm", BASIC),
        level("mips32", "r2", "+mips32r2", BASIC),
        level("aarch64", "neon", "+neon", WITH_QUAD),
        level("aarch64", "fp16", "+neon,+fullfp16", WITH_QUAD),
    ]
};

/// Levels with registers of more than 128 bits, which not every host can run.
pub const WIDE_LEVELS: [Level; 8] = {
    const X86: &[Float] = LEVELS[0].floats;
    const V3: &str = "+avx2,+fma,+f16c,+bmi,+bmi2,+lzcnt,+popcnt";
    const ALL: &str = "+avx512vl,+avx512dq,+avx512cd,+avx512vbmi,+avx512vbmi2,+avx512bitalg,+avx512vpopcntdq";
    [
        level("x86-64", "avx", "+avx", X86),
        level("x86-64", "v3", V3, X86),
        level("x86-64", "avx512f", "+avx512f", X86),
        level("x86-64", "avx512vl", "+avx512vl", X86),
        level("x86-64", "v4", "+avx512vl,+avx512bw,+avx512dq,+avx512cd,+bmi,+bmi2,+lzcnt,+popcnt", X86),
        level("x86-64", "vbmi2", ALL, X86),
        level("x86-32", "v3", V3, X86),
        level("x86-32", "vbmi2", ALL, X86),
    ]
};

impl Level {
    /// The features that the processor itself must have, because they are beyond what qemu or any host has.
    pub fn needs(&self) -> impl Iterator<Item = &'static str> + use<> {
        let is_wide = self.features.contains("avx");
        self.features.split(',').filter(move |_| is_wide).map(|feature| &feature[1..])
    }

    fn topics(&self) -> Vec<(generate::Root, expression::Type)> {
        generate::topics(self.floats, self.needs().next().is_some())
    }
}

/// The hunt leaves these out: clang's own code for them computes with excess precision, or does not link.
const LEVELS_WITHOUT_SSE2: [Level; 4] = {
    use Float::*;
    [
        level("x86-32", "x87", "+x87,+cx8,+cmov", &[Single, Double, Extended]),
        level("x86-32", "i486", "+x87,-cx8", &[Single, Double, Extended]),
        level("x86-32", "sse", "+x87,+cx8,+cmov,+sse", &[Single, Double, Extended]),
        level("x86-64", "general", "-sse,-x87", &[]),
    ]
};

pub fn tests() -> Vec<Trial> {
    let seed: u64 =
        std::env::var("SUBZERO_SEED").map_or(1, |seed| seed.parse().expect("SUBZERO_SEED is a number"));
    let mut trials = Vec::new();
    for (number, level) in (0..).zip(LEVELS.into_iter().chain(LEVELS_WITHOUT_SSE2).chain(WIDE_LEVELS)) {
        let target = TARGETS.iter().find(|target| target.name == level.target).expect("a known target");
        let name = format!("differential/{}/{}", level.target, level.name);
        let random = move |part: usize| fastrand::Rng::with_seed(seed << 16 | number << 8 | part as u64);
        trials.push(test_needing(level.needs(), format!("{name}/sample"), target, move |workspace| {
            check_sample(workspace, level, SAMPLED_CASES, &mut random(PARTS))
        }));
        trials.extend((0..PARTS).map(|part| {
            let run = move |workspace: &Workspace| {
                let topics = level.topics().into_iter().skip(part).step_by(PARTS);
                check(workspace, level, &generate::cases(topics, level.floats, &mut random(part)))
            };
            test_needing(level.needs(), format!("{name}/part{part:02}"), target, run).with_ignored_flag(true)
        }));
    }
    trials
}

/// Checks a case for each of `count` random topics.
pub fn check_sample(
    workspace: &Workspace,
    level: Level,
    count: usize,
    random: &mut fastrand::Rng,
) -> Outcome {
    let topics = random.choose_multiple(level.topics(), count);
    check(workspace, level, &generate::cases(topics, level.floats, random))
}

fn check(workspace: &Workspace, level: Level, cases: &[Case]) -> Outcome {
    ensure!(!cases.is_empty(), "no case was generated");
    let text = module::write(cases, level.features);
    workspace.write("cases.ll", &text.cases)?;
    workspace.write("peers.ll", &text.peers)?;
    let triple = workspace.target.triple;
    workspace.run(CLANG, &["-target", triple, "-w", "-O1", "-fPIC", "-c", "peers.ll"])?;
    workspace.tool("gcc", &["-c", &fixture("differential/main.c")])?;
    for recipe in RECIPES {
        workspace.translate("cases.ll", "cases.o", &[recipe])?;
        workspace.link(&["main.o", "cases.o", "peers.o"], "cases", false)?;
        let ran = workspace.start("cases")?;
        let rounds_twice = LEVELS_WITHOUT_SSE2.iter().any(|known| known.name == level.name);
        let faults = compare(cases, &text.functions, &ran.stdout, rounds_twice);
        ensure!(
            faults.is_empty(),
            "{} cases fail at {recipe}:\n{}",
            faults.len(),
            faults[..faults.len().min(MAX_REPORTS)].concat()
        );
        ran.clean()?;
    }
    Ok(())
}

/// A report on each case with a wrong line in `output`. The x87 `rounds_twice`, so a double may be one unit off.
fn compare(cases: &[Case], functions: &[String], output: &str, rounds_twice: bool) -> Vec<String> {
    let mut lines = output.lines();
    let mut faults = Vec::new();
    for (case, function) in cases.iter().zip(functions) {
        let results: Vec<_> = lines
            .by_ref()
            .take(case.rounds.len())
            .map(|line| BigUint::parse_bytes(line.as_bytes(), 16))
            .collect();
        let Some(results) = results
            .into_iter()
            .collect::<Option<Vec<_>>>()
            .filter(|results| results.len() == case.rounds.len())
        else {
            faults.push(format!("{function}did not finish\n"));
            break;
        };
        let ty = case.root.ty;
        let is_right = |expected: &Option<BigUint>, actual: &BigUint| {
            expected.as_ref().is_none_or(|expected| {
                let is_neighbour = || *expected == actual + 1u8 || *actual == expected + 1u8;
                expected == actual
                    || rounds_twice && matches!(ty.float, Some(Float::Double)) && is_neighbour()
                    || reference::is_nan(ty, expected) && reference::is_nan(ty, actual)
            })
        };
        let wrong = case.rounds.iter().zip(&results).find_map(|(round, result)| {
            let actual = ty.unpack(result);
            let lane = round
                .expected
                .iter()
                .zip(&actual)
                .position(|(expected, actual)| !is_right(expected, actual))?;
            Some((round, actual, lane))
        });
        if let Some((round, actual, lane)) = wrong {
            let mut report = function.clone();
            for (number, input) in round.inputs.iter().enumerate().skip(1) {
                writeln!(report, "buffer {number}: {input:x?}").unwrap();
            }
            writeln!(report, "lane {lane} is {:x}, not {:x?}\n", actual[lane], round.expected[lane]).unwrap();
            faults.push(report);
        }
    }
    faults
}
