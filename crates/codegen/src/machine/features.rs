//! Target features and processors: the rows of each target's table, and the walk that gives a function its set.
//!
//! A feature has a bit if the target depends on it, or if turning it off must turn off one that has. As in LLVM,
//! `+name` also turns on all that it implies, and `-name` also turns off all that implies it.

use crate::ir::Cpu;
use crate::machine::Settings;
use crate::support::{Result, bail};

/// What becomes of a feature. The text is for the documentation.
#[derive(Clone, Copy)]
#[allow(dead_code, reason = "only the test that writes the manual reads every text")]
pub enum Verdict {
    /// The code follows it, on or off.
    Honoured(&'static str),
    /// The code is right with it and without.
    Harmless(&'static str),
    /// It is an error where it is on.
    Refused(&'static str),
    /// It is an error where it is off.
    Required(&'static str),
}

pub const ADDS_INSTRUCTIONS: Verdict =
    Verdict::Harmless("adds instructions or registers that the code need not use");
pub const TUNES: Verdict = Verdict::Harmless("only tunes for speed");

/// Features that fare alike.
pub struct Row {
    /// Separated by spaces.
    pub names: &'static str,
    /// No bit, one that the names share, or one for each name in rising order.
    pub bits: u64,
    pub implies: u64,
    pub verdict: Verdict,
}

/// Makes [`Row`]s whose bits are constants of the flag set `$set`.
macro_rules! rows {
    ($set:ident: $($names:literal $(is $bits:ident)? $(implies [$($implied:ident)+])? => $verdict:expr,)*) => {
        &[$($crate::machine::features::Row {
            names: $names,
            bits: 0 $(| $set::$bits.0)?,
            implies: 0 $($(| $set::$implied.0)+)?,
            verdict: $verdict,
        },)*]
    };
}

/// Makes [`Table::processors`].
macro_rules! processors {
    ($set:ident: $($names:literal => [$($feature:ident)*],)*) => { &[$(($names, 0 $(| $set::$feature.0)*),)*] };
}
pub(crate) use {processors, rows};

pub struct Table {
    pub rows: &'static [Row],
    /// Names, separated by spaces, with the features that they have.
    pub processors: &'static [(&'static str, u64)],
    /// The features of the running processor beyond the baseline, if it is of this target.
    pub of_host: fn() -> Vec<&'static str>,
}

/// The features that a function has before its own list and the options change them.
#[derive(Clone, Copy)]
pub struct Start {
    /// Those of a processor that has no row, or no name.
    pub baseline: u64,
    /// Those that the triple adds to any processor.
    pub floor: u64,
}

/// The processor that runs this program.
const NATIVE: &str = "native";
/// Names that are valid without a row.
const UNSPECIFIC: [&str; 3] = ["", "generic", NATIVE];

fn position(names: &str, name: &str) -> Option<usize> {
    names.as_bytes().split(|&byte| byte == b' ').position(|known| known == name.as_bytes())
}

/// The names in a list, and whether each is turned on.
fn changes<'a>(words: impl Iterator<Item = &'a str>) -> impl Iterator<Item = (&'a str, bool)> {
    words
        .filter(|word| !word.is_empty())
        .map(|word| (word.trim_start_matches(['+', '-']), !word.starts_with('-')))
}

impl Row {
    /// The bit of the name at `position`.
    fn bit(&self, position: usize) -> u64 {
        let skipped = if self.bits.is_power_of_two() { 0 } else { position };
        let rest = (0..skipped).fold(self.bits, |bits, _| bits & bits.wrapping_sub(1));
        rest & rest.wrapping_neg()
    }

    /// The first name that has one of `bits`.
    fn name_of(&self, bits: u64) -> Option<&'static str> {
        self.names.split(' ').enumerate().find(|&(at, _)| self.bit(at) & bits != 0).map(|(_, name)| name)
    }
}

impl Table {
    /// `bits`, and whatever `step` adds to them for any row, until there is no more.
    fn closure(&self, mut bits: u64, step: impl Fn(&Row, u64) -> u64) -> u64 {
        loop {
            let grown = self.rows.iter().fold(bits, |bits, row| bits | step(row, bits));
            if std::mem::replace(&mut bits, grown) == grown {
                return bits;
            }
        }
    }

    fn with_implied(&self, bits: u64) -> u64 {
        self.closure(bits, |row, bits| if row.bits & bits != 0 { row.implies } else { 0 })
    }

    fn change(&self, set: u64, (name, on): (&str, bool)) -> u64 {
        // Most names change nothing, like those that LLVM does not know, so their long rows are not searched.
        let mut rows = self.rows.iter().filter(|row| row.bits | row.implies != 0);
        match rows.find_map(|row| Some((row, row.bit(position(row.names, name)?)))) {
            Some((row, bit)) if on => set | self.with_implied(bit | row.implies),
            Some((_, bit)) => {
                set & !self.closure(bit, |row, bits| if row.implies & bits != 0 { row.bits } else { 0 })
            }
            None => set,
        }
    }

    /// `set`, with these features and all that imply them turned off.
    pub fn without(&self, set: u64, names: &[&str]) -> u64 {
        names.iter().fold(set, |set, name| self.change(set, (name, false)))
    }

    fn processor(&self, name: &str) -> Option<u64> {
        self.processors.iter().find(|(names, _)| position(names, name).is_some()).map(|row| row.1)
    }

    fn knows_processor(&self, name: &str) -> bool {
        UNSPECIFIC.contains(&name) || self.processor(name).is_some()
    }

    fn unknown_processor(&self, name: &str) -> String {
        let mut known: Vec<_> = self.processors.iter().flat_map(|(names, _)| names.split(' ')).collect();
        known.sort_unstable();
        format!("unknown processor `{name}`; the processors are {}", known.join(", "))
    }

    /// Fails if the options name a processor or a feature that LLVM does not have for this target.
    pub fn check_names(&self, settings: &Settings) -> Result<()> {
        if let Some(name) = settings.cpu.as_deref().filter(|name| !self.knows_processor(name)) {
            bail!(Options, "{}", self.unknown_processor(name));
        }
        for (name, _) in changes(settings.mattr.iter().map(String::as_str)) {
            if self.rows.iter().all(|row| position(row.names, name).is_none()) {
                let honoured = self.rows.iter().filter(|row| matches!(row.verdict, Verdict::Honoured(_)));
                let names: Vec<_> = honoured.flat_map(|row| row.names.split(' ')).collect();
                let hint = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
                bail!(
                    Options,
                    "unknown feature `{name}`; of those that LLVM has, these change the code: {hint}"
                );
            }
        }
        Ok(())
    }

    /// The features of a function's processor, as its own list and then the options change them.
    pub fn walk(&self, cpu: &Cpu, settings: &Settings, start: Start) -> u64 {
        let name = cpu.name_or(settings.cpu.as_deref());
        let detected = if name == NATIVE { (self.of_host)() } else { Vec::new() };
        let words = detected.into_iter().chain(cpu.features.split(','));
        let start = self.with_implied(self.processor(name).unwrap_or(start.baseline) | start.floor);
        changes(words.chain(settings.mattr.iter().map(String::as_str)))
            .fold(start, |set, change| self.change(set, change))
    }

    /// As [`Self::walk`], unless the set asks for code that the target does not make.
    pub fn checked(&self, cpu: &Cpu, settings: &Settings, start: Start) -> Result<u64> {
        // The processor of a newer LLVM needs no row where its features are spelled out.
        if cpu.features.is_empty() && !self.knows_processor(&cpu.name) {
            bail!(Unsupported, "{}", self.unknown_processor(&cpu.name));
        }
        let set = self.walk(cpu, settings, start);
        for row in self.rows {
            let (faults, lack, text) = match row.verdict {
                Verdict::Refused(text) => (row.bits & set, "", text),
                Verdict::Required(text) => (row.bits & !set, "code without ", text),
                _ => continue,
            };
            if faults != 0 {
                let (name, processor) =
                    (row.name_of(faults).unwrap_or_default(), cpu.name_or(settings.cpu.as_deref()));
                let on = if processor.is_empty() {
                    String::new()
                } else {
                    format!(", on the processor `{processor}`")
                };
                bail!(Unsupported, "{lack}the target feature `{name}` ({text}){on}");
            }
        }
        Ok(set)
    }

    /// The features and then the processors, as two tables in Markdown.
    #[cfg(test)]
    pub fn documentation(&self) -> String {
        use std::fmt::Write;
        let code = |names: &str| format!("`{}`", names.replace(' ', "` `"));
        let listed = |bits: u64| {
            let names = self.rows.iter().filter_map(|row| row.name_of(bits));
            names.map(code).collect::<Vec<_>>().join(" ")
        };
        let mut text = String::from("| Features | Imply | Treatment |\n|---|---|---|\n");
        for row in self.rows {
            let (word, reason) = match row.verdict {
                Verdict::Honoured(text) => ("honoured", text),
                Verdict::Harmless(text) => ("harmless", text),
                Verdict::Refused(text) => ("refused if on", text),
                Verdict::Required(text) => ("refused if off", text),
            };
            _ = writeln!(text, "| {} | {} | {word}: {reason} |", code(row.names), listed(row.implies));
        }
        text += "\n| Processors | Have |\n|---|---|\n";
        for &(names, features) in self.processors {
            _ = writeln!(text, "| {} | {} |", code(names), listed(features));
        }
        text
    }
}
