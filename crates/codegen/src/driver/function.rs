//! The whole way of one function, from checked IR to code.

use super::{checks, sandbox};
use crate::backend::Backend;
use crate::input::BodyReader;
use crate::ir::debug::Detail;
use crate::ir::{Cfg, Function, FunctionFlags, Module, Op, Verifier};
use crate::machine::{Code, Platform, Recipe, Settings, Unfinished};
use crate::passes::expand::{Expander, phis};
use crate::passes::funclets;
use crate::passes::legalize::Legalizer;
use crate::passes::optimize::Optimizer;
use crate::passes::prune::Pruner;
use crate::support::{Result, Timer, Warning};
use crate::targets::TargetInfo;

/// A function's code, and what else its translation has found.
#[derive(Default)]
pub struct Translated {
    pub code: Code,
    /// If this is set, the bytes of `code` and their tables are not yet.
    pub unfinished: Option<Box<Unfinished>>,
    /// How much more it grew than its size entitles it to.
    pub excess_growth: usize,
    /// The file and line of its declaration, if a report needs them.
    pub declaration: Option<(String, u32)>,
    pub warnings: Vec<Warning>,
}

/// One worker's passes and buffers.
pub struct Translator {
    cfg: Cfg,
    verifier: Verifier,
    pruner: Pruner,
    optimizer: Optimizer,
    expander: Expander,
    legalizer: Legalizer,
    backend: Box<dyn Backend>,
    platform: Platform,
    return_address_bytes: u32,
    /// The settings of the functions that are forced to `-O2`.
    forced: Option<Settings>,
    /// The settings of `optnone` functions, if that attribute counts.
    unoptimized: Option<Settings>,
}

impl Translator {
    /// What it takes from `module` and `platform` must be among the traits that a [`Pool`](super::Pool) compares.
    pub fn new(
        module: &Module,
        target: &'static TargetInfo,
        platform: Platform,
        settings: &Settings,
    ) -> Result<Self> {
        target.features.check_names(settings)?;
        let mut backend = (target.backend)(module, platform, settings)?;
        backend.choose_registers(settings)?;
        Ok(Self {
            cfg: Cfg::default(),
            verifier: Verifier::default(),
            pruner: Pruner::default(),
            optimizer: Optimizer::default(),
            expander: Expander::default(),
            legalizer: Legalizer::default(),
            backend,
            platform,
            return_address_bytes: target.architecture.return_address_bytes.into(),
            forced: (!settings.force_o2.is_empty())
                .then(|| Settings { recipe: Recipe::O2, ..settings.clone() }),
            unoptimized: settings.honor_optnone.then(|| Settings { recipe: Recipe::Om1, ..settings.clone() }),
        })
    }

    /// Shows the observer function `index` as it was read, if its translation will start from another form.
    #[cold]
    pub fn show_input(
        &mut self,
        module: &Module,
        settings: &Settings,
        reader: &mut dyn BodyReader,
        index: usize,
        function: &mut Function,
    ) -> Result<()> {
        reader.read(index, function)?;
        if function.is_prepared {
            reader.read_input(index, function)?;
            self.verifier.check_input(function, &mut self.cfg)?;
            self.pruner.run(function, &self.cfg, &self.verifier.repeating_phis);
            settings.observe("read", module, function);
        }
        Ok(())
    }

    pub fn translate(
        &mut self,
        module: &Module,
        settings: &Settings,
        function: &mut Function,
        out: &mut Translated,
        timer: &mut Timer,
    ) -> Result<()> {
        let header = &module.functions[function.index];
        let settings = match (&self.forced, &self.unoptimized) {
            (Some(forced), _) if header.flags.has(FunctionFlags::FORCE_O2) => forced,
            (_, Some(unoptimized)) if header.flags.has(FunctionFlags::UNOPTIMIZED) => unoptimized,
            _ => settings,
        };
        let cfg = &mut self.cfg;
        let mut finish = |stage: &'static str, shown_as: &'static str, function: &Function, cfg: &Cfg| {
            if cfg!(debug_assertions) || settings.checks_allocation {
                Verifier::check_pass(stage, function, cfg)?;
            }
            timer.lap(stage);
            if !(function.is_prepared && shown_as == "read") {
                settings.observe(shown_as, module, function);
            }
            Ok(())
        };
        self.verifier.check_input(function, cfg)?;
        self.pruner.run(function, cfg, &self.verifier.repeating_phis);
        finish("verify", "read", function, cfg)?;
        let legality = self.backend.legality(header.cpu);
        legality.conventions().check(header, function)?;
        if settings.sandbox {
            sandbox::check(header, function)?;
        }
        let (has_forbidden_calls, has_funclets) =
            (checks::has_forbidden_calls(module, function), function.has_funclets());
        if has_funclets {
            funclets::prepare(module, &self.platform, function, cfg)?;
        } else if has_forbidden_calls {
            // Even without optimization, LLVM drops those behind `llvm.is.constant` and `llvm.objectsize`.
            self.optimizer.fold_branches(module, function, cfg);
        }
        if settings.recipe == Recipe::O2 && !has_funclets {
            self.optimizer.run(module, function, cfg, legality);
            finish("prepare", "prepare", function, cfg)?;
        }
        out.warnings =
            if has_forbidden_calls { checks::check_calls(module, function, cfg)? } else { Vec::new() };
        self.expander.run(module, function, cfg, legality, &self.platform, settings);
        finish("lower", "lower", function, cfg)?;
        let executes_stack = function.ops.has(Op::InitTrampoline);
        if self.legalizer.run(module, function, cfg.order(), legality)? {
            if function.blocks.len() > cfg.block_count() {
                cfg.compute(function);
            }
            function.count_uses(cfg);
            if settings.recipe == Recipe::O2 && function.ops.has_any(&[Op::Shuffle, Op::InsertLane]) {
                function.drop_unused_vectors(cfg);
            }
        }
        if settings.copies_phis_early {
            phis::copy_early(function, cfg);
        }
        if has_funclets {
            funclets::demote_values(module, legality, function, cfg);
        }
        finish("legalize", "legalize", function, cfg)?;
        if settings.stack_usage {
            let debug = function.debug.as_ref().filter(|debug| debug.detail != Detail::Absent);
            out.declaration = debug
                .map(|it| (String::from_utf8_lossy(it.file_name(it.start.file)).into(), it.declared_line));
        }
        out.unfinished = self.backend.generate(module, settings, function, cfg, &mut out.code, timer)?;
        out.excess_growth = self.legalizer.excess_growth;
        out.code.executes_stack = executes_stack;
        out.code.frame_bytes -= self.return_address_bytes;
        out.warnings.extend(checks::check_frame(module, header, out.code.frame_bytes));
        Ok(())
    }
}
