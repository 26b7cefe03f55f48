//! Layer 4: the list of targets. No other shared file names one.

use crate::backend::Backend;
use crate::ir::Module;
use crate::machine::{Architecture, Platform, Settings};
use crate::support::{Result, error};

#[cfg(feature = "aarch64")]
mod aarch64;
#[cfg(feature = "arm32")]
mod arm32;
#[cfg(feature = "mips32")]
mod mips32;
mod triple;
#[cfg(feature = "x86")]
mod x86;

pub use triple::Triple;

/// Makes one worker's code generator for a module, usually with `Generator::boxed`.
pub type NewBackend = fn(&Module, Platform, &Settings) -> Result<Box<dyn Backend>>;

pub struct TargetInfo {
    /// The name that messages use, then other spellings.
    pub names: &'static [&'static str],
    /// The first words of the triples that it serves.
    pub architectures: &'static [&'static str],
    pub triple: &'static str,
    /// For modules that have none.
    pub data_layout: &'static str,
    pub architecture: &'static Architecture,
    pub platform: Platform,
    pub features: &'static crate::machine::features::Table,
    pub backend: NewBackend,
    #[cfg(feature = "jit")]
    pub linking: &'static crate::output::linking::Linking,
}

const FAMILIES: &[&[TargetInfo]] = &[
    #[cfg(feature = "x86")]
    x86::TARGETS,
    #[cfg(feature = "arm32")]
    arm32::TARGETS,
    #[cfg(feature = "mips32")]
    mips32::TARGETS,
    #[cfg(feature = "aarch64")]
    aarch64::TARGETS,
];

fn all() -> impl Iterator<Item = &'static TargetInfo> {
    FAMILIES.iter().copied().flatten()
}

impl TargetInfo {
    /// Whether a triple has this target's architecture, and no other system or ABI than its own.
    pub fn serves(&self, triple: &str) -> bool {
        let triple = Triple(triple);
        self.architectures.contains(&triple.architecture()) && triple.suits(Triple(self.triple).abi())
    }
}

/// The target of a name or a triple.
pub fn find(name: &str) -> Result<&'static TargetInfo> {
    all().find(|target| target.names.contains(&name) || target.serves(name)).ok_or_else(|| {
        let known: Vec<_> = all().map(|target| format!("{} ({})", target.names[0], target.triple)).collect();
        error!(Unsupported, "the target `{name}`; the targets are {}", known.join(", "))
    })
}

/// The target that this program runs on.
pub fn host() -> Result<&'static TargetInfo> {
    find(std::env::consts::ARCH)
}

#[cfg(all(test, feature = "default"))]
mod tests {
    #[test]
    fn manual_has_the_tables() {
        let mut text = String::new();
        for family in super::FAMILIES {
            let names: Vec<_> = family.iter().map(|target| target.names[0]).collect();
            text += &format!("\n## {}\n\n{}", names.join(" and "), family[0].features.documentation());
        }
        crate::support::manual::check_generated("features.md", "tables", &text);
    }
}
