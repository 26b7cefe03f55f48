//! WASI commands under `subzero run` and `subzero link`.

use libtest_mimic::Trial;

use crate::confinement::{ensure_secret_is_intact, make_folders, perform};
use crate::support::{
    CLANG, Outcome, RECIPES, Ran, SUBZERO, Workspace, cases, ensure_contains, ensure_same, fixture, on_host,
    with_every_runner,
};

pub fn tests() -> Vec<Trial> {
    let mut tests = with_every_runner(cases![wasi_commands_work]);
    tests.extend(on_host("wasi", cases![run_takes_text, what_is_no_command_is_refused]));
    tests
}

fn wasi_commands_work(workspace: &Workspace) -> Outcome {
    let source = fixture("wasi/command.c");
    workspace.run(
        CLANG,
        &["--target=wasm32", "-O1", "-ffreestanding", "-nostdlib", "-c", &source, "-o", "program.o"],
    )?;
    workspace.run(crate::support::llvm("wasm-ld"), &["program.o", "-o", "program.wasm"])?;
    let link = |flags: &[&str]| {
        workspace
            .run(SUBZERO, &[&["link", "program.wasm", "--target", workspace.target.name], flags].concat())
    };
    for recipe in RECIPES {
        make_folders(workspace)?;
        link(&[recipe, "--dir=granted::/own", "--env=PASSED", "--env=SET=a", "--memory=8M"])?;
        for task in ["uses_files", "waits", "passes_bad_pointers", "leaves_folder", "takes_memory"] {
            ensure_same(["expected", task], "done\n", &perform(workspace, task)?.clean()?)?;
        }
        ensure_same(
            ["expected", "printed"],
            "PASSED=1 SET=a done\n",
            &perform(workspace, "prints_environment")?.clean()?,
        )?;
        perform(workspace, "exits")?.expect_code(7)?;
        let said = perform(workspace, "reads_outside")?.expect_code(134)?.stderr;
        ["./program: stopped: trap: out of bounds", "in reads_outside", "in _start"]
            .iter()
            .try_for_each(|part| ensure_contains(&said, part))?;
        ensure_secret_is_intact(workspace)?;
        std::fs::remove_dir_all(workspace.path("granted"))?;
    }
    link(&["--timeout=50ms"])?;
    ensure_contains(&perform(workspace, "spins")?.expect_code(124)?.stderr, "have run out")
}

fn run_takes_text(workspace: &Workspace) -> Outcome {
    let text = r#"(module
        (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
        (memory (export "memory") 1)
        (data (i32.const 0) "\08\00\00\00\03\00\00\00hi\n")
        (func $deep (call $deep))
        (func $main (export "_start")
            (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 16)))
            (call $deep)))"#;
    workspace.write("deep.wat", text)?;
    for recipe in RECIPES {
        let ran = Ran::of(workspace.command(SUBZERO).args(["run", "deep.wat", recipe]))?.expect_code(134)?;
        ensure_same(["expected", "printed"], "hi\n", &ran.stdout)?;
        ensure_contains(&ran.stderr, "deep.wat: stopped: trap: call stack exhausted\n  in deep")?;
    }
    Ok(())
}

fn what_is_no_command_is_refused(workspace: &Workspace) -> Outcome {
    let refusals = [
        ("(module)", "exports no function `_start`"),
        (r#"(module (import "env" "f" (func)) (func (export "_start")))"#, "imports `f` from `env`"),
        ("(module (func (i32.const 1)))", "type mismatch"),
    ];
    for (text, message) in refusals {
        workspace.write("module.wat", text)?;
        for command in ["run", "link"] {
            ensure_contains(
                &Ran::of(workspace.command(SUBZERO).args([command, "module.wat"]))?.expect_code(1)?.stderr,
                message,
            )?;
        }
    }
    Ok(())
}
