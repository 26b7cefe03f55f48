//! The translation of a module's functions: workers read and translate them in batches, and a writer takes the
//! batches in the order of the input.

use std::ops::{ControlFlow, Range};

use super::function::{Translated, Translator};
use super::options::{Options, Progress};
use super::pool::{Pool, Workspace};
use super::{systems, threads};
use crate::input::{Bodies, BodyReader};
use crate::ir::Module;
use crate::machine::{FileType, Platform, Unfinished};
use crate::output::{self, Interruption, Output, Writer, assembler};
use crate::passes::legalize;
use crate::support::{Error, Remarks, Result, StackUsage, Timer, error};
use crate::targets::TargetInfo;

/// A batch ends once its bodies have this many bytes: enough work to outweigh taking the lock.
const BATCH_BYTES: usize = 8 << 10;
/// Each slot of a batch has buffers of its own, so many slots would touch much memory.
const BATCH_FUNCTIONS: usize = 16;

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub module: &'a Module,
    pub bodies: &'a dyn Bodies,
    pub target: &'static TargetInfo,
    pub platform: &'a Platform,
    pub options: &'a Options,
    pub pool: Option<&'a Pool>,
}

/// The translations of a run of functions.
#[derive(Default)]
struct Batch {
    /// Only the first `done` are valid; the others are kept for their buffers.
    functions: Vec<Translated>,
    done: usize,
    /// Why the function after those that are done failed.
    error: Option<Error>,
    timer: Timer,
}

impl Job<'_> {
    /// Makes the file that the options ask for.
    pub fn output(&self, mut timer: Timer) -> Result<Output> {
        let mut output = match self.write(&mut timer) {
            Ok(output) => output,
            Err(Interruption::Failed(error)) => return Err(error),
            Err(Interruption::NeedsAssembler(reason)) => self.assemble(reason, &mut timer)?,
        };
        output.timings = timer.stages;
        Ok(output)
    }

    fn write(&self, timer: &mut Timer) -> Result<Output, Interruption> {
        // This checks the options, also for a module without functions.
        Translator::new(self.module, self.target, *self.platform, &self.options.settings)?;
        let mut writer = output::writer(
            self.module,
            self.target.architecture,
            *self.platform,
            &self.options.settings,
            self.bodies.nodes(self.module),
        )?;
        timer.lap("plan output");
        let mut remarks = Remarks::default();
        remarks.warnings.extend(systems::warning(self.module, self.platform.system));
        self.feed(&mut *writer, &mut remarks, timer)?;
        let mut output = writer.finish()?;
        output.remarks = remarks;
        timer.lap("write data");
        Ok(output)
    }

    /// Gives `writer` every function, and the module's assembly.
    fn feed(
        &self,
        writer: &mut dyn Writer,
        remarks: &mut Remarks,
        timer: &mut Timer,
    ) -> Result<(), Interruption> {
        let is_object = self.options.settings.file_type == FileType::Object;
        let has_assembly = is_object && !self.module.assembly.trim_ascii().is_empty();
        if is_object && self.options.settings.always_assemble {
            return Err(Interruption::NeedsAssembler(error!(Options, "a flag asks for it")));
        }
        if has_assembly && self.platform.assembler.built_in.is_none() {
            return Err(Interruption::NeedsAssembler(error!(
                Unsupported,
                "module-level assembly on this target"
            )));
        }
        let (batches, total_bytes) = self.batches();
        let (mut outcome, mut unfinished, mut excess_growth) = (Ok(()), Vec::new(), 0);
        let commit = |number: usize, batch: &mut Batch| {
            for (index, done) in batches[number].clone().zip(&mut batch.functions[..batch.done]) {
                remarks.warnings.append(&mut done.warnings);
                remarks
                    .stack_usage
                    .extend(self.options.settings.stack_usage.then(|| self.stack_usage(index, done)));
            }
            outcome =
                self.commit(&mut *writer, batches[number].start, batch, &mut unfinished, &mut excess_growth);
            timer.absorb(&mut batch.timer);
            if let Some(Progress(report)) = &self.options.progress {
                report(batches[number].end, self.module.functions.len());
            }
            if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        threads::run(batches.len(), self.options.workers(batches.len(), total_bytes), commit, |queue| {
            let mut worker = Worker::new(self);
            queue.serve(|number, batch| match &mut worker {
                Ok(worker) => worker.fill(batches[number].clone(), batch),
                Err(error) => (batch.done, batch.error) = (0, Some(error.clone())),
            });
            // One that has failed may be in any state, and does not come back.
            if let (Some(pool), Ok(Worker { workspace, has_failed: false, .. })) = (self.pool, worker) {
                pool.keep(workspace, total_bytes);
            }
        });
        outcome?;

        timer.start(self.options.timing);
        if has_assembly || !unfinished.is_empty() {
            writer.assembly(unfinished, &mut remarks.warnings)?;
            timer.lap("assemble");
        }
        Ok(())
    }

    fn stack_usage(&self, index: usize, done: &Translated) -> StackUsage {
        let (Module { source_name, functions, .. }, place) = (self.module, done.declaration.as_ref());
        StackUsage {
            function: String::from_utf8_lossy(self.module.name(functions[index].symbol)).into(),
            file: place.map_or_else(|| String::from_utf8_lossy(source_name).into(), |place| place.0.clone()),
            line: place.map(|place| place.1),
            bytes: done.code.frame_bytes,
            is_dynamic: done.code.has_dynamic_frame,
        }
    }

    /// Has the GNU assembler make the object from text, for `reason`.
    fn assemble(&self, reason: Error, timer: &mut Timer) -> Result<Output> {
        let settings = &self.options.settings;
        if !settings.may_run_assembler && !settings.always_assemble {
            return Err(assembler::not_allowed(reason));
        }
        let options = self.options.clone().file_type(FileType::Assembly);
        timer.start(options.timing);
        let text = Job { options: &options, ..*self }.write(timer).map_err(Interruption::into_error)?;
        let mut object = assembler::assemble(self.platform.assembler, settings, text)
            .map_err(|error| assembler::with_reason(error, &reason))?;
        if settings.separates_split_dwarf {
            output::copy_split_sections(&mut object, self.target.architecture, *self.platform, settings)?;
        }
        timer.lap("run assembler");
        Ok(object)
    }

    /// Divides the functions into batches, and sums the sizes of their bodies.
    fn batches(&self) -> (Vec<Range<usize>>, usize) {
        let count = self.module.functions.len();
        let mut batches = Vec::new();
        let (mut start, mut bytes, mut total_bytes) = (0, 0, 0);
        for end in 1..=count {
            bytes += self.bodies.size(end - 1);
            if bytes >= BATCH_BYTES || end - start == BATCH_FUNCTIONS || end == count {
                batches.push(start..end);
                total_bytes += bytes;
                (start, bytes) = (end, 0);
            }
        }
        (batches, total_bytes)
    }

    fn commit(
        &self,
        writer: &mut dyn Writer,
        first: usize,
        batch: &mut Batch,
        unfinished: &mut Vec<(usize, Box<Unfinished>)>,
        excess_growth: &mut usize,
    ) -> Result<(), Interruption> {
        let failed = |index: usize, error: Error| {
            Interruption::Failed(error.in_function(self.module.name(self.module.functions[index].symbol)))
        };
        batch.timer.start(self.options.timing);
        for (index, done) in (first..).zip(&mut batch.functions[..batch.done]) {
            *excess_growth += done.excess_growth;
            legalize::check_growth(*excess_growth).map_err(|error| failed(index, error))?;
            if let Some(function) = done.unfinished.take() {
                unfinished.push((index, function));
                continue;
            }
            if done.code.needs_assembler && self.options.settings.file_type == FileType::Object {
                let reason = error!(Unsupported, "inline assembly on this target");
                return Err(Interruption::NeedsAssembler(failed(index, reason).into_error()));
            }
            writer.function(index, &done.code).map_err(|error| failed(index, error))?;
        }
        batch.timer.lap("write code");
        batch.error.take().map_or(Ok(()), |error| Err(failed(first + batch.done, error)))
    }
}

#[cfg(feature = "jit")]
impl<'a> Job<'a> {
    /// The sections and symbols of the object, for linking in memory.
    pub fn unlinked(
        &self,
        writes_dwarf: bool,
        remarks: &mut Remarks,
    ) -> Result<(output::catalog::Catalog<'a>, output::LineLog)> {
        let Self { module, target, platform, options, .. } = *self;
        let catalog =
            output::catalog::Catalog::new(module, target.architecture, *platform, &options.settings)?;
        output::unlinked(catalog, self.bodies.nodes(module), writes_dwarf, |writer| {
            self.feed(writer, remarks, &mut Timer::default()).map_err(|interruption| match interruption {
                Interruption::Failed(error) => error,
                Interruption::NeedsAssembler(reason) => {
                    reason.with_note(format_args!("the JIT cannot give a whole module to the GNU assembler"))
                }
            })
        })
    }
}

/// All that one thread changes while it translates.
pub struct Worker<'a> {
    job: Job<'a>,
    reader: Box<dyn BodyReader + 'a>,
    workspace: Box<Workspace>,
    has_failed: bool,
}

impl<'a> Worker<'a> {
    pub fn new(&job: &Job<'a>) -> Result<Self> {
        let workspace = job.pool.and_then(|pool| pool.take(&job)).map_or_else(|| Workspace::new(&job), Ok)?;
        Ok(Self { job, reader: job.bodies.reader(job.module), workspace, has_failed: false })
    }

    fn fill(&mut self, functions: Range<usize>, batch: &mut Batch) {
        batch.functions.resize_with(batch.functions.len().max(functions.len()), Translated::default);
        batch.done = 0;
        let mut excess_growth = 0;
        batch.timer.start(self.job.options.timing);
        for (index, out) in functions.zip(&mut batch.functions) {
            if let Err(error) = self.translate(index, out, &mut batch.timer) {
                (batch.error, self.has_failed) = (Some(self.locate(error)), true);
                return;
            }
            batch.done += 1;
            // The rest of the batch would be work for nothing, as this is where committing it fails.
            excess_growth += out.excess_growth;
            if legalize::check_growth(excess_growth).is_err() {
                return;
            }
        }
    }

    /// Adds the place in the input to an error of the last translation.
    pub fn locate(&self, error: Error) -> Error {
        self.reader.locate(error)
    }

    pub fn translate(&mut self, index: usize, out: &mut Translated, timer: &mut Timer) -> Result<()> {
        let (Job { module, bodies, options, .. }, Workspace { translator, function, .. }) =
            (self.job, &mut *self.workspace);
        if options.settings.observer.is_some() {
            translator.show_input(module, &options.settings, &mut *self.reader, index, function)?;
        }
        self.reader.read(index, function)?;
        timer.lap("read bodies");
        let excess = legalize::excess_of_constants(function, bodies.size(index));
        translator.translate(module, &options.settings, function, out, timer)?;
        out.excess_growth += excess;
        Ok(())
    }
}
