//! Makes the use of a closed standard stream an error. Before `main`, Rust would put `/dev/null` in its place, and
//! the output would be lost with success.

#![cfg(unix)]
#![expect(unsafe_code, reason = "it must run before Rust's own start")]

#[used]
#[cfg_attr(target_os = "macos", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(not(target_os = "macos"), unsafe(link_section = ".init_array"))]
static CONSTRUCTOR: extern "C" fn() = occupy;

extern "C" fn occupy() {
    for stream in [libc::STDIN_FILENO, libc::STDOUT_FILENO] {
        // SAFETY: neither call touches memory. The new descriptor gets the lowest free number, which is `stream`.
        unsafe {
            if libc::fcntl(stream, libc::F_GETFD) == -1 {
                // A folder can be neither read nor written, even if it is opened anew as `/dev/stdout`.
                libc::open(c"/".as_ptr(), libc::O_RDONLY);
            }
        }
    }
}
