//! The symbols of an output: the module's own, and those that its code and tables turn out to need.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::format::Format;
use super::sections::{SectionId, Sections};
use super::stream::Expression;
use crate::ir::{self, Definition, DllStorage, Linkage, Module, ModuleFlags, SymbolId, Visibility};
use crate::machine::{
    Architecture, Attributes, Literal, LongLiteral, ObjectFormat, Platform, Referent, RelocationModel,
    Settings, Thunk, Unwinding,
};
use crate::support::{Result, bail, has_zero_byte, index_type};

index_type! {
    /// An entry of [`Catalog::symbols`]. The module's symbols come first, and keep their numbers.
    Name
}

impl From<SymbolId> for Name {
    fn from(symbol: SymbolId) -> Self {
        Self(symbol.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    Untyped,
    Function,
    IFunc,
    Variable,
    ThreadLocal,
    Section,
    /// A fixed address or a number, which is the offset of its place.
    Absolute,
}

/// Where a symbol is defined. A common symbol has no section, and its alignment as its offset.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub section: SectionId,
    pub offset: u64,
    pub size: u64,
}

impl Place {
    pub const NOWHERE: Self = Self::start_of(SectionId::NONE);

    pub const fn start_of(section: SectionId) -> Self {
        Self { section, offset: 0, size: 0 }
    }

    /// The point this far into it.
    pub fn at(self, offset: u32) -> Self {
        Self { offset: self.offset + u64::from(offset), size: 0, ..self }
    }
}

/// The meaning of a symbol that the output adds to those of the module.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Synthetic {
    /// See [`Catalog::own_definition`].
    Alias(SymbolId),
    Literal(Literal),
    LongLiteral(LongLiteral),
    /// See [`Catalog::pointer_to`].
    Pointer(Name),
    /// The same, where Windows's loader puts the address of an import.
    Import(Name),
    Thunk(&'static Thunk),
}

#[derive(Clone, Debug)]
pub struct Symbol<'a> {
    pub name: Cow<'a, [u8]>,
    pub kind: SymbolKind,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub defined: bool,
    pub referenced: bool,
    /// The module's assembly defines it.
    pub is_assembled: bool,
    /// The writer of text leaves it [`Place::NOWHERE`].
    pub place: Place,
}

impl<'a> Symbol<'a> {
    /// A definition that no other object sees.
    pub fn local(name: impl Into<Cow<'a, [u8]>>, kind: SymbolKind, linkage: Linkage) -> Self {
        let (name, visibility) = (name.into(), Visibility::Default);
        Self {
            name,
            kind,
            linkage,
            visibility,
            defined: true,
            referenced: false,
            is_assembled: false,
            place: Place::NOWHERE,
        }
    }

    pub fn is_placed(&self) -> bool {
        self.place.section != SectionId::NONE
    }

    #[cfg(feature = "jit")]
    pub fn has_address(&self) -> bool {
        self.is_placed() || self.kind == SymbolKind::Absolute
    }

    pub fn is_local(&self) -> bool {
        self.defined && matches!(self.linkage, Linkage::Internal | Linkage::Private)
    }
}

#[derive(Clone)]
pub struct Catalog<'a> {
    pub module: &'a Module,
    pub architecture: &'static Architecture,
    pub platform: Platform,
    pub settings: &'a Settings,
    pub sections: Sections<'a>,
    pub symbols: Vec<Symbol<'a>>,
    /// Starts every private name made here, and no name of the module.
    pub prefix: String,
    /// In the order of first use.
    pub synthetics: Vec<(Name, Synthetic)>,
    /// Whether the output may go into a shared library, where a linker lets other objects replace its symbols.
    pub may_be_shared: bool,
    /// Some function needs the stack to be executable.
    pub executes_stack: bool,
    by_synthetic: FxHashMap<Synthetic, Name>,
    by_text: FxHashMap<&'static str, Name>,
}

impl<'a> Catalog<'a> {
    pub fn new(
        module: &'a Module,
        architecture: &'static Architecture,
        platform: Platform,
        settings: &'a Settings,
    ) -> Result<Self> {
        let mut symbols = Vec::with_capacity(module.symbols.len() + module.symbols.len() / 4 + 2);
        for (index, symbol) in module.symbols.iter().enumerate() {
            let text = module.string(symbol.name);
            if has_zero_byte(text) || has_zero_byte(module.string(symbol.section)) {
                bail!(Invalid, "the name or section of `{}` holds a zero byte", text.escape_ascii());
            }
            symbols.push(Symbol {
                visibility: symbol.visibility,
                defined: symbol.definition != Definition::External,
                ..Symbol::local(text, symbol_kind(module, symbol), symbol.linkage)
            });
            if matches!(symbol.definition, Definition::Alias { .. } | Definition::IFunc { .. }) {
                check_alias(module, SymbolId::new(index))?;
            }
        }
        if platform.respells_names() {
            symbols.iter_mut().zip(&module.symbols).for_each(|(symbol, own)| {
                symbol.name = platform.spell(module.string(own.name), own.linkage == Linkage::Private);
            });
        }
        let prefix = unused_prefix(&symbols, platform.private_prefix);
        let mut catalog = Self {
            module,
            architecture,
            platform,
            settings,
            sections: Sections::new(module, architecture.isa, Format::of(platform.format), settings)?,
            symbols,
            prefix,
            synthetics: Vec::new(),
            may_be_shared: settings.relocation_model == RelocationModel::Pic
                && !module.flags.has(ModuleFlags::EXECUTABLE),
            executes_stack: false,
            by_synthetic: FxHashMap::default(),
            by_text: FxHashMap::default(),
        };
        (catalog.sections.format.prepare)(&mut catalog).map(|()| catalog)
    }

    pub fn attributes(&self) -> Attributes {
        (self.architecture.attributes)(self.module, self.settings)
    }

    pub fn symbol(&self, name: Name) -> &Symbol<'a> {
        &self.symbols[name.index()]
    }

    pub fn add(&mut self, symbol: Symbol<'a>) -> Name {
        self.symbols.push(symbol);
        Name::new(self.symbols.len() - 1)
    }

    /// Adds a private symbol, whose name tells its `purpose`.
    pub fn add_private(&mut self, purpose: &str, kind: SymbolKind) -> Name {
        let text = format!("{}{purpose}{}", self.prefix, self.symbols.len());
        self.add(Symbol::local(text.into_bytes(), kind, Linkage::Private))
    }

    /// The symbol of a referent, or `None` for the function's own start.
    #[inline]
    pub fn resolve(&mut self, referent: Referent, long_literals: &[LongLiteral]) -> Option<Name> {
        match referent {
            Referent::Symbol(symbol) if self.may_be_shared && !self.platform.reaches_globals_through_got => {
                Some(self.own_definition(symbol))
            }
            Referent::Symbol(symbol) => Some(symbol.into()),
            Referent::Named(text) => Some(self.named(text)),
            Referent::Pointer(symbol) => Some(self.pointer_to(symbol)),
            Referent::NamedPointer(text) => {
                let name = self.named(text);
                Some(self.pointer_to(name))
            }
            Referent::Literal(literal) => Some(self.literal(Synthetic::Literal(literal))),
            Referent::LongLiteral(index) => {
                Some(self.literal(Synthetic::LongLiteral(long_literals[index as usize])))
            }
            Referent::Thunk(thunk) => Some(self.synthetic(Synthetic::Thunk(thunk), |all| {
                let weak = Symbol::local(
                    all.platform.spell(thunk.name.as_bytes(), false),
                    SymbolKind::Function,
                    Linkage::Weak,
                );
                all.add(Symbol { visibility: Visibility::Hidden, ..weak })
            })),
            Referent::Start => None,
        }
    }

    fn literal(&mut self, literal: Synthetic) -> Name {
        self.synthetic(literal, |all| all.add_private("literal", SymbolKind::Untyped))
    }

    /// What to name for the distance to `id`. In a shared library a linker refuses the distance to an exported
    /// symbol, so a `dso_local` one gets a private alias.
    pub fn own_definition(&mut self, id: SymbolId) -> Name {
        let (symbol, kind) = (self.module.symbol(id), self.symbol(id.into()).kind);
        let needs_alias = self.may_be_shared
            && symbol.dso_local
            && (symbol.linkage, symbol.visibility) == (Linkage::External, Visibility::Default)
            && matches!(kind, SymbolKind::Function | SymbolKind::Variable)
            && !self.may_be_discarded(self.module.base_of(id).0);
        if !needs_alias {
            return id.into();
        }
        self.synthetic(Synthetic::Alias(id), |all| all.add_private("local", kind))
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
        let (own, spelled) =
            (&self.symbols[..self.module.symbols.len()], self.platform.spell(text.as_bytes(), false));
        let name = own.iter().position(|symbol| symbol.name == spelled).map(Name::new);
        let name = name.unwrap_or_else(|| {
            self.add(Symbol {
                defined: false,
                ..Symbol::local(spelled, SymbolKind::Untyped, Linkage::External)
            })
        });
        self.by_text.insert(text, name);
        name
    }

    /// The one symbol of `meaning`, which `add` makes at first use.
    fn synthetic(&mut self, meaning: Synthetic, add: impl FnOnce(&mut Self) -> Name) -> Name {
        if let Some(&name) = self.by_synthetic.get(&meaning) {
            return name;
        }
        let name = add(self);
        self.by_synthetic.insert(meaning, name);
        self.synthetics.push((name, meaning));
        name
    }

    /// The distance from a field of a read-only table to a word with the address of `symbol`.
    pub fn indirect(&mut self, symbol: SymbolId) -> Expression {
        match self.platform.unwinding {
            Unwinding::Compact => Expression::GotDistance(symbol.into()),
            _ => Expression::Relative(self.pointer_to(symbol)),
        }
    }

    /// A variable that holds the address of `symbol`, through which read-only tables reach it. Unless the
    /// symbol is local, all objects of a program share the variable under its conventional name.
    pub fn pointer_to(&mut self, symbol: impl Into<Name>) -> Name {
        let symbol = symbol.into();
        let is_import =
            |own: &ir::Symbol| own.dll == DllStorage::Import && own.definition == Definition::External;
        if self.platform.format == ObjectFormat::Coff
            && self.module.symbols.get(symbol.index()).is_some_and(is_import)
        {
            return self.synthetic(Synthetic::Import(symbol), |all| {
                let name = [b"__imp_", &*all.symbol(symbol).name].concat();
                all.add(Symbol {
                    defined: false,
                    ..Symbol::local(name, SymbolKind::Untyped, Linkage::External)
                })
            });
        }
        self.synthetic(Synthetic::Pointer(symbol), |all| {
            if all.symbol(symbol).is_local() {
                return all.add_private("pointer", SymbolKind::Variable);
            }
            let name = [all.sections.format.pointers.0.as_bytes(), &all.symbol(symbol).name].concat();
            let weak = Symbol::local(name, SymbolKind::Variable, Linkage::Weak);
            all.add(Symbol { visibility: Visibility::Hidden, ..weak })
        })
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

fn symbol_kind(module: &Module, symbol: &ir::Symbol) -> SymbolKind {
    let target = match symbol.definition {
        Definition::Alias { target, .. } => module.symbol(target),
        _ => symbol,
    };
    match target.definition {
        _ if target.tls.is_some() => SymbolKind::ThreadLocal,
        Definition::IFunc { .. } => SymbolKind::IFunc,
        Definition::Function(_) => SymbolKind::Function,
        Definition::Variable(_) => SymbolKind::Variable,
        Definition::Absolute(_) | Definition::Distance { .. } => SymbolKind::Absolute,
        _ => SymbolKind::Untyped,
    }
}

fn unused_prefix(symbols: &[Symbol], private: &str) -> String {
    let runs = symbols.iter().filter_map(|symbol| symbol.name.strip_prefix(private.as_bytes()));
    let longest = runs.map(|rest| rest.iter().take_while(|&&byte| byte == b'Z').count()).max();
    private.to_owned() + &"Z".repeat(longest.unwrap_or(0) + 1)
}
