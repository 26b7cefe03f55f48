//! Lists of names, numbers and ranges, which choose among a module's definitions.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::ir::{Definition, Module, SymbolId};
use crate::support::{Result, bail};

/// The item that stands for the whole module.
const ALL: &str = ":";

pub struct Chosen {
    pub symbols: Vec<bool>,
    /// Whether it has what no name stands for: the lists of constructors, and module-level assembly.
    pub rest: bool,
}

impl Chosen {
    pub fn has(&self, symbol: SymbolId) -> bool {
        self.symbols[symbol.index()]
    }
}

/// What `items` include and do not exclude. If all of them exclude, they start from the whole module.
pub fn evaluate(module: &Module, items: &[String]) -> Result<Chosen> {
    let ids = (0..module.symbols.len()).map(SymbolId::new);
    let has_body = |&id: &SymbolId| {
        matches!(module.symbol(id).definition, Definition::Function(_) | Definition::Variable(_))
    };
    let by_name: FxHashMap<_, _> = ids.filter(has_body).map(|id| (module.name(id), id)).collect();
    let count = module.functions.len();

    let inclusions = items.iter().filter(|item| !item.starts_with('-')).map(|item| (&item[..], true));
    let exclusions = items.iter().filter_map(|item| Some((item.strip_prefix('-')?, false)));
    let rest = inclusions.clone().next().is_none();
    let mut chosen = Chosen { symbols: vec![rest; module.symbols.len()], rest };
    for (item, is_in) in inclusions.chain(exclusions) {
        if item == ALL {
            chosen.symbols.fill(is_in);
            chosen.rest = is_in;
        } else if let Some(range) = numbers(item) {
            for header in module.functions.iter().take(range.end).skip(range.start) {
                chosen.symbols[header.symbol.index()] = is_in;
            }
        } else if let Some(header) = item.parse().ok().and_then(|number: usize| module.functions.get(number))
        {
            chosen.symbols[header.symbol.index()] = is_in;
        } else if let Some(symbol) = by_name.get(item.as_bytes()) {
            chosen.symbols[symbol.index()] = is_in;
        } else {
            bail!(Options, "`{item}` is no variable of this module, and none of its {count} functions");
        }
    }
    Ok(chosen)
}

fn numbers(item: &str) -> Option<Range<usize>> {
    let (start, end) = item.split_once(':')?;
    let bound = |text: &str, default| if text.is_empty() { Some(default) } else { text.parse().ok() };
    Some(bound(start, 0)?..bound(end, usize::MAX)?)
}
