//! Whole texts give the GNU assembler's sections, relocations and symbols.

use std::collections::BTreeSet;

use object::read::elf::{ElfFile, FileHeader, SectionHeader, Sym};
use object::{
    Endianness, Object as _, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, SymbolSection,
    elf,
};

use super::{TEXTS, assemble, peers};
use crate::{Assembler, Definition, FrameRule, Machine, Object};

/// An object as lines that do not depend on the order of its tables. A local symbol counts as its place.
type Facts = BTreeSet<String>;

fn add_bytes(facts: &mut Facts, section: &str, bytes: &[u8]) {
    facts.extend(
        bytes.chunks(16).enumerate().map(|(row, bytes)| format!("{section} {row:04x}0: {bytes:02x?}")),
    );
}

fn is_listed(name: &str) -> bool {
    !name.is_empty() && !name.starts_with(".L") && !name.starts_with('$') && name != "_GLOBAL_OFFSET_TABLE_"
}

fn our_facts(mut object: Object, machine: Machine) -> Facts {
    let (mut facts, text) = (Facts::new(), |name: &[u8]| String::from_utf8_lossy(name).into_owned());
    let names = Vec::from_iter(object.sections.iter().map(|section| text(&section.name)));
    let mut used = BTreeSet::new();
    for (section, name) in object.sections.iter_mut().zip(&names).filter(|pair| pair.0.size > 0) {
        let flags = section.flags.0 | if section.group.is_some() { elf::SHF_GROUP.0 } else { 0 };
        let (kind, align) = (section.kind.0, 1u64 << section.align_log2);
        facts.insert(format!(
            "{name}: {kind} {flags:x} size {} align {align} entry {}",
            section.size, section.entry_size
        ));
        for relocation in &section.relocations {
            let (symbol, at) = (&object.symbols[relocation.symbol], relocation.offset as usize);
            let (target, addend) = match symbol.definition {
                Definition::At { section, offset }
                    if symbol.binding.is_none_or(|binding| binding == elf::STB_LOCAL) =>
                {
                    (names[section].clone(), relocation.addend + offset as i64)
                }
                _ => (text(&symbol.name), relocation.addend),
            };
            assert_eq!(relocation.minus, None);
            used.insert(relocation.symbol);
            let addend = if machine == Machine::X86_32 { (addend as i32).into() } else { addend };
            facts.insert(format!("{name} {at:05x}: type {} to {target}{addend:+}", relocation.kind.0));
        }
        add_bytes(&mut facts, name, &section.bytes);
    }
    for (index, symbol) in object.symbols.iter().enumerate().filter(|entry| is_listed(&text(&entry.1.name))) {
        let (place, default) = match symbol.definition {
            Definition::At { section, offset } => (format!("{}+{offset}", names[section]), elf::STB_LOCAL),
            Definition::Absolute(value) => (format!("={}", value as u32), elf::STB_LOCAL),
            Definition::Common { align_log2 } => (format!("common {}", 1 << align_log2), elf::STB_GLOBAL),
            Definition::Undefined if used.contains(&index) || symbol.binding == Some(elf::STB_GLOBAL) => {
                ("undefined".into(), if symbol.is_weakly_used { elf::STB_WEAK } else { elf::STB_GLOBAL })
            }
            _ => continue,
        };
        let (binding, visibility) =
            (symbol.binding.unwrap_or(default).0, symbol.visibility.map_or(0, |it| it.0));
        let kind = symbol.kind.map_or(0, |kind| kind.0);
        facts.insert(format!(
            "{}: {place} {binding} {visibility} {kind} {}",
            text(&symbol.name),
            symbol.size.unwrap_or(0)
        ));
    }
    facts
}

fn their_facts<Elf: FileHeader<Endian = Endianness>>(bytes: &[u8]) -> Facts {
    let (file, mut facts) = (ElfFile::<Elf>::parse(bytes).unwrap(), Facts::new());
    let (endian, name_of) = (file.endian(), |index| file.section_by_index(index).unwrap().name().unwrap());
    for section in file.sections().filter(|section| section.size() > 0) {
        let (name, header) = (section.name().unwrap(), section.elf_section_header());
        let kind = header.sh_type(endian);
        if [elf::SHT_SYMTAB, elf::SHT_STRTAB, elf::SHT_REL, elf::SHT_RELA, elf::SHT_GROUP].contains(&kind)
            || name == ".note.gnu.property"
        {
            continue;
        }
        let (flags, entry): (u64, u64) = (header.sh_flags(endian).0, header.sh_entsize(endian).into());
        facts.insert(format!(
            "{name}: {} {flags:x} size {} align {} entry {entry}",
            kind.0,
            section.size(),
            section.align()
        ));
        let mut bytes = section.data().unwrap().to_vec();
        for (at, relocation) in section.relocations() {
            let (RelocationTarget::Symbol(index), RelocationFlags::Elf { r_type }) =
                (relocation.target(), relocation.flags())
            else {
                panic!("{relocation:?}")
            };
            let (symbol, mut addend) = (file.symbol_by_index(index).unwrap(), relocation.addend());
            if relocation.has_implicit_addend() {
                addend = i32::from_le_bytes(std::mem::take(bytes[at as usize..].first_chunk_mut().unwrap()))
                    .into();
            }
            let (target, addend) = match symbol.section_index() {
                Some(section) if symbol.is_local() => (name_of(section), addend + symbol.address() as i64),
                _ => (symbol.name().unwrap(), addend),
            };
            facts.insert(format!("{name} {at:05x}: type {} to {target}{addend:+}", r_type.0));
        }
        add_bytes(&mut facts, name, &bytes);
    }
    for symbol in file.symbols().filter(|symbol| is_listed(symbol.name().unwrap())) {
        let (raw, value): (_, u64) = (symbol.elf_symbol(), symbol.elf_symbol().st_value(endian).into());
        let place = match symbol.section() {
            SymbolSection::Section(section) if name_of(section) == ".group" => continue,
            SymbolSection::Section(section) => format!("{}+{value}", name_of(section)),
            SymbolSection::Absolute => format!("={}", value as u32),
            SymbolSection::Common => format!("common {value}"),
            _ => "undefined".into(),
        };
        let kind = raw.st_type().0;
        let (binding, visibility) = (raw.st_bind().0, raw.st_visibility().0);
        facts.insert(format!(
            "{}: {place} {binding} {visibility} {kind} {}",
            symbol.name().unwrap(),
            symbol.size()
        ));
    }
    facts
}

#[test]
fn texts_agree() {
    let mut faults = Vec::new();
    for (name, machines, text) in TEXTS {
        for &machine in machines {
            let ours =
                assemble(machine, text).unwrap_or_else(|error| panic!("{name} on {machine:?}: {error}"));
            let file = peers::assemble(peers::gnu(machine), text)
                .unwrap_or_else(|error| panic!("{name} on {machine:?}: {error}"));
            let read = match machine {
                Machine::X86_32 => their_facts::<elf::FileHeader32<Endianness>>,
                _ => their_facts::<elf::FileHeader64<Endianness>>,
            };
            let (ours, theirs) = (our_facts(ours, machine), read(&file));
            let whose = |fact| if ours.contains(fact) { "ours  " } else { "theirs" };
            faults.extend(
                ours.symmetric_difference(&theirs)
                    .map(|fact| format!("{name} {machine:?} {} {fact}", whose(fact))),
            );
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn templates_share_symbols_and_have_sections_of_their_own() {
    let mut assembler = Assembler::new(Machine::X86_64);
    assembler.module(b".macro twice what; \\what; \\what; .endm").unwrap();
    assembler
        .template(b"1: twice nop; .data; .long 1b; .text; .cfi_adjust_cfa_offset 8; int3", b".text", None)
        .unwrap();
    assembler.template(b".p2align 4; jmp 1b; .subsection 1; ret; .previous", b".text", None).unwrap();
    let object = assembler.finish().unwrap();
    let [first, second] = [0, 1].map(|template| &object.sections[object.templates[template]]);
    assert_eq!(first.bytes, [0x90, 0x90, 0xcc]);
    assert_eq!(first.frame_rules, [(2, FrameRule::AdjustFrameOffset(8))]);
    assert_eq!((&second.bytes[..], second.align_log2), (&[0xe9, 0, 0, 0, 0][..], 4));
    let target = object.symbols[second.relocations[0].symbol].definition;
    assert_eq!(target, Definition::At { section: object.templates[0], offset: 0 });
    assert_eq!(object.sections[0].bytes, [0xc3]);
}

#[test]
fn x86_takes_the_comments_of_llvm() {
    let object = assemble(Machine::X86_64, "// isn't; code\n nop // nor is this").unwrap();
    assert_eq!(object.sections[0].bytes, [0x90]);
    let text = crate::respell(b"nop // \"\n.ascii \"//\" /* // */ // b\n.intel_syntax\n");
    assert_eq!(text, b"nop #// \"\n.ascii \"//\" /* // */ #// b\n.intel_syntax noprefix\n");
}

#[test]
fn directives_of_llvm_are_taken() {
    let object = assemble(Machine::AArch64, ".lto_discard\n.macro one; .byte 1; .endmacro; one").unwrap();
    assert_eq!(object.sections[0].bytes, [1]);
}

#[test]
fn files_are_read_by_the_caller() {
    let read = |path: &[u8]| Ok(if path == b"text" { b".byte 1".to_vec() } else { b"abcdef".to_vec() });
    let mut assembler = Assembler::new(Machine::X86_64).with_files(&read);
    assembler.module(br#".include "text"; .incbin "data", 1, 2; .incbin "data", 5"#).unwrap();
    assert_eq!(assembler.finish().unwrap().sections[0].bytes, b"\x01bcf");
}
