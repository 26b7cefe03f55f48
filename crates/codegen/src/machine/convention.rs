//! Calling conventions as data: where arguments and results go, and what a call preserves.

use super::{Reg, Units};
use crate::ir::{
    CallConv, CallFlags, CallSite, Function, FunctionFlags, FunctionHeader, Passing, PassingFlags, SwiftRole,
    Type,
};
use crate::support::{Result, bail};

/// The conventions that a target has.
pub struct Conventions {
    /// Also that of runtime helpers.
    pub c: &'static Convention,
    pub others: &'static [(CallConv, &'static Convention)],
}

/// One calling convention on one machine.
#[derive(Clone, Copy, Debug)]
pub struct Convention {
    pub arguments: Sequences,
    pub order: Order,
    /// The registers that an argument tries before all else, even if it has a special role. It takes the first that is free.
    pub choices: Option<fn(Part) -> &'static [Reg]>,
    /// An argument that finds no register is refused.
    pub only_registers: bool,
    pub results: Sequences,
    /// What arguments marked `inreg` take instead.
    pub in_register: Option<Sequences>,
    /// The register of an `sret` argument, unless that is placed like any other.
    pub struct_return: Option<Reg>,
    /// Where the callee hands that address back.
    pub returned_address: Option<Reg>,
    /// The register of a `nest` argument, unless that is placed like any other.
    pub nest: Option<Reg>,
    /// The same for each [`SwiftRole`].
    pub swift: [Option<Reg>; 3],
    pub preserved: Preserved,
    pub popping: Popping,
    /// Between two functions that have it, a `tail` call in tail position is always a jump.
    pub guarantees_tail_calls: bool,
    /// Calls avoid the PLT, which needs or destroys a register that this convention passes or preserves.
    pub avoids_plt: bool,
    /// The least size and alignment of a stack argument.
    pub slot_bytes: u32,
    /// The alignment of a double among the stack arguments.
    pub double_align: u32,
    /// The first bytes of the stack arguments, which the caller reserves for those that travel in registers.
    pub home_bytes: u32,
    /// The alignment of the stack pointer at calls. A target's conventions agree on it.
    pub stack_align: u32,
    /// How many bytes below the stack pointer a function without calls may use.
    pub red_zone: u32,
    pub variadic: Variadic,
    /// Whether an argument that is a vector of more than 128 bits may take a register.
    pub passes_wide_vectors: bool,
    /// Whether a narrow argument in a register is sure to be extended as its attribute says.
    pub callers_extend: bool,
}

/// How arguments share out the registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Each bank is counted by itself.
    ByBank,
    /// Argument number N takes register N of its bank, or else word N of the stack. What a word cannot hold goes by
    /// reference. A `va_list` is a pointer.
    ByPosition,
    /// Scalar floats of up to a word count as integers. A `va_list` is a pointer.
    AsIntegers,
    /// Each bank is counted by itself, and an argument on the stack takes only its own size. All variadic ones are
    /// there, in whole words, and short floats among them as doubles. A `va_list` is a pointer.
    Packed,
}

/// What the callee takes off the stack. The caller takes off the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Popping {
    Nothing,
    /// A leading `sret` argument.
    StructReturn,
    Arguments,
    /// The arguments, padded so that they and a return address of this size keep the stack aligned. So a tail call
    /// may pass more or fewer than its caller got.
    Aligned {
        return_address: u8,
    },
}

/// The convention of variadic functions.
#[derive(Clone, Copy, Debug)]
pub enum Variadic {
    Same,
    Other(&'static Convention),
    Refused,
}

/// Registers in the order in which values take them. Floats and vectors share one count.
#[derive(Clone, Copy, Debug)]
pub struct Sequences {
    pub integers: &'static [Reg],
    pub floats: &'static [Reg],
    pub vectors: &'static [Reg],
}

/// The registers that a call leaves as they were, except for those of its results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Preserved {
    pub units: Units,
    /// The widest value that survives in them.
    pub bytes: u8,
}

/// An argument or result of a register type, or one piece of a larger one.
pub type Part = (Type, Passing);

/// Where an argument or result travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// A register of the value's own class.
    Reg(Reg),
    /// At this offset among the stack arguments. For a `BY_VALUE` argument, its bytes are there.
    Stack(u32),
    /// The first bytes of a float, a vector or a `BY_VALUE` argument are in `count` integer registers from
    /// `first` on, a word each. Any others are among the stack arguments, from offset `rest`.
    Words { first: Reg, count: u8, rest: u32 },
    /// The address of a copy that the caller makes is in `reg` or, if that is `Reg::NONE`, at `offset` among the stack
    /// arguments.
    Reference { reg: Reg, offset: u32 },
    /// The word that the argument points to goes to the callee in this register, and comes back in it.
    InOut(Reg),
    /// A result that the call or return instruction itself moves to or from the value's stack slot. It is
    /// an operand whose register is `Reg::NONE`.
    Slot,
}

/// What a list of arguments takes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub stack_bytes: u32,
    /// How many of those the callee takes off the stack.
    pub popped: u32,
    pub integer_registers: u8,
    pub float_registers: u8,
}

impl Conventions {
    pub fn row(&self, name: CallConv) -> Option<&'static Convention> {
        if name == CallConv::C {
            Some(self.c)
        } else {
            self.others.iter().find(|row| row.0 == name).map(|row| row.1)
        }
    }

    /// Refuses a function that has or calls a convention without a row. Later steps rely on that.
    pub fn check(&self, header: &FunctionHeader, function: &Function) -> Result<()> {
        let sites = function.calls.iter().map(|site| (site.convention, site.flags.has(CallFlags::VARIADIC)));
        let own = (header.convention, header.flags.has(FunctionFlags::VARIADIC));
        for (name, is_variadic) in sites.chain([own]).filter(|&(name, _)| name != CallConv::C) {
            match self.row(name).map(|row| row.variadic) {
                None => bail!(Unsupported, "the calling convention `{}`", name.name()),
                Some(Variadic::Refused) if is_variadic => {
                    bail!(Unsupported, "variadic arguments in the calling convention `{}`", name.name())
                }
                _ => {}
            }
        }
        Ok(())
    }

    #[inline]
    fn get(&self, name: CallConv, is_variadic: bool) -> &'static Convention {
        let row = self.row(name).expect("the function's conventions are checked");
        match row.variadic {
            Variadic::Other(other) if is_variadic => other,
            _ => row,
        }
    }

    #[inline]
    pub fn of_call(&self, site: &CallSite) -> &'static Convention {
        self.get(site.convention, site.flags.has(CallFlags::VARIADIC))
    }

    pub fn of_function(&self, header: &FunctionHeader) -> &'static Convention {
        self.get(header.convention, header.flags.has(FunctionFlags::VARIADIC))
    }
}

impl Convention {
    /// What a row starts from: all is on the stack, in slots of 4 bytes, and nothing is preserved.
    pub const BASE: Self = Self {
        arguments: Sequences::NONE,
        order: Order::ByBank,
        choices: None,
        only_registers: false,
        results: Sequences::NONE,
        in_register: None,
        struct_return: None,
        returned_address: None,
        nest: None,
        swift: [None; 3],
        preserved: Preserved::whole(0),
        popping: Popping::Nothing,
        guarantees_tail_calls: false,
        avoids_plt: false,
        slot_bytes: 4,
        double_align: 8,
        home_bytes: 0,
        stack_align: 16,
        red_zone: 0,
        variadic: Variadic::Same,
        passes_wide_vectors: true,
        callers_extend: true,
    };

    /// The same for the arguments of a variadic function, which saves only 128 bits of each register.
    pub fn for_variadic_arguments(&self) -> Self {
        Self { passes_wide_vectors: false, ..*self }
    }

    /// The same with guaranteed tail calls, as `tailcc` has them.
    pub const fn with_tail_calls(self, return_address: u8) -> Self {
        let popping = Popping::Aligned { return_address };
        Self { popping, guarantees_tail_calls: true, variadic: Variadic::Refused, ..self }
    }

    /// The same for GHC, which keeps its own state in the registers of `choices` and never returns.
    pub const fn for_haskell(self, choices: fn(Part) -> &'static [Reg]) -> Self {
        let Self { results, slot_bytes, stack_align, red_zone, .. } = self;
        Self {
            choices: Some(choices),
            only_registers: true,
            guarantees_tail_calls: true,
            variadic: Variadic::Refused,
            results,
            slot_bytes,
            stack_align,
            red_zone,
            ..Self::BASE
        }
    }

    /// The same without `units` among the preserved ones.
    pub const fn destroying(self, units: Units) -> Self {
        Self { preserved: Preserved { units: self.preserved.units & !units, ..self.preserved }, ..self }
    }

    /// The first of the `choices` for `part` that is not `taken` yet. Its register covers `width` units.
    #[inline]
    pub fn choose(&self, taken: &mut Units, part: Part, width: u32) -> Option<Place> {
        let units = |reg: Reg| ((1 << width) - 1) << reg.index();
        let reg = self.choices?(part).iter().copied().find(|&reg| units(reg) & *taken == 0)?;
        *taken |= units(reg);
        let is_copied = part.1.flags.has(PassingFlags::BY_VALUE);
        Some(if is_copied { Place::Reference { reg, offset: 0 } } else { Place::Reg(reg) })
    }

    /// The register that an argument has for its role.
    #[inline]
    pub fn special_place(&self, passing: Passing) -> Option<Place> {
        let has = |flag| passing.flags.has(flag);
        if !has(PassingFlags::STRUCT_RETURN | PassingFlags::NEST | PassingFlags::SWIFT) {
            None
        } else if has(PassingFlags::SWIFT) {
            let reg = self.swift[passing.size as usize]?;
            Some(if passing.is_swift(SwiftRole::Error) { Place::InOut(reg) } else { Place::Reg(reg) })
        } else {
            if has(PassingFlags::NEST) { self.nest } else { self.struct_return }.map(Place::Reg)
        }
    }

    /// One step of the usual walk: an argument takes its special register, or the next of `registers`, or else
    /// stack at `align`, of which it is told the natural alignment.
    #[inline]
    pub fn place(
        &self,
        usage: &mut Usage,
        registers: &Sequences,
        (ty, passing): Part,
        align: impl FnOnce(u32) -> u32,
    ) -> Place {
        let (bytes, natural) = if passing.flags.has(PassingFlags::BY_VALUE) {
            (passing.size.max(1), 1 << passing.align_log2)
        } else if let Some(place) = self.special_place(passing).or_else(|| usage.take_register(registers, ty))
        {
            return place;
        } else {
            (ty.bytes(), if ty == Type::F64 { self.double_align } else { ty.bytes().next_power_of_two() })
        };
        let offset = usage.take_stack(bytes, align(natural).max(self.slot_bytes));
        usage.take_stack(0, self.slot_bytes);
        Place::Stack(offset)
    }

    /// Completes the `usage` of `arguments` with what the callee pops.
    #[inline]
    pub fn settle(&self, usage: Usage, arguments: &[Part]) -> Usage {
        let popped = match self.popping {
            Popping::Nothing => return usage,
            Popping::StructReturn => {
                let has = |flag| arguments.first().is_some_and(|first| first.1.flags.has(flag));
                self.slot_bytes
                    * u32::from(has(PassingFlags::STRUCT_RETURN) && !has(PassingFlags::IN_REGISTER))
            }
            Popping::Arguments => usage.stack_bytes,
            Popping::Aligned { return_address } => {
                let below = u32::from(return_address);
                (usage.stack_bytes + below).next_multiple_of(self.stack_align) - below
            }
        };
        Usage { stack_bytes: usage.stack_bytes.max(popped), popped, ..usage }
    }

    /// Whether a stack argument of one or two bytes has no more room than that. LLVM packs only those that were just
    /// that before legalization.
    #[inline]
    pub fn packs(&self, passing: Passing) -> bool {
        self.order == Order::Packed && passing.size == 0 && !passing.flags.has(PassingFlags::VARIADIC)
    }

    pub fn resizes_arguments(&self) -> bool {
        matches!(self.popping, Popping::Aligned { .. })
    }

    /// Whether each part of a result gets a register.
    pub fn has_registers_for(&self, parts: &[Type]) -> bool {
        let mut usage = Usage::default();
        parts.iter().all(|&ty| usage.take_register(&self.results, ty).is_some())
    }
}

impl Sequences {
    pub const NONE: Self = Self::new(&[], &[]);

    /// Vectors take the registers of floats.
    pub const fn new(integers: &'static [Reg], floats: &'static [Reg]) -> Self {
        Self { integers, floats, vectors: floats }
    }
}

impl Preserved {
    pub const fn whole(units: Units) -> Self {
        Self { units, bytes: u8::MAX }
    }

    /// The units in which a value of this size survives.
    #[inline]
    pub fn keeping(self, bytes: u8) -> Units {
        if bytes <= self.bytes { self.units } else { 0 }
    }
}

impl Place {
    /// The first register that it names.
    pub fn register(self) -> Option<Reg> {
        match self {
            Self::Reg(reg) | Self::InOut(reg) | Self::Words { first: reg, .. } => Some(reg),
            Self::Reference { reg, .. } => (reg != Reg::NONE).then_some(reg),
            Self::Stack(_) | Self::Slot => None,
        }
    }
}

impl Usage {
    #[inline]
    pub fn take_register(&mut self, registers: &Sequences, ty: Type) -> Option<Place> {
        let (sequence, used) = match ty {
            _ if ty.is_int() => (registers.integers, &mut self.integer_registers),
            _ if ty.is_vector() => (registers.vectors, &mut self.float_registers),
            _ => (registers.floats, &mut self.float_registers),
        };
        sequence.get(usize::from(*used)).map(|&reg| Place::Reg(reg)).inspect(|_| *used += 1)
    }

    /// Returns the offset. The total stops growing far above the limit on frames.
    pub fn take_stack(&mut self, bytes: u32, align: u32) -> u32 {
        let offset = self.stack_bytes.next_multiple_of(align);
        self.stack_bytes = offset.saturating_add(bytes).min(i32::MAX as u32);
        offset
    }
}
