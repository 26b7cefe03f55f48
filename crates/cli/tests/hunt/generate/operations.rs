//! The instructions that change a variable. None can give poison, and none shows the bits of a NaN.

use std::cmp::Ordering;
use std::fmt::Write;

use super::shape::{self, Shape, splat};
use super::{Function, Variables};
use crate::differential::expression::Type;
use crate::differential::generate::{
    FLOAT_CONDITIONS, INT_CONDITIONS, INT_INTRINSICS, INT_PLAIN, INT_REDUCTIONS, OVERFLOWS,
};

pub const I64: Type = Type::int(64);

impl Function<'_> {
    pub(super) fn one_of(&mut self, names: &'static str) -> &'static str {
        self.random.choice(names.split_whitespace().collect::<Vec<_>>()).expect("a list of names")
    }

    fn any_variable(&mut self, variables: &Variables) -> (Shape, String) {
        let index = self.random.usize(..variables.len());
        (self.types[index].clone(), variables[index].clone())
    }

    /// A random variable, or a member of one.
    fn any_simple(&mut self, variables: &Variables) -> (Type, String) {
        let (mut shape, mut value) = self.any_variable(variables);
        loop {
            match &shape {
                Shape::Simple(ty) => return (*ty, value),
                Shape::Struct(members) | Shape::Array(members) => {
                    let index = self.random.usize(..members.len());
                    value = self.emit(format!("extractvalue {shape} {value}, {index}"));
                    shape = members[index].clone();
                }
            }
        }
    }

    /// An i64 that depends on all the bits of a random lane.
    pub(super) fn any_bits(&mut self, variables: &Variables) -> String {
        let (mut ty, mut value) = self.any_simple(variables);
        while ty.float.is_none() && ty.bits > I64.bits {
            let rest = ty.with_int((ty.bits - I64.bits).max(I64.bits));
            let high = self.emit(format!("lshr {ty} {value}, {}", splat(ty, I64.bits)));
            let mixed = self.emit(format!("xor {ty} {value}, {high}"));
            (ty, value) = (rest, self.convert(variables, ty, mixed, rest));
        }
        self.convert(variables, ty, value, I64)
    }

    /// Makes a `to` of a `from`, in any way.
    pub(super) fn convert(&mut self, variables: &Variables, from: Type, value: String, to: Type) -> String {
        if from.lanes != to.lanes {
            let value = self.with_lanes(variables, from, value, to.lanes);
            return self.convert(variables, from.with_lanes(to.lanes), value, to);
        }
        let cast = match (from.float, to.float, from.bits.cmp(&to.bits)) {
            _ if from == to => return value,
            (None, None, Ordering::Less) => self.one_of("sext zext"),
            (None, None, _) => "trunc",
            (Some(_), Some(_), Ordering::Less) => "fpext",
            (Some(_), Some(_), _) => "fptrunc",
            // The runtime libraries of LLVM's code have no wider conversions.
            _ if from.bits > I64.bits || to.bits > I64.bits => {
                let between = self.convert(variables, from, value, from.with_int(I64.bits));
                return self.convert(variables, from.with_int(I64.bits), between, to);
            }
            (None, Some(_), _) => self.one_of("sitofp uitofp"),
            (Some(_), None, _) => {
                let name =
                    format!("{}.sat.{}.{}", self.one_of("fptosi fptosi fptoui"), to.suffix(), from.suffix());
                return self.emit(format!("call {to} @llvm.{name}({from} {value})"));
            }
        };
        self.emit(format!("{cast} {from} {value} to {to}"))
    }

    fn with_lanes(&mut self, variables: &Variables, from: Type, value: String, lanes: u32) -> String {
        if from.lanes == 0 {
            let to = from.with_lanes(lanes);
            let vector = self.existing(variables, &Shape::Simple(to));
            let index = self.lane_index(variables, to);
            return self.emit(format!("insertelement {to} {vector}, {from} {value}, i32 {index}"));
        }
        if lanes != 0 {
            let other = self.existing(variables, &Shape::Simple(from));
            let picks: Vec<_> =
                (0..lanes).map(|_| format!("i32 {}", self.random.u32(..2 * from.lanes))).collect();
            let mask = format!("<{lanes} x i32> <{}>", picks.join(", "));
            return self.emit(format!("shufflevector {from} {value}, {from} {other}, {mask}"));
        }
        if from.float.is_none() && self.random.bool() {
            let name = self.one_of(INT_REDUCTIONS);
            return self.emit(format!(
                "call {} @llvm.vector.reduce.{name}.{}({from} {value})",
                from.scalar(),
                from.suffix()
            ));
        }
        let index = self.lane_index(variables, from);
        self.emit(format!("extractelement {from} {value}, i32 {index}"))
    }

    fn lane_index(&mut self, variables: &Variables, ty: Type) -> String {
        if self.random.bool() {
            return self.random.u32(..ty.lanes).to_string();
        }
        let number = self.existing(variables, &Shape::Simple(Type::int(32)));
        self.emit(format!("urem i32 {number}, {}", ty.lanes))
    }

    /// A variable of this shape, or a constant.
    fn existing(&mut self, variables: &Variables, shape: &Shape) -> String {
        let alike: Vec<_> = (0..variables.len()).filter(|&index| self.types[index] == *shape).collect();
        match self.random.choice(alike) {
            Some(index) if self.random.u8(..4) != 0 => variables[index].clone(),
            _ => shape.constant(self.random),
        }
    }

    /// Like [`Self::existing`], but it may also be computed for this one use, which selection can fold.
    pub(super) fn operand(&mut self, variables: &Variables, shape: &Shape) -> String {
        match (shape, self.random.u8(..12)) {
            (&Shape::Simple(ty), 0..3) => {
                let (from, value) = self.any_simple(variables);
                self.convert(variables, from, value, ty)
            }
            (&Shape::Simple(ty), 3 | 4) if ty.float.is_none() => {
                let value = self.existing(variables, shape);
                self.integer_operation(variables, ty, value)
            }
            (&Shape::Simple(ty), 5) if let Some(loaded) = self.load(variables, ty) => loaded,
            _ => self.existing(variables, shape),
        }
    }

    /// The text of a call that gives back one of many arguments, which has this shape.
    pub(super) fn call(&mut self, variables: &Variables, shape: &Shape) -> String {
        let mut arguments: Vec<_> =
            (0..self.random.usize(..12)).map(|_| self.any_variable(variables)).collect();
        let kept = self.random.usize(..=arguments.len());
        arguments.insert(kept, (shape.clone(), self.operand(variables, shape)));
        self.names += 1;
        let callee = format!("{} {shape} @pick{}_{}", self.one_of("ccc ccc fastcc"), self.index, self.names);
        let parameters: Vec<_> =
            arguments.iter().enumerate().map(|(index, (ty, _))| format!("{ty} %p{index}")).collect();
        writeln!(self.module, "define {callee}({}) {{\n  ret {shape} %p{kept}\n}}", parameters.join(", "))
            .unwrap();
        let arguments: Vec<_> = arguments.iter().map(|(ty, value)| format!("{ty} {value}")).collect();
        format!("{callee}({})", arguments.join(", "))
    }

    pub(super) fn change_one(&mut self, variables: &mut Variables) {
        let index = self.random.usize(..variables.len());
        let (shape, own) = (self.types[index].clone(), variables[index].clone());
        variables[index] = match self.random.u8(..22) {
            0..4 => {
                let partners: Vec<_> =
                    (0..variables.len()).filter(|&other| self.types[other] == shape).collect();
                return variables.swap(index, partners[self.random.usize(..partners.len())]);
            }
            4 => self.operand(variables, &shape),
            5 => {
                let call = self.call(variables, &shape);
                self.emit(format!("call {call}"))
            }
            6 => {
                let (condition, other) = (self.condition(variables), self.operand(variables, &shape));
                self.emit(format!("select i1 {condition}, {shape} {own}, {shape} {other}"))
            }
            7 => self.exchange_with_slot(variables, index),
            8 | 9 => return self.change_memory(variables),
            10 if let Shape::Simple(ty) = shape => self.counted_loop(variables, ty, own),
            11 if let Shape::Simple(ty) = shape => self.update_atomically(variables, ty, own),
            12 if let Shape::Simple(ty) = shape => self.through_assembly(variables, ty, own),
            _ => self.changed(variables, &shape, own),
        };
    }

    /// Passes the low bits of `own` through empty inline assembly, which only constrains the allocator.
    fn through_assembly(&mut self, variables: &Variables, ty: Type, own: String) -> String {
        let word = Type::int(32);
        let (tied, other) =
            (self.convert(variables, ty, own, word), self.operand(variables, &Shape::Simple(word)));
        let constraints = self.one_of("=r,0,r =&r,0,r =r,0,r,~{memory}");
        let result = self.emit(format!("call i32 asm \"\", \"{constraints}\"(i32 {tied}, i32 {other})"));
        self.convert(variables, word, result, ty)
    }

    /// A new value that depends on `own`.
    pub(super) fn changed(&mut self, variables: &Variables, shape: &Shape, own: String) -> String {
        match shape {
            Shape::Struct(members) | Shape::Array(members) => {
                let index = self.random.usize(..members.len());
                let old = self.emit(format!("extractvalue {shape} {own}, {index}"));
                let new = self.changed(variables, &members[index], old);
                self.emit(format!("insertvalue {shape} {own}, {} {new}, {index}", members[index]))
            }
            &Shape::Simple(ty) if self.random.u8(..6) == 0 => {
                let (other, third) = (self.operand(variables, shape), self.operand(variables, shape));
                let mask = self.compare(ty, &own, &other);
                let chosen = if self.random.bool() { other } else { third };
                self.emit(format!("select {} {mask}, {ty} {own}, {ty} {chosen}", ty.with_int(1)))
            }
            Shape::Simple(ty) if ty.float.is_some() => {
                let (name, other) = (self.one_of("fadd fsub fadd fsub fmul"), self.operand(variables, shape));
                self.emit(format!("{name} {ty} {own}, {other}"))
            }
            &Shape::Simple(ty) if self.random.u8(..6) == 0 => {
                // The work is done in another width.
                let other = ty.with_int(shape::integer(self.random).bits);
                let converted = self.convert(variables, ty, own.clone(), other);
                let result = self.integer_operation(variables, other, converted);
                let result = self.convert(variables, other, result, ty);
                self.emit(format!("add {ty} {own}, {result}"))
            }
            &Shape::Simple(ty) => self.integer_operation(variables, ty, own),
        }
    }

    fn integer_operation(&mut self, variables: &Variables, ty: Type, own: String) -> String {
        let (shape, suffix) = (Shape::Simple(ty), ty.suffix());
        let name = match self.random.u8(..8) {
            0 => self.one_of(INT_INTRINSICS),
            1 => self.one_of("overflow shl lshr ashr and"),
            2..5 => self.one_of(INT_PLAIN),
            _ => self.one_of("add sub xor"),
        };
        let other = match name {
            "shl" | "lshr" | "ashr" | "sshl.sat" | "ushl.sat" if self.random.u8(..4) != 0 => {
                splat(ty, self.random.u32(..ty.bits))
            }
            "shl" | "lshr" | "ashr" | "sshl.sat" | "ushl.sat" => {
                let amount = self.operand(variables, &shape);
                self.emit(format!("and {ty} {amount}, {}", splat(ty, (1u32 << ty.bits.ilog2()) - 1)))
            }
            "udiv" | "sdiv" | "urem" | "srem" if ty.bits == 1 => return own,
            "udiv" | "sdiv" | "urem" | "srem" => self.divisor(variables, ty),
            _ => self.operand(variables, &shape),
        };
        let intrinsic = |rest: &str| format!("call {ty} @llvm.{name}.{suffix}({ty} {own}{rest})");
        let instruction = match name {
            "overflow" => {
                let (pair, name) = (format!("{{ {ty}, {} }}", ty.with_int(1)), self.one_of(OVERFLOWS));
                let both = self.emit(format!(
                    "call {pair} @llvm.{name}.with.overflow.{suffix}({ty} {own}, {ty} {other})"
                ));
                let [result, flag] =
                    [0, 1].map(|member| self.emit(format!("extractvalue {pair} {both}, {member}")));
                format!("select {} {flag}, {ty} {other}, {ty} {result}", ty.with_int(1))
            }
            "bswap" if !ty.bits.is_multiple_of(16) => return own,
            "freeze" => format!("freeze {ty} {own}"),
            "abs" | "ctlz" | "cttz" => intrinsic(", i1 false"),
            "ctpop" | "bswap" | "bitreverse" => intrinsic(""),
            "fshl" | "fshr" => {
                let low = if self.random.bool() { own.clone() } else { self.existing(variables, &shape) };
                intrinsic(&format!(", {ty} {low}, {ty} {other}"))
            }
            _ if INT_INTRINSICS.split_whitespace().any(|known| known == name) => {
                intrinsic(&format!(", {ty} {other}"))
            }
            "add" | "sub" | "mul" | "and" | "or" | "xor" if self.random.bool() => {
                format!("{name} {ty} {other}, {own}")
            }
            _ => format!("{name} {ty} {own}, {other}"),
        };
        self.emit(instruction)
    }

    /// Neither 0 nor -1.
    fn divisor(&mut self, variables: &Variables, ty: Type) -> String {
        if self.random.bool() {
            let largest = i64::MAX >> self.random.u32(i64::BITS.saturating_sub(ty.bits)..i64::BITS - 1);
            let number = self.random.i64(1..=largest);
            return splat(ty, if self.random.u8(..4) == 0 { !number } else { number });
        }
        let any = self.operand(variables, &Shape::Simple(ty));
        let odd = self.emit(format!("or {ty} {any}, {}", splat(ty, 1)));
        self.emit(format!("and {ty} {odd}, {}", splat(ty, if ty.bits == 2 { 1 } else { !2 })))
    }

    fn compare(&mut self, ty: Type, first: &str, second: &str) -> String {
        let (name, conditions) =
            if ty.float.is_some() { ("fcmp", FLOAT_CONDITIONS) } else { ("icmp", INT_CONDITIONS) };
        let condition = self.one_of(conditions);
        self.emit(format!("{name} {condition} {ty} {first}, {second}"))
    }

    pub(super) fn condition(&mut self, variables: &Variables) -> String {
        if self.random.u8(..5) == 0 {
            let (first, second) = (self.condition(variables), self.condition(variables));
            let instruction = match self.one_of("and or xor select") {
                "select" => format!("select i1 {first}, i1 {second}, i1 false"),
                name => format!("{name} i1 {first}, {second}"),
            };
            return self.emit(instruction);
        }
        let (ty, first) = self.any_simple(variables);
        let second = self.operand(variables, &Shape::Simple(ty));
        let mask = self.compare(ty, &first, &second);
        self.convert(variables, ty.with_int(1), mask, Type::int(1))
    }
}
