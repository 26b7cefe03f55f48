//! Where arguments and results travel: the System V conventions, and `fastcc` as LLVM has it.

use super::X86;
use super::features::Features;
use super::registers::{AX, BP, BX, CX, DI, DX, R8, R9, R10, R12, R13, R14, R15, SI, set, xmm};
use crate::backend::Abi;
use crate::ir::{CallConv, Passing, PassingFlags, Type};
use crate::machine::{Convention, Conventions, Part, Place, Preserved, Reg, Sequences, Usage};

pub const INTEGER_RESULTS: [Reg; 3] = [AX, DX, CX];
const XMM_2: &[Reg] = &xmm(0).run::<2>(1);
const XMM_3: &[Reg] = &xmm(0).run::<3>(1);
const XMM_4: &[Reg] = &xmm(0).run::<4>(1);

pub const SYSTEM_V_64: Convention = Convention {
    arguments: Sequences::new(&[DI, SI, DX, CX, R8, R9], &xmm(0).run::<8>(1)),
    results: Sequences { integers: &INTEGER_RESULTS, floats: XMM_2, vectors: XMM_4 },
    returned_address: Some(AX),
    nest: Some(R10),
    preserved: Preserved::whole(set(&[BX, BP, R12, R13, R14, R15])),
    slot_bytes: 8,
    red_zone: 128,
    ..Convention::BASE
};

const VARIADIC_32: Convention = Convention {
    results: Sequences { integers: &INTEGER_RESULTS, floats: &[], vectors: XMM_4 },
    returned_address: Some(AX),
    nest: Some(CX),
    preserved: Preserved::whole(set(&[SI, DI, BX, BP])),
    pops_struct_return: true,
    double_align: 4,
    ..Convention::BASE
};

const SYSTEM_V_32: Convention = Convention {
    arguments: Sequences { vectors: XMM_3, ..Sequences::NONE },
    in_register: Some(Sequences::new(&[AX, DX, CX], XMM_3)),
    variadic: Some(&VARIADIC_32),
    ..VARIADIC_32
};

const FAST_VARIADIC_32: Convention = Convention {
    arguments: Sequences::new(&[CX, DX], &[]),
    results: Sequences { floats: XMM_3, ..VARIADIC_32.results },
    nest: Some(AX),
    pops_struct_return: false,
    double_align: 8,
    ..VARIADIC_32
};

const FAST_32: Convention = Convention {
    arguments: Sequences::new(&[CX, DX], XMM_3),
    variadic: Some(&FAST_VARIADIC_32),
    ..FAST_VARIADIC_32
};

pub static CONVENTIONS_64: Conventions = Conventions {
    c: &SYSTEM_V_64,
    others: &[
        (CallConv::Fast, &SYSTEM_V_64),
        (CallConv::X86_64SysV, &SYSTEM_V_64),
        #[cfg(test)]
        (CallConv::PreserveMost, &super::tests::PRESERVE_MOST),
        #[cfg(test)]
        (CallConv::PreserveNone, &super::tests::PRESERVE_NONE),
    ],
};

pub static CONVENTIONS_32: Conventions =
    Conventions { c: &SYSTEM_V_32, others: &[(CallConv::Fast, &FAST_32)] };

/// Whether this part starts an i128 or fp128, which stays in one piece and is aligned on the stack.
fn starts_128_bits(ty: Type, passing: Passing) -> bool {
    let flags = passing.flags;
    flags.has(PassingFlags::LOWEST)
        && !flags.has(PassingFlags::MEMBER | PassingFlags::UNEVEN)
        && ty.is_int()
        && passing.size * ty.bits() == 128
        && passing.align_log2 == 4
}

impl X86 {
    /// Whether an argument of this type may take a register at all.
    #[inline]
    fn passes_in_register(&self, ty: Type, asks_register: bool) -> bool {
        match ty {
            _ if ty.is_int() => true,
            _ if self.is_64 => ty != Type::F80 && self.has(Features::SSE),
            Type::F32 | Type::F64 => self.has(Features::SSE2),
            _ => ty.is_vector() || (ty == Type::F16 && asks_register),
        }
    }

    /// The place of each part of a result, if there is one left for it. A slot stands for the x87 stack.
    pub(super) fn result_places(
        &self,
        convention: &Convention,
        parts: impl Iterator<Item = Part>,
    ) -> impl Iterator<Item = Option<Place>> {
        const X87_RESULTS: usize = 2;
        let (mut usage, mut on_x87, results) = (Usage::default(), 0, &convention.results);
        parts.map(move |(ty, passing)| {
            let floats = match ty {
                _ if ty.is_int() => return usage.take_register(results, ty),
                Type::F80 => &[],
                Type::F32 | Type::F64 if self.is_64 => results.floats,
                Type::F32 | Type::F64 if self.has(Features::SSE2) && !results.floats.is_empty() => {
                    results.floats
                }
                Type::F32 | Type::F64
                    if self.has(Features::SSE2) && passing.flags.has(PassingFlags::IN_REGISTER) =>
                {
                    XMM_3
                }
                Type::F32 | Type::F64 if !self.has(Features::X87) => {
                    let (start, count) = (usage.integer_registers, ty.bytes() as u8 / 4);
                    usage.integer_registers = start.saturating_add(count);
                    let registers = INTEGER_RESULTS.get(start.into()..usage.integer_registers.into())?;
                    return Some(Place::Words { first: registers[0], count, rest: 0 });
                }
                Type::F32 | Type::F64 => &[],
                Type::F128 => return usage.take_register(&Sequences::new(&[], XMM_2), ty),
                _ => return usage.take_register(&Sequences::new(&[], results.vectors), ty),
            };
            usage.take_register(&Sequences::new(&[], floats), ty).or_else(|| {
                on_x87 += 1;
                (on_x87 <= X87_RESULTS && self.has(Features::X87)).then_some(Place::Slot)
            })
        })
    }
}

impl Abi for X86 {
    #[inline]
    fn place_arguments(&self, convention: &Convention, arguments: &[Part], places: &mut Vec<Place>) -> Usage {
        let mut usage = Usage::default();
        // Most calls have nothing but these.
        let unusual = PassingFlags::BY_VALUE
            | PassingFlags::NEST
            | PassingFlags::STRUCT_RETURN
            | PassingFlags::IN_REGISTER
            | PassingFlags::LOWEST;
        let is_ordinary = |&&(ty, passing): &&Part| ty.is_int() && !passing.flags.has(unusual);
        for (_, &reg) in arguments.iter().take_while(is_ordinary).zip(convention.arguments.integers) {
            places.push(Place::Reg(reg));
            usage.integer_registers += 1;
        }
        let mut rest_on_stack = false;
        for &(ty, passing) in &arguments[usize::from(usage.integer_registers)..] {
            let (is_wide, follows_on_stack) = (starts_128_bits(ty, passing), rest_on_stack);
            let is_last_pair = usize::from(usage.integer_registers) + 2 > convention.arguments.integers.len();
            rest_on_stack = self.is_64 && is_wide && is_last_pair;
            let asks_register = passing.flags.has(PassingFlags::IN_REGISTER);
            let registers = match &convention.in_register {
                _ if rest_on_stack || follows_on_stack || !self.passes_in_register(ty, asks_register) => {
                    &Sequences::NONE
                }
                Some(registers) if asks_register => registers,
                _ => &convention.arguments,
            };
            let place = convention.place(&mut usage, registers, (ty, passing), |natural| match ty {
                _ if is_wide => 16,
                Type::F80 | Type::F128 if !self.is_64 => 4,
                _ => natural,
            });
            // `nest` and the third `inreg` word both ask for ecx. As in LLVM, the later goes on the stack.
            let is_taken = place == Place::Reg(CX) && places.contains(&place);
            places.push(if is_taken { Place::Stack(usage.take_stack(4, 4)) } else { place });
        }
        usage
    }

    fn place_results(&self, convention: &Convention, parts: &[Part], places: &mut Vec<Place>) {
        places.extend(self.result_places(convention, parts.iter().copied()).flatten());
    }

    fn word_register(first: Reg, index: u32) -> Reg {
        INTEGER_RESULTS[INTEGER_RESULTS.iter().take_while(|&&reg| reg != first).count() + index as usize]
    }
}
