//! Thread-local variables for code that the system's loader does not know of.
//!
//! The address of such a symbol is then that of a descriptor, from which a helper finds this thread's copy.

use crate::ir::{CallFlags, CallSite, Cfg, Function, Inst, Op, Passing, Value};
use crate::support::Span;

/// Takes the address of a descriptor and an offset, and gives an address.
pub const HELPER: &str = "__subzero_thread_local";

pub(super) fn emulate(function: &mut Function, cfg: &Cfg) {
    for value in (0..function.insts.len()).map(Value::new) {
        let Inst { op: Op::ThreadLocal, ty, block, location, args: [global, ..], .. } = function[value]
        else {
            continue;
        };
        let (global, helper) = (function[function.resolve(global)], function.helper(HELPER));
        let operands = [
            function.add(Inst::with_bits(Op::Global, ty, helper.0, 0)),
            function.add(Inst::with_bits(Op::Global, ty, global.symbol().0, 0)),
            function.constant(ty, global.bits()),
        ];
        let (site, passings) = (function.calls.len() as u32, function.passings.len() as u32);
        function.calls.push(CallSite { flags: CallFlags::NO_UNWIND, passings, ..CallSite::default() });
        function.passings.extend([Passing::default(); 2]);
        let list = Span::append(&mut function.lists, operands);
        function[value] = Inst { block, location, ..Inst::with_span(Op::Call, ty, site, list) };
    }
    function.ops.insert(Op::Call);
    function.count_uses(cfg);
}
