//! What a C compiler does before the back end sees a call: it turns structs into values that the convention places,
//! and reads variadic arguments. Front ends that write IR do that themselves; the builder asks here.

use crate::ir::{CallConv, Field, Type, Types};

/// A target's rules.
pub struct CTypes {
    /// How the result and each parameter travel, in that order.
    pub carriers: fn(&Types, &Prototype) -> Vec<Carrier>,
    pub va_list: VaList,
}

pub struct Prototype<'a> {
    pub convention: CallConv,
    pub is_variadic: bool,
    pub result: Type,
    pub parameters: &'a [Type],
}

/// How an argument or result travels.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Carrier {
    Itself,
    /// Its bytes as a struct of these, of which each member is an argument of its own.
    Pieces(Vec<Type>),
    /// Its bytes as one array of so many of these.
    Array(Type, u32),
    /// An argument that is copied among the stack arguments, at this alignment.
    Copy(u32),
    /// The address of a copy that the callee may change, or of the place for a result.
    Address,
}

#[derive(Clone, Copy)]
pub enum VaList {
    /// A pointer, which is passed on by value.
    Pointer,
    /// A struct, which is passed on by address.
    Struct,
    /// The same, where the instruction `va_arg` cannot read it. These are the offsets of its fields.
    Areas { stack: i32, integers: SaveArea, floats: SaveArea },
}

/// The saved registers of one bank.
#[derive(Clone, Copy)]
pub struct SaveArea {
    /// The fields with its end, and with the negative distance of the next register from there.
    pub end: i32,
    pub distance: i32,
    pub register_bytes: i32,
}

impl Prototype<'_> {
    /// Asks `result` and `parameter` about the structs and arrays.
    pub fn carriers(
        &self,
        result: impl Fn(Type) -> Carrier,
        parameter: impl Fn(Type) -> Carrier,
    ) -> Vec<Carrier> {
        let of = |ty: Type, rule: &dyn Fn(Type) -> Carrier| {
            if ty.is_aggregate() { rule(ty) } else { Carrier::Itself }
        };
        let parameters = self.parameters.iter().map(|&ty| of(ty, &parameter));
        [of(self.result, &result)].into_iter().chain(parameters).collect()
    }
}

/// The scalars and vectors in a type of at most `bytes` bytes, in any order. A larger type has none.
pub fn leaves(types: &Types, ty: Type, bytes: u64) -> Vec<Field> {
    let (mut waiting, mut leaves) =
        (Vec::from_iter((types.size(ty) <= bytes).then_some(Field { ty, offset: 0 })), Vec::new());
    while let Some(whole) = waiting.pop() {
        if whole.ty.is_aggregate() {
            let members = (0..).map_while(|index| types.member(whole.ty, index));
            waiting.extend(members.map(|member| Field { offset: whole.offset + member.offset, ..member }));
        } else {
            leaves.push(whole);
        }
    }
    leaves
}

/// Arm's *homogeneous aggregate*: up to four floats of one type, or vectors of either 8 or 16 bytes.
#[cfg(any(feature = "arm32", feature = "aarch64"))]
pub fn homogeneous(types: &Types, ty: Type) -> Option<Carrier> {
    let leaves = leaves(types, ty, 4 * 16);
    let unit = |ty: Type| match types.size(ty) {
        bytes @ (8 | 16) if ty.is_vector() => Some(Type::I32.with_lanes(bytes as u32 / 4)),
        _ => ty.is_float().then_some(ty),
    };
    let first = unit(leaves.first()?.ty)?;
    let is_uniform = leaves.len() <= 4 && leaves.iter().all(|leaf| unit(leaf.ty) == Some(first));
    is_uniform.then_some(Carrier::Array(first, leaves.len() as u32))
}
