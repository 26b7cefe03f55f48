//! What blocks, values, registers and symbols are called.

use std::fmt;

use crate::ir::{Block, Value};
use crate::machine::{Referent, Reg, Selected, Units};

impl Selected<'_> {
    /// A machine block has the name of its block in the IR.
    pub(super) fn block_name(&self, block: usize) -> String {
        format!("b{}", self.mir.blocks[block].source.0)
    }

    pub(super) fn edge_name(&self, edge: usize) -> String {
        let edge = &self.mir.edges[edge];
        format!("{}_to_{}", self.block_name(edge.from as usize), self.block_name(edge.to as usize))
    }

    /// Where a block is entered from, how deep in loops it is, and how often it is expected to run.
    pub(super) fn block_facts(&self, number: usize) -> String {
        let (mir, block) = (self.mir, &self.mir.blocks[number]);
        let source = |&edge: &u32| self.block_name(mir.edges[edge as usize].from as usize);
        let sources: Vec<_> = mir.predecessors(number).iter().map(source).collect();
        let facts = [
            Some(if sources.is_empty() { "entry".into() } else { format!("from {}", sources.join(", ")) }),
            block.is_landing_pad.then(|| "landing pad".into()),
            Some(self.loop_depth(number))
                .filter(|&depth| depth > 0)
                .map(|depth| format!("loop depth {depth}")),
            (block.frequency != 1.0).then(|| format!("frequency {:.2}", block.frequency)),
        ];
        facts.into_iter().flatten().collect::<Vec<_>>().join("; ")
    }

    /// `-Om1` looks for no loops.
    pub(super) fn loop_depth(&self, block: usize) -> u32 {
        self.mir.loops.get(self.mir.blocks[block].innermost as usize).map_or(0, |innermost| innermost.depth)
    }

    pub(super) fn value_name(&self, value: Value) -> String {
        if value.index() >= self.function.insts.len() {
            return format!("%{}", value.0);
        }
        fmt::from_fn(|f| self.function.display(self.module).value(f, value)).to_string()
    }

    pub(super) fn ir_text(&self, value: Value, block: Block) -> String {
        fmt::from_fn(|f| self.function.display(self.module).inst(f, value, block)).to_string()
    }

    /// The units that `value` takes in `reg`.
    pub(super) fn units(&self, value: Value, reg: Reg) -> Units {
        let width = self.registers.classes[self.mir.values[value.index()].class.index()].width;
        ((1 << width) - 1) << reg.index()
    }

    pub(super) fn register_name(&self, units: Units) -> &'static str {
        self.registers.name_of(units)
    }

    /// The register that holds `value`, or its stack slot.
    pub(super) fn place_name(&self, value: Value, reg: Reg) -> &'static str {
        if reg == Reg::NONE { "stack" } else { self.register_name(self.units(value, reg)) }
    }

    pub(super) fn referent_name(&self, referent: Referent) -> String {
        let symbol = match referent {
            Referent::Symbol(symbol) | Referent::Pointer(symbol) => symbol,
            Referent::Start => self.module.functions[self.function.index].symbol,
            Referent::Named(name) | Referent::NamedPointer(name) => return name.into(),
            Referent::Thunk(thunk) => return thunk.name.into(),
            Referent::LongLiteral(index) => return format!("long_constant_{index}"),
            Referent::Literal(literal) => {
                let bits = u128::from(literal.words[1]) << 64 | u128::from(literal.words[0]);
                return format!("constant_{bits:x}");
            }
        };
        self.module.name(symbol).escape_ascii().to_string()
    }
}
