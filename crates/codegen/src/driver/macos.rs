//! What a module means on macOS, beyond what it says.

use rustc_hash::FxHashMap;

use crate::ir::{CodeModel, Definition, FunctionFlags, Linkage, Module, ModuleFlags, SymbolId};
use crate::machine::{Isa, RelocationModel, Settings};
use crate::output::Specifier;
use crate::support::{Result, Span, bail};

/// `version` is the oldest one of the system on which the code must run, if a triple says so.
pub fn adapt(module: &mut Module, isa: Isa, version: Option<[u8; 3]>, settings: &Settings) -> Result<()> {
    if settings.relocation_model != RelocationModel::Pic {
        bail!(Unsupported, "the static relocation model on macOS, where all code is position-independent");
    }
    if module.abi.code_model != CodeModel::Small {
        bail!(Unsupported, "another code model than the small one on macOS");
    }
    if settings.sandbox || module.flags.has(ModuleFlags::PEXE) {
        bail!(Unsupported, "a pexe or the sandbox on macOS");
    }
    if settings.split_dwarf_file.is_some() {
        bail!(Unsupported, "split DWARF on macOS, whose linker leaves all debug information in the objects");
    }
    let (usual, oldest) =
        if isa == Isa::AArch64 { ([11, 0, 0], [11, 0, 0]) } else { ([10, 14, 0], [10, 0, 0]) };
    module.abi.system_version = version.unwrap_or(usual).max(oldest);
    for id in (0..module.symbols.len()).map(SymbolId::new) {
        check_symbol(module, id).map_err(|error| error.in_global(module.name(id)))?;
        let symbol = &mut module.symbols[id.index()];
        // A name is bound to its library at link time, so only a weak definition can give way to another.
        symbol.dso_local |= symbol.definition != Definition::External && symbol.linkage == Linkage::External;
        // The linker merges no constants that have names.
        symbol.unnamed_addr &= symbol.linkage != Linkage::Internal;
    }
    for header in &mut module.functions {
        if header.hooks.as_ref().is_some_and(|hooks| hooks.nops_before != 0 || hooks.nops_after != 0) {
            let name = module.symbols[header.symbol.index()].name;
            bail!(
                Unsupported,
                "the patchable entry of `{}` on macOS",
                module.strings[name.range()].escape_ascii()
            );
        }
        // x29 must always lead to a frame record.
        let frames = FunctionFlags::RESERVE_FRAME_POINTER | FunctionFlags::NON_LEAF_FRAME_POINTER;
        header.flags |= frames.when(isa == Isa::AArch64 && !header.flags.has(FunctionFlags::NAKED));
    }
    // There is one list of each kind, so priorities hold only within an object.
    module.constructors.sort_by_key(|structor| structor.priority);
    module.destructors.sort_by_key(|structor| structor.priority);
    respell_sections(module)
}

fn check_symbol(module: &Module, id: SymbolId) -> Result<()> {
    let symbol = module.symbol(id);
    let construct = match symbol.definition {
        _ if symbol.comdat.is_some() => "a comdat",
        Definition::IFunc { .. } => "an ifunc",
        Definition::Variable(_) if symbol.tls.is_some() && !symbol.section.is_empty() => {
            "a thread-local variable in a named section"
        }
        Definition::Alias { target, offset } if offset != 0 => match module.symbol(target) {
            base if base.tls.is_some() => "an alias of a part of a thread-local variable",
            base if offset < 0 || (!base.is_function && offset >= base.bytes.into()) => {
                "an alias of a place outside its definition"
            }
            _ => return Ok(()),
        },
        _ if symbol.excluded => "a section that the linker must leave out",
        _ => return Ok(()),
    };
    bail!(Unsupported, "{construct} on macOS")
}

/// Gives all members of a section one specifier. Only the first must state its type.
fn respell_sections(module: &mut Module) -> Result<()> {
    let mut known = FxHashMap::default();
    for id in (0..module.symbols.len()).map(SymbolId::new) {
        let symbol = module.symbol(id);
        if symbol.section.is_empty() || symbol.definition == Definition::External {
            continue;
        }
        let text = module.string(symbol.section).to_vec();
        let specifier = Specifier::parse(&text).map_err(|error| error.in_global(module.name(id)))?;
        let (flags, span) = *known
            .entry([specifier.segment, specifier.section].map(<[u8]>::to_vec))
            .or_insert_with(|| (specifier.flags(), Span::append(&mut module.strings, specifier.spelled())));
        if specifier.flags.is_some_and(|own| own != flags) {
            let (name, section) = (module.name(id).escape_ascii(), text.escape_ascii());
            bail!(Invalid, "`{name}` gives the section `{section}` another type than it has");
        }
        module.symbols[id.index()].section = span;
    }
    Ok(())
}
