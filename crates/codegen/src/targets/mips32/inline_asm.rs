//! The constraints and operands of inline assembly, as GCC defines them.

use super::Mips32;
use super::registers::{DOUBLE, FLOATS, GP, INTEGER, INTEGERS, NAMES, SINGLE, T9, float};
use crate::backend::AsmDialect;
use crate::ir::Type;
use crate::machine::{AsmConstraint, AsmOperand, Reg, Units};

/// The register of a name such as `$2`, `$v0` or `$f4`.
fn register(name: &str) -> Option<Reg> {
    let name = name.strip_prefix('$')?;
    let number = name.parse().ok().filter(|&number| number < 32);
    number.or_else(|| NAMES.iter().position(|&known| known == name)).map(|unit| Reg(unit as u8))
}

impl AsmDialect for Mips32 {
    fn asm_constraint(&self, code: &str, ty: Type, part: usize) -> Option<AsmConstraint> {
        Some(match code {
            "r" | "d" | "y" => AsmConstraint::Class(INTEGER),
            "f" => AsmConstraint::Class(if ty.bits() == 64 { DOUBLE } else { SINGLE }),
            "c" if part == 0 => AsmConstraint::Fixed(T9),
            "I" | "J" | "K" | "L" | "M" | "N" | "O" | "P" => AsmConstraint::Immediate,
            "R" | "ZC" => AsmConstraint::Memory,
            _ => {
                let first = register(code.strip_prefix('{')?.strip_suffix('}')?)?;
                let reg = Reg(first.0.checked_add(u8::try_from(part).ok()?).filter(|&unit| unit < 64)?);
                return (reg.unit() & (INTEGERS | FLOATS) != 0).then_some(AsmConstraint::Fixed(reg));
            }
        })
    }

    fn asm_admits(&self, code: &str, value: i64) -> bool {
        match code {
            "I" => i16::try_from(value).is_ok(),
            "J" => value == 0,
            "K" => u16::try_from(value).is_ok(),
            "L" => value & 0xffff == 0,
            "M" => !["I", "K", "L"].iter().any(|other| self.asm_admits(other, value)),
            "N" => (-0xffff..0).contains(&value),
            "O" => (-0x4000..0x4000).contains(&value),
            "P" => (1..=0xffff).contains(&value),
            _ => true,
        }
    }

    fn asm_clobber(&self, name: &str) -> Option<Units> {
        if ["hi", "lo"].contains(&name) || name.starts_with("$fcc") {
            return Some(0);
        }
        let reg = register(name).filter(|&reg| reg != GP)?;
        Some(if reg >= float(0) { Reg(reg.0 & !1) } else { reg }.unit())
    }

    fn asm_operand(&self, operand: AsmOperand, modifier: Option<char>, _: bool) -> Option<String> {
        let name = |reg: Reg| format!("${}", NAMES[reg.index()]);
        Some(match (operand, modifier) {
            (AsmOperand::Register { reg, .. }, None | Some('z' | 'L')) => name(reg),
            (AsmOperand::Register { next, .. }, Some('D' | 'M')) if next != Reg::NONE => name(next),
            (AsmOperand::Memory { base, offset }, None | Some('L')) => format!("{offset}({})", name(base)),
            (AsmOperand::Memory { base, offset }, Some('D' | 'M')) => {
                format!("{}({})", offset + 4, name(base))
            }
            (AsmOperand::Integer(0), Some('z')) => "$zero".to_owned(),
            (AsmOperand::Integer(value), None | Some('z' | 'd')) => value.to_string(),
            (AsmOperand::Integer(value), Some('m')) => value.wrapping_sub(1).to_string(),
            (AsmOperand::Integer(value), Some('X')) => format!("{:#x}", value as u32),
            (AsmOperand::Integer(value), Some('x')) => format!("{:#x}", value as u16),
            (AsmOperand::Integer(value), Some('y')) if (value as u32).is_power_of_two() => {
                value.trailing_zeros().to_string()
            }
            (AsmOperand::Name { offset: 0 }, None) => "\0".to_owned(),
            (AsmOperand::Name { offset }, None) => format!("\0{offset:+}"),
            _ => return None,
        })
    }

    /// Templates are written for an assembler that fills delay slots and expands macros.
    fn asm_context(_: bool) -> [&'static str; 2] {
        [".set push\n.set at\n.set macro\n.set reorder", ".set pop"]
    }
}
