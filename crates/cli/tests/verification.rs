//! Control flow that breaks a rule of the IR is refused, with the function, the rule and the line.

use libtest_mimic::Trial;

use crate::support::{Outcome, RECIPES, Ran, SUBZERO, Workspace, cases, ensure_contains, on_host};

const PAD: &str = "landingpad { ptr, i32 } cleanup";
const INVOKE: &str = "%r = invoke i32 @callee() to label %a unwind label %b";

pub fn tests() -> Vec<Trial> {
    on_host("verification", cases![branches, dominance, phis, landing_pads, assembly_outputs])
}

/// The lines of `body` are separated by `|`, and the one at fault ends in `; here`.
fn refuses(here: &Workspace, body: &str, rule: &str) -> Outcome {
    let header = "declare i32 @callee()\ndefine i32 @faulty(i32 %x, i1 %c) personality ptr @callee {\nentry:";
    here.write("faulty.ll", format!("{header}\n{}\n}}\n", body.replace('|', "\n")))?;
    for recipe in RECIPES {
        let message = Ran::of(here.command(SUBZERO).args(["faulty.ll", recipe]))?.expect_code(1)?.stderr;
        for part in ["`faulty`", rule, "; here"] {
            ensure_contains(&message, part)?;
        }
    }
    Ok(())
}

fn branches(here: &Workspace) -> Outcome {
    refuses(here, "br label %a | a: | br label %entry ; here", "entry block")?;
    refuses(
        here,
        "switch i32 %x, label %a [ i32 1, label %a i32 1, label %a ] ; here | a: | ret i32 0",
        "same case twice",
    )
}

fn dominance(here: &Workspace) -> Outcome {
    let rule = "does not dominate";
    refuses(here, "%y = add i32 %y, 1 ; here | ret i32 %y", rule)?;
    refuses(
        here,
        "br i1 %c, label %a, label %b | a: | %y = add i32 %x, 1 | br label %b | b: | ret i32 %y ; here",
        rule,
    )?;
    refuses(here, "br label %b | a: | %y = add i32 %x, 1 | br label %b | b: | ret i32 %y ; here", rule)?;
    refuses(here, &format!("{INVOKE} | a: | ret i32 %r | b: | {PAD} | ret i32 %r ; here"), rule)?;
    refuses(here, &format!("{INVOKE} | b: | {PAD} | br label %a | a: | ret i32 %r ; here"), rule)?;
    refuses(
        here,
        &format!("{INVOKE} | a: | ret i32 0 | b: | %p = phi i32 [ %r, %entry ] ; here | {PAD} | ret i32 %p"),
        rule,
    )
}

fn phis(here: &Workspace) -> Outcome {
    let with_entries = |entries: &str, rule: &str| {
        let start = "br i1 %c, label %a, label %b | a: | %y = add i32 %x, 1 | br label %b";
        refuses(here, &format!("{start} | b: | %p = phi i32 {entries} ; here | ret i32 %p"), rule)
    };
    with_entries("[ 1, %a ]", "no value for")?;
    with_entries("[ 1, %a ], [ 2, %entry ], [ 3, %b ]", "not a predecessor")?;
    with_entries("[ 1, %a ], [ 2, %entry ], [ 3, %a ]", "different values")?;
    with_entries("[ 1, %a ], [ %y, %entry ]", "does not dominate")?;
    refuses(
        here,
        "br label %a | a: | %y = add i32 %x, 1 | %p = phi i32 [ 1, %entry ] ; here | ret i32 %p",
        "head of its block",
    )
}

fn landing_pads(here: &Workspace) -> Outcome {
    refuses(here, &format!("{INVOKE} ; here | a: | ret i32 0 | b: | ret i32 1"), "without a landingpad")?;
    refuses(here, &format!("br label %b | b: | {PAD} ; here | ret i32 1"), "other than by unwinding")?;
    refuses(
        here,
        &format!("br label %b | b: | %y = add i32 %x, 1 | {PAD} ; here | ret i32 %y"),
        "not the first",
    )
}

fn assembly_outputs(here: &Workspace) -> Outcome {
    let register = if cfg!(target_arch = "aarch64") { "x1" } else { "rcx" };
    let call =
        format!(r#"%r = call {{ i32, i32 }} asm sideeffect "nop", "={{{register}}},={{{register}}}"()"#);
    here.write("faulty.ll", format!("define void @faulty() {{ {call} ret void }}"))?;
    let message = Ran::of(here.command(SUBZERO).arg("faulty.ll"))?.expect_code(1)?.stderr;
    ensure_contains(
        &message,
        &format!("`faulty`: inline assembly has two outputs in the register `{register}`"),
    )
}
