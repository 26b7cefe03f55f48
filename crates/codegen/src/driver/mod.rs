//! Layer 5: the one way from an input to its code. [`Input`] is a module whose header is read, a [`Job`] translates
//! its functions, and [`function`] has the stages of one of them.

mod checks;
mod function;
#[cfg(feature = "image")]
mod image;
mod job;
mod macos;
mod options;
mod pool;
mod prepare;
mod prepared;
mod sandbox;
mod systems;
mod threads;

pub(crate) use function::Translated;
#[cfg(all(feature = "image", feature = "wasm"))]
pub use image::link_wasm;
#[cfg(feature = "image")]
pub use image::{link, machine_of};
pub(crate) use job::{Job, Worker};
pub use options::Options;
pub(crate) use pool::Pool;

use crate::input::{Bodies, Source};
use crate::ir::{Module, ModuleFlags};
use crate::machine::{Platform, StackGuard, System};
use crate::output::Output;
use crate::support::{Error, Result, Timer};
use crate::targets::{self, TargetInfo, Triple};

/// Translates LLVM IR, as bitcode or text, to an object file or assembly text.
///
/// The output depends only on `input` and `options`. If several functions are at fault, the error is that of
/// the first.
pub fn translate(input: &[u8], options: &Options) -> Result<Output, Error> {
    translate_source(&input, options)
}

pub(crate) fn translate_source(source: &dyn Source, options: &Options) -> Result<Output> {
    let mut timer = Timer::default();
    timer.start(options.timing);
    let input = Input::read_timed(source, options, |_| Ok(()), &mut timer)?;
    timer.lap("read header");
    input.job(options).output(timer)
}

/// The names of the functions that `input` defines, in order. Of the options, only the target matters.
pub fn function_names(input: &[u8], options: &Options) -> Result<Vec<String>, Error> {
    let options = Options { target: options.target.clone(), ..Options::new().optimizer(false) };
    let Input { module, .. } = Input::read(&input, &options, |_| Ok(()))?;
    Ok(module
        .functions
        .iter()
        .map(|header| String::from_utf8_lossy(module.name(header.symbol)).into())
        .collect())
}

/// A module that is ready for its functions to be translated.
pub(crate) struct Input<'a> {
    pub module: Module,
    pub bodies: Box<dyn Bodies + 'a>,
    pub target: &'static TargetInfo,
    pub platform: Platform,
}

impl<'a> Input<'a> {
    /// Reads the header of `source`, has `adapt` change it, inlines, and then changes it as the options ask.
    pub fn read(
        source: &'a dyn Source,
        options: &Options,
        adapt: fn(&mut Module) -> Result<()>,
    ) -> Result<Self> {
        Self::read_timed(source, options, adapt, &mut Timer::default())
    }

    fn read_timed(
        source: &'a dyn Source,
        options: &Options,
        adapt: fn(&mut Module) -> Result<()>,
        timer: &mut Timer,
    ) -> Result<Self> {
        let named = options.target.as_deref().map(targets::find).transpose()?;
        let triple = match (&options.target, named) {
            (Some(triple), Some(target)) if !target.names.contains(&triple.as_str()) => Some(triple.clone()),
            _ => source.triple()?.filter(|triple| !Triple(triple).is_blank()),
        };
        let target = match named {
            Some(target) => triple.as_deref().map_or(target, |triple| target.under_system_of(triple)),
            None => triple.as_deref().map_or_else(targets::host, targets::find)?,
        };
        let (mut module, mut bodies) = source.read(target.data_layout)?;
        // Only Linux's C libraries keep the stack guard among a thread's data.
        let is_bare = target.platform.system == System::Linux
            && triple.as_ref().is_some_and(|triple| {
                triple != target.triple && !Triple(triple).is_linux() && target.serves(triple)
            });
        let is_global = is_bare || module.flags.has(ModuleFlags::GLOBAL_GUARD);
        let stack_guard = if is_global { StackGuard::Global } else { target.platform.stack_guard };
        if let Some(cpu) = &options.settings.default_cpu {
            module.default_to(cpu);
        }
        module.abi.code_model = options.settings.code_model.unwrap_or(module.abi.code_model);
        if options.settings.strips_debug {
            module.debug.units.clear();
        } else if options.settings.split_dwarf_file.is_some() {
            module.debug.version = 5;
        }
        systems::adapt(&mut module, target.platform.system, &options.settings)?;
        if target.platform.system == System::MacOs {
            let version =
                [triple, source.triple()?].iter().flatten().find_map(|it| Triple(it).macos_version());
            macos::adapt(&mut module, target.architecture.isa, version, &options.settings)?;
        }
        adapt(&mut module)?;
        if options.settings.sandbox {
            if module.is_wasm {
                crate::support::bail!(
                    Unsupported,
                    "the sandbox for WebAssembly, which is confined by its own rules"
                );
            }
            sandbox::adapt(&mut module, &target.platform)?;
        }
        module.is_optimized = options.settings.runs_optimizer.map_or(module.is_optimized, |runs| !runs);
        // The optimizer's rules for floats and for memory are LLVM's.
        module.is_optimized |= module.is_wasm;
        (module, bodies) = prepare::run((module, bodies), options, timer)?;
        if let Some(transform) = options.transformer {
            (module, bodies) = transform((module, bodies), &options.settings)?;
        }
        Ok(Self { module, bodies, target, platform: Platform { stack_guard, ..target.platform } })
    }

    pub fn job(&'a self, options: &'a Options) -> Job<'a> {
        let Self { module, bodies, target, platform } = self;
        Job { module, bodies: &**bodies, target, platform, options, pool: None }
    }
}
