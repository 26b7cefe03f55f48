//! Sizes the parts that depend on where labels are. Branches start short, and grow until all reach.

use object::elf;

use crate::error::{Result, bail, error};
use crate::expression::Value;
use crate::fixups::{Field, Fixup};
use crate::sections::{Position, extend_with};
use crate::{Assembler, Machine, Section, aarch64, data, x86};

/// After this many rounds every branch is made long, and after as many again the layout is given up.
const ROUNDS: usize = 24;

pub struct Part {
    /// Where it stands among the fixed bytes of its draft.
    pub at: u64,
    pub size: u64,
    /// The size of this part and of all before it.
    pub growth: u64,
    pub shape: Shape,
    pub template: Option<usize>,
}

/// Up to eight bytes to repeat.
#[derive(Clone, Copy)]
pub struct Pattern {
    pub bytes: [u8; 8],
    pub length: u8,
}

impl Pattern {
    pub fn new(value: i64, length: u8) -> Self {
        Self { bytes: value.to_le_bytes(), length }
    }

    pub fn as_slice(&self) -> &[u8] {
        &self.bytes[..self.length.into()]
    }
}

#[derive(Clone, Copy)]
pub enum Shape {
    /// Padding with a pattern or with no-ops, unless that would take more than `most` bytes.
    Align {
        log2: u8,
        fill: Option<Pattern>,
        most: u64,
    },
    Fill {
        count: Value,
        pattern: Pattern,
    },
    /// Padding up to an offset in the section.
    Advance {
        to: Value,
        fill: u8,
    },
    Leb128 {
        value: Value,
        is_signed: bool,
    },
    Jump(x86::Jump),
}

impl Assembler<'_> {
    pub(crate) fn lay_out(&mut self) -> Result<()> {
        let mut order: Vec<usize> = (0..self.sections.drafts.len()).collect();
        order.sort_by_key(|&draft| {
            (self.sections.drafts[draft].section, self.sections.drafts[draft].subsection)
        });
        self.sections.is_laid_out = true;
        self.place(&order)?;
        for round in 0..2 * ROUNDS {
            let (mut has_changed, mut fault) = (false, None);
            for &draft in &order {
                for index in 0..self.sections.drafts[draft].parts.len() {
                    let size = self.wanted_size(draft, index, round >= ROUNDS);
                    let part = &mut self.sections.drafts[draft].parts[index];
                    // A later round may still cure it.
                    let size =
                        size.map_err(|error| fault = Some(error.in_template(part.template))).unwrap_or(0);
                    has_changed |= std::mem::replace(&mut part.size, size) != size;
                }
            }
            if !has_changed {
                return fault.map_or(Ok(()), Err);
            }
            self.place(&order)?;
        }
        bail!("the sizes of the code and data do not settle")
    }

    /// Gives every draft and part its place, and padding its size.
    fn place(&mut self, order: &[usize]) -> Result<()> {
        self.sections.list.iter_mut().for_each(|section| section.size = 0);
        for &index in order {
            let draft = &mut self.sections.drafts[index];
            let (section, mut growth) = (draft.section, 0u64);
            draft.start = self.sections.list[section].size;
            for part in &mut draft.parts {
                if let Shape::Align { log2, most, .. } = part.shape {
                    let padding =
                        (draft.start + part.at).wrapping_add(growth).wrapping_neg() & ((1 << log2) - 1);
                    part.size = if padding <= most { padding } else { 0 };
                }
                growth = growth.saturating_add(part.size);
                part.growth = growth;
            }
            let size = (draft.start + draft.size).saturating_add(growth);
            self.sections.list[section].size = size;
            self.sections.claim(section, 0, size)?;
        }
        self.symbols.forget_values();
        Ok(())
    }

    fn wanted_size(&mut self, draft: usize, index: usize, is_hurried: bool) -> Result<u64> {
        let Part { at, size, shape, .. } = self.sections.drafts[draft].parts[index];
        let position = Position { draft: draft as u32, parts: index as u32, at };
        Ok(match shape {
            Shape::Align { .. } => size,
            Shape::Fill { count, pattern } => {
                let count = u64::try_from(self.settled(count)?).map_err(|_| error!("a negative size"))?;
                count.saturating_mul(pattern.length.into())
            }
            Shape::Advance { to, .. } => {
                let (section, start) = self.sections.locate(position);
                let distance = match self.resolve(to).and_then(Value::constant) {
                    Some(_) if self.templates.binary_search(&section).is_ok() => None,
                    Some(offset) => Some(offset.wrapping_sub(start as i64)),
                    None => self.distance_to(to, position),
                };
                distance
                    .and_then(|bytes| bytes.try_into().ok())
                    .ok_or_else(|| error!("`.org` cannot go there"))?
            }
            Shape::Leb128 { value, is_signed } => {
                let mut bytes = Vec::new();
                data::leb128(&mut bytes, self.settled(value)?, is_signed);
                bytes.len() as u64
            }
            Shape::Jump(jump) => {
                let distance = self.jump_distance(jump, position).filter(|_| !is_hurried);
                // In the first round it has no size yet, so neither have the distances over it.
                let is_short =
                    distance.is_some_and(|distance| i8::try_from(distance.wrapping_sub(2)).is_ok());
                size.max(if is_short { 2 } else { jump.long_size() })
            }
        })
    }

    fn settled(&mut self, value: Value) -> Result<i64> {
        self.resolve(value)
            .and_then(Value::constant)
            .ok_or_else(|| error!("a size or LEB128 number is not a constant"))
    }

    /// How far `value` lies after `from`, if it is in the same section.
    pub(crate) fn distance_to(&mut self, value: Value, from: Position) -> Option<i64> {
        let value = self.resolve(value).filter(|value| value.minus.is_none())?;
        Some(self.sections.distance(self.position_of(value.plus?)?, from)?.wrapping_add(value.number))
    }

    /// A jump goes straight to a global symbol too, unless that is weak or the text asks for the linker's stub.
    fn jump_distance(&mut self, jump: x86::Jump, from: Position) -> Option<i64> {
        let entry = &self.symbols[jump.target.plus?];
        let may_be_replaced =
            !entry.is_local() && entry.visibility.is_none() && jump.target.modifier.is_some();
        if may_be_replaced || entry.binding == Some(elf::STB_WEAK) || entry.kind == Some(elf::STT_GNU_IFUNC) {
            return None;
        }
        self.distance_to(jump.target, from)
    }

    /// Copies the drafts into their sections, with the parts in between.
    pub(crate) fn join_sections(&mut self) -> Result<Vec<Section>> {
        let mut order: Vec<usize> = (0..self.sections.drafts.len()).collect();
        order.sort_by_key(|&draft| self.sections.drafts[draft].subsection);
        for draft in order {
            let section = self.sections.drafts[draft].section;
            let growth = self.sections.drafts[draft].parts.last().map_or(0, |part| part.growth);
            self.sections.claim(section, growth, 0)?;
            if self.sections.list[section].kind == elf::SHT_NOBITS {
                continue;
            }
            let fixed = std::mem::take(&mut self.sections.drafts[draft].bytes);
            let (mut bytes, mut copied) = (std::mem::take(&mut self.sections.list[section].bytes), 0);
            for index in 0..self.sections.drafts[draft].parts.len() {
                let at = self.sections.drafts[draft].parts[index].at as usize;
                bytes.extend_from_slice(&fixed[std::mem::replace(&mut copied, at)..at]);
                self.write_part(draft, index, &mut bytes)?;
            }
            bytes.extend_from_slice(&fixed[copied..]);
            self.sections.list[section].bytes = bytes;
        }
        Ok(std::mem::take(&mut self.sections.list))
    }

    fn write_part(&mut self, draft: usize, index: usize, bytes: &mut Vec<u8>) -> Result<()> {
        let Part { at, size, shape, template, .. } = self.sections.drafts[draft].parts[index];
        let (position, size) = (Position { draft: draft as u32, parts: index as u32, at }, size as usize);
        match shape {
            Shape::Align { fill: None, .. } if self.machine == Machine::AArch64 => aarch64::pad(bytes, size),
            Shape::Align { fill: None, .. } => x86::pad(bytes, size, self.machine),
            Shape::Align { fill: Some(pattern), .. } | Shape::Fill { pattern, .. } => {
                let rest = size % usize::from(pattern.length);
                extend_with(bytes, &[0], rest);
                extend_with(bytes, pattern.as_slice(), size - rest);
            }
            Shape::Advance { fill, .. } => extend_with(bytes, &[fill], size),
            Shape::Leb128 { value, is_signed } => data::leb128(bytes, self.settled(value)?, is_signed),
            Shape::Jump(jump) => {
                let distance = self.jump_distance(jump, position);
                jump.write(bytes, size, distance.map_or(0, |distance| distance.wrapping_sub(size as i64)));
                if distance.is_none_or(|distance| i32::try_from(distance.wrapping_sub(size as i64)).is_err())
                {
                    let position = Position { at: at + size as u64 - 4, ..position };
                    self.fixups.push(Fixup {
                        position,
                        value: jump.target.offset(-4),
                        field: Field::Branch,
                        template,
                    });
                }
            }
        }
        Ok(())
    }
}
