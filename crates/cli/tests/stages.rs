//! The passes, from IR to IR: after its stage, `stages/STAGE/NAME.ll` must be the IR in `NAME.TARGET.ir` beside it.

use std::path::Path;

use libtest_mimic::Trial;

use crate::support::{Directives, Outcome, Workspace, ensure_expected, files_in, fixture, test};

pub fn tests() -> Vec<Trial> {
    let mut tests = Vec::new();
    for stage in ["prepare", "lower", "legalize"] {
        for file in files_in(fixture(&format!("stages/{stage}")), &["ll"]) {
            for target in Directives::read(&file).targets() {
                let name = format!(
                    "stage/{stage}/{}/{}",
                    file.file_stem().unwrap_or_default().display(),
                    target.name
                );
                let (file, expectation) = (file.clone(), file.with_extension(format!("{}.ir", target.name)));
                tests.push(test(name, target, move |here| check(here, stage, &file, &expectation)));
            }
        }
    }
    tests
}

fn check(here: &Workspace, stage: &str, file: &Path, expectation: &Path) -> Outcome {
    let (directives, verbose) = (Directives::read(file), format!("--verbose={stage}"));
    let mut flags = vec![verbose.as_str(), "--log", "actual.ir"];
    flags.extend(directives.subzero.iter().map(String::as_str));
    here.translate(&file.to_string_lossy(), "actual.o", &flags)?;
    ensure_expected(expectation, &here.read_text("actual.ir")?)
}
