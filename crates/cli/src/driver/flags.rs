//! The flags of a `clang -cc1` job that act on the back end, and leave no trace in the bitcode.
//!
//! These are the ones from which clang 14 to 22 make LLVM's `TargetOptions` and `MCTargetOptions` and its target
//! machine, and the options of LLVM's code generator that do more than tune it. All others are clang's own work.

use Effect::{
    Already, Assemble, Assembler, Feature, Flag, Include, Level, Processor, SplitFile, SplitOutput,
    StackUsage,
};
use subzero_codegen::Options;

pub struct Row {
    /// Each is a flag, or a flag, a space and the next word. A last `*` stands for any rest.
    pub patterns: &'static [&'static str],
    pub scope: Scope,
    pub treatment: Treatment,
}

#[derive(Clone, Copy)]
pub enum Scope {
    All,
    /// Jobs that write assembly text for the user.
    Text,
    Arm32,
    X86,
}

/// The text says how it is honoured, why it is harmless, or why it is refused.
#[cfg_attr(not(test), expect(dead_code, reason = "some texts are only for the manual"))]
pub enum Treatment {
    Honoured(Effect, &'static str),
    Harmless(&'static str),
    Refused(&'static str),
}

#[derive(Clone, Copy)]
pub enum Effect {
    /// It asks for what Subzero does anyway.
    Already,
    Level,
    /// This flag of `subzero`.
    Flag(&'static str),
    Option(fn(Options) -> Options),
    Processor,
    Feature,
    StackUsage,
    /// The name by which debuggers find split debug information, and the file to write it to.
    SplitFile,
    SplitOutput,
    /// A folder for the assembler to search.
    Include,
    /// This flag of the GNU assembler, with the rest of the pattern, if that has to run.
    Assembler(&'static str),
    /// The same, and the assembler makes every object.
    Assemble(&'static str),
}

const fn honoured(patterns: &'static [&'static str], effect: Effect, how: &'static str) -> Row {
    Row { patterns, scope: Scope::All, treatment: Treatment::Honoured(effect, how) }
}

const fn harmless(patterns: &'static [&'static str], reason: &'static str) -> Row {
    Row { patterns, scope: Scope::All, treatment: Treatment::Harmless(reason) }
}

const fn refused(patterns: &'static [&'static str], reason: &'static str) -> Row {
    Row { patterns, scope: Scope::All, treatment: Treatment::Refused(reason) }
}

impl Row {
    const fn only(self, scope: Scope) -> Self {
        Self { scope, ..self }
    }
}

/// The first row that matches counts.
#[rustfmt::skip]
pub const TABLE: &[Row] = &[
    // Code.
    honoured(&["-O*"], Level, "`-O0`, or no level, is `-Om1`. Any other is `-O2`, with `-Om1` for `optnone` functions"),
    honoured(&["-target-cpu *"], Processor, "for functions that name none, and for a module without functions"),
    honoured(&["-target-feature *"], Feature, "likewise"),
    harmless(
        &["-tune-cpu *", "-falign-loops=*", "-fsplit-machine-functions", "-fpartition-static-data-sections", "-mrelax-all"],
        "they change only speed and size",
    ),
    harmless(
        &["-ffp-contract=*", "-menable-no-infs", "-menable-no-nans", "-menable-unsafe-fp-math",
          "-funsafe-math-optimizations", "-fapprox-func", "-fno-signed-zeros", "-mlimit-float-precision *", "-fveclib=*"],
        "they allow other arithmetic, and demand none",
    ),
    harmless(&["-mthread-model *"], "atomic operations stay atomic"),
    refused(&["-fjmc"], "no calls for Just My Code debugging are added"),

    // The ABI.
    honoured(&["-mrelocation-model pic"], Already, "position-independent code"),
    honoured(
        &["-mrelocation-model static", "-mrelocation-model dynamic-no-pic"],
        Flag("--relocation-model=static"),
        "`--relocation-model static`",
    ),
    refused(&["-mrelocation-model *"], "there is no code for -fropi or -frwpi"),
    honoured(
        &["-target-abi aapcs", "-target-abi aapcs-linux", "-target-abi aapcs-vfp", "-target-abi aapcs-soft",
          "-target-abi o32", "-target-abi darwinpcs", "-mfloat-abi hard"],
        Already,
        "the calling conventions of each system",
    ),
    refused(&["-target-abi *"], "-mabi names a calling convention that Subzero does not have"),
    refused(&["-mfloat-abi *"], "floats are always passed in VFP registers").only(Scope::Arm32),
    harmless(&["-mfloat-abi *"], "on other targets, the bitcode has it as a feature"),
    honoured(
        &["-mcmodel=*", "-mlarge-data-threshold=*", "-fms-hotpatch"],
        Already,
        "the bitcode has them as [flags and attributes](support.md#attributes-flags-and-metadata)",
    ),
    harmless(&["-meabi *"], "it chooses between two names of the same runtime functions"),
    refused(&["-femulated-tls"], "thread-local variables always use the tables of ELF"),
    harmless(&["-enable-tlsdesc"], "both dialects reach the same thread-local variables"),
    harmless(&["-mtls-size=*"], "the linker reports an offset that does not fit"),
    refused(&["-exception-model=dwarf"], "exceptions always use ARM's own tables").only(Scope::Arm32),
    honoured(&["-exception-model=dwarf", "-exception-model=seh", "-exception-model=none"], Already, "the target's own tables"),
    refused(&["-exception-model=*"], "exceptions always use the target's own tables, not -fsjlj-exceptions or the like"),
    harmless(&["-fswift-async-fp=*"], "it acts only on Swift's asynchronous functions"),

    // The object.
    honoured(&["-ffunction-sections"], Flag("--function-sections"), "`--function-sections`"),
    honoured(&["-fdata-sections"], Flag("--data-sections"), "`--data-sections`"),
    harmless(
        &["-fno-unique-section-names", "-funique-basic-block-section-names", "--crel", "-mmapsyms=implicit"],
        "they change only the size of the object's own tables",
    ),
    harmless(&["-fseparate-named-sections"], "the linker keeps a named section whole, so it drops less"),
    honoured(
        &["-fno-zero-initialized-in-bss"],
        Effect::Option(|options| options.zeros_in_bss(false)),
        "zeros are stored in `.data` and `.tdata`",
    ),
    honoured(&["-fno-use-init-array"], Effect::Option(|options| options.init_array(false)), "`.ctors` and `.dtors`"),
    honoured(
        &["-mrelax-relocations=no"],
        Effect::Option(|options| options.relax_relocations(false)),
        "no `GOTPCRELX` or `GOT32X` relocations",
    ).only(Scope::X86),
    honoured(
        &["--mrelax-relocations"],
        Effect::Option(|options| options.relax_relocations(true)),
        "clang 14 and 15 ask for them in this way",
    ).only(Scope::X86),
    honoured(
        &["-mllvm -mips-jalr-reloc=0"],
        Effect::Option(|options| options.relax_relocations(false)),
        "no `R_MIPS_JALR` relocations",
    ),
    honoured(&["-mnoexecstack"], Already, "no object asks for an executable stack"),
    harmless(&["-faddrsig"], "without the table, a linker takes every address as significant"),
    harmless(&["-fbinutils-version=*"], "it allows newer directives, and demands none"),
    harmless(&["-fbasic-block-sections=none"], "it is the default"),
    refused(
        &["-fbasic-block-sections=*", "-fbasic-block-address-map", "-fexperimental-call-graph-section"],
        "there are no sections for single blocks, nor maps of blocks or calls",
    ),
    honoured(&["-stack-usage-file *"], StackUsage, "the `.su` file of `-fstack-usage`"),
    refused(&["-fstack-size-section"], "there is no such section; -fstack-usage lists the sizes in a file"),
    harmless(
        &["-femit-dwarf-unwind=*", "-femit-compact-unwind-non-canonical", "-mincremental-linker-compatible",
          "-as-secure-log-file *", "-mno-type-check", "-mxcoff-roptr", "-mignore-xcoff-visibility",
          "-mabi=vec-extabi", "-mregnames"],
        "they change nothing in ELF for these targets",
    ),
    harmless(&["-fno-xray-function-index"], "it acts only on XRay's instrumentation"),

    // Debug information and reports.
    refused(&["-fforce-dwarf-frame"], "only ARM32 has a .debug_frame, with -g; -fasynchronous-unwind-tables describes every frame"),
    honoured(&["-split-dwarf-file *"], SplitFile, "the debug information is [split](debugging.md#smaller-objects)"),
    honoured(&["-split-dwarf-output *"], SplitOutput, "its `.dwo` file is written"),
    harmless(
        &["-debugger-tuning=*", "-gstrict-dwarf", "-gdwarf64", "-gcall-site-info", "-gno-call-site-info",
          "-object-file-name=*", "-fno-dwarf-directory-asm", "-mllvm -generate-arange-section",
          "-mllvm -generate-type-units"],
        "they choose among forms of debug information, and every debugger reads Subzero's",
    ),
    harmless(
        &["-opt-record-file *", "-Rpass*", "-ftime-report*", "-ftime-trace*", "-mdebug-pass *"],
        "the reports cover clang's own passes",
    ),

    // The assembler.
    honoured(&["-no-integrated-as"], Already, "clang runs the GNU assembler on Subzero's text, with every `-Wa,` flag"),
    honoured(&["-I *", "-I*", "-iquote *", "-isystem *"], Include, "`.include` and `.incbin` search there"),
    honoured(&["-massembler-fatal-warnings"], Assembler("--fatal-warnings"), "the assembler gets `--fatal-warnings`"),
    honoured(&["-massembler-no-warn"], Assembler("--no-warn"), "the assembler gets `--no-warn`"),
    honoured(&["-msse2avx"], Assembler("-msse2avx"), "the assembler gets it"),
    honoured(&["-mllvm -arm-implicit-it=*"], Assembler("-mimplicit-it="), "the assembler gets `-mimplicit-it`")
        .only(Scope::Arm32),
    honoured(&["--defsym *", "-defsym *"], Assemble("--defsym="), "the assembler makes the object, with this flag"),
    honoured(&["--gsframe"], Assemble("--gsframe"), "likewise"),
    honoured(&["-msave-temp-labels"], Assemble("-L"), "likewise, with `-L`"),
    honoured(
        &["--compress-debug-sections=none", "--nocompress-debug-sections", "-nocompress-debug-sections"],
        Flag("--compress-debug-sections=0"),
        "debug information is not compressed",
    ),
    honoured(
        &["--compress-debug-sections", "-compress-debug-sections", "--compress-debug-sections=zlib",
          "-compress-debug-sections=zlib"],
        Flag("--compress-debug-sections"),
        "debug information is compressed",
    ),
    honoured(
        &["--compress-debug-sections*", "-compress-debug-sections*"],
        Assemble("--compress-debug-sections"),
        "the assembler makes the object, with this flag",
    ),
    honoured(
        &["-mllvm -x86-branches-within-32B-boundaries"],
        Assemble("-mbranches-within-32B-boundaries"),
        "likewise, with `-mbranches-within-32B-boundaries`",
    ).only(Scope::X86),
    honoured(
        &["-mllvm -x86-align-branch*"],
        Assemble("-malign-branch"),
        "likewise, with `-malign-branch` or `-malign-branch-boundary`",
    ).only(Scope::X86),
    refused(&["-mllvm -x86-asm-syntax=intel", "--output-asm-variant=1"], "the text is always in AT&T's syntax")
        .only(Scope::Text),
    harmless(&["-fno-verbose-asm", "-fno-preserve-as-comments"], "they change only comments"),

    // LLVM's own options.
    honoured(
        &["-mllvm -trap-unreachable", "-mllvm -trap-unreachable=1", "-mllvm -trap-unreachable=true"],
        Effect::Option(|options| options.trap_unreachable(true)),
        "`unreachable` traps",
    ),
    refused(
        &["-mllvm -x86-speculative-load-hardening*", "-mllvm -x86-seses-enable-without-lvi-cfi*",
          "-mllvm -x86-experimental-lvi-inline-asm-hardening*", "-mllvm -x86-indirect-branch-tracking*",
          "-mllvm -aarch64-stack-hazard-size*"],
        "this hardening is the work of LLVM's code generator",
    ),
    refused(
        &["-mllvm -mfix4300*", "-mllvm -mno-ldc1-sdc1*", "-mllvm -arm-assume-misaligned-load-store*",
          "-mllvm -aarch64-fix-cortex-a53-835769=1", "-mllvm -mips-os16*", "-mllvm -mips-mixed-16-32*",
          "-mllvm -force-streaming*", "-mllvm -reserve-regs-for-regalloc*"],
        "no instruction or register is avoided on the word of an LLVM option",
    ),
    refused(
        &["-mllvm -align-all-*", "-mllvm -enable-implicit-null-checks*", "-mllvm -start-before*",
          "-mllvm -start-after*", "-mllvm -stop-before*", "-mllvm -stop-after*"],
        "it asks for other output from LLVM's code generator, which does not run",
    ),
    harmless(&["-mllvm *"], "any other steers clang's optimizer, which obeys it, or only tunes LLVM's code generator"),
];

#[cfg(test)]
mod tests {
    use super::*;

    const HEADER: &str = "| Flag of the job | Treatment | How, or why |\n|---|---|---|\n";

    fn line(row: &Row) -> String {
        let flags: Vec<_> = row.patterns.iter().map(|pattern| format!("`{pattern}`")).collect();
        let scope = match row.scope {
            Scope::All => "",
            Scope::Text => " with `-S`",
            Scope::Arm32 => " on ARM32",
            Scope::X86 => " on x86",
        };
        let (treatment, text) = match row.treatment {
            Treatment::Honoured(_, how) => ("honoured", how),
            Treatment::Harmless(reason) => ("harmless", reason),
            Treatment::Refused(reason) => ("refused", reason),
        };
        format!("| {} | {treatment}{scope} | {text} |\n", flags.join(", "))
    }

    #[test]
    fn the_manual_has_the_table() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/compiler-driver.md");
        let manual = std::fs::read_to_string(path).unwrap();
        let (before, rest) = manual.split_once(HEADER).expect("the table's header");
        let after: String = rest.split_inclusive('\n').skip_while(|line| line.starts_with('|')).collect();
        let expected = format!("{before}{HEADER}{}{after}", String::from_iter(TABLE.iter().map(line)));
        if std::env::var_os("SUBZERO_BLESS").is_some() {
            std::fs::write(path, &expected).unwrap();
        } else {
            assert!(manual == expected, "{path} differs from the table; SUBZERO_BLESS=1 rewrites it");
        }
    }

    #[test]
    fn a_pattern_has_a_value_just_if_its_flag_takes_one() {
        for pattern in TABLE.iter().flat_map(|row| row.patterns) {
            let flag = pattern.split(' ').next().unwrap();
            assert_eq!(super::super::jobs::WITH_VALUE.contains(&flag), flag != *pattern, "{pattern}");
        }
    }
}
