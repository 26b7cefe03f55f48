//! Links one object into an image, for any address and any target.
//!
//! An image has two parts. The first holds the code, the stubs, the GOT and all constant sections, and is
//! made executable once it is written. The second lies in later pages and stays writable. Whatever lies
//! outside the image is reached through a slot of the GOT, or a stub that jumps through one, so it may be at any distance.

use rustc_hash::FxHashMap;

use super::catalog::{Catalog, Place, SymbolKind};
use super::linking::{Fixup, Linking, RelocError, STUB_BYTES};
use super::sections::{Class, Relocation, Section, SectionFlags};
use crate::machine::Reloc::*;
use crate::machine::RelocationModel::Static;
use crate::support::{Result, bail, error};

/// An empty entry ends the unwind tables.
const END_OF_FRAMES: u64 = 4;

/// Room for a stub and its slot.
const SPARE_BYTES: usize = 2 * STUB_BYTES;

/// Where a symbol is.
#[derive(Clone, Copy)]
pub enum Binding {
    /// Where the object defines it.
    Own,
    Outside(u64),
    /// At the start of the image, which stands for the module.
    Image,
    /// At this offset in the image, in another of its objects.
    #[cfg(feature = "image")]
    Neighbour(u64),
    /// At an offset in one of the object's sections.
    Section(usize, u64),
    /// At the GOT.
    Got,
}

/// What a slot holds: `symbol + addend`, rounded to the nearest multiple of `1 << bits`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Slot {
    symbol: usize,
    addend: i64,
    bits: u8,
}

impl Slot {
    fn of(symbol: usize) -> Self {
        Self { symbol, addend: 0, bits: 0 }
    }
}

/// How a relocation gets to its symbol.
enum Route {
    Direct,
    Stub,
    Slot(Slot),
}

/// The room that a part of an image needs.
#[derive(Clone, Copy)]
pub struct Extent {
    pub size: usize,
    pub align: usize,
}

impl Extent {
    const EMPTY: Self = Self { size: 0, align: 1 };

    fn reserve(&mut self, bytes: u64, align: usize) -> Result<usize> {
        let start = (self.size as u64).next_multiple_of(align as u64);
        let Ok(end) = i32::try_from(start.saturating_add(bytes)) else {
            bail!(Unsupported, "more than 2 GiB of code and data in one module");
        };
        (self.size, self.align) = (end as usize, self.align.max(align));
        Ok(start as usize)
    }
}

pub struct Layout<'a> {
    object: &'a Catalog<'a>,
    linking: &'static Linking,
    bindings: &'a [Binding],
    /// The offset of each section that is loaded.
    sections: Vec<usize>,
    /// The number of each slot, and of each symbol's stub.
    slots: FxHashMap<Slot, usize>,
    stubs: FxHashMap<usize, usize>,
    /// The number of each resolver of ifuncs, by its place. Its stub is their address, and jumps through a writable slot.
    resolvers: FxHashMap<(usize, u64), usize>,
    /// The functions that each get spare bytes after the code, by rising symbol.
    redirectable: Vec<usize>,
    first_spare: usize,
    first_ifunc_stub: usize,
    first_ifunc_slot: usize,
    first_stub: usize,
    first_slot: usize,
    /// It is never empty, so that its address tells the image from others.
    pub executable: Extent,
    pub writable: Extent,
    writable_offset: usize,
}

impl<'a> Layout<'a> {
    pub fn new(
        object: &'a Catalog,
        linking: &'static Linking,
        bindings: &'a [Binding],
        redirectable: Vec<usize>,
    ) -> Result<Self> {
        let mut layout = Self {
            object,
            linking,
            bindings,
            sections: vec![0; object.sections.list.len()],
            slots: FxHashMap::default(),
            stubs: FxHashMap::default(),
            resolvers: FxHashMap::default(),
            redirectable,
            first_spare: 0,
            first_ifunc_stub: 0,
            first_ifunc_slot: 0,
            first_stub: 0,
            first_slot: 0,
            executable: Extent::EMPTY,
            writable: Extent::EMPTY,
            writable_offset: 0,
        };
        for (_, section) in loaded(object) {
            if section.flags.has(SectionFlags::WRITABLE) && is_code(section) {
                bail!(
                    Unsupported,
                    "the section `{}`, both writable and executable",
                    section.name.escape_ascii()
                );
            }
            section.relocations.iter().for_each(|relocation| layout.provide_for(relocation));
        }
        for symbol in
            object.symbols.iter().filter(|symbol| symbol.kind == SymbolKind::IFunc && symbol.is_placed())
        {
            let next = layout.resolvers.len();
            layout.resolvers.entry((symbol.place.section.index(), symbol.place.offset)).or_insert(next);
        }
        let (mut executable, mut writable) = (Extent::EMPTY, Extent::EMPTY);
        layout.place_sections(&mut executable, is_code)?;
        layout.first_stub = executable.reserve((layout.stubs.len() * STUB_BYTES) as u64, STUB_BYTES)?;
        layout.first_spare =
            executable.reserve((layout.redirectable.len() * SPARE_BYTES) as u64, STUB_BYTES)?;
        if !layout.resolvers.is_empty() {
            layout.first_ifunc_stub =
                executable.reserve((layout.resolvers.len() * STUB_BYTES) as u64, STUB_BYTES)?;
            layout.first_ifunc_slot =
                writable.reserve((layout.resolvers.len() * layout.word()) as u64, layout.word())?;
        }
        layout.first_slot = executable.reserve((layout.slots.len() * layout.word()) as u64, layout.word())?;
        layout.place_sections(&mut executable, |section| !is_code(section) && !stays_writable(section))?;
        executable.size = executable.size.max(1);
        layout
            .place_sections(&mut writable, |section| stays_writable(section) && !section.bytes.is_empty())?;
        layout
            .place_sections(&mut writable, |section| stays_writable(section) && section.bytes.is_empty())?;
        (layout.executable, layout.writable) = (executable, writable);
        // The limit holds for both together.
        executable.reserve(writable.size as u64, writable.align)?;
        Ok(layout)
    }

    fn word(&self) -> usize {
        self.object.architecture.address_bytes.into()
    }

    fn route(&self, relocation: &Relocation) -> Route {
        let symbol = relocation.symbol.index();
        let is_outside = || matches!(self.bindings[symbol], Binding::Outside(_));
        match relocation.kind {
            Call | Jump | ConditionalJump | TestJump | Relative31 if is_outside() => Route::Stub,
            // So static code calls on x86-32.
            Relative(4)
                if is_outside() && self.word() == 4 && self.object.settings.relocation_model == Static =>
            {
                Route::Stub
            }
            // A personality routine.
            ImageOffset if is_outside() && self.object.symbols[symbol].kind != SymbolKind::Variable => {
                Route::Stub
            }
            GotOrHigh if self.object.symbols[symbol].is_local() => {
                Route::Slot(Slot { symbol, addend: relocation.addend, bits: 16 })
            }
            Got | GotPage | GotRelaxable | GotRelaxableRex | GotCall | GotOrHigh | TypeInfo => {
                Route::Slot(Slot::of(symbol))
            }
            _ => Route::Direct,
        }
    }

    fn provide_for(&mut self, relocation: &Relocation) {
        let (symbol, next_stub, next_slot) = (relocation.symbol.index(), self.stubs.len(), self.slots.len());
        let slot = match self.route(relocation) {
            Route::Direct => return,
            Route::Slot(slot) => slot,
            Route::Stub => {
                self.stubs.entry(symbol).or_insert(next_stub);
                Slot::of(symbol)
            }
        };
        self.slots.entry(slot).or_insert(next_slot);
    }

    fn place_sections(&mut self, part: &mut Extent, is_wanted: impl Fn(&Section) -> bool) -> Result<()> {
        for (index, section) in loaded(self.object).filter(|(_, section)| is_wanted(section)) {
            let size = section.size() + if section.holds_frames() { END_OF_FRAMES } else { 0 };
            self.sections[index] = part.reserve(size, 1 << section.align_log2)?;
        }
        Ok(())
    }

    /// Settles the offset of the writable part in the image. It must be called once, before any offset is used.
    pub fn put_writable_part_at(&mut self, offset: usize) {
        self.writable_offset = offset;
        self.first_ifunc_slot += offset;
        for (index, _) in loaded(self.object).filter(|(_, section)| stays_writable(section)) {
            self.sections[index] += offset;
        }
    }

    /// The offset of each table of DWARF frames, and its bytes before relocation.
    pub fn frame_tables(&self) -> impl Iterator<Item = (usize, &[u8])> {
        let tables =
            loaded(self.object).filter(|(_, section)| section.holds_frames() && !stays_writable(section));
        tables.map(|(index, section)| (self.sections[index], &section.bytes[..]))
    }

    pub fn section_offset(&self, section: usize) -> usize {
        self.sections[section]
    }

    /// Where the object's own definition of a symbol lies in the image.
    pub fn symbol_offset(&self, symbol: usize) -> Option<usize> {
        let Place { section, offset, .. } = self.object.symbols[symbol].place;
        let start = self.sections.get(section.index())?;
        if self.object.symbols[symbol].kind == SymbolKind::IFunc {
            return Some(self.first_ifunc_stub + self.resolvers[&(section.index(), offset)] * STUB_BYTES);
        }
        Some(start.wrapping_add(offset as usize))
    }

    /// The offset of each slot that a resolver's result belongs in, and of that resolver, in the order of the symbols.
    pub fn resolvers(&self) -> Vec<(usize, usize)> {
        let offsets = self.resolvers.iter().map(|(&(section, offset), &number)| {
            (
                self.first_ifunc_slot + number * self.word(),
                self.sections[section].wrapping_add(offset as usize),
            )
        });
        let mut offsets = Vec::from_iter(offsets);
        offsets.sort_unstable();
        offsets
    }

    pub fn spare_offset(&self, symbol: usize) -> Option<usize> {
        Some(self.first_spare + self.redirectable.binary_search(&symbol).ok()? * SPARE_BYTES)
    }

    pub fn is_bound(&self, symbol: usize) -> bool {
        !matches!(self.bindings[symbol], Binding::Own) || self.object.symbols[symbol].is_placed()
    }

    /// The address by which the code knows a symbol.
    pub fn address(&self, base: u64, symbol: usize) -> u64 {
        match self.bindings[symbol] {
            Binding::Own => self.symbol_offset(symbol).map_or(0, |offset| base.wrapping_add(offset as u64)),
            Binding::Outside(address) => address,
            Binding::Image => base,
            #[cfg(feature = "image")]
            Binding::Neighbour(offset) => base + offset,
            Binding::Section(section, offset) => base + self.sections[section] as u64 + offset,
            Binding::Got => base + self.first_slot as u64,
        }
    }

    fn slot_offset(&self, slot: Slot) -> usize {
        self.first_slot + self.slots[&slot] * self.word()
    }

    fn stub_offset(&self, symbol: usize) -> usize {
        self.first_stub + self.stubs[&symbol] * STUB_BYTES
    }

    /// Fills both parts, which are all zeros, so that the image can run at `base`.
    pub fn write(&self, base: u64, executable: &mut [u8], writable: &mut [u8]) -> Result<()> {
        let mut put =
            |offset: usize, bytes: &[u8]| executable[offset..][..bytes.len()].copy_from_slice(bytes);
        for &slot in self.slots.keys() {
            let exact = self.address(base, slot.symbol).wrapping_add_signed(slot.addend);
            let rounded = exact.wrapping_add((1 << slot.bits) / 2) >> slot.bits << slot.bits;
            put(self.slot_offset(slot), &rounded.to_le_bytes()[..self.word()]);
        }
        for &symbol in self.stubs.keys() {
            let (stub, slot) = (self.stub_offset(symbol), self.slot_offset(Slot::of(symbol)));
            put(stub, &(self.linking.stub)(base + stub as u64, base + slot as u64));
        }
        for number in 0..self.resolvers.len() {
            let (stub, slot) =
                (self.first_ifunc_stub + number * STUB_BYTES, self.first_ifunc_slot + number * self.word());
            put(stub, &(self.linking.stub)(base + stub as u64, base + slot as u64));
        }
        for (index, section) in loaded(self.object).filter(|(_, section)| !section.bytes.is_empty()) {
            let start = self.sections[index];
            let bytes = if stays_writable(section) {
                &mut writable[start - self.writable_offset..]
            } else {
                &mut executable[start..]
            };
            bytes[..section.bytes.len()].copy_from_slice(&section.bytes);
            for relocation in &section.relocations {
                let offset = relocation.offset as usize;
                self.relocate(base, &mut bytes[offset..], start + offset, relocation)?;
            }
        }
        Ok(())
    }

    fn relocate(&self, base: u64, bytes: &mut [u8], offset: usize, relocation: &Relocation) -> Result<()> {
        let (symbol, addend) = (relocation.symbol.index(), relocation.addend);
        let (target, addend) = match self.route(relocation) {
            Route::Direct => (self.address(base, symbol), addend),
            Route::Stub => (base + self.stub_offset(symbol) as u64, addend),
            Route::Slot(slot) => (base + self.slot_offset(slot) as u64, addend - slot.addend),
        };
        let mut fixup = Fixup {
            kind: relocation.kind,
            bytes,
            place: (base + offset as u64) as i64,
            value: (target as i64).wrapping_add(addend),
            got: (base + self.first_slot as u64) as i64,
            names_got: matches!(self.bindings[symbol], Binding::Got),
        };
        let outcome = match fixup.kind {
            Absolute(size) => self.fill(fixup.value, false, &mut fixup.bytes[..size.into()]),
            AbsoluteSigned => self.fill(fixup.value, true, &mut fixup.bytes[..4]),
            Relative(size) => self.fill(fixup.distance(), true, &mut fixup.bytes[..size.into()]),
            ImageOffset => self.fill(fixup.value.wrapping_sub(base as i64), false, &mut fixup.bytes[..4]),
            _ => (self.linking.apply)(&mut fixup),
        };
        let name = self.object.symbols[symbol].name.escape_ascii();
        outcome.map_err(|cause| match cause {
            RelocError::Unsupported => {
                error!(Unsupported, "the relocation {:?} of `{name}` in memory", relocation.kind)
            }
            RelocError::Overflow => {
                error!(Unsupported, "a reference to `{name}` that is too short to reach it")
            }
        })
    }

    /// Fills a whole field with an address or a distance.
    fn fill(&self, number: i64, is_signed: bool, field: &mut [u8]) -> Result<(), RelocError> {
        let bits = 8 * field.len();
        let fits = || if is_signed { matches!(number >> (bits - 1), 0 | -1) } else { number >> bits == 0 };
        if field.len() < self.word() && !fits() {
            return Err(RelocError::Overflow);
        }
        field.copy_from_slice(&number.to_le_bytes()[..field.len()]);
        Ok(())
    }
}

/// For an image that is stored, and may hold several objects. None has ifuncs or redirectable functions.
#[cfg(feature = "image")]
impl Layout<'_> {
    /// Moves the code and its stubs to the first fit place from `offset` on, and gives their end.
    pub fn put_code_after(&mut self, offset: usize) -> usize {
        let code = || loaded(self.object).filter(|(_, section)| is_code(section));
        let align = code().fold(STUB_BYTES, |align, (_, section)| align.max(1 << section.align_log2));
        let start = offset.next_multiple_of(align);
        code().for_each(|(index, _)| self.sections[index] += start);
        self.first_stub += start;
        start + self.first_spare
    }

    /// The same for the GOT and the constant sections.
    pub fn put_constants_after(&mut self, offset: usize) -> usize {
        let Extent { size, align } = self.executable;
        let distance = offset.saturating_sub(self.first_slot).next_multiple_of(align);
        let constants =
            loaded(self.object).filter(|(_, section)| !is_code(section) && !stays_writable(section));
        constants.for_each(|(index, _)| self.sections[index] += distance);
        self.first_slot += distance;
        size + distance
    }

    /// The end of the last bytes that are given for the writable part.
    pub fn end_of_given_bytes(&self) -> usize {
        let given =
            loaded(self.object).filter(|(_, section)| stays_writable(section) && !section.bytes.is_empty());
        given.map(|(index, section)| self.sections[index] + section.bytes.len()).max().unwrap_or(0)
    }

    /// Shows `visit` the offset and size of each field that holds an address, and its symbol if that lies outside.
    pub fn visit_addresses(&self, mut visit: impl FnMut(usize, u8, Option<usize>)) -> Result<()> {
        let word = self.object.architecture.address_bytes;
        let outside = |symbol: usize| matches!(self.bindings[symbol], Binding::Outside(_)).then_some(symbol);
        self.slots.keys().for_each(|&slot| visit(self.slot_offset(slot), word, outside(slot.symbol)));
        if let Some(offset) = self.linking.address_in_stub {
            self.stubs.keys().for_each(|&symbol| visit(self.stub_offset(symbol) + offset, word, None));
        }
        for (index, section) in loaded(self.object) {
            for relocation in &section.relocations {
                let (symbol, offset) =
                    (relocation.symbol.index(), self.sections[index] + relocation.offset as usize);
                match (relocation.kind, outside(symbol)) {
                    (Absolute(bytes), import) if bytes == word => visit(offset, bytes, import),
                    (Absolute(4) | AbsoluteSigned, None) => visit(offset, 4, None),
                    (Dependency | CallHint, _) => {}
                    (kind, None) if !matches!(kind, Absolute(_)) => {}
                    _ if !matches!(self.route(relocation), Route::Direct) => {}
                    _ => {
                        let name = self.object.symbols[symbol].name.escape_ascii();
                        bail!(Unsupported, "a reference to `{name}` that no loader can fill in")
                    }
                }
            }
        }
        Ok(())
    }
}

fn is_code(section: &Section) -> bool {
    section.flags.has(SectionFlags::EXECUTABLE)
}

/// As with a linker, the names tell which sections only the loader writes.
fn stays_writable(section: &Section) -> bool {
    let old_lists = [Class::OLD_CONSTRUCTORS, Class::OLD_DESTRUCTORS];
    let lists = [Class::EARLY_CONSTRUCTORS, Class::CONSTRUCTORS, Class::DESTRUCTORS];
    let mut sealed = old_lists.iter().chain(&lists).chain([&Class::RELOCATED]);
    section.flags.has(SectionFlags::WRITABLE) && sealed.all(|class| class.suffix_in(&section.name).is_none())
}

/// The sections that belong in memory, with their numbers.
pub fn loaded<'a>(object: &'a Catalog) -> impl Iterator<Item = (usize, &'a Section<'a>)> {
    object.sections.list.iter().enumerate().filter(|(_, section)| section.flags.has(SectionFlags::LOADED))
}
