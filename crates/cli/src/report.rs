//! What the commands say on standard error.

use std::io::{self, IsTerminal, Write};
use std::ops::Range;
use std::process::ExitCode;
use std::time::Duration;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use subzero_codegen::Error;

/// Why a command ends without success.
#[derive(Debug)]
pub enum Failure {
    Message {
        text: String,
        excerpt: Option<Excerpt>,
    },
    /// The command ends with this status, and it or another program has said why.
    Reported(u8),
}

/// A line of the input, with the part at fault.
#[derive(Debug)]
pub struct Excerpt {
    path: String,
    line_number: usize,
    line: String,
    marked: Range<usize>,
}

impl Failure {
    pub fn new(text: impl Into<String>) -> Self {
        Self::Message { text: text.into(), excerpt: None }
    }

    /// The failed translation of `input`, which the user knows as `name`.
    pub fn translating(name: &str, input: &[u8], error: &Error) -> Self {
        match error.span() {
            Some(span) => {
                Self::Message { text: error.to_string(), excerpt: Some(Excerpt::new(name, input, span)) }
            }
            None => Self::new(format!("{name}: {error}")),
        }
    }
}

impl Excerpt {
    /// The first line of `span`. The input need not be UTF-8.
    fn new(path: &str, input: &[u8], span: Range<usize>) -> Self {
        let (before, rest) = input.split_at(span.start.min(input.trim_ascii_end().len()));
        let is_newline = |byte: &u8| *byte == b'\n';
        let start = before.rsplit(is_newline).next().unwrap_or_default();
        let rest = rest.split(is_newline).next().unwrap_or_default().trim_ascii_end();
        let (marked, end) = rest.split_at(span.len().min(rest.len()));
        let [start, marked, end] = [start, marked, end].map(String::from_utf8_lossy);
        Self {
            path: path.to_owned(),
            line_number: 1 + before.iter().filter(|byte| is_newline(byte)).count(),
            line: format!("{start}{marked}{end}"),
            marked: start.len()..start.len() + marked.len(),
        }
    }
}

/// Prints the failure, if any, in the name of `program`.
pub fn exit_code(program: &str, result: Result<(), Failure>) -> ExitCode {
    let (text, excerpt) = match result {
        Ok(()) => return ExitCode::SUCCESS,
        Err(Failure::Reported(status)) => return status.into(),
        Err(Failure::Message { text, excerpt }) => (text, excerpt),
    };
    let mut group = Group::with_title(Level::ERROR.primary_title(&text));
    if let Some(Excerpt { path, line_number, line, marked }) = &excerpt {
        let snippet = Snippet::source(line).path(path).line_start(*line_number);
        group = group.element(snippet.annotation(AnnotationKind::Primary.span(marked.clone())));
    }
    show(program, group);
    ExitCode::FAILURE
}

/// Prints a warning, or an error after which the command goes on.
pub fn diagnose(program: &str, level: Level, text: &str) {
    show(program, Group::with_title(level.primary_title(text)));
}

fn show(program: &str, group: Group) {
    let in_color = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    let renderer = if in_color { Renderer::styled() } else { Renderer::plain() };
    say(format!("{program}: {}\n", renderer.render(&[group])));
}

/// A table of stages, and the time on the clock for all of them.
pub fn timings<'a>(stages: impl Iterator<Item = (&'a str, Duration)>, elapsed: Duration) -> String {
    let table = stage_timings(&stages.collect::<Vec<_>>(), "all threads");
    format!("{table}{:<20}{}\n", "elapsed", milliseconds(elapsed))
}

/// A table of stages, and their sum under the name `total`.
pub fn stage_timings(stages: &[(&str, Duration)], total: &str) -> String {
    let sum = sum(stages);
    let rows = stages.iter().copied().chain([(total, sum)]);
    rows.map(|(stage, time)| format!("{stage:<20}{}\n", share(time, sum))).collect()
}

pub fn sum<T>(times: &[(T, Duration)]) -> Duration {
    times.iter().map(|entry| entry.1).sum()
}

/// A table of functions, the slowest first.
pub fn function_timings(mut functions: Vec<(String, Duration)>) -> String {
    functions.sort_by_key(|function| std::cmp::Reverse(function.1));
    let sum = sum(&functions);
    let table: String =
        functions.iter().map(|(name, time)| format!("{}  {name}\n", share(*time, sum))).collect();
    format!("{table}{}{:10}(total)\n", milliseconds(sum), "")
}

fn milliseconds(time: Duration) -> String {
    format!("{:>10.3} ms", time.as_secs_f64() * 1000.0)
}

fn share(time: Duration, sum: Duration) -> String {
    format!("{}{:>7.1}%", milliseconds(time), 100.0 * time.div_duration_f64(sum))
}

pub fn say(text: impl AsRef<[u8]>) {
    // If standard error is gone, there is nowhere left to complain.
    let _ = io::stderr().write_all(text.as_ref());
}
