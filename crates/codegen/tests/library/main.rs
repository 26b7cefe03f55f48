//! The builder and the JIT, through their public interface.

#![cfg(all(feature = "builder", feature = "jit"))]
#![expect(unsafe_code, reason = "it calls generated code")]

mod jit;
mod misuse;
mod operations;
