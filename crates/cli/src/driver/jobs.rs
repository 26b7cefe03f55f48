//! The jobs that `clang -###` prints: each is a line of quoted words that starts with a space.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::Path;

use subzero_codegen::FileType;

const OBJECT_ACTION: &str = "-emit-obj";
const TEXT_ACTION: &str = "-S";
/// The flags whose value is the next word: those that the driver reads, and those whose value is the user's own text,
/// which could look like a flag.
#[rustfmt::skip]
pub const WITH_VALUE: &[&str] = &[
    "--defsym", "-D", "-I", "-MQ", "-MT", "-U", "-as-secure-log-file", "-defsym", "-dependency-file", "-dumpdir",
    "-dwarf-debug-flags", "-idirafter", "-imacros", "-include", "-iquote", "-isystem", "-main-file-name",
    "-mdebug-pass", "-meabi", "-mfloat-abi", "-mlimit-float-precision", "-mllvm", "-mrelocation-model",
    "-mthread-model", "-o", "-opt-record-file", "-record-command-line", "-split-dwarf-file", "-split-dwarf-output",
    "-stack-usage-file", "-target-abi", "-target-cpu", "-target-feature", "-triple", "-tune-cpu",
];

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
                None if line.trim_ascii_end() == b" (in-process)" => {}
                None => plan.remarks.push(line.to_vec()),
            }
        }
        plan
    }

    /// What follows "clang version".
    pub fn version(&self) -> Option<&str> {
        self.remarks.iter().find_map(|line| Some(str::from_utf8(line).ok()?.split_once("clang version ")?.1))
    }

    /// Whether a job has `file` as its input.
    pub fn reads(&self, file: &Path) -> bool {
        let mut words = self.jobs.iter().flat_map(Job::flags);
        file != "-" && words.any(|(word, _)| word == file)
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
    Some(crate::system::word(&word).into())
}

impl Job {
    /// Each word that is no flag's value, with its own value if that is the next word.
    pub fn flags(&self) -> impl Iterator<Item = (&OsStr, Option<&OsStr>)> {
        let mut words = self.arguments.iter().map(OsString::as_os_str);
        std::iter::from_fn(move || {
            let flag = words.next()?;
            let has_value = WITH_VALUE.iter().any(|&known| flag == known);
            Some((flag, has_value.then(|| words.next()).flatten()))
        })
    }

    pub fn has(&self, wanted: &str) -> bool {
        self.flags().any(|(flag, _)| flag == wanted)
    }

    pub fn value(&self, wanted: &str) -> Option<&OsStr> {
        self.flags().filter(|&(flag, _)| flag == wanted).last()?.1
    }

    fn is_front_end(&self) -> bool {
        self.arguments.first().is_some_and(|first| first == "-cc1") && self.value("-o").is_some()
    }

    pub fn generates_code(&self) -> bool {
        // Old versions spell `-S -emit-llvm` as just that.
        self.is_front_end() && (self.has(OBJECT_ACTION) || self.has(TEXT_ACTION)) && !self.has("-emit-llvm")
    }

    /// Whether it writes preprocessed source with line markers.
    pub fn marks_lines(&self) -> bool {
        self.is_front_end() && self.has("-E") && !self.has("-P") && !self.has("-dM")
    }

    pub fn file_type(&self) -> FileType {
        if self.has(OBJECT_ACTION) { FileType::Object } else { FileType::Assembly }
    }

    pub fn input(&self) -> &Path {
        self.arguments.last().map_or(Path::new(""), Path::new)
    }

    pub fn output(&self) -> &Path {
        Path::new(self.value("-o").unwrap_or_default())
    }

    /// The same job, but with an `action` that writes IR to `path` instead of generating code.
    pub fn stopping_at_ir(&self, action: &str, path: &Path) -> Self {
        let mut arguments = Vec::new();
        for (flag, value) in self.flags() {
            match flag.to_str() {
                Some(OBJECT_ACTION | TEXT_ACTION) => arguments.push(action.into()),
                Some("-o") => arguments.extend([flag.into(), path.into()]),
                // clang passes these on from `-Wa,`, but its front end does not know them.
                Some(
                    "-defsym" | "--defsym" | "-nocompress-debug-sections" | "--nocompress-debug-sections",
                ) => {}
                _ => arguments.extend([flag].into_iter().chain(value).map(OsString::from)),
            }
        }
        Self { program: self.program.clone(), arguments }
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
