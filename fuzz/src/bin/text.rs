//! Fuzzes the text reader. Changed bytes rarely get past the parser, so most mutations change words and lines.

#![no_main]

use fastrand::Rng;
use subzero_fuzz::{BITCODE_MAGIC, PEXE_MAGIC, check, hide_assemblers};

/// A word of one of these lists can stand for another.
const FAMILIES: [&str; 8] = [
    "i1 i2 i7 i8 i16 i24 i32 i33 i64 i65 i128 i129 i1000 ptr",
    "half bfloat float double x86_fp80 fp128",
    "0 1 2 3 4 7 8 16 31 32 63 64 128 255 4096 65536 2147483647 2147483648 4294967296 9223372036854775807 -1 \
     -128 -2147483648 -9223372036854775808 undef poison zeroinitializer",
    "add sub mul udiv sdiv urem srem and or xor shl lshr ashr",
    "fadd fsub fmul fdiv frem",
    "eq ne ugt uge ult ule sgt sge slt sle",
    "zext sext trunc bitcast fptosi fptoui sitofp uitofp fpext fptrunc ptrtoint inttoptr",
    "private internal weak weak_odr linkonce_odr common appending external extern_weak available_externally",
];

libfuzzer_sys::fuzz_target!(init: hide_assemblers(), |data: &[u8]| {
    if !data.starts_with(BITCODE_MAGIC) && !data.starts_with(PEXE_MAGIC) {
        check(data);
    }
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let mut random = Rng::with_seed(seed.into());
    let text = &data[..size.saturating_sub(1)];
    let changed = match random.u8(..8) {
        0 | 1 => None,
        2 => change_a_line(text, &mut random),
        _ => change_a_word(text, &mut random),
    };
    match changed.filter(|text| text.len() < max_size) {
        Some(mut text) => {
            text.push(if random.bool() { random.u8(..) } else { data[size - 1] });
            data[..text.len()].copy_from_slice(&text);
            text.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(data, size, max_size),
    }
});

/// Drops a line, or moves it.
fn change_a_line(text: &[u8], random: &mut Rng) -> Option<Vec<u8>> {
    let mut lines: Vec<_> = text.split_inclusive(|&byte| byte == b'\n').collect();
    let line = lines.remove(random.choice(0..lines.len())?);
    if random.bool() {
        lines.insert(random.usize(..=lines.len()), line);
    }
    Some(lines.concat())
}

/// Replaces a word, in one place or in all, by one of its family or by one that starts alike.
fn change_a_word(text: &[u8], random: &mut Rng) -> Option<Vec<u8>> {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"%@_.-".contains(byte);
    let mut pieces: Vec<_> = text.chunk_by(|a, b| is_in_word(a) == is_in_word(b)).collect();
    let words: Vec<_> = (0..pieces.len()).filter(|&index| is_in_word(&pieces[index][0])).collect();
    let place = *random.choice(&words)?;
    let old = pieces[place];
    let mut families = FAMILIES.iter().map(|family| family.split(' ').map(str::as_bytes).collect::<Vec<_>>());
    let alike = || words.iter().map(|&index| pieces[index]).filter(|word| word[0] == old[0]).collect();
    let new = random.choice(families.find(|family| family.contains(&old)).unwrap_or_else(alike))?;
    if random.bool() {
        pieces.iter_mut().filter(|piece| **piece == old).for_each(|piece| *piece = new);
    }
    pieces[place] = new;
    Some(pieces.concat())
}
