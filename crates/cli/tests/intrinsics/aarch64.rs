//! The rows of AArch64, under qemu.

use std::fmt::Write;

use fastrand::Rng;
use libtest_mimic::Trial;

use super::{Case, Row, confine, module, rows, run};
use crate::encodings;
use crate::support::{TARGETS, test};

const TABLE: &str = include_str!("../../../codegen/src/targets/aarch64/intrinsics.rs");

/// Rows that are only encoded: they trap, change the processor's state, or give no two results alike.
/// `programs/aarch64_system.c` runs most of them.
const NOT_COMPARED: [&str; 6] = ["break", "hlt", "hint", "get.", "set.", "rndr"];

pub fn tests() -> Vec<Trial> {
    let (target, all) =
        (TARGETS.iter().find(|target| target.name == "aarch64").expect("the target"), rows(TABLE));
    assert!(all.len() > 1300, "only {} rows were read", all.len());
    let is_compared = |row: &Row| !NOT_COMPARED.iter().any(|start| row.name.starts_with(start));
    let compared = Vec::from_iter(all.iter().copied().filter(is_compared));
    let mut confined = all.clone();
    confined.retain(|row| !["hlt", "hint", "rndr"].iter().any(|start| row.name.starts_with(start)));
    let text = |rows: &[Row]| {
        let mut random = Rng::with_seed(1);
        module(rows.iter().map(|row| case(row, &mut random)))
    };
    vec![
        test("intrinsics/aarch64/run".into(), target, move |here| run(here, &text(&compared))),
        test("intrinsics/aarch64/confined".into(), target, move |here| confine(here, &text(&confined))),
        test("intrinsics/aarch64/encoded".into(), target, move |here| {
            here.write("rows.ll", text(&all))?;
            encodings::compare(here, "rows.ll", &["-O2"])
        }),
    ]
}

/// The lanes of a type of a row, and their width.
fn shape(word: &str) -> Option<(u32, u32)> {
    let (lanes, lane) = word.split_once(['i', 'f'])?;
    Some((lanes.trim_matches(['v', 'b']).parse().unwrap_or(1), lane.parse().ok()?))
}

fn case(row: &Row, random: &mut Rng) -> Case {
    let words = Vec::from_iter(row.operands.split(','));
    let widths = [words[0], row.results].into_iter().filter_map(|word| Some(shape(word)?.1));
    let bits = widths.min().unwrap_or_default();
    let (mut body, mut arguments) = (String::new(), Vec::new());
    for (index, (mark, ty)) in row.operands().enumerate() {
        let value = match mark {
            Some('<') if ty.starts_with('<') => format!("splat (i{bits} {})", random.u32(..bits)),
            Some('<') => random.u32(..bits).to_string(),
            Some('>') => random.u32(1..=bits).to_string(),
            Some('@') => random.u32(..shape(words[index - 1]).expect("a vector").0).to_string(),
            Some(_) if row.name == "prefetch" => [0, 1, 2, 1, 1][index].to_string(),
            Some(_) => random.u32(if row.name == "crypto.xar" { 0..64 } else { 1..4 }).to_string(),
            None if ty == "ptr" => {
                _ = writeln!(body, "%v{index} = getelementptr i8, ptr %out, i32 2048");
                format!("%v{index}")
            }
            None => {
                _ = writeln!(body, "%at{index} = getelementptr i8, ptr %in, i32 {}", 64 * index);
                _ = writeln!(body, "%v{index} = load volatile {ty}, ptr %at{index}");
                format!("%v{index}")
            }
        };
        arguments.push(format!("{ty} {value}"));
    }
    let result = row.result();
    let callee = format!("{result} @llvm.aarch64.{}", row.name);
    let call = format!("call {callee}({})", arguments.join(", "));
    let is_signed_reduction =
        ["smaxv", "sminv", "saddv", "saddlv"].iter().any(|part| row.name.contains(part));
    _ = match row.results {
        "" => writeln!(body, "{call}"),
        // The bits above those of the lane are undefined.
        "i32" if is_signed_reduction && bits < 32 => {
            let bits = bits << u32::from(row.name.contains("lv"));
            writeln!(
                body,
                "%r = {call}\n%low = and i32 %r, {}\nstore i32 %low, ptr %out",
                (u32::MAX >> (32 - bits)) as i32
            )
        }
        _ => writeln!(body, "%r = {call}\nstore {result} %r, ptr %out"),
    };
    let declaration =
        format!("declare {callee}({})\n", Vec::from_iter(row.operands().map(|(_, ty)| ty)).join(", "));
    Case { name: row.name, features: row.features().chain(["neon"]).collect(), body, declaration }
}
