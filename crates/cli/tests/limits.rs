//! Small inputs that would expand hugely are refused. The readers' own tests cover sizes and nesting.

use libtest_mimic::Trial;

use crate::support::{Outcome, Ran, SUBZERO, Workspace, cases, ensure_contains, on_host};

const ADDRESS_SPACE: &str = "--as=2000000000";

pub fn tests() -> Vec<Trial> {
    on_host("limits", cases![growth_of_a_function, growth_of_a_module])
}

/// Each step takes apart 60,000 members. Nothing uses the results, which keeps the later stages quick.
fn refusal(here: &Workspace, functions: usize, steps: usize) -> Outcome<String> {
    let steps = "  load [60000 x i64], ptr %p\n".repeat(steps);
    let function = |index| format!("define void @f{index}(ptr %p) {{\n{steps}  ret void\n}}\n");
    here.write("wide.ll", (0..functions).map(function).collect::<String>())?;
    let arguments = [ADDRESS_SPACE, SUBZERO, "wide.ll", "-Om1"];
    Ok(Ran::of(here.command("prlimit").args(arguments))?.expect_code(1)?.stderr)
}

fn growth_of_a_function(here: &Workspace) -> Outcome {
    let message = refusal(here, 1, 1000)?;
    ensure_contains(&message, "`f0`")?;
    ensure_contains(&message, "expand to more than")
}

fn growth_of_a_module(here: &Workspace) -> Outcome {
    ensure_contains(&refusal(here, 1000, 1)?, "expand to more than")
}
