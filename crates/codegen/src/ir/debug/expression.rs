//! LLVM's expressions, which are DWARF's with a word for each operator and argument, and their encoding.

use gimli::constants as dw;

use super::{Fragment, malformed};
use crate::support::{Leb128, Result};

pub const FRAGMENT: u64 = 0x1000;
pub const CONVERT: u64 = 0x1001;
pub const TAG_OFFSET: u64 = 0x1002;
pub const ENTRY_VALUE: u64 = 0x1003;
pub const IMPLICIT_POINTER: u64 = 0x1004;
pub const ARGUMENT: u64 = 0x1005;
pub const EXTRACT_SIGNED: u64 = 0x1006;
pub const EXTRACT_UNSIGNED: u64 = 0x1007;
pub const DEREFERENCE: u64 = dw::DW_OP_deref.0 as u64;
pub const STACK_VALUE: u64 = dw::DW_OP_stack_value.0 as u64;

/// More words than this describe no place that is worth its bytes.
pub const MAX_WORDS: usize = 256;

fn standard(operator: u64) -> Option<dw::DwOp> {
    operator.try_into().ok().map(dw::DwOp)
}

fn argument_count(operator: u64) -> usize {
    match (operator, standard(operator)) {
        (FRAGMENT | CONVERT | EXTRACT_SIGNED | EXTRACT_UNSIGNED, _) | (_, Some(dw::DW_OP_bregx)) => 2,
        (TAG_OFFSET | ENTRY_VALUE | ARGUMENT, _) => 1,
        (_, Some(dw::DW_OP_constu | dw::DW_OP_consts | dw::DW_OP_deref_size | dw::DW_OP_plus_uconst)) => 1,
        (_, Some(dw::DW_OP_regx)) => 1,
        (_, Some(operator)) => usize::from((dw::DW_OP_breg0.0..=dw::DW_OP_breg31.0).contains(&operator.0)),
        _ => 0,
    }
}

/// Each operator, followed by its arguments. The last may lack some.
pub fn operations(mut words: &[u64]) -> impl Iterator<Item = &[u64]> {
    std::iter::from_fn(move || words.split_off(..words.len().min(1 + argument_count(*words.first()?))))
}

/// Checks an expression, and takes off the fragment that may end it.
pub fn split_fragment(words: &[u64]) -> Result<(&[u64], Fragment)> {
    match operations(words).last() {
        Some(&[FRAGMENT, offset, bits]) => {
            let fragment =
                Fragment::new(offset, bits).ok_or_else(|| malformed("a fragment is empty or too large"))?;
            Ok((&words[..words.len() - 3], fragment))
        }
        Some([operator, arguments @ ..]) if arguments.len() < argument_count(*operator) => {
            Err(malformed("an operator of an expression lacks an argument"))
        }
        _ => Ok((words, Fragment::WHOLE)),
    }
}

/// Whether its operands must be extended with their sign or without, if the bits above them matter at all.
pub fn extension(words: &[u64]) -> Option<bool> {
    let mut sign = None;
    for operator in operations(words).filter_map(|operation| standard(operation[0])) {
        match operator {
            dw::DW_OP_shra
            | dw::DW_OP_div
            | dw::DW_OP_mod
            | dw::DW_OP_lt
            | dw::DW_OP_le
            | dw::DW_OP_gt
            | dw::DW_OP_ge => {
                return Some(true);
            }
            dw::DW_OP_plus
            | dw::DW_OP_plus_uconst
            | dw::DW_OP_minus
            | dw::DW_OP_mul
            | dw::DW_OP_and
            | dw::DW_OP_or
            | dw::DW_OP_xor => {}
            dw::DW_OP_not | dw::DW_OP_neg | dw::DW_OP_constu | dw::DW_OP_consts | dw::DW_OP_stack_value => {}
            _ => sign = Some(false),
        }
    }
    sign
}

/// Appends to a DWARF expression, whose stack holds numbers of `word_bits`.
pub struct Encoder<'a> {
    pub bytes: &'a mut Vec<u8>,
    pub word_bits: u32,
}

impl Encoder<'_> {
    #[inline]
    pub fn operator(&mut self, operator: dw::DwOp) {
        self.bytes.push(operator.0);
    }

    pub fn constant(&mut self, number: u64) {
        const LITERALS: u64 = 32;
        let signed = (number as i64) << (64 - self.word_bits) >> (64 - self.word_bits);
        if number < LITERALS {
            self.bytes.push(dw::DW_OP_lit0.0 + number as u8);
        } else if signed < 0 {
            self.operator(dw::DW_OP_consts);
            self.bytes.signed(signed);
        } else {
            self.operator(dw::DW_OP_constu);
            self.bytes.unsigned(signed as u64);
        }
    }

    pub fn add(&mut self, offset: i64) {
        if offset > 0 {
            self.operator(dw::DW_OP_plus_uconst);
            self.bytes.unsigned(offset as u64);
        } else if offset < 0 {
            self.constant(offset.unsigned_abs());
            self.operator(dw::DW_OP_minus);
        }
    }

    /// Extends the low `bits` of the top of the stack.
    pub fn extend(&mut self, bits: u32, is_signed: bool) {
        if bits >= self.word_bits {
            return;
        }
        if !is_signed {
            self.constant((1 << bits) - 1);
            return self.operator(dw::DW_OP_and);
        }
        for shift in [dw::DW_OP_shl, dw::DW_OP_shra] {
            self.constant((self.word_bits - bits).into());
            self.operator(shift);
        }
    }

    /// The short form of an operator for the first 32 registers, or else its long one.
    fn with_register(&mut self, [short, long]: [dw::DwOp; 2], register: u16) {
        if register < 32 {
            self.bytes.push(short.0 + register as u8);
        } else {
            self.operator(long);
            self.bytes.unsigned(register.into());
        }
    }

    #[inline]
    pub fn in_register(&mut self, register: u16) {
        self.with_register([dw::DW_OP_reg0, dw::DW_OP_regx], register);
    }

    #[inline]
    pub fn register_plus(&mut self, register: u16, offset: i64) {
        self.with_register([dw::DW_OP_breg0, dw::DW_OP_bregx], register);
        self.bytes.signed(offset);
    }

    /// Ends the place of `bits` of a variable.
    pub fn piece(&mut self, bits: u32) {
        if bits.is_multiple_of(8) {
            self.operator(dw::DW_OP_piece);
            self.bytes.unsigned((bits / 8).into());
        } else {
            self.operator(dw::DW_OP_bit_piece);
            self.bytes.unsigned(bits.into());
            self.bytes.push(0);
        }
    }

    /// Encodes one of [`operations`], unless that needs more than the stack.
    pub fn operation(&mut self, operation: &[u64]) -> Option<()> {
        let fits = |bits: u64| (1..=self.word_bits.into()).contains(&bits).then_some(bits as u32);
        match *operation {
            [TAG_OFFSET, _] => {}
            [CONVERT, bits, encoding] => {
                let is_signed =
                    [dw::DW_ATE_signed, dw::DW_ATE_signed_char].iter().any(|it| u64::from(it.0) == encoding);
                self.extend(fits(bits)?, is_signed);
            }
            [operator @ (EXTRACT_SIGNED | EXTRACT_UNSIGNED), offset, bits] => {
                fits(offset.checked_add(bits)?)?;
                let bits = fits(bits)?;
                self.constant(offset);
                self.operator(dw::DW_OP_shr);
                self.extend(bits, operator == EXTRACT_SIGNED);
            }
            [operator, argument] => match standard(operator)? {
                dw::DW_OP_constu | dw::DW_OP_consts => self.constant(argument),
                dw::DW_OP_plus_uconst => self.add(argument as i64),
                dw::DW_OP_deref_size => {
                    let bytes = fits(argument.checked_mul(8)?)? / 8;
                    self.bytes.extend([dw::DW_OP_deref_size.0, bytes as u8]);
                }
                _ => return None,
            },
            [operator] => {
                let operator = standard(operator)?;
                let ranges = [
                    [dw::DW_OP_deref; 2],
                    [dw::DW_OP_dup, dw::DW_OP_over],
                    [dw::DW_OP_swap, dw::DW_OP_plus],
                    [dw::DW_OP_shl, dw::DW_OP_xor],
                    [dw::DW_OP_eq, dw::DW_OP_ne],
                    [dw::DW_OP_lit0, dw::DW_OP_lit31],
                    [dw::DW_OP_push_object_address; 2],
                    [dw::DW_OP_stack_value; 2],
                ];
                ranges.iter().find(|[first, last]| (first.0..=last.0).contains(&operator.0))?;
                self.operator(operator);
            }
            _ => return None,
        }
        Some(())
    }
}
