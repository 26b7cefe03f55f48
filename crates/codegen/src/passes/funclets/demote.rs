//! Moves values to slots, so that none lives into a pad.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{
    Block, CallFlags, Cfg, Dominators, Function, Inst, Module, Op, Operands, PadId, PadKind, PassingFlags,
    Slot, Type, Types, Value,
};
use crate::machine::Legality;
use crate::support::{Result, Span, bail};

/// The stores for the phis of pads may outnumber a function's instructions by this much.
const STORES_PER_INST: usize = 64;
/// A slot that asked for more would realign the frame.
const MAX_ALIGN_LOG2: u8 = 4;

/// New instructions that wait for their places in the schedule.
#[derive(Default)]
struct Additions {
    /// They follow a block's phis.
    heads: FxHashMap<Block, Vec<Value>>,
    before: FxHashMap<Value, Vec<Value>>,
    after: FxHashMap<Value, Vec<Value>>,
    slots: FxHashMap<Value, Value>,
    loads: FxHashMap<(Block, Value), Value>,
}

impl Additions {
    /// The address of the slot of `value`, and its alignment.
    fn slot(&mut self, types: &Types, function: &mut Function, value: Value) -> (Value, u8) {
        let ty = function.ty(value);
        let align_log2 = (types.align(ty).ilog2() as u8).min(MAX_ALIGN_LOG2);
        let address = self.slots.entry(value).or_insert_with(|| {
            function.slots.push(Slot::new(types.size(ty), align_log2));
            [Op::Slot, Op::Load, Op::Store].into_iter().for_each(|op| function.ops.insert(op));
            let index = function.slots.len() as u32 - 1;
            function.add(Inst::with_bits(Op::Slot, types.pointer().as_int(), index, 0))
        });
        (*address, align_log2)
    }

    fn store(&mut self, types: &Types, function: &mut Function, home: Value, stored: Value) -> Value {
        let (address, align_log2) = self.slot(types, function, home);
        function.add(Inst::store(address, stored, align_log2))
    }

    /// What the slot of `value` holds at the start of `block`.
    fn load(&mut self, types: &Types, function: &mut Function, block: Block, value: Value) -> Value {
        let (address, align_log2) = self.slot(types, function, value);
        *self.loads.entry((block, value)).or_insert_with(|| {
            let load = function.add(Inst { block, ..Inst::load(function.ty(value), address, align_log2) });
            *self.heads.entry(block).or_default().push_mut(load)
        })
    }

    /// Replaces each operand by a load, if `is_loaded` says so of it and the block where it is used.
    fn load_operands(
        &mut self,
        types: &Types,
        function: &mut Function,
        cfg: &Cfg,
        is_loaded: impl Fn(&Function, Value, Block) -> bool,
    ) {
        for &block in cfg.order() {
            for at in function[block].insts.range() {
                let user = function.schedule[at];
                let inst = function[user];
                for index in 0..function.operands(&inst).len() {
                    let operand = function.operands(&inst)[index];
                    let place = if inst.op == Op::Phi {
                        function.phi_blocks[inst.first_block() + index]
                    } else {
                        block
                    };
                    if is_loaded(function, operand, place) {
                        let load = self.load(types, function, place, operand);
                        match inst.op.operands() {
                            Operands::List => function.lists[inst.span().start as usize + index] = load,
                            _ => function[user].args[index] = load,
                        }
                    }
                }
            }
        }
    }

    fn schedule(&mut self, function: &mut Function, cfg: &Cfg) {
        for &block in cfg.order() {
            let (phis, start) = (function.phis(block), function.schedule.len());
            function.schedule.extend_from_within(phis.range());
            function.schedule.extend(self.heads.remove(&block).into_iter().flatten());
            for at in phis.end..function[block].insts.end {
                let value = function.schedule[at as usize];
                function.schedule.extend(self.before.remove(&value).into_iter().flatten());
                function.schedule.push(value);
                function.schedule.extend(self.after.remove(&value).into_iter().flatten());
            }
            function[block].insts = Span::new(start, function.schedule.len());
        }
    }
}

/// The last instruction of `block` that runs before an exception leaves it.
fn exit_of(function: &Function, block: Block) -> Value {
    let is_invoked =
        |inst: &Inst| inst.op == Op::Call && function.calls[inst.site()].flags.has(CallFlags::INVOKE);
    let values = function.insts_of(block);
    let call = values.iter().rev().find(|&&value| is_invoked(&function[value]));
    *call.unwrap_or(&values[values.len() - 1])
}

/// Stores each argument of a pad's phi before the exception leaves. A switch has no place for code, so it hands that
/// on to its predecessors, and its own phis are loaded where they are used.
pub fn demote_phis(types: &Types, function: &mut Function, cfg: &Cfg, pads: &[PadId]) -> Result<()> {
    let (mut additions, mut dominators) = (Additions::default(), Dominators::default());
    dominators.compute(cfg);
    let kind_of = |function: &Function, block: Block| {
        function.pads.get(pads[block.index()].index()).map(|pad| pad.kind)
    };
    let is_switch = |function: &Function, block: Block| kind_of(function, block) == Some(PadKind::Switch);
    let blocks = cfg.order().iter().copied().filter(|&block| pads[block.index()] != PadId::NONE);
    let exits: FxHashMap<_, _> = (blocks.clone().flat_map(|block| cfg.predecessors(block)))
        .map(|&block| (block, exit_of(function, block)))
        .collect();
    let phis: Vec<_> =
        blocks.flat_map(|block| &function.schedule[function.phis(block).range()]).copied().collect();
    let mut budget = STORES_PER_INST * function.insts.len();
    for &phi in &phis {
        let home = function[phi].block;
        let mut waiting: Vec<_> =
            function.incoming(&function[phi]).map(|(from, value)| (from, value, true)).collect();
        let mut seen = FxHashSet::default();
        while let Some((from, value, is_direct)) = waiting.pop() {
            let Some(left) = budget.checked_sub(1) else { bail!(Unsupported, "so many phis in nested pads") };
            budget = left;
            if function[value].op == Op::Undef && function.ty(value) != Type::I1 || !seen.insert(from) {
                continue;
            }
            if is_switch(function, from) {
                if function[value].op == Op::Phi && function[value].block == from {
                    waiting.extend(
                        function.incoming(&function[value]).map(|(from, value)| (from, value, false)),
                    );
                } else {
                    waiting.extend(cfg.predecessors(from).iter().map(|&from| (from, value, false)));
                }
                continue;
            }
            let (exit, store) = (exits[&from], additions.store(types, function, phi, value));
            additions.before.entry(exit).or_default().push(store);
            // The phi's earlier value may still be needed, if this exception does not come.
            if is_switch(function, home) && dominators.dominates(home, from) && value != phi {
                if !is_direct {
                    bail!(Unsupported, "a phi of a `catchswitch` that a loop reaches through another");
                }
                if function[exit].op == Op::Call {
                    let restore = additions.store(types, function, phi, phi);
                    additions.after.entry(exit).or_default().push(restore);
                }
            }
        }
    }
    additions.schedule(function, cfg);
    let mut of_switches = FxHashSet::default();
    for phi in phis {
        let (block, (address, align_log2)) = (function[phi].block, additions.slot(types, function, phi));
        if is_switch(function, block) {
            of_switches.insert(phi);
            function[block].insts.start += 1;
        } else {
            function.redefine(phi, Inst::load(function.ty(phi), address, align_log2));
        }
    }
    additions.load_operands(types, function, cfg, |_, operand, _| of_switches.contains(&operand));
    additions.schedule(function, cfg);
    function.count_uses(cfg);
    Ok(())
}

/// A value of a legal function lives into a pad only if its block dominates that, and a use comes after a pad.
#[cold]
pub fn demote_values(module: &Module, legality: &dyn Legality, function: &mut Function, cfg: &Cfg) {
    return_address_of_result(module, legality, function, cfg);
    let (mut additions, mut dominators) = (Additions::default(), Dominators::default());
    dominators.compute(cfg);
    let (mut is_above, mut is_after) =
        (vec![false; function.blocks.len()], vec![false; function.blocks.len()]);
    let mut stack: Vec<_> =
        function.pads.iter().map(|pad| pad.block).filter(|&block| cfg.is_reachable(block)).collect();
    for mut block in stack.iter().copied() {
        while block != Block(0) {
            block = dominators.parent(block);
            if std::mem::replace(&mut is_above[block.index()], true) {
                break;
            }
        }
    }
    while let Some(block) = stack.pop() {
        if !std::mem::replace(&mut is_after[block.index()], true) {
            stack.extend(function.successors(block).iter().map(|edge| edge.to));
        }
    }
    let definition = |function: &Function, value: Value| match function[value].op {
        Op::Extra => function[value].args[0],
        _ => value,
    };
    let block_of = |function: &Function, value: Value| match &function[definition(function, value)] {
        inst if inst.op == Op::Param => Block(0),
        inst => inst.block,
    };
    additions.load_operands(&module.types, function, cfg, |function, operand, place| {
        let home = block_of(function, operand);
        // A phi names the first part of a block that was split, and its argument may come from a later one.
        is_after[place.index()]
            && !function[operand].op.is_constant()
            && home != place
            && is_above[home.index()]
            && dominators.dominates(home, place)
    });
    let mut demoted: Vec<_> = additions.slots.keys().copied().collect();
    demoted.sort_unstable();
    for value in demoted {
        let (store, origin) =
            (additions.store(&module.types, function, value, value), definition(function, value));
        match function[origin].op {
            Op::Phi | Op::Param => additions.heads.entry(block_of(function, value)).or_default().push(store),
            _ => additions.after.entry(origin).or_default().push(store),
        }
    }
    additions.schedule(function, cfg);
    function.count_uses(cfg);
}

/// Makes the returns name the address that they hand back, which the selector would else use unseen.
fn return_address_of_result(module: &Module, legality: &dyn Legality, function: &mut Function, cfg: &Cfg) {
    let convention = legality.conventions().of_function(&module.functions[function.index]);
    let mut params = function.params.iter().take(2).filter(|_| convention.returned_address.is_some());
    let Some(&(address, _)) = params.find(|param| param.1.flags.has(PassingFlags::STRUCT_RETURN)) else {
        return;
    };
    for &block in cfg.order() {
        let ret = function.schedule[function[block].insts.end as usize - 1];
        if function[ret].op == Op::Return && function[ret].span().is_empty() {
            let list = Span::append(&mut function.lists, [address]);
            function.redefine(ret, Inst::listing(Op::Return, Type::VOID, list));
        }
    }
}
