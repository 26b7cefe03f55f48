//! Branches to thunks that keep the processor from predicting a target, and the hooks at a function's start.

use super::super::X86;
use super::super::features::Features;
use super::super::opcodes::Bare;
use super::super::registers::{AX, CX, DI, DX, R11};
use crate::backend::emit::Emit;
use crate::ir::Hooks;
use crate::machine::{Referent, Reg, Thunk, text};

/// A retpoline calls past a loop that catches speculation, replaces that call's return address by the register, and
/// returns. Each row also has the name of the thunk that the kernel brings.
macro_rules! retpolines {
    ($($reg:ident $name:literal $($store:literal)*,)*) => {
        &[$((
            $reg,
            concat!("__x86_indirect_thunk_", $name),
            Thunk {
                name: concat!("__llvm_retpoline_", $name),
                code: &[0xe8, 7, 0, 0, 0, 0xf3, 0x90, 0x0f, 0xae, 0xe8, 0xeb, 0xf9, $($store,)* 0x24, 0xc3],
            },
        ),)*]
    };
}

static RETPOLINES: &[(Reg, &str, Thunk)] = retpolines! {
    R11 "r11" 0x4c 0x89 0x1c, AX "eax" 0x89 0x04, CX "ecx" 0x89 0x0c, DX "edx" 0x89 0x14, DI "edi" 0x89 0x3c,
};

impl Emit<'_, X86> {
    /// Calls or jumps to the address in `reg`, by a retpoline.
    #[cold]
    pub(super) fn transfer_by_thunk(&mut self, is_call: bool, reg: Reg) {
        const CS: u8 = 0x2e;
        let (_, name, own) = RETPOLINES.iter().find(|row| row.0 == reg).expect("the register has a thunk");
        if reg == R11 && self.module.abi.pads_thunk_branches {
            text!(self.code, ".byte {CS:#x}");
            self.code.byte(CS);
        }
        let is_external = self.target.has(Features::RETPOLINE_THUNK);
        self.transfer(is_call, if is_external { Referent::Named(name) } else { Referent::Thunk(own) }, true);
    }

    #[cold]
    pub(super) fn return_by_thunk(&mut self) {
        self.transfer(false, Referent::Named("__x86_return_thunk"), true);
    }

    pub(in super::super) fn begin_with_hooks(&mut self, hooks: &Hooks) {
        if hooks.is_redirectable {
            self.code.align_log2 = self.code.align_log2.max(4);
            self.bare(Bare::ShortNop);
        }
        if hooks.calls_fentry {
            self.transfer(true, Referent::Named("__fentry__"), true);
        }
    }
}
