//! Instruction selection: the dispatch by operation, and the operands of data-processing instructions.

mod atomic;
mod compare;
mod control;
mod float;
mod integer;
mod intrinsic;
mod memory;
mod shuffle;
mod vector;

use super::Arm32;
use super::inst::{Alu, Cond, Data, Flexible, Immediate, Instruction, Shift};
use super::opcodes::Opcode;
use super::registers::R0;
use crate::backend::select::{Select, extra};
use crate::ir::{Inst, Op, Type, Value};
use crate::machine::{Operand, Traits, read, read_fixed, write, write_tied};
use crate::support::error;

/// A [`Flexible`] input with its values.
#[derive(Clone, Copy)]
struct Last {
    form: Flexible,
    values: [Value; 2],
}

impl Last {
    fn register(value: Value) -> Self {
        Self::shifted(value, Shift::Lsl, 0)
    }

    fn shifted(value: Value, shift: Shift, bits: u8) -> Self {
        let form = if bits == 0 { Flexible::REGISTER } else { Flexible::Shifted(shift, bits) };
        Self { form, values: [value; 2] }
    }

    fn immediate(immediate: Immediate) -> Self {
        Self { form: Flexible::Immediate(immediate), values: [Value::NONE; 2] }
    }

    fn byte(value: u8) -> Self {
        Self::immediate(Immediate::byte(value))
    }

    fn is_register(self) -> bool {
        self.form == Flexible::REGISTER
    }
}

/// A data-processing operation with its inputs, not yet pushed.
#[derive(Clone, Copy)]
struct Operation {
    op: Alu,
    /// Unused by a move.
    first: Value,
    last: Last,
}

impl Operation {
    fn new(op: Alu, first: Value, last: Last) -> Self {
        Self { op, first, last }
    }

    fn moving(op: Alu, last: Last) -> Self {
        Self { op, first: Value::NONE, last }
    }

    fn data(self) -> Data {
        Data::new(self.op, self.last.form)
    }

    /// Its operands, after room for a result, and where they end.
    #[inline]
    fn operands(self) -> ([Operand; 5], usize) {
        let [last, count] = self.last.values.map(read);
        let end = self.last.form.operand_count();
        if self.op.is_move() {
            ([last, last, count, count, count], 1 + end)
        } else {
            ([last, read(self.first), last, count, count], 2 + end)
        }
    }
}

impl Select<'_, Arm32> {
    #[inline]
    pub(super) fn select(&mut self, value: Value, inst: &Inst) {
        match inst.op {
            _ if inst.ty.is_vector() => self.vector_instruction(value, inst),
            Op::Load => self.load(value, inst),
            Op::Store => self.store(inst),
            Op::Offset => self.add_constant(value, inst.base(), inst.displacement()),
            Op::Index => self.index(value, inst),
            Op::Add => self.addition(value, inst),
            Op::Sub => self.subtraction(value, inst),
            Op::Mul => self.multiplication(value, inst),
            Op::And | Op::Or | Op::Xor => self.logic(value, inst),
            Op::Shl | Op::LShr | Op::AShr => self.shift(value, inst),
            Op::ZExt | Op::SExt => self.extension(value, inst),
            Op::Trunc if inst.ty == Type::I1 => {
                self.compute(value, Operation::new(Alu::And, inst.input(), Last::byte(1)))
            }
            Op::Trunc => self.rename(value, inst.input()),
            Op::ICmp | Op::FCmp | Op::ICmpPair => {
                let cond = self.set_flags(self.comparison(inst));
                self.set_if(value, cond, 1);
            }
            Op::Select => self.choice(value, inst),
            Op::Branch => self.branch(inst.condition()),
            Op::Call => self.call(value, inst),
            Op::Return => {
                self.pass_results(inst);
                self.push_exit(Instruction::Return);
            }
            _ => self.rare_instruction(value, inst),
        }
    }

    fn rare_instruction(&mut self, value: Value, inst: &Inst) {
        use Op::*;
        match inst.op {
            SDiv | UDiv | SRem | URem => self.division(value, inst),
            Fshl | Fshr => self.rotation(value, inst),
            SMin | SMax | UMin | UMax => self.extreme(value, inst),
            Abs | Ctlz | Cttz | Bswap | BitReverse | SAddSat | SSubSat => self.bit_operation(value, inst),
            SAddOverflow | UAddOverflow | SSubOverflow | USubOverflow => self.checked(value, inst),
            SMulWide | UMulWide => self.wide_product(value, inst),
            AddPair | SubPair => self.pair_arithmetic(value, inst),
            FAdd | FSub | FMul | FDiv | FNeg | FAbs | Sqrt | FMulAdd | Math => {
                self.float_arithmetic(value, inst)
            }
            Bitcast | FromWords | ToWords | FpExt | FpTrunc => self.float_cast(value, inst),
            SiToFp | UiToFp | FpToSi | FpToUi | FpToSiSat | FpToUiSat => self.float_conversion(value, inst),
            AtomicLoad | AtomicStore | AtomicRmw | CmpXchg | Fence => self.atomic(value, inst),
            AtomicLoadPair | AtomicStorePair | CmpXchgPair => self.atomic(value, inst),
            LoadPair | StorePair => self.transfer_pair(value, inst),
            SetJump => self.set_jump(value, inst.address()),
            LongJump => self.push(Instruction::LongJump, &[read_fixed(inst.address(), R0)]),
            Prefetch => self.push(Instruction::Plain(Opcode::Pld), &[read(inst.address())]),
            Alloca => self.push(
                Instruction::Alloca { align_log2: inst.align_log2() },
                &[write(value), read(inst.input())],
            ),
            StackSave => self.push(Instruction::SaveStack, &[write(value)]),
            StackRestore => self.push(Instruction::RestoreStack, &[read(inst.input())]),
            ThreadPointer | ReadThreadPointer => {
                self.push(Instruction::Plain(self.target.thread_pointer()), &[write(value)])
            }
            ReadControl => self.push(Instruction::Plain(Opcode::ReadControl), &[write(value)]),
            WriteControl => self.push(Instruction::Plain(Opcode::WriteControl), &[read(inst.input())]),
            ThreadLocal => self.thread_local(value, inst),
            ReturnAddress | FrameAddress => self.frame_record(value, inst),
            VaStart => self.va_start(inst.address()),
            Trap if let Some(check) = inst.failed_check() => {
                self.push(Instruction::FailedCheck(check as u8), &[])
            }
            Trap => self.push(Instruction::Plain(Opcode::Trap), &[]),
            DebugTrap => self.push(Instruction::Plain(Opcode::Breakpoint), &[]),
            JumpTable => {
                let entries = self.function.successors(inst.block).len() as u32;
                self.push(Instruction::JumpTable { entries }, &[read(inst.input())]);
            }
            IndirectJump => self.push(Instruction::Plain(Opcode::Bx), &[read(inst.input())]),
            Intrinsic => self.intrinsic(value, inst),
            ExtractLane => self.extract_lane(value, inst, false),
            Reduce => self.reduction(value, inst),
            StoreLow => self.store_low(inst),
            op => self.refuse(error!(Internal, "`{}` of {} is not legal on arm32", op.name(), inst.ty)),
        }
    }

    /// The bits of a `Const`, zero-extended.
    #[inline]
    fn bits_of(&self, value: Value) -> Option<u32> {
        self.function.unsigned(value).map(|bits| bits as u32)
    }

    /// `value` as a flexible input. The upper bits of a narrow one may be anything.
    #[inline]
    fn flexible(&self, value: Value) -> Last {
        let inst = &self.function[value];
        let shift = match inst.op {
            Op::Const => {
                return Immediate::new(inst.bits() as u32).map_or(Last::register(value), Last::immediate);
            }
            Op::Shl => Shift::Lsl,
            Op::LShr if inst.ty == Type::I32 => Shift::Lsr,
            Op::AShr if inst.ty == Type::I32 => Shift::Asr,
            Op::Fshl | Op::Fshr => Shift::Ror,
            _ => return Last::register(value),
        };
        let count = if shift == Shift::Ror { inst.count() } else { inst.rhs() };
        match self.bits_of(count) {
            Some(bits) if self.pays_to_absorb(value, inst) => {
                let bits = if inst.op == Op::Fshl { bits.wrapping_neg() } else { bits };
                Last::shifted(inst.input(), shift, (bits % 32) as u8)
            }
            None if inst.op != Op::Fshl && self.sole(value, inst.op).is_some() => {
                Last { form: Flexible::ShiftedBy(shift), values: [inst.input(), count] }
            }
            _ => Last::register(value),
        }
    }

    /// `a op b`, or `b swapped a` if only `a` gains from being the flexible input.
    #[inline]
    fn either_way(&self, op: Alu, swapped: Alu, a: Value, b: Value) -> Operation {
        let last = self.flexible(b);
        if last.is_register() {
            let other = self.flexible(a);
            if !other.is_register() {
                return Operation::new(swapped, b, other);
            }
        }
        Operation::new(op, a, last)
    }

    #[inline]
    fn push_operation(&mut self, value: Value, data: Data, operation: Operation) {
        let (mut operands, end) = operation.operands();
        operands[0] = write(value);
        let traits = Traits::READS_FLAGS.when(data.op.reads_carry());
        self.push_with(Instruction::Data(data), traits, &operands[..end]);
    }

    #[inline]
    fn compute(&mut self, value: Value, operation: Operation) {
        self.push_operation(value, operation.data(), operation);
    }

    fn computed(&mut self, operation: Operation) -> Value {
        let value = self.temporary(Type::I32);
        self.compute(value, operation);
        value
    }

    /// Defines `value` by `operation` if `cond` holds, and else as `otherwise`.
    fn compute_if(&mut self, value: Value, cond: Cond, operation: Operation, otherwise: Value) {
        let (mut operands, mut end) = operation.operands();
        let tied = operands[1..end]
            .iter()
            .position(|operand| operand.value == otherwise)
            .map_or(end, |index| index + 1);
        if tied == end {
            operands[end] = read(otherwise);
            end += 1;
        }
        operands[0] = write_tied(value, tied as u8);
        self.push_with(Instruction::Data(operation.data().when(cond)), Traits::READS_FLAGS, &operands[..end]);
    }

    fn unary(&mut self, opcode: Opcode, value: Value, a: Value) {
        self.push(Instruction::Plain(opcode), &[write(value), read(a)]);
    }

    fn binary(&mut self, opcode: Opcode, value: Value, a: Value, b: Value) {
        self.push(Instruction::Plain(opcode), &[write(value), read(a), read(b)]);
    }
}
