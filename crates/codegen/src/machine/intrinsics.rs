//! A target's own intrinsics, as a table with one row for each.
//!
//! A row is a line of text and a *form*, which tells the target how to select it. The text is the name without
//! `llvm.` and the target's prefix, and a signature such as `v8i16(v16i8,v16i8,#i8)`. A mark before the type of an
//! operand gives its role: `#` is a constant, and a target may have more. The tests read the same text.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use crate::ir::Type;

/// Declares a [`Table`] from groups of rows. A group has the names of the features that it belongs to, and a
/// value for the target that says what it needs.
macro_rules! intrinsics {
    ($name:ident, $prefix:literal, $needs:ty, $form:ty;
     $($features:literal needs $need:expr => { $($text:literal => $row:expr,)* })*) => {
        pub static $name: $crate::machine::intrinsics::Table<($needs, $form)> = $crate::machine::intrinsics::Table::new(
            $prefix,
            concat!($($($text, " ", $features, "\n",)*)*),
            &[$($(($need, $row),)*)*],
        );
    };
}
pub(crate) use intrinsics;

/// The rows hold no pointer, and are indexed when first asked for, so they cost other modules nothing.
pub struct Table<F: 'static> {
    prefix: &'static str,
    lines: &'static str,
    forms: &'static [F],
    by_name: OnceLock<FxHashMap<&'static [u8], (usize, &'static str)>>,
}

#[derive(Clone, Copy)]
pub struct Row<F> {
    pub form: F,
    /// Separated by commas.
    pub features: &'static str,
    results: &'static str,
    operands: &'static str,
}

impl<F: Copy> Table<F> {
    pub const fn new(prefix: &'static str, lines: &'static str, forms: &'static [F]) -> Self {
        Self { prefix, lines, forms, by_name: OnceLock::new() }
    }

    /// The row for the function with this whole name.
    pub fn find(&self, name: &[u8]) -> Option<Row<F>> {
        let name = name.strip_prefix(b"llvm.")?;
        let name = name.strip_prefix(self.prefix.as_bytes()).unwrap_or(name);
        let by_name = self.by_name.get_or_init(|| {
            let rows = self.lines.lines().filter_map(|line| line.split_once(' '));
            rows.enumerate().map(|(index, (name, rest))| (name.as_bytes(), (index, rest))).collect()
        });
        let &(index, rest) = by_name.get(name.strip_suffix(b".p0").unwrap_or(name))?;
        let (results, rest) = rest.split_once('(')?;
        let (operands, features) = rest.split_once(") ")?;
        Some(Row { form: self.forms[index], features, results, operands })
    }
}

impl<F> Row<F> {
    /// The members of the result. `pointer` is the integer of an address.
    pub fn results(&self, pointer: Type) -> impl Iterator<Item = Type> + use<F> {
        words(self.results, pointer).map(|(_, ty)| ty)
    }

    /// The mark and the type of each operand.
    pub fn operands(&self, pointer: Type) -> impl Iterator<Item = (Option<char>, Type)> + use<F> {
        words(self.operands, pointer)
    }
}

fn words(list: &'static str, pointer: Type) -> impl Iterator<Item = (Option<char>, Type)> {
    list.split_terminator(',').map(move |word| {
        let mark = word.chars().next().filter(char::is_ascii_punctuation);
        let word = &word[usize::from(mark.is_some())..];
        (mark, if word == "ptr" { pointer } else { parse(word).expect("the tests read every row") })
    })
}

/// `i32`, `f64`, `v4f32` or `v8bf16`.
fn parse(word: &str) -> Option<Type> {
    let (lanes, lane) = word.split_at(word.find(['i', 'f', 'b'])?);
    let lanes = lanes.strip_prefix('v').map_or(Some(0), |lanes| lanes.parse().ok())?;
    let lane = match lane.split_at(1) {
        ("i", bits) => Type::int(bits.parse().ok()?),
        ("f", bits) => Type::float(bits.parse().ok()?),
        _ => Type::BF16,
    };
    Some(lane.with_lanes(lanes))
}
