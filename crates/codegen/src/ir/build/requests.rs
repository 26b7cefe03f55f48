//! What a module can ask of a code generator beside its instructions, by the names in LLVM's text. Each request is
//! honoured, harmless to ignore, or refused. The comments here are the tables of `docs/support.md`.
//!
//! LLVM rejects a keyword that it does not know, and so do the callers of these tables. It ignores an unknown
//! string, module flag or kind of metadata, and so do they.

use super::attributes::{Argument, Bundle, FunctionAttributes, GlobalMetadata, ValueAttributes};
use super::symbols::ModuleBuilder;
use super::types::align_log2;
use crate::ir::{CallFlags, CodeModel, FunctionFlags, ModuleFlags, PassingFlags, SwiftRole};
use crate::support::{Result, bail};

/// Declares the function that carries out a request and says whether it knows the name, and the rows of its table.
macro_rules! requests {
    (
        $rows:ident: fn $function:ident($name:ident $(, $parameter:ident: $ty:ty)*);
        honoured { $($(#[doc = $effect:literal])+ $($honoured:literal)|+ => $honour:expr,)* }
        harmless { $($(#[doc = $reason:literal])+ $($harmless:literal)|+,)* }
        refused { $($(#[doc = $meaning:literal])+ $($refused:literal)|+ => $refuse:expr,)* }
    ) => {
        pub(super) fn $function($name: &[u8] $(, $parameter: $ty)*) -> Result<bool> {
            match $name {
                $($($honoured)|+ => $honour,)*
                $($($harmless)|+ => {})*
                $($($refused)|+ => $refuse,)*
                _ => return Ok(false),
            }
            Ok(true)
        }

        #[cfg(test)]
        const $rows: &[page::Row] = &[
            $(("honoured", &[$($honoured),+], concat!($($effect),+)),)*
            $(("harmless", &[$($harmless),+], concat!($($reason),+)),)*
            $(("refused", &[$($refused),+], concat!($($meaning),+)),)*
        ];
    };
}

requests! {
    FUNCTION_KEYWORDS: fn function_keyword(name, f: &mut FunctionAttributes, number: u64);
    honoured {
        /// Nothing unwinds through it.
        b"nounwind" => f.set(FunctionFlags::NO_UNWIND, CallFlags::NO_UNWIND),
        /// It gets an unwind table even so.
        b"uwtable" => f.flags |= FunctionFlags::UNWIND_TABLE,
        /// Paths that call it are laid out of line, and it is not aligned for speed.
        b"cold" => f.set(FunctionFlags::COLD, CallFlags::COLD),
        /// [The optimizer](optimizer.md#inlining) inlines it whatever its size.
        b"alwaysinline" => f.call |= CallFlags::ALWAYS_INLINE,
        /// The optimizer inlines it at a larger size than others.
        b"inlinehint" => f.call |= CallFlags::INLINE_HINT,
        /// The optimizer does not inline it.
        b"noinline" => f.call |= CallFlags::NEVER_INLINE,
        /// Its code is not aligned or copied for speed.
        b"optsize" | b"minsize" => f.flags |= FunctionFlags::SMALL,
        /// Only its variables are optimized. Under `subzero-cc` it is translated as at `-Om1`.
        b"optnone" => f.flags |= FunctionFlags::UNOPTIMIZED,
        /// It has no prologue or epilogue.
        b"naked" => f.flags |= FunctionFlags::NAKED,
        /// It uses no memory below the stack pointer.
        b"noredzone" => f.flags |= FunctionFlags::NO_RED_ZONE,
        /// It aligns the stack for itself.
        b"alignstack" => f.realign(align_log2(number)?),
        /// Its callers keep their values safe for a second return, and mark the place as a branch target.
        b"returns_twice" => f.call |= CallFlags::RETURNS_TWICE,
        /// If it may throw, its callers check their stack guard first.
        b"noreturn" => f.call |= CallFlags::NO_RETURN,
        /// A stack guard, if it has a `char` array of the buffer size or a dynamic `alloca`.
        b"ssp" => f.flags |= FunctionFlags::PROTECT_BUFFERS,
        /// A stack guard, if it has any array or takes the address of a local. Arrays lie next to the guard.
        b"sspstrong" => f.flags |= FunctionFlags::PROTECT_STRONG,
        /// A stack guard in any case.
        b"sspreq" => f.flags |= FunctionFlags::PROTECT_ALWAYS,
        /// On x86, its entry is not marked as a branch target, and an indirect call is `notrack`.
        b"nocf_check" => f.set(FunctionFlags::UNTRACKED, CallFlags::UNTRACKED),
        /// The call stays a call, whatever the callee's name.
        b"nobuiltin" => f.call |= CallFlags::NO_BUILTIN,
        /// Its calls of the C library stay calls, so that their checks and exception flags are the library's.
        b"strictfp" | b"sanitize_address" | b"sanitize_hwaddress" | b"sanitize_memory" | b"sanitize_thread" =>
            f.flags |= FunctionFlags::NO_BUILTINS,
        /// On x86-64 and AArch64, calls go through the GOT and not the PLT.
        b"nonlazybind" => f.call |= CallFlags::NO_PLT,
        /// On x86, it returns by a jump to `__x86_return_thunk`. Elsewhere it is refused.
        b"fn_ret_thunk_extern" => f.hooks().returns_by_thunk = true,
        /// Only its float and vector operations use float registers.
        b"noimplicitfloat" => f.flags |= FunctionFlags::NO_IMPLICIT_FLOAT,
    }
    harmless {
        /// They steer outlining and other work across functions that Subzero does not do.
        b"flatten" | b"noipa" | b"nooutline" | b"nomerge",
        /// They only allow optimizations.
        b"allockind" | b"allocsize" | b"argmemonly" | b"builtin" | b"denormal_fpenv" | b"hot"
            | b"inaccessiblemem_or_argmemonly" | b"inaccessiblememonly" | b"memory" | b"mustprogress" | b"nocallback"
            | b"nocreateundeforpoison" | b"nofree" | b"norecurse" | b"nosync" | b"readnone" | b"readonly"
            | b"speculatable" | b"vscale_range" | b"willreturn" | b"writeonly",
        /// They forbid optimizations that Subzero does not make.
        b"null_pointer_is_valid" | b"optdebug" | b"optforfuzzing",
        /// LLVM's optimizer acts on them, before code generation.
        b"coro_elide_safe" | b"coro_only_destroy_when_complete" | b"disable_sanitizer_instrumentation" | b"noprofile"
            | b"nosanitize_bounds" | b"nosanitize_coverage" | b"sanitize_alloc_token" | b"sanitize_numerical_stability"
            | b"sanitize_realtime" | b"sanitize_realtime_blocking" | b"sanitize_type" | b"skipprofile",
        /// They matter only on graphics processors or Windows, or no longer at all.
        b"convergent" | b"nodivergencesource" | b"noduplicate" | b"hybrid_patchable" | b"jumptable",
    }
    refused {
        /// Second stacks, memory tags and hardening against speculation.
        b"safestack" | b"shadowcallstack" | b"sanitize_memtag" | b"speculative_load_hardening" =>
            f.refuse_definition(name),
        /// A coroutine that LLVM's optimizer has not yet split.
        b"presplitcoroutine" => f.refuse_definition(name),
        /// Arguments that the caller builds in place, for Windows.
        b"preallocated" => f.refuse_call(name),
    }
}

requests! {
    FUNCTION_STRINGS: fn function_string(name, f: &mut FunctionAttributes, value: Argument);
    honoured {
        /// The processor; see [Targets](#targets).
        b"target-cpu" => f.cpu.name = value.string(),
        /// Its features; see [Targets](#targets).
        b"target-features" => f.cpu.features = value.string(),
        /// With AVX-512, they decide whether vectors of 512 bits are in one register or two, in calls too.
        b"tune-cpu" | b"min-legal-vector-width" | b"prefer-vector-width" => match (name, value.number(name).ok()) {
            (b"tune-cpu", _) => f.cpu.tuning = value.string(),
            (b"prefer-vector-width", bits) => f.cpu.prefers_512_bits = bits.filter(|&bits| bits != 0).map(|bits| bits >= 512),
            (_, bits) => f.cpu.needs_no_512_bits = bits.is_some_and(|bits| bits <= 256),
        },
        /// It keeps a frame pointer always or unless it is a leaf, or only leaves the register alone.
        b"frame-pointer" => f.flags |= match value.0 {
            b"none" => FunctionFlags::NONE,
            b"all" => FunctionFlags::FRAME_POINTER,
            b"non-leaf" => FunctionFlags::NON_LEAF_FRAME_POINTER | FunctionFlags::RESERVE_FRAME_POINTER,
            b"non-leaf-no-reserve" => FunctionFlags::NON_LEAF_FRAME_POINTER,
            b"reserved" => FunctionFlags::RESERVE_FRAME_POINTER,
            _ => return value.unknown(name),
        },
        /// It aligns the stack for itself.
        b"stackrealign" => f.flags |= FunctionFlags::REALIGN_STACK.when(value.is_on()),
        /// Switches become compares.
        b"no-jump-tables" => f.flags |= FunctionFlags::NO_JUMP_TABLES.when(value.is_on()),
        /// Of a call with a `deopt` bundle: the ID of its [stack map](stack-maps.md).
        b"statepoint-id" => f.statepoint_id = Some(value.parsed(name)?),
        /// So many bytes of no-ops take the place of such a call.
        b"statepoint-num-patch-bytes" => f.patch_bytes = Some(value.number(name)?),
        /// Only `musttail` calls become jumps.
        b"disable-tail-calls" => f.flags |= FunctionFlags::NO_TAIL_CALLS.when(value.is_on()),
        /// Its calls of the C library stay calls. The other `no-builtin-` names are of functions that always do.
        b"no-builtins" | b"no-builtin-bcmp" | b"no-builtin-memcmp" | b"no-builtin-sqrt" | b"no-builtin-sqrtf" =>
            f.flags |= FunctionFlags::NO_BUILTINS,
        /// It touches each page of a large frame, with code of its own.
        b"probe-stack" => f.flags |= FunctionFlags::PROBE_STACK.when(value.is_on()),
        /// Probes are 4,096 bytes apart; a smaller size is refused.
        b"stack-probe-size" => f.flags |= FunctionFlags::SHORT_PROBES.when(value.number(name)? < PROBE_BYTES),
        /// The size from which an array counts as a buffer.
        b"stack-protector-buffer-size" => f.buffer_bytes = Some(value.number(name)?),
        /// A larger frame is a warning.
        b"warn-stack-size" => f.frame_limit = Some(value.number(name)?),
        /// On AArch64, its indirect branches land on `bti`.
        b"branch-target-enforcement" =>
            f.flags |= FunctionFlags::OWN_MARKING | FunctionFlags::MARK_BRANCH_TARGETS.when(value.is_on()),
        /// On AArch64, it signs its return address.
        b"sign-return-address" => f.flags |= FunctionFlags::OWN_SIGNING | match value.0 {
            b"none" => FunctionFlags::NONE,
            b"non-leaf" => FunctionFlags::SIGN_RETURN,
            b"all" => FunctionFlags::SIGN_RETURN | FunctionFlags::SIGN_LEAF_RETURN,
            _ => return value.unknown(name),
        },
        /// The key of that signature.
        b"sign-return-address-key" => f.flags |= FunctionFlags::SIGN_WITH_B_KEY.when(value.0 == b"b_key"),
        /// On x86 and AArch64, it clears registers before it returns. Elsewhere it is refused.
        b"zero-call-used-regs" => f.clear_registers(name, value)?,
        /// The trap calls this function.
        b"trap-func-name" => f.trap_function = Some(value.0.into()).filter(|_| !value.0.is_empty()),
        /// A call of it that remains is an error, or a warning.
        b"dontcall-error" | b"dontcall-warn" => f.forbid(name == b"dontcall-error", value),
        /// It first calls this function: `mcount` by one of its names, or `__cyg_profile_func_enter`.
        b"instrument-function-entry-inlined" => f.hooks().on_entry = value.hook()?,
        /// It calls this function before each return.
        b"instrument-function-exit-inlined" => f.hooks().on_exit = value.hook()?,
        /// On x86, it calls `__fentry__` before its prologue. Elsewhere it is refused.
        b"fentry-call" => f.hooks().calls_fentry = value.0 == b"true",
        /// It starts with so many no-ops, after any mark of a branch target. A section lists where.
        b"patchable-function-entry" => f.hooks().nops_after = value.number(name)?,
        /// So many no-ops precede it, and the section lists where those start.
        b"patchable-function-prefix" => f.hooks().nops_before = value.number(name)?,
        /// The name of that section, in place of `__patchable_function_entries`.
        b"patchable-function-entry-section" =>
            f.hooks().patch_section = Some(value.0.into()).filter(|_| !value.0.is_empty()),
        /// On x86, it starts with a no-op of two bytes. Elsewhere it is refused.
        b"patchable-function" => f.hooks().is_redirectable = value.is_on(),
        /// On Windows, it probes a large frame with code of its own, and does not call `__chkstk`.
        b"no-stack-arg-probe" => f.flags |= FunctionFlags::NO_PROBE_CALLS,
        /// It is called through a register.
        b"long-call" => f.call |= CallFlags::FAR,
    }
    harmless {
        /// They only allow float results to be less exact.
        b"approx-func-fp-math" | b"denormal-fp-math" | b"denormal-fp-math-f32" | b"less-precise-fpmad"
            | b"no-infs-fp-math" | b"no-nans-fp-math" | b"no-signed-zeros-fp-math" | b"no-trapping-math"
            | b"reciprocal-estimates" | b"unsafe-fp-math",
        /// They only choose among encodings and instructions with the same effect.
        b"micromips" | b"mips16" | b"nomicromips" | b"nomips16" | b"short-call",
        /// It only allows locals to be less aligned than they say.
        b"no-realign-stack",
        /// The code does as they ask anyway.
        b"indirect-tls-seg-refs" | b"guarded-control-stack" | b"nooutline" | b"no-inline-line-tables",
        /// LLVM's optimizer acts on them, before code generation.
        b"instrument-function-entry" | b"instrument-function-exit" | b"profile-sample-accurate"
            | b"use-sample-profile",
        /// They only adjust something that is refused.
        b"ptrauth-auth-traps" | b"ptrauth-calls" | b"xray-ignore-loops"
            | b"xray-log-args" | b"xray-skip-entry" | b"xray-skip-exit",
        /// They matter only on other systems or processors.
        b"guard_nocf" | b"loader-replaceable" | b"safeseh" | b"toc-data",
    }
    refused {
        /// XRay's hooks.
        b"function-instrument" => if value.is_on() { f.refuse_definition(name) },
        /// XRay's hooks, in functions from some size on.
        b"xray-instruction-threshold" => f.refuse_definition(name),
        /// Frames and conventions of other kinds.
        b"split-stack" | b"use-soft-float" | b"interrupt" | b"no_caller_saved_registers" | b"cmse_nonsecure_entry" =>
            if value.is_on() { f.refuse_definition(name) },
        /// Calls that keep fewer registers, or that change the security state.
        b"no_callee_saved_registers" | b"cmse_nonsecure_call" => f.refuse_call(name),
        /// Pointer authentication beyond plain signed returns.
        b"aarch64-jump-table-hardening" | b"branch-protection-pauth-lr" | b"ptrauth-indirect-gotos"
            | b"ptrauth-returns" => if value.is_on() { f.refuse_definition(name) },
        /// Code for SME's streaming mode and state.
        b"aarch64_pstate_sm_body" | b"aarch64_pstate_sm_compatible" | b"aarch64_new_za" | b"aarch64_new_zt0"
            | b"aarch64_pstate_za_new" | b"aarch64_za_state_agnostic" => f.refuse_definition(name),
        /// Calls in SME's streaming mode, or that share its state.
        b"aarch64_pstate_sm_enabled" | b"aarch64_pstate_za_shared" | b"aarch64_in_za" | b"aarch64_inout_za"
            | b"aarch64_out_za" | b"aarch64_preserves_za" | b"aarch64_in_zt0" | b"aarch64_inout_zt0"
            | b"aarch64_out_zt0" | b"aarch64_preserves_zt0" => f.refuse_call(name),
        /// `#pragma clang section`.
        b"implicit-section-name" | b"bss-section" | b"data-section" | b"relro-section" | b"rodata-section" =>
            f.refuse_definition(name),
    }
}

requests! {
    VALUE_KEYWORDS: fn value_keyword(name, v: &mut ValueAttributes, number: u64);
    honoured {
        /// It is extended to 32 bits with zeros.
        b"zeroext" => v.passing.flags |= PassingFlags::ZERO_EXTEND,
        /// It is extended to 32 bits with its sign.
        b"signext" => v.passing.flags |= PassingFlags::SIGN_EXTEND,
        /// It travels in a register, where the convention has that choice.
        b"inreg" => v.passing.flags |= PassingFlags::IN_REGISTER,
        /// It points to where the result goes.
        b"sret" => v.passing.flags |= PassingFlags::STRUCT_RETURN,
        /// It travels in the register of the static chain.
        b"nest" => v.passing.flags |= PassingFlags::NEST,
        /// It travels in the register of Swift's context, where the target has one.
        b"swiftself" => v.set_swift_role(SwiftRole::Context),
        /// The word that it points to travels in a register and comes back there, where the target has one for that.
        b"swifterror" => v.set_swift_role(SwiftRole::Error),
        /// It travels in the register of Swift's asynchronous context, where the target has one.
        b"swiftasync" => v.set_swift_role(SwiftRole::Async),
        /// The callee gets a copy of what it points to.
        b"byval" => bail!(Invalid, "`byval` lacks its type"),
        /// The type of what an operand of inline assembly points to.
        b"elementtype" => bail!(Invalid, "`elementtype` lacks its type"),
        /// The alignment of a copy, or of what a memory intrinsic accesses.
        b"align" => v.align(align_log2(number)?),
        /// The alignment of its place among the stack arguments.
        b"alignstack" => v.passing.stack_align = align_log2(number)? + 1,
    }
    harmless {
        /// They only allow optimizations.
        b"allocalign" | b"allocptr" | b"byref" | b"captures" | b"dead_on_return" | b"dead_on_unwind"
            | b"dereferenceable" | b"dereferenceable_or_null" | b"immarg" | b"initializes" | b"noalias" | b"nocapture"
            | b"noext" | b"nofpclass" | b"nofree" | b"nonnull" | b"noundef" | b"range" | b"readnone" | b"readonly"
            | b"returned" | b"writable" | b"writeonly",
    }
    refused {
        /// Arguments of the conventions of 32-bit Windows.
        b"inalloca" | b"preallocated" => refuse("attribute", name)?,
    }
}

requests! {
    MODULE_FLAGS: fn module_flag(name, m: &mut ModuleBuilder, number: Option<u64>, text: &[u8]);
    honoured {
        /// The code goes into an executable, whose thread-locals are cheaper to reach.
        b"PIE Level" => m.module.flags |= ModuleFlags::EXECUTABLE.when(number != Some(0)),
        /// Only `dso_local` functions are inlined, and only `dso_local` constants are folded.
        b"SemanticInterposition" => m.semantic_interposition = number != Some(0),
        /// See [Code models](#code-models).
        b"Code Model" => m.module.abi.code_model = match number {
            Some(0 | 1) => CodeModel::Small,
            Some(2) => CodeModel::Kernel,
            Some(3) => CodeModel::Medium,
            Some(4) => CodeModel::Large,
            _ => return refuse("module flag", name).map(|()| true),
        },
        /// Larger variables go into x86-64's large sections.
        b"Large Data Threshold" =>
            m.module.abi.large_data_threshold = number.map(|bytes| bytes.min((u32::MAX - 1).into()) as u32),
        /// On x86-64, a branch to the thunk of a retpoline has a `cs` prefix.
        b"indirect_branch_cs_prefix" => m.module.abi.pads_thunk_branches = number != Some(0),
        /// On x86-64 and AArch64, runtime functions are called through the GOT and not the PLT.
        b"RtLibUseGOT" => m.module.flags |= ModuleFlags::NO_PLT.when(number != Some(0)),
        /// On x86, indirect branches land on `endbr`, and a note says so.
        b"cf-protection-branch" => m.protect(number, ModuleFlags::BRANCH_PROTECTION, FunctionFlags::MARK_BRANCH_TARGETS),
        /// On x86, a note says that the code suits a shadow stack.
        b"cf-protection-return" => m.protect(number, ModuleFlags::RETURN_PROTECTION, FunctionFlags::NONE),
        /// On AArch64, a note, and `bti` in the functions without an attribute of their own.
        b"branch-target-enforcement" =>
            m.protect(number, ModuleFlags::BRANCH_PROTECTION, FunctionFlags::MARK_BRANCH_TARGETS),
        /// On AArch64, a note, and signed returns in the functions without an attribute of their own.
        b"sign-return-address" => m.protect(number, ModuleFlags::RETURN_PROTECTION, FunctionFlags::SIGN_RETURN),
        /// Leaves sign theirs too.
        b"sign-return-address-all" => m.protect(number, ModuleFlags::NONE, FunctionFlags::SIGN_LEAF_RETURN),
        /// They sign with the second key.
        b"sign-return-address-with-bkey" => m.protect(number, ModuleFlags::NONE, FunctionFlags::SIGN_WITH_B_KEY),
        /// On AArch64, a note says that the code suits a guarded control stack.
        b"guarded-control-stack" => m.protect(number, ModuleFlags::GUARDED_STACK, FunctionFlags::NONE),
        /// Every function probes its stack.
        b"probe-stack" => m.defaults |= FunctionFlags::PROBE_STACK,
        /// As the attribute.
        b"stack-probe-size" => m.defaults |= FunctionFlags::SHORT_PROBES.when(number < Some(PROBE_BYTES.into())),
        /// With `global`, the guard is `__stack_chk_guard` on x86 too. Other places are refused.
        b"stack-protector-guard" => match text {
            b"global" => m.module.flags |= ModuleFlags::GLOBAL_GUARD,
            b"" if number.is_none() => {}
            _ => refuse("module flag", name)?,
        },
        /// On x86-32, runtime functions take so many arguments in registers.
        b"NumRegisterParameters" => m.module.abi.register_parameters = small(number),
        /// The debug information is DWARF 5 if it asks for that or more, and else DWARF 4.
        b"Dwarf Version" => m.module.debug.version = small(number),
        /// On ARM32, an attribute of the object gives the size of `wchar_t`.
        b"wchar_size" => m.module.abi.wchar_bytes = small(number),
        /// On ARM32, an attribute of the object gives the least size of an enum.
        b"min_enum_size" => m.module.abi.enum_bytes = small(number),
        /// On Windows, a warning says that the debug information is DWARF.
        b"CodeView" => m.module.windows.wants_code_view = number != Some(0),
    }
    harmless {
        /// `--relocation-model` and each symbol's `dso_local` say the same.
        b"PIC Level" | b"direct-access-external-data",
        /// They are defaults for functions that LLVM's optimizer adds. Each function has attributes of its own.
        b"frame-pointer" | b"uwtable" | b"function_return_thunk_extern" | b"branch-protection-pauth-lr",
        /// They only allow optimizations.
        b"CG Profile" | b"CSProfileSummary" | b"ProfileSummary" | b"SkipRaxSetup",
        /// They choose among forms of debug information. Every debugger reads the 32-bit DWARF that Subzero writes.
        b"Debug Info Version" | b"DWARF64",
        /// They only adjust something that is refused.
        b"kcfi-arity" | b"kcfi-hash" | b"kcfi-offset",
        /// They matter only on other systems or processors.
        b"CodeViewGHash" | b"float-abi" | b"MaxTLSAlign" | b"RegCallv4" | b"SDK Version" | b"SmallDataLimit"
            | b"target-abi",
    }
    refused {
        /// A stack guard in a place of the module's choice.
        b"stack-protector-guard-offset" | b"stack-protector-guard-reg" | b"stack-protector-guard-symbol" =>
            refuse("module flag", name)?,
        /// Another alignment of the stack, the kernel's checks of indirect calls, and Objective-C's image section.
        b"override-stack-alignment" | b"kcfi" | b"Objective-C Image Info Section" =>
            if number != Some(0) { refuse("module flag", name)? },
        /// On Windows only: asynchronous exceptions, the table of their targets, and code for the kernel.
        b"eh-asynch" | b"ehcontguard" | b"import-call-optimization" | b"ms-kernel" =>
            m.refuse_on_windows(name, number != Some(0)),
        /// On Windows only, and at level 2: the checks of Control Flow Guard, and version 2 of the unwind data.
        b"cfguard" | b"winx64-eh-unwindv2" => m.refuse_on_windows(name, number >= Some(2)),
        /// The ABI of pointer authentication.
        b"aarch64-elf-pauthabi-platform" | b"aarch64-elf-pauthabi-version" | b"ptrauth-elf-got"
            | b"ptrauth-sign-personality" => if number != Some(0) { refuse("module flag", name)? },
    }
}

requests! {
    METADATA: fn metadata(name, wanted: &mut GlobalMetadata);
    honoured {
        /// They become [debug information](debugging.md), and branch weights steer layout and allocation.
        b"dbg" | b"llvm.dbg.cu" | b"prof" | b"llvm.module.flags" => {},
        /// The signature that UBSan checks at indirect calls precedes the function.
        b"func_sanitize" => *wanted = GlobalMetadata::Signature,
        /// The linker keeps the variable, so it is there whenever the other is.
        b"associated" => *wanted = GlobalMetadata::Associated,
        /// The symbol is not reached relative to the code.
        b"absolute_symbol" => *wanted = GlobalMetadata::Absolute,
        /// The linker leaves the variable's section out.
        b"exclude" => *wanted = GlobalMetadata::Excluded,
        /// The libraries are named in `.deplibs`, from which lld links them.
        b"llvm.dependent-libraries" => *wanted = GlobalMetadata::Libraries,
        /// The command line is recorded in `.GCC.command.line`.
        b"llvm.commandline" => *wanted = GlobalMetadata::CommandLines,
        /// On Windows and macOS, the object gives them to the linker.
        b"llvm.linker.options" => *wanted = GlobalMetadata::LinkerOptions,
    }
    harmless {
        /// They only allow or steer optimizations.
        b"alias.scope" | b"align" | b"callback" | b"callees" | b"captures" | b"dereferenceable"
            | b"dereferenceable_or_null" | b"fpmath" | b"invariant.group" | b"invariant.load" | b"irr_loop"
            | b"llvm.access.group" | b"llvm.loop" | b"make.implicit" | b"mmra" | b"noalias" | b"nofree" | b"nonnull"
            | b"nontemporal" | b"noundef" | b"range" | b"section_prefix" | b"tbaa" | b"tbaa.struct" | b"unpredictable",
        /// LLVM's optimizer acts on them, before code generation.
        b"alloc_token" | b"callsite" | b"memprof" | b"nosanitize" | b"type" | b"vcall_visibility",
        /// They serve only messages, statistics and the variables of debug information.
        b"annotation" | b"DIAssignID" | b"llvm.ident" | b"llvm.stats" | b"srcloc",
        /// They matter only on other systems, or with options of `llc` that are refused.
        b"callee_type" | b"heapallocsite" | b"implicit.ref",
    }
    refused {
        /// The kernel's checks of indirect calls, tables of code addresses, and probes for profiles.
        b"kcfi_type" | b"pcsections" | b"llvm.pseudo_probe_desc" => refuse("metadata", name)?,
    }
}

requests! {
    BUNDLES: fn bundle(name, bundle: &mut Bundle);
    honoured {
        /// The call gets a [stack map](stack-maps.md) that says where these values are.
        b"deopt" => *bundle = Bundle::State,
        /// The pointers that a collector may move during a statepoint.
        b"gc-live" => *bundle = Bundle::Live,
    }
    harmless {
        /// No collector that is accepted needs code for a transition.
        b"gc-transition",
        /// The control flow says which funclet a call is in.
        b"funclet",
    }
    refused {
        /// On any call but one of `llvm.assume`, where bundles are only hints. So is every other tag.
        b"clang.arc.attachedcall" | b"cfguardtarget" | b"convergencectrl" | b"deactivation-symbol"
            | b"kcfi" | b"preallocated" | b"ptrauth" =>
            refuse("operand bundle", name)?,
    }
}

/// How far apart stack probes are on every target.
const PROBE_BYTES: u32 = 4096;

pub(super) fn refuse(kind: &str, name: &[u8]) -> Result<()> {
    bail!(Unsupported, "the {kind} `{}`", name.escape_ascii())
}

fn small(number: Option<u64>) -> u8 {
    number.map_or(0, |number| number.try_into().unwrap_or(u8::MAX))
}

#[cfg(test)]
mod page {
    use std::fmt::Write;

    use super::*;

    /// A treatment, its names, and the comment above them.
    pub type Row = (&'static str, &'static [&'static [u8]], &'static str);

    #[test]
    fn is_made_from_the_tables() {
        let mut text = String::new();
        for (title, [before, after], rows) in [
            ("Keywords of functions and calls", ["", ""], FUNCTION_KEYWORDS),
            ("Strings of functions, calls and variables", ["\"", "\""], FUNCTION_STRINGS),
            ("Keywords of parameters and results", ["", ""], VALUE_KEYWORDS),
            ("Module flags", ["", ""], MODULE_FLAGS),
            ("Metadata", ["!", ""], METADATA),
            ("Operand bundles", ["", ""], BUNDLES),
        ] {
            write!(text, "\n### {title}\n\n| Names | Treatment | Effect, or reason |\n|---|---|---|\n")
                .unwrap();
            for (treatment, names, comment) in rows {
                let names: Vec<_> =
                    names.iter().map(|name| format!("`{before}{}{after}`", name.escape_ascii())).collect();
                writeln!(text, "| {} | {treatment} |{comment} |", names.join(", ")).unwrap();
            }
        }
        crate::support::manual::check_generated("support.md", "requests", &text);
    }
}
