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
        /// No AVX instruction is selected, but it changes how long vectors are passed.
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
        "avx" is AVX implies [SSE42] => Honoured("atomic loads and stores of 128 bits take no lock; a vector of over 128 bits may cross a call only to an internal function"),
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
        "avx10.1 avx10.1-256 avx10.1-512 avx10.2 avx10.2-512 avx2 avx512bf16 avx512bitalg \
         avx512bw avx512cd avx512dq avx512er avx512f avx512fp16 avx512ifma avx512pf avx512vbmi \
         avx512vbmi2 avx512vl avx512vnni avx512vp2intersect avx512vpopcntdq avxifma avxneconvert \
         avxvnni avxvnniint16 avxvnniint8 f16c fma fma4 sha512 sm3 sm4 vaes vpclmulqdq xop" implies [AVX] => ADDS_INSTRUCTIONS,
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
         no-bypass-delay-shuffle pad-short-functions prefer-128-bit prefer-256-bit \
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
        "core-avx-i core_2nd_gen_avx core_3rd_gen_avx corei7-avx ivybridge sandybridge" => [X87 CX16 CMOV AVX POPCNT],
        "bdver1" => [X87 CX16 CMOV AVX POPCNT LZCNT],
        "bdver2 bdver3 btver2" => [X87 CX16 CMOV AVX POPCNT LZCNT BMI],
        "alderlake arrowlake arrowlake-s arrowlake_s bdver4 broadwell cannonlake cascadelake \
         clearwaterforest cooperlake core-avx2 core_4th_gen_avx core_4th_gen_avx_tsx \
         core_5th_gen_avx core_5th_gen_avx_tsx diamondrapids emeraldrapids gracemont grandridge \
         graniterapids graniterapids-d graniterapids_d haswell icelake-client icelake-server \
         icelake_client icelake_server knl knm lunarlake meteorlake mic_avx512 novalake \
         pantherlake raptorlake rocketlake sapphirerapids sierraforest skx skylake skylake-avx512 \
         skylake_avx512 tigerlake wildcatlake x86-64-v3 x86-64-v4 znver1 znver2 znver3 znver4 \
         znver5" => [X87 CX16 CMOV AVX POPCNT LZCNT BMI BMI2],
    },
    of_host: || {
        let mut features = used_on_host();
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        features.extend(is_x86_feature_detected!("avx").then_some("avx"));
        features
    },
};

/// The optional features of the running processor whose instructions are selected. AVX is left out,
/// because it would change how vectors are passed.
pub fn used_on_host() -> Vec<&'static str> {
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    let features = [
        ("ssse3", is_x86_feature_detected!("ssse3")),
        ("sse4.1", is_x86_feature_detected!("sse4.1")),
        ("sse4.2", is_x86_feature_detected!("sse4.2")),
        ("popcnt", is_x86_feature_detected!("popcnt")),
        ("lzcnt", is_x86_feature_detected!("lzcnt")),
        ("bmi", is_x86_feature_detected!("bmi1")),
        ("bmi2", is_x86_feature_detected!("bmi2")),
    ];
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
        let float_units = Self::X87
            | Self::SSE
            | Self::SSE2
            | Self::SSE3
            | Self::SSSE3
            | Self::SSE41
            | Self::SSE42
            | Self::AVX;
        Ok(features.without(float_units.when(features.has(Self::SOFT_FLOAT)))
            | Self::CMOV.when(is_64)
            | Self::NO_IMPLICIT_FLOAT.when(cpu.no_implicit_float))
    }
}
