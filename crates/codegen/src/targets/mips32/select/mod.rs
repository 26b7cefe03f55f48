//! Instruction selection: the dispatch, and the ways to add one hardware instruction.

mod atomic;
mod compare;
mod control;
mod float;
mod integer;
mod memory;

use super::Mips32;
use super::inst::{Fields, Instruction};
use super::opcodes::Opcode;
use crate::backend::select::Select;
use crate::ir::{Inst, Op, Type, Value};
use crate::machine::{Operand, Traits, read, write, write_tied};
use crate::support::error;

/// The operands of an instruction, of which those that `$zero` serves are left out.
struct Operands {
    list: [Operand; 4],
    len: usize,
    fields: Fields,
    next_field: u8,
}

impl Operands {
    #[inline]
    fn new() -> Self {
        Self { list: [read(Value::NONE); 4], len: 0, fields: Fields(0), next_field: 0 }
    }

    /// Fills the next register field.
    #[inline]
    fn field(&mut self, operand: Option<Operand>) {
        if let Some(operand) = operand {
            self.list[self.len] = operand;
            self.len += 1;
            self.fields.0 |= 1 << self.next_field;
        }
        self.next_field += 1;
    }

    /// Makes the result start as `old`, whose operand fills no field.
    #[inline]
    fn tie(&mut self, old: Value) {
        self.list[0] = write_tied(self.list[0].value, self.len as u8);
        self.list[self.len] = read(old);
        self.len += 1;
    }

    #[inline]
    fn as_slice(&self) -> &[Operand] {
        &self.list[..self.len]
    }
}

impl Select<'_, Mips32> {
    pub(super) fn select(&mut self, value: Value, inst: &Inst) {
        match inst.op {
            Op::Add => self.sum(value, inst.lhs(), inst.rhs()),
            Op::Sub => self.subtract(value, inst),
            Op::Mul => self.multiply(value, inst),
            Op::And | Op::Or | Op::Xor => self.bitwise(value, inst),
            Op::Shl | Op::LShr | Op::AShr => self.shift(value, inst),
            Op::Fshl | Op::Fshr => self.rotate(value, inst),
            Op::UDiv | Op::SDiv | Op::URem | Op::SRem => self.divide(value, inst),
            Op::SMulWide | Op::UMulWide => self.multiply_wide(value, inst),
            Op::AddPair | Op::SubPair => self.pair_arithmetic(value, inst),
            Op::Ctlz => self.set(value, Opcode::Clz, [inst.input()], 0),
            Op::Bswap => self.swap_bytes(value, inst),
            Op::Trunc if inst.ty == Type::I1 => self.set(value, Opcode::Andi, [inst.input()], 1),
            Op::Trunc => self.rename(value, inst.input()),
            Op::ZExt => self.zero_extend(value, inst.input()),
            Op::SExt => self.sign_extend(value, inst.input()),
            Op::ICmp | Op::FCmp | Op::ICmpPair => self.compute_condition(value, self.comparison(inst)),
            Op::Select => self.choose(value, inst),

            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv => self.float_arithmetic(value, inst),
            Op::FNeg | Op::FAbs | Op::CopySign => self.change_sign(value, inst),
            Op::Sqrt => {
                self.set(value, float::by_width(inst.ty, [Opcode::SqrtS, Opcode::SqrtD]), [inst.input()], 0)
            }
            Op::FpExt => self.set(value, Opcode::CvtDS, [inst.input()], 0),
            Op::FpTrunc => self.set(value, Opcode::CvtSD, [inst.input()], 0),
            Op::SiToFp => self.integer_to_float(value, inst),
            Op::FpToSi => self.float_to_integer(value, inst),
            Op::Bitcast if inst.ty.is_float() => self.set(value, Opcode::Mtc1, [inst.input()], 0),
            Op::Bitcast => self.float_word(value, inst.input(), 0),
            Op::ReadControl => self.set(value, Opcode::Cfc1, [], 0),
            Op::WriteControl => self.perform(Opcode::Ctc1, [inst.input()]),
            Op::FromWords => self.join_words(value, inst.lhs(), inst.rhs()),
            Op::ToWords => self.split_words(value, inst.input()),

            Op::Offset => self.displace(value, inst.base(), inst.displacement()),
            Op::Index => self.index(value, inst),
            Op::Load => self.load(value, inst),
            Op::Store => self.store(inst),
            Op::Prefetch => self.prefetch(inst),
            Op::Alloca => self.allocate(value, inst),
            Op::StackSave => self.push(Instruction::ReadReserved(super::registers::SP), &[write(value)]),
            Op::StackRestore => self.push(Instruction::SetStackPointer, &[read(inst.input())]),
            Op::ThreadLocal => self.thread_local(value, inst),
            Op::ThreadPointer => self.thread_pointer(value),
            Op::AtomicLoad | Op::AtomicStore | Op::AtomicRmw | Op::CmpXchg => self.atomic(value, inst),
            Op::Fence => self.synchronize(inst, true),

            Op::Branch => self.branch(inst),
            Op::JumpTable => self.jump_through_table(inst),
            Op::IndirectJump => self.push(Instruction::IndirectJump, &[read(inst.input())]),
            Op::Call => self.call(value, inst),
            Op::Return => self.return_results(inst),
            Op::VaStart => self.va_start(inst),
            Op::ReturnAddress | Op::FrameAddress => self.frame_information(value, inst),
            Op::Trap if let Some(check) = inst.failed_check() => {
                self.push_plain(Opcode::FailedCheck, &self.operands(None, []), (check as u16) << 6)
            }
            Op::Trap | Op::DebugTrap => self.perform(Opcode::Break, []),
            Op::Intrinsic => {
                let name = self.module.name(inst.symbol()).escape_ascii();
                self.refuse(error!(Unsupported, "the intrinsic `{name}`"));
            }
            op => self.refuse(error!(Internal, "`{}` of {} is not legal on mips32", op.name(), inst.ty)),
        }
    }

    /// Says that the function reads the GOT, if there is one.
    #[inline]
    pub(super) fn use_got(&self) {
        self.state.uses_got.set(self.target.is_pic);
    }

    /// Whether `$zero` can stand for `value`.
    #[inline]
    fn is_zero(&self, value: Value) -> bool {
        let inst = &self.function[value];
        ((inst.op == Op::Const && inst.bits() == 0) || inst.op == Op::Undef) && inst.ty.is_int()
    }

    fn zero(&mut self) -> Value {
        self.constant(Type::I32, 0)
    }

    /// The sign-extended value of a constant.
    #[inline]
    fn immediate(&self, value: Value) -> Option<i32> {
        self.function.signed(value).map(|constant| constant as i32)
    }

    #[inline]
    fn source(&self, value: Value) -> Option<Operand> {
        (!self.is_zero(value)).then_some(read(value))
    }

    #[inline]
    fn operands<const N: usize>(&self, result: Option<Value>, sources: [Value; N]) -> Operands {
        let mut operands = Operands::new();
        if let Some(result) = result {
            operands.field(Some(write(result)));
        }
        for source in sources {
            operands.field(self.source(source));
        }
        operands
    }

    #[inline]
    fn push_plain(&mut self, opcode: Opcode, operands: &Operands, low: u16) {
        // No edit touches HI, LO or the float condition, so nothing needs `Traits::READS_FLAGS`.
        let instruction = Instruction::Plain { opcode, fields: operands.fields, low };
        self.push_with(instruction, Traits::NONE, operands.as_slice());
    }

    /// Defines `value` by one instruction.
    fn set<const N: usize>(&mut self, value: Value, opcode: Opcode, sources: [Value; N], low: u16) {
        self.push_plain(opcode, &self.operands(Some(value), sources), low);
    }

    /// Makes a new word by one instruction.
    fn make<const N: usize>(&mut self, opcode: Opcode, sources: [Value; N], low: u16) -> Value {
        let value = self.temporary(Type::I32);
        self.set(value, opcode, sources, low);
        value
    }

    /// Defines `value` by an instruction that changes `old` in place.
    fn update<const N: usize>(
        &mut self,
        value: Value,
        old: Value,
        opcode: Opcode,
        sources: [Value; N],
        low: u16,
    ) {
        let mut operands = self.operands(Some(value), sources);
        operands.tie(old);
        self.push_plain(opcode, &operands, low);
    }

    /// Adds an instruction that defines no value.
    fn perform<const N: usize>(&mut self, opcode: Opcode, sources: [Value; N]) {
        self.push_plain(opcode, &self.operands(None, sources), 0);
    }
}

/// The low half of an instruction that sign-extends it to `constant`.
#[inline]
fn signed_half(constant: i32) -> Option<u16> {
    i16::try_from(constant).ok().map(i16::cast_unsigned)
}
