//! `subzero-cc` and `subzero-c++`, alone and under real build tools.

use std::fs::{self, Permissions};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, SystemTime};

use libtest_mimic::Trial;

use crate::installation;
use crate::support::{
    CLANG, Outcome, Ran, TARGETS, Workspace, cases, ensure, ensure_contains, ensure_lacks, fixture, on_host,
    test,
};

pub const CC: &str = env!("CARGO_BIN_EXE_subzero-cc");
const HELLO: &str = "#include <stdio.h>\nint main(void) { puts(\"hello\"); }\n";
/// What the project in `projects/greeter` prints.
const GREETING: &str = "hello 42, caught 7\n";

pub fn tests() -> Vec<Trial> {
    let mut tests = on_host(
        "driver",
        cases![
            compiles_and_links_in_one_command,
            honours_the_language_flag_and_standard_input,
            leaves_the_rest_to_clang,
            names_the_object_in_dependency_files,
            passes_on_flags_for_the_back_end,
            reports_the_errors_of_each_stage,
            finds_clang,
            names_itself_and_clang,
            builds_with_make,
            builds_with_cmake,
            builds_under_ccache,
            ccache_sees_another_clang_or_subzero,
            builds_under_distcc,
        ],
    );
    let foreign = TARGETS.iter().filter(|target| !target.is_host());
    tests.extend(foreign.map(|target| {
        test(format!("driver/{}/cross_builds_with_cmake", target.name), target, builds_with_cmake)
    }));
    tests
}

fn cxx() -> String {
    Path::new(CC).with_file_name("subzero-c++").display().to_string()
}

/// Fails unless Subzero made the object. Every object of clang's own names it in a comment.
fn ensure_ours(here: &Workspace, object: &str) -> Outcome {
    let sections = here.tool("readelf", &["--sections", "--wide", object])?;
    ensure_contains(&sections, ".text")?;
    ensure_lacks(&sections, ".comment")
}

fn copy_project(here: &Workspace) -> Outcome {
    here.run("cp", &["-r", &fixture("projects/greeter/."), "."]).map(drop)
}

/// Changes the number in the project's header, as if some time after the build.
fn edit_header(here: &Workspace) -> Outcome {
    here.write("greeter.h", here.read_text("greeter.h")?.replace("CAUGHT 7", "CAUGHT 8"))?;
    let header = fs::File::options().write(true).open(here.path("greeter.h"))?;
    Ok(header.set_modified(SystemTime::now() + Duration::from_millis(50))?)
}

fn compiles_and_links_in_one_command(here: &Workspace) -> Outcome {
    here.write("a \"$b.c", "int twice(int x) { return 2 * x; }")?;
    here.write(
        "main.c",
        "#include <math.h>\nint twice(int); int main(int n, char **v) { return twice(cbrt(n)) != 2; }",
    )?;
    here.write("arguments", "main.c -lm")?;
    here.run(CC, &["-O2", "-flto", "a \"$b.c", "@arguments"])?;
    here.execute("a.out")?;
    here.run(CC, &["-c", "-flto", "a \"$b.c", "main.c"])?;
    ensure_ours(here, "a \"$b.o")?;
    here.run(CC, &["a \"$b.o", "main.o", "-lm", "-o", "linked"])?;
    here.execute("linked").map(drop)
}

fn honours_the_language_flag_and_standard_input(here: &Workspace) -> Outcome {
    here.write("source.txt", "namespace space { int answer() { return 42; } }")?;
    let text = here.run("sh", &["-c", "$0 -x c++ -S - -o - < source.txt", CC])?;
    ensure_contains(&text, "Translated by Subzero")?;
    ensure_contains(&text, "_ZN5space6answerEv:")
}

fn leaves_the_rest_to_clang(here: &Workspace) -> Outcome {
    here.write("hello.c", HELLO)?;
    for arguments in [
        &["-E", "hello.c"][..],
        &["-MM", "hello.c"],
        &["-fsyntax-only", "hello.c"],
        &["-S", "-emit-llvm", "hello.c", "-o", "-"],
        &["-dumpmachine"],
    ] {
        ensure!(here.run(CC, arguments)? == here.run(CLANG, arguments)?, "{arguments:?} differs from clang");
    }
    Ok(())
}

fn names_the_object_in_dependency_files(here: &Workspace) -> Outcome {
    here.write("hello.c", HELLO)?;
    fs::create_dir(here.path("out"))?;
    here.run(CC, &["-MD", "-c", "hello.c", "-o", "out/object.o"])?;
    ensure_contains(&here.read_text("out/object.d")?, "out/object.o: hello.c")?;
    here.run(CC, &["-MMD", "-MF", "list", "-MT", "goal", "-c", "hello.c"])?;
    ensure_contains(&here.read_text("list")?, "goal: hello.c")
}

fn passes_on_flags_for_the_back_end(here: &Workspace) -> Outcome {
    here.write(
        "parts.c",
        "int counter = 1; int sum(int n) { int s = 0; while (n) s += n-- * counter; return s; }",
    )?;
    let text = |flags: &[&str]| here.run(CC, &[&["-S", "parts.c", "-o", "-"], flags].concat());
    let split = text(&["-ffunction-sections", "-fdata-sections"])?;
    ensure_contains(&split, ".text.sum")?;
    ensure_contains(&split, ".data.counter")?;
    ensure_lacks(&text(&["-ffunction-sections", "-fno-function-sections"])?, ".text.sum")?;
    ensure!(text(&[])? == text(&["--subzero=-Om1"])?, "-O0 does not mean -Om1");
    ensure!(text(&[])? != text(&["--subzero=-O2"])?, "--subzero=-O2 has no effect");
    Ok(())
}

fn reports_the_errors_of_each_stage(here: &Workspace) -> Outcome {
    here.write("hello.c", HELLO)?;
    here.write("syntax.c", "int main(void) { return }")?;
    here.write("undefined.c", "int absent(void); int main(void) { return absent(); }")?;
    for (arguments, message) in [
        (&["--no-such-flag", "hello.c"][..], "--no-such-flag"),
        (&["absent.c", "hello.c"], "absent.c"),
        (&["syntax.c"], "expected expression"),
        (&["hello.c", "--subzero=--reg-use=nosuch"], "nosuch"),
        (&["undefined.c"], "undefined reference to `absent'"),
    ] {
        ensure_contains(&Ran::of(here.command(CC).args(arguments))?.expect_code(1)?.stderr, message)?;
        ensure!(!here.path("a.out").exists(), "{arguments:?} made a program");
    }
    let warned = Ran::of(here.command(CC).args(["-c", "hello.c", "-lm"]))?.expect_code(0)?;
    ensure_contains(&warned.stderr, "'linker' input unused")
}

fn finds_clang(here: &Workspace) -> Outcome {
    let search_path = format!("PATH={}", here.path("").display());
    let ask = |setting: &str| Ran::of(here.command("env").args([&search_path, setting, CC, "-E"]));
    ensure_contains(&ask("SUBZERO_CLANG=")?.expect_code(1)?.stderr, "apt install clang-22")?;

    // Each stand-in answers anything with its version.
    for (name, version) in
        [("clang-99", "99.0"), ("clang-19", "19.1"), ("clang", "21.1"), ("clang-22", "22.1")]
    {
        here.write(name, format!("echo {version}"))?;
        here.run("sh", &["-c", "sed -i '1i #!/bin/sh' $0 && chmod +x $0", name])?;
        if name != "clang-99" {
            ensure_contains(&ask("SUBZERO_CLANG=")?.clean()?, version)?;
        }
    }
    ensure_contains(&ask("SUBZERO_CLANG=clang-99")?.clean()?, "99.0")
}

fn names_itself_and_clang(here: &Workspace) -> Outcome {
    let version = here.run(CC, &["--version"])?;
    ensure!(version.starts_with("Subzero with "), "{version}");
    ensure_contains(&version, &here.run(CLANG, &["--version"])?)?;
    ensure_contains(&version, concat!("Subzero ", env!("CARGO_PKG_VERSION")))
}

fn builds_with_make(here: &Workspace) -> Outcome {
    copy_project(here)?;
    let compilers = [format!("CC={CC}"), format!("CXX={}", cxx())];
    let make = || Ran::of(here.command("make").args(&compilers))?.expect_code(0);
    make()?;
    ensure_contains(&here.execute("greeter")?, GREETING)?;
    ensure_ours(here, "main.o")?;
    edit_header(here)?;
    make()?;
    ensure_contains(&here.execute("greeter")?, "caught 8")
}

fn builds_with_cmake(here: &Workspace) -> Outcome {
    copy_project(here)?;
    let mut configure = here.command("cmake");
    configure
        .args(["-S", ".", "-B", "build", "-DCMAKE_BUILD_TYPE=RelWithDebInfo"])
        .env("CC", CC)
        .env("CXX", cxx());
    if !here.target.is_host() {
        configure.arg("-DCMAKE_SYSTEM_NAME=Linux");
        for language in ["C", "CXX", "ASM"] {
            configure.arg(format!("-DCMAKE_{language}_COMPILER_TARGET={}", here.target.triple));
        }
    }
    let log = Ran::of(&mut configure)?.clean()?;
    ensure_contains(&log, "The C compiler identification is Clang")?;
    ensure_contains(&log, "Detecting C compiler ABI info - done")?;
    ensure_contains(&log, "Detecting CXX compiler ABI info - done")?;

    let build = || Ran::of(here.command("cmake").args(["--build", "build"]))?.expect_code(0);
    ensure_contains(&build()?.stdout, "cmake_pch.hxx.pch")?;
    ensure_contains(&here.execute("build/greeter")?, GREETING)?;
    ensure_ours(here, "build/CMakeFiles/greeter.dir/main.cpp.o")?;
    edit_header(here)?;
    build()?;
    ensure_contains(&here.execute("build/greeter")?, "caught 8")
}

fn builds_under_ccache(here: &Workspace) -> Outcome {
    copy_project(here)?;
    let run = |program: &str, arguments: &[&str]| {
        Ran::of(here.command(program).args(arguments).env("CCACHE_DIR", here.path("cache")))?.clean()
    };
    for _ in 0..2 {
        run("make", &["--always-make", &format!("CC=ccache {CC}"), &format!("CXX=ccache {}", cxx())])?;
        ensure_contains(&here.execute("greeter")?, GREETING)?;
    }
    ensure_ours(here, "main.o")?;
    let statistics = run("ccache", &["--print-stats"])?;
    let counts = statistics.lines().filter_map(|line| line.split_once("_cache_hit\t"));
    let hits: u32 = counts.filter_map(|(_, count)| count.parse::<u32>().ok()).sum();
    ensure!(hits == 3, "the second build did not take its three objects from the cache:\n{statistics}");
    Ok(())
}

fn ccache_sees_another_clang_or_subzero(here: &Workspace) -> Outcome {
    installation::install(here, &here.path(""))?;
    here.write("version.c", "const char version[] = __VERSION__;")?;
    here.write("plain.c", "int plain;")?;
    let ccache = |clang: &str, arguments: &[&str]| {
        let mut command = here.command("ccache");
        Ran::of(command.args(arguments).env("CCACHE_DIR", here.path("cache")).env("SUBZERO_CLANG", clang))?
            .clean()
    };
    let is_hit = |clang: &str, source: &str| -> Outcome<bool> {
        ccache(clang, &["--zero-stats"])?;
        ccache(clang, &["bin/subzero-cc", "-c", source])?;
        Ok(ccache(clang, &["--print-stats"])?.contains("_cache_hit\t1"))
    };
    for (clang, version) in [("", "Clang 22"), ("clang-19", "Clang 19"), ("", "Clang 22")] {
        is_hit(clang, "version.c")?;
        ensure_contains(&here.read_text("version.o")?, version)?;
    }

    here.write("wrapper", format!("#!/bin/sh\nexec {CLANG} \"$@\"\n"))?;
    fs::set_permissions(here.path("wrapper"), Permissions::from_mode(0o755))?;
    ensure!(!is_hit("", "plain.c")? && is_hit("", "plain.c")?, "the same compiler gives no hit");
    ensure!(!is_hit("./wrapper", "plain.c")?, "another clang gives a hit");
    for file in ["wrapper", "bin/subzero"] {
        here.run("touch", &[file])?;
        ensure!(!is_hit("./wrapper", "plain.c")?, "a new {file} gives a hit");
        ensure!(is_hit("./wrapper", "plain.c")?, "the new {file} never gives a hit");
    }
    // A linker script, say, must get no marker.
    ensure_lacks(&ccache("", &["bin/subzero-cc", "-E", "-P", "plain.c"])?, "#")
}

/// A `distccd` on the loopback interface, for as long as this lives.
struct Server {
    process: Child,
    port: u16,
}

impl Server {
    /// Starts a server that runs only the compilers listed in the file `commands`.
    fn start(commands: &Path, log: fs::File) -> Outcome<Self> {
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
        let mut command = Command::new("distccd");
        command.args(["--daemon", "--no-detach", "--no-fork", "--log-stderr", "--log-level=info"]);
        command.args(["--listen=127.0.0.1", "--allow=127.0.0.1", &format!("--port={port}")]);
        let process = command.env("DISTCC_CMDLIST", commands).stdin(Stdio::null()).stderr(log).spawn()?;
        let mut server = Self { process, port };
        for _ in 0..200 {
            std::thread::sleep(Duration::from_millis(50));
            ensure!(server.process.try_wait()?.is_none(), "distccd has ended");
            if TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok() {
                return Ok(server);
            }
        }
        Err("distccd does not listen".into())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn builds_under_distcc(here: &Workspace) -> Outcome {
    copy_project(here)?;
    // Started by root, the server changes to a user who may be unable to reach the build folder.
    let public = tempfile::Builder::new().permissions(Permissions::from_mode(0o755)).tempdir()?;
    installation::install(here, public.path())?;
    let [cc, cxx_link, commands] = ["bin/subzero-cc", "bin/subzero-c++", "commands"]
        .map(|name| public.path().join(name).display().to_string());
    fs::write(&commands, format!("{cc}\n{cxx_link}\n"))?;
    fs::set_permissions(&commands, Permissions::from_mode(0o644))?;
    let server = Server::start(Path::new(&commands), fs::File::create(here.path("server.log"))?)?;

    let mut make = here.command("make");
    make.args([format!("CC=distcc {cc}"), format!("CXX=distcc {cxx_link}")]).env("DISTCC_DIR", here.path(""));
    Ran::of(make.env("DISTCC_HOSTS", format!("127.0.0.1:{}", server.port)).env("DISTCC_FALLBACK", "0"))?
        .expect_code(0)?;
    ensure_contains(&here.execute("greeter")?, GREETING)?;
    ensure_ours(here, "main.o")?;
    let log = here.read_text("server.log")?;
    ensure!(log.matches("COMPILE_OK").count() >= 2, "the server did not compile both sources:\n{log}");
    Ok(())
}
