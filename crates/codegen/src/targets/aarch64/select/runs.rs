//! The instructions that take a run of consecutive vector registers: table lookups, and interleaved loads and stores.
//!
//! The allocator knows no runs, so each kind has fixed registers. Calls keep none of them.

use super::super::AArch64;
use super::super::inst::Word;
use super::super::opcodes::Opcode;
use super::super::registers::v;
use crate::backend::select::Select;
use crate::ir::{Inst, Op, Value};
use crate::machine::{Operand, read, read_fixed, write, write_fixed, write_tied};

/// The first register of tables, which tend to stay there throughout a loop, and that of transfers.
const TABLES: u8 = 28;
const TRANSFERS: u8 = 24;

impl Select<'_, AArch64> {
    /// `inputs` are what a `tbx` keeps, the tables and the indices.
    pub(super) fn look_up(&mut self, value: Value, opcode: Opcode, inputs: &[Value]) {
        let (inputs, indices) = inputs.split_at(inputs.len() - 1);
        let (old, tables) = inputs.split_at(usize::from(opcode == Opcode::Tbx));
        let word = opcode.lanes(self.ty(indices[0])).with((tables.len() as u32 - 1) << 13);
        let table = |index: usize| match tables.len() {
            1 => read(tables[0]),
            _ => read_fixed(tables[index], v(TABLES + index as u8)),
        };
        let result = if old.is_empty() { write(value) } else { write_tied(value, 3) };
        let mut operands = vec![result, table(0), read(indices[0])];
        operands.extend(old.iter().copied().map(read).chain((1..tables.len()).map(table)));
        self.op(word, &operands);
    }

    /// The results of `value`, if it has any.
    fn results(&self, value: Value) -> Vec<Value> {
        let results = std::iter::once(value).chain(self.function.extras(value));
        results.filter(|&result| self.ty(result).is_vector()).collect()
    }

    /// `inputs` are any vectors, and then the address. So they are for the next one.
    pub(super) fn transfer_separately(&mut self, value: Value, inputs: &[Value]) {
        let (stored, address) = inputs.split_at(inputs.len() - 1);
        for (index, &data) in (0..).zip(stored) {
            self.store_at(address[0], index * self.ty(data).bytes() as i32, data);
        }
        for (index, result) in (0..).zip(self.results(value)) {
            self.load_at(result, address[0], index * self.ty(result).bytes() as i32);
        }
    }

    pub(super) fn transfer_run(&mut self, value: Value, word: Word, inputs: &[Value]) {
        let (given, address) = inputs.split_at(inputs.len() - 1);
        let loaded = (TRANSFERS..).zip(self.results(value)).map(|(reg, result)| write_fixed(result, v(reg)));
        let given = (TRANSFERS..).zip(given).map(|(reg, &input)| read_fixed(input, v(reg)));
        let mut operands: Vec<Operand> = loaded.chain(given).collect();
        operands.insert(1, read(address[0]));
        self.op(word, &operands);
    }

    /// `LoadInterleaved` and `StoreInterleaved`.
    pub(super) fn transfer_interleaved(&mut self, value: Value, inst: &Inst) {
        use Opcode::*;
        let inputs = self.function.list(inst).to_vec();
        let (opcodes, ty) = match inst.op {
            Op::LoadInterleaved => ([Ld2, Ld3, Ld4], inst.ty),
            _ => ([St2, St3, St4], self.ty(inputs[0])),
        };
        self.transfer_run(value, opcodes[usize::from(inst.aux) - 2].run_of(ty), &inputs);
    }
}
