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

/// Mutates a bitstream. Its fields are not whole bytes and its blocks state their lengths, so most mutations
/// change a few bits in place.
pub fn mutate_bits(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    const MOST_BITS: usize = 48;
    let mut random = fastrand::Rng::with_seed(seed.into());
    if 8 * size <= MOST_BITS || random.u8(..8) == 0 {
        return libfuzzer_sys::fuzzer_mutate(data, size, max_size);
    }
    let [from, to] = [(); 2].map(|()| random.usize(..8 * size - MOST_BITS));
    let copies = random.u8(..4) == 0;
    for offset in 0..random.usize(1..=if copies { MOST_BITS } else { 4 }) {
        let (from, to) = (from + offset, to + offset);
        let bit = if copies { data[from / 8] >> (from % 8) & 1 } else { random.u8(..2) };
        data[to / 8] = data[to / 8] & !(1 << (to % 8)) | bit << (to % 8);
    }
    if random.bool() {
        data[size - 1] = random.u8(..);
    }
    size
}

fn options(choice: u8) -> Options {
    let [is_quick, is_text, is_static, has_sections, is_unusual] =
        [3, 4, 5, 6, 7].map(|bit| choice >> bit & 1 != 0);
    let options = Options::new()
        .threads(0)
        .check_allocation(true)
        .recipe(if is_quick { Recipe::Om1 } else { Recipe::O2 })
        .file_type(if is_text { FileType::Assembly } else { FileType::Object })
        .relocation_model(if is_static { RelocationModel::Static } else { RelocationModel::Pic })
        .phi_edge_split(!is_unusual)
        .randomize_regalloc(is_unusual)
        .reorder_blocks(is_unusual)
        .function_sections(has_sections)
        .data_sections(has_sections);
    match TARGETS.get(usize::from(choice % 8)) {
        Some(&(name, features)) => options.target(name).mattr(features.iter().copied()),
        None => options,
    }
}
