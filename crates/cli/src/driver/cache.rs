//! Keeps ccache from giving an object that another `subzero` or another clang has made.
//!
//! ccache knows a compiler by its file alone, and that is only the small `subzero-cc`. But it hashes the
//! preprocessor's output, so that gets one more line marker, whose file name stands for both programs. The file does
//! not exist, which turns off ccache's direct mode: that answers without starting any program, so it could never see a
//! change of `SUBZERO_CLANG` or of the `PATH`.

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::Path;
use std::{env, fs};

use super::jobs::{Job, Plan};
use crate::files;
use crate::report::Failure;
use crate::toolchain::cannot;

/// Whether ccache has started this process. It sets this variable for the compiler, as distcc reads it.
pub fn is_watching() -> bool {
    env::var_os("UNCACHED_ERR_FD").is_some()
}

/// Adds the marker to the output of `job`, which has run. `clang` may be a script that starts the job's program.
pub fn mark(clang: &Path, plan: &Plan, job: &Job) -> Result<(), Failure> {
    let mut hasher = DefaultHasher::new();
    plan.version().hash(&mut hasher);
    for program in [&env::current_exe().map_err(cannot("find itself"))?, clang, Path::new(&job.program)] {
        identify(program, &mut hasher).map_err(cannot(&format!("examine {}", program.display())))?;
    }
    let marker = format!("# 1 \"/dev/null/subzero-{:016x}\"\n", hasher.finish());
    let path = job.output();
    if files::is_standard_stream(path) {
        return files::print(marker);
    }
    let written =
        File::options().append(true).open(path).and_then(|mut file| file.write_all(marker.as_bytes()));
    written.map_err(|error| files::cannot_write(path, &error))
}

/// Hashes the file's place, and what ccache itself takes from a compiler.
fn identify(program: &Path, hasher: &mut impl Hasher) -> io::Result<()> {
    let file = program.metadata()?;
    (fs::canonicalize(program)?, file.len(), file.modified()?).hash(hasher);
    Ok(())
}
