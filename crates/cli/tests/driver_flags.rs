//! The flags that `subzero-cc` must carry to the back end, and the back end's warnings.

use std::fs;

use libtest_mimic::Trial;

use crate::driver::CC;
use crate::support::{
    CLANG, Outcome, Ran, SUBZERO, Workspace, cases, ensure, ensure_contains, ensure_lacks, on_every_target,
    on_host,
};

const CLANGS: [&str; 3] = ["clang-14", "clang-19", CLANG];
const FRAMES: &str = "void use(char *);\n\
                      void fixed(void)\n{ char bytes[4000]; use(bytes); }\n\
                      void growing(int n) { char bytes[n]; use(bytes); }\n";

pub fn tests() -> Vec<Trial> {
    let mut tests = on_host(
        "driver",
        cases![
            takes_the_flags_of_distributions,
            refuses_flags_by_name,
            leaves_relocations_unrelaxed,
            stores_zeros,
            warning_flags_mean_what_they_do_to_clang,
            leaves_optnone_functions_unoptimized,
            gives_a_module_without_functions_its_features,
            runs_the_assembler_for_its_flags,
        ],
    );
    tests.extend(on_every_target(
        "driver",
        cases![
            runs_old_constructors_in_order,
            passes_flags_to_the_assembler,
            lists_stack_usage,
            traps_at_unreachable,
            forbids_calls_that_remain
        ],
    ));
    tests
}

/// Compiles `input.c` with `flags`, which have spaces between them.
fn compile_with(here: &Workspace, clang: &str, flags: &str) -> Outcome<Ran> {
    let mut command = here.command(CC);
    command.env("SUBZERO_CLANG", clang).args(["-target", here.target.triple, "-c", "input.c"]);
    Ran::of(command.args(here.target.clang_flags).args(flags.split_whitespace()))
}

fn compile(here: &Workspace, flags: &str) -> Outcome<Ran> {
    compile_with(here, CLANG, flags)
}

/// What `readelf` shows of the object that `flags` make.
fn object(here: &Workspace, flags: &str) -> Outcome<String> {
    compile(here, flags)?.clean()?;
    here.tool("readelf", &["--all", "--wide", "input.o"])
}

fn takes_the_flags_of_distributions(here: &Workspace) -> Outcome {
    here.write(
        "input.c",
        "extern _Thread_local int n; void use(char *); int f(void) { char b[9]; use(b); return n; }",
    )?;
    let common = "-O2 -g -Werror -Wall -fstack-protector-strong -fstack-clash-protection -fcf-protection";
    for clang in CLANGS {
        for flags in [
            "-ffile-prefix-map=/build=. -Wformat -Werror=format-security -D_FORTIFY_SOURCE=2 -fPIC -gz",
            "-flto=thin -fexceptions -grecord-gcc-switches -pipe -m64 -mtune=generic -fasynchronous-unwind-tables",
            "-fno-pie -fno-common -mno-red-zone -falign-loops=1 -Wa,--fatal-warnings -Wa,--noexecstack -gsplit-dwarf",
            "-mllvm -inline-threshold=500 -fno-unique-section-names -I -femulated-tls -masm=intel",
            "-masm=intel -fno-integrated-as",
        ] {
            compile_with(here, clang, &format!("{common} {flags}"))?.clean()?;
        }
    }
    compile(here, "-fPIC -mtls-dialect=gnu2")?.clean().map(drop)
}

fn refuses_flags_by_name(here: &Workspace) -> Outcome {
    here.write("input.c", "_Thread_local int n;")?;
    for clang in CLANGS {
        for (flags, name) in [
            ("-femulated-tls", "`-femulated-tls`"),
            ("-fbasic-block-sections=all", "`-fbasic-block-sections=all`"),
            ("-fstack-size-section", "`-fstack-size-section`"),
            ("-fsjlj-exceptions", "-fsjlj-exceptions"),
            ("-S -masm=intel", "intel"),
            ("-mllvm --x86-speculative-load-hardening", "-x86-speculative-load-hardening`"),
            ("-target armv7a-linux-gnueabihf -fno-pic -frwpi", "-frwpi"),
            ("-target armv7a-linux-gnueabihf -fdwarf-exceptions", "`-exception-model=dwarf`"),
            ("-target armv7a-linux-gnueabihf -mfloat-abi=softfp", "`-mfloat-abi soft`"),
            ("-target armv7a-linux-gnueabihf -mabi=apcs-gnu", "`-target-abi apcs-gnu`"),
            ("-target mipsel-linux-gnu -mno-ldc1-sdc1", "-mno-ldc1-sdc1`"),
        ] {
            ensure_contains(&compile_with(here, clang, flags)?.expect_code(1)?.stderr, name)?;
        }
    }
    ensure!(fs::read_dir(here.path(""))?.count() == 1, "a refused job wrote a file");
    Ok(())
}

fn leaves_relocations_unrelaxed(here: &Workspace) -> Outcome {
    for assembly in ["", "asm(\"nop\");"] {
        here.write("input.c", format!("{assembly} extern int n; int f(void) {{ return n; }}"))?;
        for clang in CLANGS {
            for (flags, relaxed, plain) in [
                ("-target x86_64-linux-gnu", "GOTPCRELX", "R_X86_64_GOTPCREL "),
                ("-target i686-linux-gnu -msse2", "GOT32X", "R_386_GOT32 "),
            ] {
                for (more, expected) in [("", relaxed), ("-Wa,-mrelax-relocations=no", plain)] {
                    compile_with(here, clang, &format!("-fPIC {flags} {more}"))?.clean()?;
                    ensure_contains(&here.tool("readelf", &["--relocs", "--wide", "input.o"])?, expected)?;
                }
            }
        }
    }
    here.write("input.c", "static void g(void) {} void f(void) { g(); }")?;
    ensure_contains(&object(here, "-target mipsel-linux-gnu -fPIC")?, "R_MIPS_JALR")?;
    ensure_lacks(&object(here, "-target mipsel-linux-gnu -fPIC -mno-relax-pic-calls")?, "R_MIPS_JALR")
}

fn stores_zeros(here: &Workspace) -> Outcome {
    here.write("input.c", "int zero[9]; _Thread_local int own; int main(void) { return zero[8] + own; }")?;
    ensure_lacks(&object(here, "-fno-zero-initialized-in-bss")?, "NOBITS")?;
    here.link(&["input.o"], "program", false)?;
    here.execute("program").map(drop)
}

fn gives_a_module_without_functions_its_features(here: &Workspace) -> Outcome {
    here.write("input.c", "asm(\"vadd.i32 q8, q9, q10\");")?;
    ensure_contains(&object(here, "-target armv7a-linux-gnueabihf -mfpu=neon")?, "NEON")
}

fn runs_the_assembler_for_its_flags(here: &Workspace) -> Outcome {
    let functions: String =
        (0..50).map(|n| format!("int f{n}(int a) {{ return a ? puts(\"\") : {n}; }}\n")).collect();
    here.write("input.c", format!("int puts(const char *);\n{functions}"))?;
    ensure_contains(&object(here, "-Wa,-L")?, " .LZ")?;
    ensure_contains(&object(here, "-Wa,--allow-experimental-sframe,--gsframe")?, ".sframe")?;
    compile(here, "-g -Wa,--compress-debug-sections=zlib")?.clean()?;
    ensure_contains(&here.tool("readelf", &["--section-details", "input.o"])?, "COMPRESSED")?;

    compile(here, "-mbranches-within-32B-boundaries")?.clean()?;
    let listing = here.tool("objdump", &["-d", "--wide", "input.o"])?;
    let jumps: Vec<_> = listing.lines().filter(|line| line.contains("\tj")).collect();
    ensure!(jumps.len() >= 50, "too few jumps:\n{listing}");
    for jump in jumps {
        let fields: Vec<_> = jump.split('\t').collect();
        let start = usize::from_str_radix(fields[0].trim_matches([' ', ':']), 16)?;
        ensure!(start % 32 + fields[1].split_whitespace().count() < 32, "a jump meets a boundary: {jump}");
    }
    Ok(())
}

fn runs_old_constructors_in_order(here: &Workspace) -> Outcome {
    let structors = [("con", "", 'c'), ("con", "", 'd'), ("con", "(300)", 'b'), ("con", "(200)", 'a')];
    let structors = structors.into_iter().chain([("de", "(200)", 'g'), ("de", "", 'f'), ("de", "", 'e')]);
    let functions = structors.map(|(kind, priority, name)| {
        format!(
            "__attribute__(({kind}structor{priority})) static void {name}(void) {{ putchar('{name}'); }}\n"
        )
    });
    here.write(
        "input.c",
        format!("int putchar(int); int main(void) {{}}\n{}", String::from_iter(functions)),
    )?;
    let sections = object(here, "-fno-use-init-array")?;
    ensure_contains(&sections, ".ctors.65335")?;
    ensure_lacks(&sections, "_array")?;
    here.link(&["input.o"], "program", false)?;
    ensure_contains(&here.execute("program")?, "abcdefg")
}

fn passes_flags_to_the_assembler(here: &Workspace) -> Outcome {
    for (folder, value) in [("first", 1), ("second", 20)] {
        fs::create_dir(here.path(folder))?;
        here.write(&format!("{folder}/{folder}.s"), format!(".set {folder}, {value}\n"))?;
    }
    here.write(
        "input.c",
        r#"asm(".include \"first.s\"\n.include \"second.s\"\n.data\n.globl sum\n.balign 4\nsum: .long first + second + third");
           extern int sum;
           int main(void) { return sum != 321; }"#,
    )?;
    compile(here, "-Wa,-Ifirst -I second -Wa,--defsym,third=300")?.clean()?;
    here.link(&["input.o"], "program", false)?;
    here.execute("program")?;

    here.write("input.c", r#"asm(".warning \"take care\"");"#)?;
    ensure_contains(&compile(here, "")?.expect_code(0)?.stderr, "take care")?;
    ensure_contains(&compile(here, "-Xassembler --fatal-warnings")?.expect_code(1)?.stderr, "take care")?;
    compile(here, "-Wa,--no-warn")?.clean().map(drop)
}

fn lists_stack_usage(here: &Workspace) -> Outcome {
    // The assembly takes the module on its longest way: as text from clang, and through the assembler.
    for (flags, assembly) in [("-O0", ""), ("-O2", ""), ("-O2 -g", ""), ("-O2", "asm(\".nolist\");")] {
        here.write("input.c", format!("{FRAMES}{assembly}"))?;
        compile(here, &format!("{flags} -fstack-usage -Wa,--no-warn"))?.clean()?;
        let has_lines = here.tool("readelf", &["--sections", "input.o"])?.contains(".debug_line");
        ensure!(has_lines == flags.contains("-g"), "debug information does not follow `{flags}`");
        let list = here.read_text("input.su")?;
        let lines: Vec<Vec<_>> = list.lines().map(|line| line.split('\t').collect()).collect();
        let [fixed, growing] = &lines[..] else { return Err(list.into()) };
        ensure!([fixed[0], fixed[2]] == ["input.c:2:fixed", "static"], "{list}");
        ensure!([growing[0], growing[2]] == ["input.c:4:growing", "dynamic"], "{list}");
        ensure!(
            (4000..4100).contains(&fixed[1].parse::<u32>()?) && growing[1].parse::<u32>()? < 100,
            "{list}"
        );
    }
    Ok(())
}

fn traps_at_unreachable(here: &Workspace) -> Outcome {
    here.write(
        "input.c",
        "#include <signal.h>\n#include <unistd.h>\n\
         void caught(int number) { _exit(42); }\n\
         void end(void) { __builtin_unreachable(); }\n\
         void next(void) { _exit(1); }\n\
         int main(void) { signal(SIGILL, caught); signal(SIGTRAP, caught); void (*volatile f)(void) = end; f(); }",
    )?;
    for recipe in ["-Om1", "-O2"] {
        compile(here, &format!("-mllvm -trap-unreachable --subzero={recipe}"))?.clean()?;
        here.link(&["input.o"], "program", false)?;
        here.start("program")?.expect_code(42)?;
    }
    Ok(())
}

fn forbids_calls_that_remain(here: &Workspace) -> Outcome {
    let declarations = "void never(void) __attribute__((error(\"not this\")));\n\
                        void rarely(void) __attribute__((warning(\"rather not\")));\n";
    let ruled_out = "int sum(char *p, int n) {
                         int total = 0;
                         for (int i = 0; i < n; i++) {
                             if (__builtin_object_size(p, 0) < 4 || (n && __builtin_constant_p(*p))) never();
                             if (__builtin_constant_p(p[i])) rarely();
                             total += p[i];
                         }
                         return total;
                     }
                     int main(void) { int (*volatile f)(char *, int) = sum; return f(\"\\1\\2\\3\", 3) != 6; }";
    for level in ["-O0", "-O2"] {
        here.write("input.c", format!("{declarations}{ruled_out}"))?;
        compile(here, &format!("{level} --subzero=--check-allocation"))?.clean()?;
        here.link(&["input.o"], "program", false)?;
        here.execute("program")?;

        here.write("input.c", format!("{declarations}void caller(int n) {{ if (n) rarely(); }}"))?;
        let message = compile(here, &format!("{level} -g"))?.expect_code(0)?.stderr;
        ["warning:", "`caller`", "input.c:3", "`rarely`", "rather not"]
            .iter()
            .try_for_each(|part| ensure_contains(&message, part))?;

        here.write("input.o", "old")?;
        here.write("input.c", format!("{declarations}void caller(int n) {{ if (n) never(); }}"))?;
        let message = compile(here, &format!("{level} -w"))?.expect_code(1)?.stderr;
        ["error:", "`caller`", "`never`", "not this"]
            .iter()
            .try_for_each(|part| ensure_contains(&message, part))?;
        ensure!(here.read("input.o")? == b"old", "the old output changed");
    }
    Ok(())
}

fn warning_flags_mean_what_they_do_to_clang(here: &Workspace) -> Outcome {
    let call = "void rarely(void) __attribute__((warning(\"no\"))); void f(void) { rarely(); }";
    for (source, group) in [(FRAMES, "frame-larger-than"), (call, "attribute-warning")] {
        here.write("input.c", source)?;
        for flags in [
            "",
            "-Wframe-larger-than=5000",
            "-w -Werror=G",
            "-Werror",
            "-Werror -Wno-error",
            "-Werror=G",
            "-Wno-G -Werror",
            "-Wno-G -WG",
            "-Wno-G -Werror=G",
            "-Wno-G -Wno-error=G",
            "-Wno-G -Wframe-larger-than=1000",
            "-Wno-error=G -Werror",
            "-Werror=G -Wno-error",
            "-Werror=G -Wno-error=G",
            "-Werror=G -WG",
            "-Werror=frame-larger-than=",
            "-Wno-everything",
        ] {
            let flags = format!("-c input.c -Wframe-larger-than=1000 {}", flags.replace('G', group));
            let outcome = |compiler: &str| -> Outcome<_> {
                here.write("input.o", "")?;
                let message = Ran::of(here.command(compiler).args(flags.split_whitespace()))?.stderr;
                let is_made = here.read("input.o").is_ok_and(|object| !object.is_empty());
                Ok((
                    message.contains("warning: "),
                    message.contains("error: "),
                    message.contains(group),
                    is_made,
                ))
            };
            let (ours, theirs) = (outcome(CC)?, outcome(CLANG)?);
            ensure!(ours == theirs, "`{flags}` gives {ours:?}, and with clang {theirs:?}");
        }
    }
    Ok(())
}

fn leaves_optnone_functions_unoptimized(here: &Workspace) -> Outcome {
    let function = "int sum(int n) { int s = 0; while (n) s += n--; return s; }";
    let text = |flags: &str| compile(here, &format!("-O2 -S -o - -Qunused-arguments {flags}"))?.clean();
    here.write("input.c", function)?;
    ensure!(text("")? != text("--subzero=-Om1")?, "an ordinary function is not optimized");
    here.write("input.c", format!("__attribute__((optnone)) {function}"))?;
    ensure!(text("")? == text("--subzero=-Om1")?, "an `optnone` function is optimized");

    here.clang("input.c", "input.bc", &["-O2"])?;
    let plain = |recipe| here.run(SUBZERO, &["input.bc", recipe, "--filetype=asm", "-o", "-"]);
    ensure!(plain("-O2")? != plain("-Om1")?, "`subzero -O2` does not optimize an `optnone` function");
    Ok(())
}
