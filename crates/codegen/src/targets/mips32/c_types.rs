//! How C passes structs.

use crate::machine::c_types::{CTypes, Carrier, VaList};

pub static C_TYPES: CTypes = CTypes {
    carriers: |types, prototype| {
        prototype.carriers(|_| Carrier::Address, |ty| Carrier::Copy(types.align(ty).clamp(4, 8)))
    },
    va_list: VaList::Pointer,
};
