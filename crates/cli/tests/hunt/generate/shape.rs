//! The types of variables, and their constants.

use std::fmt;

use fastrand::Rng;

use crate::differential::expression::{Float, Type};

const USUAL_WIDTHS: [u32; 6] = [8, 16, 32, 32, 64, 64];
const ODD_WIDTHS: [u32; 7] = [1, 24, 33, 48, 65, 128, 200];
const LANE_COUNTS: [u32; 9] = [1, 2, 2, 3, 4, 4, 5, 8, 16];
const MAX_VECTOR_BITS: u32 = 384;
const MAX_DEPTH: u32 = 2;

#[derive(Clone, PartialEq)]
pub enum Shape {
    Simple(Type),
    Struct(Vec<Shape>),
    /// Its members are all alike.
    Array(Vec<Shape>),
}

/// An integer type, more often a usual one.
pub fn integer(random: &mut Rng) -> Type {
    Type::int(match random.u8(..8) {
        0 => random.u32(1..130),
        1 | 2 => ODD_WIDTHS[random.usize(..ODD_WIDTHS.len())],
        _ => USUAL_WIDTHS[random.usize(..USUAL_WIDTHS.len())],
    })
}

impl Shape {
    pub fn draw(random: &mut Rng) -> Self {
        Self::draw_at(random, 0)
    }

    fn draw_at(random: &mut Rng, depth: u32) -> Self {
        let members = random.usize(1..4);
        let scalar = match random.u8(..10) {
            0 => Type::float(Float::Single),
            1 => Type::float(Float::Double),
            _ => integer(random),
        };
        match random.u8(..16) {
            0 | 1 if depth < MAX_DEPTH => {
                Self::Struct((0..members).map(|_| Self::draw_at(random, depth + 1)).collect())
            }
            2 if depth < MAX_DEPTH => Self::Array(vec![Self::draw_at(random, depth + 1); members]),
            3..=6 => {
                let lanes = LANE_COUNTS[random.usize(..LANE_COUNTS.len())];
                Self::Simple(scalar.with_lanes(lanes.min(MAX_VECTOR_BITS / scalar.bits)))
            }
            _ => Self::Simple(scalar),
        }
    }

    pub fn constant(&self, random: &mut Rng) -> String {
        let mut list = |members: &[Shape]| {
            let members = members.iter().map(|member| format!("{member} {}", member.constant(random)));
            members.collect::<Vec<_>>().join(", ")
        };
        match self {
            Self::Struct(members) => format!("{{ {} }}", list(members)),
            Self::Array(members) => format!("[{}]", list(members)),
            Self::Simple(ty) if ty.lanes != 0 => {
                let lane = Self::Simple(ty.scalar());
                let lanes = list(&vec![lane.clone(); ty.lanes as usize]);
                if random.bool() { format!("<{lanes}>") } else { splat(*ty, lane.constant(random)) }
            }
            Self::Simple(ty) if ty.float.is_some() => format!("{}.5", random.i8(..)),
            Self::Simple(ty) => {
                let bits = ty.bits.min(i128::BITS);
                let power = 1i128 << random.u32(..bits);
                let number = match random.u8(..7) {
                    0 => power,
                    1 => power.wrapping_sub(1),
                    2 => power.wrapping_neg(),
                    3 => random.i128(..),
                    4 => random.i16(..).into(),
                    _ => random.i8(-9..40).into(),
                };
                (number << (i128::BITS - bits) >> (i128::BITS - bits)).to_string()
            }
        }
    }
}

/// The constant with `number` in every lane.
pub fn splat(ty: Type, number: impl fmt::Display) -> String {
    if ty.lanes == 0 { number.to_string() } else { format!("splat ({} {number})", ty.scalar()) }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Simple(ty) => ty.fmt(f),
            Self::Struct(members) => {
                write!(f, "{{ {} }}", members.iter().map(Shape::to_string).collect::<Vec<_>>().join(", "))
            }
            Self::Array(members) => write!(f, "[{} x {}]", members.len(), members[0]),
        }
    }
}
