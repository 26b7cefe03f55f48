//! The symbols of an output: the module's own, and those that its code and tables turn out to need.

use std::borrow::Cow;

use object::elf;
use rustc_hash::FxHashMap;

use super::Format;
use super::sections::Sections;
use crate::ir::{Definition, Linkage, Module, ModuleFlags, Symbol, SymbolId, Visibility};
use crate::machine::{Literal, Referent, RelocationModel, Settings};
use crate::support::{Result, bail, index_type};

index_type! {
    /// An entry of [`Catalog::entries`]. The module's symbols come first, and keep their numbers.
    Name
}

impl From<SymbolId> for Name {
    fn from(symbol: SymbolId) -> Self {
        Self(symbol.0)
    }
}

#[derive(Clone, Debug)]
pub struct Entry<'a> {
    pub text: Cow<'a, [u8]>,
    pub kind: elf::SymbolType,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub defined: bool,
    pub referenced: bool,
}

impl<'a> Entry<'a> {
    /// A definition that no other object sees.
    pub fn local(text: impl Into<Cow<'a, [u8]>>, kind: elf::SymbolType, linkage: Linkage) -> Self {
        let visibility = Visibility::Default;
        Self { text: text.into(), kind, linkage, visibility, defined: true, referenced: false }
    }

    pub fn is_local(&self) -> bool {
        self.defined && matches!(self.linkage, Linkage::Internal | Linkage::Private)
    }
}

pub struct Catalog<'a> {
    pub module: &'a Module,
    pub format: &'static Format,
    pub sections: Sections<'a>,
    /// Constructors and destructors are listed in `.ctors` and `.dtors`.
    pub uses_ctors: bool,
    pub entries: Vec<Entry<'a>>,
    /// Starts every private name made here, and no name of the module.
    pub prefix: Cow<'static, str>,
    /// In the order of first use.
    pub literals: Vec<(Name, Literal)>,
    /// The symbols of [`Catalog::pointer_to`] with what they point to, in the order of first use.
    pub pointers: Vec<(Name, SymbolId)>,
    /// Whether the output may go into a shared library, where a linker lets other objects replace its symbols.
    pub may_be_shared: bool,
    /// The symbols of [`Catalog::own_definition`] with what they stand for, in the order of first use.
    pub local_aliases: Vec<(Name, SymbolId)>,
    by_aliased: FxHashMap<SymbolId, Name>,
    by_literal: FxHashMap<Literal, Name>,
    by_pointee: FxHashMap<SymbolId, Name>,
    by_text: FxHashMap<&'static str, Name>,
}

impl<'a> Catalog<'a> {
    pub fn new(module: &'a Module, format: &'static Format, settings: &Settings) -> Result<Self> {
        let mut entries = Vec::with_capacity(module.symbols.len() + module.symbols.len() / 4 + 2);
        for (index, symbol) in module.symbols.iter().enumerate() {
            let text = module.string(symbol.name);
            if text.contains(&0) || module.string(symbol.section).contains(&0) {
                bail!(Invalid, "the name or section of `{}` holds a zero byte", text.escape_ascii());
            }
            entries.push(Entry {
                text: text.into(),
                kind: symbol_kind(module, symbol),
                linkage: symbol.linkage,
                visibility: symbol.visibility,
                defined: symbol.definition != Definition::External,
                referenced: false,
            });
            if matches!(symbol.definition, Definition::Alias { .. } | Definition::IFunc { .. }) {
                check_alias(module, SymbolId::new(index))?;
            }
        }
        Ok(Self {
            module,
            format,
            sections: Sections::new(module, settings)?,
            uses_ctors: settings.uses_ctors,
            entries,
            prefix: unused_prefix(module),
            literals: Vec::new(),
            pointers: Vec::new(),
            may_be_shared: settings.relocation_model == RelocationModel::Pic
                && !module.flags.has(ModuleFlags::EXECUTABLE),
            local_aliases: Vec::new(),
            by_aliased: FxHashMap::default(),
            by_literal: FxHashMap::default(),
            by_pointee: FxHashMap::default(),
            by_text: FxHashMap::default(),
        })
    }

    pub fn entry(&self, name: Name) -> &Entry<'a> {
        &self.entries[name.index()]
    }

    pub fn add(&mut self, entry: Entry<'a>) -> Name {
        self.entries.push(entry);
        Name::new(self.entries.len() - 1)
    }

    /// Adds a private symbol, whose name tells its `purpose`.
    pub fn add_private(&mut self, purpose: &str, kind: elf::SymbolType) -> Name {
        let text = format!("{}{purpose}{}", self.prefix, self.entries.len());
        self.add(Entry::local(text.into_bytes(), kind, Linkage::Private))
    }

    /// The symbol of a referent, or `None` for the function's own start.
    #[inline]
    pub fn resolve(&mut self, referent: Referent) -> Option<Name> {
        match referent {
            Referent::Symbol(symbol) if self.may_be_shared && !self.format.reaches_globals_through_got => {
                Some(self.own_definition(symbol))
            }
            Referent::Symbol(symbol) => Some(symbol.into()),
            Referent::Named(text) => Some(self.named(text)),
            Referent::Literal(literal) => Some(self.literal(literal)),
            Referent::Start => None,
        }
    }

    /// What to name for the distance to `id`. In a shared library a linker refuses the distance to an exported
    /// symbol, so a `dso_local` one gets a private alias.
    pub fn own_definition(&mut self, id: SymbolId) -> Name {
        let (symbol, kind) = (self.module.symbol(id), self.entry(id.into()).kind);
        let needs_alias = self.may_be_shared
            && symbol.dso_local
            && (symbol.linkage, symbol.visibility) == (Linkage::External, Visibility::Default)
            && matches!(kind, elf::STT_FUNC | elf::STT_OBJECT)
            && !self.may_be_discarded(self.module.base_of(id).0);
        if !needs_alias {
            return id.into();
        }
        if let Some(&name) = self.by_aliased.get(&id) {
            return name;
        }
        let name = self.add_private("local", kind);
        self.by_aliased.insert(id, name);
        self.local_aliases.push((name, id));
        name
    }

    /// Whether a linker may keep another object's copy in its place.
    fn may_be_discarded(&self, id: SymbolId) -> bool {
        let group = self.module.symbol(id).comdat;
        group.is_some_and(|group| self.sections.groups[group as usize].deduplicate)
    }

    /// The module's symbol of this name, or else an undefined one.
    pub fn named(&mut self, text: &'static str) -> Name {
        if let Some(&name) = self.by_text.get(text) {
            return name;
        }
        // The code generator knows only so many names, which bounds these searches.
        let own = &self.entries[..self.module.symbols.len()];
        let name = own.iter().position(|entry| *entry.text == *text.as_bytes()).map(Name::new);
        let name = name.unwrap_or_else(|| {
            self.add(Entry {
                defined: false,
                ..Entry::local(text.as_bytes(), elf::STT_NOTYPE, Linkage::External)
            })
        });
        self.by_text.insert(text, name);
        name
    }

    fn literal(&mut self, literal: Literal) -> Name {
        if let Some(&name) = self.by_literal.get(&literal) {
            return name;
        }
        let name = self.add_private("literal", elf::STT_NOTYPE);
        self.by_literal.insert(literal, name);
        self.literals.push((name, literal));
        name
    }

    /// A variable that holds the address of `symbol`, through which read-only tables reach it. Unless the
    /// symbol is local, all objects of a program share the variable under its conventional name.
    pub fn pointer_to(&mut self, symbol: SymbolId) -> Name {
        if let Some(&name) = self.by_pointee.get(&symbol) {
            return name;
        }
        let name = if self.entry(symbol.into()).is_local() {
            self.add_private("pointer", elf::STT_OBJECT)
        } else {
            let text = [b"DW.ref.", self.module.name(symbol)].concat();
            self.add(Entry {
                visibility: Visibility::Hidden,
                ..Entry::local(text, elf::STT_OBJECT, Linkage::Weak)
            })
        };
        self.by_pointee.insert(symbol, name);
        self.pointers.push((name, symbol));
        name
    }
}

fn check_alias(module: &Module, alias: SymbolId) -> Result<()> {
    let base = module.symbol(module.base_of(alias).0);
    let is_definition = matches!(base.definition, Definition::Function(_) | Definition::Variable(_));
    if !is_definition || base.linkage == Linkage::Common {
        bail!(Invalid, "`{}` must stand for a definition of this module", module.name(alias).escape_ascii());
    }
    Ok(())
}

fn symbol_kind(module: &Module, symbol: &Symbol) -> elf::SymbolType {
    let target = match symbol.definition {
        Definition::Alias { target, .. } => module.symbol(target),
        _ => symbol,
    };
    match target.definition {
        _ if target.tls.is_some() => elf::STT_TLS,
        Definition::IFunc { .. } => elf::STT_GNU_IFUNC,
        Definition::Function(_) => elf::STT_FUNC,
        Definition::Variable(_) => elf::STT_OBJECT,
        _ => elf::STT_NOTYPE,
    }
}

fn unused_prefix(module: &Module) -> Cow<'static, str> {
    let names = module.symbols.iter().map(|symbol| module.string(symbol.name));
    let runs = names.filter_map(|name| name.strip_prefix(b".L"));
    let longest = runs.map(|rest| rest.iter().take_while(|&&byte| byte == b'Z').count()).max();
    longest.map_or(".LZ".into(), |longest| format!(".LZ{}", "Z".repeat(longest)).into())
}
