//! Memory: a slot for each variable, arrays of bytes that are read and written as any integers, and loops over them.

use std::fmt::Write;

use fastrand::Rng;

use super::operations::I64;
use super::shape::{self, Shape};
use super::{Function, Variables};
use crate::differential::expression::Type;

/// An access starts below this offset, and is at most this long.
const REACH: u32 = 64;
const ARRAY_BYTES: u32 = 2 * REACH;
/// `%fields` has only constant offsets, so it can be split into values.
const ARRAYS: &str = "@bytes @local %bytes %fields";
const FIELD_BYTES: u32 = 4;
const MAX_TRIPS: i32 = 8;

const ATOMIC_UPDATES: &str = "xchg add sub and nand or xor";
const ATOMIC_EXTREMES: &str = "max min umax umin";

pub fn globals() -> String {
    let array = format!("global [{ARRAY_BYTES} x i8] zeroinitializer");
    format!("@bytes = {array}, align 8\n@local = thread_local {array}\n@one = global i32 1\n")
}

/// The start of the entry block. Arrays of a variable size or a large alignment cost the frame more registers.
pub fn entry(shapes: &[Shape], parameters: &Variables, random: &mut Rng) -> String {
    let mut text = String::from("  %one = load volatile i32, ptr @one\n");
    for array in ARRAYS.split(' ').filter(|name| name.starts_with('%')) {
        let count = if random.u8(..6) == 0 { "%one" } else { "1" };
        let align = if random.u8(..6) == 0 { 64 } else { 1 };
        writeln!(text, "  {array} = alloca [{ARRAY_BYTES} x i8], i32 {count}, align {align}").unwrap();
        writeln!(text, "  call void @llvm.memset.p0.i32(ptr {array}, i8 -91, i32 {ARRAY_BYTES}, i1 false)")
            .unwrap();
    }
    for (index, (shape, parameter)) in shapes.iter().zip(parameters).enumerate() {
        writeln!(text, "  %slot{index} = alloca {shape}\n  store {shape} {parameter}, ptr %slot{index}")
            .unwrap();
    }
    text
}

/// Whether every bit of the type is in memory, in a settled place.
fn fills_bytes(ty: Type) -> bool {
    let is_whole = ty.bits.is_multiple_of(8) && (ty.lanes == 0 || ty.bits.is_power_of_two());
    ty.float.is_none() && is_whole && ty.bytes() <= REACH
}

impl Function<'_> {
    fn address(&mut self, variables: &Variables) -> String {
        let array = self.one_of(ARRAYS);
        if array == "%fields" || self.random.bool() {
            let offset = if array == "%fields" {
                FIELD_BYTES * self.random.u32(..4)
            } else {
                self.random.u32(..REACH)
            };
            return self.emit(format!("getelementptr i8, ptr {array}, i32 {offset}"));
        }
        let (scale, ty) = (self.random.u32(1..=8), Type::int(8 << self.random.u8(..4)));
        let index = self.operand(variables, &Shape::Simple(ty));
        let index = self.emit(format!("and {ty} {index}, 7"));
        let within = self.random.u32(..scale);
        self.emit(format!("getelementptr inbounds [{scale} x i8], ptr {array}, {ty} {index}, i32 {within}"))
    }

    pub(super) fn load(&mut self, variables: &Variables, ty: Type) -> Option<String> {
        let address = fills_bytes(ty).then(|| self.address(variables))?;
        Some(self.emit(format!("load {ty}, ptr {address}, align 1")))
    }

    pub(super) fn change_memory(&mut self, variables: &Variables) {
        let (address, length) = (self.address(variables), self.random.u32(..=REACH) >> self.random.u8(..3));
        let ty = match self.types[self.random.usize(..variables.len())] {
            Shape::Simple(ty) if fills_bytes(ty) => ty,
            _ => Type::int(shape::integer(self.random).bits.next_multiple_of(8)),
        };
        let shape = Shape::Simple(ty);
        let value = match self.random.u8(..8) {
            0 => {
                let source = self.address(variables);
                return self.line(format!(
                    "call void @llvm.memmove.p0.p0.i32(ptr {address}, ptr {source}, i32 {length}, i1 false)"
                ));
            }
            1 => {
                let byte = self.operand(variables, &Shape::Simple(Type::int(8)));
                return self.line(format!(
                    "call void @llvm.memset.p0.i32(ptr {address}, i8 {byte}, i32 {length}, i1 false)"
                ));
            }
            2..5 => {
                let old = self.emit(format!("load {ty}, ptr {address}, align 1"));
                self.changed(variables, &shape, old)
            }
            _ => self.operand(variables, &shape),
        };
        self.line(format!("store {ty} {value}, ptr {address}, align 1"));
    }

    /// Updates memory atomically with `own`, and gives a value that depends on what was there.
    pub(super) fn update_atomically(&mut self, variables: &Variables, ty: Type, own: String) -> String {
        let cell = Type::int(8 << self.random.u8(..4));
        let offset = cell.bytes() * self.random.u32(..4);
        let address = self.emit(format!("getelementptr i8, ptr @bytes, i32 {offset}"));
        let (value, order) =
            (self.convert(variables, ty, own, cell), self.one_of("monotonic acq_rel seq_cst"));
        let old = if self.random.bool() {
            let compares = (cell.bits >= 32 || self.has_narrow_extremes) && self.random.u8(..3) == 0;
            let update = self.one_of(if compares { ATOMIC_EXTREMES } else { ATOMIC_UPDATES });
            self.emit(format!("atomicrmw {update} ptr {address}, {cell} {value} {order}"))
        } else {
            let expected = match self.random.bool() {
                true => {
                    self.emit(format!("load atomic {cell}, ptr {address} acquire, align {}", cell.bytes()))
                }
                false => self.operand(variables, &Shape::Simple(cell)),
            };
            let both = self
                .emit(format!("cmpxchg ptr {address}, {cell} {expected}, {cell} {value} {order} monotonic"));
            let [old, is_stored] =
                [0, 1].map(|member| self.emit(format!("extractvalue {{ {cell}, i1 }} {both}, {member}")));
            self.emit(format!("select i1 {is_stored}, {cell} {value}, {cell} {old}"))
        };
        self.convert(variables, cell, old, ty)
    }

    /// Puts variable `index` in its slot, and gives what was there.
    pub(super) fn exchange_with_slot(&mut self, variables: &Variables, index: usize) -> String {
        let shape = self.types[index].clone();
        let old = self.emit(format!("load {shape}, ptr %slot{index}"));
        self.line(format!("store {shape} {}, ptr %slot{index}", variables[index]));
        old
    }

    /// A loop whose counter indexes an array, and which changes `own` on each trip.
    pub(super) fn counted_loop(&mut self, variables: &Variables, ty: Type, own: String) -> String {
        self.names += 1;
        let (id, counter, scale) = (self.names, Type::int(8 << self.random.u8(..4)), self.random.u32(1..=7));
        let (array, trips) = (self.one_of("@bytes %bytes"), self.random.i32(1..=MAX_TRIPS));
        let (first, step) = if self.random.bool() { (0, 1) } else { (trips, -1) };
        let stays = self.one_of(if step > 0 { "ne slt ult" } else { "ne sgt ugt" });
        self.line(format!("br label %before{id}\nbefore{id}:\n  br label %loop{id}\nloop{id}:"));
        self.line(format!("%i{id} = phi {counter} [ {first}, %before{id} ], [ %next{id}, %loop{id} ]"));
        self.line(format!("%old{id} = phi {ty} [ {own}, %before{id} ], [ %new{id}, %loop{id} ]"));
        let index = self.convert(variables, counter, format!("%i{id}"), I64);
        let address = self.emit(format!("getelementptr inbounds [{scale} x i8], ptr {array}, i64 {index}"));
        let element = Type::int(8 << self.random.u8(..4));
        let loaded = self.emit(format!("load {element}, ptr {address}, align 1"));
        let loaded = self.convert(variables, element, loaded, ty);
        let changed = self.changed(variables, &Shape::Simple(ty), format!("%old{id}"));
        self.line(format!(
            "%new{id} = {} {ty} {changed}, {loaded}",
            if ty.float.is_some() { "fadd" } else { "add" }
        ));
        if self.random.bool() {
            let stored = self.convert(variables, ty, format!("%old{id}"), element);
            self.line(format!("store {element} {stored}, ptr {address}, align 1"));
        }
        self.line(format!("%next{id} = add nsw {counter} %i{id}, {step}"));
        let again = self.emit(format!("icmp {stays} {counter} %next{id}, {}", first + step * trips));
        self.line(format!("br i1 {again}, label %loop{id}, label %after{id}\nafter{id}:"));
        format!("%{}{id}", self.one_of("new new old"))
    }
}
