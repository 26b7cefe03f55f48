//! Calling conventions as data: where arguments and results go, and what a call preserves.

use super::{Reg, Units};
use crate::ir::{
    CallConv, CallFlags, CallSite, Function, FunctionFlags, FunctionHeader, Passing, PassingFlags, Type,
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
    pub results: Sequences,
    /// What arguments marked `inreg` take instead.
    pub in_register: Option<Sequences>,
    /// The register of an `sret` argument, unless that is placed like any other.
    pub struct_return: Option<Reg>,
    /// Where the callee hands that address back.
    pub returned_address: Option<Reg>,
    /// The register of a `nest` argument, unless that is placed like any other.
    pub nest: Option<Reg>,
    pub preserved: Preserved,
    /// The callee takes a leading `sret` argument off the stack. The caller takes off all others.
    pub pops_struct_return: bool,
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
    /// The convention of variadic functions, if that is another.
    pub variadic: Option<&'static Convention>,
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
    /// A result that the call or return instruction itself moves to or from the value's stack slot. It is
    /// an operand whose register is `Reg::NONE`.
    Slot,
}

/// What a list of arguments takes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub stack_bytes: u32,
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
        let mut names = function.calls.iter().map(|site| site.convention).chain([header.convention]);
        match names.find(|&name| self.row(name).is_none()) {
            Some(name) => bail!(Unsupported, "the calling convention `{}`", name.name()),
            None => Ok(()),
        }
    }

    #[inline]
    fn get(&self, name: CallConv, is_variadic: bool) -> &'static Convention {
        let row = self.row(name).expect("the function's conventions are checked");
        if is_variadic { row.variadic.unwrap_or(row) } else { row }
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
        results: Sequences::NONE,
        in_register: None,
        struct_return: None,
        returned_address: None,
        nest: None,
        preserved: Preserved::whole(0),
        pops_struct_return: false,
        slot_bytes: 4,
        double_align: 8,
        home_bytes: 0,
        stack_align: 16,
        red_zone: 0,
        variadic: None,
    };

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
        let special =
            |flag, register: Option<Reg>| register.filter(|_| passing.flags.has(flag)).map(Place::Reg);
        let (bytes, natural) = if passing.flags.has(PassingFlags::BY_VALUE) {
            (passing.size.max(1), 1 << passing.align_log2)
        } else if let Some(place) = special(PassingFlags::STRUCT_RETURN, self.struct_return)
            .or_else(|| special(PassingFlags::NEST, self.nest))
            .or_else(|| usage.take_register(registers, ty))
        {
            return place;
        } else {
            (ty.bytes(), if ty == Type::F64 { self.double_align } else { ty.bytes().next_power_of_two() })
        };
        let offset = usage.take_stack(bytes, align(natural).max(self.slot_bytes));
        usage.take_stack(0, self.slot_bytes);
        Place::Stack(offset)
    }

    /// The bytes that a callee with this first argument takes off the stack.
    pub fn popped_bytes(&self, first: Option<&Passing>) -> u8 {
        let has = |flag| first.is_some_and(|first| first.flags.has(flag));
        let pops =
            self.pops_struct_return && has(PassingFlags::STRUCT_RETURN) && !has(PassingFlags::IN_REGISTER);
        if pops { self.slot_bytes as u8 } else { 0 }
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
