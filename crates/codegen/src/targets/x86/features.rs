//! The features and processors of both widths.

use crate::ir::Cpu;
use crate::machine::Settings;
use crate::machine::features::Verdict::{Harmless, Honoured, Refused};
use crate::machine::features::{ADDS_INSTRUCTIONS, Start, TUNES, Table, processors, rows};
use crate::support::{Result, flag_set};

flag_set! {
    Features: u64 {
        X87 = 0,
        CX8 = 1,
        CX16 = 2,
        CMOV = 3,
        SSE = 4,
        SSE2 = 5,
        SSE3 = 6,
        SSSE3 = 7,
        SSE41 = 8,
        SSE42 = 9,
        AVX = 10,
        POPCNT = 11,
        LZCNT = 12,
        BMI = 13,
        BMI2 = 14,
        SOFT_FLOAT = 15,
        RETPOLINE = 16,
        RETPOLINE_THUNK = 17,
        RETPOLINE_BRANCHES = 18,
        RETPOLINE_CALLS = 19,
        SESES = 20,
        LVI_CFI = 21,
        LVI_LOADS = 22,
        SLS_JUMPS = 23,
        SLS_RETURNS = 24,
        TAGGED_GLOBALS = 25,
        MODE_16 = 26,
        /// No feature, but the attribute `noimplicitfloat`.
        NO_IMPLICIT_FLOAT = 27,
        AVX2 = 40,
        FMA = 41,
        F16C = 42,
        AVX512 = 43,
        VL = 44,
        BW = 45,
        DQ = 46,
        CD = 47,
        VBMI = 48,
        VBMI2 = 49,
        VNNI = 50,
        VPOPCNTDQ = 51,
        BITALG = 52,
        IFMA = 53,
        PREFER_256 = 54,
        /// No feature: AVX-512, unless the function's attributes keep its vectors to 256 bits.
        ZMM = 55,
    }
}

pub static TABLE: Table = Table {
    rows: rows! { Features:
        "cmov" is CMOV => Honoured("without it, x86-32 chooses by branches"),
        "cx8" is CX8 => Honoured("without it, 64-bit atomics on x86-32 call libatomic"),
        "x87" is X87 => Honoured("without it, what SSE cannot compute calls the runtime library"),
        "sse" is SSE => Honoured("without it, no xmm register is used, and vectors travel lane by lane"),
        "sse2" is SSE2 implies [SSE] => Honoured("without it, `float` and `double` are computed by the x87"),
        "sse3" is SSE3 implies [SSE2] => Honoured("its instructions are used"),
        "ssse3" is SSSE3 implies [SSE3] => Honoured("its instructions are used"),
        "sse4.1" is SSE41 implies [SSSE3] => Honoured("its instructions are used"),
        "sse4.2" is SSE42 implies [SSE41] => Honoured("its instructions are used"),
        "avx" is AVX implies [SSE42] => Honoured("vectors of 256 bits are in one register, in calls too; atomic loads and stores of 128 bits take no lock"),
        "avx2" is AVX2 implies [AVX] => Honoured("its instructions are used"),
        "fma" is FMA implies [AVX] => Honoured("its instructions are used, also for `llvm.fmuladd`"),
        "f16c" is F16C implies [AVX] => Honoured("its instructions are used"),
        "avx512f" is AVX512 implies [AVX2 FMA F16C] => Honoured("vectors of 512 bits are in one register, in calls too, and masks are in mask registers"),
        "avx512vl" is VL implies [AVX512] => Honoured("its instructions are used"),
        "avx512bw" is BW implies [AVX512] => Honoured("its instructions are used"),
        "avx512dq" is DQ implies [AVX512] => Honoured("its instructions are used"),
        "avx512cd" is CD implies [AVX512] => Honoured("its instructions are used"),
        "avx512vbmi" is VBMI implies [BW] => Honoured("its instructions are used"),
        "avx512vbmi2" is VBMI2 implies [BW] => Honoured("its instructions are used"),
        "avx512vnni" is VNNI implies [AVX512] => Honoured("its instructions are used"),
        "avx512vpopcntdq" is VPOPCNTDQ implies [AVX512] => Honoured("its instructions are used"),
        "avx512bitalg" is BITALG implies [BW] => Honoured("its instructions are used"),
        "avx512ifma" is IFMA implies [AVX512] => Honoured("its instructions are used"),
        "prefer-256-bit prefer-128-bit" is PREFER_256 => Honoured("with `avx512vl`, vectors of 512 bits take two registers in a function whose `min-legal-vector-width` is less"),
        "popcnt" is POPCNT => Honoured("its instructions are used"),
        "lzcnt" is LZCNT => Honoured("its instructions are used"),
        "bmi" is BMI => Honoured("its instructions are used"),
        "bmi2" is BMI2 => Honoured("its instructions are used"),
        "cx16" is CX16 implies [CX8] => Honoured("its instructions are used"),
        "soft-float" is SOFT_FLOAT => Honoured("neither SSE nor the x87 is used"),
        "retpoline" is RETPOLINE implies [RETPOLINE_BRANCHES RETPOLINE_CALLS] => Honoured("it acts through what it implies"),
        "retpoline-external-thunk" is RETPOLINE_THUNK implies [RETPOLINE_CALLS] => Honoured("the thunks are the program's own `__x86_indirect_thunk_` functions"),
        "retpoline-indirect-branches" is RETPOLINE_BRANCHES => Honoured("switches become compares, and a computed jump goes through a retpoline"),
        "retpoline-indirect-calls" is RETPOLINE_CALLS => Honoured("an indirect call goes through a retpoline"),
        "seses" is SESES implies [LVI_CFI] => Refused("fences against speculation"),
        "lvi-cfi" is LVI_CFI => Refused("fences against load value injection"),
        "lvi-load-hardening" is LVI_LOADS => Refused("fences against load value injection"),
        "harden-sls-ijmp" is SLS_JUMPS => Refused("traps against straight-line speculation"),
        "harden-sls-ret" is SLS_RETURNS => Refused("traps against straight-line speculation"),
        "tagged-globals" is TAGGED_GLOBALS => Refused("tags in the addresses of globals"),
        "16bit-mode" is MODE_16 => Refused("16-bit code"),
        "aes gfni kl pclmul sha widekl" implies [SSE2] => ADDS_INSTRUCTIONS,
        "sse4a" implies [SSE3] => ADDS_INSTRUCTIONS,
        "avx10.1 avx10.1-256 avx10.1-512 avx10.2 avx10.2-512" implies [VL DQ CD VBMI VBMI2 VNNI VPOPCNTDQ BITALG IFMA] => ADDS_INSTRUCTIONS,
        "avx512bf16 avx512fp16" implies [BW] => ADDS_INSTRUCTIONS,
        "avx512er avx512pf avx512vp2intersect" implies [AVX512] => ADDS_INSTRUCTIONS,
        "avxifma avxneconvert avxvnni avxvnniint16 avxvnniint8 sha512 sm4 vaes" implies [AVX2] => ADDS_INSTRUCTIONS,
        "fma4 sm3 vpclmulqdq xop" implies [AVX] => ADDS_INSTRUCTIONS,
        "32bit-mode 64bit 64bit-mode x32" => Harmless("the triple settles the mode"),
        "nopl" => Harmless("long `nop`s are used only with SSE2, whose processors all have them"),
        "sse-unaligned-mem" => Harmless("permits operands that the code need not use"),
        "3dnow 3dnowa adx amx-avx512 amx-bf16 amx-complex amx-fp16 amx-fp8 amx-int8 amx-movrs \
         amx-tf32 amx-tile ccmp cf cldemote clflushopt clwb clzero cmpccxadd crc32 egpr enqcmd \
         evex512 fsgsbase fxsr hreset inline-asm-use-gpr32 invpcid lwp mmx movbe movdir64b \
         movdiri movrs mwaitx ndd nf pconfig pku ppx prefetchi prefetchwt1 prfchw ptwrite \
         push2pop2 raoint rdpid rdpru rdrnd rdseed rtm sahf serialize sgx shstk tbm tsxldtrk \
         uintr usermsr waitpkg wbnoinvd xsave xsavec xsaveopt xsaves zu" => ADDS_INSTRUCTIONS,
        "allow-light-256-bit branch-hint branchfusion ermsb false-deps-getmant \
         false-deps-lzcnt-tzcnt false-deps-mulc false-deps-mullq false-deps-perm \
         false-deps-popcnt false-deps-range fast-11bytenop fast-15bytenop fast-7bytenop \
         fast-bextr fast-dpwssd fast-gather fast-hops fast-imm16 fast-lzcnt fast-movbe \
         fast-scalar-fsqrt fast-scalar-shift-masks fast-shld-rotate \
         fast-variable-crosslane-shuffle fast-variable-perlane-shuffle fast-vector-fsqrt \
         fast-vector-shift-masks faster-shift-than-shuffle fsrm idivl-to-divb idivq-to-divl \
         lea-sp lea-uses-ag macrofusion no-bypass-delay no-bypass-delay-blend no-bypass-delay-mov \
         no-bypass-delay-shuffle pad-short-functions \
         prefer-legacy-setcc prefer-mask-registers prefer-movmsk-over-vtest prefer-no-gather \
         prefer-no-scatter sbb-dep-breaking slow-3ops-lea slow-incdec slow-lea slow-pmaddwd \
         slow-pmulld slow-pmullq slow-shld slow-two-mem-ops slow-unaligned-mem-16 \
         slow-unaligned-mem-32 tuning-fast-imm-vector-shift use-glm-div-sqrt-costs \
         use-slm-arith-costs vzeroupper" => TUNES,
    },
    processors: processors! { Features:
        "c3 i386 i486 winchip-c6 winchip2" => [X87],
        "lakemont" => [CX8],
        "generic geode i586 k6 k6-2 k6-3 pentium pentium-mmx pentium_mmx" => [X87 CX8],
        "athlon athlon-tbird i686 pentium2 pentium_ii pentium_pro pentiumpro" => [X87 CX8 CMOV],
        "athlon-4 athlon-mp athlon-xp c3-2 pentium3 pentium3m pentium_iii pentium_iii_no_xmm_regs" => [X87 CX8 CMOV SSE],
        "athlon-fx athlon64 k8 opteron pentium-m pentium4 pentium4m pentium_4 pentium_m x86-64" => [X87 CX8 CMOV SSE2],
        "pentium_4_sse3 prescott yonah" => [X87 CX8 CMOV SSE3],
        "athlon64-sse3 k8-sse3 nocona opteron-sse3" => [X87 CX16 CMOV SSE3],
        "atom bonnell core2 core_2_duo_ssse3" => [X87 CX16 CMOV SSSE3],
        "amdfam10 barcelona" => [X87 CX16 CMOV SSE3 POPCNT LZCNT],
        "core_2_duo_sse4_1 penryn" => [X87 CX16 CMOV SSE41],
        "btver1" => [X87 CX16 CMOV SSSE3 POPCNT LZCNT],
        "atom_sse4_2 atom_sse4_2_movbe core_aes_pclmulqdq core_i7_sse4_2 corei7 goldmont \
         goldmont-plus goldmont_plus nehalem silvermont slm tremont westmere x86-64-v2" => [X87 CX16 CMOV SSE42 POPCNT],
        "core_2nd_gen_avx corei7-avx sandybridge" => [X87 CX16 CMOV AVX POPCNT],
        "core-avx-i core_3rd_gen_avx ivybridge" => [X87 CX16 CMOV F16C POPCNT],
        "bdver1" => [X87 CX16 CMOV AVX POPCNT LZCNT],
        "btver2" => [X87 CX16 CMOV F16C POPCNT LZCNT BMI],
        "bdver2 bdver3" => [X87 CX16 CMOV FMA F16C POPCNT LZCNT BMI],
        "alderlake arrowlake arrowlake-s arrowlake_s bdver4 broadwell clearwaterforest core-avx2 \
         core_4th_gen_avx core_4th_gen_avx_tsx core_5th_gen_avx core_5th_gen_avx_tsx gracemont grandridge \
         haswell lunarlake meteorlake pantherlake raptorlake sierraforest skylake wildcatlake x86-64-v3 \
         znver1 znver2 znver3" => [X87 CX16 CMOV POPCNT LZCNT BMI BMI2 AVX2 FMA F16C],
        "knl mic_avx512" => [X87 CX16 CMOV POPCNT LZCNT BMI BMI2 CD],
        "knm" => [X87 CX16 CMOV POPCNT LZCNT BMI BMI2 CD VPOPCNTDQ],
        "skx skylake-avx512 skylake_avx512 x86-64-v4" => [X87 CX16 CMOV POPCNT LZCNT BMI BMI2 VL BW DQ CD PREFER_256],
        "cascadelake cooperlake" => [X87 CX16 CMOV POPCNT LZCNT BMI BMI2 VL BW DQ CD VNNI PREFER_256],
        "cannonlake" => [X87 CX16 CMOV POPCNT LZCNT BMI BMI2 VL DQ CD VBMI IFMA PREFER_256],
        "diamondrapids emeraldrapids graniterapids graniterapids-d graniterapids_d icelake-client \
         icelake-server icelake_client icelake_server rocketlake sapphirerapids \
         tigerlake" => [X87 CX16 CMOV POPCNT LZCNT BMI BMI2 VL DQ CD VBMI VBMI2 VNNI VPOPCNTDQ BITALG IFMA PREFER_256],
        "novalake znver4 znver5" => [X87 CX16 CMOV POPCNT LZCNT BMI BMI2 VL DQ CD VBMI VBMI2 VNNI VPOPCNTDQ BITALG IFMA],
    },
    of_host,
};

/// The optional features of the running processor whose instructions are selected.
pub fn of_host() -> Vec<&'static str> {
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    let features = {
        macro_rules! detect {
            ($($name:tt)*) => { [
                ("bmi", is_x86_feature_detected!("bmi1")),
                ("cx16", is_x86_feature_detected!("cmpxchg16b")),
                $(($name, is_x86_feature_detected!($name)),)*
            ] };
        }
        detect! {
            "sse3" "ssse3" "sse4.1" "sse4.2" "popcnt" "lzcnt" "bmi2" "avx" "avx2" "fma" "f16c" "avx512f" "avx512vl"
            "avx512bw" "avx512dq" "avx512cd" "avx512vbmi" "avx512vbmi2" "avx512vnni" "avx512vpopcntdq"
            "avx512bitalg" "avx512ifma"
        }
    };
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
    let features = [];
    features.into_iter().filter_map(|(name, is_present): (_, bool)| is_present.then_some(name)).collect()
}

impl Features {
    pub fn of(is_64: bool, cpu: &Cpu, settings: &Settings) -> Result<Self> {
        let generic = Self::X87 | Self::CX8;
        // A list of features is complete, as it is for LLVM. Only IR that says nothing gets more.
        let baseline = generic | (Self::SSE2 | Self::CMOV).when(cpu.features.is_empty());
        // The triple of x86-64 turns SSE2 on, whatever the processor.
        let floor = (Self::SSE2 | Self::CMOV | Self::CX8).when(is_64);
        let features = Self(TABLE.checked(cpu, settings, Start { baseline: baseline.0, floor: floor.0 })?);
        let features = if features.has(Self::SOFT_FLOAT) {
            Self(TABLE.without(features.0, &["x87", "sse"]))
        } else {
            features
        };
        let prefers_512 = || {
            cpu.prefers_512_bits.unwrap_or_else(|| {
                let name = if cpu.tuning.is_empty() { &cpu.name } else { &cpu.tuning };
                let tuned = Cpu { name: name.clone(), ..cpu.clone() };
                !Self(TABLE.walk(&tuned, settings, Start { baseline: 0, floor: 0 })).has(Self::PREFER_256)
            })
        };
        let has_zmm = features.has(Self::AVX512)
            && (!features.has(Self::VL) || !cpu.needs_no_512_bits || prefers_512());
        Ok(features
            | Self::ZMM.when(has_zmm)
            | Self::CMOV.when(is_64)
            | Self::NO_IMPLICIT_FLOAT.when(cpu.no_implicit_float))
    }
}
