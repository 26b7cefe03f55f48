//! The JIT.

use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr;

use subzero_codegen::jit::{self, Cause, Code, Debugged, Jit};
use subzero_codegen::{Error, Options, Recipe};

use crate::boundary::{Array, Byte, Choice, Failure, Out, Status, Text, give, required, to_c};
use crate::builder::Module;
use crate::translation::{Bytes, or_default};

type Importer = Option<unsafe extern "C" fn(*mut c_void, *const c_char) -> *mut c_void>;
type ErrorHandler = Option<unsafe extern "C" fn(*mut c_void, &Failure)>;
type WarningHandler = Option<unsafe extern "C" fn(*mut c_void, *const c_char)>;
type Callback = Option<unsafe extern "C" fn(*mut c_void)>;

/// A place, and what has happened there if it is that of a trap.
pub struct Place {
    inner: jit::Place,
    function: CString,
    file: Option<CString>,
    cause: Option<Cause>,
}

/// What C passes to its own callback. C vouches that any thread may use it.
#[derive(Clone, Copy)]
struct Context(*mut c_void);

// SAFETY: see the type.
unsafe impl Send for Context {}
// SAFETY: see the type.
unsafe impl Sync for Context {}

impl Context {
    fn get(self) -> *mut c_void {
        self.0
    }
}

names! {
    Jit => "sz_jit", Code => "sz_code", Place => "sz_place", Importer => "sz_importer", ErrorHandler => "sz_error_handler",
    WarningHandler => "sz_warning_handler", Callback => "sz_callback",
}
fall_back_to_zero!(c_int, u32, Option<Box<Place>>);

fn place(inner: jit::Place, cause: Option<Cause>) -> Box<Place> {
    Box::new(Place {
        file: inner.source.as_ref().map(|source| to_c(&source.file)),
        function: to_c(&inner.function),
        inner,
        cause,
    })
}

fn reporter(
    handler: unsafe extern "C" fn(*mut c_void, &Failure),
    context: Context,
) -> impl Fn(Error) + Send + Sync {
    // SAFETY: C vouches for its callback.
    move |error| unsafe { handler(context.get(), &Box::<Failure>::from(error)) }
}

// SAFETY, of each block here: the header tells C what it vouches for.
functions! { functions;
    /// A JIT, which you own: a set of names that its modules share. Any number of threads may use it at once.
    fn jit_new(options: Option<&Options>, jit: Out<Option<Box<Jit>>>) -> Status {
        give(jit, || Ok(Jit::with_options(&or_default(options))?))
    }
    /// A new JIT, which you own, with the options of this one and none of its names or callbacks. They share their buffers.
    fn jit_sibling(jit: Option<&Jit>, sibling: Out<Option<Box<Jit>>>) -> Status {
        give(sibling, || Ok(required(jit)?.sibling()))
    }
    /// Its code may outlive it.
    fn jit_free(jit: Option<Box<Jit>>) {
        drop(jit)
    }
    /// Offers a function or variable of yours to later modules.
    fn jit_define(jit: Option<&Jit>, name: Text, address: *const Byte) -> Status {
        required(jit)?.define(name.get()?, address.cast()).err().map(Into::into)
    }
    /// Has later modules ask `importer` for names that the JIT lacks. If it gives NULL, the process is searched.
    /// `context` must last as long as the JIT and its code, and suit any thread.
    fn jit_import_with(jit: Option<&Jit>, importer: Importer, context: *mut c_void) -> Status {
        let (importer, context) = (required(importer)?, Context(context));
        let ask = move |name: &str| Some(unsafe { importer(context.get(), to_c(name).as_ptr()) }.cast_const().cast::<u8>());
        required(jit)?.import_with(move |name| ask(name).filter(|address| !address.is_null())).err().map(Into::into)
    }
    /// Lends `handler` the text of each warning of later translations. `context` is as for sz_jit_import_with.
    fn jit_warn_with(jit: Option<&Jit>, handler: WarningHandler, context: *mut c_void) -> Status {
        let (handler, context) = (required(handler)?, Context(context));
        required(jit)?.warn_with(move |warning| unsafe { handler(context.get(), to_c(&warning.to_string()).as_ptr()) }).err().map(Into::into)
    }
    /// Lets each later module that exports this function replace it, also while other threads run it.
    fn jit_make_replaceable(jit: Option<&Jit>, name: Text) -> Status {
        required(jit)?.make_replaceable(name.get()?).err().map(Into::into)
    }
    /// Names the functions of later modules in /tmp/perf-PID.map.
    fn jit_write_perf_map(jit: Option<&Jit>) -> Status {
        required(jit)?.write_perf_map().err().map(Into::into)
    }
    /// Writes the code and lines of later modules to jit-PID.dump in `folder`, for `perf inject --jit`.
    fn jit_write_jitdump(jit: Option<&Jit>, folder: Text) -> Status {
        required(jit)?.write_jitdump(folder.get()?).err().map(Into::into)
    }
    /// Tells GDB and LLDB of later modules: of all, or else of those with debug information.
    fn jit_register_with_debugger(jit: Option<&Jit>, all: bool) {
        required(jit)?.register_with_debugger(if all { Debugged::All } else { Debugged::WithSource })
    }
    /// These put a module in memory. You own the code, and still own the module or the input.
    fn jit_add(jit: Option<&Jit>, module: Option<&Module>, code: Out<Option<Box<Code>>>) -> Status {
        give(code, || Ok(required(jit)?.add(Module::checked(module)?)?))
    }
    fn jit_add_with(jit: Option<&Jit>, module: Option<&Module>, recipe: Choice<Recipe>, code: Out<Option<Box<Code>>>) -> Status {
        give(code, || Ok(required(jit)?.add_with(Module::checked(module)?, recipe.get()?)?))
    }
    /// LLVM bitcode or text. Its constructors run now, and its destructors when it is freed.
    fn jit_add_ir(jit: Option<&Jit>, input: Array<Byte>, size: usize, code: Out<Option<Box<Code>>>) -> Status {
        give(code, || Ok(unsafe { required(jit)?.add_ir(input.bytes(size)?) }?))
    }
    /// Each function is translated at its first call. If that fails, `on_error` is lent the error, and the call traps.
    /// `context` must last as long as the code, and suit any thread.
    fn jit_add_lazily(
        jit: Option<&Jit>, module: Option<&Module>, on_error: ErrorHandler, context: *mut c_void, code: Out<Option<Box<Code>>>,
    ) -> Status {
        give(code, || Ok(required(jit)?.add_lazily(Module::checked(module)?.clone(), reporter(required(on_error)?, Context(context)))?))
    }
    fn jit_add_ir_lazily(
        jit: Option<&Jit>, input: Array<Byte>, size: usize, on_error: ErrorHandler, context: *mut c_void, code: Out<Option<Box<Code>>>,
    ) -> Status {
        give(code, || Ok(unsafe { required(jit)?.add_ir_lazily(input.bytes(size)?.into(), reporter(required(on_error)?, Context(context))) }?))
    }
    /// These translate a module to bytes for sz_jit_load, which you own.
    fn jit_save(jit: Option<&Jit>, module: Option<&Module>, saved: Out<Option<Box<Bytes>>>) -> Status {
        give(saved, || Ok(required(jit)?.save(Module::checked(module)?)?.into()))
    }
    fn jit_save_ir(jit: Option<&Jit>, input: Array<Byte>, size: usize, saved: Out<Option<Box<Bytes>>>) -> Status {
        give(saved, || Ok(required(jit)?.save_ir(input.bytes(size)?)?.into()))
    }
    /// What another version or processor has saved is SZ_ERROR_UNSUPPORTED. The bytes are machine code, so trust them.
    fn jit_load(jit: Option<&Jit>, saved: Array<Byte>, size: usize, code: Out<Option<Box<Code>>>) -> Status {
        give(code, || Ok(unsafe { required(jit)?.load(saved.bytes(size)?) }?))
    }
    /// The address of a function or variable that the module exports. It lasts as long as the code.
    fn code_address(code: Option<&Code>, name: Text, address: Out<*mut c_void>) -> Status {
        let address = required(address)?.write(ptr::null_mut());
        *address = required(code)?.address(name.get()?)?.cast();
        None
    }
    /// The module's stack maps, as LLVM's section .llvm_stackmaps has them. They last as long as the code.
    fn code_stack_maps(code: Option<&Code>, size: Out<usize>) -> *const Byte {
        let size = required(size)?.write(0);
        let maps = required(code)?.stack_maps();
        *size = maps.len();
        maps.as_ptr().cast::<Byte>()
    }
    /// Withdraws the module's names. Its memory goes once no other module imports from it; no thread may run it then.
    fn code_free(code: Option<Box<Code>>) {
        drop(code)
    }

    /// Calls `callback`. If generated code traps or faults meanwhile, that ends the call as longjmp would, and you own
    /// the place in `trap`; otherwise that is NULL. The first call installs signal handlers, which pass on all else.
    fn jit_catch_trap(jit: Option<&Jit>, callback: Callback, context: *mut c_void, trap: Out<Option<Box<Place>>>) -> Status {
        let (trap, callback) = (required(trap)?.write(None), required(callback)?);
        *trap = unsafe { required(jit)?.catch_trap(|| callback(context)) }?.err().map(|trap| place(trap.place, Some(trap.cause)));
        None
    }
    /// The place of an instruction in generated code, which you own; or NULL.
    fn locate(address: *const Byte) -> Option<Box<Place>> {
        jit::locate(address.cast()).map(|found| place(found, None))
    }
    /// The text lasts as long as the place.
    fn place_function(place: Option<&Place>) -> *const c_char {
        required(place)?.function.as_ptr()
    }
    fn place_offset(place: Option<&Place>) -> usize {
        required(place)?.inner.offset
    }
    /// Where it is in the source; or NULL and 0, without debug information.
    fn place_file(place: Option<&Place>) -> *const c_char {
        required(required(place)?.file.as_ref())?.as_ptr()
    }
    fn place_line(place: Option<&Place>) -> u32 {
        required(required(place)?.inner.source.as_ref())?.line
    }
    fn place_column(place: Option<&Place>) -> u32 {
        u32::from(required(required(place)?.inner.source.as_ref())?.column)
    }
    /// The reason of sz_trap_with or sz_trap_if, or -1.
    fn place_trap_reason(place: Option<&Place>) -> c_int {
        place.and_then(|place| place.inner.trap_reason).map_or(-1, c_int::from)
    }
    /// Whether the trap was an access to memory that is not allowed, which includes an overflow of the stack.
    fn place_is_fault(place: Option<&Place>) -> bool {
        matches!(required(place)?.cause, Some(Cause::Access(_)))
    }
    fn place_free(place: Option<Box<Place>>) {
        drop(place)
    }
}
