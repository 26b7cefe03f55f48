//! `subzero run`, on the programs of [`execution`](crate::execution) and on its own cases.

use libtest_mimic::Trial;

use crate::support::{
    Directives, Outcome, RECIPES, Ran, SUBZERO, Target, Workspace, cases, ensure, ensure_contains,
    ensure_same, fixture, on_host, test,
};

const PROGRAMS: [&str; 9] = [
    "assembly_directives.cpp",
    "ifunc.c",
    "classes.cpp",
    "control.c",
    "exceptions.cpp",
    "floats.c",
    "globals.c",
    "protected_frames.c",
    "threads.c",
];

pub fn tests() -> Vec<Trial> {
    let mut tests = on_host(
        "memory",
        cases![
            passes_arguments_and_the_status,
            keeps_the_order_of_start_and_exit,
            loads_libraries,
            refuses_what_cannot_run
        ],
    );
    tests.extend(PROGRAMS.map(|name| {
        test(format!("memory/{name}"), Target::host(), move |here| {
            let source = fixture(&format!("programs/{name}"));
            let directives = Directives::read(source.as_ref());
            let flags: Vec<_> = directives.clang.iter().map(String::as_str).chain(["-O1"]).collect();
            here.clang(&source, "input.bc", &flags)?;
            RECIPES.iter().try_for_each(|recipe| here.run(SUBZERO, &["run", recipe, "input.bc"]).map(drop))
        })
    }));
    tests
}

fn compile(here: &Workspace, name: &str, source: &str) -> Outcome {
    here.write(name, source)?;
    here.clang(name, "input.bc", &["-O1"])
}

fn run(here: &Workspace, arguments: &[&str]) -> Outcome<Ran> {
    Ran::of(here.command(SUBZERO).arg("run").args(arguments))
}

fn passes_arguments_and_the_status(here: &Workspace) -> Outcome {
    let source = "#include <stdio.h>
        __asm__(\".globl _ZSt21ios_base_library_initv\");
        static char **seen;
        __attribute__((constructor)) static void see(int count, char **words) { seen = words + count; }
        int main(int count, char **words) { while (*words) puts(*words++); return words == seen ? count : 0; }";
    compile(here, "input.c", source)?;
    let ran = run(here, &["input.bc", "--", "-O2", "two words"])?.expect_code(3)?;
    ensure_same(["expected", "printed"], "input.bc\n-O2\ntwo words\n", &ran.stdout)
}

fn keeps_the_order_of_start_and_exit(here: &Workspace) -> Outcome {
    let source = r#"#include <cstdio>
        #include <cstdlib>
        #include <mutex>
        struct Noisy { const char *name; ~Noisy() { puts(name); } };
        Noisy global{"global"};
        thread_local Noisy local{"local"};
        thread_local const char *word = "unset";
        __attribute__((constructor(200))) static void second() { puts("second"); }
        __attribute__((constructor(101))) static void first() { puts("first"); }
        __attribute__((destructor)) static void last() { puts("last"); }
        int main() {
            static std::once_flag once;
            std::call_once(once, [] { word = local.name + 1; });
            atexit([] { puts(word); });
            exit(0);
        }"#;
    compile(here, "input.cpp", source)?;
    let printed = run(here, &["input.bc"])?.clean()?;
    ensure_same(["expected", "printed"], "first\nsecond\nlocal\nocal\nglobal\nlast\n", &printed)
}

fn loads_libraries(here: &Workspace) -> Outcome {
    here.write("library.c", "int seven = 7; __thread int five = 5; int twice(int n) { return 2 * n; }")?;
    here.tool("gcc", &["-shared", "-fPIC", "library.c", "-o", "library.so"])?;
    let source =
        "extern int seven, twice(int); extern __thread int five; int main() { return twice(seven) + five; }";
    compile(here, "input.c", source)?;
    run(here, &["--load", "./library.so", "input.bc"])?.expect_code(19)?;
    ensure_contains(&run(here, &["input.bc"])?.expect_code(1)?.stderr, "is used but defined nowhere")?;
    ensure_contains(&run(here, &["--load", "./absent.so", "input.bc"])?.expect_code(1)?.stderr, "absent.so")
}

fn refuses_what_cannot_run(here: &Workspace) -> Outcome {
    for (text, complaint) in [
        ("define i32 @other() {\n ret i32 0\n}", "`main`"),
        ("target triple = \"mipsel-linux-gnu\"", "cannot run on this host"),
        ("module asm \".nolist\"", "an unknown directive"),
        ("@huge = global [4000000000 x i8] zeroinitializer", "2 GiB"),
    ] {
        here.write("input.ll", text)?;
        let ran = run(here, &["input.ll"])?.expect_code(1)?;
        ensure!(ran.stderr.contains(complaint), "for `{text}`: {}", ran.stderr);
    }
    Ok(())
}
