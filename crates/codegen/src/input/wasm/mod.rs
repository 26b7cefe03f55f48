//! WebAssembly, in its binary or text format.
//!
//! `wasmparser` decodes and validates each instruction, and hands it to a [`body::Body`], which builds SSA form in the
//! same pass. Validation has checked the types and the nesting, so bodies go into the IR without its builder, and leave
//! the verifier nothing to do. [`subzero_image::wasm`] is the contract with the runtime.

mod body;
mod calls;
mod control;
mod graph;
mod memory;
mod module;
mod numbers;
mod tables;
mod vectors;
mod visitor;

use std::borrow::Cow;

use subzero_image::wasm::{Description, FuncType, Kind, Layout, Place, ValueType};
use wasmparser::{AbstractHeapType, HeapType, ValType, ValidatorResources, WasmFeatures};

use super::{Bodies, BodyReader, Header};
use crate::ir::build::Declarations;
use crate::ir::{Module, Type};
use crate::support::{Error, Result, Span, error};

const MAGIC: &[u8] = b"\0asm";

const FEATURES: WasmFeatures = WasmFeatures::WASM2
    .union(WasmFeatures::TAIL_CALL)
    .union(WasmFeatures::EXTENDED_CONST)
    .union(WasmFeatures::MULTI_MEMORY)
    .union(WasmFeatures::EXCEPTIONS);

/// A `v128`, whatever its lanes were made as.
const VECTOR: Type = Type::I32.with_lanes(4);

/// Text starts with a parenthesis, after any comments. LLVM's never does.
pub fn is_wasm(input: &[u8]) -> bool {
    let mut lines = input.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_start);
    input.starts_with(MAGIC)
        || lines.find(|line| !line.is_empty() && !line.starts_with(b";;")).is_some_and(|line| line[0] == b'(')
}

/// Reads the header of a module, for a target with the data layout `layout`.
pub fn read<'a>(input: &'a [u8], layout: &str) -> Result<Header<'a>> {
    let bytes = wat::parse_bytes(input).map_err(|cause| error!(Invalid, "{cause}"))?;
    let (module, wasm) = module::read(bytes, layout)?;
    Ok((module, Box::new(wasm)))
}

#[cold]
fn refusal(proposal: &str) -> Error {
    error!(Unsupported, "the WebAssembly proposal `{}`", proposal.to_lowercase().replace('_', "-"))
}

#[cold]
fn invalid(cause: wasmparser::Error) -> Error {
    // A recursive type is the one fault that comes without its proposal.
    let needs_gc = cause.message().ends_with("the GC proposal is disabled").then_some(WasmFeatures::GC);
    let missing = cause.missing_wasm_feature().or(needs_gc).and_then(|features| features.iter_names().next());
    let error = missing.map_or_else(|| error!(Invalid, "{}", cause.message()), |(name, _)| refusal(name));
    error.with_note(format_args!("at byte {:#x}", cause.offset()))
}

/// The tables of a module that its bodies refer to.
struct Wasm<'a> {
    bytes: Cow<'a, [u8]>,
    /// Present if there is a body.
    resources: Option<ValidatorResources>,
    description: Description,
    layout: Layout,
    word: Type,
    /// How many of each [`Kind`] are imported.
    imported: [u32; Kind::ALL.len()],
    /// One for each type.
    signatures: Vec<Signature>,
    functions: Vec<Callee>,
    /// Spans of `bytes`. The number of a body is also that of its symbol.
    bodies: Vec<Span>,
    declarations: Declarations,
}

/// A function, defined or not.
#[derive(Clone, Copy)]
struct Callee {
    ty: u32,
    /// Its place among the functions of the description.
    record: Option<u32>,
}

struct Signature {
    parameters: Vec<(Type, Place)>,
    results: Vec<Type>,
    /// The integer that the first result is returned as, or void.
    returned: Type,
}

impl Signature {
    fn new(FuncType { parameters, results }: &FuncType, word: Type) -> Self {
        let in_ir = |&ty: &ValueType| type_in_ir(ty, word);
        Self {
            parameters: parameters.iter().map(in_ir).zip(Place::of(parameters, word.bytes())).collect(),
            results: results.iter().map(in_ir).collect(),
            returned: if Place::returns_first(results) { in_ir(&results[0]).as_int() } else { Type::VOID },
        }
    }
}

/// For a type that validation has accepted.
fn value_type(ty: ValType) -> ValueType {
    match ty {
        ValType::I32 => ValueType::I32,
        ValType::I64 => ValueType::I64,
        ValType::F32 => ValueType::F32,
        ValType::F64 => ValueType::F64,
        ValType::V128 => ValueType::V128,
        ValType::Ref(reference) => match reference.heap_type() {
            HeapType::Abstract { ty: AbstractHeapType::Func, .. } => ValueType::FuncRef,
            HeapType::Abstract { ty: AbstractHeapType::Extern, .. } => ValueType::ExternRef,
            _ => ValueType::ExnRef,
        },
    }
}

fn type_in_ir(ty: ValueType, word: Type) -> Type {
    match ty {
        ValueType::I32 => Type::I32,
        ValueType::I64 => Type::I64,
        ValueType::F32 => Type::F32,
        ValueType::F64 => Type::F64,
        ValueType::V128 => VECTOR,
        _ => word,
    }
}

impl Wasm<'_> {
    /// The number of something among those of its kind that the module defines, unless it is imported.
    #[inline]
    fn defined(&self, kind: Kind, index: u32) -> Option<u32> {
        index.checked_sub(self.imported[kind as usize])
    }
}

impl Bodies for Wasm<'_> {
    fn reader<'a>(&'a self, _: &'a Module) -> Box<dyn BodyReader + 'a> {
        Box::new(visitor::Reader::new(self))
    }

    fn declarations(&self) -> &Declarations {
        &self.declarations
    }

    fn size(&self, index: usize) -> usize {
        self.bodies[index].len()
    }
}
