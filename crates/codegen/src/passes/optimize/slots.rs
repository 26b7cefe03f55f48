//! Finds the stack slots that can live in registers, and cuts them into variables.
//!
//! A slot is *private* if every use of its address, or of a constant offset from it, is a plain access. Use counts
//! tell that in one sweep: the accesses must add up to the uses. The accesses of a private slot then fall into
//! *fields*, which are runs of bytes that no access leaves. A field becomes a variable if all of its accesses agree
//! in shape, or if it fits an integer from which they can be cut.

use super::aggregates;
use crate::ir::{Block, Cfg, Editor, Flags, Function, Inst, Kind, Op, Type, Types, Value};
use crate::support::refill;

/// One bit for each byte of a slot.
type Bytes = u128;
const MAX_SLOT_BYTES: u64 = Bytes::BITS as u64;
const MAX_PACKED_BYTES: u32 = 8;
/// A struct or array with more members is loaded and stored whole.
const MAX_SPLIT_MEMBERS: u64 = 16;

/// The bits of `size` bytes from `offset`, where `size` is not zero.
fn bytes(offset: u32, size: u32) -> Bytes {
    Bytes::MAX >> (Bytes::BITS - size) << offset
}

#[derive(Clone, Copy, Default)]
struct Usage {
    /// The uses of its addresses that are not plain accesses.
    escapes: i64,
    /// The bytes that loads and stores touch, and those that they touch along with the byte before.
    touched: Bytes,
    joined: Bytes,
    /// The number of its first field.
    fields: u32,
}

impl Usage {
    fn field_starts(&self) -> Bytes {
        self.touched & !self.joined
    }

    fn field_limits(&self) -> Bytes {
        (self.touched | self.touched << 1) & !self.joined
    }
}

/// A load or store of a slot.
#[derive(Clone, Copy)]
pub struct Access {
    pub inst: Value,
    pub ty: Type,
    slot: u32,
    /// An index into [`Slots::variables`].
    pub variable: u32,
    /// In bytes from the start of the slot, and then of the variable.
    pub offset: u8,
    size: u8,
}

#[derive(Clone, Copy)]
pub struct Variable {
    /// Void if it stays in memory.
    pub ty: Type,
    /// Some access covers only a part of it.
    pub is_packed: bool,
    slot: u32,
    size: u32,
    is_scalar: bool,
}

#[derive(Default)]
pub struct Slots {
    /// In the order of the control-flow graph's blocks.
    pub accesses: Vec<Access>,
    pub variables: Vec<Variable>,
    usages: Vec<Usage>,
    /// The copies and fills of slots.
    transfers: Vec<Value>,
    has_aggregates: bool,
    blocks: Vec<Block>,
}

/// The slot that `address` points into, and where.
#[inline]
fn locate(function: &Function, address: Value) -> Option<(usize, i64)> {
    let inst = &function[address];
    let (base, offset) =
        if inst.op == Op::Offset { (&function[inst.base()], inst.displacement()) } else { (inst, 0) };
    (base.op == Op::Slot).then(|| (base.slot() as usize, (base.bits() as i64).wrapping_add(offset.into())))
}

/// As [`locate`], if `size` bytes from there are all in the slot, and that is a small one.
#[inline]
fn locate_within(function: &Function, address: Value, size: u64) -> Option<(usize, u32)> {
    let (slot, offset) = locate(function, address)?;
    let slot_size = function.slots[slot].size;
    let end = u64::try_from(offset).ok()?.checked_add(size)?;
    (size > 0 && end <= slot_size && slot_size <= MAX_SLOT_BYTES).then_some((slot, offset as u32))
}

impl Slots {
    /// Finds the variables and their accesses, and returns whether there are any.
    pub fn find(&mut self, types: &Types, function: &mut Function, cfg: &Cfg) -> bool {
        if !function.slots.iter().any(|slot| (1..=MAX_SLOT_BYTES).contains(&slot.size)) {
            return false;
        }
        self.gather(types, function, cfg);
        if self.usages.iter().all(|usage| usage.escapes != 0) {
            return false;
        }
        if self.has_aggregates {
            self.split_aggregates(types, function);
            function.count_uses(cfg);
            self.gather(types, function, cfg);
        }
        if self.split_transfers(types, function) {
            self.gather(types, function, cfg);
        }
        self.form_variables(types);
        !self.accesses.is_empty()
    }

    /// Takes the slots from number `first` on, which are known to be only loaded and stored. It needs no use counts.
    pub fn take_from(&mut self, first: usize, types: &Types, function: &mut Function, cfg: &Cfg) {
        self.gather(types, function, cfg);
        self.usages.iter_mut().enumerate().for_each(|(slot, usage)| usage.escapes = (slot < first).into());
        self.form_variables(types);
    }

    /// Whether the address of a slot is stored in a variable.
    pub fn hold_addresses(&self, function: &Function) -> bool {
        let mut accesses = self.accesses.iter().map(|access| &function[access.inst]);
        accesses.any(|inst| inst.op == Op::Store && locate(function, inst.stored()).is_some())
    }

    /// Gives back the memory of the slots that have become variables entirely.
    pub fn release(&mut self, function: &mut Function) {
        for variable in self.variables.iter().filter(|variable| variable.ty == Type::VOID) {
            self.usages[variable.slot as usize].escapes = 1;
        }
        for (slot, _) in function.slots.iter_mut().zip(&self.usages).filter(|(_, usage)| usage.escapes == 0) {
            (slot.size, slot.align_log2) = (0, 0);
        }
    }

    /// Most slots of optimized code are passed to a call, which takes much less than a sweep to see.
    pub fn has_candidate(&mut self, function: &Function) -> bool {
        refill(&mut self.usages, function.slots.len(), Usage::default());
        for inst in function.lists.iter().filter_map(|value| function.insts.get(value.index())) {
            if inst.op == Op::Slot {
                self.usages[inst.slot() as usize].escapes = 1;
            }
        }
        function
            .slots
            .iter()
            .zip(&self.usages)
            .any(|(slot, usage)| (1..=MAX_SLOT_BYTES).contains(&slot.size) && usage.escapes == 0)
    }

    fn gather(&mut self, types: &Types, function: &mut Function, cfg: &Cfg) {
        refill(&mut self.usages, function.slots.len(), Usage::default());
        self.accesses.clear();
        self.transfers.clear();
        self.has_aggregates = false;
        for inst in function.insts.iter().filter(|inst| inst.op == Op::Slot) {
            self.usages[inst.slot() as usize].escapes += i64::from(inst.uses);
        }
        for &block in cfg.order() {
            for at in function[block].insts.range() {
                let value = function.schedule[at];
                let inst = &function[value];
                match inst.op {
                    Op::Offset => self.note_offset(function, value),
                    Op::Load => self.note_access(types, function, value, inst.ty),
                    Op::Store => self.note_access(types, function, value, function.ty(inst.stored())),
                    Op::MemCopy | Op::MemMove | Op::MemSet => self.note_transfer(function, value),
                    _ => {}
                }
            }
        }
    }

    /// Also makes an offset from an offset start at the slot itself.
    #[inline]
    fn note_offset(&mut self, function: &mut Function, value: Value) {
        let inst = function[value];
        let Some((slot, _)) = locate(function, inst.base()) else { return };
        let inner = function[inst.base()];
        if inner.op == Op::Offset {
            let Some(sum) = inner.displacement().checked_add(inst.displacement()) else { return };
            function[value] = inst.with_inputs([inner.base()]).with_displacement(sum);
            function[inst.base()].uses = inner.uses.saturating_sub(1);
            function[inner.base()].uses += 1;
        }
        self.usages[slot].escapes += i64::from(inst.uses) - 1;
    }

    #[inline(always)]
    fn note_access(&mut self, types: &Types, function: &Function, value: Value, ty: Type) {
        let inst = &function[value];
        let size = if ty.is_aggregate() { types.size(ty) } else { ty.bytes().into() };
        let Some((slot, offset)) = locate_within(function, inst.address(), size) else { return };
        if inst.flags.has(Flags::VOLATILE) {
            return;
        }
        let (usage, covered) = (&mut self.usages[slot], bytes(offset, size as u32));
        self.has_aggregates |= ty.is_aggregate();
        usage.escapes -= 1;
        usage.touched |= covered;
        usage.joined |= covered & covered << 1;
        let (slot, offset, size) = (slot as u32, offset as u8, size as u8);
        self.accesses.push(Access { inst: value, ty, slot, variable: 0, offset, size });
    }

    fn note_transfer(&mut self, function: &Function, value: Value) {
        let inst = &function[value];
        let ends = transfer_ends(function, inst);
        if inst.flags.has(Flags::VOLATILE) || ends == [None; 2] {
            return;
        }
        for (slot, _) in ends.into_iter().flatten() {
            self.usages[slot].escapes -= 1;
        }
        self.transfers.push(value);
    }

    /// Turns the loads and stores of small aggregates in private slots into those of their members. It leaves aliases.
    #[cold]
    fn split_aggregates(&mut self, types: &Types, function: &mut Function) {
        self.accesses.retain(|access| {
            let extent = types.extent(access.ty);
            access.ty.is_aggregate()
                && extent.members.max(extent.depth.into()) <= MAX_SPLIT_MEMBERS
                && self.usages[access.slot as usize].escapes == 0
        });
        let mut editor = Editor::new(function);
        let mut accesses = self.accesses.iter().map(|access| access.inst).peekable();
        while let Some(&first) = accesses.peek() {
            for at in editor.begin(editor.function[first].block).range() {
                let value = editor.function.schedule[at];
                match accesses.next_if_eq(&value) {
                    Some(_) => aggregates::split(types, &mut editor, value),
                    None => editor.keep(value),
                }
            }
            editor.end();
        }
    }

    /// Turns the copies and fills of private slots into loads and stores, and returns whether there were any.
    fn split_transfers(&mut self, types: &Types, function: &mut Function) -> bool {
        self.blocks.clear();
        // A slot that is only copied takes the fields of its partners, up and down a chain of copies.
        for index in (0..self.transfers.len()).chain((0..self.transfers.len()).rev()) {
            let inst = &function[self.transfers[index]];
            let ends = self.private_ends(function, inst);
            if ends != [None; 2] {
                self.blocks.push(inst.block);
            }
            if let [Some(to), Some(from)] = ends {
                let size = function[inst.length()].bits() as u32;
                self.share_fields(from, to, size);
                self.share_fields(to, from, size);
            }
        }
        self.blocks.sort_unstable();
        self.blocks.dedup();
        let mut editor = Editor::new(function);
        for &block in &self.blocks {
            for at in editor.begin(block).range() {
                let value = editor.function.schedule[at];
                let inst = editor.function[value];
                let is_transfer = matches!(inst.op, Op::MemCopy | Op::MemMove | Op::MemSet);
                if is_transfer && self.private_ends(editor.function, &inst) != [None; 2] {
                    self.split_transfer(&mut editor, &inst, types.pointer().bytes());
                    editor.function.adjust_uses(&inst, -1);
                    editor.function[value] = Inst::nullary(Op::Undef, Type::VOID);
                } else {
                    editor.keep(value);
                }
            }
            editor.end();
        }
        !self.blocks.is_empty()
    }

    fn private_ends(&self, function: &Function, inst: &Inst) -> [Option<(usize, u32)>; 2] {
        transfer_ends(function, inst).map(|end| end.filter(|&(slot, _)| self.usages[slot].escapes == 0))
    }

    fn share_fields(&mut self, (from, from_offset): (usize, u32), (to, to_offset): (usize, u32), size: u32) {
        let (source, target) = (self.usages[from], &mut self.usages[to]);
        let unknown = bytes(to_offset, size) & !target.touched;
        target.touched |= source.touched >> from_offset << to_offset & unknown;
        target.joined |= source.joined >> from_offset << to_offset & unknown & unknown << 1;
    }

    fn split_transfer(&self, editor: &mut Editor, inst: &Inst, word_bytes: u32) {
        const EVERY_BYTE: u64 = 0x0101_0101_0101_0101;
        let size = editor.function[inst.length()].bits() as u32;
        let ends = self.private_ends(editor.function, inst);
        let limits =
            ends.iter().flatten().fold(0, |all, &(slot, at)| all | self.usages[slot].field_limits() >> at);
        let phase = ends.iter().flatten().next().map_or(0, |&(_, offset)| offset);
        let mut stores = [(0, Value::NONE); MAX_SLOT_BYTES as usize];
        let (mut done, mut count) = (0, 0);
        editor.location = inst.location;
        while done < size {
            let to_limit = (limits >> done >> 1).trailing_zeros() + 1;
            let mut width = 1 << to_limit.min(size - done).min(MAX_PACKED_BYTES).ilog2();
            if width != to_limit {
                width = width.min(1 << ((phase + done) | word_bytes).trailing_zeros());
            }
            let ty = Type::int(8 * width);
            let value = if inst.op == Op::MemSet {
                editor.constant(ty, editor.function[inst.source()].bits() * EVERY_BYTE)
            } else {
                let address = editor.offset(inst.source(), done as i32);
                editor.push(Inst::load(ty, address, inst.align_log2().min(done.trailing_zeros() as u8)))
            };
            stores[count] = (done, value);
            (done, count) = (done + width, count + 1);
        }
        for &(offset, value) in &stores[..count] {
            let address = editor.offset(inst.address(), offset as i32);
            let align_log2 = inst.align_log2().min(offset.trailing_zeros() as u8);
            editor.push(Inst::store(address, value, align_log2));
        }
    }

    fn form_variables(&mut self, types: &Types) {
        self.variables.clear();
        for (slot, usage) in self.usages.iter_mut().enumerate().filter(|(_, usage)| usage.escapes == 0) {
            usage.fields = self.variables.len() as u32;
            let mut starts = usage.field_starts();
            while starts != 0 {
                let size = (usage.joined >> starts.trailing_zeros() >> 1).trailing_ones() + 1;
                let slot = slot as u32;
                self.variables.push(Variable {
                    ty: Type::OPAQUE,
                    is_packed: false,
                    slot,
                    size,
                    is_scalar: true,
                });
                starts &= starts - 1;
            }
        }
        self.accesses.retain_mut(|access| {
            let usage = &self.usages[access.slot as usize];
            if usage.escapes != 0 {
                return false;
            }
            access.variable = usage.fields;
            if access.offset > 0 {
                let starts = usage.field_starts() & bytes(0, u32::from(access.offset) + 1);
                access.variable += starts.count_ones() - 1;
                access.offset -= starts.ilog2() as u8;
            }
            self.variables[access.variable as usize].add_access(access);
            true
        });
        for variable in self.variables.iter_mut().filter(|variable| variable.is_packed) {
            let fits =
                variable.is_scalar && variable.size <= MAX_PACKED_BYTES.max(types.pointer().bytes() * 2);
            variable.ty = if fits { Type::int(8 * variable.size.next_power_of_two()) } else { Type::VOID };
        }
        self.accesses.retain(|access| self.variables[access.variable as usize].ty != Type::VOID);
    }
}

impl Variable {
    fn add_access(&mut self, access: &Access) {
        let fills_bytes = |ty: Type| !ty.is_aggregate() && ty.total_bits().is_multiple_of(8);
        self.is_scalar &= fills_bytes(access.ty) || access.ty.is_int();
        if u32::from(access.size) != self.size {
            self.is_packed = true;
        } else if self.ty == Type::OPAQUE {
            self.ty = access.ty;
        } else if self.ty != access.ty {
            self.is_packed |= !(fills_bytes(self.ty) && fills_bytes(access.ty));
            // Copies move integers, so another type says more about where the value belongs.
            if self.ty.is_int() && access.ty.kind() != Kind::Aggregate {
                self.ty = access.ty;
            }
        }
    }
}

/// Where in slots a copy or fill of constant size writes, and where it reads.
fn transfer_ends(function: &Function, inst: &Inst) -> [Option<(usize, u32)>; 2] {
    let size = function.unsigned(inst.length()).unwrap_or(0);
    let end = |address| locate_within(function, address, size);
    match inst.op {
        _ if inst.flags.has(Flags::VOLATILE) => [None; 2],
        Op::MemSet => [end(inst.address()).filter(|_| function[inst.source()].op == Op::Const), None],
        _ => [end(inst.address()), end(inst.source())],
    }
}
