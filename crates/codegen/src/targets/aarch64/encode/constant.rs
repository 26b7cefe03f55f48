//! Constants and addresses, made in a register.

use super::super::inst::{Transfer, Word};
use super::super::opcodes::Opcode;
use super::super::registers::{GUARDED, SCRATCH, x};
use super::super::{AArch64, immediates};
use super::append_relocated;
use crate::backend::emit::Emit;
use crate::ir::{Inst, Op, SymbolId, TlsModel, Type};
use crate::machine::{Literal, Referent, Reg, Reloc, System, text};

/// A larger offset from a symbol might leave the range that `adrp` reaches.
pub const MAX_ADDEND: u64 = 1 << 20;

fn half(value: u64, index: u32) -> u32 {
    (value >> (16 * index)) as u32 & 0xffff
}

fn load_pointer() -> Word {
    Opcode::Scaled.with(Transfer::load(Type::I64).0)
}

/// The one instruction that fills a vector with copies of `pattern`, if there is one.
fn move_immediate(pattern: u64) -> Option<Word> {
    let with_byte = |opcode: Opcode, byte: u32| opcode.with((byte >> 5) << 16 | (byte & 31) << 5);
    let bytes = pattern.to_le_bytes();
    if bytes.iter().all(|&byte| byte == 0 || byte == u8::MAX) {
        let mask = bytes.iter().rev().fold(0, |mask, byte| mask << 1 | u32::from(byte & 1));
        return Some(with_byte(Opcode::MoviMask, mask));
    }
    let forms = [
        (Opcode::MoviBytes, 8, pattern),
        (Opcode::MoviHalves, 16, pattern),
        (Opcode::MvniHalves, 16, !pattern),
        (Opcode::MoviWords, 32, pattern),
        (Opcode::MvniWords, 32, !pattern),
    ];
    let single = immediates::float(f32::from_bits(pattern as u32).into())
        .filter(|_| pattern.rotate_left(32) == pattern);
    let floats =
        [(Opcode::FmovSingles, single), (Opcode::FmovDoubles, immediates::float(f64::from_bits(pattern)))];
    let as_floats = || floats.into_iter().find_map(|(opcode, short)| Some(with_byte(opcode, short?)));
    let as_integers = forms.into_iter().find_map(|(opcode, bits, pattern)| {
        let lane = pattern & Type::int(bits).mask();
        let position = lane.trailing_zeros() / 8;
        let byte = u8::try_from(lane.checked_shr(8 * position)?).ok()?;
        (pattern.rotate_left(bits) == pattern).then(|| with_byte(opcode, byte.into()).with(position << 13))
    });
    as_integers.or_else(as_floats)
}

impl AArch64 {
    /// Whether a relocation can add this to a symbol. LLVM's assembler garbles a negative one in Mach-O.
    #[inline]
    pub fn takes_addend(&self, offset: i64) -> bool {
        offset.unsigned_abs() < MAX_ADDEND && (offset >= 0 || self.system != System::MacOs)
    }
}

impl Emit<'_, AArch64> {
    pub fn materialize(&mut self, to: Reg, constant: &Inst, _keep_flags: bool) {
        let (ty, bits) = (constant.ty, constant.bits());
        match constant.op {
            Op::Const if ty.is_int() => self.integer(to, bits),
            Op::Const if ty.total_bits() == 128 => self.vector_constant(to, ty, [bits, 0]),
            Op::Const => self.float_constant(to, ty, bits),
            Op::WideConst => {
                let words = &self.function.words[constant.span().range()];
                let word = |index: usize| words.get(index).copied().unwrap_or(0);
                self.vector_constant(to, ty, [word(0), word(1)]);
            }
            Op::Global => self.symbol_address(to, constant.symbol(), bits as i64),
            Op::BlockAddress => self.label_address(to, self.block_address(constant.label())),
            Op::Slot => {
                let (base, offset) = self.slot(constant.slot());
                self.add_offset(to, base, i64::from(offset).wrapping_add(bits as i64));
            }
            _ if ty == Type::I1 => self.integer(to, 0),
            _ => {}
        }
    }

    /// Sets all 64 bits of `to`.
    pub(super) fn integer(&mut self, to: Reg, value: u64) {
        if value <= 0xffff {
            return self.put(Opcode::Movz.with((value as u32) << 5), [to]);
        }
        let (ty, halves) = if value > u32::MAX.into() { (Type::I64, 4) } else { (Type::I32, 2) };
        let differing = |filler: u32| (0..halves).filter(move |&index| half(value, index) != filler);
        let (from_zeros, from_ones) = (differing(0).count(), differing(0xffff).count());
        if let Some(mask) = immediates::logical(value, ty).filter(|_| from_zeros.min(from_ones) > 1) {
            return self.put(Opcode::MovMask.sized(ty).with(mask), [to]);
        }
        let (opcode, filler) =
            if from_ones < from_zeros { (Opcode::Movn, 0xffff) } else { (Opcode::Movz, 0) };
        let mut indices = differing(filler);
        let first = indices.next().unwrap_or(0);
        self.put(opcode.sized(ty).with(first << 21 | (half(value, first) ^ filler) << 5), [to]);
        for index in indices {
            self.put(Opcode::Movk.sized(ty).with(index << 21 | half(value, index) << 5), [to]);
        }
    }

    fn float_constant(&mut self, to: Reg, ty: Type, bits: u64) {
        let short = match ty {
            Type::F32 => immediates::float(f32::from_bits(bits as u32).into()),
            Type::F64 => immediates::float(f64::from_bits(bits)),
            _ => None,
        };
        if let Some(short) = short {
            self.put(Opcode::FmovImm.float(ty).with(short << 13), [to]);
        } else if ty.total_bits() <= 32 && bits != 0 {
            self.integer(SCRATCH, bits);
            self.put(Opcode::FmovFromInteger, [to, SCRATCH]);
        } else {
            self.vector_constant(to, Type::F64, [bits, 0]);
        }
    }

    fn vector_constant(&mut self, to: Reg, ty: Type, words: [u64; 2]) {
        let repeats = ty.bytes() == 8 || words[0] == words[1];
        match move_immediate(words[0]).filter(|_| repeats && self.has_neon()) {
            Some(word) => self.put(word, [to]),
            None => {
                let literal = Referent::Literal(Literal { size: ty.bytes() as u8, words });
                self.access_symbol(Transfer::load(ty), to, literal, 0);
            }
        }
    }

    /// Loads or stores at a local symbol.
    pub(super) fn access_symbol(&mut self, transfer: Transfer, data: Reg, referent: Referent, offset: i64) {
        if self.target.is_large {
            self.absolute_address(SCRATCH, referent, offset);
            return self.put(Opcode::Scaled.with(transfer.0), [data, SCRATCH]);
        }
        let within_page = Reloc::LowScaled(transfer.size_log2() as u8);
        append_relocated(self.code, Word::from(Opcode::Adrp).on([SCRATCH]), Reloc::High, referent, offset);
        let page = self.reachable_page(SCRATCH);
        append_relocated(
            self.code,
            Opcode::Scaled.with(transfer.0).on([data, page]),
            within_page,
            referent,
            offset,
        );
    }

    /// The register by which to access the page that an `adrp` has left in `page`.
    fn reachable_page(&mut self, page: Reg) -> Reg {
        if !self.code.is_confined {
            return page;
        }
        self.guard(GUARDED, page);
        GUARDED
    }

    #[cold]
    fn absolute_address(&mut self, to: Reg, referent: Referent, offset: i64) {
        for index in 0..4 {
            let opcode = if index == 0 { Opcode::MovzAddress } else { Opcode::MovkAddress };
            let word = opcode.with(u32::from(index) << 21).on([to]);
            append_relocated(self.code, word, Reloc::Quarter(index), referent, offset);
        }
    }

    fn symbol_address(&mut self, to: Reg, symbol: SymbolId, offset: i64) {
        let (referent, page) = (self.referent(symbol), Word::from(Opcode::Adrp).on([to]));
        if self.target.is_large {
            self.absolute_address(to, referent, offset);
        } else if self.is_local(symbol) {
            let addend = if self.target.takes_addend(offset) { offset } else { 0 };
            append_relocated(self.code, page, Reloc::High, referent, addend);
            append_relocated(self.code, Opcode::AddImm.x().on([to, to]), Reloc::Low, referent, addend);
            self.add_offset(to, to, offset - addend);
        } else {
            append_relocated(self.code, page, Reloc::GotPage, referent, 0);
            let page = self.reachable_page(to);
            append_relocated(self.code, load_pointer().on([to, page]), Reloc::Got, referent, 0);
            self.add_offset(to, to, offset);
        }
    }

    pub(super) fn thread_local(&mut self, to: Reg, symbol: SymbolId, model: TlsModel) {
        let referent = self.referent(symbol);
        let (page, add) = (Word::from(Opcode::Adrp).on([to]), Opcode::AddImm.x().on([to, to]));
        match model {
            _ if self.target.system == System::MacOs => {
                append_relocated(self.code, page, Reloc::TlsGotPage, referent, 0);
                append_relocated(self.code, load_pointer().on([to, to]), Reloc::TlsGot, referent, 0);
                self.put(load_pointer(), [SCRATCH, to]);
                return self.put(Opcode::Blr, [SCRATCH]);
            }
            TlsModel::LocalExec => {
                const SHIFTED: u32 = 1 << 22;
                self.put(self.target.thread_pointer(), [to]);
                append_relocated(self.code, add.with(SHIFTED), Reloc::TlsOffsetHigh, referent, 0);
                return append_relocated(self.code, add, Reloc::TlsOffset, referent, 0);
            }
            TlsModel::InitialExec => {
                append_relocated(self.code, page, Reloc::TlsGotPage, referent, 0);
                append_relocated(self.code, load_pointer().on([to, to]), Reloc::TlsGot, referent, 0);
            }
            TlsModel::GeneralDynamic | TlsModel::LocalDynamic => {
                append_relocated(self.code, page, Reloc::TlsDescriptorPage, referent, 0);
                append_relocated(
                    self.code,
                    load_pointer().on([x(1), to]),
                    Reloc::TlsDescriptorLoad,
                    referent,
                    0,
                );
                append_relocated(self.code, add, Reloc::TlsDescriptorAdd, referent, 0);
                self.code.relocate(Reloc::TlsDescriptorCall, referent, 0);
                text!(self.code, ".tlsdesccall {}", self.code.name(referent));
                self.put(Opcode::Blr, [x(1)]);
            }
        }
        self.put(self.target.thread_pointer(), [SCRATCH]);
        self.put(Opcode::Add.x(), [to, SCRATCH, to]);
    }
}
