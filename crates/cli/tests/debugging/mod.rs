//! What gdb, the sanitizers and LLVM's tools make of our debug information.

mod forms;
mod values;

use std::process::Stdio;

use libtest_mimic::Trial;

use crate::support::{
    Case, Outcome, RECIPES, Ran, SUBZERO, Workspace, cases, ensure, ensure_contains, fixture, llvm,
    on_every_target, on_host,
};

pub fn tests() -> Vec<Trial> {
    let portable: &[Case] = cases![shows_c, shows_cxx, shows_optimized_code];
    let native: &[Case] = cases![
        shows_rust,
        steps_by_statement,
        stops_at_jumps,
        reads_older_releases,
        sanitizer_names_inlined_frames,
        shows_a_program_in_memory,
        lldb_shows_a_program_in_memory,
    ];
    [on_every_target("debugging", portable), on_host("debugging", native), forms::tests(), values::tests()]
        .into_iter()
        .flatten()
        .collect()
}

fn source(name: &str) -> String {
    fixture(&format!("debugging/{name}"))
}

/// The command that stops at the line with the comment `STOP name`.
fn stop(file: &str, name: &str) -> Outcome<String> {
    let text = std::fs::read_to_string(source(file))?;
    let line = text.lines().position(|line| line.ends_with(&format!("STOP {name}"))).ok_or("no such stop")?;
    Ok(format!("break {file}:{}", line + 1))
}

/// What gdb prints for a script. Where that says `run`, the program starts, under qemu if need be.
fn gdb(here: &Workspace, program: &[&str], script: &[&str]) -> Outcome<String> {
    const SOCKET: &str = "qemu.socket";
    let (mut emulator, mut script) = (None, script.join("\n") + "\n");
    if !here.target.is_host() {
        _ = std::fs::remove_file(here.path(SOCKET));
        let words = here
            .target
            .runner()
            .into_iter()
            .chain(["-g", SOCKET].map(String::from))
            .chain(program.iter().map(|word| format!("./{word}")));
        let mut qemu = here.command_within(60, words).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        while !here.path(SOCKET).exists() && qemu.try_wait()?.is_none() {
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        script = format!(
            "set sysroot /usr/{}\ntarget remote {SOCKET}\n{}",
            here.target.tools,
            script.replace("\nrun\n", "\ncontinue\n")
        );
        emulator = Some(qemu);
    }
    here.write("script.gdb", script)?;
    let mut command = here.command(if emulator.is_some() { "gdb-multiarch" } else { "gdb" });
    command.args([
        "-nx",
        "-batch",
        "-iex",
        "set debuginfod enabled off",
        "-iex",
        "set breakpoint pending on",
    ]);
    command.args(["-iex", "set print frame-arguments all", "-x", "script.gdb", "--args"]).args(program);
    let session = Ran::of(&mut command)?;
    emulator.map(|mut qemu| qemu.wait()).transpose()?;
    Ok(session.expect_code(0)?.stdout)
}

/// Fails unless `text` has the parts in this order.
fn ensure_in_order(text: &str, parts: &[&str]) -> Outcome {
    let mut rest = text;
    for part in parts {
        rest = rest.split_once(part).ok_or_else(|| format!("expected `{part}` at its turn in:\n{text}"))?.1;
    }
    Ok(())
}

fn verify(here: &Workspace, object: &str) -> Outcome {
    let Ran { stdout, stderr, .. } =
        Ran::of(here.command(llvm("llvm-dwarfdump")).args(["--verify", object]))?.expect_code(0)?;
    // It says the same of LLVM's own objects for the 32-bit targets.
    let is_known = |line: &str| line.contains("failed to compute relocation");
    ensure!(!stdout.contains("warning") && stderr.lines().all(is_known), "{stdout}{stderr}");
    Ok(())
}

/// Checks the program of `input.bc`, with our object and with that of our text.
fn by_both_routes(here: &Workspace, flags: &[&str], is_cxx: bool, check: impl Fn() -> Outcome) -> Outcome {
    for route in [Workspace::translate, Workspace::translate_through_text] {
        route(here, "input.bc", "input.o", flags)?;
        verify(here, "input.o")?;
        here.link(&["input.o"], "program", is_cxx)?;
        check()?;
    }
    Ok(())
}

/// Checks what gdb shows of `variables.c`.
fn check_variables(here: &Workspace, program: &[&str]) -> Outcome {
    let stops = ["block", "body", "aligned"].map(|name| stop("variables.c", name).unwrap_or_default());
    let commands = [
        "run",
        "print shadowed",
        "continue",
        "print shadowed",
        "backtrace 2",
        "print color",
        "print wide",
        "print is_big",
        "print squares",
        "print calls",
        "print first.next->high",
        "print table",
        "whatis first",
        "continue",
        "print strict",
        "finish",
    ];
    let session = gdb(here, program, &[&stops.each_ref().map(String::as_str)[..], &commands].concat())?;
    #[rustfmt::skip]
    let expected = [
        "$1 = 2\n", "$2 = 1\n", "scale (factor=4, ratio=0.25, copy={next = 0x0, value = 2, low = 5, high = 300, {real = 1.5,",
        "\"text\") at", "in main () at", "= GREEN\n", "= 5003999585964\n", "= true\n", "= {0, 1, 4, 9}\n", "= 41\n", "= 300\n",
        "= {{1, 2, 3}, {4, 5, 6}}\n", "type = node\n", "= 65\n", "Value returned is $11 = 9",
    ];
    ensure_in_order(&session, &expected)
}

fn shows_c(here: &Workspace) -> Outcome {
    for version in ["-gdwarf-4", "-gdwarf-5"] {
        here.clang(&source("variables.c"), "input.bc", &[version])?;
        by_both_routes(here, &["-Om1"], false, || check_variables(here, &["program"]))?;
    }
    // Under qemu, gdb does not find the threads' memory.
    if here.target.is_host() {
        ensure_contains(&gdb(here, &["program"], &["break scale", "run", "print per_thread"])?, "= 77\n")?;
    }
    Ok(())
}

fn check_classes(here: &Workspace) -> Outcome {
    let stop = stop("classes.cpp", "area")?;
    let script = [
        &stop,
        "run",
        "backtrace",
        "print width",
        "print *this",
        "print geometry::v2::version",
        "ptype geometry::Shape",
    ];
    #[rustfmt::skip]
    let expected = [
        "#0  geometry::Box<long, 2>::area (this=", "operator()(int) const (this=", ", by=2)", "member=&geometry::Shape::kind)",
        "$1 = 2\n", "\"shape\"}", "static made = 3, static sides = -4, kind = geometry::Kind::square}",
        "corners = {{x = 1, y = 2}, {x = 3, y = 4}}", "$3 = 2\n", "public virtual geometry::Named", "virtual int area(void) const;",
    ];
    ensure_in_order(&gdb(here, &["program"], &script)?, &expected)
}

fn shows_cxx(here: &Workspace) -> Outcome {
    here.clang(&source("classes.cpp"), "input.bc", &["-g"])?;
    by_both_routes(here, &["-Om1"], true, || check_classes(here))
}

/// Checks what gdb shows of `optimized.c`.
fn check_optimized(here: &Workspace) -> Outcome {
    let variables =
        ["i", "kept", "pair.low", "constant", "folded", "total"].map(|name| format!("print {name}"));
    let script = [
        &["break look", "run", "continue", "backtrace", "up 2"][..],
        &variables.each_ref().map(String::as_str),
    ]
    .concat();
    let expected = [
        "in inner (depth=",
        "outer (count=",
        "in main ()",
        "$1 = 1\n",
        "= 15\n",
        "= 4\n",
        "= -42\n",
        "= 103\n",
        "= 4\n",
    ];
    ensure_in_order(&gdb(here, &["program"], &script)?, &expected)
}

fn shows_optimized_code(here: &Workspace) -> Outcome {
    here.clang(&source("optimized.c"), "input.bc", &["-O2", "-g"])?;
    by_both_routes(here, &["-O2"], false, || check_optimized(here))
}

fn shows_rust(here: &Workspace) -> Outcome {
    here.run(
        "rustc",
        &["-g", "--edition=2024", "-Cpanic=abort", "--emit=llvm-bc", &source("enums.rs"), "-o", "input.bc"],
    )?;
    by_both_routes(here, &["-Om1"], false, || {
        let session = gdb(
            here,
            &["program"],
            &[&stop("enums.rs", "look")?, "run", "print circle", "print wide", "info args"],
        )?;
        #[rustfmt::skip]
        let expected = [
            "= enums::Shape::Circle(7)", "= 1267650600228229401496703205376", "shape = enums::Shape::Box{width: -2, height: 3}",
            "maybe = core::option::Option<&u8>::Some(", "nothing = core::option::Option<&u8>::None", "text = \"text\"", "pair = (1, -5)",
        ];
        ensure_in_order(&session, &expected)
    })
}

/// The lines that `step`, `next` and `finish` visit are those of clang's own code.
fn steps_by_statement(here: &Workspace) -> Outcome {
    let script =
        [&["break main", "run", "step"][..], &["next"; 19], &["step", "step", "finish", "next"]].concat();
    let visited = |object: &str| -> Outcome<String> {
        here.link(&[object], "program", false)?;
        let session = gdb(here, &["program"], &script)?;
        Ok(session
            .lines()
            .filter(|line| line.starts_with(|first: char| first.is_ascii_digit()))
            .filter(|line| !line.starts_with("0x"))
            .flat_map(|line| [line, "\n"])
            .collect())
    };
    here.clang(&source("variables.c"), "input.bc", &["-g"])?;
    here.clang_object(&source("variables.c"), "clang.o", &["-g"])?;
    here.translate("input.bc", "input.o", &["-Om1"])?;
    let expected = visited("clang.o")?;
    ensure!(expected.lines().count() >= 20, "gdb has not stepped:\n{expected}");
    crate::support::ensure_same(["clang", "subzero"], &expected, &visited("input.o")?)
}

fn stops_at_jumps(here: &Workspace) -> Outcome {
    here.clang(&source("jumps.c"), "input.bc", &["-g"])?;
    here.translate("input.bc", "input.o", &["-Om1"])?;
    here.link(&["input.o"], "program", false)?;
    let stops = [stop("jumps.c", "loop")?, stop("jumps.c", "continue")?, stop("jumps.c", "break")?];
    let script = [&stops[0], &stops[1], &stops[2], "run", "continue", "continue", "print rounds"];
    ensure_in_order(
        &gdb(here, &["program"], &script)?,
        &["STOP loop", "STOP continue", "STOP break", "$1 = 2"],
    )
}

/// clang 14 has intrinsics in place of records, and both have other forms of some nodes.
fn reads_older_releases(here: &Workspace) -> Outcome {
    type Check = fn(&Workspace) -> Outcome;
    let programs: [(_, _, _, Check); 3] = [
        ("variables.c", "-O0", "-Om1", |here| check_variables(here, &["program"])),
        ("classes.cpp", "-O0", "-Om1", check_classes),
        ("optimized.c", "-O2", "-O2", check_optimized),
    ];
    for (clang, (file, level, recipe, check)) in
        ["clang-14", "clang-19"].into_iter().flat_map(|clang| programs.map(|it| (clang, it)))
    {
        for (form, input) in [("-c", "input.bc"), ("-S", "input.ll")] {
            here.run(clang, &[&source(file), level, "-g", "-emit-llvm", form, "-o", input])?;
            here.translate(input, &format!("{input}.o"), &[recipe])?;
        }
        ensure!(
            here.read("input.bc.o")? == here.read("input.ll.o")?,
            "text and bitcode of {file} from {clang} differ"
        );
        verify(here, "input.bc.o")?;
        here.link(&["input.bc.o"], "program", true)?;
        check(here)?;
    }
    Ok(())
}

fn sanitizer_names_inlined_frames(here: &Workspace) -> Outcome {
    let program = "#include <stdlib.h>\n\
                   static inline int peek(int *p, int i) { return p[i]; }\n\
                   static inline int past(int *p, int n) { return peek(p, n) + 1; }\n\
                   int main(int n, char **v) { int *volatile p = malloc(4); return past(p, n); }\n";
    here.write("input.c", program)?;
    for (detail, recipe) in ["-g", "-gline-tables-only"].into_iter().zip(RECIPES) {
        here.clang("input.c", "input.bc", &["-O2", "-fsanitize=address", detail])?;
        here.translate("input.bc", "input.o", &[recipe])?;
        verify(here, "input.o")?;
        here.run(crate::support::CLANG, &["-fsanitize=address", "input.o", "-o", "program"])?;
        let report = here.start("program")?.expect_code(1)?.stderr;
        ensure_in_order(
            &report,
            &["in peek ", "input.c:2:", "in past ", "input.c:3:", "in main ", "input.c:4:"],
        )?;
    }
    Ok(())
}

fn shows_a_program_in_memory(here: &Workspace) -> Outcome {
    here.clang(&source("variables.c"), "input.bc", &["-g"])?;
    check_variables(here, &[SUBZERO, "run", "-Om1", "input.bc"])?;

    here.run(SUBZERO, &["run", "--jitdump", ".", "input.bc"])?;
    let [dump] = &crate::support::files_in(here.path(""), &["dump"])[..] else {
        return Err("expected one jitdump".into());
    };
    let (bytes, mut kinds) = (std::fs::read(dump)?, Vec::new());
    let word = |at: usize| bytes[at..].first_chunk().map_or(0, |&word| u32::from_ne_bytes(word)) as usize;
    let mut at = word(8);
    while at < bytes.len() {
        kinds.push(word(at));
        at += word(at + 4).max(1);
    }
    ensure!(word(0) == 0x4a69_5444 && at == bytes.len(), "the jitdump is malformed");
    ensure!(
        kinds.starts_with(&[2, 0]) && kinds.chunks(2).all(|pair| pair == [2, 0]),
        "expected lines before each function: {kinds:?}"
    );
    ensure_in_order(&String::from_utf8_lossy(&bytes), &["/debugging/variables.c\0", "main\0"])
}

fn lldb_shows_a_program_in_memory(here: &Workspace) -> Outcome {
    here.clang(&source("variables.c"), "input.bc", &["-g"])?;
    let script =
        [&stop("variables.c", "body")?.replacen("break", "b", 1), "run", "bt 2", "frame variable wide"];
    let mut lldb = here.command(llvm("lldb"));
    lldb.args(["--no-lldbinit", "--batch"]).args(script.iter().flat_map(|&line| ["--one-line", line]));
    let session = Ran::of(lldb.args(["--", SUBZERO, "run", "-Om1", "input.bc"]))?.expect_code(0)?;
    let parts = ["(lldb) bt", "scale(factor=4, ratio=0.25,", "frame #1", "`main at", "wide = 5003999585964"];
    ensure_in_order(&session.stdout, &parts)
}
