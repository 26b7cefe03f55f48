//! Addresses that a program keeps as i32, however wide the target's pointers are.
//!
//! All of such a program's memory lies below 4 GiB, and none in the first or last [`GUARD_BYTES`] of that. So a
//! smaller constant that is added to make a valid address never wraps around, and can be added after the
//! extension, where an addressing mode takes it.

use super::Builder;
use crate::ir::{Flags, Inst, JUMP_RESULT_OFFSET, ModuleFlags, Op, Type, Value};
use crate::support::Result;

const GUARD_BYTES: u64 = 1 << 16;

/// The last extension of a few addresses. An entry counts only if it still is what is asked for.
pub(super) type Extensions = [Value; 32];

impl Builder<'_> {
    /// The pointer for an i32 `address`. A pointer stays as it is.
    #[inline(always)]
    pub fn widen_address(&mut self, address: Value) -> Result<Value> {
        let inst = self.function[address];
        if inst.ty == self.pointer {
            return Ok(address);
        }
        self.expect(address, Type::I32)?;
        if inst.op == Op::Add
            && let Some(offset) = self.function.signed(inst.b())
            && offset.unsigned_abs() < GUARD_BYTES
        {
            let base = self.extend_address(inst.a());
            return Ok(self.emit(Inst::new(
                Op::Offset,
                self.pointer,
                [base, Value(0), Value(offset as u32)],
            )));
        }
        Ok(self.extend_address(address))
    }

    #[inline]
    fn extend_address(&mut self, address: Value) -> Value {
        let (inst, pointer) = (self.function[address], self.pointer);
        let is_pointer =
            |value: Value| self.function.insts.get(value.index()).is_some_and(|inst| inst.ty == pointer);
        match inst.op {
            Op::Trunc | Op::Alias if is_pointer(inst.a()) => return inst.a(),
            Op::Const => return self.scalar(pointer, inst.bits()),
            _ if self.word() == Type::I32 => {
                return self.function.add(Inst::unary(Op::Alias, pointer, address));
            }
            _ => {}
        }
        let entry = address.index() % self.extensions.len();
        let is_current = |known: &Inst| {
            known.op == Op::ZExt && known.ty == pointer && known.a() == address && known.block == self.block
        };
        if !self.function.insts.get(self.extensions[entry].index()).is_some_and(is_current) {
            self.extensions[entry] = self.emit(Inst::unary(Op::ZExt, pointer, address));
        }
        self.extensions[entry]
    }

    /// Whether the program is in the sandbox, where the next three stand in for the C library and the runtime.
    pub fn is_confined(&self) -> bool {
        self.module.flags.has(ModuleFlags::SANDBOXED)
    }

    pub fn read_thread_pointer(&mut self) -> Value {
        let pointer = self.emit(Inst::nullary(Op::ReadThreadPointer, self.pointer));
        self.narrow_address(pointer)
    }

    pub fn set_jump(&mut self, buffer: Value) -> Result<Value> {
        let buffer = self.widen_address(buffer)?;
        Ok(self.emit(Inst::unary(Op::SetJump, Type::I32, buffer)))
    }

    /// Makes `set_jump` give `result`, or 1 for 0.
    pub fn long_jump(&mut self, buffer: Value, result: Value) -> Result<()> {
        self.expect(result, Type::I32)?;
        let (buffer, one) = (self.widen_address(buffer)?, self.scalar(Type::I32, 1));
        let result = self.emit(Inst::binary(Op::UMax, Type::I32, result, one));
        let offset = Value(JUMP_RESULT_OFFSET as u32);
        let place = self.emit(Inst::new(Op::Offset, self.pointer, [buffer, Value(0), offset]));
        self.emit(Inst::store(place, result, 2).flags(Flags::VOLATILE));
        self.emit(Inst::unary(Op::LongJump, Type::VOID, buffer));
        Ok(())
    }

    /// The i32 for `pointer`.
    pub fn narrow_address(&mut self, pointer: Value) -> Value {
        if self.word() == Type::I32 {
            return self.function.add(Inst::unary(Op::Alias, Type::I32, pointer));
        }
        self.emit(Inst::unary(Op::Trunc, Type::I32, pointer))
    }

    /// The i32 for a `pointer` that floats, as a value that every block can use.
    pub fn narrow_fixed_address(&mut self, pointer: Value) -> Value {
        if self.word() == Type::I32 {
            return self.narrow_address(pointer);
        }
        self.at_entry(Inst::unary(Op::Trunc, Type::I32, pointer))
    }
}
