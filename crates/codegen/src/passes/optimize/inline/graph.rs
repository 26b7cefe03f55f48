//! Which function names which: the order of inlining, its budget, and what is left without a use.
//!
//! A depth-first search follows the references to functions that may be inlined, and ignores those that close a cycle.
//! A function's *level* is one above the highest that it then refers to. It may inline only functions of lower levels,
//! so those of one level can be done in any order, or all at once.

use super::body::{Body, Obstacle};
use super::policy::{MAX_COST, is_needed, is_open};
use crate::ir::{CallFlags, Definition, Linkage, Module, SymbolId};

/// A function may grow by so many times its size, and this much more. Callees that must be inlined come on top.
const GROWTH_FACTOR: usize = 4;
const FREE_GROWTH: usize = 2000;
const MAX_FORCED_GROWTH: usize = 100_000;
/// The same for the whole module.
const MODULE_FACTOR: usize = 8;
const FREE_MODULE_GROWTH: usize = 200_000;
/// The cost up to which a function with several callers is likely to be inlined in them.
const SMALL_COST: u32 = 30;
const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, Default)]
struct Node {
    /// How often all functions name it.
    uses: u32,
    level: u32,
    /// It is needed whether or not a function names it.
    is_root: bool,
    has_one_use: bool,
    is_small: bool,
    is_candidate: bool,
}

pub struct CallGraph {
    /// For each symbol, the function with its body.
    functions: Vec<u32>,
    nodes: Vec<Node>,
    /// What is left of the growth that the module may have.
    pub budget: usize,
}

impl CallGraph {
    /// Whether any function of `module` may be inlined, from the headers alone.
    pub fn has_candidates(module: &Module, optimizes: bool) -> bool {
        let mut headers = module.functions.iter();
        module.functions.len() > 1
            && headers.any(|header| (optimizes || is_needed(header)) && is_open(module, header))
    }

    pub fn new(module: &Module, bodies: &[Option<Body>]) -> Self {
        let mut functions = vec![NONE; module.symbols.len()];
        for (index, header) in (0..).zip(&module.functions) {
            if !header.is_foreign || module.symbol(header.symbol).definition == Definition::External {
                functions[header.symbol.index()] = index;
            }
        }
        let size: usize = bodies.iter().flatten().map(Body::size).sum();
        let nodes = vec![Node::default(); bodies.len()];
        let mut graph = Self { functions, nodes, budget: FREE_MODULE_GROWTH + MODULE_FACTOR * size };
        for &(symbol, uses) in bodies.iter().flatten().flat_map(|body| &body.references) {
            if let Some(index) = graph.function(symbol) {
                graph.nodes[index].uses = graph.nodes[index].uses.saturating_add(uses);
            }
        }
        for symbol in named_outside_of_bodies(module) {
            if let Some(index) = graph.function(symbol) {
                graph.nodes[index].is_root = true;
            }
        }
        for ((node, header), body) in graph.nodes.iter_mut().zip(&module.functions).zip(bodies) {
            let (symbol, Some(body)) = (module.symbol(header.symbol), body) else { continue };
            // One that was never used is there for a purpose that the IR does not show.
            node.is_root |=
                !symbol.discardable || symbol.retained || !symbol.section.is_empty() || node.uses == 0;
            node.is_root |= !header.labels.is_empty();
            node.has_one_use = node.uses == 1 && !node.is_root && symbol.linkage != Linkage::Weak;
            node.is_small = body.cost <= SMALL_COST && body.obstacle == Obstacle::None;
            let is_wanted = body.cost <= MAX_COST || header.call_flags.has(CallFlags::ALWAYS_INLINE);
            node.is_candidate = is_wanted && body.obstacle != Obstacle::Hard;
        }
        graph.assign_levels(bodies);
        graph
    }

    fn function(&self, symbol: SymbolId) -> Option<usize> {
        self.functions.get(symbol.index()).filter(|&&index| index != NONE).map(|&index| index as usize)
    }

    fn candidate(&self, symbol: SymbolId) -> Option<usize> {
        self.function(symbol).filter(|&index| self.nodes[index].is_candidate)
    }

    fn assign_levels(&mut self, bodies: &[Option<Body>]) {
        let references = |index: usize| bodies[index].as_ref().map_or(&[][..], |body| &body.references);
        let (mut is_seen, mut is_done) = (vec![false; bodies.len()], vec![false; bodies.len()]);
        let mut path = Vec::new();
        for start in 0..bodies.len() {
            path.extend((!std::mem::replace(&mut is_seen[start], true)).then(|| (start, references(start))));
            while let Some((index, rest)) = path.last_mut() {
                let Some(&(symbol, _)) = rest.first() else {
                    is_done[*index] = true;
                    path.pop();
                    continue;
                };
                match self.candidate(symbol) {
                    Some(callee) if !std::mem::replace(&mut is_seen[callee], true) => {
                        path.push((callee, references(callee)))
                    }
                    callee => {
                        let above = callee
                            .filter(|&callee| is_done[callee])
                            .map_or(0, |callee| self.nodes[callee].level + 1);
                        self.nodes[*index].level = self.nodes[*index].level.max(above);
                        *rest = &rest[1..];
                    }
                }
            }
        }
    }

    /// The functions that may have something to inline, with their levels, by rising level.
    pub fn callers(&self) -> Vec<(u32, usize)> {
        let levels = self.nodes.iter().map(|node| node.level);
        let mut callers: Vec<_> = levels.zip(0..).filter(|caller| caller.0 > 0).collect();
        callers.sort_unstable();
        callers
    }

    /// The function of `symbol`, if `caller` may inline it.
    pub(super) fn finished_before(&self, symbol: SymbolId, caller: usize) -> Option<usize> {
        self.candidate(symbol).filter(|&callee| self.nodes[callee].level < self.nodes[caller].level)
    }

    /// Whether it is local, and named only once.
    pub(super) fn has_one_use(&self, index: usize) -> bool {
        self.nodes[index].has_one_use
    }

    pub(super) fn is_shared_and_small(&self, index: usize) -> bool {
        self.nodes[index].is_small && self.nodes[index].uses > 1
    }

    /// Takes from the budget what `caller` may grow by.
    pub fn allow(&mut self, module: &Module, bodies: &[Option<Body>], caller: &Body) -> usize {
        let (mut ordinary, mut forced) = (0usize, 0usize);
        for &(symbol, uses) in &caller.references {
            let Some(index) = self.finished_before(symbol, caller.function.index) else { continue };
            let is_forced = module.functions[index].call_flags.has(CallFlags::ALWAYS_INLINE);
            let sum = if is_forced { &mut forced } else { &mut ordinary };
            *sum = sum
                .saturating_add(bodies[index].as_ref().map_or(0, Body::size).saturating_mul(uses as usize));
        }
        // Twice as much leaves room for the calls that become direct.
        let wanted = ordinary.saturating_mul(2).min(FREE_GROWTH + GROWTH_FACTOR * caller.size())
            + forced.saturating_mul(2).min(MAX_FORCED_GROWTH);
        let allowance = wanted.min(self.budget);
        self.budget -= allowance;
        allowance
    }

    /// For each function, whether the module still needs it. A comdat stays or goes as a whole.
    pub fn needed(&self, module: &Module, bodies: &[Option<Body>]) -> Vec<bool> {
        let mut members = vec![Vec::new(); module.comdats.len()];
        let mut pending: Vec<_> = (0..bodies.len()).filter(|&index| self.nodes[index].is_root).collect();
        for (index, header) in module.functions.iter().enumerate() {
            module
                .symbol(header.symbol)
                .comdat
                .into_iter()
                .for_each(|comdat| members[comdat as usize].push(index));
        }
        for symbol in
            module.symbols.iter().filter(|symbol| !matches!(symbol.definition, Definition::Function(_)))
        {
            symbol.comdat.into_iter().for_each(|comdat| pending.append(&mut members[comdat as usize]));
        }
        let mut needed = vec![false; bodies.len()];
        while let Some(index) = pending.pop() {
            let header = &module.functions[index];
            if header.is_foreign || std::mem::replace(&mut needed[index], true) {
                continue;
            }
            module
                .symbol(header.symbol)
                .comdat
                .into_iter()
                .for_each(|comdat| pending.append(&mut members[comdat as usize]));
            let references = bodies[index].iter().flat_map(|body| &body.references);
            pending.extend(references.filter_map(|&(symbol, _)| self.function(symbol)));
        }
        needed
    }
}

fn named_outside_of_bodies(module: &Module) -> impl Iterator<Item = SymbolId> {
    let in_data = module.relocations.iter().flat_map(|field| [Some(field.target), field.minus]);
    let structors = module
        .constructors
        .iter()
        .chain(&module.destructors)
        .flat_map(|entry| [Some(entry.function), entry.key]);
    let stood_for = module.symbols.iter().flat_map(|symbol| match symbol.definition {
        Definition::Alias { target, .. } | Definition::IFunc { resolver: target } => [Some(target), None],
        Definition::Distance { to, from, .. } => [Some(to), Some(from)],
        _ => [None; 2],
    });
    in_data
        .chain(structors)
        .chain(stood_for)
        .chain(module.functions.iter().map(|header| header.personality))
        .flatten()
}
