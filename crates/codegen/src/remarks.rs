//! What a translation has to say beside its file, and the checks that attributes ask for.

use std::fmt;

use crate::code::Code;
use crate::error::{Result, error};
use crate::ir::{CallFlags, Cfg, Function, FunctionHeader, Location, Module, Op};
use crate::options::Options;

/// These keep the warnings linear in the input: of calls in one function, and of a text that each call repeats.
const MAX_CALL_WARNINGS: usize = 20;
const MAX_QUOTED_BYTES: usize = 1000;

/// What a [`Warning`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum WarningKind {
    /// The code calls a function that has the attribute `dontcall-warn`.
    Call,
    /// A frame is larger than the function's attribute `warn-stack-size` allows.
    FrameSize,
    /// The GNU assembler has warned.
    Assembler,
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

impl Warning {
    #[cold]
    fn about(module: &Module, header: &FunctionHeader, kind: WarningKind, message: String) -> Self {
        Self { kind, function: Some(String::from_utf8_lossy(module.name(header.symbol)).into()), message }
    }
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

impl Remarks {
    /// Adds those about function `index`. Functions come in the order of the input, whichever thread made them.
    #[inline]
    pub fn add(&mut self, module: &Module, options: &Options, index: usize, code: &mut Code) {
        self.warnings.append(&mut code.warnings);
        if options.stack_usage {
            let file =
                code.declaration.map_or(&module.source_name, |place| &module.files[place.file as usize].name);
            self.stack_usage.push(StackUsage {
                function: String::from_utf8_lossy(module.name(module.functions[index].symbol)).into(),
                file: String::from_utf8_lossy(file).into(),
                line: code.declaration.map(|place| place.line),
                bytes: code.frame_bytes,
                is_dynamic: code.has_dynamic_frame,
            });
        }
    }
}

#[inline]
pub(crate) fn has_forbidden_calls(module: &Module, function: &Function) -> bool {
    !module.forbidden.is_empty() && function.calls.iter().any(|site| site.flags.has(CallFlags::FORBIDDEN))
}

/// Fails at a call of a `dontcall-error` function that can be reached, and warns of those of `dontcall-warn`.
#[cold]
pub(crate) fn check_calls(module: &Module, function: &Function, cfg: &Cfg) -> Result<Vec<Warning>> {
    let quote = |text: &[u8]| String::from_utf8_lossy(&text[..text.len().min(MAX_QUOTED_BYTES)]).into_owned();
    let mut warnings = Vec::new();
    for &value in cfg.order().iter().flat_map(|&block| function.insts_of(block)) {
        let call = &function[value];
        if call.op != Op::Call || !function.calls[call.a().index()].flags.has(CallFlags::FORBIDDEN) {
            continue;
        }
        let callee = &function[function.list(call)[0]];
        let symbol = (callee.op == Op::Global).then(|| callee.symbol());
        let Some((&symbol, forbidden)) = symbol.and_then(|symbol| module.forbidden.get_key_value(&symbol))
        else {
            continue;
        };
        let message = || {
            let place = call.location.checked_sub(1).map_or(String::new(), |index| {
                let Location { file, line, .. } = function.locations[index as usize];
                format!(" at {}:{line}", quote(&module.files[file as usize].name))
            });
            let attribute = if forbidden.is_error { "error" } else { "warning" };
            let (callee, reason) = (quote(module.name(symbol)), quote(forbidden.message.as_bytes()));
            format!("a call{place} to `{callee}`, declared with the attribute `{attribute}`: {reason}")
        };
        if forbidden.is_error {
            return Err(error!(Invalid, "{}", message()).at(value));
        }
        if warnings.len() < MAX_CALL_WARNINGS {
            warnings.push(Warning::about(
                module,
                &module.functions[function.index],
                WarningKind::Call,
                message(),
            ));
        }
    }
    Ok(warnings)
}

#[inline]
pub(crate) fn check_frame(module: &Module, header: &FunctionHeader, bytes: u32) -> Option<Warning> {
    let limit = header.frame_limit.filter(|&limit| bytes > limit)?;
    let message = format!("stack frame size ({bytes}) exceeds limit ({limit})");
    Some(Warning::about(module, header, WarningKind::FrameSize, message))
}
