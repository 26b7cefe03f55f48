//! What a confined module is like as a whole, and what no machine can confine.

use crate::ir::{CodeModel, Definition, Function, FunctionFlags, FunctionHeader, Module, ModuleFlags, Op};
use crate::machine::{ObjectFormat, Platform};
use crate::support::{Error, Result, bail, error};

/// Makes `module` part of a static program, which needs no stubs of a linker and no loader's thread-local tables.
#[cold]
pub fn adapt(module: &mut Module, platform: &Platform) -> Result<()> {
    if !matches!(platform.format, ObjectFormat::Elf) {
        bail!(Unsupported, "the sandbox on another system than Linux");
    }
    if module.abi.code_model != CodeModel::Small {
        return Err(refusal("another code model than the small one"));
    }
    if module.flags.has(ModuleFlags::RETURN_PROTECTION | ModuleFlags::GUARDED_STACK) {
        return Err(refusal("branch protection"));
    }
    // A pexe cannot ask for probes, and without them a large frame could step over the guard of its stack.
    if module.flags.has(ModuleFlags::PEXE) {
        module.functions.iter_mut().for_each(|header| header.flags |= FunctionFlags::PROBE_STACK);
    }
    // The headers of libstdc++ name a symbol so, only to have the linker check its version.
    let is_idle = |line: &[u8]| matches!(line.trim_ascii(), b"" | b".globl _ZSt21ios_base_library_initv");
    if !module.assembly.split(|&byte| byte == b'\n').all(is_idle) {
        return Err(refusal("module-level assembly"));
    }
    module.assembly.clear();
    module.flags |= ModuleFlags::SANDBOXED | ModuleFlags::EXECUTABLE;
    for symbol in &mut module.symbols {
        let name = module.strings[symbol.name.range()].escape_ascii();
        let section = &module.strings[symbol.section.range()];
        match symbol.definition {
            Definition::IFunc { .. } => return Err(refusal(&format!("the ifunc `{name}`"))),
            Definition::Variable(_) if section == b".text" || section.starts_with(b".text.") => {
                return Err(refusal(&format!("the variable `{name}` among the code")));
            }
            _ => symbol.dso_local = true,
        }
    }
    Ok(())
}

/// Refuses what `function` cannot have in the sandbox, as far as that shows before selection.
#[cold]
pub fn check(header: &FunctionHeader, function: &Function) -> Result<()> {
    let hooks = header.hooks.as_deref();
    let protections =
        FunctionFlags::MARK_BRANCH_TARGETS | FunctionFlags::SIGN_RETURN | FunctionFlags::SIGN_LEAF_RETURN;
    let constructs = [
        (header.prefix.is_some() || !function.prefix.is_empty(), "prefix data"),
        (header.prologue.is_some(), "prologue data"),
        (header.flags.has(protections), "branch protection"),
        (hooks.is_some_and(|hooks| hooks.nops_before != 0), "no-ops before a function's entry"),
        (hooks.is_some_and(|hooks| hooks.returns_by_thunk), "a return by a thunk"),
        (function.ops.has(Op::InitTrampoline), "`llvm.init.trampoline`, which writes code,"),
        (function.ops.has(Op::InSegment), "an address space of a segment"),
    ];
    constructs.into_iter().find(|construct| construct.0).map_or(Ok(()), |(_, name)| Err(refusal(name)))
}

fn refusal(construct: &str) -> Error {
    error!(Unsupported, "{construct} in the sandbox")
}
