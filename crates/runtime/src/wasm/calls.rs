//! Calls from the host into WebAssembly, and back.
//!
//! Both run on the store's stack. A trap or an exception abandons only generated frames and the shims here, which own
//! nothing: a host function has always returned before its error or its panic is passed on.

use std::any::Any;
use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;
use std::sync::atomic::{Ordering, compiler_fence};

use subzero_image::wasm::{AREA_SLOTS, FuncType, FunctionRecord, Header, Place};

use super::machine::{self, Registers};
use super::store::{Handle, Shared, Slot, State, WORD_BYTES, header, word};
use super::{Error, Instance, Memory, Result, Store, Value};
use crate::faults::{self, Fault};

/// A function of an instance, or of the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Func(pub(super) Handle);

type HostFunction = dyn Fn(&mut Caller, &[Value], &mut [Value]) -> Result<()>;

/// A host function as one instance imports it, or as the host has made it.
#[derive(Clone)]
pub(super) struct Host {
    function: Rc<HostFunction>,
    ty: usize,
    instance: Option<usize>,
    context: usize,
}

pub(super) enum Stop {
    Failed(Error),
    Panicked(Box<dyn Any + Send>),
}

/// What a host function has of the store. It can do all that the store's owner can, such as calling back.
pub struct Caller<'a> {
    store: &'a mut Store,
    instance: Option<Instance>,
}

impl Caller<'_> {
    /// The instance that has imported the function, unless the call has come another way.
    pub fn instance(&self) -> Option<Instance> {
        self.instance
    }

    /// The memory that this instance exports as `memory`.
    pub fn memory(&self) -> Option<Memory> {
        self.instance?.memory(self, "memory")
    }
}

impl Deref for Caller<'_> {
    type Target = Store;

    fn deref(&self) -> &Store {
        self.store
    }
}

impl DerefMut for Caller<'_> {
    fn deref_mut(&mut self) -> &mut Store {
        self.store
    }
}

impl Func {
    /// A host function. It gets its arguments, and its results to fill in, which start as zeros.
    ///
    /// An error or a panic of it ends the innermost [`call`](Self::call), and comes out of that. An [`Error::Exception`]
    /// may be caught on its way.
    ///
    /// # Panics
    ///
    /// If the type has more than 1,000 parameters or results, as none of a valid module has.
    pub fn new(
        Store { state, .. }: &mut Store,
        ty: FuncType,
        function: impl Fn(&mut Caller, &[Value], &mut [Value]) -> Result<()> + 'static,
    ) -> Self {
        assert!(ty.parameters.len().max(ty.results.len()) <= AREA_SLOTS, "a function has too many values");
        let host = Host { function: Rc::new(function), ty: state.identity(&ty), instance: None, context: 0 };
        let key = state.add_host(host);
        Self(state.handle(key))
    }

    /// Its parameters and results.
    pub fn ty(self, Store { state, .. }: &Store) -> &FuncType {
        &state.types[state.record(state.key(self.0))[FunctionRecord::Type as usize]]
    }

    /// Calls it, and gives its results. After an error the store is still fit for use.
    pub fn call(self, Store { state, .. }: &mut Store, arguments: &[Value]) -> Result<Vec<Value>> {
        let [code, context, ty] = state.record(state.checked(self.0)?);
        let (ty, shared, mut registers) = (state.types[ty].clone(), state.shared, Registers::default());
        let (mut words, mut floats) = (registers.words.iter_mut(), registers.floats.iter_mut());
        let places = Place::of(&ty.parameters, WORD_BYTES as u32);
        for (index, (bits, place)) in
            state.all_bits(&ty.parameters, arguments)?.into_iter().zip(places).enumerate()
        {
            match place {
                Place::Word => words.next().map(|word| *word = bits as usize),
                Place::Float => floats.next().map(|float| *float = f64::from_bits(bits as u64)),
                // SAFETY: no code runs meanwhile.
                Place::Area => unsafe { (*shared).area.get_mut(index) }.map(|slot| *slot = bits),
            };
        }
        // SAFETY: the arguments are of the function's type.
        let returned = unsafe { state.enter(code, context, &registers) }?;
        let results = ty.results.iter().enumerate().map(|(index, &result)| {
            let is_returned = index == 0 && Place::returns_first(&ty.results);
            // SAFETY: as above.
            state.value(result, if is_returned { returned.into() } else { unsafe { (*shared).area[index] } })
        });
        Ok(results.collect())
    }
}

impl State {
    /// The words of the function with this key.
    pub fn record(&self, key: usize) -> [usize; 3] {
        // SAFETY: the key of a function is the address of its record.
        unsafe { *word(key, 0).cast() }
    }

    /// Gives the key of the function.
    fn add_host(&mut self, host: Host) -> usize {
        // The record lies at the context.
        let context = self.allocate(Header::WORDS + 3) + Header::WORDS * WORD_BYTES;
        // SAFETY: both are within the new words.
        unsafe {
            self.open_context(context, self.hosts.len());
            *word(context, 0).cast() = [machine::call_host as *const () as usize, context, host.ty];
        }
        self.hosts.push(Host { context, ..host });
        context
    }

    /// The record for an instance that imports a function. A host's gets a new one, by which it knows its caller.
    pub fn record_for_caller(&mut self, key: usize, instance: usize) -> [usize; 3] {
        let context = self.record(key)[FunctionRecord::Context as usize];
        // SAFETY: every context has a header.
        let host =
            self.hosts.get(unsafe { *header(context, Header::Owner) }).filter(|host| host.context == context);
        let key = host.cloned().map_or(key, |host| self.add_host(Host { instance: Some(instance), ..host }));
        self.record(key)
    }

    /// Calls a function of this store, whose arguments must be in `registers` and the area.
    unsafe fn enter(&mut self, code: usize, context: usize, registers: &Registers) -> Result<u64> {
        let (shared, stack, state) = (self.shared, self.stack.clone(), &raw mut *self);
        // SAFETY: no code runs meanwhile.
        let (outer, handler) = unsafe { ((*shared).state, (*shared).handler) };
        let is_nested = !outer.is_null();
        if is_nested && !(stack.bottom()..stack.top()).contains(&stack_pointer()) {
            return Err(Error::Type("a host function has called back from another stack".into()));
        }
        let (trap, entry, returned) = (&Cell::new(None), &Cell::new(0), &Cell::new(0));
        let claims = move |fault: &Fault| {
            // SAFETY: outside the host, nothing has a reference to the state.
            let found =
                unsafe { if (*shared).is_in_host { None } else { (*state).trap(fault, entry.get()) } };
            found.map(|found| trap.set(Some(found))).is_some()
        };
        // SAFETY: this closure owns nothing, and `in_host` guards all frames that do. Only the outermost call takes the stack.
        let (ending, exception) = unsafe {
            let mut call = move || {
                entry.set(stack_pointer());
                (*shared).is_in_host = false;
                returned.set(machine::enter(context, registers));
            };
            ((*shared).state, *header(context, Header::Target)) = (state, code);
            let ending = faults::catch((!is_nested).then_some(&stack), &claims, &mut call);
            ((*shared).state, (*shared).handler, (*shared).is_in_host) = (outer, handler, true);
            (ending, std::mem::take(&mut (*shared).exception))
        };
        ending?;
        match (self.stop.take(), trap.take()) {
            (Some(Stop::Panicked(payload)), _) => panic::resume_unwind(payload),
            (Some(Stop::Failed(error)), _) => Err(error),
            (_, Some(trap)) => Err(Error::Trap(trap)),
            _ if exception != 0 => Err(Error::Exception(self.lend_exception(exception))),
            _ => Ok(returned.get()),
        }
    }
}

/// An address near the top of the stack.
#[inline(always)]
fn stack_pointer() -> usize {
    let here = 0u8;
    std::hint::black_box(&raw const here) as usize
}

/// How generated code goes on after the host.
#[derive(Clone, Copy)]
enum Sequel {
    Return(u64),
    Throw,
    Leave,
}

/// Does `work` for generated code that has passed `context`, with room on the stack and safe from traps.
pub(super) unsafe fn in_host(context: usize, work: &dyn Fn(&mut Store) -> Result<u64>) -> u64 {
    #[inline(never)]
    unsafe fn run(shared: *mut Shared, work: &dyn Fn(&mut Store) -> Result<u64>) -> Sequel {
        // SAFETY: the innermost call has lent its state.
        let store = unsafe { &mut *Store::around((*shared).state) };
        let stop = match panic::catch_unwind(AssertUnwindSafe(|| work(store))) {
            Ok(Ok(returned)) => return Sequel::Return(returned),
            Ok(Err(Error::Exception(exception))) if let Ok(address) = store.state.checked(exception.0) => {
                // SAFETY: no code runs meanwhile.
                unsafe { (*shared).exception = address };
                return Sequel::Throw;
            }
            Ok(Err(error)) => Stop::Failed(error),
            Err(payload) => Stop::Panicked(payload),
        };
        store.state.stop = Some(stop);
        Sequel::Leave
    }

    // SAFETY: the context is one of the store whose call is the innermost, and no frame from there to here owns anything.
    unsafe {
        let shared = *header(context, Header::Shared) as *mut Shared;
        if stack_pointer() < (*shared).host_limit {
            // This faults, as any other overflow of the stack does.
            ((*shared).guard as *const u8).read_volatile();
        }
        (*shared).is_in_host = true;
        compiler_fence(Ordering::SeqCst);
        let sequel = run(shared, work);
        compiler_fence(Ordering::SeqCst);
        (*shared).is_in_host = false;
        match sequel {
            Sequel::Return(returned) => returned,
            Sequel::Throw => machine::unwind(context),
            Sequel::Leave => faults::leave(),
        }
    }
}

/// Calls the host function that has `context`, whose arguments are in `registers` and the area.
pub(super) unsafe fn call_host(store: &mut Store, context: usize, registers: &Registers) -> Result<u64> {
    let (state, shared) = (&store.state, store.state.shared);
    // SAFETY: every context has a header.
    let host = state.hosts[unsafe { *header(context, Header::Owner) }].clone();
    let (ty, instance) =
        (state.types[host.ty].clone(), host.instance.map(|number| Instance(state.handle(number))));
    let (mut words, mut floats) = (registers.words.iter(), registers.floats.iter());
    let places = Place::of(&ty.parameters, WORD_BYTES as u32);
    let arguments = ty.parameters.iter().zip(places).enumerate().map(|(index, (&parameter, place))| {
        let bits = match place {
            Place::Word => words.next().map(|&word| word as Slot),
            Place::Float => floats.next().map(|float| float.to_bits().into()),
            // SAFETY: no code runs meanwhile.
            Place::Area => Some(unsafe { (*shared).area[index] }),
        };
        state.value(parameter, bits.unwrap_or(0))
    });
    let mut values: Vec<_> =
        arguments.chain(ty.results.iter().map(|&result| state.value(result, 0))).collect();
    let (arguments, results) = values.split_at_mut(ty.parameters.len());
    (host.function)(&mut Caller { store, instance }, arguments, results)?;
    for (index, (&result, value)) in ty.results.iter().zip(results).enumerate() {
        let bits = store.state.bits(result, value)?;
        // SAFETY: as above.
        unsafe { (*shared).area[index] = bits };
    }
    // SAFETY: as above.
    Ok(unsafe { (*shared).area[0] } as u64)
}
