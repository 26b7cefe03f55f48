//! Code that a program writes while it runs.

use super::Rewriter;
use super::memory::Place;
use crate::ir::{Definition, Inst, Op, Type, Value};

impl Rewriter<'_> {
    pub(super) fn write_trampoline(&mut self, inst: Inst) -> Value {
        let [start, mut function, chain] = inst.inputs();
        let (conventions, callee) = (self.target.conventions(), &self.f[function]);
        let is_known = callee.op == Op::Global && callee.symbol().as_helper().is_none();
        let convention = match is_known.then(|| self.module.symbol(callee.symbol()).definition) {
            Some(Definition::Function(index)) => {
                conventions.row(self.module.functions[index as usize].convention)
            }
            _ => Some(conventions.c),
        };
        let Some(trampoline) = convention.and_then(|convention| self.target.trampoline(convention.nest?))
        else {
            return self.refuse(inst);
        };
        let place = Place::at(start, 0);
        for (offset, &byte) in (0u32..).zip(trampoline.code) {
            let is_within = |field: u32| (field..field + self.word.bytes()).contains(&offset);
            if !is_within(trampoline.chain_at) && !is_within(trampoline.function_at) {
                let byte = self.constant(Type::I8, byte.into());
                self.store_at(place, offset, byte);
            }
        }
        let end = self.advance(place, trampoline.code.len() as u64).address;
        if trampoline.is_relative {
            function = self.binary(Op::Sub, function, end);
        }
        self.store_at(place, trampoline.chain_at, chain);
        self.store_at(place, trampoline.function_at, function);
        self.clear_cache(start, end)
    }

    pub(super) fn clear_cache(&mut self, start: Value, end: Value) -> Value {
        if !self.target.sees_written_code() {
            self.call_helper("__clear_cache", Type::VOID, &[start, end]);
        }
        Value::NONE
    }
}
