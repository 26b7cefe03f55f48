//! Finds the loads and stores of a loop over structs, as the vectorizer writes them: a long load whose users each take
//! every second, third or fourth lane, and a long store of a shuffle that interleaves.

use rustc_hash::FxHashMap;

use super::Context;
use crate::ir::{Block, Cfg, Editor, Flags, Function, Inst, Op, Type, Value};
use crate::support::Span;

const FACTORS: std::ops::RangeInclusive<u32> = 2..=4;
const REGISTER_BITS: u32 = 128;
/// Longer members would not stay in registers anyway.
const MAX_PIECES: u32 = 4;

/// Keeps the use counts current.
pub(super) fn combine(context: Context, function: &mut Function, cfg: &Cfg) {
    // For each load, the shuffles that take one member of it.
    let mut members = FxHashMap::<Value, Vec<Value>>::default();
    let mut blocks = Vec::new();
    for &block in cfg.order() {
        for &value in function.insts_of(block) {
            let inst = &function[value];
            if inst.op == Op::Shuffle && member_of_load(context, function, inst).is_some() {
                members.entry(inst.lhs()).or_default().push(value);
                blocks.extend([function[inst.lhs()].block, block]);
            } else if inst.op == Op::Store && interleaving(context, function, inst).is_some() {
                blocks.push(block);
            }
        }
    }
    if blocks.is_empty() {
        return;
    }
    members.retain(|&load, users| {
        function[load].uses as usize == users.len()
            && users.iter().all(|&user| function.ty(user) == function.ty(users[0]))
    });
    blocks.sort_unstable();
    blocks.dedup();
    for &block in &blocks {
        rewrite(context, function, block, &members);
    }
    for block in blocks {
        function.retain_insts(block, |inst| inst.op != Op::Alias);
    }
    function.count_uses(cfg);
}

fn rewrite(context: Context, function: &mut Function, block: Block, members: &FxHashMap<Value, Vec<Value>>) {
    let mut editor = Editor::new(function);
    for at in editor.begin(block).range() {
        let value = editor.function.schedule[at];
        let inst = editor.function[value];
        editor.location = inst.location;
        if let Some(users) = members.get(&value) {
            load(context, &mut editor, &inst, users);
        } else if inst.op == Op::Store
            && let Some(starts) = interleaving(context, editor.function, &inst)
        {
            store(&mut editor, &inst, &starts);
        } else {
            if inst.op != Op::Alias {
                editor.keep(value);
            }
            continue;
        }
        editor.function[value] = Inst::nullary(Op::Undef, inst.ty);
    }
    editor.end();
}

/// The type of one register's worth of `member`.
fn piece_of(member: Type) -> Type {
    member.with_lanes(member.lanes().min(REGISTER_BITS / member.bits()))
}

fn is_worthwhile(context: Context, op: Op, member: Type) -> bool {
    member.lanes().is_power_of_two()
        && member.bits() <= 64
        && member.total_bits() <= MAX_PIECES * REGISTER_BITS
        && context.supports(op, piece_of(member))
}

/// Where `picks` start, if they go up by `step` wherever they are defined.
fn start_of<'a>(picks: impl Iterator<Item = &'a u32>, step: u32) -> Option<u32> {
    let defined = (0..).zip(picks).filter(|&(_, &pick)| pick != Function::ANY_LANE);
    let mut starts = defined.map(|(index, pick): (u32, _)| pick.checked_sub(index * step));
    let first = starts.next().unwrap_or(Some(0))?;
    starts.all(|start| start == Some(first)).then_some(first)
}

/// Which member of a load the shuffle takes.
fn member_of_load(context: Context, function: &Function, shuffle: &Inst) -> Option<u32> {
    let (load, lanes) = (&function[shuffle.lhs()], shuffle.ty.lanes());
    let factor = load.ty.lanes() / lanes;
    let fits = load.op == Op::Load
        && !load.flags.has(Flags::VOLATILE)
        && FACTORS.contains(&factor)
        && factor * lanes == load.ty.lanes()
        && is_worthwhile(context, Op::LoadInterleaved, shuffle.ty);
    fits.then(|| start_of(function.mask(shuffle).iter(), factor))?.filter(|&member| member < factor)
}

/// Where each member of a store starts among the lanes that its shuffle picks from.
fn interleaving(context: Context, function: &Function, store: &Inst) -> Option<Vec<u32>> {
    let shuffle = &function[store.stored()];
    if shuffle.op != Op::Shuffle || shuffle.uses != 1 || store.flags.has(Flags::VOLATILE) {
        return None;
    }
    if member_of_load(context, function, shuffle).is_some() {
        return None;
    }
    let (mask, available) = (function.mask(shuffle), 2 * function.ty(shuffle.lhs()).lanes());
    FACTORS.filter(|&factor| shuffle.ty.lanes().is_multiple_of(factor)).find_map(|factor| {
        let lanes = shuffle.ty.lanes() / factor;
        let start = |member| {
            start_of(mask.iter().skip(member).step_by(factor as usize), 1)
                .filter(|start| start + lanes <= available)
        };
        is_worthwhile(context, Op::StoreInterleaved, shuffle.ty.with_lanes(lanes))
            .then(|| (0..factor as usize).map(start).collect())?
    })
}

fn shuffle(editor: &mut Editor, [a, b]: [Value; 2], lanes: std::ops::Range<u32>) -> Value {
    let ty = editor.function.ty(a).with_lanes(lanes.len() as u32);
    let mask = Span::append(&mut editor.function.masks, lanes);
    editor.push(Inst::new(Op::Shuffle, ty, [a, b, Value(mask.start)]))
}

fn load(context: Context, editor: &mut Editor, whole: &Inst, users: &[Value]) {
    let member = editor.function.ty(users[0]);
    let (piece, factor) = (piece_of(member), whole.ty.lanes() / member.lanes());
    let firsts = (0..member.lanes() / piece.lanes()).map(|index| {
        let address = editor.offset(whole.address(), (index * factor * piece.bytes()) as i32);
        let list = Span::append(&mut editor.function.lists, [address]);
        let first = editor.push(Inst::listing(Op::LoadInterleaved, piece, list).aux(factor as u8));
        (1..factor)
            .for_each(|number| _ = editor.function.add(Inst::binary(Op::Extra, piece, first, Value(number))));
        first
    });
    let firsts: Vec<Value> = firsts.collect();
    for &user in users {
        let number =
            member_of_load(context, editor.function, &editor.function[user]).expect("it was found so");
        let mut pieces: Vec<Value> = firsts.iter().map(|first| Value(first.0 + number)).collect();
        while pieces.len() > 1 {
            let lanes = 2 * editor.function.ty(pieces[0]).lanes();
            pieces = pieces.as_chunks().0.iter().map(|&pair| shuffle(editor, pair, 0..lanes)).collect();
        }
        editor.function.replace(user, pieces[0]);
    }
}

fn store(editor: &mut Editor, whole: &Inst, starts: &[u32]) {
    let (interleaved, factor) = (editor.function[whole.stored()], starts.len() as u32);
    let member = interleaved.ty.with_lanes(interleaved.ty.lanes() / factor);
    let lanes = piece_of(member).lanes();
    for first in (0..member.lanes()).step_by(lanes as usize) {
        let pieces = starts
            .iter()
            .map(|start| shuffle(editor, interleaved.pair().into(), start + first..start + first + lanes));
        let mut operands: Vec<Value> = pieces.collect();
        operands.push(editor.offset(whole.address(), (first * factor * member.scalar().bytes()) as i32));
        let list = Span::append(&mut editor.function.lists, operands);
        editor.push(Inst::listing(Op::StoreInterleaved, Type::VOID, list).aux(factor as u8));
    }
}
