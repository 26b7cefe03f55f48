//! Translates with the conventions that x86-64 has only in tests: see `targets/x86/tests.rs`.

use std::fmt::Write;
use std::process::Command;

use super::{Options, translate};
use crate::machine::Recipe;

const NAMES: [&str; 3] = ["ccc", "preserve_mostcc", "preserve_nonecc"];

/// Functions in every convention that keep `live` values across calls of one in every convention, and what
/// the outermost returns. Each call passes through a function that ends in a tail call.
fn module(live: u64) -> (String, u64) {
    const LEVELS: u64 = 3;
    let numbers = Vec::from_iter((0..LEVELS * live).map(|index| format!("i64 {}", index * index + 1)));
    let mut text = format!("@numbers = global [{} x i64] [{}]\n", numbers.len(), numbers.join(", "));
    let mut expected = 0u64;
    for level in 0..LEVELS {
        let (mut body, mut sum) = (String::new(), "0".to_string());
        for index in level * live..(level + 1) * live {
            writeln!(
                body,
                "%v{index} = load volatile i64, ptr getelementptr (i64, ptr @numbers, i64 {index})"
            )
            .unwrap();
        }
        for name in NAMES.iter().filter(|_| level > 0) {
            writeln!(body, "%ignored.{name} = call {name} i64 @jump{}.{name}()", level - 1).unwrap();
            writeln!(body, "%{name} = call {name} i64 @f{}.{name}()", level - 1).unwrap();
            writeln!(body, "%sum.{name} = add i64 {sum}, %{name}").unwrap();
            sum = format!("%sum.{name}");
        }
        expected = expected.wrapping_mul(3);
        for index in level * live..(level + 1) * live {
            writeln!(body, "%m{index} = mul i64 {sum}, 31\n%s{index} = add i64 %m{index}, %v{index}")
                .unwrap();
            (sum, expected) =
                (format!("%s{index}"), expected.wrapping_mul(31).wrapping_add(index * index + 1));
        }
        for (name, other) in NAMES.iter().zip(NAMES.iter().cycle().skip(2)) {
            writeln!(text, "define {name} i64 @f{level}.{name}() {{\n{body}ret i64 {sum}\n}}").unwrap();
            let call = format!("%r = tail call {other} i64 @f{level}.{other}()");
            writeln!(text, "define {name} i64 @jump{level}.{name}() {{\n{call}\nret i64 %r\n}}").unwrap();
        }
    }
    text += "define i64 @outermost() {\n%r = call i64 @f2.ccc()\nret i64 %r\n}";
    (text, expected)
}

#[test]
fn values_survive_calls_between_conventions() {
    let folder = tempfile::tempdir().unwrap();
    let main =
        "int printf(const char *, ...); long outermost(void); int main() { printf(\"%lu\", outermost()); }";
    std::fs::write(folder.path().join("main.c"), main).unwrap();
    for (recipe, live) in [(Recipe::O2, 4), (Recipe::O2, 16), (Recipe::Om1, 16)] {
        let (text, expected) = module(live);
        let options = Options::new().target("x86-64").recipe(recipe).check_allocation(true);
        let object = translate(text.as_bytes(), &options).unwrap();
        std::fs::write(folder.path().join("module.o"), object.into_bytes()).unwrap();
        let linked = Command::new("gcc").args(["main.c", "module.o"]).current_dir(&folder).status();
        assert!(linked.unwrap().success());
        let output = Command::new(folder.path().join("a.out")).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout), expected.to_string(), "{recipe:?} {live}");
    }
}

#[test]
fn a_convention_without_a_row_is_refused_by_name() {
    let definition = "define x86_64_sysvcc void @f() {\nret void\n}";
    let call = "define void @f(ptr %g) {\ncall x86_64_sysvcc void %g()\nret void\n}";
    for text in [definition, call] {
        assert!(translate(text.as_bytes(), &Options::new().target("x86-64")).is_ok());
        let error = translate(text.as_bytes(), &Options::new().target("x86-32")).unwrap_err().to_string();
        assert!(error.contains("`x86_64_sysvcc`") && error.contains("`f`"), "{error}");
    }
}
