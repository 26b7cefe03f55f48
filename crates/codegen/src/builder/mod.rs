//! Builds a module from Rust, with no text or bitcode in between.
//!
//! A [`Module`] holds functions and data, for no target in particular. A [`FunctionBuilder`] appends instructions,
//! which mean what they mean in LLVM. No call of it fails or panics: misuse is reported, with the function and the
//! instruction, when the module is translated, printed or added to a JIT.
//!
//! ```
//! use subzero_codegen::Options;
//! use subzero_codegen::builder::{Module, Signature, Type};
//!
//! let mut module = Module::new();
//! let mut f = module.define_function("square", &Signature::new(&[Type::I32], Type::I32));
//! let x = f.parameter(0);
//! let square = f.mul(x, x);
//! f.ret(square);
//!
//! let object = module.translate(&Options::new())?;
//! assert!(object.into_bytes().starts_with(b"\x7fELF"));
//! # Ok::<(), subzero_codegen::Error>(())
//! ```

// Calls are recorded ([`record`]), and the record is then read like any other input ([`header`], [`replay`]),
// through the layer that checks types for all readers. What depends on the target's C is rewritten first ([`lower`]).

mod aggregates;
mod arithmetic;
mod calls;
mod control;
mod data;
mod function;
mod header;
mod lower;
mod memory;
mod operands;
mod print;
mod record;
mod replay;
mod signature;
mod source;
mod types;
mod vectors;

use std::collections::BTreeSet;
use std::fmt;
use std::sync::OnceLock;

pub use data::Data;
pub use function::FunctionBuilder;
pub use operands::Operand;
use record::{Body, Handle, Owner};
use rustc_hash::FxHashMap;
pub use signature::{Convention, Signature};
pub use source::{SourceKind, SourceType};
pub use types::{AtomicOp, Block, Condition, FloatCondition, Function, Symbol, Type, Value, Variable};

use crate::driver::{self, Input, Options};
use crate::input::{Header, Source};
use crate::ir::build::parse_layout;
use crate::ir::{self, Cfg, Verifier};
use crate::output::Output;
use crate::support::{Error, Result, error};

/// Functions and data that are translated together.
///
/// Each has a name. Declaring a name again gives the same handle, and a name that is never defined is an import.
/// Definitions are exported, unless they are [made internal](Module::make_internal). A clone accepts the handles that
/// its original has given so far.
#[derive(Clone)]
pub struct Module {
    owner: Owner,
    items: Vec<Item>,
    by_name: FxHashMap<Box<str>, u32>,
    signatures: Vec<Signature>,
    bodies: Vec<Body>,
    /// The numbers of the structs and arrays that it names.
    aggregates: BTreeSet<usize>,
    /// Whether it has anything that [`lower`] must rewrite.
    needs_lowering: bool,
    /// The first misuse that belongs to no instruction.
    misuse: Option<Error>,
    source: Option<Box<source::ModuleSource>>,
}

#[derive(Clone)]
struct Item {
    name: Box<str>,
    is_internal: bool,
    kind: ItemKind,
}

#[derive(Clone)]
enum ItemKind {
    /// Indices into `Module::signatures` and `Module::bodies`.
    Function {
        signature: u32,
        body: Option<usize>,
    },
    Data {
        is_thread_local: bool,
        contents: Option<Data>,
    },
}

impl Module {
    /// An empty module.
    pub fn new() -> Self {
        let (items, by_name, signatures, bodies, aggregates, needs_lowering) = Default::default();
        Self {
            owner: Owner::new(),
            items,
            by_name,
            signatures,
            bodies,
            aggregates,
            needs_lowering,
            misuse: None,
            source: None,
        }
    }

    /// Names a function, so that it can be called before it is defined, or imported.
    pub fn declare_function(&mut self, name: &str, signature: &Signature) -> Function {
        let known = self.by_name.get(name).copied();
        let index = known.unwrap_or_else(|| {
            let signature = self.add_signature(signature);
            self.add(name, ItemKind::Function { signature, body: None })
        });
        if self.signature_of(index).is_none_or(|own| self.signatures[own as usize] != *signature) {
            self.refuse(name, "is declared again with another type");
        }
        Function(self.owner.handle(index))
    }

    /// Starts the body of a function, in its entry block. The body needs no call to end it.
    pub fn define_function(&mut self, name: &str, signature: &Signature) -> FunctionBuilder<'_> {
        let (function, index) = (self.declare_function(name, signature), self.bodies.len());
        match &mut self.items[function.0.index as usize].kind {
            ItemKind::Function { body: body @ None, .. } => *body = Some(index),
            _ => self.refuse(name, "is defined twice"),
        }
        let number = self.signature_of(function.0.index).filter(|_| self.misuse.is_none());
        let number = number.unwrap_or_else(|| self.add_signature(signature));
        self.bodies.push(Body::new(function, number, &signature.parameters, self.bodies.last()));
        FunctionBuilder::new(self, index)
    }

    /// Goes on with the body of a function, in the block where it was left. So several can be under way at once.
    pub fn continue_function(&mut self, function: Function) -> FunctionBuilder<'_> {
        match self.items.get(self.index_of(function.0) as usize) {
            Some(&Item { kind: ItemKind::Function { body: Some(body), .. }, .. }) => {
                FunctionBuilder::new(self, body)
            }
            _ => {
                self.refuse("continue_function", "was given a function that this module does not define");
                self.define_function("", &Signature::new(&[], Type::VOID))
            }
        }
    }

    /// Names data, so that its address can be taken before it is defined, or imported.
    pub fn declare_data(&mut self, name: &str) -> Symbol {
        self.declare(name, false)
    }

    /// As [`declare_data`](Self::declare_data), for [thread-local](Data::thread_local) data.
    pub fn declare_thread_local(&mut self, name: &str) -> Symbol {
        self.declare(name, true)
    }

    /// Defines a constant or a variable.
    pub fn define_data(&mut self, name: &str, data: Data) -> Symbol {
        let symbol = self.declare(name, data.is_thread_local);
        match &mut self.items[symbol.0.index as usize].kind {
            ItemKind::Data { contents: contents @ None, .. } => *contents = Some(data),
            _ => self.refuse(name, "is defined twice"),
        }
        symbol
    }

    /// Hides a definition from other modules.
    pub fn make_internal(&mut self, symbol: impl Into<Symbol>) {
        match self.items.get_mut(self.owner.index_of(symbol.into().0) as usize) {
            Some(item) => item.is_internal = true,
            None => self.refuse("make_internal", "was given a symbol of another module"),
        }
    }

    /// Translates the module to an object file or assembly text, for the target of `options` or else the host.
    pub fn translate(&self, options: &Options) -> Result<Output, Error> {
        driver::translate_source(&*self.lowered(options)?, options)
    }

    /// Checks the module, and prints it as LLVM text for the target of `options` or else the host.
    /// The text has no debug information.
    pub fn to_llvm_text(&self, options: &Options) -> Result<String, Error> {
        let options = Options { target: options.target.clone(), ..Options::new() };
        let lowered = &*self.lowered(&options)?;
        let Input { module, bodies, target, .. } = Input::read(lowered, &options, |_| Ok(()))?;
        let mut reader = bodies.reader(&module);
        let (mut function, mut cfg, mut verifier) =
            (ir::Function::default(), Cfg::default(), Verifier::default());
        for (index, header) in module.functions.iter().enumerate() {
            let checked =
                reader.read(index, &mut function).and_then(|()| verifier.check_input(&function, &mut cfg));
            checked.map_err(|error| reader.locate(error).in_function(module.name(header.symbol)))?;
        }
        let (triple, system) = (target.triple, target.platform.system);
        Ok(print::Text { module: lowered, triple, system, pointer: module.types.pointer() }.to_string())
    }

    fn declare(&mut self, name: &str, is_thread_local: bool) -> Symbol {
        let known = self.by_name.get(name).copied();
        let index =
            known.unwrap_or_else(|| self.add(name, ItemKind::Data { is_thread_local, contents: None }));
        if !matches!(self.items[index as usize].kind, ItemKind::Data { is_thread_local: own, .. } if own == is_thread_local)
        {
            self.refuse(name, "is declared again with another type");
        }
        Symbol(self.owner.handle(index))
    }

    fn add(&mut self, name: &str, kind: ItemKind) -> u32 {
        if name.is_empty()
            || name.starts_with("llvm.")
            || name.starts_with(".L")
            || name.contains(['\0', '\x01'])
        {
            self.refuse(name, "is not allowed as a name");
        }
        let index = self.items.len() as u32;
        self.items.push(Item { name: name.into(), is_internal: false, kind });
        self.by_name.insert(name.into(), index);
        index
    }

    fn add_signature(&mut self, signature: &Signature) -> u32 {
        if self.signatures.last() != Some(signature) {
            signature.types().for_each(|ty| self.note_type(ty));
            self.needs_lowering |= signature.passes_c_structs();
            self.signatures.push(signature.clone());
        }
        self.signatures.len() as u32 - 1
    }

    #[inline]
    fn note_type(&mut self, ty: Type) {
        if ty.0.is_aggregate() {
            self.aggregates.insert(ty.0.aggregate_index());
        }
    }

    fn signature_of(&self, item: u32) -> Option<u32> {
        match self.items.get(item as usize)?.kind {
            ItemKind::Function { signature, .. } => Some(signature),
            ItemKind::Data { .. } => None,
        }
    }

    fn index_of(&self, symbol: Handle) -> u32 {
        self.owner.index_of(symbol)
    }

    #[cold]
    fn refuse(&mut self, name: &str, complaint: &str) {
        self.misuse.get_or_insert_with(|| error!(Invalid, "`{}` {complaint}", name.escape_debug()));
    }
}

impl Default for Module {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Module").finish_non_exhaustive()
    }
}

impl Source for Module {
    fn read(&self, default_layout: &'static str) -> Result<Header<'_>> {
        /// A JIT asks for one layout very often, and its modules are so small that parsing it would show.
        static FIRST: OnceLock<(&str, Result<ir::DataLayout>)> = OnceLock::new();
        let layout = match FIRST.get_or_init(|| (default_layout, parse_layout(default_layout))) {
            (first, layout) if *first == default_layout => layout.clone(),
            _ => parse_layout(default_layout),
        };
        let (module, bodies) = self.header(layout?)?;
        Ok((module, Box::new(bodies)))
    }
}
