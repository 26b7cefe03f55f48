//! What a name stands for, as far as the modules that share it must agree.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::ir::build::Declarations;
use crate::ir::{CallConv, Definition, Module, Passing, PassingFlags, SymbolId, Type};
use crate::output::catalog::{Catalog, SymbolKind};
use crate::output::sections::SectionFlags;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Data,
    ThreadLocal,
    /// Code whose signature is not known.
    Code,
    Function(Signature),
}

/// A hash of a function's type, since a struct has another number in each module.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Signature(u64);

/// A struct or array is told by its size and by this many of its members, nested ones included.
const HASHED_MEMBERS: usize = 64;

/// A module with its translation.
#[derive(Clone, Copy)]
pub struct Unit<'a> {
    pub module: &'a Module,
    pub object: &'a Catalog<'a>,
    pub declarations: &'a Declarations,
    /// The types of a built module's imports are meant. Those of C may be placeholders.
    pub is_built: bool,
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
        index < self.module.symbols.len() || self.object.symbols[index].is_assembled
    }

    /// What the module defines a symbol of its object as, or imports it as.
    pub fn kind(&self, index: usize) -> Kind {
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
        let Some(own) = self.module.symbols.get(index) else {
            return if self.is_built { Kind::Code } else { Kind::Data };
        };
        match own.definition {
            Definition::External if !own.is_function => Kind::Data,
            Definition::External if !self.is_built => Kind::Code,
            Definition::External | Definition::Function(_) => self.function(SymbolId::new(index)),
            Definition::Alias { target, offset: 0 } if self.module.symbol(target).is_function => {
                self.function(target)
            }
            _ if is_code => Kind::Code,
            _ => Kind::Data,
        }
    }

    fn function(&self, id: SymbolId) -> Kind {
        let Some(function) = self.declarations.function_type(id) else {
            return Kind::Code;
        };
        let is_fast = matches!(self.module.symbol(id).definition,
            Definition::Function(index) if self.module.functions[index as usize].convention == CallConv::Fast);
        let hasher = &mut DefaultHasher::new();
        (function.is_variadic, is_fast, function.parameters.len()).hash(hasher);
        self.hash_type(function.result, hasher);
        for &(ty, Passing { flags, size, .. }) in function.parameters {
            self.hash_type(ty, hasher);
            let extensions = PassingFlags::ZERO_EXTEND | PassingFlags::SIGN_EXTEND;
            (flags.0 & !extensions.0, flags.has(PassingFlags::BY_VALUE).then_some(size)).hash(hasher);
        }
        Kind::Function(Signature(hasher.finish()))
    }

    fn hash_type(&self, ty: Type, hasher: &mut DefaultHasher) {
        if !ty.is_aggregate() {
            return ty.hash(hasher);
        }
        let (types, mut members, mut next) = (&self.module.types, vec![ty], 0);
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
}
