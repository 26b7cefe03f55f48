//! Lets inlined calls share their slots, so that a frame does not grow with each call that it takes in. One call has
//! returned before the next starts.

use crate::ir::{Function, Inst, Op, Slot};
use crate::support::Span;

/// A smaller slot may yet be promoted, and saves little.
const MIN_BYTES: u64 = 16;
/// How many slots each is compared with.
const MAX_HOSTS: usize = 32;

/// `frames` has the slots of each call.
pub fn share(function: &mut Function, frames: &[Span]) {
    // The slots that others may move into, each with the last call that has.
    let mut hosts: Vec<(usize, usize)> = Vec::new();
    let mut moves = Vec::new();
    for (call, index) in
        frames.iter().enumerate().flat_map(|(call, frame)| frame.range().map(move |index| (call, index)))
    {
        let slots = &mut function.slots;
        let slot = slots[index];
        if slot.size < MIN_BYTES {
            continue;
        }
        let free = hosts.iter_mut().filter(|host| host.1 != call && slots[host.0].exposure == slot.exposure);
        let Some((host, last_call)) = free.min_by_key(|host| slots[host.0].size.abs_diff(slot.size)) else {
            hosts.extend((hosts.len() < MAX_HOSTS).then_some((index, call)));
            continue;
        };
        let Slot { size, align_log2, .. } = &mut slots[*host];
        (*size, *align_log2, *last_call) = (slot.size.max(*size), slot.align_log2.max(*align_log2), call);
        slots[index] = Slot::new(0, 0);
        moves.push((index as u32, *host as u32));
    }
    if moves.is_empty() {
        return;
    }
    let moved =
        |slot: u32| moves.binary_search_by_key(&slot, |entry| entry.0).map_or(slot, |found| moves[found].1);
    function.byte_slots.iter_mut().for_each(|slot| *slot = moved(*slot));
    for inst in function.insts.iter_mut().filter(|inst| inst.op == Op::Slot) {
        *inst =
            Inst { uses: inst.uses, ..Inst::with_bits(Op::Slot, inst.ty, moved(inst.slot()), inst.bits()) };
    }
}
