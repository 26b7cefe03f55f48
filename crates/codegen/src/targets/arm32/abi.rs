//! The procedure call standard, AAPCS.
//!
//! Integers take r0 to r3, starting at an even one if they are aligned to 8 bytes. Floats and vectors take the
//! lowest free run of s0 to s15, so a float fills the gap that a double left. A variadic function has no float
//! registers, even for its named parameters and its result. A homogeneous aggregate takes one run of registers or
//! none. Each part of any other argument, such as a vector of more than 128 bits, is placed by itself.

use super::Arm32;
use super::registers::{PRESERVED_CORE, R0, S0};
use crate::backend::Abi;
use crate::ir::{CallConv, Passing, PassingFlags, Type};
use crate::machine::{
    Convention, Conventions, Part, Place, Preserved, Reg, Sequences, Units, Usage, Variadic,
};

pub const STACK_ALIGN: u32 = 8;

const CORE: Sequences = Sequences::new(&R0.run::<4>(1), &[]);
const CORE_AND_VFP: Sequences = Sequences::new(CORE.integers, &S0.run::<16>(1));
/// d8 to d15.
const PRESERVED_FLOATS: Units = 0xffff << 32;

const SWIFT_CONTEXT: Reg = Reg(10);

const AAPCS: Convention = Convention {
    arguments: CORE,
    results: CORE,
    swift: [Some(SWIFT_CONTEXT), Some(Reg(8)), None],
    preserved: Preserved::whole(PRESERVED_CORE | PRESERVED_FLOATS),
    stack_align: STACK_ALIGN,
    ..Convention::BASE
};

const AAPCS_VFP: Convention =
    Convention { arguments: CORE_AND_VFP, results: CORE_AND_VFP, variadic: Variadic::Other(&AAPCS), ..AAPCS };

fn haskell((ty, _): Part) -> &'static [Reg] {
    const S16: Reg = Reg(S0.0 + 16);
    match ty.bytes() {
        _ if ty.is_int() => const { &Reg(4).run::<8>(1) },
        4 => const { &S16.run::<8>(1) },
        8 => const { &S16.run::<4>(2) },
        _ => const { &S16.run::<2>(4) },
    }
}

pub static CONVENTIONS: Conventions = Conventions {
    c: &AAPCS_VFP,
    others: &[
        (CallConv::Fast, &AAPCS_VFP),
        (CallConv::ArmAapcsVfp, &AAPCS_VFP),
        (CallConv::ArmAapcs, &AAPCS),
        (CallConv::Swift, &AAPCS_VFP),
        (CallConv::SwiftTail, &AAPCS_VFP.with_tail_calls(0).destroying(SWIFT_CONTEXT.unit())),
        (CallConv::Tail, &AAPCS_VFP.with_tail_calls(0)),
        (CallConv::Ghc, &AAPCS.for_haskell(haskell)),
        (CallConv::PreserveMost, &AAPCS),
        (CallConv::PreserveAll, &AAPCS),
    ],
};

/// What is left for the next argument.
struct Cursor<'a> {
    registers: &'a Sequences,
    next_core: u32,
    /// A bit for each single float register.
    free_floats: u32,
    stack: Usage,
}

impl<'a> Cursor<'a> {
    fn new(registers: &'a Sequences) -> Self {
        Self {
            registers,
            next_core: 0,
            free_floats: (1 << registers.floats.len()) - 1,
            stack: Usage::default(),
        }
    }

    fn core_count(&self) -> u32 {
        self.registers.integers.len() as u32
    }

    /// The first of `count` consecutive registers of `width` units each. After a failure none is free.
    fn take_floats(&mut self, width: u32, count: u32) -> Option<Reg> {
        // No run of more than 16 is free.
        let run = (1 << (width * count).min(17)) - 1;
        let first = (0..16).step_by(width as usize).find(|first| self.free_floats >> first & run == run);
        self.free_floats &= first.map_or(0, |first| !(run << first));
        first.map(|first| self.registers.floats[first as usize])
    }

    fn align_core(&mut self, align: u32) {
        self.next_core = self.next_core.next_multiple_of(align / 4).min(self.core_count());
    }

    /// An aggregate is split between registers and stack only if nothing is on the stack yet.
    fn start_aggregate(&mut self, words: u32, align: u32) {
        self.align_core(align);
        if self.stack.stack_bytes != 0 && self.next_core + words > self.core_count() {
            self.next_core = self.core_count();
        }
    }

    #[inline]
    fn word(&mut self, align: u32) -> Place {
        if align > 4 {
            self.align_core(align);
        }
        if self.next_core == self.core_count() {
            return Place::Stack(self.stack.take_stack(4, align));
        }
        self.next_core += 1;
        Place::Reg(self.registers.integers[self.next_core as usize - 1])
    }

    /// Bytes in as many core registers as are left, and the rest on the stack.
    fn words(&mut self, words: u32, align: u32) -> Place {
        self.align_core(align);
        let (first, count) = (self.next_core, words.min(self.core_count() - self.next_core));
        self.next_core += count;
        if count == 0 {
            return Place::Stack(self.stack.take_stack(words.saturating_mul(4), align));
        }
        let rest = self.stack.take_stack((words - count).saturating_mul(4), 4);
        Place::Words { first: self.registers.integers[first as usize], count: count as u8, rest }
    }

    /// `core_align` is that of the vector whose first lane it is, which counts only in a variadic call.
    fn float(&mut self, ty: Type, core_align: u32) -> Place {
        let (words, align) = (ty.bytes() / 4, ty.bytes().min(STACK_ALIGN));
        if self.registers.floats.is_empty() {
            return self.words(words, align.max(core_align));
        }
        self.take_floats(words, 1)
            .map_or_else(|| Place::Stack(self.stack.take_stack(ty.bytes(), align)), Place::Reg)
    }

    fn homogeneous(&mut self, ty: Type, passing: Passing, places: &mut Vec<Place>) {
        let (width, count) = (ty.bytes() / 4, passing.size);
        if let Some(first) = self.take_floats(width, count) {
            return places.extend((0..count).map(|index| Place::Reg(Reg(first.0 + (index * width) as u8))));
        }
        let align = 1 << passing.stack_align.checked_sub(1).unwrap_or(passing.align_log2).min(3);
        let start = self.stack.take_stack(count * ty.bytes(), align.clamp(4, STACK_ALIGN));
        places.extend((0..count).map(|index| Place::Stack(start.saturating_add(index * ty.bytes()))));
    }

    fn result(&mut self, ty: Type) -> Place {
        if ty.is_int() { self.word(4) } else { self.float(ty, 4) }
    }
}

pub fn returns_in_registers(convention: &Convention, parts: &[Type]) -> bool {
    let mut cursor = Cursor::new(&convention.results);
    parts.iter().all(|&ty| {
        cursor.result(ty);
        cursor.stack.stack_bytes == 0
    })
}

impl Abi for Arm32 {
    fn place_arguments(&self, convention: &Convention, arguments: &[Part], places: &mut Vec<Place>) -> Usage {
        let mut cursor = Cursor::new(&convention.arguments);
        let (mut rest, mut taken) = (arguments, 0);
        while let Some(&(ty, passing)) = rest.first() {
            let chosen = convention.choose(&mut taken, (ty, passing), ty.bytes().div_ceil(4));
            if let Some(place) = chosen.or_else(|| convention.special_place(passing)) {
                places.push(place);
                rest = &rest[1..];
                continue;
            }
            let has = |flag| passing.flags.has(flag);
            let align = if has(PassingFlags::LOWEST) && passing.align_log2 > 2 { 8 } else { 4 };
            if has(PassingFlags::FIRST) && !cursor.registers.floats.is_empty() {
                let (whole, after) = rest.split_at(rest.len().min(passing.size as usize));
                // Without NEON, the parts of a vector are its lanes.
                let is_alike = |part: &Part| !part.0.is_int() && part.0.bytes() == ty.bytes();
                if has(PassingFlags::HOMOGENEOUS) && whole.iter().all(is_alike) {
                    cursor.homogeneous(ty, passing, places);
                    rest = after;
                    continue;
                }
                if has(PassingFlags::INTEGER_ARRAY | PassingFlags::HOMOGENEOUS)
                    && whole.iter().all(|part| part.0.is_int())
                {
                    cursor.start_aggregate(passing.size, align);
                }
            }
            places.push(if has(PassingFlags::BY_VALUE) {
                let (words, align) = (passing.size.div_ceil(4), 1 << passing.align_log2.max(2));
                cursor.start_aggregate(words, align);
                cursor.words(words, align)
            } else if ty.is_int() {
                cursor.word(align)
            } else {
                cursor.float(ty, align)
            });
            rest = &rest[1..];
        }
        Usage { integer_registers: cursor.next_core as u8, ..cursor.stack }
    }

    fn place_results(&self, convention: &Convention, parts: &[Part], places: &mut Vec<Place>) {
        let mut cursor = Cursor::new(&convention.results);
        places.extend(parts.iter().map(|&(ty, _)| cursor.result(ty)));
    }
}
