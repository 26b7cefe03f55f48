//! Layer 4: the list of targets. No other shared file names one.

use crate::backend::Backend;
use crate::ir::Module;
use crate::machine::{Architecture, Platform, Settings, System};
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

/// A machine under one system.
pub struct TargetInfo {
    /// The machine's name that messages use, then other spellings. By themselves they mean its first row, for Linux.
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
    #[cfg(feature = "builder")]
    pub c_types: &'static crate::machine::c_types::CTypes,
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
        if triple == self.triple {
            return true;
        }
        let triple = Triple(triple);
        self.architectures.contains(&triple.architecture())
            && match self.platform.system {
                System::Linux => triple.suits(Triple(self.triple).abi()),
                system => triple.system() == Some(system),
            }
    }

    /// The same machine under the system of `triple`, if that is a triple for it.
    pub fn under_system_of(&'static self, triple: &str) -> &'static Self {
        all().find(|other| other.names[0] == self.names[0] && other.serves(triple)).unwrap_or(self)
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
    let system = match std::env::consts::OS {
        "windows" if cfg!(target_env = "msvc") => System::Msvc,
        "windows" => System::MinGw,
        "macos" => System::MacOs,
        _ => System::Linux,
    };
    let machine = find(std::env::consts::ARCH)?.names[0];
    all()
        .find(|target| target.names[0] == machine && target.platform.system == system)
        .ok_or_else(|| error!(Unsupported, "{machine} under {}", std::env::consts::OS))
}

#[cfg(all(test, feature = "default"))]
mod tests {
    use super::{Triple, find};

    #[test]
    fn manual_has_the_tables() {
        let mut text = String::new();
        for family in super::FAMILIES {
            let machines = family.iter().filter(|target| target.platform.system == super::System::Linux);
            let names: Vec<_> = machines.map(|target| target.names[0]).collect();
            text += &format!("\n## {}\n\n{}", names.join(" and "), family[0].features.documentation());
        }
        crate::support::manual::check_generated("features.md", "tables", &text);
    }

    #[test]
    fn vendors_versions_and_missing_parts_are_taken() {
        for (triple, target, is_linux) in [
            ("x86_64-unknown-linux7.3.0-gnu2.36.0", "x86-64", true),
            ("x86_64-conda-linux-gnu", "x86-64", true),
            ("x86_64-ioscorp-linux-musl", "x86-64", true),
            ("x86_64--linux", "x86-64", true),
            ("x86_64-linux5.10", "x86-64", true),
            ("x86_64-linuxfoundation-none", "x86-64", false),
            ("x86_64-acme", "x86-64", false),
            ("amd64--", "x86-64", false),
            ("i686-pc-linux-gnut64", "x86-32", true),
            ("i786-unknown-none-elf", "x86-32", false),
            ("armv7a-poky-linux4.19-gnueabihft64", "arm32", true),
            ("arm-unknown-linux5.10.0-musleabihf1.2", "arm32", true),
            ("armv7-none-eabihf", "arm32", false),
            ("mipsel-mti-linux-gnu", "mips32", true),
            ("aarch64-amazon-linux", "aarch64", true),
        ] {
            assert_eq!(
                (find(triple).unwrap().names[0], Triple(triple).is_linux()),
                (target, is_linux),
                "{triple}"
            );
        }
    }

    #[test]
    fn triples_name_their_systems() {
        use super::System::{MacOs, MinGw, Msvc};
        for (triple, system) in [
            ("x86_64-w64-windows-gnu", Some(MinGw)),
            ("x86_64-w64-mingw32", Some(MinGw)),
            ("x86_64-pc-windows-gnullvm", Some(MinGw)),
            ("x86_64-unknown-windows10.0.0-gnu", Some(MinGw)),
            ("x86_64-pc-windows-msvc19.33.0", Some(Msvc)),
            ("x86_64-windows", Some(Msvc)),
            ("x86_64-pc-win32", Some(Msvc)),
            ("arm64-apple-macosx14.0.0", Some(MacOs)),
            ("x86_64-apple-darwin23.1.0", Some(MacOs)),
            ("x86_64-pc-windows-cygnus", None),
            ("x86_64-pc-windows-itanium", None),
            ("x86_64-pc-windows-msvc-elf", None),
            ("arm64-apple-ios17.0", None),
            ("x86_64-linux-gnu", None),
        ] {
            assert_eq!(Triple(triple).system(), system, "{triple}");
        }
    }

    #[test]
    fn triples_name_the_version_of_macos() {
        for (triple, version) in [
            ("arm64-apple-macosx14.2.1", Some([14, 2, 1])),
            ("x86_64-apple-darwin19.6.0", Some([10, 15, 0])),
            ("aarch64-apple-darwin23.1.0", Some([14, 0, 0])),
            ("aarch64-apple-darwin25", Some([26, 0, 0])),
            ("aarch64-apple-darwin", None),
        ] {
            assert_eq!(Triple(triple).macos_version(), version, "{triple}");
        }
    }

    #[test]
    fn other_systems_and_abis_are_refused_by_name() {
        for triple in [
            "arm64e-apple-macosx14.0.0",
            "x86_64h-apple-macosx14.0.0",
            "i386-apple-macosx10.13.0",
            "arm64-apple-ios17.0.0",
            "arm64-apple-ios17.0.0-macabi",
            "x86_64-freebsd14",
            "x86_64-unknown-redox",
            "x86_64-acme-linux-gnux32",
            "x86_64-gnux32",
            "x86_64-unknown-linux-gnu-macho",
            "aarch64-linux-android21",
            "aarch64-unknown-linux-gnu_ilp32",
            "armv7a-unknown-linux-gnueabi2.31",
            "arm-eabi",
            "mipsel-unknown-linux-muslsf",
            "riscv64-unknown-linux-gnu",
        ] {
            assert!(find(triple).err().is_some_and(|error| error.to_string().contains(triple)), "{triple}");
        }
    }
}
