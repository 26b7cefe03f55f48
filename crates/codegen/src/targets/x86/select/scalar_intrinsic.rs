//! The forms of intrinsics that have no vectors. Their types have been checked against their rows.

use super::super::intrinsics::Form;
use super::super::registers::{AX, CX, DX, xmm};
use super::*;

impl Select<'_, X86> {
    pub(super) fn scalar_intrinsic(
        &mut self,
        form: Form,
        value: Value,
        ty: Type,
        inputs: &[Value],
    ) -> Option<()> {
        match (form, inputs) {
            (Form::Bits(opcode, in_order), &[a, b]) => {
                let (in_prefix, last) = if in_order { (a, b) } else { (b, a) };
                let source = self.source(last);
                self.put_vex(opcode.sized(Size::full(ty)), value, in_prefix, source);
            }
            (Form::Crc, &[sum, data]) => {
                let size = Size::exact(self.ty(data));
                let source = self.exact_source(data, size);
                self.put(Opcode::Crc32.sized(size), &[write_tied(value, 1), read(sum)], source);
            }
            (Form::WithCarry(opcode), &[carry, a, b]) => {
                self.modified(Opcode::AddImmediate.sized(Size::Byte).with(-1), carry);
                self.combine(opcode.sized(Size::full(self.ty(a))), extra(value, 1), a, read_any(b));
                self.set_from_flags(value, Cond::Below);
            }
            (Form::Random(opcode), []) => {
                self.put(opcode.sized(Size::exact(ty)), &[], write(value));
                self.set_from_flags(extra(value, 1), Cond::Below);
            }
            (Form::ProcessorId, []) => self.put(Opcode::Rdpid, &[], write(value)),
            (Form::OnMemory(opcode, is_quad), &[address, ref components @ ..])
                if self.target.is_64 || !is_quad =>
            {
                let operation = opcode.sized(if is_quad { Size::Quad } else { Size::Long });
                let memory = self.memory(address);
                match *components {
                    [high, low] => self.put(operation, &[read_fixed(high, DX), read_fixed(low, AX)], memory),
                    _ => self.put(operation, &[], memory),
                }
            }
            (Form::ReadsRegister(opcode), _) => self.read_register(opcode, value, inputs.first().copied()),
            (Form::Fixed(opcode), _) => {
                let registers = if opcode == Bare::Mwait { [CX, AX, DX] } else { [AX, CX, DX] };
                inputs.iter().zip(registers).for_each(|(&input, reg)| self.pass(read_fixed(input, reg)));
                self.push_pending(Instruction::Bare(opcode), Traits::NONE);
            }
            (Form::Clear(opcode), []) => {
                self.bare(opcode);
                self.clobber(xmm(0).through(xmm(if self.target.is_64 { 15 } else { 7 })));
            }
            _ => return None,
        }
        Some(())
    }

    fn read_register(&mut self, opcode: Bare, value: Value, number: Option<Value>) {
        let [low, high] = if self.target.is_64 {
            [(); 2].map(|()| self.temporary(Type::I64))
        } else {
            [value, extra(value, 1)]
        };
        self.pass(write_fixed(low, AX));
        self.pass(write_fixed(high, DX));
        if let Some(number) = number {
            self.pass(read_fixed(number, CX));
        } else if opcode == Bare::Rdtscp {
            self.pass(write_fixed(extra(value, if self.target.is_64 { 1 } else { 2 }), CX));
        }
        self.push_pending(Instruction::Bare(opcode), Traits::NONE);
        if self.target.is_64 {
            let high = self.modified(Opcode::Shl.sized(Size::Quad).with(32), high);
            self.combine(Opcode::Or.sized(Size::Quad), value, low, read_any(high));
        }
    }
}
