//! The optional operations that MIPS32 has. There is no vector unit, so every vector is scalarized.

use super::{Mips32, abi};
use crate::ir::{Combine, Op, Type};
use crate::machine::{Convention, Conventions, Form, Legality, Machine, Query, RoundingField, VectorPassing};

impl Legality for Mips32 {
    fn machine(&self) -> Machine {
        Machine {
            name: "mips32",
            features: 0,
            word_bits: 32,
            long_double: Type::F64,
            va_list_bytes: abi::WORD_BYTES,
            va_arg_align: abi::STACK_ALIGN,
            vector_passing: VectorPassing::Words,
            passes_half_in_f32: false,
        }
    }

    #[inline]
    fn conventions(&self) -> &'static Conventions {
        &abi::CONVENTIONS
    }

    fn holds(&self, _: Type) -> bool {
        false
    }

    fn supports(&self, query: Query) -> bool {
        use Combine::{Add, And, Exchange, Nand, Or, Sub, Xor};
        let is_word = query.ty == Type::I32;
        match query.op {
            Op::UDiv | Op::SDiv | Op::URem | Op::SRem | Op::SMulWide | Op::UMulWide | Op::Ctlz => is_word,
            Op::Load | Op::Store => is_word,
            Op::AddPair | Op::SubPair | Op::ICmpPair | Op::FromWords | Op::ToWords => true,
            Op::Bswap => is_word || query.ty == Type::I16,
            Op::Fshl | Op::Fshr => is_word && query.form.has(Form::ROTATE),
            Op::FCmp | Op::FNeg | Op::FAbs | Op::CopySign | Op::Sqrt => {
                matches!(query.ty, Type::F32 | Type::F64)
            }
            Op::AtomicRmw => {
                is_word && matches!(query.combine(), Exchange | Add | Sub | And | Nand | Or | Xor)
            }
            _ => false,
        }
    }

    fn rounding_fields(&self) -> &'static [RoundingField] {
        &[RoundingField { register: 0, shift: 0, codes: [1, 0, 2, 3] }]
    }

    fn has_legacy_nans(&self) -> bool {
        true
    }

    fn scales_index(&self, _shift: u32) -> bool {
        false
    }

    fn returns_in_registers(&self, whole: Type, parts: &[Type], convention: &Convention) -> bool {
        !(whole.is_vector() && whole.scalar().is_float()) && convention.has_registers_for(parts)
    }
}
