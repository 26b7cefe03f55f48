//! A debugger never shows a wrong value.
//!
//! A random program copies each variable to the array `truth` whenever it assigns it, and calls `look` here and there.
//! At each call, every variable must be what the array says, or else optimized out.

use std::fmt::Write;

use fastrand::Rng;
use libtest_mimic::Trial;

use super::{gdb, verify};
use crate::support::{Outcome, TARGETS, Workspace, ensure, llvm, test};

const VARIABLES: usize = 20;
const TYPES: [&str; 6] = ["int", "long long", "unsigned short", "short", "double", "long"];
/// LLVM's passes, our recipe, and the percentage of the values that must be shown. Some of LLVM's other passes
/// leave wrong values in the IR.
const SETTINGS: [(&str, &[&str], usize); 5] = [
    ("verify", &["-Om1"], 100),
    ("verify", &["-O2"], 30),
    ("verify", &["-O2", "--optimizer=1"], 25),
    ("function(sroa),inline,function(early-cse)", &["-O2", "--optimizer=1"], 25),
    ("function(sroa),inline", &["-Om1"], 30),
];

pub fn tests() -> Vec<Trial> {
    let seed = std::env::var("SUBZERO_SEED").ok().and_then(|seed| seed.parse().ok()).unwrap_or(0);
    let name = |target: &str| format!("debugging/{target}/values_are_never_wrong");
    (0..)
        .zip(&TARGETS)
        .map(|(number, target)| test(name(target.name), target, move |here| check(here, 8 * seed + number)))
        .collect()
}

/// The last two variables are the members of a struct.
fn variable(index: usize) -> String {
    match (index + 2).checked_sub(VARIABLES) {
        Some(member) => format!("pair.m{member}"),
        None => format!("v{index}"),
    }
}

fn statements(random: &mut Rng, depth: u32, out: &mut String) {
    for _ in 0..if depth == 0 { 30 } else { random.usize(2..6) } {
        let [target, a, b] = [(); 3].map(|()| random.usize(..VARIABLES));
        let [name, a, b] = [target, a, b].map(variable);
        let number = random.i32(-300..300);
        let value = match random.u8(..if depth < 2 { 14 } else { 11 }) {
            0..=2 => {
                *out += "look();\n";
                continue;
            }
            3 => format!("{number}"),
            4 => a,
            5 => format!("(int){a} / 2 + {number}"),
            6 => format!("((long long){a} * (int){b}) % 1009"),
            7 => format!("(int){a} ^ (short){b}"),
            8 => format!("mix((short){a}, {number})"),
            9 => format!("{a} < {b}"),
            10 => "input".into(),
            kind => {
                _ = match kind {
                    11 => writeln!(out, "for (int i{depth} = 0; i{depth} < input - 1; i{depth}++) {{"),
                    _ => writeln!(out, "if (((int){a} + input) & {}) {{", 1 << random.u8(..3)),
                };
                statements(random, depth + 1, out);
                *out += "}\n";
                continue;
            }
        };
        _ = writeln!(out, "{name} = (short)({value}); truth[{target}] = {name};");
    }
}

fn program(seed: u64) -> String {
    let (mut random, mut body) = (Rng::with_seed(seed), String::new());
    for index in 0..VARIABLES {
        let ty = if index + 2 < VARIABLES { TYPES[index % TYPES.len()] } else { "" };
        _ = writeln!(body, "{ty} {0} = input + {index}; truth[{index}] = {0};", variable(index));
    }
    statements(&mut random, 0, &mut body);
    let kept: Vec<_> = (0..VARIABLES).filter(|_| random.bool()).map(variable).collect();
    format!(
        "volatile long long truth[{VARIABLES}];\nvolatile int input = 3;\n\
         __attribute__((noinline)) void look(void) {{ input += 0; }}\n\
         static inline int mix(int a, int b) {{ int sum = a + b; return sum > input ? sum : b; }}\n\
         __attribute__((noinline)) double work(void) {{\nstruct {{ int m0; long long m1; }} pair;\n{body}look();\nreturn {};\n}}\n\
         int main(void) {{ work(); }}\n",
        kept.join(" + ") + " + 1"
    )
}

fn check(here: &Workspace, seed: u64) -> Outcome {
    here.write("input.c", program(seed))?;
    let prints = (0..VARIABLES).map(|index| {
        format!("echo @{0}=\noutput truth[{index}]\necho :\noutput {0}\necho \\n\n", variable(index))
    });
    let commands = format!("commands\nsilent\nup-silently\n{}continue\nend", prints.collect::<String>());
    here.clang("input.c", "raw.bc", &["-g", "-w", "-O2", "-Xclang", "-disable-llvm-passes"])?;
    for (passes, recipe, least) in SETTINGS {
        here.run(llvm("opt"), &["-passes", passes, "raw.bc", "-o", "input.bc"])?;
        here.translate("input.bc", "input.o", recipe)?;
        verify(here, "input.o")?;
        here.link(&["input.o"], "program", false)?;
        let session = gdb(here, &["program"], &["break look", &commands, "run"])?;
        let (mut asked, mut shown) = (0, 0);
        for line in session.lines().filter(|line| line.starts_with('@')) {
            let (truth, value) =
                line.split_once('=').and_then(|(_, rest)| rest.split_once(':')).ok_or(line)?;
            ensure!(
                [truth, "<optimized out>"].contains(&value),
                "{passes} and {recipe:?}, at look {}: {line}",
                asked / VARIABLES
            );
            (asked, shown) = (asked + 1, shown + usize::from(value == truth));
        }
        ensure!(
            asked != 0 && 100 * shown >= least * asked,
            "{passes} and {recipe:?}: {shown} of {asked} values are shown"
        );
    }
    Ok(())
}
