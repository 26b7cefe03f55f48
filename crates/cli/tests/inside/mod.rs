//! Looking inside: the reports of `subzero` here, and the page of `--explain` in [`page`].

mod page;

use std::collections::HashMap;

use libtest_mimic::Trial;

use crate::support::{
    Case, Outcome, RECIPES, Ran, SUBZERO, Workspace, cases, ensure, ensure_contains, ensure_lacks,
    ensure_same, fixture, on_every_target, on_host,
};

const TWO: &str = "define i32 @half(i32 %a) {\n  %b = udiv i32 %a, 2\n  ret i32 %b\n}\n\
                   define i128 @wide(i128 %a) {\n  %b = add i128 %a, %a\n  ret i128 %b\n}\n";
const STAGES: [&str; 7] = ["read", "prepare", "lower", "legalize", "select", "allocate", "emit"];
/// Between them: switches, indirect jumps, landing pads, floats and calls.
const PROGRAMS: [(&str, &str); 3] = [
    ("programs/control.c", "-std=gnu17"),
    ("programs/exceptions.cpp", "-std=c++14"),
    ("programs/floats.c", "-std=gnu17"),
];

pub fn tests() -> Vec<Trial> {
    let of_targets: &[Case] =
        cases![comments_change_no_code, counts_agree_with_the_code, live_ranges_reach_their_uses];
    let of_host: &[Case] = cases![
        prints_every_stage,
        prints_chosen_stages_of_chosen_functions,
        prints_the_stages_before_an_error,
        times_each_function,
        the_log_takes_the_reports,
        the_log_replaces_no_other_file,
        an_unknown_function_is_refused,
    ];
    [on_every_target("inside", of_targets), on_host("inside", of_host), page::tests()]
        .into_iter()
        .flatten()
        .collect()
}

fn subzero(here: &Workspace, words: &str) -> Outcome<Ran> {
    here.write("two.ll", TWO)?;
    Ran::of(here.command(SUBZERO).args(words.split(' ')))
}

/// What `flags` print about `input.bc`, for the workspace's target.
fn report(here: &Workspace, flags: &[&str]) -> Outcome<String> {
    here.translate("input.bc", "input.o", &[flags, &["--log", "log"]].concat())?;
    here.read_text("log")
}

fn headings(log: &str) -> Vec<&str> {
    log.lines().filter_map(|line| line.strip_prefix("=== ")).collect()
}

fn prints_every_stage(here: &Workspace) -> Outcome {
    subzero(here, "two.ll -o plain.o")?.clean()?;
    let log = subzero(here, "-verbose two.ll")?.expect_code(0)?.stderr;
    let expected = ["half", "wide"].map(|name| STAGES.map(|stage| format!("{name} after {stage}"))).concat();
    ensure!(headings(&log) == expected, "{log}");
    let stage = |heading: &str| log.split("=== ").find(|text| text.starts_with(heading)).unwrap_or_default();
    ensure_contains(stage("half after read"), "= udiv %0, i32 2")?;
    ensure_lacks(stage("half after lower"), "udiv")?;
    ensure_contains(stage("wide after lower"), "i128")?;
    ensure_lacks(stage("wide after legalize"), "i128")?;
    ensure_contains(stage("wide after emit"), " ret")?;
    ensure!(here.read("two.o")? == here.read("plain.o")?, "printing changed the object");
    Ok(())
}

fn prints_chosen_stages_of_chosen_functions(here: &Workspace) -> Outcome {
    for (flags, expected) in [
        ("-verbose=emit,read -verbose-focus=wide", &["wide after read", "wide after emit"][..]),
        ("-verbose live,del", &["half after allocate", "wide after allocate"]),
        ("-verbose=prepare -verbose-focus :", &["half after prepare", "wide after prepare"]),
        ("-verbose=prepare -Om1", &[]),
        ("-verbose=none", &[]),
    ] {
        let log = subzero(here, &format!("{flags} two.ll -log=-"))?.clean()?;
        ensure!(headings(&log) == expected, "{flags} printed:\n{log}");
    }
    let log = subzero(here, "two.ll -verbose-focus half -log -")?.clean()?;
    ensure!(headings(&log) == STAGES.map(|stage| format!("half after {stage}")), "{log}");
    ensure_contains(&subzero(here, "two.ll -verbose=parse")?.expect_code(2)?.stderr, "legalize")
}

fn prints_the_stages_before_an_error(here: &Workspace) -> Outcome {
    here.write("bad.ll", "define void @bad() {\n  call void asm \"nop $3\", \"\"()\n  ret void\n}\n")?;
    let log = subzero(here, "bad.ll -verbose")?.expect_code(1)?.stderr;
    ensure!(headings(&log).last() == Some(&"bad after select"), "{log}");
    ensure_contains(&log, "in function `bad`: inline assembly has no operand 3")?;
    ensure_contains(&log, "bad.ll:2")
}

fn times_each_function(here: &Workspace) -> Outcome {
    let table = subzero(here, "two.ll -timing-funcs -log=-")?.clean()?;
    let rows: Vec<Vec<_>> = table.lines().map(|line| line.split_whitespace().collect()).collect();
    let times = rows.iter().map(|row| row[0].parse()).collect::<Result<Vec<f64>, _>>()?;
    let mut names: Vec<_> = rows.iter().filter_map(|row| row.last().copied()).collect();
    names.sort_unstable();
    ensure!(names == ["(total)", "half", "wide"], "{table}");
    ensure!(times[0] >= times[1] && (times[0] + times[1] - times[2]).abs() < 0.002, "{table}");

    let table = subzero(here, "two.ll -timing-focus=wide -log=-")?.clean()?;
    ensure!(headings(&table) == ["wide"], "{table}");
    ensure_contains(&table, "\nlegalize ")
}

fn the_log_takes_the_reports(here: &Workspace) -> Outcome {
    here.write("log", "old")?;
    subzero(here, "two.ll -verbose=read -szstats -timing -log log")?.clean()?;
    let log = here.read_text("log")?;
    ensure!(log.starts_with("=== half after read"), "{log}");
    ["reloads", "(total)", "elapsed"].into_iter().try_for_each(|part| ensure_contains(&log, part))?;
    let refusal = subzero(here, "two.ll -szstats -log /dev/full -o new.o")?.expect_code(1)?.stderr;
    ensure!(!here.path("new.o").exists(), "a failed run wrote its output");
    ensure_contains(&refusal, "cannot write /dev/full")
}

fn the_log_replaces_no_other_file(here: &Workspace) -> Outcome {
    here.write("two.o", "old")?;
    for flags in ["-log ./two.ll", "-log ./two.o", "-log new.o -o new.o"] {
        ensure_contains(
            &subzero(here, &format!("two.ll {flags}"))?.expect_code(1)?.stderr,
            "name another log",
        )?;
        ensure!(here.read_text("two.ll")? == TWO && here.read_text("two.o")? == "old", "{flags} did harm");
    }
    Ok(())
}

fn an_unknown_function_is_refused(here: &Workspace) -> Outcome {
    for flag in ["--explain", "--verbose-focus", "--timing-focus"] {
        let refusal = subzero(here, &format!("two.ll -o out {flag} narrow"))?.expect_code(1)?.stderr;
        ensure_contains(&refusal, "defines no function `narrow`")?;
    }
    ensure!(!here.path("out").exists(), "a failed run wrote its output");
    Ok(())
}

fn comments_change_no_code(here: &Workspace) -> Outcome {
    let (program, standard) = PROGRAMS[1];
    here.clang(&fixture(program), "input.bc", &["-O2", "-g", standard])?;
    for input in ["input.bc", &fixture("inside/names.ll")] {
        for recipe in RECIPES {
            here.translate_through_text(input, "out.o", &[recipe])?;
            let plain = here.read("out.o")?;
            here.translate_through_text(input, "out.o", &[recipe, "-asm-verbose"])?;
            ensure!(here.read("out.o")? == plain, "comments changed the code of {input} at {recipe}");
            let text = here.read_text("out.s")?;
            [" b0: entry\n", " = load ", " prologue\n"]
                .into_iter()
                .try_for_each(|part| ensure_contains(&text, part))?;
        }
    }
    Ok(())
}

/// The table of `-szstats` against the symbol's size, and the instructions, comments and unwind rows of the text.
fn counts_agree_with_the_code(here: &Workspace) -> Outcome {
    here.clang(&fixture("inside/best.c"), "input.bc", &["-O1", "-g"])?;
    for recipe in RECIPES {
        let table = report(here, &[recipe, "-szstats"])?;
        let [titles, numbers] =
            [0, 1].map(|row| table.lines().nth(row).unwrap_or_default().split_whitespace());
        let counts: HashMap<_, usize> =
            titles.zip(numbers).filter_map(|(title, number)| Some((title, number.parse().ok()?))).collect();
        let symbols = here.tool("nm", &["--print-size", "--radix=d", "input.o"])?;
        ensure_contains(&symbols, &format!("0{} T best", counts["bytes"]))?;

        here.translate("input.bc", "input.s", &[recipe, "-asm-verbose"])?;
        let text = here.read_text("input.s")?;
        let is_instruction =
            |line: &&str| line.strip_prefix('\t').is_some_and(|rest| !rest.starts_with(['.', '#', '@', '/']));
        ensure!(counts["insts"] == text.lines().filter(is_instruction).count(), "{table}{text}");
        for (title, comment) in [("spills", " spill %"), ("reloads", " reload %"), ("moves", " move ")] {
            ensure!(counts[title] == text.matches(comment).count(), "{title} at {recipe}:\n{table}{text}");
        }
        // The others unwind by their frame pointer, or by tables of another kind.
        if !["arm32", "aarch64"].contains(&here.target.name) {
            ensure_contains(&text, &format!(".cfi_def_cfa_offset {}\n", counts["frame"]))?;
        }
        ensure!(counts["frame"] > 0 && counts["spills"] + counts["reloads"] + counts["moves"] > 0, "{table}");
    }
    Ok(())
}

/// The ranges are found backwards from the uses. Going forwards through `-verbose=allocate`, each use must find
/// its value among what its block lists as live or has defined, and nothing may be live into the function.
fn live_ranges_reach_their_uses(here: &Workspace) -> Outcome {
    for (program, standard) in PROGRAMS {
        here.clang(&fixture(program), "input.bc", &["-O2", standard])?;
        for recipe in RECIPES {
            let log = report(here, &[recipe, "-verbose=allocate"])?;
            let checked = log.split("=== ").skip(1).map(follow_values).sum::<Outcome<usize>>()?;
            ensure!(checked > 50, "only {checked} uses in:\n{log}");
        }
    }
    Ok(())
}

/// Returns how many uses it has checked.
fn follow_values(function: &str) -> Outcome<usize> {
    fn placed(text: &str) -> impl Iterator<Item = (&str, &str)> {
        let operands = text.split([' ', ',']).filter(|word| word.starts_with('%'));
        operands.filter_map(|word| word.split_once(':')).filter(|&(_, place)| place != "stack")
    }
    ensure_same(["expected", "the entry"], "b0: ; live:", function.lines().nth(1).unwrap_or_default())?;
    let (mut held, mut checked) = (HashMap::new(), 0);
    for line in function.lines().skip(1) {
        if let Some((_, live)) = line.split_once("; live:") {
            held = placed(live).map(|(value, register)| (register, value)).collect();
        } else if let [verb @ ("reload" | "move" | "constant"), value, .., register] =
            line.split_whitespace().collect::<Vec<_>>()[..]
        {
            held.insert(register, if verb == "constant" { "" } else { value });
        } else {
            let (outputs, inputs) = line.split_once(" = ").unwrap_or(("", line));
            for (value, register) in placed(inputs) {
                ensure!(
                    held.get(register) == Some(&value),
                    "{register} lacks {value} at `{line}` in {function}"
                );
                checked += 1;
            }
            held.extend(placed(outputs).map(|(value, register)| (register, value)));
        }
    }
    Ok(checked)
}
