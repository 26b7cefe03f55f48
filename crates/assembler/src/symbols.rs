//! Symbols, and the values of expressions over them.

use object::elf::{self, SymbolBind, SymbolType, SymbolVisibility};
use rustc_hash::FxHashMap;

use crate::error::{Result, bail, error};
use crate::expression::{Operator, Value};
use crate::scanner::Scanner;
use crate::sections::Position;
use crate::{Assembler, Definition, Symbol};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SymbolId(pub u32);

#[derive(Clone, Default)]
pub enum Meaning {
    #[default]
    Undefined,
    Label(Position),
    Equal(Value),
    Operation(Operator, Box<[Value; 2]>),
    Common {
        align_log2: u8,
    },
}

#[derive(Default)]
pub struct Entry {
    pub name: Vec<u8>,
    pub meaning: Meaning,
    pub binding: Option<SymbolBind>,
    pub visibility: Option<SymbolVisibility>,
    pub kind: Option<SymbolType>,
    pub size: Option<Value>,
    /// Whether an expression names it.
    is_used: bool,
    is_behind_weakref: bool,
    /// The value that was found in generation `found`, or `None` while it is being found and if it has none.
    value: Option<Value>,
    found: u32,
}

impl Entry {
    pub fn is_local(&self) -> bool {
        self.binding.is_none_or(|binding| binding == elf::STB_LOCAL)
    }
}

#[derive(Default)]
pub struct Symbols {
    list: Vec<Entry>,
    by_name: FxHashMap<Vec<u8>, SymbolId>,
    /// The last and the next definition of each numeric label.
    numeric: FxHashMap<u64, [Option<SymbolId>; 2]>,
    pub versions: Vec<(usize, Vec<u8>)>,
    generation: u32,
    steps: u64,
}

impl std::ops::Index<SymbolId> for Symbols {
    type Output = Entry;

    fn index(&self, id: SymbolId) -> &Entry {
        &self.list[id.0 as usize]
    }
}

impl std::ops::IndexMut<SymbolId> for Symbols {
    fn index_mut(&mut self, id: SymbolId) -> &mut Entry {
        &mut self.list[id.0 as usize]
    }
}

impl Symbols {
    pub fn add(&mut self, meaning: Meaning) -> SymbolId {
        self.list.push(Entry { meaning, ..Entry::default() });
        SymbolId(self.list.len() as u32 - 1)
    }

    pub fn named(&mut self, name: &[u8]) -> SymbolId {
        if let Some(&id) = self.by_name.get(name) {
            return id;
        }
        let id = self.add(Meaning::Undefined);
        self[id].name = name.to_vec();
        self.by_name.insert(name.to_vec(), id);
        id
    }

    pub fn is_defined(&self, name: &[u8]) -> bool {
        self.by_name.get(name).is_some_and(|&id| !matches!(self[id].meaning, Meaning::Undefined))
    }

    pub fn value_of(&mut self, name: &[u8]) -> Value {
        let id = self.named(name);
        self[id].is_used = true;
        match self[id].meaning {
            Meaning::Equal(value) if value.constant().is_some() => value,
            _ => Value::symbol(id),
        }
    }

    pub fn numeric(&mut self, digits: &[u8], is_forward: bool) -> Result<SymbolId> {
        let number = label_number(digits)?;
        match self.numeric.entry(number).or_default()[usize::from(is_forward)] {
            Some(id) => Ok(id),
            None if is_forward => {
                let id = self.add(Meaning::Undefined);
                self.numeric.entry(number).or_default()[1] = Some(id);
                Ok(id)
            }
            None => bail!("no label `{number}` comes before"),
        }
    }

    pub fn define(&mut self, id: SymbolId, meaning: Meaning) -> Result<()> {
        if !matches!(self[id].meaning, Meaning::Undefined) {
            bail!("`{}` is already defined", self[id].name.escape_ascii());
        }
        self[id].meaning = meaning;
        Ok(())
    }

    pub fn define_weakref(&mut self, alias: &[u8], target: &[u8]) -> Result<()> {
        let (alias, target) = (self.named(alias), self.named(target));
        self[target].is_behind_weakref = true;
        self.define(alias, Meaning::Equal(Value::symbol(target)))
    }

    /// Must be called when symbols may have moved or been defined.
    pub fn forget_values(&mut self) {
        self.generation += 1;
    }

    /// How many symbols were evaluated since the last call.
    pub fn take_steps(&mut self) -> u64 {
        std::mem::take(&mut self.steps)
    }

    /// How an error calls a symbol.
    pub fn describe(&self, id: Option<SymbolId>) -> String {
        match id.map(|id| &self[id].name) {
            Some(name) if !name.is_empty() => format!("`{}`", name.escape_ascii()),
            _ => "a label or expression".into(),
        }
    }
}

fn label_number(digits: &[u8]) -> Result<u64> {
    str::from_utf8(digits).ok().and_then(|digits| digits.parse().ok()).ok_or_else(|| error!("a bad label"))
}

impl Assembler<'_> {
    pub(crate) fn label_here(&mut self) -> SymbolId {
        self.symbols.add(Meaning::Label(self.sections.here()))
    }

    pub(crate) fn define_label(&mut self, name: &[u8]) -> Result<()> {
        let id = if name[0].is_ascii_digit() {
            let id = self.symbols.numeric(name, true)?;
            self.symbols.numeric.insert(label_number(name)?, [Some(id), None]);
            id
        } else {
            self.symbols.named(name)
        };
        self.symbols.define(id, Meaning::Label(self.sections.here()))
    }

    /// Gives `name` the value of the expression that follows.
    pub(crate) fn assign(&mut self, name: &[u8], line: &mut Scanner, may_repeat: bool) -> Result<()> {
        let value = self.expression(line)?;
        if name == b"." {
            return self.advance_to(value, 0);
        }
        if value.modifier.is_some() {
            bail!("a symbol cannot stand for a relocation");
        }
        let mut id = self.symbols.named(name);
        if may_repeat && let Meaning::Equal(old) = self.symbols[id].meaning {
            // Earlier uses keep the old value, in a symbol that loses its name.
            let kept = Entry { meaning: Meaning::Equal(old), ..Entry::default() };
            let entry = std::mem::replace(&mut self.symbols[id], kept);
            id = self.symbols.add(Meaning::Undefined);
            self.symbols[id] = Entry { meaning: Meaning::Undefined, ..entry };
            self.symbols.by_name.insert(name.to_vec(), id);
        }
        self.symbols.define(id, Meaning::Equal(value))
    }

    pub(crate) fn position_of(&self, id: SymbolId) -> Option<Position> {
        if let Meaning::Label(position) = self.symbols[id].meaning { Some(position) } else { None }
    }

    /// The result of an operation, if it can be told now and a [`Value`] can hold it.
    pub(crate) fn fold(&self, operator: Operator, left: Value, right: Value) -> Option<Value> {
        use Operator::*;
        if let (Some(left), Some(right)) = (left.constant(), right.constant()) {
            return operator.apply(left, right).map(Value::number);
        }
        let (mut added, mut subtracted) = match operator {
            Add if left.modifier.and(right.modifier).is_none() => {
                ([left.plus, right.plus], [left.minus, right.minus])
            }
            Subtract if right.modifier.is_none() => ([left.plus, right.minus], [left.minus, right.plus]),
            Equal | Unequal | Less | AtMost | Greater | AtLeast => {
                return operator.apply(self.fold(Subtract, left, right)?.constant()?, 0).map(Value::number);
            }
            _ => return None,
        };
        let (mut number, modifier) =
            (operator.apply(left.number, right.number)?, left.modifier.or(right.modifier));
        for (to, from) in [(0, 0), (0, 1), (1, 0), (1, 1)].into_iter().filter(|_| modifier.is_none()) {
            if let Some(distance) =
                added[to].zip(subtracted[from]).and_then(|(to, from)| self.distance(to, from))
            {
                (added[to], subtracted[from], number) = (None, None, number.wrapping_add(distance));
            }
        }
        let single =
            |[first, second]: [Option<SymbolId>; 2]| first.and(second).is_none().then_some(first.or(second));
        Some(Value { plus: single(added)?, minus: single(subtracted)?, number, modifier })
    }

    fn distance(&self, to: SymbolId, from: SymbolId) -> Option<i64> {
        if to == from {
            Some(0)
        } else {
            self.sections.distance(self.position_of(to)?, self.position_of(from)?)
        }
    }

    /// The value in terms of labels and undefined symbols, if it has one.
    pub(crate) fn resolve(&mut self, value: Value) -> Option<Value> {
        [value.plus, value.minus].into_iter().flatten().for_each(|id| self.evaluate(id));
        self.substitute_values(value)
    }

    fn substitute_values(&self, value: Value) -> Option<Value> {
        let of = |id: Option<SymbolId>| id.map_or(Some(Value::default()), |id| self.symbols[id].value);
        let difference = self.fold(Operator::Subtract, of(value.plus)?, of(value.minus)?)?;
        Some(Value { modifier: value.modifier, ..difference.offset(value.number) })
    }

    /// Finds the value of a symbol and of all that it depends on. One that depends on itself gets none.
    fn evaluate(&mut self, root: SymbolId) {
        let (generation, mut stack) = (self.symbols.generation, Vec::new());
        let mut next = Some((root, false));
        while let Some((id, is_ready)) = next {
            let entry = &self.symbols[id];
            let operands = match &entry.meaning {
                Meaning::Equal(value) => std::slice::from_ref(value),
                Meaning::Operation(_, operands) => &operands[..],
                _ => &[],
            };
            if is_ready || operands.is_empty() {
                let operand = |index: usize| self.substitute_values(operands[index]);
                self.symbols[id].value = match entry.meaning {
                    Meaning::Equal(_) => operand(0),
                    Meaning::Operation(operator, _) => {
                        operand(0).zip(operand(1)).and_then(|(left, right)| self.fold(operator, left, right))
                    }
                    _ => Some(Value::symbol(id)),
                };
            } else if entry.found != generation {
                stack.push((id, true));
                stack.extend(
                    operands
                        .iter()
                        .flat_map(|value| [value.plus, value.minus])
                        .flatten()
                        .map(|id| (id, false)),
                );
                (self.symbols[id].found, self.symbols[id].value) = (generation, None);
                self.symbols.steps += 1;
            }
            next = stack.pop();
        }
    }

    pub(crate) fn export_symbols(&mut self) -> Result<Vec<Symbol>> {
        if let Some(number) =
            self.symbols.numeric.iter().filter(|label| label.1[1].is_some()).map(|label| label.0).min()
        {
            bail!("no label `{number}` comes after `{number}f`");
        }
        (0..self.symbols.list.len() as u32).map(|index| self.export(SymbolId(index))).collect()
    }

    fn export(&mut self, id: SymbolId) -> Result<Symbol> {
        let value = self.resolve(Value::symbol(id)).filter(|value| value.minus.is_none());
        let base = value.and_then(|value| value.plus);
        let offset = value.map_or(0, |value| value.number);
        let definition = match base.map(|base| (base, &self.symbols[base].meaning)) {
            Some((_, &Meaning::Label(position))) => {
                let (section, start) = self.sections.locate(position);
                Definition::At { section, offset: start.wrapping_add_signed(offset) }
            }
            Some((base, _)) if base != id => Definition::Alias { symbol: base.0 as usize, offset },
            Some((_, &Meaning::Common { align_log2 })) => Definition::Common { align_log2 },
            Some(_) => Definition::Undefined,
            None if value.is_some() => Definition::Absolute(offset),
            None if self.symbols[id].name.is_empty() => Definition::Undefined,
            None => bail!("the value of {} cannot be computed", self.symbols.describe(Some(id))),
        };
        // An alias is of the type and size of what it stands for.
        let (own, base) = (&self.symbols[id], &self.symbols[base.unwrap_or(id)]);
        let (kind, size) = (own.kind.or(base.kind), own.size.or(base.size));
        let size = size.map(|size| {
            let bytes = self.resolve(size).and_then(Value::constant);
            bytes.ok_or_else(|| error!("the size of {} is not a constant", self.symbols.describe(Some(id))))
        });
        let entry = &self.symbols[id];
        Ok(Symbol {
            name: entry.name.clone(),
            definition,
            binding: entry.binding,
            visibility: entry.visibility,
            kind,
            size: size.transpose()?.map(|size| size as u64),
            is_weakly_used: entry.is_behind_weakref && !entry.is_used,
        })
    }
}
