//! `.debug_line`: a header that lists the files, then one sequence of rows for each function.

use gimli::constants as dw;

use super::buffer::{Buffer, Form, Hole, OFFSET, Part};
use super::strings::Strings;
use crate::machine::{Code, Row, RowFlags};
use crate::output::stream::{Expression, Stream};
use crate::support::Leb128;

/// A special opcode adds one of `LINE_RANGE` steps from `LINE_BASE` up to the line, and some to the address.
const LINE_BASE: i64 = -5;
const LINE_RANGE: i64 = 14;
/// How many operands each standard opcode takes. Special opcodes follow them.
const OPERAND_COUNTS: [u8; 12] = [0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1];
const FIRST_SPECIAL: u8 = OPERAND_COUNTS.len() as u8 + 1;
/// What `DW_LNS_const_add_pc` adds to the address.
const CONSTANT_STEP: u32 = (u8::MAX - FIRST_SPECIAL) as u32 / LINE_RANGE as u32;

#[derive(Default)]
pub struct Lines {
    /// The number of the first file, which is the unit's own.
    pub first_file: u32,
    /// That of the unit.
    pub directory: Vec<u8>,
    /// Whole, or from `directory`.
    pub paths: Strings,
    checksums: Vec<Option<[u8; 16]>>,
    program: Buffer,
    pub log: Option<Vec<LoggedRow>>,
}

#[cfg_attr(not(feature = "jit"), expect(dead_code, reason = "only the JIT keeps a log"))]
pub struct LoggedRow {
    pub function: usize,
    pub offset: u32,
    /// An index into [`LineLog::paths`].
    pub file: u32,
    pub line: u32,
    pub column: u16,
}

/// The lines of a module, for the JIT.
#[cfg(feature = "jit")]
#[derive(Default)]
pub struct LineLog {
    pub rows: Vec<LoggedRow>,
    /// The whole path of each file.
    pub paths: Vec<Vec<u8>>,
}

/// The rows of a function that have code, each with its offset.
pub fn rows(code: &Code) -> impl Iterator<Item = (u32, Row)> {
    code.locations.iter().copied().take_while(|&(offset, _)| (offset as usize) < code.bytes.len())
}

impl Lines {
    /// The number of a file.
    pub fn add_file(&mut self, directory: &[u8], name: &[u8], checksum: Option<[u8; 16]>) -> u32 {
        let is_complete = name.starts_with(b"/") || directory.is_empty() || directory == self.directory;
        let index = match name {
            // An empty name would end the list of files.
            [] => self.paths.add(b"<unknown>"),
            _ if is_complete => self.paths.add(name),
            _ => self.paths.add(&[directory.strip_suffix(b"/").unwrap_or(directory), b"/", name].concat()),
        };
        self.checksums.resize(self.paths.len(), checksum);
        self.checksums[index as usize] = self.checksums[index as usize].or(checksum);
        index + self.first_file
    }

    /// `files` has the numbers of the function's own.
    pub fn add_function(&mut self, function: usize, code: &Code, files: &[u32], address_bytes: u8) {
        self.program.bytes.extend([0, 1 + address_bytes, dw::DW_LNE_set_address.0]);
        self.program.hole(address_bytes, Hole::Value(Expression::Code { function, offset: 0 }));
        let bytes = &mut self.program.bytes;
        let (mut reached, mut file, mut line, mut column, mut is_statement) = (0, 1, 1, 0, true);
        for (offset, Row { location, flags }) in rows(code) {
            let own = (files[location.file as usize], location.line, location.column);
            if own == (file, line, column) && offset != 0 && !flags.has(RowFlags::STATEMENT) {
                continue;
            }
            if let Some(log) = &mut self.log {
                log.push(LoggedRow {
                    function,
                    offset,
                    file: own.0 - self.first_file,
                    line: own.1,
                    column: own.2,
                });
            }
            if own.0 != file {
                bytes.push(dw::DW_LNS_set_file.0);
                bytes.unsigned(own.0.into());
            }
            if own.2 != column {
                bytes.push(dw::DW_LNS_set_column.0);
                bytes.unsigned(own.2.into());
            }
            if flags.has(RowFlags::STATEMENT) != is_statement {
                bytes.push(dw::DW_LNS_negate_stmt.0);
                is_statement = !is_statement;
            }
            if flags.has(RowFlags::PROLOGUE_END) {
                bytes.push(dw::DW_LNS_set_prologue_end.0);
            }
            add_row(bytes, offset - reached, i64::from(own.1) - i64::from(line));
            (reached, (file, line, column)) = (offset, own);
        }
        bytes.push(dw::DW_LNS_advance_pc.0);
        bytes.unsigned(code.bytes.len() as u64 - u64::from(reached));
        bytes.extend([0, 1, dw::DW_LNE_end_sequence.0]);
    }

    pub fn write<'a>(&self, form: Form, out: &mut dyn Stream<'a>) {
        const INSTRUCTION_UNIT: u8 = 1;
        const OPERATIONS_PER_INSTRUCTION: u8 = 1;
        const ROWS_ARE_STATEMENTS: u8 = 1;
        let mut rest = vec![INSTRUCTION_UNIT, OPERATIONS_PER_INSTRUCTION, ROWS_ARE_STATEMENTS];
        rest.extend([LINE_BASE as u8, LINE_RANGE as u8, FIRST_SPECIAL]);
        rest.extend(OPERAND_COUNTS);
        self.list_files(form, &mut rest);

        let mut header = Buffer::default();
        header.begin_table(form);
        if form != Form::Version4 {
            header.bytes.extend([out.catalog().architecture.address_bytes, 0]);
        }
        header.fixed(OFFSET, rest.len() as u64);
        header.bytes.extend(rest);
        header.end_table(self.program.len());
        header.write(form, Part::Lines, out);
        self.program.write(form, Part::Lines, out);
    }

    #[cfg(feature = "jit")]
    pub fn into_log(self) -> LineLog {
        let whole = |path: &[u8]| match path.starts_with(b"/") || self.directory.is_empty() {
            true => path.to_vec(),
            false => [&self.directory, &b"/"[..], path].concat(),
        };
        let paths = (0..self.paths.len()).map(|index| whole(self.paths.get(index))).collect();
        LineLog { rows: self.log.unwrap_or_default(), paths }
    }

    fn list_files(&self, form: Form, out: &mut Vec<u8>) {
        let (mut directories, mut files) = (Strings::default(), Vec::new());
        directories.add(&self.directory);
        let has_checksums = form != Form::Version4 && self.checksums.iter().all(Option::is_some);
        for index in 0..self.paths.len() {
            let path = self.paths.get(index);
            let slash =
                path.iter().rposition(|&byte| byte == b'/').filter(|&at| at != 0 && at + 1 < path.len());
            files.extend(&path[slash.map_or(0, |at| at + 1)..]);
            files.push(0);
            files.unsigned(slash.map_or(0, |at| directories.add(&path[..at]).into()));
            match self.checksums[index] {
                Some(checksum) if has_checksums => files.extend(checksum),
                // The time and the size.
                _ if form == Form::Version4 => files.extend([0, 0]),
                _ => {}
            }
        }
        if form == Form::Version4 {
            out.extend(&directories.bytes()[self.directory.len() + 1..]);
            out.push(0);
            out.extend(files);
            return out.push(0);
        }
        let columns = [
            [dw::DW_LNCT_path.0, dw::DW_FORM_string.0],
            [dw::DW_LNCT_directory_index.0, dw::DW_FORM_udata.0],
            [dw::DW_LNCT_MD5.0, dw::DW_FORM_data16.0],
        ];
        let tables = [
            (1, directories.len(), directories.bytes()),
            (2 + usize::from(has_checksums), self.paths.len(), &files),
        ];
        for (width, count, bytes) in tables {
            out.push(width as u8);
            out.extend(columns[..width].as_flattened().iter().map(|&number| number as u8));
            out.unsigned(count as u64);
            out.extend(bytes);
        }
    }
}

#[inline]
fn add_row(bytes: &mut Vec<u8>, address_step: u32, mut line_step: i64) {
    if !(LINE_BASE..LINE_BASE + LINE_RANGE).contains(&line_step) {
        bytes.push(dw::DW_LNS_advance_line.0);
        bytes.signed(std::mem::take(&mut line_step));
    }
    let without_address = i64::from(FIRST_SPECIAL) + line_step - LINE_BASE;
    let special = |step: u32| u8::try_from(without_address + LINE_RANGE * i64::from(step)).ok();
    if let Some(special) = special(address_step) {
        bytes.push(special);
    } else if let Some(special) = address_step.checked_sub(CONSTANT_STEP).and_then(special) {
        bytes.extend([dw::DW_LNS_const_add_pc.0, special]);
    } else {
        bytes.push(dw::DW_LNS_advance_pc.0);
        bytes.unsigned(address_step.into());
        bytes.push(without_address as u8);
    }
}
