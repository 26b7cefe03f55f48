//! What a module's header means under each system.

use crate::ir::{
    CodeModel, Comdat, ComdatMatch, Definition, DllStorage, FunctionFlags, Linkage, Module, Symbol,
};
use crate::machine::{Settings, System};
use crate::support::{Result, Span, Warning, WarningKind, bail, error};

/// Settles what the input leaves to the system, and refuses what that cannot do.
pub fn adapt(module: &mut Module, system: System, settings: &Settings) -> Result<()> {
    if system.is_windows() {
        return adapt_to_windows(module, system, settings);
    }
    match module.comdats.iter().find(|comdat| comdat.matching != ComdatMatch::Any) {
        Some(comdat) => {
            bail!(
                Unsupported,
                "the selection kind of the comdat `{}`",
                module.string(comdat.name).escape_ascii()
            )
        }
        None => Ok(()),
    }
}

#[cold]
fn adapt_to_windows(module: &mut Module, system: System, settings: &Settings) -> Result<()> {
    if let Some(flag) = &module.windows.refused_flag {
        bail!(Unsupported, "the module flag `{flag}`");
    }
    if module.flags.has(crate::ir::ModuleFlags::PEXE) || settings.sandbox {
        bail!(Unsupported, "a pexe or the sandbox on Windows");
    }
    let has_debug = !module.debug.units.is_empty() && !settings.strips_debug;
    if has_debug && (settings.split_dwarf_file.is_some() || settings.compresses_debug) {
        bail!(Unsupported, "split or compressed debug information on Windows");
    }
    if let Some(header) = module.functions.iter().find(|header| header.flags.has(FunctionFlags::SHORT_PROBES))
    {
        let error = error!(Unsupported, "a `stack-probe-size` of less than a page");
        return Err(error.in_function(module.name(header.symbol)));
    }
    // No image is larger than the small model reaches.
    module.abi.code_model = CodeModel::Small;
    for symbol in &mut module.symbols {
        symbol.dso_local = is_in_image(symbol, system);
        if let Some(renamed) = system.personality_name(&module.strings[symbol.name.range()])
            && symbol.definition == Definition::External
        {
            symbol.name = Span::append(&mut module.strings, renamed.iter().copied());
        }
        let is_split = match symbol.definition {
            Definition::Function(_) => settings.function_sections,
            Definition::Variable(_) => settings.data_sections,
            _ => false,
        };
        // Microsoft's linker and lld drop only comdats. MinGW's drops any section.
        let is_plain = symbol.comdat.is_none() && symbol.section.is_empty() && !symbol.retained;
        if is_split
            && is_plain
            && system == System::Msvc
            && matches!(symbol.linkage, Linkage::External | Linkage::Internal)
        {
            symbol.comdat = Some(module.comdats.len() as u32);
            module.comdats.push(Comdat { name: symbol.name, deduplicate: false, matching: ComdatMatch::Any });
        }
    }
    Ok(())
}

/// A linker makes a stub for a function of another image. For such a variable, MinGW's has an address patched at load time.
fn is_in_image(symbol: &Symbol, system: System) -> bool {
    match symbol.definition {
        Definition::External if symbol.dll == DllStorage::Import => false,
        Definition::External => symbol.dso_local || symbol.is_function || system == System::Msvc,
        _ => true,
    }
}

pub fn warning(module: &Module, system: System) -> Option<Warning> {
    (system.is_windows() && module.windows.wants_code_view && !module.debug.units.is_empty()).then(|| {
        Warning {
            kind: WarningKind::DebugFormat,
            function: None,
            message: "the module asks for CodeView, and gets DWARF, which Microsoft's debuggers do not read"
                .into(),
        }
    })
}
