//! Every file in `requests` is a program with attributes or module flags. It runs in both recipes, from bitcode to an
//! object and from text to text, and its assembly text must show their effect.

use std::path::Path;

use libtest_mimic::Trial;

use crate::support::{Directives, Outcome, RECIPES, Workspace, ensure, files_in, fixture, llvm, test};

pub fn tests() -> Vec<Trial> {
    let mut tests = Vec::new();
    for file in files_in(fixture("requests"), &["c", "cpp", "ll"]) {
        for target in Directives::read(&file).targets() {
            let (name, file) = (file.file_name().unwrap_or_default().display(), file.clone());
            tests.push(test(format!("request/{}/{name}", target.name), target, move |work| {
                check(work, &file)
            }));
        }
    }
    tests
}

fn check(work: &Workspace, file: &Path) -> Outcome {
    let (directives, source) = (Directives::read(file), file.display().to_string());
    let words = |list: &'_ [String]| list.join(" ");
    let [clang, subzero, link] =
        [&directives.clang, &directives.subzero, &directives.link].map(|list| words(list));
    let with = |first: &'_ str, rest: &'_ str| format!("{first} {rest}");
    if source.ends_with(".ll") {
        std::fs::copy(file, work.path("input.ll"))?;
    } else {
        work.clang(&source, "input.ll", &split(&with("-O2 -S -Wno-unused-command-line-argument", &clang)))?;
    }
    work.run(llvm("llvm-as"), &["input.ll"])?;
    let ir = work.read_text("input.ll")?.replace(' ', "_");
    let body: Vec<_> = ir.lines().filter(|line| !line.starts_with(';')).collect();
    for name in &directives.honours {
        ensure!(body.iter().any(|line| line.contains(name)), "the example does not ask for `{name}`");
    }
    for recipe in RECIPES {
        let flags = with(recipe, &subzero);
        work.translate("input.bc", "direct.o", &split(&flags))?;
        work.translate_through_text("input.ll", "text.o", &split(&flags))?;
        check_text(work, &std::fs::read_to_string(file)?, &work.read_text("text.s")?)?;
        for object in ["direct.o", "text.o"] {
            work.link(&split(&with(object, &link)), "program", source.ends_with(".cpp"))?;
            match directives.dies.first() {
                Some(signal) => work.start("program")?.expect_signal(signal.parse()?)?,
                None => drop(work.execute("program")?),
            }
        }
    }
    Ok(())
}

fn split(words: &str) -> Vec<&str> {
    words.split_whitespace().collect()
}

/// Checks each line of `source` that has the form `FUNCTION has TARGETS: TEXT`, or `lacks`.
fn check_text(work: &Workspace, source: &str, assembly: &str) -> Outcome {
    let comments =
        source.lines().filter_map(|line| line.strip_prefix("//").or_else(|| line.strip_prefix(';')));
    for (head, wanted) in comments.filter_map(|comment| comment.split_once(": ")) {
        let [function, verb @ ("has" | "lacks"), ref targets @ ..] = split(head)[..] else { continue };
        if !targets.is_empty() && !targets.contains(&work.target.name) {
            continue;
        }
        let start = if function == "*" { Some(0) } else { assembly.find(&format!("\n{function}:")) };
        let rest = &assembly[start.ok_or_else(|| format!("there is no function `{function}`"))?..];
        let lines = rest.lines().take_while(|line| !line.starts_with(&format!("\t.size {function},")));
        let text = split(&lines.filter(|line| !line.starts_with("\t.cfi_d")).collect::<Vec<_>>().join(" "))
            .join(" ");
        ensure!(
            text.contains(wanted) == (verb == "has"),
            "expected that `{function}` {verb} `{wanted}`:\n{text}"
        );
    }
    Ok(())
}
