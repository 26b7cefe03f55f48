//! What is in the objects, as LLVM's tools read them.

use std::collections::BTreeSet;

use super::tools::Mac;
use crate::support::{
    CLANG, Outcome, Ran, SUBZERO, cases, ensure, ensure_contains, ensure_same, fixture, llvm,
};

type Case = (&'static str, fn(Mac) -> Outcome);

pub const CASES: &[Case] = cases![like_llc, debug_information, refusals, compiler_driver];

/// The symbols that reach the linked program, with their sections and attributes.
fn symbols(mac: Mac, object: &str) -> Outcome<BTreeSet<String>> {
    let table = mac.work.run(llvm("llvm-nm"), &["-m", object])?;
    // `llc` has a second section of zeros, for exported variables.
    let entries =
        table.lines().map(|line| line[17..].replace("__common", "__bss").replace(" [cold func]", ""));
    Ok(entries.filter(|entry| entry.contains(" _")).map(|entry| format!("symbol {entry}")).collect())
}

/// Each way in which code and data name such a symbol.
fn relocations(mac: Mac, object: &str) -> Outcome<BTreeSet<String>> {
    let (mut section, mut all) = ("", BTreeSet::new());
    let table = mac.work.run(llvm("llvm-objdump"), &["--macho", "-r", object])?;
    for line in table.lines() {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["Relocation", _, name, ..] => section = name,
            // On x86-64, `llc` also describes in DWARF what has a compact entry.
            _ if section.contains("__eh_frame") => {}
            [_, relative, size, _, kind, _, name] if name.starts_with('_') => {
                all.insert(format!("relocation {section} {kind} {name} {size} {relative}"));
            }
            _ => {}
        }
    }
    Ok(all)
}

/// How each function is unwound, apart from the registers that it happens to save.
fn unwinding(mac: Mac, object: &str) -> Outcome<BTreeSet<String>> {
    let table = mac.work.run(llvm("llvm-objdump"), &["--macho", "--unwind-info", object])?;
    let entry = |text: &str| {
        let field = |name| text.lines().find_map(|line| line.trim().strip_prefix(name)).unwrap_or_default();
        let name = |text: &str| text.split_whitespace().nth(1).unwrap_or_default().to_owned();
        let (function, routine) = (name(field("start:")), name(field("personality function:")));
        let (mode, has_table) = (&field("compact encoding:").trim()[..4], !field("LSDA:").is_empty());
        function.starts_with('_').then(|| format!("unwinding {function} {mode} {routine} {has_table}"))
    };
    Ok(table.split("Entry at offset").skip(1).filter_map(entry).collect())
}

/// The load commands that pass requests on to the linker.
fn requests(mac: Mac, object: &str) -> Outcome<BTreeSet<String>> {
    let commands = mac.work.run(llvm("llvm-objdump"), &["--macho", "--private-headers", object])?;
    ensure_contains(&commands, "SUBSECTIONS_VIA_SYMBOLS")?;
    let is_request = |text: &&str| text.contains("LC_BUILD_VERSION") || text.contains("LC_LINKER_OPTION");
    let words = |text: &str| text.split_whitespace().skip(1).collect::<Vec<_>>().join(" ");
    Ok(commands.split("Load command").filter(is_request).map(words).collect())
}

fn like_llc(mac: Mac) -> Outcome {
    let input = &fixture("macos/symbols.ll");
    mac.llc(input, "llc.o")?;
    mac.translate(input, "object.o", &[])?;
    mac.translate_through_text(input, "text.o", &[])?;
    let describe = |object| -> Outcome<String> {
        let mut lines = Vec::new();
        for part in [symbols, relocations, unwinding, requests] {
            let entries = part(mac, object)?;
            ensure!(entries.len() > 2, "{object} has only {entries:?}");
            lines.extend(entries);
        }
        Ok(lines.join("\n"))
    };
    let expected = describe("llc.o")?;
    ["object.o", "text.o"]
        .into_iter()
        .try_for_each(|object| ensure_same(["llc.o", object], &expected, &describe(object)?))
}

fn debug_information(mac: Mac) -> Outcome {
    let source = "_Thread_local int calls;\nint total = 4;\n__attribute__((noinline)) int add(int more) {\n\
                  calls++;\nreturn total += more;\n}\nint main(int count, char **words) {\nreturn add(count) != 5;\n}\n";
    mac.work.write("sum.c", source)?;
    for (version, is_text) in
        [("-gdwarf-4", false), ("-gdwarf-5", false), ("-gdwarf-4", true), ("-gdwarf-5", true)]
    {
        mac.clang("sum.c", "sum.bc", &["-O1", version])?;
        (if is_text { Mac::translate_through_text } else { Mac::translate })(mac, "sum.bc", "sum.o", &[])?;
        mac.link(&["sum.o"], "sum")?;
        mac.work.run(llvm("dsymutil"), &["sum"])?;
        for file in ["sum.o", "sum.dSYM"] {
            ensure_contains(
                &Ran::of(mac.work.command(llvm("llvm-dwarfdump")).args(["--verify", file]))?.stdout,
                "No errors",
            )?;
        }
        let table = mac.work.run(llvm("llvm-nm"), &["sum"])?;
        let address =
            |name: &str| table.lines().find(|line| line.ends_with(name)).map_or("", |line| &line[7..16]);
        let dump =
            |query: &str| mac.work.run(llvm("llvm-dwarfdump"), &[query, "--show-children", "sum.dSYM"]);
        let function = dump(&format!("--lookup=0x{}", address(" _add")))?;
        ["(\"add\")", "start line 3"].iter().try_for_each(|part| ensure_contains(&function, part))?;
        ensure_contains(&dump("--name=more")?, "DW_OP_reg")?;
        ensure_contains(&dump("--name=total")?, "DW_OP_addr")?;
        ensure_contains(
            &dump("--name=calls")?,
            &format!("0x{}, DW_OP_form_tls_address", address(" _calls")),
        )?;
    }
    Ok(())
}

fn refusals(mac: Mac) -> Outcome {
    let function = "define void @f() {\nret void\n}";
    for (module, flag, reason) in [
        ("$v = comdat any\n@v = global i8 0, comdat", "-O2", "a comdat on macOS, in `v`"),
        (
            "define ptr @r() {\nret ptr null\n}\n@f = ifunc void (), ptr @r",
            "-O2",
            "an ifunc on macOS, in `f`",
        ),
        ("@v = global i8 0, section \".mine\"", "-O2", "`.mine` is not `segment,section`"),
        (
            "@v = global i8 0, section \"a,b\"\n@w = global i8 0, section \"a,b,zerofill\"",
            "-O2",
            "another type",
        ),
        ("@v = global i8 1, section \"a,b,zerofill\"", "-O2", "`v` is not zero"),
        ("@v = global i8 0, align 65536", "-O2", "an alignment of more than 32768"),
        ("@v = global i8 0\n@w = global i32 ptrtoint (ptr @v to i32)", "-O2", "an address of 4 bytes"),
        (
            "@v = global i8 0\n@w = alias i8, getelementptr (i8, ptr @v, i32 1)",
            "-O2",
            "outside its definition",
        ),
        (
            "define ptr @f() {\n%p = call ptr @llvm.thread.pointer()\nret ptr %p\n}",
            "-O2",
            "`llvm.thread.pointer` on macOS",
        ),
        ("@\"a\\22b\" = global i8 0", "--filetype=asm", "in assembly text for macOS"),
        (function, "--relocation-model=static", "the static relocation model on macOS"),
        (function, "--code-model=large", "another code model"),
        (function, "--target=arm64e-apple-macos14", "the target `arm64e-apple-macos14`"),
        (function, "--target=arm64-apple-ios17", "the target `arm64-apple-ios17`"),
    ] {
        mac.work.write("module.ll", module)?;
        let arguments = ["module.ll", "-o", "out", "--target", &mac.triple(), flag];
        ensure_contains(&Ran::of(mac.work.command(SUBZERO).args(arguments))?.expect_code(1)?.stderr, reason)?;
    }
    Ok(())
}

fn compiler_driver(mac: Mac) -> Outcome {
    let source = "int printf(const char *, ...);\nint main(void) { printf(\"%d %.1f\\n\", 6 * 7, 0.5); }\n";
    mac.work.write("hello.c", source)?;
    let mut command = mac.work.command(env!("CARGO_BIN_EXE_subzero-cc"));
    command.env("SUBZERO_CLANG", CLANG).arg(format!("--target={}", mac.triple()));
    command.args([
        "-O2",
        "-g",
        "hello.c",
        "-o",
        "hello",
        "-fuse-ld=lld",
        "-nostdlib",
        "-Wl,-undefined,dynamic_lookup,-fixup_chains",
    ]);
    Ran::of(&mut command)?.clean()?;
    ensure_contains(&mac.work.run(llvm("llvm-dwarfdump"), &["hello.dSYM"])?, "Subzero")?;
    ensure_same(["expected", "hello"], "42 0.5\n", &mac.start("hello", 30)?.clean()?)
}
