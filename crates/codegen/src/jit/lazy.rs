//! Translates each function of a module when it is first called.
//!
//! The module's image has its data, and a *thunk* in place of each function: that asks for the function's code, and
//! calls it. The code goes into an image of its own, a [`part`](super::part), and the thunk is then redirected to it. So
//! a function's address is always that of its thunk.

use std::sync::{Arc, Mutex, OnceLock, Weak};

use rustc_hash::FxHashMap;

use super::image::Image;
use super::kinds::{Origin, Unit};
use super::part::{Parent, Part};
use super::redirect::Redirect;
use super::synthetic::{self, Synthetic};
use super::{Code, Jit, Shared, check_host, lock, read, wrappers};
use crate::driver::{Input, Job, Options, Translated, Worker};
use crate::input::Source;
use crate::ir::Op;
use crate::ir::build::Intrinsic;
use crate::ir::build::{Builder, Call, Predicate};
use crate::ir::{
    CallConv, CallFlags, Definition, Flags, FunctionFlags, FunctionHeader, IntCond, Linkage, Module,
    PassingFlags, Symbol, Type, Visibility,
};
use crate::machine::Recipe;
use crate::support::{Error, Result, Timer, error};

pub struct Lazy {
    /// It is set once the thunks are in memory.
    state: OnceLock<Mutex<State>>,
    on_error: Box<dyn Fn(Error) + Send + Sync>,
}

/// Each of the first fields may borrow from those after it, which are on the heap and are dropped later.
struct State {
    worker: Option<Worker<'static>>,
    translation: Arc<Translation>,
    _source: Arc<dyn Source + Send + Sync>,
    jit: Weak<Shared>,
    parent: Parent,
    /// For each function.
    thunks: Vec<Option<Redirect>>,
    parts: Vec<Arc<Image>>,
}

struct Translation {
    input: Input<'static>,
    options: Arc<Options>,
}

// SAFETY: its readers hold only memory, and are used under a lock.
unsafe impl Send for State {}

impl Jit {
    /// As [`add_ir`](Self::add_ir), but each function is translated when it is first called, on the calling thread.
    ///
    /// If that fails, `on_error` gets the reason, and the call traps. No function is inlined, unless it asks for that
    /// and exists nowhere else. A module with statepoints or patchpoints is translated at once.
    ///
    /// # Safety
    ///
    /// As for `add_ir`.
    pub unsafe fn add_ir_lazily(
        &self,
        input: Vec<u8>,
        on_error: impl Fn(Error) + Send + Sync + 'static,
    ) -> Result<Code, Error> {
        check_host(self.0.target, input.triple()?.as_deref())?;
        // SAFETY: the caller vouches for it.
        unsafe { self.defer(Arc::new(input), false, Box::new(on_error)) }
    }

    /// # Safety
    ///
    /// Any constructors and destructors must be safe to run.
    pub(crate) unsafe fn defer(
        &self,
        source: Arc<dyn Source + Send + Sync>,
        is_built: bool,
        on_error: Box<dyn Fn(Error) + Send + Sync>,
    ) -> Result<Code> {
        let options = self.0.options.clone();
        // SAFETY: `State` keeps the source as long as the input.
        let borrowed = unsafe { &*Arc::as_ptr(&source) };
        let input = read(borrowed, &Options::clone(&options).recipe(Recipe::Om1), false)?;
        let own_functions = input.module.functions.len();
        let mut input = wrappers::add(input, |name| lock(&self.0.names).has(name));
        let lazy = Arc::new(Lazy { state: OnceLock::new(), on_error });

        let (module, headers) = (&input.module, input.module.functions.clone());
        // The host needs all stack maps before any code runs.
        let asks_for_maps = |symbol: &Symbol| {
            matches!(Intrinsic::named(module.string(symbol.name)), Some(Intrinsic::Mapped(_)))
        };
        let may_wait = if module.symbols.iter().any(asks_for_maps) { 0 } else { own_functions };
        let waits = |(index, header)| index < may_wait && can_wait(module, header);
        let deferred: Vec<_> = headers.iter().enumerate().map(waits).collect();
        for (header, _) in input.module.functions.iter_mut().zip(&deferred).filter(|(_, waits)| **waits) {
            let FunctionHeader { symbol, convention, result, result_passing, cpu, .. } = *header;
            let flags = FunctionFlags::UNWIND_TABLE | FunctionFlags::PROBE_STACK | FunctionFlags::UNOPTIMIZED;
            *header = FunctionHeader {
                symbol,
                convention,
                flags,
                result,
                result_passing,
                cpu,
                is_redirectable: true,
                ..Default::default()
            };
        }
        let (context, mut addresses, mut thunks) = (Arc::as_ptr(&lazy) as u64, Vec::new(), Vec::new());
        let loaded = {
            let bodies =
                &Synthetic::among(&*input.bodies, &deferred, move |builder| build_thunk(builder, context));
            let (module, options) = (&input.module, &Options::clone(&options).honor_optnone(true));
            let (object, lines) = &self.0.translate(&Job { bodies, ..input.job(options) }, false)?;
            let origin = Origin::Module { module, declarations: input.bodies.declarations(), is_built };
            self.0.load(Unit { object, lines, origin, lazy: Some(&lazy) }, |layout, start| {
                let known =
                    |index| layout.is_bound(index).then(|| layout.address(start as u64, index) as usize);
                addresses = (0..module.symbols.len()).map(known).collect();
                // SAFETY: the image is there, and holds the `Lazy` that uses them.
                let thunk =
                    |header: &FunctionHeader| unsafe { Redirect::of(layout, start, header.symbol.index()) };
                thunks = module.functions.iter().map(thunk).collect();
            })?
        };

        input.module.functions = headers;
        let parent = detach(&mut input.module, addresses, loaded.image.handle());
        #[expect(
            clippy::arc_with_non_send_sync,
            reason = "it is shared with a borrower, which a `Box` would not allow"
        )]
        let (translation, jit) = (Arc::new(Translation { input, options }), Arc::downgrade(&self.0));
        let state =
            State { worker: None, translation, _source: source, jit, parent, thunks, parts: Vec::new() };
        lazy.state.get_or_init(|| Mutex::new(state));
        // SAFETY: the caller vouches for it.
        unsafe { self.start(loaded, None) }
    }
}

/// Whether a thunk can stand in for the function.
fn can_wait(module: &Module, header: &FunctionHeader) -> bool {
    use CallConv::*;
    let is_plain = matches!(
        header.convention,
        C | Fast | Cold | Tail | PreserveMost | PreserveAll | PreserveNone | Win64 | X86_64SysV | X86Stdcall
    );
    is_plain
        && header.has_plain_entry()
        && !header.flags.has(FunctionFlags::VARIADIC)
        && header.labels.is_empty()
        && module.symbol(header.symbol).section.is_empty()
}

/// Makes the module's code assume nothing about where any symbol is.
fn detach(module: &mut Module, addresses: Vec<Option<usize>>, handle: usize) -> Parent {
    let names = (0..).zip(&module.symbols).map(|(index, symbol)| (module.string(symbol.name).into(), index));
    let by_name: FxHashMap<_, _> = names.collect();
    let is_private = |header: &FunctionHeader| {
        matches!(module.symbol(header.symbol).linkage, Linkage::Internal | Linkage::Private)
    };
    let is_private = module.functions.iter().map(is_private).collect();
    for symbol in &mut module.symbols {
        if symbol.definition != Definition::External && symbol.linkage != Linkage::Weak {
            symbol.linkage = Linkage::External;
        }
        (symbol.visibility, symbol.dso_local) = (Visibility::Default, false);
    }
    module.functions.iter_mut().for_each(|header| header.is_redirectable = false);
    Parent { addresses, by_name, handle, is_private, code: vec![None; module.functions.len()] }
}

fn build_thunk(builder: &mut Builder, context: u64) -> Result<()> {
    let (header, pointer) = (builder.header(), builder.pointer());
    let (ready, failed, index) = (builder.add_block(), builder.add_block(), builder.function().index as u64);
    let [helper, context, index, null] =
        [code_of as *const () as u64, context, index, 0].map(|bits| builder.scalar(pointer, bits));
    let callee = builder.call(&synthetic::c_call(helper, 2, pointer, CallFlags::NONE), &[context, index])?;
    let is_ready = builder.compare(Predicate::Int(IntCond::Ne), callee, null, Flags::NONE)?;
    builder.branch(is_ready, ready, failed)?;

    builder.start_block(ready);
    let (arguments, passings): (Vec<_>, Vec<_>) = builder.function().params.iter().copied().unzip();
    let has_copies = passings.iter().any(|passing| passing.flags.has(PassingFlags::BY_VALUE));
    let call = Call {
        convention: header.convention,
        result_passing: header.result_passing,
        passings: &passings,
        ..synthetic::c_call(callee, arguments.len(), header.result, CallFlags::TAIL.when(!has_copies))
    };
    let result = builder.call(&call, &arguments)?;
    builder.ret((header.result != Type::VOID).then_some(result))?;

    builder.start_block(failed);
    builder.apply(Intrinsic::Effect(Op::Trap, 0), Type::VOID, &[]);
    builder.unreachable()
}

/// What a thunk calls. It gives 0 if the function cannot be translated.
extern "C-unwind" fn code_of(lazy: &Lazy, index: usize) -> usize {
    // The function's caller may be about to read it.
    let outcome = super::system::process::keeping_errno(|| lock(lazy.state.wait()).code_of(index));
    outcome.map_err(&lazy.on_error).unwrap_or(0)
}

impl State {
    fn code_of(&mut self, index: usize) -> Result<usize> {
        if let Some(address) = self.parent.code[index] {
            return Ok(address);
        }
        // SAFETY: only `worker` keeps what borrows from it.
        let Translation { input, options } = unsafe { &*Arc::as_ptr(&self.translation) };
        let name = input.module.name(input.module.functions[index].symbol);
        self.add_part(input.job(options), index).map_err(|error| error.in_function(name))
    }

    fn add_part(&mut self, job: Job<'static>, index: usize) -> Result<usize> {
        let jit = self
            .jit
            .upgrade()
            .ok_or_else(|| error!(Invalid, "it is first called while its JIT is dropped"))?;
        // One that has failed may be in any state, and does not come back.
        let (mut worker, mut translated) =
            (self.worker.take().map_or_else(|| Worker::new(&job), Ok)?, Translated::default());
        worker
            .translate(index, &mut translated, &mut Timer::default())
            .map_err(|error| worker.locate(error))?;
        self.worker = Some(worker);
        jit.warn(&translated.warnings);
        let (image, address) =
            Part::new(&job, &self.parent, index, &mut translated).load(&jit, translated)?;
        if image.stack_maps.1 != 0 {
            let name = job.module.name(job.module.functions[index].symbol);
            return Err(error!(Unsupported, "a `deopt` bundle in a lazy module without statepoints")
                .in_function(name));
        }
        self.parts.push(image);
        self.parent.code[index] = Some(address);
        // If the function has been replaced meanwhile, the thunk leads to the newer version.
        self.thunks[index].map_or(Ok(()), |thunk| thunk.aim_first(address, job.target.linking))?;
        Ok(address)
    }
}
