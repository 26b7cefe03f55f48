//! Limits on input. They lie far above what compilers emit, and keep a small file from costing much time or
//! memory. [`Type::MAX_BITS`](crate::ir::Type::MAX_BITS) and [`MAX_LANES`](crate::ir::Type::MAX_LANES) bound
//! integers and vectors.

/// The depth of a type or a constant.
pub const MAX_NESTING: u32 = 200;

/// The size in bytes of a type, and so of a variable that is all zeros.
pub const MAX_TYPE_BYTES: u64 = 1 << 62;

/// The members, at all depths, and the depth of a struct or array that is used as a value.
pub const MAX_VALUE_MEMBERS: u64 = 1 << 16;
pub const MAX_VALUE_NESTING: u32 = 64;

/// The size in bytes of one fixed `alloca` or `byval` argument.
pub const MAX_STACK_OBJECT_BYTES: u64 = (1 << 31) - 1;

/// The log2 of an alignment.
pub const MAX_ALIGN_LOG2: u8 = 32;

/// The log2 of the alignment of a `byval` argument.
pub const MAX_BY_VALUE_ALIGN_LOG2: u8 = 20;

/// The operators and operands of an expression that is folded to a number or an address.
pub const MAX_FOLDED_NODES: u32 = 1024;

/// The bytes of the strings, arrays and wide numbers that an input spells out.
pub const MAX_CONSTANT_BYTES: usize = 1 << 29;

/// The bytes of initialized data in a module, beyond those that its input spells out. Zeros count only when
/// other bytes follow them in their variable.
pub const MAX_IMPLIED_DATA_BYTES: u64 = 1 << 28;

/// The members of a module's initializers, beyond [`MAX_MEMBER_REUSE`] for each that its input spells out.
pub const MAX_IMPLIED_MEMBERS: u64 = 1 << 23;
pub const MAX_MEMBER_REUSE: u64 = 16;

/// The bytes of a module's names and sections, beyond the size of its input.
pub const MAX_IMPLIED_NAME_BYTES: usize = 1 << 28;

/// The parameters of a function, or the arguments of a call.
pub const MAX_PARAMETERS: usize = 1 << 16;
/// The no-ops that one stack map may ask for.
pub const MAX_PATCH_BYTES: u64 = 4096;

/// The values of one function.
pub const MAX_FUNCTION_VALUES: usize = 1 << 24;

/// Taking wide values apart may add so many instructions for each one. A module's functions may together
/// grow by [`MAX_EXCESS_GROWTH`] instructions more.
pub const FREE_GROWTH_FACTOR: usize = 64;
pub const MAX_EXCESS_GROWTH: usize = 1 << 22;

/// The size in bytes of an input.
pub const MAX_INPUT_BYTES: usize = (1 << 31) - 1;

/// The fields of an abbreviation in a bitstream.
pub const MAX_ABBREVIATION_FIELDS: usize = 64;
