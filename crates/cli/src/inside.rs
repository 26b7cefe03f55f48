//! The flags that look inside a translation, and the log that they write to.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser};
use subzero_codegen::inspect::{self, Stage, Statistics};
use subzero_codegen::{Error, Options};

use crate::files;
use crate::report::{self, Failure};

/// The words that `pnacl-sz` took for `-verbose`, and the stages that show the same.
const OLD_WORDS: &[(&[&str], &[Stage])] = &[
    (&["most", "inst"], Stage::ALL),
    (&["addropt", "fold", "loop", "pred", "rmw", "succ"], &[Stage::Select]),
    (&["live", "orig", "regalloc", "registers"], &[Stage::Allocate]),
    (&["frame"], &[Stage::Emit]),
    (&["none", "cpool", "del", "global_init", "instnum", "mem", "random", "status", "time"], &[]),
];
const ALL: &str = "all";
const EVERY_FUNCTION: [&str; 2] = ["*", ":"];

#[derive(Debug, Args)]
#[command(next_help_heading = "Looking inside")]
pub struct Inside {
    /// Write an HTML page on this function, in place of the object
    #[arg(long, value_name = "FUNCTION")]
    pub explain: Option<String>,

    /// Print the functions after these stages, or after all
    #[arg(long, value_name = "STAGES", value_delimiter = ',', value_parser = verbose_words())]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = ALL, hide_possible_values = true)]
    verbose: Vec<String>,

    /// Print only these functions; implies --verbose
    #[arg(long, value_name = "LIST", value_delimiter = ',', hide = true)]
    verbose_focus: Vec<String>,

    /// Print the spills, reloads, moves and frame bytes of each function
    #[arg(long)]
    szstats: bool,

    /// Print the time of each function, the slowest first
    #[arg(long, hide = true)]
    timing_funcs: bool,

    /// Print the time of each stage in these functions
    #[arg(long, value_name = "LIST", value_delimiter = ',', hide = true)]
    timing_focus: Vec<String>,

    /// Add the IR and the allocator's moves to assembly text, as comments
    #[arg(long, hide = true)]
    pub asm_verbose: bool,

    /// Print to this file; `-` is standard output [default: standard error]
    #[arg(long, value_name = "FILE", hide = true)]
    log: Option<PathBuf>,
}

fn verbose_words() -> PossibleValuesParser {
    let own = Stage::ALL.iter().map(|stage| stage.name()).chain([ALL]).map(PossibleValue::new);
    let old = OLD_WORDS.iter().flat_map(|old| old.0).map(|word| PossibleValue::new(word).hide(true));
    PossibleValuesParser::new(own.chain(old))
}

impl Inside {
    /// Starts the log, which must be neither the `input` nor the `output`.
    pub fn open_log(&self, input: &Path, output: &Path) -> Result<Log, Failure> {
        let Some(path) = self.log.clone() else {
            return Ok(Log { path: "standard error".into(), sink: Box::new(io::stderr()), error: None });
        };
        let is_stream = files::is_standard_stream(&path);
        let is_output = files::are_same_output(output, &path) || (output == path && !path.exists());
        if files::is_input(input, &path) || (is_output && !is_stream) {
            return Err(Failure::new(format!(
                "{} is the input or the output; name another log",
                path.display()
            )));
        }
        let file = if is_stream { files::as_file(io::stdout()) } else { File::create(&path) };
        let file = file.map_err(|error| files::cannot_write(&path, &error))?;
        Ok(Log { path, sink: Box::new(file), error: None })
    }

    /// Prints what was asked for. Each report is a translation of its own, so none disturbs a measurement.
    pub fn report(&self, input: &[u8], options: &Options, log: &mut Log) -> Result<(), Error> {
        let focus = focus(&self.verbose_focus);
        let stages =
            if self.verbose.is_empty() && focus.is_some() { Stage::ALL.to_vec() } else { self.stages() };
        if !stages.is_empty() {
            inspect::stages(input, options, &focus.unwrap_or_default(), &stages, |text| log.print(text))?;
        }
        if self.szstats {
            log.print(&statistics_table(inspect::statistics(input, options)?));
        }
        if self.timing_funcs {
            let functions = inspect::timings(input, options, &[])?.into_iter();
            log.print(&report::function_timings(
                functions.map(|(name, stages)| (name, report::sum(&stages))).collect(),
            ));
        }
        if let Some(focus) = self::focus(&self.timing_focus) {
            for (name, stages) in inspect::timings(input, options, &focus)? {
                log.print(&format!("=== {name}\n{}\n", report::stage_timings(&stages, "all stages")));
            }
        }
        Ok(())
    }

    fn stages(&self) -> Vec<Stage> {
        let shows = |word: &str, stage: &Stage| {
            [ALL, stage.name()].contains(&word)
                || OLD_WORDS.iter().any(|(words, stages)| words.contains(&word) && stages.contains(stage))
        };
        Stage::ALL
            .iter()
            .filter(|stage| self.verbose.iter().any(|word| shows(word, stage)))
            .copied()
            .collect()
    }
}

/// The functions that a flag names, if it was given. No name at all stands for every function.
fn focus(list: &[String]) -> Option<Vec<&str>> {
    let names: Vec<_> = list.iter().map(String::as_str).filter(|name| !name.is_empty()).collect();
    let is_all = names.iter().any(|name| EVERY_FUNCTION.contains(name));
    (!names.is_empty()).then(|| if is_all { Vec::new() } else { names })
}

fn statistics_table(functions: Vec<(String, Statistics)>) -> String {
    type Column = (&'static str, fn(&Statistics) -> u64);
    const COLUMNS: [Column; 8] = [
        ("bytes", |counts| counts.code_bytes),
        ("insts", |counts| counts.instructions),
        ("spills", |counts| counts.spills),
        ("reloads", |counts| counts.reloads),
        ("moves", |counts| counts.moves),
        ("on-edges", |counts| counts.on_edges),
        ("in-place", |counts| counts.stack_operands),
        ("frame", |counts| counts.frame_bytes),
    ];
    let mut total = Statistics::default();
    functions.iter().for_each(|function| total += function.1);
    let mut table = COLUMNS.map(|(title, _)| format!("{title:>8} ")).concat() + " function\n";
    for (name, counts) in functions.into_iter().chain([("(total)".into(), total)]) {
        table +=
            &format!("{} {name}\n", COLUMNS.map(|(_, count)| format!("{:>8} ", count(&counts))).concat());
    }
    table
}

/// Where reports go. After a write has failed, it drops the rest.
pub struct Log {
    path: PathBuf,
    sink: Box<dyn Write>,
    error: Option<io::Error>,
}

impl Log {
    pub fn print(&mut self, text: &str) {
        if self.error.is_none() {
            self.error = self.sink.write_all(text.as_bytes()).err();
        }
    }

    /// Fails if something was lost, other than to a reader that had all it wanted.
    pub fn check(&self) -> Result<(), Failure> {
        let lost = self.error.as_ref().filter(|error| error.kind() != ErrorKind::BrokenPipe);
        lost.map_or(Ok(()), |error| Err(files::cannot_write(&self.path, error)))
    }
}
