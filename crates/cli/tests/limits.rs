//! Small inputs that would expand hugely stay within 2 GB. The readers' own tests cover sizes and nesting.

use libtest_mimic::Trial;

use crate::support::{Outcome, Ran, SUBZERO, Workspace, cases, ensure_contains, on_host};

const ADDRESS_SPACE: &str = "--as=2000000000";

pub fn tests() -> Vec<Trial> {
    on_host(
        "limits",
        cases![
            growth_of_a_function,
            growth_of_a_module,
            growth_from_splats,
            width_of_a_lane,
            checker_on_phis_and_blocks
        ],
    )
}

/// Nothing uses the result, which keeps the later stages quick.
const WIDE_LOAD: &str = "load [60000 x i64], ptr %p\n";

fn translate_in_bounds(here: &Workspace, module: String, flags: &[&str]) -> Outcome<Ran> {
    here.write("wide.ll", module)?;
    Ran::of(here.command("prlimit").args([ADDRESS_SPACE, SUBZERO, "wide.ll", "-Om1"]).args(flags))
}

fn refusal(here: &Workspace, functions: usize, steps: &str) -> Outcome<String> {
    let function = |index| format!("define void @f{index}(ptr %p) {{\n{steps}  ret void\n}}\n");
    Ok(translate_in_bounds(here, (0..functions).map(function).collect(), &[])?.expect_code(1)?.stderr)
}

fn growth_of_a_function(here: &Workspace) -> Outcome {
    let message = refusal(here, 1, &WIDE_LOAD.repeat(1000))?;
    ensure_contains(&message, "`f0`")?;
    ensure_contains(&message, "expand to more than")
}

fn growth_of_a_module(here: &Workspace) -> Outcome {
    ensure_contains(&refusal(here, 1000, WIDE_LOAD)?, "expand to more than")
}

fn growth_from_splats(here: &Workspace) -> Outcome {
    let step = "%a = load <4096 x i128>, ptr %p\nxor <4096 x i128> %a, splat (i128 5)\n";
    ensure_contains(&refusal(here, 1000, step)?, "expand to more than")
}

fn width_of_a_lane(here: &Workspace) -> Outcome {
    let step =
        "%a = load <2 x i40000>, ptr %p\n%i = load i32, ptr %p\nextractelement <2 x i40000> %a, i32 %i\n";
    ensure_contains(&refusal(here, 1, step)?, "very large type <2 x i40000>")
}

/// Many phis of one argument, whose slots then live through many blocks.
fn checker_on_phis_and_blocks(here: &Workspace) -> Outcome {
    let ty = "[30000 x i32]";
    let phis = format!("br label %next\nnext:\n%all = phi {ty} [ zeroinitializer, %0 ]\n");
    let spin = |n| format!("br label %b{n}\nb{n}:\nbr i1 %c, label %b{n}, label %e{n}\ne{n}:\n");
    let blocks: String = (0..5000).map(spin).collect();
    let module = format!("define {ty} @f(i1 %c) {{\n{phis}{blocks}ret {ty} %all\n}}\n");
    translate_in_bounds(here, module, &["--check-allocation"])?.expect_code(0).map(drop)
}
