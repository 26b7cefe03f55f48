//! The jobs that `clang -###` prints: each is a line of quoted words that starts with a space.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use subzero_codegen::FileType;

const OBJECT_ACTION: &str = "-emit-obj";
const TEXT_ACTION: &str = "-S";

#[derive(Debug, Default)]
pub struct Plan {
    pub jobs: Vec<Job>,
    /// All other lines, with their newlines: clang's version, and its warnings and errors.
    pub remarks: Vec<Vec<u8>>,
}

#[derive(Clone, Debug)]
pub struct Job {
    pub program: OsString,
    pub arguments: Vec<OsString>,
}

impl Plan {
    pub fn parse(mut text: &[u8]) -> Self {
        let mut plan = Self::default();
        while !text.is_empty() {
            let mut words = std::iter::from_fn(|| take_word(&mut text));
            let job = words.next().map(|program| Job { program, arguments: words.collect() });
            let line = text.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
            text = &text[line.len()..];
            match job {
                Some(job) => plan.jobs.push(job),
                None if line == b" (in-process)\n" => {}
                None => plan.remarks.push(line.to_vec()),
            }
        }
        plan
    }

    pub fn has_errors(&self) -> bool {
        self.remarks.iter().any(|line| is_diagnostic(line, "error: "))
    }

    pub fn diagnostics(&self) -> Vec<u8> {
        let is_any = |line: &&Vec<u8>| {
            ["error: ", "warning: ", "note: "].iter().any(|level| is_diagnostic(line, level))
        };
        self.remarks.iter().filter(is_any).flatten().copied().collect()
    }
}

/// Whether `level` follows the program's name, or a change of color after that.
fn is_diagnostic(line: &[u8], level: &str) -> bool {
    let line = String::from_utf8_lossy(line);
    line.split_once(level).is_some_and(|(before, _)| before.matches(": ").count() <= 1)
}

/// Takes a space and a quoted word from the front of `text`.
fn take_word(text: &mut &[u8]) -> Option<OsString> {
    let mut bytes = text.strip_prefix(b" \"")?.iter();
    let mut word = Vec::new();
    loop {
        match *bytes.next()? {
            b'"' => break,
            b'\\' => word.push(*bytes.next()?),
            byte => word.push(byte),
        }
    }
    *text = bytes.as_slice();
    Some(OsString::from_vec(word))
}

impl Job {
    fn position(&self, flag: &str) -> Option<usize> {
        self.arguments.iter().position(|argument| argument == flag)
    }

    fn value(&self, flag: &str) -> Option<&OsStr> {
        Some(self.arguments.get(self.position(flag)? + 1)?)
    }

    fn action(&self) -> Option<usize> {
        self.position(OBJECT_ACTION).or_else(|| self.position(TEXT_ACTION))
    }

    pub fn generates_code(&self) -> bool {
        self.position("-cc1") == Some(0)
            && self.action().is_some()
            && self.value("-o").is_some()
            // Old versions spell `-S -emit-llvm` as just that.
            && self.position("-emit-llvm").is_none()
    }

    pub fn file_type(&self) -> FileType {
        if self.position(OBJECT_ACTION).is_some() { FileType::Object } else { FileType::Assembly }
    }

    pub fn input(&self) -> &OsStr {
        self.arguments.last().map_or(OsStr::new(""), OsString::as_os_str)
    }

    pub fn output(&self) -> &Path {
        Path::new(self.value("-o").unwrap_or_default())
    }

    /// The flags for what the job asks of the back end, and leaves no trace of in the bitcode.
    pub fn subzero_flags(&self) -> Vec<&'static str> {
        let level = self.arguments.iter().rfind(|argument| argument.as_encoded_bytes().starts_with(b"-O"));
        let choices = [
            (level.is_none_or(|level| level == "-O0"), "-Om1"),
            (self.position("-ffunction-sections").is_some(), "--function-sections"),
            (self.position("-fdata-sections").is_some(), "--data-sections"),
            (
                self.value("-mrelocation-model").is_some_and(|model| model == "static"),
                "--relocation-model=static",
            ),
        ];
        choices.into_iter().filter_map(|(applies, flag)| applies.then_some(flag)).collect()
    }

    /// The same job, but writing bitcode to `path` instead of generating code.
    pub fn stopping_at_bitcode(&self, path: &Path) -> Self {
        let mut job = self.clone();
        if let (Some(action), Some(output)) = (self.action(), self.position("-o")) {
            job.arguments[action] = "-emit-llvm-bc".into();
            job.arguments[output + 1] = path.into();
        }
        job
    }
}

/// As `clang -v` shows a job.
impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, " {:?}", self.program)?;
        for argument in self.arguments.iter().map(|argument| argument.to_string_lossy()) {
            if argument.contains([' ', '"', '\\', '$']) {
                write!(f, " {argument:?}")?
            } else {
                write!(f, " {argument}")?
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn separates_jobs_from_remarks() {
        let plan = Plan::parse(
            b"clang version 22\nclang: warning: unused\n (in-process)\n \
              \"clang\" \"-cc1\" \"-emit-obj\" \"-o\" \"a \\\"\\$\n.o\" \"a.c\"\n \"ld\" \"-S\" \"-o\" \"a\"\n",
        );
        assert_eq!(plan.jobs.iter().map(Job::generates_code).collect::<Vec<_>>(), [true, false]);
        assert_eq!(plan.jobs[0].output(), Path::new("a \"$\n.o"));
        assert_eq!(plan.diagnostics(), b"clang: warning: unused\n");
        assert!(!plan.has_errors());
    }
}
