//! What instances import and export.

use std::collections::HashMap;

use subzero_image::wasm::{Kind, ValueType};

use super::store::{Handle, Slot, State, WORD_BYTES};
use super::{Error, Func, Instance, Memory, Result, Store, Table, Tag, Value};

macro_rules! externs {
    ($($variant:ident $kind:ident $getter:ident)*) => {
        /// Anything that an instance can import or export.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[expect(missing_docs, reason = "the names say it all")]
        pub enum Extern {
            $($variant($variant),)*
        }

        impl Extern {
            pub(super) fn new(kind: Kind, handle: Handle) -> Self {
                match kind {
                    $(Kind::$kind => Self::$variant($variant(handle)),)*
                }
            }

            pub(super) fn parts(self) -> (Kind, Handle) {
                match self {
                    $(Self::$variant($variant(handle)) => (Kind::$kind, handle),)*
                }
            }
        }

        $(impl From<$variant> for Extern {
            fn from(handle: $variant) -> Self {
                Self::$variant(handle)
            }
        })*

        impl Instance {$(
            #[doc = concat!("The export of this name, if it is a [`", stringify!($variant), "`].")]
            pub fn $getter(self, store: &Store, name: &str) -> Option<$variant> {
                if let Extern::$variant(handle) = self.export(store, name)? { Some(handle) } else { None }
            }
        )*}
    };
}

externs!(Func Function func Table Table table Memory Memory memory Global Global global Tag Tag tag);

/// What modules may import, by its two names.
#[derive(Clone, Debug, Default)]
pub struct Imports(HashMap<String, HashMap<String, Extern>>);

impl Imports {
    /// Nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds something, in the place of any other with these names.
    pub fn define(&mut self, module: &str, name: &str, definition: impl Into<Extern>) -> &mut Self {
        self.0.entry(module.into()).or_default().insert(name.into(), definition.into());
        self
    }

    /// Makes the exports of `instance` the whole of `module`.
    pub fn define_instance(&mut self, store: &Store, module: &str, instance: Instance) -> &mut Self {
        self.0.insert(
            module.into(),
            instance.exports(store).map(|(name, export)| (name.into(), export)).collect(),
        );
        self
    }

    pub(super) fn get(&self, module: &str, name: &str) -> Option<Extern> {
        self.0.get(module)?.get(name).copied()
    }
}

/// A global variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Global(Handle);

pub(super) struct GlobalData {
    pub ty: (ValueType, bool),
    /// The address of a slot that lasts as long as the store.
    pub slot: usize,
}

impl GlobalData {
    pub fn bits(&self) -> Slot {
        // SAFETY: the slot is there, and no code runs.
        unsafe { (self.slot as *const Slot).read_unaligned() }
    }

    fn set(&mut self, bits: Slot) {
        // SAFETY: as above.
        unsafe { (self.slot as *mut Slot).write_unaligned(bits) }
    }
}

impl State {
    pub fn add_global(&mut self, mut global: GlobalData, bits: Slot) -> usize {
        global.set(bits);
        self.globals.push(global);
        self.globals.len() - 1
    }
}

impl Global {
    /// One that holds `value`, and has its type.
    pub fn new(Store { state, .. }: &mut Store, value: Value, is_mutable: bool) -> Result<Self> {
        let (bits, slot) = (state.bits(value.ty(), &value)?, state.allocate(size_of::<Slot>() / WORD_BYTES));
        let key = state.add_global(GlobalData { ty: (value.ty(), is_mutable), slot }, bits);
        Ok(Self(state.handle(key)))
    }

    /// What it holds.
    pub fn get(self, Store { state, .. }: &Store) -> Value {
        let global = &state.globals[state.key(self.0)];
        state.value(global.ty.0, global.bits())
    }

    /// Changes a mutable one.
    pub fn set(self, Store { state, .. }: &mut Store, value: Value) -> Result<()> {
        let key = state.checked(self.0)?;
        let (ty, true) = state.globals[key].ty else {
            return Err(Error::Type("the global is immutable".into()));
        };
        let bits = state.bits(ty, &value)?;
        state.globals[key].set(bits);
        Ok(())
    }
}
