//! What a user can ask of a translation.

use std::fmt;
use std::sync::Arc;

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
    pub(crate) short_circuit: Option<bool>,
    pub(crate) check_allocation: bool,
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

    /// Chooses whether a branch on an `and` or `or` of comparisons becomes two branches at [`Recipe::O2`], as it
    /// does by default.
    pub fn short_circuit(self, short_circuit: bool) -> Self {
        Self { short_circuit: Some(short_circuit), ..self }
    }

    /// Proves each function's register allocation right, which is slow.
    pub fn check_allocation(self, check_allocation: bool) -> Self {
        Self { check_allocation, ..self }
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
