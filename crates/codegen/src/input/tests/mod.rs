//! Tests of the readers and of the builder under them. Bitcode comes from LLVM's own assemblers.

mod errors;

use std::fmt::Write as _;
use std::io::Write as _;
use std::process::{Command, Stdio};

use super::Source;
use crate::ir::{Cfg, Definition, Function, Module, Op, Symbol, Verifier};
use crate::support::Result;

const LAYOUT: &str = "e-i64:64-i128:128-f80:128";
const EVERYTHING: &str = include_str!("everything.ll");
const TYPED_POINTERS: &str = include_str!("typed_pointers.ll");

fn assemble(version: u32, text: &str) -> Vec<u8> {
    filter(&format!("llvm-as-{version}"), text.as_bytes())
}

fn filter(tool: &str, input: &[u8]) -> Vec<u8> {
    let child = Command::new(tool).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut child =
        child.unwrap_or_else(|error| panic!("cannot run {tool}, which scripts/test installs: {error}"));
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{tool} failed");
    output.stdout
}

/// Reads and verifies all of `input`.
fn read_all(input: &[u8]) -> Result<(Module, Vec<Function>)> {
    input.triple()?;
    let (module, bodies) = input.read(LAYOUT)?;
    let mut reader = bodies.reader(&module);
    let mut functions = Vec::new();
    for (index, header) in module.functions.iter().enumerate() {
        let mut function = Function::default();
        let read = reader.read(index, &mut function);
        read.and_then(|()| Verifier::default().check_input(&function, &mut Cfg::default()))
            .map_err(|error| reader.locate(error).in_function(module.name(header.symbol)))?;
        functions.push(function);
    }
    drop(reader);
    Ok((module, functions))
}

fn describe_symbol(module: &Module, symbol: &Symbol) -> String {
    let name = |id| module.name(id).escape_ascii();
    let Symbol { linkage, visibility, retained, tls, align_log2, .. } = symbol;
    let mut line = format!("{}: {linkage:?} {visibility:?}", module.string(symbol.name).escape_ascii());
    let section = module.string(symbol.section).escape_ascii();
    write!(line, " {retained} {tls:?} {align_log2} {:?} '{section}'", symbol.comdat).unwrap();
    match symbol.definition {
        Definition::Variable(index) => {
            let variable = &module.variables[index as usize];
            write!(line, " size {} {:x?}", variable.size, &module.data[variable.bytes.range()]).unwrap();
            for field in &module.relocations[variable.relocations.range()] {
                write!(line, " {}:{}={}+{}", field.offset, field.bytes, name(field.target), field.addend)
                    .unwrap();
                line.extend(field.minus.map(|minus| format!("-{}", name(minus))));
            }
        }
        Definition::Alias { target, offset } => write!(line, " = {}+{offset}", name(target)).unwrap(),
        Definition::IFunc { resolver } => write!(line, " by {}", name(resolver)).unwrap(),
        other => write!(line, " {other:?}").unwrap(),
    }
    line
}

/// All that matters of a module, in a form that does not depend on the order of its symbols.
fn describe(input: &[u8]) -> String {
    let (module, functions) = read_all(input).unwrap_or_else(|error| panic!("{error}"));
    let mut lines: Vec<_> = module.symbols.iter().map(|symbol| describe_symbol(&module, symbol)).collect();
    lines.sort();
    lines.push(format!(
        "{:?} {:?} {:?} {:?}",
        module.flags,
        module.cpus,
        module.debug.units.len(),
        module.assembly
    ));
    for (function, header) in functions.iter().zip(&module.functions) {
        let (location, Function { locations, edges, calls, passings, params, slots, .. }) =
            (function.debug().map(|debug| debug.start), function);
        let flags: Vec<_> = function.insts.iter().map(|inst| (inst.flags, inst.aux, inst.location)).collect();
        lines.push(format!("{} {:?} {flags:?}", function.display(&module), header.flags));
        lines.push(format!(
            "{location:?} {locations:?} {edges:?} {calls:?} {passings:?} {params:?} {slots:?}"
        ));
    }
    lines.join("\n")
}

#[test]
fn text_and_bitcode_agree() {
    for (version, text) in [(22, EVERYTHING), (19, EVERYTHING), (14, TYPED_POINTERS)] {
        let (from_text, from_bitcode) = (describe(text.as_bytes()), describe(&assemble(version, text)));
        for lines in from_text.lines().zip(from_bitcode.lines()) {
            assert_eq!(lines.0, lines.1, "LLVM {version}");
        }
        assert_eq!(from_text.len(), from_bitcode.len());
    }
}

#[test]
fn initializers_become_bytes_and_relocations() {
    let described = describe(EVERYTHING.as_bytes());
    for (name, end) in [
        (".L__unnamed_1", "size 3 [61, a]"),
        ("record", "size 16 [1, 2, fd, ff, ff, ff, ff, ff, ff, ff, 4]"),
        ("wide", "true None 4 None 'numbers' size 16 [fe, ff, ff, ff, ff, ff, ff, ff, ff, ff, ff, ff, f]"),
        ("bits", "[d]"),
        ("inside", "0:8=record+28"),
        ("distance", "0:4=.L__unnamed_1+0-distance"),
        (".Llabel.2.0", "Label { function: 2, block: Block(4) }"),
        ("first", "= record+3"),
        ("elsewhere", "'' External"),
    ] {
        let line = described.lines().find(|line| line.starts_with(&format!("{name}:"))).unwrap();
        assert!(line.ends_with(end), "{line}");
    }
}

#[test]
fn weights_and_locations_are_kept() {
    let (_, functions) = read_all(&assemble(22, EVERYTHING)).unwrap();
    let control = &functions[2];
    assert_eq!(control.edges[..3].iter().map(|edge| edge.weight).collect::<Vec<_>>(), [6, 1, 91]);
    let debug = control.debug().unwrap();
    let known = control.locations.iter().filter(|at| at.line != 0);
    let mut places: Vec<_> = [&debug.start]
        .into_iter()
        .chain(known)
        .map(|at| (debug.file_name(at.file), at.line, at.column))
        .collect();
    places.dedup();
    assert_eq!(places, [(&b"everything.c"[..], 10, 0), (b"everything.c", 11, 3), (b"part.h", 2, 0)]);
}

#[test]
fn addresses_become_offsets_and_indices() {
    let text = "define ptr @f(ptr %p, i32 %i) {
        %q = getelementptr { i32, [9 x i64] }, ptr %p, i64 2, i32 1, i32 %i
        ret ptr %q
    }";
    let function = &read_all(text.as_bytes()).unwrap().1[0];
    let [extend, index, _] = function.schedule[..] else { panic!("expected three instructions") };
    assert_eq!(function[extend].op, Op::SExt);
    assert_eq!(
        (function[index].op, function[index].aux, function[index].displacement()),
        (Op::Index, 3, 168)
    );
}

#[test]
fn text_may_be_saved_in_any_way() {
    let expected = describe(EVERYTHING.as_bytes());
    let with_latin_comment = [b"; caf\xe9 \"{\n/* ( */", EVERYTHING.as_bytes()].concat();
    for saved in [
        EVERYTHING.replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}{}", EVERYTHING.trim_end()).into_bytes(),
        EVERYTHING.replace("  ", "\t").into_bytes(),
        with_latin_comment,
    ] {
        assert!(describe(&saved) == expected);
    }
}

/// A seeded source of numbers below a bound.
fn random(mut state: u64) -> impl FnMut(usize) -> usize {
    move |bound| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % bound
    }
}

#[test]
fn damaged_bitcode_is_refused_without_a_panic() {
    const TRIES: usize = 1500;
    let mut below = random(1);
    for original in [assemble(22, EVERYTHING), assemble(14, TYPED_POINTERS)] {
        let refused = (0..TRIES).filter(|_| {
            let mut damaged = original.clone();
            damaged[below(original.len())] ^= 1 << below(8);
            read_all(&damaged).is_err()
        });
        assert!(refused.count() > TRIES / 10);
        assert!((4..original.len()).step_by(7).all(|len| read_all(&original[..len]).is_err()));
    }
}

#[test]
fn damaged_text_is_refused_with_a_span_inside_it() {
    const TRIES: usize = 1000;
    let (words, mut below) = (EVERYTHING.split(' ').collect::<Vec<_>>(), random(2));
    let refused = (0..TRIES).filter(|_| {
        let mut damaged = words.clone();
        damaged[below(words.len())] = words[below(words.len())];
        let text = damaged.join(" ");
        let error = read_all(text.as_bytes()).err();
        assert!(
            error
                .as_ref()
                .and_then(|error| error.span())
                .is_none_or(|span| text.as_bytes().get(span).is_some())
        );
        error.is_some()
    });
    assert!(refused.count() > TRIES / 2);
}

#[test]
fn every_spelling_of_a_constant_has_llvms_bits() {
    for (spelling, bits) in [
        ("i16-1", 0xffff_u128),
        ("b128 -5", 5u128.wrapping_neg()),
        ("<2x i8> <i8 1, i8-2>", 0xfe01),
        ("[2x b8] c\"ab\"", 0x6261),
        ("i8 trunc (i16 258to i8)", 2),
        ("<2 x ptr> splat (ptr null)", 0),
        ("float-1.5", 0xbfc0_0000),
        ("float 0.1", 0x3dcc_cccd),
        ("float 1.401300e-45", 1),
        ("float 0x1.8p3", 0x4140_0000),
        ("float f0x3F800001", 0x3f80_0001),
        ("float 0x3FF0000020000000", 0x3f80_0001),
        ("float +inf", 0x7f80_0000),
        ("float -qnan", 0xffc0_0000),
        ("float +nan(0x1)", 0x7fc0_0001),
        ("float -snan(0x1)", 0xff80_0001),
        ("double -0x1.0p-1074", 0x8000_0000_0000_0001),
        ("half 0.1", 0x2e66),
        ("bfloat 0.1", 0x3dcd),
        ("x86_fp80 0.1", 0x3ffb_cccc_cccc_cccc_cccd),
        ("x86_fp80 -inf", 0xffff_8000_0000_0000_0000),
        ("x86_fp80 +qnan", 0x7fff_c000_0000_0000_0000),
        ("x86_fp80 0xK3FFF8", 0x3fff_0000_0000_0000_0008),
        ("fp128 0.1", 0x3ffb_9999_9999_9999_9999_9999_9999_999a),
        ("fp128 0xL12", 0x12 << 64),
        ("fp128 0xL00000000000000013", 3 << 64 | 1),
        ("fp128 f0x3FFF0000000000000000000000000123", 0x3fff << 112 | 0x123),
    ] {
        let text = format!("@a = global {spelling}");
        let mut data = read_all(text.as_bytes()).unwrap_or_else(|error| panic!("{spelling}: {error}")).0.data;
        data.resize(16, 0);
        assert_eq!(data, bits.to_le_bytes(), "{spelling}");
    }
}

#[test]
fn unusual_text_means_what_its_bitcode_does() {
    let text = r#"
        @"" = global i8 1
        @"" = addrspace(256) global ptr @0
        @2 = global ptr addrspace(256) @1
        @wide = global <2 x i128> splat (i128 -2)
        @fixed = alias i8, inttoptr (i64 4096 to ptr)
        define i8 @f(i8 %"") personality i8 1 {
          %"" = load i8, ptr addrspace(256) @1
          ret i8 %2
        }"#;
    // llvm-as gives a parameter with an empty name no reliable number.
    assert_eq!(describe(text.as_bytes()), describe(&assemble(22, &text.replace(r#"(i8 %"")"#, "(i8 %0)"))));
    let typed = "%t = type { %t addrspace(10)* }
        define %t addrspace(10)* @f(%t addrspace(11)* %p) {
          %q = getelementptr %t, %t addrspace(11)* %p, i64 1, i32 0
          %r = load %t addrspace(10)*, %t addrspace(10)* addrspace(11)* %q
          ret %t addrspace(10)* %r
        }";
    assert_eq!(describe(typed.as_bytes()), describe(&assemble(14, typed)));
}

/// Debian 12 lacks LLVM 23, so its bitcode is kept beside the text, which says how to make it.
#[test]
fn llvm_23_agrees_in_both_forms() {
    assert_eq!(describe(include_bytes!("llvm_23.ll")), describe(include_bytes!("llvm_23.bc")));
}

#[test]
fn zigs_own_bitcode_means_what_llvm_makes_of_it() {
    let own = include_bytes!("own_writer.bc");
    assert_eq!(describe(own), describe(&filter("llvm-dis-22", own)));
}
