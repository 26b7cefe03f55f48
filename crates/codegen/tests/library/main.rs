//! The builder and the JIT, through their public interface.

#![cfg(all(feature = "builder", feature = "jit"))]
#![expect(unsafe_code, reason = "it calls generated code")]

#[cfg(feature = "text")]
mod assembly;
mod debugging;
mod jit;
mod jit_hosting;
#[cfg(feature = "text")]
mod jit_lifetimes;
mod jit_packing;
mod layers;
mod misuse;
mod operations;
#[cfg(all(feature = "text", target_pointer_width = "64"))]
mod stack_maps;
mod structs;
mod targets;
mod tutorial;

/// Users may rely on these, so no private field may take them away.
const _: fn() = || {
    use subzero_codegen::{Error, Options, Output, builder, jit};
    fn is_shared<T: Send + Sync + std::fmt::Debug>() {}
    is_shared::<(Error, Options, Output, builder::Module, builder::Data, jit::Jit, jit::Code)>();
};
