//! Finds the front end.

use std::env;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::report::Failure;
use crate::system;

const VARIABLE: &str = "SUBZERO_CLANG";
/// The versions whose bitcode Subzero reads.
const VERSIONS: RangeInclusive<u32> = 14..=23;

/// The clang that the variable names, or else the newest one on the search path that Subzero can read.
pub fn find() -> Result<PathBuf, Failure> {
    if let Some(name) = env::var_os(VARIABLE).filter(|name| !name.is_empty()) {
        let is_bare = !name.as_encoded_bytes().iter().any(|&byte| std::path::is_separator(byte.into()));
        return Ok(is_bare.then(|| on_path(&name)).flatten().unwrap_or(name.into()));
    }
    let versioned = VERSIONS.rev().find_map(|version| Some((version, on_path(format!("clang-{version}"))?)));
    // Asking a plain `clang` for its version takes a process, so it is asked only if it could be newer.
    let plain = match &versioned {
        Some((version, _)) if version == VERSIONS.end() => None,
        _ => on_path("clang").and_then(|path| Some((version_of(&path)?, path))),
    };
    let readable = plain.into_iter().chain(versioned).filter(|(version, _)| VERSIONS.contains(version));
    readable.max_by_key(|&(version, _)| version).map(|(_, path)| path).ok_or_else(|| {
        let (oldest, newest) = VERSIONS.into_inner();
        Failure::new(format!(
            "found no clang {oldest} to {newest} on the PATH; install one (on Debian: apt install clang-22), \
             or name it in {VARIABLE}"
        ))
    })
}

fn on_path(name: impl AsRef<Path>) -> Option<PathBuf> {
    let mut name = name.as_ref().as_os_str().to_owned();
    if Path::new(&name).extension().is_none() {
        name.push(env::consts::EXE_SUFFIX);
    }
    env::split_paths(&env::var_os("PATH")?)
        .map(|directory| directory.join(&name))
        .find(|path| system::is_program(path))
}

fn version_of(clang: &Path) -> Option<u32> {
    let answer = Command::new(clang).arg("-dumpversion").output().ok()?;
    String::from_utf8_lossy(&answer.stdout).trim().split('.').next()?.parse().ok()
}
