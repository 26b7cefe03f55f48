//! Types, and their layout in memory.
//!
//! Scalars and vectors describe themselves in 32 bits, so that workers make new ones without a shared table.
//! Only structs and arrays are entries of the module's [`Types`].

use std::fmt;

use crate::support::Span;

/// Bits 0..3 are the [`Kind`]. Bits 3..19 are the scalar's width and bits 19..32 the lane count (0 for a
/// scalar), or together the index of an aggregate.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Type(u32);

/// What a type, or each lane of a vector, is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Also that of [`Type::OPAQUE`].
    Void,
    Int,
    /// IEEE 16, 32, 64 or 128 bits, or the 80 bits of x87.
    Float,
    BFloat,
    Aggregate,
    /// Exists only while a function is read, after which every pointer is the integer of its width. The two numbers
    /// after this one's are pointers too, into a [`Segment`].
    Ptr,
}

/// The address spaces 256 and 257, whose pointers are offsets from a base on the processors that have one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Segment {
    Gs,
    Fs,
}

impl Segment {
    pub const ALL: [Self; 2] = [Self::Gs, Self::Fs];
    const FIRST_SPACE: u64 = 256;

    pub fn of_space(space: u64) -> Option<Self> {
        Self::ALL.into_iter().find(|segment| segment.space() == space)
    }

    pub const fn space(self) -> u64 {
        Self::FIRST_SPACE + self as u64
    }
}

impl Type {
    pub const MAX_BITS: u32 = 0xffff;
    pub const MAX_LANES: u32 = 0x1fff;

    /// The widest value of all, the widest scalar, and the widest lane, which is rounded up to a power of two
    /// when it is reached through memory.
    const MAX_VALUE_BITS: u32 = 1 << 20;
    const MAX_SCALAR_BITS: u32 = Self::MAX_BITS / 64 * 64;
    const MAX_LANE_BITS: u32 = 1 << Self::MAX_BITS.ilog2();

    pub const VOID: Self = Self(0);
    /// Tokens only connect instructions while a function is read.
    pub const TOKEN: Self = Self::ptr(1);
    /// Labels and metadata, which have no run-time value.
    pub const OPAQUE: Self = Self(Kind::Void as u32 | 1 << 3);
    pub const I1: Self = Self::int(1);
    pub const I8: Self = Self::int(8);
    pub const I16: Self = Self::int(16);
    pub const I32: Self = Self::int(32);
    pub const I64: Self = Self::int(64);
    pub const I128: Self = Self::int(128);
    pub const F16: Self = Self::float(16);
    pub const F32: Self = Self::float(32);
    pub const F64: Self = Self::float(64);
    pub const F80: Self = Self::float(80);
    pub const F128: Self = Self::float(128);
    pub const BF16: Self = Self(Kind::BFloat as u32 | 16 << 3);

    #[inline]
    pub const fn int(bits: u32) -> Self {
        debug_assert!(bits <= Self::MAX_BITS);
        Self(Kind::Int as u32 | bits << 3)
    }

    #[inline]
    pub const fn ptr(bits: u32) -> Self {
        Self(Kind::Ptr as u32 | bits << 3)
    }

    #[inline]
    pub const fn float(bits: u32) -> Self {
        Self(Kind::Float as u32 | bits << 3)
    }

    /// Entry `index` of a table of aggregates.
    pub const fn aggregate(index: usize) -> Self {
        Self(Kind::Aggregate as u32 | (index as u32) << 3)
    }

    #[inline]
    pub const fn aggregate_index(self) -> usize {
        (self.0 >> 3) as usize
    }

    /// A vector of this type's scalar, or that scalar itself for 0 lanes.
    #[inline]
    pub const fn with_lanes(self, lanes: u32) -> Self {
        debug_assert!(lanes <= Self::MAX_LANES);
        Self(self.0 & 0x7_ffff | lanes << 19)
    }

    /// A number that tells types apart, and is small for short scalars.
    #[inline]
    pub const fn key(self) -> u32 {
        self.0
    }

    pub(super) const fn from_key(key: u32) -> Self {
        Self(key)
    }

    #[inline]
    pub const fn kind(self) -> Kind {
        match self.0 & 7 {
            0 => Kind::Void,
            1 => Kind::Int,
            2 => Kind::Float,
            3 => Kind::BFloat,
            4 => Kind::Aggregate,
            _ => Kind::Ptr,
        }
    }

    /// The pointer of this one's shape into `segment`.
    pub const fn in_segment(self, segment: Segment) -> Self {
        Self(self.0 & !7 | (Kind::Ptr as u32 + 1 + segment as u32))
    }

    /// The segment that a pointer, or each lane, points into.
    pub fn segment(self) -> Option<Segment> {
        Segment::ALL.into_iter().find(|&segment| self == self.in_segment(segment))
    }

    /// Whether this is a scalar pointer.
    #[inline]
    pub const fn is_pointer(self) -> bool {
        matches!(self.kind(), Kind::Ptr) && self.lanes() == 0
    }

    /// The width of a scalar, or of one lane.
    #[inline]
    pub const fn bits(self) -> u32 {
        self.0 >> 3 & 0xffff
    }

    /// The lane count of a vector, and 0 for a scalar. Meaningless for aggregates.
    #[inline]
    pub const fn lanes(self) -> u32 {
        self.0 >> 19
    }

    /// The type of one lane, or the scalar itself.
    #[inline]
    pub const fn scalar(self) -> Self {
        self.with_lanes(0)
    }

    /// The width of a scalar or of a whole vector.
    #[inline]
    pub const fn total_bits(self) -> u32 {
        if self.lanes() == 0 { self.bits() } else { self.bits() * self.lanes() }
    }

    /// The bytes that a store of a scalar or vector touches.
    #[inline]
    pub const fn bytes(self) -> u32 {
        self.total_bits().div_ceil(8)
    }

    /// All ones in the width of a scalar or lane, up to 64 bits.
    #[inline]
    pub const fn mask(self) -> u64 {
        if self.bits() >= 64 { u64::MAX } else { (1 << self.bits()) - 1 }
    }

    /// Sign-extends `bits` from the width of a scalar or lane of 1 to 64 bits.
    #[inline]
    pub const fn signed(self, bits: u64) -> i64 {
        let shift = 64u32.saturating_sub(self.bits()) & 63;
        (bits << shift) as i64 >> shift
    }

    /// Whether this is a scalar integer.
    #[inline]
    pub const fn is_int(self) -> bool {
        self.0 & !(0xffff << 3) == Kind::Int as u32
    }

    /// Whether this is a scalar IEEE or x87 float.
    #[inline]
    pub const fn is_float(self) -> bool {
        self.0 & !(0xffff << 3) == Kind::Float as u32
    }

    #[inline]
    pub const fn is_vector(self) -> bool {
        self.lanes() != 0 && !self.is_aggregate()
    }

    #[inline]
    pub const fn is_aggregate(self) -> bool {
        self.0 & 7 == Kind::Aggregate as u32
    }

    /// Whether this scalar or vector is too large to be a value.
    #[inline]
    const fn is_oversized(self) -> bool {
        let most_bits = if self.lanes() == 0 { Self::MAX_SCALAR_BITS } else { Self::MAX_LANE_BITS };
        self.bits() > most_bits || self.total_bits() > Self::MAX_VALUE_BITS
    }

    /// This type with integers in place of pointers. The fields of an aggregate need the same call.
    #[inline]
    pub const fn without_pointers(self) -> Self {
        if self.0 & 7 >= Kind::Ptr as u32 { self.as_int() } else { self }
    }

    /// The integer scalar or vector of the same shape.
    #[inline]
    pub const fn as_int(self) -> Self {
        Self(self.0 & !7 | Kind::Int as u32)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.is_vector() {
            return write!(f, "<{} x {}>", self.lanes(), self.scalar());
        }
        f.write_str(match (self.kind(), self.bits()) {
            (Kind::Int, bits) => return write!(f, "i{bits}"),
            (Kind::Void, 0) => "void",
            (Kind::Void, _) => "metadata",
            _ if *self == Self::TOKEN => "token",
            _ if let Some(segment) = self.segment() => {
                return write!(f, "ptr addrspace({})", segment.space());
            }
            (Kind::Ptr, _) => "ptr",
            (Kind::Float, 16) => "half",
            (Kind::Float, 32) => "float",
            (Kind::Float, 64) => "double",
            (Kind::Float, 80) => "x86_fp80",
            (Kind::Float, _) => "fp128",
            (Kind::BFloat, _) => "bfloat",
            (Kind::Aggregate, _) => "{...}",
        })
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A member of a struct.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub ty: Type,
    pub offset: u64,
}

#[derive(Clone, Copy, Debug)]
pub enum Shape {
    /// `fields` is a span of [`Types::fields`].
    Struct {
        fields: Span,
    },
    Array {
        element: Type,
        len: u64,
    },
    /// A struct without a body, which has no size.
    Unsized,
}

#[derive(Clone, Copy, Debug)]
pub struct Aggregate {
    pub shape: Shape,
    pub size: u64,
    pub align: u32,
    pub extent: Extent,
}

/// How much there is to a type, kept so that no user walks it. The counts saturate.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extent {
    /// How deeply aggregates nest in it, with itself.
    pub depth: u32,
    /// Its members at all depths. Each lane, and each 64 bits of a scalar, count as one.
    pub members: u64,
    /// The fewest registers of 128 bits that hold it, when no two members share one.
    pub registers: u64,
    /// A scalar or vector in it that is too large to be a value.
    pub oversized: Option<Type>,
}

/// The ABI alignments of a data layout, in bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DataLayout {
    pub pointer_bits: u32,
    /// `m:o`: objects have an underscore before each name of C.
    pub has_underscores: bool,
    /// The address spaces whose pointers are not laid out as plain ones, in rising order.
    pub unusual_spaces: Vec<u64>,
    /// `(bits, alignment)` by rising width. Other widths take the next wider entry, or the last.
    pub ints: Vec<(u32, u32)>,
    /// `(bits, alignment)`. Other widths are aligned naturally.
    pub floats: Vec<(u32, u32)>,
    /// `(total bits, alignment)`. Other widths are aligned naturally.
    pub vectors: Vec<(u32, u32)>,
}

/// A module's aggregates and data layout.
#[derive(Clone, Debug, Default)]
pub struct Types {
    pub layout: DataLayout,
    pub aggregates: Vec<Aggregate>,
    pub fields: Vec<Field>,
}

impl Types {
    pub fn add(&mut self, aggregate: Aggregate) -> Type {
        self.aggregates.push(aggregate);
        Type::aggregate(self.aggregates.len() - 1)
    }

    #[inline]
    pub fn aggregate(&self, ty: Type) -> &Aggregate {
        &self.aggregates[ty.aggregate_index()]
    }

    #[inline]
    pub fn extent(&self, ty: Type) -> Extent {
        if ty.is_aggregate() {
            return self.aggregate(ty).extent;
        }
        Extent {
            depth: 0,
            members: (ty.lanes().max(1) * ty.bits().div_ceil(64)).into(),
            registers: ty.total_bits().div_ceil(128).into(),
            oversized: ty.is_oversized().then_some(ty),
        }
    }

    /// Member `index` of an aggregate, if it has one.
    #[inline]
    pub fn member(&self, ty: Type, index: u64) -> Option<Field> {
        match self.aggregate(ty).shape {
            Shape::Struct { fields, .. } => self.fields[fields.range()].get(index as usize).copied(),
            Shape::Array { element, len } => {
                (index < len).then(|| Field { ty: element, offset: index * self.size(element) })
            }
            Shape::Unsized => None,
        }
    }

    /// The distance between two elements of an array of `ty`.
    #[inline]
    pub fn size(&self, ty: Type) -> u64 {
        if ty.is_aggregate() {
            self.aggregate(ty).size
        } else {
            u64::from(ty.bytes().next_multiple_of(self.align(ty)))
        }
    }

    pub fn align(&self, ty: Type) -> u32 {
        let listed = |table: &[(u32, u32)]| {
            let entry = table.iter().find(|entry| entry.0 == ty.total_bits());
            entry.map_or(ty.bytes().next_power_of_two(), |entry| entry.1)
        };
        match ty.kind() {
            Kind::Aggregate => self.aggregate(ty).align,
            Kind::Void => 1,
            _ if ty.is_vector() => listed(&self.layout.vectors),
            Kind::Ptr => ty.bytes(),
            Kind::Int => {
                let ints = &self.layout.ints;
                ints.iter().find(|entry| entry.0 >= ty.bits()).or(ints.last()).map_or(1, |entry| entry.1)
            }
            Kind::Float | Kind::BFloat => listed(&self.layout.floats),
        }
    }

    #[inline]
    pub fn pointer(&self) -> Type {
        Type::ptr(self.layout.pointer_bits)
    }
}
