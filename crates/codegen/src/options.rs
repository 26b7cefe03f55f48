//! What a user can ask of a translation.

use std::ffi::OsString;
use std::fmt;
use std::sync::Arc;

use crate::ir::Cpu;
use crate::regalloc::{Allocator, Checker};
use crate::revise::{self, Reviser};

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
    pub(crate) recipe: Recipe,
    pub(crate) target: Option<String>,
    pub(crate) file_type: FileType,
    pub(crate) threads: Option<usize>,
    pub(crate) cpu: Option<String>,
    /// Each is `name`, `+name` or `-name`.
    pub(crate) mattr: Vec<String>,
    /// Each is `register` or `class:register`.
    pub(crate) reg_use: Vec<String>,
    pub(crate) reg_exclude: Vec<String>,
    pub(crate) reg_reserve: bool,
    pub(crate) function_sections: bool,
    pub(crate) data_sections: bool,
    pub(crate) relocation_model: RelocationModel,
    pub(crate) default_cpu: Option<Cpu>,
    pub(crate) stores_zeros: bool,
    pub(crate) uses_ctors: bool,
    pub(crate) forbids_relaxation: bool,
    pub(crate) assembler_flags: Vec<OsString>,
    pub(crate) always_assemble: bool,
    pub(crate) stack_usage: bool,
    pub(crate) honor_optnone: bool,
    pub(crate) trap_unreachable: bool,
    pub(crate) short_circuit: Option<bool>,
    pub(crate) copies_phis_early: bool,
    pub(crate) seed: u64,
    pub(crate) nop_percentage: u8,
    pub(crate) max_nops: u8,
    pub(crate) randomize_regalloc: bool,
    pub(crate) reorder_blocks: bool,
    pub(crate) reorder_functions: bool,
    pub(crate) reorder_variables: bool,
    pub(crate) translate_only: Vec<String>,
    pub(crate) force_o2: Vec<String>,
    pub(crate) externalize: bool,
    pub(crate) prefix: String,
    pub(crate) block_profile: bool,
    // The methods that ask for these two name their code, so that a program without such a call does not link it.
    pub(crate) checker: Option<Checker>,
    pub(crate) reviser: Option<Reviser>,
    pub(crate) timing: bool,
    pub(crate) progress: Option<Progress>,
    pub(crate) observer: Option<Arc<dyn crate::observer::Observer>>,
    /// Thread-local variables are found by a call of a helper, not through the system's tables.
    pub(crate) emulates_thread_locals: bool,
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

    /// Chooses between good code and the quickest translation.
    pub fn recipe(self, recipe: Recipe) -> Self {
        Self { recipe, ..self }
    }

    /// Translates functions that have the attribute `optnone` with [`Recipe::Om1`], whatever the recipe.
    pub fn honor_optnone(self, honor_optnone: bool) -> Self {
        Self { honor_optnone, ..self }
    }

    /// Names the target, such as `x86-64`, or gives its triple. The default is the module's triple, or the
    /// host if it has none.
    pub fn target(self, name_or_triple: impl Into<String>) -> Self {
        Self { target: Some(name_or_triple.into()), ..self }
    }

    /// Chooses between an object and assembly text.
    pub fn file_type(self, file_type: FileType) -> Self {
        Self { file_type, ..self }
    }

    /// Sets how many threads translate functions. With 0, none is started. The output does not depend on it.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Names the processor, for functions that have no `target-cpu` attribute.
    pub fn cpu(self, name: impl Into<String>) -> Self {
        Self { cpu: Some(name.into()), ..self }
    }

    /// Turns processor features on (`name` or `+name`) or off (`-name`) in every function.
    pub fn mattr(self, features: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { mattr: strings(features), ..self }
    }

    /// Allocates only these registers, each given as `register` or `class:register`. A class that the list
    /// does not touch keeps all of its registers.
    pub fn reg_use(self, registers: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { reg_use: strings(registers), ..self }
    }

    /// Allocates none of these registers, nor any that overlaps one.
    pub fn reg_exclude(self, registers: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { reg_exclude: strings(registers), ..self }
    }

    /// Lets a value that must have a register take a filtered-out one, where translation would else fail.
    pub fn reg_reserve(self, reg_reserve: bool) -> Self {
        Self { reg_reserve, ..self }
    }

    /// Puts each function in a section of its own, which the linker can drop.
    pub fn function_sections(self, function_sections: bool) -> Self {
        Self { function_sections, ..self }
    }

    /// Puts each variable in a section of its own, which the linker can drop.
    pub fn data_sections(self, data_sections: bool) -> Self {
        Self { data_sections, ..self }
    }

    /// Says where the code may be loaded.
    pub fn relocation_model(self, relocation_model: RelocationModel) -> Self {
        Self { relocation_model, ..self }
    }

    /// Gives the `target-cpu` and `target-features` attributes of functions that lack them, and of a module without
    /// functions.
    pub fn default_attributes(self, cpu: impl Into<String>, features: impl Into<String>) -> Self {
        Self {
            default_cpu: Some(Cpu { name: cpu.into(), features: features.into(), ..Cpu::default() }),
            ..self
        }
    }

    /// Chooses whether variables that start as zero go to `.bss`, as they do by default, or to `.data`.
    pub fn zeros_in_bss(self, zeros_in_bss: bool) -> Self {
        Self { stores_zeros: !zeros_in_bss, ..self }
    }

    /// Chooses whether constructors and destructors are listed in `.init_array` and `.fini_array`, as they are by
    /// default, or in `.ctors` and `.dtors`.
    pub fn init_array(self, init_array: bool) -> Self {
        Self { uses_ctors: !init_array, ..self }
    }

    /// Chooses whether relocations let the linker rewrite an access through the global offset table, as they do by
    /// default.
    pub fn relax_relocations(self, relax_relocations: bool) -> Self {
        Self { forbids_relaxation: !relax_relocations, ..self }
    }

    /// Makes `unreachable` trap, where it would else run into whatever follows.
    pub fn trap_unreachable(self, trap_unreachable: bool) -> Self {
        Self { trap_unreachable, ..self }
    }

    /// Gives these flags to the GNU assembler, if it runs.
    pub fn assembler_flags(self, flags: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        Self { assembler_flags: flags.into_iter().map(Into::into).collect(), ..self }
    }

    /// Has the GNU assembler make the object even of a module without inline assembly.
    pub fn always_assemble(self, always_assemble: bool) -> Self {
        Self { always_assemble, ..self }
    }

    /// Lists the size of each function's frame in [`Output::stack_usage`](crate::Output::stack_usage).
    pub fn stack_usage(self, stack_usage: bool) -> Self {
        Self { stack_usage, ..self }
    }

    /// Chooses whether a branch on an `and` or `or` of comparisons becomes two branches at [`Recipe::O2`], as it
    /// does by default.
    pub fn short_circuit(self, short_circuit: bool) -> Self {
        Self { short_circuit: Some(short_circuit), ..self }
    }

    /// Chooses whether phis are lowered after register allocation, on their edges, as they are by default. Else they
    /// become copies before it, which makes worse code.
    pub fn phi_edge_split(self, phi_edge_split: bool) -> Self {
        Self { copies_phis_early: !phi_edge_split, ..self }
    }

    /// Sets the seed of all that other options make random. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Before each instruction, makes `tries` random choices, of which `percentage` in 100 insert a no-op.
    pub fn nop_insertion(self, percentage: u8, tries: u8) -> Self {
        Self { nop_percentage: percentage, max_nops: tries, ..self }
    }

    /// Gives each function a random order of preference among registers of equal cost.
    pub fn randomize_regalloc(self, randomize_regalloc: bool) -> Self {
        Self { randomize_regalloc, ..self }
    }

    /// Puts each function's blocks, apart from the first, in a random order.
    pub fn reorder_blocks(self, reorder_blocks: bool) -> Self {
        Self { reorder_blocks, ..self }
    }

    /// Puts the functions in a random order.
    pub fn reorder_functions(self, reorder_functions: bool) -> Self {
        Self { reorder_functions, reviser: Some(revise::apply), ..self }
    }

    /// Puts the variables that name no section in a random order.
    pub fn reorder_variables(self, reorder_variables: bool) -> Self {
        Self { reorder_variables, reviser: Some(revise::apply), ..self }
    }

    /// Defines only what the list has, and leaves the rest to another object. It implies
    /// [`externalize`](Self::externalize).
    ///
    /// An item is the name of a function or variable, the number of a function in
    /// [`function_names`](crate::function_names), a half-open range `X:Y` of numbers, of which one end may be missing,
    /// or `:` for the whole module. A leading `-` excludes, and exclusions alone start from the whole module.
    pub fn translate_only(self, list: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { translate_only: strings(list), reviser: Some(revise::apply), ..self }
    }

    /// Translates these functions with [`Recipe::O2`], whatever the recipe. The list is like that of
    /// [`translate_only`](Self::translate_only).
    pub fn force_o2(self, list: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { force_o2: strings(list), reviser: Some(revise::apply), ..self }
    }

    /// Makes internal and private definitions global, with hidden visibility.
    pub fn externalize(self, externalize: bool) -> Self {
        Self { externalize, reviser: Some(revise::apply), ..self }
    }

    /// Puts `prefix` before the name of everything that the module defines.
    pub fn prefix(self, prefix: impl Into<String>) -> Self {
        Self { prefix: prefix.into(), reviser: Some(revise::apply), ..self }
    }

    /// Makes the code count the runs of each block, and adds a destructor that prints them to standard error.
    pub fn block_profile(self, block_profile: bool) -> Self {
        Self { block_profile, reviser: Some(revise::apply), ..self }
    }

    /// Proves each function's register allocation right, which is slow.
    pub fn check_allocation(self, check_allocation: bool) -> Self {
        Self { checker: check_allocation.then_some(Allocator::check), ..self }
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
