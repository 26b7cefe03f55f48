//! Makes `include/subzero.h`, and checks that it is current. With `SUBZERO_BLESS` set, the test rewrites it.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use subzero_codegen::builder::{Block, Function, Symbol, Type, Value, Variable};

use crate::boundary::{Array, Byte, Text};
use crate::{builder, instructions, jit, source, translation};

const COLUMNS: usize = 120;

const START: &str = "/* Subzero, a fast code generator. This file is generated; docs/c.md introduces it.
 *
 * A function that gives an sz_error * has succeeded if that is NULL. Otherwise you own the error, and each result that
 * is a pointer is NULL. Free what you own once, with the sz_..._free of its type, which also takes NULL. Arrays and
 * strings are only read during the call. Strings are UTF-8. */

#ifndef SUBZERO_H
#define SUBZERO_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern \"C\" {
#endif

typedef struct sz_error sz_error;
typedef struct sz_bytes sz_bytes;
typedef struct sz_options sz_options;
typedef struct sz_module sz_module;
typedef struct sz_jit sz_jit;
typedef struct sz_code sz_code;
typedef struct sz_place sz_place;

typedef void *(*sz_importer)(void *context, const char *name);
typedef void (*sz_error_handler)(void *context, const sz_error *error);
typedef void (*sz_warning_handler)(void *context, const char *warning);
typedef void (*sz_callback)(void *context);

/* Plain values, which need no freeing. The first three belong to one function, and the others to one module. */
typedef struct { uint32_t opaque[2]; } sz_value;
typedef struct { uint32_t opaque[2]; } sz_block;
typedef struct { uint32_t opaque[3]; } sz_variable;
typedef struct { uint32_t opaque[2]; } sz_function;
typedef struct { uint32_t opaque[2]; } sz_symbol;
typedef struct { uint32_t opaque[2]; } sz_source_type;

/* Integers have no sign: the operations on them do. */
typedef uint32_t sz_type;
";

const END: &str = "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n";

pub trait CType {
    fn name() -> String;

    fn definition() -> String {
        String::new()
    }
}

names! {
    bool => "bool", u8 => "uint8_t", u32 => "uint32_t", u64 => "uint64_t", i32 => "int32_t", i64 => "int64_t",
    usize => "size_t", f64 => "double", Byte => "void", *const Byte => "const void *", *mut c_void => "void *",
    *const c_char => "const char *", Text<'_> => "const char *",
}

macro_rules! wrappers {
    ($($ty:ty => $form:literal),*) => {$(
        impl<T: CType> CType for $ty {
            fn name() -> String {
                format!($form, T::name()).replace("* *", "**")
            }
        }
    )*};
}

wrappers! {
    Option<&T> => "const {} *", Array<'_, T> => "const {} *", Option<&mut T> => "{} *", Option<Box<T>> => "{} *",
    MaybeUninit<T> => "{}"
}

fn declarator(ty: &str, name: &str) -> String {
    format!("{ty}{}{}", if ty.ends_with('*') { "" } else { " " }, name.replace("type_", "type"))
}

fn comment(lines: &[&str], indent: &str) -> String {
    if lines.is_empty() {
        String::new()
    } else {
        format!("{indent}/*{} */\n", lines.join(&format!("\n{indent} *")))
    }
}

pub fn function(doc: &[&str], name: &str, parameters: &[(String, &str)], result: String) -> String {
    let list: Vec<_> = parameters.iter().map(|(ty, name)| declarator(ty, name)).collect();
    let (head, list) = (
        format!("{result} sz_{name}(").replace("* ", "*"),
        if list.is_empty() { "void".into() } else { list.join(", ") },
    );
    let gap = if head.len() + list.len() + 2 > COLUMNS { "\n    " } else { "" };
    format!("{}{}{head}{gap}{list});\n", if doc.is_empty() { "" } else { "\n" }, comment(doc, ""))
}

pub fn structure(doc: &[&str], name: &str, fields: &[(&[&str], String, &str)]) -> String {
    let field = |(doc, ty, name): &(&[&str], String, &str)| {
        format!("{}    {};\n", comment(doc, "    "), declarator(ty, name))
    };
    format!(
        "\n{}typedef struct {{\n{}}} {name};\n",
        comment(doc, ""),
        fields.iter().map(field).collect::<String>()
    )
}

pub fn enumeration(doc: &[&str], name: &str, constants: &[&str]) -> String {
    let rows: Vec<_> = constants.chunks(5).map(|row| row.join(", ")).collect();
    format!("\n{}typedef enum {{\n    {}\n}} {name};\n", comment(doc, ""), rows.join(",\n    "))
}

fn types() -> String {
    let names = ["VOID", "I1", "I8", "I16", "I32", "I64", "I128", "F32", "F64", "PTR"];
    let types = [
        Type::VOID,
        Type::I1,
        Type::I8,
        Type::I16,
        Type::I32,
        Type::I64,
        Type::I128,
        Type::F32,
        Type::F64,
        Type::PTR,
    ];
    // SAFETY: a type is one number.
    let number = |ty| unsafe { std::mem::transmute::<Type, u32>(ty) };
    names
        .iter()
        .zip(types)
        .map(|(name, ty)| format!("#define SZ_{name} ((sz_type){})\n", number(ty)))
        .collect()
}

#[test]
fn is_current() {
    assert_eq!(
        [
            size_of::<Value>(),
            size_of::<Block>(),
            size_of::<Variable>(),
            size_of::<Function>(),
            size_of::<Symbol>()
        ],
        [8, 8, 12, 8, 8]
    );
    let title = |text: &str| format!("\n/* ---- {text} ---- */\n");
    let parts = [
        [START.into(), types(), title("Translation"), translation::enums(), translation::functions()]
            .concat(),
        [title("Modules"), builder::enums(), builder::structs(), builder::functions()].concat(),
        [title("Instructions"), instructions::enums(), instructions::structs(), instructions::basics()]
            .concat(),
        [instructions::integers(), instructions::floats(), instructions::memory(), instructions::others()]
            .concat(),
        [title("Source"), source::structs(), source::functions()].concat(),
        [title("The JIT"), jit::functions(), END.into()].concat(),
    ];
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/include/subzero.h");
    if std::env::var_os("SUBZERO_BLESS").is_some() {
        std::fs::write(path, parts.concat()).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == parts.concat(),
        "rewrite the header with SUBZERO_BLESS=1"
    );
}
