//! Structs and arrays: their types, their layout on a target, and the instructions on them.
//!
//! A [`Type`] belongs to no module, so the process has one table of the shapes that it has made.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{LazyLock, PoisonError, RwLock};

use rustc_hash::FxHashMap;

use super::record::Operation;
use super::{FunctionBuilder, Operand, Type, Value};
use crate::ir;
use crate::ir::build::ModuleBuilder;
use crate::support::Result;

/// These bound the recursion over a type, and the length of its text.
const MAX_DEPTH: u32 = 32;
const MAX_SPELLED_TYPES: u32 = 1 << 16;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Shape<'a> {
    Struct(&'a [Type]),
    Array(Type, u32),
}

#[derive(Clone, Copy)]
struct Entry {
    shape: Shape<'static>,
    depth: u32,
    spelled_types: u32,
}

#[derive(Default)]
struct Table {
    entries: Vec<Entry>,
    types: FxHashMap<Shape<'static>, Type>,
}

static TABLE: LazyLock<RwLock<Table>> = LazyLock::new(RwLock::default);

impl Shape<'_> {
    fn members(&self) -> &[Type] {
        match self {
            Self::Struct(members) => members,
            Self::Array(_, 0) => &[],
            Self::Array(element, _) => std::slice::from_ref(element),
        }
    }

    fn intern(self) -> Type {
        let find = |types: &FxHashMap<Shape, Type>| types.get(&self).copied();
        if let Some(known) = find(&TABLE.read().unwrap_or_else(PoisonError::into_inner).types) {
            return known;
        }
        let Table { entries, types } = &mut *TABLE.write().unwrap_or_else(PoisonError::into_inner);
        let members = self.members();
        let nested =
            members.iter().filter(|ty| ty.0.is_aggregate()).map(|ty| entries[ty.0.aggregate_index()]);
        let depth = 1 + nested.clone().map(|entry| entry.depth).max().unwrap_or(0);
        let spelled_types = members.len() + nested.map(|entry| entry.spelled_types as usize).sum::<usize>();
        if members.is_empty()
            || members.iter().any(|ty| !ty.has_values())
            || depth > MAX_DEPTH
            || spelled_types > MAX_SPELLED_TYPES as usize
        {
            return Type::INVALID;
        }
        find(types).unwrap_or_else(|| {
            let shape = match self {
                Self::Struct(members) => Shape::Struct(members.to_vec().leak()),
                Self::Array(element, len) => Shape::Array(element, len),
            };
            let ty = Type(ir::Type::aggregate(entries.len()));
            entries.push(Entry { shape, depth, spelled_types: spelled_types as u32 });
            types.insert(shape, ty);
            ty
        })
    }
}

impl fmt::Display for Shape<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Struct(members) => write!(f, "{{ {} }}", super::print::listed(members.iter())),
            Self::Array(element, len) => write!(f, "[{len} x {element}]"),
        }
    }
}

impl Type {
    /// A struct of one or more members, laid out as C would. Structs with the same members are the same type.
    pub fn structure(members: &[Self]) -> Self {
        Shape::Struct(members).intern()
    }

    /// An array of one or more elements of this type. As a parameter or result, it travels as a struct around it would.
    pub fn array(self, len: u32) -> Self {
        Shape::Array(self, len).intern()
    }

    /// The type of a member of a struct or array, counted from 0.
    pub fn member(self, index: u32) -> Option<Self> {
        match self.shape()? {
            Shape::Struct(members) => members.get(index as usize).copied(),
            Shape::Array(element, len) => (index < len).then_some(element),
        }
    }

    pub(super) fn shape(self) -> Option<Shape<'static>> {
        let entry = |index: usize| TABLE.read().unwrap_or_else(PoisonError::into_inner).entries[index];
        self.0.is_aggregate().then(|| entry(self.0.aggregate_index()).shape)
    }
}

/// What the types of a module are on one target.
pub struct Layouts {
    pub pointer: ir::Type,
    aggregates: FxHashMap<Type, ir::Type>,
}

impl Layouts {
    /// Adds `aggregates`, and those within them, to the types of `header`.
    pub fn new(header: &mut ModuleBuilder, aggregates: &BTreeSet<usize>) -> Result<Self> {
        let mut layouts = Self { pointer: header.module.types.pointer(), aggregates: FxHashMap::default() };
        aggregates
            .iter()
            .try_for_each(|&index| layouts.add(header, Type(ir::Type::aggregate(index))).map(drop))?;
        Ok(layouts)
    }

    fn add(&mut self, header: &mut ModuleBuilder, ty: Type) -> Result<ir::Type> {
        let Some(shape) = ty.shape().filter(|_| !self.aggregates.contains_key(&ty)) else {
            return Ok(self.of(ty));
        };
        let members = shape.members().iter().map(|&member| self.add(header, member));
        let members = members.collect::<Result<Vec<_>>>()?;
        let own = match shape {
            Shape::Struct(_) => header.structure(&members, false)?,
            Shape::Array(_, len) => header.array(members[0], len.into())?,
        };
        self.aggregates.insert(ty, own);
        Ok(own)
    }

    #[inline]
    pub fn of(&self, ty: Type) -> ir::Type {
        match ty {
            Type::PTR => self.pointer,
            _ if ty.0.is_aggregate() => self.aggregates.get(&ty).copied().unwrap_or(Type::INVALID.0),
            _ => ty.0,
        }
    }
}

impl FunctionBuilder<'_> {
    /// The value of any type whose bits are all 0.
    pub fn zero(&mut self, ty: Type) -> Value {
        self.note_type(ty);
        self.unplaced(ty, Operation::Constant(0))
    }

    /// A struct of these values.
    pub fn structure(&mut self, members: &[Value]) -> Value {
        let types: Vec<_> = members.iter().map(|&member| self.type_of(member)).collect();
        match Type::structure(&types) {
            Type::INVALID => self.misuse(&"`structure` needs one or more values of this function"),
            ty => (0..)
                .zip(members)
                .fold(self.zero(ty), |whole, (index, &member)| self.with_member(whole, index, member)),
        }
    }

    /// One member of a struct or array value, counted from 0.
    pub fn member(&mut self, whole: Value, index: u32) -> Value {
        match self.type_of(whole).member(index) {
            Some(ty) => self.push(ty, Operation::Member { whole: self.index(whole), number: index }),
            None => self.misuse(&"`member` needs a struct or array that has such a member"),
        }
    }

    /// A struct or array value with one member changed.
    pub fn with_member(&mut self, whole: Value, index: u32, member: impl Into<Operand>) -> Value {
        let ty = self.type_of(whole);
        let member = self.operand(ty.member(index).unwrap_or(Type::I64), member);
        self.push(
            ty,
            Operation::WithMember { whole: self.index(whole), member: self.index(member), number: index },
        )
    }

    /// The address of a member of the struct or array of type `ty` at `base`.
    pub fn field(&mut self, ty: Type, base: Value, index: u32) -> Value {
        if ty.member(index).is_none() || i32::try_from(index).is_err() {
            return self.misuse(&"`field` needs a struct or array that has such a member");
        }
        self.note_type(ty);
        self.push(Type::PTR, Operation::Field { ty, base: self.index(base), number: index })
    }

    /// The bytes that a value of type `ty` takes on the target, with any padding, as an [`I64`](Type::I64).
    pub fn size_of(&mut self, ty: Type) -> Value {
        if !ty.has_values() {
            return self.misuse(&"`size_of` needs a type that has values");
        }
        self.note_type(ty);
        self.unplaced(Type::I64, Operation::SizeOf(ty))
    }

    /// The type of an instruction that gives a value of type `ty` and a flag.
    pub(super) fn with_flag(&mut self, ty: Type) -> Type {
        let pair = Type::structure(&[ty, Type::I1]);
        self.note_type(pair);
        pair
    }

    pub(super) fn both_members(&mut self, pair: Value) -> (Value, Value) {
        (self.member(pair, 0), self.member(pair, 1))
    }
}
