//! ARM32: ARMv7-A in ARM mode, with the hard-float calling convention.

mod abi;
#[cfg(feature = "builder")]
mod c_types;
mod encode;
mod features;
mod inline_asm;
mod inst;
#[cfg(feature = "jit")]
mod jit;
mod legality;
mod opcodes;
mod platform;
mod registers;
mod select;
mod unwind;

use features::Features;

use crate::backend::emit::{Bundles, Emit, Label};
use crate::backend::select::Select;
use crate::backend::{Generator, Target, forward_to_methods};
use crate::ir::{Inst, Type, Value};
use crate::machine::{Class, Code, Frame, Operand, Reg, RegisterFile, Units};
use crate::targets::TargetInfo;

pub const TARGETS: &[TargetInfo] = &[TargetInfo {
    names: &["arm32", "arm"],
    architectures: &["arm", "armv7", "armv7a", "armv7l", "armv7hl", "armv7ve", "armv8a", "armv8l"],
    triple: "armv7a-linux-gnueabihf",
    data_layout: "e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64",
    architecture: &platform::ARCHITECTURE,
    platform: platform::LINUX,
    features: &features::TABLE,
    #[cfg(feature = "builder")]
    c_types: &c_types::C_TYPES,
    #[cfg(feature = "jit")]
    linking: &jit::LINKING,
    backend: |module, platform, settings| {
        Generator::boxed(module, platform, |cpu| {
            Ok(Arm32 { features: Features::checked(cpu, settings)?, is_sandboxed: settings.sandbox })
        })
    },
}];

pub struct Arm32 {
    features: Features,
    is_sandboxed: bool,
}

impl Arm32 {
    /// The instruction that reads the thread pointer.
    fn thread_pointer(&self) -> opcodes::Opcode {
        match self.features {
            _ if self.is_sandboxed => opcodes::Opcode::ThreadPointer,
            features if features.has(Features::THREAD_WRITABLE) => opcodes::Opcode::WritableThreadPointer,
            features if features.has(Features::THREAD_PRIVILEGED) => opcodes::Opcode::PrivilegedThreadPointer,
            _ => opcodes::Opcode::ThreadPointer,
        }
    }
}

#[derive(Default)]
pub struct State {
    flags: encode::KnownFlags,
    /// The addresses of the symbols that were accessed last, at the place of each symbol's low bits.
    symbol_addresses: [Option<Value>; 8],
    /// A shuffle that is yet to be selected, and a later one that its instruction must define too.
    permutation_partner: Option<(Value, Value)>,
}

impl Target for Arm32 {
    type Instruction = inst::Instruction;
    type LabelUse = encode::LabelUse;
    type State = State;

    forward_to_methods!();

    const PREFERRED_ALIGN: (u8, u8) = (2, 2);
    const INSTRUCTION_ALIGN: u8 = 2;

    fn registers(&self) -> &'static RegisterFile {
        if self.features.has(Features::D32) { &registers::FILE_D32 } else { &registers::FILE_D16 }
    }

    fn dwarf_register(&self, reg: Reg, class: Class) -> Option<u16> {
        const FIRST_SINGLE: u16 = 64;
        const FIRST_DOUBLE: u16 = 256;
        match (reg.0.checked_sub(registers::S0.0), self.registers().classes[class.index()].width) {
            (None, _) => Some(reg.0.into()),
            (Some(unit), 1) => Some(FIRST_SINGLE + u16::from(unit)),
            (Some(unit), 2) => Some(FIRST_DOUBLE + u16::from(unit / 2)),
            _ => None,
        }
    }

    fn fixed_registers(&self) -> Units {
        if self.features.has(Features::RESERVE_R9) || self.is_sandboxed { registers::R9.unit() } else { 0 }
    }

    fn has_sandbox(&self) -> bool {
        true
    }

    const BUNDLES: Option<Bundles> = Some(encode::BUNDLES);

    #[inline]
    fn class(&self, ty: Type) -> Class {
        registers::class(ty)
    }

    fn size_frame(&self, _: &State, frame: &mut Frame) {
        encode::size_frame(frame, self.fixed_registers());
    }

    fn begin_landing_pad(emit: &mut Emit<Self>) {
        emit.begin_landing_pad();
    }

    #[inline]
    fn copy(emit: &mut Emit<Self>, class: Class, to: Reg, from: Reg) {
        emit.asm().copy(class, to, from);
    }

    fn reload(emit: &mut Emit<Self>, class: Class, to: Reg, base: Reg, offset: i32) {
        emit.transfer_class(class, true, to, base, offset);
    }

    fn spill(emit: &mut Emit<Self>, class: Class, from: Reg, base: Reg, offset: i32) {
        emit.transfer_class(class, false, from, base, offset);
    }

    fn jump(emit: &mut Emit<Self>, label: Label) {
        emit.branch(inst::Cond::Always, label);
    }

    fn pad(code: &mut Code, bytes: u32) {
        code.bytes.extend(platform::NOP.iter().cycle().take(bytes as usize));
    }
}
