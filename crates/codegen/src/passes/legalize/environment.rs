//! The float environment: its rounding mode by the control registers, and the rest by libm, whose layout it has.

use super::Rewriter;
use super::build::SCRATCH_ALIGN_LOG2;
use super::memory::Place;
use crate::ir::{Environment, Inst, Op, Type, Value};
use crate::machine::RoundingField;

/// Room for any `fenv_t`.
const STATE_BYTES: u32 = 32;
const TO_NEAREST: u64 = 1;

impl Rewriter<'_> {
    pub(super) fn legalize_environment(&mut self, inst: Inst) -> Value {
        let (access, operand) = (inst.environment(), self.f.list(&inst).first().copied());
        let helper = match (access, operand) {
            (Environment::GetRounding, _) => return self.rounding_mode(),
            (Environment::SetRounding, Some(mode)) => return self.set_rounding_mode(inst, mode),
            (Environment::Get, _) => "fegetenv",
            (Environment::GetModes, _) => "fegetmode",
            (Environment::Set | Environment::Reset, _) => "fesetenv",
            _ => "fesetmode",
        };
        if matches!(access, Environment::Reset | Environment::ResetModes) {
            let default = self.all_ones(self.pointer);
            return self.call_helper(helper, Type::VOID, &[default]);
        }
        let bytes = operand.map_or(inst.ty, |state| self.ty(state)).bytes().max(STATE_BYTES);
        let place = Place::at(self.new_slot(bytes.into(), SCRATCH_ALIGN_LOG2), SCRATCH_ALIGN_LOG2);
        if let Some(state) = operand {
            self.store(place, state);
        }
        let nothing = self.call_helper(helper, Type::VOID, &[place.address]);
        if operand.is_some() { nothing } else { self.load(inst.ty, place) }
    }

    /// The two bits at `index` in `table`, whose entries are words.
    fn look_up(&mut self, table: [u8; 4], index: Value) -> Value {
        let packed = table.iter().rfold(0, |packed, &entry| packed << 2 | u64::from(entry));
        let (packed, index) = (self.constant(self.word, packed), self.with_constant(Op::And, index, 3u32));
        let position = self.with_constant(Op::Shl, index, 1u32);
        let entry = self.binary(Op::LShr, packed, position);
        self.with_constant(Op::And, entry, 3u32)
    }

    fn read_control(&mut self, field: RoundingField) -> Value {
        self.push(Inst::nullary(Op::ReadControl, self.word).aux(field.register))
    }

    fn rounding_mode(&mut self) -> Value {
        let Some(&field) = self.target.rounding_fields().first() else {
            return self.constant(Type::I32, TO_NEAREST);
        };
        let mut modes = [0; 4];
        (0..).zip(field.codes).for_each(|(mode, code)| modes[usize::from(code)] = mode);
        let control = self.read_control(field);
        let code = self.with_constant(Op::LShr, control, field.shift);
        let mode = self.look_up(modes, code);
        self.cast(Op::Trunc, Type::I32, mode)
    }

    fn set_rounding_mode(&mut self, inst: Inst, mode: Value) -> Value {
        let fields = self.target.rounding_fields();
        if fields.is_empty() {
            return self.refuse(inst);
        }
        let mode = self.resize(self.word, mode, false);
        for &field in fields {
            let (control, code) = (self.read_control(field), self.look_up(field.codes, mode));
            let rest = self.with_constant(Op::And, control, !(3u64 << field.shift));
            let control = self.merge_bits(rest, code, field.shift.into());
            self.push(Inst::unary(Op::WriteControl, Type::VOID, control).aux(field.register));
        }
        Value::NONE
    }
}
