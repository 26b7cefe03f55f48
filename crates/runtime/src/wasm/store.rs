//! The owner of all that instances make.

use std::any::Any;
use std::collections::HashMap;
use std::io;
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering};

use subzero_image::wasm::{self, AREA_SLOTS, FuncType, Header};

use super::calls::{Host, Stop};
use super::exceptions::Exceptions;
use super::externs::GlobalData;
use super::instance::InstanceData;
use super::memory::MemoryData;
use super::table::TableData;
use super::{Error, Result, machine, services};
use crate::region::Stack;

pub const WORD_BYTES: usize = size_of::<usize>();

/// What WebAssembly's calls may use, and what a host function has at least.
const STACK_BYTES: usize = 8 << 20;
const HOST_STACK_BYTES: usize = 2 << 20;

/// The room for a value, which is in the lowest bytes.
pub type Slot = u128;

/// Instances, with their memories, tables and all else. Nothing but exceptions is freed before the store is dropped.
///
/// It has no size, so that a host function, which gets a `&mut Store`, cannot take it away from the code that runs in it.
#[repr(C)]
pub struct Store {
    pub(super) state: State,
    immovable: [()],
}

pub(super) struct State {
    id: usize,
    pub shared: *mut Shared,
    pub stack: Rc<Stack>,
    /// The bytes that memories, tables and exceptions have, and may have.
    used_bytes: u64,
    most_bytes: u64,
    /// The identity of a type is its place here.
    pub types: Vec<Rc<FuncType>>,
    identities: HashMap<Rc<FuncType>, usize>,
    pub instances: Vec<InstanceData>,
    pub hosts: Vec<Host>,
    pub memories: Vec<MemoryData>,
    pub tables: Vec<TableData>,
    pub globals: Vec<GlobalData>,
    /// The type of each tag.
    pub tags: Vec<usize>,
    pub objects: Vec<Box<dyn Any>>,
    pub exceptions: Exceptions,
    /// What the host has made, and generated code points to.
    records: Vec<Vec<Slot>>,
    /// Why a host function has left the innermost call.
    pub stop: Option<Stop>,
}

/// What every context leads to. It starts as [`wasm::Shared`] says.
#[repr(C)]
pub(super) struct Shared {
    pub handler: usize,
    pub exception: usize,
    serve: usize,
    unwind: usize,
    _padding: [u8; wasm::Shared::AREA_OFFSET as usize - 4 * WORD_BYTES],
    pub area: [Slot; AREA_SLOTS],
    /// Borrowed from the innermost call. It is null outside calls.
    pub state: *mut State,
    /// Below this, the stack has too little room for the host.
    pub host_limit: usize,
    /// An address in the stack's guard.
    pub guard: usize,
    /// Whether frames that a trap must not abandon are running.
    pub is_in_host: bool,
}

/// Something of a certain store: its place in a list, or its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Handle {
    store: usize,
    pub key: usize,
}

impl Store {
    /// An empty store, with a stack of its own.
    pub fn new() -> Result<Box<Self>> {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let id = COUNT.try_update(Ordering::Relaxed, Ordering::Relaxed, |count| count.checked_add(1));
        let id = id.map_err(|_| io::Error::other("the process has made too many stores"))?;
        let stack = Stack::new(STACK_BYTES + HOST_STACK_BYTES)?;
        let shared = Shared {
            handler: 0,
            exception: 0,
            serve: services::serve as *const () as usize,
            unwind: machine::unwind as *const () as usize,
            _padding: [0; _],
            area: [0; _],
            state: std::ptr::null_mut(),
            host_limit: stack.bottom() + HOST_STACK_BYTES,
            guard: stack.bottom() - 1,
            is_in_host: true,
        };
        let state = State {
            id,
            shared: Box::into_raw(Box::new(shared)),
            stack: Rc::new(stack),
            used_bytes: 0,
            most_bytes: u64::MAX,
            types: Vec::new(),
            identities: HashMap::new(),
            instances: Vec::new(),
            hosts: Vec::new(),
            memories: Vec::new(),
            tables: Vec::new(),
            globals: Vec::new(),
            tags: Vec::new(),
            objects: Vec::new(),
            exceptions: Exceptions::default(),
            records: Vec::new(),
            stop: None,
        };
        // SAFETY: a store has the layout of its state.
        Ok(unsafe { Box::from_raw(Self::around(Box::into_raw(Box::new(state)))) })
    }

    pub(super) fn around(state: *mut State) -> *mut Self {
        std::ptr::slice_from_raw_parts_mut(state.cast::<()>(), 0) as *mut Self
    }

    /// Limits the bytes of all its memories, tables and live exceptions together. Beyond that, `memory.grow` and
    /// `table.grow` give -1, and whatever else needs more fails with [`Error::System`].
    pub fn limit_memory(&mut self, bytes: u64) {
        self.state.most_bytes = bytes;
    }
}

impl Drop for State {
    fn drop(&mut self) {
        // SAFETY: it is the box of `Store::new`, and no code runs in a store that is dropped.
        drop(unsafe { Box::from_raw(self.shared) });
    }
}

impl State {
    pub fn handle(&self, key: usize) -> Handle {
        Handle { store: self.id, key }
    }

    /// The key of a handle of this store.
    pub fn checked(&self, handle: Handle) -> Result<usize> {
        (handle.store == self.id)
            .then_some(handle.key)
            .ok_or_else(|| Error::Type("a handle of another store".into()))
    }

    #[track_caller]
    pub fn key(&self, handle: Handle) -> usize {
        assert!(handle.store == self.id, "a handle of another store");
        handle.key
    }

    pub fn identity(&mut self, ty: &FuncType) -> usize {
        self.identities.get(ty).copied().unwrap_or_else(|| {
            let ty = Rc::new(ty.clone());
            self.identities.insert(ty.clone(), self.types.len());
            self.types.push(ty);
            self.types.len() - 1
        })
    }

    /// Runs `allocate`, if the limit has room for `bytes` more.
    pub fn charge<T>(
        &mut self,
        bytes: u64,
        allocate: impl FnOnce(&mut Self) -> io::Result<T>,
    ) -> io::Result<T> {
        if bytes > self.most_bytes.saturating_sub(self.used_bytes) {
            let message =
                format!("the module needs more than its limit of {} bytes of memory", self.most_bytes);
            return Err(io::Error::new(io::ErrorKind::OutOfMemory, message));
        }
        allocate(self).inspect(|_| self.used_bytes += bytes)
    }

    pub fn refund(&mut self, bytes: u64) {
        self.used_bytes -= bytes;
    }

    /// The address of so many zeros, aligned for any value, which last as long as the store.
    pub fn allocate(&mut self, words: usize) -> usize {
        self.records.push_mut(vec![0; (words * WORD_BYTES).div_ceil(size_of::<Slot>())]).as_mut_ptr() as usize
    }

    /// Fills the header of a context.
    ///
    /// # Safety
    ///
    /// The words below `context` must be free for it.
    pub unsafe fn open_context(&self, context: usize, owner: usize) {
        let try_call = machine::try_call as *const () as usize;
        for (field, word) in
            [(Header::Shared, self.shared as usize), (Header::Owner, owner), (Header::TryCall, try_call)]
        {
            // SAFETY: the caller vouches for it.
            unsafe { *header(context, field) = word };
        }
    }
}

pub fn header(context: usize, field: Header) -> *mut usize {
    context.wrapping_add_signed(field.offset(WORD_BYTES as u32) as isize) as *mut usize
}

/// Word number `index` of the record at `address`.
pub fn word(address: usize, index: usize) -> *mut usize {
    (address + index * WORD_BYTES) as *mut usize
}
