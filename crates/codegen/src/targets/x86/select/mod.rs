//! Instruction selection.
//!
//! Narrow integers are computed in 32 bits. Every instruction that defines an i32 writes a 32-bit register,
//! which clears the upper half; [`conversion`] relies on that.

mod atomic;
mod bits;
mod compare;
mod control;
mod conversion;
mod far;
mod float;
mod fused;
mod integer;
mod intrinsic;
mod lanes;
mod masked;
mod memory;
mod operand;
mod predicate;
mod scalar_intrinsic;
mod shuffle;
mod varargs;
mod vector;
mod vector_operand;
mod wide_shuffle;
mod without_sse2;
mod x87;

pub(super) use float::float_predicate;
pub(super) use operand::{constant_words, is_near};
pub(super) use shuffle::plan_shuffle;
pub(super) use vector_operand::Pattern;
pub(super) use x87::x87_store;

use super::X86;
use super::features::Features;
use super::inst::{Cond, Instruction, Operation, Origin, Rm, Size};
use super::opcodes::{Bare, Opcode};
use crate::backend::select::{Condition, Select, extra};
use crate::ir::{CodeModel, Inst, IntCond, Op, Segment, Type, Value};
use crate::machine::{Traits, read, read_any, read_fixed, write, write_fixed, write_near, write_tied};
use crate::support::error;
use operand::Source;

impl Select<'_, X86> {
    pub(super) fn select(&mut self, value: Value, inst: &Inst) {
        let is_vector = inst.ty.is_vector();
        match inst.op {
            Op::Load | Op::AtomicLoad => self.load(value, inst),
            Op::Store => self.store(inst),
            Op::Call => self.call(value, inst),
            Op::Intrinsic => self.intrinsic(value, inst),
            Op::Const | Op::WideConst | Op::Global | Op::BlockAddress => {
                self.constant_with_operands(value, inst)
            }
            Op::ExtractLane | Op::InsertLane if !self.target.has(Features::SSE2) => {
                self.lane_through_memory(value, inst)
            }
            Op::ExtractLane => self.extract_lane(value, inst),
            Op::InsertLane => self.insert_lane(value, inst),
            Op::Bitcast => self.bitcast(value, inst),
            Op::StoreLow => self.store_low(inst),
            Op::SignMask => self.sign_bits(value, inst.input()),
            Op::MaskedStore => self.masked_store(inst),
            Op::Scatter => self.gather_or_scatter(value, inst),
            _ if is_vector => self.vector(value, inst),

            Op::Offset => self.offset(value, inst),
            Op::Index => self.index(value, inst),
            Op::Add => self.add_integers(value, inst),
            Op::Sub => self.subtract(value, inst),
            Op::Mul => self.multiply(value, inst),
            Op::And => self.and(value, inst),
            Op::Or | Op::Xor => self.or(value, inst),
            Op::UDiv | Op::SDiv | Op::URem | Op::SRem => self.divide(value, inst),
            Op::SMulWide | Op::UMulWide => self.multiply_wide(inst, value, extra(value, 1)),
            Op::AddPair | Op::SubPair => self.pair_arithmetic(value, inst),
            Op::SAddOverflow | Op::UAddOverflow | Op::SSubOverflow | Op::USubOverflow => {
                self.checked_sum(value, inst)
            }
            Op::SMulOverflow | Op::UMulOverflow => self.checked_product(value, inst),
            Op::Abs => self.absolute(value, inst),
            Op::Shl | Op::LShr | Op::AShr => self.shift(value, inst),
            Op::Fshl | Op::Fshr => self.funnel_shift(value, inst),
            Op::Ctlz | Op::Cttz | Op::Ctpop => self.count_bits(value, inst),
            Op::DepositBits | Op::ExtractBits => {
                let opcode = if inst.op == Op::DepositBits { Opcode::Pdep } else { Opcode::Pext };
                let mask = self.source(inst.rhs());
                self.put_vex(opcode.sized(Size::full(inst.ty)), value, inst.lhs(), mask);
            }
            Op::Bswap => self.swap_bytes(value, inst),

            Op::ICmp | Op::FCmp | Op::ICmpPair => self.set(value, self.comparison(inst)),
            Op::Select if inst.ty.is_int() && self.choose_twice(value, inst) => {}
            Op::Select => {
                self.choose(value, inst.ty, self.condition(inst.condition()), inst.if_true(), inst.if_false())
            }
            Op::SMin => self.extreme(value, inst, IntCond::Slt),
            Op::SMax => self.extreme(value, inst, IntCond::Sgt),
            Op::UMin => self.extreme(value, inst, IntCond::Ult),
            Op::UMax => self.extreme(value, inst, IntCond::Uge),

            Op::Trunc => self.truncate(value, inst),
            Op::ZExt => self.zero_extend(value, inst),
            Op::SExt => self.sign_extend(value, inst),
            Op::FpExt | Op::FpTrunc | Op::SiToFp | Op::FpToSi | Op::UiToFp | Op::FpToUi => {
                self.convert(value, inst)
            }
            Op::SiToFpPair => self.x87_from_pair(value, inst),
            Op::FpToSiPair => self.x87_to_integer(value, inst),
            Op::FromWords => self.join_words(value, inst.lhs(), inst.rhs()),
            Op::ToWords => self.split_words(value, inst.input()),
            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::Sqrt | Op::FNeg | Op::FAbs
                if self.target.uses_x87_for(inst.ty) =>
            {
                self.x87_arithmetic(value, inst);
            }
            Op::FAdd | Op::FSub | Op::FMulAdd | Op::Math
                if self.target.has(Features::FMA) && self.fuse(value, inst) => {}
            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv => self.float_arithmetic(value, inst),
            Op::FNeg | Op::FAbs | Op::CopySign => self.change_sign(value, inst),
            Op::Sqrt | Op::Math => self.float_function(value, inst),
            Op::ReadControl | Op::WriteControl => self.float_control(value, inst),

            Op::AtomicStore => self.atomic_store(inst),
            Op::AtomicRmw => self.atomic_update(value, inst),
            Op::CmpXchg => self.compare_exchange(value, inst),
            Op::CmpXchgPair => self.compare_exchange_pair(value, inst),
            Op::AtomicLoadPair => self.atomic_load_pair(value, inst),
            Op::AtomicStorePair => self.atomic_store_pair(inst),
            Op::Fence => self.fence(inst),
            Op::Prefetch => self.prefetch(inst),
            Op::Alloca | Op::StackSave | Op::StackRestore => self.move_stack(value, inst),
            Op::SetJump => self.set_jump(value, inst.address()),
            Op::CatchReturn | Op::CleanupReturn => {
                self.push(Instruction::LeaveFunclet { is_catch: inst.op == Op::CatchReturn }, &[])
            }
            Op::LongJump => self.long_jump(inst.address()),
            Op::ThreadLocal => self.thread_local(value, inst),
            Op::InSegment => {
                self.refuse(error!(Unsupported, "an access to a segment that needs a loop or a call"))
            }
            Op::ThreadPointer if self.target.system == crate::machine::System::MacOs => {
                self.refuse(error!(Unsupported, "`llvm.thread.pointer` on macOS"))
            }
            Op::ThreadPointer | Op::ReadThreadPointer => self.load_thread_word(value, 0),
            Op::StackGuard if self.target.code_model == CodeModel::Kernel => {
                let guard = Source::at(Origin::Segment, Segment::Gs as u32, inst.aux.into());
                self.put(Opcode::Mov.sized(Size::Quad), &[write(value)], guard);
            }
            Op::StackGuard => self.load_thread_word(value, inst.aux.into()),
            Op::ReturnAddress | Op::FrameAddress => self.frame_address(value, inst),
            Op::VaStart => self.va_start(inst.address()),
            Op::VaArg => self.va_arg(value, inst),
            Op::Trap if let Some(check) = inst.failed_check() => {
                self.push(Instruction::FailedCheck(check as u8), &[])
            }
            Op::Trap => self.bare(Bare::Ud2),
            Op::DebugTrap => self.bare(Bare::Int3),

            Op::Branch => self.branch(inst),
            Op::JumpTable => self.jump_table(inst.input()),
            Op::IndirectJump if self.target.has(Features::RETPOLINE_BRANCHES) => {
                self.jump_by_thunk(inst.input())
            }
            Op::IndirectJump if self.target.is_sandboxed => {
                self.push(Instruction::GuardedJump, &[read(inst.input())])
            }
            Op::IndirectJump => {
                let address = self.source(inst.input());
                self.put(Opcode::Jmp, &[], address);
            }
            Op::Return => self.return_results(inst),
            _ => self.refuse_operation(inst),
        }
    }
}
