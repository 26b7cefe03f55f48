//! The features and processors. None changes the code, which is for MIPS32 release 2.

use crate::ir::Cpu;
use crate::machine::Settings;
use crate::machine::features::Verdict::{Harmless, Refused, Required};
use crate::machine::features::{ADDS_INSTRUCTIONS, Start, Table, processors, rows};
use crate::support::{Result, flag_set};

flag_set! {
    Features: u64 {
        RELEASE_2 = 0,
        /// What is implied by `RELEASE_2`.
        OLDER = 1,
        RELEASE_6 = 2,
        SOFT_FLOAT = 3,
        SINGLE_FLOAT = 4,
        MIPS16 = 5,
        MICROMIPS = 6,
        MSA = 7,
        NAN_2008 = 8,
        NO_ABI_CALLS = 9,
        LARGE_GOT = 10,
        JUMP_HAZARDS = 11,
    }
}

pub fn check(cpu: &Cpu, settings: &Settings) -> Result<()> {
    TABLE.checked(cpu, settings, Start { baseline: Features::RELEASE_2.0, floor: 0 }).map(drop)
}

pub static TABLE: Table = Table {
    rows: rows! { Features:
        "mips32r2" is RELEASE_2 implies [OLDER] => Required("the code is for release 2"),
        "mips1 mips2 mips32 mips3_32 mips3_32r2 mips4_32 mips4_32r2 mips5_32r2" is OLDER => Harmless("release 2 implies them"),
        "mips32r6" is RELEASE_6 implies [RELEASE_2 NAN_2008] => Refused("release 6 lacks instructions of release 2"),
        "soft-float" is SOFT_FLOAT => Refused("another calling convention"),
        "single-float" is SINGLE_FLOAT => Refused("another calling convention"),
        "mips16" is MIPS16 => Refused("another encoding"),
        "micromips" is MICROMIPS => Refused("another encoding"),
        "msa" is MSA => Refused("needs objects for 64-bit float registers"),
        "nan2008" is NAN_2008 => Refused("another encoding of NaNs"),
        "noabicalls" is NO_ABI_CALLS => Refused("code without a GOT"),
        "xgot" is LARGE_GOT => Refused("a GOT of over 64 KiB"),
        "use-indirect-jump-hazard" is JUMP_HAZARDS => Refused("barriers against speculation"),
        "i6400 i6500 mips64r6" implies [RELEASE_6] => Harmless("matters through what it implies"),
        "cnmips cnmipsp mips32r3 mips32r5 mips64r2 mips64r3 mips64r5 p5600" implies [RELEASE_2] => ADDS_INSTRUCTIONS,
        "fp64 fpxx nooddspreg" => Harmless("the code runs with float registers of either width, and uses no odd one"),
        "abs2008 nomadd4 strict-align use-compact-branches" => Harmless("concerns instructions that are never selected, or release 6"),
        "gp64 ptr64 sym32" => Harmless("o32 has words and addresses of 32 bits on any processor"),
        "long-calls" => Harmless("LLVM heeds it only with `noabicalls`"),
        "use-tcc-in-div" => Harmless("concerns only the assembler"),
        "crc dsp dspr2 dspr3 eva ginv mips3 mips3d mips4 mips5 mips64 mt vfpu virt" => ADDS_INSTRUCTIONS,
    },
    processors: processors! { Features:
        "mips1 mips2 mips3 mips32 mips4 mips5 mips64" => [OLDER],
        "generic mips32r2 mips32r3 mips32r5 mips64r2 mips64r3 mips64r5 octeon octeon+ p5600" => [RELEASE_2],
        "i6400 i6500 mips32r6 mips64r6" => [RELEASE_6],
    },
    of_host: Vec::new,
};
