//! One row for each opcode, from which both its bytes and its text come.

use crate::machine::Traits;
use crate::support::flag_set;

/// What the `reg` or the `r/m` field of an opcode names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    /// No operand: these three bits extend the opcode.
    Digit(u8),
    /// An integer register of the operation's size.
    Int,
    /// As `Int`, but of at least 32 bits.
    Full,
    Byte,
    Word,
    Long,
    /// An integer register as wide as an address.
    Pointer,
    Xmm,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Immediate {
    None,
    Byte,
    /// Of the operation's size, up to four bytes.
    Full,
    /// As `Full`, or one sign-extended byte under an opcode with bit 1 set.
    Short,
    /// A byte, or none for a count of 1 under an opcode with bit 4 set.
    Count,
    /// A condition, which is added to the opcode and to its name.
    Cond,
}

flag_set! {
    Style: u16 {
        /// Its name ends in the letter of its size. A byte operation has bit 0 of the opcode clear.
        SUFFIX = 0,
        /// The `r/m` field is the destination, or at least is written last in the text.
        STORES = 1,
        /// Between registers, assemblers use the opcode with bit 1 clear and the fields exchanged.
        FLIPS = 2,
        KEEPS_FLAGS = 3,
        /// The zero and sign flags describe the result.
        TESTS_RESULT = 4,
        READS_FLAGS = 5,
        COMMUTES = 6,
        /// The text names `%cl` first.
        BY_CL = 7,
        /// The text has a star before the operand.
        JUMPS = 8,
        /// The text names the VEX register before the `r/m` field.
        VEX_FIRST = 9,
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub name: &'static str,
    /// 0x66, 0xf2, 0xf3, or 0 for none.
    pub prefix: u8,
    /// 0 for one byte; else 0x0f, or the 0x38 or 0x3a that follows it.
    pub escape: u8,
    pub code: u8,
    /// The shorter opcode for when `r/m` is the accumulator, or 0.
    pub accumulator: u8,
    pub reg: Field,
    pub rm: Field,
    pub immediate: Immediate,
    pub style: Style,
    pub traits: Traits,
}

/// A row with the bytes `bytes`, first byte highest.
const fn row(name: &'static str, bytes: u32, reg: Field, rm: Field) -> Row {
    let [first, second, third, code] = bytes.to_be_bytes();
    let (prefix, escape) = match (first, second, third) {
        (0, 0, _) => (0, third),
        (0, _, 0x0f) => (second, third),
        _ => (first, third),
    };
    let (immediate, style, traits) = (Immediate::None, Style::NONE, Traits::NONE);
    Row { name, prefix, escape, code, accumulator: 0, reg, rm, immediate, style, traits }
}

impl Row {
    pub fn takes_immediate(&self) -> bool {
        self.immediate != Immediate::None
    }

    const fn and(self, style: Style) -> Self {
        let traits = Traits::READS_FLAGS.when(style.has(Style::READS_FLAGS));
        let traits = traits.with(Traits::COMMUTES.when(style.has(Style::COMMUTES)));
        Self { style: self.style.with(style), traits: self.traits.with(traits), ..self }
    }

    const fn taking(self, immediate: Immediate) -> Self {
        Self { immediate, ..self }
    }

    const fn stores(self) -> Self {
        self.and(Style::STORES)
    }

    const fn keeps_flags(self) -> Self {
        self.and(Style::KEEPS_FLAGS)
    }

    const fn tests_result(self) -> Self {
        self.and(Style::TESTS_RESULT)
    }

    const fn reads_flags(self) -> Self {
        self.and(Style::READS_FLAGS)
    }

    const fn commutes(self) -> Self {
        self.and(Style::COMMUTES)
    }

    const fn byte(self) -> Self {
        self.taking(Immediate::Byte)
    }
}

const fn int(name: &'static str, bytes: u32) -> Row {
    row(name, bytes, Field::Int, Field::Int).and(Style::SUFFIX)
}

const fn unary(name: &'static str, bytes: u32, digit: u8) -> Row {
    row(name, bytes, Field::Digit(digit), Field::Int).and(Style::SUFFIX)
}

/// Number `index` of the eight classic operations, into a register.
const fn alu(name: &'static str, index: u8) -> Row {
    int(name, index as u32 * 8 + 3).and(Style::FLIPS)
}

const fn alu_store(name: &'static str, index: u8) -> Row {
    int(name, index as u32 * 8 + 1).stores()
}

const fn alu_immediate(name: &'static str, index: u8) -> Row {
    Row { accumulator: index * 8 + 5, ..unary(name, 0x81, index).taking(Immediate::Short) }
}

const fn shift(name: &'static str, digit: u8) -> Row {
    unary(name, 0xc1, digit).taking(Immediate::Count)
}

const fn shift_by_cl(name: &'static str, digit: u8) -> Row {
    unary(name, 0xd3, digit).and(Style::BY_CL)
}

const fn extend(name: &'static str, bytes: u32, from: Field) -> Row {
    row(name, bytes, Field::Int, from).and(Style::SUFFIX).keeps_flags()
}

/// An operation on memory alone.
const fn memory(name: &'static str, bytes: u32, digit: u8) -> Row {
    row(name, bytes, Field::Digit(digit), Field::Pointer).keeps_flags()
}

const fn sse(name: &'static str, bytes: u32) -> Row {
    row(name, bytes, Field::Xmm, Field::Xmm).keeps_flags()
}

const fn sse_test(name: &'static str, bytes: u32) -> Row {
    row(name, bytes, Field::Xmm, Field::Xmm)
}

const fn sse_shift(name: &'static str, bytes: u32, digit: u8) -> Row {
    row(name, bytes, Field::Digit(digit), Field::Xmm).keeps_flags().byte()
}

/// With an xmm register in `reg`, and an integer in `r/m`.
const fn sse_int(name: &'static str, bytes: u32) -> Row {
    row(name, bytes, Field::Xmm, Field::Int).keeps_flags()
}

/// With an integer in `reg`, and an xmm register in `r/m`.
const fn int_sse(name: &'static str, bytes: u32) -> Row {
    row(name, bytes, Field::Int, Field::Xmm).keeps_flags()
}

macro_rules! opcodes {
    ($($opcode:ident = $row:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Opcode { $($opcode,)* }

        impl Opcode {
            pub const ROWS: &[Row] = &[$($row),*];

            #[inline]
            pub const fn row(self) -> &'static Row {
                &Self::ROWS[self as usize]
            }
        }
    };
}

opcodes! {
    Mov = int("mov", 0x8b).and(Style::FLIPS).keeps_flags();
    MovStore = int("mov", 0x89).stores().keeps_flags();
    MovImmediate = unary("mov", 0xc7, 0).taking(Immediate::Full).keeps_flags();
    Movzb = extend("movzb", 0x0f_b6, Field::Byte);
    Movzw = extend("movzw", 0x0f_b7, Field::Word);
    Movsb = extend("movsb", 0x0f_be, Field::Byte);
    Movsw = extend("movsw", 0x0f_bf, Field::Word);
    Movsl = extend("movsl", 0x63, Field::Long);
    Lea = int("lea", 0x8d).keeps_flags();
    Cmov = row("cmov", 0x0f_40, Field::Int, Field::Int).taking(Immediate::Cond).keeps_flags().reads_flags();
    Set = row("set", 0x0f_90, Field::Digit(0), Field::Byte).taking(Immediate::Cond).keeps_flags().reads_flags();

    Add = alu("add", 0).tests_result().commutes();
    Or = alu("or", 1).tests_result().commutes();
    Adc = alu("adc", 2).reads_flags().commutes();
    Sbb = alu("sbb", 3).reads_flags();
    And = alu("and", 4).tests_result().commutes();
    Sub = alu("sub", 5).tests_result();
    Xor = alu("xor", 6).tests_result().commutes();
    Cmp = alu("cmp", 7);
    AddStore = alu_store("add", 0);
    OrStore = alu_store("or", 1);
    AndStore = alu_store("and", 4);
    SubStore = alu_store("sub", 5);
    XorStore = alu_store("xor", 6);
    AddImmediate = alu_immediate("add", 0).tests_result();
    OrImmediate = alu_immediate("or", 1).tests_result();
    AdcImmediate = alu_immediate("adc", 2).reads_flags();
    SbbImmediate = alu_immediate("sbb", 3).reads_flags();
    AndImmediate = alu_immediate("and", 4).tests_result();
    SubImmediate = alu_immediate("sub", 5).tests_result();
    XorImmediate = alu_immediate("xor", 6).tests_result();
    CmpImmediate = alu_immediate("cmp", 7);
    Test = int("test", 0x85).stores();
    TestImmediate = Row { accumulator: 0xa9, ..unary("test", 0xf7, 0).taking(Immediate::Full) };
    Inc = unary("inc", 0xff, 0).tests_result();
    Dec = unary("dec", 0xff, 1).tests_result();
    Not = unary("not", 0xf7, 2).keeps_flags();
    Neg = unary("neg", 0xf7, 3).tests_result();
    MulWide = unary("mul", 0xf7, 4);
    ImulWide = unary("imul", 0xf7, 5);
    Div = unary("div", 0xf7, 6);
    Idiv = unary("idiv", 0xf7, 7);
    Imul = int("imul", 0x0f_af).commutes();
    ImulImmediate = int("imul", 0x69).taking(Immediate::Short);

    Rol = shift("rol", 0);
    Ror = shift("ror", 1);
    Shl = shift("shl", 4).tests_result();
    Shr = shift("shr", 5).tests_result();
    Sar = shift("sar", 7).tests_result();
    RolByCl = shift_by_cl("rol", 0);
    RorByCl = shift_by_cl("ror", 1);
    ShlByCl = shift_by_cl("shl", 4);
    ShrByCl = shift_by_cl("shr", 5);
    SarByCl = shift_by_cl("sar", 7);
    Shld = int("shld", 0x0f_a4).stores().byte();
    Shrd = int("shrd", 0x0f_ac).stores().byte();
    ShldByCl = int("shld", 0x0f_a5).stores().and(Style::BY_CL);
    ShrdByCl = int("shrd", 0x0f_ad).stores().and(Style::BY_CL);
    Bt = int("bt", 0x0f_a3).stores();
    BtImmediate = unary("bt", 0x0f_ba, 4).byte();
    BtsImmediate = unary("bts", 0x0f_ba, 5).byte();
    BtrImmediate = unary("btr", 0x0f_ba, 6).byte();
    BtcImmediate = unary("btc", 0x0f_ba, 7).byte();
    Bsf = int("bsf", 0x0f_bc);
    Bsr = int("bsr", 0x0f_bd);
    Popcnt = int("popcnt", 0xf3_0f_b8);
    Tzcnt = int("tzcnt", 0xf3_0f_bc);
    Lzcnt = int("lzcnt", 0xf3_0f_bd);
    Andn = int("andn", 0x0f_38_f2);
    Shlx = int("shlx", 0x66_0f_38_f7).and(Style::VEX_FIRST).keeps_flags();
    Shrx = int("shrx", 0xf2_0f_38_f7).and(Style::VEX_FIRST).keeps_flags();
    Sarx = int("sarx", 0xf3_0f_38_f7).and(Style::VEX_FIRST).keeps_flags();
    Bzhi = int("bzhi", 0x0f_38_f5).and(Style::VEX_FIRST);
    Bextr = int("bextr", 0x0f_38_f7).and(Style::VEX_FIRST);
    Pdep = int("pdep", 0xf2_0f_38_f5).keeps_flags();
    Pext = int("pext", 0xf3_0f_38_f5).keeps_flags();
    Crc32 = row("crc32", 0xf2_0f_38_f1, Field::Full, Field::Int).and(Style::SUFFIX).keeps_flags();

    Xchg = int("xchg", 0x87).stores().keeps_flags();
    Xadd = int("xadd", 0x0f_c1).stores();
    Cmpxchg = int("cmpxchg", 0x0f_b1).stores();
    Cmpxchg8b = row("cmpxchg8b", 0x0f_c7, Field::Digit(1), Field::Pointer);
    Cmpxchg16b = row("cmpxchg16b", 0x0f_c7, Field::Digit(1), Field::Pointer);
    Prefetchnta = memory("prefetchnta", 0x0f_18, 0);
    Prefetcht0 = memory("prefetcht0", 0x0f_18, 1);
    Prefetcht1 = memory("prefetcht1", 0x0f_18, 2);
    Prefetcht2 = memory("prefetcht2", 0x0f_18, 3);
    Clflush = memory("clflush", 0x0f_ae, 7);
    Ldmxcsr = memory("ldmxcsr", 0x0f_ae, 2);
    Stmxcsr = memory("stmxcsr", 0x0f_ae, 3);
    Call = row("call", 0xff, Field::Digit(2), Field::Pointer).and(Style::JUMPS);
    Push = row("push", 0xff, Field::Digit(6), Field::Pointer);
    Pop = row("pop", 0x8f, Field::Digit(0), Field::Pointer);
    Jmp = row("jmp", 0xff, Field::Digit(4), Field::Pointer).and(Style::JUMPS);

    Flds = memory("flds", 0xd9, 0);
    Fldl = memory("fldl", 0xdd, 0);
    Fldt = memory("fldt", 0xdb, 5);
    Fstps = memory("fstps", 0xd9, 3);
    Fstpl = memory("fstpl", 0xdd, 3);
    Fstpt = memory("fstpt", 0xdb, 7);
    Fildl = memory("fildl", 0xdb, 0);
    Fildll = memory("fildll", 0xdf, 5);
    Fistpl = memory("fistpl", 0xdb, 3);
    Fistpll = memory("fistpll", 0xdf, 7);
    Fisttpl = memory("fisttpl", 0xdb, 1);
    Fisttpll = memory("fisttpll", 0xdd, 1);
    Fldcw = memory("fldcw", 0xd9, 5);
    Fnstcw = memory("fnstcw", 0xd9, 7);

    Movss = sse("movss", 0xf3_0f_10);
    Movsd = sse("movsd", 0xf2_0f_10);
    Movq = sse("movq", 0xf3_0f_7e);
    Movlps = sse("movlps", 0x0f_12);
    MovlpsStore = sse("movlps", 0x0f_13).stores();
    Movups = sse("movups", 0x0f_10);
    Movaps = sse("movaps", 0x0f_28);
    MovssStore = sse("movss", 0xf3_0f_11).stores();
    MovsdStore = sse("movsd", 0xf2_0f_11).stores();
    MovapsStore = sse("movaps", 0x0f_29).stores();
    MovupsStore = sse("movups", 0x0f_11).stores();
    MovdToXmm = sse_int("movd", 0x66_0f_6e);
    MovqToXmm = sse_int("movq", 0x66_0f_6e);
    MovdFromXmm = sse_int("movd", 0x66_0f_7e).stores();
    MovqFromXmm = sse_int("movq", 0x66_0f_7e).stores();

    Addss = sse("addss", 0xf3_0f_58).commutes();
    Addsd = sse("addsd", 0xf2_0f_58).commutes();
    Subss = sse("subss", 0xf3_0f_5c);
    Subsd = sse("subsd", 0xf2_0f_5c);
    Mulss = sse("mulss", 0xf3_0f_59).commutes();
    Mulsd = sse("mulsd", 0xf2_0f_59).commutes();
    Divss = sse("divss", 0xf3_0f_5e);
    Divsd = sse("divsd", 0xf2_0f_5e);
    Minss = sse("minss", 0xf3_0f_5d);
    Minsd = sse("minsd", 0xf2_0f_5d);
    Maxss = sse("maxss", 0xf3_0f_5f);
    Maxsd = sse("maxsd", 0xf2_0f_5f);
    Sqrtss = sse("sqrtss", 0xf3_0f_51);
    Sqrtsd = sse("sqrtsd", 0xf2_0f_51);
    Cmpss = sse("cmpss", 0xf3_0f_c2).byte();
    Cmpsd = sse("cmpsd", 0xf2_0f_c2).byte();
    Roundss = sse("roundss", 0x66_0f_3a_0a).byte();
    Roundsd = sse("roundsd", 0x66_0f_3a_0b).byte();
    Ucomiss = sse_test("ucomiss", 0x0f_2e);
    Ucomisd = sse_test("ucomisd", 0x66_0f_2e);
    Cvtss2sd = sse("cvtss2sd", 0xf3_0f_5a);
    Cvtsd2ss = sse("cvtsd2ss", 0xf2_0f_5a);
    Cvtsi2ss = sse_int("cvtsi2ss", 0xf3_0f_2a).and(Style::SUFFIX);
    Cvtsi2sd = sse_int("cvtsi2sd", 0xf2_0f_2a).and(Style::SUFFIX);
    Cvttss2si = int_sse("cvttss2si", 0xf3_0f_2c);
    Cvttsd2si = int_sse("cvttsd2si", 0xf2_0f_2c);
    Cvtss2si = int_sse("cvtss2si", 0xf3_0f_2d);
    Cvtsd2si = int_sse("cvtsd2si", 0xf2_0f_2d);
    Andps = sse("andps", 0x0f_54).commutes();
    Andnps = sse("andnps", 0x0f_55);
    Orps = sse("orps", 0x0f_56).commutes();
    Xorps = sse("xorps", 0x0f_57).commutes();

    Addps = sse("addps", 0x0f_58).commutes();
    Addpd = sse("addpd", 0x66_0f_58).commutes();
    Subps = sse("subps", 0x0f_5c);
    Subpd = sse("subpd", 0x66_0f_5c);
    Mulps = sse("mulps", 0x0f_59).commutes();
    Mulpd = sse("mulpd", 0x66_0f_59).commutes();
    Divps = sse("divps", 0x0f_5e);
    Divpd = sse("divpd", 0x66_0f_5e);
    Minps = sse("minps", 0x0f_5d);
    Minpd = sse("minpd", 0x66_0f_5d);
    Maxps = sse("maxps", 0x0f_5f);
    Maxpd = sse("maxpd", 0x66_0f_5f);
    Sqrtps = sse("sqrtps", 0x0f_51);
    Sqrtpd = sse("sqrtpd", 0x66_0f_51);
    Cmpps = sse("cmpps", 0x0f_c2).byte();
    Cmppd = sse("cmppd", 0x66_0f_c2).byte();
    Shufps = sse("shufps", 0x0f_c6).byte();
    Shufpd = sse("shufpd", 0x66_0f_c6).byte();
    Unpcklps = sse("unpcklps", 0x0f_14);
    Unpcklpd = sse("unpcklpd", 0x66_0f_14);
    Unpckhps = sse("unpckhps", 0x0f_15);
    Unpckhpd = sse("unpckhpd", 0x66_0f_15);
    Rcpps = sse("rcpps", 0x0f_53);
    Rcpss = sse("rcpss", 0xf3_0f_53);
    Rsqrtps = sse("rsqrtps", 0x0f_52);
    Rsqrtss = sse("rsqrtss", 0xf3_0f_52);
    Haddps = sse("haddps", 0xf2_0f_7c);
    Haddpd = sse("haddpd", 0x66_0f_7c);
    Hsubps = sse("hsubps", 0xf2_0f_7d);
    Hsubpd = sse("hsubpd", 0x66_0f_7d);
    Addsubps = sse("addsubps", 0xf2_0f_d0);
    Addsubpd = sse("addsubpd", 0x66_0f_d0);
    Cvtdq2ps = sse("cvtdq2ps", 0x0f_5b);
    Cvtdq2pd = sse("cvtdq2pd", 0xf3_0f_e6);
    Cvtps2dq = sse("cvtps2dq", 0x66_0f_5b);
    Cvtpd2dq = sse("cvtpd2dq", 0xf2_0f_e6);
    Cvttps2dq = sse("cvttps2dq", 0xf3_0f_5b);
    Cvttpd2dq = sse("cvttpd2dq", 0x66_0f_e6);
    Cvtps2pd = sse("cvtps2pd", 0x0f_5a);
    Cvtpd2ps = sse("cvtpd2ps", 0x66_0f_5a);
    Blendvps = sse("blendvps", 0x66_0f_38_14);
    Blendvpd = sse("blendvpd", 0x66_0f_38_15);
    Pblendvb = sse("pblendvb", 0x66_0f_38_10);
    Roundps = sse("roundps", 0x66_0f_3a_08).byte();
    Roundpd = sse("roundpd", 0x66_0f_3a_09).byte();
    Blendps = sse("blendps", 0x66_0f_3a_0c).byte();
    Pblendw = sse("pblendw", 0x66_0f_3a_0e).byte();
    Palignr = sse("palignr", 0x66_0f_3a_0f).byte();
    Insertps = sse("insertps", 0x66_0f_3a_21).byte();
    Dpps = sse("dpps", 0x66_0f_3a_40).byte();
    Dppd = sse("dppd", 0x66_0f_3a_41).byte();
    Mpsadbw = sse("mpsadbw", 0x66_0f_3a_42).byte();
    Pclmulqdq = sse("pclmulqdq", 0x66_0f_3a_44).byte();
    Aeskeygenassist = sse("aeskeygenassist", 0x66_0f_3a_df).byte();
    Comiss = sse_test("comiss", 0x0f_2f);
    Comisd = sse_test("comisd", 0x66_0f_2f);
    Ptest = sse_test("ptest", 0x66_0f_38_17);
    Pcmpestri = sse_test("pcmpestri", 0x66_0f_3a_61).byte();
    Pcmpistri = sse_test("pcmpistri", 0x66_0f_3a_63).byte();
    Movmskps = int_sse("movmskps", 0x0f_50);
    Movmskpd = int_sse("movmskpd", 0x66_0f_50);
    Pmovmskb = int_sse("pmovmskb", 0x66_0f_d7);

    Paddb = sse("paddb", 0x66_0f_fc).commutes();
    Paddw = sse("paddw", 0x66_0f_fd).commutes();
    Paddd = sse("paddd", 0x66_0f_fe).commutes();
    Paddq = sse("paddq", 0x66_0f_d4).commutes();
    Paddsb = sse("paddsb", 0x66_0f_ec).commutes();
    Paddsw = sse("paddsw", 0x66_0f_ed).commutes();
    Paddusb = sse("paddusb", 0x66_0f_dc).commutes();
    Paddusw = sse("paddusw", 0x66_0f_dd).commutes();
    Pmullw = sse("pmullw", 0x66_0f_d5).commutes();
    Pmulld = sse("pmulld", 0x66_0f_38_40).commutes();
    Pmulhw = sse("pmulhw", 0x66_0f_e5).commutes();
    Pmulhuw = sse("pmulhuw", 0x66_0f_e4).commutes();
    Pmulhrsw = sse("pmulhrsw", 0x66_0f_38_0b).commutes();
    Pmuludq = sse("pmuludq", 0x66_0f_f4).commutes();
    Pmuldq = sse("pmuldq", 0x66_0f_38_28).commutes();
    Pmaddwd = sse("pmaddwd", 0x66_0f_f5).commutes();
    Pavgb = sse("pavgb", 0x66_0f_e0).commutes();
    Pavgw = sse("pavgw", 0x66_0f_e3).commutes();
    Psadbw = sse("psadbw", 0x66_0f_f6).commutes();
    Pand = sse("pand", 0x66_0f_db).commutes();
    Por = sse("por", 0x66_0f_eb).commutes();
    Pxor = sse("pxor", 0x66_0f_ef).commutes();
    Pcmpeqb = sse("pcmpeqb", 0x66_0f_74).commutes();
    Pcmpeqw = sse("pcmpeqw", 0x66_0f_75).commutes();
    Pcmpeqd = sse("pcmpeqd", 0x66_0f_76).commutes();
    Pcmpeqq = sse("pcmpeqq", 0x66_0f_38_29).commutes();
    Pminub = sse("pminub", 0x66_0f_da).commutes();
    Pminuw = sse("pminuw", 0x66_0f_38_3a).commutes();
    Pminud = sse("pminud", 0x66_0f_38_3b).commutes();
    Pminsb = sse("pminsb", 0x66_0f_38_38).commutes();
    Pminsw = sse("pminsw", 0x66_0f_ea).commutes();
    Pminsd = sse("pminsd", 0x66_0f_38_39).commutes();
    Pmaxub = sse("pmaxub", 0x66_0f_de).commutes();
    Pmaxuw = sse("pmaxuw", 0x66_0f_38_3e).commutes();
    Pmaxud = sse("pmaxud", 0x66_0f_38_3f).commutes();
    Pmaxsb = sse("pmaxsb", 0x66_0f_38_3c).commutes();
    Pmaxsw = sse("pmaxsw", 0x66_0f_ee).commutes();
    Pmaxsd = sse("pmaxsd", 0x66_0f_38_3d).commutes();
    Psubb = sse("psubb", 0x66_0f_f8);
    Psubw = sse("psubw", 0x66_0f_f9);
    Psubd = sse("psubd", 0x66_0f_fa);
    Psubq = sse("psubq", 0x66_0f_fb);
    Psubsb = sse("psubsb", 0x66_0f_e8);
    Psubsw = sse("psubsw", 0x66_0f_e9);
    Psubusb = sse("psubusb", 0x66_0f_d8);
    Psubusw = sse("psubusw", 0x66_0f_d9);
    Pandn = sse("pandn", 0x66_0f_df);
    Pcmpgtb = sse("pcmpgtb", 0x0066_0f64);
    Pcmpgtw = sse("pcmpgtw", 0x66_0f_65);
    Pcmpgtd = sse("pcmpgtd", 0x66_0f_66);
    Pcmpgtq = sse("pcmpgtq", 0x66_0f_38_37);
    Pabsb = sse("pabsb", 0x66_0f_38_1c);
    Pabsw = sse("pabsw", 0x66_0f_38_1d);
    Pabsd = sse("pabsd", 0x66_0f_38_1e);
    Psignb = sse("psignb", 0x66_0f_38_08);
    Psignw = sse("psignw", 0x66_0f_38_09);
    Psignd = sse("psignd", 0x66_0f_38_0a);
    Pmaddubsw = sse("pmaddubsw", 0x66_0f_38_04);
    Phaddw = sse("phaddw", 0x66_0f_38_01);
    Phaddd = sse("phaddd", 0x66_0f_38_02);
    Phaddsw = sse("phaddsw", 0x66_0f_38_03);
    Phsubw = sse("phsubw", 0x66_0f_38_05);
    Phsubd = sse("phsubd", 0x66_0f_38_06);
    Phsubsw = sse("phsubsw", 0x66_0f_38_07);
    Phminposuw = sse("phminposuw", 0x66_0f_38_41);
    Psllw = sse("psllw", 0x66_0f_f1);
    Pslld = sse("pslld", 0x66_0f_f2);
    Psllq = sse("psllq", 0x66_0f_f3);
    Psrlw = sse("psrlw", 0x66_0f_d1);
    Psrld = sse("psrld", 0x66_0f_d2);
    Psrlq = sse("psrlq", 0x66_0f_d3);
    Psraw = sse("psraw", 0x66_0f_e1);
    Psrad = sse("psrad", 0x66_0f_e2);
    Packsswb = sse("packsswb", 0x66_0f_63);
    Packssdw = sse("packssdw", 0x66_0f_6b);
    Packuswb = sse("packuswb", 0x66_0f_67);
    Packusdw = sse("packusdw", 0x66_0f_38_2b);
    Punpcklbw = sse("punpcklbw", 0x66_0f_60);
    Punpcklwd = sse("punpcklwd", 0x66_0f_61);
    Punpckldq = sse("punpckldq", 0x66_0f_62);
    Punpcklqdq = sse("punpcklqdq", 0x66_0f_6c);
    Punpckhbw = sse("punpckhbw", 0x66_0f_68);
    Punpckhwd = sse("punpckhwd", 0x66_0f_69);
    Punpckhdq = sse("punpckhdq", 0x66_0f_6a);
    Punpckhqdq = sse("punpckhqdq", 0x66_0f_6d);
    Pshufb = sse("pshufb", 0x66_0f_38_00);
    Pmovsxbw = sse("pmovsxbw", 0x66_0f_38_20);
    Pmovsxbd = sse("pmovsxbd", 0x66_0f_38_21);
    Pmovsxbq = sse("pmovsxbq", 0x66_0f_38_22);
    Pmovsxwd = sse("pmovsxwd", 0x66_0f_38_23);
    Pmovsxwq = sse("pmovsxwq", 0x66_0f_38_24);
    Pmovsxdq = sse("pmovsxdq", 0x66_0f_38_25);
    Pmovzxbw = sse("pmovzxbw", 0x66_0f_38_30);
    Pmovzxbd = sse("pmovzxbd", 0x66_0f_38_31);
    Pmovzxbq = sse("pmovzxbq", 0x660f_3832);
    Pmovzxwd = sse("pmovzxwd", 0x66_0f_38_33);
    Pmovzxwq = sse("pmovzxwq", 0x66_0f_38_34);
    Pmovzxdq = sse("pmovzxdq", 0x66_0f_38_35);
    Aesimc = sse("aesimc", 0x66_0f_38_db);
    Aesenc = sse("aesenc", 0x66_0f_38_dc);
    Aesenclast = sse("aesenclast", 0x66_0f_38_dd);
    Aesdec = sse("aesdec", 0x66_0f_38_de);
    Aesdeclast = sse("aesdeclast", 0x66_0f_38_df);
    PsllwImmediate = sse_shift("psllw", 0x66_0f_71, 6);
    PslldImmediate = sse_shift("pslld", 0x66_0f_72, 6);
    PsllqImmediate = sse_shift("psllq", 0x66_0f_73, 6);
    PsrlwImmediate = sse_shift("psrlw", 0x66_0f_71, 2);
    PsrldImmediate = sse_shift("psrld", 0x66_0f_72, 2);
    PsrlqImmediate = sse_shift("psrlq", 0x66_0f_73, 2);
    PsrawImmediate = sse_shift("psraw", 0x66_0f_71, 4);
    PsradImmediate = sse_shift("psrad", 0x66_0f_72, 4);
    Pslldq = sse_shift("pslldq", 0x66_0f_73, 7);
    Psrldq = sse_shift("psrldq", 0x66_0f_73, 3);
    Pshufd = sse("pshufd", 0x66_0f_70).byte();
    Pshuflw = sse("pshuflw", 0xf2_0f_70).byte();
    Pshufhw = sse("pshufhw", 0xf3_0f_70).byte();
    Pinsrb = sse_int("pinsrb", 0x66_0f_3a_20).byte();
    Pinsrw = sse_int("pinsrw", 0x66_0f_c4).byte();
    Pinsrd = sse_int("pinsrd", 0x66_0f_3a_22).byte();
    Pinsrq = sse_int("pinsrq", 0x66_0f_3a_22).byte();
    Pextrb = sse_int("pextrb", 0x66_0f_3a_14).stores().byte();
    Pextrw = int_sse("pextrw", 0x66_0f_c5).byte();
    Pextrd = sse_int("pextrd", 0x66_0f_3a_16).stores().byte();
    Pextrq = sse_int("pextrq", 0x66_0f_3a_16).stores().byte();
}

macro_rules! bare_opcodes {
    ($($opcode:ident = $text:literal $($byte:literal)+;)*) => {
        /// An instruction whose bytes never vary.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Bare { $($opcode,)* }

        impl Bare {
            pub const fn row(self) -> (&'static str, &'static [u8]) {
                match self { $(Self::$opcode => ($text, &[$($byte),+]),)* }
            }
        }
    };
}

bare_opcodes! {
    Cltd = "cltd" 0x99;
    Cqto = "cqto" 0x48 0x99;
    Ret = "ret" 0xc3;
    CallNext = "call .+5" 0xe8 0 0 0 0;
    Ud2 = "ud2" 0x0f 0x0b;
    Int3 = "int3" 0xcc;
    Endbr32 = "endbr32" 0xf3 0x0f 0x1e 0xfb;
    Endbr64 = "endbr64" 0xf3 0x0f 0x1e 0xfa;
    Rdsspd = "rdsspd %ecx" 0xf3 0x0f 0x1e 0xc9;
    Rdsspq = "rdsspq %rcx" 0xf3 0x48 0x0f 0x1e 0xc9;
    Incsspd = "incsspd %eax" 0xf3 0x0f 0xae 0xe8;
    Incsspq = "incsspq %rax" 0xf3 0x48 0x0f 0xae 0xe8;
    Notrack = "notrack" 0x3e;
    ShortNop = "xchg %ax, %ax" 0x66 0x90;
    Pause = "pause" 0xf3 0x90;
    Lfence = "lfence" 0x0f 0xae 0xe8;
    Mfence = "mfence" 0x0f 0xae 0xf0;
    Sfence = "sfence" 0x0f 0xae 0xf8;
    Rdtsc = "rdtsc" 0x0f 0x31;
    Xgetbv = "xgetbv" 0x0f 0x01 0xd0;
    Fldz = "fldz" 0xd9 0xee;
    Faddp = "faddp %st, %st(1)" 0xde 0xc1;
    Fmulp = "fmulp %st, %st(1)" 0xde 0xc9;
    Fsubrp = "fsubrp %st, %st(1)" 0xde 0xe9;
    Fdivrp = "fdivrp %st, %st(1)" 0xde 0xf9;
    Fchs = "fchs" 0xd9 0xe0;
    Fabs = "fabs" 0xd9 0xe1;
    Fsqrt = "fsqrt" 0xd9 0xfa;
    Fucomip = "fucomip %st(1), %st" 0xdf 0xe9;
    Fcomip = "fcomip %st(1), %st" 0xdf 0xf1;
    Fcompp = "fcompp" 0xde 0xd9;
    Fucompp = "fucompp" 0xda 0xe9;
    Fnstsw = "fnstsw %ax" 0xdf 0xe0;
    Sahf = "sahf" 0x9e;
    Fpop = "fstp %st(0)" 0xdd 0xd8;
}
