//! `__cxa_atexit` and `__cxa_finalize`, for a C library that keeps no handlers by module.

use std::ffi::{c_int, c_void};
use std::sync::{Mutex, Once};

use crate::jit::lock;

unsafe extern "C" {
    fn atexit(handler: extern "C" fn()) -> c_int;
}

/// Each function with its argument and its module, in the order of their registration.
static HANDLERS: Mutex<Vec<[usize; 3]>> = Mutex::new(Vec::new());

/// # Safety
///
/// `handler` must be safe to call with `argument`, once `module` or the process ends.
pub unsafe extern "C" fn __cxa_atexit(
    handler: *const c_void,
    argument: *const c_void,
    module: *const c_void,
) -> c_int {
    extern "C" fn finalize_all() {
        // SAFETY: those who registered the handlers vouch for them.
        unsafe { __cxa_finalize(std::ptr::null()) }
    }
    static AT_EXIT: Once = Once::new();
    // SAFETY: the function lasts as long as the C library's list for this image.
    AT_EXIT.call_once(|| _ = unsafe { atexit(finalize_all) });
    lock(&HANDLERS).push([handler, argument, module].map(|address| address as usize));
    0
}

/// Runs the handlers of `module`, or all for null, from the last to the first. They may register more.
///
/// # Safety
///
/// It must be time for them.
pub unsafe fn __cxa_finalize(module: *const c_void) {
    let take_last = || {
        let mut handlers = lock(&HANDLERS);
        let last = handlers.iter().rposition(|handler| module.is_null() || handler[2] == module as usize)?;
        Some(handlers.remove(last))
    };
    while let Some([handler, argument, _]) = take_last() {
        // SAFETY: as for `__cxa_atexit`.
        unsafe { std::mem::transmute::<usize, extern "C" fn(usize)>(handler)(argument) }
    }
}
