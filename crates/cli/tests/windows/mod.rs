//! Code for Windows. The tests that run it need Wine and MinGW, so they are ignored unless `scripts/test-windows` asks.

mod objects;

use std::path::Path;

use libtest_mimic::Trial;

use crate::conventions;
use crate::support::{
    Directives, MINGW, MSVC, Outcome, RECIPES, Target, Workspace, ensure, files_in, fixture, llvm, test,
    test_needing,
};

/// The programs for all targets that need ELF, Linux's C library, its frames or its addresses.
#[rustfmt::skip]
const FOR_LINUX: &[&str] = &[
    "assembly_directives.cpp", "borrowed_pointers.c", "builtin_jumps.c", "float_environment.ll", "guaranteed_tail_calls.ll",
    "ifunc.c", "large_model.c", "large_model_static.c", "protected_frames.c", "stack_probes.ll", "tail_call_exceptions.ll",
    "trampolines.ll", "x86_assembly.c", "x86_builtin_jumps_protected.c", "x86_intel_syntax.ll", "x86_segments.c",
    // GNU ld warns that clang's names of types are shorter than libstdc++'s.
    "exceptions.cpp",
];

pub fn tests() -> Vec<Trial> {
    let mut tests = vec![test("windows/run/mingw/conventions".into(), &MINGW, agree_with_llc)];
    let own = files_in(fixture("windows/programs"), &["c", "cpp", "ll"]);
    let mut shared = files_in(fixture("programs"), &["c", "cpp", "ll"]);
    shared.retain(|file| {
        let is_for_linux = FOR_LINUX.iter().any(|name| file.ends_with(name));
        !is_for_linux && Directives::read(file).targets().any(|target| target.name == "x86-64")
    });
    for (system, target, files) in
        [("mingw", &MINGW, &own), ("msvc", &MSVC, &own), ("shared", &MINGW, &shared)]
    {
        for file in files {
            tests.extend(of_program(system, target, file));
        }
    }
    tests.into_iter().map(|test| test.with_ignored_flag(true)).chain(objects::tests()).collect()
}

fn of_program(system: &str, target: &'static Target, file: &Path) -> Vec<Trial> {
    let (directives, source) = (Directives::read(file), file.display().to_string());
    let levels: &[_] = if source.ends_with(".ll") { &["ir"] } else { &["O0", "O2"] };
    let is_wanted =
        |level: &&&str| directives.levels.is_empty() || directives.levels.iter().any(|own| own == *level);
    let of_level = |&level: &&'static str| {
        let name = format!("windows/run/{system}/{}/{level}", file.file_name().unwrap_or_default().display());
        let (own, source) = (directives.clone(), source.clone());
        test_needing(directives.needs.iter().map(String::as_str), name, target, move |work| {
            check_program(work, &source, level, &own)
        })
    };
    levels.iter().filter(is_wanted).map(of_level).collect()
}

fn words(list: &[String]) -> Vec<&str> {
    list.iter().map(String::as_str).collect()
}

fn is_msvc(work: &Workspace) -> bool {
    work.target.triple == MSVC.triple
}

/// Runs a program in both recipes: one from our object, and one from our text.
fn check_program(work: &Workspace, source: &str, level: &str, directives: &Directives) -> Outcome {
    let (level, mut inputs) = (format!("-{level}"), words(&directives.link));
    let clang = [&[&level[..], "-w"], &words(&directives.clang)[..]].concat();
    let input = if source.ends_with(".ll") {
        source
    } else {
        work.clang(source, "input.bc", &clang).map(|()| "input.bc")?
    };
    for other in &directives.with {
        work.tool("gcc", &["-O1", "-c", &fixture(&format!("programs/include/{other}")), "-o", "with.o"])?;
        inputs.push("with.o");
    }
    if !directives.peer.is_empty() {
        work.clang_object(source, "peer.o", &[clang, words(&directives.peer)].concat())?;
        inputs.push("peer.o");
    }
    for (recipe, output) in [("-O2", "ours.o"), ("-Om1", "ours.o"), ("-O2", "ours.s")] {
        work.translate(input, output, &[&[recipe], &words(&directives.subzero)[..]].concat())?;
        if output.ends_with(".s") {
            assemble(work, output, "ours.o")?;
        }
        link(work, &[&["ours.o"], &inputs[..]].concat(), source.ends_with(".cpp"))?;
        let ran = work.execute("program.exe");
        ran.map_err(|failure| format!("{recipe}, {output}: {}", failure.message().unwrap_or_default()))?;
    }
    Ok(())
}

fn assemble(work: &Workspace, text: &str, object: &str) -> Outcome {
    if !is_msvc(work) {
        return work.assemble(text, object);
    }
    work.run(llvm("llvm-mc"), &["-triple", MSVC.triple, "-filetype=obj", text, "-o", object]).map(drop)
}

/// Makes `program.exe`. Microsoft's own libraries are not free, so a few lines stand in for their startup code.
fn link(work: &Workspace, inputs: &[&str], is_cxx: bool) -> Outcome {
    if !is_msvc(work) {
        return work.link(&[inputs, &["-static", "-pthread", "-lssp"]].concat(), "program.exe", is_cxx);
    }
    let libraries = ["kernel32.lib", "ucrtbase.lib", "vcruntime140.lib"];
    for library in libraries {
        let exports = fixture(&format!("windows/msvc/{}", library.replace(".lib", ".def")));
        work.run(llvm("llvm-dlltool"), &["-m", "i386:x86-64", "-d", &exports, "-l", library])?;
    }
    work.clang_object(&fixture("windows/msvc/startup.c"), "startup.o", &["-O1", "-fms-extensions"])?;
    let flags = ["/out:program.exe", "/entry:start", "/subsystem:console", "/nodefaultlib", "startup.o"];
    work.run(llvm("lld-link"), &[inputs, &flags, &libraries].concat()).map(drop)
}

fn agree_with_llc(work: &Workspace) -> Outcome {
    // LLVM has no tail calls for Windows that need more stack.
    let mut names = conventions::listed("x86-64", true)?;
    names.retain(|name| !name.contains("tail") && !name.contains("thiscall"));
    let halves = conventions::generate("x86-64", &names)?;
    for (half, text) in ["callers", "callees"].into_iter().zip(halves) {
        let (input, output) = (format!("{half}.ll"), format!("{half}-llc.o"));
        // A vector goes by the address of a copy, which a jump would not keep.
        work.write(
            &input,
            text.replace("musttail", "tail")
                .replace("(i32, ptr, ...) @dprintf(i32 1,", "(ptr, ...) @printf(")
                .replace("@dprintf(i32, ", "@printf("),
        )?;
        work.run(llvm("llc"), &[&input, "-mtriple", MINGW.triple, "-filetype=obj", "-o", &output])?;
        RECIPES
            .iter()
            .try_for_each(|recipe| work.translate(&input, &format!("{half}{recipe}.o"), &[recipe]))?;
    }
    for [callers, callees] in RECIPES.into_iter().flat_map(|ours| [[ours, "-llc"], ["-llc", ours]]) {
        link(work, &[&format!("callers{callers}.o"), &format!("callees{callees}.o")], false)?;
        let wrong = work.execute("program.exe")?;
        ensure!(
            wrong.is_empty(),
            "with callers of {callers} and callees of {callees}, values are wrong in:\n{wrong}"
        );
    }
    Ok(())
}
