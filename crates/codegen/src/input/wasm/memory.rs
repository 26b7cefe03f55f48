//! Accesses to memories: guarded by address space on a 64-bit target, and checked on the others.

use subzero_image::wasm::{Extent, Kind, PAGE_BYTES, Reason};
use wasmparser::{MemArg, MemArgTarget};

use super::body::{Body, field_alignment};
use crate::ir::{Block, Flags, Inst, IntCond, Op, Type, Value};

/// A larger offset is added by itself, so that selectors have room to add their own.
const MAX_DISPLACEMENT: u64 = 1 << 30;

/// What is at hand of the memories.
#[derive(Default)]
pub struct Memories {
    /// On a 64-bit target: the start of each, or `Value::NONE` until it is needed.
    starts: Vec<Value>,
    /// Some addresses, the block that has last used each, and the place of that access.
    recent: [(Value, Block, Value); 16],
    /// On a 32-bit target: a memory, its start and its length, if those still hold.
    extent: Option<(u32, Value, Value)>,
}

impl Memories {
    /// For a place that a call or another path leads to.
    #[inline]
    pub fn forget_extent(&mut self) {
        self.extent = None;
    }
}

impl Body<'_> {
    #[inline]
    fn is_guarded(&self) -> bool {
        self.word == Type::I64
    }

    pub fn begin_memories(&mut self) {
        let Memories { starts, recent, extent } = &mut self.memories;
        crate::support::refill(starts, self.wasm.description.memories.len(), Value::NONE);
        if let (Some(first), Some(0)) = (starts.first_mut(), self.wasm.defined(Kind::Memory, 0)) {
            *first = self.context;
        }
        recent.fill((Value::NONE, Block::NONE, Value::NONE));
        *extent = None;
    }

    #[inline]
    fn guarded_start(&mut self, memory: u32) -> Value {
        match self.memories.starts[memory as usize] {
            Value::NONE => self.load_start_at_entry(memory),
            start => start,
        }
    }

    #[cold]
    fn load_start_at_entry(&mut self, memory: u32) -> Value {
        let (word, (context, offset)) = (self.word, self.entry(Kind::Memory, memory));
        let mut address = self.graph.emit_at_entry(Inst::offset(word, context, offset));
        for _ in 0..1 + usize::from(self.wasm.defined(Kind::Memory, memory).is_none()) {
            address = self.graph.emit_at_entry(Inst::load(word, address, field_alignment(word)));
        }
        self.memories.starts[memory as usize] = address;
        address
    }

    /// The start and the length of a memory.
    fn extent(&mut self, memory: u32) -> (Value, Value) {
        if let Some((_, start, length)) = self.memories.extent.filter(|known| known.0 == memory) {
            return (start, length);
        }
        let extent = self.record(Kind::Memory, memory);
        let length = self.load_word(extent, Extent::Length as u32);
        if self.is_guarded() {
            return (self.guarded_start(memory), length);
        }
        let start = self.load_word(extent, Extent::Start as u32);
        self.memories.extent = Some((memory, start, length));
        (start, length)
    }

    /// The place of an access of `bytes` at the address on top.
    #[inline]
    fn pop_address(&mut self, MemArg { offset, target, .. }: MemArg, bytes: u32) -> Value {
        let (MemArgTarget::Memory(memory) | MemArgTarget::Array(memory)) = target;
        let address = self.pop();
        if !self.is_guarded() {
            return self.checked_address(memory, address, offset, bytes);
        }
        let (start, known) = (self.guarded_start(memory), self.known(address));
        let mut offset = offset + known.unwrap_or(0);
        let start = match offset {
            ..MAX_DISPLACEMENT => start,
            _ => self.with_constant(Op::Add, start, std::mem::take(&mut offset)),
        };
        if known.is_some() {
            return self.address_of((start, offset as i32));
        }
        let (block, count) = (self.graph.block(), self.memories.recent.len());
        let entry = &mut self.memories.recent[address.index() % count];
        let index = if (entry.0, entry.1) == (address, block) {
            // Only with one place can a load and a store become one update.
            let last = &self.graph.function[entry.2];
            if (last.base(), last.displacement()) == (start, offset as i32) {
                return entry.2;
            }
            last.index()
        } else {
            self.graph.emit(Inst::unary(Op::ZExt, Type::I64, address))
        };
        let place =
            self.graph.emit(Inst::indexed(Type::I64, start, index, 0).with_displacement(offset as i32));
        *entry = (address, block, place);
        place
    }

    #[inline(never)]
    fn checked_address(&mut self, memory: u32, address: Value, offset: u64, bytes: u32) -> Value {
        let ((start, length), end) = (self.extent(memory), offset + u64::from(bytes));
        let least = u64::from(self.wasm.description.memories[memory as usize].minimum) * PAGE_BYTES;
        if self.known(address).is_none_or(|address| address + end > least) {
            // No memory of a 32-bit machine is as long as the highest number.
            let end = end.min(u32::MAX.into());
            if end > least {
                let is_short = self.compare_with(IntCond::Ult, length, end);
                self.trap_if(is_short, Reason::MemoryOutOfBounds);
            }
            let last = self.with_constant(Op::Sub, length, end);
            let is_beyond = self.compare(IntCond::Ugt, address, last);
            self.trap_if(is_beyond, Reason::MemoryOutOfBounds);
        }
        self.graph.emit(Inst::indexed(self.word, start, address, 0).with_displacement(offset as i32))
    }

    /// An access that nothing has checked must happen, whole and in its turn, since its fault is the trap.
    #[inline]
    fn access(&mut self, inst: Inst) -> Value {
        self.graph.emit(inst.flags((Flags::VOLATILE | Flags::FOLDS_WHOLE).when(self.is_guarded())))
    }

    /// Loads from the address on top. The input's alignment is only a hint.
    #[inline]
    pub fn read(&mut self, ty: Type, place: MemArg) -> Value {
        let address = self.pop_address(place, ty.bytes());
        self.access(Inst::load(ty, address, 0))
    }

    #[inline]
    pub fn write(&mut self, value: Value, place: MemArg) {
        let address = self.pop_address(place, self.ty(value).bytes());
        self.access(Inst::store(address, value, 0));
    }

    pub fn load(&mut self, ty: Type, place: MemArg) {
        let value = self.read(ty, place);
        self.stack.push(value);
    }

    pub fn load_extended(&mut self, extension: Op, ty: Type, from: Type, place: MemArg) {
        let value = self.read(from, place);
        self.give(Inst::unary(extension, ty, value));
    }

    pub fn store(&mut self, place: MemArg) {
        let value = self.pop();
        self.write(value, place);
    }

    pub fn store_truncated(&mut self, ty: Type, place: MemArg) {
        let value = self.pop();
        let value = self.truncated(ty, value);
        self.write(value, place);
    }

    pub fn memory_size(&mut self, memory: u32) {
        let (_, length) = self.extent(memory);
        let pages = self.with_constant(Op::LShr, length, PAGE_BYTES.ilog2().into());
        let pages = self.cast(Op::Trunc, Type::I32, pages);
        self.stack.push(pages);
    }

    /// The place of `count` bytes at `address`, which must all be in `memory`.
    fn checked_range(&mut self, memory: u32, address: Value, count: Value) -> Value {
        let (start, length) = self.extent(memory);
        let [first, count, length] =
            [address, count, length].map(|value| self.cast(Op::ZExt, Type::I64, value));
        let end = self.operation(Op::Add, first, count);
        let is_beyond = self.compare(IntCond::Ugt, end, length);
        self.trap_if(is_beyond, Reason::MemoryOutOfBounds);
        self.graph.emit(Inst::indexed(self.word, start, if self.is_guarded() { first } else { address }, 0))
    }

    pub fn copy_memory(&mut self, to: u32, from: u32) {
        let (count, (destination, source)) = (self.pop(), self.pop_pair());
        let count = self.cast(Op::ZExt, self.word, count);
        let (to, from) =
            (self.checked_range(to, destination, count), self.checked_range(from, source, count));
        self.graph.emit(Inst::new(Op::MemMove, Type::VOID, [to, from, count]));
    }

    pub fn fill_memory(&mut self, memory: u32) {
        let (count, (destination, byte)) = (self.pop(), self.pop_pair());
        let count = self.cast(Op::ZExt, self.word, count);
        let (to, byte) = (self.checked_range(memory, destination, count), self.truncated(Type::I8, byte));
        self.graph.emit(Inst::new(Op::MemSet, Type::VOID, [to, byte, count]));
    }
}
