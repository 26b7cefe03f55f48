//! `.drectve`: the options that an object gives the linker.

use std::io::Write;

use crate::ir::{Definition, DllStorage, Linkage, Visibility};
use crate::machine::{FileType, System};
use crate::output::catalog::Catalog;
use crate::output::sections::{Class, SectionFlags, SectionKind};
use crate::output::stream::Stream;
use crate::support::{Result, bail};

pub const DIRECTIVES: Class = Class::new(".drectve", SectionKind::Note, SectionFlags::EXCLUDED);

pub fn write<'a>(out: &mut dyn Stream<'a>) -> Result<()> {
    let (options, module) = (options(out.catalog())?, out.catalog().module);
    for (class, bytes) in
        [(DIRECTIVES, &options), (Class::unloaded(".GCC.command.line"), &module.command_lines)]
    {
        if !bytes.is_empty() {
            out.enter_plain(class, 0);
            out.bytes(bytes);
        }
    }
    Ok(())
}

fn options(catalog: &Catalog) -> Result<Vec<u8>> {
    let (module, is_gnu, mut options) =
        (catalog.module, catalog.platform.system == System::MinGw, Vec::new());
    let words = |list| <[u8]>::split(list, |&byte| byte == 0).filter(|word| !word.is_empty());
    words(&module.linker_options).for_each(|word| options.extend([b" ", word].concat()));
    words(&module.libraries).try_for_each(|library| add(&mut options, "/DEFAULTLIB", library))?;
    for (symbol, entry) in module.symbols.iter().zip(&catalog.symbols) {
        if symbol.retained && !is_gnu && !entry.is_local() {
            add(&mut options, "/INCLUDE", &entry.name)?;
        }
        if symbol.definition == Definition::External {
            continue;
        }
        if symbol.dll == DllStorage::Export {
            let (option, data) = if is_gnu { ("-export", b",data") } else { ("/EXPORT", b",DATA") };
            add(&mut options, option, &entry.name)?;
            options.extend(data.iter().filter(|_| !symbol.is_function));
        } else if is_gnu && symbol.visibility == Visibility::Hidden {
            // MinGW's linkers export every symbol of a library that marks none.
            add(&mut options, "-exclude-symbols", &entry.name)?;
        }
    }
    // From text, the assembler adds these.
    if is_gnu && catalog.settings.file_type == FileType::Object {
        let commons =
            catalog.symbols.iter().filter(|entry| entry.linkage == Linkage::Common && !entry.is_placed());
        for entry in commons.filter(|entry| entry.place.offset > 1) {
            add(&mut options, "-aligncomm", &entry.name)?;
            write!(options, ",{}", entry.place.offset.ilog2()).expect("a vector takes all bytes");
        }
    }
    Ok(options)
}

fn add(options: &mut Vec<u8>, option: &str, name: &[u8]) -> Result<()> {
    let is_bare = name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_@#".contains(byte));
    let is_export = option.eq_ignore_ascii_case("/export") || option == "-export";
    if name.iter().any(|byte| b"\"\n".contains(byte) || is_export && b",=".contains(byte))
        || name.ends_with(b"\\")
    {
        bail!(Unsupported, "the name `{}` in the linker's option `{option}`", name.escape_ascii());
    }
    let quote: &[u8] = if is_bare { b"" } else { b"\"" };
    options.extend([b" ", option.as_bytes(), b":", quote, name, quote].concat());
    Ok(())
}
