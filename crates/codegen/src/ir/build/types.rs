//! Making types. Aggregates are interned, so that equal ones are one [`Type`].

use rustc_hash::FxHashMap;

use super::limits::{MAX_ALIGN_LOG2, MAX_NESTING, MAX_TYPE_BYTES, MAX_VALUE_MEMBERS, MAX_VALUE_NESTING};
use crate::ir::{Aggregate, Extent, Field, Kind, Segment, Shape, Type, Types};
use crate::support::{Result, Span, bail, error};

pub fn int_type(bits: u64) -> Result<Type> {
    match u32::try_from(bits) {
        Ok(0) => bail!(Invalid, "an integer type has no bits"),
        Ok(bits @ ..=Type::MAX_BITS) => Ok(Type::int(bits)),
        _ => bail!(Unsupported, "i{bits}: an integer has at most {} bits", Type::MAX_BITS),
    }
}

pub fn vector_type(lane: Type, lanes: u64) -> Result<Type> {
    if lanes == 0 || lane.is_vector() || matches!(lane.kind(), Kind::Void | Kind::Aggregate) {
        bail!(Invalid, "there is no vector of {lanes} x {lane}");
    }
    if lanes > u64::from(Type::MAX_LANES) {
        bail!(Unsupported, "<{lanes} x {lane}>: a vector has at most {} lanes", Type::MAX_LANES);
    }
    Ok(lane.with_lanes(lanes as u32))
}

/// The pointer into an address space. All but the segments are the same memory, and have the same type.
pub fn pointer_type(types: &Types, space: u64) -> Result<Type> {
    if types.layout.unusual_spaces.binary_search(&space).is_ok() {
        bail!(Unsupported, "the address space {space}, whose pointers have a layout of their own");
    }
    Ok(Segment::of_space(space).map_or(types.pointer(), |segment| types.pointer().in_segment(segment)))
}

/// Refuses an address space that cannot hold code or the stack.
pub fn check_plain_space(types: &Types, space: u64) -> Result<()> {
    if space != 0 && pointer_type(types, space)? != types.pointer() {
        bail!(Unsupported, "code or an `alloca` in the address space {space}");
    }
    Ok(())
}

/// The log2 of an alignment in bytes.
pub fn align_log2(bytes: u64) -> Result<u8> {
    if !bytes.is_power_of_two() || bytes > 1 << MAX_ALIGN_LOG2 {
        bail!(Invalid, "the alignment {bytes} is not a power of two up to 2^{MAX_ALIGN_LOG2}");
    }
    Ok(bytes.ilog2() as u8)
}

/// Whether `ty` can be in memory.
#[inline]
pub fn is_sized(types: &Types, ty: Type) -> bool {
    match ty.kind() {
        Kind::Aggregate => !matches!(types.aggregate(ty).shape, Shape::Unsized),
        Kind::Void => false,
        _ => true,
    }
}

/// The number of members of an aggregate, or of lanes of a vector.
pub fn member_count(types: &Types, ty: Type) -> u64 {
    if !ty.is_aggregate() {
        return u64::from(ty.lanes());
    }
    match types.aggregate(ty).shape {
        Shape::Struct { fields, .. } => fields.len() as u64,
        Shape::Array { len, .. } => len,
        Shape::Unsized => 0,
    }
}

/// The type of member `index` of an aggregate or vector.
pub fn member_type(types: &Types, ty: Type, index: u64) -> Result<Type> {
    let member = match ty.is_aggregate() {
        true => types.member(ty, index).map(|field| field.ty),
        false => (index < u64::from(ty.lanes())).then(|| ty.scalar()),
    };
    member.ok_or_else(|| error!(Invalid, "{ty} has no member {index}"))
}

/// The type of the elements of an array or vector.
pub fn element_type(types: &Types, ty: Type) -> Option<Type> {
    if !ty.is_aggregate() {
        return ty.is_vector().then(|| ty.scalar());
    }
    match types.aggregate(ty).shape {
        Shape::Array { element, .. } => Some(element),
        _ => None,
    }
}

/// Refuses a type whose values are too large to take apart. This bounds the code for one instruction, and
/// the recursion over members.
#[inline]
pub fn check_value_size(types: &Types, ty: Type) -> Result<()> {
    let extent = types.extent(ty);
    if let Some(oversized) = extent.oversized {
        bail!(Unsupported, "a value of the very large type {oversized}");
    }
    if extent.members > MAX_VALUE_MEMBERS {
        bail!(Unsupported, "a struct or array value of more than {MAX_VALUE_MEMBERS} members");
    }
    if extent.depth > MAX_VALUE_NESTING {
        bail!(Unsupported, "a struct or array value that is nested more than {MAX_VALUE_NESTING} deep");
    }
    Ok(())
}

/// Checks that there can be values of `ty`, which is no scalar or vector.
pub(super) fn check_value(types: &Types, ty: Type) -> Result<()> {
    if ty == Type::OPAQUE {
        bail!(Unsupported, "a label or metadata as a value");
    }
    if !is_sized(types, ty) {
        bail!(Invalid, "a value cannot have the type {ty}, which has no size");
    }
    check_value_size(types, ty)
}

/// The sizes of the largest arrays that a type is or has as a member.
#[derive(Clone, Copy, Debug, Default)]
pub struct Arrays {
    pub largest: Option<u64>,
    pub largest_of_bytes: Option<u64>,
}

/// The index of a module's aggregates. The `find` methods serve workers, which must not add any.
#[derive(Debug, Default)]
pub struct Interner {
    /// The plain and the packed structs.
    structs: [FxHashMap<Box<[Type]>, Type>; 2],
    arrays: FxHashMap<(Type, u64), Type>,
    /// Only of the types that have arrays.
    arrays_within: FxHashMap<Type, Arrays>,
    opaque: Option<Type>,
}

impl Interner {
    /// The struct without a body. An aggregate that contains it is the same type.
    pub fn opaque(&mut self, types: &mut Types) -> Type {
        let opaque = Aggregate { shape: Shape::Unsized, size: 0, align: 1, extent: Extent::default() };
        *self.opaque.get_or_insert_with(|| types.add(opaque))
    }

    pub fn structure(&mut self, types: &mut Types, members: &[Type], packed: bool) -> Result<Type> {
        if let Some(&known) = self.structs[usize::from(packed)].get(members) {
            return Ok(known);
        }
        let extent = measure(types, members, 1)?;
        let ty = if members.iter().all(|&member| is_sized(types, member)) {
            let (fields, size, align) = lay_out(types, members, packed)?;
            let fields = Span::append(&mut types.fields, fields);
            types.add(Aggregate { shape: Shape::Struct { fields }, size, align, extent })
        } else {
            self.opaque(types)
        };
        self.structs[usize::from(packed)].insert(members.into(), ty);
        let inner =
            members.iter().filter(|member| member.is_aggregate()).map(|&member| self.arrays_in(member));
        let arrays = inner.reduce(|a, b| Arrays {
            largest: a.largest.max(b.largest),
            largest_of_bytes: a.largest_of_bytes.max(b.largest_of_bytes),
        });
        self.arrays_within
            .extend(arrays.filter(|arrays| arrays.largest.is_some()).map(|arrays| (ty, arrays)));
        Ok(ty)
    }

    pub fn array(&mut self, types: &mut Types, element: Type, len: u64) -> Result<Type> {
        if let Some(&known) = self.arrays.get(&(element, len)) {
            return Ok(known);
        }
        let extent = measure(types, &[element], len)?;
        let ty = if is_sized(types, element) {
            let size = checked_size(types.size(element).saturating_mul(len))?;
            types.add(Aggregate {
                shape: Shape::Array { element, len },
                size,
                align: types.align(element),
                extent,
            })
        } else {
            self.opaque(types)
        };
        self.arrays.insert((element, len), ty);
        let largest = Some(types.size(ty));
        self.arrays_within
            .insert(ty, Arrays { largest, largest_of_bytes: largest.filter(|_| element == Type::I8) });
        Ok(ty)
    }

    pub fn arrays_in(&self, ty: Type) -> Arrays {
        self.arrays_within.get(&ty).copied().unwrap_or_default()
    }

    pub fn find_structure(&self, types: &Types, members: &[Type], packed: bool) -> Result<Type> {
        if let Some(&known) = self.structs[usize::from(packed)].get(members) {
            return Ok(known);
        }
        measure(types, members, 1)?;
        lay_out(types, members, packed)?;
        bail!(Invalid, "the module has no struct of {members:?}")
    }

    pub fn find_array(&self, types: &Types, element: Type, len: u64) -> Result<Type> {
        if let Some(&known) = self.arrays.get(&(element, len)) {
            return Ok(known);
        }
        measure(types, &[element], len)?;
        checked_size(types.size(element).saturating_mul(len))?;
        bail!(Invalid, "the module has no array of {len} x {element}")
    }
}

/// The extent of an aggregate that repeats `members` so many `times`.
fn measure(types: &Types, members: &[Type], times: u64) -> Result<Extent> {
    let mut whole = Extent { depth: 1, ..Extent::default() };
    for &member in members {
        if member.kind() == Kind::Void {
            bail!(Invalid, "{member} cannot be a member of a struct or array");
        }
        let inner = types.extent(member);
        whole.depth = whole.depth.max(inner.depth + 1);
        whole.members =
            whole.members.saturating_add(inner.members).saturating_add(member.is_aggregate().into());
        whole.registers = whole.registers.saturating_add(inner.registers);
        whole.oversized = whole.oversized.or(inner.oversized);
    }
    if whole.depth > MAX_NESTING {
        bail!(Unsupported, "a type that is nested more than {MAX_NESTING} deep");
    }
    Ok(Extent {
        depth: whole.depth,
        members: whole.members.saturating_mul(times),
        registers: whole.registers.saturating_mul(times),
        oversized: whole.oversized.filter(|_| times != 0),
    })
}

/// The fields, size and alignment of a struct.
fn lay_out(types: &Types, members: &[Type], packed: bool) -> Result<(Vec<Field>, u64, u32)> {
    let (mut size, mut align) = (0u64, 1);
    let mut fields = Vec::with_capacity(members.len());
    for &ty in members {
        let member_align = if packed { 1 } else { types.align(ty) };
        let offset = size.next_multiple_of(u64::from(member_align));
        fields.push(Field { ty, offset });
        size = checked_size(offset + types.size(ty))?;
        align = align.max(member_align);
    }
    Ok((fields, size.next_multiple_of(u64::from(align)), align))
}

fn checked_size(size: u64) -> Result<u64> {
    if size > MAX_TYPE_BYTES {
        bail!(Unsupported, "a type of more than 2^{} bytes", MAX_TYPE_BYTES.ilog2());
    }
    Ok(size)
}
