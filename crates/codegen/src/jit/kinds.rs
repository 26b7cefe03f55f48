//! What a name stands for, as far as the modules that share it must agree.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use super::lazy::Lazy;
use crate::ir::build::Declarations;
use crate::ir::{Definition, Module, Passing, PassingFlags, SymbolId, Type, Types};
use crate::output::LineLog;
use crate::output::catalog::{Catalog, SymbolKind};
use crate::output::sections::SectionFlags;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Data,
    ThreadLocal,
    /// Code whose signature is not known.
    Code,
    Function(Signature),
}

/// A hash of a function's type, since a struct has another number in each module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signature(pub u64);

/// A struct or array is told by its size and by this many of its members, nested ones included.
const HASHED_MEMBERS: usize = 64;

/// A translated module.
#[derive(Clone, Copy)]
pub struct Unit<'a> {
    pub object: &'a Catalog<'a>,
    pub lines: &'a LineLog,
    pub origin: Origin<'a>,
    /// What will translate its functions, if it has only thunks.
    pub lazy: Option<&'a Arc<Lazy>>,
}

/// What tells of the symbols of an object.
#[derive(Clone, Copy)]
pub enum Origin<'a> {
    Module {
        module: &'a Module,
        declarations: &'a Declarations,
        /// The types of a built module's imports are meant. Those of C may be placeholders.
        is_built: bool,
    },
    Listed(&'a [Facts]),
}

#[derive(Clone, Copy)]
pub struct Facts {
    pub is_own: bool,
    pub kind: Kind,
    pub is_redirectable: bool,
    /// Where an import is, if that is settled.
    pub address: Option<usize>,
}

impl Kind {
    pub fn is_code(self) -> bool {
        matches!(self, Self::Code | Self::Function(_))
    }

    pub fn signature(self) -> Option<Signature> {
        if let Self::Function(signature) = self { Some(signature) } else { None }
    }
}

impl Unit<'_> {
    /// Whether the module or its assembly has named a symbol of the object, and not the code generator.
    pub fn is_own(&self, index: usize) -> bool {
        match self.origin {
            Origin::Module { module, .. } => {
                index < module.symbols.len() || self.object.symbols[index].is_assembled
            }
            Origin::Listed(facts) => facts[index].is_own,
        }
    }

    pub fn is_redirectable(&self, index: usize) -> bool {
        match self.origin {
            Origin::Module { module, .. } => module.symbols.get(index).is_some_and(|symbol| {
                matches!(symbol.definition, Definition::Function(number) if module.functions[number as usize].is_redirectable)
            }),
            Origin::Listed(facts) => facts[index].is_redirectable,
        }
    }

    pub fn settled_address(&self, index: usize) -> Option<usize> {
        if let Origin::Listed(facts) = self.origin { facts[index].address } else { None }
    }

    /// Whether a symbol must be looked for elsewhere. Functions that are not yet translated may need any.
    pub fn imports(&self, index: usize) -> bool {
        let symbol = &self.object.symbols[index];
        let is_needed = symbol.referenced || self.lazy.is_some() && !symbol.name.starts_with(b"llvm.");
        is_needed && !symbol.has_address() && self.settled_address(index).is_none()
    }

    /// What the module defines a symbol of its object as, or imports it as.
    pub fn kind(&self, index: usize) -> Kind {
        let (module, declarations, is_built) = match self.origin {
            Origin::Module { module, declarations, is_built } => (module, declarations, is_built),
            Origin::Listed(facts) => return facts[index].kind,
        };
        let symbol = &self.object.symbols[index];
        let home = self.object.sections.list.get(symbol.place.section.index());
        let is_code = home.is_some_and(|home| home.flags.has(SectionFlags::EXECUTABLE));
        if symbol.kind == SymbolKind::ThreadLocal {
            return Kind::ThreadLocal;
        }
        if symbol.is_assembled {
            return if is_code { Kind::Code } else { Kind::Data };
        }
        // The passes add symbols. For a built module those are all functions.
        let Some(own) = module.symbols.get(index) else {
            return if is_built { Kind::Code } else { Kind::Data };
        };
        match own.definition {
            Definition::External if !own.is_function => Kind::Data,
            Definition::External if !is_built => Kind::Code,
            Definition::External | Definition::Function(_) => {
                function(&module.types, declarations, SymbolId::new(index))
            }
            Definition::Alias { target, offset: 0 } if module.symbol(target).is_function => {
                function(&module.types, declarations, target)
            }
            _ if is_code => Kind::Code,
            _ => Kind::Data,
        }
    }
}

fn function(types: &Types, declarations: &Declarations, id: SymbolId) -> Kind {
    let Some(function) = declarations.function_type(id) else {
        return Kind::Code;
    };
    let hasher = &mut DefaultHasher::new();
    (function.is_variadic, function.convention, function.parameters.len()).hash(hasher);
    hash_type(types, function.result, hasher);
    for &(ty, Passing { flags, size, .. }) in function.parameters {
        hash_type(types, ty, hasher);
        let extensions = PassingFlags::ZERO_EXTEND | PassingFlags::SIGN_EXTEND;
        (flags.0 & !extensions.0, flags.has(PassingFlags::BY_VALUE).then_some(size)).hash(hasher);
    }
    Kind::Function(Signature(hasher.finish()))
}

fn hash_type(types: &Types, ty: Type, hasher: &mut DefaultHasher) {
    if !ty.is_aggregate() {
        return ty.hash(hasher);
    }
    let (mut members, mut next) = (vec![ty], 0);
    while let Some(&member) = members.get(next) {
        next += 1;
        if member.is_aggregate() {
            (Type::VOID, types.size(member)).hash(hasher);
            let fields = (0..).map_while(|index| types.member(member, index));
            members.extend(fields.map(|field| field.ty).take(HASHED_MEMBERS - members.len()));
        } else {
            member.hash(hasher);
        }
    }
}
