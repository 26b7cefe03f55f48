//! Stack maps: what selection knows of one, and what it says once the code is final.

use super::Reg;
use crate::ir::MapHeader;

/// A recorded value, before allocation.
#[derive(Clone, Copy, Debug)]
pub enum Recorded {
    Constant(i64),
    /// The address `offset` bytes into a slot of the frame or, unless `bytes` is 0, so many bytes there.
    Slot {
        slot: u32,
        offset: i32,
        bytes: u16,
    },
    Operand {
        index: usize,
        bytes: u16,
    },
}

/// What belongs to an [`InstKind::Mapped`](super::InstKind).
#[derive(Debug)]
pub struct MappedCall {
    pub header: MapHeader,
    pub recorded: Vec<Recorded>,
    /// How many operands precede those of the target's call. Without such a call, any callee is the first.
    pub own_operands: usize,
}

/// What the start of the bytes to patch calls.
#[derive(Clone, Copy)]
pub enum PatchTarget {
    Address(u64),
    Register(Reg),
}

/// Where a recorded value is. Registers have their DWARF numbers.
#[derive(Clone, Copy, Debug)]
pub enum Whereabouts {
    Register {
        register: u16,
        bytes: u16,
    },
    /// It is the sum.
    Sum {
        register: u16,
        offset: i32,
    },
    Memory {
        register: u16,
        offset: i32,
        bytes: u16,
    },
    Constant(i64),
}

#[derive(Clone, Debug)]
pub struct StackMap {
    pub id: u64,
    pub offset: u32,
    /// The bytes between the stack pointer and the caller's or the return address, if that is constant.
    pub frame_bytes: Option<u32>,
    pub values: Vec<Whereabouts>,
    /// The registers that code patched in must preserve, with their sizes.
    pub live_out: Vec<(u16, u8)>,
}
