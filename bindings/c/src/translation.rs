//! Errors, bytes, options and the translation of LLVM IR.

use std::ffi::{CString, c_char};
use std::marker::PhantomData;
use std::ptr;

use subzero_codegen::{ErrorKind, FileType, Options, Output, Recipe, RelocationModel, translate};

use crate::boundary::{
    Array, Byte, Choice, Choices, Failure, Out, Result, Status, Text, give, required, to_c,
};

pub struct Bytes {
    /// The last byte is a zero that does not count.
    data: Vec<u8>,
    warnings: Vec<CString>,
}

impl From<Vec<u8>> for Bytes {
    fn from(mut data: Vec<u8>) -> Self {
        data.push(0);
        Self { data, warnings: Vec::new() }
    }
}

impl From<Output> for Bytes {
    fn from(output: Output) -> Self {
        let warnings = output.warnings().iter().map(|warning| to_c(&warning.to_string())).collect();
        Self { warnings, ..output.into_bytes().into() }
    }
}

names!(Failure => "sz_error", Bytes => "sz_bytes", Options => "sz_options");
fall_back_to_zero!(Choice<ErrorKind>, Option<Box<Options>>);

choices! { enums;
    /// The input is damaged or breaks a rule; it is valid but not supported; the options are wrong; the system has
    /// failed; or Subzero has a bug.
    ErrorKind = "sz_error_kind" {
        SZ_ERROR_INVALID Invalid, SZ_ERROR_UNSUPPORTED Unsupported, SZ_ERROR_OPTIONS Options, SZ_ERROR_SYSTEM System,
        SZ_ERROR_INTERNAL Internal,
    }
    /// Good code, or the quickest translation.
    Recipe = "sz_recipe" { SZ_O2 O2, SZ_OM1 Om1 }
    FileType = "sz_file_type" { SZ_OBJECT Object, SZ_ASSEMBLY Assembly }
    RelocationModel = "sz_relocation_model" { SZ_PIC Pic, SZ_STATIC Static }
}

pub fn or_default(options: Option<&Options>) -> Options {
    options.cloned().unwrap_or_default()
}

fn change(options: Option<&mut Options>, change: impl FnOnce(Options) -> Result<Options>) -> Result<Status> {
    let options = required(options)?;
    *options = change(options.clone())?;
    Ok(None)
}

functions! { functions;
    /// What is wrong, and where. The text lasts as long as the error.
    fn error_message(error: Option<&Failure>) -> *const c_char {
        required(error)?.message.as_ptr()
    }
    /// The function at fault, or NULL.
    fn error_function(error: Option<&Failure>) -> *const c_char {
        required(error)?.function.as_ref().map_or(ptr::null(), |name| name.as_ptr())
    }
    fn error_kind_of(error: Option<&Failure>) -> Choice<ErrorKind> {
        let kind = required(error)?.kind;
        let number = ErrorKind::ALL.iter().position(|&known| known == kind).unwrap_or(ErrorKind::ALL.len() - 1);
        Choice(number as u32, PhantomData)
    }
    fn error_free(error: Status) {
        drop(error)
    }

    /// The bytes last as long as their object. A zero byte follows them, so text is a string.
    fn bytes_data(bytes: Option<&Bytes>) -> *const Byte {
        required(bytes)?.data.as_ptr().cast::<Byte>()
    }
    fn bytes_size(bytes: Option<&Bytes>) -> usize {
        required(bytes)?.data.len() - 1
    }
    /// A warning of the translation that made them, or NULL after the last. The text lasts as long as the bytes.
    fn bytes_warning(bytes: Option<&Bytes>, index: usize) -> *const c_char {
        required(bytes)?.warnings.get(index).map_or(ptr::null(), |text| text.as_ptr())
    }
    fn bytes_free(bytes: Option<Box<Bytes>>) {
        drop(bytes)
    }

    /// New options, which you own: SZ_O2, an object, position-independent, for the input's target or else the host.
    /// Wherever options are asked for, NULL stands for these. Names are checked when the options are used.
    fn options_new() -> Option<Box<Options>> {
        Some(Box::new(Options::new()))
    }
    fn options_free(options: Option<Box<Options>>) {
        drop(options)
    }
    fn options_set_recipe(options: Option<&mut Options>, recipe: Choice<Recipe>) -> Status {
        change(options, |options| Ok(options.recipe(recipe.get()?)))?
    }
    fn options_set_file_type(options: Option<&mut Options>, file_type: Choice<FileType>) -> Status {
        change(options, |options| Ok(options.file_type(file_type.get()?)))?
    }
    fn options_set_relocation_model(options: Option<&mut Options>, model: Choice<RelocationModel>) -> Status {
        change(options, |options| Ok(options.relocation_model(model.get()?)))?
    }
    /// A triple, or x86-64, x86-32, arm32, mips32 or aarch64.
    fn options_set_target(options: Option<&mut Options>, target: Text) -> Status {
        change(options, |options| Ok(options.target(target.get()?)))?
    }
    /// A processor, by LLVM's name.
    fn options_set_cpu(options: Option<&mut Options>, cpu: Text) -> Status {
        change(options, |options| Ok(options.cpu(cpu.get()?)))?
    }
    /// LLVM's features, such as "+sse4.2,-popcnt".
    fn options_set_features(options: Option<&mut Options>, features: Text) -> Status {
        change(options, |options| Ok(options.mattr(features.get()?.split_terminator(','))))?
    }
    /// The most threads. By default there is one for each core.
    fn options_set_threads(options: Option<&mut Options>, threads: usize) -> Status {
        change(options, |options| Ok(options.threads(threads)))?
    }
    /// Whether each function and each variable gets a section of its own.
    fn options_set_sections(options: Option<&mut Options>, functions: bool, data: bool) -> Status {
        change(options, |options| Ok(options.function_sections(functions).data_sections(data)))?
    }
    /// Whether loads, stores and jumps are confined to a region.
    fn options_set_sandbox(options: Option<&mut Options>, sandbox: bool) -> Status {
        change(options, |options| Ok(options.sandbox(sandbox)))?
    }

    /// Translates LLVM bitcode or text. You own the output.
    fn translate(input: Array<Byte>, size: usize, options: Option<&Options>, output: Out<Option<Box<Bytes>>>) -> Status {
        give(output, || Ok(translate(input.bytes(size)?, &or_default(options))?.into()))
    }
}
