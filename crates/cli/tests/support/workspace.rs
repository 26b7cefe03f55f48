//! A test's folder, and the tools that run in it. File names are relative to the folder.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{CLANG, Outcome, SUBZERO, Target, ensure, fixture};

/// The seconds after which a command counts as hung.
const TIME_LIMIT: u64 = 300;
const PROGRAM_TIME_LIMIT: u64 = 30;

pub struct Workspace {
    folder: PathBuf,
    pub target: &'static Target,
    /// Whether programs run without qemu even if they are not the host's.
    is_native: bool,
}

/// What a command did.
pub struct Ran {
    command: String,
    status: std::process::ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Outcome<Self> {
        let words: Vec<_> =
            command.get_args().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
        let output = command.output()?;
        let [stdout, stderr] =
            [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
        Ok(Self { command: words.join(" "), status: output.status, stdout, stderr })
    }

    /// Fails unless the command ended with `code`.
    pub fn expect_code(self, code: i32) -> Outcome<Self> {
        let Self { command, status, stdout, stderr } = &self;
        ensure!(status.code() == Some(code), "`{command}` ended with {status}\n{stdout}{stderr}");
        Ok(self)
    }

    /// Fails unless the command ended by the signal with this number.
    pub fn expect_signal(self, signal: i32) -> Outcome {
        let Self { command, status, stdout, stderr } = &self;
        let is_right = status.signal() == Some(signal) || status.code() == Some(128 + signal);
        ensure!(is_right, "`{command}` ended with {status}, not by signal {signal}\n{stdout}{stderr}");
        Ok(())
    }

    /// The standard output of a command that succeeded without a warning.
    pub fn clean(self) -> Outcome<String> {
        let Self { command, stdout, stderr, .. } = self.expect_code(0)?;
        ensure!(stderr.is_empty(), "`{command}` warned:\n{stderr}");
        Ok(stdout)
    }
}

impl Workspace {
    pub fn new(test: &str, target: &'static Target) -> Outcome<Self> {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(test);
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir_all(&folder)?;
        Ok(Self { folder, target, is_native: false })
    }

    /// The same folder, with the tools of another target.
    pub fn for_target(&self, target: &'static Target) -> Self {
        Self { folder: self.folder.clone(), target, is_native: false }
    }

    /// The same folder, with programs on the processor itself.
    pub fn natively(&self) -> Self {
        Self { is_native: true, ..self.for_target(self.target) }
    }

    pub fn remove(self) -> Outcome {
        Ok(fs::remove_dir_all(self.folder)?)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Outcome {
        Ok(fs::write(self.path(name), contents)?)
    }

    pub fn read(&self, name: &str) -> Outcome<Vec<u8>> {
        Ok(fs::read(self.path(name)).map_err(|error| format!("{name}: {error}"))?)
    }

    pub fn read_text(&self, name: &str) -> Outcome<String> {
        Ok(String::from_utf8_lossy(&self.read(name)?).into_owned())
    }

    /// A command for [`Ran::of`], with a time limit.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        self.command_within(TIME_LIMIT, [program])
    }

    pub fn command_within(
        &self,
        seconds: u64,
        words: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> Command {
        let mut command = Command::new("timeout");
        command
            .arg(seconds.to_string())
            .args(words)
            .current_dir(&self.folder)
            .env("LC_ALL", "C")
            .env_remove("RUST_BACKTRACE");
        command
    }

    /// The standard output of a command that must succeed without a warning.
    pub fn run(&self, program: impl AsRef<OsStr>, arguments: &[&str]) -> Outcome<String> {
        Ran::of(self.command(program).args(arguments))?.clean()
    }

    /// Like [`Workspace::run`], for one of the target's binutils.
    pub fn tool(&self, name: &str, arguments: &[&str]) -> Outcome<String> {
        self.run(self.target.tool(name), arguments)
    }

    /// Compiles C or C++ to bitcode for the target.
    pub fn clang(&self, source: &str, output: &str, flags: &[&str]) -> Outcome {
        self.clang_object(source, output, &[&["-emit-llvm"], flags].concat())
    }

    /// Compiles C or C++ for the target with clang's own code generator.
    pub fn clang_object(&self, source: &str, output: &str, flags: &[&str]) -> Outcome {
        let mut command = self.command(CLANG);
        command.args(["-target", self.target.triple, "-I", &fixture("programs/include")]);
        command.args(self.target.clang_flags).args(["-c", source, "-o", output]).args(flags);
        Ran::of(&mut command)?.clean().map(drop)
    }

    /// Translates for the target, with the allocation checker on, and without the whole optimizer unless `flags` ask.
    /// An output named `*.s` is text.
    pub fn translate(&self, input: &str, output: &str, flags: &[&str]) -> Outcome {
        let file_type = if output.ends_with(".s") { "asm" } else { "obj" };
        let common = [
            input,
            "-o",
            output,
            "--target",
            self.target.name,
            "--filetype",
            file_type,
            "--check-allocation",
        ];
        // Where Subzero has an assembler of its own, it must find no other.
        let hidden: &[&str] = if self.target.has_built_in_assembler() { &["PATH=/nowhere"] } else { &[] };
        // Most tests are of later stages, and the optimizer would fold or inline their subject away.
        let is_chosen = flags.iter().any(|flag| flag.starts_with("--optimizer"));
        let optimizer: &[&str] = if is_chosen { &[] } else { &["--optimizer=0"] };
        self.run("env", &[hidden, &[SUBZERO], &common, optimizer, flags].concat()).map(drop)
    }

    /// Makes an object by way of text and the GNU assembler. The text stays beside it, as `*.s`.
    pub fn translate_through_text(&self, input: &str, output: &str, flags: &[&str]) -> Outcome {
        let text = format!("{}.s", output.trim_end_matches(".o"));
        self.translate(input, &text, flags)?;
        self.assemble(&text, output)
    }

    pub fn assemble(&self, text: &str, output: &str) -> Outcome {
        self.tool("gcc", &[&["-c", text, "-o", output], self.target.assembler_flags].concat()).map(drop)
    }

    /// Links with gcc, or with g++ if `is_cxx`. `inputs` may also hold sources and flags.
    pub fn link(&self, inputs: &[&str], output: &str, is_cxx: bool) -> Outcome {
        let libraries = ["-o", output, "-Wl,--as-needed", "-lm", "-latomic"];
        self.tool(if is_cxx { "g++" } else { "gcc" }, &[inputs, &libraries].concat()).map(drop)
    }

    /// Runs a program of the target, natively or under qemu.
    pub fn start(&self, program: &str) -> Outcome<Ran> {
        self.start_within(PROGRAM_TIME_LIMIT, program)
    }

    pub fn start_within(&self, seconds: u64, program: &str) -> Outcome<Ran> {
        let runner = self.is_native.then(|| self.target.native_runner()).flatten();
        let words =
            runner.unwrap_or_else(|| self.target.runner()).into_iter().chain([format!("./{program}")]);
        Ran::of(&mut self.command_within(seconds, words))
    }

    /// A command that runs a program of the target, for adding arguments to.
    pub fn command_for_target(&self, program: &str) -> Command {
        self.command_within(
            PROGRAM_TIME_LIMIT,
            self.target.runner().into_iter().chain([format!("./{program}")]),
        )
    }

    /// The standard output of a program of the target, which must succeed.
    pub fn execute(&self, program: &str) -> Outcome<String> {
        self.start(program)?.clean()
    }
}
