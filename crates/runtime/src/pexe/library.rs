//! The IR that is linked in front of each pexe.

use std::fmt::Write;

use subzero_image::Machine;

use super::GATE;
use super::calls::{CALLS, ENTER_SYMBOL, GATE_SYMBOL, MAX_ARGUMENTS};

/// Confined code cannot call the host's routines, so it gets its own.
const MEMORY: &str = include_str!("library/memory.ll");
const ARM_ARITHMETIC: &str = include_str!("library/arm32.ll");
/// For an integer type `TYPE`.
const DIVISION: &str = include_str!("library/division.ll");

pub fn text(machine: Machine, is_confined: bool) -> String {
    let mut text = format!(
        "define void @{ENTER_SYMBOL}(i64 %both) nounwind {{
           %low = trunc i64 %both to i32
           %function = inttoptr i32 %low to ptr
           %high = lshr i64 %both, 32
           %argument = trunc i64 %high to i32
           call void %function(i32 %argument)
           call i32 @irt.returned()
           unreachable
         }}
         declare i64 @{GATE_SYMBOL}(i32, i32)\n"
    );
    let gate = if is_confined { format!("inttoptr (i32 {GATE} to ptr)") } else { format!("@{GATE_SYMBOL}") };
    for (number, &(_, name, signature)) in CALLS.iter().enumerate() {
        add_call(&mut text, number, name, signature, &gate).expect("a string takes all");
    }
    if is_confined {
        text += MEMORY;
    }
    if is_confined && machine == Machine::Arm32 {
        text.extend([ARM_ARITHMETIC, &DIVISION.replace("TYPE", "i32"), &DIVISION.replace("TYPE", "i64")]);
    }
    text
}

/// Each argument goes in the first bytes of eight, and the result comes in the low bits of an i64.
fn add_call(text: &mut String, number: usize, name: &str, signature: &str, gate: &str) -> std::fmt::Result {
    let types = Vec::from_iter(signature.bytes().map(|letter| match letter {
        b'i' => ("i32", "i32"),
        b'q' => ("i64", "i64"),
        b'f' => ("float", "i32"),
        _ => ("double", "i64"),
    }));
    let ((result, bits), parameters) = (types[0], types[1..].iter().map(|ty| ty.0).enumerate());
    let list =
        Vec::from_iter(parameters.clone().map(|(index, ty)| format!("{ty} %argument{index}"))).join(", ");
    writeln!(text, "define {result} @{name}({list}) nounwind {{\n%frame = alloca [{MAX_ARGUMENTS} x i64]")?;
    for (index, ty) in parameters {
        writeln!(text, "%place{index} = getelementptr i64, ptr %frame, i32 {index}")?;
        writeln!(text, "store {ty} %argument{index}, ptr %place{index}")?;
    }
    writeln!(
        text,
        "%address = ptrtoint ptr %frame to i32\n%wide = call i64 {gate}(i32 {number}, i32 %address)"
    )?;
    let narrow = if bits == "i64" { "bitcast" } else { "trunc" };
    writeln!(text, "%bits = {narrow} i64 %wide to {bits}\n%result = bitcast {bits} %bits to {result}")?;
    writeln!(text, "ret {result} %result\n}}")
}
