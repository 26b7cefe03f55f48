//! Every row of a target's table of intrinsics: its code runs on random inputs beside that of `llc`, and its bytes
//! are those that an assembler makes of its text. In the sandbox it is valid.

mod aarch64;
mod x86;

use std::collections::BTreeSet;
use std::fmt::Write;

use libtest_mimic::Trial;

use crate::support::{Outcome, RECIPES, SUBZERO, Workspace, ensure, fixture, llvm};

pub fn tests() -> Vec<Trial> {
    x86::tests().into_iter().chain(aarch64::tests()).collect()
}

/// A row with one of its overloads, whose types end its name.
#[derive(Clone, Copy)]
struct Row {
    name: &'static str,
    results: &'static str,
    operands: &'static str,
    features: &'static str,
}

/// Reads the source of a table.
fn rows(table: &str) -> Vec<Row> {
    let (table, mut rows) = (&*table.replace("\\\n", "").leak(), Vec::new());
    let (mut features, mut overloads) = ("", "");
    for (text, rest) in table.lines().filter_map(|line| line.trim_start().strip_prefix('"')?.split_once('"'))
    {
        if rest.starts_with(" needs") {
            (features, overloads) = text.split_once(" for ").unwrap_or((text, ""));
            continue;
        }
        for overload in overloads.split_whitespace().chain(overloads.is_empty().then_some("")) {
            let types = || overload.split_terminator('/');
            let text = "TUV"
                .chars()
                .zip(types())
                .fold(text.to_owned(), |text, (letter, ty)| text.replace(letter, ty));
            let suffix = String::from_iter(types().map(|ty| format!(".{ty}")));
            let (name, signature) =
                text.replacen(' ', &(suffix + " "), 1).leak().split_once(' ').expect("a signature");
            let (results, operands) = signature.trim_end_matches(')').split_once('(').expect("operands");
            rows.push(Row { name, results, operands, features });
        }
    }
    rows
}

impl Row {
    fn features(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.features.split_terminator(',')
    }

    /// The mark and the type of each operand.
    fn operands(&self) -> impl Iterator<Item = (Option<char>, String)> + use<> {
        self.operands.split_terminator(',').map(|word| {
            let mark = word.chars().next().filter(char::is_ascii_punctuation);
            (mark, spelled(&word[usize::from(mark.is_some())..]))
        })
    }

    fn result(&self) -> String {
        match &Vec::from_iter(self.results.split_terminator(',').map(spelled))[..] {
            [] => "void".to_owned(),
            [only] => only.clone(),
            all => format!("{{ {} }}", all.join(", ")),
        }
    }
}

/// A type of a row as LLVM writes it.
fn spelled(word: &str) -> String {
    match word.strip_prefix('v').and_then(|rest| Some(rest.split_at(rest.find(['i', 'f', 'b'])?))) {
        Some((lanes, lane)) => format!("<{lanes} x {}>", spelled(lane)),
        None => word
            .replace("bf16", "bfloat")
            .replace("f16", "half")
            .replace("f32", "float")
            .replace("f64", "double"),
    }
}

/// A function that takes the operands of an intrinsic from `%in`, and leaves its results at `%out`.
struct Case {
    name: &'static str,
    features: Vec<&'static str>,
    body: String,
    declaration: String,
}

/// The functions and a table of them, which is called `TABLE`.
fn module(cases: impl Iterator<Item = Case>) -> String {
    let (mut text, mut entries, mut declarations) = (String::new(), Vec::new(), BTreeSet::new());
    for (number, Case { name, features, body, declaration }) in cases.enumerate() {
        _ = writeln!(
            text,
            "define hidden void @TABLE{number}(ptr %in, ptr %out) nounwind \"target-features\"=\"+{}\" {{\n{body}ret void\n}}",
            features.join(",+")
        );
        _ = writeln!(text, "@name{number} = private constant [{} x i8] c\"{name}\\00\"", name.len() + 1);
        entries.push(format!("[2 x ptr] [ptr @TABLE{number}, ptr @name{number}], "));
        declarations.insert(declaration);
    }
    let (count, entries, declarations) =
        (entries.len() + 1, entries.concat(), String::from_iter(declarations));
    format!(
        "{text}{declarations}@TABLE = constant [{count} x [2 x ptr]] [{entries}[2 x ptr] zeroinitializer]\n"
    )
}

fn run(here: &Workspace, module: &str) -> Outcome {
    for side in ["ours", "theirs"] {
        here.write(&format!("{side}.ll"), module.replace("TABLE", side))?;
    }
    let triple = format!("-mtriple={}", here.target.triple);
    here.run(llvm("llc"), &[&triple, "-O1", "-relocation-model=pic", "-filetype=obj", "theirs.ll"])?;
    here.tool("gcc", &["-O1", "-c", &fixture("intrinsics/main.c")])?;
    for recipe in RECIPES {
        here.translate("ours.ll", "ours.o", &[recipe])?;
        here.link(&["main.o", "ours.o", "theirs.o"], "rows", false)?;
        let differences = here.execute("rows")?;
        ensure!(differences.is_empty(), "at {recipe}:\n{differences}");
    }
    Ok(())
}

fn confine(here: &Workspace, module: &str) -> Outcome {
    here.write("rows.ll", module)?;
    RECIPES.into_iter().try_for_each(|recipe| {
        here.translate("rows.ll", "rows.o", &[recipe, "--sandbox"])?;
        here.run(SUBZERO, &["validate", "rows.o"]).map(drop)
    })
}
