//! Links objects into an [`Image`], for the runtime to load later.

use rustc_hash::FxHashMap;
use subzero_image::{Field, Image, Machine, PAGE_BYTES, Part, Symbol};

use super::catalog::{Catalog, SymbolKind};
use super::layout::{Binding, Layout};
use super::linking::Linking;
use crate::ir::Linkage;
use crate::machine::Isa;
use crate::support::{Result, bail};

/// There is at least one object. Each may call the functions that those before it export.
pub fn link(objects: &[Catalog], linking: &'static Linking, address: Option<u32>) -> Result<Image> {
    let mut bindings = vec![Vec::new(); objects.len()];
    let (mut layouts, mut exports, mut end) = (Vec::new(), FxHashMap::default(), 0);
    for (object, bindings) in objects.iter().zip(&mut bindings) {
        *bindings = bind(object, &exports, linking)?;
        let mut layout = Layout::new(object, linking, bindings, Vec::new())?;
        if layout.executable.align.max(layout.writable.align) > PAGE_BYTES {
            bail!(Unsupported, "an alignment of more than {PAGE_BYTES} bytes in a linked program");
        }
        end = layout.put_code_after(end);
        for (index, symbol) in object.symbols.iter().enumerate() {
            if symbol.kind == SymbolKind::Function && symbol.is_placed() && !symbol.is_local() {
                exports.insert(&*symbol.name, layout.address(0, index));
            }
        }
        layouts.push(layout);
    }
    let code = 0..end;
    let start = code.end.next_multiple_of(PAGE_BYTES);
    let constants = start..layouts.iter_mut().fold(start, |end, layout| layout.put_constants_after(end));
    let mut variables =
        constants.end.next_multiple_of(PAGE_BYTES)..constants.end.next_multiple_of(PAGE_BYTES);
    let mut starts = Vec::new();
    for layout in &mut layouts {
        let start = variables.end.next_multiple_of(layout.writable.align);
        layout.put_writable_part_at(start);
        starts.push(start - variables.start);
        variables.end = start + layout.writable.size;
    }
    if i32::try_from(variables.end).is_err() {
        bail!(Unsupported, "more than 2 GiB of code and data in one program");
    }

    let architecture = objects[0].architecture;
    let given = layouts.iter().map(Layout::end_of_given_bytes).fold(variables.start, usize::max);
    let (mut sealed, mut writable) = (vec![0; constants.end], vec![0; given - variables.start]);
    // A validator reads the gaps between sections too.
    sealed[code.clone()]
        .chunks_mut(architecture.nop.len())
        .for_each(|gap| gap.copy_from_slice(architecture.nop));
    let (mut fields, mut imports, mut symbols) = (Vec::new(), Vec::new(), Vec::new());
    for ((object, layout), start) in objects.iter().zip(&layouts).zip(starts) {
        layout.write(
            address.unwrap_or(0).into(),
            &mut sealed,
            writable.get_mut(start..).unwrap_or_default(),
        )?;
        let mut found = Vec::new();
        layout.visit_addresses(|offset, bytes, import| found.push((offset as u32, bytes, import)))?;
        found.sort_unstable();
        let mut numbers = FxHashMap::default();
        fields.extend(found.into_iter().map(|(offset, bytes, import)| {
            let import = import.map(|symbol| {
                *numbers.entry(symbol).or_insert_with(|| {
                    imports.push(String::from_utf8_lossy(&object.symbols[symbol].name).into());
                    imports.len() as u32 - 1
                })
            });
            Field { offset, bytes, import }
        }));
        symbols.extend(named_definitions(object, layout));
    }
    symbols.sort_by_key(|symbol| (symbol.offset, symbol.size));

    let part = |range: std::ops::Range<usize>, bytes| Part {
        offset: range.start as u32,
        size: range.len() as u32,
        bytes,
    };
    let constants = part(constants.clone(), sealed.split_off(constants.start));
    sealed.truncate(code.end);
    let machine = machine(architecture.isa);
    Ok(Image {
        machine,
        address,
        code: part(code, sealed),
        constants,
        variables: part(variables, writable),
        fields,
        imports,
        symbols,
    })
}

pub fn machine(isa: Isa) -> Machine {
    match isa {
        Isa::X86_64 => Machine::X86_64,
        Isa::X86_32 => Machine::X86_32,
        Isa::Arm32 => Machine::Arm32,
        Isa::Mips32 => Machine::Mips32,
        Isa::AArch64 => Machine::Aarch64,
    }
}

fn bind(object: &Catalog, exports: &FxHashMap<&[u8], u64>, linking: &Linking) -> Result<Vec<Binding>> {
    let bindings = object.symbols.iter().map(|symbol| {
        Ok(match symbol.kind {
            SymbolKind::IFunc | SymbolKind::ThreadLocal | SymbolKind::Absolute => {
                let name = symbol.name.escape_ascii();
                bail!(
                    Unsupported,
                    "`{name}` in a linked program, which has no ifuncs, thread-locals or fixed addresses"
                )
            }
            _ if symbol.is_placed() => Binding::Own,
            _ if linking.got_symbol.map(str::as_bytes) == Some(&symbol.name) => Binding::Got,
            _ => exports.get(&*symbol.name).map_or(Binding::Outside(0), |&offset| Binding::Neighbour(offset)),
        })
    });
    bindings.collect()
}

fn named_definitions(object: &Catalog, layout: &Layout) -> impl Iterator<Item = Symbol> {
    object.symbols.iter().enumerate().filter_map(|(index, symbol)| {
        let is_function = symbol.kind == SymbolKind::Function;
        let is_named =
            is_function || symbol.kind == SymbolKind::Variable && symbol.linkage != Linkage::Private;
        Some(Symbol {
            offset: layout.symbol_offset(index).filter(|_| is_named)? as u32,
            name: String::from_utf8_lossy(&symbol.name).into(),
            size: symbol.place.size as u32,
            is_function,
        })
    })
}
