//! Code from `--sandbox` validates, and runs right in `host.c`. What cannot be confined is refused by name.

use libtest_mimic::Trial;

use crate::encodings;
use crate::support::{
    Directives, Outcome, RECIPES, Ran, SUBZERO, TARGETS, Target, Workspace, ensure_contains, fixture,
    on_host, test, test_needing,
};

const MACHINES: [&str; 3] = ["x86-64", "aarch64", "arm32"];

/// The programs that run by default.
const SAMPLE: [&str; 6] = [
    "sandbox/strays.c",
    "programs/control.c",
    "programs/frames.c",
    "programs/threads.c",
    "programs/guaranteed_tail_calls.ll",
    "programs/x86_loops_avx512.c",
];

/// The others that have no assembly, and that the C library does not call back in ways which the host lacks.
const REST: &str = "aarch64_lse2_atomics.c aarch64_neon.c active_lanes.ll alloca_alignment.c arm32_flags.c arm32_neon.c \
    bits.c constant_division.c constrained_floats.c double_word_atomics.c exceptions.cpp expansions.ll fixed_point.ll \
    float_environment.ll floats.c forwarded_variadics.ll indirect_jumps.ll integers.c library_jumps.ll loops.c \
    many_parts.ll odd_types.ll optimizer_traps.c promoted_slots.c protected_frames.c rare_atomics.ll reduced_loops.c \
    relative_table.ll set_bits.ll short_copies.c switch_search.c tail_call_exceptions.ll threaded_code.ll \
    vector_masks.c wide_lanes.ll x86_avx_atomics.c x86_long_double.c x86_loops_avx2.c x86_loops_sse2.c";

pub fn tests() -> Vec<Trial> {
    let mut tests = on_host("sandbox", crate::support::cases![what_cannot_be_confined_is_refused]);
    let rest = REST.split_whitespace().map(|name| (format!("programs/{name}"), true));
    for (path, is_ignored) in SAMPLE.map(|path| (path.to_owned(), false)).into_iter().chain(rest) {
        let (source, name) = (fixture(&path), path.rsplit('/').next().unwrap_or_default());
        let directives = Directives::read(source.as_ref());
        for target in directives.targets().filter(|target| MACHINES.contains(&target.name)) {
            let (source, own) = (source.clone(), directives.clone());
            let needs = directives.needs.iter().map(String::as_str);
            let name = format!("sandbox/{}/{name}", target.name);
            let trial = test_needing(needs, name, target, move |here| runs_confined(here, &source, &own));
            tests.push(if is_ignored { trial.with_ignored_flag(true) } else { trial });
        }
    }
    let others = TARGETS.iter().filter(|target| !MACHINES.contains(&target.name));
    tests.extend(others.map(|target| {
        test(format!("sandbox/{}/is_refused", target.name), target, |here| {
            refuses(here, target, "", &format!("the sandbox on {}", target.name))
        })
    }));
    tests
}

fn runs_confined(here: &Workspace, source: &str, directives: &Directives) -> Outcome {
    let input = if source.ends_with(".ll") { source } else { "input.bc" };
    if input != source {
        let flags: Vec<_> = ["-O2"].into_iter().chain(directives.clang.iter().map(String::as_str)).collect();
        here.clang(source, input, &flags)?;
    }
    // ARM32's region is at address 0.
    let is_arm32 = here.target.name == "arm32";
    let mode = if is_arm32 { "-marm" } else { "-fpie" };
    here.tool("gcc", &["-O1", mode, "-c", &fixture("sandbox/host.c"), "-o", "host.o"])?;
    let peers: Vec<_> =
        directives.with.iter().map(|name| fixture(&format!("programs/include/{name}"))).collect();
    let mut inputs = vec!["ours.o", "host.o", if is_arm32 { "-static" } else { "-static-pie" }];
    inputs.push("-Wl,--wrap=main,--wrap=pthread_create,--wrap=qsort,--wrap=__sbrk");
    inputs.extend(peers.iter().chain(&directives.link).map(String::as_str));
    for recipe in RECIPES {
        let own = directives.subzero.iter().map(String::as_str);
        let flags: Vec<_> = [recipe, "--sandbox"].into_iter().chain(own).collect();
        here.translate(input, "ours.o", &flags)?;
        here.translate_through_text(input, "theirs.o", &flags)?;
        here.run(SUBZERO, &["validate", "ours.o", "theirs.o"])?;
        here.link(&inputs, "program", source.ends_with(".cpp"))?;
        here.execute("program")?;
        if recipe == RECIPES[0] {
            encodings::compare(here, input, &flags)?;
        }
    }
    Ok(())
}

fn refuses(here: &Workspace, target: &Target, module: &str, reason: &str) -> Outcome {
    here.write("input.ll", module)?;
    let words = ["input.ll", "-sandbox", "--target", target.name, "-o", "output.o"];
    ensure_contains(&Ran::of(here.command(SUBZERO).args(words))?.expect_code(1)?.stderr, reason)
}

fn what_cannot_be_confined_is_refused(here: &Workspace) -> Outcome {
    let [x86, aarch64, arm32] =
        MACHINES.map(|name| TARGETS.iter().find(|target| target.name == name).expect("a target"));
    let function =
        |header: &str, body: &str| format!("define void @f(ptr %p) {header} {{\n{body}\nret void\n}}\n");
    let calling = |name: &str, ty: &str| {
        function("", &format!("call {ty} @{name}()")) + &format!("declare {ty} @{name}()")
    };
    let map = "call void (i64, i32, ...) @llvm.experimental.stackmap(i64 1, i32 0)";
    for (target, module, reason) in [
        (
            x86,
            function("", r#"call void asm sideeffect "syscall", ""()"#),
            "`f`: unsupported: inline assembly",
        ),
        (aarch64, function("", r#"call void asm sideeffect "", "{x27}"(ptr %p)"#), "inline assembly"),
        (arm32, r#"module asm "svc 0""#.into(), "module-level assembly"),
        (x86, function("prefix i32 1", ""), "prefix data"),
        (arm32, function("prologue i32 1", ""), "prologue data"),
        (x86, function(r#""target-features"="+retpoline""#, ""), "retpolines"),
        (aarch64, function(r#""sign-return-address"="all""#, ""), "branch protection"),
        (x86, function("", "store i8 0, ptr addrspace(257) null"), "an address space of a segment"),
        (x86, function("", "call coldcc void %p()"), "a calling convention that preserves `r11`"),
        (x86, function("", "call swiftcc void %p(ptr swiftasync %p)"), "the reserved register `r14`"),
        (x86, calling("llvm.x86.rdtsc", "i64"), "`llvm.x86.rdtsc`"),
        (
            aarch64,
            function("", map) + "declare void @llvm.experimental.stackmap(i64, i32, ...)",
            "a stack map",
        ),
        (x86, function("", "") + "@i = ifunc void (), ptr @f", "the ifunc `i`"),
        (aarch64, r#"@v = constant i32 1, section ".text""#.into(), "the variable `v` among the code"),
    ] {
        refuses(here, target, &module, reason)?;
    }
    Ok(())
}
