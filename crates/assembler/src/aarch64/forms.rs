//! Reads `instructions.txt`, whose first lines explain the notation, and `names.txt`.

use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashMap;

use super::operands::SIZES;
use crate::table;

/// The ways to encode a size: the bits that each of `b`, `h`, `s` and `d` flips.
const SIZE_BITS: [(&str, [u32; 4]); 14] = [
    ("sf", [0, 0, 0, 1 << 31]),
    ("sfn", [0, 0, 0, 1 << 31 | 1 << 22]),
    ("q64", [0, 0, 0, 1 << 30]),
    ("size", [0, 1 << 22, 2 << 22, 3 << 22]),
    ("size10", [0, 1 << 10, 2 << 10, 3 << 10]),
    ("size30", [0, 1 << 30, 2 << 30, 3 << 30]),
    ("imm5", [1 << 16, 2 << 16, 4 << 16, 8 << 16]),
    ("immh", [8 << 16, 16 << 16, 32 << 16, 64 << 16]),
    ("type", [0, 3 << 22, 0, 1 << 22]),
    ("narrow", [0, 0, 1 << 22, 0]),
    ("fsame", [0, 0x0060_c000, 0, 1 << 22]),
    ("fmisc", [0, 0x0058_0000, 0, 1 << 22]),
    ("felement", [0, 1 << 23, 0, 1 << 22]),
    ("facross", [0, 1 << 29, 0, 1 << 22]),
];
const FULL_BITS: u32 = 1 << 30;
const SCALAR_BITS: u32 = 5 << 28;

/// How much of a vector register an instruction works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    Half,
    Full,
    Scalar,
}

/// A form at one size and width.
#[derive(Clone, Copy, Debug)]
pub struct Variant {
    pub size: u32,
    pub width: Width,
    pub bits: u32,
}

#[derive(Debug)]
pub struct Form {
    pub operands: Vec<&'static str>,
    pub variants: Vec<Variant>,
    #[cfg(test)]
    pub is_of_llvm: bool,
    /// Its full variants have a `2` after the mnemonic.
    has_upper: bool,
}

/// A form of one mnemonic.
pub struct Row {
    pub form: Arc<Form>,
    pub bits: u32,
    is_upper: bool,
}

impl Row {
    pub fn variants(&self) -> impl Iterator<Item = Variant> {
        let is_own =
            |variant: &Variant| !self.form.has_upper || (variant.width == Width::Full) == self.is_upper;
        self.form.variants.iter().copied().filter(is_own)
    }
}

pub static ROWS: LazyLock<FxHashMap<String, Vec<Row>>> = LazyLock::new(|| {
    let mut rows = FxHashMap::<String, Vec<Row>>::default();
    table::read(include_str!("instructions.txt"), parse, |name, bits, form| {
        for is_upper in [false, true].into_iter().take(1 + usize::from(form.has_upper)) {
            let name = [name, if is_upper { "2" } else { "" }].concat();
            rows.entry(name).or_default().push(Row { form: form.clone(), bits, is_upper });
        }
    });
    rows
});

/// The number of each name, by its kind.
pub static NAMES: LazyLock<FxHashMap<&str, FxHashMap<String, u32>>> = LazyLock::new(|| {
    let mut names = FxHashMap::<_, FxHashMap<_, _>>::default();
    table::read(
        include_str!("names.txt"),
        |kind| kind,
        |name, number, &kind| {
            names.entry(kind).or_default().insert(name.to_owned(), number);
        },
    );
    names
});

fn parse(line: &'static str) -> Arc<Form> {
    let (operands, encoding) = line.split_once('=').expect("a form has an encoding");
    let operands: Vec<&str> = operands.trim().split_terminator(',').collect();
    let words: Vec<&str> = encoding.split_ascii_whitespace().collect();
    let bits = u32::from_str_radix(words[0], 16).expect("the table has a hexadecimal number");
    let has = |flag| words[1..].contains(&flag);
    let sizes = |mark: char| words.iter().find_map(|word| word.strip_prefix(mark));
    let is_integer = sizes('@').is_none() && operands.iter().any(|operand| operand.starts_with('R'));
    let is_vector =
        operands.iter().any(|operand| operand.starts_with(['V', 'Y', 'P', '{']) && !operand.contains('.'));
    let size_bits = SIZE_BITS.iter().find(|row| has(row.0)).or(is_integer.then_some(&SIZE_BITS[0]));
    let mut variants = Vec::new();
    let mut add = |letters: &str, width, width_bits| {
        for size in letters.chars().filter_map(|letter| SIZES.find(letter)) {
            let is_left_out = is_vector && (size == 3 && !has("1d") || size == 2 && has("no2s"));
            if width != Width::Half || !is_left_out {
                let bits = bits ^ size_bits.map_or(0, |row| row.1[size]) ^ width_bits;
                variants.push(Variant { size: size as u32, width, bits });
            }
        }
    };
    let letters = sizes('@').unwrap_or(if is_integer { "sd" } else { "b" });
    add(letters, Width::Half, 0);
    add(if is_vector { letters } else { "" }, Width::Full, FULL_BITS);
    add(sizes('+').unwrap_or(""), Width::Scalar, SCALAR_BITS);
    Arc::new(Form {
        operands,
        variants,
        #[cfg(test)]
        is_of_llvm: has("llvm"),
        has_upper: has("upper"),
    })
}
