//! Tests that need more of the processor than its target's baseline. One that the host cannot run is listed as
//! ignored, with what the host lacks.

use std::process::Command;
use std::sync::OnceLock;

use libtest_mimic::{Completion, Trial};

use super::{CLANG, Outcome, Target, Workspace, test};

/// The features of the running processor, by LLVM's names.
fn host_features() -> &'static [String] {
    static FEATURES: OnceLock<Vec<String>> = OnceLock::new();
    FEATURES.get_or_init(|| {
        let shown =
            Command::new(CLANG).args(["-march=native", "-###", "-c", "-x", "c", "/dev/null"]).output();
        let shown = shown.expect("clang runs").stderr;
        let words = String::from_utf8_lossy(&shown);
        words.split('"').filter_map(|word| word.strip_prefix('+')).map(String::from).collect()
    })
}

impl Target {
    /// The words that precede a program of this target to run it without qemu, which lacks AVX-512.
    pub fn native_runner(&self) -> Option<Vec<String>> {
        static RUNS_32_BITS: OnceLock<bool> = OnceLock::new();
        let (folder, loader) = (format!("/usr/{}/lib", self.tools), "ld-linux.so.2");
        let works = || Command::new(format!("{folder}/{loader}")).arg("--version").output().is_ok();
        match self.name {
            _ if self.is_host() => Some(Vec::new()),
            "x86-32" if *RUNS_32_BITS.get_or_init(works) => {
                Some(vec![format!("{folder}/{loader}"), "--library-path".into(), folder])
            }
            _ => None,
        }
    }

    /// Whether programs of this target can use `feature` here.
    pub fn runs(&self, feature: &str) -> bool {
        let has_host_processor = self.architecture == "windows" || self.native_runner().is_some();
        has_host_processor && host_features().iter().any(|known| known == feature)
    }
}

/// As [`test`], for programs that use `features`.
pub fn test_needing<'a>(
    features: impl IntoIterator<Item = &'a str>,
    name: String,
    target: &'static Target,
    body: impl FnOnce(&Workspace) -> Outcome + Send + 'static,
) -> Trial {
    let features = Vec::from_iter(features);
    if features.is_empty() {
        return test(name, target, body);
    }
    let lacking = Vec::from_iter(features.into_iter().filter(|feature| !target.runs(feature)));
    if lacking.is_empty() {
        return test(name, target, |here| body(&here.natively()));
    }
    // `--include-ignored` must not run it either.
    let ignored = Trial::ignorable_test(name, || Ok(Completion::ignored()));
    ignored.with_kind(format!("host lacks {}", lacking.join(" "))).with_ignored_flag(true)
}
