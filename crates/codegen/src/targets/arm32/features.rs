//! The optional parts of the architecture. The baseline is ARMv7-A with VFPv3-D16.

use crate::error::{Result, bail};
use crate::ir::{Cpu, flag_set};
use crate::options::Options;
use crate::target::feature_changes;

flag_set! {
    Features: u8 {
        /// There are 32 double registers, not 16.
        D32 = 0,
        NEON = 1,
        /// `sdiv` and `udiv`.
        DIVIDE = 2,
        /// VFPv4's fused multiply-add.
        FUSED = 3,
        /// Unaligned accesses may trap.
        STRICT_ALIGN = 4,
        SOFT_FLOAT = 5,
    }
}

use Features as F;

const WITH_NEON: Features = F::NEON.with(F::D32);

/// Each name, with what turning it on adds and what turning it off removes.
const NAMES: &[(&str, Features, Features)] = &[
    ("neon", WITH_NEON, F::NEON),
    ("d32", F::D32, WITH_NEON),
    ("vfp3", F::D32, F::NEON),
    ("vfp3d16", F::NONE, F::NEON.with(F::FUSED)),
    ("vfp4", F::D32.with(F::FUSED), F::NONE),
    ("vfp4d16", F::FUSED, F::FUSED),
    ("fp-armv8", F::D32.with(F::FUSED), F::NONE),
    ("hwdiv-arm", F::DIVIDE, F::DIVIDE),
    ("strict-align", F::STRICT_ALIGN, F::STRICT_ALIGN),
    ("soft-float", F::SOFT_FLOAT, F::SOFT_FLOAT),
];

impl Features {
    fn of_processor(name: &str) -> Self {
        match name {
            "cortex-a8" | "cortex-a9" => WITH_NEON,
            "cortex-a5" => WITH_NEON | Self::FUSED,
            "cortex-a7" | "cortex-a12" | "cortex-a15" | "cortex-a17" | "cortex-a32" | "cortex-a35"
            | "cortex-a53" | "cortex-a57" | "cortex-a72" | "krait" => WITH_NEON | Self::FUSED | Self::DIVIDE,
            _ => Self::NONE,
        }
    }

    pub fn of(cpu: &Cpu, options: &Options) -> Self {
        let processor = options.cpu.as_deref().filter(|_| cpu.name.is_empty()).unwrap_or(&cpu.name);
        feature_changes(cpu, options).fold(Self::of_processor(processor), |features, (name, on)| match NAMES
            .iter()
            .find(|known| known.0 == name)
        {
            Some(&(_, added, _)) if on => features.with(added),
            Some(&(_, _, removed)) => features.without(removed),
            None => features,
        })
    }

    /// As [`Features::of`], unless the options have a misspelt feature or the code needs another ABI.
    pub fn checked(cpu: &Cpu, options: &Options) -> Result<Self> {
        let is_known = |name: &str| NAMES.iter().any(|known| known.0 == name);
        if let Some((name, _)) = feature_changes(&Cpu::default(), options).find(|change| !is_known(change.0))
        {
            let names: Vec<_> = NAMES.iter().map(|known| known.0).collect();
            bail!(Options, "unknown feature `{name}`; those of arm32 are {}", names.join(", "));
        }
        let features = Self::of(cpu, options);
        if features.has(Self::SOFT_FLOAT) {
            bail!(Unsupported, "the feature `soft-float`");
        }
        Ok(features)
    }
}
