//! Cases in assembly for each rule, and comparisons with independent disassemblers.

mod files;
mod fixed_width;
mod x86_64;

use std::collections::HashMap;
use std::io::{Seek, Write};
use std::process::{Command, Output};

use object::{Object, ObjectSection, ObjectSymbol};

use crate::{Machine, Rule, validate};

const MACHINES: [Machine; 3] = [Machine::X86_64, Machine::Aarch64, Machine::Arm32];
const ADDRESS: u32 = 0x2_0000;

fn random() -> fastrand::Rng {
    fastrand::Rng::with_seed(std::env::var("SUBZERO_SEED").map_or(1, |seed| seed.parse().expect("a number")))
}

fn llvm_mc(machine: Machine, flags: &[&str], input: &str) -> Output {
    let target = match machine {
        Machine::X86_64 => ["-triple=x86_64-linux", "-mattr="],
        Machine::Aarch64 => {
            ["-triple=aarch64-linux", "-mattr=+v8.6a,+fullfp16,+fp16fml,+aes,+sha3,+sm4,+rand,+sve,+mte"]
        }
        Machine::Arm32 => ["-triple=armv7a-linux-gnueabihf", "-mattr=+neon,+vfp4,+hwdiv-arm,+mp"],
    };
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input.as_bytes()).and_then(|()| file.rewind()).unwrap();
    let output =
        Command::new("llvm-mc-22").args(target).args(flags).stdin(file).output().expect("llvm-mc-22 runs");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output
}

fn assemble(machine: Machine, text: &str) -> Vec<u8> {
    llvm_mc(machine, &["-filetype=obj"], text).stdout
}

struct Case {
    text: &'static str,
    code: Vec<u8>,
    /// The name of a rule, and the offset that breaks it.
    verdict: Option<(&'static str, usize)>,
}

/// Each line of a list is a case, under `[valid]` or the name of a rule. A `^` marks the instruction that breaks the
/// rule, unless that is the first.
fn cases(machine: Machine) -> Vec<Case> {
    let list = match machine {
        Machine::X86_64 => include_str!("x86_64.txt"),
        Machine::Aarch64 => include_str!("aarch64.txt"),
        Machine::Arm32 => include_str!("arm32.txt"),
    };
    let (mut source, mut heading, mut lines) = (String::new(), "", Vec::new());
    for line in list.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if let Some(name) = line.strip_prefix('[') {
            heading = name.trim_end_matches(']');
        } else {
            let text = line.replace('^', &format!("mark{}: ", lines.len())).replace(';', "\n");
            source += &format!(".section .text.{},\"ax\"\n{text}\n", lines.len());
            lines.push((heading, line));
        }
    }
    let object = assemble(machine, &source);
    let object = object::File::parse(&*object).unwrap();
    let marks: HashMap<_, _> =
        object.symbols().map(|symbol| (symbol.name().unwrap(), symbol.address())).collect();
    let sections = object.sections().filter(|section| section.name().unwrap().starts_with(".text."));
    let case = |(index, ((heading, text), section)): (usize, ((&'static str, _), object::Section))| {
        assert!(section.relocations().next().is_none(), "`{text}` needs a linker");
        let offset = marks.get(&*format!("mark{index}")).map_or(0, |&offset| offset as usize);
        Case {
            text,
            code: section.data().unwrap().into(),
            verdict: (heading != "valid").then_some((heading, offset)),
        }
    };
    lines.into_iter().zip(sections).enumerate().map(case).collect()
}

#[test]
fn each_case_gets_its_verdict() {
    let mut failures = Vec::new();
    let mut untested: Vec<_> = Rule::ALL.iter().map(|rule| rule.name()).collect();
    for machine in MACHINES {
        for Case { text, code, verdict } in cases(machine) {
            let found =
                validate(machine, &code, ADDRESS).err().map(|found| (found.rule.name(), found.offset));
            if found != verdict {
                failures.push(format!("{machine:?}: `{text}` gives {found:?}, not {verdict:?}"));
            }
            untested.retain(|name| verdict.is_none_or(|(tested, _)| tested != *name));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert_eq!(untested, ["placement", "writable-code", "relocation"], "`files` tests only these");
}

#[test]
fn code_lies_in_whole_bundles_inside_the_region() {
    for machine in MACHINES {
        let page = machine.trap().repeat(1024);
        let last_page = (machine.region_bytes() - 4096) as u32;
        let bundle = machine.bundle_bytes() as u32;
        assert_eq!(validate(machine, &page, last_page), Ok(()));
        assert_eq!(validate(machine, &[], 0), Ok(()));
        for address in [last_page + bundle, ADDRESS + bundle / 2] {
            assert_eq!(validate(machine, &page, address), Err(Rule::Placement.at(0)));
        }
    }
}
