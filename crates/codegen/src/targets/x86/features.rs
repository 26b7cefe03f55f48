//! The processor features that change what is selected. SSE2 is always there.

use crate::error::{Result, bail};
use crate::ir::{Cpu, flag_set};
use crate::options::Options;
use crate::target::feature_changes;

flag_set! {
    Features: u16 {
        SSE3 = 0,
        SSSE3 = 1,
        SSE41 = 2,
        SSE42 = 3,
        /// No AVX instruction is selected, but it changes how long vectors are passed.
        AVX = 4,
        POPCNT = 5,
        LZCNT = 6,
        BMI = 7,
        BMI2 = 8,
        CX16 = 9,
    }
}

/// Each of these implies all before it.
const VECTOR_LEVELS: [&str; 5] = ["sse3", "ssse3", "sse4.1", "sse4.2", "avx"];

const SINGLE_FEATURES: [(&str, Features); 5] = [
    ("popcnt", Features::POPCNT),
    ("lzcnt", Features::LZCNT),
    ("bmi", Features::BMI),
    ("bmi2", Features::BMI2),
    ("cx16", Features::CX16),
];

/// Features that `--mattr` may name, though selection does not depend on them.
const OTHER_FEATURES: &[&str] = &[
    "sse", "sse2", "cmov", "cx8", "x87", "mmx", "fxsr", "sahf", "movbe", "adx", "aes", "pclmul", "crc32",
    "sha", "xsave",
];

/// The starts of the names of features that ask for code which this target does not make.
const REFUSED_FEATURES: &[&str] = &["retpoline", "lvi-", "harden-sls", "seses", "soft-float"];

impl Features {
    const fn up_to(level: Self) -> Self {
        Self(level.0 | (level.0 - 1))
    }

    fn of_processor(name: &str) -> Self {
        let v2 = Self::up_to(Self::SSE42) | Self::POPCNT | Self::CX16;
        match name {
            "prescott" => Self::SSE3,
            "nocona" => Self::SSE3 | Self::CX16,
            "core2" => Self::up_to(Self::SSSE3) | Self::CX16,
            "penryn" => Self::up_to(Self::SSE41) | Self::CX16,
            "x86-64-v2" | "nehalem" | "corei7" | "westmere" | "silvermont" | "goldmont" | "tremont" => v2,
            "sandybridge" | "ivybridge" => v2 | Self::AVX,
            "x86-64-v3" | "x86-64-v4" | "haswell" | "broadwell" | "skylake" | "skylake-avx512"
            | "cascadelake" | "icelake-client" | "icelake-server" | "tigerlake" | "alderlake"
            | "sapphirerapids" | "znver1" | "znver2" | "znver3" | "znver4" | "znver5" => {
                v2 | Self::AVX | Self::LZCNT | Self::BMI | Self::BMI2
            }
            _ => Self::NONE,
        }
    }

    /// These features with `name` turned on or off, if it is known.
    fn changed(self, name: &str, on: bool) -> Option<Self> {
        if let Some(level) = VECTOR_LEVELS.iter().position(|&known| known == name) {
            let level = Self(1 << level);
            let from_level = Self::up_to(Self::AVX).without(Self(level.0 - 1));
            return Some(if on { self | Self::up_to(level) } else { self.without(from_level) });
        }
        if name.starts_with("avx") || ["fma", "f16c"].contains(&name) {
            return Some(self | Self::up_to(Self::AVX).when(on));
        }
        match SINGLE_FEATURES.iter().find(|known| known.0 == name) {
            Some(&(_, feature)) => Some(if on { self | feature } else { self.without(feature) }),
            None => OTHER_FEATURES.contains(&name).then_some(self),
        }
    }

    pub fn of(cpu: &Cpu, options: &Options) -> Result<Self> {
        let mut asked = options.mattr.iter().map(|word| word.trim_start_matches(['+', '-']));
        if let Some(name) = asked.find(|name| !name.is_empty() && Self::NONE.changed(name, true).is_none()) {
            let known =
                [&VECTOR_LEVELS[..], &["avx2"], &SINGLE_FEATURES.map(|known| known.0), OTHER_FEATURES]
                    .concat();
            bail!(Options, "unknown x86 feature `{name}`; the features are {}", known.join(", "));
        }
        let processor =
            if cpu.name.is_empty() { options.cpu.as_deref().unwrap_or_default() } else { &cpu.name };
        let mut features = Self::of_processor(processor);
        for (name, on) in feature_changes(cpu, options) {
            if on && REFUSED_FEATURES.iter().any(|start| name.starts_with(start)) {
                bail!(Unsupported, "the target feature `{name}`");
            }
            features = features.changed(name, on).unwrap_or(features);
        }
        Ok(features)
    }
}
