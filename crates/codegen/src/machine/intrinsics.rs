//! A target's own intrinsics, as a table with one row for each.
//!
//! A row is a line of text and a *form*, which tells the target how to select it. The text is the name without
//! `llvm.` and the target's prefix, and a signature such as `v8i16(v16i8,v16i8,#i8)`. A mark before the type of an
//! operand gives its role: `#` is a constant, and a target may have more. The tests read the same text.
//!
//! An *overloaded* row has no types in its name, and `T`, `U` or `V` in its signature. Its group lists what those stand
//! for after its features, as in `neon for v8i16/v8i8 v4i32/v4i16`.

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

type Index = FxHashMap<&'static [u8], Vec<Line>>;

/// The rows hold no pointer, and are indexed when first asked for, so they cost other modules nothing.
pub struct Table<F: 'static> {
    prefix: &'static str,
    lines: &'static str,
    forms: &'static [F],
    by_name: OnceLock<Index>,
}

/// The index of a row, and its text after the name.
type Line = (usize, &'static str);

#[derive(Clone, Copy)]
pub struct Row<F> {
    pub form: F,
    /// Separated by commas.
    pub features: &'static str,
    results: &'static str,
    operands: &'static str,
    /// What `T`, `U` and `V` stand for, separated by slashes.
    overload: &'static str,
}

impl<F: Copy> Table<F> {
    pub const fn new(prefix: &'static str, lines: &'static str, forms: &'static [F]) -> Self {
        Self { prefix, lines, forms, by_name: OnceLock::new() }
    }

    /// The row for the function with this whole name.
    pub fn find(&self, name: &[u8]) -> Option<Row<F>> {
        self.rows(name.strip_suffix(b".p0").unwrap_or(name)).next()
    }

    /// Each row with this name, once for each of its overloads.
    pub fn rows(&self, name: &[u8]) -> impl Iterator<Item = Row<F>> + use<'_, F> {
        let by_name = self.by_name.get_or_init(|| {
            let mut by_name = FxHashMap::<_, Vec<_>>::default();
            for (index, (name, rest)) in
                self.lines.lines().filter_map(|line| line.split_once(' ')).enumerate()
            {
                by_name.entry(name.as_bytes()).or_default().push((index, rest));
            }
            by_name
        });
        let name =
            name.strip_prefix(b"llvm.").map(|name| name.strip_prefix(self.prefix.as_bytes()).unwrap_or(name));
        let rows =
            name.and_then(|name| by_name.get(name)).into_iter().flatten().filter_map(|&(index, rest)| {
                let (results, rest) = rest.split_once('(')?;
                let (operands, group) = rest.split_once(") ")?;
                let (features, overloads) = group.split_once(" for ").unwrap_or((group, ""));
                let form = self.forms[index];
                Some(overloads.split(' ').map(move |overload| Row {
                    form,
                    features,
                    results,
                    operands,
                    overload,
                }))
            });
        rows.flatten()
    }
}

impl<F> Row<F> {
    /// The members of the result. `pointer` is the integer of an address.
    pub fn results(&self, pointer: Type) -> impl Iterator<Item = Type> + use<F> {
        words(self.results, self.overload, pointer).map(|(_, ty)| ty)
    }

    /// The mark and the type of each operand.
    pub fn operands(&self, pointer: Type) -> impl Iterator<Item = (Option<char>, Type)> + use<F> {
        words(self.operands, self.overload, pointer)
    }

    /// What `T` stands for, if it is overloaded.
    pub fn chosen_type(&self) -> Option<Type> {
        self.overload.split('/').next().and_then(parse)
    }
}

fn words(
    list: &'static str,
    overload: &'static str,
    pointer: Type,
) -> impl Iterator<Item = (Option<char>, Type)> {
    list.split_terminator(',').map(move |word| {
        let mark = word.chars().next().filter(char::is_ascii_punctuation);
        let word = &word[usize::from(mark.is_some())..];
        let word = "TUV".find(word).and_then(|index| overload.split('/').nth(index)).unwrap_or(word);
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
