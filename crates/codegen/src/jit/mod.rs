//! Translates modules into the memory of this process, where they can be called at once.
//!
//! A [`Jit`] is a set of names that its modules share. A module's imports are looked for among those names, then
//! by the host's callback, then in the process, then in the system's math library and the runtimes of GCC and C++. Adding a module gives a
//! [`Code`], which keeps it in memory. On Linux, no page is ever writable and executable at once.

#![expect(unsafe_code, reason = "it maps memory and runs what it wrote there")]

mod chunks;
mod code;
mod debugger;
mod entries;
mod frame_directory;
mod home;
mod image;
mod jitdump;
mod kinds;
mod lazy;
mod memory;
mod names;
mod part;
mod places;
mod prototypes;
mod redirect;
mod saved;
mod structors;
mod synthetic;
mod system;
#[cfg(all(test, feature = "text"))]
mod tests;
mod thread_exit;
mod thread_locals;
mod traps;
mod wrappers;

use std::ffi::{c_char, c_int};
use std::fmt;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

pub use code::{Code, Handle};
use image::Image;
use kinds::{Origin, Unit};
use names::{Claims, Names};
pub use places::{Place, SourcePlace, locate};
pub use prototypes::{Prototype, prototypes};
use rustc_hash::FxHashMap;
use structors::{Arguments, Structors};
pub use traps::{Cause, Trap};

use crate::driver::{Input, Job, Options, Pool};
use crate::input::Source;
use crate::ir::{self, Definition, FunctionFlags, Linkage};
use crate::machine::{FileType, Recipe, RelocationModel};
use crate::output::catalog::{Catalog, SymbolKind};
use crate::output::layout::Layout;
use crate::output::{LineLog, Placement, elf_machine, for_debugger};
use crate::support::{Error, Remarks, Result, Warning, bail, error};
use crate::targets::{self, TargetInfo, Triple};

/// A compiler into memory. Any number of threads may use it at once, and its clones are the same JIT.
#[derive(Clone)]
pub struct Jit(Arc<Shared>);

/// Which modules a debugger is told of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Debugged {
    /// Every one. Without debug information, a debugger still knows its symbols and can unwind through it.
    All,
    /// Those with debug information.
    WithSource,
}

struct Shared {
    target: &'static TargetInfo,
    options: Arc<Options>,
    names: Mutex<Names>,
    perf_map: OnceLock<File>,
    debugged: OnceLock<Debugged>,
    writes_jitdump: OnceLock<()>,
    importer: OnceLock<Box<Importer>>,
    warner: OnceLock<Box<Warner>>,
    /// The options of built modules, for `-O2` and `-Om1`.
    built: Arc<[Options; 2]>,
    pool: Arc<Pool>,
}

type Importer = dyn Fn(&str) -> Option<*const u8> + Send + Sync;
type Warner = dyn Fn(&Warning) + Send + Sync;

/// An image whose constructors have not run, and whose names no other module sees yet.
struct Loaded {
    image: Arc<Image>,
    structors: Structors,
    claims: Claims,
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
        if options.settings.sandbox {
            bail!(Options, "the JIT has no sandbox");
        }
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
        (options.settings.split_dwarf_file, options.settings.separates_split_dwarf) = (None, false);
        let built = [Recipe::O2, Recipe::Om1].map(|recipe| options.clone().recipe(recipe).threads(0));
        Ok(Self::without_names(target, options.into(), built.into(), Arc::default()))
    }

    /// A new JIT with these options and nothing else: no names, callbacks or tools. The two share their buffers, which
    /// saves much of the time that a small module takes in a JIT of its own.
    pub fn sibling(&self) -> Self {
        let Shared { target, options, built, pool, .. } = &*self.0;
        Self::without_names(target, options.clone(), built.clone(), pool.clone())
    }

    fn without_names(
        target: &'static TargetInfo,
        options: Arc<Options>,
        built: Arc<[Options; 2]>,
        pool: Arc<Pool>,
    ) -> Self {
        let (names, perf_map, debugged, writes_jitdump, importer, warner) = Default::default();
        Self(Arc::new(Shared {
            target,
            options,
            names,
            perf_map,
            debugged,
            writes_jitdump,
            importer,
            warner,
            built,
            pool,
        }))
    }

    /// Offers a function or variable of the host to later modules. It fails if the name is taken.
    ///
    /// A function must be `extern "C"`, or `extern "C-unwind"` if it may panic.
    pub fn define(&self, name: &str, address: *const u8) -> Result<(), Error> {
        lock(&self.0.names).define(name, address as usize)
    }

    /// Has later modules ask `importer` for each import that is not among the JIT's names. It gives the address, or
    /// `None` to look in the process. It fails if the JIT already has one.
    ///
    /// The callback may add a module that exports the name, and then give `None`. It must not call a function that is
    /// translated lazily.
    pub fn import_with(
        &self,
        importer: impl Fn(&str) -> Option<*const u8> + Send + Sync + 'static,
    ) -> Result<(), Error> {
        self.0
            .importer
            .set(Box::new(importer))
            .map_err(|_| error!(Invalid, "this JIT already has a callback for imports"))
    }

    /// Has `warner` hear of each warning of later translations, lazy ones too. It must not call a function that is
    /// translated lazily. It fails if the JIT already has one.
    pub fn warn_with(&self, warner: impl Fn(&Warning) + Send + Sync + 'static) -> Result<(), Error> {
        let outcome = self.0.warner.set(Box::new(warner));
        outcome.map_err(|_| error!(Invalid, "this JIT already has a callback for warnings"))
    }

    /// Lets any number of later modules export a function of this name. Each replaces the one before, also while
    /// other threads run it. If a module exports the function already, that is its first version. It fails if the
    /// name is taken by anything else.
    ///
    /// The address that its modules give lasts for the life of the JIT, and every call goes to the newest version. Modules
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
        let file =
            system::process::open_for_perf(File::options().append(true).create(true), path.as_ref(), false);
        let file = file.map_err(|cause| error!(System, "cannot write {path}: {cause}"))?;
        self.0.perf_map.get_or_init(|| file);
        Ok(())
    }

    /// Tells GDB and LLDB of later modules, through their JIT interface, for as long as each is in memory. Only the
    /// first call counts.
    pub fn register_with_debugger(&self, modules: Debugged) {
        self.0.debugged.get_or_init(|| modules);
    }

    /// Writes the code and the lines of all later modules to `jit-PID.dump` in `folder`, for `perf inject --jit`.
    /// A process has one such file, which stays where it was first asked for.
    pub fn write_jitdump(&self, folder: impl AsRef<Path>) -> Result<(), Error> {
        jitdump::open(
            folder.as_ref(),
            elf_machine(self.0.target.architecture.isa, RelocationModel::Pic).0.0,
        )?;
        self.0.writes_jitdump.get_or_init(|| ());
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
        unsafe { self.start(self.load_ir(input)?, None) }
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
        unsafe { self.start(self.load_ir(input)?, Some((argc, argv))) }
    }

    fn load_ir(&self, input: &[u8]) -> Result<Loaded> {
        check_host(self.0.target, input.triple()?.as_deref())?;
        self.compile(&input, &self.0.options, false, true, |unit| self.0.load(unit, |_, _| {}))
    }

    unsafe fn start(&self, loaded: Loaded, arguments: Option<Arguments>) -> Result<Code> {
        // SAFETY: the caller vouches for it.
        unsafe { loaded.structors.run(loaded.image.handle(), arguments) };
        self.publish(loaded)
    }

    #[cfg(feature = "builder")]
    pub(crate) fn options(&self) -> &Options {
        &self.0.options
    }

    /// Adds a built module, with the recipe of the JIT's options unless another is given.
    pub(crate) fn add_built(&self, module: &dyn Source, recipe: Option<Recipe>) -> Result<Code> {
        let ([o2, om1], settings) = (&*self.0.built, &self.0.options.settings);
        if settings.block_profile {
            bail!(
                Options,
                "a block profile of a built module in the JIT, which runs no destructor to print it"
            );
        }
        let options = if recipe.unwrap_or(settings.recipe) == Recipe::O2 { o2 } else { om1 };
        self.publish(self.compile(module, options, true, true, |unit| self.0.load(unit, |_, _| {}))?)
    }

    /// Translates a module, and gives it to `take`.
    fn compile<T>(
        &self,
        source: &dyn Source,
        options: &Options,
        is_built: bool,
        keeps_debug: bool,
        take: impl FnOnce(Unit) -> Result<T>,
    ) -> Result<T> {
        let input = wrappers::add(read(source, options, keeps_debug)?, |name| lock(&self.0.names).has(name));
        let (module, declarations) = (&input.module, input.bodies.declarations());
        let (object, lines) = &self.0.translate(
            &Job { pool: Some(&self.0.pool), ..input.job(options) },
            self.0.debugged.get().is_some(),
        )?;
        take(Unit { object, lines, origin: Origin::Module { module, declarations, is_built }, lazy: None })
    }

    fn publish(&self, Loaded { image, claims, .. }: Loaded) -> Result<Code> {
        let replaced = lock(&self.0.names).publish(&image, &claims, self.0.target.linking)?;
        // Only now that the lock is free may their destructors run.
        drop(replaced);
        Ok(Code { image, jit: self.clone() })
    }
}

impl Shared {
    fn translate<'a>(&self, job: &Job<'a>, writes_dwarf: bool) -> Result<(Catalog<'a>, LineLog)> {
        let mut remarks = Remarks::default();
        job.unlinked(writes_dwarf, &mut remarks).inspect(|_| self.warn(&remarks.warnings))
    }

    fn warn(&self, warnings: &[Warning]) {
        self.warner.get().into_iter().for_each(|warner| warnings.iter().for_each(warner));
    }

    /// Links a module and puts it in memory. `look` gets its layout, and where that starts.
    fn load(self: &Arc<Self>, unit: Unit, look: impl FnOnce(&Layout, usize)) -> Result<Loaded> {
        let (given, linking) = (self.ask_importer(unit), self.target.linking);
        let (bound, claims) = lock(&self.names).bind(unit, &given, linking)?;
        let (perf_map, mut lines) = (self.perf_map.get(), String::new());
        let is_watched = self.debugged.get().is_some() || self.writes_jitdump.get().is_some();
        let mut placement = None;
        let (mut image, structors) =
            Image::load(unit, bound, linking, perf_map.and(Some(&mut lines)), |layout, start| {
                placement = is_watched.then(|| Placement::new(unit.object, layout, start as u64));
                look(layout, start);
            })?;
        if let Some(placement) = placement {
            image.debugger = self.announce(unit, &placement)?.map(Box::new);
        }
        if let Some(mut file) = perf_map {
            file.write_all(lines.as_bytes())
                .map_err(|cause| error!(System, "cannot write the perf map: {cause}"))?;
        }
        let image = Arc::new(image);
        if image.has_finalizers {
            thread_exit::add_owner(&image, self);
        }
        Ok(Loaded { image, structors, claims })
    }

    /// Tells the tools that have been asked for of a module that has just been loaded.
    #[cold]
    fn announce(&self, unit: Unit, placement: &Placement) -> Result<Option<debugger::Registration>> {
        // SAFETY: it is only asked for sections of the image, which is in memory and can be read.
        let read =
            |address, size| unsafe { memory::bytes(address as usize..address as usize + size) }.to_vec();
        if self.writes_jitdump.get().is_some() {
            jitdump::add(unit.object, placement, unit.lines, read)?;
        }
        match self.debugged.get() {
            Some(Debugged::WithSource) if unit.lines.paths.is_empty() => Ok(None),
            Some(_) => Ok(Some(debugger::Registration::new(
                for_debugger(unit.object.clone(), placement, read)?.into(),
            ))),
            None => Ok(None),
        }
    }

    /// The addresses that the host's callback has for the imports, by their numbers. It runs without the lock.
    fn ask_importer(&self, unit: Unit) -> FxHashMap<usize, usize> {
        let Some(importer) = self.importer.get() else { return FxHashMap::default() };
        let answers = unit.object.symbols.iter().enumerate().filter_map(|(index, symbol)| {
            let is_open = unit.imports(index)
                && symbol.kind != SymbolKind::ThreadLocal
                && self.target.linking.got_symbol.is_none_or(|got| got.as_bytes() != &*symbol.name)
                && !lock(&self.names).has(&symbol.name);
            Some((index, importer(str::from_utf8(&symbol.name).ok().filter(|_| is_open)?)? as usize))
        });
        answers.collect()
    }
}

impl fmt::Debug for Jit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Jit").finish_non_exhaustive()
    }
}

fn check_host(host: &TargetInfo, wanted: Option<&str>) -> Result<()> {
    match wanted {
        Some(name)
            if !Triple(name).is_blank()
                && !host.names.contains(&name)
                && targets::find(name)?.triple != host.triple =>
        {
            bail!(
                Options,
                "code for `{name}` cannot run on this host, which is {} ({})",
                host.names[0],
                host.triple
            )
        }
        _ => Ok(()),
    }
}

fn read<'a>(source: &'a dyn Source, options: &Options, keeps_debug: bool) -> Result<Input<'a>> {
    let strip = |module: &mut ir::Module| {
        module.debug.units.clear();
        adapt(module)
    };
    let mut input = Input::read(source, options, if keeps_debug { adapt } else { strip })?;
    input.platform = input.platform.in_memory();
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
    for header in &mut module.functions {
        header.flags |= flags;
        header.is_redirectable = module.symbols[header.symbol.index()].linkage == Linkage::External
            && header.has_plain_entry()
            && !header.flags.has(FunctionFlags::MARK_BRANCH_TARGETS);
        if header.is_redirectable && !system::pages::MOVES_PAGES {
            // Its jump must lie within a word, to be written in one step.
            let align_log2 = &mut module.symbols[header.symbol.index()].align_log2;
            *align_log2 = 3.max(*align_log2);
        }
    }
    Ok(())
}

/// No change under these locks can be left half done, so a panic elsewhere does not spoil them.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
