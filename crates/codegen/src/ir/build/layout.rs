//! LLVM's data layout strings.

use std::collections::BTreeMap;

use crate::ir::{DataLayout, Segment};
use crate::support::{Result, bail, error};

/// The layout of a module that gives `text`, which may be empty, for a target whose own layout is `native`.
pub fn module_layout(text: &str, native: &str) -> Result<DataLayout> {
    let native = parse_layout(native)?;
    if text.is_empty() {
        return Ok(native);
    }
    let layout = parse_layout(text)?;
    if layout.pointer_bits != native.pointer_bits {
        bail!(
            Options,
            "the module's data layout has {}-bit pointers, and the target has {}-bit ones; make the IR for this \
             target, as with `clang --target`",
            layout.pointer_bits,
            native.pointer_bits
        );
    }
    Ok(DataLayout { has_underscores: native.has_underscores, ..layout })
}

/// Parses a layout. What it leaves out has LLVM's defaults.
pub fn parse_layout(text: &str) -> Result<DataLayout> {
    let mut layout = DataLayout {
        pointer_bits: 64,
        has_underscores: false,
        unusual_spaces: Vec::new(),
        ints: vec![(1, 1), (8, 1), (16, 2), (32, 4), (64, 4)],
        floats: Vec::new(),
        vectors: Vec::new(),
    };
    let mut spaces = BTreeMap::new();
    for part in text.split('-').filter(|part| !part.is_empty()) {
        let invalid = || error!(Invalid, "`{part}` in the data layout is malformed");
        let refused = || error!(Unsupported, "`{part}` in the data layout");
        let (letter, rest) = part.split_at_checked(1).ok_or_else(invalid)?;
        let numbers = || -> Result<Vec<u32>> {
            let number = |digits: &str| if digits.is_empty() { Ok(0) } else { digits.parse::<u16>() };
            rest.split(':').map(|digits| number(digits).map(u32::from).map_err(|_| invalid())).collect()
        };
        match letter {
            "E" => bail!(Unsupported, "a big-endian data layout"),
            "A" | "P" | "G" if rest.parse().ok().and_then(Segment::of_space).is_some() => {
                return Err(refused());
            }
            "p" if rest.starts_with(':') || rest.starts_with("0:") => {
                let [_, bits, align, ref more @ ..] = numbers()?[..] else { return Err(invalid()) };
                let index_bits = more.get(1).copied().unwrap_or(bits);
                if !matches!(bits, 32 | 64) || align != bits || index_bits != bits {
                    return Err(refused());
                }
                layout.pointer_bits = bits;
            }
            "p" => {
                // Letters before the number say that its pointers are not integers, which only binds the optimizer.
                let fields =
                    rest.trim_start_matches(char::is_alphabetic).split(':').map(|field| field.parse().ok());
                let [Some(space), Some(bits), Some(align), ref more @ ..] =
                    fields.collect::<Vec<Option<u64>>>()[..]
                else {
                    return Err(invalid());
                };
                spaces.insert(space, [bits, align, more.get(1).copied().flatten().unwrap_or(bits)]);
            }
            "a" if numbers()?.get(1).is_some_and(|&align| align > 8) => return Err(refused()),
            "i" | "f" | "v" => {
                let [bits, align, ..] = numbers()?[..] else { return Err(invalid()) };
                if bits == 0 || align < 8 || !align.is_power_of_two() {
                    return Err(invalid());
                }
                if align > bits.next_power_of_two().max(8) {
                    return Err(refused());
                }
                let table = match letter {
                    "i" => &mut layout.ints,
                    "f" => &mut layout.floats,
                    _ => &mut layout.vectors,
                };
                table.retain(|entry| entry.0 != bits);
                table.insert(table.partition_point(|entry| entry.0 < bits), (bits, align / 8));
            }
            "m" => layout.has_underscores = rest == ":o",
            "e" | "n" | "s" | "S" | "F" | "a" | "A" | "P" | "G" => {}
            _ => return Err(invalid()),
        }
    }
    spaces.retain(|_, widths| *widths != [layout.pointer_bits.into(); 3]);
    layout.unusual_spaces.extend(spaces.into_keys());
    Ok(layout)
}
