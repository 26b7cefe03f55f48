//! Cuts a module down to some of its definitions. The others become declarations, for another object to define.

use super::list::Chosen;
use crate::ir::{Definition, Linkage, Module, Structor, SymbolId};
use crate::support::{Result, bail};

/// Leaves the indices in the definitions stale.
pub fn keep(module: &mut Module, mut chosen: Chosen) -> Result<()> {
    follow_labels(module, &mut chosen)?;
    for id in (0..module.symbols.len()).map(SymbolId::new) {
        chosen.symbols[id.index()] = chosen.has(module.base_of(id).0);
    }
    module.functions.retain(|header| chosen.has(header.symbol));
    module.variables.retain(|variable| chosen.has(variable.symbol));
    if !chosen.rest {
        module.assembly.clear();
    }
    let is_defined = |key: SymbolId| module.symbols[key.index()].definition != Definition::External;
    for structors in [&mut module.constructors, &mut module.destructors] {
        structors.retain_mut(|Structor { key, .. }| chosen.rest && key.take().is_none_or(is_defined));
    }
    for (symbol, is_chosen) in module.symbols.iter_mut().zip(chosen.symbols) {
        // The linker keeps one object's group of a name, and so would drop the members in the other part.
        symbol.comdat = None;
        if !is_chosen && symbol.definition != Definition::External {
            (symbol.definition, symbol.linkage) = (Definition::External, Linkage::External);
        }
    }
    Ok(())
}

/// A label means nothing in another translation of its function, so a variable that holds one goes with that.
fn follow_labels(module: &Module, chosen: &mut Chosen) -> Result<()> {
    for header in &module.functions {
        for (_, label) in &header.labels {
            chosen.symbols[label.index()] = chosen.has(header.symbol);
        }
    }
    for variable in &module.variables {
        let fields = &module.relocations[variable.relocations.range()];
        let mut labels = (fields.iter().map(|field| field.target))
            .filter(|&target| matches!(module.symbol(target).definition, Definition::Label { .. }));
        let Some(is_chosen) = labels.next().map(|label| chosen.has(label)) else { continue };
        if labels.any(|label| chosen.has(label) != is_chosen) {
            let name = module.name(variable.symbol).escape_ascii();
            bail!(Options, "`{name}` holds labels of several functions, which must be translated together");
        }
        chosen.symbols[variable.symbol.index()] = is_chosen;
    }
    Ok(())
}
