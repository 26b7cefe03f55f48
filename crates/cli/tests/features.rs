//! Target features and processors: the tables are complete, and the code keeps to what they ask.

use libtest_mimic::Trial;
use subzero_codegen::{Error, ErrorKind, FileType, Options};

use crate::encodings;
use crate::support::{
    Directives, Outcome, RECIPES, Ran, TARGETS, Workspace, cases, ensure, ensure_contains, ensure_lacks,
    fixture, llvm, on_every_target, test,
};

/// A name, a target, clang's flags, programs that must run when built so, and words that their text then lacks.
type Restriction = (&'static str, &'static str, &'static str, &'static str, &'static [&'static str]);

#[rustfmt::skip]
const RESTRICTIONS: &[Restriction] = &[
    ("i686", "x86-32", "-mno-sse -mfpmath=387", "floats calls threads x86_long_double builtin_jumps protected_frames restricted", &["xmm"]),
    ("i586", "x86-32", "-march=i586 -mno-sse -mfpmath=387", "floats bits", &["xmm", "\tcmov", "fucomi"]),
    ("sse", "x86-32", "-mno-sse2 -mfpmath=387", "floats calls restricted", &["movsd", "movd ", "pxor", "cvt"]),
    ("sse", "x86-64", "-mno-sse2", "restricted", &["movsd", "movd ", "pxor", "cvt"]),
    ("no-sse", "x86-64", "-mno-sse", "restricted", &["xmm"]),
    ("general", "x86-64", "-mgeneral-regs-only", "short_copies restricted", &["xmm", "\tf"]),
    ("general", "x86-32", "-mgeneral-regs-only -mfpmath=387", "restricted", &["xmm", "\tf"]),
    ("no-x87", "x86-32", "-mno-80387", "restricted", &["\tf"]),
    ("no-implicit", "x86-32", "-mno-implicit-float", "short_copies", &["xmm"]),
    ("cleared", "x86-64", "-mno-sse -fzero-call-used-regs=all", "restricted", &["xmm"]),
    ("cleared", "aarch64", "-ffixed-x9 -fzero-call-used-regs=all", "restricted", &[" x9", " w9"]),
    ("r9", "arm32", "-ffixed-r9", "builtin_jumps integers restricted", &["r9"]),
    ("long-calls", "arm32", "-mlong-calls", "threads restricted", &["\tbl "]),
    ("vfp2", "arm32", "-mfpu=vfpv2", "floats", &["vfpv3"]),
    ("fixed", "aarch64", "-ffixed-x9 -ffixed-x20", "integers restricted", &[" x9", " w9", " x20", " w20"]),
    ("erratum", "aarch64", "-mfix-cortex-a53-835769", "integers", &["madd x", "msub x", "maddl"]),
];

/// A target, a processor, features, the type that a function returns, and a word of the error or else nothing.
#[rustfmt::skip]
const VERDICTS: &[(&str, &str, &str, &str, &str)] = &[
    ("x86-64", "x86-64", "+retpoline-external-thunk", "i32", ""),
    ("x86-64", "x86-64", "+seses,-lvi-cfi", "i32", ""),
    ("x86-64", "x86-64", "+tagged-globals", "i32", "`tagged-globals`"),
    ("x86-64", "x86-64", "+of-no-llvm", "i32", ""),
    ("x86-64", "x86-64", "-sse", "double", "without the feature `sse`"),
    ("x86-64", "x86-64", "+soft-float", "double", ""),
    ("x86-64", "x86-64", "+avx512f", "<8 x float>", ""),
    ("x86-64", "haswell", "-ssse3", "<8 x float>", ""),
    ("x86-64", "bdver2", "", "<8 x float>", ""),
    ("x86-64", "of-a-later-llvm", "+sse2", "i32", ""),
    ("x86-64", "of-a-later-llvm", "", "i32", "unknown processor `of-a-later-llvm`"),
    ("arm32", "cortex-a9", "+thumb-mode", "i32", ""),
    ("arm32", "cortex-m4", "", "i32", "`noarm`"),
    ("arm32", "generic", "+armv7-m", "i32", "`noarm`"),
    ("arm32", "arm1176jzf-s", "", "i32", "without the target feature `v7`"),
    ("arm32", "generic", "+v6,+vfp2", "i32", "without the target feature `v7`"),
    ("arm32", "generic", "+v6,+v7,+thumb2", "i32", ""),
    ("arm32", "generic", "-fpregs", "i32", ""),
    ("arm32", "generic", "-fpregs", "float", "without the feature `vfp2sp`"),
    ("arm32", "generic", "-fp64", "float", ""),
    ("arm32", "generic", "-fp64", "double", "without the feature `vfp2`"),
    ("arm32", "generic", "+execute-only", "i32", "`execute-only`"),
    ("arm32", "generic", "+no-movt", "i32", "`no-movt`"),
    ("arm32", "generic", "+harden-sls-retbr", "i32", "`harden-sls-retbr`"),
    ("mips32", "mips32", "", "i32", "without the target feature `mips32r2`"),
    ("mips32", "mips32r2", "+mips32r6", "i32", "`mips32r6`"),
    ("mips32", "mips32r2", "+nan2008", "i32", "`nan2008`"),
    ("mips32", "mips32r2", "+fp64,+xgot,-xgot", "i32", ""),
    ("aarch64", "generic", "+call-saved-x18", "i32", "`call-saved-x18`"),
    ("aarch64", "generic", "+tagged-globals", "i32", "`tagged-globals`"),
    ("aarch64", "generic", "+reserve-x1", "i64", ""),
    ("aarch64", "generic", "+reserve-x1", "i128", "reserved register `x1`"),
];

pub fn tests() -> Vec<Trial> {
    let mut tests = on_every_target("features", cases![names_of_llvm, unknown_names, verdicts]);
    let named = |name| TARGETS.iter().find(|target| target.name == name).expect("a known target");
    for &(name, target, flags, programs, absent) in RESTRICTIONS {
        tests.extend(programs.split(' ').map(|program| {
            let name = format!("features/{target}/{name}/{program}");
            test(name, named(target), move |here| restricted(here, flags, program, absent))
        }));
    }
    tests
        .extend(["arm32", "aarch64"].map(|target| {
            test(format!("features/{target}/thread_pointers"), named(target), thread_pointers)
        }));
    tests.push(test("features/arm32/attributes".into(), named("arm32"), arm_attributes));
    tests
}

fn text_of(module: &str, options: Options) -> Result<String, Error> {
    let output = subzero_codegen::translate(module.as_bytes(), &options.file_type(FileType::Assembly))?;
    Ok(String::from_utf8_lossy(&output.into_bytes()).into_owned())
}

fn names_of_llvm(here: &Workspace) -> Outcome {
    let help = Ran::of(here.command(llvm("llc")).args([
        "-mtriple",
        here.target.triple,
        "-mattr=help",
        "/dev/null",
        "-o",
        "empty.s",
    ]))?;
    let (processors, features) =
        help.stderr.split_once("Available features").ok_or("llc lists no features")?;
    for (list, is_processor) in [(processors, true), (features, false)] {
        let names: Vec<_> =
            list.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).collect();
        ensure!(names.len() > 20, "llc lists only {names:?}");
        for name in names {
            let options = Options::new().target(here.target.name);
            text_of("", if is_processor { options.cpu(name) } else { options.mattr([name]) })?;
        }
    }
    Ok(())
}

fn unknown_names(here: &Workspace) -> Outcome {
    let options = Options::new().target(here.target.name);
    for (options, message) in [
        (options.clone().cpu("z80"), "unknown processor `z80`"),
        (options.clone().mattr(["-z80"]), "unknown feature `z80`"),
    ] {
        let error = text_of("", options).err().ok_or("an unknown name was accepted")?;
        ensure!(error.kind() == ErrorKind::Options, "{error}");
        ensure_contains(&error.to_string(), message)?;
    }
    text_of("define void @f() { ret void }", options.cpu("native"))?;
    Ok(())
}

fn verdicts(here: &Workspace) -> Outcome {
    let target = if here.target.name == "x86-32" { "x86-64" } else { here.target.name };
    for &(_, processor, features, ty, word) in VERDICTS.iter().filter(|row| row.0 == target) {
        let module = format!(
            "define {ty} @f(ptr %p) \"target-cpu\"=\"{processor}\" \"target-features\"=\"{features}\" {{
               %v = load {ty}, ptr %p
               ret {ty} %v
             }}"
        );
        // Only x86-64 returns floats in xmm registers.
        let word = if target != here.target.name && features == "-sse" { "" } else { word };
        match text_of(&module, Options::new().target(here.target.name)) {
            Ok(_) => ensure!(word.is_empty(), "{processor} with {features} is not refused for {ty}"),
            Err(error) => ensure!(
                !word.is_empty() && error.function() == Some("f") && error.to_string().contains(word),
                "{processor} with {features}: {error}"
            ),
        }
    }
    Ok(())
}

fn restricted(here: &Workspace, flags: &str, program: &str, absent: &[&str]) -> Outcome {
    let source = fixture(&format!("programs/{program}.c"));
    let directives = Directives::read(source.as_ref());
    let flags: Vec<_> =
        flags.split(' ').chain(directives.clang.iter().map(String::as_str)).chain(["-O2"]).collect();
    let mut inputs = vec!["program.o"];
    if let Some(file) = directives.with.first() {
        here.tool("gcc", &["-O1", "-c", &fixture(&format!("programs/include/{file}")), "-o", "with.o"])?;
        inputs.push("with.o");
    }
    if !directives.peer.is_empty() {
        let own = directives.peer.iter().map(String::as_str);
        here.clang_object(&source, "peer.o", &flags.iter().copied().chain(own).collect::<Vec<_>>())?;
        inputs.push("peer.o");
    }
    here.clang(&source, "input.bc", &flags)?;
    for recipe in RECIPES {
        here.translate("input.bc", "program.s", &[recipe])?;
        let text = here.read_text("program.s")?;
        absent.iter().try_for_each(|word| {
            text.lines().filter(|line| !line.contains('"')).try_for_each(|line| ensure_lacks(line, word))
        })?;
        here.translate("input.bc", "program.o", &[recipe])?;
        here.link(&inputs, "program", false)?;
        here.execute("program")?;
        encodings::compare(here, "input.bc", &[recipe])?;
    }
    Ok(())
}

fn thread_pointers(here: &Workspace) -> Outcome {
    let registers: &[_] = if here.target.name == "arm32" {
        &[
            ("read-tp-tpidrurw", "cr0, {2}"),
            ("read-tp-tpidruro", "cr0, {3}"),
            ("read-tp-tpidrprw", "cr0, {4}"),
        ]
    } else {
        &[
            ("tpidr-el1", "tpidr_el1"),
            ("tpidr-el2", "tpidr_el2"),
            ("tpidr-el3", "tpidr_el3"),
            ("tpidrro-el0", "tpidrro_el0"),
        ]
    };
    here.write("input.ll", "@v = thread_local(localexec) global i32 0\ndefine ptr @f() { ret ptr @v }")?;
    for (feature, register) in registers {
        let flag = format!("--mattr={feature}");
        here.translate("input.ll", "output.o", &[&flag])?;
        ensure_contains(&here.tool("objdump", &["-d", "output.o"])?, register)?;
        encodings::compare(here, "input.ll", &[&flag])?;
    }
    Ok(())
}

fn arm_attributes(here: &Workspace) -> Outcome {
    here.write("input.c", "void f(void) {}")?;
    let sets: [(&[&str], &[&str]); 2] = [
        (&[], &["wchar_t: 4", "enum_size: int"]),
        (
            &["-fshort-wchar", "-fshort-enums", "-ffixed-r9"],
            &["wchar_t: 2", "enum_size: small", "R9_use: Unused"],
        ),
    ];
    for (flags, tags) in sets {
        here.clang("input.c", "input.bc", flags)?;
        here.translate("input.bc", "direct.o", &[])?;
        here.translate_through_text("input.bc", "text.o", &[])?;
        for object in ["direct.o", "text.o"] {
            let listed = here.tool("readelf", &["-A", object])?;
            tags.iter().try_for_each(|tag| ensure_contains(&listed, tag))?;
        }
    }
    Ok(())
}
