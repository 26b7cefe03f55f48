//! Calls between our code and `llc`'s, both ways, in each calling convention and with seeded random signatures.

pub mod module;

use libtest_mimic::Trial;

use crate::support::{
    Outcome, RECIPES, Ran, SUBZERO, Workspace, cases, ensure, ensure_contains, fixture, llvm, on_every_target,
};

const SIGNATURES_FOR_EACH: usize = 10;

pub fn tests() -> Vec<Trial> {
    on_every_target("conventions", cases![agree_with_llc, others_are_refused])
}

/// The conventions in the table of the manual that the target has, or lacks.
pub fn listed(target: &str, has: bool) -> Outcome<Vec<String>> {
    let page = std::fs::read_to_string(fixture("../../../docs/calling-conventions.md"))?;
    let rows = page.lines().map(|line| Vec::from_iter(line.split('|').map(str::trim)));
    let rows = rows.filter(|row| row.len() == 5 && (row[1].ends_with("cc`") || row[1].ends_with("_pcs`")));
    let is_there = |cell: &str| cell == "all" || cell.split(", ").any(|name| name == target);
    let names = rows.filter(|row| is_there(row[2]) == has).flat_map(|row| row[1].split(", "));
    let names = Vec::from_iter(names.map(|name| name.trim_matches('`').to_owned()));
    ensure!(!names.is_empty(), "the manual lists no such convention");
    Ok(names)
}

/// The callers and their callees.
pub fn generate(target: &str, conventions: &[String]) -> Outcome<[String; 2]> {
    let seed = std::env::var("SUBZERO_SEED").map_or(Ok(0), |seed| seed.parse())?;
    Ok(module::generate(target, conventions, SIGNATURES_FOR_EACH, seed))
}

fn agree_with_llc(work: &Workspace) -> Outcome {
    let halves = generate(work.target.name, &listed(work.target.name, true)?)?;
    let triple = format!("-mtriple={}", work.target.triple);
    // In position-independent code for x86-32, LLVM puts the GOT's address over an argument of GHC's.
    let model =
        if work.target.name == "x86-32" { "-relocation-model=static" } else { "-relocation-model=pic" };
    let kind = if model.ends_with("pic") { "-pie" } else { "-no-pie" };
    for (half, text) in ["callers", "callees"].into_iter().zip(halves) {
        let (input, output) = (format!("{half}.ll"), format!("{half}-llc.o"));
        work.write(&input, text)?;
        work.run(llvm("llc"), &[&input, &triple, model, "-filetype=obj", "-o", &output])?;
        for recipe in RECIPES {
            work.translate(&input, &format!("{half}{recipe}.o"), &[recipe])?;
        }
    }
    for ours in RECIPES {
        for [callers, callees] in [[ours, "-llc"], ["-llc", ours]] {
            let program = format!("callers{callers}-callees{callees}");
            work.link(
                &[&format!("callers{callers}.o"), &format!("callees{callees}.o"), kind],
                &program,
                false,
            )?;
            let wrong = work.execute(&program)?;
            ensure!(wrong.is_empty(), "`{program}` has wrong values in:\n{wrong}");
        }
    }
    Ok(())
}

fn others_are_refused(work: &Workspace) -> Outcome {
    for name in listed(work.target.name, false)? {
        let definition = format!("define {name} void @f() {{\nret void\n}}");
        let call = format!("define void @f(ptr %g) {{\ncall {name} void %g()\nret void\n}}");
        for text in [definition, call] {
            work.write("module.ll", text)?;
            let arguments = ["module.ll", "-o", "module.o", "--target", work.target.name];
            let ran = Ran::of(work.command(SUBZERO).args(arguments))?.expect_code(1)?;
            ensure_contains(&ran.stderr, &format!("the calling convention `{name}`"))?;
            ensure_contains(&ran.stderr, "`f`")?;
        }
    }
    Ok(())
}
