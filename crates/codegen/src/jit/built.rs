//! Adds built modules. They tend to be small and many, so the passes keep their buffers from one to the next.

use std::sync::Mutex;

use super::{Code, Jit, Unit, adapt, lock};
use crate::builder::Module;
use crate::error::{Error, Result, bail};
use crate::ir::build::parse_layout;
use crate::options::{Options, Recipe};
use crate::output::Writer;
use crate::output::unlinked::Object;
use crate::pipeline::{Job, Timer, Translator};
use crate::read::Bodies;
use crate::target::TargetInfo;
use crate::{code, ir};

pub struct Compilers {
    layout: ir::DataLayout,
    o2: Options,
    om1: Options,
    /// As many as have ever been at work at once, less those that are now.
    #[expect(clippy::vec_box, reason = "a compiler is too large to move for each module")]
    idle: Mutex<Vec<Box<Compiler>>>,
}

struct Compiler {
    translator: Translator,
    function: ir::Function,
    code: code::Code,
}

impl Jit {
    /// Translates a built module on this thread, and links it with those that are already here.
    ///
    /// It fails if the builder was misused, if the name of an export is taken, or if an import is defined nowhere. It also
    /// fails if a function that it imports or replaces has another signature here, or is data.
    pub fn add(&self, module: &Module) -> Result<Code, Error> {
        self.add_with(module, self.0.options.recipe)
    }

    /// As [`add`](Self::add), with another recipe than that of the JIT's options.
    pub fn add_with(&self, module: &Module, recipe: Recipe) -> Result<Code, Error> {
        let (target, compilers) = (self.0.target, &self.0.built);
        let options = match recipe {
            Recipe::O2 => &compilers.o2,
            Recipe::Om1 => &compilers.om1,
        };
        let (mut module, bodies) = module.read(compilers.layout.clone())?;
        adapt(&mut module)?;
        if options.block_profile {
            bail!(
                Options,
                "a block profile of a built module in the JIT, which runs no destructor to print it"
            );
        }
        let revised = crate::revise::run(&mut module, &bodies, options)?;
        let wrapped = self.wrap(&mut module, revised.as_deref().unwrap_or(&bodies));
        let job = Job { module: &module, bodies: wrapped.bodies(), target, options };
        let object = Object::new(&module, target.format, options, |writer| compilers.feed(&job, writer))?;
        let declarations = bodies.declarations();
        let (image, _, claims) =
            self.load(Unit { module: &module, object: &object, declarations, is_built: true })?;
        self.publish(image, &claims)
    }
}

impl Compilers {
    pub fn new(target: &TargetInfo, options: &Options) -> Result<Self> {
        let [o2, om1] = [Recipe::O2, Recipe::Om1].map(|recipe| options.clone().recipe(recipe));
        Ok(Self { layout: parse_layout(target.data_layout)?, o2, om1, idle: Mutex::default() })
    }

    fn feed(&self, job: &Job, writer: &mut dyn Writer) -> Result<()> {
        let &Job { module, bodies, target, options } = job;
        // Any other built module has the one default CPU, so any translator serves it.
        if module.functions.is_empty() {
            return Ok(());
        }
        let idle = lock(&self.idle).pop();
        let mut compiler = match idle {
            Some(compiler) => compiler,
            None => {
                let (function, code) = Default::default();
                Box::new(Compiler { translator: Translator::new(module, target, options)?, function, code })
            }
        };
        let Compiler { translator, function, code } = &mut *compiler;
        let mut reader = bodies.reader(module);
        for (index, header) in module.functions.iter().enumerate() {
            reader
                .read(index, function)
                .and_then(|()| translator.translate(module, options, function, code, &mut Timer::default()))
                .and_then(|()| writer.function(index, code))
                .map_err(|error| reader.locate(error).in_function(module.name(header.symbol)))?;
        }
        // One that has failed may be in any state, and does not come back.
        lock(&self.idle).push(compiler);
        Ok(())
    }
}
