//! Selection: the dispatch on each operation, and the helpers that all of its parts use.

mod atomic;
mod bits;
mod compare;
mod control;
mod float;
mod integer;
mod intrinsic;
mod masks;
mod memory;
mod runs;
mod shuffle;
pub(super) mod varargs;
mod vector;
mod widening;

pub use float::math_opcodes;
pub use vector::reduction_opcodes;

use super::AArch64;
use super::inst::{Instruction, Word};
use super::registers::{ZR, number};
use crate::backend::select::Select;
use crate::ir::{Inst, Op, Type, Value};
use crate::machine::{Operand, Traits, read, write, write_tied};

/// The most registers that one word names.
const MAX_OPERANDS: usize = 4;

impl Select<'_, AArch64> {
    pub(super) fn select(&mut self, value: Value, inst: &Inst) {
        use Op::*;
        match inst.op {
            Load => self.load(value, inst),
            Store => self.store(inst),
            Call => self.call(value, inst),
            Branch => self.branch(inst.condition()),
            Select => self.choose(value, inst),
            Bitcast => self.bitcast(value, inst),
            Intrinsic => self.intrinsic(value, inst),
            LoadInterleaved | StoreInterleaved => self.transfer_interleaved(value, inst),
            ExtractLane | Reduce | SignMask | StoreLow => self.vector(value, inst),
            _ if inst.ty.is_vector() => self.vector(value, inst),
            Add | Sub => self.add_or_subtract(value, inst),
            Offset if inst.displacement() == 0 => self.rename(value, inst.base()),
            Offset => self.add_constant(value, inst.ty, inst.base(), inst.displacement().into()),
            Index => self.index(value, inst),
            Mul => self.multiply(value, inst),
            UDiv | SDiv | URem | SRem => self.divide(value, inst),
            SMulWide | UMulWide => self.multiply_wide(value, inst),
            SAddOverflow | UAddOverflow | SSubOverflow | USubOverflow => self.overflowing(value, inst),
            AddPair | SubPair => self.add_pairs(value, inst),
            And | Or | Xor => self.logical(value, inst),
            Shl | LShr | AShr => self.shift(value, inst),
            Fshl | Fshr => self.funnel_shift(value, inst),
            Ctlz | Cttz | Ctpop | Bswap | BitReverse => self.rearrange_bits(value, inst),
            Trunc => self.truncate(value, inst),
            ZExt => self.zero_extend(value, inst),
            SExt => self.sign_extend(value, inst),
            ICmp | FCmp | ICmpPair => self.comparison_value(value, inst),
            SMin | SMax | UMin | UMax | Abs => self.extreme(value, inst),
            AtomicLoad | AtomicStore | AtomicRmw | CmpXchg | CmpXchgPair | Fence => self.atomic(value, inst),
            LoadPair | StorePair => self.transfer_pair(value, inst),
            AtomicLoadPair | AtomicStorePair => self.atomic_pair(value, inst),
            Return | JumpTable | IndirectJump | Trap | DebugTrap | Alloca | StackSave | StackRestore
            | FrameAddress | ReturnAddress | ThreadLocal | ThreadPointer | ReadThreadPointer | SetJump
            | LongJump | VaStart | Prefetch => {
                self.control(value, inst);
            }
            _ => self.float(value, inst),
        }
    }

    #[inline]
    fn op(&mut self, word: impl Into<Word>, operands: &[Operand]) {
        self.push(Instruction::Plain(word.into()), operands);
    }

    /// Defines `value` by one instruction that reads `inputs`.
    #[inline]
    fn compute<const N: usize>(&mut self, value: Value, word: impl Into<Word>, inputs: [Value; N]) {
        let mut operands = [write(value); MAX_OPERANDS];
        operands[1..=N].copy_from_slice(&inputs.map(read));
        self.op(word, &operands[..=N]);
    }

    /// As `compute`, for a new temporary.
    fn computed<const N: usize>(&mut self, ty: Type, word: impl Into<Word>, inputs: [Value; N]) -> Value {
        let value = self.temporary(ty);
        self.compute(value, word, inputs);
        value
    }

    /// As `compute`, for an instruction that changes `old` in place.
    fn update<const N: usize>(
        &mut self,
        value: Value,
        old: Value,
        word: impl Into<Word>,
        inputs: [Value; N],
    ) {
        let mut operands = [read(old); MAX_OPERANDS];
        operands[0] = write_tied(value, N as u8 + 1);
        operands[1..=N].copy_from_slice(&inputs.map(read));
        self.op(word, &operands[..N + 2]);
    }

    /// Pushes a word in which every input may be the zero register, and uses that for a constant 0.
    fn op_with_zeros(&mut self, mut word: Word, traits: Traits, operands: &[Operand]) {
        let (mut kept, mut count) = ([operands[0]; MAX_OPERANDS], 0);
        for (&operand, field) in operands.iter().zip(word.opcode.fields()) {
            if self.is_zero(operand.value) {
                word = word.with(number(ZR) << field);
            } else {
                kept[count] = operand;
                count += 1;
            }
        }
        self.push_with(Instruction::Plain(word), traits, &kept[..count]);
    }

    #[inline]
    fn is_zero(&self, value: Value) -> bool {
        self.function.unsigned(value) == Some(0)
    }

    fn listed<const N: usize>(&self, inst: &Inst) -> [Value; N] {
        std::array::from_fn(|index| self.function.list(inst)[index])
    }
}
