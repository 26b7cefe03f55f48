//! Shows what a translation does: a function after each stage, its counts and time, or a page that explains it.
//!
//! Each call here translates the functions that it reports on by itself, one after the other on the calling
//! thread, to the code that [`translate`](crate::translate) makes with the same options. All text is for
//! people, and may change between versions.
//!
//! ```
//! use subzero_codegen::{Options, inspect};
//!
//! let module = b"define i32 @twice(i32 %a) { %b = add i32 %a, %a  ret i32 %b }";
//! let counts = inspect::statistics(module, &Options::new())?;
//! assert_eq!((counts[0].0.as_str(), counts[0].1.spills), ("twice", 0));
//! # Ok::<(), subzero_codegen::Error>(())
//! ```

mod comments;
mod names;
mod page;
mod ranges;
mod rows;
mod stages;
mod statistics;
mod trace;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub use stages::Stage;
pub use statistics::Statistics;

use crate::driver::{Input, Job, Options, Translated, Worker};
use crate::input::Source;
use crate::ir::Module;
use crate::machine::{FileType, Observer, Settings};
use crate::output::Output;
use crate::support::{Error, Result, Timer, error};

impl Options {
    /// Adds comments to assembly text: the blocks, the IR of each instruction, and what the allocator moves.
    pub fn asm_verbose(self, asm_verbose: bool) -> Self {
        let observer = asm_verbose.then(|| Arc::new(comments::Commenter) as _);
        Self { settings: Settings { observer, ..self.settings }, ..self }
    }
}

/// Gives `print` the text of each of `functions` after each of `stages`. With no names, all functions are meant.
///
/// If a function cannot be translated, the stages that it has passed are still printed.
pub fn stages(
    input: &[u8],
    options: &Options,
    functions: &[&str],
    stages: &[Stage],
    print: impl FnMut(&str),
) -> Result<(), Error> {
    Subject(&input).stages(options, functions, stages, print)
}

/// The name and the counts of each function, in the order of the input.
pub fn statistics(input: &[u8], options: &Options) -> Result<Vec<(String, Statistics)>, Error> {
    Subject(&input).statistics(options)
}

/// The time of each stage of a function, named as in [`Output::timings`].
pub type Timings = Vec<(&'static str, Duration)>;

/// The name and the times of each of `functions`. With no names, all functions are meant.
pub fn timings(input: &[u8], options: &Options, functions: &[&str]) -> Result<Vec<(String, Timings)>, Error> {
    Subject(&input).timings(options, functions)
}

/// One self-contained HTML page on `function`: its IR beside its machine code, its control-flow graph, and what
/// each register holds.
pub fn explain(input: &[u8], options: &Options, function: &str) -> Result<Output, Error> {
    Subject(&input).explain(options, function)
}

/// A file or a built module.
pub(crate) struct Subject<'a>(pub &'a dyn Source);

impl Subject<'_> {
    pub fn stages(
        &self,
        options: &Options,
        functions: &[&str],
        stages: &[Stage],
        mut print: impl FnMut(&str),
    ) -> Result<()> {
        let dumper = Arc::new(stages::Dumper::new(stages));
        translate_each(self.0, &observed(options, dumper.clone()), functions, |_| print(&dumper.text.take()))
    }

    pub fn statistics(&self, options: &Options) -> Result<Vec<(String, Statistics)>> {
        let counter = Arc::new(statistics::Counter::default());
        let mut all = Vec::new();
        translate_each(self.0, &observed(options, counter.clone()), &[], |done| {
            all.push((done.name, counter.0.take()));
        })?;
        Ok(all)
    }

    pub fn timings(&self, options: &Options, functions: &[&str]) -> Result<Vec<(String, Timings)>> {
        let mut all = Vec::new();
        translate_each(self.0, options, functions, |done| all.push((done.name, done.timings)))?;
        Ok(all)
    }

    pub fn explain(&self, options: &Options, function: &str) -> Result<Output> {
        let explainer = Arc::new(page::Explainer::default());
        let mut page = String::new();
        translate_each(self.0, &observed(options, explainer.clone()), &[function], |done| {
            page = explainer.finish(&done.name, done.target);
        })?;
        Ok(Output::of_text(page))
    }
}

/// A function whose translation has ended, with or without success.
struct Done {
    name: String,
    target: &'static str,
    timings: Timings,
}

fn observed(options: &Options, observer: Arc<dyn Observer>) -> Options {
    let mut options = options.clone().file_type(FileType::Assembly);
    options.settings.observer = Some(observer);
    options
}

fn translate_each(
    source: &dyn Source,
    options: &Options,
    names: &[&str],
    mut done: impl FnMut(Done),
) -> Result<()> {
    let input = Input::read(source, options, |_| Ok(()))?;
    let job @ Job { module, target, .. } = input.job(options);
    let (mut worker, mut translated) = (Worker::new(&job)?, Translated::default());
    for index in find(module, names)? {
        let mut timer = Timer::default();
        timer.start(true);
        let outcome = worker.translate(index, &mut translated, &mut timer);
        let name = module.name(module.functions[index].symbol);
        done(Done { name: name.escape_ascii().to_string(), target: target.names[0], timings: timer.stages });
        outcome.map_err(|error| worker.locate(error).in_function(name))?;
    }
    Ok(())
}

/// The functions with these names, or all. A name may also be escaped, as it is printed.
fn find(module: &Module, names: &[&str]) -> Result<Vec<usize>> {
    if names.is_empty() {
        return Ok((0..module.functions.len()).collect());
    }
    let position = |name: &&str| {
        let own_names = || module.functions.iter().map(|header| module.name(header.symbol));
        (own_names().position(|own| own == name.as_bytes()))
            .or_else(|| own_names().position(|own| own.escape_ascii().eq(name.bytes())))
            .ok_or_else(|| error!(Options, "the module defines no function `{name}`"))
    };
    names.iter().map(position).collect()
}

/// Where an observer, which has only a shared reference to itself, leaves its result.
#[derive(Debug, Default)]
struct Collected<T>(Mutex<T>);

impl<T: Default> Collected<T> {
    fn get(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take(&self) -> T {
        std::mem::take(&mut self.get())
    }
}

/// Appends formatted text to a `String`.
macro_rules! put {
    ($out:expr, $($format:tt)+) => {
        _ = std::fmt::Write::write_fmt(&mut $out, format_args!($($format)+))
    };
}
use put;
