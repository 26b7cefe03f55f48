//! The prologue, the epilogue and `alloca`.
//!
//! Below the stack arguments come the headroom, which holds any variadic register arguments, the saved core registers and the saved d
//! registers. The frame pointer points to its own saved value, which has the return address above it.

use super::super::Arm32;
use super::super::abi::STACK_ALIGN;
use super::super::inst::{Alu, Cond, Data, Flexible, Immediate, Shift, Width};
use super::super::opcodes::Opcode;
use super::super::registers::{BASE_POINTER, CORE, FP, IP, LR, PC, PRESERVED_CORE, SP};
use super::KnownFlags;
use super::bytes::{ALWAYS, Asm, at, core, double_number};
use crate::backend::emit::Emit;
use crate::machine::{Frame, Reg, Units, Unwind, text};

const CORE_UNITS: Units = 0xffff;
const PAGE: i32 = 4096;
/// The DWARF number of d0.
const DWARF_D0: u16 = 256;

/// The first of the saved d registers and their count, since `vpush` takes a run.
fn saved_doubles(saved: Units) -> (u32, u32) {
    let floats = saved & !CORE_UNITS;
    floats.checked_ilog2().map_or((0, 0), |last| {
        let first = double_number(Reg::first(floats));
        (first, double_number(Reg(last as u8)) + 1 - first)
    })
}

pub fn size_frame(frame: &mut Frame, fixed: Units) {
    // Popping the return address with the others saves an instruction.
    if frame.has_calls || frame.saved & CORE_UNITS != 0 {
        frame.saved |= LR.unit();
    }
    // So does aligning the stack with one more register.
    let spare = PRESERVED_CORE & frame.preserved.units & !frame.saved & !fixed;
    let is_odd = (frame.saved & CORE_UNITS).count_ones() % 2 == 1;
    if is_odd && frame.has_calls && frame.locals == 0 && spare != 0 {
        frame.saved |= Reg::first(spare).unit();
    }
    let core_bytes = 4 * (frame.saved & CORE_UNITS).count_ones();
    frame.saved_bytes = frame.headroom + core_bytes + 8 * saved_doubles(frame.saved).1;
    frame.pointer_depth = frame.headroom + 8;
}

impl Asm<'_> {
    fn stack_core(&mut self, pops: bool, set: Units) {
        let names = || Reg::each(set).map(core).collect::<Vec<_>>().join(", ");
        text!(self.code, "{} {{{}}}", if pops { "pop" } else { "push" }, names());
        // One register has the form of a load or store that moves `sp`.
        let bits = match (pops, set.is_power_of_two()) {
            (false, false) => 0x092d_0000 | set as u32,
            (true, false) => 0x08bd_0000 | set as u32,
            (false, true) => 0x052d_0004 | at(Reg::first(set), 12),
            (true, true) => 0x049d_0004 | at(Reg::first(set), 12),
        };
        self.code.word(ALWAYS | bits);
    }

    fn stack_doubles(&mut self, pops: bool, first: u32, count: u32) {
        let names =
            || (first..first + count).map(|number| format!("d{number}")).collect::<Vec<_>>().join(", ");
        let (name, bits) = if pops { ("vpop", 0x0cbd_0b00) } else { ("vpush", 0x0d2d_0b00) };
        text!(self.code, "{name} {{{}}}", names());
        self.code.word(ALWAYS | bits | first << 12 | count << 1);
    }

    pub fn align_down(&mut self, reg: Reg, align: u32) {
        if let Some(mask) = Immediate::new(align - 1) {
            return self.with_immediate(Alu::Bic, reg, reg, mask);
        }
        self.shift(Shift::Lsr, reg, reg, align.ilog2() as u8);
        self.shift(Shift::Lsl, reg, reg, align.ilog2() as u8);
    }
}

impl Emit<'_, Arm32> {
    pub(in super::super) fn prologue(&mut self) {
        let frame = self.frame;
        self.state.flags = KnownFlags::default();
        let mut depth = frame.headroom as i32;
        if depth != 0 {
            self.asm().add_constant(SP, SP, -depth);
            self.code.unwind(Unwind::FrameOffset(depth));
        }
        let saved = frame.saved & CORE_UNITS;
        if saved != 0 {
            self.asm().stack_core(false, saved);
            depth += 4 * saved.count_ones() as i32;
            self.code.unwind(Unwind::FrameOffset(depth));
            for (reg, offset) in Reg::each(saved).zip((-depth..).step_by(4)) {
                self.code.unwind(Unwind::Saved { register: reg.0.into(), offset });
            }
        }
        if frame.has_frame_pointer {
            self.asm().add_constant(FP, SP, depth - frame.pointer_depth as i32);
            self.code.unwind(Unwind::Frame { register: FP.0.into(), offset: frame.pointer_depth as i32 });
        }
        let (first, count) = saved_doubles(frame.saved);
        if count != 0 {
            self.asm().stack_doubles(false, first, count);
            depth += 8 * count as i32;
            self.note_depth(depth);
            for (number, offset) in (first..first + count).zip((-depth..).step_by(8)) {
                self.code.unwind(Unwind::Saved { register: DWARF_D0 + number as u16, offset });
            }
        }
        self.reserve_locals(depth);
        if frame.has_base_pointer {
            self.asm().copy(CORE, BASE_POINTER, SP);
        }
    }

    pub(in super::super) fn begin_landing_pad(&mut self) {
        if self.frame.resets_at_landing_pads {
            let bottom = self.frame.bottom();
            self.asm().add_constant(IP, FP, bottom);
            self.asm().copy(CORE, SP, IP);
        }
    }

    fn reserve_locals(&mut self, depth: i32) {
        let (bytes, align) = (self.frame.adjustment as i32, self.frame.realignment);
        let probes = self.probes() && bytes as u32 + align >= PAGE as u32 / 4;
        if align == 0 && !probes {
            self.asm().add_constant(SP, SP, -bytes);
        } else {
            self.asm().add_constant(IP, SP, -bytes);
            if align != 0 {
                self.asm().align_down(IP, align);
            }
            self.lower_stack(probes);
        }
        if bytes != 0 {
            self.note_depth(depth + bytes);
        }
    }

    /// Moves `sp` down to `ip`. With `probes`, it touches each page on the way.
    fn lower_stack(&mut self, probes: bool) {
        if probes {
            // The code before may have left the top of the stack untouched.
            self.asm().access(Width::Word, false, IP, SP, -4);
            let (again, done) = (self.label_here(), self.new_label());
            self.asm().add_constant(SP, SP, -PAGE);
            self.asm().compare(Cond::Always, SP, IP);
            self.branch(Cond::Ls, done);
            self.asm().access(Width::Word, false, IP, SP, 0);
            self.branch(Cond::Always, again);
            self.bind(done);
        }
        self.asm().copy(CORE, SP, IP);
        if probes {
            self.asm().access(Width::Word, true, IP, SP, 0);
        }
    }

    pub(super) fn alloca(&mut self, memory: Reg, size: Reg, align_log2: u8) {
        let outgoing = self.frame.outgoing as i32;
        self.asm().data(Data::new(Alu::Sub, Flexible::REGISTER), [memory, SP, size, Reg::NONE]);
        self.asm().add_constant(memory, memory, outgoing);
        self.asm().align_down(memory, STACK_ALIGN.max(1 << align_log2.min(31)));
        self.asm().add_constant(IP, memory, -outgoing);
        self.lower_stack(self.probes());
    }

    /// Undoes the prologue, without touching `ip`, and leaves `sp` `growth` bytes lower than it was on entry. The unwind
    /// tables of the EHABI do not describe this.
    pub(super) fn epilogue(&mut self, mut returns: bool, growth: i32) {
        let (frame, mut rest) = (self.frame, -growth);
        if self.leave_frame() {
            if frame.is_dynamic || frame.realignment != 0 {
                self.asm().add_constant(SP, FP, frame.pointer_depth as i32 - frame.saved_bytes as i32);
            } else {
                self.asm().add_constant(SP, SP, frame.adjustment as i32);
            }
            let (first, count) = saved_doubles(frame.saved);
            if count != 0 {
                self.asm().stack_doubles(true, first, count);
            }
            let mut saved = frame.saved & CORE_UNITS;
            rest += frame.headroom as i32;
            if saved != 0 {
                if returns && rest == 0 && !self.code.is_confined {
                    (saved, returns) = (saved & !LR.unit() | PC.unit(), false);
                }
                self.asm().stack_core(true, saved);
            }
        }
        self.asm().add_constant(SP, SP, rest);
        if returns {
            self.asm().plain(Opcode::Bx, &[LR]);
        }
    }
}
