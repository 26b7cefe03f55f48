//! `__compact_unwind`: an entry for each function, from which Apple's linkers make the unwinder's index.

use super::ObjectWriter;
use crate::ir::SymbolId;
use crate::machine::{Code, Reloc};
use crate::output::catalog::SymbolKind;
use crate::output::macho::COMPACT_UNWIND;
use crate::output::macho::compact::{Compact, HAS_EXCEPTION_TABLE, dwarf_encoding};
use crate::output::needs_unwinding;
use crate::output::stream::Stream;

const WORD: u8 = 8;

impl ObjectWriter<'_> {
    pub(super) fn write_compact_entry(&mut self, index: usize, personality: Option<SymbolId>, code: &Code) {
        let (module, architecture) = (self.catalog.module, self.catalog.architecture);
        if code.bytes.is_empty() {
            // Else it would be one atom with the next function, and have that one's entry.
            self.bytes(architecture.nop);
            let symbol = module.functions[index].symbol;
            self.catalog.symbols[symbol.index()].place.size = architecture.nop.len() as u64;
        }
        if !needs_unwinding(&module.functions[index], code) {
            return;
        }
        let mut handling = personality.map(|routine| {
            let (table, symbol) = (
                self.place_exception_table(index, code),
                self.catalog.add_private("exceptions", SymbolKind::Untyped),
            );
            self.set_place(symbol, table);
            (routine, table)
        });
        let encoding = match Compact::of(module, architecture, code, personality) {
            Some(compact) => compact.encoding | handling.map_or(0, |_| HAS_EXCEPTION_TABLE),
            None => {
                self.write_description(index, personality, handling.take().map(|(_, table)| table), code);
                dwarf_encoding(architecture.isa)
            }
        };
        let (function, address) = (self.function_place(index), Reloc::Absolute(WORD));
        self.enter_plain(COMPACT_UNWIND, WORD.ilog2() as u8);
        self.relocated_to(WORD, address, function);
        self.bytes([function.size as u32, encoding].map(u32::to_le_bytes).as_flattened());
        let Some((routine, table)) = handling else { return self.zeros(2 * u64::from(WORD)) };
        self.relocated(WORD, address, routine.into(), 0);
        self.relocated_to(WORD, address, table);
    }
}
