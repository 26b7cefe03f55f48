//! Selection, allocation and emission for one target, behind a trait that names none.

use super::Target;
use super::debug::{Describer, Emitted};
use super::emit::Emitter;
use super::regalloc::Allocator;
use super::select::Selection;
use crate::ir::{Cfg, Cpu, Function, FunctionFlags, Module, ModuleFlags};
use crate::machine::{Code, Description, Legality, Platform, Selected, Settings, Unfinished};
use crate::support::{Error, Purpose, Random, Result, Timer, bail};

/// The passes that are compiled once for each target.
pub trait Backend: Send {
    /// Applies the register filters.
    fn choose_registers(&mut self, settings: &Settings) -> Result<()>;

    /// The target with the features of entry `cpu` of [`Module::cpus`].
    fn legality(&self, cpu: u32) -> &dyn Legality;

    /// Fills `code` with a legal function, unless that must wait for the bytes of inline assembly.
    fn generate(
        &mut self,
        module: &Module,
        settings: &Settings,
        function: &mut Function,
        cfg: &Cfg,
        code: &mut Code,
        timer: &mut Timer,
    ) -> Result<Option<Box<Unfinished>>>;
}

pub struct Generator<T: Target> {
    /// One for each of the module's CPUs.
    targets: Vec<T>,
    platform: Platform,
    selection: Selection<T>,
    allocator: Allocator,
    emitter: Emitter<T::LabelUse>,
    describer: Option<Box<Describer>>,
}

impl<T: Target> Generator<T> {
    pub fn boxed(
        module: &Module,
        platform: Platform,
        new_target: impl Fn(&Cpu) -> Result<T>,
    ) -> Result<Box<dyn Backend>> {
        let blame = |cpu, error: Error| match module.functions.iter().find(|header| header.cpu == cpu) {
            Some(header) => error.in_function(module.name(header.symbol)),
            None => error,
        };
        let targets =
            (0..).zip(&module.cpus).map(|(index, cpu)| new_target(cpu).map_err(|error| blame(index, error)));
        let targets = targets.collect::<Result<_>>()?;
        if module.flags.has(ModuleFlags::SANDBOXED) {
            let target = new_target(module.cpus.first().unwrap_or(&Cpu::default()))?;
            if !target.has_sandbox() {
                bail!(Unsupported, "the sandbox on {}", target.machine().name);
            }
        }
        let (selection, allocator, emitter) = Default::default();
        Ok(Box::new(Self { targets, platform, selection, allocator, emitter, describer: None }))
    }

    /// Tells where the variables of the function that has just been emitted are. It takes the function's tables.
    #[inline(never)]
    fn describe(&mut self, module: &Module, function: &mut Function, out: &mut Description) {
        let target = &self.targets[module.functions[function.index].cpu as usize];
        let Some(debug) = function.debug() else {
            return;
        };
        let emitted = Emitted {
            module,
            function,
            debug,
            mir: &self.selection.mir,
            allocation: &self.allocator.allocation,
            frame: &self.selection.frame,
            marks: self.emitter.marks(),
            parameter_places: self.selection.parameter_places(),
            registers: target.registers(),
            dwarf_register: &|reg, class| target.dwarf_register(reg, class),
        };
        self.describer.get_or_insert_default().run(&emitted, out);
        std::mem::swap(function.debug.get_or_insert_default(), &mut out.source);
    }
}

impl<T: Target> Backend for Generator<T> {
    fn choose_registers(&mut self, settings: &Settings) -> Result<()> {
        self.targets
            .iter()
            .try_for_each(|target| self.allocator.choose_registers(target.registers(), settings))
    }

    fn legality(&self, cpu: u32) -> &dyn Legality {
        &self.targets[cpu as usize]
    }

    fn generate(
        &mut self,
        module: &Module,
        settings: &Settings,
        function: &mut Function,
        cfg: &Cfg,
        code: &mut Code,
        timer: &mut Timer,
    ) -> Result<Option<Box<Unfinished>>> {
        let Self { platform, selection, allocator, emitter, describer, .. } = self;
        let target = &self.targets[module.functions[function.index].cpu as usize];
        selection.run(target, module, settings, function, cfg)?;
        timer.lap("select");
        if let Some(observer) = settings.observer() {
            show(target, module, function, selection, |machine| observer.selected(machine));
        }
        let registers = target.registers();
        allocator.choose_registers(registers, settings)?;
        if settings.randomize_regalloc {
            let symbol = module.functions[function.index].symbol;
            allocator.randomize_order(Random::new(settings.seed, Purpose::Registers).fork(symbol.0));
        }
        let keeps_pointer = module.functions[function.index].flags.has(FunctionFlags::RESERVE_FRAME_POINTER);
        let kept = if keeps_pointer { registers.frame_pointer.unit() } else { 0 };
        allocator.run(
            &mut selection.mir,
            selection.frame.reserved(registers) | target.fixed_registers() | kept,
            settings,
        )?;
        timer.lap("allocate");
        let is_described = function.debug().is_some();
        if is_described {
            describer.get_or_insert_default().prepare(function);
        }
        let mut unfinished = emitter.run(
            target,
            (module, platform, settings, function),
            selection,
            &allocator.allocation,
            code,
        )?;
        timer.lap("emit");
        if let Some(observer) = settings.observer() {
            show(target, module, function, selection, |machine| observer.emitted(machine, code));
        }
        if is_described {
            let description = unfinished.as_mut().map_or(&mut code.description, |rest| &mut rest.description);
            self.describe(module, function, description.get_or_insert_default());
            timer.lap("find variables");
        }
        Ok(unfinished)
    }
}

#[cold]
fn show<T: Target>(
    target: &T,
    module: &Module,
    function: &Function,
    selection: &Selection<T>,
    to: impl FnOnce(&Selected),
) {
    let Selection { mir, frame, payloads, .. } = selection;
    let payload = &|index: u32| format!("{:?}", payloads[index as usize]);
    to(&Selected {
        module,
        function,
        mir,
        frame,
        registers: target.registers(),
        comment: T::ASM_COMMENT,
        payload,
    });
}
