//! The command line of `subzero`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, Parser, ValueEnum, value_parser};
use subzero_codegen::{CodeModel, FileType, Options, Recipe, RelocationModel};

use crate::confinement::Confinement;
use crate::spelling::truth;

/// What `pnacl-sz` calls a target without optional features.
const BASELINE: &str = "base";

/// Translates LLVM IR to a native object, without LLVM.
#[derive(Debug, Parser)]
#[command(name = "subzero", version, args_override_self = true, arg_required_else_help = true)]
#[command(after_help = "To run a program without writing a file, see `subzero run --help`.\n\
                        To make an executable of a pexe or of WebAssembly, see `subzero link --help`.\n\
                        To prove that code keeps to the sandbox, see `subzero validate --help`.\n\
                        To find the function whose translation breaks a test, see `subzero bisect --help`.\n\
                        To install subzero-c++, the manual and completions, see `subzero setup --help`.\n\
                        Flags may have one dash, as in llc and pnacl-sz. --help-hidden lists the rarer ones.")]
pub struct Command {
    #[command(flatten)]
    pub translation: Translation,
}

/// Translates a program in memory and runs it. Pexes and WebAssembly run confined.
#[derive(Debug, Parser)]
#[command(bin_name = "subzero run", args_override_self = true, arg_required_else_help = true)]
pub struct Run {
    /// LLVM bitcode or text, a pexe, or WebAssembly; `-` is standard input
    pub input: PathBuf,

    /// A shared library that the program needs, beyond the C and C++ runtimes
    #[arg(long, value_name = "LIBRARY")]
    pub load: Vec<OsString>,

    /// Name the functions in /tmp/perf-PID.map, for profilers
    #[arg(long)]
    pub perf_map: bool,

    /// Write the code and its lines to jit-PID.dump in FOLDER, for `perf inject --jit`
    #[arg(long, value_name = "FOLDER")]
    pub jitdump: Option<PathBuf>,

    #[command(flatten)]
    pub generation: Generation,

    #[command(flatten)]
    pub confinement: Confinement,

    /// The program's arguments
    #[arg(last = true, value_name = "ARGS")]
    pub arguments: Vec<OsString>,
}

/// Makes a Linux executable of a pexe or a WASI command, which runs it confined.
#[derive(Debug, Parser)]
#[command(bin_name = "subzero link", args_override_self = true, arg_required_else_help = true)]
pub struct Link {
    /// A pexe, or WebAssembly as binary or text; `-` is standard input
    pub input: PathBuf,

    /// The file to write [default: INPUT without its extension]
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,

    #[command(flatten)]
    pub generation: Generation,

    #[command(flatten)]
    pub linking: Linking,
}

// The flags that shape an executable.
#[derive(Debug, Args)]
pub struct Linking {
    /// The target's runner, which holds the runtime [default: the one beside subzero]
    #[arg(long, value_name = "FILE")]
    pub runner: Option<PathBuf>,

    #[command(flatten)]
    pub confinement: Confinement,
}

/// Proves that the code of files keeps the rules of the sandbox, or names an offset and the rule that it breaks.
#[derive(Debug, Parser)]
#[command(bin_name = "subzero validate", args_override_self = true, arg_required_else_help = true)]
pub struct Validate {
    /// ELF objects, linked files, or what `subzero link` makes of a pexe; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,

    /// Say how long each file took, once it was read
    #[arg(long)]
    pub timing: bool,
}

/// Completes an installation with subzero-c++, manual pages, and completions for bash, fish and zsh.
#[derive(Debug, Parser)]
#[command(bin_name = "subzero setup")]
pub struct Setup {
    /// The folder for manual pages and completions [default: `share` beside the folder of this program]
    #[arg(long, value_name = "FOLDER")]
    pub share: Option<PathBuf>,
}

/// Finds the function whose translation makes a test fail: between -O2 and -Om1, or between Subzero and llc.
#[derive(Debug, Parser)]
#[command(bin_name = "subzero bisect", args_override_self = true, arg_required_else_help = true)]
pub struct Bisect {
    /// LLVM bitcode or text, or a pexe
    pub input: PathBuf,

    /// The object to write before each run of the test; of a pexe, the executable
    #[arg(short, long, value_name = "OUT")]
    pub output: PathBuf,

    /// Compare with this llc, such as 'llc-22 -O0', and not with the other recipe
    #[arg(long, value_name = "COMMAND")]
    pub llc: Option<String>,

    #[command(flatten)]
    pub generation: Generation,

    #[command(flatten)]
    pub linking: Linking,

    /// The command that uses OUT, and exits with 0 if all is well
    #[arg(last = true, required = true, value_name = "TEST")]
    pub test: Vec<OsString>,
}

#[derive(Debug, Args)]
pub struct Translation {
    /// LLVM bitcode or text, or a pexe; `-` is standard input
    #[arg(default_value = "-")]
    pub input: PathBuf,

    /// The file to write; `-` is standard output [default: INPUT with the extension .o or .s]
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,

    /// What to write [default: asm if OUT ends in .s, else obj]
    #[arg(long, value_name = "TYPE")]
    filetype: Option<Filetype>,

    /// Check the input, and write nothing
    #[arg(long, hide = true)]
    notranslate: bool,

    /// Define only these names, numbers and ranges X:Y; a leading - excludes
    #[arg(long, value_name = "LIST", value_delimiter = ',', hide = true)]
    translate_only: Vec<String>,

    /// Let other objects see the local symbols
    #[arg(long, hide = true)]
    externalize: bool,

    /// Put this before the name of every definition
    #[arg(long, value_name = "TEXT", hide = true)]
    prefix: Option<String>,

    /// Keep most debug information from the linker, and tell debuggers to find it in this file
    #[arg(long, value_name = "FILE", hide = true, help_heading = "Debug information")]
    split_dwarf_file: Option<PathBuf>,

    /// Write that information to this file, and not to the object
    #[arg(long, value_name = "FILE", hide = true, help_heading = "Debug information")]
    pub split_dwarf_output: Option<PathBuf>,

    /// Print the time of each stage
    #[arg(long)]
    pub timing: bool,

    #[command(flatten)]
    pub generation: Generation,

    #[command(flatten)]
    pub inside: crate::inside::Inside,
}

/// The flags that shape the code, whatever becomes of it.
#[derive(Debug, Args)]
pub struct Generation {
    /// -O2 makes good code; -Om1 translates quickest
    #[arg(short = 'O', value_name = "RECIPE", default_value = "2", hide_possible_values = true)]
    recipe: Level,

    /// x86-64, x86-32, arm32, mips32, aarch64 or a triple [default: the module's, else the host]
    #[arg(long, alias = "mtriple", value_name = "NAME")]
    target: Option<String>,

    /// Takes the place of the target's architecture
    #[arg(long, hide = true)]
    march: Option<Architecture>,

    /// How many threads translate; 0 starts none [default: all cores]
    #[arg(long, alias = "num_threads", value_name = "N")]
    threads: Option<usize>,

    /// The processor, for functions that name none
    #[arg(long, value_name = "NAME", help_heading = "Code")]
    pub mcpu: Option<String>,

    /// Processor features to turn on (name or +name) or off (-name)
    #[arg(long, value_name = "LIST", value_delimiter = ',', help_heading = "Code")]
    mattr: Vec<String>,

    /// Whether the code can be loaded anywhere
    #[arg(long, value_name = "MODEL", default_value = "pic", help_heading = "Code")]
    relocation_model: Model,

    /// How far apart code and data may lie [default: as the module says, or small]
    #[arg(long, value_name = "MODEL", help_heading = "Code")]
    code_model: Option<Reach>,

    /// Confine loads, stores and jumps to a region (x86-64, aarch64 and arm32)
    #[arg(long, help_heading = "Code")]
    sandbox: bool,

    /// Put each function in a section of its own
    #[arg(long, alias = "ffunction-sections", help_heading = "Code")]
    function_sections: bool,

    /// Put each variable in a section of its own
    #[arg(long, alias = "fdata-sections", help_heading = "Code")]
    data_sections: bool,

    /// Drop the debug information, without reading it
    #[arg(long, help_heading = "Debug information")]
    strip_debug: bool,

    /// Compress the debug information of an object with zlib
    #[arg(long, hide = true, help_heading = "Debug information")]
    compress_debug_sections: bool,

    /// Allocate only these registers, each as REG or CLASS:REG
    #[arg(long, value_name = "LIST", value_delimiter = ',', help_heading = "Registers")]
    reg_use: Vec<String>,

    /// Allocate none of these registers, nor any that overlaps one
    #[arg(long, value_name = "LIST", value_delimiter = ',', help_heading = "Registers")]
    reg_exclude: Vec<String>,

    /// Fall back to filtered-out registers where an instruction needs more
    #[arg(long, help_heading = "Registers")]
    reg_reserve: bool,

    /// Prove each function's register allocation right (slow)
    #[arg(long, help_heading = "Registers")]
    check_allocation: bool,

    #[command(flatten)]
    passes: Passes,

    #[command(flatten)]
    diversity: Diversity,
}

#[derive(Debug, Args)]
struct Passes {
    /// Use -O2 for these names, numbers and ranges X:Y; a leading - excludes
    #[arg(
        long = "force-O2",
        value_name = "LIST",
        value_delimiter = ',',
        hide = true,
        help_heading = "Passes"
    )]
    force_o2: Vec<String>,

    /// 0 lowers phis to copies before register allocation [default: 1]
    #[arg(long, hide = true, help_heading = "Passes", value_name = "0|1", value_parser = truth)]
    #[arg(require_equals = true, num_args = 0..=1, default_missing_value = "1")]
    phi_edge_split: Option<bool>,

    /// Whether -O2 inlines and optimizes fully [default: 1, unless the input has been optimized]
    #[arg(long, hide = true, help_heading = "Passes", value_name = "0|1", value_parser = truth)]
    #[arg(require_equals = true, num_args = 0..=1, default_missing_value = "1")]
    optimizer: Option<bool>,

    /// Whether -O2 makes two branches of one on an `and` or `or` [default: 1]
    #[arg(long, hide = true, help_heading = "Passes", value_name = "0|1", value_parser = truth)]
    #[arg(require_equals = true, num_args = 0..=1, default_missing_value = "1")]
    enable_sc: Option<bool>,

    /// Count the runs of each block, and print them when the program exits
    #[arg(long, hide = true, help_heading = "Passes")]
    enable_block_profile: bool,
}

#[derive(Debug, Args)]
struct Diversity {
    /// The seed of the flags below
    #[arg(long, value_name = "N", default_value_t = 0, hide = true, help_heading = "Diversification")]
    sz_seed: u64,

    /// Insert no-ops at random
    #[arg(long, hide = true, help_heading = "Diversification")]
    nop_insertion: bool,

    /// The chance of each no-op
    #[arg(long, value_name = "N", default_value_t = 10, hide = true, help_heading = "Diversification")]
    #[arg(value_parser = value_parser!(u8).range(..=100))]
    nop_insertion_percentage: u8,

    /// How many may precede one instruction
    #[arg(long, value_name = "N", default_value_t = 1, hide = true, help_heading = "Diversification")]
    max_nops_per_instruction: u8,

    /// Choose at random among registers of equal cost
    #[arg(long, hide = true, help_heading = "Diversification")]
    randomize_regalloc: bool,

    /// Shuffle the blocks of each function
    #[arg(long, hide = true, help_heading = "Diversification")]
    reorder_basic_blocks: bool,

    /// Shuffle the functions
    #[arg(long, hide = true, help_heading = "Diversification")]
    reorder_functions: bool,

    /// Shuffle the variables
    #[arg(long, hide = true, help_heading = "Diversification")]
    reorder_global_variables: bool,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Level {
    #[value(name = "2", aliases = ["1", "3"])]
    Two,
    #[value(name = "m1", aliases = ["-1", "0"])]
    MinusOne,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Filetype {
    Obj,
    #[value(alias = "iasm")]
    Asm,
    #[value(hide = true)]
    Null,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Model {
    Pic,
    #[value(alias = "dynamic-no-pic")]
    Static,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Reach {
    #[value(alias = "tiny")]
    Small,
    Kernel,
    Medium,
    Large,
}

/// As `llc` names them.
#[derive(Clone, Copy, Debug, ValueEnum)]
enum Architecture {
    #[value(name = "x86-64")]
    X86_64,
    X86,
    Arm,
    Mipsel,
    #[value(alias = "arm64")]
    Aarch64,
}

impl Architecture {
    /// A triple of this architecture, with the system of `target` if that names one.
    fn triple(self, target: Option<&str>) -> String {
        let architecture = match self {
            Self::X86_64 => "x86_64",
            Self::X86 => "i686",
            Self::Arm => "armv7a",
            Self::Mipsel => "mipsel",
            Self::Aarch64 => "aarch64",
        };
        let rest = target.and_then(|target| target.split_once('-')).map(|(_, rest)| rest);
        let system = rest.filter(|rest| rest.starts_with(char::is_alphabetic));
        format!("{architecture}-{}", system.unwrap_or("linux"))
    }
}

impl Translation {
    pub fn filetype(&self) -> Filetype {
        if self.notranslate {
            return Filetype::Null;
        }
        let names_text = self.output.as_ref().and_then(|path| path.extension()).is_some_and(|end| end == "s");
        self.filetype.unwrap_or(if names_text { Filetype::Asm } else { Filetype::Obj })
    }

    pub fn options(&self) -> Options {
        let file_type = match self.filetype() {
            Filetype::Obj | Filetype::Null => FileType::Object,
            Filetype::Asm => FileType::Assembly,
        };
        let mut options = self.generation.options();
        if let Some(file) = self.split_dwarf_file.as_ref().or(self.split_dwarf_output.as_ref()) {
            options = options.split_dwarf(file, self.split_dwarf_output.is_some());
        }
        options
            .file_type(file_type)
            .timing(self.timing)
            .asm_verbose(self.inside.asm_verbose)
            .translate_only(items(&self.translate_only))
            .externalize(self.externalize)
            .prefix(self.prefix.as_deref().unwrap_or_default())
    }
}

impl Generation {
    pub fn options(&self) -> Options {
        let mut options = Options::new()
            .recipe(match self.recipe {
                Level::Two => Recipe::O2,
                Level::MinusOne => Recipe::Om1,
            })
            .relocation_model(match self.relocation_model {
                Model::Pic => RelocationModel::Pic,
                Model::Static => RelocationModel::Static,
            })
            .mattr(items(&self.mattr).filter(|&feature| feature != BASELINE))
            .sandbox(self.sandbox)
            .function_sections(self.function_sections)
            .data_sections(self.data_sections)
            .strip_debug(self.strip_debug)
            .compress_debug(self.compress_debug_sections)
            .reg_use(items(&self.reg_use))
            .reg_exclude(items(&self.reg_exclude))
            .reg_reserve(self.reg_reserve)
            .allow_gnu_assembler(true)
            .check_allocation(self.check_allocation);
        if let Some(architecture) = self.march {
            options = options.target(architecture.triple(self.target.as_deref()));
        } else if let Some(target) = &self.target {
            options = options.target(target);
        }
        if let Some(reach) = self.code_model {
            options = options.code_model(match reach {
                Reach::Small => CodeModel::Small,
                Reach::Kernel => CodeModel::Kernel,
                Reach::Medium => CodeModel::Medium,
                Reach::Large => CodeModel::Large,
            });
        }
        if let Some(cpu) = &self.mcpu {
            options = options.cpu(cpu);
        }
        if let Some(threads) = self.threads {
            options = options.threads(threads);
        }
        self.diversity.apply(self.passes.apply(options))
    }
}

impl Passes {
    fn apply(&self, mut options: Options) -> Options {
        if let Some(runs) = self.optimizer {
            options = options.optimizer(runs);
        }
        if let Some(short_circuit) = self.enable_sc {
            options = options.short_circuit(short_circuit);
        }
        options
            .force_o2(items(&self.force_o2))
            .phi_edge_split(self.phi_edge_split.unwrap_or(true))
            .block_profile(self.enable_block_profile)
    }
}

impl Diversity {
    fn apply(&self, options: Options) -> Options {
        let tries = if self.nop_insertion { self.max_nops_per_instruction } else { 0 };
        options
            .seed(self.sz_seed)
            .nop_insertion(self.nop_insertion_percentage, tries)
            .randomize_regalloc(self.randomize_regalloc)
            .reorder_blocks(self.reorder_basic_blocks)
            .reorder_functions(self.reorder_functions)
            .reorder_variables(self.reorder_global_variables)
    }
}

/// The items of a list, which may be empty or have spaces after its commas.
fn items(list: &[String]) -> impl Iterator<Item = &str> {
    list.iter().map(|item| item.trim()).filter(|item| !item.is_empty())
}
