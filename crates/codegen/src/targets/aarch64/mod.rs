//! AArch64: ARMv8-A with NEON.

mod abi;
#[cfg(feature = "builder")]
mod c_types;
mod encode;
mod features;
mod immediates;
mod inline_asm;
mod inst;
mod intrinsics;
#[cfg(feature = "jit")]
mod jit;
mod legality;
mod opcodes;
mod platform;
mod registers;
mod select;

use crate::backend::emit::{Emit, Label, Landing};
use crate::backend::select::Select;
use crate::backend::{Generator, StackMapping, Target, forward_to_methods};
use crate::ir::{CodeModel, Cpu, Inst, Module, Type, Value};
use crate::machine::{
    Class, Code, Conventions, Frame, Operand, Reg, RegisterFile, RelocationModel, Settings, System, Units,
};
use crate::support::{Result, bail};
use crate::targets::TargetInfo;
use features::Features;
use inst::{Instruction, Transfer};
use opcodes::Opcode;

pub const TARGETS: &[TargetInfo] = &[LINUX, MACOS];

const MACOS: TargetInfo = TargetInfo {
    triple: "arm64-apple-macosx",
    data_layout: "e-m:o-i64:64-i128:128-n32:64-S128",
    platform: platform::MACOS,
    #[cfg(feature = "builder")]
    c_types: &c_types::APPLE_C_TYPES,
    ..LINUX
};

const LINUX: TargetInfo = TargetInfo {
    names: &["aarch64", "arm64"],
    architectures: &["aarch64", "arm64"],
    triple: "aarch64-linux-gnu",
    data_layout: "e-m:e-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128",
    architecture: &platform::ARCHITECTURE,
    platform: platform::LINUX,
    features: &features::TABLE,
    #[cfg(feature = "builder")]
    c_types: &c_types::C_TYPES,
    #[cfg(feature = "jit")]
    linking: &jit::LINKING,
    backend: |module, platform, settings| {
        Generator::boxed(module, platform, |cpu| AArch64::new(module, platform.system, cpu, settings))
    },
};

pub struct AArch64 {
    features: Features,
    system: System,
    conventions: &'static Conventions,
    /// The large code model: addresses are absolute, and take four instructions.
    is_large: bool,
    is_sandboxed: bool,
}

impl AArch64 {
    fn new(module: &Module, system: System, cpu: &Cpu, settings: &Settings) -> Result<Self> {
        let is_large = match module.abi.code_model {
            CodeModel::Small => false,
            CodeModel::Large => settings.relocation_model == RelocationModel::Static,
            CodeModel::Kernel | CodeModel::Medium => {
                bail!(Unsupported, "the kernel or medium code model on aarch64")
            }
        };
        let conventions = if system == System::MacOs { &abi::APPLE_CONVENTIONS } else { &abi::CONVENTIONS };
        Ok(Self {
            features: Features::of(cpu, settings)?,
            system,
            conventions,
            is_large,
            is_sandboxed: settings.sandbox,
        })
    }

    /// The instruction that reads the thread pointer.
    fn thread_pointer(&self) -> Opcode {
        let choices = [
            (Features::THREAD_EL3, Opcode::ReadThreadPointerEl3),
            (Features::THREAD_EL2, Opcode::ReadThreadPointerEl2),
            (Features::THREAD_EL1, Opcode::ReadThreadPointerEl1),
            (Features::THREAD_READ_ONLY, Opcode::ReadThreadPointerReadOnly),
        ];
        choices
            .iter()
            .find(|choice| self.features.has(choice.0) && !self.is_sandboxed)
            .map_or(Opcode::ReadThreadPointer, |choice| choice.1)
    }

    /// Whether a product of type `ty` may be added to something in the same instruction.
    fn accumulates(&self, ty: Type) -> bool {
        ty != Type::I64 || !self.features.has(Features::ERRATUM_835769)
    }

    fn has_floats(&self) -> bool {
        self.features.has(Features::FLOATS)
    }
}

#[derive(Default)]
pub struct State {
    /// For integers, then for floats; made by the first `va_start`.
    save_areas: Option<[select::varargs::SaveArea; 2]>,
    last_access: Option<encode::Accessed>,
    /// In the sandbox: the value whose guard `GUARDED` holds, and in which [trace](Emit::trace).
    guarded: Option<(Value, u32)>,
}

impl Target for AArch64 {
    type Instruction = Instruction;
    type LabelUse = encode::LabelUse;
    type State = State;

    forward_to_methods!();

    const PREFERRED_ALIGN: (u8, u8) = (2, 2);
    const CLEARS_REGISTERS: bool = true;
    const STACK_MAPS: Option<StackMapping<Self>> = Some(StackMapping {
        scratch: 0,
        dwarf: registers::dwarf,
        call: |emit, target| emit.call_from_patch(target),
    });
    const INSTRUCTION_ALIGN: u8 = 2;

    fn registers(&self) -> &'static RegisterFile {
        &registers::FILE
    }

    fn dwarf_register(&self, reg: Reg, _: Class) -> Option<u16> {
        Some(registers::dwarf(reg))
    }

    fn fixed_registers(&self) -> Units {
        self.features.reserved()
            | if self.is_sandboxed { registers::CONTEXT.through(registers::GUARDED) } else { 0 }
    }

    fn has_sandbox(&self) -> bool {
        true
    }

    #[inline]
    fn class(&self, ty: Type) -> Class {
        registers::class(ty)
    }

    fn size_frame(&self, _: &State, frame: &mut Frame) {
        encode::size_frame(self, frame);
    }

    fn copy(emit: &mut Emit<Self>, class: Class, to: Reg, from: Reg) {
        emit.copy(registers::filling(class), to, from);
    }

    fn reload(emit: &mut Emit<Self>, class: Class, to: Reg, base: Reg, offset: i32) {
        emit.access_or_pair(Transfer::load(registers::filling(class)), to, base, offset);
    }

    fn spill(emit: &mut Emit<Self>, class: Class, from: Reg, base: Reg, offset: i32) {
        emit.access_or_pair(Transfer::store(registers::filling(class)), from, base, offset);
    }

    fn jump(emit: &mut Emit<Self>, label: Label) {
        emit.branch(Opcode::B.into(), label);
    }

    fn begin_landing_pad(emit: &mut Emit<Self>) {
        if emit.frame.resets_at_landing_pads {
            emit.add_offset(registers::SP, registers::FP, emit.frame.bottom().into());
        }
    }

    fn mark_landing(emit: &mut Emit<Self>, landing: Landing) {
        emit.put(if landing == Landing::Call { Opcode::BtiC } else { Opcode::BtiJ }, []);
    }

    fn pad(code: &mut Code, bytes: u32) {
        (0..bytes / 4).for_each(|_| code.word(Opcode::Nop.bits()));
    }
}
