//! Code for macOS, on Linux: `ld64.lld` links it, a loader of our own runs it, and `llc`'s is its measure.

mod objects;
mod tools;

use std::path::Path;

use libtest_mimic::Trial;
use tools::Mac;

use crate::conventions::module as conventions;
use crate::support::{
    Directives, Outcome, RECIPES, TARGETS, Target, ensure, ensure_same, files_in, fixture, test, test_needing,
};

/// The files of `programs` that run by default, as do all of `macos/programs`.
const SAMPLE: [&str; 4] = ["exceptions.cpp", "loops.c", "relative_table.ll", "tail_call_exceptions.ll"];
/// Those that are about ELF or Linux, need what is refused, or meet a fault of `llc`: with a frame pointer, its
/// `__builtin_longjmp` reads the buffer through the one that it has just replaced.
#[rustfmt::skip]
const NOT_FOR_MACOS: [&str; 15] = [
    "builtin_jumps.c", "aarch64_assembly.c", "assembly_directives.cpp", "globals.c", "ifunc.c", "large_model.c", "large_model_aarch64.c",
    "large_model_static.c", "optimizer_traps.c", "trampolines.ll", "x86_assembly.c", "x86_intel_syntax.ll",
    "x86_intrinsics.c", "x86_segments.c", "x86_builtin_jumps_protected.c",
];

const CONVENTIONS: [&str; 11] = [
    "ccc",
    conventions::VARIADIC,
    "fastcc",
    "tailcc",
    "swiftcc",
    "swifttailcc",
    "ghccc",
    "preserve_mostcc",
    "preserve_allcc",
    "preserve_nonecc",
    "cxx_fast_tlscc",
];
const CSMITH_PROGRAMS: u64 = 50;

pub fn tests() -> Vec<Trial> {
    let mut tests = Vec::new();
    for target in TARGETS.iter().filter(|target| ["x86-64", "aarch64"].contains(&target.name)) {
        let mut add = |name: &str, is_quick: bool, body: Box<dyn FnOnce(Mac) -> Outcome + Send>| {
            let trial = test(format!("macos/{}/{name}", target.name), target, |work| body(Mac { work }));
            tests.push(trial.with_ignored_flag(!is_quick));
        };
        objects::CASES.iter().for_each(|&(name, body)| add(name, true, Box::new(body)));
        add("signatures/few", true, Box::new(|mac| signatures_agree(mac, &CONVENTIONS[..2], 12)));
        add("signatures/of_c", false, Box::new(|mac| signatures_agree(mac, &CONVENTIONS[..2], 100)));
        add("signatures/of_others", false, Box::new(|mac| signatures_agree(mac, &CONVENTIONS[2..], 12)));
        for number in 0..CSMITH_PROGRAMS {
            add(&format!("csmith/{number}"), false, Box::new(move |mac| csmith_agrees(mac, number)));
        }
        tests.extend(programs(target));
    }
    tests
}

fn seed() -> Outcome<u64> {
    Ok(std::env::var("SUBZERO_SEED").map_or(Ok(0), |seed| seed.parse())?)
}

fn programs(target: &'static Target) -> Vec<Trial> {
    let mut tests = Vec::new();
    for (folder, is_own) in [("macos/programs", true), ("programs", false)] {
        for file in files_in(fixture(folder), &["c", "cpp", "ll"]) {
            let (directives, name) =
                (Directives::read(&file), file.file_name().unwrap_or_default().display().to_string());
            if !directives.targets().any(|own| own.name == target.name) || NOT_FOR_MACOS.contains(&&*name) {
                continue;
            }
            let (needs, is_quick) = (directives.needs.clone(), is_own || SAMPLE.contains(&&*name));
            let trial = test_needing(
                needs.iter().map(String::as_str),
                format!("macos/{}/run/{name}", target.name),
                target,
                move |work| run_program(Mac { work }, &file, &directives),
            );
            let is_ignored = trial.has_ignored_flag() || !is_quick;
            tests.push(trial.with_ignored_flag(is_ignored));
        }
    }
    tests
}

/// Runs it from our object in both recipes, and from our text in one. LLVM compiles what it is linked with.
fn run_program(mac: Mac, file: &Path, directives: &Directives) -> Outcome {
    let source = &*file.to_string_lossy();
    let level = directives
        .levels
        .iter()
        .rfind(|level| level.starts_with('O'))
        .map_or("-O2".into(), |level| format!("-{level}"));
    let flags = [&[level], &directives.clang[..]].concat();
    let input = if source.ends_with(".ll") {
        source
    } else {
        mac.clang(source, "input.bc", &flags).map(|()| "input.bc")?
    };
    let mut others = Vec::new();
    for name in &directives.with {
        mac.clang(
            &fixture(&format!("programs/include/{name}")),
            others.push_mut(format!("{name}.o")).as_str(),
            &["-O1"],
        )?;
    }
    if !directives.peer.is_empty() {
        mac.clang(source, others.push_mut("peer.o".into()), &[&flags[..], &directives.peer].concat())?;
    }
    let own = Vec::from_iter(directives.subzero.iter().map(String::as_str));
    for recipe in RECIPES {
        mac.translate(input, &format!("object{recipe}.o"), &[&[recipe], &own[..]].concat())?;
    }
    mac.translate_through_text(input, "text.o", &own)?;
    for object in ["object-O2.o", "object-Om1.o", "text.o"] {
        mac.link_and_run(&Vec::from_iter([object].into_iter().chain(others.iter().map(String::as_str))))?;
    }
    Ok(())
}

fn signatures_agree(mac: Mac, names: &[&str], count: usize) -> Outcome {
    let names = Vec::from_iter(names.iter().map(|&name| name.to_owned()));
    let halves = conventions::generate(mac.work.target.name, &names, count, seed()?);
    for (half, text) in ["callers", "callees"].into_iter().zip(halves) {
        let input = format!("{half}.ll");
        mac.work.write(&input, text)?;
        mac.llc(&input, &format!("{half}-llc.o"))?;
        for recipe in RECIPES {
            mac.translate(&input, &format!("{half}{recipe}.o"), &[recipe])?;
        }
    }
    for [callers, callees] in RECIPES.into_iter().flat_map(|ours| [[ours, "-llc"], ["-llc", ours]]) {
        let objects = [format!("callers{callers}.o"), format!("callees{callees}.o")];
        let wrong = mac.link_and_run(&[&objects[0], &objects[1]])?;
        ensure!(wrong.is_empty(), "{objects:?} have wrong values in:\n{wrong}");
    }
    Ok(())
}

/// Takes the first program from its seeds on that ends in time when LLVM compiles it.
fn csmith_agrees(mac: Mac, number: u64) -> Outcome {
    const ATTEMPTS: u64 = 10;
    let first = (seed()? * CSMITH_PROGRAMS + number) * ATTEMPTS + 1;
    for seed in first..first + ATTEMPTS {
        mac.work.run("csmith", &["--seed", &seed.to_string(), "-o", "program.c"])?;
        mac.clang("program.c", "input.bc", &[&format!("-O{}", number % 3), "-w", "-I/usr/include/csmith"])?;
        mac.llc("input.bc", "llc.o")?;
        mac.link(&["llc.o"], "llc")?;
        let Ok(expected) = mac.start("llc", 2)?.clean() else { continue };
        for recipe in RECIPES {
            let object = format!("object{recipe}.o");
            mac.translate("input.bc", &object, &[recipe, "--optimizer"])?;
            ensure_same(["llc", &object], &expected, &mac.link_and_run(&[&object])?)?;
        }
        return Ok(());
    }
    Err(format!("no program from seed {first} on ends in time").into())
}
