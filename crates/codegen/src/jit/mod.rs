//! Translates modules into the memory of this process, where they can be called at once.
//!
//! A [`Jit`] is a set of names that its modules share. A module's imports are looked for among those names, then
//! in the process, then in the system's math library and the runtimes of GCC and C++. Adding a module gives a
//! [`Code`], which keeps it in memory. No page is ever writable and executable at once.

#![expect(unsafe_code, reason = "it maps memory and runs what it wrote there")]

mod chunks;
mod entries;
mod frame_directory;
mod home;
mod host;
mod image;
mod kinds;
mod memory;
mod names;
mod structors;
#[cfg(all(test, feature = "text"))]
mod tests;
mod thread_exit;
mod thread_locals;
#[cfg_attr(target_arch = "arm", path = "arm_unwinder.rs")]
mod unwinder;
mod wrappers;

use std::ffi::{c_char, c_int};
use std::fmt;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use image::Image;
use kinds::{Kind, Unit};
use names::{Claims, Names};
use structors::{Arguments, Structors};

use crate::driver::{Input, Job, Options, Pool};
use crate::input::Source;
use crate::ir::{self, Definition, FunctionFlags, Linkage};
use crate::machine::{FileType, Recipe, RelocationModel, ThreadLocals};
use crate::output::catalog::Catalog;
use crate::output::{Interruption, unlinked};
use crate::support::{Error, Result, Timer, bail, error};
use crate::targets::{self, TargetInfo};

/// A compiler into memory. Any number of threads may use it at once, and its clones are the same JIT.
#[derive(Clone)]
pub struct Jit(Arc<Shared>);

struct Shared {
    target: &'static TargetInfo,
    options: Options,
    names: Mutex<Names>,
    perf_map: OnceLock<File>,
    /// For built modules, which tend to be small and many: the options for `-O2` and `-Om1`, and the passes' buffers.
    built: ([Options; 2], Pool),
}

impl Jit {
    /// A JIT with the default [`Options`].
    pub fn new() -> Result<Self, Error> {
        Self::with_options(&Options::new())
    }

    /// A JIT with these options, apart from those that shape a file. It uses the features of this processor,
    /// unless the options name a processor or features.
    ///
    /// It fails if the options name another target than the host, or if the host's target is not compiled in.
    pub fn with_options(options: &Options) -> Result<Self, Error> {
        let target = targets::host()?;
        check_host(target, options.target.as_deref())?;
        target.features.check_names(&options.settings)?;
        let mut options = options
            .clone()
            .target(target.triple)
            .file_type(FileType::Object)
            .relocation_model(RelocationModel::Pic)
            .function_sections(false)
            .data_sections(false)
            .timing(false);
        if options.settings.cpu.is_none() && options.settings.mattr.is_empty() {
            options = options.mattr((target.linking.host_features)());
        }
        let (names, perf_map) = Default::default();
        let built = [Recipe::O2, Recipe::Om1].map(|recipe| options.clone().recipe(recipe).threads(0));
        Ok(Self(Arc::new(Shared { built: (built, Pool::default()), target, options, names, perf_map })))
    }

    /// Offers a function or variable of the host to later modules. It fails if the name is taken.
    ///
    /// A function must be `extern "C"`, or `extern "C-unwind"` if it may panic.
    pub fn define(&self, name: &str, address: *const u8) -> Result<(), Error> {
        lock(&self.0.names).define(name, address as usize)
    }

    /// Lets any number of later modules export a function of this name. Each replaces the one before, also while
    /// other threads run it. It fails if the name is taken.
    ///
    /// The function has one address for the life of the JIT, and every call goes to the newest version. Modules
    /// may import it before there is any, but a call then aborts the process. Calls that are under way finish in
    /// the old version, so keep its [`Code`] until they have returned.
    ///
    /// The first version, or the first built module that imports it, settles its signature.
    pub fn make_replaceable(&self, name: &str) -> Result<(), Error> {
        lock(&self.0.names).make_replaceable(name, self.0.target.linking)
    }

    /// Names the functions of all later modules in `/tmp/perf-PID.map`, where profilers look for them.
    pub fn write_perf_map(&self) -> Result<(), Error> {
        let path = format!("/tmp/perf-{}.map", std::process::id());
        let file = File::options().append(true).create(true).custom_flags(libc::O_NOFOLLOW).open(&path);
        let file = file.map_err(|cause| error!(System, "cannot write {path}: {cause}"))?;
        self.0.perf_map.get_or_init(|| file);
        Ok(())
    }

    /// Adds a module of LLVM bitcode or text, and runs the resolvers of its ifuncs, and its constructors, which get
    /// the arguments of the process.
    /// Its destructors and `atexit` handlers run when it is freed, or else when the process exits.
    ///
    /// # Safety
    ///
    /// The module's resolvers, constructors and destructors must be safe to run at those times.
    pub unsafe fn add_ir(&self, input: &[u8]) -> Result<Code, Error> {
        // SAFETY: the caller vouches for it.
        unsafe { self.start(input, None) }
    }

    /// As [`add_ir`](Self::add_ir), for a program whose `main` will get these arguments. Its constructors get them too.
    ///
    /// # Safety
    ///
    /// As for `add_ir`. `argv` must hold `argc` strings and a null pointer, for as long as the program uses them.
    pub unsafe fn add_program(
        &self,
        input: &[u8],
        argc: c_int,
        argv: *mut *mut c_char,
    ) -> Result<Code, Error> {
        // SAFETY: the caller vouches for it.
        unsafe { self.start(input, Some((argc, argv))) }
    }

    unsafe fn start(&self, input: &[u8], arguments: Option<Arguments>) -> Result<Code> {
        check_host(self.0.target, input.triple()?.as_deref())?;
        let (image, structors, claims) = self.compile(&input, &self.0.options, None)?;
        // SAFETY: the caller vouches for it.
        unsafe { structors.run(image.handle(), arguments) };
        self.publish(image, &claims)
    }

    /// Adds a built module, with the recipe of the JIT's options unless another is given.
    pub(crate) fn add_built(&self, module: &dyn Source, recipe: Option<Recipe>) -> Result<Code> {
        let (([o2, om1], pool), settings) = (&self.0.built, &self.0.options.settings);
        if settings.block_profile {
            bail!(
                Options,
                "a block profile of a built module in the JIT, which runs no destructor to print it"
            );
        }
        let options = if recipe.unwrap_or(settings.recipe) == Recipe::O2 { o2 } else { om1 };
        let (image, _, claims) = self.compile(module, options, Some(pool))?;
        self.publish(image, &claims)
    }

    /// Only a built module comes with a `pool`.
    fn compile(
        &self,
        source: &dyn Source,
        options: &Options,
        pool: Option<&Pool>,
    ) -> Result<(Arc<Image>, Structors, Claims)> {
        let input = wrappers::add(read(source, options)?, |name| lock(&self.0.names).has(name));
        let (module, declarations) = (&input.module, input.bodies.declarations());
        // Each built module with a function has the one default CPU, so any workspace serves it.
        let job = Job { pool: pool.filter(|_| !module.functions.is_empty()), ..input.job(options) };
        let catalog = Catalog::new(module, input.target.architecture, input.platform, &options.settings)?;
        let object = unlinked(catalog, |writer| {
            job.feed(writer, &mut Timer::default()).map_err(|interruption| match interruption {
                Interruption::Failed(error) => error,
                Interruption::NeedsAssembler(reason) => {
                    reason.with_note(format_args!("the JIT cannot give a whole module to the GNU assembler"))
                }
            })
        })?;
        self.load(Unit { module, object: &object, declarations, is_built: pool.is_some() })
    }

    fn load(&self, unit: Unit) -> Result<(Arc<Image>, Structors, Claims)> {
        let Shared { target, names, perf_map, .. } = &*self.0;
        let (bound, claims) = lock(names).bind(unit, target.linking)?;
        let (perf_map, mut lines) = (perf_map.get(), Vec::new());
        let (image, structors) = Image::load(unit, bound, target.linking, perf_map.and(Some(&mut lines)))?;
        if let Some(mut file) = perf_map {
            file.write_all(&lines).map_err(|cause| error!(System, "cannot write the perf map: {cause}"))?;
        }
        let image = Arc::new(image);
        if image.has_finalizers {
            thread_exit::add_owner(&image, &self.0);
        }
        Ok((image, structors, claims))
    }

    fn publish(&self, image: Arc<Image>, claims: &Claims) -> Result<Code> {
        let replaced = lock(&self.0.names).publish(&image, claims)?;
        // Only now that the lock is free may their destructors run.
        drop(replaced);
        Ok(Code { image, jit: self.clone() })
    }
}

/// A module in memory.
///
/// Dropping it withdraws the module's names. Its memory is freed as soon as no other module imports from it and
/// it holds the newest version of no replaceable function. No thread may be running it by then.
#[must_use = "dropping it frees the code"]
pub struct Code {
    image: Arc<Image>,
    jit: Jit,
}

impl Code {
    /// The address of a function or variable that the module exports. A thread-local variable has none.
    pub fn address(&self, name: &str) -> Result<*mut u8, Error> {
        let exports = &self.image.exports;
        match exports
            .binary_search_by(|export| (*export.name).cmp(name.as_bytes()))
            .map(|index| &exports[index])
        {
            Ok(export) if export.kind == Kind::ThreadLocal => {
                bail!(Invalid, "`{name}` has an address in each thread")
            }
            Ok(export) => Ok(export.address as *mut u8),
            Err(_) => bail!(Invalid, "the module does not export `{name}`"),
        }
    }

    /// A function that the module exports, as a pointer of type `F`, such as `extern "C" fn(i32) -> i32`.
    ///
    /// # Safety
    ///
    /// `F` must be a pointer to a function with this one's signature, and with the ABI `"C"`, or `"C-unwind"` if
    /// a panic may pass through. It must be called only as the code allows, and only while that is in memory.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> Result<F, Error> {
        const { assert!(size_of::<F>() == size_of::<*mut u8>(), "`F` must be a function pointer") };
        // SAFETY: the sizes are equal, and the caller vouches for the rest.
        Ok(unsafe { std::mem::transmute_copy(&self.address(name)?) })
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        lock(&self.jit.0.names).withdraw(&self.image);
    }
}

impl fmt::Debug for Jit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Jit").finish_non_exhaustive()
    }
}

impl fmt::Debug for Code {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Code").finish_non_exhaustive()
    }
}

fn check_host(host: &TargetInfo, wanted: Option<&str>) -> Result<()> {
    match wanted {
        Some(name) if targets::find(name)?.triple != host.triple => {
            bail!(Options, "code for `{name}` cannot run on this host, which is {}", host.names[0])
        }
        _ => Ok(()),
    }
}

fn read<'a>(source: &'a dyn Source, options: &Options) -> Result<Input<'a>> {
    let mut input = Input::read(source, options, adapt)?;
    input.platform.thread_locals = ThreadLocals::Emulated;
    Ok(input)
}

/// Makes a module's code assume nothing about where its shared symbols are, and gives it unwind tables and stack probes.
fn adapt(module: &mut ir::Module) -> Result<()> {
    if module.flags.has(ir::ModuleFlags::PEXE) {
        bail!(Unsupported, "a pexe in the JIT, whose memory may lie above 4 GiB");
    }
    // The JIT itself keeps a module together, and reaches all else through its table.
    module.abi.code_model = ir::CodeModel::Small;
    // The headers of libstdc++ name a symbol so, only to have the linker check its version. That should
    // need no assembler, which some targets lack.
    let is_idle = |line: &[u8]| matches!(line.trim_ascii(), b"" | b".globl _ZSt21ios_base_library_initv");
    if module.assembly.split(|&byte| byte == b'\n').all(is_idle) {
        module.assembly.clear();
    }
    for symbol in &mut module.symbols {
        if symbol.linkage == Linkage::Common {
            symbol.linkage = Linkage::Weak;
        }
        // The host may ask for any export, and replace any function that is not weak.
        symbol.discardable &= symbol.linkage != Linkage::Weak;
        symbol.interposable |= symbol.is_function && symbol.linkage == Linkage::External;
        symbol.dso_local = match symbol.linkage {
            // Its descriptor lies on the heap.
            _ if symbol.tls.is_some() => false,
            Linkage::Internal | Linkage::Private => true,
            // A function may be replaced, and a weak definition may give way to an earlier one.
            Linkage::External => symbol.definition != Definition::External && !symbol.is_function,
            Linkage::Weak | Linkage::Common => false,
        };
    }
    // The host's threads may have a guard of one page, and rely on it.
    let flags = FunctionFlags::UNWIND_TABLE | FunctionFlags::PROBE_STACK;
    module.functions.iter_mut().for_each(|header| header.flags |= flags);
    Ok(())
}

/// No change under these locks can be left half done, so a panic elsewhere does not spoil them.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
