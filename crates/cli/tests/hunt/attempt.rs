//! One way to translate a module, and what can go wrong with it.

use clap::ValueEnum;
use fastrand::Rng;
use libtest_mimic::Failed;

use crate::support::{Outcome, RECIPES, Ran, SUBZERO, Workspace, llvm};

pub const OBJECT: &str = "ours.o";

/// Flags that change the code but not its meaning.
const RARE_FLAGS: [&str; 7] = [
    "--phi-edge-split=0",
    "--enable-sc=0",
    "--force-O2=:1,3:6",
    "--nop-insertion",
    "--randomize-regalloc",
    "--reorder-basic-blocks",
    "--reorder-global-variables",
];

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum FaultKind {
    Panic,
    /// A refusal, or a complaint of the allocation checker.
    Error,
    /// The assembler or the linker does not take the output.
    BadOutput,
    WrongResult,
}

pub struct Fault {
    pub kind: FaultKind,
    pub message: String,
}

impl FaultKind {
    pub fn of(self, failure: Failed) -> Fault {
        Fault { kind: self, message: failure.message().unwrap_or_default().to_owned() }
    }
}

pub struct Attempt {
    flags: Vec<String>,
    has_filter: bool,
    reads_bitcode: bool,
    writes_text: bool,
    pub is_static: bool,
}

impl Attempt {
    /// Each recipe with all registers and the whole optimizer, and with a random part of them and of the optional passes.
    pub fn draw(work: &Workspace, features: &str, random: &mut Rng) -> Outcome<Vec<Self>> {
        let registers = register_names(work)?;
        let mut attempt = |recipe: &str, has_filter: bool| {
            let [reads_bitcode, writes_text, is_static] = [2, 4, 4].map(|one_in| random.u8(..one_in) == 0);
            let mut flags = vec![recipe.to_owned(), format!("--mattr={features}")];
            flags.extend(is_static.then(|| "--relocation-model=static".to_owned()));
            flags.extend(has_filter.then(|| filter(random, &registers)));
            flags.extend((!has_filter).then(|| "--optimizer".to_owned()));
            let one_in = if has_filter { 3 } else { 8 };
            flags.extend(RARE_FLAGS.into_iter().filter(|_| random.u8(..one_in) == 0).map(str::to_owned));
            Self { flags, has_filter, reads_bitcode, writes_text, is_static }
        };
        Ok([false, true]
            .into_iter()
            .flat_map(|filters| RECIPES.map(|recipe| attempt(recipe, filters)))
            .collect())
    }

    /// Makes [`OBJECT`] of the text `module`.
    pub fn translate(&self, work: &Workspace, module: &str) -> Outcome<Result<(), Fault>> {
        let input = if self.reads_bitcode { "module.bc" } else { module };
        if self.reads_bitcode {
            work.run(llvm("llvm-as"), &[module, "-o", input])?;
        }
        let output = if self.writes_text { "ours.s" } else { OBJECT };
        let mut flags: Vec<&str> = self.flags.iter().map(String::as_str).collect();
        let says = |failure: &Failed, words| failure.message().is_some_and(|message| message.contains(words));
        let mut translated = work.translate(input, output, &flags);
        if self.has_filter
            && translated.as_ref().is_err_and(|failure| says(failure, "ran out of registers of class `"))
        {
            flags.push("--reg-reserve");
            translated = work.translate(input, output, &flags);
        }
        Ok(match translated {
            Err(failure) if says(&failure, "exit status: 1\n") => Err(FaultKind::Error.of(failure)),
            Err(failure) => Err(FaultKind::Panic.of(failure)),
            Ok(()) if self.writes_text => {
                work.assemble(output, OBJECT).map_err(|failure| FaultKind::BadOutput.of(failure))
            }
            Ok(()) => Ok(()),
        })
    }

    pub fn describe(&self) -> String {
        let input = if self.reads_bitcode { "bitcode" } else { "text" };
        let output = if self.writes_text { "assembly text" } else { "an object" };
        format!("from {input} to {output} with {}", self.flags.join(" "))
    }
}

/// The names that the error about an unknown register lists.
fn register_names(work: &Workspace) -> Outcome<Vec<String>> {
    work.write("empty.ll", "define void @empty() { ret void }")?;
    let arguments = ["empty.ll", "--target", work.target.name, "--reg-use", "none"];
    let message = Ran::of(work.command(SUBZERO).args(arguments))?.expect_code(1)?.stderr;
    let (_, list) = message.split_once("the registers are ").ok_or("the error lists no registers")?;
    Ok(list.trim().split(", ").map(str::to_owned).collect())
}

fn filter(random: &mut Rng, names: &[String]) -> String {
    let (flag, one_in) =
        if random.bool() { ("--reg-use", random.u8(4..20)) } else { ("--reg-exclude", random.u8(2..12)) };
    let mut chosen: Vec<_> = names.iter().filter(|_| random.u8(..one_in) == 0).cloned().collect();
    chosen.push(names[random.usize(..names.len())].clone());
    format!("{flag}={}", chosen.join(","))
}
