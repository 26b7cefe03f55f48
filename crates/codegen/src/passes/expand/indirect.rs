//! Lets at most one `IndirectJump` lead to each block.
//!
//! The address of a block has to name the code for the edge into it. So jumps with a target in common are merged into
//! one, which emission copies back into its predecessors. Where that would bypass a definition, the jump with the most
//! targets stays, and the others compare the address with each of theirs.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use crate::ir::{Block, Cfg, Dominators, Edge, Editor, Function, Inst, IntCond, Op, Type, Value};

/// Merging may make this many entries of phis for each list entry that the function has, and `FREE_ENTRIES` more.
const GROWTH: usize = 4;
const FREE_ENTRIES: usize = 1 << 12;

/// Jumps that are connected by common targets.
#[derive(Default)]
struct Group {
    jumps: Vec<Block>,
    targets: Vec<Block>,
}

fn is_jump(function: &Function, block: Block) -> bool {
    function.terminator(block).op == Op::IndirectJump
}

/// Merges the jumps that can be, and keeps `cfg` and the use counts current.
pub fn merge_jumps(function: &mut Function, cfg: &mut Cfg) {
    let groups = find_groups(function, cfg);
    if groups.is_empty() {
        return;
    }
    let (mut dominators, mut budget) = (Dominators::default(), FREE_ENTRIES + GROWTH * function.lists.len());
    dominators.compute(cfg);
    for group in &groups {
        let phis: usize = group.targets.iter().map(|&target| function.phis(target).len()).sum();
        if let Some(rest) = budget.checked_sub(phis.saturating_mul(group.jumps.len()))
            && keeps_dominators(group, &dominators)
        {
            budget = rest;
            merge(function, group);
        }
    }
    cfg.compute(function);
    function.count_uses(cfg);
}

/// The groups of more than one jump.
fn find_groups(function: &Function, cfg: &Cfg) -> Vec<Group> {
    let (mut is_grouped, mut is_reached) =
        (vec![false; function.blocks.len()], vec![false; function.blocks.len()]);
    let mut joins =
        |block: Block| is_jump(function, block) && !std::mem::replace(&mut is_grouped[block.index()], true);
    let mut groups = Vec::new();
    for &first in cfg.order() {
        let (mut group, mut visited) = (Group::default(), 0);
        group.jumps.extend(joins(first).then_some(first));
        while let Some(&jump) = group.jumps.get(visited) {
            visited += 1;
            for &Edge { to, .. } in function.successors(jump) {
                if !std::mem::replace(&mut is_reached[to.index()], true) {
                    group.targets.push(to);
                    group.jumps.extend(cfg.predecessors(to).iter().filter(|&&other| joins(other)));
                }
            }
        }
        groups.extend((visited > 1).then_some(group));
    }
    groups
}

/// Whether an edge from every jump to every target would leave all dominators as they are.
fn keeps_dominators(group: &Group, dominators: &Dominators) -> bool {
    // What dominates two blocks dominates all between them in a preorder.
    let (jumps, rank) = (group.jumps.iter(), |&&jump: &&Block| dominators.preorder_number(jump));
    let ends = [jumps.clone().min_by_key(rank), jumps.max_by_key(rank)];
    group.targets.iter().map(|&target| dominators.parent(target)).all(|parent| {
        parent != Block::NONE && ends.into_iter().flatten().all(|&jump| dominators.dominates(parent, jump))
    })
}

fn merge(function: &mut Function, Group { jumps, targets }: &Group) {
    let (dispatch, mut editor) = (function.add_block(), Editor::new(function));
    let mut addresses = Vec::new();
    for &jump in jumps {
        let address = editor.reopen(jump).input();
        addresses.push((editor.function[jump].origin, address));
        editor.jump(dispatch);
    }
    let ranks: FxHashMap<Block, usize> = addresses.iter().map(|entry| entry.0).zip(0..).collect();
    // Targets tend to have phis for the same variables, and those must not each get a register.
    let mut joined = FxHashMap::<Vec<Value>, Value>::default();
    editor.location = 0;
    editor.begin(dispatch);
    for &target in targets {
        for at in editor.function.phis(target).range() {
            let phi = editor.function.schedule[at];
            let (inst, mut values, mut entries) =
                (editor.function[phi], vec![Value::NONE; jumps.len()], Vec::new());
            for (from, value) in editor.function.incoming(&inst) {
                match ranks.get(&from) {
                    Some(&rank) => values[rank] = value,
                    None => entries.push((from, value)),
                }
            }
            let value = *joined.entry(values).or_insert_with_key(|values| {
                if values.iter().all(|&value| value == values[0]) {
                    return values[0];
                }
                let undefined = editor.function.add(Inst::nullary(Op::Undef, inst.ty));
                let values = values.iter().map(|&value| if value == Value::NONE { undefined } else { value });
                editor.phi(inst.ty, &Vec::from_iter(addresses.iter().map(|entry| entry.0).zip(values)))
            });
            entries.push((dispatch, value));
            let merged = editor.function.phi(inst.ty, &entries);
            editor.function.redefine(phi, merged);
        }
    }
    let address = editor.phi(editor.function.ty(addresses[0].1), &addresses);
    editor
        .terminate(Inst::unary(Op::IndirectJump, Type::VOID, address), targets.iter().copied().map(Edge::to));
}

/// Replaces each jump that has no target, or one in common with a larger jump.
pub fn separate_jumps(function: &mut Function, cfg: &Cfg) {
    let mut jumps = Vec::from_iter(cfg.order().iter().copied().filter(|&block| is_jump(function, block)));
    jumps.sort_by_key(|&jump| Reverse(function.successors(jump).len()));
    let mut is_taken = vec![false; function.blocks.len()];
    for jump in jumps {
        let targets = function.successors(jump);
        if targets.is_empty() || targets.iter().any(|edge| is_taken[edge.to.index()]) {
            compare_addresses(function, jump);
        } else {
            targets.iter().for_each(|edge| is_taken[edge.to.index()] = true);
        }
    }
}

fn compare_addresses(function: &mut Function, block: Block) {
    let edges = function[block].successors;
    let mut editor = Editor::new(function);
    let jump = editor.reopen(block);
    editor.function.adjust_uses(&jump, -1);
    let ty = editor.function.ty(jump.input());
    editor.function.ops.insert(Op::BlockAddress);
    for index in edges.range() {
        let (to, later) = (editor.function.edges[index].to, edges.end as usize - index - 1);
        if later == 0 {
            return editor.jump(to);
        }
        let address = editor.function.add(Inst::with_bits(Op::BlockAddress, ty, to.0, 0));
        let (hits, next) = (editor.compare(IntCond::Eq, jump.input(), address), editor.sibling());
        editor.branch(hits, Edge::weighted(to, 1), Edge::weighted(next, later as u64));
        editor.begin(next);
    }
    editor.terminate(Inst::nullary(Op::Unreachable, Type::VOID), []);
}
