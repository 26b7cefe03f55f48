//! How C passes structs.

use crate::ir::{CallConv, Type, Types};
use crate::machine::c_types::{CTypes, Carrier, Prototype, VaList, leaves};

pub static C_TYPES_64: CTypes = CTypes {
    carriers: |types, prototype| match prototype.convention {
        CallConv::Win64 => prototype.carriers(|ty| on_windows(types, ty), |ty| on_windows(types, ty)),
        _ => system_v(types, prototype),
    },
    va_list: VaList::Struct,
};

pub static C_TYPES_WINDOWS: CTypes = CTypes {
    carriers: |types, prototype| match prototype.convention {
        CallConv::X86_64SysV => system_v(types, prototype),
        _ => prototype.carriers(|ty| on_windows(types, ty), |ty| on_windows(types, ty)),
    },
    va_list: VaList::Pointer,
};

pub static C_TYPES_32: CTypes = CTypes {
    carriers: |_, prototype| prototype.carriers(|_| Carrier::Address, |_| Carrier::Copy(4)),
    va_list: VaList::Pointer,
};

const INTEGER_REGISTERS: u32 = 6;
const FLOAT_REGISTERS: u32 = 8;

fn on_windows(types: &Types, ty: Type) -> Carrier {
    match types.size(ty) {
        bytes @ (1 | 2 | 4 | 8) => Carrier::Pieces(vec![Type::int(8 * bytes as u32)]),
        _ => Carrier::Address,
    }
}

/// A struct is in registers only if all of it fits in those that are left.
fn system_v(types: &Types, prototype: &Prototype) -> Vec<Carrier> {
    let result = match prototype.result {
        ty if ty.is_aggregate() => eightbytes(types, ty).map_or(Carrier::Address, Carrier::Pieces),
        _ => Carrier::Itself,
    };
    let mut left = (INTEGER_REGISTERS - u32::from(result == Carrier::Address), FLOAT_REGISTERS);
    let mut takes = |pieces: &[Type]| {
        let rest = pieces.iter().try_fold(left, |(integers, floats), piece| {
            if piece.without_pointers().is_int() {
                Some((integers.checked_sub(piece.bytes().div_ceil(8))?, floats))
            } else {
                Some((integers, floats.checked_sub(piece.bytes().div_ceil(16))?))
            }
        });
        left = rest.unwrap_or(left);
        rest.is_some()
    };
    let parameters = prototype.parameters.iter().map(|&ty| {
        if !ty.is_aggregate() {
            takes(&[ty]);
            return Carrier::Itself;
        }
        let pieces = eightbytes(types, ty).filter(|pieces| takes(pieces));
        pieces.map_or(Carrier::Copy(types.align(ty).max(8)), Carrier::Pieces)
    });
    [result].into_iter().chain(parameters).collect()
}

/// The registers' worth of a struct of up to 16 bytes. Eight bytes count as an integer if any of them is one.
fn eightbytes(types: &Types, ty: Type) -> Option<Vec<Type>> {
    let leaves = leaves(types, ty, 16);
    if types.size(leaves.first()?.ty) == 16 && leaves[0].ty.is_vector() {
        return Some(vec![Type::I64.with_lanes(2)]);
    }
    let mut pieces = vec![Type::F64; types.size(ty).div_ceil(8) as usize];
    for leaf in leaves {
        let bytes = types.size(leaf.ty);
        if !(leaf.ty.is_float() || leaf.ty.is_vector() && bytes == 8) {
            pieces[(leaf.offset / 8) as usize..(leaf.offset + bytes).div_ceil(8) as usize].fill(Type::I64);
        }
    }
    Some(pieces)
}
