//! The spellings of integers and floats.

use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert, Round, Status};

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

/// Calls a function that is generic over the format of the float type `$ty`.
macro_rules! in_format {
    ($ty:expr, $function:ident($($argument:expr),*)) => {
        match $ty {
            Type::F16 => $function::<Half>($($argument),*),
            Type::BF16 => $function::<BFloat>($($argument),*),
            Type::F32 => $function::<Single>($($argument),*),
            Type::F64 => $function::<Double>($($argument),*),
            Type::F80 => $function::<X87DoubleExtended>($($argument),*),
            _ => $function::<Quad>($($argument),*),
        }
    };
}

/// The bits of the float of type `ty` that `word` spells, if any. Decimals are rounded to that type.
pub fn float(word: &[u8], ty: Type) -> Option<u128> {
    let whole = |digits| hex(digits).filter(|bits| bits.unbounded_shr(ty.bits()) == 0);
    let part =
        |digits: &[u8]| if digits.is_empty() { Some(0) } else { hex(digits).filter(|_| digits.len() <= 16) };
    match (word, ty) {
        ([b'0', b'x', b'H', digits @ ..], Type::F16)
        | ([b'0', b'x', b'R', digits @ ..], Type::BF16)
        | ([b'f', b'0', b'x', digits @ ..], _) => whole(digits),
        ([b'0', b'x', b'K', digits @ ..], Type::F80) => {
            let (exponent, significand) = digits.split_at(digits.len().min(4));
            Some(hex(exponent)? << 64 | part(significand)?)
        }
        // The low half is written first, unless there are too few digits for it.
        ([b'0', b'x', b'L', digits @ ..], Type::F128) if !digits.is_empty() => {
            let (low, high) = digits.split_at_checked(16).unwrap_or((&[], digits));
            Some(part(high)? << 64 | part(low)?)
        }
        ([b'+' | b'-', b'q', b'n', b'a', b'n'], _) => nan(word, b"0x0", ty),
        (b"+inf" | b"-inf", _) => in_format!(ty, rounded(word)),
        _ if word.contains(&b'.') => match (ty, word.contains(&b'x')) {
            (Type::F64, false) => Some(str::from_utf8(word).ok()?.parse::<f64>().ok()?.to_bits().into()),
            _ => in_format!(ty, rounded(word)),
        },
        ([b'0', b'x', digits @ ..], _) => {
            let bits = hex(digits).filter(|bits| bits >> 64 == 0)?;
            if ty == Type::F64 { Some(bits) } else { in_format!(ty, converted(Double::from_bits(bits))) }
        }
        _ => None,
    }
}

/// The bits of a NaN, whose `name` has its sign and says whether it signals.
pub fn nan(name: &[u8], payload: &[u8], ty: Type) -> Option<u128> {
    fn bits<T: Float>(name: &[u8], payload: u128) -> u128 {
        let nan = if name[1] == b's' { T::snan(Some(payload)) } else { T::qnan(Some(payload)) };
        (if name[0] == b'-' { -nan } else { nan }).to_bits()
    }
    let payload = hex(payload.strip_prefix(b"0x")?)?;
    Some(in_format!(ty, bits(name, payload)))
}

fn hex(digits: &[u8]) -> Option<u128> {
    u128::from_str_radix(
        str::from_utf8(digits).ok().filter(|_| digits.iter().all(u8::is_ascii_hexdigit))?,
        16,
    )
    .ok()
}

/// An infinity, or a decimal or C's hexadecimal that does not overflow.
fn rounded<T: Float>(word: &[u8]) -> Option<u128> {
    /// Conversion takes quadratic time. This is more than any fp128 takes in full.
    const MOST_DIGITS: usize = 20_000;
    let text = str::from_utf8(word).ok().filter(|text| text.len() <= MOST_DIGITS)?;
    let parsed = T::from_str_r(text.strip_prefix('+').unwrap_or(text), Round::NearestTiesToEven).ok()?;
    (!parsed.status.contains(Status::OVERFLOW)).then(|| parsed.value.to_bits())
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
