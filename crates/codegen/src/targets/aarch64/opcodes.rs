//! The instruction set: one row for each form, from which both its bytes and its text come.
//!
//! Rows are grouped by the syntax of their operands. In a syntax, `<Rd>` and its like are registers: the
//! capital says how to print one, and `d`, `n`, `m` or `a` names its field. A machine instruction's operands
//! fill those fields in the order of the syntax. Every other `<name>` is read back from the finished word;
//! `encode/text.rs` defines them all.

/// How the types of a vector or float instruction reach its word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// The selector sees to it.
    Other,
    /// A scalar float, in the `type` field.
    Float,
    /// From a scalar float to an integer.
    ToInteger,
    /// Integer lanes like those of the first operand.
    Lanes,
    FloatLanes,
    /// Only the size of the vector matters.
    Bytes,
    /// The size of the lanes goes with the count of a shift.
    Shift,
}

pub struct Row {
    pub mnemonic: &'static str,
    pub syntax: &'static str,
    pub shape: Shape,
}

/// The lowest bits of up to four register fields, a byte each from the low end, then `Fields::END`.
#[derive(Clone, Copy)]
pub struct Fields(u64);

impl Fields {
    const END: u8 = u8::MAX;

    pub const fn position(letter: u8) -> u8 {
        match letter {
            b'd' => 0,
            b'n' => 5,
            b'a' => 10,
            _ => 16,
        }
    }

    const fn of(syntax: &str) -> Self {
        let (text, mut packed) = (syntax.as_bytes(), Self::END as u64);
        let mut at = text.len();
        while at > 2 {
            at -= 1;
            if text[at - 2] == b'<' && text[at - 1].is_ascii_uppercase() {
                packed = packed << 8 | Self::position(text[at]) as u64;
            }
        }
        Self(packed)
    }
}

impl Iterator for Fields {
    type Item = u8;

    #[inline]
    fn next(&mut self) -> Option<u8> {
        let position = self.0 as u8;
        (position != Self::END).then(|| {
            self.0 >>= 8;
            position
        })
    }
}

macro_rules! opcodes {
    ($($shape:ident $syntax:literal { $($name:ident $mnemonic:literal $bits:literal,)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Opcode { $($($name,)*)* }

        const COUNT: usize = [$($($mnemonic,)*)*].len();
        static BITS: [u32; COUNT] = [$($($bits,)*)*];
        static FIELDS: [Fields; COUNT] = [$($(Fields::of(ROWS[Opcode::$name as usize].syntax),)*)*];
        static ROWS: [Row; COUNT] = [$($(Row { mnemonic: $mnemonic, syntax: $syntax, shape: Shape::$shape },)*)*];
    };
}

impl Opcode {
    #[inline]
    pub fn bits(self) -> u32 {
        BITS[self as usize]
    }

    #[inline]
    pub fn fields(self) -> Fields {
        FIELDS[self as usize]
    }

    /// For each register field, whether it is in the bank of vectors and floats.
    pub fn vector_fields(self) -> impl Iterator<Item = bool> {
        let kinds = self.row().syntax.split('<').skip(1).filter_map(|name| name.chars().next());
        kinds.filter(char::is_ascii_uppercase).map(|kind| !matches!(kind, 'R' | 'W' | 'X'))
    }

    #[inline]
    pub fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }
}

opcodes! {
    // Integers.
    Other "<Rd>, <Rn>, <Rm><shift>" {
        Add "add" 0x0b00_0000, Adds "adds" 0x2b00_0000, Sub "sub" 0x4b00_0000, Subs "subs" 0x6b00_0000,
        And "and" 0x0a00_0000, Bic "bic" 0x0a20_0000, Orr "orr" 0x2a00_0000, Orn "orn" 0x2a20_0000,
        Eor "eor" 0x4a00_0000, Eon "eon" 0x4a20_0000,
    }
    Other "<Rd>, <Rm><shift>" { Mov "mov" 0x2a00_03e0, Mvn "mvn" 0x2a20_03e0, Neg "neg" 0x4b00_03e0, }
    Other "<Rn>, <Rm><shift>" { Cmp "cmp" 0x6b00_001f, Cmn "cmn" 0x2b00_001f, Tst "tst" 0x6a00_001f, }
    Other "<Sd>, <Sn>, #<imm12>" {
        AddImm "add" 0x1100_0000, AddsImm "adds" 0x3100_0000, SubImm "sub" 0x5100_0000, SubsImm "subs" 0x7100_0000,
    }
    Other "<Sd>, <Sn>" { MovSp "mov" 0x9100_0000, }
    Other "<Sn>, #<imm12>" { CmpImm "cmp" 0x7100_001f, CmnImm "cmn" 0x3100_001f, }
    Other "<Sd>, <Sn>, <Em>, <extend>" {
        AddExt "add" 0x0b20_0000, AddsExt "adds" 0x2b20_0000, SubExt "sub" 0x4b20_0000, SubsExt "subs" 0x6b20_0000,
    }
    Other "<Sn>, <Em>, <extend>" { CmpExt "cmp" 0x6b20_001f, CmnExt "cmn" 0x2b20_001f, }
    Other "<Sd>, <Rn>, #<mask>" { AndImm "and" 0x1200_0000, OrrImm "orr" 0x3200_0000, EorImm "eor" 0x5200_0000, }
    Other "<Rn>, #<mask>" { TstImm "tst" 0x7200_001f, }
    Other "<Rd>, #<mask>" { MovMask "mov" 0x3200_03e0, }
    Other "<Rd>, #<moved>" { Movn "mov" 0x1280_0000, Movz "mov" 0x5280_0000, }
    Other "<Rd>, #<quarter>" { MovzAddress "movz" 0xd280_0000, MovkAddress "movk" 0xf280_0000, }
    Other "<Rd>, #<imm16>, lsl #<half>" { Movk "movk" 0x7280_0000, }
    Other "<Rd>, <Rn>, #<immr>, #<extracted>" {
        Sbfx "sbfx" 0x1300_0000, Bfxil "bfxil" 0x3300_0000, Ubfx "ubfx" 0x5300_0000,
    }
    Other "<Rd>, <Rn>, #<position>, #<inserted>" {
        Sbfiz "sbfiz" 0x1300_0000, Bfi "bfi" 0x3300_0000, Ubfiz "ubfiz" 0x5300_0000,
    }
    Other "<Rd>, <Rn>, #<immr>" { AsrImm "asr" 0x1300_0000, LsrImm "lsr" 0x5300_0000, }
    Other "<Rd>, <Rn>, #<position>" { LslImm "lsl" 0x5300_0000, }
    Other "<Rd>, <Wn>" { Sxtb "sxtb" 0x1300_0000, Sxth "sxth" 0x1300_0000, Sxtw "sxtw" 0x1300_0000, }
    Other "<Rd>, <Rn>, <Rm>, #<imms>" { Extr "extr" 0x1380_0000, }
    Other "<Rd>, <Rn>, <Rm>" {
        Adc "adc" 0x1a00_0000, Sbc "sbc" 0x5a00_0000, Sbcs "sbcs" 0x7a00_0000,
        Udiv "udiv" 0x1ac0_0800, Sdiv "sdiv" 0x1ac0_0c00,
        Lsl "lsl" 0x1ac0_2000, Lsr "lsr" 0x1ac0_2400, Asr "asr" 0x1ac0_2800, Ror "ror" 0x1ac0_2c00,
        Mul "mul" 0x1b00_7c00, Smulh "smulh" 0x9b40_7c00, Umulh "umulh" 0x9bc0_7c00,
    }
    Other "<Rd>, <Rn>, <Rm>, <Ra>" { Madd "madd" 0x1b00_0000, Msub "msub" 0x1b00_8000, }
    Other "<Rd>, <Wn>, <Wm>" { Smull "smull" 0x9b20_7c00, Umull "umull" 0x9ba0_7c00, }
    Other "<Rd>, <Wn>, <Wm>, <Ra>" {
        Smaddl "smaddl" 0x9b20_0000, Smsubl "smsubl" 0x9b20_8000,
        Umaddl "umaddl" 0x9ba0_0000, Umsubl "umsubl" 0x9ba0_8000,
    }
    Other "<Rd>, <Rn>" {
        Rbit "rbit" 0x5ac0_0000, Rev16 "rev16" 0x5ac0_0400, RevWord "rev" 0x5ac0_0800, Rev "rev" 0xdac0_0c00,
        Clz "clz" 0x5ac0_1000, Cls "cls" 0x5ac0_1400,
    }
    Other "<Wd>, <Wn>, <Rm>" {
        Crc32b "crc32b" 0x1ac0_4000, Crc32h "crc32h" 0x1ac0_4400, Crc32w "crc32w" 0x1ac0_4800,
        Crc32x "crc32x" 0x9ac0_4c00, Crc32cb "crc32cb" 0x1ac0_5000, Crc32ch "crc32ch" 0x1ac0_5400,
        Crc32cw "crc32cw" 0x1ac0_5800, Crc32cx "crc32cx" 0x9ac0_5c00,
    }
    Other "<Rd>, <Rn>, <Rm>, <cond>" {
        Csel "csel" 0x1a80_0000, Csinc "csinc" 0x1a80_0400, Csinv "csinv" 0x5a80_0000, Csneg "csneg" 0x5a80_0400,
    }
    Other "<Rd>, <inverse>" { Cset "cset" 0x1a9f_07e0, Csetm "csetm" 0x5a9f_03e0, }
    Other "<Rn>, <Rm>, #<nzcv>, <cond>" { Ccmp "ccmp" 0x7a40_0000, }
    Other "<Rn>, #<imm5>, #<nzcv>, <cond>" { CcmpImm "ccmp" 0x7a40_0800, CcmnImm "ccmn" 0x3a40_0800, }

    // Control.
    Other "<jump>" { B "b" 0x1400_0000, Bl "bl" 0x9400_0000, }
    Other "<branch>" { BCond "b.<when>" 0x5400_0000, }
    Other "<Rd>, <branch>" { Cbz "cbz" 0x3400_0000, Cbnz "cbnz" 0x3500_0000, }
    Other "<Rd>, #<bit>, <near>" { Tbz "tbz" 0x3600_0000, Tbnz "tbnz" 0x3700_0000, }
    Other "<Xd>, <branch>" { Adr "adr" 0x1000_0000, Adrp "adrp" 0x9000_0000, }
    Other "<Xn>" { Br "br" 0xd61f_0000, Blr "blr" 0xd63f_0000, RetTo "ret" 0xd65f_0000, }
    Other "#<imm16>" { Brk "brk" 0xd420_0000, Hlt "hlt" 0xd440_0000, Hint "hint" 0xd503_201f, }
    Other "#<option>" { Dmb "dmb" 0xd503_30bf, Dsb "dsb" 0xd503_309f, Isb "isb" 0xd503_30df, }
    Other "<Xd>, tpidr_el0" { ReadThreadPointer "mrs" 0xd53b_d040, }
    Other "<Xd>, fpcr" { ReadFpcr "mrs" 0xd53b_4400, }
    Other "<Xd>, fpsr" { ReadFpsr "mrs" 0xd53b_4420, }
    Other "fpsr, <Xd>" { WriteFpsr "msr" 0xd51b_4420, }
    Other "<Xd>, rndr" { ReadRandom "mrs" 0xd53b_2400, }
    Other "<Xd>, rndrrs" { ReadReseededRandom "mrs" 0xd53b_2420, }
    Other "fpcr, <Xd>" { WriteFpcr "msr" 0xd51b_4400, }
    Other "<Xd>, tpidrro_el0" { ReadThreadPointerReadOnly "mrs" 0xd53b_d060, }
    Other "<Xd>, tpidr_el1" { ReadThreadPointerEl1 "mrs" 0xd538_d080, }
    Other "<Xd>, tpidr_el2" { ReadThreadPointerEl2 "mrs" 0xd53c_d040, }
    Other "<Xd>, tpidr_el3" { ReadThreadPointerEl3 "mrs" 0xd53e_d040, }
    Other "" {
        Ret "ret" 0xd65f_03c0, Nop "nop" 0xd503_201f, Clrex "clrex" 0xd503_3f5f,
        DmbIsh "dmb ish" 0xd503_3bbf, DmbIshld "dmb ishld" 0xd503_39bf,
        BtiC "bti c" 0xd503_245f, BtiJ "bti j" 0xd503_249f,
        Pacibsp "pacibsp" 0xd503_237f, Autibsp "autibsp" 0xd503_23ff,
        Autia1716 "autia1716" 0xd503_219f, Autib1716 "autib1716" 0xd503_21df,
        Paciasp "paciasp" 0xd503_233f, Autiasp "autiasp" 0xd503_23bf, Xpaclri "xpaclri" 0xd503_20ff,
    }

    // Memory. A `Transfer` completes the first eight.
    Other "<Td>, [<Bn><scaled>]" { Scaled "<transfer>" 0x3900_0000, }
    Other "<Td>, [<Bn>, #<imm9>]" { Unscaled "<transfer>" 0x3800_0000, }
    Other "<Td>, [<Bn>, #<imm9>]!" { PreIndexed "<transfer>" 0x3800_0c00, }
    Other "<Td>, [<Bn>], #<imm9>" { PostIndexed "<transfer>" 0x3800_0400, }
    Other "<Td>, [<Bn>, <Em><index>]" { Indexed "<transfer>" 0x3820_0800, }
    Other "<Pd>, <Pa>, [<Bn>, #<imm7>]" { Pair "<pair>" 0x2900_0000, }
    Other "<Pd>, <Pa>, [<Bn>, #<imm7>]!" { PairPreIndexed "<pair>" 0x2980_0000, }
    Other "<Pd>, <Pa>, [<Bn>], #<imm7>" { PairPostIndexed "<pair>" 0x2880_0000, }
    Other "#<prefetch>, [<Bn>]" { Prfm "prfm" 0xf980_0000, }
    Other "<Ad>, [<Bn>]" {
        Ldar "ldar<size>" 0x08df_fc00, Stlr "stlr<size>" 0x089f_fc00,
        Ldxr "ldxr<size>" 0x085f_7c00, Ldaxr "ldaxr<size>" 0x085f_fc00,
    }
    Other "<Wm>, <Ad>, [<Bn>]" { Stxr "stxr<size>" 0x0800_7c00, Stlxr "stlxr<size>" 0x0800_fc00, }
    Other "<Xd>, <Xa>, [<Bn>]" { Ldxp "ldxp" 0xc87f_0000, Ldaxp "ldaxp" 0xc87f_8000, }
    Other "<Wm>, <Xd>, <Xa>, [<Bn>]" { Stxp "stxp" 0xc820_0000, Stlxp "stlxp" 0xc820_8000, }
    Other "<Am>, <Ad>, [<Bn>]" {
        Cas "cas<size>" 0x08a0_7c00, Casa "casa<size>" 0x08e0_7c00,
        Casl "casl<size>" 0x08a0_fc00, Casal "casal<size>" 0x08e0_fc00,
        Ldadd "ldadd<order><size>" 0x3820_0000, Ldclr "ldclr<order><size>" 0x3820_1000,
        Ldeor "ldeor<order><size>" 0x3820_2000, Ldset "ldset<order><size>" 0x3820_3000,
        Ldsmax "ldsmax<order><size>" 0x3820_4000, Ldsmin "ldsmin<order><size>" 0x3820_5000,
        Ldumax "ldumax<order><size>" 0x3820_6000, Ldumin "ldumin<order><size>" 0x3820_7000,
        Swp "swp<order><size>" 0x3820_8000,
    }

    // Scalar floats.
    Float "<Fd>, <Fn>, <Fm>" {
        Fmul "fmul" 0x1e20_0800, Fdiv "fdiv" 0x1e20_1800, Fadd "fadd" 0x1e20_2800, Fsub "fsub" 0x1e20_3800,
        Fmax "fmax" 0x1e20_4800, Fmin "fmin" 0x1e20_5800, Fmaxnm "fmaxnm" 0x1e20_6800, Fminnm "fminnm" 0x1e20_7800,
    }
    Float "<Fd>, <Fn>" {
        Fmov "fmov" 0x1e20_4000, Fabs "fabs" 0x1e20_c000, Fneg "fneg" 0x1e21_4000, Fsqrt "fsqrt" 0x1e21_c000,
        Frintn "frintn" 0x1e24_4000, Frintp "frintp" 0x1e24_c000, Frintm "frintm" 0x1e25_4000,
        Frintz "frintz" 0x1e25_c000, Frinta "frinta" 0x1e26_4000, Frintx "frintx" 0x1e27_4000,
        Frinti "frinti" 0x1e27_c000, Frint32z "frint32z" 0x1e28_4000, Frint32x "frint32x" 0x1e28_c000,
        Frint64z "frint64z" 0x1e29_4000, Frint64x "frint64x" 0x1e29_c000,
    }
    Float "<Fd>, <Fn>, <Fm>, <Fa>" {
        Fmadd "fmadd" 0x1f00_0000, Fmsub "fmsub" 0x1f00_8000, Fnmadd "fnmadd" 0x1f20_0000, Fnmsub "fnmsub" 0x1f20_8000,
    }
    Other "<Cd>, <Fn>" { Fcvt "fcvt" 0x1e22_4000, }
    Other "<Fn>, <Fm>" { Fcmp "fcmp" 0x1e20_2000, Fcmpe "fcmpe" 0x1e20_2010, }
    Other "<Fn>, #0.0" { FcmpZero "fcmp" 0x1e20_2008, }
    Other "<Fn>, <Fm>, #<nzcv>, <cond>" { Fccmp "fccmp" 0x1e20_0400, }
    Other "<Fd>, <Fn>, <Fm>, <cond>" { Fcsel "fcsel" 0x1e20_0c00, }
    Other "<Fd>, #<float>" { FmovImm "fmov" 0x1e20_1000, }
    Other "<Fd>, <Rn>" { Scvtf "scvtf" 0x1e22_0000, Ucvtf "ucvtf" 0x1e23_0000, FmovFromInteger "fmov" 0x1e27_0000, }
    Other "<Wd>, <Fn>" { Fjcvtzs "fjcvtzs" 0x1e7e_0000, }
    ToInteger "<Rd>, <Fn>" {
        Fcvtns "fcvtns" 0x1e20_0000, Fcvtnu "fcvtnu" 0x1e21_0000, Fcvtas "fcvtas" 0x1e24_0000,
        Fcvtau "fcvtau" 0x1e25_0000, Fcvtps "fcvtps" 0x1e28_0000, Fcvtpu "fcvtpu" 0x1e29_0000,
        Fcvtms "fcvtms" 0x1e30_0000, Fcvtmu "fcvtmu" 0x1e31_0000, Fcvtzs "fcvtzs" 0x1e38_0000,
        Fcvtzu "fcvtzu" 0x1e39_0000, FmovToInteger "fmov" 0x1e26_0000,
    }

    // Vectors.
    Lanes "<Vd>.<t>, <Vn>.<t>, <Vm>.<t>" {
        VAdd "add" 0x0e20_8400, VSub "sub" 0x2e20_8400, VMul "mul" 0x0e20_9c00, Pmul "pmul" 0x2e20_9c00,
        Mla "mla" 0x0e20_9400, Mls "mls" 0x2e20_9400, Addp "addp" 0x0e20_bc00,
        Shadd "shadd" 0x0e20_0400, Uhadd "uhadd" 0x2e20_0400, Srhadd "srhadd" 0x0e20_1400, Urhadd "urhadd" 0x2e20_1400,
        Shsub "shsub" 0x0e20_2400, Uhsub "uhsub" 0x2e20_2400, Sabd "sabd" 0x0e20_7400, Uabd "uabd" 0x2e20_7400,
        Sqadd "sqadd" 0x0e20_0c00, Uqadd "uqadd" 0x2e20_0c00, Sqsub "sqsub" 0x0e20_2c00, Uqsub "uqsub" 0x2e20_2c00,
        Sshl "sshl" 0x0e20_4400, Ushl "ushl" 0x2e20_4400, Sqshl "sqshl" 0x0e20_4c00, Uqshl "uqshl" 0x2e20_4c00,
        Srshl "srshl" 0x0e20_5400, Urshl "urshl" 0x2e20_5400, Sqrshl "sqrshl" 0x0e20_5c00, Uqrshl "uqrshl" 0x2e20_5c00,
        Smax "smax" 0x0e20_6400, Umax "umax" 0x2e20_6400, Smin "smin" 0x0e20_6c00, Umin "umin" 0x2e20_6c00,
        Smaxp "smaxp" 0x0e20_a400, Umaxp "umaxp" 0x2e20_a400, Sminp "sminp" 0x0e20_ac00, Uminp "uminp" 0x2e20_ac00,
        Sqdmulh "sqdmulh" 0x0e20_b400, Sqrdmulh "sqrdmulh" 0x2e20_b400,
        Sqrdmlah "sqrdmlah" 0x2e00_8400, Sqrdmlsh "sqrdmlsh" 0x2e00_8c00,
        Cmgt "cmgt" 0x0e20_3400, Cmhi "cmhi" 0x2e20_3400, Cmge "cmge" 0x0e20_3c00, Cmhs "cmhs" 0x2e20_3c00,
        Cmeq "cmeq" 0x2e20_8c00, Cmtst "cmtst" 0x0e20_8c00,
        Uzp1 "uzp1" 0x0e00_1800, Trn1 "trn1" 0x0e00_2800, Zip1 "zip1" 0x0e00_3800,
        Uzp2 "uzp2" 0x0e00_5800, Trn2 "trn2" 0x0e00_6800, Zip2 "zip2" 0x0e00_7800,
    }
    Lanes "<Vd>.<t>, <Vn>.<t>" {
        VRev64 "rev64" 0x0e20_0800, VRev32 "rev32" 0x2e20_0800, VRev16 "rev16" 0x0e20_1800,
        VCls "cls" 0x0e20_4800, VClz "clz" 0x2e20_4800, Sqabs "sqabs" 0x0e20_7800, Sqneg "sqneg" 0x2e20_7800,
        VAbs "abs" 0x0e20_b800, VNeg "neg" 0x2e20_b800, Suqadd "suqadd" 0x0e20_3800, Usqadd "usqadd" 0x2e20_3800,
    }
    Lanes "<Vd>.<t>, <Vn>.<t>, #0" {
        CmgtZero "cmgt" 0x0e20_8800, CmgeZero "cmge" 0x2e20_8800, CmeqZero "cmeq" 0x0e20_9800,
        CmleZero "cmle" 0x2e20_9800, CmltZero "cmlt" 0x0e20_a800,
    }
    Lanes "<Vd>.<paired>, <Vn>.<t>" { Saddlp "saddlp" 0x0e20_2800, Uaddlp "uaddlp" 0x2e20_2800, }
    Lanes "<Vd>.<wide>, <Vn>.<t>, <Vm>.<t>" {
        Saddl "saddl<2>" 0x0e20_0000, Uaddl "uaddl<2>" 0x2e20_0000, Ssubl "ssubl<2>" 0x0e20_2000,
        Usubl "usubl<2>" 0x2e20_2000, Smlal "smlal<2>" 0x0e20_8000, Umlal "umlal<2>" 0x2e20_8000,
        VSmull "smull<2>" 0x0e20_c000, VUmull "umull<2>" 0x2e20_c000, Sqdmull "sqdmull<2>" 0x0e20_d000,
        Pmull "pmull<2>" 0x0e20_e000, Smlsl "smlsl<2>" 0x0e20_a000, Umlsl "umlsl<2>" 0x2e20_a000,
        Sabdl "sabdl<2>" 0x0e20_7000, Uabdl "uabdl<2>" 0x2e20_7000, Sabal "sabal<2>" 0x0e20_5000, Uabal "uabal<2>" 0x2e20_5000,
    }
    Lanes "<Vd>.<wide>, <Vn>.<wide>, <Vm>.<t>" {
        Saddw "saddw<2>" 0x0e20_1000, Uaddw "uaddw<2>" 0x2e20_1000,
        Ssubw "ssubw<2>" 0x0e20_3000, Usubw "usubw<2>" 0x2e20_3000,
    }
    Lanes "<Md>, <Vn>.<t>" { Saddlv "saddlv" 0x0e30_3800, Uaddlv "uaddlv" 0x2e30_3800, }
    Lanes "<Vd>.<t>, <Vn>.<t>, <Vm>.<by>" {
        MulByLane "mul" 0x0f00_8000, MlaByLane "mla" 0x2f00_0000, MlsByLane "mls" 0x2f00_4000,
        FmulByLane "fmul" 0x0f00_9000, FmlaByLane "fmla" 0x0f00_1000, FmlsByLane "fmls" 0x0f00_5000,
    }
    Other "<Ld>, <Vn>.<t>" {
        Addv "addv" 0x0e31_b800, Smaxv "smaxv" 0x0e30_a800, Umaxv "umaxv" 0x2e30_a800,
        Sminv "sminv" 0x0e31_a800, Uminv "uminv" 0x2e31_a800,
    }
    Lanes "<Vd>.<t>, <Vn>.<wide>" {
        Xtn "xtn<2>" 0x0e21_2800, Sqxtun "sqxtun<2>" 0x2e21_2800,
        Sqxtn "sqxtn<2>" 0x0e21_4800, Uqxtn "uqxtn<2>" 0x2e21_4800,
    }
    Lanes "<Vd>.<t>, <Vn>.<wide>, <Vm>.<wide>" {
        Addhn "addhn<2>" 0x0e20_4000, Subhn "subhn<2>" 0x0e20_6000,
        Raddhn "raddhn<2>" 0x2e20_4000, Rsubhn "rsubhn<2>" 0x2e20_6000,
    }
    Bytes "<Vd>.<b>, <Vn>.<b>, <Vm>.<b>" {
        VAnd "and" 0x0e20_1c00, VBic "bic" 0x0e60_1c00, VOrr "orr" 0x0ea0_1c00, VOrn "orn" 0x0ee0_1c00,
        VEor "eor" 0x2e20_1c00, Bsl "bsl" 0x2e60_1c00, Bit "bit" 0x2ea0_1c00,
    }
    Bytes "<Vd>.<b>, <Vn>.<b>" { Cnt "cnt" 0x0e20_5800, Not "not" 0x2e20_5800, VRbit "rbit" 0x2e60_5800, }
    Bytes "<Vd>.<b>, <Vn>.<b>, <Vm>.<b>, #<imm4>" { Ext "ext" 0x2e00_0000, }
    Bytes "<Vd>.<b>, {<Vn>.16b<table>}, <Vm>.<b>" { Tbl "tbl" 0x0e00_0000, Tbx "tbx" 0x0e00_1000, }
    Lanes "<Vd>.<t>, <Vn>.<b>, <Vm>.<b>" { Sdot "sdot" 0x0e00_9400, Udot "udot" 0x2e00_9400, Usdot "usdot" 0x0e00_9c00, }
    Other "<Vd>.4s, <Vn>.16b, <Vm>.16b" { Smmla "smmla" 0x4e80_a400, Ummla "ummla" 0x6e80_a400, Usmmla "usmmla" 0x4e80_ac00, }
    Other "<Vd>.4s, <Vn>.8h, <Vm>.8h" {
        Bfmmla "bfmmla" 0x6e40_ec00, Bfmlalb "bfmlalb" 0x2ec0_fc00, Bfmlalt "bfmlalt" 0x6ec0_fc00,
    }
    Bytes "<Vd>.<s>, <Vn>.<h>, <Vm>.<h>" { Bfdot "bfdot" 0x2e40_fc00, }
    Bytes "<Vd>.<s>, <Vn>.<few>, <Vm>.<few>" {
        Fmlal "fmlal" 0x0e20_ec00, Fmlsl "fmlsl" 0x0ea0_ec00, Fmlal2 "fmlal2" 0x2e20_cc00, Fmlsl2 "fmlsl2" 0x2ea0_cc00,
    }
    Lanes "<Vd>.<t>, <Vn>.<t>, <Vm>.<t>, #<turn>" {
        Fcmla0 "fcmla" 0x2e00_c400, Fcmla90 "fcmla" 0x2e00_cc00, Fcmla180 "fcmla" 0x2e00_d400, Fcmla270 "fcmla" 0x2e00_dc00,
    }
    Lanes "<Vd>.<t>, <Vn>.<t>, <Vm>.<t>, #90" { Fcadd90 "fcadd" 0x2e00_e400, }
    Lanes "<Vd>.<t>, <Vn>.<t>, <Vm>.<t>, #270" { Fcadd270 "fcadd" 0x2e00_f400, }
    FloatLanes "<Vd>.<f>, <Vn>.<f>, <Vm>.<f>" {
        VFadd "fadd" 0x0e20_d400, VFsub "fsub" 0x0ea0_d400, VFmul "fmul" 0x2e20_dc00, VFdiv "fdiv" 0x2e20_fc00,
        Fmla "fmla" 0x0e20_cc00, Fmls "fmls" 0x0ea0_cc00, Fmulx "fmulx" 0x0e20_dc00, Fabd "fabd" 0x2ea0_d400,
        VFmax "fmax" 0x0e20_f400, VFmin "fmin" 0x0ea0_f400, VFmaxnm "fmaxnm" 0x0e20_c400, VFminnm "fminnm" 0x0ea0_c400,
        Faddp "faddp" 0x2e20_d400, Fmaxp "fmaxp" 0x2e20_f400, Fminp "fminp" 0x2ea0_f400,
        Fmaxnmp "fmaxnmp" 0x2e20_c400, Fminnmp "fminnmp" 0x2ea0_c400,
        Fcmeq "fcmeq" 0x0e20_e400, Fcmge "fcmge" 0x2e20_e400, Fcmgt "fcmgt" 0x2ea0_e400,
        Facge "facge" 0x2e20_ec00, Facgt "facgt" 0x2ea0_ec00, Frecps "frecps" 0x0e20_fc00, Frsqrts "frsqrts" 0x0ea0_fc00,
    }
    FloatLanes "<Vd>.<f>, <Vn>.<f>" {
        VFabs "fabs" 0x0ea0_f800, VFneg "fneg" 0x2ea0_f800, VFsqrt "fsqrt" 0x2ea1_f800,
        VFrintn "frintn" 0x0e21_8800, VFrintm "frintm" 0x0e21_9800, VFrintp "frintp" 0x0ea1_8800,
        VFrintz "frintz" 0x0ea1_9800, VFrinta "frinta" 0x2e21_8800, VFrintx "frintx" 0x2e21_9800,
        VFrinti "frinti" 0x2ea1_9800, VScvtf "scvtf" 0x0e21_d800, VUcvtf "ucvtf" 0x2e21_d800,
        VFcvtns "fcvtns" 0x0e21_a800, VFcvtnu "fcvtnu" 0x2e21_a800, VFcvtms "fcvtms" 0x0e21_b800,
        VFcvtmu "fcvtmu" 0x2e21_b800, VFcvtas "fcvtas" 0x0e21_c800, VFcvtau "fcvtau" 0x2e21_c800,
        VFcvtps "fcvtps" 0x0ea1_a800, VFcvtpu "fcvtpu" 0x2ea1_a800, VFcvtzs "fcvtzs" 0x0ea1_b800,
        VFcvtzu "fcvtzu" 0x2ea1_b800, Frecpe "frecpe" 0x0ea1_d800, Frsqrte "frsqrte" 0x2ea1_d800,
        Urecpe "urecpe" 0x0ea1_c800, Ursqrte "ursqrte" 0x2ea1_c800, Frecpx "frecpx" 0x0ea1_f800,
        VFrint32z "frint32z" 0x0e21_e800, VFrint32x "frint32x" 0x2e21_e800,
        VFrint64z "frint64z" 0x0e21_f800, VFrint64x "frint64x" 0x2e21_f800,
    }
    Other "<Vd>.2d, <Vn>.2s" { FcvtlSingles "fcvtl" 0x0e61_7800, }
    Other "<Vd>.4s, <Vn>.4h" { FcvtlHalves "fcvtl" 0x0e21_7800, }
    Other "<Vd>.2s, <Vn>.2d" { FcvtnDoubles "fcvtn" 0x0e61_6800, Fcvtxn "fcvtxn" 0x2e61_6800, }
    Other "<Id>, <Fn>" { FcvtxnScalar "fcvtxn" 0x7e61_6800, }
    Other "<Vd>.4h, <Vn>.4s" { FcvtnSingles "fcvtn" 0x0e21_6800, }
    Shift "<Vd>.<shifted>, <Vn>.<shifted>, #<left>" {
        Shl "shl" 0x0f00_5400, Sli "sli" 0x2f00_5400, Sqshlu "sqshlu" 0x2f00_6400,
    }
    Shift "<Vd>.<shifted>, <Vn>.<shifted>, #<right>" {
        Sshr "sshr" 0x0f00_0400, Ushr "ushr" 0x2f00_0400, Ssra "ssra" 0x0f00_1400, Usra "usra" 0x2f00_1400,
        Sri "sri" 0x2f00_4400, ScvtfFixed "scvtf" 0x0f00_e400, UcvtfFixed "ucvtf" 0x2f00_e400,
        FcvtzsFixed "fcvtzs" 0x0f00_fc00, FcvtzuFixed "fcvtzu" 0x2f00_fc00,
    }
    Other "<Vd>.<widened>, <Vn>.<shifted>, #<left>" { Sshll "sshll<2>" 0x0f00_a400, Ushll "ushll<2>" 0x2f00_a400, }
    Shift "<Vd>.<shifted>, <Vn>.<widened>, #<right>" {
        Shrn "shrn<2>" 0x0f00_8400, Rshrn "rshrn<2>" 0x0f00_8c00, Sqshrun "sqshrun<2>" 0x2f00_8400,
        Sqrshrun "sqrshrun<2>" 0x2f00_8c00, Sqshrn "sqshrn<2>" 0x0f00_9400, Uqshrn "uqshrn<2>" 0x2f00_9400,
        Sqrshrn "sqrshrn<2>" 0x0f00_9c00, Uqrshrn "uqrshrn<2>" 0x2f00_9c00,
    }
    Other "<Vd>.<copies>, <Vn>.<lane>" { DupLane "dup" 0x0e00_0400, }
    Other "<Vd>.<copies>, <Gn>" { Dup "dup" 0x0e00_0c00, }
    Other "<Gd>, <Vn>.<lane>" { Umov "umov" 0x0e00_3c00, }
    Other "<Wd>, <Vn>.<lane>" { Smov "smov" 0x0e00_2c00, }
    Other "<Vd>.<lane>, <Gn>" { Ins "ins" 0x4e00_1c00, }
    Other "<Vd>.<lane>, <Vn>.<source>" { InsLane "ins" 0x6e00_0400, }
    Other "<Vd>.16b, #<imm8>" { MoviBytes "movi" 0x4f00_e400, }
    Other "<Vd>.8h, #<imm8>, lsl #<byte>" { MoviHalves "movi" 0x4f00_8400, MvniHalves "mvni" 0x6f00_8400, }
    Other "<Vd>.4s, #<imm8>, lsl #<byte>" { MoviWords "movi" 0x4f00_0400, MvniWords "mvni" 0x6f00_0400, }
    Other "<Vd>.4s, #<floats>" { FmovSingles "fmov" 0x4f00_f400, }
    Other "<Vd>.2d, #<floats>" { FmovDoubles "fmov" 0x6f00_f400, }
    Other "<Vd>.2d, #<bytes>" { MoviMask "movi" 0x6f00_e400, }

    // Runs of consecutive vectors, which start at `Vd`.
    Other "{<Vd>.<loaded><run>}, [<Bn>]" {
        Ld2 "ld2" 0x0c40_8000, Ld3 "ld3" 0x0c40_4000, Ld4 "ld4" 0x0c40_0000,
        St2 "st2" 0x0c00_8000, St3 "st3" 0x0c00_4000, St4 "st4" 0x0c00_0000,
        Ld1r "ld1r" 0x0d40_c000, Ld2r "ld2r" 0x0d60_c000, Ld3r "ld3r" 0x0d40_e000, Ld4r "ld4r" 0x0d60_e000,
    }
    Other "{<Vd>.<element><elements>}[<which>], [<Bn>]" {
        Ld2Lane "ld2" 0x0d60_0000, Ld3Lane "ld3" 0x0d40_2000, Ld4Lane "ld4" 0x0d60_2000,
        St2Lane "st2" 0x0d20_0000, St3Lane "st3" 0x0d00_2000, St4Lane "st4" 0x0d20_2000,
    }

    // Cryptography.
    Other "<Vd>.16b, <Vn>.16b" { Aese "aese" 0x4e28_4800, Aesd "aesd" 0x4e28_5800, }
    Other "<Vd>.16b, <Vn>.16b" { Aesmc "aesmc" 0x4e28_6800, Aesimc "aesimc" 0x4e28_7800, }
    Other "<Qd>, <Qn>, <Vm>.4s" { Sha256h "sha256h" 0x5e00_4000, Sha256h2 "sha256h2" 0x5e00_5000, }
    Other "<Qd>, <In>, <Vm>.4s" { Sha1c "sha1c" 0x5e00_0000, Sha1p "sha1p" 0x5e00_1000, Sha1m "sha1m" 0x5e00_2000, }
    Other "<Id>, <In>" { Sha1h "sha1h" 0x5e28_0800, }
    Other "<Vd>.4s, <Vn>.4s" { Sha1su1 "sha1su1" 0x5e28_1800, Sha256su0 "sha256su0" 0x5e28_2800, Sm4e "sm4e" 0xcec0_8400, }
    Other "<Vd>.4s, <Vn>.4s, <Vm>.4s" {
        Sha1su0 "sha1su0" 0x5e00_3000, Sha256su1 "sha256su1" 0x5e00_6000, Sm3partw1 "sm3partw1" 0xce60_c000,
        Sm3partw2 "sm3partw2" 0xce60_c400, Sm4ekey "sm4ekey" 0xce60_c800,
    }
    Other "<Qd>, <Qn>, <Vm>.2d" { Sha512h "sha512h" 0xce60_8000, Sha512h2 "sha512h2" 0xce60_8400, }
    Other "<Vd>.2d, <Vn>.2d" { Sha512su0 "sha512su0" 0xcec0_8000, }
    Other "<Vd>.2d, <Vn>.2d, <Vm>.2d" { Sha512su1 "sha512su1" 0xce60_8800, Rax1 "rax1" 0xce60_8c00, }
    Other "<Vd>.2d, <Vn>.2d, <Vm>.2d, #<imms>" { Xar "xar" 0xce80_0000, }
    Other "<Vd>.16b, <Vn>.16b, <Vm>.16b, <Va>.16b" { Eor3 "eor3" 0xce00_0000, Bcax "bcax" 0xce20_0000, }
    Other "<Vd>.4s, <Vn>.4s, <Vm>.4s, <Va>.4s" { Sm3ss1 "sm3ss1" 0xce40_0000, }
    Other "<Vd>.4s, <Vn>.4s, <Vm>.s[<word>]" {
        Sm3tt1a "sm3tt1a" 0xce40_8000, Sm3tt1b "sm3tt1b" 0xce40_8400, Sm3tt2a "sm3tt2a" 0xce40_8800, Sm3tt2b "sm3tt2b" 0xce40_8c00,
    }
    Other "<Vd>.1q, <Vn>.<t>, <Vm>.<t>" { Pmull64 "pmull<2>" 0x0ee0_e000, }
}
