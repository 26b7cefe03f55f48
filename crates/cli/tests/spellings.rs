//! The flags of `llc` and `pnacl-sz`, each against the spelling of our own that it stands for.

use libtest_mimic::Trial;

use crate::support::{Outcome, Ran, SUBZERO, Workspace, cases, ensure, ensure_contains, on_host};

/// Its code depends on the recipe, the registers, the features, the relocation model and the sections.
const PROGRAM: &str = "
@seven = global i32 7
define i32 @main(i32 %count) {
  %slot = alloca i32
  %loaded = load i32, ptr @seven
  store i32 %loaded, ptr %slot
  %seven = load i32, ptr %slot
  %quotient = sdiv i32 %seven, %count
  %bits = call i32 @llvm.ctpop.i32(i32 %quotient)
  %status = sub i32 %bits, 3
  ret i32 %status
}
declare i32 @llvm.ctpop.i32(i32)
";

/// Their spelling, and ours.
const EQUIVALENTS: &[(&str, &str)] = &[
    ("-O0", "-Om1"),
    ("-O-1", "-Om1"),
    ("-O=0", "-Om1"),
    ("-Om1 -O1", "-O2"),
    ("-Om1 --O3", "-O2"),
    ("-target=x8632", "--target x86-32"),
    ("-target x8664", "--target x86-64"),
    ("-target=x86_64", "--target x86-64"),
    ("-target arm -mattr hwdiv-arm", "--target arm32 --mattr=+hwdiv-arm"),
    ("-target=mips -mattr=base", "--target mips32"),
    ("-target=x8664 -mcpu nehalem -mattr -popcnt", "--target x86-64 --mcpu=nehalem --mattr=-popcnt"),
    ("-mtriple=aarch64-unknown-linux-gnu", "--target aarch64"),
    ("-march=mipsel", "--target mips32"),
    ("-mtriple x86_64-pc-linux-gnu -march x86", "--target x86-32"),
    ("-filetype=iasm", "--filetype asm"),
    ("-filetype obj -num_threads=2 -threads 0", ""),
    ("-relocation-model=static", "--relocation-model static"),
    ("-ffunction-sections -fdata-sections", "--function-sections --data-sections"),
    ("-function-sections=1 -data-sections -data-sections=false", "--function-sections"),
    (
        "-target=x8632 -reg-use eax,edx -reg-exclude=edx -reg-reserve",
        "--target x86-32 --reg-use=eax,edx --reg-exclude edx --reg-reserve",
    ),
    ("-lcse -licm -lcse=no-ssa -lcse enabled -regalloc-repeat=0 -split-local-vars", ""),
    ("-O1 -enable-tbaa -relocation-model=static", "--relocation-model static"),
    ("-bitcode-format pnacl -bitcode-format=llvm -sandbox=0", ""),
];

pub fn tests() -> Vec<Trial> {
    on_host(
        "spelling",
        cases![
            each_means_the_same_as_ours,
            a_script_for_llc_works,
            notranslate_only_checks,
            refusals_give_the_reason,
            help_is_short
        ],
    )
}

fn subzero(here: &Workspace, words: &str) -> Outcome<Ran> {
    Ran::of(here.command(SUBZERO).args(words.split_whitespace()))
}

fn each_means_the_same_as_ours(here: &Workspace) -> Outcome {
    here.write("main.ll", PROGRAM)?;
    for (theirs, ours) in EQUIVALENTS {
        subzero(here, &format!("{theirs} main.ll -o=theirs"))?.clean()?;
        subzero(here, &format!("main.ll --output ours {ours}"))?.clean()?;
        ensure!(here.read("theirs")? == here.read("ours")?, "`{theirs}` is not `{ours}`");
    }
    Ok(())
}

fn a_script_for_llc_works(here: &Workspace) -> Outcome {
    here.write("main.ll", PROGRAM)?;
    here.run("sh", &["-c", "$0 -O3 -relocation-model=pic -o main.s < main.ll", SUBZERO])?;
    here.link(&["main.s"], "main", false)?;
    here.execute("main")?;
    subzero(here, "run -O0 -threads 0 main.ll")?.clean()?;
    // What follows `--` is the program's own: with two more arguments it finds one bit in 7 / 3.
    subzero(here, "run main.ll -- -sandbox -licm")?.expect_code(254).map(drop)
}

fn notranslate_only_checks(here: &Workspace) -> Outcome {
    here.write("main.ll", PROGRAM)?;
    subzero(here, "main.ll -notranslate -o main.o")?.clean()?;
    ensure!(!here.path("main.o").exists(), "an object was written");
    here.write("bad.ll", PROGRAM.replace("sdiv i32", "sdiv i64"))?;
    subzero(here, "bad.ll -filetype=null")?.expect_code(1).map(drop)
}

fn refusals_give_the_reason(here: &Workspace) -> Outcome {
    here.write("main.ll", PROGRAM)?;
    for (flags, reason) in [
        ("--nonsfi=1", "subzero link"),
        ("-fsanitize-address", "clang"),
        ("-optimize", "unexpected argument '--optimize'"),
        ("-data-sections=maybe", "0, 1, false or true"),
        ("-bitcode-format", "needs a value"),
        ("-mtriple", "a value is required"),
    ] {
        ensure_contains(&subzero(here, &format!("main.ll {flags}"))?.expect_code(2)?.stderr, reason)?;
    }
    Ok(())
}

fn help_is_short(here: &Workspace) -> Outcome {
    let help = subzero(here, "-help")?.clean()?;
    ensure!(help.lines().count() <= 50, "the help has grown:\n{help}");
    ensure_contains(&subzero(here, "-help-hidden")?.clean()?, "--notranslate")
}
