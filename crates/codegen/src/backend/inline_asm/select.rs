//! Selects a call of inline assembly as one machine instruction.

use std::ops::Range;

use super::constraints::{self, Entry, Role};
use super::stack::RegisterStack;
use super::template;
use crate::backend::Target;
use crate::backend::select::Select;
use crate::ir::{CallFlags, Inst, Op, Passing, PassingFlags, Type, Value};
use crate::machine::{
    self, AsmArgument, AsmConstraint, AsmUse, Bank, Class, Constraint, Frame, InstKind, Operand, Reg, Traits,
    Units,
};
use crate::support::{Error, Result, Span, bail, error};

/// Operands refer to each other by a byte.
const MAX_OPERANDS: usize = 250;

/// The instruction so far.
#[derive(Default)]
struct Draft {
    /// Nothing in the template runs, so any place will do for an operand.
    is_empty: bool,
    operands: Vec<Operand>,
    arguments: Vec<AsmArgument>,
    /// Outputs that are cast afterwards: the result, and what the instruction writes.
    casts: Vec<(Value, Value)>,
    /// Outputs that are stored afterwards: the address, the offset, what the instruction writes, and as what.
    stores: Vec<(Value, u32, Value, Type)>,
    /// The units that a constraint names or a pair has taken.
    named: Units,
    borrowed: Units,
}

/// Groups parts by the scalar or vector that each came from.
fn wholes(passings: &[Passing]) -> Vec<Range<usize>> {
    let continues = |index: usize| {
        passings[index].flags.has(PassingFlags::SPLIT) && !passings[index].flags.has(PassingFlags::LOWEST)
    };
    let starts: Vec<usize> =
        (0..passings.len()).filter(|&index| !continues(index)).chain([passings.len()]).collect();
    starts.windows(2).map(|pair| pair[0]..pair[1]).collect()
}

fn mismatch() -> Error {
    error!(Invalid, "the constraints of inline assembly do not match its operands")
}

fn unsupported(entry: &Entry, ty: Type) -> Error {
    error!(Unsupported, "the inline assembly constraint `{}` for {ty}", entry.codes.concat())
}

impl<T: Target> Select<'_, T> {
    pub(crate) fn select_assembly(&mut self, value: Value, call: &Inst) -> Result<()> {
        let (site, index) = (self.call_site(call), self.inst(self.callee(call)).asm());
        let asm = self.function.asms[index as usize].clone();
        let spelled = constraints::with_lowercase_names(&asm.constraints);
        let entries = constraints::parse(&spelled)
            .ok_or_else(|| error!(Invalid, "the inline assembly constraints `{}`", asm.constraints))?;
        if site.flags.has(CallFlags::INVOKE) && !site.flags.has(CallFlags::NO_UNWIND) {
            bail!(Unsupported, "inline assembly that may throw");
        }
        let statements = template::statements(&asm.template, T::ASM_COMMENT);
        let mut draft = Draft {
            is_empty: statements.is_empty() || template::alignment(&statements).is_some(),
            ..Draft::default()
        };
        let (results, arguments) = self.group_parts(value, call);
        let (mut results, mut arguments) = (results.into_iter(), arguments.into_iter());
        let mut given = Vec::new();
        for entry in &entries {
            given.push(match entry.role {
                Role::Output if !entry.is_indirect => results.next().ok_or_else(mismatch)?,
                Role::Output | Role::Input => arguments.next().ok_or_else(mismatch)?,
                Role::Label | Role::Clobber => Vec::new(),
            });
        }
        if results.next().is_some()
            || arguments.next().is_some()
            || given.iter().map(Vec::len).sum::<usize>() > MAX_OPERANDS
        {
            return Err(mismatch());
        }
        let (mut clobbers, mut labels) = (0, 0);
        for name in
            entries.iter().flat_map(|entry| &entry.codes).filter_map(|code| constraints::register_name(code))
        {
            draft.named |= self.target.registers().named(name).unwrap_or(0);
        }
        let mut taken = 0;
        for (entry, parts) in entries.iter().zip(&given) {
            if entry.role == Role::Clobber {
                clobbers |= self.clobbered_units(entry, draft.is_empty)?;
            }
            taken |= self.fixed_units(&draft, entry, parts);
        }
        draft.borrowed = self.borrow_pointers(taken | if draft.is_empty { 0 } else { clobbers });
        if self.settings.sandbox {
            // An empty template only steers the optimizer.
            let names_reserved = taken & (self.target.fixed_registers() | self.target.registers().link) != 0;
            let has_flags = entries.iter().flat_map(|entry| &entry.codes).any(|code| code.contains("@cc"));
            if !draft.is_empty || draft.borrowed != 0 || names_reserved || has_flags {
                bail!(Unsupported, "inline assembly in the sandbox");
            }
        }
        let mut stack = RegisterStack::default();
        for (number, (entry, parts)) in entries.iter().zip(&given).enumerate() {
            if let Some(depth) = stack.add(self, &entries, entry, parts) {
                draft.arguments.push(AsmArgument::Stacked(depth));
                continue;
            }
            let tied_input =
                entries.iter().position(|input| input.tied_to == Some(number) && !input.is_indirect);
            let argument = match entry.role {
                Role::Clobber => continue,
                Role::Label => {
                    labels += 1;
                    AsmArgument::Label(labels)
                }
                Role::Output if !entry.is_indirect => self.add_output(&mut draft, entry, parts)?,
                Role::Output if let Some(input) = tied_input => {
                    let earlier = entries[..number].iter().filter(|entry| entry.is_indirect);
                    let position = site.passings as usize + earlier.count();
                    let memory = (parts[0], self.function.passings[position].size);
                    self.add_stored_output(&mut draft, entry, memory, &given[input])?
                }
                _ if entry.is_indirect => self.add_memory(&mut draft, entry, parts[0])?,
                _ if let Some(output) = entry.tied_to => {
                    self.add_tied_input(&mut draft, &entries, output, parts)?
                }
                _ => self.add_input(&mut draft, entry, parts)?,
            };
            draft.arguments.push(argument);
        }
        if labels as usize >= self.successor_count().max(1) {
            return Err(mismatch());
        }
        if let Some(reg) = contested_register(&draft.operands) {
            let name = self.target.registers().name_of(reg.unit());
            bail!(Invalid, "inline assembly has two outputs in the register `{name}`");
        }
        keep_last_inputs(&mut draft.operands);
        // A template may call or push, so it gets an aligned stack with nothing below it.
        self.frame.has_calls |= !draft.is_empty;
        let traits = Traits::DEMANDING | Traits::SIDE_EXIT.when(labels > 0);
        stack.push_inputs(self, labels > 0)?;
        let staged = self.stage_operands(draft.borrowed, &mut draft.operands);
        let mir = self.mir();
        mir.asms.push(AsmUse {
            asm: index,
            arguments: Span::append(&mut mir.asm_arguments, draft.arguments),
            borrowed: draft.borrowed,
            staged: Span::append(&mut mir.asm_staged, staged.iter().copied()),
        });
        let payload = mir.asms.len() as u32 - 1;
        self.append(InstKind::Assembly, payload, traits, &draft.operands);
        self.clobber(clobbers | draft.borrowed);
        self.load_staged_outputs(&staged);
        stack.pop_all(self);
        if labels > 0 && !(draft.casts.is_empty() && draft.stores.is_empty()) {
            bail!(Unsupported, "an output of `asm goto` that is cast or stored");
        }
        if labels > 0 && staged.iter().any(|staged| !staged.operand.is_input()) {
            bail!(Unsupported, "an output of `asm goto` in the frame or base pointer");
        }
        for (result, written) in draft.casts {
            self.define(result, Inst::unary(Op::Bitcast, self.ty(result), written));
        }
        for (address, offset, mut written, ty) in draft.stores {
            if ty != self.ty(written) {
                written = self.build(Inst::unary(Op::Trunc, ty, written));
            }
            let address = self.displaced(address, offset);
            self.build_store(address, written);
        }
        Ok(())
    }

    /// The parts of each result, and of each argument.
    fn group_parts(&self, value: Value, call: &Inst) -> (Vec<Vec<Value>>, Vec<Vec<Value>>) {
        let arguments = &self.function.list(call)[1..];
        let results: Vec<Value> = [value]
            .into_iter()
            .filter(|_| call.ty != Type::VOID)
            .chain(self.function.extras(value))
            .collect();
        let passings = &self.function.passings[self.call_site(call).passings as usize..];
        let group = |parts: &[Value], first: usize| match parts {
            [only] => vec![vec![*only]],
            _ => wholes(&passings[first..][..parts.len()])
                .into_iter()
                .map(|whole| parts[whole].to_vec())
                .collect(),
        };
        (group(&results, arguments.len()), group(arguments, 0))
    }

    fn clobbered_units(&self, entry: &Entry, is_empty: bool) -> Result<Units> {
        let name = entry.codes.first().copied().and_then(constraints::register_name).unwrap_or_default();
        let known = self.target.registers().named(name);
        let is_harmless = is_empty || ["memory", "cc"].contains(&name);
        (self.target.asm_clobber(name).or(known).or(is_harmless.then_some(0)))
            .ok_or_else(|| error!(Unsupported, "the inline assembly clobber `{name}`"))
    }

    /// What each code of `entry` asks of part number `part`, which has type `ty`.
    fn choices(&self, entry: &Entry, ty: Type, part: usize) -> impl Iterator<Item = AsmConstraint> {
        entry.codes.iter().filter_map(move |&code| match code {
            "i" | "n" | "s" => Some(AsmConstraint::Immediate),
            "m" | "o" | "V" => Some(AsmConstraint::Memory),
            "X" | "g" => Some(AsmConstraint::Class(self.target.class(ty))),
            _ => self.target.asm_constraint(code, ty, part),
        })
    }

    fn register_choice(&self, draft: &Draft, entry: &Entry, ty: Type, part: usize) -> Option<AsmConstraint> {
        let choice = self
            .choices(entry, ty, part)
            .find(|choice| !matches!(choice, AsmConstraint::Immediate | AsmConstraint::Memory));
        match choice {
            Some(AsmConstraint::Class(_)) | None if draft.is_empty => {
                Some(AsmConstraint::Class(self.target.class(ty)))
            }
            _ => choice,
        }
    }

    /// The registers that `entry` names for `parts`.
    fn fixed_units(&self, draft: &Draft, entry: &Entry, parts: &[Value]) -> Units {
        let choices = parts
            .iter()
            .enumerate()
            .map(|(index, &part)| self.register_choice(draft, entry, self.ty(part), index));
        choices.fold(0, |units, choice| match choice {
            Some(AsmConstraint::Fixed(reg)) => units | reg.unit(),
            _ => units,
        })
    }

    /// The first of the two registers for `parts`, if they must be neighbours.
    fn take_pair(&self, draft: &mut Draft, entry: &Entry, parts: &[Value]) -> Result<Option<Reg>> {
        let word = self.word();
        let wants_any = self.register_choice(draft, entry, word, 0)
            == Some(AsmConstraint::Class(self.target.class(word)));
        if T::ASM_PAIRS.is_empty()
            || draft.is_empty
            || !wants_any
            || parts.len() != 2
            || self.ty(parts[0]) != word
        {
            return Ok(None);
        }
        let both = |first: Reg| first.unit() | first.unit() << 1;
        let first = T::ASM_PAIRS
            .iter()
            .copied()
            .find(|&first| (draft.named | self.target.fixed_registers()) & both(first) == 0)
            .ok_or_else(|| error!(Unsupported, "inline assembly with so many register pairs"))?;
        draft.named |= both(first);
        Ok(Some(first))
    }

    /// The type as which a value of type `ty` goes in the register that `choice` names.
    fn carrier(&self, choice: AsmConstraint, ty: Type) -> Option<Type> {
        let classes = self.target.registers().classes;
        let own = &classes[self.target.class(ty).index()];
        let bank = match choice {
            AsmConstraint::Class(class) | AsmConstraint::Flag(class, _) => classes[class.index()].bank,
            AsmConstraint::Fixed(reg) => classes
                .iter()
                .find(|class| class.members & reg.unit() != 0)
                .map_or(Bank::Integer, |class| class.bank),
            AsmConstraint::Immediate | AsmConstraint::Memory | AsmConstraint::Stacked(_) => return None,
        };
        let is_castable = !ty.is_vector() && (ty.bits() == 32 || ty.bits() == self.word().bits());
        match bank {
            _ if bank == own.bank => Some(ty),
            Bank::Integer => is_castable.then(|| ty.as_int()),
            Bank::Float => is_castable.then(|| Type::float(ty.bits())),
        }
    }

    fn narrowed(&self, operand: Operand, class: Class) -> Operand {
        if class == self.target.class(self.ty(operand.value)) { operand } else { operand.within(class) }
    }

    fn add_output(&mut self, draft: &mut Draft, entry: &Entry, parts: &[Value]) -> Result<AsmArgument> {
        let (operand, mut flag) = (draft.operands.len() as u8, None);
        let pair = self.take_pair(draft, entry, parts)?;
        for (index, &part) in parts.iter().enumerate() {
            let ty = self.ty(part);
            let paired = pair.map(|first| AsmConstraint::Fixed(Reg(first.0 + index as u8)));
            let choice = paired
                .or_else(|| self.register_choice(draft, entry, ty, index))
                .ok_or_else(|| unsupported(entry, ty))?;
            let carrier = self.carrier(choice, ty).ok_or_else(|| unsupported(entry, ty))?;
            let written = if carrier == ty { part } else { self.temporary(carrier) };
            draft.casts.extend((written != part).then_some((part, written)));
            draft.operands.push(match choice {
                AsmConstraint::Fixed(reg) if entry.is_early => machine::write_fixed_early(written, reg),
                AsmConstraint::Fixed(reg) => machine::write_fixed(written, reg),
                AsmConstraint::Class(class) if entry.is_early => {
                    self.narrowed(machine::write_early(written), class)
                }
                AsmConstraint::Class(class) => self.narrowed(machine::write(written), class),
                AsmConstraint::Flag(class, lines) => {
                    flag = Some(lines);
                    self.narrowed(machine::write(written), class)
                }
                AsmConstraint::Immediate | AsmConstraint::Memory | AsmConstraint::Stacked(_) => {
                    return Err(unsupported(entry, ty));
                }
            });
        }
        Ok(AsmArgument::Register { operand, parts: parts.len() as u8, ty: self.ty(parts[0]), flag })
    }

    /// An output that is given by its address, but is tied to an input in a register.
    fn add_stored_output(
        &mut self,
        draft: &mut Draft,
        entry: &Entry,
        (address, size): (Value, u32),
        inputs: &[Value],
    ) -> Result<AsmArgument> {
        let (mut parts, mut offset) = (Vec::new(), 0);
        for &input in inputs {
            let part = self.temporary(self.ty(input));
            // The input may be wider than the memory.
            let stored = match size.saturating_sub(offset) {
                0 => None,
                left if left >= self.ty(part).bytes() => Some(self.ty(part)),
                left if left.is_power_of_two() && self.ty(part).is_int() => Some(Type::int(8 * left)),
                _ => return Err(unsupported(entry, self.ty(part))),
            };
            draft.stores.extend(stored.map(|ty| (address, offset, part, ty)));
            parts.push(part);
            offset += self.ty(input).bytes();
        }
        self.add_output(draft, entry, &parts)
    }

    fn add_memory(&mut self, draft: &mut Draft, entry: &Entry, address: Value) -> Result<AsmArgument> {
        let is_memory = |choice| choice == AsmConstraint::Memory;
        if draft.is_empty {
            return Ok(AsmArgument::Unseen);
        }
        if !self.choices(entry, self.word(), 0).any(is_memory)
            && !entry.codes.contains(&"X")
            && entry.tied_to.is_none()
        {
            bail!(
                Unsupported,
                "the inline assembly constraint `{}` for an operand in memory",
                entry.codes.concat()
            );
        }
        let source = self.inst(address);
        if T::ASM_TAKES_OFFSETS && source.op == Op::Slot && self.stays_in_reach(draft.borrowed, source.slot())
        {
            return Ok(AsmArgument::Frame(address));
        }
        draft.operands.push(machine::read(address));
        Ok(AsmArgument::Pointer(draft.operands.len() as u8 - 1))
    }

    fn cast_to(&mut self, ty: Type, value: Value) -> Value {
        if self.ty(value) == ty { value } else { self.build(Inst::unary(Op::Bitcast, ty, value)) }
    }

    fn add_tied_input(
        &mut self,
        draft: &mut Draft,
        entries: &[Entry],
        output: usize,
        parts: &[Value],
    ) -> Result<AsmArgument> {
        let argument = *draft
            .arguments
            .get(output)
            .filter(|_| entries[output].role == Role::Output)
            .ok_or_else(mismatch)?;
        let AsmArgument::Register { operand, parts: count, .. } = argument else { return Err(mismatch()) };
        for (index, &part) in (operand as usize..).zip(parts).take(count.into()) {
            let output_operand = draft.operands[index];
            let class = self.target.class(self.ty(output_operand.value));
            let carrier = self.carrier(AsmConstraint::Class(class), self.ty(part)).ok_or_else(mismatch)?;
            let mut input = self.cast_to(carrier, part);
            if matches!(output_operand.constraint, Constraint::WriteFixed | Constraint::WriteFixedEarly) {
                draft.operands.push(machine::read_fixed(input, output_operand.reg));
                continue;
            }
            if entries[output].is_early {
                // As a value of its own, it shares its register with no other input.
                let copy = self.temporary(carrier);
                self.append(
                    InstKind::Marker,
                    0,
                    Traits::NONE,
                    &[machine::write_tied(copy, 1), machine::read(input)],
                );
                input = copy;
            }
            draft.operands[index] = machine::write_tied(output_operand.value, draft.operands.len() as u8);
            draft.operands.push(Operand { detail: output_operand.detail, ..machine::read(input) });
        }
        Ok(argument)
    }

    fn admits_immediate(&self, code: &str, constant: &Inst) -> bool {
        let asks = matches!(code, "i" | "n")
            || self.target.asm_constraint(code, constant.ty, 0) == Some(AsmConstraint::Immediate);
        asks && self.target.asm_admits(code, constant.ty.signed(constant.bits()))
    }

    fn add_input(&mut self, draft: &mut Draft, entry: &Entry, parts: &[Value]) -> Result<AsmArgument> {
        let (first, operand) = (self.inst(parts[0]), draft.operands.len() as u8);
        let offers = |wanted| self.choices(entry, first.ty, 0).any(|choice| choice == wanted);
        let is_immediate = matches!(first.op, Op::Const | Op::Global | Op::BlockAddress)
            && !first.ty.is_vector()
            && parts.len() == 1;
        let has_register = self.register_choice(draft, entry, first.ty, 0).is_some();
        // Where a register will do, it does for what might not fit an instruction.
        let fits = first.op == Op::Const
            && first.ty.is_int()
            && i32::try_from(first.ty.signed(first.bits())).is_ok()
            && entry.codes.iter().any(|code| self.admits_immediate(code, &first));
        if draft.is_empty && first.op.is_constant() {
            return Ok(AsmArgument::Unseen);
        } else if is_immediate
            && (entry.codes.contains(&"X") || offers(AsmConstraint::Immediate) && (fits || !has_register))
        {
            return Ok(AsmArgument::Constant(parts[0]));
        } else if !has_register && parts.len() == 1 && offers(AsmConstraint::Memory) {
            // The slot of a parameter is among the incoming arguments.
            if !self.stays_in_reach(draft.borrowed, Frame::INCOMING) {
                let bytes = first.ty.bytes().next_power_of_two();
                let slot = self.new_slot(bytes, bytes.min(self.frame.stack_align));
                let address = self.slot_address(slot, 0);
                self.build_store(address, parts[0]);
                return self.add_memory(draft, entry, address);
            }
            draft.operands.push(machine::read_slot(parts[0]));
            return Ok(AsmArgument::Spilled(operand));
        }
        let pair = self.take_pair(draft, entry, parts)?;
        for (index, &part) in parts.iter().enumerate() {
            let ty = self.ty(part);
            let paired = pair.map(|first| AsmConstraint::Fixed(Reg(first.0 + index as u8)));
            let choice = paired
                .or_else(|| self.register_choice(draft, entry, ty, index))
                .ok_or_else(|| unsupported(entry, ty))?;
            let input = self.cast_to(self.carrier(choice, ty).ok_or_else(|| unsupported(entry, ty))?, part);
            draft.operands.push(match choice {
                AsmConstraint::Fixed(reg) => machine::read_fixed(input, reg),
                AsmConstraint::Class(_) if draft.is_empty => machine::read_any(input),
                AsmConstraint::Class(class) => self.narrowed(machine::read(input), class),
                _ => return Err(unsupported(entry, ty)),
            });
        }
        Ok(AsmArgument::Register { operand, parts: parts.len() as u8, ty: first.ty, flag: None })
    }
}

fn contested_register(operands: &[Operand]) -> Option<Reg> {
    let fixed = operands.iter().filter(|operand| !operand.is_input() && operand.reg != Reg::NONE);
    let mut taken = 0;
    fixed.map(|output| output.reg).find(|reg| {
        let is_taken = taken & reg.unit() != 0;
        taken |= reg.unit();
        is_taken
    })
}

/// Of several inputs in one register the last one counts, as in LLVM. Unoptimized C loads a variable for each mention.
fn keep_last_inputs(operands: &mut [Operand]) {
    for index in 0..operands.len() {
        let is_rival = |other: &&Operand| other.is_input() && other.reg == operands[index].reg;
        if operands[index].constraint == Constraint::ReadFixed
            && let Some(last) = operands[index..].iter().rfind(is_rival)
        {
            operands[index].value = last.value;
        }
    }
}
