//! The least DWARF that leads a debugger to the line table: one compilation unit that lists the functions.

use gimli::constants as dw;

use super::sections::Class;
use super::stream::{Expression, Leb128, Stream};
use crate::ir::{Location, Module, SourceFile};
use crate::machine::Code;

pub const VERSION: u16 = 4;
pub const LINES: Class = Class::unloaded(".debug_line");
const ENTRIES: Class = Class::unloaded(".debug_info");
const ABBREVIATIONS: Class = Class::unloaded(".debug_abbrev");
const RANGES: Class = Class::unloaded(".debug_ranges");

/// The size of an offset or length in the 32-bit format.
const OFFSET: u8 = 4;
const PRODUCER: &str = concat!("Subzero ", env!("CARGO_PKG_VERSION"));

const UNIT: u8 = 1;
const UNIT_ATTRIBUTES: [(dw::DwAt, dw::DwForm); 7] = [
    (dw::DW_AT_producer, dw::DW_FORM_string),
    (dw::DW_AT_name, dw::DW_FORM_string),
    (dw::DW_AT_comp_dir, dw::DW_FORM_string),
    (dw::DW_AT_language, dw::DW_FORM_data2),
    (dw::DW_AT_low_pc, dw::DW_FORM_addr),
    (dw::DW_AT_stmt_list, dw::DW_FORM_sec_offset),
    (dw::DW_AT_ranges, dw::DW_FORM_sec_offset),
];
const FUNCTION: u8 = 2;
const FUNCTION_ATTRIBUTES: [(dw::DwAt, dw::DwForm); 6] = [
    (dw::DW_AT_low_pc, dw::DW_FORM_addr),
    (dw::DW_AT_high_pc, dw::DW_FORM_data4),
    (dw::DW_AT_decl_file, dw::DW_FORM_data4),
    (dw::DW_AT_decl_line, dw::DW_FORM_data4),
    (dw::DW_AT_name, dw::DW_FORM_string),
    (dw::DW_AT_linkage_name, dw::DW_FORM_string),
];

/// Where the function's source starts, if it gets debug information.
pub fn start_of(code: &Code) -> Option<Location> {
    code.locations.first().map(|&(_, start)| start)
}

/// The rows of a function's line table. The prologue belongs to the line on which the function starts.
pub fn rows(start: Location, code: &Code) -> impl Iterator<Item = (u32, Location)> {
    let within =
        code.locations.iter().copied().take_while(|&(offset, _)| (offset as usize) < code.bytes.len());
    std::iter::once((0, start)).chain(within)
}

/// The path of a file, whole or from the unit's directory, up to any zero byte.
pub fn path(module: &Module, file: &SourceFile) -> Vec<u8> {
    let is_complete = file.name.starts_with(b"/") || file.directory.is_empty();
    let path = if is_complete || file.directory == module.files[0].directory {
        file.name.clone()
    } else {
        [&file.directory, &b"/"[..], &file.name].concat()
    };
    // An empty name would end the list of files.
    match until_zero(&path) {
        [] => b"<unknown>".to_vec(),
        path => path.to_vec(),
    }
}

fn until_zero(text: &[u8]) -> &[u8] {
    text.split(|&byte| byte == 0).next().unwrap_or_default()
}

struct Function {
    index: usize,
    size: u32,
    start: Location,
}

#[derive(Default)]
pub struct Unit {
    functions: Vec<Function>,
}

impl Unit {
    pub fn add(&mut self, index: usize, start: Location, code: &Code) {
        self.functions.push(Function { index, size: code.bytes.len() as u32, start });
    }

    pub fn write<'a>(&self, out: &mut impl Stream<'a>) {
        if !self.functions.is_empty() {
            write_abbreviations(out);
            self.write_ranges(out);
            self.write_entries(out);
        }
    }

    fn write_entries<'a>(&self, out: &mut impl Stream<'a>) {
        let catalog = out.catalog();
        let (module, address) = (catalog.module, catalog.architecture.address_bytes);
        let [entries, abbreviations, lines, ranges] =
            [ENTRIES, ABBREVIATIONS, LINES, RANGES].map(|class| catalog.sections.plain(class));
        let name = |function: &Function| module.name(module.functions[function.index].symbol);

        let mut unit = vec![address, UNIT];
        for text in [PRODUCER.as_bytes(), &path(module, &module.files[0]), &module.files[0].directory] {
            unit.extend(until_zero(text));
            unit.push(0);
        }
        // Debuggers demangle names only in a language that mangles them.
        let is_mangled = self.functions.iter().any(|function| name(function).starts_with(b"_Z"));
        unit.extend(if is_mangled { dw::DW_LANG_C_plus_plus } else { dw::DW_LANG_C99 }.0.to_le_bytes());
        unit.resize(unit.len() + usize::from(address), 0);

        let offset = usize::from(OFFSET);
        let function_size = |function| 1 + usize::from(address) + 3 * offset + 2 * (name(function).len() + 1);
        let functions: usize = self.functions.iter().map(function_size).sum();
        let length = size_of_val(&VERSION) + offset + unit.len() + 2 * offset + functions + 1;

        // The lines are written by now, or are left to the assembler, which must know of their section.
        out.enter(lines, 0);
        out.enter(entries, 0);
        out.bytes(&(length as u32).to_le_bytes());
        out.bytes(&VERSION.to_le_bytes());
        out.field(OFFSET, Expression::SectionStart(abbreviations));
        out.bytes(&unit);
        out.field(OFFSET, Expression::SectionStart(lines));
        out.field(OFFSET, Expression::SectionStart(ranges));
        for entry in &self.functions {
            let function = entry.index;
            out.bytes(&[FUNCTION]);
            out.field(address, Expression::Code { function, offset: 0 });
            out.field(OFFSET, Expression::Distance { function, from: 0, to: entry.size });
            out.bytes([entry.start.file + 1, entry.start.line].map(u32::to_le_bytes).as_flattened());
            for text in [name(entry); 2] {
                out.bytes(text);
                out.zeros(1);
            }
        }
        out.zeros(1);
    }

    fn write_ranges<'a>(&self, out: &mut impl Stream<'a>) {
        let address = out.catalog().architecture.address_bytes;
        out.enter_plain(RANGES, 0);
        for &Function { index: function, size, .. } in self.functions.iter().filter(|entry| entry.size > 0) {
            out.field(address, Expression::Code { function, offset: 0 });
            out.field(address, Expression::Code { function, offset: size });
        }
        out.zeros(2 * u64::from(address));
    }
}

fn write_abbreviations<'a>(out: &mut impl Stream<'a>) {
    let mut bytes = Vec::new();
    for (code, tag, children, attributes) in [
        (UNIT, dw::DW_TAG_compile_unit, dw::DW_CHILDREN_yes, &UNIT_ATTRIBUTES[..]),
        (FUNCTION, dw::DW_TAG_subprogram, dw::DW_CHILDREN_no, &FUNCTION_ATTRIBUTES[..]),
    ] {
        bytes.push(code);
        bytes.unsigned(tag.0.into());
        bytes.push(children.0);
        for (attribute, form) in attributes {
            bytes.unsigned(attribute.0.into());
            bytes.unsigned(form.0.into());
        }
        bytes.extend([0, 0]);
    }
    bytes.push(0);
    out.enter_plain(ABBREVIATIONS, 0);
    out.bytes(&bytes);
}
