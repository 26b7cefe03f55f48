//! The checks of calls and frames that attributes ask for.

use crate::ir::{CallFlags, Cfg, Function, FunctionHeader, Module, Op};
use crate::support::{Result, Warning, WarningKind, error};

/// These keep the warnings linear in the input: of calls in one function, and of a text that each call repeats.
const MAX_CALL_WARNINGS: usize = 20;
const MAX_QUOTED_BYTES: usize = 1000;

#[inline]
pub fn has_forbidden_calls(module: &Module, function: &Function) -> bool {
    !module.forbidden.is_empty() && function.calls.iter().any(|site| site.flags.has(CallFlags::FORBIDDEN))
}

/// Fails at a call of a `dontcall-error` function that can be reached, and warns of those of `dontcall-warn`.
#[cold]
pub fn check_calls(module: &Module, function: &Function, cfg: &Cfg) -> Result<Vec<Warning>> {
    let quote = |text: &[u8]| String::from_utf8_lossy(&text[..text.len().min(MAX_QUOTED_BYTES)]).into_owned();
    let mut warnings = Vec::new();
    for &value in cfg.order().iter().flat_map(|&block| function.insts_of(block)) {
        let call = &function[value];
        if call.op != Op::Call || !function.calls[call.site()].flags.has(CallFlags::FORBIDDEN) {
            continue;
        }
        let callee = &function[function.list(call)[0]];
        let symbol = (callee.op == Op::Global).then(|| callee.symbol());
        let Some((&symbol, forbidden)) = symbol.and_then(|symbol| module.forbidden.get_key_value(&symbol))
        else {
            continue;
        };
        let message = || {
            let place =
                function.location_of(call).zip(function.debug()).map_or(String::new(), |(at, debug)| {
                    format!(" at {}:{}", quote(debug.file_name(at.file)), at.line)
                });
            let attribute = if forbidden.is_error { "error" } else { "warning" };
            let (callee, reason) = (quote(module.name(symbol)), quote(forbidden.message.as_bytes()));
            format!("a call{place} to `{callee}`, declared with the attribute `{attribute}`: {reason}")
        };
        if forbidden.is_error {
            return Err(error!(Invalid, "{}", message()).at(value));
        }
        if warnings.len() < MAX_CALL_WARNINGS {
            warnings.push(warning(module, &module.functions[function.index], WarningKind::Call, message()));
        }
    }
    Ok(warnings)
}

#[inline]
pub fn check_frame(module: &Module, header: &FunctionHeader, bytes: u32) -> Option<Warning> {
    let limit = header.frame_limit.filter(|&limit| bytes > limit)?;
    let message = format!("stack frame size ({bytes}) exceeds limit ({limit})");
    Some(warning(module, header, WarningKind::FrameSize, message))
}

#[cold]
fn warning(module: &Module, header: &FunctionHeader, kind: WarningKind, message: String) -> Warning {
    Warning { kind, function: Some(String::from_utf8_lossy(module.name(header.symbol)).into()), message }
}
