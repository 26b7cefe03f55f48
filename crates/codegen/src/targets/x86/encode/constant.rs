//! Constants and addresses in registers, and the sequences that linkers know by their bytes.

use super::super::X86;
use super::super::features::Features;
use super::super::inst::{Origin, Size};
use super::super::opcodes::{Bare, Opcode};
use super::super::registers::{AX, BX, DI, SP, YMM, ZMM, number};
use super::super::select::{Pattern, constant_words, is_near};
use super::bytes::{Memory, OPERAND_SIZE, REX_W, name};
use super::fields::{extension, modrm};
use crate::backend::Target;
use crate::backend::emit::Emit;
use crate::ir::{CodeModel, Inst, Op, SymbolId, Type, Value};
use crate::machine::{Literal, LongLiteral, Referent, Reg, Reloc, System, text};

impl Emit<'_, X86> {
    #[inline(never)]
    pub(in super::super) fn materialize(&mut self, to: Reg, constant: &Inst, keep_flags: bool) {
        match constant.op {
            Op::Undef if constant.ty != Type::I1 => {}
            Op::Slot => {
                let (base, offset) = self.slot(constant.slot());
                self.load_address(to, base, offset.wrapping_add(constant.bits() as i32));
            }
            Op::Global => self.global_address(to, constant.symbol(), constant.bits() as i64),
            Op::BlockAddress => self.label_address(to, self.block_address(constant.label()), None),
            _ => match constant_words(self.function, constant) {
                [0, _] if constant.ty.is_int() && !keep_flags => self.on(Opcode::Xor, to),
                [bits, _] if constant.ty.is_int() => self.move_immediate(to, bits),
                _ if !self.target.has(Features::SSE) => self.fill_cell(to, constant),
                _ => self.materialize_float(to, constant),
            },
        }
    }

    fn materialize_float(&mut self, to: Reg, constant: &Inst) {
        let class = self.target.class(constant.ty);
        match self.target.pattern_of(self.function, constant) {
            Pattern::Zeros => self.clear_vector(to),
            Pattern::Ones if class == ZMM => self.on_whole(Opcode::Vpternlogd.with(0xff), class, to),
            Pattern::Ones if class == YMM => self.on_whole(Opcode::Pcmpeqd.into(), class, to),
            Pattern::Ones => self.on(Opcode::Pcmpeqd, to),
            Pattern::Other => {
                let literal = self.literal(constant);
                let memory = self.near(Memory::ZERO, literal);
                match class {
                    YMM | ZMM => self.move_wide(class, false, to, &memory),
                    _ => self.access(self.target.float_load(constant.ty), to, &memory),
                }
            }
        }
    }

    /// Sets `to` to `base + offset`, and keeps the flags.
    pub(super) fn load_address(&mut self, to: Reg, base: Reg, offset: i32) {
        let is_guarded = self.target.is_sandboxed && to == SP;
        let size = if is_guarded { Size::Long } else { self.target.word() };
        match offset {
            0 => self.between(Opcode::Mov.sized(size), to, base),
            _ => self.access(Opcode::Lea.sized(size), to, &Memory::at(base, offset)),
        }
        if is_guarded {
            self.guard_stack_pointer(true);
        }
    }

    fn global_address(&mut self, to: Reg, symbol: SymbolId, offset: i64) {
        let (referent, word) = (self.referent(symbol), self.target.word());
        let is_direct = self.is_local(symbol) || !(self.target.is_64 || self.target.is_pic);
        let folded = if is_direct && is_near(offset) { offset as i32 } else { 0 };
        if !is_direct {
            self.access(Opcode::Mov.sized(word), to, &self.entry_of(Memory::ZERO, referent));
        } else if self.target.is_pic
            || (self.target.is_64 && folded < 0)
            || self.target.code_model == CodeModel::Kernel
        {
            self.access(
                Opcode::Lea.sized(word),
                to,
                &self.near(Memory { offset: folded, ..Memory::ZERO }, referent),
            );
        } else {
            self.move_address(to, referent, folded);
        }
        if offset as i32 != folded {
            self.load_address(to, to, offset as i32);
        }
    }

    pub(super) fn literal(&mut self, constant: &Inst) -> Referent {
        let size = constant.ty.bytes().next_power_of_two().max(4) as u8;
        if size <= 16 {
            return Referent::Literal(Literal { size, words: constant_words(self.function, constant) });
        }
        self.code.long_literals.push(LongLiteral { size, words: constant_words(self.function, constant) });
        Referent::LongLiteral(self.code.long_literals.len() as u32 - 1)
    }

    /// Only a call tells 32-bit code where it is. Processors know that this one never returns.
    pub(super) fn got_base(&mut self, to: Reg) {
        self.bare(Bare::CallNext);
        self.note_stack_below_frame(4);
        let popped_address = self.code.offset();
        self.pop(to);
        self.note_stack_below_frame(0);
        text!(self.code, "addl $_GLOBAL_OFFSET_TABLE_+1, %{}", name(Size::Long, to));
        match to {
            AX => self.code.byte(Opcode::AddImmediate.row().accumulator),
            _ => self.code.bytes.extend([Opcode::AddImmediate.row().code, modrm(3, 0, number(to))]),
        }
        let distance = self.code.offset() - popped_address;
        self.write_relocated(Reloc::GotBase, Referent::Named("_GLOBAL_OFFSET_TABLE_"), distance as i32);
    }

    /// The bytes of a `movabs` that the linker fills in.
    fn move_linked(&mut self, to: Reg, kind: Reloc, referent: Referent, addend: i64) {
        self.code.bytes.extend([REX_W | extension(0, 0, number(to)), 0xb8 | number(to) & 7]);
        self.code.relocate(kind, referent, addend);
        self.code.bytes.extend([0; 8]);
    }

    #[cold]
    pub(super) fn far_address(&mut self, to: Reg, origin: Origin, id: u32) {
        let referent = match origin {
            Origin::Literal => self.literal(&self.function[Value(id)]),
            _ => self.referent(SymbolId(id)),
        };
        let (kind, suffix) = match origin {
            Origin::GotEntry => (Reloc::GotEntryOffset, "@GOT"),
            _ if self.target.is_pic => (Reloc::GotOffset, "@GOTOFF"),
            _ => (Reloc::Absolute(8), ""),
        };
        text!(self.code, "movabsq $({}{suffix}), %{}", self.code.name(referent), name(Size::Quad, to));
        self.move_linked(to, kind, referent, 0);
    }

    /// The GOT may be at any distance from the code.
    #[cold]
    pub(super) fn far_got_base(&mut self, to: Reg, distance: Reg) {
        /// How far into a `movabs` its immediate is.
        const FIELD: i64 = 2;
        let here = self.new_label();
        self.label_address(to, here, None);
        self.bind(here);
        text!(self.code, "movabsq $_GLOBAL_OFFSET_TABLE_, %{}", name(Size::Quad, distance));
        self.move_linked(distance, Reloc::GotBase, Referent::Named("_GLOBAL_OFFSET_TABLE_"), FIELD);
        self.access(Opcode::Lea.sized(Size::Quad), to, &Memory::at(to, 0).indexed(distance, 0));
    }

    /// The general-dynamic sequence, with the padding that lets a linker turn it into a cheaper one.
    pub(super) fn thread_local_call(&mut self, symbol: SymbolId) {
        if self.target.system == System::MacOs {
            let descriptor = Memory::ZERO.linked(Reloc::TlsGot, self.referent(symbol));
            self.access(Opcode::Mov.sized(Size::Quad), DI, &descriptor);
            return self.access(Opcode::Call, Reg::NONE, &Memory::at(DI, 0));
        }
        let index = Memory::ZERO.linked(Reloc::TlsIndex, self.referent(symbol));
        if self.target.is_64 {
            self.padding_prefixes(&[OPERAND_SIZE]);
            self.access(Opcode::Lea.sized(Size::Quad), DI, &index);
            self.padding_prefixes(&[OPERAND_SIZE, OPERAND_SIZE, REX_W]);
            self.transfer(true, Referent::Named("__tls_get_addr"), false);
        } else {
            self.access(Opcode::Lea, AX, &index.indexed(BX, 0));
            self.transfer(true, Referent::Named("___tls_get_addr"), false);
        }
    }

    fn padding_prefixes(&mut self, prefixes: &[u8]) {
        for &prefix in prefixes {
            text!(self.code, ".byte {prefix:#x}");
            self.code.byte(prefix);
        }
    }
}
