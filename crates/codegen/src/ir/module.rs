//! A module's header: all that workers share, frozen before the first body is read.

use rustc_hash::FxHashMap;

use super::{Block, CallConv, CallFlags, Hooks, Passing, Type, Types};
use crate::support::{Span, flag_set, index_type};

index_type! {
    /// An entry of [`Module::symbols`], or one of a function's runtime helpers.
    SymbolId
}

impl SymbolId {
    const HELPER: u32 = 1 << 31;

    pub const fn helper(index: usize) -> Self {
        Self(index as u32 | Self::HELPER)
    }

    /// The index into [`Function::helpers`](super::Function::helpers), if this is a helper.
    #[inline]
    pub const fn as_helper(self) -> Option<usize> {
        if self.0 & Self::HELPER != 0 { Some((self.0 & !Self::HELPER) as usize) } else { None }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    #[default]
    External,
    Internal,
    /// Internal, and left out of the linked program's symbols.
    Private,
    /// `weak`, `linkonce` and their `_odr` forms; `extern_weak` when undefined.
    Weak,
    Common,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    #[default]
    Default,
    Hidden,
    Protected,
}

/// On Windows: whether a symbol comes from another image, or is offered to others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DllStorage {
    #[default]
    Neither,
    Import,
    Export,
}

/// From the most general model to the most restricted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TlsModel {
    GeneralDynamic,
    LocalDynamic,
    InitialExec,
    LocalExec,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Definition {
    /// Declared only. `available_externally` definitions count as that.
    #[default]
    External,
    /// An index into [`Module::functions`].
    Function(u32),
    /// An index into [`Module::variables`].
    Variable(u32),
    /// `target` is never itself an alias.
    Alias {
        target: SymbolId,
        offset: i64,
    },
    /// An alias of a fixed address. Unless it is weak, code and data hold that number and not the symbol.
    Absolute(u64),
    /// An alias of the difference of two addresses, plus an offset. Unless it is weak, code and data compute that.
    Distance {
        to: SymbolId,
        from: SymbolId,
        offset: i32,
    },
    IFunc {
        resolver: SymbolId,
    },
    /// A `blockaddress` in an initializer, which [`FunctionHeader::labels`] lists too. It is private.
    Label {
        function: u32,
        block: Block,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Symbol {
    /// A span of [`Module::strings`]: the name as ELF would have it, never empty. Private names start with `.L`.
    /// Outputs spell it for their platform.
    pub name: Span,
    pub definition: Definition,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub dll: DllStorage,
    /// It resolves within the linked unit: `dso_local`, or implied by linkage or visibility.
    pub dso_local: bool,
    pub is_function: bool,
    /// Its address is insignificant, so equal constants may merge.
    pub unnamed_addr: bool,
    /// What runs or is read may be another definition, which need not be like this one.
    pub interposable: bool,
    /// Its definition may be left out if nothing in the module needs it.
    pub discardable: bool,
    /// It is in `llvm.used`, so the linker must keep it.
    pub retained: bool,
    /// The linker must leave its section out.
    pub excluded: bool,
    pub tls: Option<TlsModel>,
    /// A span of [`Module::strings`], empty unless the input names a section.
    pub section: Span,
    /// An index into [`Module::comdats`].
    pub comdat: Option<u32>,
    /// For a variable, defined or not, at least its type's. For a function, 0 unless the input asks for more.
    pub align_log2: u8,
    /// For a variable, defined or not: its size if that is known, as far as it fits.
    pub bytes: u32,
    /// What its own `code_model` says.
    pub is_large: Option<bool>,
}

flag_set! {
    FunctionFlags: u32 {
        VARIADIC = 0,
        /// `no-stack-arg-probe`.
        NO_PROBE_CALLS = 1,
        NO_UNWIND = 2,
        UNWIND_TABLE = 3,
        COLD = 4,
        /// `optsize` or `minsize`.
        SMALL = 5,
        NAKED = 6,
        FRAME_POINTER = 7,
        NON_LEAF_FRAME_POINTER = 8,
        REALIGN_STACK = 9,
        NO_RED_ZONE = 10,
        NO_JUMP_TABLES = 11,
        NO_TAIL_CALLS = 12,
        PROBE_STACK = 13,
        /// `ssp`.
        PROTECT_BUFFERS = 14,
        /// `sspstrong`.
        PROTECT_STRONG = 15,
        /// `sspreq`.
        PROTECT_ALWAYS = 16,
        /// Indirect branches must land on marked instructions: `cf-protection-branch` or
        /// `branch-target-enforcement`.
        MARK_BRANCH_TARGETS = 17,
        /// `sign-return-address` is `non-leaf` or `all`.
        SIGN_RETURN = 18,
        /// `sign-return-address` is `all`.
        SIGN_LEAF_RETURN = 19,
        SIGN_WITH_B_KEY = 20,
        /// It has an attribute for marking, or for signing, so the module's flag does not apply.
        OWN_MARKING = 21,
        OWN_SIGNING = 22,
        /// `nocf_check`.
        UNTRACKED = 23,
        /// Its calls of the C library stay calls.
        NO_BUILTINS = 24,
        NO_IMPLICIT_FLOAT = 25,
        /// `optnone`.
        UNOPTIMIZED = 26,
        /// The frame pointer's register holds nothing else, even if it has no frame pointer.
        RESERVE_FRAME_POINTER = 27,
        /// Any probes must be less than a page apart.
        SHORT_PROBES = 28,
        /// The options ask for `-O2` here, whatever the recipe.
        FORCE_O2 = 31,
    }
}

flag_set! {
    /// Which of the registers that a call may change are cleared on return.
    Clearing: u8 {
        ALL = 0,
        USED = 1,
        ONLY_INTEGERS = 2,
        ONLY_ARGUMENTS = 3,
    }
}

/// A `dontcall-error` or `dontcall-warn` attribute.
#[derive(Clone, Debug)]
pub struct Forbidden {
    pub is_error: bool,
    pub message: String,
}

/// What the module's flags say of its ABI. Each is 0 unless given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Abi {
    /// `-mregparm`.
    pub register_parameters: u8,
    pub wchar_bytes: u8,
    pub enum_bytes: u8,
    pub code_model: CodeModel,
    /// The size of the largest variable that is not large.
    pub large_data_threshold: Option<u32>,
    /// A branch to a retpoline's thunk has a prefix, which leaves room to patch in a fence and the indirect branch.
    pub pads_thunk_branches: bool,
    /// The oldest version of macOS on which the code must run.
    pub system_version: [u8; 3],
}

/// How far apart code and data may lie on a 64-bit target. On the others, every model reaches all of memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum CodeModel {
    /// All lies within 2 GiB.
    #[default]
    Small,
    /// On x86-64: all lies in the last 2 GiB of the address space.
    Kernel,
    /// On x86-64: variables of more than 64 KiB may lie anywhere.
    Medium,
    /// Any function or variable may lie anywhere. On AArch64 that holds only with the static relocation model.
    Large,
}

/// The `target-cpu` and `target-features` attributes, empty where absent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Cpu {
    pub name: String,
    pub features: String,
    /// `FunctionFlags::NO_IMPLICIT_FLOAT`, which changes what is legal.
    pub no_implicit_float: bool,
    /// `tune-cpu`.
    pub tuning: String,
    /// Whether `min-legal-vector-width` is given, and is at most 256.
    pub needs_no_512_bits: bool,
    /// Whether `prefer-vector-width` is at least 512, if it is given.
    pub prefers_512_bits: Option<bool>,
}

impl Cpu {
    /// The processor's name, or else `default`.
    pub fn name_or<'a>(&'a self, default: Option<&'a str>) -> &'a str {
        default.filter(|_| self.name.is_empty()).unwrap_or(&self.name)
    }
}

/// What is known of a defined function without reading its body.
#[derive(Clone, Debug, Default)]
pub struct FunctionHeader {
    pub symbol: SymbolId,
    pub convention: CallConv,
    pub flags: FunctionFlags,
    /// What its attributes say of each call of it.
    pub call_flags: CallFlags,
    /// It is `available_externally`: its symbol is undefined, and its body is only there to be inlined. The driver
    /// removes these before anything else sees the module.
    pub is_foreign: bool,
    pub result: Type,
    pub result_passing: Passing,
    /// An index into [`Module::cpus`].
    pub cpu: u32,
    /// With `REALIGN_STACK`: the least alignment, if one is given.
    pub stack_align_log2: u8,
    pub clearing: Clearing,
    /// The size from which a stack protector counts an array as a buffer.
    pub buffer_bytes: u32,
    /// A frame of more bytes is worth a warning.
    pub frame_limit: Option<u32>,
    /// It may have landing pads. If its personality is no symbol, no exception arrives at them.
    pub has_personality: bool,
    pub personality: Option<SymbolId>,
    /// Its `Definition::Label` symbols.
    pub labels: Vec<(Block, SymbolId)>,
    /// Data that ends at its address, and data that starts there and runs as code. Their `bytes` are complete.
    pub prefix: Option<Box<Variable>>,
    pub prologue: Option<Box<Variable>>,
    pub hooks: Option<Box<Hooks>>,
    /// It starts with room for a jump, which the JIT may put there.
    pub is_redirectable: bool,
}

#[cfg(feature = "jit")]
impl FunctionHeader {
    /// Whether the input leaves it to the code generator what is at the function's address.
    pub fn has_plain_entry(&self) -> bool {
        !self.flags.has(FunctionFlags::NAKED)
            && self.prefix.is_none()
            && self.prologue.is_none()
            && self.hooks.is_none()
    }
}

/// An address in an initializer: `target + addend`, less the address of `minus`.
#[derive(Clone, Copy, Debug)]
pub struct DataRelocation {
    /// From the start of the variable.
    pub offset: u64,
    pub bytes: u8,
    pub target: SymbolId,
    pub addend: i64,
    pub minus: Option<SymbolId>,
}

#[derive(Clone, Debug, Default)]
pub struct Variable {
    pub symbol: SymbolId,
    pub constant: bool,
    pub size: u64,
    /// A span of [`Module::data`] with the first bytes; all later ones are zero. It covers every
    /// relocation, and is empty if the whole is zero.
    pub bytes: Span,
    /// A span of [`Module::relocations`], by rising offset.
    pub relocations: Span,
    /// For an array of integers that ends in its only zero, their size in bytes; else 0.
    pub string_unit: u8,
}

#[derive(Clone, Debug)]
pub struct Comdat {
    /// A span of [`Module::strings`].
    pub name: Span,
    /// False for `nodeduplicate`.
    pub deduplicate: bool,
    pub matching: ComdatMatch,
}

/// What the copies of a comdat must agree in, or which is kept. Only COFF has any but the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ComdatMatch {
    Any,
    Exact,
    Largest,
    SameSize,
}

/// What a module's flags ask of Windows, and of no other system.
#[derive(Clone, Debug, Default)]
pub struct WindowsRequests {
    pub wants_code_view: bool,
    /// One that cannot be honoured.
    pub refused_flag: Option<Box<str>>,
}

/// An entry of `llvm.global_ctors` or `llvm.global_dtors`.
#[derive(Clone, Copy, Debug)]
pub struct Structor {
    pub priority: u32,
    pub function: SymbolId,
    /// It runs only if the linker keeps this symbol's comdat.
    pub key: Option<SymbolId>,
}

flag_set! {
    ModuleFlags: u8 {
        /// It has a `PIE Level`: the code goes into an executable.
        EXECUTABLE = 0,
        /// `cf-protection-branch` or `branch-target-enforcement`.
        BRANCH_PROTECTION = 1,
        /// `cf-protection-return` or `sign-return-address`.
        RETURN_PROTECTION = 2,
        /// It is a pexe: an integer division by zero must trap, and all memory must lie below 4 GiB.
        PEXE = 3,
        /// `guarded-control-stack`.
        GUARDED_STACK = 4,
        /// The stack protector's guard is `__stack_chk_guard`, even where threads have a place for it.
        GLOBAL_GUARD = 5,
        /// Runtime helpers are called through the GOT.
        NO_PLT = 6,
        /// Its code is confined to a region, and has no C library.
        SANDBOXED = 7,
    }
}

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub source_name: Vec<u8>,
    pub flags: ModuleFlags,
    pub abi: Abi,
    pub types: Types,
    pub strings: Vec<u8>,
    /// Also the declarations of intrinsics, which no relocation names.
    pub symbols: Vec<Symbol>,
    pub functions: Vec<FunctionHeader>,
    pub variables: Vec<Variable>,
    pub data: Vec<u8>,
    pub relocations: Vec<DataRelocation>,
    pub comdats: Vec<Comdat>,
    pub constructors: Vec<Structor>,
    pub destructors: Vec<Structor>,
    pub cpus: Vec<Cpu>,
    /// The functions that no call may name. Calls of them have `CallFlags::FORBIDDEN`.
    pub forbidden: FxHashMap<SymbolId, Forbidden>,
    /// The libraries to link, and the command lines that made the module, each ended by a zero byte.
    pub libraries: Vec<u8>,
    pub command_lines: Vec<u8>,
    /// The words of `llvm.linker.options` in the same form, with an empty one after each option.
    pub linker_options: Vec<u8>,
    pub windows: WindowsRequests,
    /// Module-level inline assembly.
    pub assembly: Vec<u8>,
    /// An optimizer has been through it.
    pub is_optimized: bool,
    /// It is WebAssembly: the top bit of a computed NaN's fraction must be set, and a fault must find a whole frame.
    pub is_wasm: bool,
    pub debug: super::debug::ModuleDebug,
}

impl Module {
    /// The symbol that `symbol` stands for once aliases and resolvers are followed, and the offset from it.
    pub fn base_of(&self, mut symbol: SymbolId) -> (SymbolId, i64) {
        /// An alias of an ifunc whose resolver is an alias.
        const LONGEST_CHAIN: usize = 3;
        let mut total = 0i64;
        for _ in 0..LONGEST_CHAIN {
            match self.symbol(symbol).definition {
                Definition::Alias { target, offset } => {
                    (symbol, total) = (target, total.wrapping_add(offset))
                }
                Definition::IFunc { resolver } => symbol = resolver,
                _ => break,
            }
        }
        (symbol, total)
    }

    /// Whether `id` is a variable that x86-64's code model puts apart from the others, in a large section.
    pub fn is_large_data(&self, id: SymbolId) -> bool {
        let threshold = match self.abi.code_model {
            CodeModel::Small | CodeModel::Kernel => return false,
            CodeModel::Medium => self.abi.large_data_threshold.unwrap_or(1 << 16),
            CodeModel::Large => self.abi.large_data_threshold.unwrap_or(0),
        };
        let symbol = self.symbol(self.base_of(id).0);
        let (name, section) = (self.string(symbol.name), self.string(symbol.section));
        let is_large = if section.is_empty() {
            // The linker defines some names, which may be anywhere in the file.
            let is_boundary =
                [&b"__start_"[..], b"__stop_", b"__ehdr_start"].iter().any(|start| name.starts_with(start));
            symbol.bytes == 0 || symbol.bytes > threshold || is_boundary
        } else {
            matches!(section.split(|&byte| byte == b'.').nth(1), Some(b"lbss" | b"ldata" | b"lrodata"))
        };
        !symbol.is_function && symbol.tls.is_none() && symbol.is_large.unwrap_or(is_large)
    }

    /// Fills in what the functions do not say about their processor.
    pub fn default_to(&mut self, default: &Cpu) {
        if self.cpus.is_empty() {
            self.cpus.push(Cpu::default());
        }
        for cpu in &mut self.cpus {
            for (own, default) in [(&mut cpu.name, &default.name), (&mut cpu.features, &default.features)] {
                if own.is_empty() {
                    own.clone_from(default);
                }
            }
        }
    }

    #[inline]
    pub fn symbol(&self, id: SymbolId) -> &Symbol {
        &self.symbols[id.index()]
    }

    #[inline]
    pub fn string(&self, span: Span) -> &[u8] {
        &self.strings[span.range()]
    }

    #[inline]
    pub fn name(&self, id: SymbolId) -> &[u8] {
        self.string(self.symbol(id).name)
    }
}
