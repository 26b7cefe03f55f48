//! Which constants fit in an instruction, and the bits that they become there.

use crate::ir::Type;

/// For `add` and `sub`: 12 bits, which may be shifted left by 12.
#[inline]
pub fn arithmetic(value: u64) -> Option<u32> {
    const SHIFTED: u32 = 1 << 22;
    if value < 1 << 12 {
        Some((value as u32) << 10)
    } else {
        (value & !0xff_f000 == 0).then_some((value as u32 >> 12) << 10 | SHIFTED)
    }
}

/// For `and`, `orr` and `eor` on a register for `ty`: a rotated run of ones, repeated every 2 to 64 bits.
pub fn logical(value: u64, ty: Type) -> Option<u32> {
    let value = if ty == Type::I64 { value } else { u64::from(value as u32) * (1 << 32 | 1) };
    if value == 0 || value == u64::MAX {
        return None;
    }
    // Turn the start of a run to bit 0. The top bit is then clear, so the period is one run and one gap.
    let rotation = (value & value.wrapping_add(1)).trailing_zeros() % 64;
    let turned = value.rotate_right(rotation);
    let ones = turned.trailing_ones();
    let period = ones + turned.leading_zeros();
    // A period that maps the value onto itself divides 64, or the run and gap would be shorter.
    if value.rotate_right(period) != value {
        return None;
    }
    let length = (period.wrapping_neg() << 1 | (ones - 1)) & 0x3f;
    Some(u32::from(period == 64) << 22 | (rotation.wrapping_neg() % period) << 16 | length << 10)
}

/// The 64-bit pattern that the fields of a logical instruction stand for.
pub fn logical_value(word: u32) -> u64 {
    let (rotation, length) = (word >> 16 & 0x3f, word >> 10 & 0x3f);
    let period = 1 << ((word >> 22 & 1) << 6 | !length & 0x3f).ilog2();
    let run = (1u64 << (length % period + 1)) - 1;
    (0..64).step_by(period as usize).fold(0, |all, at| all | run << at).rotate_right(rotation)
}

/// The value of the 8 bits of `fmov`: a sign, an exponent from -3 to 4, and four bits of fraction.
pub fn float_value(bits: u32) -> f64 {
    let exponent = (bits >> 4 & 7) ^ 4;
    let magnitude = f64::from((16 + bits % 16) << exponent) / 128.0;
    if bits & 0x80 == 0 { magnitude } else { -magnitude }
}

/// The 8 bits of `fmov` for `value`.
pub fn float(value: f64) -> Option<u32> {
    let raw = value.to_bits();
    let bits = ((raw >> 63) << 7 | raw >> 48 & 0x7f) as u32;
    (float_value(bits) == value).then_some(bits)
}

/// The width of `mask`, if it is a run of ones from bit 0.
#[inline]
pub fn low_ones(mask: u64) -> Option<u32> {
    (mask != 0 && mask & mask.wrapping_add(1) == 0).then(|| mask.trailing_ones())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_logical_pattern_is_found_and_no_neighbour_is_mistaken_for_one() {
        let mut patterns = 0;
        for period in [2, 4, 8, 16, 32, 64] {
            for (ones, rotation) in (1..period).flat_map(|ones| (0..period).map(move |turn| (ones, turn))) {
                let bits = (0..64).filter(|bit| (bit + rotation) % period < ones);
                let value = bits.fold(0u64, |all, bit| all | 1 << bit);
                assert_eq!(logical(value, Type::I64).map(logical_value), Some(value));
                for near in (0..64).map(|bit| value ^ 1 << bit) {
                    assert!(logical(near, Type::I64).is_none_or(|bits| logical_value(bits) == near));
                }
                patterns += 1;
            }
        }
        assert_eq!(patterns, 5334);
    }

    #[test]
    fn floats_round_trip() {
        assert_eq!([0x70, 0x00, 0xc0, 0x3f].map(float_value), [1.0, 2.0, -0.125, 31.0]);
        assert!((0..256).all(|bits| float(float_value(bits)) == Some(bits)));
        assert_eq!([0.0, 0.1, 32.0, f64::NAN].map(float), [None; 4]);
    }
}
