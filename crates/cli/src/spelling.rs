//! Takes flags as `llc` and `pnacl-sz` spell them, by rewriting the words before clap sees them.
//!
//! Every long flag of a command may have one dash or two. Its value follows `=` or is the next word, whatever that
//! starts with. A switch may be given a truth value after `=`.

use std::ffi::{OsStr, OsString};
use std::io::{self, IsTerminal};

use clap::error::ErrorKind;
use clap::{Arg, Command, Parser};

use crate::files;
use crate::report::Failure;

/// Flags that only tuned the insides of `pnacl-sz` or `llc`. A value can only follow `=`.
const IGNORED_SWITCHES: &[&str] = &[
    "aggressive-lea",
    "allow-externally-defined-symbols",
    "allow-uninitialized-globals",
    "build-on-read",
    "emit-revision",
    "enable-tbaa",
    "fast-isel",
    "fmem-intrin-opt",
    "keep-deleted-insts",
    "lcse",
    "licm",
    "no-hybrid-asm",
    "parse-parallel",
    "regalloc-repeat",
    "split-global-vars",
    "split-local-vars",
    "verbose-llvm-parse-errors",
    "verify-machineinstrs",
];
/// The same, but with a value always.
const IGNORED_SETTINGS: &[&str] =
    &["bitcode-format", "lcse-max-iters", "regalloc", "reorder-functions-window-size", "split-inst"];
/// `-lcse` was no plain switch, so its value may also be the next word.
const LCSE_VALUES: [&str; 3] = ["0", "enabled", "no-ssa"];

/// Switches that can only be off, and why.
const REFUSED_SWITCHES: &[(&str, &str)] = &[
    (
        "nonsfi",
        "Subzero makes no code for Native Client's Non-SFI loader; `subzero link` makes a Linux program",
    ),
    ("fsanitize-address", "Subzero adds no address checks; give -fsanitize=address to clang instead"),
    ("reorder-pooled-constants", "constants are in sections that the linker merges and orders"),
    ("allow-pnacl-reader-error-recovery", "Subzero stops at the first error in its input"),
    ("skip-unimplemented", "Subzero makes no code for a function that it cannot translate whole"),
];

/// Parses `words`, which start with the command's name; or prints the help or what is wrong.
pub fn parse<T: Parser>(words: impl IntoIterator<Item = impl Into<OsString>>) -> Result<T, Failure> {
    let mut command = T::command();
    let mut words = respell(&command, words.into_iter().map(Into::into))
        .map_err(|message| print(&command.error(ErrorKind::InvalidValue, message)))?;
    if words.iter().take_while(|&word| word != "--").any(|word| word == "--help-hidden") {
        command = command.mut_args(|argument| argument.hide(false));
        words.insert(1, "--help".into());
    }
    let parsed =
        command.try_get_matches_from(words).and_then(|mut matches| T::from_arg_matches_mut(&mut matches));
    parsed.map_err(|answer| print(&answer))
}

/// Prints why the command ends here. clap alone would not notice that its help was lost.
fn print(answer: &clap::Error) -> Failure {
    if answer.use_stderr() || io::stdout().is_terminal() {
        // A terminal gets clap's colors.
        let _ = answer.print();
    } else if let Err(failure) = files::print(answer.to_string()) {
        return failure;
    }
    Failure::Reported(answer.exit_code() as u8)
}

/// Parses a truth value, as LLVM's tools do.
pub fn truth(word: &str) -> Result<bool, &'static str> {
    match word {
        "" | "1" | "true" | "True" | "TRUE" => Ok(true),
        "0" | "false" | "False" | "FALSE" => Ok(false),
        _ => Err("it must be 0, 1, false or true"),
    }
}

fn respell(command: &Command, words: impl Iterator<Item = OsString>) -> Result<Vec<OsString>, String> {
    let mut words = words.peekable();
    let mut respelled = Vec::from_iter(words.next());
    while let Some(word) = words.next() {
        if word == "--" {
            respelled.extend([word].into_iter().chain(words));
            break;
        }
        let Some(mut flag) = Flag::of(&word) else {
            respelled.push(word);
            continue;
        };
        if let Some(argument) = command.get_arguments().find(|argument| flag.names(argument)) {
            let own = argument.get_long().map_or(format!("-{}", flag.name), |long| format!("--{long}"));
            if !argument.get_action().takes_values() {
                respelled.retain(|earlier| *earlier != *own);
                respelled.extend(flag.is_on()?.then(|| own.into()));
                continue;
            }
            let needs_value = flag.value.is_none() && !argument.is_require_equals_set();
            let next =
                words.next_if(|next| needs_value || (flag.value.is_none() && lists_values(argument, next)));
            flag.value = flag.value.or(next.as_deref());
            respelled.push(flag.spelled(own));
        } else if IGNORED_SWITCHES.contains(&flag.name) {
            let lacks_value = flag.name == "lcse" && flag.value.is_none();
            words.next_if(|next| lacks_value && LCSE_VALUES.iter().any(|value| next == value));
        } else if IGNORED_SETTINGS.contains(&flag.name) {
            if flag.value.is_none() && words.next().is_none() {
                return Err(format!("-{} needs a value", flag.name));
            }
        } else if let Some((name, reason)) = REFUSED_SWITCHES.iter().find(|refused| refused.0 == flag.name) {
            if flag.is_on()? {
                return Err(format!("-{name} is not supported: {reason}"));
            }
        } else {
            let dashes = if flag.is_short(command) { "-" } else { "--" };
            respelled.push(flag.spelled(format!("{dashes}{}", flag.name)));
        }
    }
    Ok(respelled)
}

/// Whether `word` is a list of the values that `argument` knows, and so no file.
fn lists_values(argument: &Arg, word: &OsStr) -> bool {
    let known = argument.get_possible_values();
    word.to_string_lossy().split(',').all(|item| known.iter().any(|value| value.matches(item, false)))
}

/// A word that starts with one or two dashes.
struct Flag<'a> {
    name: &'a str,
    value: Option<&'a OsStr>,
}

impl<'a> Flag<'a> {
    fn of(word: &'a OsStr) -> Option<Self> {
        let rest = word.as_encoded_bytes().strip_prefix(b"-")?;
        let mut parts = rest.strip_prefix(b"-").unwrap_or(rest).splitn(2, |&byte| byte == b'=');
        let name = str::from_utf8(parts.next()?).ok().filter(|name| !name.is_empty())?;
        Some(Self { name, value: parts.next().map(crate::system::word) })
    }

    fn names(&self, argument: &Arg) -> bool {
        argument.get_long() == Some(self.name)
            || argument.get_short().is_some_and(|short| self.name.chars().eq([short]))
            || argument.get_all_aliases().is_some_and(|aliases| aliases.contains(&self.name))
    }

    /// Whether it is one letter, or one with a value attached, as in `-O2`. An unknown `-optimize-regalloc` must
    /// not become the name of the output.
    fn is_short(&self, command: &Command) -> bool {
        let is_phrase = self.name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
        let mut letters = command.get_arguments().filter_map(Arg::get_short);
        self.name.len() == 1 || (!is_phrase && letters.any(|letter| self.name.starts_with(letter)))
    }

    fn is_on(&self) -> Result<bool, String> {
        let value = self.value.unwrap_or_default().to_string_lossy();
        truth(&value).map_err(|reason| format!("invalid value '{value}' for '-{}': {reason}", self.name))
    }

    fn spelled(&self, name: String) -> OsString {
        let mut word = OsString::from(name);
        word.extend(self.value.into_iter().flat_map(|value| [OsStr::new("="), value]));
        word
    }
}
