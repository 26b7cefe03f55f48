//! Attributes, calling conventions and module flags, by their names in LLVM's text.
//!
//! Those that are not named here are hints to optimizers, and are skipped.

use super::limits::MAX_STACK_OBJECT_BYTES;
use super::types::{align_log2, is_sized};
use crate::error::{Result, bail};
use crate::ir::{CallFlags, Cpu, FunctionFlags, ModuleFlags, Passing, PassingFlags, Type, Types};

/// The attributes of a parameter, an argument or a result.
#[derive(Clone, Copy, Debug, Default)]
pub struct ValueAttributes {
    /// Unlike in a function, `align_log2` holds the `align` attribute of any pointer.
    pub passing: Passing,
    has_align: bool,
}

impl ValueAttributes {
    /// Adds an attribute without an argument, or with the argument `number`.
    pub fn add(&mut self, name: &[u8], number: u64) -> Result<()> {
        match name {
            b"zeroext" => self.passing.flags |= PassingFlags::ZERO_EXTEND,
            b"signext" => self.passing.flags |= PassingFlags::SIGN_EXTEND,
            b"inreg" => self.passing.flags |= PassingFlags::IN_REGISTER,
            b"sret" => self.passing.flags |= PassingFlags::STRUCT_RETURN,
            b"nest" => self.passing.flags |= PassingFlags::NEST,
            b"align" => (self.passing.align_log2, self.has_align) = (align_log2(number)?, true),
            b"alignstack" => self.passing.stack_align = align_log2(number)? + 1,
            b"byval" => bail!(Invalid, "`byval` lacks its type"),
            b"inalloca" | b"preallocated" | b"swiftself" | b"swifterror" | b"swiftasync" => {
                bail!(Unsupported, "the attribute `{}`", name.escape_ascii())
            }
            _ => {}
        }
        Ok(())
    }

    /// Adds `elementtype(ty)`: what an operand of inline assembly points to.
    pub fn add_element_type(&mut self, types: &Types, ty: Type) {
        if is_sized(types, ty) {
            self.passing.size = u32::try_from(types.size(ty)).unwrap_or(u32::MAX);
        }
    }

    /// Adds `byval(ty)`.
    pub fn add_by_value(&mut self, types: &Types, ty: Type) -> Result<()> {
        if !is_sized(types, ty) {
            bail!(Invalid, "the type of `byval` has no size");
        }
        if types.size(ty) > MAX_STACK_OBJECT_BYTES {
            bail!(Unsupported, "a `byval` argument of more than {MAX_STACK_OBJECT_BYTES} bytes");
        }
        self.passing.flags |= PassingFlags::BY_VALUE;
        self.passing.size = types.size(ty) as u32;
        if !self.has_align {
            self.passing.align_log2 = types.align(ty).ilog2() as u8;
        }
        Ok(())
    }
}

/// The attributes of a function, or of a call as a whole.
#[derive(Clone, Debug, Default)]
pub struct FunctionAttributes {
    pub flags: FunctionFlags,
    pub call: CallFlags,
    pub cpu: Cpu,
    /// An attribute that asks for code that we do not make. It matters only to a definition.
    refused: Option<String>,
}

impl FunctionAttributes {
    /// The stack alignment that `FunctionFlags::REALIGN_STACK` gives on every target that has it.
    const REALIGNED_STACK: u64 = 16;

    /// Adds an attribute without an argument, or with the argument `number`.
    pub fn add(&mut self, name: &[u8], number: u64) {
        match name {
            b"nounwind" => {
                self.flags |= FunctionFlags::NO_UNWIND;
                self.call |= CallFlags::NO_UNWIND;
            }
            b"cold" => {
                self.flags |= FunctionFlags::COLD;
                self.call |= CallFlags::COLD;
            }
            b"returns_twice" => self.call |= CallFlags::RETURNS_TWICE,
            b"uwtable" => self.flags |= FunctionFlags::UNWIND_TABLE,
            b"optsize" | b"minsize" => self.flags |= FunctionFlags::SMALL,
            b"naked" => self.flags |= FunctionFlags::NAKED,
            b"noredzone" => self.flags |= FunctionFlags::NO_RED_ZONE,
            b"ssp" => self.flags |= FunctionFlags::PROTECT_BUFFERS,
            b"sspstrong" => self.flags |= FunctionFlags::PROTECT_STRONG,
            b"sspreq" => self.flags |= FunctionFlags::PROTECT_ALWAYS,
            b"alignstack" if number <= Self::REALIGNED_STACK => self.flags |= FunctionFlags::REALIGN_STACK,
            b"alignstack"
            | b"safestack"
            | b"shadowcallstack"
            | b"speculative_load_hardening"
            | b"fn_ret_thunk_extern"
            | b"presplitcoroutine" => self.refuse(name),
            _ => {}
        }
    }

    /// Adds `"key"="value"`. The value is empty when there is none.
    pub fn add_string(&mut self, key: &[u8], value: &[u8]) {
        match (key, value) {
            (b"target-cpu", _) => self.cpu.name = String::from_utf8_lossy(value).into_owned(),
            (b"target-features", _) => self.cpu.features = String::from_utf8_lossy(value).into_owned(),
            (_, b"false" | b"none" | b"0" | b"skip") => {}
            (b"frame-pointer", b"all") => self.flags |= FunctionFlags::FRAME_POINTER,
            (b"frame-pointer", _) => self.flags |= FunctionFlags::NON_LEAF_FRAME_POINTER,
            (b"stackrealign", _) => self.flags |= FunctionFlags::REALIGN_STACK,
            (b"no-jump-tables", _) => self.flags |= FunctionFlags::NO_JUMP_TABLES,
            (b"disable-tail-calls", _) => self.flags |= FunctionFlags::NO_TAIL_CALLS,
            (b"probe-stack", _) => self.flags |= FunctionFlags::PROBE_STACK,
            (b"branch-target-enforcement", _) => self.flags |= FunctionFlags::MARK_BRANCH_TARGETS,
            (b"sign-return-address", b"all") => {
                self.flags |= FunctionFlags::SIGN_RETURN | FunctionFlags::SIGN_LEAF_RETURN;
            }
            (b"sign-return-address", _) => self.flags |= FunctionFlags::SIGN_RETURN,
            (b"sign-return-address-key", b"b_key")
            | (b"function-instrument", b"xray-always")
            | (
                b"split-stack"
                | b"use-soft-float"
                | b"interrupt"
                | b"no_caller_saved_registers"
                | b"no_callee_saved_registers"
                | b"zero-call-used-regs"
                | b"fentry-call"
                | b"patchable-function"
                | b"patchable-function-entry"
                | b"patchable-function-prefix"
                | b"instrument-function-entry-inlined"
                | b"instrument-function-exit-inlined"
                | b"xray-instruction-threshold"
                | b"branch-protection-pauth-lr"
                | b"ptrauth-returns"
                | b"cmse_nonsecure_entry"
                | b"implicit-section-name"
                | b"bss-section"
                | b"data-section"
                | b"rodata-section"
                | b"relro-section",
                _,
            ) => self.refuse(key),
            _ => {}
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.flags |= other.flags;
        self.call |= other.call;
        if !other.cpu.name.is_empty() {
            self.cpu.name.clone_from(&other.cpu.name);
        }
        if !other.cpu.features.is_empty() {
            self.cpu.features.clone_from(&other.cpu.features);
        }
        if other.refused.is_some() {
            self.refused.clone_from(&other.refused);
        }
    }

    /// Refuses a definition that asks for what we do not make.
    pub fn check(&self) -> Result<()> {
        match &self.refused {
            Some(name) => bail!(Unsupported, "the attribute `{name}`"),
            None => Ok(()),
        }
    }

    fn refuse(&mut self, name: &[u8]) {
        self.refused = Some(name.escape_ascii().to_string());
    }
}

/// The names of calling conventions, by their numbers.
pub const CONVENTIONS: &[(u64, &str)] = &[
    (0, "ccc"),
    (8, "fastcc"),
    (9, "coldcc"),
    (10, "ghccc"),
    (13, "anyregcc"),
    (14, "preserve_mostcc"),
    (15, "preserve_allcc"),
    (16, "swiftcc"),
    (17, "cxx_fast_tlscc"),
    (18, "tailcc"),
    (20, "swifttailcc"),
    (21, "preserve_nonecc"),
    (64, "x86_stdcallcc"),
    (65, "x86_fastcallcc"),
    (66, "arm_apcscc"),
    (67, "arm_aapcscc"),
    (68, "arm_aapcs_vfpcc"),
    (70, "x86_thiscallcc"),
    (78, "x86_64_sysvcc"),
    (79, "win64cc"),
    (80, "x86_vectorcallcc"),
    (83, "x86_intrcc"),
    (92, "x86_regcallcc"),
    (97, "aarch64_vector_pcs"),
];

/// The flags of a call by calling convention `number`.
#[inline]
pub fn convention_flags(number: u64) -> Result<CallFlags> {
    match number {
        // The last two are the C conventions of the only targets that have them.
        0 | 68 | 78 => Ok(CallFlags::NONE),
        8 => Ok(CallFlags::FAST),
        _ => match CONVENTIONS.iter().find(|known| known.0 == number) {
            Some((_, name)) => bail!(Unsupported, "the calling convention `{name}`"),
            None => bail!(Unsupported, "the calling convention `cc {number}`"),
        },
    }
}

/// What the module flag `key` sets. Its `value` is `None` unless that is an integer.
pub fn module_flag(key: &[u8], value: Option<u64>) -> Result<ModuleFlags> {
    const SMALL_CODE_MODEL: u64 = 1;
    Ok(match (key, value) {
        (_, Some(0)) | (b"Code Model", Some(SMALL_CODE_MODEL)) => ModuleFlags::NONE,
        (b"PIE Level", _) => ModuleFlags::EXECUTABLE,
        (b"cf-protection-branch" | b"branch-target-enforcement", _) => ModuleFlags::BRANCH_PROTECTION,
        (b"cf-protection-return" | b"sign-return-address", _) => ModuleFlags::RETURN_PROTECTION,
        (
            b"Code Model"
            | b"stack-protector-guard"
            | b"stack-protector-guard-reg"
            | b"stack-protector-guard-offset"
            | b"stack-protector-guard-symbol"
            | b"override-stack-alignment"
            | b"kcfi",
            _,
        ) => bail!(Unsupported, "the module flag `{}`", key.escape_ascii()),
        _ => ModuleFlags::NONE,
    })
}
