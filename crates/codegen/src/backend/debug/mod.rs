//! Finds where each variable of the source is, at each point of the emitted code.
//!
//! Two analyses answer that, and neither knows of the other or of the passes:
//!
//! - [`bindings`] finds which values a variable has. It works on the control flow of the input, and each machine
//!   instruction gets the answer for its position there.
//! - [`places`] finds which registers and slots hold a value, from the operands and moves that allocation has left.
//!
//! Both say only what holds on every path, so a variable may be unknown but is never wrong. [`terms`] turns a binding
//! into DWARF with holes for the places, and this file joins the three. A variable that lives in a stack slot needs
//! neither analysis.

mod bindings;
mod places;
mod terms;

use bindings::{Bindings, Period};
use places::Places;
use terms::Terms;

use super::regalloc::Allocation;
use crate::ir::debug::expression::Encoder;
use crate::ir::debug::{Fragment, FunctionDebug};
use crate::ir::{Function, Module, Op};
use crate::machine::{
    Class, Constraint, DescribedCall, Description, Formula, Formulas, Frame, Lodging, Mark, Mir, Place,
    Point, Reg, RegisterFile, Stay, Traits,
};
use crate::support::{Span, group_by_number, refill};

/// The steps that each analysis may take for each instruction and binding, beyond a fixed allowance. Past that, the
/// variables that it would have followed are unknown.
const WORK_PER_ITEM: usize = 512;
const FREE_WORK: usize = 1 << 20;
/// The same for the bytes of the formulas.
const BYTES_PER_ITEM: usize = 128;

/// A function that has been emitted.
pub struct Emitted<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
    pub debug: &'a FunctionDebug,
    pub mir: &'a Mir,
    pub allocation: &'a Allocation,
    pub frame: &'a Frame,
    pub marks: &'a [(u32, Mark)],
    pub parameter_places: &'a [Place],
    pub registers: &'static RegisterFile,
    pub dwarf_register: &'a dyn Fn(Reg, Class) -> Option<u16>,
}

impl Emitted<'_> {
    fn end(&self) -> Point {
        Point::at(self.marks.len().max(2) - 1)
    }

    fn items(&self) -> usize {
        self.marks.len() + self.debug.bindings.len()
    }

    fn budget(&self) -> usize {
        FREE_WORK + WORK_PER_ITEM * self.items()
    }

    #[inline]
    fn encoder<'b>(&self, formulas: &'b mut Formulas) -> Encoder<'b> {
        Encoder { bytes: &mut formulas.bytes, word_bits: self.module.types.pointer().bits() }
    }

    /// The DWARF number of a register that holds addresses.
    fn base_register(&self, reg: Reg) -> Option<u16> {
        (self.dwarf_register)(reg, Class(0))
    }
}

/// Where a fragment of a variable is for a while.
#[derive(Clone, Copy)]
struct Segment {
    stay: Stay,
    fragment: Fragment,
}

#[derive(Default)]
pub struct Describer {
    bindings: Bindings,
    places: Places,
    terms: Terms,
    periods: Vec<Period>,
    /// For each variable, a span of `periods`.
    of_variable: Vec<Span>,
    /// For each call, its arguments as spans of `arguments`, each of which is a DWARF register and a term.
    calls: Vec<DescribedCall>,
    arguments: Vec<(u16, u32)>,
    /// Of one variable.
    segments: Vec<Segment>,
    fragments: Formulas,
    current: Vec<Segment>,
}

impl Describer {
    /// Decides whether emission must leave marks.
    pub fn prepare(&mut self, function: &mut Function) {
        let Some(mut debug) = function.debug.take() else { return };
        let has_positions = self.bindings.classify(&debug);
        let is_slot = |value| function[function.resolve(value)].op == Op::Slot;
        debug.has_moving_variables = has_positions
            || debug.describes_calls && !function.calls.is_empty()
            || debug.bindings.iter().any(|binding| debug.value(binding).is_some_and(|value| !is_slot(value)));
        function.debug = Some(debug);
    }

    pub fn run(&mut self, emitted: &Emitted, out: &mut Description) {
        out.stays.clear();
        out.calls.clear();
        out.arguments.clear();
        out.formulas.clear();
        refill(&mut out.variables, emitted.debug.variables.len(), Lodging::Unknown);

        self.bindings.run(emitted);
        let variable = |period: &Period| emitted.debug.bindings[period.binding as usize].variable as usize;
        group_by_number(
            &self.bindings.periods,
            out.variables.len(),
            variable,
            &mut self.periods,
            &mut self.of_variable,
        );
        self.places.reset(emitted);
        self.terms.reset(emitted);
        for period in &self.periods {
            self.terms.compile(emitted, period, &mut self.places);
        }
        self.find_calls(emitted);
        self.places.run(emitted);
        for variable in 0..out.variables.len() {
            if out.formulas.bytes.len() < FREE_WORK + BYTES_PER_ITEM * emitted.items() {
                out.variables[variable] = self.describe(emitted, variable, out);
            }
        }
        self.describe_calls(emitted, out);
    }

    fn describe(&mut self, emitted: &Emitted, variable: usize, out: &mut Description) -> Lodging {
        self.segments.clear();
        self.fragments.clear();
        for period in &self.periods[self.of_variable[variable].range()] {
            for term in self.terms.of_binding(period.binding) {
                let mut from = period.from;
                while from < period.to && self.fragments.bytes.len() < FREE_WORK {
                    let (formula, until) =
                        self.terms.write(emitted, term, &self.places, from, &mut self.fragments);
                    let to = until.min(period.to);
                    self.segments.extend(formula.map(|formula| Segment {
                        stay: Stay { from, to, formula },
                        fragment: term.fragment,
                    }));
                    from = to;
                }
            }
        }
        let first = out.stays.len();
        if self.segments.iter().all(|segment| segment.fragment == Fragment::WHOLE) {
            for &Segment { stay, .. } in &self.segments {
                let begun = out.formulas.begin();
                out.formulas.copy(&self.fragments, stay.formula);
                add_stay(out, first, Stay { formula: out.formulas.end(begun), ..stay });
            }
        } else {
            self.join_fragments(emitted, out);
        }
        let (from, to) = self.bindings.extent(emitted, emitted.debug.variables[variable].scope);
        match out.stays[first..] {
            [] => Lodging::Unknown,
            [only] if only.from <= from && to <= only.to => {
                out.stays.pop();
                Lodging::Fixed(only.formula)
            }
            _ => Lodging::Changing(Span::new(first, out.stays.len())),
        }
    }

    /// Adds a stay for each stretch in which no segment starts or ends.
    fn join_fragments(&mut self, emitted: &Emitted, out: &mut Description) {
        const MAX_PIECES: usize = 64;
        self.segments.sort_unstable_by_key(|segment| (segment.stay.from, segment.fragment.offset));
        self.current.clear();
        let (first, mut from, mut waiting) = (out.stays.len(), Point::START, &self.segments[..]);
        let limit = out.formulas.bytes.len() + FREE_WORK;
        while from != Point::NEVER && out.formulas.bytes.len() < limit {
            self.current.retain(|segment| from < segment.stay.to);
            while let [segment, rest @ ..] = waiting
                && segment.stay.from <= from
            {
                if self.current.len() < MAX_PIECES {
                    let at =
                        self.current.partition_point(|other| other.fragment.offset < segment.fragment.offset);
                    self.current.insert(at, *segment);
                }
                waiting = rest;
            }
            let next = waiting.first().map_or(Point::NEVER, |segment| segment.stay.from);
            let to = self.current.iter().fold(next, |to, segment| to.min(segment.stay.to));
            let (begun, mut reached) = (out.formulas.begin(), 0);
            for &Segment { stay, fragment } in &self.current {
                if fragment.offset > reached {
                    emitted.encoder(&mut out.formulas).piece(fragment.offset - reached);
                }
                out.formulas.copy(&self.fragments, stay.formula);
                if fragment != Fragment::WHOLE {
                    emitted.encoder(&mut out.formulas).piece(fragment.end - fragment.offset);
                    reached = fragment.end;
                }
            }
            if !self.current.is_empty() {
                add_stay(
                    out,
                    first,
                    Stay { from, to, formula: Formula { pieces: reached, ..out.formulas.end(begun) } },
                );
            }
            from = to;
        }
    }

    /// Lists the calls, with the arguments that may still be known once the callee runs.
    fn find_calls(&mut self, emitted: &Emitted) {
        let Emitted { function, mir, .. } = emitted;
        self.calls.clear();
        self.arguments.clear();
        for (mark, &(_, what)) in (0..).zip(emitted.marks).filter(|_| emitted.debug.describes_calls) {
            let Mark::Inst { index, .. } = what else { continue };
            let inst = &mir.insts[index as usize];
            if !inst.traits.has(Traits::CALL | Traits::RETURNS) || function[inst.source].op != Op::Call {
                continue;
            }
            let callee = &function[function.list(&function[inst.source])[0]];
            let callee = (callee.op == Op::Global && callee.bits() == 0).then(|| callee.symbol());
            let (callee, first) =
                (callee.filter(|symbol| symbol.as_helper().is_none()), self.arguments.len());
            for operand in mir
                .operands(inst)
                .iter()
                .filter(|it| callee.is_some() && it.constraint == Constraint::ReadFixed)
            {
                let register = (emitted.dwarf_register)(operand.reg, mir.values[operand.value.index()].class);
                self.arguments.extend(register.zip(self.terms.compile_argument(
                    emitted,
                    operand.value,
                    &mut self.places,
                )));
            }
            let arguments = Span::new(first, self.arguments.len());
            self.calls.push(DescribedCall {
                mark,
                callee,
                is_tail: inst.traits.has(Traits::RETURNS),
                arguments,
            });
        }
    }

    fn describe_calls(&self, emitted: &Emitted, out: &mut Description) {
        for call in &self.calls {
            let (first, during) = (out.arguments.len(), Point::inside(call.mark as usize));
            for &(register, term) in &self.arguments[call.arguments.range()] {
                let (formula, _) =
                    self.terms.write(emitted, self.terms.get(term), &self.places, during, &mut out.formulas);
                out.arguments.extend(formula.map(|formula| (register, formula)));
            }
            let arguments = Span::new(first, out.arguments.len());
            out.calls.extend(
                (call.is_tail || !arguments.is_empty()).then_some(DescribedCall { arguments, ..*call }),
            );
        }
    }
}

/// Appends to the stays from `first` on. The formula of `stay` is the last.
#[inline]
fn add_stay(out: &mut Description, first: usize, stay: Stay) {
    match out.stays[first..].last_mut() {
        Some(last) if last.to == stay.from && out.formulas.are_equal(last.formula, stay.formula) => {
            last.to = stay.to;
            out.formulas.discard(stay.formula);
        }
        _ => out.stays.push(stay),
    }
}
