//! Draws expressions, and inputs that favour the edges of their range.

use fastrand::Rng;
use num_bigint::BigUint;

use super::expression::{Case, Expression, Float, Operation, Output, Round, Type};
use super::reference;

const WIDTHS: [u32; 12] = [1, 4, 8, 16, 24, 32, 33, 64, 65, 100, 128, 256];
const SCALAR_WIDTHS: [u32; 9] = [2, 7, 17, 40, 48, 63, 96, 192, 575];
const LANE_COUNTS: [u32; 9] = [0, 1, 2, 3, 4, 7, 8, 16, 32];
/// For targets with wide registers.
const MORE_LANE_COUNTS: [u32; 3] = [6, 12, 64];
const MAX_TOTAL_BITS: u32 = 1024;
/// The shapes that real code has most get this many cases for each operation.
const COMMON_REPEATS: usize = 3;
const MAX_FILLED_LANES: u32 = 16;
const ROUNDS: usize = 12;
const MAX_BUFFERS: usize = 16;

pub const INT_PLAIN: &str = "add sub mul udiv sdiv urem srem and or xor shl lshr ashr freeze";
pub const INT_INTRINSICS: &str = "smin smax umin umax abs ctlz cttz ctpop bswap bitreverse fshl fshr \
    sadd.sat uadd.sat ssub.sat usub.sat sshl.sat ushl.sat";
pub const OVERFLOWS: &str = "sadd uadd ssub usub smul umul";
pub const INT_CONDITIONS: &str = "eq ne ugt uge ult ule sgt sge slt sle";
pub const INT_REDUCTIONS: &str = "add mul and or xor smin smax umin umax";
const FLOAT_PLAIN: &str = "fadd fsub fmul fdiv frem fneg";
const FLOAT_INTRINSICS: &str = "fabs copysign minnum maxnum minimum maximum floor ceil trunc rint round";
pub const FLOAT_CONDITIONS: &str = "false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true";
const FLOAT_REDUCTIONS: &str = "fadd fmul fmin fmax fminimum fmaximum";

/// What a case is about. Its type is that of the first operand, or for casts and shuffles that of the result.
#[derive(Clone, Copy)]
pub enum Root {
    Plain(&'static str),
    Intrinsic(&'static str),
    Overflow(&'static str),
    Compare(&'static str),
    Order(&'static str),
    Cast(&'static str),
    Reduce(&'static str),
    Class,
    Select,
    Phi,
    Member,
    /// A value from LLVM's code and back to it.
    Peer,
    Shuffle,
    Extract,
    Insert,
    /// Insertions into every lane.
    Fill,
    MaskedLoad,
    MaskedStore,
    Rotate,
    /// A truncation after a clamp to the range of the result.
    Saturate,
    /// A truncation of the high half of a product of extensions.
    HighProduct,
    /// A truncation of the rounded mean of extensions.
    Average,
    /// A product of extensions.
    LongProduct,
}

fn roots(ty: Type) -> Vec<Root> {
    let named = |names: &'static str, root: fn(&'static str) -> Root| names.split_whitespace().map(root);
    let mut roots = vec![
        Root::Select,
        Root::Select,
        Root::Phi,
        Root::Member,
        Root::Cast("bitcast"),
        Root::Cast("bitcast"),
    ];
    roots.extend(suits_peer(ty).then_some(Root::Peer));
    if ty.float.is_some() {
        roots.extend(named(FLOAT_PLAIN, Root::Plain).chain(named(FLOAT_INTRINSICS, Root::Intrinsic)));
        roots.extend(
            named(FLOAT_CONDITIONS, Root::Compare)
                .chain(named("fpext fptrunc sitofp uitofp sitofp uitofp", Root::Cast)),
        );
        roots.push(Root::Class);
    } else {
        roots.extend(named(INT_PLAIN, Root::Plain).chain(named(INT_INTRINSICS, Root::Intrinsic)));
        roots.extend(named(OVERFLOWS, Root::Overflow).chain(named(INT_CONDITIONS, Root::Compare)));
        roots
            .extend(named("trunc zext sext trunc zext sext fptosi fptoui fptosi.sat fptoui.sat", Root::Cast));
        roots.extend(named("scmp ucmp", Root::Order).chain([
            Root::Rotate,
            Root::Saturate,
            Root::HighProduct,
            Root::Average,
            Root::LongProduct,
        ]));
        roots.retain(|root| !matches!(root, Root::Intrinsic("bswap")) || ty.bits.is_multiple_of(16));
    }
    if ty.lanes != 0 {
        roots.extend(named(if ty.float.is_some() { FLOAT_REDUCTIONS } else { INT_REDUCTIONS }, Root::Reduce));
        roots.extend([Root::Shuffle; 6].into_iter().chain([Root::Extract, Root::Insert]));
        roots.extend((ty.lanes <= MAX_FILLED_LANES).then_some(Root::Fill));
        if ty.bits.is_multiple_of(8) && ty.bits.is_power_of_two() {
            roots.extend([Root::MaskedLoad, Root::MaskedStore]);
        }
    }
    roots
}

fn shapes(floats: &[Float]) -> impl Iterator<Item = Type> {
    let scalars = WIDTHS.into_iter().map(Type::int).chain(floats.iter().copied().map(Type::float));
    let shaped = scalars.flat_map(|scalar| LANE_COUNTS.map(|lanes| scalar.with_lanes(lanes)));
    let is_useful =
        |ty: &Type| ty.total_bits() <= MAX_TOTAL_BITS && (ty.lanes == 0 || ty.float != Some(Float::Extended));
    shaped.filter(is_useful).chain(SCALAR_WIDTHS.map(Type::int))
}

/// Every operation on every shape; or, if `is_wide`, on floats and on the vectors that registers hold.
pub fn topics(floats: &[Float], is_wide: bool) -> Vec<(Root, Type)> {
    let repeats = |ty: Type| {
        let is_common_lane =
            ty.bits.is_power_of_two() && (8..=64).contains(&ty.bits) && ty.float.is_none_or(|_| ty.bits > 16);
        let is_common =
            ty.lanes == 0 && ty.bits >= 64 || is_common_lane && ty.lanes > 1 && ty.lanes.is_power_of_two();
        if is_common { COMMON_REPEATS } else { 1 }
    };
    let lanes = shapes(floats).filter(|ty| is_wide && ty.lanes == 2);
    let more = lanes.flat_map(|ty| MORE_LANE_COUNTS.map(|lanes| ty.with_lanes(lanes)));
    let is_held =
        |ty: &Type| if ty.lanes == 0 { ty.float.is_some() } else { [1, 8, 16, 32, 64].contains(&ty.bits) };
    (shapes(floats).chain(more.filter(|ty| ty.total_bits() <= MAX_TOTAL_BITS)))
        .filter(|ty| !is_wide || is_held(ty))
        .flat_map(|ty| roots(ty).repeat(repeats(ty)).into_iter().map(move |root| (root, ty)))
        .collect()
}

/// A case for each topic that has one: there is no extension to i1, say.
pub fn cases(
    topics: impl IntoIterator<Item = (Root, Type)>,
    floats: &[Float],
    random: &mut Rng,
) -> Vec<Case> {
    let case = |(root, ty)| Generator { random, floats, buffers: vec![(ty, Range::Any)] }.case(root, ty);
    topics.into_iter().filter_map(case).collect()
}

/// Which values an operand takes.
#[derive(Clone, Copy, PartialEq)]
enum Range {
    Any,
    NonZero,
    Below(u32),
}

struct Generator<'a> {
    random: &'a mut Rng,
    floats: &'a [Float],
    buffers: Vec<(Type, Range)>,
}

fn apply(operation: Operation, ty: Type, operands: impl IntoIterator<Item = Expression>) -> Expression {
    Expression { operation, ty, operands: operands.into_iter().collect() }
}

fn splat_constant(ty: Type, bits: BigUint) -> Expression {
    apply(Operation::Constant(vec![Some(bits); ty.count() as usize]), ty, [])
}

/// Whether LLVM passes a `ty` in one settled way, and stores it right, on every target.
fn suits_peer(ty: Type) -> bool {
    ty.float.is_none_or(|_| ty.bits == 32 || ty.bits == 64)
        && (ty.lanes == 0 || ty.bits.is_power_of_two() && ty.bits != 4)
}

impl Generator<'_> {
    fn one_in(&mut self, count: u32) -> bool {
        self.random.u32(..count) == 0
    }

    fn case(mut self, root: Root, ty: Type) -> Option<Case> {
        let depth = self.random.u32(..3);
        let expression = self.expression(root, ty, depth)?;
        self.buffers[0].0 = expression.ty;
        let output = match root {
            Root::MaskedStore => Output::Masked(self.operand(ty.with_int(1), Range::Any, 0)),
            Root::Peer => Output::Peer,
            _ if suits_peer(expression.ty) && self.one_in(12) => Output::Peer,
            _ => Output::Store,
        };
        let buffers = self.buffers.clone();
        // Rounds with undefined behaviour are drawn again.
        let draws = (0..4 * ROUNDS).filter_map(|_| {
            let mut inputs: Vec<Vec<BigUint>> = Vec::new();
            for &(ty, range) in &buffers {
                let twin = inputs.last().filter(|_| buffers[inputs.len() - 1] == (ty, range)).cloned();
                inputs.push(self.lanes(ty, range, twin.as_deref()));
            }
            Some(Round { expected: reference::expected(&expression, &output, &inputs)?, inputs })
        });
        let rounds: Vec<_> = draws.take(ROUNDS).collect();
        let (is_aligned, buffers) =
            (self.random.bool(), buffers.iter().map(|&(ty, _)| ty).collect::<Vec<_>>());
        (!rounds.is_empty() && buffers.len() <= MAX_BUFFERS).then_some(Case {
            root: expression,
            output,
            buffers,
            is_aligned,
            rounds,
        })
    }

    /// Some lanes equal those of `twin`, or differ in one bit, which chance would rarely give.
    fn lanes(&mut self, ty: Type, range: Range, twin: Option<&[BigUint]>) -> Vec<BigUint> {
        let mut lanes: Vec<_> = (0..ty.count()).map(|_| self.value(ty, range)).collect();
        if self.one_in(6) {
            lanes = vec![lanes[0].clone(); lanes.len()];
        }
        for (lane, other) in lanes.iter_mut().zip(twin.unwrap_or_default()) {
            if self.one_in(5) {
                let is_flipped = ty.float.is_none() && range == Range::Any && self.random.bool();
                *lane = other ^ BigUint::from(is_flipped) << self.random.u32(..ty.bits);
            }
        }
        lanes
    }

    fn value(&mut self, ty: Type, range: Range) -> BigUint {
        let one = BigUint::from(1u8);
        let noise =
            BigUint::new((0..ty.bits.div_ceil(32)).map(|_| self.random.u32(..)).collect()) & ty.ones();
        if let Some(float) = ty.float {
            return self.float_value(float, &noise);
        }
        let bit = self.random.u32(..ty.bits);
        let bit = if self.random.bool() { (bit | 7).min(ty.bits - 1) } else { bit };
        let value = match self.random.u32(..10) {
            0 => BigUint::from(self.random.u8(..3)),
            1 => &one << (ty.bits - 1),
            2 => &one << bit,
            3 => (&one << (bit + 1)) - &one,
            4..=6 => &noise >> bit,
            _ => noise.clone(),
        };
        let value = if self.one_in(3) { value ^ ty.ones() } else { value } & ty.ones();
        match range {
            Range::Any => value,
            Range::NonZero => value.max(one),
            Range::Below(limit) => (if self.random.bool() { value } else { noise }) % limit,
        }
    }

    fn float_value(&mut self, float: Float, noise: &BigUint) -> BigUint {
        const SPECIAL: [&str; 12] =
            ["0", "0", "1", "0.5", "1.5", "2.5", "inf", "nan", "1e-7", "1e-40", "1e-310", "1e38"];
        let sign = if self.one_in(3) { "-" } else { "" };
        let limit = self.random.choice([8, 8, 33, 66, 260]).unwrap_or_default();
        let exponent: u32 = self.random.choice([7, 8, 15, 16, 31, 32, 63, 64, 127, 128]).unwrap_or_default();
        let magnitude = match self.random.u32(..8) {
            0 | 1 => SPECIAL[self.random.usize(..SPECIAL.len())].to_string(),
            2 => format!("0x1p{exponent}"),
            3 => ((BigUint::from(1u8) << exponent) - 1u8).to_string(),
            _ => format!("0x1.{noise:x}p{}", self.random.i32(-2..limit)),
        };
        reference::parse(float, &format!("{sign}{magnitude}"))
    }

    fn buffer(&mut self, ty: Type, range: Range) -> usize {
        self.buffers.push((ty, range));
        self.buffers.len() - 1
    }

    fn input(&mut self, ty: Type, range: Range) -> Expression {
        let buffer = self.buffer(ty, range);
        let is_from_peer = suits_peer(ty) && self.one_in(25);
        apply(if is_from_peer { Operation::PeerInput(buffer) } else { Operation::Input(buffer) }, ty, [])
    }

    fn operand(&mut self, ty: Type, range: Range, depth: u32) -> Expression {
        let constant_share = if range == Range::Any { 2 } else { 6 };
        match self.random.u32(..16) {
            draw if draw < constant_share && self.one_in(3) => {
                let lanes = (0..ty.count()).map(|_| {
                    Some(self.value(ty, range))
                        .filter(|_| range != Range::Any || ty.lanes < 2 || !self.one_in(12))
                });
                apply(Operation::Constant(lanes.collect()), ty, [])
            }
            draw if draw < constant_share => splat_constant(ty, self.value(ty, range)),
            6 if ty.lanes != 0 => {
                let (rest, first) = (
                    apply(Operation::Constant(vec![None; ty.count() as usize]), ty, []),
                    splat_constant(Type::int(32), BigUint::ZERO),
                );
                let vector =
                    apply(Operation::Insert, ty, [rest.clone(), self.input(ty.scalar(), range), first]);
                apply(Operation::Shuffle(vec![Some(0); ty.count() as usize]), ty, [vector, rest])
            }
            9.. if depth > 0 && !matches!(range, Range::Below(_)) => {
                self.inner(ty, depth - 1).unwrap_or_else(|| self.input(ty, range))
            }
            _ => self.input(ty, range),
        }
    }

    /// Some operation that gives a `ty`.
    fn inner(&mut self, ty: Type, depth: u32) -> Option<Expression> {
        if ty.bits == 1 && !self.one_in(4) {
            let compared = self.shape(|other| other.lanes == ty.lanes)?;
            let conditions = roots(compared).into_iter().filter(|root| matches!(root, Root::Compare(_)));
            let root = self.random.choice(conditions.collect::<Vec<_>>())?;
            return self.expression(root, compared, depth);
        }
        let mut choices = roots(ty);
        choices.retain(|root| {
            !matches!(
                root,
                Root::Compare(_)
                    | Root::Order(_)
                    | Root::Overflow(_)
                    | Root::Reduce(_)
                    | Root::Class
                    | Root::Extract
            )
        });
        if ty.float.is_none() && self.random.bool() {
            choices = vec![
                Root::Cast("zext"),
                Root::Cast("sext"),
                Root::Cast("zext"),
                Root::Cast("sext"),
                Root::Plain("and"),
                Root::Plain("lshr"),
                Root::Plain("ashr"),
            ];
        }
        let root = self.random.choice(choices)?;
        self.expression(root, ty, depth)
    }

    /// One of the shapes that pass `test`, more often one with ordinary lanes.
    fn shape(&mut self, test: impl Fn(Type) -> bool) -> Option<Type> {
        let is_ordinary =
            |ty: &Type| matches!(ty.bits, 32 | 64) || ty.float.is_none() && matches!(ty.bits, 8 | 16);
        let all = || shapes(self.floats).filter(|&ty| test(ty));
        let choices: Vec<_> = all().chain((0..3).flat_map(|_| all().filter(is_ordinary))).collect();
        self.random.choice(choices)
    }

    fn expression(&mut self, root: Root, ty: Type, depth: u32) -> Option<Expression> {
        let any = |this: &mut Self, ty| this.operand(ty, Range::Any, depth);
        let boolean = ty.with_int(1);
        Some(match root {
            Root::Plain(name) => apply(Operation::Plain(name), ty, self.operands_of(name, ty, depth)),
            Root::Intrinsic(name) => apply(Operation::Intrinsic(name), ty, self.operands_of(name, ty, depth)),
            Root::Overflow(name) => {
                let member = u32::from(!self.one_in(4));
                apply(
                    Operation::Overflow(name, member),
                    [ty, boolean][member as usize],
                    [any(self, ty), any(self, ty)],
                )
            }
            Root::Compare(name) => apply(Operation::Compare(name), boolean, [any(self, ty), any(self, ty)]),
            Root::Order(name) => {
                let result = ty.with_int(self.random.choice([2, 8, 32, 128])?);
                apply(Operation::Intrinsic(name), result, [any(self, ty), any(self, ty)])
            }
            Root::Cast(name) => {
                let from = self.shape(|from| converts(name, from, ty))?;
                let is_filled = (1..=MAX_FILLED_LANES).contains(&from.lanes) && self.one_in(8);
                apply(
                    Operation::Cast(name),
                    ty,
                    [if is_filled { self.expression(Root::Fill, from, 0)? } else { any(self, from) }],
                )
            }
            Root::Reduce(name) => {
                let start = matches!(name, "fadd" | "fmul").then(|| any(self, ty.scalar()));
                apply(Operation::Reduce(name), ty.scalar(), start.into_iter().chain([any(self, ty)]))
            }
            Root::Class => {
                apply(Operation::Class(self.random.u32(..1024)), boolean, [self.input(ty, Range::Any)])
            }
            Root::Select => {
                let condition = if self.one_in(4) { boolean.scalar() } else { boolean };
                apply(Operation::Select, ty, [any(self, condition), any(self, ty), any(self, ty)])
            }
            Root::Phi => apply(
                Operation::Phi,
                ty,
                [self.input(Type::int(1), Range::Any), any(self, ty), any(self, ty)],
            ),
            Root::Peer => apply(Operation::PeerInput(self.buffer(ty, Range::Any)), ty, []),
            Root::Member => apply(Operation::Member, ty, [any(self, ty)]),
            Root::Shuffle => {
                let from = if self.random.bool() {
                    ty
                } else {
                    self.shape(|from| from.lanes != 0 && from.scalar() == ty.scalar())?
                };
                apply(
                    Operation::Shuffle(self.shuffle_mask(ty.lanes, from.lanes)),
                    ty,
                    [any(self, from), any(self, from)],
                )
            }
            Root::Extract => apply(Operation::Extract, ty.scalar(), [any(self, ty), self.lane_index(ty)]),
            Root::Insert => {
                apply(Operation::Insert, ty, [any(self, ty), any(self, ty.scalar()), self.lane_index(ty)])
            }
            Root::Fill => {
                let scalars = [(); 5].map(|()| self.operand(ty.scalar(), Range::Any, 0));
                let mut order: Vec<_> = (0..ty.lanes).collect();
                if self.one_in(3) {
                    self.random.shuffle(&mut order);
                }
                order.into_iter().fold(
                    apply(Operation::Constant(vec![None; ty.count() as usize]), ty, []),
                    |vector, lane| {
                        let scalar = scalars[self.random.usize(..scalars.len())].clone();
                        apply(
                            Operation::Insert,
                            ty,
                            [vector, scalar, splat_constant(Type::int(32), lane.into())],
                        )
                    },
                )
            }
            Root::MaskedLoad => apply(
                Operation::MaskedLoad(self.buffer(ty, Range::Any)),
                ty,
                [self.input(boolean, Range::Any), any(self, ty)],
            ),
            Root::MaskedStore => any(self, ty),
            Root::Rotate => {
                let value = self.input(ty, Range::Any);
                let name = if self.random.bool() { "fshl" } else { "fshr" };
                apply(
                    Operation::Intrinsic(name),
                    ty,
                    [value.clone(), value, self.operand(ty, Range::Below(2 * ty.bits), 0)],
                )
            }
            Root::Saturate => self.saturation(ty, depth)?,
            Root::LongProduct => {
                let short = self.shape(|short| converts("zext", short, ty))?;
                self.long_product(ty, short, depth)
            }
            Root::Average => {
                let wide = ty.with_int(2 * ty.bits);
                let (one, name) =
                    (splat_constant(wide, 1u8.into()), if self.one_in(4) { "sext" } else { "zext" });
                let mut terms =
                    ["zext", name].map(|name| apply(Operation::Cast(name), wide, [any(self, ty)])).to_vec();
                terms.insert(self.random.usize(..3), one.clone());
                let sum = terms
                    .into_iter()
                    .reduce(|sum, term| apply(Operation::Plain("add"), wide, [sum, term]))?;
                apply(Operation::Cast("trunc"), ty, [apply(Operation::Plain("lshr"), wide, [sum, one])])
            }
            Root::HighProduct => {
                let wide = ty.with_int(2 * ty.bits);
                let high = apply(
                    Operation::Plain("lshr"),
                    wide,
                    [
                        self.long_product(wide, ty, depth),
                        splat_constant(wide, (ty.bits + self.random.u32(..ty.bits.min(3))).into()),
                    ],
                );
                apply(Operation::Cast("trunc"), ty, [high])
            }
        })
    }

    fn operands_of(&mut self, name: &str, ty: Type, depth: u32) -> Vec<Expression> {
        let ranges: &[Range] = match name {
            "freeze" | "fneg" | "abs" | "ctlz" | "cttz" | "ctpop" | "bswap" | "bitreverse" | "fabs"
            | "floor" | "ceil" | "trunc" | "rint" | "round" => &[Range::Any],
            "udiv" | "sdiv" | "urem" | "srem" => &[Range::Any, Range::NonZero],
            "shl" | "lshr" | "ashr" | "sshl.sat" | "ushl.sat" => &[Range::Any, Range::Below(ty.bits)],
            "fshl" | "fshr" => &[Range::Any; 3],
            _ => &[Range::Any; 2],
        };
        ranges.iter().map(|&range| self.operand(ty, range, depth)).collect()
    }

    fn lane_index(&mut self, ty: Type) -> Expression {
        let bits = self.random.choice([8, 32, 64]).unwrap_or_default();
        self.operand(Type::int(bits), Range::Below(ty.lanes), 0)
    }

    fn shuffle_mask(&mut self, lanes: u32, from: u32) -> Vec<Option<u32>> {
        let (pattern, start, step) =
            (self.random.u32(..13), self.random.u32(..2 * from), self.random.u32(2..5));
        let group = self.random.choice([1, 1, 2, 4]).unwrap_or_default();
        let segment = 2 << self.random.u32(..4);
        let (scrambled, has_gaps): (Vec<_>, _) =
            ((0..lanes).map(|_| self.random.u32(..2 * from)).collect(), self.one_in(4));
        let pick = |lane: u32| {
            let (index, within) = (lane / group, lane % group);
            let pick = match pattern {
                0 => start,
                1 => start + lane,
                2 => (start % step + step * index) * group + within,
                3 => (start % 2 * from / 2) + index / 2 * group + within + index % 2 * from,
                4 => lanes - 1 - lane,
                5 => lane % from + scrambled[index as usize] % 2 * from,
                6 => (scrambled[index as usize] * group + within) % from,
                7 => start / from.div_ceil(2) * from.div_ceil(2) + lane,
                8 => lane % step * (2 * from / step) + lane / step,
                // The same in each group of lanes; only within those; and whole groups.
                9 => {
                    lane / segment * segment
                        + scrambled[(lane % segment) as usize] % segment
                        + scrambled[(lane % segment) as usize] / from * from
                }
                10 => {
                    lane / segment * segment
                        + scrambled[lane as usize] % segment
                        + scrambled[lane as usize] / from * from
                }
                11 => scrambled[(lane / segment) as usize] / segment * segment + lane % segment,
                _ => scrambled[index as usize] * group + within,
            };
            (!has_gaps || !self.one_in(4)).then_some(pick % (2 * from))
        };
        (0..lanes).map(pick).collect()
    }

    fn long_product(&mut self, ty: Type, short: Type, depth: u32) -> Expression {
        let names = self
            .random
            .choice([["zext"; 2], ["zext"; 2], ["sext"; 2], ["sext"; 2], ["zext", "sext"]])
            .unwrap_or_default();
        apply(
            Operation::Plain("mul"),
            ty,
            names.map(|name| apply(Operation::Cast(name), ty, [self.operand(short, Range::Any, depth)])),
        )
    }

    fn saturation(&mut self, ty: Type, depth: u32) -> Option<Expression> {
        let wide = self.shape(|wide| converts("trunc", wide, ty))?;
        let is_signed = self.random.bool();
        let largest = ty.ones() >> u32::from(is_signed);
        let smallest = if is_signed { &largest ^ wide.ones() } else { BigUint::ZERO };
        let mut steps = [("smax", smallest), (if self.one_in(3) { "umin" } else { "smin" }, largest)];
        self.random.shuffle(&mut steps);
        let clamped =
            steps.into_iter().fold(self.operand(wide, Range::Any, depth), |value, (name, bound)| {
                apply(Operation::Intrinsic(name), wide, [value, splat_constant(wide, bound)])
            });
        Some(apply(Operation::Cast("trunc"), ty, [clamped]))
    }
}

/// Whether the cast `name` goes from `from` to `to`.
fn converts(name: &str, from: Type, to: Type) -> bool {
    let (is_float, is_int) = (from.float.is_some(), from.float.is_none());
    match name {
        // Not every pattern of 80 bits is a number.
        "bitcast" => from != to && from.total_bits() == to.total_bits() && to.float != Some(Float::Extended),
        _ if from.lanes != to.lanes => false,
        "trunc" => is_int && from.bits > to.bits,
        "zext" | "sext" => is_int && from.bits < to.bits,
        "fptrunc" => is_float && from.bits > to.bits,
        "fpext" => is_float && from.bits < to.bits,
        "sitofp" | "uitofp" => is_int,
        _ => is_float,
    }
}
