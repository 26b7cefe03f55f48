//! The constraints and operand modifiers of inline assembly.

use super::AArch64;
use super::immediates;
use super::registers::{self, FILE, OFFSET_SCRATCH, SCRATCH, SP, number, v};
use crate::backend::AsmDialect;
use crate::ir::Type;
use crate::machine::{AsmConstraint, AsmOperand, Reg, Units};

macro_rules! flag_outputs {
    ($($cond:literal)*) => { [$((concat!("@cc", $cond), concat!("cset ${0:w}, ", $cond)),)*] };
}

const FLAG_OUTPUTS: [(&str, &str); 16] =
    flag_outputs!("eq" "ne" "hs" "cs" "lo" "cc" "mi" "pl" "vs" "vc" "hi" "ls" "ge" "lt" "gt" "le");

impl AsmDialect for AArch64 {
    const ASM_COMMENT: &str = "//";
    const ASM_TAKES_OFFSETS: bool = false;

    fn asm_constraint(&self, code: &str, ty: Type, _: usize) -> Option<AsmConstraint> {
        if let Some(name) = code.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
            if let Some(&(_, lines)) = FLAG_OUTPUTS.iter().find(|output| output.0 == name) {
                return Some(AsmConstraint::Flag(registers::class(ty), lines));
            }
            // A scratch register might not last from one operand's move to the next.
            let is_usable = |reg: &Reg| ![SCRATCH, OFFSET_SCRATCH, SP].contains(reg);
            return FILE.named(name).map(Reg::first).filter(is_usable).map(AsmConstraint::Fixed);
        }
        Some(match code {
            "r" => AsmConstraint::Class(registers::class(Type::int(ty.total_bits().min(64)))),
            "w" => AsmConstraint::Class(registers::class(Type::float(ty.total_bits()))),
            "x" => AsmConstraint::Class(registers::LOW_VECTORS),
            "Q" => AsmConstraint::Memory,
            "I" | "J" | "K" | "L" | "M" | "N" | "S" | "Y" | "Z" | "z" => AsmConstraint::Immediate,
            _ => return None,
        })
    }

    fn asm_admits(&self, code: &str, value: i64) -> bool {
        let is_logical = |ty| immediates::logical(value as u64, ty).is_some();
        let is_moved = |ty: Type| {
            let is_one_half =
                |bits: u64| bits & ty.mask() & !(0xffff << (bits.trailing_zeros() % 64 / 16 * 16)) == 0;
            is_logical(ty) || is_one_half(value as u64) || is_one_half(!value as u64)
        };
        match code {
            "I" => immediates::arithmetic(value as u64).is_some(),
            "J" => immediates::arithmetic(value.wrapping_neg() as u64).is_some(),
            "K" => is_logical(Type::I32),
            "L" => is_logical(Type::I64),
            "M" => is_moved(Type::I32),
            "N" => is_moved(Type::I64),
            "Y" | "Z" | "z" => value == 0,
            _ => true,
        }
    }

    fn asm_clobber(&self, name: &str) -> Option<Units> {
        let (family, rest) =
            name.split_at(name.find(|letter: char| letter.is_ascii_digit()).unwrap_or(name.len()));
        match family {
            // Other widths of the vector registers.
            "b" | "h" | "z" => FILE.named(&format!("v{rest}")),
            "wsp" => FILE.named("sp"),
            // Status, and the state of SVE and SME, which is never used.
            "nzcv" | "fpcr" | "fpmr" | "fpsr" | "ffr" | "p" | "pn" | "za" | "zt" => Some(0),
            _ => None,
        }
    }

    fn asm_operand(&self, operand: AsmOperand, modifier: Option<char>, _: bool) -> Option<String> {
        Some(match (operand, modifier) {
            (AsmOperand::Register { reg, .. }, _) if reg >= v(0) => {
                format!(
                    "{}{}",
                    modifier.map_or(Some('v'), |size| "bhsdq".contains(size).then_some(size))?,
                    number(reg)
                )
            }
            (AsmOperand::Register { reg, .. }, None | Some('x')) => format!("x{}", number(reg)),
            (AsmOperand::Register { reg, .. }, Some('w')) => format!("w{}", number(reg)),
            (AsmOperand::Register { next, .. }, Some('H')) if next != Reg::NONE => {
                format!("x{}", number(next))
            }
            (AsmOperand::Register { reg, .. }, Some('a'))
            | (AsmOperand::Memory { base: reg, offset: 0 }, None) => {
                if reg == SP {
                    "[sp]".to_owned()
                } else {
                    format!("[x{}]", number(reg))
                }
            }
            (AsmOperand::Integer(0), Some(width @ ('w' | 'x'))) => format!("{width}zr"),
            (AsmOperand::Integer(value), None | Some('w' | 'x')) => value.to_string(),
            (AsmOperand::Name { offset: 0 }, None) => "\0".to_owned(),
            (AsmOperand::Name { offset }, None) => format!("\0{offset:+}"),
            _ => return None,
        })
    }
}
