//! x86-64 and x86-32: one target at two widths.

mod abi;
#[cfg(feature = "builder")]
mod c_types;
mod conventions;
mod encode;
mod features;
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
mod vector_legality;
mod wide;

use rustc_hash::FxHashMap;

use self::features::Features;
use self::inst::{Instruction, Size};
use crate::backend::emit::{Bundles, Emit, Label, Landing};
use crate::backend::select::Select;
use crate::backend::{Generator, StackMapping, Target, forward_to_methods};
use crate::ir::{CodeModel, Cpu, Hooks, Inst, Module, ModuleFlags, Type, Value};
use crate::machine::{
    Class, Code, Conventions, Frame, Mir, ObjectFormat, Operand, Platform, Reg, RegisterFile,
    RelocationModel, Settings, System, Units,
};
use crate::support::{Result, bail};
use crate::targets::TargetInfo;

pub const TARGETS: &[TargetInfo] = &[LINUX_64, LINUX_32, MINGW, MSVC, MACOS];

const MACOS: TargetInfo = TargetInfo {
    triple: "x86_64-apple-macosx",
    data_layout: "e-m:o-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128",
    platform: platform::MACOS,
    ..LINUX_64
};

const LINUX_64: TargetInfo = TargetInfo {
    names: &["x86-64", "x8664", "x86_64"],
    architectures: &["x86_64", "amd64"],
    triple: "x86_64-linux-gnu",
    data_layout: "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128",
    architecture: &platform::ARCHITECTURE_64,
    platform: platform::LINUX_64,
    features: &features::TABLE,
    #[cfg(feature = "builder")]
    c_types: &c_types::C_TYPES_64,
    #[cfg(feature = "jit")]
    linking: &jit::LINKING_64,
    backend: |module, platform, settings| {
        Generator::boxed(module, platform, |cpu| X86::new(true, module, platform, cpu, settings))
    },
};

const LINUX_32: TargetInfo = TargetInfo {
    names: &["x86-32", "x8632", "x86_32", "x86"],
    architectures: &["i386", "i486", "i586", "i686", "i786", "i886", "i986"],
    triple: "i686-linux-gnu",
    data_layout: "e-m:e-p:32:32-p270:32:32-p271:32:32-p272:64:64-i128:128-f64:32:64-f80:32-n8:16:32-S128",
    architecture: &platform::ARCHITECTURE_32,
    platform: platform::LINUX_32,
    features: &features::TABLE,
    #[cfg(feature = "builder")]
    c_types: &c_types::C_TYPES_32,
    #[cfg(feature = "jit")]
    linking: &jit::LINKING_32,
    backend: |module, platform, settings| {
        Generator::boxed(module, platform, |cpu| X86::new(false, module, platform, cpu, settings))
    },
};

const MINGW: TargetInfo = TargetInfo {
    triple: "x86_64-w64-windows-gnu",
    data_layout: "e-m:w-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128",
    platform: platform::MINGW,
    #[cfg(feature = "builder")]
    c_types: &c_types::C_TYPES_WINDOWS,
    ..LINUX_64
};

const MSVC: TargetInfo = TargetInfo { triple: "x86_64-pc-windows-msvc", platform: platform::MSVC, ..MINGW };

pub struct X86 {
    is_64: bool,
    system: System,
    conventions: &'static Conventions,
    /// The linker makes a table of addresses. If not, the object has a pointer for each symbol that needs one.
    has_got: bool,
    is_pic: bool,
    is_sandboxed: bool,
    /// Small on x86-32.
    code_model: CodeModel,
    features: Features,
    /// How many words of a runtime helper's arguments travel in registers.
    register_parameters: u8,
}

impl X86 {
    fn new(is_64: bool, module: &Module, platform: Platform, cpu: &Cpu, settings: &Settings) -> Result<Self> {
        let features = Features::of(is_64, cpu, settings)?;
        if settings.sandbox && features.has(Features::RETPOLINE_CALLS | Features::RETPOLINE_BRANCHES) {
            bail!(Unsupported, "retpolines in the sandbox");
        }
        // Only a pexe's pointers are offsets in the region, which a linker can know.
        let has_whole_pointers = settings.sandbox && !module.flags.has(ModuleFlags::PEXE);
        Ok(Self {
            is_64,
            system: platform.system,
            conventions: match is_64 {
                true if platform.system.is_windows() => &conventions::CONVENTIONS_WINDOWS,
                true => &conventions::CONVENTIONS_64,
                false => &conventions::CONVENTIONS_32,
            },
            has_got: platform.format != ObjectFormat::Coff,
            is_pic: settings.relocation_model == RelocationModel::Pic
                || has_whole_pointers
                || platform.system != System::Linux,
            is_sandboxed: settings.sandbox && is_64,
            code_model: if is_64 { module.abi.code_model } else { CodeModel::Small },
            features,
            register_parameters: if is_64 { 0 } else { module.abi.register_parameters },
        })
    }

    #[inline]
    fn word(&self) -> Size {
        if self.is_64 { Size::Quad } else { Size::Long }
    }

    #[inline]
    fn word_bytes(&self) -> u32 {
        self.word().bits() / 8
    }

    #[inline]
    fn has(&self, feature: Features) -> bool {
        self.features.has(feature)
    }

    /// Whether the x87 computes with a `ty`.
    #[inline]
    fn uses_x87_for(&self, ty: Type) -> bool {
        ty == Type::F80 || (!self.has(Features::SSE2) && matches!(ty, Type::F32 | Type::F64))
    }

    /// The widest type by which to copy memory.
    fn copying_type(&self) -> Type {
        if self.has(Features::SSE) && !self.has(Features::NO_IMPLICIT_FLOAT) {
            Type::I8.with_lanes(16)
        } else {
            Type::int(self.word().bits())
        }
    }

    /// Whether code reaches its data from a register that holds the address of the GOT.
    #[inline]
    fn needs_got_base(&self) -> bool {
        self.is_pic && !self.is_64
    }
}

#[derive(Default)]
pub struct State {
    got_base: Option<Value>,
    /// The slot of the variadic registers, made by the first `va_start`.
    save_area: Option<u32>,
    /// A slot of 16 bytes for the steps of one operation.
    scratch: Option<u32>,
    /// The slot that stands in for the xmm registers, without SSE.
    float_cells: Option<u32>,
    /// A division or remainder that is yet to be selected, and the later one that it must define too.
    shared_division: Option<(Value, Value)>,
    /// During emission: the value that the zero and sign flags describe, at which size and since which offset.
    tested: Value,
    tested_size: Size,
    tested_at: u32,
    /// Only a function with vectors has this.
    vectors: Option<Box<VectorState>>,
}

#[derive(Default)]
struct VectorState {
    /// For a value that is yet to be selected, the one in a mask register that it must define too.
    predicates: FxHashMap<Value, Value>,
    constants: FxHashMap<(Type, [u64; 8]), Value>,
    upper_halves: wide::UpperHalves,
}

impl Target for X86 {
    type Instruction = Instruction;
    type LabelUse = encode::LabelUse;
    type State = State;

    forward_to_methods!();

    const PREFERRED_ALIGN: (u8, u8) = (4, 4);
    const INSTRUCTION_ALIGN: u8 = 0;
    const CLEARS_REGISTERS: bool = true;
    const STACK_MAPS: Option<StackMapping<Self>> = Some(StackMapping {
        scratch: registers::R11.unit(),
        dwarf: |reg| registers::dwarf(reg, true),
        call: |emit, target| emit.call_from_patch(target),
    });

    #[inline]
    fn registers(&self) -> &'static RegisterFile {
        match (self.is_sandboxed, self.is_64) {
            (true, _) => &registers::FILE_SANDBOXED,
            (false, true) => &registers::FILE_64,
            (false, false) => &registers::FILE_32,
        }
    }

    fn dwarf_register(&self, reg: Reg, _: Class) -> Option<u16> {
        let first_vector = if self.is_64 { 17 } else { 21 };
        match reg.0.checked_sub(registers::xmm(0).0) {
            None => Some(registers::dwarf(reg, self.is_64)),
            // Without SSE, these are cells in the frame.
            Some(number) => {
                (number < 16 && self.has(Features::SSE)).then_some(first_vector + u16::from(number))
            }
        }
    }

    fn fixed_registers(&self) -> Units {
        let absent = registers::xmm(registers::CELLS).through(registers::xmm(15));
        let reserved = registers::REGION.unit() | registers::CONTEXT.unit();
        (if self.has(Features::SSE) { 0 } else { absent }) | if self.is_sandboxed { reserved } else { 0 }
    }

    fn has_sandbox(&self) -> bool {
        self.is_64
    }

    const BUNDLES: Option<Bundles> = Some(encode::BUNDLES);

    /// Processors without SSE2 may lack the long `nop`s.
    fn aligns_loops(&self) -> bool {
        self.is_64 || self.has(Features::SSE2)
    }

    #[inline(always)]
    fn class(&self, ty: Type) -> Class {
        match ty {
            Type::I64 => registers::QUAD,
            _ if ty.is_int() => registers::INT,
            Type::F64 => registers::DOUBLE,
            Type::F32 | Type::F16 | Type::BF16 => registers::SINGLE,
            registers::PREDICATE => registers::MASK,
            _ if ty.total_bits() <= 128 => registers::VECTOR,
            _ if ty.total_bits() == 256 => registers::YMM,
            _ => registers::ZMM,
        }
    }

    #[inline]
    fn rematerializes(select: &Select<Self>, constant: &Inst) -> bool {
        select.rematerializes(constant)
    }

    #[inline]
    fn finish_selection(&self, state: &mut State, mir: &mut Mir, frame: &mut Frame) {
        mir.absent_classes = wide::CLASSES;
        if self.has(Features::AVX) {
            self.plan_wide_registers(state, mir, frame);
        }
    }

    fn size_frame(&self, _state: &State, frame: &mut Frame) {
        encode::size_frame(self, frame);
    }

    #[inline(always)]
    fn copy(emit: &mut Emit<Self>, class: Class, to: Reg, from: Reg) {
        emit.copy(class, to, from);
    }

    #[inline(always)]
    fn reload(emit: &mut Emit<Self>, class: Class, to: Reg, base: Reg, offset: i32) {
        emit.reload(class, to, base, offset);
    }

    #[inline(always)]
    fn spill(emit: &mut Emit<Self>, class: Class, from: Reg, base: Reg, offset: i32) {
        emit.spill(class, from, base, offset);
    }

    #[inline]
    fn jump(emit: &mut Emit<Self>, label: Label) {
        emit.jump(label);
    }

    fn begin_landing_pad(emit: &mut Emit<Self>) {
        emit.begin_landing_pad();
    }

    fn begin_funclet(emit: &mut Emit<Self>, index: u32, pad: &crate::ir::Pad) {
        emit.begin_funclet(index, pad);
    }

    fn emit_hooks(emit: &mut Emit<Self>, hooks: &Hooks) -> bool {
        emit.begin_with_hooks(hooks);
        true
    }

    fn mark_landing(emit: &mut Emit<Self>, landing: Landing) {
        emit.mark_landing(landing);
    }

    fn asm_push(select: &mut Select<Self>, value: Value) {
        select.x87_push(value);
    }

    fn asm_pop(select: &mut Select<Self>, value: Option<Value>) {
        match value {
            Some(value) => select.x87_pop(value, select.ty(value)),
            None => select.push(Instruction::Bare(opcodes::Bare::Fpop), &[]),
        }
    }

    fn leave_room_for_jump(emit: &mut Emit<Self>) {
        const NEAR_JUMP_BYTES: u32 = 5;
        // Where pages cannot be exchanged, the jump is written as part of one aligned word.
        if emit.target.system != System::Linux {
            emit.code.align_log2 = emit.code.align_log2.max(3);
        }
        encode::pad(emit.code, NEAR_JUMP_BYTES);
    }

    fn pad(code: &mut Code, bytes: u32) {
        encode::pad(code, bytes);
    }
}
