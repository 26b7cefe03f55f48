//! The opcodes of SSE, AVX and AVX-512. One row serves every length, and every prefix that the opcode has.

pub(super) use super::Field::{Mask, Vector, Xmm};
use super::{Field, Opcode, Row, Style, row};

impl Row {
    pub(super) const fn rm(self, rm: Field) -> Self {
        Self { rm, ..self }
    }

    /// Its `reg` field is shorter than the operation.
    pub(super) const fn narrows(self, shift: u8) -> Self {
        Self { reg: Vector(shift), ..self }
    }

    pub(super) const fn gives_mask(self) -> Self {
        Self { reg: Mask, ..self }
    }

    pub(super) const fn unary(self) -> Self {
        self.and(Style::UNARY)
    }

    pub(super) const fn in_registers(self) -> Self {
        self.and(Style::IN_REGISTERS)
    }

    pub(super) const fn evex_w(self) -> Self {
        self.and(Style::EVEX_W)
    }

    pub(super) const fn w(self) -> Self {
        self.evex_w().and(Style::VEX_W)
    }
}

pub(super) const fn binary(name: &'static str, bytes: u32) -> Row {
    row(name, bytes, Vector(0), Vector(0)).keeps_flags()
}

pub(super) const fn one(name: &'static str, bytes: u32) -> Row {
    binary(name, bytes).unary()
}

pub(super) const fn ternary(name: &'static str, bytes: u32) -> Row {
    binary(name, bytes).and(Style::ACCUMULATES)
}

pub(super) const fn test(name: &'static str, bytes: u32) -> Row {
    row(name, bytes, Vector(0), Vector(0)).unary()
}

pub(super) const fn by_count(name: &'static str, bytes: u32, digit: u8) -> Row {
    row(name, bytes, Field::Digit(digit), Vector(0)).keeps_flags().byte().in_registers()
}

/// With an xmm register in `reg`, and an integer in `r/m`.
pub(super) const fn from_int(name: &'static str, bytes: u32) -> Row {
    binary(name, bytes).rm(Field::Int)
}

/// With an integer in `reg`, and an xmm register in `r/m`.
pub(super) const fn to_int(name: &'static str, bytes: u32) -> Row {
    Row { reg: Field::Int, ..one(name, bytes) }
}

pub(super) const fn gather(name: &'static str, bytes: u32) -> Row {
    binary(name, bytes).and(Style::GATHERS).and(Style::VEX_FIRST)
}

pub(super) const fn compare(name: &'static str, bytes: u32) -> Row {
    binary(name, bytes).gives_mask()
}

pub(super) const fn from_mask(name: &'static str, bytes: u32) -> Row {
    one(name, bytes).rm(Mask).in_registers()
}

pub(super) const fn on_masks(name: &'static str, bytes: u32) -> Row {
    compare(name, bytes).rm(Mask)
}

pub(super) const fn mask_logic(name: &'static str, bytes: u32) -> Row {
    on_masks(name, bytes).and(Style::VEX_L).in_registers()
}

pub(super) const fn mask_test(name: &'static str, bytes: u32) -> Row {
    test(name, bytes).gives_mask().rm(Mask).in_registers()
}

impl Opcode {
    /// How many opcodes have a form without VEX.
    pub const LEGACY: usize = Self::Vbroadcastss as usize;

    /// Whether it takes a VEX or EVEX prefix on a processor with AVX.
    #[inline]
    pub fn is_vector(self) -> bool {
        self >= Self::Movss
    }

    pub fn needs_avx(self) -> bool {
        self as usize >= Self::LEGACY
    }

    pub fn needs_evex(self) -> bool {
        self >= Self::Vmovdqu8
    }

    /// The form 132 of a fused multiplication and addition.
    pub fn fused(negates_product: bool, negates_addend: bool, is_scalar: bool, is_double: bool) -> Self {
        let choices = [negates_product, negates_addend, is_scalar, is_double];
        let number = choices.into_iter().fold(0, |number, choice| 2 * number + usize::from(choice));
        Self::ALL[Self::Vfmadd132ps as usize + 3 * number]
    }

    /// The forms 132, 213 and 231 of what [`Self::fused`] gives.
    pub fn fused_forms(self) -> [Self; 3] {
        std::array::from_fn(|form| Self::ALL[self as usize + form])
    }
}

/// Declares the given opcodes, and then these.
macro_rules! with_vector_opcodes {
    ($($scalar:tt)*) => { opcodes! { $($scalar)*

    // Never under VEX.
    Sha1rnds4 = binary("sha1rnds4", 0x0f_3a_cc).byte();
    Sha1nexte = binary("sha1nexte", 0x0f_38_c8);
    Sha1msg1 = binary("sha1msg1", 0x0f_38_c9);
    Sha1msg2 = binary("sha1msg2", 0x0f_38_ca);
    Sha256rnds2 = binary("sha256rnds2", 0x0f_38_cb).and(Style::BLENDS);
    Sha256msg1 = binary("sha256msg1", 0x0f_38_cc);
    Sha256msg2 = binary("sha256msg2", 0x0f_38_cd);
    Blendvps = binary("blendvps", 0x66_0f_38_14).and(Style::BLENDS);
    Blendvpd = binary("blendvpd", 0x66_0f_38_15).and(Style::BLENDS);
    Pblendvb = binary("pblendvb", 0x66_0f_38_10).and(Style::BLENDS);
    Extrq = binary("extrq", 0x66_0f_79).in_registers();
    Insertq = binary("insertq", 0xf2_0f_79).in_registers();

    // Under VEX if the processor has AVX, and then with a `v` before their names.
    Movss = one("movss", 0xf3_0f_10).rm(Xmm(4));
    Movsd = one("movsd", 0xf2_0f_10).rm(Xmm(8)).evex_w();
    MergeSingle = binary("movss", 0xf3_0f_10).in_registers();
    MergeDouble = binary("movsd", 0xf2_0f_10).in_registers();
    Movddup = one("movddup", 0xf2_0f_12).rm(Xmm(8));
    Movq = one("movq", 0xf3_0f_7e).rm(Xmm(8)).evex_w();
    Movlps = one("movlps", 0x0f_12).rm(Xmm(8));
    MovlpsStore = one("movlps", 0x0f_13).stores().rm(Xmm(8));
    Movups = one("movups", 0x0f_10);
    Movaps = one("movaps", 0x0f_28);
    MovssStore = one("movss", 0xf3_0f_11).stores().rm(Xmm(4));
    MovsdStore = one("movsd", 0xf2_0f_11).stores().rm(Xmm(8)).evex_w();
    MovapsStore = one("movaps", 0x0f_29).stores();
    MovupsStore = one("movups", 0x0f_11).stores();
    MovdToXmm = from_int("movd", 0x66_0f_6e).unary();
    MovqToXmm = from_int("movq", 0x66_0f_6e).unary();
    MovdFromXmm = from_int("movd", 0x66_0f_7e).stores().unary();
    MovqFromXmm = from_int("movq", 0x66_0f_7e).stores().unary();

    Addss = binary("addss", 0xf3_0f_58).commutes().rm(Xmm(4));
    Addsd = binary("addsd", 0xf2_0f_58).commutes().rm(Xmm(8)).evex_w();
    Subss = binary("subss", 0xf3_0f_5c).rm(Xmm(4));
    Subsd = binary("subsd", 0xf2_0f_5c).rm(Xmm(8)).evex_w();
    Mulss = binary("mulss", 0xf3_0f_59).commutes().rm(Xmm(4));
    Mulsd = binary("mulsd", 0xf2_0f_59).commutes().rm(Xmm(8)).evex_w();
    Divss = binary("divss", 0xf3_0f_5e).rm(Xmm(4));
    Divsd = binary("divsd", 0xf2_0f_5e).rm(Xmm(8)).evex_w();
    Minss = binary("minss", 0xf3_0f_5d).rm(Xmm(4));
    Minsd = binary("minsd", 0xf2_0f_5d).rm(Xmm(8)).evex_w();
    Maxss = binary("maxss", 0xf3_0f_5f).rm(Xmm(4));
    Maxsd = binary("maxsd", 0xf2_0f_5f).rm(Xmm(8)).evex_w();
    Sqrtss = binary("sqrtss", 0xf3_0f_51).rm(Xmm(4));
    Sqrtsd = binary("sqrtsd", 0xf2_0f_51).rm(Xmm(8)).evex_w();
    Cmpss = binary("cmpss", 0xf3_0f_c2).byte().rm(Xmm(4));
    Cmpsd = binary("cmpsd", 0xf2_0f_c2).byte().rm(Xmm(8)).evex_w();
    Roundss = binary("roundss", 0x66_0f_3a_0a).byte().rm(Xmm(4));
    Roundsd = binary("roundsd", 0x66_0f_3a_0b).byte().rm(Xmm(8)).evex_w();
    Ucomiss = test("ucomiss", 0x0f_2e).rm(Xmm(4));
    Ucomisd = test("ucomisd", 0x66_0f_2e).rm(Xmm(8)).evex_w();
    Cvtss2sd = binary("cvtss2sd", 0xf3_0f_5a).rm(Xmm(4));
    Cvtsd2ss = binary("cvtsd2ss", 0xf2_0f_5a).rm(Xmm(8)).evex_w();
    Cvtsi2ss = from_int("cvtsi2ss", 0xf3_0f_2a).and(Style::SUFFIX);
    Cvtsi2sd = from_int("cvtsi2sd", 0xf2_0f_2a).and(Style::SUFFIX);
    Cvttss2si = to_int("cvttss2si", 0xf3_0f_2c).rm(Xmm(4));
    Cvttsd2si = to_int("cvttsd2si", 0xf2_0f_2c).rm(Xmm(8));
    Cvtss2si = to_int("cvtss2si", 0xf3_0f_2d).rm(Xmm(4));
    Cvtsd2si = to_int("cvtsd2si", 0xf2_0f_2d).rm(Xmm(8));
    Andps = binary("andps", 0x0f_54).commutes();
    Andnps = binary("andnps", 0x0f_55);
    Orps = binary("orps", 0x0f_56).commutes();
    Xorps = binary("xorps", 0x0f_57).commutes();

    Addps = binary("addps", 0x0f_58).commutes();
    Addpd = binary("addpd", 0x66_0f_58).commutes().evex_w();
    Subps = binary("subps", 0x0f_5c);
    Subpd = binary("subpd", 0x66_0f_5c).evex_w();
    Mulps = binary("mulps", 0x0f_59).commutes();
    Mulpd = binary("mulpd", 0x66_0f_59).commutes().evex_w();
    Divps = binary("divps", 0x0f_5e);
    Divpd = binary("divpd", 0x66_0f_5e).evex_w();
    Minps = binary("minps", 0x0f_5d);
    Minpd = binary("minpd", 0x66_0f_5d).evex_w();
    Maxps = binary("maxps", 0x0f_5f);
    Maxpd = binary("maxpd", 0x66_0f_5f).evex_w();
    Sqrtps = one("sqrtps", 0x0f_51);
    Sqrtpd = one("sqrtpd", 0x66_0f_51).evex_w();
    Cmpps = binary("cmpps", 0x0f_c2).byte();
    Cmppd = binary("cmppd", 0x66_0f_c2).byte().evex_w();
    Shufps = binary("shufps", 0x0f_c6).byte();
    Shufpd = binary("shufpd", 0x66_0f_c6).byte().evex_w();
    Unpcklps = binary("unpcklps", 0x0f_14);
    Unpcklpd = binary("unpcklpd", 0x66_0f_14).evex_w();
    Unpckhps = binary("unpckhps", 0x0f_15);
    Unpckhpd = binary("unpckhpd", 0x66_0f_15).evex_w();
    Rcpps = one("rcpps", 0x0f_53);
    Rcpss = binary("rcpss", 0xf3_0f_53).rm(Xmm(4));
    Rsqrtps = one("rsqrtps", 0x0f_52);
    Rsqrtss = binary("rsqrtss", 0xf3_0f_52).rm(Xmm(4));
    Haddps = binary("haddps", 0xf2_0f_7c);
    Haddpd = binary("haddpd", 0x66_0f_7c).evex_w();
    Hsubps = binary("hsubps", 0xf2_0f_7d);
    Hsubpd = binary("hsubpd", 0x66_0f_7d).evex_w();
    Addsubps = binary("addsubps", 0xf2_0f_d0);
    Addsubpd = binary("addsubpd", 0x66_0f_d0).evex_w();
    Cvtdq2ps = one("cvtdq2ps", 0x0f_5b);
    Cvtdq2pd = one("cvtdq2pd", 0xf3_0f_e6).rm(Vector(1));
    Cvtps2dq = one("cvtps2dq", 0x66_0f_5b);
    Cvtpd2dq = one("cvtpd2dq", 0xf2_0f_e6).narrows(1).evex_w();
    Cvttps2dq = one("cvttps2dq", 0xf3_0f_5b);
    Cvttpd2dq = one("cvttpd2dq", 0x66_0f_e6).narrows(1).evex_w();
    Cvtps2pd = one("cvtps2pd", 0x0f_5a).rm(Vector(1));
    Cvtpd2ps = one("cvtpd2ps", 0x66_0f_5a).narrows(1).evex_w();
    Roundps = one("roundps", 0x66_0f_3a_08).byte();
    Roundpd = one("roundpd", 0x66_0f_3a_09).byte().evex_w();
    Blendps = binary("blendps", 0x66_0f_3a_0c).byte();
    Pblendw = binary("pblendw", 0x66_0f_3a_0e).byte();
    Palignr = binary("palignr", 0x66_0f_3a_0f).byte();
    Insertps = binary("insertps", 0x66_0f_3a_21).byte().in_registers();
    Dpps = binary("dpps", 0x66_0f_3a_40).byte();
    Dppd = binary("dppd", 0x66_0f_3a_41).byte().evex_w();
    Mpsadbw = binary("mpsadbw", 0x66_0f_3a_42).byte();
    Pclmulqdq = binary("pclmulqdq", 0x66_0f_3a_44).byte();
    Aeskeygenassist = one("aeskeygenassist", 0x66_0f_3a_df).byte();
    Comiss = test("comiss", 0x0f_2f).rm(Xmm(4));
    Comisd = test("comisd", 0x66_0f_2f).rm(Xmm(8)).evex_w();
    Ptest = test("ptest", 0x66_0f_38_17);
    Pcmpestri = test("pcmpestri", 0x66_0f_3a_61).byte();
    Pcmpistri = test("pcmpistri", 0x66_0f_3a_63).byte();
    Pcmpestrm = test("pcmpestrm", 0x66_0f_3a_60).byte();
    Pcmpistrm = test("pcmpistrm", 0x66_0f_3a_62).byte();
    Maskmovdqu = one("maskmovdqu", 0x66_0f_f7).in_registers();
    Movmskps = to_int("movmskps", 0x0f_50).in_registers();
    Movmskpd = to_int("movmskpd", 0x66_0f_50).in_registers();
    Pmovmskb = to_int("pmovmskb", 0x66_0f_d7).in_registers();

    Paddb = binary("paddb", 0x66_0f_fc).commutes();
    Paddw = binary("paddw", 0x66_0f_fd).commutes();
    Paddd = binary("paddd", 0x66_0f_fe).commutes();
    Paddq = binary("paddq", 0x66_0f_d4).commutes().evex_w();
    Paddsb = binary("paddsb", 0x66_0f_ec).commutes();
    Paddsw = binary("paddsw", 0x66_0f_ed).commutes();
    Paddusb = binary("paddusb", 0x66_0f_dc).commutes();
    Paddusw = binary("paddusw", 0x66_0f_dd).commutes();
    Pmullw = binary("pmullw", 0x66_0f_d5).commutes();
    Pmulld = binary("pmulld", 0x66_0f_38_40).commutes();
    Pmulhw = binary("pmulhw", 0x66_0f_e5).commutes();
    Pmulhuw = binary("pmulhuw", 0x66_0f_e4).commutes();
    Pmulhrsw = binary("pmulhrsw", 0x66_0f_38_0b).commutes();
    Pmuludq = binary("pmuludq", 0x66_0f_f4).commutes().evex_w();
    Pmuldq = binary("pmuldq", 0x66_0f_38_28).commutes().evex_w();
    Pmaddwd = binary("pmaddwd", 0x66_0f_f5).commutes();
    Pavgb = binary("pavgb", 0x66_0f_e0).commutes();
    Pavgw = binary("pavgw", 0x66_0f_e3).commutes();
    Psadbw = binary("psadbw", 0x66_0f_f6).commutes();
    Pand = binary("pand", 0x66_0f_db).commutes();
    Por = binary("por", 0x66_0f_eb).commutes();
    Pxor = binary("pxor", 0x66_0f_ef).commutes();
    Pcmpeqb = binary("pcmpeqb", 0x66_0f_74).commutes();
    Pcmpeqw = binary("pcmpeqw", 0x66_0f_75).commutes();
    Pcmpeqd = binary("pcmpeqd", 0x66_0f_76).commutes();
    Pcmpeqq = binary("pcmpeqq", 0x66_0f_38_29).commutes().evex_w();
    Pminub = binary("pminub", 0x66_0f_da).commutes();
    Pminuw = binary("pminuw", 0x66_0f_38_3a).commutes();
    Pminud = binary("pminud", 0x66_0f_38_3b).commutes();
    Pminsb = binary("pminsb", 0x66_0f_38_38).commutes();
    Pminsw = binary("pminsw", 0x66_0f_ea).commutes();
    Pminsd = binary("pminsd", 0x66_0f_38_39).commutes();
    Pmaxub = binary("pmaxub", 0x66_0f_de).commutes();
    Pmaxuw = binary("pmaxuw", 0x66_0f_38_3e).commutes();
    Pmaxud = binary("pmaxud", 0x66_0f_38_3f).commutes();
    Pmaxsb = binary("pmaxsb", 0x66_0f_38_3c).commutes();
    Pmaxsw = binary("pmaxsw", 0x66_0f_ee).commutes();
    Pmaxsd = binary("pmaxsd", 0x66_0f_38_3d).commutes();
    Psubb = binary("psubb", 0x66_0f_f8);
    Psubw = binary("psubw", 0x66_0f_f9);
    Psubd = binary("psubd", 0x66_0f_fa);
    Psubq = binary("psubq", 0x66_0f_fb).evex_w();
    Psubsb = binary("psubsb", 0x66_0f_e8);
    Psubsw = binary("psubsw", 0x66_0f_e9);
    Psubusb = binary("psubusb", 0x66_0f_d8);
    Psubusw = binary("psubusw", 0x66_0f_d9);
    Pandn = binary("pandn", 0x66_0f_df);
    Pcmpgtb = binary("pcmpgtb", 0x0066_0f64);
    Pcmpgtw = binary("pcmpgtw", 0x66_0f_65);
    Pcmpgtd = binary("pcmpgtd", 0x66_0f_66);
    Pcmpgtq = binary("pcmpgtq", 0x66_0f_38_37).evex_w();
    Pabsb = one("pabsb", 0x66_0f_38_1c);
    Pabsw = one("pabsw", 0x66_0f_38_1d);
    Pabsd = one("pabsd", 0x66_0f_38_1e);
    Psignb = binary("psignb", 0x66_0f_38_08);
    Psignw = binary("psignw", 0x66_0f_38_09);
    Psignd = binary("psignd", 0x66_0f_38_0a);
    Pmaddubsw = binary("pmaddubsw", 0x66_0f_38_04);
    Phaddw = binary("phaddw", 0x66_0f_38_01);
    Phaddd = binary("phaddd", 0x66_0f_38_02);
    Phaddsw = binary("phaddsw", 0x66_0f_38_03);
    Phsubw = binary("phsubw", 0x66_0f_38_05);
    Phsubd = binary("phsubd", 0x66_0f_38_06);
    Phsubsw = binary("phsubsw", 0x66_0f_38_07);
    Phminposuw = one("phminposuw", 0x66_0f_38_41);
    Psllw = binary("psllw", 0x66_0f_f1).rm(Xmm(16));
    Pslld = binary("pslld", 0x66_0f_f2).rm(Xmm(16));
    Psllq = binary("psllq", 0x66_0f_f3).rm(Xmm(16)).evex_w();
    Psrlw = binary("psrlw", 0x66_0f_d1).rm(Xmm(16));
    Psrld = binary("psrld", 0x66_0f_d2).rm(Xmm(16));
    Psrlq = binary("psrlq", 0x66_0f_d3).rm(Xmm(16)).evex_w();
    Psraw = binary("psraw", 0x66_0f_e1).rm(Xmm(16));
    Psrad = binary("psrad", 0x66_0f_e2).rm(Xmm(16));
    Packsswb = binary("packsswb", 0x66_0f_63);
    Packssdw = binary("packssdw", 0x66_0f_6b);
    Packuswb = binary("packuswb", 0x66_0f_67);
    Packusdw = binary("packusdw", 0x66_0f_38_2b);
    Punpcklbw = binary("punpcklbw", 0x66_0f_60);
    Punpcklwd = binary("punpcklwd", 0x66_0f_61);
    Punpckldq = binary("punpckldq", 0x66_0f_62);
    Punpcklqdq = binary("punpcklqdq", 0x66_0f_6c).evex_w();
    Punpckhbw = binary("punpckhbw", 0x66_0f_68);
    Punpckhwd = binary("punpckhwd", 0x66_0f_69);
    Punpckhdq = binary("punpckhdq", 0x66_0f_6a);
    Punpckhqdq = binary("punpckhqdq", 0x66_0f_6d).evex_w();
    Pshufb = binary("pshufb", 0x66_0f_38_00);
    Pmovsxbw = one("pmovsxbw", 0x66_0f_38_20).rm(Vector(1));
    Pmovsxbd = one("pmovsxbd", 0x66_0f_38_21).rm(Vector(2));
    Pmovsxbq = one("pmovsxbq", 0x66_0f_38_22).rm(Vector(3));
    Pmovsxwd = one("pmovsxwd", 0x66_0f_38_23).rm(Vector(1));
    Pmovsxwq = one("pmovsxwq", 0x66_0f_38_24).rm(Vector(2));
    Pmovsxdq = one("pmovsxdq", 0x66_0f_38_25).rm(Vector(1));
    Pmovzxbw = one("pmovzxbw", 0x66_0f_38_30).rm(Vector(1));
    Pmovzxbd = one("pmovzxbd", 0x66_0f_38_31).rm(Vector(2));
    Pmovzxbq = one("pmovzxbq", 0x660f_3832).rm(Vector(3));
    Pmovzxwd = one("pmovzxwd", 0x66_0f_38_33).rm(Vector(1));
    Pmovzxwq = one("pmovzxwq", 0x66_0f_38_34).rm(Vector(2));
    Pmovzxdq = one("pmovzxdq", 0x66_0f_38_35).rm(Vector(1));
    Aesimc = one("aesimc", 0x66_0f_38_db);
    Aesenc = binary("aesenc", 0x66_0f_38_dc);
    Aesenclast = binary("aesenclast", 0x66_0f_38_dd);
    Aesdec = binary("aesdec", 0x66_0f_38_de);
    Aesdeclast = binary("aesdeclast", 0x66_0f_38_df);
    Gf2p8mulb = binary("gf2p8mulb", 0x66_0f_38_cf);
    Gf2p8affineqb = binary("gf2p8affineqb", 0x66_0f_3a_ce).byte().w();
    Gf2p8affineinvqb = binary("gf2p8affineinvqb", 0x66_0f_3a_cf).byte().w();
    PsllwImmediate = by_count("psllw", 0x66_0f_71, 6);
    PslldImmediate = by_count("pslld", 0x66_0f_72, 6);
    PsllqImmediate = by_count("psllq", 0x66_0f_73, 6).evex_w();
    PsrlwImmediate = by_count("psrlw", 0x66_0f_71, 2);
    PsrldImmediate = by_count("psrld", 0x66_0f_72, 2);
    PsrlqImmediate = by_count("psrlq", 0x66_0f_73, 2).evex_w();
    PsrawImmediate = by_count("psraw", 0x66_0f_71, 4);
    PsradImmediate = by_count("psrad", 0x66_0f_72, 4);
    Pslldq = by_count("pslldq", 0x66_0f_73, 7);
    Psrldq = by_count("psrldq", 0x66_0f_73, 3);
    Pshufd = one("pshufd", 0x66_0f_70).byte();
    Pshuflw = one("pshuflw", 0xf2_0f_70).byte();
    Pshufhw = one("pshufhw", 0xf3_0f_70).byte();
    Pinsrb = from_int("pinsrb", 0x66_0f_3a_20).byte();
    Pinsrw = from_int("pinsrw", 0x66_0f_c4).byte();
    Pinsrd = from_int("pinsrd", 0x66_0f_3a_22).byte();
    Pinsrq = from_int("pinsrq", 0x66_0f_3a_22).byte();
    Pextrb = from_int("pextrb", 0x66_0f_3a_14).stores().byte().unary();
    Pextrw = to_int("pextrw", 0x66_0f_c5).byte().in_registers();
    Pextrd = from_int("pextrd", 0x66_0f_3a_16).stores().byte().unary();
    Pextrq = from_int("pextrq", 0x66_0f_3a_16).stores().byte().unary();

    // Only under VEX, or EVEX.
    Vbroadcastss = one("vbroadcastss", 0x66_0f_38_18).rm(Xmm(4));
    Vbroadcastsd = one("vbroadcastsd", 0x66_0f_38_19).rm(Xmm(8)).evex_w();
    Vpbroadcastb = one("vpbroadcastb", 0x66_0f_38_78).rm(Xmm(1));
    Vpbroadcastw = one("vpbroadcastw", 0x66_0f_38_79).rm(Xmm(2));
    Vpbroadcastd = one("vpbroadcastd", 0x66_0f_38_58).rm(Xmm(4));
    Vpbroadcastq = one("vpbroadcastq", 0x66_0f_38_59).rm(Xmm(8)).evex_w();
    Vbroadcastf128 = one("vbroadcastf128", 0x66_0f_38_1a).rm(Xmm(16));
    Vinsertf128 = binary("vinsertf128", 0x66_0f_3a_18).byte().rm(Xmm(16));
    Vinserti128 = binary("vinserti128", 0x66_0f_3a_38).byte().rm(Xmm(16));
    Vextractf128 = one("vextractf128", 0x66_0f_3a_19).byte().stores().rm(Xmm(16));
    Vextracti128 = one("vextracti128", 0x66_0f_3a_39).byte().stores().rm(Xmm(16));
    Vperm2f128 = binary("vperm2f128", 0x66_0f_3a_06).byte();
    Vperm2i128 = binary("vperm2i128", 0x66_0f_3a_46).byte();
    VpermilpsImmediate = one("vpermilps", 0x66_0f_3a_04).byte();
    VpermilpdImmediate = one("vpermilpd", 0x66_0f_3a_05).byte().evex_w();
    Vpermilps = binary("vpermilps", 0x66_0f_38_0c);
    Vpermilpd = binary("vpermilpd", 0x66_0f_38_0d).evex_w();
    VpermqImmediate = one("vpermq", 0x66_0f_3a_00).byte().w();
    VpermpdImmediate = one("vpermpd", 0x66_0f_3a_01).byte().w();
    Vpermd = binary("vpermd", 0x66_0f_38_36);
    Vpermps = binary("vpermps", 0x66_0f_38_16);
    Vpblendd = binary("vpblendd", 0x66_0f_3a_02).byte();
    Vpsllvd = binary("vpsllvd", 0x66_0f_38_47);
    Vpsllvq = binary("vpsllvq", 0x66_0f_38_47).w();
    Vpsrlvd = binary("vpsrlvd", 0x66_0f_38_45);
    Vpsrlvq = binary("vpsrlvq", 0x66_0f_38_45).w();
    Vpsravd = binary("vpsravd", 0x66_0f_38_46);
    Vblendvps = binary("vblendvps", 0x66_0f_3a_4a).and(Style::BLENDS);
    Vblendvpd = binary("vblendvpd", 0x66_0f_3a_4b).and(Style::BLENDS);
    Vpblendvb = binary("vpblendvb", 0x66_0f_3a_4c).and(Style::BLENDS);
    Vtestps = test("vtestps", 0x66_0f_38_0e);
    Vtestpd = test("vtestpd", 0x66_0f_38_0f);
    Vmaskmovps = binary("vmaskmovps", 0x66_0f_38_2c);
    Vmaskmovpd = binary("vmaskmovpd", 0x66_0f_38_2d);
    VmaskmovpsStore = binary("vmaskmovps", 0x66_0f_38_2e).stores();
    VmaskmovpdStore = binary("vmaskmovpd", 0x66_0f_38_2f).stores();
    Vpgatherdd = gather("vpgatherdd", 0x66_0f_38_90);
    Vpgatherdq = gather("vpgatherdq", 0x66_0f_38_90).w().rm(Vector(1));
    Vpgatherqd = gather("vpgatherqd", 0x66_0f_38_91).narrows(1);
    Vpgatherqq = gather("vpgatherqq", 0x66_0f_38_91).w();
    Vcvtph2ps = one("vcvtph2ps", 0x66_0f_38_13).rm(Vector(1));
    Vcvtps2ph = one("vcvtps2ph", 0x66_0f_3a_1d).byte().stores().rm(Vector(1));
    VpdpbusdVex = ternary("{vex} vpdpbusd", 0x66_0f_38_50);
    VpdpbusdsVex = ternary("{vex} vpdpbusds", 0x66_0f_38_51);
    VpdpwssdVex = ternary("{vex} vpdpwssd", 0x66_0f_38_52);
    VpdpwssdsVex = ternary("{vex} vpdpwssds", 0x66_0f_38_53);
    Vpmadd52luqVex = ternary("{vex} vpmadd52luq", 0x66_0f_38_b4).w();
    Vpmadd52huqVex = ternary("{vex} vpmadd52huq", 0x66_0f_38_b5).w();
    Vpdpbssd = ternary("vpdpbssd", 0xf2_0f_38_50);
    Vpdpbssds = ternary("vpdpbssds", 0xf2_0f_38_51);
    Vpdpbsud = ternary("vpdpbsud", 0xf3_0f_38_50);
    Vpdpbsuds = ternary("vpdpbsuds", 0xf3_0f_38_51);
    Vpdpbuud = ternary("vpdpbuud", 0x0f_38_50);
    Vpdpbuuds = ternary("vpdpbuuds", 0x0f_38_51);
    Vfmaddsub213ps = ternary("vfmaddsub213ps", 0x66_0f_38_a6);
    Vfmaddsub213pd = ternary("vfmaddsub213pd", 0x66_0f_38_a6).w();

    // In the order that `Opcode::fused` counts on.
    Vfmadd132ps = ternary("vfmadd132ps", 0x66_0f_38_98);
    Vfmadd213ps = ternary("vfmadd213ps", 0x66_0f_38_a8);
    Vfmadd231ps = ternary("vfmadd231ps", 0x66_0f_38_b8);
    Vfmadd132pd = ternary("vfmadd132pd", 0x66_0f_38_98).w();
    Vfmadd213pd = ternary("vfmadd213pd", 0x66_0f_38_a8).w();
    Vfmadd231pd = ternary("vfmadd231pd", 0x66_0f_38_b8).w();
    Vfmadd132ss = ternary("vfmadd132ss", 0x66_0f_38_99).rm(Xmm(4));
    Vfmadd213ss = ternary("vfmadd213ss", 0x66_0f_38_a9).rm(Xmm(4));
    Vfmadd231ss = ternary("vfmadd231ss", 0x66_0f_38_b9).rm(Xmm(4));
    Vfmadd132sd = ternary("vfmadd132sd", 0x66_0f_38_99).rm(Xmm(8)).w();
    Vfmadd213sd = ternary("vfmadd213sd", 0x66_0f_38_a9).rm(Xmm(8)).w();
    Vfmadd231sd = ternary("vfmadd231sd", 0x66_0f_38_b9).rm(Xmm(8)).w();
    Vfmsub132ps = ternary("vfmsub132ps", 0x66_0f_38_9a);
    Vfmsub213ps = ternary("vfmsub213ps", 0x66_0f_38_aa);
    Vfmsub231ps = ternary("vfmsub231ps", 0x66_0f_38_ba);
    Vfmsub132pd = ternary("vfmsub132pd", 0x66_0f_38_9a).w();
    Vfmsub213pd = ternary("vfmsub213pd", 0x66_0f_38_aa).w();
    Vfmsub231pd = ternary("vfmsub231pd", 0x66_0f_38_ba).w();
    Vfmsub132ss = ternary("vfmsub132ss", 0x66_0f_38_9b).rm(Xmm(4));
    Vfmsub213ss = ternary("vfmsub213ss", 0x66_0f_38_ab).rm(Xmm(4));
    Vfmsub231ss = ternary("vfmsub231ss", 0x66_0f_38_bb).rm(Xmm(4));
    Vfmsub132sd = ternary("vfmsub132sd", 0x66_0f_38_9b).rm(Xmm(8)).w();
    Vfmsub213sd = ternary("vfmsub213sd", 0x66_0f_38_ab).rm(Xmm(8)).w();
    Vfmsub231sd = ternary("vfmsub231sd", 0x66_0f_38_bb).rm(Xmm(8)).w();
    Vfnmadd132ps = ternary("vfnmadd132ps", 0x66_0f_38_9c);
    Vfnmadd213ps = ternary("vfnmadd213ps", 0x66_0f_38_ac);
    Vfnmadd231ps = ternary("vfnmadd231ps", 0x66_0f_38_bc);
    Vfnmadd132pd = ternary("vfnmadd132pd", 0x66_0f_38_9c).w();
    Vfnmadd213pd = ternary("vfnmadd213pd", 0x66_0f_38_ac).w();
    Vfnmadd231pd = ternary("vfnmadd231pd", 0x66_0f_38_bc).w();
    Vfnmadd132ss = ternary("vfnmadd132ss", 0x66_0f_38_9d).rm(Xmm(4));
    Vfnmadd213ss = ternary("vfnmadd213ss", 0x66_0f_38_ad).rm(Xmm(4));
    Vfnmadd231ss = ternary("vfnmadd231ss", 0x66_0f_38_bd).rm(Xmm(4));
    Vfnmadd132sd = ternary("vfnmadd132sd", 0x66_0f_38_9d).rm(Xmm(8)).w();
    Vfnmadd213sd = ternary("vfnmadd213sd", 0x66_0f_38_ad).rm(Xmm(8)).w();
    Vfnmadd231sd = ternary("vfnmadd231sd", 0x66_0f_38_bd).rm(Xmm(8)).w();
    Vfnmsub132ps = ternary("vfnmsub132ps", 0x66_0f_38_9e);
    Vfnmsub213ps = ternary("vfnmsub213ps", 0x66_0f_38_ae);
    Vfnmsub231ps = ternary("vfnmsub231ps", 0x66_0f_38_be);
    Vfnmsub132pd = ternary("vfnmsub132pd", 0x66_0f_38_9e).w();
    Vfnmsub213pd = ternary("vfnmsub213pd", 0x66_0f_38_ae).w();
    Vfnmsub231pd = ternary("vfnmsub231pd", 0x66_0f_38_be).w();
    Vfnmsub132ss = ternary("vfnmsub132ss", 0x66_0f_38_9f).rm(Xmm(4));
    Vfnmsub213ss = ternary("vfnmsub213ss", 0x66_0f_38_af).rm(Xmm(4));
    Vfnmsub231ss = ternary("vfnmsub231ss", 0x66_0f_38_bf).rm(Xmm(4));
    Vfnmsub132sd = ternary("vfnmsub132sd", 0x66_0f_38_9f).rm(Xmm(8)).w();
    Vfnmsub213sd = ternary("vfnmsub213sd", 0x66_0f_38_af).rm(Xmm(8)).w();
    Vfnmsub231sd = ternary("vfnmsub231sd", 0x66_0f_38_bf).rm(Xmm(8)).w();

    Kmovw = on_masks("kmovw", 0x0f_90).unary();
    KmovwStore = on_masks("kmovw", 0x0f_91).unary().stores();
    KmovwFromInt = from_int("kmovw", 0x0f_92).unary().gives_mask().in_registers();
    KmovwToInt = to_int("kmovw", 0x0f_93).rm(Mask).in_registers();
    Knotw = on_masks("knotw", 0x0f_44).unary().in_registers();
    Kandw = mask_logic("kandw", 0x0f_41);
    Kandnw = mask_logic("kandnw", 0x0f_42);
    Korw = mask_logic("korw", 0x0f_45);
    Kxorw = mask_logic("kxorw", 0x0f_47);
    Kaddw = mask_logic("kaddw", 0x0f_4a);
    Ktestw = mask_test("ktestw", 0x0f_99);
    Kmovd = on_masks("kmovd", 0x66_0f_90).unary().w();
    KmovdFromInt = from_int("kmovd", 0xf2_0f_92).unary().gives_mask().in_registers();
    KmovdToInt = to_int("kmovd", 0xf2_0f_93).rm(Mask).in_registers();
    Knotd = on_masks("knotd", 0x66_0f_44).unary().in_registers().w();
    Kandd = mask_logic("kandd", 0x66_0f_41).w();
    Kandnd = mask_logic("kandnd", 0x66_0f_42).w();
    Kord = mask_logic("kord", 0x66_0f_45).w();
    Kxord = mask_logic("kxord", 0x66_0f_47).w();
    Kaddd = mask_logic("kaddd", 0x66_0f_4a).w();
    Ktestd = mask_test("ktestd", 0x66_0f_99).w();
    Kmovq = on_masks("kmovq", 0x0f_90).unary().w();
    KmovqStore = on_masks("kmovq", 0x0f_91).unary().stores().w();
    KmovqFromInt = from_int("kmovq", 0xf2_0f_92).unary().gives_mask().in_registers();
    KmovqToInt = to_int("kmovq", 0xf2_0f_93).rm(Mask).in_registers();
    Knotq = on_masks("knotq", 0x0f_44).unary().in_registers().w();
    Kandq = mask_logic("kandq", 0x0f_41).w();
    Kandnq = mask_logic("kandnq", 0x0f_42).w();
    Korq = mask_logic("korq", 0x0f_45).w();
    Kxorq = mask_logic("kxorq", 0x0f_47).w();
    Kaddq = mask_logic("kaddq", 0x0f_4a).w();
    Ktestq = mask_test("ktestq", 0x0f_99).w();
    Kaddb = mask_logic("kaddb", 0x66_0f_4a);
    Ktestb = mask_test("ktestb", 0x66_0f_99);
    Kunpckdq = mask_logic("kunpckdq", 0x0f_4b).w();
    Kshiftrq = on_masks("kshiftrq", 0x66_0f_3a_31).unary().in_registers().byte().w();

    // Only under EVEX.
    Vmovdqu8 = one("vmovdqu8", 0xf2_0f_6f);
    Vmovdqu8Store = one("vmovdqu8", 0xf2_0f_7f).stores();
    Vmovdqu16 = one("vmovdqu16", 0xf2_0f_6f).w();
    Vmovdqu16Store = one("vmovdqu16", 0xf2_0f_7f).stores().w();
    Vmovdqu32 = one("vmovdqu32", 0xf3_0f_6f);
    Vmovdqu32Store = one("vmovdqu32", 0xf3_0f_7f).stores();
    Vmovdqu64 = one("vmovdqu64", 0xf3_0f_6f).w();
    Vmovdqu64Store = one("vmovdqu64", 0xf3_0f_7f).stores().w();
    Vpandd = binary("vpandd", 0x66_0f_db);
    Vpandq = binary("vpandq", 0x66_0f_db).w();
    Vpandnd = binary("vpandnd", 0x66_0f_df);
    Vpandnq = binary("vpandnq", 0x66_0f_df).w();
    Vpord = binary("vpord", 0x66_0f_eb);
    Vporq = binary("vporq", 0x66_0f_eb).w();
    Vpxord = binary("vpxord", 0x66_0f_ef);
    Vpxorq = binary("vpxorq", 0x66_0f_ef).w();
    Vpternlogd = ternary("vpternlogd", 0x66_0f_3a_25).byte();
    Vpternlogq = ternary("vpternlogq", 0x66_0f_3a_25).byte().w();
    Vpblendmb = binary("vpblendmb", 0x66_0f_38_66);
    Vpblendmw = binary("vpblendmw", 0x66_0f_38_66).w();
    Vpblendmd = binary("vpblendmd", 0x660f_3864);
    Vpblendmq = binary("vpblendmq", 0x660f_3864).w();
    Vpcmpb = compare("vpcmpb", 0x66_0f_3a_3f).byte();
    Vpcmpw = compare("vpcmpw", 0x66_0f_3a_3f).byte().w();
    Vpcmpd = compare("vpcmpd", 0x66_0f_3a_1f).byte();
    Vpcmpq = compare("vpcmpq", 0x66_0f_3a_1f).byte().w();
    Vpcmpub = compare("vpcmpub", 0x66_0f_3a_3e).byte();
    Vpcmpuw = compare("vpcmpuw", 0x66_0f_3a_3e).byte().w();
    Vpcmpud = compare("vpcmpud", 0x66_0f_3a_1e).byte();
    Vpcmpuq = compare("vpcmpuq", 0x66_0f_3a_1e).byte().w();
    Vpcmpeqb = compare("vpcmpeqb", 0x66_0f_74);
    Vpcmpeqw = compare("vpcmpeqw", 0x66_0f_75);
    Vpcmpeqd = compare("vpcmpeqd", 0x66_0f_76);
    Vpcmpeqq = compare("vpcmpeqq", 0x66_0f_38_29).w();
    Vpcmpgtb = compare("vpcmpgtb", 0x66_0f64);
    Vpcmpgtw = compare("vpcmpgtw", 0x66_0f_65);
    Vpcmpgtd = compare("vpcmpgtd", 0x66_0f_66);
    Vpcmpgtq = compare("vpcmpgtq", 0x66_0f_38_37).w();
    Vptestmb = compare("vptestmb", 0x66_0f_38_26);
    Vptestmw = compare("vptestmw", 0x66_0f_38_26).w();
    Vptestmd = compare("vptestmd", 0x66_0f_38_27);
    Vptestmq = compare("vptestmq", 0x66_0f_38_27).w();
    Vptestnmb = compare("vptestnmb", 0xf3_0f_38_26);
    Vptestnmw = compare("vptestnmw", 0xf3_0f_38_26).w();
    Vptestnmd = compare("vptestnmd", 0xf3_0f_38_27);
    Vptestnmq = compare("vptestnmq", 0xf3_0f_38_27).w();
    Vcmpps = compare("vcmpps", 0x0f_c2).byte();
    Vcmppd = compare("vcmppd", 0x66_0f_c2).byte().w();
    Vcmpss = compare("vcmpss", 0xf3_0f_c2).byte().rm(Xmm(4));
    Vcmpsd = compare("vcmpsd", 0xf2_0f_c2).byte().rm(Xmm(8)).w();
    Vfpclassps = compare("vfpclassps", 0x66_0f_3a_66).byte().unary().in_registers();
    Vfpclasspd = compare("vfpclasspd", 0x66_0f_3a_66).byte().unary().in_registers().w();
    Vfpclassss = compare("vfpclassss", 0x66_0f_3a_67).byte().unary().in_registers();
    Vfpclasssd = compare("vfpclasssd", 0x66_0f_3a_67).byte().unary().in_registers().w();
    Vpshufbitqmb = compare("vpshufbitqmb", 0x66_0f_38_8f);
    Vpmovb2m = compare("vpmovb2m", 0xf3_0f_38_29).unary().in_registers();
    Vpmovw2m = compare("vpmovw2m", 0xf3_0f_38_29).unary().in_registers().w();
    Vpmovd2m = compare("vpmovd2m", 0xf3_0f_38_39).unary().in_registers();
    Vpmovq2m = compare("vpmovq2m", 0xf3_0f_38_39).unary().in_registers().w();
    Vpmovm2b = from_mask("vpmovm2b", 0xf3_0f_38_28);
    Vpmovm2w = from_mask("vpmovm2w", 0xf3_0f_38_28).w();
    Vpmovm2d = from_mask("vpmovm2d", 0xf3_0f_38_38);
    Vpmovm2q = from_mask("vpmovm2q", 0xf3_0f_38_38).w();
    Vpbroadcastmb2q = from_mask("vpbroadcastmb2q", 0xf3_0f_38_2a).w();
    Vpbroadcastmw2d = from_mask("vpbroadcastmw2d", 0xf3_0f_38_3a);
    VpbroadcastbFromInt = from_int("vpbroadcastb", 0x66_0f_38_7a).unary().in_registers();
    VpbroadcastwFromInt = from_int("vpbroadcastw", 0x66_0f_38_7b).unary().in_registers();
    VpbroadcastdFromInt = from_int("vpbroadcastd", 0x66_0f_38_7c).unary().in_registers();
    VpbroadcastqFromInt = from_int("vpbroadcastq", 0x66_0f_38_7c).unary().in_registers();
    Vinserti64x4 = binary("vinserti64x4", 0x66_0f_3a_3a).byte().rm(Vector(1)).w();
    Vextracti64x4 = one("vextracti64x4", 0x66_0f_3a_3b).byte().stores().rm(Vector(1)).w();
    Vshufi64x2 = binary("vshufi64x2", 0x66_0f_3a_43).byte().w();
    Valignd = binary("valignd", 0x66_0f_3a_03).byte();
    Valignq = binary("valignq", 0x66_0f_3a_03).byte().w();
    Vpermb = binary("vpermb", 0x66_0f_38_8d);
    Vpermw = binary("vpermw", 0x66_0f_38_8d).w();
    Vpermq = binary("vpermq", 0x66_0f_38_36).w();
    Vpermt2b = ternary("vpermt2b", 0x66_0f_38_7d);
    Vpermt2w = ternary("vpermt2w", 0x66_0f_38_7d).w();
    Vpermt2d = ternary("vpermt2d", 0x66_0f_38_7e);
    Vpermt2q = ternary("vpermt2q", 0x66_0f_38_7e).w();
    Vpermi2b = ternary("vpermi2b", 0x66_0f_38_75);
    Vpermi2w = ternary("vpermi2w", 0x66_0f_38_75).w();
    Vpermi2d = ternary("vpermi2d", 0x66_0f_38_76);
    Vpermi2q = ternary("vpermi2q", 0x66_0f_38_76).w();
    Vpmultishiftqb = binary("vpmultishiftqb", 0x66_0f_38_83).w();
    Vdbpsadbw = binary("vdbpsadbw", 0x66_0f_3a_42).byte();
    Vpcompressb = one("vpcompressb", 0x66_0f_38_63).stores().and(Style::COMPRESSES);
    Vpcompressw = one("vpcompressw", 0x66_0f_38_63).stores().and(Style::COMPRESSES).w();
    Vpcompressd = one("vpcompressd", 0x66_0f_38_8b).stores().and(Style::COMPRESSES);
    Vpcompressq = one("vpcompressq", 0x66_0f_38_8b).stores().and(Style::COMPRESSES).w();
    Vpexpandb = one("vpexpandb", 0x66_0f_38_62).and(Style::COMPRESSES);
    Vpexpandw = one("vpexpandw", 0x66_0f_38_62).and(Style::COMPRESSES).w();
    Vpexpandd = one("vpexpandd", 0x66_0f_38_89).and(Style::COMPRESSES);
    Vpexpandq = one("vpexpandq", 0x66_0f_38_89).and(Style::COMPRESSES).w();
    Vpscatterdd = gather("vpscatterdd", 0x66_0f_38_a0).stores();
    Vpscatterdq = gather("vpscatterdq", 0x66_0f_38_a0).stores().w().rm(Vector(1));
    Vpscatterqd = gather("vpscatterqd", 0x66_0f_38_a1).stores().narrows(1);
    Vpscatterqq = gather("vpscatterqq", 0x66_0f_38_a1).stores().w();
    Vpmovwb = one("vpmovwb", 0xf3_0f_38_30).stores().rm(Vector(1));
    Vpmovdb = one("vpmovdb", 0xf3_0f_38_31).stores().rm(Vector(2));
    Vpmovqb = one("vpmovqb", 0xf30f_3832).stores().rm(Vector(3));
    Vpmovdw = one("vpmovdw", 0xf3_0f_38_33).stores().rm(Vector(1));
    Vpmovqw = one("vpmovqw", 0xf3_0f_38_34).stores().rm(Vector(2));
    Vpmovqd = one("vpmovqd", 0xf3_0f_38_35).stores().rm(Vector(1));
    Vpmovswb = one("vpmovswb", 0xf3_0f_38_20).stores().rm(Vector(1));
    Vpmovsdb = one("vpmovsdb", 0xf3_0f_38_21).stores().rm(Vector(2));
    Vpmovsqb = one("vpmovsqb", 0xf3_0f_38_22).stores().rm(Vector(3));
    Vpmovsdw = one("vpmovsdw", 0xf3_0f_38_23).stores().rm(Vector(1));
    Vpmovsqw = one("vpmovsqw", 0xf3_0f_38_24).stores().rm(Vector(2));
    Vpmovsqd = one("vpmovsqd", 0xf3_0f_38_25).stores().rm(Vector(1));
    Vpmovuswb = one("vpmovuswb", 0xf3_0f_38_10).stores().rm(Vector(1));
    Vpmovusdb = one("vpmovusdb", 0xf3_0f_38_11).stores().rm(Vector(2));
    Vpmovusqb = one("vpmovusqb", 0xf3_0f_38_12).stores().rm(Vector(3));
    Vpmovusdw = one("vpmovusdw", 0xf3_0f_38_13).stores().rm(Vector(1));
    Vpmovusqw = one("vpmovusqw", 0xf3_0f_38_14).stores().rm(Vector(2));
    Vpmovusqd = one("vpmovusqd", 0xf3_0f_38_15).stores().rm(Vector(1));
    Vpmullq = binary("vpmullq", 0x66_0f_38_40).commutes().w();
    Vpminsq = binary("vpminsq", 0x66_0f_38_39).commutes().w();
    Vpmaxsq = binary("vpmaxsq", 0x66_0f_38_3d).commutes().w();
    Vpminuq = binary("vpminuq", 0x66_0f_38_3b).commutes().w();
    Vpmaxuq = binary("vpmaxuq", 0x66_0f_38_3f).commutes().w();
    Vpabsq = one("vpabsq", 0x66_0f_38_1f).w();
    Vpsraq = binary("vpsraq", 0x66_0f_e2).rm(Xmm(16)).w();
    VpsraqImmediate = by_count("vpsraq", 0x66_0f_72, 4).w();
    Vpsravq = binary("vpsravq", 0x66_0f_38_46).w();
    Vpsllvw = binary("vpsllvw", 0x66_0f_38_12).w();
    Vpsrlvw = binary("vpsrlvw", 0x66_0f_38_10).w();
    Vpsravw = binary("vpsravw", 0x66_0f_38_11).w();
    Vprolvd = binary("vprolvd", 0x66_0f_38_15);
    Vprolvq = binary("vprolvq", 0x66_0f_38_15).w();
    Vprorvd = binary("vprorvd", 0x66_0f_38_14);
    Vprorvq = binary("vprorvq", 0x66_0f_38_14).w();
    Vprold = by_count("vprold", 0x66_0f_72, 1);
    Vprolq = by_count("vprolq", 0x66_0f_72, 1).w();
    Vpshldvw = ternary("vpshldvw", 0x66_0f_38_70).w();
    Vpshldvd = ternary("vpshldvd", 0x66_0f_38_71);
    Vpshldvq = ternary("vpshldvq", 0x66_0f_38_71).w();
    Vpshrdvw = ternary("vpshrdvw", 0x66_0f_38_72).w();
    Vpshrdvd = ternary("vpshrdvd", 0x66_0f_38_73);
    Vpshrdvq = ternary("vpshrdvq", 0x66_0f_38_73).w();
    Vpopcntb = one("vpopcntb", 0x66_0f_38_54);
    Vpopcntw = one("vpopcntw", 0x66_0f_38_54).w();
    Vpopcntd = one("vpopcntd", 0x66_0f_38_55);
    Vpopcntq = one("vpopcntq", 0x66_0f_38_55).w();
    Vplzcntd = one("vplzcntd", 0x66_0f_38_44);
    Vplzcntq = one("vplzcntq", 0x66_0f_38_44).w();
    Vpconflictd = one("vpconflictd", 0x66_0f_38_c4);
    Vpconflictq = one("vpconflictq", 0x66_0f_38_c4).w();
    Vpdpbusd = ternary("vpdpbusd", 0x66_0f_38_50);
    Vpdpbusds = ternary("vpdpbusds", 0x66_0f_38_51);
    Vpdpwssd = ternary("vpdpwssd", 0x66_0f_38_52);
    Vpdpwssds = ternary("vpdpwssds", 0x66_0f_38_53);
    Vpmadd52luq = ternary("vpmadd52luq", 0x66_0f_38_b4).w();
    Vpmadd52huq = ternary("vpmadd52huq", 0x66_0f_38_b5).w();
    Vrndscaleps = one("vrndscaleps", 0x66_0f_3a_08).byte();
    Vrndscalepd = one("vrndscalepd", 0x66_0f_3a_09).byte().w();
    Vrndscaless = binary("vrndscaless", 0x66_0f_3a_0a).byte().rm(Xmm(4));
    Vrndscalesd = binary("vrndscalesd", 0x66_0f_3a_0b).byte().rm(Xmm(8)).w();
    Vgetexpps = one("vgetexpps", 0x66_0f_38_42);
    Vgetexppd = one("vgetexppd", 0x66_0f_38_42).w();
    Vgetexpss = binary("vgetexpss", 0x66_0f_38_43).rm(Xmm(4));
    Vgetexpsd = binary("vgetexpsd", 0x66_0f_38_43).rm(Xmm(8)).w();
    Vgetmantps = one("vgetmantps", 0x66_0f_3a_26).byte();
    Vgetmantpd = one("vgetmantpd", 0x66_0f_3a_26).byte().w();
    Vgetmantss = binary("vgetmantss", 0x66_0f_3a_27).byte().rm(Xmm(4));
    Vgetmantsd = binary("vgetmantsd", 0x66_0f_3a_27).byte().rm(Xmm(8)).w();
    Vreduceps = one("vreduceps", 0x66_0f_3a_56).byte();
    Vreducepd = one("vreducepd", 0x66_0f_3a_56).byte().w();
    Vreducess = binary("vreducess", 0x66_0f_3a_57).byte().rm(Xmm(4));
    Vreducesd = binary("vreducesd", 0x66_0f_3a_57).byte().rm(Xmm(8)).w();
    Vrcp14ps = one("vrcp14ps", 0x66_0f_38_4c);
    Vrcp14pd = one("vrcp14pd", 0x66_0f_38_4c).w();
    Vrcp14ss = binary("vrcp14ss", 0x66_0f_38_4d).rm(Xmm(4));
    Vrcp14sd = binary("vrcp14sd", 0x66_0f_38_4d).rm(Xmm(8)).w();
    Vrsqrt14ps = one("vrsqrt14ps", 0x66_0f_38_4e);
    Vrsqrt14pd = one("vrsqrt14pd", 0x66_0f_38_4e).w();
    Vrsqrt14ss = binary("vrsqrt14ss", 0x66_0f_38_4f).rm(Xmm(4));
    Vrsqrt14sd = binary("vrsqrt14sd", 0x66_0f_38_4f).rm(Xmm(8)).w();
    Vrangeps = binary("vrangeps", 0x66_0f_3a_50).byte();
    Vrangepd = binary("vrangepd", 0x66_0f_3a_50).byte().w();
    Vrangess = binary("vrangess", 0x66_0f_3a_51).byte().rm(Xmm(4));
    Vrangesd = binary("vrangesd", 0x66_0f_3a_51).byte().rm(Xmm(8)).w();
    Vscalefps = binary("vscalefps", 0x66_0f_38_2c);
    Vscalefpd = binary("vscalefpd", 0x66_0f_38_2c).w();
    Vscalefss = binary("vscalefss", 0x66_0f_38_2d).rm(Xmm(4));
    Vscalefsd = binary("vscalefsd", 0x66_0f_38_2d).rm(Xmm(8)).w();
    Vfixupimmps = ternary("vfixupimmps", 0x66_0f_3a_54).byte();
    Vfixupimmpd = ternary("vfixupimmpd", 0x66_0f_3a_54).byte().w();
    Vfixupimmss = ternary("vfixupimmss", 0x66_0f_3a_55).byte().rm(Xmm(4));
    Vfixupimmsd = ternary("vfixupimmsd", 0x66_0f_3a_55).byte().rm(Xmm(8)).w();
    Vcvtps2udq = one("vcvtps2udq", 0x0f_79);
    Vcvtpd2udq = one("vcvtpd2udq", 0x0f_79).w().narrows(1);
    Vcvtps2uqq = one("vcvtps2uqq", 0x66_0f_79).rm(Vector(1));
    Vcvtpd2uqq = one("vcvtpd2uqq", 0x66_0f_79).w();
    Vcvtps2qq = one("vcvtps2qq", 0x66_0f_7b).rm(Vector(1));
    Vcvtpd2qq = one("vcvtpd2qq", 0x66_0f_7b).w();
    Vcvtss2usi = to_int("vcvtss2usi", 0xf3_0f_79).rm(Xmm(4));
    Vcvtsd2usi = to_int("vcvtsd2usi", 0xf2_0f_79).rm(Xmm(8));
    Vcvttps2udq = one("vcvttps2udq", 0x0f_78);
    Vcvttpd2udq = one("vcvttpd2udq", 0x0f_78).w().narrows(1);
    Vcvttps2uqq = one("vcvttps2uqq", 0x66_0f_78).rm(Vector(1));
    Vcvttpd2uqq = one("vcvttpd2uqq", 0x66_0f_78).w();
    Vcvttps2qq = one("vcvttps2qq", 0x66_0f_7a).rm(Vector(1));
    Vcvttpd2qq = one("vcvttpd2qq", 0x66_0f_7a).w();
    Vcvttss2usi = to_int("vcvttss2usi", 0xf3_0f_78).rm(Xmm(4));
    Vcvttsd2usi = to_int("vcvttsd2usi", 0xf2_0f_78).rm(Xmm(8));
    Vcvtudq2ps = one("vcvtudq2ps", 0xf2_0f_7a);
    Vcvtudq2pd = one("vcvtudq2pd", 0xf3_0f_7a).rm(Vector(1));
    Vcvtuqq2ps = one("vcvtuqq2ps", 0xf2_0f_7a).w().narrows(1);
    Vcvtuqq2pd = one("vcvtuqq2pd", 0xf3_0f_7a).w();
    Vcvtqq2ps = one("vcvtqq2ps", 0x0f_5b).w().narrows(1);
    Vcvtqq2pd = one("vcvtqq2pd", 0xf3_0f_e6).w();
    Vcvtusi2ss = from_int("vcvtusi2ss", 0xf3_0f_7b).and(Style::SUFFIX);
    Vcvtusi2sd = from_int("vcvtusi2sd", 0xf2_0f_7b).and(Style::SUFFIX);
    } };
}
pub(super) use with_vector_opcodes;
