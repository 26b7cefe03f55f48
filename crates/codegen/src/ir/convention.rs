//! The names of calling conventions. What one means is a row of each target's, and a target refuses the others.

use crate::support::{Result, bail};

macro_rules! conventions {
    ($($variant:ident $number:literal $name:literal,)*) => {
        /// Each has LLVM's number.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub enum CallConv { #[default] $($variant = $number,)* }

        impl CallConv {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            #[inline]
            pub fn from_number(number: u64) -> Result<Self> {
                match number {
                    $($number => Ok(Self::$variant),)*
                    _ => bail!(Unsupported, "the calling convention `cc {number}`"),
                }
            }

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

conventions! {
    C 0 "ccc",
    Fast 8 "fastcc",
    Cold 9 "coldcc",
    Ghc 10 "ghccc",
    AnyReg 13 "anyregcc",
    PreserveMost 14 "preserve_mostcc",
    PreserveAll 15 "preserve_allcc",
    Swift 16 "swiftcc",
    CxxFastTls 17 "cxx_fast_tlscc",
    Tail 18 "tailcc",
    SwiftTail 20 "swifttailcc",
    PreserveNone 21 "preserve_nonecc",
    X86Stdcall 64 "x86_stdcallcc",
    X86Fastcall 65 "x86_fastcallcc",
    ArmApcs 66 "arm_apcscc",
    ArmAapcs 67 "arm_aapcscc",
    ArmAapcsVfp 68 "arm_aapcs_vfpcc",
    X86Thiscall 70 "x86_thiscallcc",
    X86_64SysV 78 "x86_64_sysvcc",
    Win64 79 "win64cc",
    X86Vectorcall 80 "x86_vectorcallcc",
    X86Intr 83 "x86_intrcc",
    X86Regcall 92 "x86_regcallcc",
    AArch64Vector 97 "aarch64_vector_pcs",
}
