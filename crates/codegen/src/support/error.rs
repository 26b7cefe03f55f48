//! The one error type of the library.

use std::fmt;
use std::ops::Range;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a translation failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input is damaged, or breaks a rule of the IR.
    Invalid,
    /// The input is valid, but uses something that Subzero does not translate.
    Unsupported,
    /// The options are wrong, or cannot be met for this input.
    Options,
    /// The operating system or the system's assembler failed.
    System,
    /// A check of Subzero's own work failed. This is a bug in Subzero.
    Internal,
}

/// A failed translation: what is wrong, and where.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    function: Option<String>,
    span: Option<Range<usize>>,
    value: Option<u32>,
}

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: fmt::Arguments) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.to_string(),
            function: None,
            span: None,
            value: None,
        }))
    }

    pub(crate) fn in_function(mut self, name: &[u8]) -> Self {
        self.0.function.get_or_insert_with(|| String::from_utf8_lossy(name).into_owned());
        self
    }

    /// Names the variable or alias at fault.
    pub(crate) fn in_global(mut self, name: &[u8]) -> Self {
        self.0.message = format!("{}, in `{}`", self.0.message, String::from_utf8_lossy(name));
        self
    }

    pub(crate) fn with_note(mut self, note: fmt::Arguments) -> Self {
        self.0.message = format!("{} ({note})", self.0.message);
        self
    }

    pub(crate) fn with_span(mut self, span: Range<usize>) -> Self {
        self.0.span.get_or_insert(span);
        self
    }

    /// Blames an instruction, which the text reader can turn into a span.
    pub(crate) fn at(mut self, value: impl Into<u32>) -> Self {
        self.0.value.get_or_insert(value.into());
        self
    }

    /// Blames another instruction than before, or none.
    pub(crate) fn moved_to(mut self, value: Option<impl Into<u32>>) -> Self {
        self.0.value = value.map(Into::into);
        self
    }

    pub(crate) fn value<V: From<u32>>(&self) -> Option<V> {
        self.0.value.map(V::from)
    }

    /// The kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The name of the function at fault, if one is.
    pub fn function(&self) -> Option<&str> {
        self.0.function.as_deref()
    }

    /// The bytes at fault, when the input is text.
    pub fn span(&self) -> Option<Range<usize>> {
        self.0.span.clone()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(function) = &self.0.function {
            write!(f, "in function `{function}`: ")?;
        }
        if self.0.kind == ErrorKind::Unsupported {
            f.write_str("unsupported: ")?;
        }
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}

/// `error!(Invalid, "format", ...)` makes an [`Error`] of that kind.
macro_rules! error {
    ($kind:ident, $($format:tt)+) => {
        $crate::support::Error::new($crate::support::ErrorKind::$kind, format_args!($($format)+))
    };
}

/// Returns an [`error!`].
macro_rules! bail {
    ($($error:tt)+) => {
        return Err($crate::support::error!($($error)+))
    };
}

pub(crate) use {bail, error};
