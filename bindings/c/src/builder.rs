//! Types and modules.

use subzero_codegen::Options;
use subzero_codegen::builder::{
    self, Block, Convention, Data, Function, FunctionBuilder, Symbol, Type, Value, Variable,
};

use crate::boundary::{
    Array, Byte, Choice, Fallback, Out, Result, Status, Text, Zero, contained, give, required,
};
use crate::translation::{Bytes, or_default};

#[derive(Default)]
pub struct Module {
    inner: builder::Module,
    /// The first call that could not be passed on. No call on a module fails, so it waits for the module's use.
    failure: Status,
}

names! {
    Module => "sz_module", Type => "sz_type", Value => "sz_value", Block => "sz_block", Variable => "sz_variable",
    Function => "sz_function", Symbol => "sz_symbol",
}
fall_back_to_zero!(Type, Value, Block, Variable, Function, Symbol, Builder<'_>, Option<Box<Module>>);

choices! { enums;
    /// LLVM's conventions of these names. SZ_FAST and SZ_TAIL pass structs member by member, the others as C does.
    Convention = "sz_convention" {
        SZ_C C, SZ_FAST Fast, SZ_TAIL Tail, SZ_COLD Cold, SZ_PRESERVE_MOST PreserveMost, SZ_PRESERVE_ALL PreserveAll,
        SZ_PRESERVE_NONE PreserveNone, SZ_WIN64 Win64, SZ_SYSTEM_V SystemV, SZ_STDCALL Stdcall,
    }
}

structs! { structs;
    /// The type of a function. Leave at 0 what you do not need.
    struct Signature<'a> = "sz_signature" {
        parameters: Array<'a, Type>,
        parameter_count: usize,
        /// For several results, a struct.
        result: Type,
        convention: Choice<Convention>,
        /// A bit for each narrow integer parameter that travels as a signed number, the first lowest.
        signed_parameters: u64,
        is_result_signed: bool,
        is_variadic: bool,
    }
    /// Some bytes; or so many zeros, if `bytes` is NULL; or an address, if `address` is not all 0.
    struct Piece<'a> = "sz_piece" {
        bytes: Array<'a, Byte>,
        size: usize,
        address: Symbol,
    }
    /// The first contents of a constant or variable: pieces that follow each other without padding.
    struct Contents<'a> = "sz_data" {
        pieces: Array<'a, Piece<'a>>,
        piece_count: usize,
        /// A power of two, or 0 for 16.
        align: u32,
        is_writable: bool,
        is_thread_local: bool,
    }
    /// A function whose body is being built. It lasts as long as its module, and needs no freeing.
    struct Builder<'a> = "sz_builder" {
        module: Option<&'a mut Module>,
        function: Function,
    }
}

/// A handle whose bits are all 0 belongs to nothing.
pub fn unless_zero<Handle: Zero + PartialEq>(handle: Handle) -> Option<Handle> {
    (handle != Handle::zero()).then_some(handle)
}

pub fn signature_of(signature: Option<&Signature>) -> Result<builder::Signature> {
    let given = required(signature)?;
    let plain = builder::Signature::new(given.parameters.get(given.parameter_count)?, given.result);
    let signed = (0..u64::BITS as usize).filter(|index| given.signed_parameters >> index & 1 != 0);
    let signature = signed.fold(plain.convention(given.convention.get()?), builder::Signature::signed);
    let signature = if given.is_result_signed { signature.signed_result() } else { signature };
    Ok(if given.is_variadic { signature.variadic() } else { signature })
}

fn data_of(contents: &Contents) -> Result<Data> {
    let mut data = if contents.align == 0 { Data::new() } else { Data::new().align(contents.align) };
    for piece in contents.pieces.get(contents.piece_count)? {
        data = match unless_zero(piece.address) {
            Some(symbol) => data.address(symbol),
            None if piece.bytes.is_null() => data.zeros(piece.size as u64),
            None => data.bytes(piece.bytes.bytes(piece.size)?),
        };
    }
    let data = if contents.is_writable { data.writable() } else { data };
    Ok(if contents.is_thread_local { data.thread_local() } else { data })
}

impl Module {
    pub fn checked(module: Option<&Self>) -> Result<&builder::Module> {
        let module = required(module)?;
        module.failure.clone().map_or(Ok(&module.inner), Err)
    }

    pub fn change<T>(
        module: Option<&mut Self>,
        change: impl FnOnce(&mut builder::Module) -> Result<T>,
    ) -> Result<T> {
        let Self { inner, failure } = required(module)?;
        contained(|| change(inner)).inspect_err(|new| _ = failure.get_or_insert_with(|| new.clone()))
    }
}

impl Builder<'_> {
    pub fn with<T: Fallback>(self, append: impl FnOnce(&mut FunctionBuilder) -> Result<T>) -> Result<T> {
        Module::change(self.module, |module| append(&mut module.continue_function(self.function)))
    }
}

functions! { functions;
    /// A vector of an integer or float.
    fn vector_type(lane: Type, lanes: u8) -> Type {
        lane.vector(lanes)
    }
    fn array_type(element: Type, length: u32) -> Type {
        element.array(length)
    }
    /// A struct, laid out as C would. Types belong to no module.
    fn struct_type(members: Array<Type>, count: usize) -> Type {
        Type::structure(members.get(count).unwrap_or_default())
    }

    /// An empty module for no target in particular, which you own. No call that adds to it fails: a mistake is
    /// reported when the module is translated, printed or given to a JIT. One thread at a time may add to it.
    fn module_new() -> Option<Box<Module>> {
        Some(Box::default())
    }
    fn module_free(module: Option<Box<Module>>) {
        drop(module)
    }
    /// Names a function, so that it can be called before it is defined. One that never is defined is an import.
    fn declare_function(module: Option<&mut Module>, name: Text, signature: Option<&Signature>) -> Function {
        Module::change(module, |module| Ok(module.declare_function(name.get()?, &signature_of(signature)?)))?
    }
    /// Starts the body of a function, in its entry block. Any number of bodies may be under way.
    fn define_function(module: Option<&mut Module>, name: Text, signature: Option<&Signature>) -> Builder<'static> {
        let module = required(module)?;
        let function = Module::change(Some(module), |module| Ok(module.define_function(name.get()?, &signature_of(signature)?).function()))?;
        // SAFETY: to C it is a plain pointer, which is a reference again only during a call.
        Builder { module: Some(unsafe { &mut *std::ptr::from_mut(module) }), function }
    }
    fn function_symbol(function: Function) -> Symbol {
        Symbol::from(function)
    }
    fn declare_data(module: Option<&mut Module>, name: Text) -> Symbol {
        Module::change(module, |module| Ok(module.declare_data(name.get()?)))?
    }
    fn declare_thread_local(module: Option<&mut Module>, name: Text) -> Symbol {
        Module::change(module, |module| Ok(module.declare_thread_local(name.get()?)))?
    }
    fn define_data(module: Option<&mut Module>, name: Text, data: Option<&Contents>) -> Symbol {
        Module::change(module, |module| Ok(module.define_data(name.get()?, data_of(required(data)?)?)))?
    }
    /// Hides a definition from other modules.
    fn make_internal(module: Option<&mut Module>, symbol: Symbol) {
        required(module)?.inner.make_internal(symbol)
    }
    /// Translates the module to an object or to assembly text. You own the output.
    fn module_translate(module: Option<&Module>, options: Option<&Options>, output: Out<Option<Box<Bytes>>>) -> Status {
        give(output, || Ok(Module::checked(module)?.translate(&or_default(options))?.into()))
    }
    /// Checks the module, and prints it as LLVM text. You own the output.
    fn module_to_llvm_text(module: Option<&Module>, options: Option<&Options>, output: Out<Option<Box<Bytes>>>) -> Status {
        give(output, || Ok(Module::checked(module)?.to_llvm_text(&or_default(options))?.into_bytes().into()))
    }
}
