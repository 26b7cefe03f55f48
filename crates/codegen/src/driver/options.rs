//! What a user can ask of a translation.

use std::ffi::OsString;
use std::fmt;
use std::num::NonZero;
use std::sync::Arc;

use crate::input::transform::{self, Transformer};
use crate::ir::{CodeModel, Cpu};
use crate::machine::{FileType, Recipe, RelocationModel, Settings};

/// The settings of a translation. Each method changes one from its default.
///
/// ```
/// use subzero_codegen::{Options, Recipe};
///
/// let options = Options::new().recipe(Recipe::Om1).target("arm32").mattr(["hwdiv-arm"]);
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
#[non_exhaustive]
pub struct Options {
    pub(crate) settings: Settings,
    pub(crate) target: Option<String>,
    pub(crate) threads: Option<usize>,
    pub(crate) timing: bool,
    pub(crate) progress: Option<Progress>,
    /// The methods that ask for it name its code, so that a program without such a call does not link that.
    pub(crate) transformer: Option<Transformer>,
}

#[derive(Clone)]
pub(crate) struct Progress(pub Arc<dyn Fn(usize, usize) + Send + Sync>);

impl fmt::Debug for Progress {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Progress")
    }
}

impl Options {
    /// The defaults: [`Recipe::O2`], a position-independent object, the module's own target, all cores.
    pub fn new() -> Self {
        Self::default()
    }

    /// How many workers are worth starting for so many batches, whose bodies have so many bytes.
    pub(super) fn workers(&self, batches: usize, total_bytes: usize) -> usize {
        /// With less than this to do, a worker costs more to start than it saves.
        const BYTES_PER_WORKER: usize = 32 << 10;
        let useful = batches.min(total_bytes / BYTES_PER_WORKER);
        if useful <= 1 {
            return 1;
        }
        let cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
        useful.min(self.threads.unwrap_or_else(cores))
    }

    /// Chooses between good code and the quickest translation.
    pub fn recipe(self, recipe: Recipe) -> Self {
        Self { settings: Settings { recipe, ..self.settings }, ..self }
    }

    /// Chooses whether [`Recipe::O2`] runs the whole optimizer, with inlining. By default it does unless the module
    /// shows that it has been through LLVM's.
    pub fn optimizer(self, runs: bool) -> Self {
        Self { settings: Settings { runs_optimizer: Some(runs), ..self.settings }, ..self }
    }

    /// Translates functions that have the attribute `optnone` with [`Recipe::Om1`], whatever the recipe.
    pub fn honor_optnone(self, honor_optnone: bool) -> Self {
        Self { settings: Settings { honor_optnone, ..self.settings }, ..self }
    }

    /// Names the target, such as `x86-64`, or gives its triple. The default is the module's triple, or the
    /// host if it has none.
    pub fn target(self, name_or_triple: impl Into<String>) -> Self {
        Self { target: Some(name_or_triple.into()), ..self }
    }

    /// Chooses between an object and assembly text.
    pub fn file_type(self, file_type: FileType) -> Self {
        Self { settings: Settings { file_type, ..self.settings }, ..self }
    }

    /// Sets how many threads translate functions. With 0, none is started. The output does not depend on it.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Names the processor, for functions that have no `target-cpu` attribute.
    pub fn cpu(self, name: impl Into<String>) -> Self {
        Self { settings: Settings { cpu: Some(name.into()), ..self.settings }, ..self }
    }

    /// Turns processor features on (`name` or `+name`) or off (`-name`) in every function.
    pub fn mattr(self, features: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { settings: Settings { mattr: strings(features), ..self.settings }, ..self }
    }

    /// Allocates only these registers, each given as `register` or `class:register`. A class that the list
    /// does not touch keeps all of its registers.
    pub fn reg_use(self, registers: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { settings: Settings { reg_use: strings(registers), ..self.settings }, ..self }
    }

    /// Allocates none of these registers, nor any that overlaps one.
    pub fn reg_exclude(self, registers: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { settings: Settings { reg_exclude: strings(registers), ..self.settings }, ..self }
    }

    /// Lets a value that must have a register take a filtered-out one, where translation would else fail.
    pub fn reg_reserve(self, reg_reserve: bool) -> Self {
        Self { settings: Settings { reg_reserve, ..self.settings }, ..self }
    }

    /// Puts each function in a section of its own, which the linker can drop.
    pub fn function_sections(self, function_sections: bool) -> Self {
        Self { settings: Settings { function_sections, ..self.settings }, ..self }
    }

    /// Puts each variable in a section of its own, which the linker can drop.
    pub fn data_sections(self, data_sections: bool) -> Self {
        Self { settings: Settings { data_sections, ..self.settings }, ..self }
    }

    /// Says where the code may be loaded.
    pub fn relocation_model(self, relocation_model: RelocationModel) -> Self {
        Self { settings: Settings { relocation_model, ..self.settings }, ..self }
    }

    /// Says how far apart code and data may lie, whatever the module's own flag says.
    pub fn code_model(self, code_model: CodeModel) -> Self {
        Self { settings: Settings { code_model: Some(code_model), ..self.settings }, ..self }
    }

    /// Makes code whose loads, stores and jumps cannot leave a region: by the rules of LFI on x86-64 and AArch64, and by
    /// those of Native Client on ARM32. Other targets, and constructs that cannot be confined, are refused.
    pub fn sandbox(self, sandbox: bool) -> Self {
        Self { settings: Settings { sandbox, ..self.settings }, ..self }
    }

    /// Gives the `target-cpu` and `target-features` attributes of functions that lack them, and of a module without
    /// functions.
    pub fn default_attributes(self, cpu: impl Into<String>, features: impl Into<String>) -> Self {
        Self {
            settings: Settings {
                default_cpu: Some(Cpu { name: cpu.into(), features: features.into(), ..Cpu::default() }),
                ..self.settings
            },
            ..self
        }
    }

    /// Chooses whether variables that start as zero go to `.bss`, as they do by default, or to `.data`.
    pub fn zeros_in_bss(self, zeros_in_bss: bool) -> Self {
        Self { settings: Settings { stores_zeros: !zeros_in_bss, ..self.settings }, ..self }
    }

    /// Chooses whether constructors and destructors are listed in `.init_array` and `.fini_array`, as they are by
    /// default, or in `.ctors` and `.dtors`.
    pub fn init_array(self, init_array: bool) -> Self {
        Self { settings: Settings { uses_ctors: !init_array, ..self.settings }, ..self }
    }

    /// Chooses whether relocations let the linker rewrite an access through the global offset table, as they do by
    /// default.
    pub fn relax_relocations(self, relax_relocations: bool) -> Self {
        Self { settings: Settings { forbids_relaxation: !relax_relocations, ..self.settings }, ..self }
    }

    /// Makes `unreachable` trap, where it would else run into whatever follows.
    pub fn trap_unreachable(self, trap_unreachable: bool) -> Self {
        Self { settings: Settings { trap_unreachable, ..self.settings }, ..self }
    }

    /// Drops the module's debug information, and saves the time of reading it.
    pub fn strip_debug(self, strips_debug: bool) -> Self {
        Self { settings: Settings { strips_debug, ..self.settings }, ..self }
    }

    /// Compresses the debug information of an object with zlib.
    pub fn compress_debug(self, compresses_debug: bool) -> Self {
        Self { settings: Settings { compresses_debug, ..self.settings }, ..self }
    }

    /// Puts most of the debug information in sections that the linker leaves out, and tells debuggers to look for
    /// them in `file`. If they `are_separate` from an object, [`Output::split_dwarf`](crate::Output::split_dwarf) has them.
    pub fn split_dwarf(self, file: impl Into<std::path::PathBuf>, are_separate: bool) -> Self {
        let split_dwarf_file = Some(file.into());
        Self {
            settings: Settings { split_dwarf_file, separates_split_dwarf: are_separate, ..self.settings },
            ..self
        }
    }

    /// Lets Subzero start the GNU assembler, for assembly that its own does not take. That program reads any file
    /// which the assembly names, so this implies [`allow_assembly_files`](Self::allow_assembly_files).
    pub fn allow_gnu_assembler(self, may_run_assembler: bool) -> Self {
        Self { settings: Settings { may_run_assembler, ..self.settings }, ..self }
    }

    /// Lets assembly read files, with `.incbin` and `.include`.
    pub fn allow_assembly_files(self, may_read_files: bool) -> Self {
        Self { settings: Settings { may_read_files, ..self.settings }, ..self }
    }

    /// Gives the assembler these flags of the GNU assembler. The built-in one knows `-I`, `--fatal-warnings` and
    /// `--no-warn`.
    pub fn assembler_flags(self, flags: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        Self {
            settings: Settings {
                assembler_flags: flags.into_iter().map(Into::into).collect(),
                ..self.settings
            },
            ..self
        }
    }

    /// Has the GNU assembler make the object even of a module without inline assembly. This allows it to run.
    pub fn always_assemble(self, always_assemble: bool) -> Self {
        Self { settings: Settings { always_assemble, ..self.settings }, ..self }
    }

    /// Lists the size of each function's frame in [`Output::stack_usage`](crate::Output::stack_usage).
    pub fn stack_usage(self, stack_usage: bool) -> Self {
        Self { settings: Settings { stack_usage, ..self.settings }, ..self }
    }

    /// Chooses whether a branch on an `and` or `or` of comparisons becomes two branches at [`Recipe::O2`], as it
    /// does by default.
    pub fn short_circuit(self, short_circuit: bool) -> Self {
        Self { settings: Settings { short_circuit: Some(short_circuit), ..self.settings }, ..self }
    }

    /// Chooses whether phis are lowered after register allocation, on their edges, as they are by default. Else they
    /// become copies before it, which makes worse code.
    pub fn phi_edge_split(self, phi_edge_split: bool) -> Self {
        Self { settings: Settings { copies_phis_early: !phi_edge_split, ..self.settings }, ..self }
    }

    /// Sets the seed of all that other options make random. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { settings: Settings { seed, ..self.settings }, ..self }
    }

    /// Before each instruction, makes `tries` random choices, of which `percentage` in 100 insert a no-op.
    pub fn nop_insertion(self, percentage: u8, tries: u8) -> Self {
        Self { settings: Settings { nop_percentage: percentage, max_nops: tries, ..self.settings }, ..self }
    }

    /// Gives each function a random order of preference among registers of equal cost.
    pub fn randomize_regalloc(self, randomize_regalloc: bool) -> Self {
        Self { settings: Settings { randomize_regalloc, ..self.settings }, ..self }
    }

    /// Puts each function's blocks, apart from the first, in a random order.
    pub fn reorder_blocks(self, reorder_blocks: bool) -> Self {
        Self { settings: Settings { reorder_blocks, ..self.settings }, ..self }
    }

    /// Puts the functions in a random order.
    pub fn reorder_functions(self, reorder_functions: bool) -> Self {
        Self { settings: Settings { reorder_functions, ..self.settings }, ..self }.transforming()
    }

    /// Puts the variables that name no section in a random order.
    pub fn reorder_variables(self, reorder_variables: bool) -> Self {
        Self { settings: Settings { reorder_variables, ..self.settings }, ..self }.transforming()
    }

    /// Defines only what the list has, and leaves the rest to another object. It implies
    /// [`externalize`](Self::externalize).
    ///
    /// An item is the name of a function or variable, the number of a function in
    /// [`function_names`](crate::function_names), a half-open range `X:Y` of numbers, of which one end may be missing,
    /// or `:` for the whole module. A leading `-` excludes, and exclusions alone start from the whole module.
    pub fn translate_only(self, list: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { settings: Settings { translate_only: strings(list), ..self.settings }, ..self }.transforming()
    }

    /// Translates these functions with [`Recipe::O2`], whatever the recipe. The list is like that of
    /// [`translate_only`](Self::translate_only).
    pub fn force_o2(self, list: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { settings: Settings { force_o2: strings(list), ..self.settings }, ..self }.transforming()
    }

    /// Makes internal and private definitions global, with hidden visibility.
    pub fn externalize(self, externalize: bool) -> Self {
        Self { settings: Settings { externalize, ..self.settings }, ..self }.transforming()
    }

    /// Puts `prefix` before the name of everything that the module defines.
    pub fn prefix(self, prefix: impl Into<String>) -> Self {
        Self { settings: Settings { prefix: prefix.into(), ..self.settings }, ..self }.transforming()
    }

    /// Makes the code count the runs of each block, and adds a destructor that prints them to standard error.
    pub fn block_profile(self, block_profile: bool) -> Self {
        Self { settings: Settings { block_profile, ..self.settings }, ..self }.transforming()
    }

    /// Proves each function's register allocation right, which is slow.
    pub fn check_allocation(self, check_allocation: bool) -> Self {
        Self { settings: Settings { checks_allocation: check_allocation, ..self.settings }, ..self }
    }

    fn transforming(self) -> Self {
        Self { transformer: Some(transform::apply), ..self }
    }

    /// Measures how long each stage of the translation takes.
    pub fn timing(self, timing: bool) -> Self {
        Self { timing, ..self }
    }

    /// Has `report` called now and then with the number of functions that are done, and the number of all. Any
    /// thread may call it, but only one at a time.
    pub fn progress(self, report: impl Fn(usize, usize) + Send + Sync + 'static) -> Self {
        Self { progress: Some(Progress(Arc::new(report))), ..self }
    }
}

fn strings(items: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    items.into_iter().map(Into::into).collect()
}
