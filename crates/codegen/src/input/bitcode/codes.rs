//! The numbers of LLVM's blocks and records, and of the operators in them.

use crate::ir::build::limits::MAX_ALIGN_LOG2;
use crate::ir::build::{Cast, Predicate};
use crate::ir::{Flags, FloatCond, IntCond, Kind, Op, Type};
use crate::support::{Result, bail};

pub mod block {
    pub const MODULE: u32 = 8;
    pub const ATTRIBUTE_LISTS: u32 = 9;
    pub const ATTRIBUTE_GROUPS: u32 = 10;
    pub const CONSTANTS: u32 = 11;
    pub const FUNCTION: u32 = 12;
    pub const IDENTIFICATION: u32 = 13;
    pub const METADATA: u32 = 15;
    pub const ATTACHMENTS: u32 = 16;
    pub const TYPES: u32 = 17;
    pub const BUNDLE_TAGS: u32 = 21;
    pub const METADATA_KINDS: u32 = 22;
    pub const STRING_TABLE: u32 = 23;
}

pub mod module {
    pub const VERSION: u32 = 1;
    pub const TRIPLE: u32 = 2;
    pub const DATA_LAYOUT: u32 = 3;
    pub const ASSEMBLY: u32 = 4;
    pub const SECTION: u32 = 5;
    pub const VARIABLE: u32 = 7;
    pub const FUNCTION: u32 = 8;
    pub const COLLECTOR: u32 = 11;
    pub const COMDAT: u32 = 12;
    pub const SYMBOL_TABLE_OFFSET: u32 = 13;
    pub const ALIAS: u32 = 14;
    pub const SOURCE_NAME: u32 = 16;
    pub const HASH: u32 = 17;
    pub const IFUNC: u32 = 18;
    pub const ASSEMBLY_PROPERTY: u32 = 19;
    pub const GUIDS: u32 = 20;
}

pub mod ty {
    pub const COUNT: u32 = 1;
    pub const VOID: u32 = 2;
    pub const FLOAT: u32 = 3;
    pub const DOUBLE: u32 = 4;
    pub const LABEL: u32 = 5;
    pub const OPAQUE_STRUCT: u32 = 6;
    pub const INTEGER: u32 = 7;
    pub const TYPED_POINTER: u32 = 8;
    pub const HALF: u32 = 10;
    pub const ARRAY: u32 = 11;
    pub const VECTOR: u32 = 12;
    pub const X86_FP80: u32 = 13;
    pub const FP128: u32 = 14;
    pub const PPC_FP128: u32 = 15;
    pub const METADATA: u32 = 16;
    pub const X86_MMX: u32 = 17;
    pub const STRUCT: u32 = 18;
    pub const NAME: u32 = 19;
    pub const NAMED_STRUCT: u32 = 20;
    pub const FUNCTION: u32 = 21;
    pub const TOKEN: u32 = 22;
    pub const BFLOAT: u32 = 23;
    pub const X86_AMX: u32 = 24;
    pub const POINTER: u32 = 25;
    pub const TARGET: u32 = 26;
    pub const BYTE: u32 = 27;
}

pub mod constant {
    pub const SET_TYPE: u32 = 1;
    pub const NULL: u32 = 2;
    pub const UNDEF: u32 = 3;
    pub const INTEGER: u32 = 4;
    pub const WIDE_INTEGER: u32 = 5;
    pub const FLOAT: u32 = 6;
    pub const AGGREGATE: u32 = 7;
    pub const STRING: u32 = 8;
    pub const C_STRING: u32 = 9;
    pub const BINARY: u32 = 10;
    pub const CAST: u32 = 11;
    pub const OLD_GEP: u32 = 12;
    pub const SELECT: u32 = 13;
    pub const EXTRACT_LANE: u32 = 14;
    pub const INSERT_LANE: u32 = 15;
    pub const SHUFFLE: u32 = 16;
    pub const COMPARE: u32 = 17;
    pub const RESIZING_SHUFFLE: u32 = 19;
    pub const OLD_INBOUNDS_GEP: u32 = 20;
    pub const BLOCK_ADDRESS: u32 = 21;
    pub const DATA: u32 = 22;
    pub const OLD_INRANGE_GEP: u32 = 24;
    pub const UNARY: u32 = 25;
    pub const POISON: u32 = 26;
    pub const DSO_LOCAL_EQUIVALENT: u32 = 27;
    pub const NO_CFI: u32 = 29;
    pub const INLINE_ASM: u32 = 30;
    pub const INRANGE_GEP: u32 = 31;
    pub const GEP: u32 = 32;
    pub const BYTE: u32 = 35;
    pub const WIDE_BYTE: u32 = 36;
}

pub mod inst {
    pub const BLOCK_COUNT: u32 = 1;
    pub const BINARY: u32 = 2;
    pub const CAST: u32 = 3;
    pub const EXTRACT_LANE: u32 = 6;
    pub const INSERT_LANE: u32 = 7;
    pub const SHUFFLE: u32 = 8;
    pub const RETURN: u32 = 10;
    pub const BRANCH: u32 = 11;
    pub const SWITCH: u32 = 12;
    pub const INVOKE: u32 = 13;
    pub const UNREACHABLE: u32 = 15;
    pub const PHI: u32 = 16;
    pub const ALLOCA: u32 = 19;
    pub const LOAD: u32 = 20;
    pub const VA_ARG: u32 = 23;
    pub const EXTRACT_VALUE: u32 = 26;
    pub const INSERT_VALUE: u32 = 27;
    pub const COMPARE: u32 = 28;
    pub const SELECT: u32 = 29;
    pub const INDIRECT_BRANCH: u32 = 31;
    pub const SAME_LOCATION: u32 = 33;
    pub const CALL: u32 = 34;
    pub const LOCATION: u32 = 35;
    pub const FENCE: u32 = 36;
    pub const RESUME: u32 = 39;
    pub const ATOMIC_LOAD: u32 = 41;
    pub const GEP: u32 = 43;
    pub const STORE: u32 = 44;
    pub const ATOMIC_STORE: u32 = 45;
    pub const COMPARE_EXCHANGE: u32 = 46;
    pub const LANDING_PAD: u32 = 47;
    pub const CLEANUP_RETURN: u32 = 48;
    pub const CATCH_RETURN: u32 = 49;
    pub const CATCH_PAD: u32 = 50;
    pub const CATCH_SWITCH: u32 = 52;
    pub const OPERAND_BUNDLE: u32 = 55;
    pub const UNARY: u32 = 56;
    pub const CALL_BRANCH: u32 = 57;
    pub const FREEZE: u32 = 58;
    pub const ATOMIC_RMW: u32 = 59;
    pub const BLOCK_ADDRESS_USERS: u32 = 60;
    pub const FIRST_DEBUG_RECORD: u32 = 61;
    pub const DEBUG_DECLARE: u32 = 62;
    pub const DEBUG_ASSIGN: u32 = 63;
    pub const DEBUG_VALUE: u32 = 64;
    pub const DEBUG_LABEL: u32 = 65;
    pub const LAST_DEBUG_RECORD: u32 = 66;
}

pub mod metadata {
    pub const VALUE: u32 = 2;
    pub const NODE: u32 = 3;
    pub const NAME: u32 = 4;
    pub const DISTINCT_NODE: u32 = 5;
    pub const KIND: u32 = 6;
    pub const LOCATION: u32 = 7;
    pub const NAMED_NODE: u32 = 10;
    pub const ENUMERATOR: u32 = 14;
    pub const EXPRESSION: u32 = 29;
    pub const STRINGS: u32 = 35;
    pub const GLOBAL_ATTACHMENT: u32 = 36;
    pub const INDEX_OFFSET: u32 = 38;
    pub const INDEX: u32 = 39;
    pub const ARGUMENTS: u32 = 46;

    /// The kinds of attachment, whose numbers are fixed.
    pub const DEBUG_KIND: u64 = 0;
    pub const PROFILE_KIND: u64 = 2;
    /// The kinds below this ask for nothing of their own, on a function or an instruction.
    pub const FIRST_ASKING_KIND: u64 = 32;
    /// `pcsections`, from LLVM 16 on.
    pub const SECTIONS_KIND: u64 = 37;
}

/// Whether bit `index` of `bits` is set.
#[inline]
pub fn bit(bits: u64, index: u32) -> bool {
    bits >> index & 1 != 0
}

/// The operator `code` on operands of type `ty`, with the flags that `bits` mean for it.
#[inline(always)]
pub fn binary(code: u64, ty: Type, bits: u64) -> Result<(Op, Flags)> {
    use Op::*;
    const ON_INTS: [Op; 13] = [Add, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor];
    let Some(&op) = ON_INTS.get(code as usize) else { bail!(Invalid, "there is no binary operator {code}") };
    Ok(match op {
        Add if ty.kind() != Kind::Int => (FAdd, fast_math(bits)),
        Sub if ty.kind() != Kind::Int => (FSub, fast_math(bits)),
        Mul if ty.kind() != Kind::Int => (FMul, fast_math(bits)),
        SDiv if ty.kind() != Kind::Int => (FDiv, fast_math(bits)),
        SRem if ty.kind() != Kind::Int => (Math, fast_math(bits)),
        Add | Sub | Mul | Shl => (op, wrapping(bits)),
        UDiv | SDiv | LShr | AShr => (op, Flags::EXACT.when(bit(bits, 0))),
        Or => (op, Flags::DISJOINT.when(bit(bits, 0))),
        _ => (op, Flags::NONE),
    })
}

#[inline]
fn wrapping(bits: u64) -> Flags {
    Flags::NO_UNSIGNED_WRAP.when(bit(bits, 0)) | Flags::NO_SIGNED_WRAP.when(bit(bits, 1))
}

#[inline]
pub fn fast_math(bits: u64) -> Flags {
    const ALL: u64 = 0xfe;
    Flags::NO_NANS.when(bit(bits, 1))
        | Flags::NO_SIGNED_ZEROS.when(bit(bits, 3))
        | Flags::REASSOCIATE.when(bit(bits, 7))
        | Flags::FAST.when(bits & ALL == ALL)
}

/// The cast `code`, with the flags that `bits` mean for it.
#[inline(always)]
pub fn cast(code: u64, bits: u64) -> Result<(Cast, Flags)> {
    const ADDRESS_SPACE_CAST: u64 = 12;
    const POINTER_TO_ADDRESS: u64 = 13;
    Ok(match Cast::ALL.get(code as usize) {
        Some(&(Cast::Trunc, ..)) => (Cast::Trunc, wrapping(bits)),
        Some(&(cast @ (Cast::ZExt | Cast::UiToFp), ..)) => (cast, Flags::NON_NEGATIVE.when(bit(bits, 0))),
        Some(&(cast, ..)) => (cast, Flags::NONE),
        None if code == POINTER_TO_ADDRESS => (Cast::PtrToInt, Flags::NONE),
        None if code == ADDRESS_SPACE_CAST => (Cast::Bitcast, Flags::NONE),
        None => bail!(Invalid, "there is no cast {code}"),
    })
}

#[inline(always)]
pub fn predicate(code: u64) -> Result<Predicate> {
    const FIRST_OF_INTS: u64 = 32;
    if let Some(&cond) = IntCond::ALL.get(code.wrapping_sub(FIRST_OF_INTS) as usize) {
        return Ok(Predicate::Int(cond));
    }
    match FloatCond::ALL.get(code as usize) {
        Some(&cond) => Ok(Predicate::Float(cond)),
        None => bail!(Invalid, "there is no comparison {code}"),
    }
}

/// The log2 of an alignment, which is stored plus one.
#[inline(always)]
pub fn alignment(code: u64) -> Result<Option<u8>> {
    if code > u64::from(MAX_ALIGN_LOG2) + 1 {
        bail!(Invalid, "an alignment is larger than 2^{MAX_ALIGN_LOG2}");
    }
    Ok((code as u8).checked_sub(1))
}
