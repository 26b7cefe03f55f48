//! The contents of constants and variables.

use super::Symbol;

/// The first contents of a constant or variable: pieces that follow each other without padding.
///
/// ```
/// use subzero_codegen::builder::{Data, Module};
///
/// let mut module = Module::new();
/// let text = module.define_data("text", Data::new().bytes(b"hello\0"));
/// module.define_data("cursor", Data::new().address(text).zeros(8).writable());
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Data {
    pub(super) pieces: Vec<Piece>,
    pub(super) align: u32,
    pub(super) is_writable: bool,
    pub(super) is_thread_local: bool,
}

#[derive(Clone, Debug)]
pub(super) enum Piece {
    Bytes(Vec<u8>),
    Zeros(u64),
    Address(Symbol),
}

impl Data {
    /// An empty constant, aligned to 16 bytes.
    pub fn new() -> Self {
        Self { pieces: Vec::new(), align: 16, is_writable: false, is_thread_local: false }
    }

    /// Appends bytes. Every target is little-endian.
    pub fn bytes(self, bytes: impl AsRef<[u8]>) -> Self {
        self.with(Piece::Bytes(bytes.as_ref().to_vec()))
    }

    /// Appends zero bytes.
    pub fn zeros(self, count: u64) -> Self {
        self.with(Piece::Zeros(count))
    }

    /// Appends the address of a function, or of data that is not thread-local.
    pub fn address(self, symbol: impl Into<Symbol>) -> Self {
        self.with(Piece::Address(symbol.into()))
    }

    /// Sets the alignment in bytes, which is a power of two.
    pub fn align(self, align: u32) -> Self {
        Self { align, ..self }
    }

    /// Makes it a variable.
    pub fn writable(self) -> Self {
        Self { is_writable: true, ..self }
    }

    /// Makes it a variable of which each thread has a copy.
    pub fn thread_local(self) -> Self {
        Self { is_thread_local: true, ..self.writable() }
    }

    fn with(mut self, piece: Piece) -> Self {
        self.pieces.push(piece);
        self
    }
}

impl Default for Data {
    fn default() -> Self {
        Self::new()
    }
}
