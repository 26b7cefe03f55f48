//! The `subzero` command: its flags, its files and its errors.

use std::fmt::Write;
use std::fs;
use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};

use libtest_mimic::Trial;

use crate::support::{
    CLANG, Outcome, Ran, SUBZERO, Workspace, cases, ensure, ensure_contains, ensure_lacks, ensure_same,
    on_host,
};

const MAIN: &str = "define i32 @main() {\n  ret i32 0\n}\n";
const MISTYPED: &str = "define i32 @wrong(i64 %a) {\n  %sum = add i32 %a, 1\n  ret i32 %sum\n}\n";
/// Only the GNU assembler knows this directive.
const ASSEMBLY: &str = "module asm \".nolist\"\n";
const ELF_MAGIC: &[u8] = b"\x7fELF";

pub fn tests() -> Vec<Trial> {
    on_host(
        "command",
        cases![
            writes_beside_the_input,
            reads_and_writes_standard_streams,
            takes_the_target_from_the_module,
            prints_timing,
            validate_judges_each_file,
            threads_do_not_change_the_output,
            threads_do_not_change_inlining,
            an_error_is_located_after_inlining,
            the_first_faulty_function_is_reported,
            an_error_shows_its_line_and_keeps_the_old_output,
            an_error_shows_a_line_that_is_not_utf8,
            damaged_bitcode_is_refused,
            a_huge_variable_is_refused,
            floats_need_their_registers,
            wrong_flags_are_refused,
            missing_files_are_named,
            never_overwrites_the_input,
            writes_to_devices,
            writes_through_links,
            a_failed_write_keeps_the_old_output,
            a_closed_pipe_ends_quietly,
            new_files_follow_the_umask,
            a_missing_assembler_is_named,
            a_failed_write_to_standard_output_is_an_error,
            a_missing_temporary_folder_is_named,
            a_signal_leaves_no_temporary_file,
            the_assembler_is_heard,
            warnings_come_in_the_order_of_the_input,
        ],
    )
}

/// The message of a run that must fail with status 1.
fn refusal(here: &Workspace, arguments: &[&str]) -> Outcome<String> {
    Ok(Ran::of(here.command(SUBZERO).args(arguments))?.expect_code(1)?.stderr)
}

/// Runs a shell command in which `$0` is `subzero`.
fn shell(here: &Workspace, script: &str) -> Outcome<Ran> {
    Ran::of(here.command("bash").args(["-o", "pipefail", "-c", script, SUBZERO]))
}

/// A module large enough for several threads, in which the functions `faulty` use a value before it is made.
fn many_functions(faulty: &[usize]) -> String {
    let mut text = String::from("declare void @use(double)\n");
    for index in 0..1500 {
        let operand = if faulty.contains(&index) { "%late" } else { "%a" };
        let _ = writeln!(
            text,
            "define i32 @f{index}(i32 %a) {{\n  %early = mul i32 {operand}, {index}\n  %late = xor i32 %early, %a\n  \
             call void @use(double {}.5)\n  ret i32 %late\n}}",
            index % 37
        );
    }
    text
}

fn writes_beside_the_input(here: &Workspace) -> Outcome {
    here.write("main.ll", MAIN)?;
    here.run(SUBZERO, &["main.ll"])?;
    here.link(&["main.o"], "main", false)?;
    here.execute("main")?;
    here.run(SUBZERO, &["main.ll", "-Om1", "--filetype", "asm"])?;
    ensure_contains(&here.read_text("main.s")?, "main:")
}

fn reads_and_writes_standard_streams(here: &Workspace) -> Outcome {
    here.write("main.ll", MAIN)?;
    shell(here, "$0 - < main.ll > piped.o && $0 - -o named.o < main.ll")?.clean()?;
    ensure!(here.read("piped.o")?.starts_with(ELF_MAGIC), "no object on standard output");
    ensure!(here.read("piped.o")? == here.read("named.o")?, "the two objects differ");
    for name in ["-", "/dev/stdout"] {
        ensure_contains(&here.run(SUBZERO, &["main.ll", "--filetype=asm", "-o", name])?, "main:")?;
    }
    Ok(())
}

fn takes_the_target_from_the_module(here: &Workspace) -> Outcome {
    here.write("data.ll", "target triple = \"mipsel-unknown-linux-gnu\"\n@x = global i32 1\n")?;
    here.run(SUBZERO, &["data.ll"])?;
    ensure_contains(&here.tool("readelf", &["-h", "data.o"])?, "MIPS")
}

fn prints_timing(here: &Workspace) -> Outcome {
    here.write("main.ll", MAIN)?;
    let table = shell(here, "$0 main.ll --timing")?.expect_code(0)?.stderr;
    ["read bodies", "select", "allocate", "write file", "elapsed"]
        .iter()
        .try_for_each(|stage| ensure_contains(&table, stage))
}

fn validate_judges_each_file(here: &Workspace) -> Outcome {
    here.write("load.ll", "define i32 @load(ptr %p) {\n  %v = load i32, ptr %p\n  ret i32 %v\n}\n")?;
    for target in ["x86-64", "aarch64", "arm32"] {
        let script = format!(
            "$0 load.ll --target {target} --sandbox -o good.o && $0 load.ll --target {target} -o bad.o && \
             $0 validate bad.o load.ll good.o --timing"
        );
        let ran = shell(here, &script)?.expect_code(1)?;
        ensure_contains(
            &ran.stderr,
            "bad.o: in section `.text`, function `load`, offset 0x0 breaks the rule",
        )?;
        ensure_contains(&ran.stderr, "load.ll: it is not an ELF file")?;
        ["good.o: valid", "not linked yet", "MB/s"]
            .iter()
            .try_for_each(|part| ensure_contains(&ran.stdout, part))?;
    }
    Ok(())
}

fn threads_do_not_change_the_output(here: &Workspace) -> Outcome {
    here.write("many.ll", many_functions(&[]))?;
    for output in ["many.o", "many.s"] {
        here.translate("many.ll", output, &["--threads", "0"])?;
        let expected = here.read(output)?;
        for threads in ["1", "2", "8"] {
            here.translate("many.ll", output, &["--threads", threads])?;
            ensure!(here.read(output)? == expected, "{output} differs with {threads} threads");
        }
    }
    Ok(())
}

fn threads_do_not_change_inlining(here: &Workspace) -> Outcome {
    const COUNT: usize = 1500;
    // Calls that go all over the module, and form cycles.
    let function = |n: usize| {
        let (linkage, [first, second]) =
            (["internal", ""][usize::from(n.is_multiple_of(7))], [n / 2, n * 37 % COUNT]);
        format!(
            "define {linkage} i32 @f{n}(i32 %x) {{\n%a = call i32 @f{first}(i32 %x)\n\
             %b = call i32 @f{second}(i32 %a)\n%r = mul i32 %b, {n}\nret i32 %r\n}}\n"
        )
    };
    here.write("calls.ll", (0..COUNT).map(function).collect::<String>())?;
    let object =
        |flags: &[&str]| here.translate("calls.ll", "calls.o", flags).and_then(|()| here.read("calls.o"));
    let expected = object(&["--optimizer", "--threads", "0"])?;
    ensure!(object(&["--optimizer", "--threads", "8"])? == expected, "the object differs with threads");
    ensure!(object(&["--optimizer=0"])? != expected, "nothing was inlined");
    Ok(())
}

fn an_error_is_located_after_inlining(here: &Workspace) -> Outcome {
    let module = "define internal i32 @one() {\nret i32 1\n}\ndefine i32 @bad() {\n%a = call i32 @one()\n\
                  %r = call i32 @llvm.unheard.of(i32 %a)\nret i32 %r\n}\ndeclare i32 @llvm.unheard.of(i32)\n";
    here.write("bad.ll", module)?;
    let message = refusal(here, &["bad.ll"])?;
    ["`bad`", "bad.ll:6:"].iter().try_for_each(|part| ensure_contains(&message, part))
}

fn the_first_faulty_function_is_reported(here: &Workspace) -> Outcome {
    here.write("many.ll", many_functions(&[703, 704, 720, 1499]))?;
    for threads in ["0", "8"] {
        ensure_contains(&refusal(here, &["many.ll", "--threads", threads])?, "`f703`")?;
    }
    Ok(())
}

fn an_error_shows_its_line_and_keeps_the_old_output(here: &Workspace) -> Outcome {
    here.write("bad.ll", MISTYPED)?;
    here.write("bad.o", "old")?;
    let message = refusal(here, &["bad.ll"])?;
    ["`wrong`", "bad.ll:2:", "%sum = add i32 %a, 1", "^"]
        .iter()
        .try_for_each(|part| ensure_contains(&message, part))?;
    ensure!(here.read("bad.o")? == b"old", "the old output changed");
    Ok(())
}

fn an_error_shows_a_line_that_is_not_utf8(here: &Workspace) -> Outcome {
    here.write("bad.ll", b"; \xff\xfe\r\n@\"\xe9\xe9\" = global nonsense 0 ; \xe9\r\n")?;
    let message = refusal(here, &["bad.ll"])?;
    ensure_contains(&message, "bad.ll:2:")?;
    ensure_contains(&message, "global nonsense")
}

fn damaged_bitcode_is_refused(here: &Workspace) -> Outcome {
    here.write("main.c", "int main(void) { return 0; }")?;
    here.clang("main.c", "main.bc", &[])?;
    let bitcode = here.read("main.bc")?;
    for length in [4, 40, bitcode.len() / 2] {
        here.write("cut.bc", &bitcode[..length])?;
        ensure_contains(&refusal(here, &["cut.bc"])?, "cut.bc")?;
    }
    Ok(())
}

fn floats_need_their_registers(here: &Workspace) -> Outcome {
    here.write("input.ll", "define double @same(double %x) {\n  ret double %x\n}\n")?;
    let message = refusal(here, &["input.ll", "--target", "aarch64", "--mattr=-fp-armv8"])?;
    ensure_contains(&message, "`same`: unsupported: a value of type double without the feature `fp-armv8`")
}

fn a_huge_variable_is_refused(here: &Workspace) -> Outcome {
    here.write("huge.ll", "@huge = constant [2000000000 x i8] zeroinitializer\n")?;
    ensure_contains(&refusal(here, &["huge.ll"])?, "`huge`")
}

fn wrong_flags_are_refused(here: &Workspace) -> Outcome {
    here.write("main.ll", MAIN)?;
    let message = refusal(here, &["main.ll", "--target", "vax"])?;
    ensure_contains(&message, "vax")?;
    ensure_contains(&message, "arm32")?;
    ensure_contains(&refusal(here, &["main.ll", "--reg-exclude", "nosuch"])?, "nosuch")?;
    ensure_contains(&shell(here, "$0 main.ll --filetype exe")?.expect_code(2)?.stderr, "obj, asm")
}

fn missing_files_are_named(here: &Workspace) -> Outcome {
    ensure_contains(&refusal(here, &["absent.ll"])?, "cannot read absent.ll")?;
    here.write("main.ll", MAIN)?;
    let message = refusal(here, &["main.ll", "-o", "absent/main.o"])?;
    ensure_contains(&message, "cannot write absent/main.o: the folder absent is missing")?;
    ensure_lacks(&message, ".subzero")
}

fn never_overwrites_the_input(here: &Workspace) -> Outcome {
    here.write("main.o", MAIN)?;
    ensure_contains(&refusal(here, &["main.o"])?, "is the input")?;
    for script in [
        "$0 -o main.o < main.o",
        "$0 /dev/stdin -o main.o < main.o",
        "$0 main.o -o - >> main.o",
        "$0 -o other.o --log main.o < main.o",
        "$0 link - -o main.o < main.o",
        "$0 bisect - -o main.o -- true < main.o",
        "$0 cc -x ir -S main.o -o main.o",
    ] {
        ensure_contains(&shell(here, script)?.expect_code(1)?.stderr, "name another")?;
    }
    ensure!(here.read_text("main.o")? == MAIN, "the input changed");
    Ok(())
}

fn writes_to_devices(here: &Workspace) -> Outcome {
    here.write("main.ll", MAIN)?;
    // A pipe of the test's own goes first, so that a fault here stops the test before it can replace a device.
    shell(here, "mkfifo pipe && { timeout 20 cat pipe > copy.o & $0 main.ll -o pipe && wait $!; }")?
        .clean()?;
    ensure!(fs::metadata(here.path("pipe"))?.file_type().is_fifo(), "the pipe was replaced");
    ensure!(here.read("copy.o")?.starts_with(ELF_MAGIC), "no object came through the pipe");
    here.run(SUBZERO, &["main.ll", "-o", "/dev/null"])?;
    ensure_contains(&refusal(here, &["main.ll", "-o", "/dev/full"])?, "No space left")
}

fn writes_through_links(here: &Workspace) -> Outcome {
    here.write("main.ll", MAIN)?;
    fs::create_dir(here.path("links"))?;
    symlink("../real.o", here.path("links/second"))?;
    symlink("links/second", here.path("first"))?;
    // The first time, the links lead to no file.
    for _ in 0..2 {
        here.run(SUBZERO, &["main.ll", "-o", "first"])?;
        ensure!(
            here.path("first").is_symlink() && here.path("links/second").is_symlink(),
            "a link was replaced"
        );
        ensure!(here.read("real.o")?.starts_with(ELF_MAGIC), "the file behind the links is no object");
        here.write("real.o", "old")?;
    }
    Ok(())
}

fn a_failed_write_keeps_the_old_output(here: &Workspace) -> Outcome {
    here.write("large.ll", "@large = constant [100000 x i8] zeroinitializer\n")?;
    here.write("large.o", "old")?;
    let ran = shell(here, "trap '' XFSZ; ulimit -f 8; $0 large.ll")?.expect_code(1)?;
    ensure_contains(&ran.stderr, "cannot write large.o")?;
    ensure!(here.read("large.o")? == b"old", "the old output changed");
    ensure!(fs::read_dir(here.path(""))?.count() == 2, "a temporary file is left");
    Ok(())
}

fn a_closed_pipe_ends_quietly(here: &Workspace) -> Outcome {
    here.write("large.ll", "@large = constant [1000000 x i8] zeroinitializer\n")?;
    shell(here, "$0 large.ll -o - | head -c 4")?.clean().map(drop)
}

fn new_files_follow_the_umask(here: &Workspace) -> Outcome {
    here.write("main.ll", MAIN)?;
    shell(here, "umask 027; $0 main.ll")?.clean()?;
    let mode = fs::metadata(here.path("main.o"))?.permissions().mode() & 0o777;
    ensure!(mode == 0o640, "the mode is {mode:o}");
    Ok(())
}

fn a_missing_assembler_is_named(here: &Workspace) -> Outcome {
    here.write("plain.ll", MAIN)?;
    shell(here, "PATH=$PWD $0 plain.ll")?.clean()?;
    here.write("assembly.ll", ASSEMBLY)?;
    let message = shell(here, "PATH=$PWD $0 assembly.ll")?.expect_code(1)?.stderr;
    ensure_contains(&message, "install the package binutils")?;
    ensure_contains(&message, "an unknown directive, in `.nolist`")
}

fn a_failed_write_to_standard_output_is_an_error(here: &Workspace) -> Outcome {
    here.write("main.ll", MAIN)?;
    for command in [
        "$0 main.ll -o -",
        "$0 main.ll --explain main -o -",
        "$0 main.ll --szstats --log -",
        "$0 --version",
        "$0 --help",
        "$0 run --help",
        "$0-cc --version",
        "$0-cc -S -Wno-override-module main.ll -o -",
    ] {
        for redirection in ["> /dev/full", ">&-", "1< /dev/null"] {
            let message = shell(here, &format!("{command} {redirection}"))?.expect_code(1)?.stderr;
            ensure_contains(&message, "cannot write standard output")?;
        }
    }
    shell(here, "$0 main.ll >&- <&-")?.clean().map(drop)
}

fn a_missing_temporary_folder_is_named(here: &Workspace) -> Outcome {
    here.write("assembly.ll", ASSEMBLY)?;
    for command in ["$0 assembly.ll", "$0 cc -c assembly.ll"] {
        let message = shell(here, &format!("TMPDIR=absent {command}"))?.expect_code(1)?.stderr;
        ensure_contains(&message, "in absent (TMPDIR): No such file or directory")?;
    }
    Ok(())
}

fn a_signal_leaves_no_temporary_file(here: &Workspace) -> Outcome {
    // This stands for each tool. It sends the signal while its caller waits for it.
    let tool = format!(
        "#!/bin/sh\n[ \"$1\" = '-###' ] && {{ {CLANG} \"$@\" 2>&1 | sed 's|^ \"[^\"]*\"| \"tool\"|' >&2; exit; }}\n\
         kill -$SIGNAL $PPID\n"
    );
    for folder in ["bin", "out"] {
        fs::create_dir(here.path(folder))?;
    }
    for name in ["tool", "llvm-extract", &format!("{}-linux-gnu-as", std::env::consts::ARCH)] {
        here.write(&format!("bin/{name}"), &tool)?;
        fs::set_permissions(here.path(&format!("bin/{name}")), fs::Permissions::from_mode(0o755))?;
    }
    here.write("assembly.ll", ASSEMBLY)?;
    here.write("large.ll", "@large = constant [100000 x i8] zeroinitializer\n")?;
    let ends_by = |signal: &str, command: &str| {
        let settings = format!("SIGNAL={signal} SUBZERO_CLANG=tool TMPDIR=out PATH=$PWD/bin:$PATH");
        let script = format!("ulimit -c 0 -f 8; env --default-signal {settings} {command}; kill -l $?");
        ensure_contains(&shell(here, &script)?.stdout, signal)?;
        ensure!(fs::read_dir(here.path("out"))?.count() == 0, "`{command}` left a file after SIG{signal}");
        Ok(())
    };
    for signal in ["INT", "TERM", "HUP"] {
        ends_by(signal, "$0 assembly.ll -o out/object")?;
        ends_by(signal, "$0 cc assembly.ll -o out/program")?;
        ends_by(signal, "$0 bisect assembly.ll -o out/object --llc llc -- true")?;
    }
    // This signal comes in the middle of the output.
    ends_by("XFSZ", "$0 large.ll -o out/object")
}

fn the_assembler_is_heard(here: &Workspace) -> Outcome {
    here.write("input.ll", "module asm \".warning \\22take care\\22\"\n")?;
    ensure_contains(&shell(here, "$0 input.ll")?.expect_code(0)?.stderr, "take care")?;
    ensure!(here.read("input.o")?.starts_with(ELF_MAGIC), "no object was made");
    Ok(())
}

fn warnings_come_in_the_order_of_the_input(here: &Workspace) -> Outcome {
    let module = many_functions(&[]).replacen("(double)", "(double) \"dontcall-warn\"=\"why\"", 1);
    // For the GNU assembler, the functions are translated twice.
    let late_assembly = "define void @last() {\n  call void asm \".nolist\", \"\"()\n  ret void\n}\n";
    for (threads, end) in [("0", ""), ("8", ""), ("8", late_assembly)] {
        here.write("many.ll", format!("{module}{end}"))?;
        let warnings = shell(here, &format!("$0 many.ll --threads {threads}"))?.expect_code(0)?.stderr;
        let line = |index| {
            format!(
                "subzero: warning: many.ll: in function `f{index}`: a call to `use`, declared with the attribute \
                 `warning`: why\n"
            )
        };
        ensure_same(["expected", "actual"], &String::from_iter((0..1500).map(line)), &warnings)?;
    }
    Ok(())
}
