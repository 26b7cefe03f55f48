//! `subzero INPUT`: translates one file.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::time::Instant;

use annotate_snippets::Level;

use crate::arguments::{Filetype, Translation};
use crate::report::{self, Failure};
use crate::{files, progress};

pub fn run(arguments: &Translation) -> Result<(), Failure> {
    let started = Instant::now();
    let destination = destination(arguments)?;
    let input = files::read(&arguments.input)?;
    let reading = started.elapsed();

    let name = files::name(&arguments.input);
    let failed = |error| Failure::translating(&name, &input, &error);
    let options = arguments.options();
    let mut log = arguments.inside.open_log(&arguments.input, &destination)?;
    arguments.inside.report(&input, &options, &mut log).map_err(failed)?;
    log.check()?;

    let resumed = Instant::now();
    let output = match &arguments.inside.explain {
        Some(function) => subzero_codegen::inspect::explain(&input, &options, function),
        None => progress::translate(&input, options),
    };
    let output = output.map_err(failed)?;

    // Checked only now, so that an object given as input is first reported as what it is.
    files::protect_input(&arguments.input, &destination)?;
    for warning in output.warnings() {
        report::diagnose("subzero", Level::WARNING, &format!("{name}: {warning}"));
    }
    let translated = Instant::now();
    if arguments.filetype() != Filetype::Null {
        if let Some((path, split)) = arguments.split_dwarf_output.as_ref().zip(output.split_dwarf()) {
            files::protect_input(&arguments.input, path)?;
            files::write(path, split)?;
        }
        files::write(&destination, &output)?;
    }
    if arguments.timing {
        let stages = [("read file", reading)].into_iter().chain(output.timings());
        let stages = stages.chain([("write file", translated.elapsed())]);
        log.print(&report::timings(stages, reading + resumed.elapsed()));
    }
    // The process is about to end, which frees memory faster.
    std::mem::forget((input, output));
    log.check()
}

fn destination(arguments: &Translation) -> Result<PathBuf, Failure> {
    let (Translation { input, output, .. }, filetype) = (arguments, arguments.filetype());
    let path = match output {
        Some(path) => path.clone(),
        None if files::is_standard_stream(input) => input.clone(),
        None if arguments.inside.explain.is_some() => input.with_extension("html"),
        None => input.with_extension(if filetype == Filetype::Obj { "o" } else { "s" }),
    };
    let is_object = filetype == Filetype::Obj && arguments.inside.explain.is_none();
    if files::is_standard_stream(&path) && is_object && io::stdout().is_terminal() {
        return Err(Failure::new("an object is no text for a terminal; use -o FILE or --filetype asm"));
    }
    Ok(path)
}
