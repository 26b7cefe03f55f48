//! A module's header: its symbols, and LLVM's rules for them.

use std::collections::hash_map::Entry;
use std::hash::BuildHasher;
use std::io::Write;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::attributes::{FunctionAttributes, GlobalMetadata};
use super::constants::{ConstantId, Constants, Form, Place, Sum};
use super::initializer::Flattener;
use super::intrinsic_names::Intrinsic;
use super::limits::{MAX_IMPLIED_NAME_BYTES, MAX_PARAMETERS};
use super::requests;
use super::types::{Interner, is_sized};
use crate::ir::{
    Block, CallConv, CallFlags, Comdat, ComdatMatch, Cpu, DataLayout, Definition, DllStorage, FunctionFlags,
    FunctionHeader, Linkage, Module, ModuleFlags, Passing, Structor, Symbol, SymbolId, TlsModel, Type,
    Variable, Visibility,
};
use crate::support::{Error, Result, Span, bail, error, has_zero_byte};

const DEFAULT_BUFFER_BYTES: u32 = 8;

/// The linkages of the input, of which some have no counterpart in an object file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum InputLinkage {
    #[default]
    External,
    Internal,
    Private,
    /// `weak`, `linkonce` and their `_odr` forms.
    Weak {
        is_odr: bool,
        is_linkonce: bool,
    },
    ExternWeak,
    Common,
    Appending,
    AvailableExternally,
}

/// What all kinds of global have in common.
#[derive(Clone, Copy, Debug, Default)]
pub struct Global<'a> {
    /// Empty if it has none.
    pub name: &'a [u8],
    pub linkage: InputLinkage,
    pub visibility: Visibility,
    pub dll: DllStorage,
    pub dso_local: bool,
    pub unnamed_addr: bool,
    /// No front end writes this, so it shows that LLVM's optimizer has run.
    pub local_unnamed_addr: bool,
    pub externally_initialized: bool,
    pub tls: Option<TlsModel>,
    pub section: &'a [u8],
    pub comdat: Option<u32>,
    pub align_log2: Option<u8>,
    /// What the `code_model` of a variable says.
    pub is_large: Option<bool>,
}

#[derive(Clone, Copy, Debug)]
pub struct FunctionDeclaration<'a> {
    pub result: Type,
    pub parameters: &'a [Type],
    pub variadic: bool,
    /// LLVM's number of the calling convention.
    pub convention: u64,
    pub attributes: &'a FunctionAttributes,
    pub result_passing: Passing,
    /// The attributes of the first parameters.
    pub passings: &'a [Passing],
    pub personality: Option<ConstantId>,
    pub has_body: bool,
}

/// What a direct call takes from the declaration of a symbol.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Callee {
    pub intrinsic: Option<Intrinsic>,
    pub flags: CallFlags,
    pub result: Type,
    pub result_passing: Passing,
    /// A span of `Declarations::parameters`.
    pub parameters: Span,
    /// Whether any parameter travels in a special way.
    pub has_passings: bool,
    #[cfg(feature = "jit")]
    pub is_variadic: bool,
    /// The low byte of its number, which tells apart all that are supported.
    #[cfg(feature = "jit")]
    pub convention: u8,
}

/// What building functions needs to know of a module, beyond the [`Module`].
#[derive(Debug, Default)]
pub struct Declarations {
    pub interner: Interner,
    /// One for each symbol.
    callees: Vec<Callee>,
    parameters: Vec<(Type, Passing)>,
    /// Why the callees with `CallFlags::REFUSED` are.
    pub(super) refusals: FxHashMap<SymbolId, Error>,
    /// The functions that traps call, by name.
    pub(super) trap_functions: FxHashMap<Box<[u8]>, SymbolId>,
    /// `memset_pattern16`, if the module needs it and the system has it.
    pub(super) pattern_filler: Option<SymbolId>,
}

#[cfg(feature = "jit")]
pub struct FunctionType<'a> {
    pub result: Type,
    pub parameters: &'a [(Type, Passing)],
    pub is_variadic: bool,
    pub convention: u8,
}

impl Declarations {
    /// `None` for a symbol that was added after the input was read.
    #[cfg(feature = "jit")]
    pub fn function_type(&self, symbol: SymbolId) -> Option<FunctionType<'_>> {
        let callee = self.callees.get(symbol.index())?;
        Some(FunctionType {
            result: callee.result,
            parameters: self.parameters(symbol),
            is_variadic: callee.is_variadic,
            convention: callee.convention,
        })
    }

    #[inline]
    pub(super) fn callee(&self, symbol: SymbolId) -> &Callee {
        &self.callees[symbol.index()]
    }

    #[inline]
    pub(super) fn parameters(&self, symbol: SymbolId) -> &[(Type, Passing)] {
        &self.parameters[self.callee(symbol).parameters.range()]
    }
}

/// A use of a constant, which is settled when all symbols are known.
#[derive(Clone, Copy, Debug)]
enum Use {
    Initializer { variable: u32, ty: Type },
    Personality { function: u32 },
    AtEntry { function: u32, is_prefix: bool },
    Aliasee,
    Resolver,
    Used,
    CompilerUsed,
    Constructors,
    Destructors,
}

#[derive(Debug, Default)]
pub struct ModuleBuilder {
    pub module: Module,
    pub declarations: Declarations,
    /// Symbols by the hash of their names. A name whose hash is taken tries the next number.
    names: FxHashMap<u64, SymbolId>,
    name_budget: usize,
    uses: Vec<(SymbolId, Use, ConstantId)>,
    labels: FxHashMap<(u32, Block), SymbolId>,
    cpus: FxHashMap<Cpu, u32>,
    unnamed: u32,
    /// What the module's flags ask of each function.
    pub(super) defaults: FunctionFlags,
    /// Whether each symbol that is not `dso_local` is interposable.
    pub(super) semantic_interposition: bool,
}

impl ModuleBuilder {
    /// An empty module, for an input of `input_len` bytes.
    pub fn new(layout: DataLayout, input_len: usize) -> Result<Self> {
        let mut builder = Self::without_types(layout, input_len);
        // The results of `cmpxchg` have types that the input need not spell.
        for ty in [Type::I8, Type::I16, Type::I32, Type::I64, Type::I128, builder.module.types.pointer()] {
            builder.structure(&[ty, Type::I1], false)?;
        }
        Ok(builder)
    }

    /// As [`new`](Self::new), for an input that makes the types of its `cmpxchg`s itself.
    pub fn without_types(layout: DataLayout, input_len: usize) -> Self {
        let mut builder = Self { name_budget: MAX_IMPLIED_NAME_BYTES + input_len, ..Self::default() };
        builder.module.types.layout = layout;
        builder
    }

    pub fn structure(&mut self, members: &[Type], packed: bool) -> Result<Type> {
        self.declarations.interner.structure(&mut self.module.types, members, packed)
    }

    pub fn array(&mut self, element: Type, len: u64) -> Result<Type> {
        self.declarations.interner.array(&mut self.module.types, element, len)
    }

    pub fn opaque_struct(&mut self) -> Type {
        self.declarations.interner.opaque(&mut self.module.types)
    }

    /// Makes room for `count` more symbols.
    pub fn reserve(&mut self, count: usize) {
        const MAX_RESERVED_SYMBOLS: usize = 1 << 14;
        let count = count.min(MAX_RESERVED_SYMBOLS);
        self.names.reserve(count);
        self.module.symbols.reserve(count);
        self.declarations.callees.reserve(count);
    }

    /// `matching` is `None` for `nodeduplicate`.
    pub fn add_comdat(&mut self, name: &[u8], matching: Option<ComdatMatch>) -> Result<u32> {
        let name = self.add_string(b"", name.strip_prefix(b"\x01").unwrap_or(name))?;
        self.module.comdats.push(Comdat {
            name,
            deduplicate: matching.is_some(),
            matching: matching.unwrap_or(ComdatMatch::Any),
        });
        Ok(self.module.comdats.len() as u32 - 1)
    }

    /// Adds a line or more of module-level assembly.
    pub fn add_assembly(&mut self, text: &[u8]) {
        self.module.assembly.extend_from_slice(text);
        if !text.is_empty() && !text.ends_with(b"\n") {
            self.module.assembly.push(b'\n');
        }
    }

    /// Applies a module flag, whose value is a `number` or a `text`.
    pub fn add_flag(&mut self, key: &[u8], number: Option<u64>, text: &[u8]) -> Result<()> {
        requests::module_flag(key, self, number, text).map(drop)
    }

    /// A flag of hardening is 1 if it applies to each function, and 2 if their attributes tell which.
    pub(super) fn protect(&mut self, level: Option<u64>, note: ModuleFlags, default: FunctionFlags) {
        self.module.flags |= note.when(level != Some(0));
        self.defaults |= default.when(!matches!(level, Some(0 | 2)));
    }

    /// Applies metadata that is attached to `symbol`.
    pub fn attach(&mut self, symbol: SymbolId, metadata: GlobalMetadata) {
        let symbol = &mut self.module.symbols[symbol.index()];
        match metadata {
            GlobalMetadata::Associated => symbol.retained = true,
            GlobalMetadata::Absolute if symbol.definition == Definition::External => symbol.dso_local = false,
            GlobalMetadata::Excluded => symbol.excluded = !symbol.section.is_empty(),
            _ => {}
        }
    }

    /// Adds the strings of a node in a named list.
    pub fn add_listed(
        &mut self,
        list: GlobalMetadata,
        strings: impl Iterator<Item = impl AsRef<[u8]>>,
    ) -> Result<()> {
        let (mut words, is_option) = (Vec::new(), list == GlobalMetadata::LinkerOptions);
        for string in strings.take(if is_option { usize::MAX } else { 1 }) {
            self.spend_on_names(string.as_ref().len() + 1)?;
            words.extend(string.as_ref().iter().chain(&[0]));
        }
        match list {
            GlobalMetadata::Libraries => self.module.libraries.extend(words),
            GlobalMetadata::CommandLines => self.module.command_lines.extend(words),
            GlobalMetadata::LinkerOptions => self.module.linker_options.extend(words.into_iter().chain([0])),
            _ => {}
        }
        Ok(())
    }

    /// Notes a module flag that only matters on Windows, where it is refused.
    pub(super) fn refuse_on_windows(&mut self, name: &[u8], is_set: bool) {
        if is_set {
            self.module.windows.refused_flag = Some(String::from_utf8_lossy(name).into());
        }
    }

    /// Declares what calls with these attributes need. All of the module's own functions must have been added.
    pub fn prepare_for_calls(&mut self, attributes: &FunctionAttributes) -> Result<()> {
        if let Some(name) = &attributes.trap_function {
            let symbol =
                self.add_symbol(&Global { name, ..Global::default() }, Definition::External, true)?;
            self.declarations.trap_functions.insert(name.clone(), symbol);
        }
        Ok(())
    }

    pub fn add_variable(
        &mut self,
        global: &Global,
        ty: Type,
        constant: bool,
        initializer: Option<ConstantId>,
    ) -> Result<SymbolId> {
        let special = match global.name {
            b"llvm.used" => Some(Use::Used),
            b"llvm.compiler.used" => Some(Use::CompilerUsed),
            b"llvm.global_ctors" => Some(Use::Constructors),
            b"llvm.global_dtors" => Some(Use::Destructors),
            _ => None,
        };
        let is_dropped = special.is_some()
            || global.section == b"llvm.metadata"
            || global.linkage == InputLinkage::AvailableExternally;
        let index = self.module.variables.len() as u32;
        let defined = initializer.filter(|_| !is_dropped);
        let definition = defined.map_or(Definition::External, |_| Definition::Variable(index));

        // A variable in a named section may be an entry of a table there, and must not be padded.
        let natural = self.module.types.align(ty).ilog2() as u8;
        let least = if defined.is_some() && global.section.is_empty() { natural } else { 0 };
        // Where no alignment is given, LLVM's optimizer counts on a preferred one, which these cover.
        let preferred = match (self.module.types.size(ty), global.section.is_empty()) {
            _ if defined.is_none() => 0,
            (17.., _) | (16, true) => 4,
            (_, true) => 3,
            (_, false) => 0,
        };
        let align_log2 = Some(global.align_log2.map_or(natural.max(preferred), |given| given.max(least)));
        let linkage = if is_dropped { InputLinkage::External } else { global.linkage };
        let symbol = self.add_symbol(&Global { align_log2, linkage, ..*global }, definition, false)?;
        let Module { symbols, types, .. } = &mut self.module;
        let entry = &mut symbols[symbol.index()];
        (entry.bytes, entry.is_large) = (types.size(ty).try_into().unwrap_or(u32::MAX), global.is_large);

        if let Some(initializer) = defined {
            if !is_sized(&self.module.types, ty) {
                bail!(Invalid, "the type of `{}` has no size", global.name.escape_ascii());
            }
            let size = self.module.types.size(ty);
            if size > self.module.types.pointer().mask() {
                bail!(Invalid, "`{}` is larger than the address space", global.name.escape_ascii());
            }
            self.module.variables.push(Variable { symbol, constant, size, ..Variable::default() });
            self.uses.push((symbol, Use::Initializer { variable: index, ty }, initializer));
        }
        self.uses.extend(special.zip(initializer).map(|(special, list)| (symbol, special, list)));
        Ok(symbol)
    }

    /// Defines a variable whose bytes and relocations the reader has put in the module itself.
    pub fn add_flat_variable(&mut self, global: &Global, variable: Variable) -> Result<SymbolId> {
        let definition = Definition::Variable(self.module.variables.len() as u32);
        let symbol = self.add_symbol(global, definition, false)?;
        self.module.variables.push(Variable { symbol, ..variable });
        Ok(symbol)
    }

    /// Declares a function. If its body is to be read, that is the last of `Module::functions`.
    pub fn add_function(&mut self, global: &Global, function: &FunctionDeclaration) -> Result<SymbolId> {
        let is_defined = function.has_body && global.linkage != InputLinkage::AvailableExternally;
        let index = self.module.functions.len() as u32;
        let definition = if is_defined { Definition::Function(index) } else { Definition::External };
        let symbol = self.add_symbol(global, definition, true)?;
        let intrinsic = Intrinsic::named(global.name);
        if is_defined && intrinsic.is_some() {
            bail!(Invalid, "an intrinsic cannot be defined");
        }
        if function.parameters.len() > MAX_PARAMETERS {
            bail!(Unsupported, "more than {MAX_PARAMETERS} parameters");
        }
        self.spend_on_names(function.parameters.len() * size_of::<(Type, Passing)>())?;
        let result_passing = Passing { flags: function.result_passing.flags, ..Passing::default() };
        if self.module.symbol(symbol).definition == definition {
            let passings = function.passings.iter().copied().chain(std::iter::repeat(Passing::default()));
            let parameters = function.parameters.iter().copied().zip(passings);
            self.declarations.callees[symbol.index()] = Callee {
                intrinsic,
                flags: function.attributes.call | CallFlags::of_callee_named(global.name),
                result: function.result,
                result_passing,
                parameters: Span::append(&mut self.declarations.parameters, parameters),
                has_passings: function.passings.iter().any(|passing| passing.flags.0 != 0),
                #[cfg(feature = "jit")]
                is_variadic: function.variadic,
                #[cfg(feature = "jit")]
                convention: function.convention as u8,
            };
            let FunctionAttributes { forbidden, call_refusal, .. } = function.attributes;
            if let Some(forbidden) = forbidden {
                self.spend_on_names(forbidden.message.len())?;
                self.module.forbidden.insert(symbol, (**forbidden).clone());
            }
            self.declarations.refusals.extend(call_refusal.clone().map(|error| (symbol, error)));
        }
        let is_foreign = function.has_body
            && !is_defined
            && intrinsic.is_none()
            && function.attributes.check().is_ok()
            && CallConv::from_number(function.convention).is_ok()
            && self.module.symbol(symbol).definition == definition;
        if !is_defined && !is_foreign {
            return Ok(symbol);
        }
        self.module.is_optimized |= function.attributes.is_inferred;
        function.attributes.check()?;
        if let Some(hooks) = &function.attributes.hooks {
            const BYTES_PER_NOP: usize = 64;
            let section = hooks.patch_section.as_deref().unwrap_or_default();
            self.add_string(b"", section)?;
            for nops in [hooks.nops_before, hooks.nops_after] {
                self.spend_on_names((nops as usize).saturating_mul(BYTES_PER_NOP))?;
            }
        }
        let cpu = if function.attributes.flags.has(FunctionFlags::NO_IMPLICIT_FLOAT) {
            self.cpu(&Cpu { no_implicit_float: true, ..function.attributes.cpu.clone() })
        } else {
            self.cpu(&function.attributes.cpu)
        };
        self.module.functions.push(FunctionHeader {
            symbol,
            convention: CallConv::from_number(function.convention)?,
            flags: function.attributes.flags | FunctionFlags::VARIADIC.when(function.variadic),
            call_flags: function.attributes.call,
            is_foreign,
            result: function.result,
            result_passing,
            cpu,
            stack_align_log2: function.attributes.stack_align_log2,
            clearing: function.attributes.clearing,
            buffer_bytes: function.attributes.buffer_bytes.unwrap_or(DEFAULT_BUFFER_BYTES),
            frame_limit: function.attributes.frame_limit,
            has_personality: function.personality.is_some(),
            hooks: function.attributes.hooks.clone(),
            ..FunctionHeader::default()
        });
        self.uses.extend(function.personality.map(|id| (symbol, Use::Personality { function: index }, id)));
        Ok(symbol)
    }

    /// Gives the function that was just added its prefix and prologue data, if it is defined.
    pub fn add_entry_data(
        &mut self,
        symbol: SymbolId,
        prefix: Option<ConstantId>,
        prologue: Option<ConstantId>,
    ) {
        if let Definition::Function(function) = self.module.symbol(symbol).definition {
            for (data, is_prefix) in [(prefix, true), (prologue, false)] {
                self.uses.extend(data.map(|id| (symbol, Use::AtEntry { function, is_prefix }, id)));
            }
        }
    }

    fn cpu(&mut self, cpu: &Cpu) -> u32 {
        if self.module.cpus.last() == Some(cpu) {
            return self.module.cpus.len() as u32 - 1;
        }
        self.cpus.get(cpu).copied().unwrap_or_else(|| {
            let index = self.module.cpus.len() as u32;
            self.module.cpus.push(cpu.clone());
            self.cpus.insert(cpu.clone(), index);
            index
        })
    }

    pub fn add_alias(&mut self, global: &Global, is_function: bool, aliasee: ConstantId) -> Result<SymbolId> {
        if global.linkage == InputLinkage::AvailableExternally {
            return self.add_symbol(global, Definition::External, is_function);
        }
        let symbol =
            self.add_symbol(global, Definition::Alias { target: SymbolId::NONE, offset: 0 }, is_function)?;
        self.uses.push((symbol, Use::Aliasee, aliasee));
        Ok(symbol)
    }

    pub fn add_ifunc(&mut self, global: &Global, resolver: ConstantId) -> Result<SymbolId> {
        let symbol = self.add_symbol(global, Definition::IFunc { resolver: SymbolId::NONE }, true)?;
        self.uses.push((symbol, Use::Resolver, resolver));
        Ok(symbol)
    }

    /// The symbol of a block whose address is in an initializer.
    pub(super) fn label(&mut self, function: SymbolId, block: Block) -> Result<SymbolId> {
        let Definition::Function(function) = self.module.symbol(function).definition else {
            bail!(Invalid, "`blockaddress` names no function of this module");
        };
        if let Some(&known) = self.labels.get(&(function, block)) {
            return Ok(known);
        }
        let name = format!("label.{function}.{}", self.labels.len());
        let global = Global { name: name.as_bytes(), linkage: InputLinkage::Private, ..Global::default() };
        let symbol = self.add_symbol(&global, Definition::Label { function, block }, false)?;
        self.labels.insert((function, block), symbol);
        self.module.functions[function as usize].labels.push((block, symbol));
        Ok(symbol)
    }

    fn spend_on_names(&mut self, bytes: usize) -> Result<()> {
        let Some(budget) = self.name_budget.checked_sub(bytes) else {
            bail!(Unsupported, "declarations that expand to more than {MAX_IMPLIED_NAME_BYTES} bytes");
        };
        self.name_budget = budget;
        Ok(())
    }

    fn add_string(&mut self, prefix: &[u8], text: &[u8]) -> Result<Span> {
        self.spend_on_names(text.len())?;
        if has_zero_byte(text) {
            bail!(Invalid, "the name `{}` contains a zero byte", text.escape_ascii());
        }
        let start = self.module.strings.len();
        self.module.strings.extend_from_slice(prefix);
        self.module.strings.extend_from_slice(text);
        Ok(Span::new(start, self.module.strings.len()))
    }

    /// The name of `global` in an object file.
    fn object_name(&mut self, global: &Global) -> Result<Span> {
        // The byte 1 asks for a name to be used as it is. It stays where no name of C would be spelled so.
        let verbatim: &[u8] = if self.module.types.layout.has_underscores { b"\x01_" } else { b"\x01" };
        let name = global.name.strip_prefix(verbatim).unwrap_or(global.name);
        let is_marked = name.len() < global.name.len() && name.starts_with(b".L");
        let prefix: &[u8] = if global.linkage == InputLinkage::Private && !is_marked { b".L" } else { b"" };
        let mut span = self.add_string(prefix, name)?;
        if name.is_empty() {
            self.unnamed += 1;
            write!(self.module.strings, "__unnamed_{}", self.unnamed)
                .map_err(|cause| error!(System, "{cause}"))?;
            span.end = self.module.strings.len() as u32;
        }
        Ok(span)
    }

    /// Globals whose names differ only in the input, like `foo` and `"\01foo"`, become one symbol.
    fn add_symbol(&mut self, global: &Global, definition: Definition, is_function: bool) -> Result<SymbolId> {
        let (shown, is_defined) = (global.name.escape_ascii(), definition != Definition::External);
        let is_variable = matches!(definition, Definition::Variable(_));
        let linkage = match global.linkage {
            InputLinkage::External | InputLinkage::AvailableExternally => Linkage::External,
            InputLinkage::Internal if is_defined => Linkage::Internal,
            InputLinkage::Private if is_defined => Linkage::Private,
            InputLinkage::Weak { .. } if is_defined => Linkage::Weak,
            InputLinkage::ExternWeak if !is_defined => Linkage::Weak,
            InputLinkage::Common if is_variable => Linkage::Common,
            InputLinkage::Appending => bail!(Unsupported, "the appending linkage of `{shown}`"),
            _ if is_defined => bail!(Invalid, "the definition of `{shown}` cannot have its linkage"),
            _ => bail!(Invalid, "`{shown}` is only declared, and cannot have its linkage"),
        };
        if global.comdat.is_some_and(|comdat| comdat as usize >= self.module.comdats.len()) {
            bail!(Invalid, "the comdat of `{shown}` is not defined");
        }
        let is_local = matches!(linkage, Linkage::Internal | Linkage::Private);
        let is_hidden =
            global.visibility != Visibility::Default && global.linkage != InputLinkage::ExternWeak;
        let (interposable, discardable) = match global.linkage {
            InputLinkage::Weak { is_odr, is_linkonce } => (!is_odr, is_linkonce),
            InputLinkage::ExternWeak | InputLinkage::Common => (true, false),
            _ => (false, is_local),
        };
        self.module.is_optimized |= global.local_unnamed_addr;
        let symbol = Symbol {
            name: self.object_name(global)?,
            definition,
            linkage,
            visibility: if is_local { Visibility::Default } else { global.visibility },
            dll: if is_local { DllStorage::Neither } else { global.dll },
            dso_local: global.dso_local || is_local || is_hidden,
            is_function,
            unnamed_addr: global.unnamed_addr,
            interposable: interposable || global.externally_initialized,
            discardable,
            tls: global.tls.filter(|_| !is_function),
            section: if global.section.is_empty() {
                Span::default()
            } else {
                self.add_string(b"", global.section)?
            },
            comdat: global.comdat.filter(|_| is_defined),
            align_log2: global.align_log2.unwrap_or(0),
            ..Symbol::default()
        };
        let name = self.module.string(symbol.name);
        let mut key = FxBuildHasher.hash_one(name);
        let known = loop {
            match self.names.entry(key) {
                Entry::Occupied(known) if self.module.name(*known.get()) == name => break *known.get(),
                Entry::Occupied(_) => key = key.wrapping_add(1),
                Entry::Vacant(entry) => {
                    let id = *entry.insert(SymbolId::new(self.module.symbols.len()));
                    self.module.symbols.push(symbol);
                    self.declarations.callees.push(Callee::default());
                    return Ok(id);
                }
            }
        };
        if is_defined {
            if self.module.symbol(known).definition != Definition::External {
                bail!(Invalid, "`{shown}` is defined twice");
            }
            self.module.symbols[known.index()] = symbol;
        }
        Ok(known)
    }

    /// Settles all that refers to `constants`. An error comes with the symbol at fault.
    pub fn finish(mut self, constants: &mut Constants) -> Result<(Module, Declarations), (SymbolId, Error)> {
        if self.module.types.layout.has_underscores {
            self.declare_pattern_filler()?;
        }
        let uses = std::mem::take(&mut self.uses);
        for &(symbol, used_as, id) in &uses {
            self.settle(symbol, used_as, constants, id).map_err(|error| self.blame(symbol, error))?;
        }
        let mut numbers = FxHashMap::default();
        for &(symbol, _, aliasee) in uses.iter().filter(|(_, used_as, _)| matches!(used_as, Use::Aliasee)) {
            self.shorten_aliases(symbol).map_err(|error| self.blame(symbol, error))?;
            let alias = self.module.symbol(symbol);
            numbers.extend(match alias.definition {
                _ if alias.linkage == Linkage::Weak => None,
                Definition::Absolute(address) => Some((symbol, Form::Bits(address))),
                Definition::Distance { .. } => constants.get(aliasee).ok().map(|it| (symbol, it.0.form)),
                _ => None,
            });
        }
        if !numbers.is_empty() {
            // Some linkers would add the address of the program to such a symbol.
            for entry in &mut constants.entries {
                if let Form::Symbol(id) = entry.form
                    && let Some(&form) = numbers.get(&id)
                {
                    entry.form = form;
                }
            }
        }
        let mut flattener = Flattener::new(&mut self, constants);
        let initialized = uses.iter().try_for_each(|&(symbol, used_as, id)| match used_as {
            Use::Initializer { variable, ty } => {
                flattener.flatten(variable as usize, ty, id).map_err(|error| (symbol, error))
            }
            Use::AtEntry { function, is_prefix } => {
                flattener.flatten_at_entry(function as usize, is_prefix, id).map_err(|error| (symbol, error))
            }
            _ => Ok(()),
        });
        initialized.map_err(|(symbol, error)| self.blame(symbol, error))?;
        self.apply_defaults()?;
        Ok((self.module, self.declarations))
    }

    fn declare_pattern_filler(&mut self) -> Result<(), (SymbolId, Error)> {
        let is_filler = |callee: &Callee| matches!(callee.intrinsic, Some(Intrinsic::FillPattern));
        if let Some(index) = self.declarations.callees.iter().position(is_filler) {
            let global = Global { name: b"memset_pattern16", ..Global::default() };
            let added = self.add_symbol(&global, Definition::External, true);
            self.declarations.pattern_filler = Some(added.map_err(|error| (SymbolId::new(index), error))?);
        }
        Ok(())
    }

    fn apply_defaults(&mut self) -> Result<(), (SymbolId, Error)> {
        use FunctionFlags as F;
        const SIGNING: F = F::SIGN_RETURN.with(F::SIGN_LEAF_RETURN).with(F::SIGN_WITH_B_KEY);
        if self.semantic_interposition {
            self.module.symbols.iter_mut().for_each(|symbol| symbol.interposable |= !symbol.dso_local);
        }
        let defaults = self.defaults.without(SIGNING.when(!self.defaults.has(F::SIGN_RETURN)));
        for index in 0..self.module.functions.len() {
            let FunctionHeader { flags, symbol, .. } = &mut self.module.functions[index];
            let own = SIGNING.when(flags.has(F::OWN_SIGNING))
                | F::MARK_BRANCH_TARGETS.when(flags.has(F::OWN_MARKING));
            *flags |= defaults.without(own);
            if flags.has(F::SHORT_PROBES) && flags.has(F::PROBE_STACK) {
                let (symbol, error) =
                    (*symbol, error!(Unsupported, "a `stack-probe-size` of less than a page"));
                return Err((symbol, error.in_function(self.module.name(symbol))));
            }
        }
        Ok(())
    }

    fn blame(&self, symbol: SymbolId, error: Error) -> (SymbolId, Error) {
        (symbol, error.in_global(self.module.name(symbol)))
    }

    fn settle(
        &mut self,
        symbol: SymbolId,
        used_as: Use,
        constants: &Constants,
        id: ConstantId,
    ) -> Result<()> {
        let Module { types, symbols, functions, constructors, destructors, .. } = &mut self.module;
        let named =
            |id| constants.symbol(types, id).ok_or_else(|| error!(Invalid, "expected the name of a global"));
        match used_as {
            Use::Initializer { .. } => {}
            Use::Personality { function } => {
                functions[function as usize].personality = constants.symbol(types, id)
            }
            Use::AtEntry { .. } => {}
            Use::Resolver => {
                let resolver = named(id)?;
                if !matches!(symbols[resolver.index()].definition, Definition::Function(_)) {
                    bail!(Invalid, "the resolver of an ifunc must be a function of this module");
                }
                symbols[symbol.index()].definition = Definition::IFunc { resolver };
            }
            Use::Aliasee => {
                symbols[symbol.index()].definition = match constants.fold(types, id) {
                    Some(Sum { plus: Some(Place::Symbol(target)), minus: None, offset }) => {
                        Definition::Alias { target, offset: types.pointer().signed(offset) }
                    }
                    Some(sum) if let Some(address) = sum.number() => Definition::Absolute(address),
                    Some(Sum { plus: Some(Place::Symbol(to)), minus: Some(Place::Symbol(from)), offset }) => {
                        distance(to, from, types.pointer().signed(offset))?
                    }
                    _ => bail!(Unsupported, "an alias of a constant that no symbol can stand for"),
                };
            }
            Use::Used => {
                for &member in constants.members(id)? {
                    symbols[named(member)?.index()].retained = true;
                }
            }
            Use::CompilerUsed => {
                for member in constants.members(id)?.iter().filter_map(|&id| constants.symbol(types, id)) {
                    symbols[member.index()].discardable = false;
                }
            }
            Use::Constructors | Use::Destructors => {
                let list = if matches!(used_as, Use::Constructors) { constructors } else { destructors };
                for &entry in constants.members(id)? {
                    // A null function ends the list.
                    let &[priority, function, ref key @ ..] = constants.members(entry)? else { break };
                    let Some(function) = constants.symbol(types, function) else { break };
                    let Some(priority) = constants.integer(priority) else {
                        bail!(Invalid, "a priority is not an integer");
                    };
                    let key = key.first().and_then(|&key| constants.symbol(types, key));
                    list.push(Structor { priority: priority.min(u64::from(u16::MAX)) as u32, function, key });
                }
            }
        }
        Ok(())
    }

    /// Points `first`, and the aliases that it leads through, at what is not an alias.
    fn shorten_aliases(&mut self, first: SymbolId) -> Result<()> {
        let symbols = &mut self.module.symbols;
        let (mut chain, mut last) = (Vec::new(), first);
        while let Definition::Alias { target, offset } = symbols[last.index()].definition {
            if chain.len() > symbols.len() {
                bail!(Invalid, "aliases form a cycle");
            }
            chain.push((last, offset));
            last = target;
        }
        if symbols[last.index()].definition == Definition::External {
            bail!(Invalid, "an alias must name a definition");
        }
        let mut total = 0i64;
        for &(alias, offset) in chain.iter().rev() {
            total = total.wrapping_add(offset);
            symbols[alias.index()].definition = match symbols[last.index()].definition {
                Definition::Absolute(address) => Definition::Absolute(
                    address.wrapping_add_signed(total) & self.module.types.pointer().mask(),
                ),
                Definition::Distance { to, from, offset } => {
                    distance(to, from, total.wrapping_add(offset.into()))?
                }
                _ => Definition::Alias { target: last, offset: total },
            };
        }
        Ok(())
    }
}

fn distance(to: SymbolId, from: SymbolId, offset: i64) -> Result<Definition> {
    let offset =
        offset.try_into().map_err(|_| error!(Unsupported, "an alias of a distance of over 2 GiB"))?;
    Ok(Definition::Distance { to, from, offset })
}
