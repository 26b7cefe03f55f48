//! Changes how other objects see a module's symbols.

use crate::ir::{Definition, Linkage, Module, Visibility};
use crate::support::Span;

/// Lets the other objects of the linked program see every local definition.
pub fn externalize(module: &mut Module) {
    for symbol in &mut module.symbols {
        let is_local = matches!(symbol.linkage, Linkage::Internal | Linkage::Private);
        if is_local && !matches!(symbol.definition, Definition::Label { .. }) {
            (symbol.linkage, symbol.visibility) = (Linkage::External, Visibility::Hidden);
        }
    }
}

/// Renames all that `original` defines, so that two translations of it fit in one program.
pub fn add_prefix(module: &mut Module, original: &Module, prefix: &[u8]) {
    let symbols = module.symbols.iter_mut().zip(&original.symbols).filter(|(symbol, original)| {
        original.definition != Definition::External && symbol.linkage != Linkage::Private
    });
    let groups = module.comdats.iter_mut().map(|comdat| &mut comdat.name);
    for name in symbols.map(|(symbol, _)| &mut symbol.name).chain(groups) {
        *name = Span::append(&mut module.strings, prefix.iter().chain(original.string(*name)).copied());
    }
}
