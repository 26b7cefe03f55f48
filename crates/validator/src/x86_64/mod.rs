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
    let mut spare = [0; _];
    for offset in (0..code.len()).step_by(BUNDLE) {
        let window = window(code, offset, &mut spare);
        let mut bundle = Bundle { window, offset, length: BUNDLE.min(code.len() - offset), landings: 0 };
        let mut at = 0;
        while at < bundle.length {
            let end =
                decode(table, window, at).and_then(|instruction| bundle.check(&instruction, at, &mut flow));
            at = end.map_err(|rule| rule.at(offset + at))?;
        }
        flow.landings[offset / BUNDLE] = bundle.landings;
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

struct Bundle<'a> {
    window: &'a Window,
    offset: usize,
    /// Only the last bundle can be short.
    length: usize,
    landings: u32,
}

impl Bundle<'_> {
    /// Checks the instruction at `start`, and gives the start of the next one to check.
    #[inline(always)]
    fn check(&mut self, instruction: &Instruction, start: usize, flow: &mut Flow) -> Result<usize, Rule> {
        let Instruction { form, prefixes, end, .. } = *instruction;
        if end > self.length {
            return Err(if end > BUNDLE { Rule::Bundle } else { Rule::Truncated });
        }
        self.landings |= 1 << start;

        let mut hazards = instruction.hazards();
        if prefixes != 0 {
            // Of two segment prefixes, processors do not agree which one counts.
            let allowed = (PREFIX_66 | PREFIX_F3 | PREFIX_F2)
                | (CS * u8::from(prefixes & GS == 0))
                | (GS * u8::from(form.has(ACCESSES)))
                | (ADDRESS_32 * u8::from(form.has(MEMORY)))
                | (LOCKED * u8::from(form.has(LOCK)));
            Rule::Prefix.unless(prefixes & !allowed == 0)?;
            // With both of these the address is the base plus 32 bits, in any mode. With one, no mode is safe.
            let guards = prefixes & (GS | ADDRESS_32);
            hazards |= ACCESSES * u32::from(guards != 0);
            hazards &= !(ACCESSES * u32::from(guards == GS | ADDRESS_32));
        }
        if !form.has(hazards | DIRECT | INDIRECT) {
            return Ok(end);
        }

        if form.has(DIRECT | INDIRECT) {
            Rule::Prefix.unless(prefixes == 0)?;
            if form.has(DIRECT) {
                let (size, from) = (usize::from(form.immediate_bytes), self.offset + start);
                let distance = (load(self.window, end - size) << (64 - 8 * size)) as i64 >> (64 - 8 * size);
                flow.branches.push(Branch { from, to: (self.offset + end) as i64 + distance });
            } else if &self.window[start..end] != RUNTIME_CALL {
                Rule::IndirectBranch
                    .unless(form.has(REGISTER) && self.take_branch_guard(start, instruction.rm()))?;
            }
            Rule::CallPosition.unless(!form.has(CALL) | (end == BUNDLE))?;
            return Ok(end);
        }
        let (written, is_confined) = (instruction.written(), !form.has(hazards & ACCESSES));
        Rule::ReservedRegister.unless(written & R14_AND_R15 == 0)?;
        Rule::Memory.unless(
            is_confined || is_thread_pointer(unpadded(&self.window[start..end]), instruction.reg()),
        )?;
        if written & RSP == 0 {
            return Ok(end);
        }
        self.stack_guard_end(end).filter(|_| form.has(CLEARS)).ok_or(Rule::StackPointer)
    }

    /// Whether `andl $-32, %eX; addq %r14, %rX` comes just before `start`. If so, no branch may land after the `and`.
    fn take_branch_guard(&mut self, start: usize, x: u8) -> bool {
        let mask = [0x41, 0x83, 0xe0 | x & 7, 0xe0];
        let add = [0x4c | x >> 3, 0x01, 0xf0 | x & 7];
        let mut end = start;
        [&add, &mask[usize::from(x < 8)..]].into_iter().all(|expected: &[u8]| {
            self.landings &= !(1 << end);
            let Some(previous) = self.landings.checked_ilog2() else { return false };
            let found = unpadded(&self.window[previous as usize..end]);
            end = previous as usize;
            found == expected
        })
    }

    /// The end of the guard of rsp, if one starts at `start`. It is skipped, so that no branch may land on it.
    fn stack_guard_end(&self, start: usize) -> Option<usize> {
        let rest = unpadded(&self.window[start..self.length.min(start + LONGEST)]);
        let after = rest.strip_prefix(STACK_GUARD).or_else(|| rest.strip_prefix(STACK_GUARD_BY_LEA))?;
        Some(self.length.min(start + LONGEST) - after.len())
    }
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
