//! How C passes structs, and where it finds variadic arguments.

use crate::ir::{Type, Types};
use crate::machine::c_types::{CTypes, Carrier, SaveArea, VaList, homogeneous};

pub static C_TYPES: CTypes = CTypes {
    carriers: |types, prototype| prototype.carriers(|ty| carrier(types, ty), |ty| carrier(types, ty)),
    va_list: VaList::Areas {
        stack: 0,
        integers: SaveArea { end: 8, distance: 24, register_bytes: 8 },
        floats: SaveArea { end: 16, distance: 28, register_bytes: 16 },
    },
};

pub static APPLE_C_TYPES: CTypes = CTypes { carriers: C_TYPES.carriers, va_list: VaList::Pointer };

fn carrier(types: &Types, ty: Type) -> Carrier {
    homogeneous(types, ty).unwrap_or_else(|| match types.size(ty) {
        ..=8 => Carrier::Pieces(vec![Type::I64]),
        9..=16 if types.align(ty) == 16 => Carrier::Pieces(vec![Type::I128]),
        9..=16 => Carrier::Array(Type::I64, 2),
        _ => Carrier::Address,
    })
}
