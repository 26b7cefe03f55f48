//! Tables and references.

use subzero_image::wasm::{Extent, Kind, Reason};

use super::body::{Body, Field};
use crate::ir::{Inst, IntCond, Op, Type, Value};

impl Body<'_> {
    fn table_length(&mut self, table: u32, extent: Field) -> Value {
        let (_, limits) = self.wasm.description.tables[table as usize];
        if limits.maximum == Some(limits.minimum) {
            return self.constant(Type::I32, limits.minimum.into());
        }
        // All machines are little-endian.
        self.load_field(Type::I32, self.word_of(extent, Extent::Length as u32))
    }

    /// The element at the index on top. One beyond the table traps for `reason`.
    pub fn pop_element(&mut self, table: u32, reason: Reason) -> Field {
        let (index, extent) = (self.pop(), self.record(Kind::Table, table));
        let length = self.table_length(table, extent);
        let is_beyond = self.compare(IntCond::Uge, index, length);
        self.trap_if(is_beyond, reason);
        let (start, index) =
            (self.load_word(extent, Extent::Start as u32), self.cast(Op::ZExt, self.word, index));
        (self.graph.emit(Inst::indexed(self.word, start, index, self.word.bytes().ilog2() as u8)), 0)
    }

    pub fn get_element(&mut self, table: u32) {
        let element = self.pop_element(table, Reason::TableOutOfBounds);
        let reference = self.load_word(element, 0);
        self.stack.push(reference);
    }

    pub fn set_element(&mut self, table: u32) {
        let (reference, element) = (self.pop(), self.pop_element(table, Reason::TableOutOfBounds));
        self.store_field(element, reference);
    }

    pub fn table_size(&mut self, table: u32) {
        let extent = self.record(Kind::Table, table);
        let length = self.table_length(table, extent);
        self.stack.push(length);
    }

    pub fn push_null(&mut self) {
        self.push_constant(self.word, 0);
    }

    pub fn refer_to(&mut self, function: u32) {
        let record = self.wasm.functions[function as usize].record.expect("validation has seen it declared");
        let reference = self.address_of(self.entry(Kind::Function, record));
        self.stack.push(reference);
    }
}
