//! Expressions. They are folded as they are read; what cannot be folded yet becomes a symbol without a name.

use crate::error::{Result, bail, error};
use crate::scanner::Scanner;
use crate::symbols::{Meaning, SymbolId};
use crate::{Assembler, Machine, x86};

/// `plus - minus + number`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Value {
    pub plus: Option<SymbolId>,
    pub minus: Option<SymbolId>,
    pub number: i64,
    /// What follows `@` on x86.
    pub modifier: Option<x86::Modifier>,
}

impl Value {
    pub fn number(number: i64) -> Self {
        Self { number, ..Self::default() }
    }

    pub fn symbol(symbol: SymbolId) -> Self {
        Self { plus: Some(symbol), ..Self::default() }
    }

    pub fn constant(self) -> Option<i64> {
        (self == Self::number(self.number)).then_some(self.number)
    }

    pub fn offset(self, by: i64) -> Self {
        Self { number: self.number.wrapping_add(by), ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    Or,
    And,
    Xor,
    OrNot,
    Add,
    Subtract,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Both,
    Either,
    /// It ignores its left side.
    Not,
}

use Operator::*;

const SUM: u8 = 4;
const UNARY: u8 = 7;

/// With their precedence, which is not that of C. A spelling stands before its prefixes.
const OPERATORS: [(&str, Operator, u8); 20] = [
    ("||", Either, 1),
    ("&&", Both, 2),
    ("<<", ShiftLeft, 6),
    (">>", ShiftRight, 6),
    ("==", Equal, 3),
    ("!=", Unequal, 3),
    ("<>", Unequal, 3),
    ("<=", AtMost, 3),
    (">=", AtLeast, 3),
    ("<", Less, 3),
    (">", Greater, 3),
    ("+", Add, SUM),
    ("-", Subtract, SUM),
    ("|", Or, 5),
    ("&", And, 5),
    ("^", Xor, 5),
    ("!", OrNot, 5),
    ("*", Multiply, 6),
    ("/", Divide, 6),
    ("%", Remainder, 6),
];

impl Operator {
    /// Gives `None` for a division by zero.
    pub fn apply(self, left: i64, right: i64) -> Option<i64> {
        let shift = u32::try_from(right).unwrap_or(u32::MAX);
        Some(match self {
            Divide | Remainder if right == 0 => return None,
            Multiply => left.wrapping_mul(right),
            Divide => left.wrapping_div(right),
            Remainder => left.wrapping_rem(right),
            ShiftLeft => left.unbounded_shl(shift),
            ShiftRight => (left as u64).unbounded_shr(shift) as i64,
            Or => left | right,
            And => left & right,
            Xor => left ^ right,
            OrNot => left | !right,
            Add => left.wrapping_add(right),
            Subtract => left.wrapping_sub(right),
            Equal => -i64::from(left == right),
            Unequal => -i64::from(left != right),
            Less => -i64::from(left < right),
            AtMost => -i64::from(left <= right),
            Greater => -i64::from(left > right),
            AtLeast => -i64::from(left >= right),
            Both => (left != 0 && right != 0).into(),
            Either => (left != 0 || right != 0).into(),
            Not => (right == 0).into(),
        })
    }
}

/// What waits for the operand to its right.
enum Pending {
    Bracket(u8),
    Operation(Value, Operator, u8),
}

impl Assembler<'_> {
    pub(crate) fn expression(&mut self, line: &mut Scanner) -> Result<Value> {
        self.expression_until(line, |_, _| false)
    }

    /// One term of an address in Intel syntax: it ends before a sum, and before the factor that is a register.
    pub(crate) fn term(&mut self, line: &mut Scanner) -> Result<Value> {
        let machine = self.machine;
        self.expression_until(line, |precedence, after| {
            precedence <= SUM || x86::starts_with_register(after, machine)
        })
    }

    /// An expression whose value is known here.
    pub(crate) fn constant(&mut self, line: &mut Scanner) -> Result<i64> {
        let value = self.expression(line)?;
        self.known(value)?.ok_or_else(|| error!("the value must be known here"))
    }

    /// A constant in the range of `T`.
    pub(crate) fn number<T: TryFrom<i64>>(&mut self, line: &mut Scanner) -> Result<T> {
        let number = self.constant(line)?;
        T::try_from(number).map_err(|_| error!("{number} is out of range"))
    }

    pub(crate) fn known(&mut self, value: Value) -> Result<Option<i64>> {
        if let Some(number) = value.constant() {
            return Ok(Some(number));
        }
        self.symbols.forget_values();
        let resolved = self.resolve(value);
        self.source.spend(self.symbols.take_steps())?;
        Ok(resolved.and_then(Value::constant))
    }

    fn expression_until(
        &mut self,
        line: &mut Scanner,
        ends_at: impl Fn(u8, Scanner) -> bool,
    ) -> Result<Value> {
        let (mut stack, mut depth) = (Vec::new(), 0);
        loop {
            while let Some(pending) = self.opening(line) {
                depth += usize::from(matches!(pending, Pending::Bracket(_)));
                stack.push(pending);
                line.take(1);
            }
            let mut value = self.operand(line)?;
            loop {
                let mut after = *line;
                let next = OPERATORS.iter().find(|row| line.starts_with(row.0)).filter(|row| {
                    after.take(row.0.len());
                    depth > 0 || !ends_at(row.2, after)
                });
                while let Some(&Pending::Operation(left, operator, precedence)) = stack.last()
                    && next.is_none_or(|row| row.2 <= precedence)
                {
                    value = self.operate(operator, left, value)?;
                    stack.pop();
                }
                if let Some(&(_, operator, precedence)) = next {
                    *line = after;
                    stack.push(Pending::Operation(value, operator, precedence));
                    break;
                }
                let Some(Pending::Bracket(closing)) = stack.pop() else { return Ok(value) };
                line.expect(closing)?;
                depth -= 1;
            }
        }
    }

    /// The bracket or unary operator that comes next.
    fn opening(&self, line: &Scanner) -> Option<Pending> {
        let unary = |left, operator| Pending::Operation(Value::number(left), operator, UNARY);
        Some(match line.peek()? {
            b'(' => Pending::Bracket(b')'),
            b'[' if self.machine != Machine::AArch64 && !self.syntax.is_intel => Pending::Bracket(b']'),
            b'+' => unary(0, Add),
            b'-' => unary(0, Subtract),
            b'~' => unary(-1, Xor),
            b'!' => unary(0, Not),
            _ => return None,
        })
    }

    pub(crate) fn operate(&mut self, operator: Operator, left: Value, right: Value) -> Result<Value> {
        if let Some(value) = self.fold(operator, left, right) {
            return Ok(value);
        }
        if left.modifier.or(right.modifier).is_some() {
            bail!("a relocation cannot be computed with");
        }
        if left.constant().and(right.constant()).is_some() {
            bail!("a division by zero");
        }
        Ok(Value::symbol(self.symbols.add(Meaning::Operation(operator, Box::new([left, right])))))
    }

    fn operand(&mut self, line: &mut Scanner) -> Result<Value> {
        let mut value = match line.peek() {
            Some(b'\'') => Value::number(line.character()?.into()),
            Some(b'0'..=b'9') => self.numeral(line.word())?,
            _ if self.syntax.is_intel && x86::starts_with_register(*line, self.machine) => {
                bail!("a register in an expression")
            }
            _ => match &*line.name().map_err(|_| error!("expected an expression"))? {
                b"." => Value::symbol(self.label_here()),
                b"$" if self.syntax.is_intel => Value::symbol(self.label_here()),
                name => self.symbols.value_of(name),
            },
        };
        if self.machine != Machine::AArch64 && line.eat(b'@') {
            value.modifier =
                Some(line.keyword(x86::Modifier::named).ok_or_else(|| error!("an unknown relocation"))?);
        }
        Ok(value)
    }

    /// A number, or a use of a numeric label.
    fn numeral(&mut self, word: &[u8]) -> Result<Value> {
        let (radix, digits) = match word {
            [label @ .., direction @ (b'b' | b'f')] if label.iter().all(u8::is_ascii_digit) => {
                return self.symbols.numeric(label, *direction == b'f').map(Value::symbol);
            }
            [digits @ .., b'h' | b'H'] if self.syntax.is_intel => (16, digits),
            [b'0', b'x' | b'X', digits @ ..] => (16, digits),
            [b'0', b'b' | b'B', digits @ ..] => (2, digits),
            [b'0', ..] => (8, word),
            _ => (10, word),
        };
        // C's suffixes come in through the preprocessor.
        let digits = str::from_utf8(digits).unwrap_or_default().trim_end_matches(['u', 'U', 'l', 'L']);
        let number = u64::from_str_radix(digits, radix).map_err(|_| error!("a bad number"))?;
        Ok(Value::number(number as i64))
    }
}
