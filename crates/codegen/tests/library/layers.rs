//! Reads the imports of the library's source, and checks that they point one way.

use std::path::{Path, PathBuf};

/// Lowest first. A folder may import only from earlier layers, and so not from its siblings.
const LAYERS: [&[&str]; 7] = [
    &["support"],
    &["ir"],
    &["machine"],
    &["input", "passes", "backend", "output"],
    &["targets"],
    &["driver"],
    &["builder", "jit", "inspect"],
];

/// The folders whose subfolders must not import each other either.
const DIVIDED: [&str; 2] = ["passes", "targets"];

fn layer(folder: &str) -> Option<usize> {
    LAYERS.iter().position(|folders| folders.contains(&folder))
}

fn source_files(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = entries.flat_map(|path| if path.is_dir() { source_files(&path) } else { vec![path] });
    files.filter(|file| file.extension().is_some_and(|extension| extension == "rs")).collect()
}

/// The first two names of each path in `code` that starts with `crate` or `super`, counted from the crate's root.
/// A name is empty where the path goes on with `{` or `*`.
fn imports<'a>(code: &'a str, module: &[&'a str]) -> Vec<Vec<&'a str>> {
    let paths = code.split(|letter: char| !letter.is_alphanumeric() && !"_:".contains(letter));
    let resolve = |path: &'a str| {
        let names: Vec<_> = path.split("::").collect();
        let ups = names.iter().take_while(|&&name| name == "super").count();
        let start = match names[..] {
            ["crate", _, ..] => &[][..],
            ["super", _, ..] => &module[..module.len().saturating_sub(ups)],
            _ => return None,
        };
        Some(start.iter().chain(&names[ups.max(1)..]).copied().take(2).collect())
    };
    paths.filter_map(resolve).collect()
}

/// The imports in the file of `module` that point the wrong way.
fn faults(module: &[&str], text: &str) -> Vec<String> {
    let code: Vec<_> = text.lines().map(|line| line.split("//").next().unwrap_or_default()).collect();
    let code = code.join("\n");
    // In the tests at a file's end, `super` is the file itself.
    let (own, tests) = code.split_once("\nmod tests {").unwrap_or((&code, ""));
    let is_right = |path: &Vec<&str>| match (&path[..], module) {
        (&[to, part], &[from, own, ..]) if to == from && DIVIDED.contains(&from) => {
            part == own || part.starts_with(char::is_uppercase)
        }
        (&[to, ..], &[from, ..]) => to == from || layer(to).is_some_and(|to| Some(to) < layer(from)),
        _ => false,
    };
    let all = imports(own, module).into_iter().chain(imports(tests, &[module, &["tests"]].concat()));
    all.filter(|path| !is_right(path))
        .map(|path| format!("{} imports {}", module.join("::"), path.join("::")))
        .collect()
}

#[test]
fn imports_point_one_way() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut wrong = Vec::new();
    for file in source_files(&root).iter().filter(|&file| *file != root.join("lib.rs")) {
        let name = file.strip_prefix(&root).unwrap().with_extension("");
        let module: Vec<_> =
            name.iter().map(|part| part.to_str().unwrap()).filter(|&part| part != "mod").collect();
        assert!(layer(module[0]).is_some(), "`{}` is in no layer", module[0]);
        wrong.extend(faults(&module, &std::fs::read_to_string(file).unwrap()));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn each_way_around_the_order_is_seen() {
    let module = ["passes", "expand", "switch"];
    assert!(faults(&module, "use super::Context; use crate::ir::{Op, Type}; // crate::jit").is_empty());
    for import in
        ["crate::backend::Target", "crate::Error", "crate::{ir, jit}", "super::super::legalize::Rules"]
    {
        assert_eq!(faults(&module, &format!("use {import};")).len(), 1, "{import}");
    }
}

#[test]
fn only_its_writer_knows_elf() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    // A group or a glob of the crate's names could hide the module.
    let names_elf = |file: &PathBuf| {
        let text = std::fs::read_to_string(file).unwrap();
        let mut imports = text.split("object::").skip(1).filter_map(|rest| rest.split(';').next());
        imports.any(|path| {
            path.starts_with('*')
                || path.split(|letter: char| !letter.is_alphanumeric()).any(|name| name == "elf")
        })
    };
    let knowing = source_files(&root).into_iter().filter(names_elf);
    let (inside, outside): (Vec<_>, Vec<_>) =
        knowing.partition(|file| file.starts_with(root.join("output/elf")));
    assert!(!inside.is_empty(), "the search finds nothing, even in the writer");
    assert!(outside.is_empty(), "these name `object::elf`: {outside:?}");
}
