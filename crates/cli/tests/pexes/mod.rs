//! Pexes: their language, the runtime, `subzero link` and `subzero run`.

mod programs;
mod stream;
mod writer;

use libtest_mimic::Trial;
use subzero_codegen::jit::Jit;
use subzero_codegen::{ErrorKind, Options, Output, Recipe, translate};
use subzero_runtime::pexe::Pexe as Translated;
use writer::Type::{I32, I64, Void};
use writer::{Body, Field, Operator, Part, Pexe, Value};

use crate::support::{
    Outcome, RECIPES, Ran, SUBZERO, TARGETS, Workspace, cases, ensure, ensure_contains, ensure_lacks,
    ensure_same, on_every_target, on_host, with_every_runner,
};

pub fn tests() -> Vec<Trial> {
    let mut tests = on_every_target("pexe", cases![links_and_validates]);
    tests.extend(with_every_runner(cases![pexes_work]));
    tests.extend(on_host(
        "pexe",
        cases![
            abbreviations_change_nothing,
            run_passes_arguments_and_status,
            run_confines_by_default,
            a_block_profile_is_printed,
            runners_are_checked,
            browser_interfaces_get_a_message,
            commands_refuse_what_cannot_work,
            the_jit_refuses_pexes,
            invalid_pexes_are_refused,
            damaged_pexes_cause_no_panic,
        ],
    ));
    tests
}

/// It needs no runner.
fn links_and_validates(workspace: &Workspace) -> Outcome {
    let (pexe, target) = (programs::everything(true), workspace.target);
    for recipe in [Recipe::O2, Recipe::Om1] {
        let options = Options::new().target(target.name).recipe(recipe).check_allocation(true);
        let translated = Translated::translate(&pexe, &options, target.has_sandbox())?;
        match translated.validate() {
            Err(error) if !target.has_sandbox() => ensure_contains(&error.to_string(), "has no sandbox")?,
            result => ensure!(result.is_ok() && translated.image().imports.is_empty(), "{result:?}"),
        }
    }
    Ok(())
}

fn pexes_work(workspace: &Workspace) -> Outcome {
    workspace.write("all.pexe", programs::everything(true))?;
    let target = workspace.target;
    let modes = if target.has_sandbox() { &["--dir=.", "--no-sandbox"][..] } else { &["--no-sandbox"] };
    for (mode, recipe) in modes.iter().flat_map(|mode| RECIPES.map(|recipe| (mode, recipe))) {
        workspace.run(
            SUBZERO,
            &["link", "all.pexe", "--target", target.name, recipe, mode, "--check-allocation"],
        )?;
        ensure_same(["expected", recipe], "done\n", &workspace.execute("all")?)?;
        ensure_same(["expected", "file"], "contents", &workspace.read_text("folder/file")?)?;
        std::fs::remove_dir_all(workspace.path("folder"))?;

        for count in 1..=programs::DIVISIONS {
            let ran = Ran::of(workspace.command_for_target("all").args(vec!["x"; count]))?;
            ensure_contains(
                &ran.stderr,
                "./all: stopped: a trap (an abort, a division by zero or unreachable code) at __pexe_start+",
            )?;
        }
    }
    Ok(())
}

fn run_confines_by_default(workspace: &Workspace) -> Outcome {
    workspace.write("all.pexe", programs::everything(true))?;
    let ran = Ran::of(workspace.command(SUBZERO).args(["run", "all.pexe"]))?;
    ensure_contains(&ran.stdout, "wrong: mkdir")?;
    ensure!(!workspace.path("folder").exists(), "it has made a folder");
    std::fs::create_dir(workspace.path("inner"))?;
    for (flag, made) in [("--dir=inner::/", "inner/folder/file"), ("--no-sandbox", "folder/file")] {
        ensure_same(["expected", flag], "done\n", &workspace.run(SUBZERO, &["run", "all.pexe", flag])?)?;
        ensure_same(["expected", made], "contents", &workspace.read_text(made)?)?;
    }
    Ok(())
}

fn a_block_profile_is_printed(workspace: &Workspace) -> Outcome {
    workspace.write("echo.pexe", programs::echo())?;
    let ran = Ran::of(workspace.command(SUBZERO).args([
        "run",
        "echo.pexe",
        "--enable-block-profile",
        "--",
        "hello",
    ]))?;
    ensure_same(["expected", "printed"], "1\t__pexe_start\t0\n", &ran.expect_code(2)?.stderr)
}

fn runners_are_checked(workspace: &Workspace) -> Outcome {
    workspace.write("echo.pexe", programs::echo())?;
    workspace.run(SUBZERO, &["link", "echo.pexe"])?;
    ensure_contains(&workspace.run(SUBZERO, &["validate", "echo"])?, "echo: valid")?;
    let runner = format!("{SUBZERO}-runner");
    let refusals: [(&[&str], &str); 3] = [
        (&["--runner", "missing", "--target", "arm32"], "scripts/build-runner arm32 "),
        (&["--runner", &runner, "--target", "arm32"], "is no runner of this version for arm32"),
        (&["--runner", "echo"], "is no runner of this version"),
    ];
    for (flags, message) in refusals {
        let ran = Ran::of(workspace.command(SUBZERO).args(["link", "echo.pexe", "-o", "other"]).args(flags))?;
        ensure_contains(&ran.expect_code(1)?.stderr, message)?;
    }
    ensure_contains(&Ran::of(&mut workspace.command(runner))?.expect_code(1)?.stderr, "holds no program")?;
    let whole = workspace.read("echo")?;
    for (from_end, message) in
        [(12, "has format 254, and this version reads 1"), (20, "is damaged"), (14, "is damaged")]
    {
        let mut changed = whole.clone();
        changed[whole.len() - from_end] ^= 0xff;
        let error = subzero_runtime::executable::read(std::io::Cursor::new(changed)).err();
        ensure_contains(&error.ok_or("a changed executable was read")?.to_string(), message)?;
    }
    Ok(())
}

fn abbreviations_change_nothing(_: &Workspace) -> Outcome {
    let [plain, short] = [false, true].map(programs::everything);
    ensure!(short.len() < plain.len(), "no record is abbreviated");
    let object = |pexe: &[u8]| translate(pexe, &Options::new()).map(Output::into_bytes);
    ensure!(object(&plain)? == object(&short)?, "the objects differ");
    Ok(())
}

fn run_passes_arguments_and_status(workspace: &Workspace) -> Outcome {
    workspace.write("echo.pexe", programs::echo())?;
    let mut command = workspace.command("env");
    let ran = Ran::of(command.args([
        "PATH=/nowhere",
        "TMPDIR=/nowhere",
        SUBZERO,
        "run",
        "echo.pexe",
        "--",
        "-four",
        "b",
    ]))?;
    ensure_same(["expected", "printed"], "-four", &ran.expect_code(3)?.stdout)
}

fn browser_interfaces_get_a_message(workspace: &Workspace) -> Outcome {
    workspace.write("page.pexe", programs::for_a_browser())?;
    let ran = Ran::of(workspace.command(SUBZERO).args(["run", "page.pexe"]))?;
    ensure_contains(&ran.stderr, "page.pexe: this program asks for a web browser's interfaces")
}

fn commands_refuse_what_cannot_work(workspace: &Workspace) -> Outcome {
    workspace.write("echo", programs::echo())?;
    workspace.write("module.ll", "")?;
    workspace.write("disguised.pexe", "define i32 @main() {\n  ret i32 0\n}\n")?;
    let refusals: [(&[&str], &str); 9] = [
        (&["run", "disguised.pexe"], "disguised.pexe is no pexe"),
        (&["run", "module.ll", "--sandbox"], "sandbox"),
        (&["link", "module.ll"], "module.ll is no pexe"),
        (
            &["link", "echo", "-o", "out", "--target", "x86-32"],
            "x86-32 has no sandbox for pexes; if you trust the program, add --no-sandbox",
        ),
        (&["run", "echo", "--dir", "missing"], "cannot grant the folder missing"),
        (&["run", "module.ll", "--timeout", "1"], "LLVM IR runs unconfined"),
        (&["link", "echo"], "echo is the input"),
        (&["run", "echo", "--target", "mips32"], "only the host's code"),
        (&["run", "echo", "--perf-map"], "do not apply to a pexe"),
    ];
    for (arguments, message) in refusals {
        let ran = Ran::of(workspace.command(SUBZERO).args(arguments))?.expect_code(1)?;
        ensure_contains(&ran.stderr, message)?;
        ensure_lacks(&ran.stderr, "panicked")?;
    }
    Ok(())
}

#[expect(unsafe_code, reason = "adding code to a JIT may run it")]
fn the_jit_refuses_pexes(_: &Workspace) -> Outcome {
    // SAFETY: a pexe has no constructors.
    let result = unsafe { Jit::with_options(&Options::new())?.add_ir(&programs::echo()) };
    ensure_contains(&result.err().ok_or("the JIT took a pexe")?.to_string(), "a pexe")
}

/// A pexe whose `_start` ends in a return.
fn with_start(fill: impl FnOnce(&mut Pexe, &mut Body)) -> Vec<u8> {
    let (mut pexe, mut body) = (Pexe::default(), Body::default());
    fill(&mut pexe, &mut body);
    body.ret(None);
    pexe.function("_start", &[Void, I32], Some(body));
    pexe.to_bytes()
}

fn invalid_pexes_are_refused(_: &Workspace) -> Outcome {
    const WORD: Value = Value::Parameter(0);
    let mut old = programs::echo();
    old[12] = 1;
    let refusals = [
        ("version 1", old),
        ("header of the pexe", b"PEXE".to_vec()),
        ("does not define `_start`", Pexe::default().to_bytes()),
        ("`puts` has no body", with_start(|pexe, _| _ = pexe.function("puts", &[Void], None))),
        ("address space", with_start(|pexe, _| _ = pexe.variable([Part::Zeros(1 << 32)]))),
        (
            "expand to more than",
            with_start(|pexe, _| _ = pexe.variable([Part::Zeros(1 << 31), Part::Bytes(vec![1])])),
        ),
        (
            "names no function or variable",
            with_start(|pexe, _| _ = pexe.variable([Part::Address(Value::Variable(1), 0)])),
        ),
        (
            "an intrinsic has no address",
            with_start(|pexe, body| body.store(WORD, 0, pexe.function("llvm.trap", &[Void], None))),
        ),
        (
            "1 arguments instead of 0",
            with_start(|pexe, body| _ = body.call(Void, pexe.function("llvm.trap", &[Void], None), &[WORD])),
        ),
        (
            "lacks a constant",
            with_start(|pexe, body| {
                body.call(Void, pexe.function("llvm.nacl.atomic.fence", &[Void, I32], None), &[WORD]);
            }),
        ),
        (
            "expected a value of type i32, found i64",
            with_start(|_, body| {
                let wide = body.zero_extend(WORD, I64);
                body.load(I32, wide, 0);
            }),
        ),
        (
            "before its type is known",
            with_start(|_, body| _ = body.binary(Operator::Add, WORD, body.ahead(1))),
        ),
        ("never defined", with_start(|_, body| body.announce(body.ahead(1), I32))),
        ("out of range", with_start(|_, body| body.announce(body.ahead(1 << 30), I32))),
        ("block 9 is used", with_start(|_, body| body.jump(9))),
        ("instruction is malformed", with_start(|_, body| body.effect(99, &[Field::Number(0)]))),
    ];
    for (message, pexe) in refusals {
        let error = translate(&pexe, &Options::new()).err().ok_or(format!("no error like `{message}`"))?;
        ensure_contains(&error.to_string(), message)?;
    }
    Ok(())
}

fn damaged_pexes_cause_no_panic(_: &Workspace) -> Outcome {
    const ROUNDS: usize = 1000;
    let (whole, mut random) = (programs::everything(true), fastrand::Rng::with_seed(1));
    for len in (4..whole.len()).step_by(13) {
        ensure!(translate(&whole[..len], &Options::new()).is_err(), "the first {len} bytes were accepted");
    }
    for round in 0..ROUNDS {
        let (mut damaged, byte, bit) = (whole.clone(), random.usize(4..whole.len()), random.u8(0..8));
        damaged[byte] ^= 1 << bit;
        let recipe = if random.bool() { Recipe::O2 } else { Recipe::Om1 };
        let options = Options::new().target(TARGETS[round % TARGETS.len()].name).recipe(recipe);
        if let Err(error) = translate(&damaged, &options) {
            let is_refusal = matches!(error.kind(), ErrorKind::Invalid | ErrorKind::Unsupported);
            ensure!(is_refusal, "bit {bit} of byte {byte}: {error}");
        }
    }
    Ok(())
}
