//! The constraints and operand modifiers of inline assembly.

use super::Arm32;
use super::encode::core;
use super::opcodes::{Field, Position};
use super::registers::{self, CORE, DOUBLE, IP, PC, SINGLE, SP, class};
use crate::backend::{AsmDialect, Target};
use crate::ir::Type;
use crate::machine::{AsmConstraint, AsmOperand, Reg, RegisterFile, Units};

/// The pairs for operands of 64 bits, which `ldrd` and `ldrexd` need. None holds a pointer to the frame.
const PAIRS: &[Reg] = &[Reg(2), Reg(0), Reg(4), Reg(8)];

fn named_register(file: &RegisterFile, name: &str, ty: Type, part: usize) -> Option<Reg> {
    let units = file.named(name)?;
    let class = &file.classes[if units & !(PC.unit() - 1) == 0 { CORE } else { class(ty) }.index()];
    let reg = Reg(Reg::first(units).0.checked_add(u8::try_from(part).ok()?.checked_mul(class.width)?)?);
    (reg.0 < 64 && class.members & reg.unit() != 0 && units.count_ones() == class.width.into()).then_some(reg)
}

impl AsmDialect for Arm32 {
    const ASM_COMMENT: &str = "@";
    const ASM_TAKES_OFFSETS: bool = false;
    const ASM_PAIRS: &[Reg] = PAIRS;

    fn asm_constraint(&self, code: &str, ty: Type, part: usize) -> Option<AsmConstraint> {
        let class = class(ty);
        match code {
            "r" | "l" => Some(AsmConstraint::Class(CORE)),
            "w" | "t" if class == CORE || class == SINGLE => {
                Some(AsmConstraint::Class(SINGLE)).filter(|_| part == 0)
            }
            "w" => Some(AsmConstraint::Class(class)),
            "t" => Some(AsmConstraint::Class(registers::low_class(ty))),
            "I" | "J" | "K" | "L" | "M" | "N" | "O" | "j" => Some(AsmConstraint::Immediate),
            "Q" | "Um" | "Un" | "Uq" | "Us" | "Ut" | "Uv" | "Uy" => Some(AsmConstraint::Memory),
            _ => named_register(self.registers(), code.strip_prefix('{')?.strip_suffix('}')?, ty, part)
                .map(AsmConstraint::Fixed),
        }
    }

    /// What is never allocated needs no care.
    fn asm_clobber(&self, name: &str) -> Option<Units> {
        ["apsr", "cpsr", "spsr", "fpscr", "vpr", core(IP), core(SP)].contains(&name).then_some(0)
    }

    fn asm_operand(&self, operand: AsmOperand, modifier: Option<char>, _: bool) -> Option<String> {
        Some(match (operand, modifier) {
            (AsmOperand::Register { reg, ty, next }, _) if class(ty) == CORE => match modifier {
                None | Some('Q') => core(reg).to_owned(),
                Some('R' | 'H') if next != Reg::NONE => core(next).to_owned(),
                Some('M') if next != Reg::NONE => format!("{{{}, {}}}", core(reg), core(next)),
                Some('a') => format!("[{}]", core(reg)),
                _ => return None,
            },
            (AsmOperand::Register { reg, ty, .. }, _) => {
                let (single, double, quad) =
                    (Field::S(Position::Vd), Field::D(Position::Vd), Field::Q(Position::Vd));
                match (class(ty), modifier) {
                    (SINGLE, None) => single.name(reg).to_string(),
                    (SINGLE, Some('y')) => format!("{}[{}]", double.name(reg), reg.0 & 1),
                    (SINGLE, _) => return None,
                    (DOUBLE, None | Some('P')) => double.name(reg).to_string(),
                    (DOUBLE, _) => return None,
                    (_, None | Some('q')) => quad.name(reg).to_string(),
                    (_, Some('e')) => double.name(reg).to_string(),
                    (_, Some('f')) => double.name(Reg(reg.0 + 2)).to_string(),
                    _ => return None,
                }
            }
            (AsmOperand::Memory { base, offset: 0 }, None | Some('A')) => format!("[{}]", core(base)),
            (AsmOperand::Memory { base, offset: 0 }, Some('m')) => core(base).to_owned(),
            (AsmOperand::Memory { base, offset }, None) => format!("[{}, #{offset}]", core(base)),
            (AsmOperand::Integer(value), None) => format!("#{value}"),
            (AsmOperand::Integer(value), Some('B')) => (!value).to_string(),
            (AsmOperand::Integer(value), Some('L')) => (value as u16).to_string(),
            (AsmOperand::Name { offset: 0 }, None) => "\0".to_owned(),
            (AsmOperand::Name { offset }, None) => format!("\0{offset:+}"),
            _ => return None,
        })
    }
}
