//! Keeps the table of `docs/support.md` true: each row's example is translated or refused as the row says.

use libtest_mimic::Trial;

use crate::support::{
    Outcome, Ran, SUBZERO, TARGETS, Workspace, cases, ensure, ensure_contains, fixture, on_every_target,
};

pub fn tests() -> Vec<Trial> {
    on_every_target("support", cases![table])
}

fn table(work: &Workspace) -> Outcome {
    let page = std::fs::read_to_string(fixture("../../../docs/support.md"))?;
    let examples = std::fs::read_to_string(fixture("support_page.ll"))?;
    let examples: Vec<_> =
        examples.split("\n;; ").skip(1).filter_map(|example| example.split_once('\n')).collect();
    let cells = |line: &'_ str| line.split('|').map(|cell| cell.trim().to_owned()).collect::<Vec<_>>();
    let rows: Vec<_> =
        page.lines().map(cells).filter(|row| row.iter().any(|cell| cell == "yes" || cell == "no")).collect();
    ensure!(
        rows.iter().map(|row| row[1].as_str()).eq(examples.iter().map(|example| example.0)),
        "the rows are not the examples"
    );
    let column = 2 + TARGETS.iter().take_while(|target| target.name != work.target.name).count();
    let mut wrong = Vec::new();
    for (row, (title, module)) in rows.iter().zip(examples) {
        work.write("example.ll", module)?;
        let ran = Ran::of(work.command(SUBZERO).args([
            "example.ll",
            "--check-allocation",
            "--target",
            work.target.name,
        ]))?;
        let outcome = match row[column].as_str() {
            "yes" => ran.clean().map(drop),
            _ => ran.expect_code(1).and_then(|ran| ensure_contains(&ran.stderr, "unsupported: ")),
        };
        wrong.extend(
            outcome.err().map(|failure| format!("{title}: {}", failure.message().unwrap_or_default())),
        );
    }
    ensure!(wrong.is_empty(), "{}", wrong.join("\n"));
    Ok(())
}
