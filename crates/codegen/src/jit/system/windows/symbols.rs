//! The exports of the running process, and of the runtime libraries that compiled code takes for granted.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::hash::{BuildHasher, RandomState};
use std::sync::{LazyLock, Mutex, OnceLock};

use super::{pages, process};
use crate::jit::lock;

#[link(name = "kernel32")]
unsafe extern "system" {
    fn GetModuleHandleA(name: *const c_char) -> usize;
    fn GetProcAddress(module: usize, name: *const c_char) -> usize;
    fn LoadLibraryExA(name: *const c_char, reserved: usize, flags: u32) -> usize;
    fn K32EnumProcessModules(process: isize, modules: *mut usize, bytes: u32, needed: &mut u32) -> i32;
}

/// The C library of this program. It comes before the system's own libraries, which have lesser copies of its functions.
const C_LIBRARY: &CStr =
    if cfg!(any(target_env = "msvc", target_abi = "llvm")) { c"ucrtbase.dll" } else { c"msvcrt.dll" };

/// Each is loaded when a name is first missing from all before it, and stays.
static RUNTIMES: [(&CStr, OnceLock<usize>); 5] = [
    (c"ucrtbase.dll", OnceLock::new()),
    (c"vcruntime140.dll", OnceLock::new()),
    (c"libgcc_s_seh-1.dll", OnceLock::new()),
    (c"libstdc++-6.dll", OnceLock::new()),
    (c"libatomic-1.dll", OnceLock::new()),
];

/// The address of a symbol.
pub fn find(name: &CStr) -> Option<usize> {
    /// The program's folder and the system's, and not the current one.
    const SAFE_FOLDERS: u32 = 0x1000;
    if let Some(address) = linked_statically(name) {
        return Some(address);
    }
    let runtimes = RUNTIMES.iter().map(|(file, module)| {
        // SAFETY: these libraries are fit to load at any time.
        *module.get_or_init(|| unsafe { LoadLibraryExA(file.as_ptr(), 0, SAFE_FOLDERS) })
    });
    // SAFETY: the names are strings, and the system checks that a module is loaded.
    unsafe {
        let first = [std::ptr::null(), C_LIBRARY.as_ptr()].map(|file| GetModuleHandleA(file));
        let modules = first.into_iter().chain(std::iter::once_with(loaded_modules).flatten()).chain(runtimes);
        let mut addresses =
            modules.filter(|&module| module != 0).map(|module| GetProcAddress(module, name.as_ptr()));
        addresses.find(|&address| address != 0)
    }
}

fn loaded_modules() -> Vec<usize> {
    const THIS_PROCESS: isize = -1;
    let (mut modules, mut needed) = (Vec::new(), 512);
    while size_of_val(&modules[..]) < needed as usize {
        modules.resize(needed as usize / size_of::<usize>(), 0);
        // SAFETY: the list has so many bytes.
        unsafe { K32EnumProcessModules(THIS_PROCESS, modules.as_mut_ptr(), needed, &mut needed) };
    }
    modules
}

/// What a linker would put in the program itself.
fn linked_statically(name: &CStr) -> Option<usize> {
    static GUARD: LazyLock<u64> = LazyLock::new(|| RandomState::new().hash_one(()) << 8);
    static IMPORTS: Mutex<BTreeMap<usize, Box<usize>>> = Mutex::new(BTreeMap::new());
    extern "C" fn smashed() {
        std::process::abort()
    }
    macro_rules! linked {
        ($($helper:ident)*) => {{
            unsafe extern "C" {
                $(fn $helper();)*
            }
            [$((stringify!($helper), $helper as *const ()),)*]
        }};
    }
    Some(match name.to_bytes() {
        b"__cxa_atexit" => process::__cxa_atexit as *const () as usize,
        b"__stack_chk_guard" => &raw const *GUARD as usize,
        b"__stack_chk_fail" => smashed as *const () as usize,
        [b'_', b'_', b'i', b'm', b'p', b'_', ..] => {
            let address = find(&name["__imp_".len()..])?;
            &raw const **lock(&IMPORTS).entry(address).or_insert_with(|| Box::new(address)) as usize
        }
        name => {
            let helpers = linked!(
                __divti3 __udivti3 __modti3 __umodti3 __floattisf __floattidf __floatuntisf __floatuntidf
                __fixsfti __fixdfti __fixunssfti __fixunsdfti
            );
            // MinGW's headers send `printf` and `stdout` to these. Those of another C library would not mix with ours.
            #[cfg(target_env = "gnu")]
            let helpers = helpers.into_iter().chain(linked!(
                __acrt_iob_func __mingw_vfprintf __mingw_vsprintf __mingw_vsnprintf __mingw_vfscanf __mingw_vsscanf
                __mingw_printf __mingw_fprintf __mingw_sprintf __mingw_snprintf __mingw_strtod __mingw_strtof
                frexpf ldexpf __gcc_personality_seh0 _Unwind_Resume
            ));
            helpers.into_iter().find(|helper| helper.0.as_bytes() == name)?.1 as usize
        }
    })
}

/// Whether `address` is in memory that cannot be executed.
pub fn is_data(address: usize) -> bool {
    pages::is_executable(address) == Some(false)
}
