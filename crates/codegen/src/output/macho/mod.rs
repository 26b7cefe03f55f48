//! Mach-O: its sections and its file.
//!
//! A linker cuts each section into *atoms* at its symbols, and then drops or moves those one by one. So a definition
//! needs no section of its own, but always a symbol, and no distance between two definitions is known before the link.

pub mod compact;
mod file;
mod relocations;
mod specifier;
mod symbols;

use std::borrow::Cow;

pub use file::FIRST_WITH_BUILD_VERSION;
pub use specifier::Specifier;
pub use symbols::may_be_hidden;

use super::catalog::Catalog;
use super::format::Format;
use super::sections::{Class, Merged, SectionFlags, SectionKind};
use super::stream::Stream;
use crate::ir::{Definition, Linkage};
use crate::machine::Reloc;
use crate::support::{Result, bail};

pub static FORMAT: Format = Format {
    prepare,
    class,
    separator: None,
    has_atoms: true,
    isolates_weak: false,
    implied,
    merged,
    pointers: ("DW.ref.", Class::DATA),
    structors: |_, constructs, _| {
        let class = class(if constructs { Class::CONSTRUCTORS } else { Class::DESTRUCTORS });
        (class.name.into(), class)
    },
    reverses_structors: |_| false,
    has_relocation: |_, kind| {
        matches!(kind, Reloc::Absolute(8) | Reloc::Relative(4 | 8) | Reloc::TlsModuleOffset)
    },
    write_notes,
    file: |catalog, _| file::write(catalog),
};

/// The specifier of each class, by its name in ELF.
const SECTIONS: &[(&str, &str)] = &[
    (".text", "__TEXT,__text,regular,pure_instructions"),
    (".rodata", "__TEXT,__const"),
    (".rodata.str1", "__TEXT,__cstring,cstring_literals"),
    (".rodata.cst4", "__TEXT,__literal4,4byte_literals"),
    (".rodata.cst8", "__TEXT,__literal8,8byte_literals"),
    (".rodata.cst16", "__TEXT,__literal16,16byte_literals"),
    (".data.rel.ro", "__DATA,__const"),
    (".data", "__DATA,__data"),
    (".bss", "__DATA,__bss,zerofill"),
    (".tdata", "__DATA,__thread_data,thread_local_regular"),
    (".tbss", "__DATA,__thread_bss,thread_local_zerofill"),
    (".init_array", "__DATA,__mod_init_func,mod_init_funcs"),
    (".fini_array", "__DATA,__mod_term_func,mod_term_funcs"),
    (".gcc_except_table", "__TEXT,__gcc_except_tab"),
    (".eh_frame", "__TEXT,__eh_frame,coalesced,no_toc+strip_static_syms+live_support"),
    (".llvm_stackmaps", "__LLVM_STACKMAPS,__llvm_stackmaps,regular,no_dead_strip"),
    (".debug_info", "__DWARF,__debug_info,regular,debug"),
    (".debug_abbrev", "__DWARF,__debug_abbrev,regular,debug"),
    (".debug_str", "__DWARF,__debug_str,regular,debug"),
    (".debug_str_offsets", "__DWARF,__debug_str_offs,regular,debug"),
    (".debug_addr", "__DWARF,__debug_addr,regular,debug"),
    (".debug_line", "__DWARF,__debug_line,regular,debug"),
    (".debug_ranges", "__DWARF,__debug_ranges,regular,debug"),
    (".debug_rnglists", "__DWARF,__debug_rnglists,regular,debug"),
    (".debug_loc", "__DWARF,__debug_loc,regular,debug"),
    (".debug_loclists", "__DWARF,__debug_loclists,regular,debug"),
    (".debug_macinfo", "__DWARF,__debug_macinfo,regular,debug"),
    (".debug_macro", "__DWARF,__debug_macro,regular,debug"),
];

/// Three words for each thread-local variable: the function that finds it, a key, and its initial value.
pub const DESCRIPTORS: Class = Class { name: "__DATA,__thread_vars,thread_local_variables", ..Class::DATA };
pub const COMPACT_UNWIND: Class = Class::unloaded("__LD,__compact_unwind,regular,debug");
const COMMAND_LINES: Class = Class { name: "__TEXT,__command_line", ..Class::READ_ONLY };

/// A private definition must start an atom. So its name gets the letter that only the linker drops.
fn prepare(catalog: &mut Catalog) -> Result<()> {
    catalog.may_be_shared = false;
    for (index, (symbol, own)) in catalog.symbols.iter_mut().zip(&catalog.module.symbols).enumerate() {
        if own.linkage == Linkage::Private && !matches!(own.definition, Definition::Label { .. }) {
            let is_plain =
                symbol.name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_.$".contains(byte));
            let name =
                if is_plain { [b"l", &symbol.name[1..]].concat() } else { format!("l.{index}").into_bytes() };
            symbol.name = name.into();
        }
    }
    Ok(())
}

fn specifier_of(name: &[u8]) -> Option<&'static str> {
    SECTIONS.iter().find(|row| row.0.as_bytes() == name).map(|row| row.1)
}

fn class(class: Class) -> Class {
    Class { name: specifier_of(class.name.as_bytes()).unwrap_or(class.name), ..class }
}

/// The whole specifier of a section that the built-in assembler has made.
pub fn assembled_name(name: &[u8]) -> Result<Vec<u8>> {
    specifier_of(name).map_or_else(|| Ok(Specifier::parse(name)?.spelled()), |own| Ok(own.into()))
}

fn implied(name: &[u8]) -> Class {
    let has_zeros = Specifier::parse(name).is_ok_and(|specifier| specifier.has_only_zeros());
    Class::new("", if has_zeros { SectionKind::Zeros } else { SectionKind::Bytes }, SectionFlags::LOADED)
}

fn merged(merged: Merged) -> (Cow<'static, [u8]>, Class) {
    let (name, entry_size) = match merged {
        Merged::Strings { unit: 1, align_log2: ..=4 } => (".rodata.str1", 0),
        Merged::Constants { size: 4 } => (".rodata.cst4", 4),
        Merged::Constants { size: 8 } => (".rodata.cst8", 8),
        Merged::Constants { size: 16 } => (".rodata.cst16", 16),
        _ => (Class::READ_ONLY.name, 0),
    };
    let class = class(Class { name, entry_size, ..Class::READ_ONLY });
    (class.name.as_bytes().into(), class)
}

fn write_notes(out: &mut dyn Stream) -> Result<()> {
    if out.catalog().executes_stack {
        bail!(Unsupported, "a trampoline on macOS, which cannot make the stack executable");
    }
    let lines = &out.catalog().module.command_lines;
    if !lines.is_empty() {
        out.enter_plain(COMMAND_LINES, 0);
        out.bytes(lines);
    }
    Ok(())
}

/// The words of each option that the module has for the linker.
pub fn linker_options<'a>(catalog: &Catalog<'a>) -> Vec<Vec<Cow<'a, [u8]>>> {
    let words = |list: &'a [u8]| list.split_inclusive(|&byte| byte == 0).map(|word| &word[..word.len() - 1]);
    let given: Vec<_> = words(&catalog.module.linker_options).map(Cow::from).collect();
    let options = given.split(|word| word.is_empty()).filter(|option| !option.is_empty());
    let libraries = words(&catalog.module.libraries).map(|name| vec![[b"-l", name].concat().into()]);
    options.map(<[_]>::to_vec).chain(libraries).collect()
}
