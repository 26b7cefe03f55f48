//! Compares our encoding of a module's code with what the GNU assembler makes of our text.
//!
//! The two may differ in padding, in the size of branches, and in the numbers that relocations complete. So
//! they are compared instruction by instruction: the bytes of each, but for a branch the instruction that it
//! reaches, and for a relocated one its length and its operands without numbers.

use std::collections::BTreeMap;

use crate::support::{Outcome, Workspace, ensure};

/// The ways in which objdump shows an instruction that does nothing, besides those named `nop`.
const OTHER_NOPS: [&str; 5] = [
    "xchg %ax,%ax",
    "lea 0x0(%esi),%esi",
    "lea 0x0(%esi,%eiz,1),%esi",
    "lea %cs:0x0(%esi),%esi",
    "lea %cs:0x0(%esi,%eiz,1),%esi",
];

struct Instruction {
    offset: u64,
    bytes: String,
    /// With single spaces.
    text: String,
    is_relocated: bool,
}

pub fn compare(here: &Workspace, input: &str, flags: &[&str]) -> Outcome {
    // With a section for each function, one difference in size does not move all that follows.
    let flags = [flags, &["--function-sections"]].concat();
    here.translate(input, "ours.o", &flags)?;
    here.translate_through_text(input, "theirs.o", &flags)?;
    compare_objects(here, &format!("with {flags:?}"))
}

/// Compares `ours.o` with `theirs.o`, which were made as `how` says.
pub fn compare_objects(here: &Workspace, how: &str) -> Outcome {
    let (ours, theirs) = (disassemble(here, "ours.o")?, disassemble(here, "theirs.o")?);
    ensure!(
        !ours.is_empty() && ours.keys().eq(theirs.keys()),
        "ours.o and theirs.o have different sections of code"
    );

    for ((section, ours), theirs) in ours.iter().zip(theirs.values()) {
        for (our, their) in ours.iter().zip(theirs) {
            let agree = if our.is_relocated || their.is_relocated {
                our.bytes.len() == their.bytes.len() && our.outline() == their.outline()
            } else if let (Some(our_goal), Some(their_goal)) = (our.goal(ours), their.goal(theirs)) {
                our.bytes == their.bytes || our_goal == their_goal && our.outline() == their.outline()
            } else {
                our.bytes == their.bytes
            };
            ensure!(agree, "{how}, in {section}:\nours.o:   {}\ntheirs.o: {}", our.show(), their.show());
        }
        ensure!(ours.len() == theirs.len(), "{how}, {section} has different lengths in ours.o and theirs.o");
    }
    Ok(())
}

/// The instructions of each section of code, without padding.
fn disassemble(here: &Workspace, object: &str) -> Outcome<BTreeMap<String, Vec<Instruction>>> {
    let listing =
        here.tool("objdump", &["--disassemble", "--reloc", "--disassemble-zeroes", "--wide", object])?;
    let sections =
        listing.split("\nDisassembly of section ").skip(1).filter_map(|section| section.split_once(":\n"));
    let instructions = |lines: &str| {
        let all = lines.lines().filter_map(Instruction::parse);
        all.filter(|one| !one.is_nop()).flat_map(Instruction::split_data).collect()
    };
    Ok(sections.map(|(name, lines)| (name.to_owned(), instructions(lines))).collect())
}

impl Instruction {
    /// Reads `OFFSET: BYTES TEXT`, then any `OFFSET: R_TYPE SYMBOL`, all separated by tabs.
    fn parse(line: &str) -> Option<Self> {
        let (offset, rest) = line.split_once(":\t")?;
        let (bytes, rest) = rest.split_once('\t')?;
        let words =
            rest.split('\t').take_while(|field| !field.contains(": R_")).flat_map(str::split_whitespace);
        Some(Self {
            offset: u64::from_str_radix(offset.trim(), 16).ok()?,
            bytes: bytes.trim().to_owned(),
            text: words.collect::<Vec<_>>().join(" "),
            is_relocated: rest.contains(": R_"),
        })
    }

    /// Data as single bytes, because objdump groups them by the symbols nearby.
    fn split_data(self) -> Vec<Self> {
        if ![".word", ".short", ".byte"].iter().any(|directive| self.text.starts_with(directive)) {
            return vec![self];
        }
        let digits: Vec<char> = self.bytes.replace(' ', "").chars().collect();
        let byte = |(offset, pair): (u64, &[char])| Self {
            offset,
            bytes: pair.iter().collect(),
            text: ".byte".to_owned(),
            is_relocated: self.is_relocated,
        };
        (self.offset..).zip(digits.rchunks(2)).map(byte).collect()
    }

    fn is_nop(&self) -> bool {
        self.text.split(' ').any(|word| word.starts_with("nop"))
            || (OTHER_NOPS.contains(&self.text.as_str()) && !self.is_relocated)
    }

    /// The text before `ADDRESS <SYMBOL>`, and that address.
    fn split_address(&self) -> Option<(&str, u64)> {
        let (before, address) = self.text.split_once(" <")?.0.rsplit_once([' ', ','])?;
        Some((before, u64::from_str_radix(address, 16).ok()?))
    }

    /// The position in `section` of the instruction that this one branches or refers to.
    fn goal(&self, section: &[Self]) -> Option<usize> {
        self.split_address().map(|(_, address)| section.partition_point(|other| other.offset < address))
    }

    /// The mnemonic and registers.
    fn outline(&self) -> Vec<&str> {
        let text = self.split_address().map_or(self.text.as_str(), |(before, _)| before);
        let words = text.split(|letter: char| !letter.is_ascii_alphanumeric());
        words.filter(|word| word.starts_with(|letter: char| letter.is_ascii_alphabetic())).collect()
    }

    fn show(&self) -> String {
        format!("{:#x}: {}  {}", self.offset, self.bytes, self.text)
    }
}
