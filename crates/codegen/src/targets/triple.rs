//! Target triples: an architecture, then a vendor, a system and an environment. Any of those three may be left out, and
//! the last two may end in a version.

use crate::machine::System;

/// How the systems, environments and object formats that LLVM knows begin. They tell such a name from a vendor's.
#[rustfmt::skip]
const NO_VENDORS: &[&str] = &[
    "aix", "amdhsa", "amdpal", "android", "bridgeos", "cheriotrtos", "code16", "coff", "coreclr", "cuda", "cygnus", "cygwin",
    "darwin", "dragonfly", "driverkit", "eabi", "elfiamcu", "emscripten", "freebsd", "fuchsia", "gnu", "goff", "haiku",
    "hermit", "hurd", "ios", "itanium", "kfreebsd", "liteos", "lv2", "macabi", "macho", "macos", "managarm", "mesa3d",
    "mingw", "mlibc", "msvc", "musl", "nacl", "netbsd", "nvcl", "ohos", "openbsd", "pauthtest", "ps4", "ps5", "rtems",
    "serenity", "shadermodel", "simulator", "solaris", "spirv", "tvos", "uefi", "visionos", "vulkan", "wasi", "wasm",
    "watchos", "win32", "windows", "xcoff", "xros", "zos",
];

#[derive(Clone, Copy)]
pub struct Triple<'a>(pub &'a str);

impl<'a> Triple<'a> {
    pub fn architecture(self) -> &'a str {
        self.0.split('-').next().unwrap_or_default()
    }

    /// Whether it says nothing, as `unknown-unknown-unknown` does.
    pub fn is_blank(self) -> bool {
        self.0.split('-').all(|word| matches!(word, "" | "unknown"))
    }

    pub fn is_linux(self) -> bool {
        self.platform().any(is_linux)
    }

    /// The system that it names, unless that is none of Windows's and macOS.
    pub fn system(self) -> Option<System> {
        let is = |word: &str, names: &[&str]| {
            names.iter().any(|name| word.strip_prefix(name).is_some_and(is_version))
        };
        let mut words = self.platform().filter(|word| !matches!(*word, "" | "unknown"));
        let (first, second) = (words.next()?, words.next().unwrap_or_default());
        let (system, format) = match second {
            _ if is(first, &["darwin", "macos", "macosx"]) => (System::MacOs, "macho"),
            _ if first == "mingw32" => (System::MinGw, "coff"),
            _ if !is(first, &["windows", "win32"]) => return None,
            _ if is(second, &["gnu", "gnullvm"]) => {
                return words.all(|word| word == "coff").then_some(System::MinGw);
            }
            _ if is(second, &["msvc"]) => return words.all(|word| word == "coff").then_some(System::Msvc),
            _ => (System::Msvc, "coff"),
        };
        ((second.is_empty() || second == format) && words.next().is_none()).then_some(system)
    }

    /// The version of macOS that it names, also by that of its kernel.
    pub fn macos_version(self) -> Option<[u8; 3]> {
        let word = self.platform().find(|word| word.starts_with("darwin") || word.starts_with("macos"))?;
        let mut numbers =
            word.trim_start_matches(char::is_alphabetic).split('.').map(|number| number.parse().ok());
        let [major, minor, update]: [u8; 3] = std::array::from_fn(|_| numbers.next().flatten().unwrap_or(0));
        Some(match major {
            0 => return None,
            _ if word.starts_with("macos") => [major, minor, update],
            1..20 => [10, major.saturating_sub(4), 0],
            20..25 => [major - 9, 0, 0],
            _ => [major.saturating_add(1), 0, 0],
        })
    }

    /// What its environment adds to the name of a C library, such as `eabihf`.
    pub fn abi(self) -> &'a str {
        self.platform().last().map_or("", without_library)
    }

    /// Whether it names no system but Linux, no format but ELF, and no ABI but `abi`.
    pub fn suits(self, abi: &str) -> bool {
        self.platform().all(|word| {
            // The width of `time_t` is the front end's concern.
            let rest = without_library(word).strip_prefix(abi).map(|rest| rest.trim_start_matches("t64"));
            is_linux(word) || matches!(word, "" | "unknown" | "none" | "elf") || rest.is_some_and(is_version)
        })
    }

    /// The words after the architecture and any vendor.
    fn platform(self) -> impl Iterator<Item = &'a str> {
        let words = self.0.split('-').skip(1);
        let mut ahead = words.clone();
        let (first, second) = (ahead.next().unwrap_or_default(), ahead.next().unwrap_or_default());
        let is_other = is_linux(first) || NO_VENDORS.iter().any(|start| first.starts_with(start));
        words.skip(usize::from(is_linux(second) || !is_other))
    }
}

fn is_linux(word: &str) -> bool {
    word.strip_prefix("linux").is_some_and(is_version)
}

/// An empty one counts.
fn is_version(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
}

fn without_library(environment: &str) -> &str {
    environment.trim_start_matches("gnu").trim_start_matches("musl")
}
