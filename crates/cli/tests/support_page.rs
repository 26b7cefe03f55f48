//! Keeps the tables of `docs/support.md` true: each row's example runs or is refused, as the row says.

use libtest_mimic::Trial;

use crate::support::{
    Directives, Outcome, Ran, SUBZERO, TARGETS, Workspace, cases, ensure, ensure_contains, files_in, fixture,
    llvm, on_every_target, on_host,
};

pub fn tests() -> Vec<Trial> {
    let mut tests = on_every_target("support", cases![table]);
    tests.extend(on_host(
        "support",
        cases![honoured_have_examples, harmless_change_nothing, refused_are_named],
    ));
    tests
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
        work.write(
            "example.ll",
            module.replace("WORD", if work.target.name.ends_with("64") { "64" } else { "32" }),
        )?;
        let ran = Ran::of(work.command(SUBZERO).args([
            "example.ll",
            "-o",
            "example.o",
            "--check-allocation",
            "--target",
            work.target.name,
        ]))?;
        let outcome = match row[column].as_str() {
            "yes" => ran.clean().and_then(|_| {
                let stack = module.contains("trampoline").then_some("-Wl,--no-warn-execstack");
                work.link(&Vec::from_iter(["example.o"].into_iter().chain(stack)), "example", true)?;
                work.execute("example").map(drop)
            }),
            "no" => ran.expect_code(1).and_then(|ran| ensure_contains(&ran.stderr, "unsupported: ")),
            _ => ran.clean().map(drop),
        };
        wrong.extend(
            outcome.err().map(|failure| format!("{title}: {}", failure.message().unwrap_or_default())),
        );
    }
    ensure!(wrong.is_empty(), "{}", wrong.join("\n"));
    Ok(())
}

/// The names with one treatment in the tables of requests, each with the title of its table. Those for Windows have
/// their tests in `windows`.
fn requests(treatment: &str) -> Outcome<Vec<(String, String)>> {
    let page = std::fs::read_to_string(fixture("../../../docs/support.md"))?;
    let (_, tables) = page.split_once("<!-- requests -->").ok_or("the page has no tables of requests")?;
    let (mut names, mut title) = (Vec::new(), "");
    for line in tables.lines().take_while(|&line| line != "<!-- end -->") {
        title = line.strip_prefix("### ").unwrap_or(title);
        if let [_, row, own, effect, ..] = line.split('|').collect::<Vec<_>>()[..]
            && !effect.starts_with(" On Windows")
            && own.trim() == treatment
        {
            let bare = |name: &str| name.trim_matches([' ', '`', '"', '!']).to_owned();
            names.extend(row.split(',').map(|name| (title.to_owned(), bare(name))));
        }
    }
    ensure!(!names.is_empty(), "nothing is {treatment}");
    Ok(names)
}

/// A module that makes one request, or none if `title` is empty.
fn module_asking(title: &str, name: &str) -> String {
    let [mut parameter, mut attribute, mut bundle, mut rest] = [const { String::new() }; 4];
    match title {
        "" => {}
        "Keywords of functions and calls" => attribute = name.into(),
        "Strings of functions, calls and variables" => attribute = format!("\"{name}\"=\"1\""),
        "Keywords of parameters and results" => parameter = name.into(),
        "Module flags" => rest = format!("!llvm.module.flags = !{{!0}}\n!0 = !{{i32 1, !\"{name}\", i32 1}}"),
        "Metadata" if name.starts_with("llvm.") => rest = format!("!{name} = !{{}}"),
        "Metadata" => attribute = format!("!{name} !{{}}"),
        "Operand bundles" => bundle = format!("[ \"{name}\"() ]"),
        _ => panic!("no module is known for the table `{title}`"),
    }
    format!(
        "define void @f(ptr {parameter} %p) {attribute} {{\n  call void %p() {bundle}\n  ret void\n}}\n{rest}\n"
    )
}

fn honoured_have_examples(_: &Workspace) -> Outcome {
    let examples = files_in(fixture("requests"), &["c", "cpp", "ll"]);
    let shown: Vec<_> = examples.iter().flat_map(|file| Directives::read(file).honours).collect();
    let mut missing = requests("honoured")?;
    missing.retain(|(_, name)| !shown.contains(&name.replace(' ', "_")));
    ensure!(missing.is_empty(), "these have no example in `requests`: {missing:?}");
    Ok(())
}

fn harmless_change_nothing(work: &Workspace) -> Outcome {
    let object = |title: &str, name: &str| {
        work.write("example.ll", module_asking(title, name))?;
        work.translate("example.ll", "example.o", &[])?;
        work.read("example.o")
    };
    let plain = object("", "")?;
    for (title, name) in requests("harmless")? {
        ensure!(object(&title, &name)? == plain, "`{name}` changes the object");
    }
    Ok(())
}

fn refused_are_named(work: &Workspace) -> Outcome {
    let unknown =
        [("Keywords of functions and calls", "novel"), ("Keywords of parameters and results", "novel")];
    let unknown = unknown.map(|(title, name)| (title.to_owned(), name.to_owned()));
    for (title, name) in requests("refused")?.into_iter().chain(unknown) {
        work.write("example.ll", module_asking(&title, &name))?;
        // LLVM's assembler wants arguments for some, which the example leaves out.
        let assembled = Ran::of(work.command(llvm("llvm-as")).args(["example.ll", "--disable-verify"]))?;
        for input in
            ["example.ll"].into_iter().chain(assembled.expect_code(0).is_ok().then_some("example.bc"))
        {
            let ran = Ran::of(work.command(SUBZERO).arg(input))?.expect_code(1)?;
            ensure_contains(&ran.stderr, "unsupported: ")?;
            ensure_contains(&ran.stderr, &format!("`{name}`"))?;
        }
    }
    Ok(())
}
