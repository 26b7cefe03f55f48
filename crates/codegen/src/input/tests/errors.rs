//! What bad input is told.

use super::{assemble, read_all};
use crate::ir::build::limits::MAX_NESTING;
use crate::support::{Error, ErrorKind};

fn refusal(input: impl AsRef<[u8]>) -> Error {
    read_all(input.as_ref()).err().unwrap_or_else(|| panic!("accepted {}", input.as_ref().escape_ascii()))
}

#[track_caller]
fn assert_says(error: &Error, words: &str) {
    assert!(error.to_string().contains(words), "`{error}` does not say `{words}`");
}

#[test]
fn invalid_instructions_are_pointed_at() {
    for (body, words, blamed) in [
        ("%x = add i64 %a, 1\nret void", "expected a value of type i64, found i32", "%a"),
        ("%x = add i32 %y, 1\nret void", "`%y` is not defined", "%y"),
        ("br label %nowhere", "`%nowhere` is not defined", "%nowhere"),
        ("%a = add i32 1, 1\nret void", "`%a` is defined twice", "%a"),
        ("%x = fadd i32 %a, %a\nret void", "`fadd` does not apply to i32", "%x = fadd i32 %a, %a"),
        ("%x = zext i32 %a to i8\nret void", "no `zext` from i32 to i8", "%x = zext i32 %a to i8"),
        ("%x = fadd float 1.0e39, 0.5\nret void", "expected a value of type float", "1.0e39"),
        ("%x = ad i32 1, 1\nret void", "expected an instruction", "ad"),
        ("%x = add i32 1, 1", "expected a terminator", "}"),
        ("ret i32 %a", "the function returns void", "ret i32 %a"),
        ("call i8 @llvm.ctpop.i8(i32 %a)\nret void", "wrong signature", "call i8 @llvm.ctpop.i8(i32 %a)"),
        ("call void @f(i32 nest %a)\nret void", "do not apply to i32", "call void @f(i32 nest %a)"),
        (
            "call void @f(ptr nest @f, ptr nest @f)\nret void",
            "more than one",
            "call void @f(ptr nest @f, ptr nest @f)",
        ),
        ("%x = add i32 %y, 1\n%y = add i32 1, 1\nret void", "", "%x = add i32 %y, 1"),
    ] {
        let text = format!("define void @f(i32 %a) {{\n{body}\n}}");
        let error = refusal(&text);
        assert_says(&error, words);
        assert_eq!((error.kind(), error.function()), (ErrorKind::Invalid, Some("f")));
        assert_eq!(&text[error.span().unwrap()], blamed);
    }
}

#[test]
fn invalid_globals_are_named() {
    for (text, words) in [
        ("@a = alias i8, ptr @b\n@b = alias i8, ptr @a", "aliases form a cycle, in `a`"),
        ("@a = global [2 x i8] [i8 1]", "1 members instead of 2, in `a`"),
        ("@a = global i8 0\n@\"\\01a\" = global i8 0", "is defined twice"),
        ("%t = type { %t }", "contains itself"),
        ("@a = interal global i8 0", "found `interal`"),
    ] {
        let error = refusal(text);
        assert_says(&error, words);
        assert!(error.span().is_some(), "{error}");
    }
}

#[test]
fn what_we_lack_is_refused_in_both_forms() {
    for (text, words) in [
        (
            "target datalayout = \"p1:32:32\"\ndefine void @f(ptr addrspace(1) %p) { ret void }",
            "address space 1",
        ),
        ("define void @f(ptr %p) { load <vscale x 4 x i32>, ptr %p\nret void }", "scalable vector"),
        ("define void @f(ptr %p) { load ppc_fp128, ptr %p\nret void }", "ppc_fp128"),
        ("define void @f(ptr %p) { call void %p() [ \"gc-live\"() ]\nret void }", "bundle `gc-live`"),
        ("define void @f(double swiftself %p) { ret void }", "swiftself"),
        ("define void @f(ptr inalloca(i8) %p) { ret void }", "inalloca"),
        ("define void @f() shadowcallstack { ret void }", "shadowcallstack"),
        ("define void @f() speculative_load_hardening { ret void }", "speculative_load_hardening"),
        ("define void @f() presplitcoroutine { ret void }", "presplitcoroutine"),
        ("define void @f(ptr byval(i8) align 4294967296 %p) { ret void }", "aligned to more than"),
        ("define void @f() safestack { ret void }", "safestack"),
        ("define void @f() gc \"shadow-stack\" { ret void }", "garbage collector"),
        ("define void @f(ptr %p) { load [99999 x {}], ptr %p\nret void }", "more than 65536 members"),
    ] {
        for error in [refusal(text), refusal(assemble(22, text))] {
            assert_says(&error, words);
            assert_eq!((error.kind(), error.function()), (ErrorKind::Unsupported, Some("f")));
        }
    }
}

#[test]
fn small_inputs_cannot_claim_huge_sizes() {
    let depth = 100 * MAX_NESTING as usize;
    let deep_type = format!("@a = external global {}i8{}", "[1 x ".repeat(depth), "]".repeat(depth));
    let deep_constant = format!("@a = global i8 {}1{}", "add (i8 1, i8 ".repeat(depth), ")".repeat(depth));
    for (text, words) in [
        (&deep_type[..], "nested more than"),
        (&deep_constant, "nested more than"),
        ("@a = global { [9000000000 x i8], i8 } { [9000000000 x i8] undef, i8 1 }", "expand to more than"),
        ("@a = external global [4000000000 x [4000000000 x i64]]", "a type of more than"),
        ("@a = external global i99999", "at most 65535 bits"),
    ] {
        assert_says(&refusal(text), words);
    }
    let (module, _) = read_all(b"@a = global [9000000000 x i8] zeroinitializer").unwrap();
    assert_eq!((module.variables[0].size, module.data.len()), (9_000_000_000, 0));
}

#[test]
fn pointers_must_be_as_wide_as_the_targets() {
    let text = "target datalayout = \"e-p:32:32-s0:64:64\"";
    for error in [refusal(text), refusal(assemble(22, text))] {
        assert_says(&error, "has 32-bit pointers, and the target has 64-bit ones");
    }
}

#[test]
fn other_kinds_of_file_are_recognized() {
    assert_says(&refusal("#include <stdio.h>\nint main() {}"), "clang -emit-llvm");
    assert_says(&refusal("\x7fELF\x02\x01\x01"), "object file");
    assert_says(&refusal("!<arch>\n"), "archive");
    assert_says(&refusal(b"\x1f\x8b\x08"), "compressed");
}

#[test]
fn an_error_in_newer_input_names_both_versions() {
    let text = "define void @f() { novelty }\n!llvm.ident = !{!0}\n!0 = !{!\"clang version 31.0.1\"}";
    assert_says(&refusal(text), "from LLVM 31, and Subzero reads LLVM 14 to 23");
}
