//! Addresses, loads, stores and atomic operations.

use std::sync::atomic::Ordering;

use super::record::{Builtin, Mode, Operation};
use super::{AtomicOp, FunctionBuilder, Operand, Type, Value};
use crate::ir::build::Intrinsic;
use crate::ir::{self, Op};

impl FunctionBuilder<'_> {
    /// The address of `size` bytes on the stack, which last until the function returns. They are the same bytes
    /// each time that a loop comes by. `align` is a power of two.
    pub fn stack_slot(&mut self, size: u32, align: u32) -> Value {
        self.at_entry(Type::PTR, Operation::Slot { holds: Type::I8, count: size, align: Some(align) })
    }

    /// As [`stack_slot`](Self::stack_slot), with the size and alignment that `ty` has on the target.
    pub fn slot_for(&mut self, ty: Type) -> Value {
        self.note_type(ty);
        self.at_entry(Type::PTR, Operation::Slot { holds: ty, count: 1, align: None })
    }

    /// The address of new bytes on the stack, as many as the unsigned integer `size` says. They last until the function
    /// returns, or [restores](Self::restore_stack) an earlier state.
    pub fn dynamic_slot(&mut self, size: Value, align: u32) -> Value {
        self.push(Type::PTR, Operation::DynamicSlot { bytes: self.index(size), align })
    }

    /// The state of the stack, for [`restore_stack`](Self::restore_stack).
    pub fn save_stack(&mut self) -> Value {
        self.builtin(
            &Builtin { name: "stacksave", intrinsic: Intrinsic::Pointer(Op::StackSave) },
            Type::PTR,
            &[],
        )
    }

    /// Frees the [dynamic slots](Self::dynamic_slot) that were made since `state` was saved.
    pub fn restore_stack(&mut self, state: Value) {
        let builtin = &Builtin { name: "stackrestore", intrinsic: Intrinsic::Effect(Op::StackRestore, 1) };
        self.builtin(builtin, Type::VOID, &[state]);
    }

    /// The address that lies `bytes` after `base`.
    #[inline]
    pub fn offset(&mut self, base: Value, bytes: i32) -> Value {
        let index = self.int(Type::I32, bytes.into());
        self.element(Type::I8, base, index)
    }

    /// The address of an element in an array of `ty` at `base`. `index` is a signed integer of any width.
    #[inline]
    pub fn element(&mut self, ty: Type, base: Value, index: impl Into<Operand>) -> Value {
        let index = self.operand(Type::I64, index);
        self.note_type(ty);
        self.push(Type::PTR, Operation::Element { ty, base: self.index(base), index: self.index(index) })
    }

    /// Reads from an address that is aligned to the size of one lane, or to 8 bytes if that is less. A struct or
    /// array is aligned as in C.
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

    /// As [`load`](Self::load), but it happens exactly once, and in order with the other volatile accesses.
    pub fn load_volatile(&mut self, ty: Type, address: Value) -> Value {
        self.read(ty, address, Mode::Volatile)
    }

    /// As [`store`](Self::store), but it happens exactly once, and in order with the other volatile accesses.
    pub fn store_volatile(&mut self, address: Value, value: Value) {
        self.write(address, value, Mode::Volatile);
    }

    /// Copies `count` bytes. The two places may overlap.
    pub fn copy_bytes(&mut self, to: Value, from: Value, count: impl Into<Operand>) {
        let count = self.operand(Type::I64, count);
        let is_volatile = self.int(Type::I1, 0);
        let builtin = &Builtin { name: "memmove", intrinsic: Intrinsic::Memory(Op::MemMove, false) };
        self.builtin(builtin, Type::VOID, &[to, from, count, is_volatile]);
    }

    /// Writes `count` copies of the [`I8`](Type::I8) `byte`.
    pub fn fill_bytes(&mut self, to: Value, byte: impl Into<Operand>, count: impl Into<Operand>) {
        let (byte, count) = (self.operand(Type::I8, byte), self.operand(Type::I64, count));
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
        let ty = self.with_flag(self.type_of(new));
        let pair = self.push(ty, Operation::CompareExchange(operands, inner(ordering)));
        self.both_members(pair)
    }

    /// Orders the accesses around it, as [`std::sync::atomic::fence`] does.
    pub fn fence(&mut self, ordering: Ordering) {
        self.push(Type::VOID, Operation::Fence(inner(ordering)));
    }

    #[inline]
    fn read(&mut self, ty: Type, address: Value, mode: Mode) -> Value {
        self.note_type(ty);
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
