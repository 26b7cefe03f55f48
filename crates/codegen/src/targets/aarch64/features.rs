//! The features and processors. The baseline is ARMv8-A with NEON.

use crate::ir::Cpu;
use crate::machine::features::Verdict::{Harmless, Honoured, Refused};
use crate::machine::features::{ADDS_INSTRUCTIONS, Start, TUNES, Table, processors, rows};
use crate::machine::{Settings, Units};
use crate::support::{Result, flag_set};

flag_set! {
    /// The bits below 32 are the units of reserved registers.
    Features: u64 {
        FLOATS = 32,
        NEON = 33,
        /// The large system extensions: atomics in one instruction.
        LSE = 34,
        LSE2 = 35,
        STRICT_ALIGN = 36,
        /// A multiply-add of 64 bits may go wrong after a load or store.
        ERRATUM_835769 = 37,
        NO_BTI_AFTER_SETJMP = 38,
        THREAD_EL1 = 39,
        THREAD_EL2 = 40,
        THREAD_EL3 = 41,
        THREAD_READ_ONLY = 42,
        EXECUTE_ONLY = 43,
        SLS_CALLS = 44,
        SLS_RETURNS = 45,
        TAGGED_GLOBALS = 46,
        /// No feature, but the attribute `noimplicitfloat`.
        NO_IMPLICIT_FLOAT = 47,
        /// Arithmetic on halves.
        FULL_FP16 = 48,
    }
}

impl Features {
    /// x1 to x7, x9 to x15, x18, and x20 to x28.
    const RESERVED: Self = Self(0x1ff4_fefe);
    const CALL_SAVED: Self = Self(0x1ff << 55);

    pub fn of(cpu: &Cpu, settings: &Settings) -> Result<Self> {
        let features = Self(TABLE.checked(cpu, settings, Start { baseline: Self::NEON.0, floor: 0 })?);
        Ok(features | Self::NO_IMPLICIT_FLOAT.when(cpu.no_implicit_float))
    }

    pub fn reserved(self) -> Units {
        self.0 & Self::RESERVED.0
    }
}

pub static TABLE: Table = Table {
    rows: rows! { Features:
        "fp-armv8" is FLOATS => Honoured("without it, a function that needs a float register is refused"),
        "neon" is NEON implies [FLOATS] => Honoured("without it, vectors are computed lane by lane"),
        "fullfp16" is FULL_FP16 implies [FLOATS] => Honoured("halves are computed as they are, not as `float`s"),
        "lse" is LSE => Honoured("atomics take one instruction"),
        "lse2" is LSE2 => Honoured("atomic loads and stores of 128 bits take no loop"),
        "strict-align" is STRICT_ALIGN => Honoured("no access is unaligned"),
        "reserve-x1 reserve-x2 reserve-x3 reserve-x4 reserve-x5 reserve-x6 reserve-x7 reserve-x9 \
         reserve-x10 reserve-x11 reserve-x12 reserve-x13 reserve-x14 reserve-x15 reserve-x18 \
         reserve-x20 reserve-x21 reserve-x22 reserve-x23 reserve-x24 reserve-x25 reserve-x26 \
         reserve-x27 reserve-x28" is RESERVED => Honoured("the register is left alone, and a call that passes a value in it is refused"),
        "fix-cortex-a53-835769" is ERRATUM_835769 => Honoured("no multiply-add of 64 bits is used"),
        "no-bti-at-return-twice" is NO_BTI_AFTER_SETJMP => Honoured("no `bti` follows a call of `setjmp`"),
        "tpidr-el1" is THREAD_EL1 => Honoured("the thread pointer is read from that register"),
        "tpidr-el2" is THREAD_EL2 => Honoured("the thread pointer is read from that register"),
        "tpidr-el3" is THREAD_EL3 => Honoured("the thread pointer is read from that register"),
        "tpidrro-el0" is THREAD_READ_ONLY => Honoured("the thread pointer is read from that register"),
        "call-saved-x8 call-saved-x9 call-saved-x10 call-saved-x11 call-saved-x12 call-saved-x13 \
         call-saved-x14 call-saved-x15 call-saved-x18" is CALL_SAVED => Refused("another calling convention"),
        "execute-only" is EXECUTE_ONLY => Refused("code that cannot be read"),
        "harden-sls-blr" is SLS_CALLS => Refused("barriers against straight-line speculation"),
        "harden-sls-retbr" is SLS_RETURNS => Refused("barriers against straight-line speculation"),
        "tagged-globals" is TAGGED_GLOBALS => Refused("tags in the addresses of globals"),
        "aes bf16 complxnum crypto dotprod f8f16mm f8f32mm faminmax fp8 fp8dot2 fp8dot4 fp8fma i8mm \
         lut rdm sha2 sha3 sm4 sve-aes sve-sha3 sve-sm4" implies [NEON] => ADDS_INSTRUCTIONS,
        "f16f32dot f16f32mm f16mm fp16fml sme sme-b16b16 sme-f16f16 sme-f64f64 sme-f8f16 sme-f8f32 \
         sme-fa64 sme-i16i64 sme-lutv2 sme-mop4 sme-tmop sme2 sme2p1 sme2p2 sme2p3 ssve-aes \
         ssve-bitperm ssve-fexpa ssve-fp8dot2 ssve-fp8dot4 ssve-fp8fma sve2-aes sve2-sha3 sve2-sm4" implies [NEON FULL_FP16] => ADDS_INSTRUCTIONS,
        "d128 lse128 v8r" implies [LSE] => ADDS_INSTRUCTIONS,
        "fprcvt fptoint jsconv lsfe" implies [FLOATS] => ADDS_INSTRUCTIONS,
        "f32mm f64mm sve sve-b16mm sve-f16f32mm sve2 sve2-bitperm sve2p1 sve2p2 sve2p3" implies [FLOATS FULL_FP16] => ADDS_INSTRUCTIONS,
        "v8.4a v8.5a v8.6a v8.7a v8.8a v8.9a v9.1a v9.2a v9.3a v9.4a v9.5a v9.6a v9a" implies [NEON LSE LSE2] => ADDS_INSTRUCTIONS,
        "oryon-1 v9.7a all" implies [NEON LSE LSE2 FULL_FP16] => ADDS_INSTRUCTIONS,
        "thunderx3t110" implies [STRICT_ALIGN] => TUNES,
        "v8.1a v8.2a v8.3a" implies [NEON LSE] => ADDS_INSTRUCTIONS,
        "outline-atomics" => Harmless("atomics in line work together with those of the helpers"),
        "reserve-lr-for-ra reserve-x30" => Harmless("the link register never holds a value"),
        "harden-sls-nocomdat" => Harmless("only places the thunks of `harden-sls-blr`"),
        "fmv no-neg-immediates" => Harmless("concerns only the front end or the assembler"),
        "CONTEXTIDREL2 altnzcv am amvs brbe bti btie ccdp ccidx ccpp chk clrbhb cmh cmpbr cpa crc \
         cssc dit ecv el2vmsa el3 ete fgt flagm fpac gcie gcs hbc hcx ite lor ls64 lscp lsui mec \
         mops mops-go mpam mpamv2 mte mtetc nmi nv occmo pan pan-rwv pauth pauth-lr pcdphint \
         perfmon poe2 pops predres prfm-slc-target rand ras rasv2 rcpc rcpc-immo rcpc3 rme sb \
         sel2 spe spe-eef specres2 specrestrict ssbs sve-aes2 sve-b16b16 sve-bfscale sve-bitperm \
         tev the tlb-rmi tlbid tlbiw tme tracev8.4 trbe uaops v8a vh wfxt xs" => ADDS_INSTRUCTIONS,
        "a320 a35 a510 a520 a520ae a53 a55 a57 a64fx a65 a710 a715 a72 a720 a720ae a73 a75 a76 \
         a77 a78 a78ae a78c addr-lsl-slow-14 aggressive-fma aggressive-interleaving \
         alternate-sextload-cvt-f32-pattern alu-lsl-fast ampere1 ampere1a ampere1b ampere1c \
         apple-a10 apple-a11 apple-a12 apple-a13 apple-a14 apple-a15 apple-a16 apple-a17 apple-a7 \
         apple-m4 apple-m5 arith-bcc-fusion arith-cbz-fusion ascend-store-address avoid-ldapur \
         balance-fp-ops c1-nano c1-premium c1-pro c1-ultra carmel cmp-bcc-fusion cortex-a725 \
         cortex-r82 cortex-r82ae cortex-x1 cortex-x2 cortex-x3 cortex-x4 cortex-x925 \
         disable-fast-inc-vl disable-latency-sched-heuristic disable-ldp \
         disable-maximize-scalable-bandwidth disable-stp disable-unpredicated-ld-st-lower \
         enable-select-opt exynos-cheap-as-move exynosm3 exynosm4 falkor force-32bit-jump-tables \
         fujitsu-monaka fuse-address fuse-addsub-2reg-const1 fuse-adrp-add fuse-aes \
         fuse-arith-logic fuse-crypto-eor fuse-csel fuse-cset fuse-literals kryo ldp-aligned-only \
         max-interleave-factor-4 neoverse512tvb neoversee1 neoversen1 neoversen2 neoversen3 \
         neoversev1 neoversev2 neoversev3 neoversev3AE no-sve-fp-ld1r no-zcz-fpr64 olympus \
         predictable-select-expensive saphira slow-misaligned-128store slow-paired-128 \
         slow-strqro-store store-pair-suppress stp-aligned-only thunderx thunderx2t99 thunderxt81 \
         thunderxt83 thunderxt88 tsv110 use-experimental-zeroing-pseudos \
         use-fixed-over-scalable-if-equal-cost use-postra-scheduler use-reciprocal-square-root \
         use-wzr-to-vec-move zcm zcm-fpr128 zcm-fpr32 zcm-fpr64 zcm-gpr32 zcm-gpr64 zcz \
         zcz-fp-workaround zcz-fpr128 zcz-gp zcz-gpr32 zcz-gpr64" => TUNES,
    },
    processors: processors! { Features:
        "apple-a10 apple-a7 apple-a8 apple-a9 cortex-a34 cortex-a35 cortex-a53 cortex-a57 \
         cortex-a72 cortex-a73 cyclone exynos-m3 falkor generic kryo thunderx thunderxt81 \
         thunderxt83 thunderxt88" => [NEON],
        "thunderx2t99" => [NEON LSE],
        "a64fx apple-a11 apple-a12 apple-s4 apple-s5 carmel cortex-a55 cortex-a65 cortex-a65ae \
         cortex-a75 cortex-a76 cortex-a76ae cortex-a77 cortex-a78 cortex-a78ae cortex-a78c \
         cortex-r82 cortex-r82ae cortex-x1 exynos-m4 exynos-m5 neoverse-e1 neoverse-n1 tsv110" => [NEON LSE FULL_FP16],
        "saphira" => [NEON LSE LSE2],
        "ampere1 ampere1a ampere1b ampere1c apple-a13 apple-a14 apple-a15 apple-a16 apple-a17 \
         apple-a18 apple-a19 apple-latest apple-m1 apple-m2 apple-m3 apple-m4 apple-m5 apple-s10 \
         apple-s6 apple-s7 apple-s8 apple-s9 c1-nano c1-premium c1-pro c1-ultra cobalt-100 \
         cortex-a320 cortex-a510 cortex-a520 cortex-a520ae cortex-a710 cortex-a715 cortex-a720 \
         cortex-a720ae cortex-a725 cortex-x1c cortex-x2 cortex-x3 cortex-x4 cortex-x925 \
         fujitsu-monaka gb10 grace neoverse-512tvb neoverse-n2 neoverse-n3 neoverse-v1 neoverse-v2 \
         neoverse-v3 neoverse-v3ae olympus oryon-1" => [NEON LSE LSE2 FULL_FP16],
        "thunderx3t110" => [NEON LSE STRICT_ALIGN],
    },
    of_host,
};

/// The optional features of the running processor whose instructions are selected.
pub fn of_host() -> Vec<&'static str> {
    #[cfg(target_arch = "aarch64")]
    let features = [
        ("lse", std::arch::is_aarch64_feature_detected!("lse")),
        ("lse2", std::arch::is_aarch64_feature_detected!("lse2")),
        ("fullfp16", std::arch::is_aarch64_feature_detected!("fp16")),
    ];
    #[cfg(not(target_arch = "aarch64"))]
    let features = [];
    features.into_iter().filter_map(|(name, is_present): (_, bool)| is_present.then_some(name)).collect()
}
