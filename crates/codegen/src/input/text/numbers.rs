//! The spellings of integers and floats.

use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert};

use super::lexer::decimal;
use crate::ir::Type;
use crate::ir::build::{Constants, Form};
use crate::support::Result;

/// So many fit in either radix.
const DIGITS_IN_A_WORD: usize = 15;

/// The constant of the integer type `ty` that `word` spells, if any. It is cut to the type's width.
#[inline]
pub fn integer(word: &[u8], ty: Type, pool: &mut Constants) -> Option<Result<Form>> {
    let (negative, digits) = word.strip_prefix(b"-").map_or((false, word), |digits| (true, digits));
    match decimal(digits) {
        Some(bits) if ty.bits() <= 64 => {
            Some(Ok(Form::Bits(if negative { bits.wrapping_neg() } else { bits } & ty.mask())))
        }
        _ => {
            let words = long_integer(digits, negative, ty.bits().div_ceil(64) as usize)?;
            Some(if let [bits] = words[..] {
                Ok(Form::Bits(bits & ty.mask()))
            } else {
                pool.wide(ty.bits(), &words)
            })
        }
    }
}

fn long_integer(word: &[u8], negative: bool, len: usize) -> Option<Vec<u64>> {
    let (radix, digits) = match word {
        [b'u' | b's', b'0', b'x', digits @ ..] if !negative => (16, digits),
        _ => (10, word),
    };
    let mut words = vec![0u64; len];
    digits.first()?;
    for digits in digits.chunks(DIGITS_IN_A_WORD) {
        let mut values = digits.iter().map(|&digit| char::from(digit).to_digit(radix));
        let mut carry = values.try_fold(0, |sum, value| Some(sum * u64::from(radix) + u64::from(value?)))?;
        let scale = u64::from(radix).pow(digits.len() as u32);
        for word in &mut words {
            (*word, carry) = word.carrying_mul(scale, carry);
        }
    }
    if negative {
        let mut borrow = false;
        for word in &mut words {
            (*word, borrow) = 0u64.borrowing_sub(*word, borrow);
        }
    }
    // In the signed hexadecimal form, the highest bit that is set is the sign.
    if let (b's', Some(top)) = (word[0], words.iter().rposition(|&word| word != 0)) {
        words[top] |= u64::MAX << words[top].ilog2();
        words[top + 1..].fill(u64::MAX);
    }
    Some(words)
}

/// The bits of the float of type `ty` that `word` spells exactly, if any.
pub fn float(word: &[u8], ty: Type) -> Option<u128> {
    let hex = |digits: &[u8], most: usize| {
        let is_plain = digits.len() <= most && digits.iter().all(u8::is_ascii_hexdigit);
        u128::from_str_radix(str::from_utf8(digits).ok().filter(|_| is_plain)?, 16).ok()
    };
    let double = match (word, ty) {
        ([b'0', b'x', b'H', digits @ ..], Type::F16) | ([b'0', b'x', b'R', digits @ ..], Type::BF16) => {
            return hex(digits, 4);
        }
        ([b'0', b'x', b'K', digits @ ..], Type::F80) if digits.len() == 20 => return hex(digits, 20),
        // The low half is written first.
        ([b'0', b'x', b'L', digits @ ..], Type::F128) if digits.len() == 32 => {
            return Some(hex(digits, 32)?.rotate_left(64));
        }
        ([b'0', b'x', digits @ ..], _) => hex(digits, 16)?,
        _ if word.contains(&b'.') => u128::from(str::from_utf8(word).ok()?.parse::<f64>().ok()?.to_bits()),
        _ => return None,
    };
    let double = Double::from_bits(double);
    match ty {
        Type::F16 => converted::<Half>(double),
        Type::BF16 => converted::<BFloat>(double),
        Type::F32 => converted::<Single>(double),
        Type::F80 => converted::<X87DoubleExtended>(double),
        Type::F128 => converted::<Quad>(double),
        _ => Some(double.to_bits()),
    }
}

fn converted<T: Float>(double: Double) -> Option<u128>
where
    Double: FloatConvert<T>,
{
    let mut loses = false;
    let bits = double.convert(&mut loses).value.to_bits();
    // Conversion makes a signalling NaN quiet, which its spelling must not.
    let quiet_bit = if double.is_signaling() { 1 << (T::PRECISION - 2) } else { 0 };
    (!loses).then_some(bits & !quiet_bit)
}
