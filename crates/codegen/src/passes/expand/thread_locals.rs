//! Thread-local variables for code that the system's loader does not know of.
//!
//! The address of such a symbol is then that of a descriptor, from which a helper finds this thread's copy.

use crate::ir::{CallFlags, Cfg, Function, Inst, Op, Passing, Value};

/// Takes the address of a descriptor and an offset, and gives an address.
pub const HELPER: &str = "__subzero_thread_local";

pub(super) fn emulate(function: &mut Function, cfg: &Cfg) {
    for value in (0..function.insts.len()).map(Value::new) {
        let inst @ Inst { op: Op::ThreadLocal, ty, block, location, .. } = function[value] else { continue };
        let (global, helper) = (function[function.resolve(inst.input())], function.helper(HELPER));
        let operands = [
            function.add(Inst::global(ty, helper)),
            function.add(Inst::global(ty, global.symbol())),
            function.constant(ty, global.bits()),
        ];
        let call = function.call(ty, CallFlags::NO_UNWIND, &operands, &[Passing::default(); 2]);
        function[value] = Inst { block, location, ..call };
    }
    function.ops.insert(Op::Call);
    function.count_uses(cfg);
}
