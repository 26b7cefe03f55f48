//! The rows of x86, in each of their encodings.

use std::collections::BTreeSet;
use std::fmt::Write;

use fastrand::Rng;
use libtest_mimic::Trial;

use super::{Case, Row, rows};
use crate::encodings;
use crate::support::{Outcome, TARGETS, Target, Workspace, llvm, test, test_needing};

const X86: &str = include_str!("../../../codegen/src/targets/x86/intrinsics.rs");

/// Rows that are only encoded: they need privileges, change the processor's state, or give no two results alike.
/// `programs/x86_system.c` runs most of them.
const NOT_COMPARED: [&str; 12] = [
    "rd",
    "readcycle",
    "xgetbv",
    "xsave",
    "xrstor",
    "fx",
    "sse.ldmx",
    "sse.stmx",
    "sse3.mo",
    "sse3.mw",
    "serialize",
    "mmx",
];

/// Rows that the sandbox refuses.
const NOT_CONFINED: [&str; 11] = [
    "rd",
    "readcycle",
    "xgetbv",
    "xsave",
    "xrstor",
    "fx",
    "sse3.m",
    "serialize",
    "cl",
    "sse2.clflush",
    "sse2.maskmov",
];

/// A name, and the features that every function gets beside those of its row.
const LEVELS: [(&str, &str); 3] = [("sse", "sse2"), ("avx", "avx"), ("avx512", "avx512f")];

impl Row {
    /// The index of the first of [`LEVELS`] that has its encoding.
    fn level(&self) -> usize {
        let has =
            |starts: &[&str]| self.features().any(|name| starts.iter().any(|start| name.starts_with(start)));
        if has(&["avx512"]) { 2 } else { has(&["avx", "f16c", "fma", "vaes", "vpclmul"]).into() }
    }

    fn suits(&self, target: &Target) -> bool {
        let has_quad = self.operands.split(',').chain(self.results.split(',')).any(|word| word == "i64");
        let is_counter =
            ["rdt", "rdpmc", "readcycle", "xgetbv"].iter().any(|start| self.name.starts_with(start));
        target.name == "x86-64"
            || is_counter
            || !(has_quad
                || self.name.ends_with("64") && self.results.is_empty() && self.operands.starts_with("ptr"))
    }

    fn is_compared(&self) -> bool {
        !NOT_COMPARED.iter().any(|start| self.name.starts_with(start))
    }

    fn constant(&self, mark: char, level: usize, random: &mut Rng) -> u8 {
        let has = |parts: &[&str]| parts.iter().any(|part| self.name.contains(part));
        let choice = |choices: &[u8], random: &mut Rng| choices[random.usize(..choices.len())];
        match mark {
            '~' => choice(&[4, 8, 9, 10, 11], random),
            '^' => choice(&[4, 8], random),
            '*' => 4,
            _ if has(&["gather", "scatter"]) => choice(&[1, 2, 4, 8], random),
            _ if has(&[".cmp.", "vcomi"]) => random.u8(..if level == 0 { 8 } else { 32 }),
            _ if has(&["round", "getmant", "range"]) => random.u8(..16),
            _ if has(&["ps2ph", "rnds4"]) => random.u8(..4),
            _ if has(&["sse4a"]) => random.u8(1..32),
            _ => random.u8(..),
        }
    }

    /// In the plain variant all operands come from
    /// loads that the instruction may do itself; in the other they are in registers, or are constants.
    fn case(&self, is_plain: bool, level: usize, random: &mut Rng) -> Case {
        let (mut body, mut types, mut arguments) = (String::new(), Vec::new(), Vec::new());
        let is_indexed = self.name.contains("gather") || self.name.contains("scatter");
        let indices = is_indexed.then_some(2);
        for (index, (mark, ty)) in self.operands().enumerate() {
            let load = format!(
                "%at{index} = getelementptr i8, ptr %in, i32 {}\n%v{index} = load {}{ty}, ptr %at{index}, align {}\n",
                64 * index,
                if is_plain || ty.ends_with("i1>") { "" } else { "volatile " },
                if random.bool() { 64 } else { 1 },
            );
            let value = match mark {
                Some(mark @ ('#' | '~' | '^' | '*')) => self.constant(mark, level, random).to_string(),
                Some('=') if !is_plain => "zeroinitializer".to_owned(),
                Some('?' | '!') if !is_plain && random.bool() => {
                    (if ty.ends_with("i1>") { "splat (i1 true)" } else { "-1" }).to_owned()
                }
                None if !is_plain && ty == "i32" && self.name.contains("i.") => random.u8(..70).to_string(),
                _ if ty == "ptr" => {
                    _ = writeln!(
                        body,
                        "%v{index} = getelementptr i8, ptr %out, i32 {}",
                        2048 + 4 * random.u32(..2)
                    );
                    format!("%v{index}")
                }
                _ if indices == Some(index) => {
                    let lane = ty.rsplit(' ').next().unwrap_or_default().trim_end_matches('>');
                    _ = writeln!(body, "{load}%near = srem {ty} %v{index}, splat ({lane} 128)");
                    "%near".to_owned()
                }
                _ => {
                    body += &load;
                    format!("%v{index}")
                }
            };
            arguments.push(format!("{ty} {value}"));
            types.push(ty);
        }
        let result = self.result();
        let is_generic = self.name.starts_with("masked.") || self.name == "readcyclecounter";
        let callee = format!("{result} @llvm.{}{}", if is_generic { "" } else { "x86." }, self.name);
        let call = format!("call {callee}({})", arguments.join(", "));
        _ = match self.results {
            "" => writeln!(body, "{call}"),
            // The upper half of such a result is undefined.
            _ if self.name.starts_with("sse4a") => {
                writeln!(
                    body,
                    "%r = {call}\n%low = extractelement {result} %r, i32 0\nstore i64 %low, ptr %out"
                )
            }
            _ => writeln!(body, "%r = {call}\nstore {result} %r, ptr %out"),
        };
        let features = self.features().chain(["x87", "cmov", LEVELS[level].1]).collect();
        Case {
            name: self.name,
            features,
            body,
            declaration: format!("declare {callee}({})\n", types.join(", ")),
        }
    }
}

/// Two functions for each row.
fn module(rows: &[Row], level: usize) -> String {
    let mut random = Rng::with_seed(level as u64);
    let variants = rows.iter().flat_map(|row| [(row, true), (row, false)]);
    super::module(variants.map(|(row, is_plain)| row.case(is_plain, level, &mut random)))
}

pub fn tests() -> Vec<Trial> {
    let mut trials = Vec::new();
    for target in TARGETS.iter().filter(|target| target.name.starts_with("x86")) {
        let all = Vec::from_iter(rows(X86).into_iter().filter(|row| row.suits(target)));
        assert!(all.len() > 900, "only {} rows were read", all.len());
        for (level, (name, feature)) in LEVELS.into_iter().enumerate() {
            // With AVX, the instructions of SSE have another encoding.
            let rows = Vec::from_iter(
                all.iter().copied().filter(|row| row.level() == level || (row.level(), level) == (0, 1)),
            );
            let (name, encoded) = (format!("intrinsics/{}/{name}", target.name), rows.clone());
            trials.push(test(format!("{name}/encoded"), target, move |here| encode(here, &encoded, level)));
            if target.has_sandbox() {
                let mut rows = rows.clone();
                rows.retain(|row| !NOT_CONFINED.iter().any(|start| row.name.starts_with(start)));
                trials.push(test(format!("{name}/confined"), target, move |here| {
                    super::confine(here, &module(&rows, level))
                }));
            }
            trials.push(test_needing([feature], format!("{name}/run"), target, move |here| {
                run(here, &rows, level)
            }));
        }
        let compared = all.iter().filter(|row| row.is_compared());
        for feature in BTreeSet::from_iter(compared.flat_map(Row::features))
            .into_iter()
            .filter(|name| !target.runs(name))
        {
            let name = format!("intrinsics/{}/{feature}/run", target.name);
            trials.push(test_needing([feature], name, target, |_| {
                Err("this host cannot run these rows".into())
            }));
        }
    }
    trials
}

fn encode(here: &Workspace, rows: &[Row], level: usize) -> Outcome {
    here.write("rows.ll", module(rows, level))?;
    encodings::compare(here, "rows.ll", &["-O2", "--relocation-model=static"])?;
    let triple = format!("-triple={}", here.target.triple);
    here.run(llvm("llvm-mc"), &[&triple, "-filetype=obj", "theirs.s", "-o", "theirs.o"])?;
    encodings::compare_objects(here, "by llvm-mc")
}

fn run(here: &Workspace, rows: &[Row], level: usize) -> Outcome {
    let runs = |row: &Row| row.is_compared() && row.features().all(|feature| here.target.runs(feature));
    let rows = Vec::from_iter(rows.iter().copied().filter(runs));
    super::run(here, &module(&rows, level))
}
