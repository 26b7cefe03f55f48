//! `.eh_frame`: a description entry for each function, and a common entry for each personality routine.

use gimli::constants as dw;
use rustc_hash::FxHashMap;

use super::ObjectWriter;
use crate::ir::{FunctionFlags, SymbolId};
use crate::machine::{Code, Reloc, System, Unwind};
use crate::output::call_frames::{ALIGN_LOG2, INLINE_LIMIT, encode, pointer_bytes, write_common};
use crate::output::catalog::Place;
use crate::output::exception_table::{self, FIELD};
use crate::output::sections::Class;
use crate::output::stream::Stream;

/// Room for a common entry and one function.
const FIRST_BYTES: usize = 256;

/// The offsets of the common entries written so far, by personality routine and by whether the second key signs.
pub type CommonFrames = FxHashMap<(Option<SymbolId>, bool), usize>;

impl ObjectWriter<'_> {
    pub(super) fn write_frame(&mut self, index: usize, personality: Option<SymbolId>, code: &Code) {
        let table = personality.map(|_| self.place_exception_table(index, code));
        self.write_description(index, personality, table, code);
    }

    pub(super) fn place_exception_table(&mut self, index: usize, code: &Code) -> Place {
        let section = self.catalog.sections.companion(Class::EXCEPTIONS, self.function_place(index).section);
        self.enter(section, exception_table::ALIGN_LOG2);
        let table = self.here();
        self.write_exception_table(index, code);
        Place { size: self.here().offset - table.offset, ..table }
    }

    #[inline]
    pub(super) fn write_description(
        &mut self,
        index: usize,
        personality: Option<SymbolId>,
        table: Option<Place>,
        code: &Code,
    ) {
        let (function, size) = (self.function_place(index), pointer_bytes(&self.catalog));
        self.enter_plain(Class::FRAMES, ALIGN_LOG2);
        let has_b_key = self.catalog.module.functions[index].flags.has(FunctionFlags::SIGN_WITH_B_KEY)
            && code.signs_return();
        // Apple's unwinder takes all rows of a common entry to hold from the start.
        let has_own = self.is_for_jit && self.catalog.platform.system != System::MacOs;
        // So does LLDB, which therefore gets an ordinary entry too.
        let shared = (!has_own || self.is_debugged).then(|| self.shared_common_entry(personality, has_b_key));
        let own = self.section().bytes.len();
        if has_own {
            self.write_common_entry(personality, has_b_key, &code.unwind);
        }
        let (common_offset, rows) = shared.map_or((own, &[][..]), |shared| (shared, &code.unwind));
        let relative = Reloc::Relative(size);
        let start = self.begin_entry();
        let to_common = self.section().bytes.len() - common_offset;
        self.bytes(&(to_common as u32).to_le_bytes());
        self.relocated_to(size, relative, function);
        self.bytes(&(function.size as u32).to_le_bytes());
        if size > FIELD {
            self.zeros((size - FIELD).into());
        }
        match table {
            Some(table) => {
                self.bytes(&[size]);
                self.relocated_to(size, relative, table);
            }
            None => self.bytes(&[0]),
        }
        self.end_entry(start, rows);
    }

    fn shared_common_entry(&mut self, personality: Option<SymbolId>, has_b_key: bool) -> usize {
        if let Some(&offset) = self.common_frames.get(&(personality, has_b_key)) {
            return offset;
        }
        let start = self.write_common_entry(personality, has_b_key, &[]);
        self.common_frames.insert((personality, has_b_key), start);
        start
    }

    fn write_common_entry(
        &mut self,
        personality: Option<SymbolId>,
        has_b_key: bool,
        rows: &[(u32, Unwind)],
    ) -> usize {
        self.section().bytes.reserve(FIRST_BYTES);
        let start = self.begin_entry();
        write_common(self, personality, has_b_key);
        self.end_entry(start, rows);
        start
    }

    /// Leaves room for the entry's length.
    fn begin_entry(&mut self) -> usize {
        let start = self.section().bytes.len();
        self.bytes(&[0; FIELD as usize]);
        start
    }

    /// Adds the rows, the padding and the length.
    fn end_entry(&mut self, start: usize, rows: &[(u32, Unwind)]) {
        let (architecture, section) = (self.catalog.architecture, self.section());
        let mut reached = 0;
        for &(offset, row) in rows {
            advance(&mut section.bytes, (offset - reached) / u32::from(architecture.code_alignment));
            reached = offset;
            encode(&mut section.bytes, architecture, row);
        }
        let end = section.bytes.len().next_multiple_of(1 << ALIGN_LOG2);
        section.bytes.resize(end, dw::DW_CFA_nop.0);
        section.patch(start, FIELD, (end - start - usize::from(FIELD)) as i64);
    }
}

fn advance(bytes: &mut Vec<u8>, delta: u32) {
    if delta < INLINE_LIMIT.into() {
        return bytes.extend((delta > 0).then_some(dw::DW_CFA_advance_loc.0 | delta as u8));
    }
    let (opcode, size) = match delta {
        ..=0xff => (dw::DW_CFA_advance_loc1, 1),
        0x100..=0xffff => (dw::DW_CFA_advance_loc2, 2),
        _ => (dw::DW_CFA_advance_loc4, 4),
    };
    bytes.push(opcode.0);
    bytes.extend(&delta.to_le_bytes()[..size]);
}
