//! Every form of every instruction has the GNU assembler's bytes.

use std::collections::BTreeSet;

use object::{Object, ObjectSection};

use super::{assemble, peers};
use crate::{Machine, aarch64, x86};

/// Forms get random operands, so this assembler may refuse some statements. Each form must have one that both
/// take, and where both take one they must agree.
fn compare(machine: Machine, peer: &str, preamble: &str, forms: &[(String, Vec<String>)]) {
    const ROOM: usize = 16;
    let mut taken = Vec::new();
    for (form, statement) in
        forms.iter().flat_map(|(form, statements)| statements.iter().map(move |text| (form, text)))
    {
        if let Ok(mut object) = assemble(machine, format!("{preamble}\n{statement}")) {
            taken.push((form, statement, object.sections.remove(0).bytes));
        }
    }
    // Each statement has one line and a slot, whose last byte is the statement's length.
    let text = |taken: &[(&String, &String, Vec<u8>)]| {
        let lines = taken.iter().map(|row| format!("1: {}; 2: .org 1b+{ROOM}-1; .byte 2b-1b\n", row.1));
        format!("{preamble}\n{}", String::from_iter(lines))
    };
    if let Err(complaints) = peers::assemble(peer, &text(&taken)) {
        let errors = complaints.lines().filter(|line| line.contains("Error:") || line.contains("error:"));
        let lines: BTreeSet<usize> =
            errors.map(|line| line.split(':').nth(1).unwrap().parse().unwrap()).collect();
        // The GNU assembler also checks that operands make sense together, such as the registers of a gather.
        assert!(lines.len() < taken.len() / 25, "{complaints}");

        lines.iter().rev().for_each(|line| _ = taken.remove(line - 2));
    }
    let file = peers::assemble(peer, &text(&taken)).unwrap();
    let code = object::File::parse(&file[..]).unwrap().section_by_name(".text").unwrap().data().unwrap();
    assert_eq!(code.len(), taken.len() * ROOM);
    let mut faults = Vec::new();
    for ((_, statement, ours), slot) in taken.iter().zip(code.chunks(ROOM)) {
        let theirs = &slot[..slot[ROOM - 1].into()];
        if ours != theirs {
            faults.push(format!("{statement}: {ours:02x?}, not {theirs:02x?}"));
        }
    }
    let covered: BTreeSet<&String> = taken.iter().map(|row| row.0).collect();
    let missing = forms.iter().filter(|form| !covered.contains(&form.0));
    faults.extend(missing.map(|(form, statements)| format!("not tested: {form}, as in `{}`", statements[0])));
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults.join("\n"));
}

#[test]
fn x86_64_att() {
    compare(
        Machine::X86_64,
        peers::gnu(Machine::X86_64),
        "",
        &x86::samples::statements(Machine::X86_64, false),
    );
}

#[test]
fn x86_64_intel() {
    compare(
        Machine::X86_64,
        peers::gnu(Machine::X86_64),
        ".intel_syntax noprefix",
        &x86::samples::statements(Machine::X86_64, true),
    );
}

#[test]
fn x86_32_att() {
    compare(
        Machine::X86_32,
        peers::gnu(Machine::X86_32),
        "",
        &x86::samples::statements(Machine::X86_32, false),
    );
}

#[test]
fn x86_32_intel() {
    compare(
        Machine::X86_32,
        peers::gnu(Machine::X86_32),
        ".intel_syntax noprefix",
        &x86::samples::statements(Machine::X86_32, true),
    );
}

#[test]
fn aarch64() {
    compare(Machine::AArch64, peers::gnu(Machine::AArch64), "", &aarch64::samples::statements(false));
}

#[test]
fn aarch64_of_llvm() {
    compare(Machine::AArch64, peers::LLVM_AARCH64, "", &aarch64::samples::statements(true));
}
