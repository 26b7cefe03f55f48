//! Wasmtime as a second player, through the C library that `scripts/install-wasmtime` fetches.

#![expect(unsafe_code, reason = "it calls a C library")]

use std::ffi::{CString, c_void};
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use subzero_image::wasm::{Reason, ValueType};
use subzero_wasm_tests::{digest, values};

type Pointer = *mut c_void;

/// Room for any handle or value. In those that have a kind, the rest follows its word.
type Record = [u64; 8];

static LIBRARY: LazyLock<usize> = LazyLock::new(|| {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/wasmtime/wasmtime");
    let path = CString::new(format!("{folder}/linux-{}/_libwasmtime.so", std::env::consts::ARCH)).unwrap();
    // SAFETY: it is fit to load at any time.
    let library = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW) };
    assert!(!library.is_null(), "Wasmtime is missing: run scripts/install-wasmtime");
    library as usize
});

/// Calls a function of the library, whose parameters must have the types of these arguments.
macro_rules! call {
    ($name:ident($($argument:expr),*) $(-> $result:ty)?) => {{
        let address = libc::dlsym(*LIBRARY as Pointer, concat!(stringify!($name), "\0").as_ptr().cast());
        assert!(!address.is_null(), concat!("Wasmtime lacks ", stringify!($name)));
        std::mem::transmute::<Pointer, unsafe extern "C" fn($(call!(@type $argument)),*) $(-> $result)?>(address)($($argument),*)
    }};
    (@type $argument:expr) => { _ };
}

static ENGINE: LazyLock<usize> = LazyLock::new(|| {
    // SAFETY: these are the library's signatures, here and below.
    unsafe {
        let configuration = call!(wasm_config_new() -> Pointer);
        call!(wasmtime_config_wasm_exceptions_set(configuration, true));
        call!(wasmtime_config_parallel_compilation_set(configuration, false));
        call!(wasmtime_config_cranelift_opt_level_set(configuration, 0u8));
        call!(wasm_engine_new_with_config(configuration) -> Pointer) as usize
    }
});

pub struct Instance {
    store: Pointer,
    context: Pointer,
    handle: Record,
}

pub struct Module(Pointer);

impl Module {
    pub fn new(bytes: &[u8]) -> Self {
        let mut module: Pointer = null_mut();
        // SAFETY: as above.
        unsafe {
            call!(wasmtime_module_new(*ENGINE, bytes.as_ptr(), bytes.len(), &raw mut module) -> Pointer)
        };
        assert!(!module.is_null(), "Wasmtime has refused a module");
        Self(module)
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: as above.
        unsafe { call!(wasmtime_module_delete(self.0)) }
    }
}

impl Instance {
    /// An instance of a module without imports, or the answer that says why there is none.
    pub fn new(module: &Module) -> Result<Self, String> {
        let mut trap: Pointer = null_mut();
        // SAFETY: as above.
        unsafe {
            let store = call!(wasmtime_store_new(*ENGINE, null::<u8>(), null::<u8>()) -> Pointer);
            let mut own =
                Self { store, context: call!(wasmtime_store_context(store) -> Pointer), handle: [0; 8] };
            let (context, handle) = (own.context, &raw mut own.handle);
            let error = call!(wasmtime_instance_new(context, module.0, null::<u8>(), 0usize, handle, &raw mut trap) -> Pointer);
            own.check(error, trap).map(|()| own)
        }
    }

    /// Turns what a function has failed with into an answer, and frees it.
    unsafe fn check(&self, error: Pointer, trap: Pointer) -> Result<(), String> {
        let (mut vector, mut exception): ([usize; 2], Record) = Default::default();
        // SAFETY: as above.
        let message = unsafe {
            if !error.is_null() {
                call!(wasmtime_error_message(error, &raw mut vector));
                call!(wasmtime_error_delete(error));
            } else if !trap.is_null() {
                call!(wasm_trap_message(trap, &raw mut vector));
                call!(wasm_trap_delete(trap));
            } else {
                return Ok(());
            }
            let message =
                String::from_utf8_lossy(std::slice::from_raw_parts(vector[1] as *const u8, vector[0]))
                    .into_owned();
            call!(wasm_byte_vec_delete(&raw mut vector));
            if call!(wasmtime_context_take_exception(self.context, &raw mut exception) -> bool) {
                return Err("exception".into());
            }
            message
        };
        let mut reasons = Reason::ALL.into_iter().chain([(Reason::NullException, "null reference")]);
        Err(reasons
            .find(|row| message.contains(row.1))
            .map_or(format!("error {message}"), |row| format!("trap {}", row.0)))
    }

    fn export(&self, name: &str) -> Record {
        let mut export = Record::default();
        // SAFETY: as above.
        assert!(unsafe {
            call!(wasmtime_instance_export_get(self.context, &raw const self.handle, name.as_ptr(), name.len(), &raw mut export) -> bool)
        });
        export
    }

    /// References among the arguments must be null.
    pub fn call(&self, name: &str, arguments: &str, results: &[ValueType]) -> String {
        let (export, mut trap): (_, Pointer) = (self.export(name), null_mut());
        let mut slots: Vec<_> = values(arguments).map(|value| value.1).collect();
        slots.resize(slots.len().max(results.len()), 0);
        // SAFETY: as above, and the values are of the function's type.
        let outcome = unsafe {
            let (function, start) = (export[1..].as_ptr(), slots.as_mut_ptr());
            let error = call!(wasmtime_func_call_unchecked(self.context, function, start, slots.len(), &raw mut trap) -> Pointer);
            self.check(error, trap)
        };
        outcome.err().unwrap_or_else(|| answer(results.iter().copied().zip(slots)))
    }

    /// For a global that holds no reference.
    pub fn global(&self, name: &str, ty: ValueType) -> String {
        let (export, mut value) = (self.export(name), Record::default());
        // SAFETY: as above.
        unsafe { call!(wasmtime_global_get(self.context, export[1..].as_ptr(), &raw mut value)) };
        answer([(ty, u128::from(value[2]) << 64 | u128::from(value[1]))].into_iter())
    }

    pub fn memory(&self, name: &str) -> String {
        let export = self.export(name);
        // SAFETY: as above.
        let bytes = unsafe {
            let start = call!(wasmtime_memory_data(self.context, export[1..].as_ptr()) -> *const u8);
            std::slice::from_raw_parts(
                start,
                call!(wasmtime_memory_data_size(self.context, export[1..].as_ptr()) -> usize),
            )
        };
        format!("ok {}", digest(bytes))
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: as above.
        unsafe { call!(wasmtime_store_delete(self.store)) }
    }
}

fn answer(values: impl Iterator<Item = (ValueType, u128)>) -> String {
    values.fold("ok".into(), |text, (ty, bits)| {
        let bits = match ty {
            ValueType::V128 => bits,
            ValueType::I64 | ValueType::F64 => (bits as u64).into(),
            ValueType::I32 | ValueType::F32 => (bits as u32).into(),
            ValueType::FuncRef => (bits as u64 != 0).into(),
            _ => (bits as u32 != 0).into(),
        };
        format!("{text} {ty}:{bits:x}")
    })
}
