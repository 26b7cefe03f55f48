//! The unwinding instructions of the Exception Handling ABI.
//!
//! They drive a virtual stack pointer that starts at the frame's base register, moves to each run of saved
//! registers and pops it, and ends at the canonical frame address. There is one sequence for a whole
//! function, so it describes the state after the prologue: the rows up to the first `Remember`, `Restored`, or
//! row that shrinks the frame or moves its base back to the stack pointer.

use crate::machine::{Unwind, UnwindInstructions};
use crate::output::Leb128;

pub const STACK_POINTER: u16 = 13;
pub const LINK_REGISTER: u16 = 14;
/// The DWARF number of d0.
const FIRST_DOUBLE: u16 = 256;

const ADD: u8 = 0x00;
const SUBTRACT: u8 = 0x40;
const POP_MASK: u8 = 0x80;
const LOAD_FROM: u8 = 0x90;
const POP_FROM_R4: u8 = 0xa0;
const POP_FROM_R4_AND_LINK: u8 = 0xa8;
const POP_ARGUMENTS: u8 = 0xb1;
const ADD_LARGE: u8 = 0xb2;
const POP_HIGH_DOUBLES: u8 = 0xc8;
const POP_DOUBLES: u8 = 0xc9;

/// The most that `ADD` or `SUBTRACT` moves.
const SHORT_STEP: i64 = 0x100;
const WORD: i64 = 4;

pub fn derive(rows: &[(u32, Unwind)], UnwindInstructions { bytes, saved }: &mut UnwindInstructions) {
    let (base, frame_size) = read_prologue(rows, saved);
    bytes.clear();
    if base != STACK_POINTER {
        bytes.push(LOAD_FROM | base as u8);
    }
    let mut position = -i64::from(frame_size);
    saved.sort_unstable();
    for run in saved.chunk_by(|&low, &high| pop_together(low, high)) {
        let (offset, first) = run[0];
        advance(bytes, offset - position);
        pop(bytes, run);
        position = offset + run.len() as i64 * register_size(first);
    }
    advance(bytes, -position);
}

/// Fills `saved`, and returns the register and offset that give the canonical frame address.
fn read_prologue(rows: &[(u32, Unwind)], saved: &mut Vec<(i64, u16)>) -> (u16, i32) {
    saved.clear();
    let mut frame = (STACK_POINTER, 0);
    // A prologue that is not first starts by remembering the state before it.
    for &(_, row) in rows.iter().skip_while(|(_, row)| *row == Unwind::Remember) {
        let next = match row {
            Unwind::Frame { register, offset } => (register, offset),
            Unwind::FrameOffset(offset) => (frame.0, offset),
            Unwind::Saved { register, offset } => {
                if saved.iter().all(|&(_, known)| known != register) {
                    saved.push((offset.into(), register));
                }
                frame
            }
            Unwind::Restored(_) | Unwind::Remember | Unwind::Recall => break,
            Unwind::ToggleReturnSigning | Unwind::Byte(_) | Unwind::Windows(_) => frame,
        };
        let leaves = if next.0 == frame.0 { next.1 < frame.1 } else { next.0 == STACK_POINTER };
        if leaves {
            break;
        }
        frame = next;
    }
    frame
}

fn register_size(register: u16) -> i64 {
    if register < FIRST_DOUBLE { WORD } else { 2 * WORD }
}

/// Whether one instruction can pop both of two registers that are saved in this order.
fn pop_together((low_offset, low): (i64, u16), (high_offset, high): (i64, u16)) -> bool {
    let same_instruction = match low {
        0..4 => high < 4,
        4..FIRST_DOUBLE => high < FIRST_DOUBLE,
        _ => high == low + 1 && high != FIRST_DOUBLE + 16,
    };
    same_instruction && low < high && high_offset == low_offset + register_size(low)
}

fn pop(bytes: &mut Vec<u8>, run: &[(i64, u16)]) {
    if let Some(double) = run[0].1.checked_sub(FIRST_DOUBLE) {
        let opcode = if double < 16 { POP_DOUBLES } else { POP_HIGH_DOUBLES };
        bytes.extend([opcode, ((double % 16) << 4) as u8 | (run.len() - 1) as u8]);
        return;
    }
    let mask = run.iter().fold(0u16, |mask, &(_, register)| mask | 1 << register);
    let from_r4 = (mask & !(1 << LINK_REGISTER)) >> 4;
    if mask & 0xf != 0 {
        bytes.extend([POP_ARGUMENTS, mask as u8]);
    } else if (1..=0xff).contains(&from_r4) && (from_r4 + 1).is_power_of_two() {
        let opcode = if mask & 1 << LINK_REGISTER != 0 { POP_FROM_R4_AND_LINK } else { POP_FROM_R4 };
        bytes.push(opcode | from_r4.ilog2() as u8);
    } else {
        bytes.extend([POP_MASK | (mask >> 12) as u8, (mask >> 4) as u8]);
    }
}

/// Moves the virtual stack pointer by a multiple of a word.
fn advance(bytes: &mut Vec<u8>, distance: i64) {
    if distance > 2 * SHORT_STEP {
        bytes.push(ADD_LARGE);
        bytes.unsigned(((distance - 2 * SHORT_STEP - WORD) / WORD) as u64);
        return;
    }
    let opcode = if distance < 0 { SUBTRACT } else { ADD };
    let mut left = distance.abs();
    while left >= WORD {
        let step = left.min(SHORT_STEP);
        bytes.push(opcode | (step / WORD - 1) as u8);
        left -= step;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn derive(rows: &[Unwind]) -> Vec<u8> {
        let rows: Vec<_> = rows.iter().map(|&row| (0, row)).collect();
        let mut instructions = UnwindInstructions::default();
        super::derive(&rows, &mut instructions);
        instructions.bytes
    }

    fn saved(register: u16, offset: i32) -> Unwind {
        Unwind::Saved { register, offset }
    }

    #[test]
    fn pushes_and_a_small_frame() {
        // push {r4, lr}; vpush {d8, d9}; sub sp, #8; then an epilogue.
        let rows = [
            Unwind::FrameOffset(8),
            saved(14, -4),
            saved(4, -8),
            Unwind::FrameOffset(24),
            saved(265, -16),
            saved(264, -24),
            Unwind::FrameOffset(32),
            Unwind::FrameOffset(24),
        ];
        assert_eq!(derive(&rows), [0x01, 0xc9, 0x81, 0xa8]);
    }

    #[test]
    fn a_frame_pointer_and_spilled_arguments() {
        // sub sp, #12; push {r5, r11, lr}; add r11, sp, #4.
        let frame = Unwind::Frame { register: 11, offset: 20 };
        let rows = [Unwind::FrameOffset(24), saved(14, -16), saved(11, -20), saved(5, -24), frame];
        assert_eq!(derive(&rows), [0x9b, 0x40, 0x84, 0x82, 0x02]);
    }

    #[test]
    fn large_frames() {
        assert_eq!(derive(&[Unwind::FrameOffset(0x200)]), [0x3f, 0x3f]);
        assert_eq!(derive(&[Unwind::FrameOffset(0x408)]), [0xb2, 0x81, 0x01]);
    }
}
