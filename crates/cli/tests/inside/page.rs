//! The page of `--explain`, in headless Chromium. `probe.js` is added to a copy, and reports what the browser shows.

use libtest_mimic::Trial;

use crate::support::{
    Outcome, Ran, SUBZERO, TARGETS, Workspace, cases, ensure, ensure_contains, ensure_lacks, fixture,
    on_host, test,
};

/// They keep the browser off the network.
const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                     --disable-component-update --disable-sync --window-size=1400,900 --dump-dom";

pub fn tests() -> Vec<Trial> {
    let mut tests = on_host("inside/page", cases![names_stay_text, draws_a_tangled_graph]);
    let crowded = TARGETS.iter().find(|target| target.name == "x86-32").expect("it is listed");
    tests.push(test("inside/page/shows_a_function".into(), crowded, shows_a_function));
    tests
}

/// What the probe found on `page`. It has no complaint.
fn probe(here: &Workspace, page: &str) -> Outcome<String> {
    here.write(
        "probed.html",
        format!("{}<script>{}</script>", here.read_text(page)?, include_str!("probe.js")),
    )?;
    let mut chromium = here.command("chromium");
    chromium.args(FLAGS.split(' ')).arg(format!("--user-data-dir={}", here.path("profile").display()));
    // Chromium refuses to start its sandbox as root.
    if here.run("id", &["-u"])?.trim() == "0" {
        chromium.arg("--no-sandbox");
    }
    let document = Ran::of(chromium.arg(here.path("probed.html")))?.expect_code(0)?.stdout;
    let found = document.split_once("<xmp>").ok_or_else(|| format!("the probe did not run:\n{document}"))?.1;
    ensure_lacks(found, "complaint:")?;
    Ok(found.into())
}

fn shows_a_function(here: &Workspace) -> Outcome {
    here.clang(&fixture("inside/best.c"), "best.bc", &["-O1"])?;
    here.run(SUBZERO, &["best.bc", "--explain", "best"])?;
    ensure!(!here.path("best.o").exists(), "the page should take the place of the object");
    let found = probe(here, "best.html")?;
    let parts =
        ["heading: best\n", "registers: eax ", "= call @weigh", "call weigh", "on the edge", "loop depth 1"];
    parts.into_iter().try_for_each(|part| ensure_contains(&found, part))?;
    ["spill", "reload", "on-edge", "back"]
        .into_iter()
        .try_for_each(|kind| ensure_contains(&found, &format!("drawn: {kind}\n")))
}

fn names_stay_text(here: &Workspace) -> Outcome {
    here.run(
        SUBZERO,
        &[&fixture("inside/names.ll"), "--explain", "<b id=bold>&lt;'%1\"", "-o", "names.html"],
    )?;
    let found = probe(here, "names.html")?;
    let parts = [
        r#"heading: <b id=bold>&lt;\'%1\""#,
        r#"title: <b id=bold>&lt;\'%1\": Subzero"#,
        r#"@\"><script>document.title=\'broken\'</script><!-- &amp; \xff"#,
        r"</title></span><img src=x onerror=document.title=\'broken\'>",
        "nop /* <i id=italic> */; nop",
    ];
    parts.into_iter().try_for_each(|part| ensure_contains(&found, part))
}

/// Each block goes on to the next and to a random one, which makes long edges and irreducible loops.
fn draws_a_tangled_graph(here: &Workspace) -> Outcome {
    const BLOCKS: usize = 40;
    let mut random = fastrand::Rng::with_seed(1);
    let mut text = String::from("declare i1 @toss(i32)\ndefine void @tangle(i32 %a) {\n  br label %b0\n");
    for block in 0..BLOCKS {
        let (next, other) = (block + 1, random.usize(..BLOCKS));
        text += &format!("b{block}:\n  %c{block} = call i1 @toss(i32 %a)\n");
        text += &format!("  br i1 %c{block}, label %b{other}, label %b{next}\n");
    }
    here.write("tangle.ll", format!("{text}b{BLOCKS}:\n  ret void\n}}\n"))?;
    here.run(SUBZERO, &["tangle.ll", "-Om1", "--explain", "tangle"])?;
    ensure_contains(&probe(here, "tangle.html")?, &format!("blocks: {}\n", BLOCKS + 2))
}
