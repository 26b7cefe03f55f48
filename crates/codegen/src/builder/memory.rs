//! Addresses, loads, stores and atomic operations.

use std::sync::atomic::Ordering;

use super::record::{Builtin, Mode, Operation};
use super::{AtomicOp, FunctionBuilder, Type, Value};
use crate::ir::build::Intrinsic;
use crate::ir::{self, Op};

impl FunctionBuilder<'_> {
    /// The address of `size` bytes on the stack, which last until the function returns. They are the same bytes
    /// each time that a loop comes by. `align` is a power of two.
    pub fn stack_slot(&mut self, size: u32, align: u32) -> Value {
        self.at_entry(Type::PTR, Operation::Slot { holds: Type::I8, count: size, align })
    }

    /// The address that lies `bytes` after `base`.
    #[inline]
    pub fn offset(&mut self, base: Value, bytes: i32) -> Value {
        let index = self.int(Type::I32, bytes.into());
        self.element(Type::I8, base, index)
    }

    /// The address of an element in an array of `ty` at `base`. `index` is a signed integer of any width.
    #[inline]
    pub fn element(&mut self, ty: Type, base: Value, index: Value) -> Value {
        self.push(Type::PTR, Operation::Element { ty, base: self.index(base), index: self.index(index) })
    }

    /// Reads from an address that is aligned to the size of one lane, or to 8 bytes if that is less.
    #[inline]
    pub fn load(&mut self, ty: Type, address: Value) -> Value {
        self.read(ty, address, Mode::Aligned)
    }

    /// Writes to an address that is aligned as for [`load`](Self::load).
    #[inline]
    pub fn store(&mut self, address: Value, value: Value) {
        self.write(address, value, Mode::Aligned);
    }

    /// Reads from any address.
    pub fn load_unaligned(&mut self, ty: Type, address: Value) -> Value {
        self.read(ty, address, Mode::Unaligned)
    }

    /// Writes to any address.
    pub fn store_unaligned(&mut self, address: Value, value: Value) {
        self.write(address, value, Mode::Unaligned);
    }

    /// Copies `count` bytes. The two places may overlap.
    pub fn copy_bytes(&mut self, to: Value, from: Value, count: Value) {
        let is_volatile = self.int(Type::I1, 0);
        let builtin = &Builtin { name: "memmove", intrinsic: Intrinsic::Memory(Op::MemMove, false) };
        self.builtin(builtin, Type::VOID, &[to, from, count, is_volatile]);
    }

    /// Writes `count` copies of the [`I8`](Type::I8) `byte`.
    pub fn fill_bytes(&mut self, to: Value, byte: Value, count: Value) {
        let is_volatile = self.int(Type::I1, 0);
        let builtin = &Builtin { name: "memset", intrinsic: Intrinsic::Memory(Op::MemSet, false) };
        self.builtin(builtin, Type::VOID, &[to, byte, count, is_volatile]);
    }

    /// Reads atomically. Here and in the other atomic operations, the address is aligned to the value's size.
    pub fn atomic_load(&mut self, ty: Type, address: Value, ordering: Ordering) -> Value {
        self.read(ty, address, Mode::Atomic(inner(ordering)))
    }

    /// Writes atomically.
    pub fn atomic_store(&mut self, address: Value, value: Value, ordering: Ordering) {
        self.write(address, value, Mode::Atomic(inner(ordering)));
    }

    /// Combines `value` with the memory at `address` in one step, and gives the old contents.
    pub fn atomic_update(&mut self, op: AtomicOp, address: Value, value: Value, ordering: Ordering) -> Value {
        let (ty, address, value) = (self.type_of(value), self.index(address), self.index(value));
        self.push(ty, Operation::Update { combine: op.inner(), address, value, ordering: inner(ordering) })
    }

    /// Writes `new` if the memory holds `expected`, in one step. It gives the old contents, and an
    /// [`I1`](Type::I1) that says whether it wrote. If not, it orders as the load within `ordering` does.
    pub fn compare_exchange(
        &mut self,
        address: Value,
        expected: Value,
        new: Value,
        ordering: Ordering,
    ) -> (Value, Value) {
        let operands = [address, expected, new].map(|value| self.index(value));
        let pair = self.push(self.type_of(new), Operation::CompareExchange(operands, inner(ordering)));
        self.members(pair)
    }

    /// Orders the accesses around it, as [`std::sync::atomic::fence`] does.
    pub fn fence(&mut self, ordering: Ordering) {
        self.push(Type::VOID, Operation::Fence(inner(ordering)));
    }

    #[inline]
    fn read(&mut self, ty: Type, address: Value, mode: Mode) -> Value {
        self.push(ty, Operation::Load { address: self.index(address), mode })
    }

    #[inline]
    fn write(&mut self, address: Value, value: Value, mode: Mode) {
        self.push(
            Type::VOID,
            Operation::Store { address: self.index(address), value: self.index(value), mode },
        );
    }
}

fn inner(ordering: Ordering) -> ir::Ordering {
    match ordering {
        Ordering::Relaxed => ir::Ordering::Relaxed,
        Ordering::Acquire => ir::Ordering::Acquire,
        Ordering::Release => ir::Ordering::Release,
        Ordering::AcqRel => ir::Ordering::AcquireRelease,
        _ => ir::Ordering::Sequential,
    }
}
