//! `subzero bisect`, on a program with faults planted among hundreds of functions.

use std::fmt::Write;

use libtest_mimic::Trial;

use crate::support::{
    Outcome, Ran, SUBZERO, Workspace, cases, ensure, ensure_contains, ensure_same, on_every_target, on_host,
};

const FUNCTIONS: usize = 400;

pub fn tests() -> Vec<Trial> {
    let mut tests = on_every_target("bisect", cases![finds_a_difference_from_llc]);
    tests.extend(on_host(
        "bisect",
        cases![
            finds_a_fault_of_either_recipe,
            finds_two_that_fail_together,
            says_when_there_is_nothing_to_find
        ],
    ));
    tests
}

/// A program that exits with the number of `faulty` functions whose frame was gone while it was still in use.
///
/// Those mark a call as `tail` although it looks at a local variable, as a front end might by mistake. `-O2`
/// believes that, and `-Om1` does not.
fn write_program(here: &Workspace, faulty: &[usize]) -> Outcome {
    let mut text = String::from("@0 = internal global i32 0\n@shown = private global ptr null\n");
    let mut calls = String::new();
    for index in 0..FUNCTIONS {
        let marker = if faulty.contains(&index) { "tail" } else { "" };
        let _ = writeln!(
            text,
            "define internal void @f{index}() noinline {{\n  %local = alloca [4096 x i8]\n  \
             store ptr %local, ptr @shown\n  {marker} call void @check()\n  ret void\n}}"
        );
        let _ = writeln!(calls, "  call void @f{index}()");
    }
    let _ = writeln!(
        text,
        "define internal void @check() noinline {{\n  %own = alloca i8\n  %theirs = load ptr, ptr @shown\n  \
         %gone = icmp ult ptr %theirs, %own\n  \
         %one = zext i1 %gone to i32\n  %old = load i32, ptr @0\n  %new = add i32 %old, %one\n  \
         store i32 %new, ptr @0\n  ret void\n}}\n\
         define i32 @main() {{\n{calls}  %status = load i32, ptr @0\n  ret i32 %status\n}}"
    );
    here.write("program.ll", text)
}

/// Bisects with a test that passes if the program's status meets `condition`.
fn bisect(here: &Workspace, flags: &[&str], condition: &str) -> Outcome<Ran> {
    let (gcc, runner) = (here.target.tool("gcc"), here.target.runner().join(" "));
    let test = format!("{gcc} mixed.o -o mixed && {{ {runner} ./mixed; test $? {condition}; }}");
    let mut command = here.command(SUBZERO);
    Ran::of(
        command.args(["bisect", "program.ll", "-o", "mixed.o"]).args(flags).args(["--", "sh", "-c", &test]),
    )
}

fn finds_a_fault_of_either_recipe(here: &Workspace) -> Outcome {
    write_program(here, &[237])?;
    for (condition, recipe) in [("= 0", "from -O2"), ("= 1", "from -Om1")] {
        let ran = bisect(here, &[], condition)?.expect_code(0)?;
        ensure_same(["planted", "found"], "237\tf237\n", &ran.stdout)?;
        ensure_contains(&ran.stderr, recipe)?;
        ensure!(ran.stderr.lines().count() <= 13, "too many trials:\n{}", ran.stderr);
    }
    Ok(())
}

fn finds_two_that_fail_together(here: &Workspace) -> Outcome {
    write_program(here, &[0, 399])?;
    ensure_same(
        ["planted", "found"],
        "0\tf0\n399\tf399\n",
        &bisect(here, &[], "-lt 2")?.expect_code(0)?.stdout,
    )?;
    // The output is left as the smallest mixture that fails.
    here.start("mixed")?.expect_code(2).map(drop)
}

fn finds_a_difference_from_llc(here: &Workspace) -> Outcome {
    write_program(here, &[58])?;
    let llc = format!("llc-22 -O0 -disable-tail-calls -mtriple={}", here.target.triple);
    let ran = bisect(here, &["--target", here.target.name, "--llc", &llc], "= 0")?.expect_code(0)?;
    ensure_same(["planted", "found"], "58\tf58\n", &ran.stdout)
}

fn says_when_there_is_nothing_to_find(here: &Workspace) -> Outcome {
    write_program(here, &[])?;
    for (flags, condition, message) in [
        (&[][..], "= 0", "passes with both recipes"),
        (&[], "= 9", "with both recipes; try --llc"),
        (&["--llc=llc-22"], "= 9", "with llc's code too"),
        (&["--llc=llc-0"], "= 0", "cannot run llvm-extract-0"),
    ] {
        ensure_contains(&bisect(here, flags, condition)?.expect_code(1)?.stderr, message)?;
    }
    Ok(())
}
