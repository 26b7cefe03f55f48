//! How C passes structs.

use super::abi::STACK_ALIGN;
use crate::ir::{Type, Types};
use crate::machine::c_types::{CTypes, Carrier, Prototype, VaList, homogeneous};

pub static C_TYPES: CTypes = CTypes { carriers, va_list: VaList::Pointer };

/// A larger struct lands in the same place, but is copied there by a loop.
const LARGEST_IN_WORDS: u64 = 64;

fn carriers(types: &Types, prototype: &Prototype) -> Vec<Carrier> {
    let in_floats = |ty| homogeneous(types, ty).filter(|_| !prototype.is_variadic);
    let result = |ty| if types.size(ty) <= 4 { Carrier::Pieces(vec![Type::I32]) } else { Carrier::Address };
    let parameter = |ty| match (types.size(ty), types.align(ty).clamp(4, STACK_ALIGN)) {
        (bytes @ ..=LARGEST_IN_WORDS, align) => {
            Carrier::Array(Type::int(8 * align), (bytes as u32).div_ceil(align))
        }
        (_, align) => Carrier::Copy(align),
    };
    prototype.carriers(
        |ty| in_floats(ty).unwrap_or_else(|| result(ty)),
        |ty| in_floats(ty).unwrap_or_else(|| parameter(ty)),
    )
}
