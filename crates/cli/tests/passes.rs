//! The optional passes, diversification, partial translations and block profiles.

use libtest_mimic::Trial;

use crate::encodings;
use crate::support::{
    Directives, Outcome, RECIPES, Ran, SUBZERO, Workspace, cases, ensure, ensure_contains, ensure_lacks,
    ensure_same, fixture, on_every_target, on_host,
};

/// Between them they have phis, loops, jump tables, label addresses, landing pads and constructors.
const PROGRAMS: [&str; 3] = ["programs/control.c", "programs/exceptions.cpp", "passes/parts.c"];
const RANDOM_FLAGS: [&str; 5] = [
    "-nop-insertion",
    "-randomize-regalloc",
    "-reorder-basic-blocks",
    "-reorder-functions",
    "-reorder-global-variables",
];

pub fn tests() -> Vec<Trial> {
    let mut tests = on_every_target(
        "passes",
        cases![
            programs_run_with_each,
            two_parts_make_a_program,
            blocks_are_counted,
            short_circuits_keep_phis
        ],
    );
    tests.extend(on_host(
        "passes",
        cases![
            the_seed_decides,
            nops_follow_their_settings,
            phis_become_copies,
            lists_choose_functions,
            a_prefix_lets_two_translations_link,
            a_profile_is_printed_from_memory,
        ],
    ));
    tests
}

fn compile(here: &Workspace, program: &str, output: &str, level: &str) -> Outcome {
    let (source, directives) = (fixture(program), Directives::read(fixture(program).as_ref()));
    let flags: Vec<_> = directives.clang.iter().map(String::as_str).chain([level]).collect();
    here.clang(&source, output, &flags)
}

fn compile_parts(here: &Workspace) -> Outcome {
    compile(here, "passes/parts.c", "parts.bc", "-O1")
}

fn programs_run_with_each(here: &Workspace) -> Outcome {
    let diverse = [&RANDOM_FLAGS[..], &["-sz-seed=7", "-nop-insertion-percentage=40"]].concat();
    for program in PROGRAMS {
        compile(here, program, "input.bc", "-O2")?;
        for recipe in RECIPES {
            for flags in [&diverse[..], &["-phi-edge-split=0"], &["-force-O2=1:4", "-enable-sc=0"]] {
                here.translate("input.bc", "program.o", &[flags, &[recipe]].concat())?;
                here.link(&["program.o"], "program", program.ends_with(".cpp"))?;
                here.execute("program")?;
            }
        }
        encodings::compare(here, "input.bc", &diverse)?;
    }
    Ok(())
}

fn the_seed_decides(here: &Workspace) -> Outcome {
    compile_parts(here)?;
    let object =
        |flags: &[&str]| here.translate("parts.bc", "parts.o", flags).and_then(|()| here.read("parts.o"));
    for recipe in RECIPES {
        let plain = object(&[recipe])?;
        ensure!(object(&[recipe, "-sz-seed=5"])? == plain, "a seed alone changes the code");
        for flag in RANDOM_FLAGS {
            let first = object(&[recipe, flag, "-sz-seed=1"])?;
            ensure!(first != plain, "{recipe} {flag} changes nothing");
            ensure!(first == object(&[recipe, flag, "-sz-seed=1"])?, "{recipe} {flag} does not repeat");
            ensure!(first != object(&[recipe, flag, "-sz-seed=2"])?, "{recipe} {flag} ignores the seed");
        }
    }
    Ok(())
}

fn nops_follow_their_settings(here: &Workspace) -> Outcome {
    here.write("return.ll", "define void @nothing() {\n  ret void\n}\n")?;
    for (percentage, expected) in [("0", 0), ("100", 3)] {
        let flags =
            ["-nop-insertion", "-max-nops-per-instruction=3", "-nop-insertion-percentage", percentage];
        here.translate("return.ll", "return.s", &flags)?;
        let nops = here.read_text("return.s")?.lines().filter(|line| line.trim() == "nop").count();
        ensure!(nops == expected, "{nops} no-ops at {percentage}%");
    }
    Ok(())
}

fn phis_become_copies(here: &Workspace) -> Outcome {
    let input = fixture("passes/branches.ll");
    let loop_of = |flag| {
        here.translate(&input, "loop.s", &["-translate-only=last_before", flag])?;
        here.read_text("loop.s")
    };
    ensure!(
        loop_of("-phi-edge-split=0")? != loop_of("-phi-edge-split")?,
        "the two lowerings give the same code"
    );
    Ok(())
}

fn short_circuits_keep_phis(here: &Workspace) -> Outcome {
    let input = fixture("passes/branches.ll");
    let mut objects = Vec::new();
    for flags in [&["-enable-sc"][..], &["-enable-sc=0"], &["-enable-sc=1", "-phi-edge-split=0"]] {
        here.translate(&input, "branches.o", flags)?;
        here.link(&["branches.o"], "branches", false)?;
        here.execute("branches")?;
        objects.push(here.read("branches.o")?);
    }
    ensure!(objects[0] != objects[1], "-enable-sc changes nothing");
    Ok(())
}

fn two_parts_make_a_program(here: &Workspace) -> Outcome {
    compile_parts(here)?;
    here.clang(&fixture("programs/classes.cpp"), "classes.bc", &["-O0"])?;
    for (input, list) in [("parts.bc", "interpret,twice,total"), ("parts.bc", "main"), ("classes.bc", "2:9")]
    {
        let rest: Vec<_> = list.split(',').map(|item| format!("-{item}")).collect();
        here.translate_through_text(input, "chosen.o", &["-translate-only", list])?;
        here.translate(input, "rest.o", &["-Om1", "-translate-only", &rest.join(",")])?;
        here.link(&["chosen.o", "rest.o"], "whole", true)?;
        here.execute("whole")?;
    }
    Ok(())
}

fn lists_choose_functions(here: &Workspace) -> Outcome {
    let function = |name| {
        format!(
            "define internal i32 @{name}() {{\n  %slot = alloca i32\n  store i32 1, ptr %slot\n  %one = load i32, ptr %slot\n  ret i32 %one\n}}\n"
        )
    };
    here.write("five.ll", ["a", "b", "c", "d", "e"].map(function).concat() + "@v = global i32 0\n")?;
    for (list, expected) in [
        ("b,3", "b d"),
        ("1:3", "b c"),
        (":2,4:", "a b e"),
        ("-c,0:", "a b d e"),
        ("-1:4", "a e v"),
        (":,-a", "b c d e v"),
        ("v,4:99", "e v"),
    ] {
        here.translate("five.ll", "five.o", &["-translate-only", list])?;
        let names = here.tool("nm", &["--defined-only", "--extern-only", "--just-symbols", "five.o"])?;
        ensure_same([list, "defined"], expected, &names.trim().replace('\n', " "))?;
    }
    let code =
        |flags: &[&str]| here.translate("five.ll", "five.s", flags).and_then(|()| here.read_text("five.s"));
    for (name, recipe) in [("b", "-O2"), ("c", "-Om1")] {
        let only = format!("-translate-only={name}");
        ensure_same([recipe, "forced"], &code(&[&only, recipe])?, &code(&[&only, "-Om1", "-force-O2=b"])?)?;
    }
    ensure!(code(&["-O2"])? != code(&["-Om1"])?, "the recipes cannot be told apart");
    for item in ["f", "5"] {
        let refusal = Ran::of(here.command(SUBZERO).args(["five.ll", "-force-O2", item]))?.expect_code(1)?;
        ensure_contains(&refusal.stderr, "none of its 5 functions")?;
    }
    Ok(())
}

fn a_prefix_lets_two_translations_link(here: &Workspace) -> Outcome {
    compile_parts(here)?;
    here.translate("parts.bc", "first.o", &["-prefix=first_", "-externalize"])?;
    here.translate("parts.bc", "second.o", &["-prefix", "second_", "-Om1"])?;
    here.write(
        "both.c",
        "int first_main(void), second_main(void), first_twice(int);\n\
         int main(void) { return first_main() || second_main() || first_twice(4) != 8; }",
    )?;
    here.link(&["both.c", "first.o", "second.o"], "both", false)?;
    here.execute("both")?;
    ensure_lacks(&here.tool("nm", &["--extern-only", "second.o"])?, "twice")
}

const PROFILE: &str = "1\tlast_before\t0\n5\tlast_before\t1\n1\tlast_before\t2\n\
                       3\tclassify\t0\n1\tclassify\t1\n3\tclassify\t2\n1\tmain\t0\n";

fn blocks_are_counted(here: &Workspace) -> Outcome {
    for recipe in RECIPES {
        here.translate(&fixture("passes/branches.ll"), "counted.o", &[recipe, "-enable-block-profile"])?;
        here.link(&["counted.o"], "counted", false)?;
        ensure_same(["expected", recipe], PROFILE, &here.start("counted")?.expect_code(0)?.stderr)?;
    }
    // The first has landing pads, and ends by `_Exit`. The second has destructors of its own.
    for (program, is_printed) in [("programs/exceptions.cpp", false), ("programs/classes.cpp", true)] {
        compile(here, program, "input.bc", "-O2")?;
        here.translate_through_text(
            "input.bc",
            "counted.o",
            &["-enable-block-profile", "-reorder-functions"],
        )?;
        here.link(&["counted.o"], "counted", true)?;
        let profile = here.start("counted")?.expect_code(0)?.stderr;
        ensure!(profile.contains("1\tmain\t0\n") == is_printed, "{program} printed:\n{profile}");
    }
    Ok(())
}

fn a_profile_is_printed_from_memory(here: &Workspace) -> Outcome {
    let arguments = ["run", "-enable-block-profile", &fixture("passes/branches.ll")];
    ensure_same(
        ["expected", "run"],
        PROFILE,
        &Ran::of(here.command(SUBZERO).args(arguments))?.expect_code(0)?.stderr,
    )
}
