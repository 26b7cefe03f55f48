//! Copies the live part of a function: to keep it compactly, or into a caller.

use super::debug::{DebugOperand, FunctionDebug};
use super::{Block, BlockData, Cfg, Edge, Function, Inst, Op, Operands, Value};
use crate::support::{Span, refill};

const UNCOPIED: u32 = u32::MAX;

/// What has become of each value, block and slot of the function being copied.
#[derive(Default)]
pub struct Copier {
    values: Vec<Value>,
    blocks: Vec<Block>,
    slots: Vec<u32>,
    phis: Vec<Value>,
    /// The location of the call that the copy replaces, if it does.
    call_location: Option<u32>,
    compacted: Function,
}

impl Copier {
    /// A copy with only what runs, and with right use counts. Unless the address of a block is taken, the blocks are
    /// numbered in reverse postorder. No operand may be an alias, and each block must be its own origin.
    pub fn compact(&mut self, from: &Function, cfg: &Cfg, has_labels: bool) -> Function {
        // A new table of functions must be copied here, or along with the instructions that refer to it.
        let Function {
            index,
            params,
            locations,
            prefix,
            is_simplified,
            insts: _,
            schedule: _,
            blocks: _,
            edges: _,
            lists: _,
            phi_blocks: _,
            words: _,
            masks: _,
            slots: _,
            byte_slots: _,
            calls: _,
            passings: _,
            asms: _,
            ops: _,
            debug: _,
            // A function with any is never copied.
            pads: _,
            // Only the verifier reads these.
            far_uses: _,
            phi_values: _,
            notable: _,
            // Only later passes fill these.
            helpers: _,
            has_guard: _,
            is_prepared: _,
            constants: _,
        } = from;
        let mut to = std::mem::take(&mut self.compacted);
        to.reset(*index);
        (to.is_prepared, to.is_simplified) = (true, *is_simplified);
        to.locations.clone_from(locations);
        to.prefix.clone_from(prefix);
        self.begin(from, None);
        for &(param, passing) in params {
            self.values[param.index()] = to.add(Inst::nullary(Op::Param, from.ty(param)));
            to.params.push((self.values[param.index()], passing));
            to.ops.insert(Op::Param);
        }
        if has_labels || from.ops.has(Op::BlockAddress) {
            self.blocks.fill_with(|| to.add_block());
        } else {
            cfg.order().iter().for_each(|block| self.blocks[block.index()] = to.add_block());
        }
        self.copy_blocks(from, cfg.order().iter().copied(), &mut to);
        let copy = Function { debug: from.debug().map(|debug| self.debug(from, debug)), ..to.clone() };
        self.compacted = to;
        copy
    }

    /// It adds no value for the sake of a variable.
    fn debug(&self, from: &Function, debug: &FunctionDebug) -> Box<FunctionDebug> {
        let mut copy = Box::new(debug.clone());
        for operand in &mut copy.operands {
            let DebugOperand::Value(value) = *operand else { continue };
            let value = from.resolve(value);
            let inst = &from[value];
            *operand = match (self.values[value.index()], inst.op) {
                (Value::NONE, Op::Const) if (1..=64).contains(&inst.ty.total_bits()) => {
                    DebugOperand::Number { bits: inst.ty.total_bits() as u8, words: [inst.bits(), 0] }
                }
                (Value::NONE, Op::Global) => DebugOperand::Address(inst.symbol(), inst.bits() as i64),
                (Value::NONE, _) => DebugOperand::Undefined,
                (copied, _) => copied.into(),
            };
        }
        copy
    }

    /// Appends the blocks of the compacted `callee` to `caller`, in their order and all at `location`. No edge leads
    /// to them yet, and they still return.
    pub fn append(&mut self, callee: &Function, caller: &mut Function, arguments: &[Value], location: u32) {
        self.begin(callee, Some(location));
        for (&(param, _), &argument) in callee.params.iter().zip(arguments) {
            self.values[param.index()] = argument;
        }
        self.blocks.fill_with(|| caller.add_block());
        self.copy_blocks(callee, (0..callee.blocks.len()).map(Block::new), caller);
    }

    fn begin(&mut self, from: &Function, call_location: Option<u32>) {
        refill(&mut self.values, from.insts.len(), Value::NONE);
        refill(&mut self.blocks, from.blocks.len(), Block::NONE);
        refill(&mut self.slots, from.slots.len(), UNCOPIED);
        self.call_location = call_location;
    }

    /// In `order`, each block comes after its dominators.
    fn copy_blocks(&mut self, from: &Function, order: impl Iterator<Item = Block>, to: &mut Function) {
        for old in order {
            let (block, start) = (self.blocks[old.index()], to.schedule.len());
            for &value in from.insts_of(old) {
                let inst = self.inst(from, &from[value], to);
                let location = self.call_location.unwrap_or(inst.location);
                let copy = to.add(Inst { block, location, uses: 0, ..inst });
                to.schedule.push(copy);
                to.ops.insert(inst.op);
                self.values[value.index()] = copy;
                if inst.op == Op::Phi {
                    self.phis.push(copy);
                }
            }
            let edges =
                from.successors(old).iter().map(|edge| Edge { to: self.blocks[edge.to.index()], ..*edge });
            let successors = Span::append(&mut to.edges, edges);
            to[block] = BlockData { insts: Span::new(start, to.schedule.len()), successors, origin: block };
        }
        while let Some(phi) = self.phis.pop() {
            for at in to[phi].span().range() {
                to.lists[at] = self.operand(from, to.lists[at], to);
            }
        }
        let byte_slots = from.byte_slots.iter().map(|&slot| self.slots[slot as usize]);
        to.byte_slots.extend(byte_slots.filter(|&slot| slot != UNCOPIED));
    }

    /// The values of a phi are left for later.
    #[inline(always)]
    fn inst(&mut self, from: &Function, inst: &Inst, to: &mut Function) -> Inst {
        let mut copy = *inst;
        let count = inst.op.operands();
        if count != Operands::List {
            for operand in &mut copy.args[..count as usize] {
                *operand = self.operand(from, *operand, to);
            }
        }
        let list = match inst.op {
            Op::Phi => {
                let blocks = from.incoming(inst).map(|entry| self.blocks[entry.0.index()]);
                copy.args[0] = Value(Span::append(&mut to.phi_blocks, blocks).start);
                Span::append(&mut to.lists, from.list(inst).iter().copied())
            }
            Op::Call => {
                let mut site = from.calls[inst.site()];
                let passings = &from.passings[site.passings as usize..][..inst.span().len() - 1];
                site.passings = Span::append(&mut to.passings, passings.iter().copied()).start;
                copy.args[0] = Value::new(to.calls.len());
                to.calls.push(site);
                self.list(from, inst, to)
            }
            Op::Shuffle => {
                copy.args[2] = Value(Span::append(&mut to.masks, from.mask(inst).iter().copied()).start);
                return copy;
            }
            op if op == Op::Switch || count == Operands::List => self.list(from, inst, to),
            _ => return copy,
        };
        copy.with_list(list)
    }

    fn list(&mut self, from: &Function, inst: &Inst, to: &mut Function) -> Span {
        let list = Span::append(&mut to.lists, from.list(inst).iter().copied());
        for at in list.range() {
            to.lists[at] = self.operand(from, to.lists[at], to);
        }
        list
    }

    #[inline(always)]
    fn operand(&mut self, from: &Function, value: Value, to: &mut Function) -> Value {
        let mut copy = self.values[value.index()];
        if copy == Value::NONE {
            copy = self.floating(from, &from[value], to);
            self.values[value.index()] = copy;
        }
        to[copy].uses += 1;
        copy
    }

    /// It recurs only as deeply as constants may nest.
    #[inline(never)]
    fn floating(&mut self, from: &Function, inst: &Inst, to: &mut Function) -> Value {
        debug_assert!(inst.op.is_constant(), "`{}` is used before it is defined", inst.op.name());
        let mut copy = Inst { uses: 0, ..*inst };
        to.ops.insert(inst.op);
        match (inst.op, self.call_location) {
            (Op::Const, Some(_)) => return to.constant(inst.ty, inst.bits()),
            (Op::Global, Some(_)) => return to.address_of(inst.ty, inst.symbol(), inst.bits() as i32),
            (Op::WideConst, _) => {
                copy = copy
                    .with_list(Span::append(&mut to.words, from.words[inst.span().range()].iter().copied()));
            }
            (Op::Composite, _) => copy = copy.with_list(self.list(from, inst, to)),
            (Op::Slot, _) => {
                let slot = &mut self.slots[inst.slot() as usize];
                if *slot == UNCOPIED {
                    *slot = to.slots.len() as u32;
                    to.slots.push(from.slots[inst.slot() as usize]);
                }
                copy.args[0] = Value(*slot);
            }
            (Op::InlineAsm, _) => {
                copy.args[0] = Value::new(to.asms.len());
                to.asms.push(from.asms[inst.asm() as usize].clone());
            }
            _ => {}
        }
        to.add(copy)
    }
}
