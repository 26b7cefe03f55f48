//! `.debug_line`: a header that lists the files, then one sequence of rows for each function.

use gimli::constants as dw;

use super::ObjectWriter;
use crate::ir::Location;
use crate::machine::Code;
use crate::output::debug_info;
use crate::output::stream::{Expression, Leb128, Stream};

const LENGTH: u8 = 4;
/// A special opcode adds one of `LINE_RANGE` steps from `LINE_BASE` up to the line, and some to the address.
const LINE_BASE: i64 = -5;
const LINE_RANGE: i64 = 14;
/// How many operands each standard opcode takes. Special opcodes follow them.
const OPERAND_COUNTS: [u8; 12] = [0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1];
const FIRST_SPECIAL: u8 = OPERAND_COUNTS.len() as u8 + 1;

impl ObjectWriter<'_> {
    pub(super) fn write_lines(&mut self, function: usize, start: Location, code: &Code) {
        self.enter_plain(debug_info::LINES, 0);
        if self.section().bytes.is_empty() {
            self.write_line_header();
        }
        let address = self.catalog.architecture.address_bytes;
        self.bytes(&[0, 1 + address, dw::DW_LNE_set_address.0]);
        self.field(address, Expression::Code { function, offset: 0 });

        let section = self.section();
        let bytes = &mut section.bytes;
        let (mut reached, mut state) = (0, Location { file: 0, line: 1, column: 0 });
        for (offset, location) in debug_info::rows(start, code) {
            if location.file != state.file {
                bytes.push(dw::DW_LNS_set_file.0);
                bytes.unsigned(u64::from(location.file) + 1);
            }
            if location.column != state.column {
                bytes.push(dw::DW_LNS_set_column.0);
                bytes.unsigned(location.column.into());
            }
            add_row(bytes, offset - reached, i64::from(location.line) - i64::from(state.line));
            (reached, state) = (offset, location);
        }
        bytes.push(dw::DW_LNS_advance_pc.0);
        bytes.unsigned(code.bytes.len() as u64 - u64::from(reached));
        bytes.extend([0, 1, dw::DW_LNE_end_sequence.0]);
        let length = bytes.len() - usize::from(LENGTH);
        section.patch(0, LENGTH, length as i64);
    }

    fn write_line_header(&mut self) {
        const INSTRUCTION_UNIT: u8 = 1;
        const OPERATIONS_PER_INSTRUCTION: u8 = 1;
        const ROWS_ARE_STATEMENTS: u8 = 1;
        let module = self.catalog.module;
        let mut header = vec![INSTRUCTION_UNIT, OPERATIONS_PER_INSTRUCTION, ROWS_ARE_STATEMENTS];
        header.extend([LINE_BASE as u8, LINE_RANGE as u8, FIRST_SPECIAL]);
        header.extend(OPERAND_COUNTS);
        // There are no directories but the unit's own.
        header.push(0);
        for file in &module.files {
            header.extend(debug_info::path(module, file));
            // The end of the name, then the directory, time and size.
            header.extend([0; 4]);
        }
        header.push(0);

        self.zeros(LENGTH.into());
        self.bytes(&debug_info::VERSION.to_le_bytes());
        self.bytes(&(header.len() as u32).to_le_bytes());
        self.bytes(&header);
    }
}

fn add_row(bytes: &mut Vec<u8>, address_step: u32, mut line_step: i64) {
    if !(LINE_BASE..LINE_BASE + LINE_RANGE).contains(&line_step) {
        bytes.push(dw::DW_LNS_advance_line.0);
        bytes.signed(std::mem::take(&mut line_step));
    }
    let without_address = i64::from(FIRST_SPECIAL) + line_step - LINE_BASE;
    if let Ok(special) = u8::try_from(without_address + LINE_RANGE * i64::from(address_step)) {
        bytes.push(special);
    } else {
        bytes.push(dw::DW_LNS_advance_pc.0);
        bytes.unsigned(address_step.into());
        bytes.push(without_address as u8);
    }
}
