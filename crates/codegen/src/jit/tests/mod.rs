//! Links an image for each target on this host, and runs it under qemu-user in a loader written in C.

use std::path::Path;
use std::process::Command;

use super::{Options, Recipe, read, targets};
use crate::output::layout::{Binding, Layout};

/// Far out of the reach of a branch from the loader, and on 64-bit targets out of that of 32 bits.
const BASES: [u64; 2] = [0x6000_0000, 0x20_0000_0000];
const PAGE: usize = 1 << 16;

fn run(folder: &Path, program: &str, arguments: &[&str]) -> String {
    let output = Command::new(program).args(arguments).current_dir(folder).output().expect(program);
    assert!(output.status.success(), "{program} {arguments:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// The function `add_seven`. Its references to other sections and to the host are those that only assembly makes.
fn add_seven(qemu: &str) -> String {
    let body = match qemu {
        "qemu-x86_64" => {
            "mov seven(%rip), %esi; pushq host_value@GOTPCREL(%rip); pop %rax; cmpl $1000, (%rax); je host_add; ud2"
        }
        "qemu-i386" => "pushl seven; pushl 8(%esp); call host_add; add $8, %esp; ret",
        "qemu-aarch64" => {
            "adr x1, seven; ldr w1, [x1]; ldr w2, seven; tbz w0, 31, 1f; udf 0
            .section .text.other; 1: cmp w1, w2; b.eq host_add; udf 0"
        }
        _ => return "define i32 @add_seven(i32 %n) { %sum = add i32 %n, 7 ret i32 %sum }".into(),
    };
    format!(
        "declare i32 @add_seven(i32)
        module asm \".globl add_seven; add_seven: {body}; .section .rodata; .p2align 2; seven: .long 7\""
    )
}

fn links_and_runs(target: &str, tools: &str, qemu: &str) {
    let (target, folder) = (targets::find(target).unwrap(), tempfile::tempdir().unwrap());
    let (folder, base) = (folder.path(), BASES[usize::from(target.architecture.address_bytes == 8)]);
    std::fs::write(folder.join("loader.c"), include_str!("loader.c")).unwrap();
    run(folder, &format!("{tools}-gcc"), &["-static", "-O1", "loader.c", "-o", "loader"]);
    let host_symbols = run(folder, qemu, &["./loader"]);
    let host_address = |name: &[u8]| {
        let mut lines = host_symbols.lines().filter_map(|line| line.split_once(' '));
        lines.find(|line| line.0.as_bytes() == name).map_or(0, |line| line.1.parse().unwrap())
    };

    for recipe in [Recipe::O2, Recipe::Om1] {
        let options = Options::new().recipe(recipe).target(target.triple);
        let text = [include_str!("image.ll"), &add_seven(qemu)].concat();
        let source = text.as_bytes();
        let input = read(&source, &options, false).unwrap();
        let (object, _) = input.job(&options).unlinked(false, &mut Default::default()).unwrap();
        let bindings = object.symbols.iter().map(|symbol| match symbol.is_placed() {
            true => Binding::Own,
            false if target.linking.got_symbol.is_some_and(|table| *symbol.name == *table.as_bytes()) => {
                Binding::Got
            }
            false => Binding::Outside(host_address(&symbol.name)),
        });
        let bindings: Vec<_> = bindings.collect();
        let mut layout = Layout::new(&object, target.linking, &bindings, Vec::new()).unwrap();
        let executable_size = layout.executable.size.next_multiple_of(PAGE);
        let size = executable_size + layout.writable.size.next_multiple_of(PAGE);
        layout.put_writable_part_at(executable_size);
        let mut image = vec![0; size];
        let (executable, writable) = image.split_at_mut(executable_size);
        layout.write(base, executable, writable).unwrap();

        // The loader enters through a stub, as the caller of a replaceable function would.
        let named = |name: &[u8]| object.symbols.iter().position(|symbol| *symbol.name == *name).unwrap();
        let entry = layout.address(base, named(b"entry"));
        let (stub, slot) = (executable_size - 64, size - 8);
        image[stub..][..crate::output::linking::STUB_BYTES]
            .copy_from_slice(&(target.linking.stub)(base + stub as u64, base + slot as u64));
        image[slot..].copy_from_slice(&entry.to_le_bytes());
        // A jump to there takes the place of a function's first instruction.
        let detour = layout.symbol_offset(named(b"detour")).unwrap();
        let jump = (target.linking.jump)(base + detour as u64, base + stub as u64).unwrap();
        image[detour..][..jump.len()].copy_from_slice(&jump);
        let failing = layout.symbol_offset(named(b"failing")).unwrap();
        let reasons =
            (failing..failing + 32).filter_map(|offset| (target.linking.trap_reason)(&image[offset..]));
        assert_eq!(reasons.take(1).collect::<Vec<_>>(), [200]);
        std::fs::write(folder.join("image"), image).unwrap();
        let numbers =
            [base, size as u64, executable_size as u64, detour as u64].map(|number| number.to_string());
        let arguments: Vec<_> = ["./loader"].into_iter().chain(numbers.iter().map(String::as_str)).collect();
        assert_eq!(run(folder, qemu, &arguments), "1007 1013 1203 1040 1009 1006 \n", "{recipe:?}");
    }
}

#[test]
#[cfg(feature = "x86")]
fn x86_64() {
    links_and_runs("x86-64", "x86_64-linux-gnu", "qemu-x86_64");
}

#[test]
#[cfg(feature = "x86")]
fn x86_32() {
    links_and_runs("x86-32", "i686-linux-gnu", "qemu-i386");
}

#[test]
#[cfg(feature = "arm32")]
fn arm32() {
    links_and_runs("arm32", "arm-linux-gnueabihf", "qemu-arm");
}

#[test]
#[cfg(feature = "mips32")]
fn mips32() {
    links_and_runs("mips32", "mipsel-linux-gnu", "qemu-mipsel");
}

#[test]
#[cfg(feature = "aarch64")]
fn aarch64() {
    links_and_runs("aarch64", "aarch64-linux-gnu", "qemu-aarch64");
}
