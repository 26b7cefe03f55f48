//! All that follows the functions: variables, aliases, constructor lists and literals.

use super::catalog::{Catalog, Name, Symbol, SymbolKind, Synthetic};
use super::sections::{Class, SectionId};
use super::stream::{Expression, Stream};
use super::{has_relocation, macho};
use crate::ir::{DataRelocation, Definition, Linkage, Structor, SymbolId, Variable};
use crate::machine::{Code, Reloc, ThreadLocals};
use crate::support::{Result, bail};

pub fn write<'a>(out: &mut impl Stream<'a>) -> Result<()> {
    let module = out.catalog().module;
    for variable in &module.variables {
        write_variable(out, variable)?;
    }
    for (index, symbol) in module.symbols.iter().enumerate() {
        if matches!(symbol.definition, Definition::Alias { .. } | Definition::IFunc { .. }) {
            let (base, offset) = module.base_of(SymbolId::new(index));
            out.define_alias(Name::new(index), base.into(), offset);
        } else if let Definition::Absolute(address) = symbol.definition {
            out.define_absolute(Name::new(index), address);
        } else if let Definition::Distance { to, from, offset } = symbol.definition {
            write_distance(out, SymbolId::new(index), [to, from], offset)?;
        }
    }
    let synthetics = std::mem::take(&mut out.catalog().synthetics);
    for &(alias, meaning) in &synthetics {
        let Synthetic::Alias(symbol) = meaning else { continue };
        let (base, offset) = module.base_of(symbol);
        out.define_alias(alias, base.into(), offset);
    }
    write_structors(out, &module.constructors, true);
    write_structors(out, &module.destructors, false);
    write_literals(out, &synthetics);
    write_pointers(out, &synthetics);
    write_thunks(out, &synthetics);
    Ok(())
}

fn write_distance<'a>(
    out: &mut impl Stream<'a>,
    alias: SymbolId,
    ends: [SymbolId; 2],
    offset: i32,
) -> Result<()> {
    let catalog = out.catalog();
    let [home, other] = ends.map(|end| catalog.sections.home(end));
    if home == SectionId::NONE || home != other {
        let [alias, to, from] = [alias, ends[0], ends[1]].map(|id| catalog.module.name(id).escape_ascii());
        bail!(
            Unsupported,
            "the alias `{alias}` of the difference of `{to}` and `{from}`, which share no section"
        );
    }
    let [(to, ahead), (from, behind)] = ends.map(|end| catalog.module.base_of(end));
    let offset = ahead.wrapping_sub(behind).wrapping_add(offset.into());
    out.define_distance(alias.into(), [to.into(), from.into()], offset);
    Ok(())
}

fn write_variable<'a>(out: &mut impl Stream<'a>, variable: &Variable) -> Result<()> {
    let module = out.catalog().module;
    let symbol = module.symbol(variable.symbol);
    let home = out.catalog().sections.home(variable.symbol);
    if home == SectionId::NONE {
        out.define_common(variable.symbol.into(), variable.size.max(1), symbol.align_log2);
        return Ok(());
    }
    let entry_size = out.catalog().sections.get(home).entry_size;
    out.enter(home, symbol.align_log2.max(entry_size.max(1).ilog2() as u8));
    let has_descriptor =
        symbol.tls.is_some() && out.catalog().platform.thread_locals == ThreadLocals::Descriptors;
    let name = if has_descriptor {
        add_initial_value(out.catalog(), variable.symbol)
    } else {
        variable.symbol.into()
    };
    out.define(name, variable.size.max(has_descriptor.into()));
    write_contents(out, variable)?;
    // An empty variable still has an address of its own, unless it marks a place in a named section.
    let size = variable.size.max(symbol.section.is_empty().into());
    out.zeros(size - variable.bytes.len() as u64);
    if has_descriptor {
        write_descriptor(out, variable.symbol.into(), name);
    }
    Ok(())
}

/// The symbol of what each thread's copy of a variable starts as.
fn add_initial_value(catalog: &mut Catalog, variable: SymbolId) -> Name {
    let own = catalog.symbol(variable.into());
    let linkage = if own.linkage == Linkage::Private { Linkage::Private } else { Linkage::Internal };
    catalog.add(Symbol::local([&own.name[..], b"$tlv$init"].concat(), SymbolKind::Variable, linkage))
}

fn write_descriptor<'a>(out: &mut impl Stream<'a>, symbol: Name, initial_value: Name) {
    const WORD: u8 = 8;
    let finder = out.catalog().named("_tlv_bootstrap");
    out.enter_plain(macho::DESCRIPTORS, WORD.ilog2() as u8);
    out.define(symbol, 3 * u64::from(WORD));
    out.field(WORD, Expression::Address { symbol: finder, addend: 0 });
    out.zeros(WORD.into());
    out.field(WORD, Expression::Address { symbol: initial_value, addend: 0 });
}

/// Writes what precedes function `index`, if anything does. The place is aligned before it, and again after it.
pub fn write_prefix<'a>(out: &mut impl Stream<'a>, index: usize, code: &Code, align_log2: u8) -> Result<()> {
    let (module, nop) = (out.catalog().module, out.catalog().architecture.nop);
    let header = &module.functions[index];
    let patches = header.hooks.as_ref().filter(|hooks| hooks.nops_before != 0 || hooks.nops_after != 0);
    let nops = nop.repeat(patches.map_or(0, |hooks| hooks.nops_before as usize));
    let size = header.prefix.as_ref().map_or(0, |data| data.size) + (nops.len() + code.prefix.len()) as u64;
    out.zeros(size.wrapping_neg() % (1 << align_log2));
    if size != 0 && out.catalog().sections.format.has_atoms {
        // The function lies within this symbol's bytes, so the linker keeps the two together.
        let symbol = out.catalog().add_private("prefix", SymbolKind::Untyped);
        out.define(symbol, size + code.bytes.len().max(1) as u64);
    }
    if let Some(data) = &header.prefix {
        write_contents(out, data)?;
    }
    if let Some(hooks) = patches {
        let (symbol, text) = (
            out.catalog().add_private("patch", SymbolKind::Untyped),
            out.catalog().sections.of_function(index),
        );
        out.define(symbol, 0);
        let name = hooks.patch_section.as_deref().unwrap_or(b"__patchable_function_entries");
        let (list, size) = (
            out.catalog().sections.table_about(name, text, symbol),
            out.catalog().architecture.address_bytes,
        );
        let addend =
            if nops.is_empty() { code.prefix.len() as i64 + i64::from(code.patch_offset) } else { 0 };
        out.enter(list, size.ilog2() as u8);
        out.field(size, Expression::Address { symbol, addend });
        out.enter(text, 0);
    }
    out.bytes(&nops);
    out.bytes(&code.prefix);
    Ok(())
}

fn write_contents<'a>(out: &mut impl Stream<'a>, variable: &Variable) -> Result<()> {
    let module = out.catalog().module;
    let bytes = &module.data[variable.bytes.range()];
    let mut written = 0;
    for relocation in &module.relocations[variable.relocations.range()] {
        let value = initializer(out, variable, relocation)?;
        out.bytes(&bytes[written..relocation.offset as usize]);
        out.field(relocation.bytes, value);
        written = relocation.offset as usize + usize::from(relocation.bytes);
    }
    out.bytes(&bytes[written..]);
    Ok(())
}

/// The value of a field, if an object file can express it.
fn initializer<'a>(
    out: &mut impl Stream<'a>,
    variable: &Variable,
    field: &DataRelocation,
) -> Result<Expression> {
    let catalog = out.catalog();
    let &DataRelocation { bytes, target, addend, minus, .. } = field;
    let name = |symbol| catalog.module.name(symbol).escape_ascii();
    let symbol = target.into();
    let Some(minus) = minus else {
        if !has_relocation(catalog, Reloc::Absolute(bytes)) {
            bail!(
                Unsupported,
                "an address of {bytes} bytes in the initializer of `{}`",
                name(variable.symbol)
            );
        }
        return Ok(Expression::Address { symbol, addend });
    };
    let home = |symbol| catalog.sections.home(symbol);
    let is_from_image = catalog.module.name(minus) == b"__ImageBase" && home(minus) == SectionId::NONE;
    if is_from_image && bytes == 4 && has_relocation(catalog, Reloc::ImageOffset) {
        return Ok(Expression::ImageOffset { symbol, addend });
    }
    let is_constant = home(minus) != SectionId::NONE && home(minus) == home(target);
    let is_near = home(minus) == home(variable.symbol)
        || (catalog.sections.format.has_atoms && home(minus) != SectionId::NONE);
    let is_relative = is_near && has_relocation(catalog, Reloc::Relative(bytes));
    if !matches!(bytes, 1 | 2 | 4 | 8) || !(is_constant || is_relative) {
        let (target, minus, variable) = (name(target), name(minus), name(variable.symbol));
        bail!(
            Unsupported,
            "the {bytes}-byte difference of `{target}` and `{minus}` in the initializer of `{variable}`"
        );
    }
    Ok(Expression::Difference { symbol: catalog.own_definition(target), addend, minus: minus.into() })
}

fn write_address<'a>(out: &mut impl Stream<'a>, section: SectionId, label: Option<Name>, symbol: Name) {
    let size = out.catalog().architecture.address_bytes;
    out.enter(section, size.ilog2() as u8);
    if let Some(label) = label {
        out.define(label, size.into());
    }
    out.field(size, Expression::Address { symbol, addend: 0 });
}

fn write_structors<'a>(out: &mut impl Stream<'a>, structors: &[Structor], constructs: bool) {
    let (module, format) = (out.catalog().module, out.catalog().sections.format);
    let is_reversed = (format.reverses_structors)(out.catalog());
    for index in 0..structors.len() {
        let structor = structors[if is_reversed { structors.len() - 1 - index } else { index }];
        let key = structor.key.map(|key| module.symbol(module.base_of(key).0));
        if key.is_some_and(|key| key.definition == Definition::External) {
            // The object that defines the key initializes it.
            continue;
        }
        let (name, class) = (format.structors)(out.catalog(), constructs, structor.priority);
        let section =
            out.catalog().sections.named(name.into_bytes().into(), class, key.and_then(|key| key.comdat));
        write_address(out, section, None, structor.function.into());
    }
}

fn write_literals<'a>(out: &mut impl Stream<'a>, synthetics: &[(Name, Synthetic)]) {
    for (name, meaning) in synthetics {
        let (size, words) = match meaning {
            Synthetic::Literal(literal) => (literal.size, &literal.words[..]),
            Synthetic::LongLiteral(literal) => (literal.size, &literal.words[..]),
            _ => continue,
        };
        let section = out.catalog().sections.constants(size);
        out.enter(section, size.ilog2() as u8);
        out.define(*name, size.into());
        let bytes: [_; 8] = std::array::from_fn(|index| words.get(index).unwrap_or(&0).to_le_bytes());
        out.bytes(&bytes.as_flattened()[..size.into()]);
    }
}

fn write_pointers<'a>(out: &mut impl Stream<'a>, synthetics: &[(Name, Synthetic)]) {
    for &(name, meaning) in synthetics {
        let Synthetic::Pointer(target) = meaning else { continue };
        let catalog = out.catalog();
        let section = if catalog.symbol(name).is_local() {
            // It must not outlive the group that it points into.
            let group = catalog.module.symbols.get(target.index()).and_then(|symbol| symbol.comdat);
            catalog.sections.grouped(Class::RELOCATED, group)
        } else {
            let text = catalog.symbol(name).name.clone();
            let group = catalog.sections.add_group(text.clone(), name);
            catalog.sections.suffixed(catalog.sections.format.pointers.1, &text, Some(group))
        };
        write_address(out, section, Some(name), target);
    }
}

fn write_thunks<'a>(out: &mut impl Stream<'a>, synthetics: &[(Name, Synthetic)]) {
    const ALIGN_LOG2: u8 = 4;
    for &(name, meaning) in synthetics {
        let Synthetic::Thunk(thunk) = meaning else { continue };
        let sections = &mut out.catalog().sections;
        let group = sections.add_group(thunk.name.as_bytes().into(), name);
        let section = sections.suffixed(Class::TEXT, thunk.name.as_bytes(), Some(group));
        out.enter(section, ALIGN_LOG2);
        out.define(name, thunk.code.len() as u64);
        out.bytes(thunk.code);
    }
}
