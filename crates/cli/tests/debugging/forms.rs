//! The forms and the size of debug information, what it must not change, and damage to it.

use libtest_mimic::Trial;

use super::{check_variables, gdb, source, verify};
use crate::support::{
    Case, Outcome, RECIPES, Ran, SUBZERO, Workspace, cases, ensure, ensure_contains, ensure_lacks,
    ensure_same, llvm, on_every_target, on_host,
};

const CC: &str = env!("CARGO_BIN_EXE_subzero-cc");
const PROGRAMS: [(&str, &str, &str); 3] =
    [("variables.c", "-O0", "-Om1"), ("classes.cpp", "-O0", "-Om1"), ("optimized.c", "-O2", "-O2")];

pub fn tests() -> Vec<Trial> {
    let native: &[Case] =
        cases![is_no_larger_than_llcs, is_split, is_compressed, follows_the_other_flags, damage_is_an_error];
    [on_every_target("debugging", cases![changes_no_instruction]), on_host("debugging", native)]
        .into_iter()
        .flatten()
        .collect()
}

fn changes_no_instruction(here: &Workspace) -> Outcome {
    for (file, level, _) in PROGRAMS {
        here.clang(&source(file), "input.bc", &["-g", level])?;
        for recipe in RECIPES {
            let code = |flags: &[&str]| {
                here.translate("input.bc", "input.o", flags)?;
                here.tool("objdump", &["--disassemble", "--reloc", "input.o"])
            };
            let described = code(&[recipe, "--optimizer=1"])?;
            verify(here, "input.o")?;
            ensure_same(
                ["with", "without"],
                &described,
                &code(&[recipe, "--optimizer=1", "--strip-debug"])?,
            )?;
            ensure_lacks(&here.tool("readelf", &["--sections", "input.o"])?, ".debug_")?;
        }
    }
    Ok(())
}

fn is_no_larger_than_llcs(here: &Workspace) -> Outcome {
    let size = |object: &str| -> Outcome<u64> {
        let table = here.run(llvm("llvm-size"), &["-A", object])?;
        let sizes = table
            .lines()
            .filter(|line| line.starts_with(".debug_"))
            .filter_map(|line| line.split_whitespace().nth(1));
        Ok(sizes.map(str::parse::<u64>).sum::<Result<_, _>>()?)
    };
    for (file, level, recipe) in PROGRAMS {
        for (form, input) in [("-c", "input.bc"), ("-S", "input.ll")] {
            here.run(crate::support::CLANG, &[&source(file), "-g", level, "-emit-llvm", form, "-o", input])?;
            here.translate(input, &format!("{input}.o"), &[recipe])?;
        }
        ensure!(here.read("input.bc.o")? == here.read("input.ll.o")?, "text and bitcode of {file} differ");
        here.run(
            llvm("llc"),
            &[level, "--filetype=obj", "--relocation-model=pic", "input.bc", "-o", "llc.o"],
        )?;
        let (ours, theirs) = (size("input.bc.o")?, size("llc.o")?);
        ensure!(0 < ours && 10 * ours <= 12 * theirs, "{file}: {ours} bytes against {theirs}");
    }
    Ok(())
}

fn sections(here: &Workspace, object: &str) -> Outcome<String> {
    here.tool("readelf", &["--section-details", "--wide", object])
}

fn is_split(here: &Workspace) -> Outcome {
    // `-Wa,-L` sends the module through the GNU assembler.
    for flags in [&["-gdwarf-4"][..], &["-gz"], &["-Wa,-L"]] {
        here.run(CC, &[&["-g", "-gsplit-dwarf", "-c", &source("variables.c")], flags].concat())?;
        ensure_contains(&sections(here, "variables.dwo")?, ".debug_info.dwo")?;
        verify(here, "variables.dwo")?;
        here.link(&["variables.o"], "program", false)?;
        ensure_lacks(&sections(here, "program")?, ".dwo")?;
        ensure_contains(
            &gdb(here, &["program"], &["break scale", "run", "print *first.next"])?,
            "value = 2, low = 5",
        )?;
        std::fs::remove_file(here.path("variables.dwo"))?;
    }
    for (flag, is_in_object) in [("-gsplit-dwarf=single", true), ("-gsplit-dwarf", false)] {
        here.run(CC, &["-O2", "-g", flag, "-c", &source("optimized.c")])?;
        let found = [sections(here, "optimized.o")?.contains(".dwo"), !here.path("optimized.dwo").exists()];
        ensure!(found == [is_in_object; 2], "{flag} has put the information elsewhere");
        here.link(&["optimized.o"], "program", false)?;
        // gdb 13 misreads the lists of locations in split information, also clang's.
        ensure_contains(&gdb(here, &["program"], &["break look", "run", "up 2", "print kept"])?, "= 15\n")?;
        let split = if is_in_object { "optimized.o" } else { "optimized.dwo" };
        ensure_contains(&here.run(llvm("llvm-dwarfdump"), &["--name=count", split])?, "DW_OP_entry_value")?;
    }
    Ok(())
}

fn is_compressed(here: &Workspace) -> Outcome {
    here.run(CC, &["-g", "-gz", "-c", &source("variables.c")])?;
    ensure_contains(&sections(here, "variables.o")?, "COMPRESSED")?;
    here.link(&["variables.o"], "program", false)?;
    check_variables(here, &["program"])
}

fn follows_the_other_flags(here: &Workspace) -> Outcome {
    let (file, map) = (source("optimized.c"), format!("-fdebug-prefix-map={}=/elsewhere/", source("")));
    here.run(CC, &["-O2", "-gline-tables-only", &map, &file, "-o", "program"])?;
    let dump = here.run(llvm("llvm-dwarfdump"), &["--debug-info", "--debug-line", "program"])?;
    ["/elsewhere/optimized.c", "DW_TAG_inlined_subroutine"]
        .iter()
        .try_for_each(|part| ensure_contains(&dump, part))?;
    [&*source(""), "DW_TAG_variable", "DW_AT_type"].iter().try_for_each(|part| ensure_lacks(&dump, part))?;

    here.write("macros.c", "#define SIZE 6\nint main(void) {\nreturn SIZE - 6;\n}\n")?;
    for version in ["-gdwarf-4", "-gdwarf-5"] {
        here.run(CC, &[version, "-fdebug-macro", "macros.c", "-o", "program"])?;
        ensure_contains(&gdb(here, &["program"], &["break main", "run", "print SIZE * 7"])?, "= 42\n")?;
    }
    Ok(())
}

fn damage_is_an_error(here: &Workspace) -> Outcome {
    const MODULE: &str = r#"
        define i32 @f(i32 %x) !dbg !4 {
            #dbg_value(i32 %x, !6, !DIExpression(), !8)
          ret i32 %x, !dbg !8
        }
        !llvm.dbg.cu = !{!0}
        !0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
        !1 = !DIFile(filename: "f.c", directory: "/")
        !2 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
        !3 = !DIDerivedType(tag: DW_TAG_typedef, name: "number", scope: !1, baseType: !2)
        !4 = distinct !DISubprogram(name: "f", file: !1, line: 1, spFlags: DISPFlagDefinition, unit: !0)
        !5 = distinct !DILexicalBlock(scope: !4, file: !1)
        !6 = !DILocalVariable(name: "x", scope: !5, type: !3)
        !8 = !DILocation(line: 2, scope: !5)
    "#;
    here.write("input.ll", MODULE)?;
    here.translate("input.ll", "input.o", &[])?;
    for (good, bad, complaint) in [
        ("(scope: !4,", "(scope: !5,", "a scope lies within itself"),
        ("scope: !1,", "scope: !3,", "a scope lies within itself"),
        ("line: 2, scope: !5", "line: 2, scope: !5, inlinedAt: !8", "a scope lies within itself"),
        ("line: 2, scope: !5", "line: 2, scope: !2", "is in no function"),
        ("type: !3)", "type: !8)", "a type or a scope is another kind of node"),
        ("type: !3)", "type: !9)", "`!9` is not defined"),
        ("name: \"x\"", "name: !2", "a name is no string"),
        ("%x, !6,", "%x, !2,", "a variable is another kind of node"),
        ("(i32 %x, !6", "(i32 %y, !6", "`%y` is not defined"),
        ("!DIExpression()", "!DIExpression(DW_OP_plus_uconst)", "lacks an argument"),
        ("!DIExpression()", "!DIExpression(DW_OP_LLVM_fragment, 0, 0)", "a fragment is empty"),
        ("DW_ATE_signed", "DW_ATE_sined", "found `DW_ATE_sined`"),
        ("!dbg !4", "!dbg !2", "is no subprogram"),
    ] {
        here.write("input.ll", MODULE.replace(good, bad))?;
        ensure_contains(&Ran::of(here.command(SUBZERO).arg("input.ll"))?.expect_code(1)?.stderr, complaint)?;
        here.translate("input.ll", "input.o", &["--strip-debug"])?;
    }
    Ok(())
}
