//! A translated module as bytes, which a later process can load without translating it again.
//!
//! The bytes are a line that names the version, one that names the processor, the sections and symbols, and a checksum.
//! Numbers are 8 bytes, lowest first, and a list starts with its length.

use std::hash::{DefaultHasher, Hasher};

use super::kinds::{Facts, Kind, Origin, Signature, Unit};
use super::{Code, Jit, check_host};
use crate::input::Source;
use crate::ir::{Linkage, Module};
use crate::machine::Reloc::{self, *};
use crate::output::catalog::{Catalog, Name, Place, Symbol, SymbolKind};
use crate::output::sections::{Relocation, Section, SectionFlags, SectionId, SectionKind};
use crate::support::{Error, Result, bail, error};

const MAGIC: &str = "Subzero JIT object ";
/// It must change with the meaning of any field, and with what generated code expects of the JIT.
const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), ", format 1");

/// A value is saved as its place in its table. These are the relocations that any host can apply.
const RELOCATIONS: &[Reloc] = &[
    Dependency,
    Absolute(1),
    Absolute(2),
    Absolute(4),
    Absolute(8),
    Relative(1),
    Relative(2),
    Relative(4),
    Relative(8),
    Relative31,
    Call,
    Jump,
    ConditionalJump,
    TestJump,
    NearLoad,
    NearAddress,
    CallHint,
    High,
    Low,
    LowScaled(0),
    LowScaled(1),
    LowScaled(2),
    LowScaled(3),
    LowScaled(4),
    RelativeHigh,
    RelativeLow,
    Got,
    GotPage,
    GotRelaxable,
    GotRelaxableRex,
    GotCall,
    GotOrHigh,
    GotOffset,
    GotBase,
    TypeInfo,
    ImageOffset,
];
const LINKAGES: &[Linkage] = &[Linkage::External, Linkage::Internal, Linkage::Private, Linkage::Weak];
const SYMBOL_KINDS: &[SymbolKind] = {
    use SymbolKind::*;
    &[Untyped, Function, IFunc, Variable, ThreadLocal, Section, Absolute]
};
const KINDS: &[Kind] = &[Kind::Data, Kind::ThreadLocal, Kind::Code];

impl Jit {
    /// Translates a module of LLVM bitcode or text as [`add_ir`](Self::add_ir) would, to bytes for
    /// [`load`](Self::load). Its imports need not exist yet.
    pub fn save_ir(&self, input: &[u8]) -> Result<Vec<u8>, Error> {
        check_host(self.0.target, input.triple()?.as_deref())?;
        self.save_source(&input, false)
    }

    pub(crate) fn save_source(&self, source: &dyn Source, is_built: bool) -> Result<Vec<u8>> {
        self.compile(source, &self.0.options, is_built, false, |unit| {
            let mut writer = Writer(format!("{MAGIC}{VERSION}\n{}\n", self.processor()).into_bytes());
            writer.unit(unit)?;
            writer.number(checksum(&writer.0));
            Ok(writer.0)
        })
    }

    /// Adds a module that a JIT has saved, and starts it as [`add_ir`](Self::add_ir) does.
    ///
    /// It fails with [`ErrorKind::Unsupported`](crate::ErrorKind::Unsupported) if another version of Subzero has saved
    /// it, or a JIT for another processor or other features. Translate the module again then.
    ///
    /// # Safety
    ///
    /// As for `add_ir`. The bytes hold machine code: damage is noticed, but forgery is not.
    pub unsafe fn load(&self, saved: &[u8]) -> Result<Code, Error> {
        let mut lines =
            saved.strip_prefix(MAGIC.as_bytes()).unwrap_or_default().splitn(3, |&byte| byte == b'\n');
        let (Some(version), Some(processor), Some(rest)) = (lines.next(), lines.next(), lines.next()) else {
            bail!(Invalid, "these bytes are no module that a JIT has saved");
        };
        if version != VERSION.as_bytes() {
            bail!(
                Unsupported,
                "a module that version {} has saved; this is {VERSION}",
                version.escape_ascii()
            );
        }
        if processor != self.processor().as_bytes() {
            bail!(
                Unsupported,
                "a module saved for the processor `{}`; this is `{}`",
                processor.escape_ascii(),
                self.processor()
            );
        }
        let damaged = || error!(Invalid, "the saved module is damaged or incomplete");
        let is_whole =
            saved.split_last_chunk().is_some_and(|(all, &sum)| checksum(all) == u64::from_le_bytes(sum));
        let (module, target) = (Module::default(), self.0.target);
        let mut object = Catalog::new(
            &module,
            target.architecture,
            target.platform.in_memory(),
            &self.0.options.settings,
        )?;
        let facts = is_whole.then(|| Reader(rest).unit(&mut object)).flatten().ok_or_else(damaged)?;
        let loaded = self.0.load(
            Unit { object: &object, lines: &Default::default(), origin: Origin::Listed(&facts), lazy: None },
            |_, _| {},
        )?;
        // SAFETY: the caller vouches for it.
        unsafe { self.start(loaded, None) }
    }

    fn processor(&self) -> String {
        let (settings, target) = (&self.0.options.settings, self.0.target);
        let (name, chosen) = (settings.cpu.as_deref().unwrap_or_default(), settings.mattr.join(","));
        format!("{} {name} {chosen}, on {}", target.triple, (target.linking.host_features)().join(","))
            .escape_debug()
            .to_string()
    }
}

/// The signatures use the same hash, so a build whose hash differs accepts none of them.
fn checksum(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish()
}

struct Writer(Vec<u8>);

impl Writer {
    fn number(&mut self, number: impl Into<u64>) {
        self.0.extend(number.into().to_le_bytes());
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.number(bytes.len() as u64);
        self.0.extend_from_slice(bytes);
    }

    fn choice<T: PartialEq + std::fmt::Debug>(&mut self, table: &[T], value: T) -> Result<()> {
        let place = table.iter().position(|entry| *entry == value);
        self.0.push(place.ok_or_else(|| error!(Unsupported, "{value:?} in the JIT"))? as u8);
        Ok(())
    }

    fn unit(&mut self, unit: Unit) -> Result<()> {
        self.number(unit.object.sections.list.len() as u64);
        for section in &unit.object.sections.list {
            self.bytes(&section.name);
            self.bytes(&section.bytes);
            self.number(section.zeros);
            self.number(section.flags.0);
            self.number(section.indexed_code.unwrap_or(SectionId::NONE).0);
            self.0.extend([
                section.align_log2,
                section.has_assembly.into(),
                (section.kind == SectionKind::Zeros).into(),
            ]);
            self.number(section.relocations.len() as u64);
            for relocation in &section.relocations {
                self.number(u64::from(relocation.offset) << 32 | u64::from(relocation.symbol.0));
                self.number(relocation.addend.cast_unsigned());
                self.choice(RELOCATIONS, relocation.kind)?;
            }
        }
        self.number(unit.object.symbols.len() as u64);
        for (index, symbol) in unit.object.symbols.iter().enumerate() {
            self.bytes(&symbol.name);
            self.choice(SYMBOL_KINDS, symbol.kind)?;
            self.choice(LINKAGES, symbol.linkage)?;
            [symbol.place.section.0.into(), symbol.place.offset, symbol.place.size]
                .into_iter()
                .for_each(|number| self.number(number));
            self.0.extend(
                [symbol.defined, symbol.referenced, unit.is_own(index), unit.is_redirectable(index)]
                    .map(u8::from),
            );
            match unit.kind(index) {
                Kind::Function(signature) => {
                    self.0.push(KINDS.len() as u8);
                    self.number(signature.0);
                }
                kind => self.choice(KINDS, kind)?,
            }
        }
        Ok(())
    }
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    fn number(&mut self) -> Option<u64> {
        self.array().map(u64::from_le_bytes)
    }

    fn bytes(&mut self) -> Option<&'a [u8]> {
        let len = usize::try_from(self.number()?).ok()?;
        self.0.split_off(..len)
    }

    fn choice<T: Copy>(&mut self, table: &[T]) -> Option<T> {
        table.get(usize::from(*self.0.split_off_first()?)).copied()
    }

    fn list<T, All: FromIterator<T>>(&mut self, item: fn(&mut Self) -> Option<T>) -> Option<All> {
        (0..self.number()?).map(|_| item(self)).collect()
    }

    fn unit(&mut self, object: &mut Catalog<'a>) -> Option<Vec<Facts>> {
        let facts;
        object.sections.list = self.list(Self::section)?;
        (object.symbols, facts) = self.list(Self::symbol)?;
        Some(facts)
    }

    fn section(&mut self) -> Option<Section<'a>> {
        let (name, bytes, zeros) = (self.bytes()?.into(), self.bytes()?.into(), self.number()?);
        let (flags, code) = (SectionFlags(self.number()?.try_into().ok()?), SectionId(self.number()? as u32));
        let [align_log2, has_assembly, is_zeros] = self.array()?;
        let relocations = self.list(|reader| {
            let (both, addend) = (reader.number()?, reader.number()?.cast_signed());
            Some(Relocation {
                offset: (both >> 32) as u32,
                symbol: Name(both as u32),
                addend,
                kind: reader.choice(RELOCATIONS)?,
            })
        })?;
        let kind = if is_zeros != 0 { SectionKind::Zeros } else { SectionKind::Bytes };
        let (indexed_code, has_assembly) = ((code != SectionId::NONE).then_some(code), has_assembly != 0);
        Some(Section {
            name,
            kind,
            flags,
            align_log2,
            bytes,
            zeros,
            relocations,
            indexed_code,
            has_assembly,
            ..Section::default()
        })
    }

    fn symbol(&mut self) -> Option<(Symbol<'a>, Facts)> {
        let symbol = Symbol::local(self.bytes()?, self.choice(SYMBOL_KINDS)?, self.choice(LINKAGES)?);
        let place =
            Place { section: SectionId(self.number()? as u32), offset: self.number()?, size: self.number()? };
        let [defined, referenced, is_own, is_redirectable] = self.array()?.map(|flag| flag != 0);
        let kind = self.choice(KINDS).or_else(|| Some(Kind::Function(Signature(self.number()?))))?;
        Some((
            Symbol { place, defined, referenced, ..symbol },
            Facts { is_own, kind, is_redirectable, address: None },
        ))
    }
}
