//! What all tests share: the targets, and a folder in which to translate, link and run.

mod directives;
mod processor;
mod targets;
mod workspace;

use std::path::{Path, PathBuf};

pub use directives::Directives;
use libtest_mimic::{Failed, Trial};
pub use processor::test_needing;
pub use targets::{MINGW, MSVC, TARGETS, Target};
pub use workspace::{Ran, Workspace};

pub type Outcome<T = ()> = Result<T, Failed>;

pub const SUBZERO: &str = env!("CARGO_BIN_EXE_subzero");
pub const CLANG: &str = "clang-22";
pub const RECIPES: [&str; 2] = ["-O2", "-Om1"];
/// With these, clang prepares its IR for an optimizer but runs none.
pub const RAW_FLAGS: [&str; 2] = ["-Xclang", "-disable-llvm-passes"];

/// The name of one of LLVM's tools, in the version of [`CLANG`].
pub fn llvm(tool: &str) -> String {
    CLANG.replace("clang", tool)
}

/// Fails the test with a formatted message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        match $condition {
            true => {}
            false => return Err(format!($($message)+).into()),
        }
    };
}
pub(crate) use ensure;

/// A test that gets a folder of its own. The folder is removed if the test passes, unless `SUBZERO_KEEP` is set.
pub fn test(
    name: String,
    target: &'static Target,
    body: impl FnOnce(&Workspace) -> Outcome + Send + 'static,
) -> Trial {
    Trial::test(name.clone(), move || {
        let workspace = Workspace::new(&name, target)?;
        if let Err(failure) = body(&workspace) {
            let (message, folder) = (failure.message().unwrap_or_default(), workspace.path(""));
            return Err(format!("{message}\nThe files are in {}", folder.display()).into());
        }
        if std::env::var_os("SUBZERO_KEEP").is_some() { Ok(()) } else { workspace.remove() }
    })
}

/// A named test function.
pub type Case = (&'static str, fn(&Workspace) -> Outcome);

/// Lists functions as [`Case`]s.
macro_rules! cases {
    ($($function:ident),* $(,)?) => {
        &[$((stringify!($function), $function)),*]
    };
}
pub(crate) use cases;

/// The tests `AREA/NAME`, for the host.
pub fn on_host(area: &str, cases: &[Case]) -> Vec<Trial> {
    cases.iter().map(|&(name, body)| test(format!("{area}/{name}"), Target::host(), body)).collect()
}

/// The tests `AREA/TARGET/NAME`, for every target.
pub fn on_every_target(area: &str, cases: &[Case]) -> Vec<Trial> {
    let of_target = |target: &'static Target| {
        cases.iter().map(move |&(name, body)| test(format!("{area}/{}/{name}", target.name), target, body))
    };
    TARGETS.iter().flat_map(of_target).collect()
}

/// The tests `runner/TARGET/NAME`. Those for other targets than the host are ignored, since they need its runner.
pub fn with_every_runner(cases: &[Case]) -> Vec<Trial> {
    let own = format!("runner/{}/", Target::host().name);
    let ignore = |test: Trial| {
        let is_foreign = !test.name().starts_with(&own);
        test.with_ignored_flag(is_foreign).with_kind(if is_foreign { "scripts/test-runners" } else { "" })
    };
    on_every_target("runner", cases).into_iter().map(ignore).collect()
}

/// The path of a file or folder under `tests`.
pub fn fixture(path: &str) -> String {
    format!("{}/tests/{path}", env!("CARGO_MANIFEST_DIR"))
}

/// The files in a folder that have one of the extensions, by name. A missing folder has none.
pub fn files_in(folder: impl AsRef<Path>, extensions: &[&str]) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten();
    let mut files: Vec<_> = entries.map(|entry| entry.expect("a readable folder").path()).collect();
    files.retain(|file| file.extension().is_some_and(|own| extensions.iter().any(|&wanted| own == wanted)));
    files.sort();
    files
}

/// Fails with the differing lines unless the texts are equal.
pub fn ensure_same(names: [&str; 2], expected: &str, actual: &str) -> Outcome {
    let difference = || {
        similar::TextDiff::from_lines(expected, actual).unified_diff().header(names[0], names[1]).to_string()
    };
    ensure!(expected == actual, "{}", difference());
    Ok(())
}

/// Compares `actual` with a file; with `SUBZERO_BLESS` set, writes the file.
pub fn ensure_expected(file: &Path, actual: &str) -> Outcome {
    if std::env::var_os("SUBZERO_BLESS").is_some() {
        return Ok(std::fs::write(file, actual)?);
    }
    let expected = std::fs::read_to_string(file).unwrap_or_default();
    ensure_same([&file.to_string_lossy(), "actual; SUBZERO_BLESS=1 accepts it"], &expected, actual)
}

pub fn ensure_contains(text: &str, part: &str) -> Outcome {
    ensure!(text.contains(part), "expected `{part}` in:\n{text}");
    Ok(())
}

pub fn ensure_lacks(text: &str, part: &str) -> Outcome {
    ensure!(!text.contains(part), "did not expect `{part}` in:\n{text}");
    Ok(())
}
