//! The intrinsics of x86. Those of AVX and AVX2 that treat each 128 bits alike run as two SSE instructions.

use super::super::registers::{AX, CX, DX};
use super::*;
use crate::ir::FloatCond;

/// How an intrinsic becomes instructions.
#[derive(Clone, Copy)]
enum Form {
    /// Two vectors, and an immediate if the opcode takes one.
    Binary(Opcode),
    /// One vector, and an immediate if the opcode takes one.
    Unary(Opcode),
    /// As `Unary`, but the lanes after the first stay.
    FirstLane(Opcode),
    /// Two vectors, then the one whose signs choose.
    Blend(Opcode),
    /// A vector and an i32.
    Shift(Opcode),
    ToInteger(Opcode),
    SignBits,
    /// Whether the first lanes of two vectors compare so.
    Compare(Opcode, FloatCond),
    /// Whether `ptest` leaves these flags.
    Test(Cond),
    /// An index from `pcmpistri`.
    FindTerminated,
    /// An index from `pcmpestri`.
    FindCounted,
    /// Two integers, of which the first or else the second is in the VEX prefix.
    Vex(Opcode, bool),
    Crc,
    /// A carry and two integers give a carry and an integer.
    WithCarry(Opcode),
    LoadUnaligned,
    OnMemory(Opcode),
    /// It leaves 64 bits in edx and eax, and takes any operand in ecx.
    ReadsRegister(Bare),
    Bare(Bare),
    Nothing,
}

/// The name of an intrinsic without its instruction set and vector size, and whether that set is AVX or AVX2.
fn stem(name: &[u8]) -> Option<(&str, bool)> {
    let name = std::str::from_utf8(name).ok()?.strip_prefix("llvm.x86.")?;
    let name = name.strip_suffix(".128").or_else(|| name.strip_suffix(".256")).unwrap_or(name);
    Some(match name.split_once('.') {
        Some(("avx" | "avx2", rest)) => (rest, true),
        Some(("sse" | "sse2" | "sse3" | "ssse3" | "sse41" | "sse42" | "aesni" | "bmi", rest)) => {
            (rest, false)
        }
        _ => (name, false),
    })
}

pub fn runs_in_halves(name: &[u8]) -> bool {
    stem(name).is_some_and(|(stem, is_long)| is_long && lane_form(stem).is_some())
}

/// The intrinsics whose longer forms do the same on each 128 bits.
fn lane_form(stem: &str) -> Option<Form> {
    use Form::{Binary, Blend, Shift, Unary};
    use Opcode::*;
    Some(match stem {
        "min.ps" => Binary(Minps),
        "min.pd" => Binary(Minpd),
        "max.ps" => Binary(Maxps),
        "max.pd" => Binary(Maxpd),
        "cmp.ps" => Binary(Cmpps),
        "cmp.pd" => Binary(Cmppd),
        "hadd.ps" => Binary(Haddps),
        "hadd.pd" => Binary(Haddpd),
        "hsub.ps" => Binary(Hsubps),
        "hsub.pd" => Binary(Hsubpd),
        "addsub.ps" => Binary(Addsubps),
        "addsub.pd" => Binary(Addsubpd),
        "dpps" | "dp.ps" => Binary(Dpps),
        "rcp.ps" => Unary(Rcpps),
        "rsqrt.ps" => Unary(Rsqrtps),
        "round.ps" => Unary(Roundps),
        "round.pd" => Unary(Roundpd),
        "cvtps2dq" | "cvt.ps2dq" => Unary(Cvtps2dq),
        "cvttps2dq" | "cvtt.ps2dq" => Unary(Cvttps2dq),
        "packsswb" => Binary(Packsswb),
        "packssdw" => Binary(Packssdw),
        "packuswb" => Binary(Packuswb),
        "packusdw" => Binary(Packusdw),
        "pavg.b" => Binary(Pavgb),
        "pavg.w" => Binary(Pavgw),
        "pmadd.wd" => Binary(Pmaddwd),
        "pmadd.ub.sw" => Binary(Pmaddubsw),
        "pmulh.w" => Binary(Pmulhw),
        "pmulhu.w" => Binary(Pmulhuw),
        "pmul.hr.sw" => Binary(Pmulhrsw),
        "psad.bw" => Binary(Psadbw),
        "pshuf.b" => Binary(Pshufb),
        "psign.b" => Binary(Psignb),
        "psign.w" => Binary(Psignw),
        "psign.d" => Binary(Psignd),
        "phadd.w" => Binary(Phaddw),
        "phadd.d" => Binary(Phaddd),
        "phadd.sw" => Binary(Phaddsw),
        "phsub.w" => Binary(Phsubw),
        "phsub.d" => Binary(Phsubd),
        "phsub.sw" => Binary(Phsubsw),
        "psll.w" => Binary(Psllw),
        "psll.d" => Binary(Pslld),
        "psll.q" => Binary(Psllq),
        "psrl.w" => Binary(Psrlw),
        "psrl.d" => Binary(Psrld),
        "psrl.q" => Binary(Psrlq),
        "psra.w" => Binary(Psraw),
        "psra.d" => Binary(Psrad),
        "pslli.w" => Shift(Psllw),
        "pslli.d" => Shift(Pslld),
        "pslli.q" => Shift(Psllq),
        "psrli.w" => Shift(Psrlw),
        "psrli.d" => Shift(Psrld),
        "psrli.q" => Shift(Psrlq),
        "psrai.w" => Shift(Psraw),
        "psrai.d" => Shift(Psrad),
        "pblendvb" => Blend(Pblendvb),
        "blendvps" | "blendv.ps" => Blend(Blendvps),
        "blendvpd" | "blendv.pd" => Blend(Blendvpd),
        _ => return None,
    })
}

fn comparison_form(stem: &str) -> Option<Form> {
    let (is_quiet, rest) = stem.strip_prefix('u').map_or((false, stem), |rest| (true, rest));
    let (cond, width) = rest.strip_prefix("comi")?.split_once('.')?;
    let opcodes =
        if is_quiet { [Opcode::Ucomiss, Opcode::Ucomisd] } else { [Opcode::Comiss, Opcode::Comisd] };
    let cond = match cond {
        "eq" => FloatCond::Oeq,
        "neq" => FloatCond::Une,
        "lt" => FloatCond::Olt,
        "le" => FloatCond::Ole,
        "gt" => FloatCond::Ogt,
        "ge" => FloatCond::Oge,
        _ => return None,
    };
    Some(Form::Compare(opcodes[usize::from(width == "sd")], cond))
}

fn form(name: &[u8]) -> Option<Form> {
    use Form::{Binary, FirstLane, OnMemory, ToInteger, Unary, Vex};
    use Opcode::*;
    let (stem, is_long) = if name == b"llvm.readcyclecounter" { ("rdtsc", false) } else { stem(name)? };
    Some(match stem {
        _ if let Some(form) = lane_form(stem) => form,
        "pmovmskb" | "movmsk.ps" | "movmsk.pd" => Form::SignBits,
        "vzeroupper" => Form::Nothing,
        _ if is_long => return None,
        "min.ss" => Binary(Minss),
        "min.sd" => Binary(Minsd),
        "max.ss" => Binary(Maxss),
        "max.sd" => Binary(Maxsd),
        "cmp.ss" => Binary(Cmpss),
        "cmp.sd" => Binary(Cmpsd),
        "round.ss" => Binary(Roundss),
        "round.sd" => Binary(Roundsd),
        "cvtsd2ss" => Binary(Cvtsd2ss),
        "insertps" => Binary(Insertps),
        "dppd" => Binary(Dppd),
        "mpsadbw" => Binary(Mpsadbw),
        "rcp.ss" => FirstLane(Rcpss),
        "rsqrt.ss" => FirstLane(Rsqrtss),
        "cvtpd2dq" => Unary(Cvtpd2dq),
        "cvttpd2dq" => Unary(Cvttpd2dq),
        "cvtpd2ps" => Unary(Cvtpd2ps),
        "phminposuw" => Unary(Phminposuw),
        "cvtss2si" | "cvtss2si64" => ToInteger(Cvtss2si),
        "cvtsd2si" | "cvtsd2si64" => ToInteger(Cvtsd2si),
        "cvttss2si" | "cvttss2si64" => ToInteger(Cvttss2si),
        "cvttsd2si" | "cvttsd2si64" => ToInteger(Cvttsd2si),
        "ptestz" => Form::Test(Cond::Equal),
        "ptestc" => Form::Test(Cond::Below),
        "ptestnzc" => Form::Test(Cond::Above),
        "pcmpistri128" => Form::FindTerminated,
        "pcmpestri128" => Form::FindCounted,
        "aesenc" => Binary(Aesenc),
        "aesenclast" => Binary(Aesenclast),
        "aesdec" => Binary(Aesdec),
        "aesdeclast" => Binary(Aesdeclast),
        "aesimc" => Unary(Aesimc),
        "aeskeygenassist" => Unary(Aeskeygenassist),
        "pclmulqdq" => Binary(Pclmulqdq),
        "bzhi.32" | "bzhi.64" => Vex(Bzhi, false),
        "bextr.32" | "bextr.64" => Vex(Bextr, false),
        "pdep.32" | "pdep.64" => Vex(Pdep, true),
        "pext.32" | "pext.64" => Vex(Pext, true),
        "crc32.32.8" | "crc32.32.16" | "crc32.32.32" | "crc32.64.64" => Form::Crc,
        "addcarry.32" | "addcarry.64" => Form::WithCarry(Adc),
        "subborrow.32" | "subborrow.64" => Form::WithCarry(Sbb),
        "ldu.dq" => Form::LoadUnaligned,
        "clflush" => OnMemory(Clflush),
        "ldmxcsr" => OnMemory(Ldmxcsr),
        "stmxcsr" => OnMemory(Stmxcsr),
        "rdtsc" => Form::ReadsRegister(Bare::Rdtsc),
        "xgetbv" => Form::ReadsRegister(Bare::Xgetbv),
        "pause" => Form::Bare(Bare::Pause),
        "lfence" => Form::Bare(Bare::Lfence),
        "mfence" => Form::Bare(Bare::Mfence),
        "sfence" => Form::Bare(Bare::Sfence),
        _ => return comparison_form(stem),
    })
}

/// The most parts that the operands of a known intrinsic have.
const MOST_OPERANDS: usize = 5;

impl Select<'_, X86> {
    pub(super) fn intrinsic(&mut self, value: Value, inst: &Inst) {
        let (name, list) = (self.module.name(inst.symbol()), self.function.list(inst));
        let mut operands = [Value::NONE; MOST_OPERANDS];
        let count = list.len().min(MOST_OPERANDS);
        operands[..count].copy_from_slice(&list[..count]);
        if let Some(feature) = self.missing_vector_unit(name) {
            let name = String::from_utf8_lossy(name);
            return self
                .refuse(error!(Unsupported, "the intrinsic `{name}` without the feature `{feature}`"));
        }
        if form(name).and_then(|form| self.select_form(form, value, inst.ty, &operands[..count])).is_none() {
            self.refuse(error!(Unsupported, "the intrinsic `{}`", String::from_utf8_lossy(name)));
        }
    }

    /// The feature that an intrinsic needs for its vectors, if the processor lacks that.
    fn missing_vector_unit(&self, name: &[u8]) -> Option<&'static str> {
        let (feature, needed) = if name.starts_with(b"llvm.x86.sse.") {
            ("sse", Features::SSE)
        } else {
            ("sse2", Features::SSE2)
        };
        let has_vectors = || {
            use Form::{Bare, Crc, Nothing, OnMemory, ReadsRegister, Vex, WithCarry};
            !matches!(
                form(name),
                None | Some(
                    Vex(..) | Crc | WithCarry(_) | OnMemory(_) | ReadsRegister(_) | Bare(_) | Nothing
                )
            )
        };
        (!self.target.has(needed) && has_vectors()).then_some(feature)
    }

    /// `opcode`, with the immediate in `rest` if it takes one.
    fn with_immediate(&self, opcode: Opcode, rest: &[Value]) -> Option<Operation> {
        /// AVX has more predicates.
        const SSE_PREDICATES: u64 = 8;
        let is_comparison = matches!(opcode, Opcode::Cmpps | Opcode::Cmppd | Opcode::Cmpss | Opcode::Cmpsd);
        match *rest {
            [] if !opcode.row().takes_immediate() => Some(opcode.into()),
            [immediate] if opcode.row().takes_immediate() => {
                let bits = self
                    .function
                    .unsigned(immediate)
                    .filter(|&bits| !is_comparison || bits < SSE_PREDICATES)?;
                Some(opcode.with((bits as u8).into()))
            }
            _ => None,
        }
    }

    /// Gives `None` if the types are not those of `form`: the input may declare an intrinsic in any way.
    fn select_form(&mut self, form: Form, value: Value, ty: Type, operands: &[Value]) -> Option<()> {
        let vectors = operands.iter().take_while(|&&operand| self.ty(operand).is_vector()).count();
        let (vectors, rest) = operands.split_at(vectors);
        let extras = self.function.extras(value).count();
        let are_integers = rest.iter().all(|&operand| self.ty(operand).is_int());
        let (gives_vector, gives_integer) =
            (ty.is_vector() && extras == 0, ty.is_int() && ty.bits() >= 32 && extras == 0);
        match (form, vectors, rest) {
            (Form::Binary(opcode), &[a, b], _) if gives_vector => {
                // The memory form of `insertps` reads one lane, not a vector.
                let source = if opcode == Opcode::Insertps { read(b).into() } else { self.vector_source(b) };
                self.combine(self.with_immediate(opcode, rest)?, value, a, source);
            }
            (Form::Unary(opcode), &[a], _) if gives_vector => {
                self.map_vector(self.with_immediate(opcode, rest)?, value, a)
            }
            (Form::FirstLane(opcode), &[a], []) if gives_vector => {
                self.combine_registers(opcode, value, a, a)
            }
            (Form::Blend(opcode), &[a, b, mask], []) if gives_vector => {
                self.blend_by_signs(opcode, value, [a, b, mask])
            }
            (Form::Shift(opcode), &[a], &[count]) if gives_vector && self.ty(count) == Type::I32 => {
                self.shift_lanes(opcode, value, a, count)
            }
            (Form::ToInteger(opcode), &[a], []) if gives_integer => {
                self.put(opcode.sized(Size::full(ty)), &[write(value)], read_any(a))
            }
            (Form::SignBits, &[a], []) if gives_integer => self.sign_bits(value, a),
            (Form::SignBits, &[low, high], []) if gives_integer => {
                let [low_bits, high_bits] =
                    [low, high].map(|half| self.build(Inst::unary(Op::SignMask, Type::I32, half)));
                let high_bits = self.modified(Opcode::Shl.with(self.ty(low).lanes() as i32), high_bits);
                self.combine(Opcode::Or, value, low_bits, read_any(high_bits));
            }
            (Form::Compare(opcode, cond), &[a, b], []) if gives_integer => {
                let (test, swapped) = compare::float_test(cond);
                let (a, b) = if swapped { (b, a) } else { (a, b) };
                self.put(opcode, &[read(a)], read_any(b));
                self.set_from_flags(value, test);
            }
            (Form::Test(cond), &[a, b], []) if gives_integer => {
                self.put(Opcode::Ptest, &[read(a)], read_any(b));
                self.set_from_flags(value, cond);
            }
            (Form::FindTerminated, &[a, b], _) if gives_integer => {
                let compare = self.with_immediate(Opcode::Pcmpistri, rest)?;
                self.put(compare, &[read(a), write_fixed(value, CX)], read_any(b));
            }
            (Form::FindCounted, &[a], &[a_count, b, b_count, mode])
                if gives_integer && self.ty(b).is_vector() =>
            {
                [a_count, b_count].iter().all(|&count| self.ty(count) == Type::I32).then_some(())?;
                let leading =
                    [read(a), write_fixed(value, CX), read_fixed(a_count, AX), read_fixed(b_count, DX)];
                self.put(self.with_immediate(Opcode::Pcmpestri, &[mode])?, &leading, read_any(b));
            }
            (_, [], _) if are_integers => self.select_scalar_form(form, value, ty, rest, extras)?,
            _ => return None,
        }
        Some(())
    }

    fn select_scalar_form(
        &mut self,
        form: Form,
        value: Value,
        ty: Type,
        operands: &[Value],
        extras: usize,
    ) -> Option<()> {
        let gives_integer = ty.is_int() && ty.bits() >= 32 && extras == 0;
        match (form, operands) {
            (Form::Vex(opcode, in_order), &[a, b])
                if gives_integer && self.ty(a) == ty && self.ty(b) == ty =>
            {
                let (in_prefix, last) = if in_order { (a, b) } else { (b, a) };
                let source = self.source(last);
                self.put_vex(opcode.sized(Size::full(ty)), value, in_prefix, source);
            }
            (Form::Crc, &[sum, data]) if gives_integer => {
                let size = Size::exact(self.ty(data));
                let source = self.exact_source(data, size);
                self.put(Opcode::Crc32.sized(size), &[write_tied(value, 1), read(sum)], source);
            }
            (Form::WithCarry(opcode), &[carry, a, b]) if ty == Type::I8 && extras == 1 => {
                let whole = self.ty(extra(value, 1));
                (whole.is_int() && whole.bits() >= 32 && self.ty(a) == whole && self.ty(b) == whole)
                    .then_some(())?;
                self.modified(Opcode::AddImmediate.sized(Size::Byte).with(-1), carry);
                self.combine(opcode.sized(Size::full(whole)), extra(value, 1), a, read_any(b));
                self.set_from_flags(value, Cond::Below);
            }
            (Form::LoadUnaligned, &[address]) if ty.is_vector() && extras == 0 => {
                self.load(value, &Inst::unary(Op::Load, ty, address))
            }
            (Form::OnMemory(opcode), &[address]) if ty == Type::VOID => {
                let memory = self.memory(address);
                self.put(opcode, &[], memory);
            }
            (Form::ReadsRegister(opcode), [] | [_])
                if ty == self.word() && extras == usize::from(!self.target.is_64) =>
            {
                self.read_register(opcode, value, operands.first().copied());
            }
            (Form::Bare(opcode), []) if ty == Type::VOID => self.bare(opcode),
            (Form::Nothing, []) if ty == Type::VOID => {}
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
        let operands = [write_fixed(low, AX), write_fixed(high, DX), read_fixed(number.unwrap_or(low), CX)];
        self.push(Instruction::Bare(opcode), &operands[..2 + usize::from(number.is_some())]);
        if self.target.is_64 {
            let high = self.modified(Opcode::Shl.sized(Size::Quad).with(32), high);
            self.combine(Opcode::Or.sized(Size::Quad), value, low, read_any(high));
        }
    }
}
