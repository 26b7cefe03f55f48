//! The targets, and the Debian tools that serve them.

#[derive(Debug)]
pub struct Target {
    /// As `--target` and the names of tests spell it.
    pub name: &'static str,
    pub triple: &'static str,
    /// What starts the names of gcc and binutils, and names the folder of the libraries.
    pub tools: &'static str,
    /// As qemu spells it.
    pub architecture: &'static str,
    pub clang_flags: &'static [&'static str],
    /// What gcc needs to assemble text exactly as it is written.
    pub assembler_flags: &'static [&'static str],
}

pub static TARGETS: [Target; 5] = [
    Target::new("x86-64", "x86_64-linux-gnu", "x86_64"),
    Target { clang_flags: &["-msse2", "-mfpmath=sse"], ..Target::new("x86-32", "i686-linux-gnu", "i386") },
    Target { tools: "arm-linux-gnueabihf", ..Target::new("arm32", "armv7a-linux-gnueabihf", "arm") },
    Target {
        assembler_flags: &["-Wa,-mno-fix-loongson3-llsc"],
        ..Target::new("mips32", "mipsel-linux-gnu", "mipsel")
    },
    Target::new("aarch64", "aarch64-linux-gnu", "aarch64"),
];

pub static MINGW: Target = Target::windows("x86_64-w64-windows-gnu");
pub static MSVC: Target = Target::windows("x86_64-pc-windows-msvc");

impl Target {
    const fn windows(triple: &'static str) -> Self {
        Self { tools: "x86_64-w64-mingw32", ..Self::new(triple, triple, "windows") }
    }

    const fn new(name: &'static str, triple: &'static str, architecture: &'static str) -> Self {
        Self { name, triple, tools: triple, architecture, clang_flags: &[], assembler_flags: &[] }
    }

    pub fn host() -> &'static Self {
        TARGETS.iter().find(|target| target.is_host()).expect("the tests run on x86-64 or AArch64")
    }

    pub fn is_host(&self) -> bool {
        self.architecture == std::env::consts::ARCH
    }

    pub fn has_sandbox(&self) -> bool {
        !["x86-32", "mips32"].contains(&self.name)
    }

    pub fn has_built_in_assembler(&self) -> bool {
        !["arm32", "mips32"].contains(&self.name)
    }

    /// The target's own `gcc`, `as`, `objdump` and so on.
    pub fn tool(&self, name: &str) -> String {
        format!("{}-{name}", self.tools)
    }

    /// The words that precede a program of this target to run it.
    pub fn runner(&self) -> Vec<String> {
        if self.is_host() {
            return Vec::new();
        }
        if self.architecture == "windows" {
            return ["env", "WINEDEBUG=-all", "wine"].map(String::from).into();
        }
        let root = format!("/usr/{}", self.tools);
        // Without the search path, the loader would trust the host's cache of libraries.
        let search_path = format!("LD_LIBRARY_PATH={root}/lib");
        vec![format!("qemu-{}", self.architecture), "-L".into(), root, "-E".into(), search_path]
    }
}
