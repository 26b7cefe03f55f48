//! What expressions mean, a lane at a time, in integers without limits and floats in software.

use std::cmp::Ordering;

use num_bigint::{BigInt, BigUint, Sign};
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float as Soft, FloatConvert, Round};

use super::expression::{Expression, Float, Lanes, Operation, Output, Type};

/// Evaluates `body` with `F` as the software type for a format.
macro_rules! in_format {
    ($format:expr, $F:ident => $body:expr) => {
        in_format!($format, $F => $body; Half Half, Brain BFloat, Single Single, Double Double, Extended X87DoubleExtended, Quad Quad)
    };
    ($format:expr, $F:ident => $body:expr; $($name:ident $soft:ident),*) => {
        match $format {
            $(Float::$name => {
                type $F = $soft;
                $body
            })*
        }
    };
}

pub fn parse(format: Float, text: &str) -> BigUint {
    in_format!(format, F => text.parse::<F>().expect("a number").to_bits().into())
}

/// Every format fits in this one.
fn widen(format: Float, bits: &BigUint) -> Quad {
    let bits = u128::try_from(bits).expect("the bits of a float");
    in_format!(format, F => F::from_bits(bits).convert(&mut false).value)
}

fn narrow(format: Float, value: Quad) -> BigUint {
    in_format!(format, F => FloatConvert::<F>::convert(value, &mut false).value.to_bits().into())
}

pub fn is_nan(ty: Type, bits: &BigUint) -> bool {
    ty.float.is_some_and(|format| widen(format, bits).is_nan())
}

/// What buffer 0 holds afterwards, or `None` for undefined behaviour.
pub fn expected(root: &Expression, output: &Output, inputs: &[Vec<BigUint>]) -> Option<Lanes> {
    let result = evaluate(root, inputs)?;
    let Output::Masked(mask) = output else { return Some(result) };
    let lanes = evaluate(mask, inputs)?.into_iter().zip(result).zip(&inputs[0]);
    lanes.map(|((is_on, new), old)| Some(if is_on?.bit(0) { new } else { Some(old.clone()) })).collect()
}

fn evaluate(expression: &Expression, inputs: &[Vec<BigUint>]) -> Option<Lanes> {
    let Expression { operation, ty, operands } = expression;
    let values = operands.iter().map(|operand| evaluate(operand, inputs)).collect::<Option<Vec<_>>>()?;
    let (count, from) = (ty.count() as usize, operands.last().map_or(*ty, |operand| operand.ty));
    let buffer = |number: usize| inputs[number].iter().cloned().map(Some).collect::<Lanes>();
    let choose = |conditions: &Lanes, a: &Lanes, b: &Lanes| -> Lanes {
        let holds =
            |lane: usize| conditions[lane % conditions.len()].as_ref().map(|condition| condition.bit(0));
        (0..count).map(|lane| if holds(lane)? { a[lane].clone() } else { b[lane].clone() }).collect()
    };
    let index = |lanes: &Lanes| usize::try_from(lanes[0].as_ref()?).ok();
    Some(match operation {
        Operation::Input(number) | Operation::PeerInput(number) => buffer(*number),
        Operation::MaskedLoad(number) => choose(&values[0], &buffer(*number), &values[1]),
        Operation::Constant(lanes) => lanes.clone(),
        Operation::Select | Operation::Phi => choose(&values[0], &values[1], &values[2]),
        Operation::Member => values[0].clone(),
        Operation::Shuffle(mask) => {
            let both = values.concat();
            mask.iter().map(|&pick| both[pick? as usize].clone()).collect()
        }
        Operation::Extract => vec![values[0][index(&values[1])?].clone()],
        Operation::Insert => {
            let mut lanes = values[0].clone();
            lanes[index(&values[2])?] = values[1][0].clone();
            lanes
        }
        Operation::Reduce(name) => {
            let name = match *name {
                "fmin" => "minnum",
                "fmax" => "maxnum",
                "fminimum" | "fmaximum" => &name[1..],
                _ => name,
            };
            vec![values.concat().into_iter().reduce(|total, lane| arithmetic(name, *ty, &[total?, lane?]))?]
        }
        Operation::Cast("bitcast") => {
            // The bits of a NaN are not promised.
            let known = values[0]
                .iter()
                .map(|lane| lane.clone().filter(|bits| !is_nan(from, bits)))
                .collect::<Option<Vec<_>>>();
            let is_settled = |bits: &BigUint| !is_nan(*ty, bits);
            known.map_or(vec![None; count], |lanes| {
                ty.unpack(&from.pack(&lanes)).into_iter().map(|bits| Some(bits).filter(is_settled)).collect()
            })
        }
        _ => {
            let lanes = (0..count).map(|lane| {
                let operands = values.iter().map(|value| value[lane].clone()).collect::<Option<Vec<_>>>()?;
                lane_wise(operation, *ty, from, &operands)
            });
            let lanes: Lanes = lanes.collect();
            let divides = matches!(operation, Operation::Plain("udiv" | "sdiv" | "urem" | "srem"));
            (!divides || lanes.iter().all(Option::is_some)).then_some(lanes)?
        }
    })
}

fn signed(ty: Type, bits: &BigUint) -> BigInt {
    BigInt::from(bits.clone()) - (BigInt::from(bits.bit((ty.bits - 1).into())) << ty.bits)
}

fn number(ty: Type, bits: &BigUint, is_signed: bool) -> BigInt {
    if is_signed { signed(ty, bits) } else { bits.clone().into() }
}

fn wrap(ty: Type, number: BigInt) -> BigUint {
    (number & BigInt::from(ty.ones())).into_parts().1
}

fn saturate(ty: Type, number: BigInt, is_signed: bool) -> BigInt {
    let largest = BigInt::from(ty.ones() >> u32::from(is_signed));
    number.clamp(if is_signed { !&largest } else { BigInt::ZERO }, largest)
}

fn lane_wise(operation: &Operation, ty: Type, from: Type, operands: &[BigUint]) -> Option<BigUint> {
    let numbers = |name: &str| [0, 1].map(|index| number(from, &operands[index], name.starts_with('s')));
    match *operation {
        Operation::Intrinsic(name @ ("scmp" | "ucmp")) => {
            let [a, b] = numbers(name);
            Some(wrap(ty, (a.cmp(&b) as i8).into()))
        }
        Operation::Plain(name) | Operation::Intrinsic(name) => arithmetic(name, ty, operands),
        Operation::Overflow(name, member) => {
            let [a, b] = numbers(name);
            let exact = exact(&name[1..], a, b);
            Some(if member == 0 {
                wrap(ty, exact)
            } else {
                (saturate(from, exact.clone(), name.starts_with('s')) != exact).into()
            })
        }
        Operation::Compare(name) => Some(match from.float {
            Some(format) => {
                compare_floats(name, widen(format, &operands[0]).partial_cmp(&widen(format, &operands[1])))
                    .into()
            }
            None => {
                let [a, b] = numbers(name);
                holds(&name[name.len() - 2..], a.cmp(&b)).into()
            }
        }),
        Operation::Class(classes) => {
            let bits = u128::try_from(&operands[0]).ok()?;
            Some((classes >> in_format!(from.float?, F => class(F::from_bits(bits))) & 1).into())
        }
        Operation::Cast(name) => cast(name, ty, from, &operands[0]),
        _ => unreachable!("{operation:?} is not lane-wise"),
    }
}

fn holds(relation: &str, order: Ordering) -> bool {
    match relation {
        "eq" => order.is_eq(),
        "ne" => order.is_ne(),
        "gt" => order.is_gt(),
        "ge" => order.is_ge(),
        "lt" => order.is_lt(),
        _ => order.is_le(),
    }
}

fn compare_floats(name: &str, order: Option<Ordering>) -> bool {
    match (name, order) {
        ("false" | "true", _) => name == "true",
        (_, None) => name.starts_with('u'),
        ("ord" | "uno", _) => name == "ord",
        (_, Some(order)) => holds(&name[1..], order),
    }
}

/// The bit that `is.fpclass` has for a value.
fn class(value: impl Soft) -> u32 {
    let size = [value.is_zero(), value.is_denormal(), value.is_normal(), value.is_infinite()]
        .iter()
        .position(|&is| is);
    match size {
        None => u32::from(!value.is_signaling()),
        Some(size) if value.is_negative() => 5 - size as u32,
        Some(size) => 6 + size as u32,
    }
}

fn exact(name: &str, a: BigInt, b: BigInt) -> BigInt {
    match name {
        "add" => a + b,
        "sub" => a - b,
        "mul" => a * b,
        "and" => a & b,
        "or" => a | b,
        "xor" => a ^ b,
        "min" => a.min(b),
        "max" => a.max(b),
        "shl" => a << u32::try_from(b).expect("a count in range"),
        _ => unreachable!("no operation is named {name}"),
    }
}

fn arithmetic(name: &str, ty: Type, operands: &[BigUint]) -> Option<BigUint> {
    if let Some(format) = ty.float {
        let bits =
            [&operands[0], operands.last()?].map(|bits| u128::try_from(bits).expect("the bits of a float"));
        return in_format!(format, F => float_arithmetic(name, bits.map(F::from_bits)).map(|result| result.to_bits().into()));
    }
    let (a, b, width) = (&operands[0], &operands[1.min(operands.len() - 1)], u64::from(ty.bits));
    let is_signed = name.starts_with('s');
    let (x, y) = (number(ty, a, is_signed), number(ty, b, is_signed));
    let count = || u64::try_from(b).ok().filter(|&count| count < width);
    let moved =
        |place: &dyn Fn(u64) -> u64| (0..width).map(|bit| BigInt::from(a.bit(bit)) << place(bit)).sum();
    let result: BigInt = match name {
        "freeze" => x,
        "udiv" | "sdiv" | "urem" | "srem" => {
            let quotient = x
                .checked_div(&y)
                .filter(|quotient| saturate(ty, quotient.clone(), is_signed) == *quotient)?;
            if name.ends_with("div") { quotient } else { x - quotient * y }
        }
        "shl" => x << count()?,
        "lshr" => x >> count()?,
        "ashr" => signed(ty, a) >> count()?,
        "abs" => signed(ty, a).into_parts().1.into(),
        "ctlz" => (width - a.bits()).into(),
        "cttz" => a.trailing_zeros().unwrap_or(width).into(),
        "ctpop" => a.count_ones().into(),
        "bswap" => moved(&|bit| width - 8 - bit / 8 * 8 + bit % 8),
        "bitreverse" => moved(&|bit| width - 1 - bit),
        "fshl" | "fshr" => {
            let count = u64::try_from(&operands[2] % width).ok()?;
            (x << width | y) >> if name == "fshl" { width - count } else { count }
        }
        "smin" | "smax" | "umin" | "umax" => exact(&name[1..], x, y),
        "sshl.sat" | "ushl.sat" => saturate(ty, x << count()?, is_signed),
        _ if name.ends_with(".sat") => saturate(ty, exact(&name[1..4], x, y), is_signed),
        _ => exact(name, x, y),
    };
    Some(wrap(ty, result))
}

fn float_arithmetic<F: Soft>(name: &str, [a, b]: [F; 2]) -> Option<F> {
    let rounded = |round| a.round_to_integral(round).value;
    let are_opposite_zeros = a.is_zero() && b.is_zero() && a.is_negative() != b.is_negative();
    Some(match name {
        "fadd" => (a + b).value,
        "fsub" => (a - b).value,
        "fmul" => (a * b).value,
        "fdiv" => (a / b).value,
        "frem" => a.c_fmod(b).value,
        "fneg" => -a,
        "fabs" => a.abs(),
        "copysign" => (!b.is_nan()).then(|| a.copy_sign(b))?,
        "minnum" | "maxnum" if are_opposite_zeros => return None,
        "minnum" => a.min(b),
        "maxnum" => a.max(b),
        "minimum" => a.minimum(b),
        "maximum" => a.maximum(b),
        "floor" => rounded(Round::TowardNegative),
        "ceil" => rounded(Round::TowardPositive),
        "trunc" => rounded(Round::TowardZero),
        "rint" => rounded(Round::NearestTiesToEven),
        "round" => rounded(Round::NearestTiesToAway),
        _ => unreachable!("no operation is named {name}"),
    })
}

fn cast(name: &str, to: Type, from: Type, bits: &BigUint) -> Option<BigUint> {
    Some(match name {
        "trunc" | "zext" | "sext" => wrap(to, number(from, bits, name == "sext")),
        "fpext" | "fptrunc" => narrow(to.float?, widen(from.float?, bits)),
        "sitofp" | "uitofp" => parse(to.float?, &format!("{:#x}p0", number(from, bits, name == "sitofp"))),
        _ => {
            let (value, is_signed, saturates) =
                (widen(from.float?, bits), name.starts_with("fptosi"), name.ends_with(".sat"));
            let whole = whole_part(value, to.bits);
            let nearest = saturate(to, whole.clone(), is_signed);
            wrap(to, (saturates || nearest == whole && !value.is_nan()).then_some(nearest)?)
        }
    })
}

/// Rounds toward zero. An infinity gives something too large for `bits`, and a NaN gives 0.
fn whole_part(value: Quad, bits: u32) -> BigInt {
    let magnitude = if value.is_infinite() {
        BigUint::from(2u8) << bits
    } else if value.is_finite_non_zero() {
        let excess = (value.ilogb() - Quad::PRECISION as i32).max(0);
        BigUint::from(value.abs().scalbn(-excess).to_u128(128).value) << excess
    } else {
        BigUint::ZERO
    };
    BigInt::from_biguint(if value.is_negative() { Sign::Minus } else { Sign::Plus }, magnitude)
}
