//! A test's folder, with the tools that make programs for macOS and run them under the loader.

use std::sync::OnceLock;

use crate::support::{CLANG, Outcome, Ran, Target, Workspace, fixture, llvm};

const VERSION: &str = "13.0";
const PROGRAM_TIME_LIMIT: u64 = 60;

#[derive(Clone, Copy)]
pub struct Mac<'w> {
    /// Its target is the same machine under Linux.
    pub work: &'w Workspace,
}

/// Makes a value once for each machine.
fn once<T>(
    cells: &'static [OnceLock<Result<T, String>>; 2],
    mac: Mac,
    make: impl FnOnce() -> Outcome<T>,
) -> Outcome<&'static T> {
    let made = cells[usize::from(mac.is_aarch64())]
        .get_or_init(|| make().map_err(|failure| failure.message().unwrap_or_default().into()));
    Ok(made.as_ref()?)
}

impl Mac<'_> {
    pub fn is_aarch64(self) -> bool {
        self.work.target.name == "aarch64"
    }

    pub fn architecture(self) -> &'static str {
        if self.is_aarch64() { "arm64" } else { "x86_64" }
    }

    pub fn triple(self) -> String {
        format!("{}-apple-macosx{VERSION}.0", self.architecture())
    }

    /// What makes clang compile for macOS, but with the headers of the libraries that the loader has.
    pub fn clang_flags(self, is_cxx: bool) -> Outcome<Vec<String>> {
        static FOLDERS: [OnceLock<Result<Vec<String>, String>>; 2] = [const { OnceLock::new() }; 2];
        let folders = once(&FOLDERS, self, || {
            let question = ["-target", self.work.target.triple, "-xc++", "-fsyntax-only", "-v", "/dev/null"];
            let answer = Ran::of(self.work.command(CLANG).args(question))?.expect_code(0)?.stderr;
            let lines = answer.lines().skip_while(|line| !line.starts_with("#include <")).skip(1);
            Ok(lines.map_while(|line| line.strip_prefix(' ')).map(String::from).collect())
        })?;
        let folders = folders.iter().filter(|folder| is_cxx || !folder.contains("c++"));
        let mut flags =
            vec![format!("--target={}", self.triple()), format!("-I{}", fixture("programs/include"))];
        flags.extend(["-nostdinc", "-U__nonnull", "-fno-blocks", "-Qunused-arguments"].map(String::from));
        flags.extend(is_cxx.then(|| "-D_GNU_SOURCE".into()));
        flags.extend(folders.map(|folder| format!("-isystem{folder}")));
        Ok(flags)
    }

    /// Compiles C or C++: to bitcode if `output` ends so, and else with LLVM's code generator.
    pub fn clang(self, source: &str, output: &str, flags: &[impl AsRef<str>]) -> Outcome {
        let mut command = self.work.command(CLANG);
        command.args(self.clang_flags(source.ends_with(".cpp"))?).args(flags.iter().map(AsRef::as_ref));
        command.args(output.ends_with(".bc").then_some("-emit-llvm")).args(["-c", source, "-o", output]);
        Ran::of(&mut command)?.clean().map(drop)
    }

    pub fn llc(self, input: &str, output: &str) -> Outcome {
        self.work
            .run(llvm("llc"), &[input, "-mtriple", &self.triple(), "-filetype=obj", "-o", output])
            .map(drop)
    }

    pub fn translate(self, input: &str, output: &str, flags: &[&str]) -> Outcome {
        self.work.translate(input, output, &[&["--target", &self.triple()], flags].concat())
    }

    /// Makes an object by way of text and LLVM's assembler.
    pub fn translate_through_text(self, input: &str, output: &str, flags: &[&str]) -> Outcome {
        let text = format!("{output}.s");
        self.translate(input, &text, flags)?;
        self.work
            .run(llvm("llvm-mc"), &["-triple", &self.triple(), "-filetype=obj", &text, "-o", output])
            .map(drop)
    }

    /// Links with dead stripping, so that whatever counts on its neighbour's place goes wrong.
    pub fn link(self, objects: &[&str], output: &str) -> Outcome {
        let system = ["-arch", self.architecture(), "-platform_version", "macos", VERSION, VERSION];
        let flags = ["-undefined", "dynamic_lookup", "-fixup_chains", "-dead_strip", "-o", output];
        self.work.run(llvm("ld64.lld"), &[&system[..], &flags, objects].concat()).map(drop)
    }

    pub fn start(self, program: &str, seconds: u64) -> Outcome<Ran> {
        static LOADERS: [OnceLock<Result<String, String>>; 2] = [const { OnceLock::new() }; 2];
        let loader = once(&LOADERS, self, || build_loader(self.work.target))?;
        let words = self.work.target.runner().into_iter().chain([loader.clone(), program.into()]);
        Ran::of(&mut self.work.command_within(seconds, words))
    }

    /// The standard output of the program of these objects, which must succeed.
    pub fn link_and_run(self, objects: &[&str]) -> Outcome<String> {
        let program = objects.join("-").replace(".o", "");
        self.link(objects, &program)?;
        self.start(&program, PROGRAM_TIME_LIMIT)?.clean()
    }
}

fn build_loader(target: &'static Target) -> Outcome<String> {
    let work = Workspace::new(&format!("macos/{}/loader", target.name), target)?;
    let [image, system, unwind] =
        ["image", "system", "unwind"].map(|name| fixture(&format!("macos/loader/{name}.c")));
    let libraries = ["-Wl,--no-as-needed", "-lstdc++", "-lm", "-latomic", "-lgcc_s"];
    work.tool(
        "gcc",
        &[&["-Wall", "-rdynamic", &image, &system, &unwind, "-o", "loader"], &libraries[..]].concat(),
    )?;
    Ok(work.path("loader").display().to_string())
}
