//! What the fuzz targets share. An input is a file for Subzero, and one more byte that picks the options.

use subzero_codegen::{ErrorKind, FileType, Options, Recipe, RelocationModel, translate};

pub const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";
pub const PEXE_MAGIC: &[u8] = b"PEXE";

/// Targets and their features. The choices beyond them leave both to the module.
const TARGETS: [(&str, &[&str]); 7] = [
    ("x86-64", &[]),
    ("x86-64", &["sse4.2", "popcnt", "lzcnt", "bmi", "bmi2"]),
    ("x86-32", &[]),
    ("arm32", &[]),
    ("arm32", &["neon", "hwdiv-arm"]),
    ("mips32", &[]),
    ("aarch64", &[]),
];

/// Keeps random inline assembly from the system's assembler, which is not what is being tested.
pub fn hide_assemblers() {
    // SAFETY: the fuzzer calls this before it starts any thread.
    unsafe { std::env::set_var("PATH", "/nonexistent") };
}

/// Translates the input, and panics unless that gives an output or a proper refusal.
pub fn check(data: &[u8]) {
    let Some((&choice, input)) = data.split_last() else { return };
    match translate(input, &options(choice)) {
        Ok(output) => output.write_to(std::io::sink()).expect("a sink takes everything"),
        Err(error) => {
            assert_ne!(error.kind(), ErrorKind::Internal, "{error}");
            assert!(error.span().is_none_or(|span| input.get(span).is_some()), "a wild span: {error}");
        }
    }
}

fn options(choice: u8) -> Options {
    let [is_quick, is_text, is_static, has_sections] = [3, 4, 5, 6].map(|bit| choice >> bit & 1 != 0);
    let options = Options::new()
        .threads(0)
        .check_allocation(true)
        .recipe(if is_quick { Recipe::Om1 } else { Recipe::O2 })
        .file_type(if is_text { FileType::Assembly } else { FileType::Object })
        .relocation_model(if is_static { RelocationModel::Static } else { RelocationModel::Pic })
        .function_sections(has_sections)
        .data_sections(has_sections);
    match TARGETS.get(usize::from(choice % 8)) {
        Some(&(name, features)) => options.target(name).mattr(features.iter().copied()),
        None => options,
    }
}
