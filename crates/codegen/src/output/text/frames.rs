//! `.eh_frame` spelled out as data, for an assembler whose `.cfi` directives make absolute pointers. Those would
//! need relocations at run time, in a section that is not writable.

use gimli::constants as dw;

use super::{TextWriter, put};
use crate::ir::SymbolId;
use crate::machine::Code;
use crate::output::call_frames::{ALIGN_LOG2, encode, write_common};
use crate::output::catalog::{Name, SymbolKind};
use crate::output::exception_table::FIELD;
use crate::output::sections::Class;
use crate::output::stream::{Expression, Stream};

/// Whether inline assembly has `.cfi` directives, which can only add to those of the function.
pub fn has_own_directives(code: &Code) -> bool {
    code.needs_assembler && code.listing.text.windows(5).any(|word| word == b".cfi_")
}

impl TextWriter<'_> {
    /// Writes the description of function `index`, each of whose rows has a label.
    pub(super) fn write_frame(&mut self, index: usize, code: &Code, handling: Option<(SymbolId, Name)>) {
        let architecture = self.catalog.architecture;
        debug_assert_eq!(architecture.code_alignment, 1, "distances are written in bytes");
        self.enter_plain(Class::FRAMES, ALIGN_LOG2);
        let common_entry = self.common_entry(handling.map(|(routine, _)| routine));
        let distance = |from, to| Expression::Distance { function: index, from, to };
        self.write_entry(|text| {
            put!(text.out, "\t.4byte .-{}\n", text.catalog.definition(common_entry));
            put!(text.out, "\t.4byte {}-.\n", text.catalog.label(index, 0));
            text.field(FIELD, distance(0, code.bytes.len() as u32));
            let mut bytes = vec![if handling.is_some() { FIELD } else { 0 }];
            if let Some((_, table)) = handling {
                text.bytes(&std::mem::take(&mut bytes));
                text.field(FIELD, Expression::Relative(table));
            }
            let mut reached = 0;
            for &(offset, row) in &code.unwind {
                if offset != reached {
                    bytes.push(dw::DW_CFA_advance_loc4.0);
                    text.bytes(&std::mem::take(&mut bytes));
                    text.field(4, distance(std::mem::replace(&mut reached, offset), offset));
                }
                encode(&mut bytes, architecture, row);
            }
            text.bytes(&bytes);
        });
    }

    fn common_entry(&mut self, personality: Option<SymbolId>) -> Name {
        if let Some(&label) = self.common_frames.get(&personality) {
            return label;
        }
        let label = self.catalog.add_private("common", SymbolKind::Untyped);
        put!(self.out, "{}:\n", self.catalog.definition(label));
        self.write_entry(|text| write_common(text, personality, false));
        self.common_frames.insert(personality, label);
        label
    }

    /// Puts an entry's length before its `contents`, and its padding after them.
    fn write_entry(&mut self, contents: impl FnOnce(&mut Self)) {
        let end = self.catalog.add_private("entry", SymbolKind::Untyped);
        put!(self.out, "\t.4byte {}-.-{FIELD}\n", self.catalog.definition(end));
        contents(self);
        put!(self.out, "\t.p2align {ALIGN_LOG2}\n{}:\n", self.catalog.definition(end));
    }
}
