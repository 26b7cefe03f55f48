//! What refers to the code: the table of addresses, and the lists of ranges and locations.

use gimli::constants::{self as dw, DwAt};
use rustc_hash::FxHashMap;

use super::buffer::{Buffer, Form, Hole, OFFSET, Part};
use super::tree::Tree;
use crate::output::catalog::{Name, SymbolKind};
use crate::output::stream::{Expression, Stream};
use crate::support::Leb128;

/// The size of the header of a section of lists, after which the offsets of the lists are.
pub const LISTS_HEADER: u32 = 12;

/// A place in a function: at an instruction, or one byte into it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Spot {
    pub instruction: u32,
    pub is_inside: bool,
}

impl Spot {
    pub fn at(instruction: u32) -> Self {
        Self { instruction, is_inside: false }
    }

    pub fn offset(self) -> u32 {
        self.instruction + u32::from(self.is_inside)
    }
}

/// Writes addresses, and distances within the current function.
pub struct Addresses {
    form: Form,
    pub size: u8,
    /// In assembly text, the offsets in the current function that need labels. An assembler may choose other sizes
    /// for instructions, so it has to work out the distances.
    pub labels: Option<Vec<u32>>,
    table: Buffer,
    symbols: FxHashMap<Name, u32>,
    /// The current function, and the index of its start.
    function: (usize, u32),
}

impl Addresses {
    pub fn new(form: Form, size: u8, is_text: bool) -> Self {
        let mut table = Buffer::default();
        table.begin_table(form);
        table.bytes.extend([size, 0]);
        Self {
            form,
            size,
            labels: is_text.then(Vec::new),
            table,
            symbols: FxHashMap::default(),
            function: (0, 0),
        }
    }

    pub fn begin_function(&mut self, function: usize) {
        self.function = (function, self.add(Expression::Code { function, offset: 0 }));
        self.labels.iter_mut().for_each(Vec::clear);
    }

    /// The index of a new entry of the table.
    #[inline]
    fn add(&mut self, address: Expression) -> u32 {
        if self.form != Form::Version4 {
            self.table.hole(self.size, Hole::Value(address));
        }
        (self.table.hole_count() as u32).saturating_sub(1)
    }

    #[inline]
    fn label(&mut self, offset: u32) {
        self.labels.iter_mut().for_each(|labels| labels.push(offset));
    }

    /// Adds an attribute with an address in the function.
    pub fn code(&mut self, tree: &mut Tree, attribute: DwAt, offset: u32) {
        let address = Expression::Code { function: self.function.0, offset };
        self.label(offset);
        if self.form == Form::Version4 {
            tree.attribute(attribute, dw::DW_FORM_addr);
            return tree.arena.hole(self.size, Hole::Value(address));
        }
        tree.attribute(attribute, dw::DW_FORM_addrx);
        tree.arena.bytes.unsigned(if offset == 0 { self.function.1 } else { self.add(address) }.into());
    }

    pub fn low_and_high(&mut self, tree: &mut Tree, from: u32, to: u32) {
        self.code(tree, dw::DW_AT_low_pc, from);
        tree.attribute(dw::DW_AT_high_pc, dw::DW_FORM_data4);
        self.distance(&mut tree.arena, OFFSET, from, Spot::at(to));
    }

    /// Appends a distance in `size` bytes, or with 0 as a number of variable length.
    #[inline]
    pub fn distance(&mut self, out: &mut Buffer, size: u8, from: u32, to: Spot) {
        let (function, distance) = (self.function.0, (to.offset() - from).into());
        match (&mut self.labels, size) {
            (None, 0) => out.bytes.unsigned(distance),
            (None, _) => out.fixed(size, distance),
            (Some(labels), _) => {
                labels.push(to.instruction);
                let Spot { instruction, is_inside } = to;
                let within = Expression::Within { function, instruction };
                out.hole(
                    size,
                    Hole::Value(if is_inside {
                        within
                    } else {
                        Expression::Distance { function, from, to: instruction }
                    }),
                );
            }
        }
    }

    /// Appends an operation that pushes the address of a symbol.
    pub fn push_symbol(&mut self, out: &mut Buffer, symbol: Name) {
        let address = Expression::Address { symbol, addend: 0 };
        if self.form == Form::Version4 {
            out.bytes.push(dw::DW_OP_addr.0);
            return out.hole(self.size, Hole::Value(address));
        }
        let index = self.symbols.get(&symbol).copied().unwrap_or_else(|| self.add(address));
        self.symbols.insert(symbol, index);
        out.bytes.push(dw::DW_OP_addrx.0);
        out.bytes.unsigned(index.into());
    }

    /// Appends operations that push the address of a thread-local symbol.
    pub fn push_thread_local(&mut self, out: &mut Buffer, symbol: Name) {
        if self.form == Form::Split {
            out.bytes.push(dw::DW_OP_constx.0);
            out.bytes.unsigned(self.add(Expression::ThreadOffset(symbol)).into());
        } else {
            out.bytes.push(if self.size == 8 { dw::DW_OP_const8u } else { dw::DW_OP_const4u }.0);
            out.hole(self.size, Hole::Value(Expression::ThreadOffset(symbol)));
        }
        out.bytes.push(dw::DW_OP_form_tls_address.0);
    }

    pub fn write<'a>(&mut self, out: &mut dyn Stream<'a>) {
        if self.form != Form::Version4 {
            self.table.end_table(0);
            self.table.write(self.form, Part::Addresses, out);
        }
    }
}

/// A section of lists. Those of ranges and of locations share the codes that are used here.
pub struct Lists {
    form: Form,
    part: Part,
    pub buffer: Buffer,
    starts: Vec<u32>,
    /// How many holes the buffer had before the last list.
    earlier_holes: usize,
}

impl Lists {
    pub fn new(form: Form, part: Part) -> Self {
        Self { form, part, buffer: Buffer::default(), starts: Vec::new(), earlier_holes: 0 }
    }

    pub fn is_empty(&self) -> bool {
        self.starts.is_empty()
    }

    #[inline]
    pub fn begin(&mut self) {
        self.starts.push(self.buffer.len() as u32);
        self.earlier_holes = self.buffer.hole_count();
    }

    /// Makes the entries that follow count from the start of the current function.
    #[inline]
    pub fn enter_function(&mut self, addresses: &Addresses) {
        let (function, index) = addresses.function;
        if self.form == Form::Version4 {
            self.buffer.fixed(addresses.size, u64::MAX);
            self.buffer.hole(addresses.size, Hole::Value(Expression::Code { function, offset: 0 }));
        } else {
            self.buffer.bytes.push(dw::DW_RLE_base_addressx.0);
            self.buffer.bytes.unsigned(index.into());
        }
    }

    /// Adds a range that is not empty.
    #[inline]
    pub fn range(&mut self, addresses: &mut Addresses, from: Spot, to: Spot) {
        let size = if self.form == Form::Version4 { addresses.size } else { 0 };
        if size == 0 {
            self.buffer.bytes.push(dw::DW_RLE_offset_pair.0);
        }
        addresses.distance(&mut self.buffer, size, 0, from);
        addresses.distance(&mut self.buffer, size, 0, to);
    }

    /// Adds the whole of the current function.
    pub fn function(&mut self, addresses: &mut Addresses, size: u32) {
        let (function, index) = addresses.function;
        if self.form == Form::Version4 {
            addresses.label(size);
            return [0, size].into_iter().for_each(|offset| {
                self.buffer.hole(addresses.size, Hole::Value(Expression::Code { function, offset }))
            });
        }
        self.buffer.bytes.push(dw::DW_RLE_startx_length.0);
        self.buffer.bytes.unsigned(index.into());
        addresses.distance(&mut self.buffer, 0, 0, Spot::at(size));
    }

    /// Adds a location, unless it is too long for the format.
    #[inline]
    pub fn location(&mut self, addresses: &mut Addresses, (from, to): (Spot, Spot), expression: &Buffer) {
        let Ok(length) = u16::try_from(expression.len()) else { return };
        self.range(addresses, from, to);
        match self.form {
            Form::Version4 => self.buffer.fixed(2, length.into()),
            _ => self.buffer.bytes.unsigned(length.into()),
        }
        self.buffer.append_all(expression);
    }

    /// Ends the list, and adds the attribute that refers to it.
    #[inline]
    pub fn end(&mut self, addresses: &Addresses, tree: &mut Tree, attribute: DwAt) {
        let size = if self.form == Form::Version4 { 2 * addresses.size } else { 1 };
        (0..size).for_each(|_| self.buffer.bytes.push(0));
        let last = self.starts.len() - 1;
        if self.form == Form::Version4 {
            return tree.offset(attribute, self.part, self.starts[last]);
        }
        let number = self.twin(last).inspect(|_| {
            self.buffer.bytes.truncate(self.starts[last] as usize);
            self.starts.pop();
        });
        tree.attribute(
            attribute,
            if self.part == Part::Ranges { dw::DW_FORM_rnglistx } else { dw::DW_FORM_loclistx },
        );
        tree.arena.bytes.unsigned(number.unwrap_or(last) as u64);
    }

    /// A recent list like the last one. Nested scopes often have the same ranges, and inlined parameters the same places.
    #[inline]
    fn twin(&self, last: usize) -> Option<usize> {
        const COMPARED: usize = 12;
        let (bytes, start) = (&self.buffer.bytes, |number: usize| self.starts[number] as usize);
        let is_twin = |&number: &usize| bytes[start(number)..start(number + 1)] == bytes[start(last)..];
        let is_plain = self.buffer.hole_count() == self.earlier_holes;
        (last.saturating_sub(COMPARED)..last).filter(|_| is_plain).rfind(is_twin)
    }

    pub fn write<'a>(&self, addresses: &Addresses, out: &mut dyn Stream<'a>) {
        if self.is_empty() {
            return;
        }
        if self.form == Form::Version4 {
            return self.buffer.write(self.form, self.part, out);
        }
        let mut header = Buffer::default();
        header.begin_table(self.form);
        header.bytes.extend([addresses.size, 0]);
        header.fixed(OFFSET, self.starts.len() as u64);
        if addresses.labels.is_some() {
            return self.write_with_labels(&header, out);
        }
        let table = u32::from(OFFSET) * self.starts.len() as u32;
        self.starts.iter().for_each(|start| header.fixed(OFFSET, (table + start).into()));
        header.end_table(self.buffer.len());
        header.write(self.form, self.part, out);
        self.buffer.write(self.form, self.part, out);
    }

    /// In text, only the assembler knows how long a list is.
    fn write_with_labels<'a>(&self, header: &Buffer, out: &mut dyn Stream<'a>) {
        let labels: Vec<_> = (0..self.starts.len() + 2)
            .map(|_| out.catalog().add_private("list", SymbolKind::Untyped))
            .collect();
        let [table, end, lists @ ..] = &labels[..] else { return };
        let from_table = |&symbol: &Name, addend| Expression::Difference { symbol, addend, minus: *table };
        out.enter_plain(self.form.class(self.part), 0);
        out.field(OFFSET, from_table(end, (LISTS_HEADER - u32::from(OFFSET)).into()));
        out.bytes(&header.bytes[OFFSET.into()..]);
        out.define(*table, 0);
        lists.iter().for_each(|list| out.field(OFFSET, from_table(list, 0)));
        let ends = self.starts[1..].iter().map(|&start| start as usize).chain([self.buffer.len()]);
        for ((&label, &start), end) in lists.iter().zip(&self.starts).zip(ends) {
            out.define(label, 0);
            self.buffer.write_range(self.form, start as usize..end, out);
        }
        out.define(*end, 0);
    }
}
