//! Reports the library's warnings as clang's `-W` flags ask.

use annotate_snippets::Level;
use subzero_codegen::{Warning, WarningKind};

use super::jobs::Job;
use crate::report::{self, Failure};

/// Prints those that are on, and fails if one of them is an error.
pub fn report(program: &str, job: &Job, warnings: &[Warning]) -> Result<(), Failure> {
    let mut result = Ok(());
    for warning in warnings {
        let group = match warning.kind {
            WarningKind::Call => Some("attribute-warning"),
            WarningKind::FrameSize => Some("frame-larger-than"),
            _ => None,
        };
        let (level, flag) = match group.map(|group| (group, severity(job, group))) {
            Some((_, Severity::Ignored)) => continue,
            Some((group, Severity::Warning)) => (Level::WARNING, format!(" [-W{group}]")),
            Some((group, Severity::Error)) => {
                result = Err(Failure::Reported(1));
                (Level::ERROR, format!(" [-Werror,-W{group}]"))
            }
            None if job.has("-w") => continue,
            None => (Level::WARNING, String::new()),
        };
        report::diagnose(program, level, &format!("{}: {warning}{flag}", job.input().display()));
    }
    result
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Severity {
    Ignored,
    Warning,
    Error,
}

/// What becomes of a group of warnings that is on by default.
fn severity(job: &Job, group: &str) -> Severity {
    let (mut own, mut all_are_errors, mut is_exempt) = (Severity::Warning, false, false);
    // `frame-larger-than=` is another name of its group.
    let names = |name: Option<&str>| name.is_some_and(|name| name.strip_suffix('=').unwrap_or(name) == group);
    for (flag, _) in job.flags() {
        match flag.to_str().unwrap_or_default() {
            "-w" => return Severity::Ignored,
            "-Werror" => all_are_errors = true,
            "-Wno-error" => all_are_errors = false,
            "-Wno-everything" => own = Severity::Ignored,
            flag if names(flag.strip_prefix("-Wno-")) => own = Severity::Ignored,
            flag if names(flag.strip_prefix("-Werror=")) => own = Severity::Error,
            flag if names(flag.strip_prefix("-Wno-error=")) => {
                is_exempt = true;
                if own == Severity::Error {
                    own = Severity::Warning;
                }
            }
            // A limit, as in `-Wframe-larger-than=N`, turns its group on too.
            flag if names(flag.strip_prefix("-W").and_then(|name| name.split('=').next()))
                && own == Severity::Ignored =>
            {
                own = Severity::Warning
            }
            _ => {}
        }
    }
    if own == Severity::Warning && all_are_errors && !is_exempt { Severity::Error } else { own }
}
