//! Why a text was not assembled.

use std::fmt;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// How much of a statement an error repeats.
const QUOTED_BYTES: usize = 100;

/// Whether another assembler might do better.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The text is wrong, or this assembler does not know something in it.
    NotUnderstood,
    /// The text expands past a limit.
    Limit,
    /// The text names a file, and files are not allowed.
    File,
}

/// Why a text was not assembled.
#[derive(Clone, Debug)]
pub struct Error {
    /// Whether another assembler might do better.
    pub kind: ErrorKind,
    /// The number of the template at fault, if it is one.
    pub template: Option<usize>,
    message: String,
}

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: fmt::Arguments) -> Self {
        Self { kind, template: None, message: message.to_string() }
    }

    pub(crate) fn in_statement(self, statement: &[u8]) -> Self {
        let quoted = String::from_utf8_lossy(&statement[..statement.len().min(QUOTED_BYTES)]);
        let quoted = quoted.trim().replace(char::is_control, " ");
        Self { message: format!("{}, in `{quoted}`", self.message), ..self }
    }

    pub(crate) fn in_template(self, template: Option<usize>) -> Self {
        Self { template, ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

macro_rules! error {
    ($kind:ident, $($format:tt)+) => { $crate::Error::new($crate::ErrorKind::$kind, format_args!($($format)+)) };
    ($($format:tt)+) => { $crate::error::error!(NotUnderstood, $($format)+) };
}

macro_rules! bail {
    ($($arguments:tt)+) => { return Err($crate::error::error!($($arguments)+)) };
}

pub(crate) use {bail, error};
