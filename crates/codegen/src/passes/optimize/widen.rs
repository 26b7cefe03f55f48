//! Makes a narrow counter as wide as the addresses that it is extended for, if it cannot wrap.
//!
//! The narrow phi and its increment become truncations of wide ones, which cost nothing, and their extensions vanish.

use super::entries::entry_from;
use super::induction::Increment;
use super::loops::{has_back_edge, only_entry};
use crate::ir::{Block, Cfg, Editor, Flags, Function, Inst, Op, Type, Value};

/// Each counter costs a copy of three blocks, so they must be few and those short.
const MAX_PHIS: usize = 16;
const MAX_BLOCK_INSTS: usize = 512;

#[derive(Clone, Copy)]
struct Counter {
    narrow: Increment,
    entry: Block,
    latch: Block,
    /// The wide phi and increment, and the extension that they stand for, once there are any.
    wide: Option<(Value, Value, Op)>,
}

#[derive(Default)]
pub struct Widener {
    counters: Vec<Counter>,
    /// The phi and the increment of each counter, with its number, in order.
    values: Vec<(Value, usize)>,
    extensions: Vec<Value>,
}

impl Widener {
    /// Returns whether it changed anything. It then leaves aliases, and use counts stale.
    pub fn run(&mut self, function: &mut Function, cfg: &Cfg, word: Type) -> bool {
        self.counters.clear();
        for &header in cfg.order().iter().filter(|&&block| has_back_edge(cfg, block)) {
            self.find_counters(function, cfg, header, word);
        }
        if self.counters.is_empty() {
            return false;
        }
        self.values.clear();
        for (index, counter) in self.counters.iter().enumerate() {
            self.values.extend([(counter.narrow.phi, index), (counter.narrow.next, index)]);
        }
        self.values.sort_unstable();
        self.extensions.clear();
        let insts = cfg.order().iter().flat_map(|&block| function.insts_of(block));
        self.extensions.extend(insts.filter(|&&value| {
            matches!(function[value].op, Op::SExt | Op::ZExt) && function.ty(value) == word
        }));
        let mut changed = false;
        for index in 0..self.extensions.len() {
            let value = self.extensions[index];
            if let Some(wide) = self.wide_for(function, function[value]) {
                function.replace(value, wide);
                changed = true;
            }
        }
        changed
    }

    fn find_counters(&mut self, function: &Function, cfg: &Cfg, header: Block, word: Type) {
        let (Some(entry), &[_, latch]) = (only_entry(cfg, header), cfg.predecessors(header)) else { return };
        let is_short = |block: Block| function[block].insts.len() <= MAX_BLOCK_INSTS;
        if function.terminator(entry).op != Op::Jump || !is_short(entry) || !is_short(header) {
            return;
        }
        for &phi in function.schedule[function.phis(header).range()].iter().take(MAX_PHIS) {
            if function.ty(phi).is_int()
                && function.ty(phi).bits() < word.bits()
                && let Some(narrow) =
                    entry_from(function, phi, latch).and_then(|next| Increment::of(function, phi, next))
                && function[narrow.next].flags.has(Flags::NO_SIGNED_WRAP | Flags::NO_UNSIGNED_WRAP)
                && is_short(function[narrow.next].block)
            {
                self.counters.push(Counter { narrow, entry, latch, wide: None });
            }
        }
    }

    /// The wide value that `extension` gives, if it extends a counter in a way that suits that.
    fn wide_for(&mut self, function: &mut Function, extension: Inst) -> Option<Value> {
        let found = self.values.binary_search_by_key(&extension.input(), |entry| entry.0).ok()?;
        let counter = &mut self.counters[self.values[found].1];
        let suits = |op: Op| op == extension.op || extension.flags.has(Flags::NON_NEGATIVE);
        if counter.wide.is_none() {
            let flags = function[counter.narrow.next].flags;
            let ways = [(Op::SExt, Flags::NO_SIGNED_WRAP), (Op::ZExt, Flags::NO_UNSIGNED_WRAP)];
            let (op, _) = ways.into_iter().find(|&(op, promise)| suits(op) && flags.has(promise))?;
            counter.wide = counter.widen(function, op, extension.ty);
        }
        let (phi, next, _) = counter.wide.filter(|wide| suits(wide.2))?;
        Some(if extension.input() == counter.narrow.phi { phi } else { next })
    }
}

impl Counter {
    fn widen(&self, function: &mut Function, op: Op, ty: Type) -> Option<(Value, Value, Op)> {
        let Increment { phi, next, step } = self.narrow;
        let (narrow, first) = (function.ty(phi), entry_from(function, phi, self.entry)?);
        let extended =
            |bits: u64| if op == Op::SExt { narrow.signed(bits) as u64 } else { bits & narrow.mask() };
        let mut editor = Editor::new(function);
        let first = match editor.function.unsigned(first) {
            Some(bits) => editor.constant(ty, extended(bits)),
            None => {
                let jump = editor.function.schedule[editor.function[self.entry].insts.end as usize - 1];
                editor.reopen(self.entry);
                let first = editor.push(Inst::unary(op, ty, first));
                editor.keep(jump);
                editor.end();
                first
            }
        };
        let step = function.constant(ty, extended(step as u64));
        let wide_next = function.add(function[next]);
        let wide_phi = function.phi(ty, &[(self.entry, first), (self.latch, wide_next)]);
        let wide_phi = function.add(Inst { block: function[phi].block, ..wide_phi });
        function.redefine(wide_next, Inst::binary(Op::Add, ty, wide_phi, step));
        insert_before(function, next, wide_next);
        // The narrow one will no longer be a phi, so it goes behind the others.
        let phis = function.phis(function[phi].block);
        let position = function.schedule[phis.range()].iter().position(|&value| value == phi)?;
        function.schedule.swap(phis.start as usize + position, phis.end as usize - 1);
        insert_before(function, phi, wide_phi);
        function.redefine(phi, Inst::unary(Op::Trunc, narrow, wide_phi));
        function.redefine(next, Inst::unary(Op::Trunc, narrow, wide_next));
        function.ops.insert(Op::Trunc);
        Some((wide_phi, wide_next, op))
    }
}

fn insert_before(function: &mut Function, old: Value, new: Value) {
    let mut editor = Editor::new(function);
    for at in editor.begin(editor.function[old].block).range() {
        let value = editor.function.schedule[at];
        editor.function.schedule.extend((value == old).then_some(new).into_iter().chain([value]));
    }
    editor.end();
}
