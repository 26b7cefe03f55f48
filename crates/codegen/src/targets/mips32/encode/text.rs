//! The assembly text of an instruction, read back from its bits.

use super::super::opcodes::{Opcode, Role, Syntax};
use super::super::registers::NAMES;
use super::Link;
use crate::machine::{Code, Referent, Reloc};

/// The registers of an instruction, destination first.
pub(super) fn registers(opcode: Opcode, word: u32) -> Vec<String> {
    let fields = opcode.row().fields.into_iter().filter(|field| field.role != Role::Absent);
    fields.map(|field| format!("${}", NAMES[field.register(word).index()])).collect()
}

pub(super) fn list_operands(code: &mut Code, opcode: Opcode, operands: &[String]) {
    let suffix = if let Syntax::Suffix(suffix) = opcode.row().syntax { suffix } else { "" };
    code.line(format!("{} {}{suffix}", opcode.row().mnemonic, operands.join(", ")).trim_end());
}

#[cold]
pub(super) fn list(code: &mut Code, opcode: Opcode, word: u32, link: Option<Link>) {
    let mut operands = registers(opcode, word);
    let symbolic = link.and_then(|link| relocated(code, link));
    let (position, last) = (word >> 6 & 31, word >> 11 & 31);
    match opcode.row().syntax {
        Syntax::Registers | Syntax::Suffix(_) => operands.extend(symbolic),
        Syntax::Reversed => operands.reverse(),
        Syntax::Signed => operands.push(symbolic.unwrap_or_else(|| (word as i16).to_string())),
        Syntax::Unsigned => operands.push(symbolic.unwrap_or_else(|| format!("{:#x}", word as u16))),
        Syntax::Shift => operands.push(position.to_string()),
        Syntax::Code => operands.push(format!("$zero, $zero, {}", word >> 6)),
        Syntax::Extract => operands.push(format!("{position}, {}", last + 1)),
        Syntax::Insert => operands.push(format!("{position}, {}", last + 1 - position)),
        Syntax::Branch => operands.push(format!(".{:+}", 4 * (i32::from(word as i16) + 1))),
        Syntax::Memory => {
            let base = operands.pop().unwrap_or_default();
            operands.push(format!("{}({base})", symbolic.unwrap_or_else(|| (word as i16).to_string())));
        }
    }
    list_operands(code, opcode, &operands);
}

/// The operand that makes the assembler add `link`. A mere hint is a line of its own instead.
fn relocated(code: &mut Code, link: Link) -> Option<String> {
    let sum = match (link.referent, link.addend) {
        // Inline assembly makes offsets in the text differ from ours.
        (Referent::Start, offset) => code.label(offset as u32).to_string(),
        (referent, 0) => code.name(referent).to_string(),
        (referent, addend) => format!("{}{addend:+}", code.name(referent)),
    };
    let operator = match link.kind {
        Reloc::CallHint => {
            code.line(&format!(".reloc ., R_MIPS_JALR, {sum}"));
            return None;
        }
        Reloc::Call => return Some(sum),
        Reloc::High => "hi",
        Reloc::Low => "lo",
        Reloc::GotOrHigh => "got",
        Reloc::GotCall => "call16",
        Reloc::TlsIndex => "tlsgd",
        Reloc::TlsGot => "gottprel",
        Reloc::TlsOffsetHigh => "tprel_hi",
        Reloc::TlsOffset => "tprel_lo",
        other => unreachable!("no instruction has relocation {other:?}"),
    };
    Some(format!("%{operator}({sum})"))
}
