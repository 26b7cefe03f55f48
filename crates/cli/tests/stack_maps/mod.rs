//! Runtimes that trust the stack maps: a collector that moves what they name, and one that patches code and reads them.

use libtest_mimic::Trial;

use crate::support::{
    Outcome, Ran, SUBZERO, TARGETS, Workspace, cases, ensure, ensure_contains, fixture, llvm, on_host, test,
};

pub fn tests() -> Vec<Trial> {
    let mut tests = on_host("stack_maps", cases![faults_are_named]);
    let all: &[crate::support::Case] =
        cases![collector_moves_all_pointers, patched_code_finds_all_values, readobj_reads_them];
    for target in TARGETS.iter().filter(|target| ["x86-64", "aarch64"].contains(&target.name)) {
        tests.extend(
            all.iter().map(|&(name, body)| test(format!("stack_maps/{}/{name}", target.name), target, body)),
        );
    }
    tests
}

/// Runs `module.ll` with a runtime: in each recipe, from text to an object, and from bitcode by way of assembly.
fn run_with(work: &Workspace, runtime: &str) -> Outcome {
    work.tool("g++", &["-O1", "-c", &fixture(&format!("stack_maps/{runtime}")), "-o", "runtime.o"])?;
    work.run(llvm("llvm-as"), &["module.ll"])?;
    for (recipe, optimizer) in [("-O2", "--optimizer=0"), ("-O2", "--optimizer=1"), ("-Om1", "--optimizer=0")]
    {
        let [direct, assembled] = ["object", "text"].map(|way| format!("{way}{recipe}{optimizer}"));
        work.translate("module.ll", &format!("{direct}.o"), &[recipe, optimizer])?;
        work.translate_through_text("module.bc", &format!("{assembled}.o"), &[recipe, optimizer])?;
        for program in [direct, assembled] {
            work.link(&[&format!("{program}.o"), "runtime.o"], &program, true)?;
            work.execute(&program)?;
        }
    }
    Ok(())
}

fn collector_moves_all_pointers(work: &Workspace) -> Outcome {
    let (source, triple) = (fixture("stack_maps/mutator.ll"), format!("-mtriple={}", work.target.triple));
    // The second pipeline drops unused relocations, and sinks others away from their statepoints.
    for passes in
        ["rewrite-statepoints-for-gc", "rewrite-statepoints-for-gc,instcombine<no-verify-fixpoint>,sink"]
    {
        work.run(llvm("opt"), &[&source, &triple, "-S", "-passes", passes, "-o", "module.ll"])?;
        run_with(work, "collector.cpp")?;
    }
    Ok(())
}

fn patched_code_finds_all_values(work: &Workspace) -> Outcome {
    /// More than there are registers.
    const COUNT: usize = 40;
    let types = ["i64", "double", "i32", "i64", "float", "i8", "ptr", "<2 x i64>"];
    let (mut loads, mut values, mut checks) = (String::new(), Vec::new(), String::new());
    for (index, ty) in types.iter().cycle().take(COUNT).enumerate() {
        let cell = |array| format!("ptr getelementptr ([16 x i8], ptr @{array}, i64 {index})");
        loads += &format!("%v{index} = load volatile {ty}, {}\n", cell("values"));
        checks += &format!("store volatile {ty} %v{index}, {}\n", cell("survivors"));
        values.push(format!("{ty} %v{index}"));
    }
    let text = std::fs::read_to_string(fixture("stack_maps/patched.ll"))?;
    work.write(
        "module.ll",
        text.replace("; LOADS", &loads).replace("VALUES", &values.join(", ")).replace("; STORES", &checks),
    )?;
    run_with(work, "patcher.cpp")
}

fn readobj_reads_them(work: &Workspace) -> Outcome {
    work.write(
        "module.ll",
        "declare void @llvm.experimental.stackmap(i64, i32, ...)
        declare void @g()
        define void @f(i64 %a) {
          %cell = alloca i64
          call void (i64, i32, ...) @llvm.experimental.stackmap(i64 7, i32 0, i64 %a, i32 -2, i64 5000000000, ptr %cell)
          call void @g() [\"deopt\"(i64 %a)]
          ret void
        }",
    )?;
    work.translate("module.ll", "module.o", &[])?;
    let listing = work.run(llvm("llvm-readobj"), &["--stackmap", "module.o"])?;
    let [frame, stack] = if work.target.name == "x86-64" { [6, 7] } else { [29, 31] };
    let lines = [
        "LLVM StackMap Version: 3",
        "callsite record count: 2",
        "Record ID: 7,",
        "#1: Register R#",
        "#2: Constant 4294967294, size: 8",
        "#3: ConstantIndex #0 (5000000000), size: 8",
        &format!("#4: Direct R#{frame} + -"),
        "Record ID: 2882400015,",
        "#3: Constant 1, size: 8",
        &format!("#4: Indirect [R#{stack} + "),
    ];
    lines.iter().try_for_each(|line| ensure_contains(&listing, line))
}

fn faults_are_named(work: &Workspace) -> Outcome {
    let declarations = "declare void @llvm.experimental.patchpoint.void(i64, i32, ptr, i32, ...)
        declare token @llvm.experimental.gc.statepoint.p0(i64, i32, ptr, i32, i32, ...)
        declare ptr @llvm.experimental.gc.relocate.p0(token, i32, i32)";
    let patch = |operands| {
        format!("call void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 1, {operands})")
    };
    let statepoint = "%t = call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 1, i32 0, \
        ptr elementtype(void ()) %p, i32 0, i32 0, i32 0, i32 0) [\"gc-live\"(ptr %p)]\n";
    let relocate =
        |index| format!("call ptr @llvm.experimental.gc.relocate.p0(token %t, i32 0, i32 {index})\n");
    for (target, body, words) in [
        ("x86-32", statepoint.to_owned(), "32-bit target"),
        ("x86-64", patch("i32 5, ptr inttoptr (i64 4096 to ptr), i32 0"), "needs 13 bytes"),
        ("aarch64", patch("i32 18, ptr null, i32 0"), "no whole instructions"),
        ("x86-64", patch("i32 5000, ptr null, i32 0"), "more than 4096 bytes"),
        ("x86-64", patch("i32 16, ptr null, i32 2, i64 1"), "wrong operands"),
        ("x86-64", statepoint.replace("elementtype(void ())", ""), "wrong operands"),
        ("x86-64", statepoint.to_owned() + &relocate(1), "names no pointer"),
        ("x86-64", relocate(0) + statepoint, "dominate"),
    ] {
        work.write("module.ll", format!("{declarations}\ndefine void @f(ptr %p) {{\n{body}\nret void\n}}"))?;
        let ran = Ran::of(work.command(SUBZERO).args(["module.ll", "-o", "module.o", "--target", target]))?;
        let errors = ran.expect_code(1)?.stderr;
        ensure!(
            errors.contains(words) && errors.contains("`f`"),
            "expected `{words}` for `{body}` in:\n{errors}"
        );
    }
    Ok(())
}
