//! Subzero's interface for C. `include/subzero.h` is made from the definitions here, by the test in `header`.

#[macro_use]
mod boundary;

mod builder;
#[cfg(test)]
mod header;
mod instructions;
mod jit;
mod source;
mod translation;
