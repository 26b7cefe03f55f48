//! Calls with a stack map, which tells a collector or a deoptimizer where some values are.
//!
//! Such a call has [`CallFlags::SAFEPOINT`](super::CallFlags::SAFEPOINT). After its own arguments come the *recorded*
//! ones, each of a register type, and then the i64 constants of a [`MapHeader`]. A recorded argument whose
//! `Passing::size` is not 0 is a `Slot`, and the map names that many bytes in it.
//!
//! A collector may change such a slot. So a pointer is stored before a statepoint and its relocation is a load, and no
//! pass needs to know more than that the call has the slot's address.

use super::{Function, Inst, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MapKind {
    /// The map holds at the return address.
    Statepoint,
    /// A statepoint that calls `__llvm_deoptimize`.
    Deoptimize,
    /// The map holds at the start of the bytes to patch, as with the next two.
    Patchpoint,
    /// Its arguments and result are in any registers, and it preserves the others.
    AnyRegisters,
    /// It calls nothing.
    StackMap,
}

#[derive(Clone, Copy, Debug)]
pub struct MapHeader {
    pub id: u64,
    pub kind: MapKind,
    /// The room that the call must fill, or 0.
    pub patch_bytes: u32,
    /// What is called in place of the callee: nothing if it is 0.
    pub address: Option<u64>,
    /// How many arguments are recorded.
    pub recorded: usize,
}

impl MapKind {
    const ALL: [Self; 5] =
        [Self::Statepoint, Self::Deoptimize, Self::Patchpoint, Self::AnyRegisters, Self::StackMap];

    pub fn is_statepoint(self) -> bool {
        matches!(self, Self::Statepoint | Self::Deoptimize)
    }
}

impl MapHeader {
    pub const OPERANDS: usize = 5;
    pub const NO_ADDRESS: u64 = u64::MAX;

    pub fn operands(self, function: &mut Function) -> [Value; Self::OPERANDS] {
        let address = self.address.unwrap_or(Self::NO_ADDRESS);
        [self.id, self.kind as u64, self.patch_bytes.into(), address, self.recorded as u64]
            .map(|number| function.constant(Type::I64, number))
    }

    pub fn of(function: &Function, call: &Inst) -> Option<Self> {
        let operands = function.list(call).last_chunk::<{ Self::OPERANDS }>()?;
        let [id, kind, patch_bytes, address, recorded] = operands.map(|operand| function.unsigned(operand));
        Some(Self {
            id: id?,
            kind: *MapKind::ALL.get(kind? as usize)?,
            patch_bytes: patch_bytes? as u32,
            address: Some(address?).filter(|&address| address != Self::NO_ADDRESS),
            recorded: recorded? as usize,
        })
    }
}
