//! The rules of LFI on x86-64.
//!
//! Wherever a branch may land, r14 and the base of gs are the region's base, r15 is the context, and rsp is inside the
//! region or at its end. A push or pop keeps that true, because it faults on a guard page before it moves rsp.

pub mod decode;
pub mod table;

use self::decode::*;
use self::table::*;
use crate::flow::{Branch, Flow};
use crate::{Rule, Violation};

pub const BUNDLE: usize = 32;

const RSP: u32 = 1 << 4;
const R14_AND_R15: u32 = 3 << 14;

/// `addq %r14, %rsp`
const STACK_GUARD: &[u8] = &[0x4c, 0x01, 0xf4];
/// `leaq (%rsp,%r14), %rsp`
const STACK_GUARD_BY_LEA: &[u8] = &[0x4a, 0x8d, 0x24, 0x34];
/// `jmp *-8(%r14)`
const RUNTIME_CALL: &[u8] = &[0x41, 0xff, 0x66, 0xf8];

pub fn scan(code: &[u8]) -> Result<Flow, Violation> {
    let (table, mut flow) = (&*TABLE, Flow::new(code));
    let (mut spare, mut start) = ([0; _], 0);
    while start < code.len() {
        let window = window(code, start, &mut spare);
        let checked = check(table, window, start, &mut flow).and_then(|(length, is_plain)| {
            Rule::Truncated.unless(start + length <= code.len())?;
            if is_plain { Ok(start + length) } else { check_guards(code, start, &mut flow) }
        });
        start = checked.map_err(|rule| rule.at(start))?;
    }
    Ok(flow)
}

/// The code from `offset` on. Near its end that is a copy in `spare`.
#[inline(always)]
pub fn window<'a>(code: &'a [u8], offset: usize, spare: &'a mut Window) -> &'a Window {
    let rest = &code[offset..];
    rest.first_chunk().unwrap_or_else(|| {
        *spare = [0; _];
        spare[..rest.len()].copy_from_slice(rest);
        spare
    })
}

/// Checks what every instruction must keep to. Gives its length, and whether it needs no [`check_guards`].
#[inline(always)]
fn check(table: &Table, window: &Window, start: usize, flow: &mut Flow) -> Result<(usize, bool), Rule> {
    let instruction @ Instruction { form, prefixes, length, .. } = decode(table, window)?;
    Rule::Bundle.unless(start % BUNDLE + length <= BUNDLE)?;
    // Of two segment prefixes, processors do not agree which one counts.
    Rule::Prefix.unless((prefixes & !form.prefixes == 0) & (prefixes & (GS | CS) != GS | CS))?;
    let is_plain = !form.has(hazards(&instruction) | INDIRECT | CALL);
    flow.landings[start / BUNDLE] |= 1 << (start % BUNDLE);

    // A direct branch has no prefix, so it lies within eight bytes, and its distance ends it.
    let ending = load(window, 0).wrapping_shl((8 * length as u32).wrapping_neg()) as i64;
    let distance = ending.wrapping_shr((8 * u32::from(form.immediate_bytes)).wrapping_neg());
    flow.add_if(form.has(DIRECT), Branch::new(start, distance.wrapping_add((start + length) as i64)));
    Ok((length, is_plain))
}

/// [`Instruction::hazards`], with what the prefixes do to the address.
#[inline(always)]
fn hazards(instruction: &Instruction) -> u32 {
    // With both of these the address is the base plus 32 bits, in any mode. With one, no mode is safe.
    const SET_AND_KEPT: [(u32, u32); 4] = [(0, !0), (ACCESSES, !0), (ACCESSES, !0), (0, !ACCESSES)];
    let (set, kept) = SET_AND_KEPT[usize::from((instruction.prefixes & (GS | ADDRESS_32)) / GS)];
    instruction.hazards() & kept | set
}

/// Takes a closer look at the instruction at `start`, and gives the start of the next one to check.
#[cold]
fn check_guards(code: &[u8], start: usize, flow: &mut Flow) -> Result<usize, Rule> {
    let instruction @ Instruction { form, length, .. } = decode(&TABLE, window(code, start, &mut [0; _]))?;
    let (offset, at, end) = (start - start % BUNDLE, start % BUNDLE, start + length);
    let (bundle, bytes) = (&code[offset..code.len().min(offset + BUNDLE)], &code[start..end]);
    if form.has(INDIRECT | CALL) {
        if form.has(INDIRECT) && bytes != RUNTIME_CALL {
            let landings = &mut flow.landings[start / BUNDLE];
            Rule::IndirectBranch
                .unless(form.has(REGISTER) && take_branch_guard(&bundle[..at], landings, instruction.rm()))?;
        }
        Rule::CallPosition.unless(!form.has(CALL) || end.is_multiple_of(BUNDLE))?;
        return Ok(end);
    }
    let (written, is_confined) = (instruction.written(), !form.has(hazards(&instruction) & ACCESSES));
    Rule::ReservedRegister.unless(written & R14_AND_R15 == 0)?;
    Rule::Memory.unless(is_confined || is_thread_pointer(unpadded(bytes), instruction.reg()))?;
    if written & RSP == 0 {
        return Ok(end);
    }
    // The guard is skipped, so that no branch may land on it.
    let guard = stack_guard_length(&bundle[at + length..]).filter(|_| form.has(CLEARS));
    Ok(end + guard.ok_or(Rule::StackPointer)?)
}

/// Whether the start of a bundle ends in `andl $-32, %eX; addq %r14, %rX`. If so, no branch may land after the `and`.
fn take_branch_guard(mut before: &[u8], landings: &mut u32, x: u8) -> bool {
    let mask = [0x41, 0x83, 0xe0 | x & 7, 0xe0];
    let add = [0x4c | x >> 3, 0x01, 0xf0 | x & 7];
    [&add, &mask[usize::from(x < 8)..]].into_iter().all(|expected: &[u8]| {
        *landings &= !(1 << before.len());
        let Some(previous) = landings.checked_ilog2() else { return false };
        let found;
        (before, found) = before.split_at(previous as usize);
        unpadded(found) == expected
    })
}

/// The length of the guard of rsp, if the rest of a bundle starts with one.
fn stack_guard_length(rest: &[u8]) -> Option<usize> {
    let rest = &rest[..rest.len().min(LONGEST)];
    let after =
        [STACK_GUARD, STACK_GUARD_BY_LEA].iter().find_map(|guard| unpadded(rest).strip_prefix(*guard))?;
    Some(rest.len() - after.len())
}

/// Whether this is `movq 16(%r15), %reg`.
fn is_thread_pointer(bytes: &[u8], reg: u8) -> bool {
    bytes == [0x49 | reg >> 3 << 2, 0x8b, 0x47 | (reg & 7) << 3, 16]
}

/// Drops the prefixes `cs`.
pub fn unpadded(mut bytes: &[u8]) -> &[u8] {
    while let [0x2e, rest @ ..] = bytes {
        bytes = rest;
    }
    bytes
}
