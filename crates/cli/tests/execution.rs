//! Every file in `programs` is a program that checks itself, and exits with 0 if all is well. It runs on each
//! target, in both recipes, from our object and from our text; then the two encodings are compared. Text takes most of
//! the time, so on other targets than the host a program with the default levels has it only at the last.

use std::path::Path;

use libtest_mimic::Trial;

use crate::encodings;
use crate::support::{
    Directives, Outcome, RAW_FLAGS, RECIPES, Target, Workspace, files_in, fixture, test_needing,
};

const DEFAULT_LEVELS: [&str; 2] = ["O0", "O2"];
/// The level at which clang leaves all to our optimizer. That is the same on all targets, so by default it runs on one.
const RAW: &str = "raw";

pub fn tests() -> Vec<Trial> {
    let mut tests = Vec::new();
    for file in files_in(fixture("programs"), &["c", "cpp", "ll"]) {
        let directives = Directives::read(&file);
        let name = file.file_name().unwrap_or_default().display();
        for target in directives.targets() {
            for level in levels(&file, &directives, target) {
                let suffix = level.as_ref().map(|level| format!("/{level}")).unwrap_or_default();
                let has_text = target.name == Target::host().name
                    || !directives.levels.is_empty()
                    || level.as_deref() != Some(DEFAULT_LEVELS[0]);
                let source = file.display().to_string();
                let program = Program { source, level, has_text, directives: directives.clone() };
                tests.push(test_needing(
                    directives.needs.iter().map(String::as_str),
                    format!("run/{}/{name}{suffix}", target.name),
                    target,
                    move |here| program.check(here),
                ));
            }
        }
    }
    tests
}

/// The levels at which clang compiles the file; `None` if it is IR already.
fn levels(file: &Path, directives: &Directives, target: &Target) -> Vec<Option<String>> {
    if file.extension().is_some_and(|extension| extension == "ll") {
        vec![None]
    } else if directives.levels.is_empty() {
        let raw = (target.name == Target::host().name).then_some(RAW);
        DEFAULT_LEVELS.into_iter().chain(raw).map(|level| Some(level.to_owned())).collect()
    } else {
        directives.levels.iter().cloned().map(Some).collect()
    }
}

struct Program {
    source: String,
    level: Option<String>,
    has_text: bool,
    directives: Directives,
}

impl Program {
    fn check(&self, here: &Workspace) -> Outcome {
        let is_raw = self.level.as_deref() == Some(RAW);
        let input = match &self.level {
            Some(level) => {
                let level = if is_raw { "-O2".to_owned() } else { format!("-{level}") };
                let mut flags = joined(&level, &self.directives.clang);
                flags.extend(RAW_FLAGS.into_iter().filter(|_| is_raw));
                here.clang(&self.source, "input.bc", &flags)?;
                "input.bc"
            }
            None => &self.source,
        };
        let mut link_inputs = self.directives.link.clone();
        for source in &self.directives.with {
            let object = format!("{source}.o");
            here.tool("gcc", &["-O1", "-c", &fixture(&format!("programs/include/{source}")), "-o", &object])?;
            link_inputs.push(object);
        }
        if !self.directives.peer.is_empty() {
            let flags = self.directives.clang.iter().chain(&self.directives.peer).map(String::as_str);
            here.clang_object(&self.source, "peer.o", &flags.collect::<Vec<_>>())?;
            link_inputs.push("peer.o".to_owned());
        }
        for recipe in RECIPES {
            let mut flags = joined(recipe, &self.directives.subzero);
            flags.extend(is_raw.then_some("--optimizer"));
            let run = |program: &str| {
                let is_cxx = self.source.ends_with(".cpp");
                here.link(&joined(&format!("{program}.o"), &link_inputs), program, is_cxx)?;
                here.execute(program)
            };
            here.translate(input, &format!("object{recipe}.o"), &flags)?;
            run(&format!("object{recipe}"))?;
            if self.has_text {
                here.translate_through_text(input, &format!("text{recipe}.o"), &flags)?;
                run(&format!("text{recipe}"))?;
                encodings::compare(here, input, &flags)?;
            }
        }
        Ok(())
    }
}

fn joined<'a>(first: &'a str, rest: &'a [String]) -> Vec<&'a str> {
    std::iter::once(first).chain(rest.iter().map(String::as_str)).collect()
}
