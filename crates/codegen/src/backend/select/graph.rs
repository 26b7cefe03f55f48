//! Builds the machine function's blocks, edges and phis, before any instruction is selected.

use super::frequency::Estimator;
use super::order::BlockOrder;
use crate::ir::{Block, Cfg, Function, Op, Type, Value};
use crate::machine::{MachineBlock, MachineEdge, Mir};
use crate::support::{Span, refill};

#[derive(Default)]
pub struct GraphBuilder {
    block_order: BlockOrder,
    estimator: Estimator,
    order: Vec<Block>,
    with_phis: Vec<u32>,
    /// For each entry of `Mir::incoming`, the block that its phis name.
    origins: Vec<Block>,
    /// For each IR block, what the current phi takes from it.
    incoming: Vec<Value>,
}

impl GraphBuilder {
    #[inline(never)]
    pub fn build(&mut self, function: &Function, cfg: &Cfg, optimizes: bool, mir: &mut Mir) {
        let order = if optimizes && cfg.order().len() > 2 {
            self.block_order.group_loops(cfg, &mut self.order);
            &self.order
        } else {
            cfg.order()
        };
        refill(&mut mir.numbers, function.blocks.len(), u32::MAX);
        mir.blocks.clear();
        mir.phis.clear();
        self.with_phis.clear();
        let (numbers, mut incoming) = (&mut mir.numbers[..], 0);
        mir.blocks.extend((0..).zip(order).map(|(number, &source)| {
            numbers[source.index()] = number;
            let predecessors = Span::new(incoming, incoming);
            incoming += cfg.predecessors(source).len();
            let start = mir.phis.len();
            let mut is_landing_pad = false;
            for &value in function.insts_of(source) {
                let inst = &function[value];
                if inst.op != Op::Phi {
                    is_landing_pad = inst.op == Op::LandingPad;
                    break;
                }
                if inst.uses > 0 {
                    mir.phis.push(value);
                }
            }
            if mir.phis.len() > start {
                self.with_phis.push(number);
            }
            let phis = Span::new(start, mir.phis.len());
            MachineBlock {
                source,
                predecessors,
                phis,
                is_landing_pad,
                frequency: 1.0,
                ..MachineBlock::default()
            }
        }));
        for number in function.pads.iter().map(|pad| mir.numbers[pad.block.index()]) {
            mir.blocks.get_mut(number as usize).into_iter().for_each(|block| block.is_landing_pad = true);
        }
        mir.incoming.resize(incoming, 0);
        self.origins.resize(incoming, Block::NONE);
        add_edges(function, mir, &mut self.origins);
        self.add_arguments(function, mir);
        if optimizes {
            self.block_order.find_runs(mir);
        } else {
            mir.loops.clear();
        }
        if optimizes && mir.blocks.len() > 1 {
            self.estimator.run(function, mir);
        }
    }

    fn add_arguments(&mut self, function: &Function, mir: &mut Mir) {
        mir.arguments.clear();
        self.incoming.resize(function.blocks.len(), Value::NONE);
        for block in self.with_phis.iter().map(|&number| &mir.blocks[number as usize]) {
            let edges = &mir.incoming[block.predecessors.range()];
            let (start, count) = (mir.arguments.len(), block.phis.len());
            mir.arguments.resize(start + edges.len() * count, Value::NONE);
            for (arguments, &edge) in (start..).step_by(count).zip(edges) {
                let edge = &mut mir.edges[edge as usize];
                (edge.phis, edge.arguments) = (block.phis, arguments as u32);
            }
            let (arguments, incoming) = (&mut mir.arguments[start..], &mut self.incoming[..]);
            for (index, &phi) in mir.phis[block.phis.range()].iter().enumerate() {
                for (from, value) in function.incoming(&function[phi]) {
                    incoming[from.index()] = value;
                }
                for (rank, origin) in self.origins[block.predecessors.range()].iter().enumerate() {
                    arguments[rank * count + index] = incoming[origin.index()];
                }
            }
        }
        // In a loop of their own, these scattered reads overlap.
        for argument in &mut mir.arguments {
            // Even an undefined i1 must be 0 or 1.
            if function[*argument].op == Op::Undef && function.ty(*argument) != Type::I1 {
                *argument = Value::NONE;
            }
        }
    }
}

fn add_edges(function: &Function, mir: &mut Mir, origins: &mut [Block]) {
    mir.edge_of.resize(function.edges.len(), 0);
    // There is one for each predecessor of each block.
    let plain = MachineEdge { from: 0, to: 0, phis: Span::default(), arguments: 0, frequency: 1.0 };
    mir.edges.resize(mir.incoming.len(), plain);
    let (blocks, edges, incoming) = (&mut mir.blocks[..], &mut mir.edges[..], &mut mir.incoming[..]);
    let (numbers, mut count) = (&mir.numbers[..], 0);
    for from in 0..blocks.len() {
        let source = &function[blocks[from].source];
        let (start, own) = (count, source.successors.range());
        for (edge, number) in function.edges[own.clone()].iter().zip(&mut mir.edge_of[own]) {
            let to = numbers[edge.to.index()];
            let list = &mut blocks[to as usize].predecessors;
            if list.is_empty() || incoming[list.end as usize - 1] < start {
                incoming[list.end as usize] = count;
                edges[count as usize] = MachineEdge { from: from as u32, to, ..plain };
                origins[list.end as usize] = source.origin;
                list.end += 1;
                count += 1;
            }
            *number = incoming[list.end as usize - 1];
        }
        blocks[from].successors = Span { start, end: count };
    }
}
