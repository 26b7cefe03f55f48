//! The whole way of one function, from checked IR to code.

use super::Timer;
use crate::code::Code;
use crate::emit::Emitter;
use crate::error::{Error, Result};
use crate::ir::{Cfg, Cpu, Function, FunctionFlags, Module, Verifier};
use crate::legalize::{Legality, Legalizer};
use crate::lower::{Lowering, phis};
use crate::observer::Machine;
use crate::options::{Options, Recipe};
use crate::prepare::Prepare;
use crate::random::{Purpose, Random};
use crate::regalloc::Allocator;
use crate::remarks;
use crate::select::Selection;
use crate::target::{Target, TargetInfo};

/// One worker's passes and buffers.
pub struct Translator {
    cfg: Cfg,
    verifier: Verifier,
    prepare: Prepare,
    lowering: Lowering,
    legalizer: Legalizer,
    backend: Box<dyn Backend>,
    return_address_bytes: u32,
    /// The options of the functions that are forced to `-O2`.
    forced: Option<Options>,
    /// The options of `optnone` functions, if that attribute counts.
    unoptimized: Option<Options>,
}

impl Translator {
    /// It serves every module with the same CPUs, under options that differ at most in their recipe.
    pub fn new(module: &Module, target: &'static TargetInfo, options: &Options) -> Result<Self> {
        target.features.check_names(options)?;
        let mut backend = (target.backend)(module, options)?;
        backend.choose_registers(options)?;
        Ok(Self {
            cfg: Cfg::default(),
            verifier: Verifier::default(),
            prepare: Prepare::default(),
            lowering: Lowering::default(),
            legalizer: Legalizer::default(),
            backend,
            return_address_bytes: target.format.return_address_bytes(),
            forced: (!options.force_o2.is_empty()).then(|| options.clone().recipe(Recipe::O2)),
            unoptimized: options.honor_optnone.then(|| options.clone().recipe(Recipe::Om1)),
        })
    }

    pub fn translate(
        &mut self,
        module: &Module,
        options: &Options,
        function: &mut Function,
        code: &mut Code,
        timer: &mut Timer,
    ) -> Result<()> {
        let header = &module.functions[function.index];
        let options = match (&self.forced, &self.unoptimized) {
            (Some(forced), _) if header.flags.has(FunctionFlags::FORCE_O2) => forced,
            (_, Some(unoptimized)) if header.flags.has(FunctionFlags::UNOPTIMIZED) => unoptimized,
            _ => options,
        };
        let cfg = &mut self.cfg;
        self.verifier.run(module, function, cfg)?;
        timer.lap("verify");
        options.observe("read", module, function);
        let legality = self.backend.legality(header.cpu);
        let has_forbidden_calls = remarks::has_forbidden_calls(module, function);
        if has_forbidden_calls {
            // Even without optimization, LLVM drops those behind `llvm.is.constant` and `llvm.objectsize`.
            self.prepare.fold_branches(function, cfg, self.verifier.dominators());
        }
        if options.recipe == Recipe::O2 {
            self.prepare.run(module, function, cfg, self.verifier.dominators(), legality);
            timer.lap("prepare");
            options.observe("prepare", module, function);
        }
        let warnings =
            if has_forbidden_calls { remarks::check_calls(module, function, cfg)? } else { Vec::new() };
        self.lowering.run(module, function, cfg, legality, options);
        timer.lap("lower");
        options.observe("lower", module, function);
        if self.legalizer.run(module, function, cfg.order(), legality)? {
            if function.blocks.len() > cfg.block_count() {
                cfg.compute(function);
            }
            function.count_uses(cfg);
        }
        if options.copies_phis_early {
            phis::copy_early(function, cfg);
        }
        timer.lap("legalize");
        options.observe("legalize", module, function);
        self.backend.generate(module, options, function, cfg, code, timer)?;
        code.excess_growth = self.legalizer.excess_growth;
        code.frame_bytes -= self.return_address_bytes;
        code.warnings = warnings;
        code.warnings.extend(remarks::check_frame(module, header, code.frame_bytes));
        Ok(())
    }
}

/// The passes that are compiled once for each target.
pub trait Backend: Send {
    /// Applies the register filters.
    fn choose_registers(&mut self, options: &Options) -> Result<()>;

    /// The target with the features of entry `cpu` of [`Module::cpus`].
    fn legality(&self, cpu: u32) -> &dyn Legality;

    fn generate(
        &mut self,
        module: &Module,
        options: &Options,
        function: &mut Function,
        cfg: &Cfg,
        code: &mut Code,
        timer: &mut Timer,
    ) -> Result<()>;
}

pub struct Generator<T: Target> {
    /// One for each of the module's CPUs.
    targets: Vec<T>,
    selection: Selection<T>,
    allocator: Allocator,
    emitter: Emitter,
}

impl<T: Target> Generator<T> {
    pub fn boxed(module: &Module, new_target: impl Fn(&Cpu) -> Result<T>) -> Result<Box<dyn Backend>> {
        let blame = |cpu, error: Error| match module.functions.iter().find(|header| header.cpu == cpu) {
            Some(header) => error.in_function(module.name(header.symbol)),
            None => error,
        };
        let targets =
            (0..).zip(&module.cpus).map(|(index, cpu)| new_target(cpu).map_err(|error| blame(index, error)));
        let targets = targets.collect::<Result<_>>()?;
        let (selection, allocator, emitter) = Default::default();
        Ok(Box::new(Self { targets, selection, allocator, emitter }))
    }
}

impl<T: Target> Backend for Generator<T> {
    fn choose_registers(&mut self, options: &Options) -> Result<()> {
        self.targets
            .iter()
            .try_for_each(|target| self.allocator.choose_registers(target.registers(), options))
    }

    fn legality(&self, cpu: u32) -> &dyn Legality {
        &self.targets[cpu as usize]
    }

    fn generate(
        &mut self,
        module: &Module,
        options: &Options,
        function: &mut Function,
        cfg: &Cfg,
        code: &mut Code,
        timer: &mut Timer,
    ) -> Result<()> {
        let Self { selection, allocator, emitter, .. } = self;
        let target = &self.targets[module.functions[function.index].cpu as usize];
        selection.run(target, module, options, function, cfg)?;
        timer.lap("select");
        if let Some(observer) = options.observer() {
            show(target, module, function, selection, |machine| observer.selected(machine));
        }
        let registers = target.registers();
        allocator.choose_registers(registers, options)?;
        if options.randomize_regalloc {
            let symbol = module.functions[function.index].symbol;
            allocator.randomize_order(Random::new(options, Purpose::Registers).fork(symbol.0));
        }
        let keeps_pointer = module.functions[function.index].flags.has(FunctionFlags::RESERVE_FRAME_POINTER);
        let kept = if keeps_pointer { registers.frame_pointer.unit() } else { 0 };
        allocator.run(
            &mut selection.mir,
            selection.frame.reserved(registers) | target.fixed_registers() | kept,
            options,
        )?;
        timer.lap("allocate");
        emitter.run(target, (module, options, function), selection, &allocator.allocation, code)?;
        timer.lap("emit");
        if let Some(observer) = options.observer() {
            show(target, module, function, selection, |machine| observer.emitted(machine, code));
        }
        Ok(())
    }
}

#[cold]
fn show<T: Target>(
    target: &T,
    module: &Module,
    function: &Function,
    selection: &Selection<T>,
    to: impl FnOnce(&Machine),
) {
    let Selection { mir, frame, payloads, .. } = selection;
    let payload = &|index: u32| format!("{:?}", payloads[index as usize]);
    to(&Machine {
        module,
        function,
        mir,
        frame,
        registers: target.registers(),
        comment: T::ASM_COMMENT,
        payload,
    });
}
