//! Reads operands, in both syntaxes.

use super::evex::Decorations;
use super::registers::{Class, Register, SP, starts_with_register};
use crate::Assembler;
use crate::error::{Result, bail, error};
use crate::expression::{Operator, Value};
use crate::scanner::Scanner;
use crate::symbols::Meaning;

const MAX_OPERANDS: usize = 4;

pub const SIZES: [(&str, u8); 11] = [
    ("byte", 1),
    ("word", 2),
    ("dword", 4),
    ("qword", 8),
    ("mmword", 8),
    ("tbyte", 10),
    ("xword", 10),
    ("xmmword", 16),
    ("oword", 16),
    ("ymmword", 32),
    ("zmmword", 64),
];

#[derive(Clone, Copy)]
pub enum Operand {
    Register(Register),
    Immediate(Value),
    Memory(Memory),
}

#[derive(Clone, Copy, Default)]
pub struct Memory {
    pub segment: Option<u8>,
    pub base: Option<Register>,
    pub index: Option<Register>,
    pub scale_log2: u8,
    pub displacement: Value,
    /// What Intel syntax says before `ptr`.
    pub size: Option<u8>,
    /// It is one lane, for this many; or for all, if this is 0.
    pub broadcast: Option<u8>,
    /// It is only an expression, which to a branch is the target itself.
    pub is_bare: bool,
}

impl Assembler<'_> {
    /// The operands, in the order of the text.
    pub(super) fn x86_operands(
        &mut self,
        line: &mut Scanner,
        decorations: &mut Decorations,
    ) -> Result<Vec<Operand>> {
        let (mut operands, mut has_more) = (Vec::new(), !line.is_done());
        while has_more && operands.len() < MAX_OPERANDS {
            if line.eat(b'{') {
                decorations.read_rounding(line)?;
                has_more = line.eat(b',');
                continue;
            }
            let mut operand =
                if self.syntax.is_intel { self.intel_operand(line)? } else { self.att_operand(line)? };
            if let Operand::Immediate(value) | Operand::Memory(Memory { displacement: value, .. }) =
                &mut operand
            {
                *value = self.known(*value)?.map_or(*value, Value::number);
            }
            while line.eat(b'{') {
                let is_destination =
                    if self.syntax.is_intel { operands.is_empty() } else { !line.rest().contains(&b',') };
                decorations.read(line, &mut operand, is_destination, self.machine)?;
            }
            operands.push(operand);
            has_more = line.eat(b',');
        }
        Ok(operands)
    }

    fn register(&mut self, line: &mut Scanner) -> Result<Option<Register>> {
        let has_percent = line.eat(b'%');
        if !has_percent && !self.syntax.is_intel {
            return Ok(None);
        }
        match line.keyword(|name| Register::named(name, self.machine)) {
            None if has_percent => bail!("an unknown register"),
            Some(Register { class: Class::Float, .. }) if line.eat(b'(') => {
                let number = self.number(line).ok().filter(|&number| number < 8);
                line.expect(b')')?;
                Ok(Some(Register {
                    class: Class::Float,
                    number: number.ok_or_else(|| error!("an unknown register"))?,
                }))
            }
            register => Ok(register),
        }
    }

    /// Takes a segment register and its colon.
    fn segment(&mut self, line: &mut Scanner) -> Result<Option<u8>> {
        let mut after = *line;
        let segment =
            self.register(&mut after)?.filter(|register| register.class == Class::Segment && after.eat(b':'));
        Ok(segment.map(|register| register.number).inspect(|_| *line = after))
    }

    fn scale(&mut self, factor: Value) -> Result<u8> {
        match self.known(factor)? {
            Some(factor @ (1 | 2 | 4 | 8)) => Ok(factor.ilog2() as u8),
            _ => bail!("the scale must be 1, 2, 4 or 8"),
        }
    }

    fn att_operand(&mut self, line: &mut Scanner) -> Result<Operand> {
        if line.eat(b'$') {
            return self.expression(line).map(Operand::Immediate);
        }
        let is_indirect = line.eat(b'*');
        let mut memory = Memory { segment: self.segment(line)?, ..Memory::default() };
        if memory.segment.is_none()
            && let Some(register) = self.register(line)?
        {
            return Ok(Operand::Register(register));
        }
        let mut inside = *line;
        if !(inside.eat(b'(') && matches!(inside.peek(), Some(b'%' | b','))) {
            memory.displacement = self.expression(line)?;
        }
        if !line.eat(b'(') {
            return Ok(Operand::Memory(Memory {
                is_bare: !is_indirect && memory.segment.is_none(),
                ..memory
            }));
        }
        memory.base = self.register(line)?;
        if line.eat(b',') {
            memory.index = self.register(line)?;
            if (memory.index.is_none() || line.eat(b',')) && line.peek() != Some(b')') {
                let factor = self.expression(line)?;
                memory.scale_log2 = self.scale(factor)?;
            }
        }
        line.expect(b')').map(|()| Operand::Memory(memory))
    }

    fn intel_operand(&mut self, line: &mut Scanner) -> Result<Operand> {
        if line.eat_word("offset") {
            let mut after = *line;
            if after.eat_word("flat") && after.eat(b':') {
                *line = after;
            }
            return self.expression(line).map(Operand::Immediate);
        }
        line.eat_word("short");
        let mut memory = Memory { segment: self.segment(line)?, ..Memory::default() };
        let mut after = *line;
        if let Some(size) = after.one_of(&SIZES)
            && let Some(broadcast) = after.one_of(&[("ptr", None), ("bcst", Some(0))])
        {
            (memory.size, memory.broadcast, *line) = (Some(size), broadcast, after);
            memory.segment = memory.segment.or(self.segment(line)?);
        }
        if memory.size.or(memory.segment).is_none()
            && let Some(register) = self.register(line)?
        {
            return Ok(Operand::Register(register));
        }
        let is_bracketed = line.rest().iter().take_while(|&&byte| byte != b',').any(|&byte| byte == b'[');
        if !is_bracketed {
            memory.displacement = self.expression(line)?;
            memory.is_bare = memory.size.or(memory.segment).is_none();
            let Value { plus, minus, .. } = memory.displacement;
            if memory.segment.is_none() && self.known(memory.displacement)?.is_some() {
                if memory.size.is_some() {
                    bail!("a size on an immediate");
                }
                return Ok(Operand::Immediate(memory.displacement));
            }
            if minus.is_some()
                || plus.is_some_and(|id| matches!(self.symbols[id].meaning, Meaning::Operation(..)))
            {
                bail!("the operand needs `offset` or brackets");
            }
            return Ok(Operand::Memory(memory));
        }
        self.intel_address(line, &mut memory)?;
        // The stack pointer cannot be an index, but the two registers may change places.
        if memory.scale_log2 == 0
            && matches!(memory.index, Some(Register { class: Class::Integer(_), number: SP }))
        {
            std::mem::swap(&mut memory.base, &mut memory.index);
        }
        Ok(Operand::Memory(memory))
    }

    /// Whether a parenthesis comes next, and then a register or a multiple of one.
    fn opens_register(&self, mut line: Scanner) -> bool {
        line.eat(b'(')
            && (starts_with_register(line, self.machine)
                || !line.word().is_empty() && line.eat(b'*') && starts_with_register(line, self.machine))
    }

    /// A sum of terms, some of them in brackets.
    fn intel_address(&mut self, line: &mut Scanner, memory: &mut Memory) -> Result<()> {
        let (mut is_inside, mut parentheses) = (false, 0);
        loop {
            let mut is_negative = line.eat(b'-');
            if !is_negative {
                line.eat(b'+');
                if !is_inside && line.eat(b'[') {
                    memory.segment = memory.segment.or(self.segment(line)?);
                    (is_inside, is_negative) = (true, !line.eat(b'+') && line.eat(b'-'));
                }
            }
            if !is_negative && self.opens_register(*line) {
                line.take(1);
                parentheses += 1;
            }
            let (register, factor) = match self.register(line)? {
                Some(register) => (Some(register), line.eat(b'*').then(|| self.term(line)).transpose()?),
                None => {
                    let value = self.term(line)?;
                    let mut after = *line;
                    if after.eat(b'*') && starts_with_register(after, self.machine) {
                        *line = after;
                        (self.register(line)?, Some(value))
                    } else {
                        let operator = if is_negative { Operator::Subtract } else { Operator::Add };
                        memory.displacement = self.operate(operator, memory.displacement, value)?;
                        (None, None)
                    }
                }
            };
            match register {
                None => {}
                Some(_) if is_negative || !is_inside => bail!("a bad address"),
                Some(Register { class: Class::Integer(_) | Class::InstructionPointer, .. })
                    if factor.is_none() && memory.base.is_none() =>
                {
                    memory.base = register
                }
                Some(_) if memory.index.is_none() => {
                    (memory.index, memory.scale_log2) =
                        (register, self.scale(factor.unwrap_or(Value::number(1)))?);
                }
                Some(_) => bail!("a bad address"),
            }
            while parentheses > 0 && line.eat(b')') {
                parentheses -= 1;
            }
            is_inside &= parentheses > 0 || !line.eat(b']');
            if !matches!(line.peek(), Some(b'+' | b'-' | b'[')) {
                return if is_inside { line.expect(b']') } else { Ok(()) };
            }
        }
    }
}
