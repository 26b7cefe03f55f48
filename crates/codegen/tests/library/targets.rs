//! Runs built modules on each target.

use std::path::Path;
use std::process::Command;

use subzero_codegen::builder::Module;
use subzero_codegen::{Options, Recipe};

pub const RECIPES: [Recipe; 2] = [Recipe::O2, Recipe::Om1];

const MAIN: &str = r#"
int printf(const char *, ...), check(void);
int main(void) { printf("%d", check()); }
#ifdef _WIN32
float roundevenf(float x) { return __builtin_rintf(x); }
/* There llc leaves it to the callee to extend a narrow argument. */
int abs(int x) { return (signed char)x < 0 ? -(signed char)x : (signed char)x; }
#endif
"#;

pub struct Target {
    pub name: &'static str,
    /// The feature that adds vector instructions.
    pub vectors: Option<&'static str>,
    pub tools: &'static str,
    pub emulator: &'static str,
}

/// Makes a module of tests, which call `$test` with one target each.
macro_rules! each_target {
    ($test:ident) => {
        mod $test {
            crate::targets::each_target! {
                $test,
                x86_64 "x86" "x86-64" (Some("sse4.2")) "x86_64-linux-gnu" "qemu-x86_64",
                x86_32 "x86" "x86-32" (Some("sse4.2")) "i686-linux-gnu" "qemu-i386",
                arm32 "arm32" "arm32" (Some("neon")) "arm-linux-gnueabihf" "qemu-arm",
                mips32 "mips32" "mips32" None "mipsel-linux-gnu" "qemu-mipsel",
                aarch64 "aarch64" "aarch64" None "aarch64-linux-gnu" "qemu-aarch64",
                #[ignore = "it needs Wine and MinGW"]
                windows "x86" "x86_64-w64-windows-gnu" (Some("sse4.2")) "x86_64-w64-mingw32" "wine",
            }
        }
    };
    ($test:ident, $($(#[$own:meta])? $id:ident $feature:literal $name:literal $vectors:tt $tools:literal $emulator:literal,)*) => {$(
        #[test]
        #[cfg(feature = $feature)]
        #[cfg_attr(not(target_os = "linux"), ignore = "it needs Linux's cross compilers")]
        $(#[cfg_attr(target_os = "linux", $own)])?
        fn $id() {
            super::$test(&crate::targets::Target { name: $name, vectors: $vectors, tools: $tools, emulator: $emulator });
        }
    )*};
}
pub(crate) use each_target;

fn run(folder: &Path, program: &str, arguments: &[&str]) -> String {
    let output = Command::new(program).args(arguments).current_dir(folder).output().expect(program);
    assert!(output.status.success(), "{program} {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

impl Target {
    /// Links `module` with the C text `peer`. One of them defines `check`, which must give 0.
    pub fn run_ours(&self, module: &Module, peer: &str) {
        self.run_each(peer, |check| self.translations(module, None, check));
    }

    /// As [`run_ours`](Self::run_ours), also with vector instructions, and as `llc` compiles the module's text.
    pub fn run_all(&self, module: &Module, peer: &str) {
        self.run_each(peer, |check| {
            [None]
                .into_iter()
                .chain(self.vectors.map(Some))
                .for_each(|feature| self.translations(module, feature, check));
            let folder = tempfile::tempdir().unwrap();
            let text = module.to_llvm_text(&Options::new().target(self.name)).unwrap();
            std::fs::write(folder.path().join("check.ll"), text).unwrap();
            run(folder.path(), "llc-22", &["--filetype=obj", "-mips-tail-calls", "-o=check.o", "check.ll"]);
            check("llc", std::fs::read(folder.path().join("check.o")).unwrap());
        });
    }

    fn translations(&self, module: &Module, feature: Option<&str>, check: &dyn Fn(&str, Vec<u8>)) {
        for recipe in RECIPES {
            let options =
                Options::new().target(self.name).recipe(recipe).mattr(feature).check_allocation(true);
            check(&format!("{recipe:?} {feature:?}"), module.translate(&options).unwrap().into_bytes());
        }
    }

    fn run_each(&self, peer: &str, objects: impl FnOnce(&dyn Fn(&str, Vec<u8>))) {
        let (folder, gcc) = (tempfile::tempdir().unwrap(), format!("{}-gcc", self.tools));
        std::fs::write(folder.path().join("main.c"), [peer, MAIN].concat()).unwrap();
        run(folder.path(), &gcc, &["-c", "-fexceptions", "main.c"]);
        objects(&|origin, object| {
            std::fs::write(folder.path().join("check.o"), object).unwrap();
            run(folder.path(), &gcc, &["-static", "main.o", "check.o", "-lstdc++", "-lm", "-o", "main.exe"]);
            let line = run(folder.path(), self.emulator, &["./main.exe"]);
            let text = peer.lines().nth(line.parse::<usize>().unwrap().wrapping_sub(1)).unwrap_or_default();
            assert_eq!(line, "0", "{origin}: {text}");
        });
    }
}
