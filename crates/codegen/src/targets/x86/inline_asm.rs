//! The constraints, clobbers and operand modifiers of inline assembly, in both dialects.

use super::X86;
use super::features::Features;
use super::inst::{Prefix, Size};
use super::registers::{
    AX, BX, BYTE, CX, DI, DX, HIGH_BYTE, INT, INTEGER_NAMES, SI, SP, VECTOR, number, xmm,
};
use crate::backend::{AsmDialect, Target};
use crate::ir::Type;
use crate::machine::{AsmConstraint, AsmOperand, Class, Reg, Units};

macro_rules! flag_outputs {
    ($($cond:literal)*) => { &[$(($cond, concat!("set", $cond, " ${0:b}\nmovzbl ${0:b}, ${0:k}"))),*] };
}

/// The conditions of `=@cc` outputs, with the lines that compute each.
const FLAG_OUTPUTS: &[(&str, &str)] = flag_outputs! {
    "a" "ae" "b" "be" "c" "e" "g" "ge" "l" "le" "o" "p" "s" "z"
    "na" "nae" "nb" "nbe" "nc" "ne" "ng" "nge" "nl" "nle" "no" "np" "ns" "nz"
};

fn x87_depth(name: &str) -> Option<u8> {
    match name.strip_prefix("st")?.trim_matches(['(', ')']) {
        "" => Some(0),
        depth => depth.parse().ok().filter(|&depth| depth < 8),
    }
}

impl X86 {
    fn byte_class(&self) -> Class {
        if self.is_64 { INT } else { BYTE }
    }

    fn register_name(&self, reg: Reg, ty: Type, modifier: Option<char>) -> Option<String> {
        let index = usize::from(number(reg));
        if reg >= xmm(0) {
            let own = ['x', 'y', 'z'][usize::from(Prefix::of_bytes(ty.bytes()).length)];
            let width = [(None, own), (Some('x'), 'x'), (Some('t'), 'y'), (Some('g'), 'z')]
                .into_iter()
                .find(|row| row.0 == modifier)?
                .1;
            return Some(format!("{width}mm{index}"));
        }
        let size = match modifier {
            None => Size::exact(ty),
            Some('h') => return ["ah", "ch", "dh", "bh"].get(index).map(|&name| name.into()),
            Some('b') => Size::Byte,
            Some('w') => Size::Word,
            Some('k') => Size::Long,
            Some('q') => self.word(),
            Some(_) => return None,
        };
        Some(INTEGER_NAMES[size as usize][index].into())
    }
}

impl AsmDialect for X86 {
    const SPLICES_ASM: bool = true;

    fn asm_constraint(&self, code: &str, ty: Type, part: usize) -> Option<AsmConstraint> {
        let fixed = |reg: Reg| (part == 0).then_some(AsmConstraint::Fixed(reg));
        if let Some(name) = code.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
            if let Some(cond) = name.strip_prefix("@cc") {
                let lines = FLAG_OUTPUTS.iter().find(|known| known.0 == cond)?.1;
                return Some(AsmConstraint::Flag(self.byte_class(), lines));
            }
            if let Some(depth) = x87_depth(name) {
                return matches!(ty, Type::F32 | Type::F64 | Type::F80)
                    .then_some(AsmConstraint::Stacked(depth));
            }
            let is_usable = |&reg: &Reg| {
                reg != SP
                    && (reg < xmm(0) || reg < xmm(16) && self.has(Features::SSE))
                    && !(name.len() == 2 && name.ends_with('h'))
            };
            let name = &name.replace("zmm", "xmm");
            return self.registers().named(name).map(Reg::first).filter(is_usable).and_then(fixed);
        }
        let integers = if ty.total_bits() > 32 { self.class(Type::int(self.word().bits())) } else { INT };
        let class = match code.trim_start_matches('^') {
            "r" | "l" if ty.bits() <= 8 => self.byte_class(),
            "r" | "l" | "p" => integers,
            "q" if self.is_64 => integers,
            "q" | "Q" | "R" => {
                if self.is_64 {
                    HIGH_BYTE
                } else {
                    BYTE
                }
            }
            "x" | "v" | "Y" | "Yi" | "Yt" | "Y2" | "Yz" if !self.has(Features::SSE) => return None,
            "x" | "v" | "Y" | "Yi" | "Yt" | "Y2" if part == 0 && ty != Type::F80 => {
                if ty.is_int() {
                    VECTOR
                } else {
                    self.class(ty)
                }
            }
            "Yz" => return fixed(xmm(0)),
            "A" => return [AX, DX].get(part).copied().map(AsmConstraint::Fixed),
            "a" => return fixed(AX),
            "b" => return fixed(BX),
            "c" => return fixed(CX),
            "d" => return fixed(DX),
            "S" => return fixed(SI),
            "D" => return fixed(DI),
            "I" | "J" | "K" | "L" | "M" | "N" | "O" | "e" | "Z" => return Some(AsmConstraint::Immediate),
            _ => return None,
        };
        Some(AsmConstraint::Class(class))
    }

    fn asm_admits(&self, code: &str, value: i64) -> bool {
        match code {
            "I" => (0..32).contains(&value),
            "J" => (0..64).contains(&value),
            "K" => i8::try_from(value).is_ok(),
            "L" => matches!(value, 0xff | 0xffff | 0xffff_ffff),
            "M" => (0..4).contains(&value),
            "N" => u8::try_from(value).is_ok(),
            "O" => (0..128).contains(&value),
            "Z" => u32::try_from(value).is_ok(),
            _ => true,
        }
    }

    fn asm_clobber(&self, name: &str) -> Option<Units> {
        if let Some(index) =
            name.strip_prefix("zmm").or_else(|| name.strip_prefix("ymm")).or_else(|| name.strip_prefix("xmm"))
        {
            let named = |family| self.registers().named(&format!("{family}{index}"));
            return Some(named("xmm").or_else(|| named("zmm")).unwrap_or(0));
        }
        // The x87 stack is empty between operations, and the other registers are never used.
        let is_numbered =
            |family| name.strip_prefix(family).is_some_and(|rest: &str| rest.parse::<u8>().is_ok());
        let is_unused = ["dirflag", "df", "flags", "eflags", "rflags"].contains(&name)
            || ["fpsr", "fpsw", "fpcr", "fpcw", "mxcsr", "cs", "ds", "es", "fs", "gs", "ss"].contains(&name)
            || x87_depth(name).is_some()
            || name == "k0"
            || ["mm", "tmm"].into_iter().any(is_numbered);
        is_unused.then_some(0)
    }

    fn asm_operand(&self, operand: AsmOperand, modifier: Option<char>, is_intel: bool) -> Option<String> {
        let (percent, dollar) = if is_intel { ("", "") } else { ("%", "$") };
        let memory = |base: Reg, offset: i32| {
            let base = INTEGER_NAMES[self.word() as usize][usize::from(number(base))];
            if is_intel { format!("[{base}{offset:+}]") } else { format!("{offset}(%{base})") }
        };
        let resizes = matches!(modifier, None | Some('b' | 'h' | 'w' | 'k' | 'q'));
        Some(match (operand, modifier) {
            (AsmOperand::Register { reg, .. }, Some('a')) => memory(reg, 0),
            (AsmOperand::Register { reg, ty, .. }, Some('V')) => self.register_name(reg, ty, None)?,
            (AsmOperand::Register { reg, ty, .. }, Some('A')) => {
                format!("*{percent}{}", self.register_name(reg, ty, None)?)
            }
            (AsmOperand::Register { reg, ty, .. }, _) => {
                format!("{percent}{}", self.register_name(reg, ty, modifier)?)
            }
            (AsmOperand::Memory { base, offset }, Some('H')) => memory(base, offset + 8),
            (AsmOperand::Memory { base, offset }, _) if resizes || modifier == Some('P') => {
                memory(base, offset)
            }
            (AsmOperand::Stacked(depth), None) => format!("{percent}st({depth})"),
            (AsmOperand::Integer(value), Some('P' | 'a')) => value.to_string(),
            (AsmOperand::Integer(value), _) if resizes => format!("{dollar}{value}"),
            (AsmOperand::Name { offset: 0 }, Some('P')) => "\0".into(),
            (AsmOperand::Name { offset }, Some('a')) if self.is_64 && !is_intel => {
                format!("\0{offset:+}(%rip)")
            }
            (AsmOperand::Name { offset }, Some('P' | 'a')) => format!("\0{offset:+}"),
            (AsmOperand::Name { offset }, _) if resizes => {
                format!("{}\0{offset:+}", if is_intel { "offset " } else { dollar })
            }
            _ => return None,
        })
    }

    fn asm_context(is_intel: bool) -> [&'static str; 2] {
        if is_intel { [".intel_syntax noprefix", ".att_syntax"] } else { ["", ""] }
    }
}
