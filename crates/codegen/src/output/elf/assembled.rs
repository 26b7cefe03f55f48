//! The built-in assembler describes its symbols in ELF's numbers, whatever the format of the output.

use object::elf;
use subzero_assembler::{self as built_in, Definition};

use crate::ir::{Linkage, Visibility};
use crate::output::catalog::{Symbol, SymbolKind};

pub fn is_global(symbol: &built_in::Symbol) -> bool {
    symbol.binding == Some(elf::STB_GLOBAL)
}

/// Adds what the assembly says of a symbol to what the module does.
pub fn apply(symbol: &built_in::Symbol, entry: &mut Symbol, private_prefix: &str) {
    entry.linkage = match (symbol.binding, entry.linkage) {
        (Some(elf::STB_WEAK), _) | (Some(elf::STB_GLOBAL) | None, Linkage::Weak) => Linkage::Weak,
        (Some(elf::STB_GLOBAL), Linkage::Common) => Linkage::Common,
        (Some(elf::STB_GLOBAL), _) => Linkage::External,
        (None, linkage) if symbol.definition == Definition::Undefined => linkage,
        _ if entry.name.starts_with(private_prefix.as_bytes()) => Linkage::Private,
        _ => Linkage::Internal,
    };
    entry.visibility = match symbol.visibility {
        Some(elf::STV_HIDDEN) => Visibility::Hidden,
        Some(elf::STV_PROTECTED) => Visibility::Protected,
        _ => entry.visibility,
    };
    entry.kind = match (symbol.kind, entry.kind) {
        (Some(elf::STT_GNU_IFUNC), _) => SymbolKind::IFunc,
        (Some(elf::STT_FUNC), SymbolKind::Untyped) => SymbolKind::Function,
        (Some(elf::STT_OBJECT), SymbolKind::Untyped) => SymbolKind::Variable,
        (Some(elf::STT_TLS), SymbolKind::Untyped) => SymbolKind::ThreadLocal,
        (_, kind) => kind,
    };
}
