//! The translation of a module: its header is read once, workers read and translate batches of functions, and
//! a writer takes the batches in the order of the input. [`function`] has the stages of one function.

mod function;
mod threads;
mod timing;

use std::num::NonZero;
use std::ops::{ControlFlow, Range};

pub(crate) use function::{Backend, Generator, Translator};
pub(crate) use timing::Timer;

use crate::code::Code;
use crate::emit::Unfinished;
use crate::error::{Error, Result};
use crate::ir::{Function, Module, ModuleFlags};
use crate::options::{FileType, Options, Progress};
use crate::output::{self, Output, Writer, assembler};
use crate::read::{self, Bodies, BodyReader};
use crate::remarks::Remarks;
use crate::target::TargetInfo;
use crate::{inline_asm, legalize, revise, targets};

/// A batch ends once its bodies have this many bytes: enough work to outweigh taking the lock.
const BATCH_BYTES: usize = 8 << 10;
/// Each slot of a batch has buffers of its own, so many slots would touch much memory.
const BATCH_FUNCTIONS: usize = 16;
/// With less than this to do, a worker costs more to start than it saves.
const BYTES_PER_WORKER: usize = 32 << 10;

/// Translates LLVM IR, as bitcode or text, to an object file or assembly text.
///
/// The output depends only on `input` and `options`. If several functions are at fault, the error is that of
/// the first.
pub fn translate(input: &[u8], options: &Options) -> Result<Output, Error> {
    let mut timer = Timer::default();
    timer.start(options.timing);
    with_job(input, options, |job| {
        timer.lap("read header");
        job.output(timer)
    })
}

/// The names of the functions that `input` defines, in order. Of the options, only the target matters.
pub fn function_names(input: &[u8], options: &Options) -> Result<Vec<String>, Error> {
    with_job(
        input,
        &Options { target: options.target.clone(), ..Options::new() },
        |&Job { module, .. }| {
            let names = module.functions.iter().map(|header| module.name(header.symbol));
            Ok(names.map(|name| String::from_utf8_lossy(name).into()).collect())
        },
    )
}

/// Does all that precedes the translation of the functions, and then `work`.
pub fn with_job<R>(input: &[u8], options: &Options, work: impl FnOnce(&Job) -> Result<R>) -> Result<R> {
    let named = options.target.as_deref().map(targets::find).transpose()?;
    let triple = match (&options.target, named) {
        (Some(triple), Some(target)) if !target.names.contains(&triple.as_str()) => Some(triple.clone()),
        _ => read::triple(input)?,
    };
    let target = match named {
        Some(target) => target,
        None => triple.as_deref().map_or_else(targets::host, targets::find)?,
    };
    let (mut module, bodies) = read::read(input, target.data_layout)?;
    // Only Linux's C libraries keep the stack guard among a thread's data.
    let is_bare = triple.is_some_and(|triple| target.serves(&triple) && !triple.contains("-linux"));
    module.flags |= ModuleFlags::GLOBAL_GUARD.when(is_bare);
    if let Some(cpu) = &options.default_cpu {
        module.default_to(cpu);
    }
    let revised = revise::run(&mut module, &*bodies, options)?;
    work(&Job { module: &module, bodies: revised.as_deref().unwrap_or(&*bodies), target, options })
}

pub struct Job<'a> {
    pub module: &'a Module,
    pub bodies: &'a dyn Bodies,
    pub target: &'static TargetInfo,
    pub options: &'a Options,
}

/// The translations of a run of functions.
#[derive(Default)]
struct Batch {
    /// Only the first `done` are valid; the others are kept for their buffers.
    codes: Vec<Code>,
    done: usize,
    /// Why the function after those that are done failed.
    error: Option<Error>,
    timer: Timer,
}

/// Why the functions were not all written.
enum Interruption {
    Failed(Error),
    NeedsAssembler,
}

impl Job<'_> {
    /// Makes the file that the options ask for.
    pub fn output(&self, mut timer: Timer) -> Result<Output> {
        let mut output = match self.write(&mut timer)? {
            Some(output) => output,
            None => self.assemble(&mut timer)?,
        };
        output.timings = timer.stages;
        Ok(output)
    }

    /// Makes the output, unless it is an object that only the system's assembler can make.
    fn write(&self, timer: &mut Timer) -> Result<Option<Output>> {
        // This checks the options, also for a module without functions.
        Translator::new(self.module, self.target, self.options)?;
        let mut writer = output::writer(self.module, self.target.format, self.options)?;
        timer.lap("plan output");
        let mut remarks = Remarks::default();
        if !self.feed_with_remarks(&mut *writer, &mut remarks, timer)? {
            return Ok(None);
        }
        let mut output = writer.finish()?;
        output.remarks = remarks;
        timer.lap("write data");
        Ok(Some(output))
    }

    /// Gives `writer` every function. Returns false if only the system's assembler can make the object.
    pub fn feed(&self, writer: &mut dyn Writer, timer: &mut Timer) -> Result<bool> {
        self.feed_with_remarks(writer, &mut Remarks::default(), timer)
    }

    fn feed_with_remarks(
        &self,
        writer: &mut dyn Writer,
        remarks: &mut Remarks,
        timer: &mut Timer,
    ) -> Result<bool> {
        let needs_assembler = self.options.always_assemble || !self.module.assembly.trim_ascii().is_empty();
        if self.options.file_type == FileType::Object && needs_assembler {
            return Ok(false);
        }
        let (batches, total_bytes) = self.batches();
        let (mut outcome, mut unfinished, mut excess_growth) = (Ok(()), Vec::new(), 0);
        let commit = |number: usize, batch: &mut Batch| {
            for (index, code) in batches[number].clone().zip(&mut batch.codes[..batch.done]) {
                remarks.add(self.module, self.options, index, code);
            }
            outcome =
                self.commit(&mut *writer, batches[number].start, batch, &mut unfinished, &mut excess_growth);
            timer.absorb(&mut batch.timer);
            if let Some(Progress(report)) = &self.options.progress {
                report(batches[number].end, self.module.functions.len());
            }
            if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        threads::run(batches.len(), self.workers(batches.len(), total_bytes), commit, |queue| {
            let mut worker = Worker::new(self);
            queue.serve(|number, batch| match &mut worker {
                Ok(worker) => worker.fill(batches[number].clone(), batch),
                Err(error) => (batch.done, batch.error) = (0, Some(error.clone())),
            });
        });
        match outcome {
            Ok(()) => {}
            Err(Interruption::Failed(error)) => return Err(error),
            Err(Interruption::NeedsAssembler) => return Ok(false),
        }

        timer.start(self.options.timing);
        if !unfinished.is_empty() {
            self.splice(&mut *writer, unfinished, remarks)?;
            timer.lap("run assembler");
        }
        Ok(true)
    }

    /// Writes the functions that were waiting for the bytes of their inline assembly.
    fn splice(
        &self,
        writer: &mut dyn Writer,
        functions: Vec<(usize, Box<Unfinished>)>,
        remarks: &mut Remarks,
    ) -> Result<()> {
        let texts = functions.iter().flat_map(|(_, function)| function.texts());
        let encodings = inline_asm::splice::assemble(
            &self.target.format.assembler,
            self.options,
            texts,
            &mut remarks.warnings,
        )?;
        let mut code = Code::default();
        functions.into_iter().try_for_each(|(index, function)| {
            function.finish(&encodings, &mut code);
            writer.function(index, &code)
        })
    }

    /// Makes the object by way of text.
    fn assemble(&self, timer: &mut Timer) -> Result<Output> {
        let options = self.options.clone().file_type(FileType::Assembly);
        timer.start(options.timing);
        let text = Job { options: &options, ..*self }.write(timer)?.expect("text needs no assembler");
        let object = assembler::assemble(&self.target.format.assembler, self.options, text)?;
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

    fn workers(&self, batches: usize, total_bytes: usize) -> usize {
        let useful = batches.min(total_bytes / BYTES_PER_WORKER);
        if useful <= 1 {
            return 1;
        }
        let cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
        useful.min(self.options.threads.unwrap_or_else(cores))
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
        for (index, code) in (first..).zip(&mut batch.codes[..batch.done]) {
            *excess_growth += code.excess_growth;
            legalize::check_growth(*excess_growth).map_err(|error| failed(index, error))?;
            if let Some(function) = code.unfinished.take() {
                unfinished.push((index, function));
                continue;
            }
            if code.needs_assembler && self.options.file_type == FileType::Object {
                return Err(Interruption::NeedsAssembler);
            }
            writer.function(index, code).map_err(|error| failed(index, error))?;
        }
        batch.timer.lap("write code");
        batch.error.take().map_or(Ok(()), |error| Err(failed(first + batch.done, error)))
    }
}

/// All that one thread changes while it translates.
pub struct Worker<'a> {
    bodies: &'a dyn Bodies,
    reader: Box<dyn BodyReader + 'a>,
    translator: Translator,
    function: Function,
    module: &'a Module,
    options: &'a Options,
}

impl<'a> Worker<'a> {
    pub fn new(job: &Job<'a>) -> Result<Self> {
        Ok(Self {
            bodies: job.bodies,
            reader: job.bodies.reader(job.module),
            translator: Translator::new(job.module, job.target, job.options)?,
            function: Function::default(),
            module: job.module,
            options: job.options,
        })
    }

    fn fill(&mut self, functions: Range<usize>, batch: &mut Batch) {
        batch.codes.resize_with(batch.codes.len().max(functions.len()), Code::default);
        batch.done = 0;
        let mut excess_growth = 0;
        batch.timer.start(self.options.timing);
        for (index, code) in functions.zip(&mut batch.codes) {
            if let Err(error) = self.translate(index, code, &mut batch.timer) {
                batch.error = Some(self.locate(error));
                return;
            }
            batch.done += 1;
            // The rest of the batch would be work for nothing, as this is where committing it fails.
            excess_growth += code.excess_growth;
            if legalize::check_growth(excess_growth).is_err() {
                return;
            }
        }
    }

    /// Adds the place in the input to an error of the last translation.
    pub fn locate(&self, error: Error) -> Error {
        self.reader.locate(error)
    }

    pub fn translate(&mut self, index: usize, code: &mut Code, timer: &mut Timer) -> Result<()> {
        self.reader.read(index, &mut self.function)?;
        timer.lap("read bodies");
        let excess = legalize::excess_of_constants(&self.function, self.bodies.size(index));
        self.translator.translate(self.module, self.options, &mut self.function, code, timer)?;
        code.excess_growth += excess;
        Ok(())
    }
}
