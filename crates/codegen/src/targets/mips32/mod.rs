//! MIPS32 release 2, little-endian, with the o32 convention and floats that run on either kind of FPU (fpxx).
//!
//! Three registers are never allocated, besides the stack pointer and the kernel's:
//! - `$at` is scratch within one machine instruction or edit;
//! - `$ra` is saved only by functions that call;
//! - `$gp` points to the GOT throughout a position-independent function that needs it. The function's first
//!   instructions compute it from `$t9`. Any callee may change it, so it has a place in the frame, from which
//!   it is reloaded after each call and at each landing pad. Addresses of globals can thus be made anywhere.
//!
//! HI, LO and the float condition count as flags: they live only between neighbouring instructions.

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

use std::cell::Cell;

use crate::backend::emit::{Emit, Label};
use crate::backend::select::Select;
use crate::backend::{Backend, Generator, Target, forward_to_methods};
use crate::ir::{Cpu, Definition, Inst, Linkage, Module, Op, SymbolId, Type, Value};
use crate::machine::{Class, Code, Frame, Operand, Platform, Reg, RegisterFile, RelocationModel, Settings};
use crate::support::{Result, bail};
use crate::targets::TargetInfo;

pub const TARGETS: &[TargetInfo] = &[TargetInfo {
    names: &["mips32", "mips", "mipsel"],
    architectures: &["mipsel"],
    triple: "mipsel-linux-gnu",
    data_layout: "e-m:m-p:32:32-i8:8:32-i16:16:32-i64:64-n32-S64",
    architecture: &platform::ARCHITECTURE,
    platform: platform::LINUX,
    features: &features::TABLE,
    #[cfg(feature = "builder")]
    c_types: &c_types::C_TYPES,
    #[cfg(feature = "jit")]
    linking: &jit::LINKING,
    backend: new_backend,
}];

fn new_backend(module: &Module, platform: Platform, settings: &Settings) -> Result<Box<dyn Backend>> {
    if let Some(symbol) =
        module.symbols.iter().find(|symbol| matches!(symbol.definition, Definition::IFunc { .. }))
    {
        let name = module.string(symbol.name).escape_ascii();
        bail!(
            Unsupported,
            "the ifunc `{name}`: the linker and C library for MIPS have no indirect functions"
        );
    }
    Generator::boxed(module, platform, |cpu| Mips32::new(cpu, settings))
}

pub struct Mips32 {
    is_pic: bool,
}

impl Mips32 {
    fn new(cpu: &Cpu, settings: &Settings) -> Result<Self> {
        features::check(cpu, settings)?;
        Ok(Self { is_pic: settings.relocation_model != RelocationModel::Static })
    }

    /// Whether the address of `symbol` is the sum of two relocated halves, rather than one entry of the GOT.
    fn has_split_address(&self, module: &Module, symbol: SymbolId) -> bool {
        !self.is_pic
            || (symbol.as_helper().is_none()
                && matches!(module.symbol(symbol).linkage, Linkage::Internal | Linkage::Private))
    }
}

#[derive(Default)]
pub struct State {
    /// Some instruction or constant reads `$gp`.
    uses_got: Cell<bool>,
    /// The slot and offset where `$gp` waits during calls.
    global_pointer_home: Option<(u32, i32)>,
    reads_variadic_arguments: bool,
    recent: encode::Recent,
}

impl Target for Mips32 {
    type Instruction = inst::Instruction;
    type LabelUse = encode::LabelUse;
    type State = State;

    forward_to_methods!();

    const PREFERRED_ALIGN: (u8, u8) = (2, 2);
    const INSTRUCTION_ALIGN: u8 = 2;

    fn registers(&self) -> &'static RegisterFile {
        &registers::FILE
    }

    /// Whether a double is in one register or in two depends on a mode that is chosen when the program is loaded.
    fn dwarf_register(&self, reg: Reg, class: Class) -> Option<u16> {
        (class != registers::DOUBLE).then_some(reg.0.into())
    }

    #[inline]
    fn class(&self, ty: Type) -> Class {
        match ty {
            Type::F32 => registers::SINGLE,
            Type::F64 => registers::DOUBLE,
            _ => registers::INTEGER,
        }
    }

    /// The memory must suit any type. Clang states 8 bytes, but aligns a type that is marked `aligned` to 16.
    fn alloca_align_log2(stated: u8) -> u8 {
        if stated == 3 { 4 } else { stated }
    }

    #[inline]
    fn rematerializes(select: &Select<Self>, constant: &Inst) -> bool {
        if matches!(constant.op, Op::Global | Op::BlockAddress) {
            select.use_got();
        }
        true
    }

    fn size_frame(&self, _: &State, frame: &mut Frame) {
        encode::size_frame(frame);
    }

    fn leave_room_for_jump(emit: &mut Emit<Self>) {
        emit.leave_room_for_jump();
    }

    fn begin_function(emit: &mut Emit<Self>) {
        emit.compute_global_pointer();
    }

    fn begin_landing_pad(emit: &mut Emit<Self>) {
        emit.reload_global_pointer();
    }

    #[inline]
    fn copy(emit: &mut Emit<Self>, class: Class, to: Reg, from: Reg) {
        emit.op(registers::transfers(class).copy, [to, from], 0);
    }

    #[inline]
    fn reload(emit: &mut Emit<Self>, class: Class, to: Reg, base: Reg, offset: i32) {
        emit.access(registers::transfers(class).load, to, base, offset);
    }

    #[inline]
    fn spill(emit: &mut Emit<Self>, class: Class, from: Reg, base: Reg, offset: i32) {
        emit.access(registers::transfers(class).store, from, base, offset);
    }

    fn jump(emit: &mut Emit<Self>, label: Label) {
        emit.branch(opcodes::Opcode::B, [registers::ZERO; 2], label);
    }

    fn pad(code: &mut Code, bytes: u32) {
        code.bytes.resize(code.bytes.len() + bytes as usize, 0);
    }
}
