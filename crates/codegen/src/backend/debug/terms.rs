//! Turns a binding into DWARF expressions with holes for the places of its values.
//!
//! A value that legalization has split gives a term for each part. One that no instruction computes, because it
//! was folded into its users or has none, is computed by the expression instead.

use gimli::constants as dw;

use super::Emitted;
use super::bindings::Period;
use super::places::{INCOMING, Places};
use crate::ir::debug::expression::{self, ARGUMENT, DEREFERENCE, Encoder, STACK_VALUE};
use crate::ir::debug::{Binding, BindingKind, DebugOperand, Fragment};
use crate::ir::{Definition, Inst, IntCond, Op, SymbolId, Value};
use crate::machine::{Bank, Class, Formula, Formulas, Frame, Point, Reg, ValueFlags};
use crate::support::{Leb128, Span, refill};

const MAX_PARTS: usize = 16;
/// How many instructions deep an expression may stand in for the code.
const MAX_DEPTH: u32 = 3;

/// The place of a value, or else what pushes that value.
#[derive(Clone, Copy)]
struct Hole {
    /// The part of the term that precedes it.
    before: Formula,
    tracked: u32,
    bits: u32,
    /// Whether it is extended with its sign or without, if at all.
    sign: Option<bool>,
}

#[derive(Clone, Copy)]
pub struct Term {
    pub fragment: Fragment,
    /// A span of `Terms::holes`.
    holes: Span,
    rest: Formula,
    /// It is only the place of its one hole.
    is_place: bool,
}

#[derive(Default)]
pub struct Terms {
    terms: Vec<Term>,
    /// For each binding, a span of `terms` once it is compiled.
    of_binding: Vec<Option<Span>>,
    holes: Vec<Hole>,
    text: Formulas,
}

struct Compiler<'a> {
    emitted: &'a Emitted<'a>,
    terms: &'a mut Terms,
    places: &'a mut Places,
    /// The text since the last hole.
    open: Formula,
    first_hole: usize,
    /// For about how many instructions the term is needed. Without any, it uses only values that are followed anyway.
    weight: u32,
}

impl Terms {
    pub fn reset(&mut self, emitted: &Emitted) {
        self.terms.clear();
        self.holes.clear();
        self.text.clear();
        refill(&mut self.of_binding, emitted.debug.bindings.len(), None);
    }

    pub fn get(&self, term: u32) -> &Term {
        &self.terms[term as usize]
    }

    #[inline]
    pub fn of_binding(&self, binding: u32) -> &[Term] {
        &self.terms[self.of_binding[binding as usize].unwrap_or_default().range()]
    }

    fn compiler<'a>(&'a mut self, emitted: &'a Emitted, places: &'a mut Places, weight: u32) -> Compiler<'a> {
        Compiler {
            emitted,
            open: self.text.begin(),
            first_hole: self.holes.len(),
            terms: self,
            places,
            weight,
        }
    }

    #[inline]
    pub fn compile(&mut self, emitted: &Emitted, period: &Period, places: &mut Places) {
        let (index, first) = (period.binding as usize, self.terms.len());
        if self.of_binding[index].is_none() {
            let weight = 1 + (period.to.mark() - period.from.mark()) as u32;
            self.compiler(emitted, places, weight).binding(&emitted.debug.bindings[index]);
            self.of_binding[index] = Some(Span::new(first, self.terms.len()));
        }
    }

    /// A term that leaves `value` on the stack.
    pub fn compile_argument(&mut self, emitted: &Emitted, value: Value, places: &mut Places) -> Option<u32> {
        let (mut compiler, ty) = (self.compiler(emitted, places, 0), emitted.function.ty(value));
        // The callee ignores the bits above its own type.
        let is_known = ty.is_int() && compiler.push(value, u32::MAX, None, 0).is_some();
        compiler.finish(Fragment::WHOLE, is_known, false);
        is_known.then(|| self.terms.len() as u32 - 1)
    }

    /// Appends the formula that a term has at `point`, if it has one, and says until when that stays so.
    #[inline]
    pub fn write(
        &self,
        emitted: &Emitted,
        term: &Term,
        places: &Places,
        point: Point,
        out: &mut Formulas,
    ) -> (Option<Formula>, Point) {
        let (begun, mut until) = (out.begin(), Point::NEVER);
        for hole in &self.holes[term.holes.range()] {
            out.copy(&self.text, hole.before);
            let residence = places.residence(hole.tracked, point);
            let (reg, own_end) = match residence {
                Some(residence) if residence.from <= point => (Some(residence.reg), residence.to),
                _ => (None, residence.map_or(Point::NEVER, |later| later.from)),
            };
            until = until.min(own_end);
            if fill(emitted, places, (hole, reg), term.is_place, &mut emitted.encoder(out)).is_none() {
                out.discard(begun);
                return (None, own_end);
            }
        }
        out.copy(&self.text, term.rest);
        (Some(out.end(begun)), until)
    }
}

/// Writes the place of a hole's value, or what pushes it. `reg` says where it is, if anywhere.
#[inline]
fn fill(
    emitted: &Emitted,
    places: &Places,
    (hole, reg): (&Hole, Option<Reg>),
    is_place: bool,
    out: &mut Encoder,
) -> Option<()> {
    let tracked = &places.tracked[hole.tracked as usize];
    let mut known_bits = out.word_bits;
    match reg {
        Some(Reg::NONE) => {
            let place = match tracked.slot? {
                offset if offset & INCOMING == 0 => emitted.frame.spill(offset),
                offset => Some(emitted.frame.slot(Frame::INCOMING))
                    .map(|(base, start)| (base, start + (offset & !INCOMING) as i32))?,
            };
            push_frame_address(emitted, place, out)?;
            if is_place {
                return Some(());
            }
            known_bits = hole.bits.next_power_of_two().clamp(8, out.word_bits);
            out.operation(&[dw::DW_OP_deref_size.0.into(), (known_bits / 8).into()])?;
        }
        Some(reg) => {
            let number = (emitted.dwarf_register)(reg, tracked.class)?;
            if is_place {
                out.in_register(number);
                return Some(());
            }
            (emitted.registers.classes[tracked.class.index()].bank == Bank::Integer)
                .then(|| out.register_plus(number, 0))?;
        }
        None => {
            let reg = Some(tracked.entry).filter(|&reg| reg != Reg::NONE && emitted.debug.describes_calls)?;
            let number = (emitted.dwarf_register)(reg, tracked.class).filter(|&number| number < 32)?;
            out.operator(if emitted.module.debug.version < 5 {
                dw::DW_OP_GNU_entry_value
            } else {
                dw::DW_OP_entry_value
            });
            out.bytes.push(1);
            out.in_register(number);
            if is_place {
                out.operator(dw::DW_OP_stack_value);
                return Some(());
            }
        }
    }
    if let Some(is_signed) = hole.sign.filter(|&is_signed| is_signed || hole.bits < known_bits) {
        out.extend(hole.bits, is_signed);
    }
    Some(())
}

fn push_frame_address(emitted: &Emitted, (base, offset): (Reg, i32), out: &mut Encoder) -> Option<()> {
    let (frame_base, frame_offset) = emitted.frame.slot(Frame::INCOMING);
    if base == frame_base {
        out.operator(dw::DW_OP_fbreg);
        out.bytes.signed(i64::from(offset) - i64::from(frame_offset));
    } else {
        out.register_plus(emitted.base_register(base)?, offset.into());
    }
    Some(())
}

impl Compiler<'_> {
    #[inline]
    fn out(&mut self) -> Encoder<'_> {
        self.emitted.encoder(&mut self.terms.text)
    }

    /// Ends the term, or drops it.
    #[inline]
    fn finish(&mut self, fragment: Fragment, is_known: bool, is_place: bool) {
        let Terms { terms, holes, text, .. } = &mut *self.terms;
        if is_known {
            terms.push(Term {
                fragment,
                holes: Span::new(self.first_hole, holes.len()),
                rest: text.end(self.open),
                is_place,
            });
        }
        (self.open, self.first_hole) = (text.begin(), holes.len());
    }

    fn binding(&mut self, binding: &Binding) {
        let debug = self.emitted.debug;
        let (operands, mut words) = (debug.operands(binding), debug.expression(binding));
        if let ([_], [ARGUMENT, 0, rest @ ..]) = (operands, words)
            && expression::operations(rest).all(|operation| operation[0] != ARGUMENT)
        {
            words = rest;
        }
        match (binding.kind, operands, words) {
            (BindingKind::Value, &[DebugOperand::Value(value)], [] | [STACK_VALUE]) => {
                self.plain(value, u32::MAX, binding.fragment, 0)
            }
            (BindingKind::Value, &[DebugOperand::Number { bits, words }], [] | [STACK_VALUE]) => {
                self.number(bits.into(), &words);
                self.finish(binding.fragment, true, false);
            }
            _ => {
                let is_known = self.compute(binding.kind, operands, words).is_some();
                self.finish(binding.fragment, is_known, false);
            }
        }
    }

    /// As LLVM has it, an expression that does not say that it gives a value gives an address, unless it is empty.
    fn compute(&mut self, kind: BindingKind, operands: &[DebugOperand], words: &[u64]) -> Option<()> {
        let sign = expression::extension(words).or((operands.len() > 1).then_some(false));
        if expression::operations(words).all(|operation| operation[0] != ARGUMENT) {
            self.push_operand(*operands.first()?, sign)?;
        }
        let mut operations = expression::operations(words).peekable();
        while let Some(operation) = operations.next() {
            match *operation {
                [ARGUMENT, index] => self.push_operand(*operands.get(index as usize)?, sign)?,
                [DEREFERENCE] if kind == BindingKind::Value && operations.peek().is_none() => {}
                _ => self.out().operation(operation)?,
            }
        }
        if kind == BindingKind::Value && words.is_empty() {
            self.out().operator(dw::DW_OP_stack_value);
        }
        Some(())
    }

    fn number(&mut self, bits: u32, words: &[u64]) {
        let mut out = self.out();
        if bits <= out.word_bits {
            out.constant(words[0]);
            return out.operator(dw::DW_OP_stack_value);
        }
        let bytes = bits.next_power_of_two() as usize / 8;
        out.operator(dw::DW_OP_implicit_value);
        out.bytes.unsigned(bytes as u64);
        out.bytes
            .extend(words.iter().flat_map(|word| word.to_le_bytes()).chain(std::iter::repeat(0)).take(bytes));
    }

    /// What stands for `value` in the machine code, and how many of its bits count, at most `bits`.
    #[inline]
    fn resolve(&self, value: Value, bits: u32) -> Option<(Value, u32)> {
        let Emitted { function, mir, .. } = self.emitted;
        let ty =
            Some(function.ty(value)).filter(|ty| !(ty.is_aggregate() || ty.is_vector() && ty.bits() < 8))?;
        let mut value = function.resolve(value);
        while let Some(info) =
            mir.values.get(value.index()).filter(|info| info.flags.has(ValueFlags::RENAMED))
        {
            value = info.same();
        }
        Some((value, bits.min(ty.total_bits()))).filter(|&(_, bits)| bits != 0)
    }

    /// Adds the terms by which `fragment` is the low `bits` of `value`.
    fn plain(&mut self, value: Value, bits: u32, fragment: Fragment, depth: u32) {
        let Some((root, bits)) = self.resolve(value, bits) else { return };
        let (function, word_bits) = (self.emitted.function, self.out().word_bits);
        let inst = &function[root];
        match inst.op {
            Op::Composite if depth < MAX_DEPTH => {
                let (parts, mut offset) = (function.list(inst), 0);
                if let &[only] = parts {
                    return self.plain(only, bits, fragment, depth + 1);
                }
                for &part in parts.iter().take(MAX_PARTS) {
                    let size = function.ty(part).total_bits().min(bits - offset);
                    let Some(own) = fragment.part(offset, size).filter(|_| size != 0) else { break };
                    self.plain(part, size, own, depth + 1);
                    offset += size;
                }
            }
            Op::Const | Op::WideConst if bits > word_bits && bits <= 512 => {
                let low = [inst.bits()];
                self.number(
                    bits,
                    if inst.op == Op::Const { &low } else { &function.words[inst.span().range()] },
                );
                self.finish(fragment, true, false);
            }
            _ if self.is_computed(root)
                && (bits > word_bits || bits >= 8 && bits.is_power_of_two() || !inst.ty.is_int()) =>
            {
                let is_known = self.hole(root, bits, None).is_some();
                self.finish(fragment, is_known, true);
            }
            _ => {
                let is_known = self
                    .push(value, bits, (bits < 8 || !bits.is_power_of_two()).then_some(false), 0)
                    .is_some();
                self.out().operator(dw::DW_OP_stack_value);
                self.finish(fragment, is_known, false);
            }
        }
    }

    /// Whether the code has it in a register or a slot at some time.
    #[inline]
    fn is_computed(&self, value: Value) -> bool {
        let op = self.emitted.function[value].op;
        op == Op::Param || !op.is_constant() && self.class(value) != Class::NONE
    }

    fn class(&self, value: Value) -> Class {
        self.emitted.mir.values.get(value.index()).map_or(Class::NONE, |info| info.class)
    }

    fn hole(&mut self, value: Value, bits: u32, sign: Option<bool>) -> Option<()> {
        if self.weight == 0 && self.emitted.function[value].op != Op::Param {
            self.places.find(value)?;
        }
        let tracked = self.places.track(self.emitted, value, self.class(value), self.weight)?;
        self.terms.holes.push(Hole { before: self.terms.text.end(self.open), tracked, bits, sign });
        self.open = self.terms.text.begin();
        Some(())
    }

    fn push_operand(&mut self, operand: DebugOperand, sign: Option<bool>) -> Option<()> {
        match operand {
            DebugOperand::Undefined => None,
            DebugOperand::Value(value) => {
                // Bits that share a byte with the value would show.
                let is_whole = self.emitted.function.ty(value).bits().is_multiple_of(8);
                self.push(value, u32::MAX, sign.or((!is_whole).then_some(false)), 0)
            }
            DebugOperand::Number { bits, words } => {
                self.push_number(words[0], bits.into(), sign == Some(true))
            }
            DebugOperand::Address(symbol, offset) => self.push_address(symbol, offset),
        }
    }

    fn push_number(&mut self, number: u64, bits: u32, is_signed: bool) -> Option<()> {
        let spare = 64 - Some(bits).filter(|bits| (1..=self.out().word_bits).contains(bits))?;
        self.out().constant(if is_signed {
            ((number << spare) as i64 >> spare) as u64
        } else {
            number << spare >> spare
        });
        Some(())
    }

    /// To name a symbol of another object would make the linker demand it.
    fn push_address(&mut self, symbol: SymbolId, offset: i64) -> Option<()> {
        let own = self
            .emitted
            .module
            .symbols
            .get(symbol.index())
            .filter(|own| own.tls.is_none() && !own.excluded)?;
        matches!(own.definition, Definition::Variable(_) | Definition::Function(_)).then(|| {
            self.terms.text.push_symbol(symbol);
            self.out().add(offset);
        })
    }

    /// Pushes the low `bits` of `value`, extended with or without their sign, or else with anything.
    fn push(&mut self, value: Value, bits: u32, sign: Option<bool>, depth: u32) -> Option<()> {
        let (value, bits) = self.resolve(value, bits).filter(|&(_, bits)| bits <= self.out().word_bits)?;
        let (Emitted { function, frame, .. }, is_signed) = (self.emitted, sign == Some(true));
        let inst = &function[value];
        match inst.op {
            Op::Const => return self.push_number(inst.bits(), bits, is_signed),
            Op::Composite if inst.ty.is_int() && depth < MAX_DEPTH => {
                return self.push(*function.list(inst).first()?, bits, sign, depth + 1);
            }
            Op::Global => self.push_address(inst.symbol(), inst.bits() as i64)?,
            // A slot without a size has been promoted.
            Op::Slot
                if function.slots.get(inst.slot() as usize).is_none_or(|it| it.size != 0 && !it.is_stale) =>
            {
                let (base, offset) = frame.slot(inst.slot());
                let place = (base, offset.wrapping_add(inst.bits() as i32));
                push_frame_address(self.emitted, place, &mut self.emitted.encoder(&mut self.terms.text))?;
            }
            _ if self.is_computed(value) => {
                return self.hole(value, bits, sign);
            }
            _ if depth < MAX_DEPTH && inst.ty.is_int() => self.recompute(inst, depth + 1)?,
            _ => return None,
        }
        if let Some(is_signed) = sign {
            self.out().extend(bits, is_signed);
        }
        Some(())
    }

    /// Pushes the result of a simple instruction, with anything in the bits above its type.
    fn recompute(&mut self, inst: &Inst, depth: u32) -> Option<()> {
        let (operator, sign) = match inst.op {
            Op::Trunc | Op::Freeze | Op::Bitcast => return self.push(inst.input(), u32::MAX, None, depth),
            Op::ZExt | Op::SExt => {
                return self.push(inst.input(), u32::MAX, Some(inst.op == Op::SExt), depth);
            }
            Op::Offset | Op::Index => {
                self.push(inst.base(), u32::MAX, None, depth)?;
                if inst.op == Op::Index {
                    self.push(inst.index(), u32::MAX, None, depth)?;
                    self.out().constant(inst.scale().into());
                    self.out().bytes.extend([dw::DW_OP_shl.0, dw::DW_OP_plus.0]);
                }
                self.out().add(inst.displacement().into());
                return Some(());
            }
            Op::Add => (dw::DW_OP_plus, None),
            Op::Sub => (dw::DW_OP_minus, None),
            Op::Mul => (dw::DW_OP_mul, None),
            Op::And => (dw::DW_OP_and, None),
            Op::Or => (dw::DW_OP_or, None),
            Op::Xor => (dw::DW_OP_xor, None),
            Op::Shl => (dw::DW_OP_shl, Some(false)),
            Op::LShr => (dw::DW_OP_shr, Some(false)),
            Op::AShr => (dw::DW_OP_shra, Some(true)),
            Op::ICmp => {
                let (cond, is_narrow) =
                    (inst.int_cond(), self.emitted.function.ty(inst.lhs()).bits() < self.out().word_bits);
                let operator = match cond {
                    IntCond::Eq => dw::DW_OP_eq,
                    IntCond::Ne => dw::DW_OP_ne,
                    // DWARF compares with signs.
                    _ if !cond.is_signed() && !is_narrow => return None,
                    IntCond::Ugt | IntCond::Sgt => dw::DW_OP_gt,
                    IntCond::Uge | IntCond::Sge => dw::DW_OP_ge,
                    IntCond::Ult | IntCond::Slt => dw::DW_OP_lt,
                    IntCond::Ule | IntCond::Sle => dw::DW_OP_le,
                };
                (operator, Some(cond.is_signed()))
            }
            _ => return None,
        };
        self.push(inst.lhs(), u32::MAX, sign, depth)?;
        self.push(inst.rhs(), u32::MAX, sign, depth)?;
        self.out().operator(operator);
        Some(())
    }
}
