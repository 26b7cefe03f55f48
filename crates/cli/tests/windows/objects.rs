//! What LLVM's tools make of our COFF objects. Nothing here runs.

use std::fmt::Write;

use libtest_mimic::Trial;

use super::{assemble, link};
use crate::support::{
    Case, MINGW, MSVC, Outcome, Ran, SUBZERO, Workspace, cases, ensure_contains, ensure_lacks, ensure_same,
    fixture, llvm, test,
};

pub fn tests() -> Vec<Trial> {
    let cases: &[Case] = cases![
        unwind_data_is_the_assemblers,
        has_many_sections_and_relocations,
        gives_options_to_the_linker,
        probes_without_a_call_on_request,
        warns_of_code_view,
        refuses_by_name,
    ];
    cases.iter().map(|&(name, body)| test(format!("windows/object/{name}"), &MSVC, body)).collect()
}

fn read_object(work: &Workspace, flags: &[&str]) -> Outcome<String> {
    work.run(llvm("llvm-readobj"), flags)
}

fn unwind_data_is_the_assemblers(work: &Workspace) -> Outcome {
    work.clang(&fixture("windows/programs/frames.c"), "input.bc", &["-O2", "-w"])?;
    work.translate("input.bc", "direct.o", &[])?;
    work.translate("input.bc", "text.s", &[])?;
    assemble(work, "text.s", "text.o")?;
    let steps = |object| -> Outcome<String> {
        let text = read_object(work, &["--unwind", object])?;
        Ok(text
            .lines()
            .filter(|line| !line.contains("Address") && !line.contains("File"))
            .collect::<Vec<_>>()
            .join("\n"))
    };
    let ours = steps("direct.o")?;
    for step in ["PUSH_NONVOL", "ALLOC_SMALL", "ALLOC_LARGE", "SET_FPREG", "SAVE_XMM128 ", "SAVE_XMM128_FAR"]
    {
        ensure_contains(&ours, step)?;
    }
    ensure_same(["text", "object"], &steps("text.o")?, &ours)?;
    link(work, &["direct.o"], false)
}

fn has_many_sections_and_relocations(work: &Workspace) -> Outcome {
    const COUNT: usize = 66_000;
    let (mut module, mut table) = (String::new(), Vec::new());
    for number in 0..COUNT {
        writeln!(module, "@v{number} = global i32 {number}")?;
        table.push(format!("ptr @v{number}"));
    }
    writeln!(module, "@table = dllexport constant [{COUNT} x ptr] [{}]", table.join(","))?;
    work.write("module.ll", module)?;
    work.translate("module.ll", "module.o", &["--data-sections"])?;
    work.run(llvm("lld-link"), &["/dll", "/noentry", "module.o"])?;
    let relocations = read_object(work, &["--coff-basereloc", "module.dll"])?;
    ensure_same(["expected", "actual"], &COUNT.to_string(), &relocations.matches("DIR64").count().to_string())
}

fn gives_options_to_the_linker(work: &Workspace) -> Outcome {
    work.write(
        "module.ll",
        r#"@"a b" = dllexport global i32 1
        @kept = hidden global i32 2
        @shared = common global i32 0, align 16
        @llvm.used = appending global [1 x ptr] [ptr @kept], section "llvm.metadata"
        define dllexport float @f(float %x) { ret float %x }
        !llvm.linker.options = !{!0}
        !0 = !{!"/DEFAULTLIB:one.lib", !"/two"}"#,
    )?;
    for (target, options) in [
        (&MSVC, r#"/EXPORT:"a b",DATA /INCLUDE:kept /EXPORT:f"#),
        (&MINGW, r#"-export:"a b",data -exclude-symbols:kept -export:f -aligncomm:shared,4"#),
    ] {
        work.for_target(target).translate("module.ll", "module.o", &[])?;
        let found = read_object(work, &["--coff-directives", "--symbols", "module.o"])?;
        ensure_contains(&found, &format!("/DEFAULTLIB:one.lib /two {options}\n"))?;
        (if target.triple == MSVC.triple { ensure_contains } else { ensure_lacks })(&found, "_fltused")?;
    }
    Ok(())
}

fn probes_without_a_call_on_request(work: &Workspace) -> Outcome {
    for attribute in ["", r#""no-stack-arg-probe""#] {
        let body = "%slot = alloca [9000 x i8]\ncall void %g(ptr %slot)\nret void";
        work.write("module.ll", format!("define void @f(ptr %g) {attribute} {{\n{body} }}"))?;
        work.translate("module.ll", "module.s", &[])?;
        let check = if attribute.is_empty() { ensure_contains } else { ensure_lacks };
        check(&work.read_text("module.s")?, "__chkstk")?;
    }
    Ok(())
}

fn warns_of_code_view(work: &Workspace) -> Outcome {
    work.write("source.c", "int counter;\nint main(void) { return counter; }\n")?;
    work.clang("source.c", "input.bc", &["-g"])?;
    let ran = Ran::of(work.command(SUBZERO).args(["input.bc", "-o", "module.o"]))?.expect_code(0)?;
    ensure_contains(&ran.stderr, "asks for CodeView, and gets DWARF")?;
    link(work, &["module.o", "/debug:dwarf"], false)?;
    work.run(llvm("llvm-dwarfdump"), &["--verify", "program.exe"])?;
    ensure_contains(&work.run(llvm("llvm-dwarfdump"), &["--name=counter", "program.exe"])?, "DW_AT_location")
}

fn refuses_by_name(work: &Workspace) -> Outcome {
    let refuses = |module: &str, complaint: &str| {
        work.write("module.ll", module)?;
        let arguments = ["module.ll", "-o", "module.o", "--target", MSVC.triple];
        ensure_contains(&Ran::of(work.command(SUBZERO).args(arguments))?.expect_code(1)?.stderr, complaint)
    };
    for flag in
        ["cfguard", "eh-asynch", "ehcontguard", "import-call-optimization", "ms-kernel", "winx64-eh-unwindv2"]
    {
        let module = format!("!llvm.module.flags = !{{!0}}\n!0 = !{{i32 2, !\"{flag}\", i32 2}}");
        refuses(&module, &format!("the module flag `{flag}`"))?;
    }
    work.write("source.c", "void f(void (*g)(void)) { __try { g(); } __except (1) {} }")?;
    work.clang("source.c", "source.ll", &["-S", "-O1", "-Wno-unused-command-line-argument"])?;
    for (module, complaint) in [
        (&work.read_text("source.ll")?[..], "`__C_specific_handler`"),
        ("@f = ifunc void (), ptr @r\ndefine ptr @r() { ret ptr null }", "the ifunc `f`"),
        ("@v = global i8 1, align 16384", "an alignment of more than 8192 bytes"),
        (r#"@"a\22 /b" = dllexport global i8 1"#, "in the linker's option `/EXPORT`"),
        (
            "define tailcc void @f(ptr %g) {\nmusttail call tailcc void %g(i8 1, i8 2, i8 3, i8 4, i8 5, i8 6)\nret void }",
            "a tail call with more stack arguments",
        ),
    ] {
        refuses(module, complaint)?;
    }
    Ok(())
}
