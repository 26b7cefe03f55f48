//! One row for each opcode, from which both its bytes and its text come.

use crate::ir::flag_set;
use crate::mir::Traits;

/// What the `reg` or the `r/m` field of an opcode names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    /// No operand: these three bits extend the opcode.
    Digit(u8),
    /// An integer register of the operation's size.
    Int,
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
            #[inline]
            pub const fn row(self) -> &'static Row {
                const ROWS: &[Row] = &[$($row),*];
                &ROWS[self as usize]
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

    Xchg = int("xchg", 0x87).stores().keeps_flags();
    Xadd = int("xadd", 0x0f_c1).stores();
    Cmpxchg = int("cmpxchg", 0x0f_b1).stores();
    Cmpxchg8b = row("cmpxchg8b", 0x0f_c7, Field::Digit(1), Field::Pointer);
    Cmpxchg16b = row("cmpxchg16b", 0x0f_c7, Field::Digit(1), Field::Pointer);
    Prefetchnta = memory("prefetchnta", 0x0f_18, 0);
    Prefetcht0 = memory("prefetcht0", 0x0f_18, 1);
    Prefetcht1 = memory("prefetcht1", 0x0f_18, 2);
    Prefetcht2 = memory("prefetcht2", 0x0f_18, 3);
    Call = row("call", 0xff, Field::Digit(2), Field::Pointer).and(Style::JUMPS);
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
    Movups = sse("movups", 0x0f_10);
    Movaps = sse("movaps", 0x0f_28);
    MovssStore = sse("movss", 0xf3_0f_11).stores();
    MovsdStore = sse("movsd", 0xf2_0f_11).stores();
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

    Pcmpeqd = sse("pcmpeqd", 0x66_0f_76).commutes();
    Pshufd = sse("pshufd", 0x66_0f_70).byte();
    Punpckldq = sse("punpckldq", 0x66_0f_62);
    Punpcklqdq = sse("punpcklqdq", 0x66_0f_6c);
    Shufps = sse("shufps", 0x0f_c6).byte();
    Insertps = sse("insertps", 0x66_0f_3a_21).byte();
    Pinsrb = sse_int("pinsrb", 0x66_0f_3a_20).byte();
    Pinsrw = sse_int("pinsrw", 0x66_0f_c4).byte();
    Pinsrd = sse_int("pinsrd", 0x66_0f_3a_22).byte();
    Pinsrq = sse_int("pinsrq", 0x66_0f_3a_22).byte();
    Pextrb = sse_int("pextrb", 0x66_0f_3a_14).stores().byte();
    Pextrw = int_sse("pextrw", 0x66_0f_c5).byte();
    Pextrd = sse_int("pextrd", 0x66_0f_3a_16).stores().byte();
    Pextrq = sse_int("pextrq", 0x66_0f_3a_16).stores().byte();
    PsrlqImmediate = sse_shift("psrlq", 0x66_0f_73, 2);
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
    RetPopping = "ret $4" 0xc2 4 0;
    CallNext = "call .+5" 0xe8 0 0 0 0;
    Ud2 = "ud2" 0x0f 0x0b;
    Int3 = "int3" 0xcc;
    Endbr32 = "endbr32" 0xf3 0x0f 0x1e 0xfb;
    Endbr64 = "endbr64" 0xf3 0x0f 0x1e 0xfa;
    Notrack = "notrack" 0x3e;
    Pause = "pause" 0xf3 0x90;
    Fldz = "fldz" 0xd9 0xee;
    Faddp = "faddp %st, %st(1)" 0xde 0xc1;
    Fmulp = "fmulp %st, %st(1)" 0xde 0xc9;
    Fsubrp = "fsubrp %st, %st(1)" 0xde 0xe9;
    Fdivrp = "fdivrp %st, %st(1)" 0xde 0xf9;
    Fchs = "fchs" 0xd9 0xe0;
    Fabs = "fabs" 0xd9 0xe1;
    Fsqrt = "fsqrt" 0xd9 0xfa;
    Fucomip = "fucomip %st(1), %st" 0xdf 0xe9;
    Fpop = "fstp %st(0)" 0xdd 0xd8;
}
