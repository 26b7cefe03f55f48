//! Builds the machine function's blocks, edges and phis, before any instruction is selected.

use super::frequency::Estimator;
use super::order::Orderer;
use crate::ir::{Block, Cfg, Function, Op, Span, Type, Value, refill};
use crate::mir::{MachineBlock, MachineEdge, Mir};

#[derive(Default)]
pub struct GraphBuilder {
    orderer: Orderer,
    estimator: Estimator,
    order: Vec<Block>,
    /// For each machine block, the last edge into it so far.
    last_edge: Vec<u32>,
    /// For each IR block, what the current phi takes from it.
    incoming: Vec<Value>,
}

impl GraphBuilder {
    pub fn build(&mut self, function: &Function, cfg: &Cfg, optimizes: bool, mir: &mut Mir) {
        let order = if optimizes && cfg.order().len() > 2 {
            self.orderer.group_loops(cfg, &mut self.order);
            &self.order
        } else {
            cfg.order()
        };
        refill(&mut mir.numbers, function.blocks.len(), u32::MAX);
        mir.blocks.clear();
        let mut incoming = 0;
        for (number, &source) in order.iter().enumerate() {
            mir.numbers[source.index()] = number as u32;
            let predecessors = Span::new(incoming, incoming);
            mir.blocks.push(MachineBlock { source, predecessors, frequency: 1.0, ..MachineBlock::default() });
            incoming += cfg.predecessors(source).len();
        }
        refill(&mut mir.incoming, incoming, 0);
        self.add_edges(function, mir);
        self.add_phis(function, mir);
        self.orderer.find_runs(mir);
        if optimizes && mir.blocks.len() > 1 {
            self.estimator.run(function, mir);
        }
    }

    fn add_edges(&mut self, function: &Function, mir: &mut Mir) {
        mir.edges.clear();
        mir.edge_of.resize(function.edges.len(), 0);
        refill(&mut self.last_edge, mir.blocks.len(), 0);
        for from in 0..mir.blocks.len() {
            let start = mir.edges.len();
            for index in function[mir.blocks[from].source].successors.range() {
                let to = mir.numbers[function.edges[index].to.index()];
                let after_last = &mut self.last_edge[to as usize];
                if *after_last as usize <= start {
                    let slot = &mut mir.blocks[to as usize].predecessors.end;
                    mir.incoming[*slot as usize] = mir.edges.len() as u32;
                    *slot += 1;
                    mir.edges.push(MachineEdge { from: from as u32, to, arguments: 0, frequency: 1.0 });
                    *after_last = mir.edges.len() as u32;
                }
                mir.edge_of[index] = *after_last - 1;
            }
            mir.blocks[from].successors = Span::new(start, mir.edges.len());
        }
    }

    fn add_phis(&mut self, function: &Function, mir: &mut Mir) {
        mir.phis.clear();
        mir.arguments.clear();
        self.incoming.resize(function.blocks.len(), Value::NONE);
        for block in &mut mir.blocks {
            let start = mir.phis.len();
            for &value in function.insts_of(block.source) {
                let inst = &function[value];
                if inst.op != Op::Phi {
                    block.is_landing_pad = inst.op == Op::LandingPad;
                    break;
                }
                if inst.uses > 0 {
                    mir.phis.push(value);
                }
            }
            block.phis = Span::new(start, mir.phis.len());
        }
        for block in mir.blocks.iter().filter(|block| !block.phis.is_empty()) {
            let edges = &mir.incoming[block.predecessors.range()];
            for &edge in edges {
                mir.edges[edge as usize].arguments = mir.arguments.len() as u32;
                mir.arguments.resize(mir.arguments.len() + block.phis.len(), Value::NONE);
            }
            for (index, &phi) in mir.phis[block.phis.range()].iter().enumerate() {
                for (from, value) in function.incoming(&function[phi]) {
                    self.incoming[from.index()] = value;
                }
                for edge in edges.iter().map(|&edge| &mir.edges[edge as usize]) {
                    let value = self.incoming[function[mir.blocks[edge.from as usize].source].origin.index()];
                    // Even an undefined i1 must be 0 or 1.
                    if function[value].op != Op::Undef || function.ty(value) == Type::I1 {
                        mir.arguments[edge.arguments as usize + index] = value;
                    }
                }
            }
        }
    }
}
