//! What the stages are told to do.

use std::ffi::OsString;
use std::sync::Arc;

use crate::ir::{CodeModel, Cpu};

/// How much work goes into each function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Recipe {
    /// Good code, translated quickly.
    #[default]
    O2,
    /// The least work that gives right code.
    Om1,
}

/// What a translation makes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileType {
    /// A relocatable ELF object.
    #[default]
    Object,
    /// Text for the GNU assembler.
    Assembly,
}

/// Where the code may be loaded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum RelocationModel {
    /// Anywhere: position-independent code, for executables and shared libraries.
    #[default]
    Pic,
    /// At an address that the linker fixes, for executables linked with `-no-pie`.
    Static,
}

/// The part of the user's options that decides the output. The methods that set them say what each means.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub recipe: Recipe,
    pub file_type: FileType,
    pub cpu: Option<String>,
    /// Each is `name`, `+name` or `-name`.
    pub mattr: Vec<String>,
    /// Each is `register` or `class:register`.
    pub reg_use: Vec<String>,
    pub reg_exclude: Vec<String>,
    pub reg_reserve: bool,
    pub function_sections: bool,
    pub data_sections: bool,
    pub relocation_model: RelocationModel,
    pub code_model: Option<CodeModel>,
    pub sandbox: bool,
    pub default_cpu: Option<Cpu>,
    pub stores_zeros: bool,
    pub uses_ctors: bool,
    pub forbids_relaxation: bool,
    pub assembler_flags: Vec<OsString>,
    pub always_assemble: bool,
    pub may_run_assembler: bool,
    pub may_read_files: bool,
    pub strips_debug: bool,
    pub compresses_debug: bool,
    pub split_dwarf_file: Option<std::path::PathBuf>,
    pub separates_split_dwarf: bool,
    pub stack_usage: bool,
    pub honor_optnone: bool,
    pub runs_optimizer: Option<bool>,
    pub trap_unreachable: bool,
    pub short_circuit: Option<bool>,
    pub copies_phis_early: bool,
    pub seed: u64,
    pub nop_percentage: u8,
    pub max_nops: u8,
    pub randomize_regalloc: bool,
    pub reorder_blocks: bool,
    pub reorder_functions: bool,
    pub reorder_variables: bool,
    pub translate_only: Vec<String>,
    pub force_o2: Vec<String>,
    pub externalize: bool,
    pub prefix: String,
    pub block_profile: bool,
    pub checks_allocation: bool,
    pub observer: Option<Arc<dyn super::Observer>>,
}
