//! Keeps the passes' tables and buffers from one job to the next, since a small module costs less than making them.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::function::Translator;
use super::job::Job;
use crate::ir::{Abi, Cpu, Definition, Function, ModuleFlags};
use crate::machine::StackGuard;
use crate::support::Result;

/// After bodies of more bytes, the buffers may be too large to keep.
const MAX_BYTES: usize = 256 << 10;

/// It serves jobs for one target, whose options differ at most in their recipe and threads.
#[derive(Default)]
#[expect(clippy::vec_box, reason = "a workspace is too large to move for each module")]
pub struct Pool(Mutex<Vec<Box<Workspace>>>);

/// What one thread translates with.
pub struct Workspace {
    pub translator: Translator,
    pub function: Function,
    /// These two are all that the translator was made from, beside the target and the options.
    cpus: Vec<Cpu>,
    traits: Traits,
}

#[derive(PartialEq)]
struct Traits {
    flags: ModuleFlags,
    abi: Abi,
    stack_guard: StackGuard,
    has_ifuncs: bool,
}

impl Traits {
    fn of(Job { module, platform, pool, .. }: &Job) -> Self {
        let is_ifunc = |definition| matches!(definition, &Definition::IFunc { .. });
        let has_ifuncs = pool.is_some() && module.symbols.iter().any(|symbol| is_ifunc(&symbol.definition));
        Self { flags: module.flags, abi: module.abi, stack_guard: platform.stack_guard, has_ifuncs }
    }
}

impl Workspace {
    pub fn new(job: &Job) -> Result<Box<Self>> {
        let translator = Translator::new(job.module, job.target, *job.platform, &job.options.settings)?;
        let (cpus, traits) = (job.module.cpus.clone(), Traits::of(job));
        Ok(Box::new(Self { translator, function: Function::default(), cpus, traits }))
    }
}

impl Pool {
    /// One that does not suit is dropped, so there are never more than have worked at once.
    pub fn take(&self, job: &Job) -> Option<Box<Workspace>> {
        let idle = self.idle().pop();
        idle.filter(|idle| idle.cpus == job.module.cpus && idle.traits == Traits::of(job))
    }

    pub fn keep(&self, workspace: Box<Workspace>, body_bytes: usize) {
        if body_bytes <= MAX_BYTES {
            self.idle().push(workspace);
        }
    }

    #[expect(clippy::vec_box, reason = "see the type")]
    fn idle(&self) -> MutexGuard<'_, Vec<Box<Workspace>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
