//! The shape of the code: `shapes/TARGET/NAME.ll` must translate to the instructions in `NAME.s` beside it.
//! All targets share `shapes/om1.ll`, and each has its own `om1.s`.

use std::path::Path;

use libtest_mimic::Trial;

use crate::support::{Directives, Outcome, TARGETS, Workspace, ensure_expected, files_in, fixture, test};

/// The directives that put bytes among the instructions.
const DATA_DIRECTIVES: [&str; 8] =
    [".byte", ".2byte", ".4byte", ".8byte", ".long", ".word", ".quad", ".inst"];

pub fn tests() -> Vec<Trial> {
    let mut tests = Vec::new();
    for target in &TARGETS {
        let unoptimized = Path::new(&fixture("shapes/om1.ll")).to_owned();
        let expectation = fixture(&format!("shapes/{}/om1.s", target.name));
        tests.push(test(format!("shape/{}/om1", target.name), target, move |here| {
            check(here, &unoptimized, Path::new(&expectation))
        }));
        for file in files_in(fixture(&format!("shapes/{}", target.name)), &["ll"]) {
            let name = format!("shape/{}/{}", target.name, file.file_stem().unwrap_or_default().display());
            tests.push(test(name, target, move |here| check(here, &file, &file.with_extension("s"))));
        }
    }
    tests
}

fn check(here: &Workspace, file: &Path, expectation: &Path) -> Outcome {
    let directives = Directives::read(file);
    let flags: Vec<_> = directives.subzero.iter().map(String::as_str).collect();
    here.translate(&file.to_string_lossy(), "actual.s", &flags)?;
    let actual = instructions(&here.read_text("actual.s")?);

    ensure_expected(expectation, &actual)
}

/// The labels and instructions of the functions. Labels are renumbered, so that a change in the size of one
/// instruction changes one line.
fn instructions(text: &str) -> String {
    let mut lines = Vec::new();
    let mut in_function = false;
    for line in text.lines() {
        match line.split_whitespace().next().unwrap_or_default() {
            ".type" => in_function = line.ends_with("function"),
            ".size" if in_function => {
                in_function = false;
                lines.push("");
            }
            word if word.starts_with('.') && !word.ends_with(':') && !DATA_DIRECTIVES.contains(&word) => {}
            "#" => {}
            _ if in_function => lines.push(line),
            _ => {}
        }
    }
    // Some labels serve only the unwind tables.
    let operands: Vec<&str> = (lines.iter().filter(|line| !line.ends_with(':')))
        .flat_map(|line| line.split(|letter: char| !letter.is_ascii_alphanumeric() && !"._".contains(letter)))
        .collect();
    lines.retain(|line| !line.starts_with(".LZ") || operands.contains(&line.trim_end_matches(':')));
    let mut labels = Vec::new();
    let joined = lines.join("\n");
    let mut pieces = joined.split(".LZ");
    let mut result = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let rest = piece.trim_start_matches(|letter: char| letter.is_ascii_alphanumeric() || letter == '_');
        let label = &piece[..piece.len() - rest.len()];
        let number = labels.iter().position(|&known| known == label).unwrap_or_else(|| {
            labels.push(label);
            labels.len() - 1
        });
        result += &format!(".L{number}{rest}");
    }
    result
}
