//! The symbols of the running process, and of the runtime libraries that compiled code takes for granted.

use std::ffi::{CStr, CString, c_int, c_void};
use std::sync::OnceLock;

/// Each is loaded when a name is first missing from all before it, and stays.
static RUNTIMES: [(&CStr, OnceLock<usize>); 4] = [
    (c"libm.so.6", OnceLock::new()),
    (c"libgcc_s.so.1", OnceLock::new()),
    (c"libstdc++.so.6", OnceLock::new()),
    (c"libatomic.so.1", OnceLock::new()),
];

/// The address of a symbol, whose name may end in `@` and a version; in this thread, if it is thread-local.
pub fn find(name: &CStr) -> Option<usize> {
    let (name, version) = match name.to_bytes() {
        // The resolvers that clang writes use these, which libgcc shares only under their version.
        name @ (b"__cpu_model" | b"__cpu_indicator_init") => (name, Some(c"GCC_4.8.0")),
        bytes => match bytes.iter().position(|&byte| byte == b'@') {
            Some(at) => (&bytes[..at], Some(&name[at + 1..])),
            None => (bytes, None),
        },
    };
    let name = CString::new(name).ok()?;
    let runtimes = RUNTIMES.iter().filter_map(|(file, handle)| {
        // SAFETY: these libraries belong to the system, and are fit to load at any time.
        let open = || unsafe { libc::dlopen(file.as_ptr(), libc::RTLD_LAZY | libc::RTLD_LOCAL) as usize };
        Some(*handle.get_or_init(open) as *mut c_void).filter(|handle| !handle.is_null())
    });
    let libraries = [libc::RTLD_DEFAULT].into_iter().chain(runtimes);
    // SAFETY: each handle is valid, as none is ever closed.
    let mut addresses = libraries.map(|library| unsafe {
        match version {
            Some(version) => libc::dlvsym(library, name.as_ptr(), version.as_ptr()) as usize,
            None => libc::dlsym(library, name.as_ptr()) as usize,
        }
    });
    addresses.find(|&address| address != 0)
}

/// Whether `address` is in memory that cannot be executed.
pub fn is_data(address: usize) -> bool {
    // The loader answers much sooner, but knows nothing of heaps and stacks.
    is_executable_segment(address).or_else(|| is_executable_mapping(address)) == Some(false)
}

fn is_executable_segment(address: usize) -> Option<bool> {
    unsafe extern "C" fn visit(file: *mut libc::dl_phdr_info, _: usize, query: *mut c_void) -> c_int {
        // SAFETY: the loader describes one of its files, and passes on the query below.
        let (file, (address, answer)) = unsafe { (&*file, &mut *query.cast::<(usize, Option<bool>)>()) };
        // SAFETY: the file has this many headers.
        let headers = unsafe { std::slice::from_raw_parts(file.dlpi_phdr, file.dlpi_phnum.into()) };
        let offset = address.wrapping_sub(file.dlpi_addr as usize);
        let mut segments = headers.iter().filter(|header| header.p_type == libc::PT_LOAD);
        let holder =
            segments.find(|header| offset.wrapping_sub(header.p_vaddr as usize) < header.p_memsz as usize);
        *answer = holder.map(|header| header.p_flags & libc::PF_X != 0);
        answer.is_some().into()
    }
    let mut query = (address, None::<bool>);
    // SAFETY: `visit` takes a query of this type.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut query).cast()) };
    query.1
}

fn is_executable_mapping(address: usize) -> Option<bool> {
    let maps = std::fs::read("/proc/self/maps").ok()?;
    String::from_utf8_lossy(&maps).lines().find_map(|line| {
        let (range, access) = line.split_once(' ')?;
        let (start, end) = range.split_once('-')?;
        let range = usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
        range.contains(&address).then(|| access.get(2..3) == Some("x"))
    })
}
