//! The features and processors. The baseline is ARMv7-A with VFPv3-D16.

use crate::ir::Cpu;
use crate::machine::Settings;
use crate::machine::features::Verdict::{Harmless, Honoured, Refused, Required};
use crate::machine::features::{ADDS_INSTRUCTIONS, Start, TUNES, Table, processors, rows};
use crate::support::{Result, flag_set};

flag_set! {
    Features: u64 {
        V7 = 0,
        /// Any architecture before ARMv7.
        OLDER = 1,
        /// What is implied by `V7`, and names no architecture.
        PART_OF_V7 = 2,
        FLOAT_REGISTERS = 3,
        DOUBLE_REGISTERS = 4,
        DOUBLES = 5,
        VFP2_SINGLE = 6,
        VFP2 = 7,
        /// `vmov` takes an immediate.
        VFP3_SINGLE = 8,
        VFP3 = 9,
        /// There are 32 double registers, not 16.
        D32 = 10,
        VFP3_SINGLE_D32 = 11,
        VFP3_D32 = 12,
        NEON = 13,
        HALVES = 14,
        VFP4_SINGLE = 15,
        /// VFPv4's fused multiply-add.
        FUSED = 16,
        /// `sdiv` and `udiv`.
        DIVIDE = 17,
        /// Unaligned accesses may trap.
        STRICT_ALIGN = 18,
        RESERVE_R9 = 19,
        LONG_CALLS = 20,
        THREAD_WRITABLE = 21,
        THREAD_PRIVILEGED = 22,
        NO_ARM = 23,
        SOFT_FLOAT = 24,
        EXECUTE_ONLY = 25,
        NO_MOVT = 26,
        SLS_CALLS = 27,
        SLS_RETURNS = 28,
        BIG_ENDIAN = 29,
        SLOW_FUSED = 30,
    }
}

impl Features {
    fn start(cpu: &Cpu, settings: &Settings) -> Start {
        // The triple `arm` leaves the architecture to the features, so one that they name is not raised to ARMv7.
        let names_architecture =
            Self(TABLE.walk(cpu, settings, Start { baseline: 0, floor: 0 })).has(Self::OLDER);
        Start { baseline: (Self::VFP3 | Self::V7.when(!names_architecture)).0, floor: 0 }
    }

    pub fn of(cpu: &Cpu, settings: &Settings) -> Self {
        Self(TABLE.walk(cpu, settings, Self::start(cpu, settings)))
    }

    pub fn checked(cpu: &Cpu, settings: &Settings) -> Result<Self> {
        TABLE.checked(cpu, settings, Self::start(cpu, settings)).map(Self)
    }
}

pub static TABLE: Table = Table {
    rows: rows! { Features:
        "noarm" is NO_ARM => Refused("a processor that runs only Thumb code"),
        "v7" is V7 implies [OLDER PART_OF_V7] => Required("the code is for ARMv7 and later"),
        "v4t v5t v5te v6 v6k v6m v6t2 v8m" is OLDER => Harmless("ARMv7 implies them; one that is named without it is refused"),
        "thumb2 v7clrex" is PART_OF_V7 => Harmless("ARMv7 implies them"),
        "vfp2sp" is VFP2_SINGLE implies [FLOAT_REGISTERS] => Honoured("without it, a function that needs a float register is refused"),
        "vfp2" is VFP2 implies [DOUBLES VFP2_SINGLE] => Honoured("without it, a function with a `double` is refused"),
        "vfp3d16sp" is VFP3_SINGLE implies [VFP2_SINGLE] => Honoured("without it, `vmov` takes no immediate"),
        "d32" is D32 => Honoured("24 double registers are allocated, not 16"),
        "neon" is NEON implies [VFP3_D32] => Honoured("vectors are computed and passed in NEON registers"),
        "vfp4d16" is FUSED implies [VFP3 VFP4_SINGLE] => Honoured("`fma` takes one instruction, and `fmuladd` is fused"),
        "slowfpvfmx" is SLOW_FUSED => Honoured("`fmuladd` is not fused"),
        "fpregs" is FLOAT_REGISTERS => Harmless("matters through the features that imply it"),
        "fpregs64" is DOUBLE_REGISTERS implies [FLOAT_REGISTERS] => Harmless("matters through the features that imply it"),
        "fp64" is DOUBLES implies [DOUBLE_REGISTERS] => Harmless("matters through the features that imply it"),
        "vfp3d16" is VFP3 implies [VFP2 VFP3_SINGLE] => Harmless("matters through the features that imply it"),
        "vfp3sp" is VFP3_SINGLE_D32 implies [VFP3_SINGLE D32] => Harmless("matters through the features that imply it"),
        "vfp3" is VFP3_D32 implies [VFP3 VFP3_SINGLE_D32] => Harmless("matters through the features that imply it"),
        "fp16" is HALVES => Harmless("matters through the features that imply it"),
        "vfp4d16sp" is VFP4_SINGLE implies [VFP3_SINGLE HALVES] => Harmless("matters through the features that imply it"),
        "hwdiv-arm" is DIVIDE => Honoured("`sdiv` and `udiv` are used"),
        "strict-align" is STRICT_ALIGN => Honoured("no access is unaligned"),
        "reserve-r9" is RESERVE_R9 => Honoured("the register is left alone"),
        "long-calls" is LONG_CALLS => Honoured("every call goes through a register"),
        "read-tp-tpidrurw" is THREAD_WRITABLE => Honoured("the thread pointer is read from that register"),
        "read-tp-tpidrprw" is THREAD_PRIVILEGED => Honoured("the thread pointer is read from that register"),
        "soft-float" is SOFT_FLOAT => Refused("another calling convention"),
        "execute-only" is EXECUTE_ONLY => Refused("code that cannot be read"),
        "no-movt" is NO_MOVT => Refused("addresses from literal pools"),
        "harden-sls-blr" is SLS_CALLS => Refused("barriers against straight-line speculation"),
        "harden-sls-retbr" is SLS_RETURNS => Refused("barriers against straight-line speculation"),
        "big-endian-instructions" is BIG_ENDIAN => Refused("another byte order"),
        "armv4 armv4t armv5t armv5te armv5tej armv6 armv6j armv6k armv6kz armv6t2 iwmmxt iwmmxt2 \
         xscale" implies [OLDER] => Harmless("matters through what it implies"),
        "fpregs16" implies [FLOAT_REGISTERS] => Harmless("matters through what it implies"),
        "virtualization" implies [DIVIDE] => Harmless("matters through what it implies"),
        "armv7-r cde cdecp0 cdecp1 cdecp2 cdecp3 cdecp4 cdecp5 cdecp6 cdecp7 v8 v8.1a v8.1m.main \
         v8.2a v8.3a v8m.main" implies [V7] => Harmless("matters through what it implies"),
        "armv6-m armv6s-m armv8-m.base" implies [NO_ARM OLDER STRICT_ALIGN] => Harmless("matters through what it implies"),
        "armv7-m armv7e-m armv8-m.main armv8.1-m.main" implies [NO_ARM V7] => Harmless("matters through what it implies"),
        "mve" implies [V7 DOUBLE_REGISTERS] => Harmless("matters through what it implies"),
        "fp-armv8d16sp fp16fml fullfp16" implies [VFP4_SINGLE] => Harmless("matters through what it implies"),
        "fp-armv8sp vfp4sp" implies [VFP3_SINGLE_D32 VFP4_SINGLE] => Harmless("matters through what it implies"),
        "armv8-r" implies [V7 VFP4_SINGLE DIVIDE] => Harmless("matters through what it implies"),
        "mve.fp" implies [V7 DOUBLE_REGISTERS VFP4_SINGLE] => Harmless("matters through what it implies"),
        "armv7-a armv7k armv7s" implies [V7 VFP3] => Harmless("matters through what it implies"),
        "fp-armv8d16" implies [FUSED] => Harmless("matters through what it implies"),
        "aes bf16 crypto dotprod i8mm sha2" implies [NEON] => Harmless("matters through what it implies"),
        "exynos" implies [NEON DIVIDE] => Harmless("matters through what it implies"),
        "fp-armv8 vfp4" implies [VFP3_D32 FUSED] => Harmless("matters through what it implies"),
        "v8.4a v8.5a v8.6a v8.7a v8.8a v8.9a v9.1a v9.2a v9.3a v9.4a v9.5a v9.6a v9.7a v9a" implies [V7 NEON] => Harmless("matters through what it implies"),
        "armv7ve" implies [V7 NEON DIVIDE] => Harmless("matters through what it implies"),
        "armv8-a armv8.1-a armv8.2-a armv8.3-a armv8.4-a armv8.5-a armv8.6-a armv8.7-a armv8.8-a \
         armv8.9-a armv9-a armv9.1-a armv9.2-a armv9.3-a armv9.4-a armv9.5-a armv9.6-a armv9.7-a" implies [V7 NEON FUSED DIVIDE] => Harmless("matters through what it implies"),
        "thumb-mode" => Harmless("the code is in ARM mode, and works together with Thumb code"),
        "read-tp-hard read-tp-tpidruro" => Harmless("on Linux, `__aeabi_read_tp` reads the same register"),
        "aclass db dsp mclass rclass" => Harmless("the architecture settles these"),
        "aapcs-frame-chain" => Harmless("every frame record has that form"),
        "atomics-32" => Harmless("ARMv7 has its own atomics"),
        "fix-cmse-cve-2021-35465 fix-cortex-a57-aes-1742098 no-bti-at-return-twice" => Harmless("concerns instructions that are never selected"),
        "harden-sls-nocomdat" => Harmless("only places the thunks of `harden-sls-blr`"),
        "no-neg-immediates" => Harmless("concerns only the assembler"),
        "8msecext acquire-release clrbhb crc dfb hwdiv lob mp pacbti perfmon ras sb trustzone" => ADDS_INSTRUCTIONS,
        "32bit a12 a15 a17 a32 a35 a5 a53 a55 a57 a7 a72 a73 a75 a76 a77 a78c a8 a9 \
         avoid-movs-shop avoid-muls avoid-partial-cpsr branch-align-64 cheap-predicable-cpsr \
         cortex-a510 cortex-a710 cortex-a78 cortex-a78ae cortex-x1 cortex-x1c \
         disable-postra-scheduler dont-widen-vmovs expand-fp-mlx fpao fuse-aes fuse-literals \
         krait kryo loop-align m3 m55 m7 m85 muxed-units mve1beat mve2beat mve4beat neon-fpmovs \
         neonfp neoverse-v1 no-branch-predictor nonpipelined-vfp prefer-ishst prefer-vmovsr \
         prof-unpr r4 r5 r52 r52plus r7 ret-addr-stack slow-fp-brcc slow-load-D-subreg \
         slow-odd-reg slow-vdup32 slow-vgetlni32 slowfpvmlx splat-vfp-neon swift \
         use-mipipeliner use-misched vldn-align vmlx-forwarding vmlx-hazards wide-stride-vfp zcz" => TUNES,
    },
    processors: processors! { Features:
        "arm1020e arm1020t arm1022e arm10e arm10tdmi arm1136j-s arm1156t2-s arm1176jz-s arm710t \
         arm720t arm7tdmi arm7tdmi-s arm8 arm810 arm9 arm920 arm920t arm922t arm926ej-s arm940t \
         arm946e-s arm966e-s arm968e-s arm9e arm9tdmi ep9312 iwmmxt mpcorenovfp strongarm \
         strongarm110 strongarm1100 strongarm1110 xscale" => [OLDER],
        "cortex-r4" => [V7],
        "cortex-m0 cortex-m0plus cortex-m1 cortex-m23 sc000" => [NO_ARM OLDER STRICT_ALIGN],
        "cortex-m3 sc300" => [NO_ARM V7],
        "arm1136jf-s arm1156t2f-s arm1176jzf-s mpcore" => [OLDER VFP2],
        "cortex-m33 cortex-m35p cortex-m4 star-mc1" => [NO_ARM V7 VFP4_SINGLE],
        "cortex-r4f" => [V7 VFP3],
        "cortex-r5" => [V7 VFP3 DIVIDE],
        "cortex-r7 cortex-r8" => [V7 VFP3 HALVES DIVIDE],
        "cortex-a8" => [V7 NEON],
        "cortex-m52 cortex-m55 cortex-m7 cortex-m85 star-mc3" => [NO_ARM V7 FUSED],
        "cortex-a9" => [V7 NEON HALVES],
        "cortex-a5" => [V7 NEON FUSED SLOW_FUSED],
        "cortex-a12 cortex-a15 cortex-a17 cortex-a32 cortex-a35 cortex-a510 cortex-a53 cortex-a55 \
         cortex-a57 cortex-a710 cortex-a72 cortex-a73 cortex-a75 cortex-a76 cortex-a76ae \
         cortex-a77 cortex-a78 cortex-a78ae cortex-a78c cortex-r52 cortex-r52plus cortex-x1 \
         cortex-x1c krait kryo neoverse-n1 neoverse-n2 neoverse-v1" => [V7 NEON FUSED DIVIDE],
        "cortex-a7 cyclone exynos-m3 exynos-m4 exynos-m5 swift" => [V7 NEON FUSED DIVIDE SLOW_FUSED],
    },
    of_host: Vec::new,
};
