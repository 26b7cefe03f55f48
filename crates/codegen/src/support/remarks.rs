//! What a translation has to say beside its file.

use std::fmt;

/// What a [`Warning`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum WarningKind {
    /// The code calls a function that has the attribute `dontcall-warn`.
    Call,
    /// A frame is larger than the function's attribute `warn-stack-size` allows.
    FrameSize,
    /// An assembler has warned.
    Assembler,
    /// The debug information is in another format than the module asks for.
    DebugFormat,
}

/// Something doubtful in a module that was translated all the same.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Warning {
    /// What it is about.
    pub kind: WarningKind,
    /// The name of the function at fault, if one is.
    pub function: Option<String>,
    /// What is doubtful.
    pub message: String,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(function) = &self.function {
            write!(f, "in function `{function}`: ")?;
        }
        f.write_str(&self.message)
    }
}

/// How much stack one function takes for itself.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StackUsage {
    /// The function's name.
    pub function: String,
    /// The file that defines it, or without debug information the module's source.
    pub file: String,
    /// The line on which it is declared, if there is debug information.
    pub line: Option<u32>,
    /// The size of its frame, without a return address that the call has pushed.
    pub bytes: u32,
    /// Whether a dynamic `alloca` takes more.
    pub is_dynamic: bool,
}

#[derive(Default)]
pub(crate) struct Remarks {
    pub warnings: Vec<Warning>,
    pub stack_usage: Vec<StackUsage>,
}
