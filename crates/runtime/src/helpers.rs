//! The routines that unconfined code calls for what its machine has no instruction for.

use std::ffi::c_int;
use std::sync::{Mutex, PoisonError};

/// The address of the routine `name`.
pub fn find(name: &str) -> Option<usize> {
    /// Those that the C library or Rust's own support library has, in the convention that generated code uses.
    macro_rules! linked {
        ($($routine:ident)*) => {{
            unsafe extern "C" {
                $(static $routine: u8;)*
            }
            $(if name == stringify!($routine) {
                return Some(&raw const $routine as usize);
            })*
        }};
    }
    /// Those of one float. Not every library makes a signalling NaN quiet.
    macro_rules! unary {
        ($($routine:literal $method:ident)*) => {
            $(unary!($routine, f64, $method); unary!(concat!($routine, "f"), f32, $method);)*
        };
        ($routine:expr, $float:ty, $method:ident) => {
            if name == $routine {
                extern "C" fn routine(number: $float) -> $float {
                    if number.is_nan() { number + number } else { number.$method() }
                }
                return Some(routine as *const () as usize);
            }
        };
    }
    linked!(memcpy memmove memset fmod fmodf);
    unary!("floor" floor "ceil" ceil "trunc" trunc "sqrt" sqrt);
    unary!("rint" round_ties_even "nearbyint" round_ties_even "roundeven" round_ties_even);
    #[cfg(target_os = "linux")]
    linked!(_setjmp _longjmp);
    #[cfg(target_arch = "arm")]
    linked!(
        __aeabi_idiv __aeabi_uidiv __aeabi_idivmod __aeabi_uidivmod __aeabi_ldivmod __aeabi_uldivmod
        __aeabi_l2f __aeabi_l2d __aeabi_ul2f __aeabi_ul2d __aeabi_f2lz __aeabi_d2lz __aeabi_f2ulz __aeabi_d2ulz
    );
    #[cfg(all(target_os = "linux", any(target_arch = "x86", target_arch = "mips")))]
    linked!(
        __divdi3 __udivdi3 __moddi3 __umoddi3 __floatdisf __floatdidf __floatundisf __floatundidf
        __fixsfdi __fixdfdi __fixunssfdi __fixunsdfdi
    );
    Some(match name {
        "__atomic_load" => atomic_load as *const () as usize,
        "__atomic_store" => atomic_store as *const () as usize,
        "__atomic_compare_exchange" => atomic_compare_exchange as *const () as usize,
        _ => return None,
    })
}

/// Held for each atomic access that is too wide for the machine.
static WIDE_ATOMICS: Mutex<()> = Mutex::new(());

unsafe extern "C" fn atomic_load(size: usize, place: *const u8, result: *mut u8, _: c_int) {
    let _held = WIDE_ATOMICS.lock().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: the program passes so many bytes.
    unsafe { result.copy_from(place, size) }
}

unsafe extern "C" fn atomic_store(size: usize, place: *mut u8, value: *const u8, order: c_int) {
    // SAFETY: as there.
    unsafe { atomic_load(size, value, place, order) }
}

unsafe extern "C" fn atomic_compare_exchange(
    size: usize,
    place: *mut u8,
    expected: *mut u8,
    new: *const u8,
) -> bool {
    let _held = WIDE_ATOMICS.lock().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: the program passes so many bytes.
    unsafe {
        let is_equal = std::slice::from_raw_parts(place, size) == std::slice::from_raw_parts(expected, size);
        if is_equal {
            place.copy_from(new, size)
        } else {
            expected.copy_from(place, size)
        }
        is_equal
    }
}
