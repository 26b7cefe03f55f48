//! One row for each opcode, from which both its bytes and its text come.
#![allow(clippy::mistyped_literal_suffixes, reason = "the groups of digits are bytes")]

mod vector;

use self::vector::*;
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
    /// A vector of the operation's length shifted right by this much; its register has 128 bits at least.
    Vector(u8),
    /// An xmm register, or so many bytes of memory.
    Xmm(u8),
    /// A mask register.
    Mask,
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
    Style: u32 {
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
        /// A VEX prefix names no register for it.
        UNARY = 16,
        /// It reads its destination too, whatever its prefix.
        ACCUMULATES = 17,
        /// Its `r/m` field is never memory.
        IN_REGISTERS = 18,
        /// The W bit is set under EVEX; with the next, under VEX too.
        EVEX_W = 19,
        VEX_W = 20,
        /// The L bit is part of the opcode, and set.
        VEX_L = 21,
        /// It has a fourth register: xmm0, or under VEX any, in the high half of an immediate.
        BLENDS = 22,
        /// Its index is a vector, which the `r/m` field describes.
        GATHERS = 23,
        /// Its memory holds only the lanes that a mask picks.
        COMPRESSES = 24,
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

macro_rules! opcodes {
    ($($opcode:ident = $row:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Opcode { $($opcode,)* }

        impl Opcode {
            pub const ALL: &[Self] = &[$(Self::$opcode),*];
            pub const ROWS: &[Row] = &[$($row),*];

            #[inline]
            pub const fn row(self) -> &'static Row {
                &Self::ROWS[self as usize]
            }
        }
    };
}

with_vector_opcodes! {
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
    Clflushopt = memory("clflushopt", 0x66_0f_ae, 7);
    Clwb = memory("clwb", 0x66_0f_ae, 6);
    Fxsave = memory("fxsave", 0x0f_ae, 0);
    Fxsave64 = memory("fxsave64", 0x0f_ae, 0);
    Fxrstor = memory("fxrstor", 0x0f_ae, 1);
    Fxrstor64 = memory("fxrstor64", 0x0f_ae, 1);
    Xsave = memory("xsave", 0x0f_ae, 4);
    Xsave64 = memory("xsave64", 0x0f_ae, 4);
    Xrstor = memory("xrstor", 0x0f_ae, 5);
    Xrstor64 = memory("xrstor64", 0x0f_ae, 5);
    Xsaveopt = memory("xsaveopt", 0x0f_ae, 6);
    Xsaveopt64 = memory("xsaveopt64", 0x0f_ae, 6);
    Xsavec = memory("xsavec", 0x0f_c7, 4);
    Xsavec64 = memory("xsavec64", 0x0f_c7, 4);
    Rdrand = row("rdrand", 0x0f_c7, Field::Digit(6), Field::Int);
    Rdseed = row("rdseed", 0x0f_c7, Field::Digit(7), Field::Int);
    Rdpid = memory("rdpid", 0xf3_0f_c7, 7);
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
    Rdtscp = "rdtscp" 0x0f 0x01 0xf9;
    Rdpmc = "rdpmc" 0x0f 0x33;
    Monitor = "monitor" 0x0f 0x01 0xc8;
    Mwait = "mwait" 0x0f 0x01 0xc9;
    Serialize = "serialize" 0x0f 0x01 0xe8;
    Emms = "emms" 0x0f 0x77;
    Vzeroupper = "vzeroupper" 0xc5 0xf8 0x77;
    Vzeroall = "vzeroall" 0xc5 0xfc 0x77;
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
