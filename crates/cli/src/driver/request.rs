//! What one job asks of Subzero, by the table of [`flags`](super::flags).

use std::ffi::{OsStr, OsString};
use std::path::Path;

use subzero_codegen::{FileType, Options};

use super::flags::{Effect, Row, Scope, TABLE, Treatment};
use super::jobs::{Job, Plan};
use crate::report::Failure;

/// The versions of clang in which a job must ask for relaxable relocations.
const RELAXING_ON_REQUEST: [&str; 2] = ["14.", "15."];

#[derive(Default)]
pub struct Request<'a> {
    optimizes: bool,
    flags: Vec<&'static str>,
    changes: Vec<fn(Options) -> Options>,
    assembler_flags: Vec<OsString>,
    cpu: String,
    features: Vec<String>,
    pub stack_usage_file: Option<&'a Path>,
    split_file: Option<&'a Path>,
    pub split_output: Option<&'a Path>,
}

impl<'a> Request<'a> {
    /// Fails if the job has a flag that is refused.
    pub fn of(plan: &Plan, job: &'a Job) -> Result<Self, Failure> {
        let mut request = Self::default();
        let version = plan.version().unwrap_or_default();
        if applies(Scope::X86, plan, job) && RELAXING_ON_REQUEST.iter().any(|old| version.starts_with(old)) {
            request.changes.push(|options| options.relax_relocations(false));
        }
        for (flag, value) in job.flags() {
            let matching = |row: &'static Row| {
                let rest = row.patterns.iter().find_map(|pattern| matches(pattern, flag, value))?;
                applies(row.scope, plan, job).then_some((&row.treatment, rest))
            };
            match TABLE.iter().find_map(matching) {
                Some((Treatment::Honoured(effect, _), rest)) => request.add(*effect, rest),
                Some((Treatment::Refused(reason), _)) => {
                    let value = value.map_or(String::new(), |value| format!(" {}", value.display()));
                    let (input, flag) = (job.input().display(), flag.display());
                    return Err(Failure::new(format!("{input}: unsupported: `{flag}{value}`: {reason}")));
                }
                Some((Treatment::Harmless(_), _)) | None => {}
            }
        }
        Ok(request)
    }

    /// `rest` is what the pattern's `*` stands for.
    fn add(&mut self, effect: Effect, rest: &'a OsStr) {
        match effect {
            Effect::Already => {}
            Effect::Level => self.optimizes = rest != "0",
            Effect::Flag(flag) => self.flags.push(flag),
            Effect::Option(change) => self.changes.push(change),
            Effect::Processor => self.cpu = rest.to_string_lossy().into(),
            Effect::Feature => self.features.push(rest.to_string_lossy().into()),
            Effect::StackUsage => self.stack_usage_file = Some(Path::new(rest)),
            Effect::SplitFile => self.split_file = Some(Path::new(rest)),
            Effect::SplitOutput => self.split_output = Some(Path::new(rest)),
            Effect::Include => self.assembler_flags.extend(["-I".into(), rest.into()]),
            Effect::Assembler(flag) => self.assembler_flags.push([flag.as_ref(), rest].into_iter().collect()),
            Effect::Assemble(flag) => {
                self.add(Effect::Assembler(flag), rest);
                self.changes.push(|options| options.always_assemble(true));
            }
        }
    }

    /// The part that is spelled as flags of `subzero`, so that the user's own can override it.
    pub fn flags(&self) -> impl Iterator<Item = &str> {
        self.flags.iter().copied().chain([if self.optimizes { "-O2" } else { "-Om1" }])
    }

    /// Adds the rest to `options`.
    pub fn apply(&self, mut options: Options) -> Options {
        if let Some(file) = self.split_file {
            options = options.split_dwarf(file, self.split_output.is_some());
        }
        (self.changes.iter().fold(options, |options, change| change(options)))
            .default_attributes(&self.cpu, self.features.join(","))
            .assembler_flags(&self.assembler_flags)
            // At `-O0` every function is `optnone`, and only the user's own `-O2` could make that matter.
            .honor_optnone(self.optimizes)
            .stack_usage(self.stack_usage_file.is_some())
    }
}

/// What the `*` of `pattern` stands for, if the flag and its value match.
fn matches<'a>(pattern: &str, flag: &'a OsStr, value: Option<&'a OsStr>) -> Option<&'a OsStr> {
    let (pattern, word) = match (pattern.split_once(' '), value) {
        (Some((name, pattern)), Some(value)) if flag == name => (pattern, value.as_encoded_bytes()),
        (None, None) => (pattern, flag.as_encoded_bytes()),
        _ => return None,
    };
    // LLVM's own options may have two dashes.
    let word = if flag == "-mllvm" && word.starts_with(b"--") { &word[1..] } else { word };
    let rest = word.strip_prefix(pattern.trim_end_matches('*').as_bytes())?;
    (rest.is_empty() || pattern.ends_with('*')).then(|| crate::system::word(rest))
}

fn applies(scope: Scope, plan: &Plan, job: &Job) -> bool {
    let triple = || job.value("-triple").unwrap_or_default().as_encoded_bytes();
    match scope {
        Scope::All => true,
        Scope::Text => job.file_type() == FileType::Assembly && !plan.reads(job.output()),
        Scope::Arm32 => {
            (triple().starts_with(b"arm") && !triple().starts_with(b"arm64"))
                || triple().starts_with(b"thumb")
        }
        Scope::X86 => matches!(triple(), [b'x', b'8', b'6', ..] | [b'i', _, b'8', b'6', ..]),
    }
}
