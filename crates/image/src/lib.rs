//! A linked image: what Subzero's code generator hands to its runtime, so that neither needs the other.
//!
//! An image is loaded at a multiple of [`PAGE_BYTES`]. Its code, constants and variables follow each other, and no two
//! share a page.

pub mod stored;
pub mod wasm;

use stored::{Damaged, Reader, Writer};

/// The largest page of any machine.
pub const PAGE_BYTES: usize = 1 << 16;

/// An instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Machine {
    X86_64,
    X86_32,
    Arm32,
    Mips32,
    Aarch64,
}

impl Machine {
    const ALL: [Self; 5] = [Self::X86_64, Self::X86_32, Self::Arm32, Self::Mips32, Self::Aarch64];

    /// The one that runs this program.
    pub const HOST: Option<Self> = cfg_select! {
        target_arch = "x86_64" => Some(Self::X86_64),
        target_arch = "x86" => Some(Self::X86_32),
        target_arch = "arm" => Some(Self::Arm32),
        target_arch = "mips" => Some(Self::Mips32),
        target_arch = "aarch64" => Some(Self::Aarch64),
        _ => None,
    };

    /// As `--target` takes it.
    pub const fn name(self) -> &'static str {
        ["x86-64", "x86-32", "arm32", "mips32", "aarch64"][self as usize]
    }
}

/// A program, with all references resolved but its [`fields`](Self::fields).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    /// What the code is for.
    pub machine: Machine,
    /// The low 32 bits of the address where it must be loaded. Without them it is linked for 0, and can go anywhere.
    pub address: Option<u32>,
    /// It starts at the offset 0.
    pub code: Part,
    /// What only the loader writes.
    pub constants: Part,
    /// What stays writable.
    pub variables: Part,
    /// The places that hold an address.
    pub fields: Vec<Field>,
    /// The names that are used but not defined.
    pub imports: Vec<String>,
    /// The named definitions, by rising offset.
    pub symbols: Vec<Symbol>,
}

/// A run of pages with the same access.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Part {
    /// A multiple of [`PAGE_BYTES`].
    pub offset: u32,
    /// Whatever lies past `bytes` is zero.
    pub size: u32,
    /// The first bytes.
    pub bytes: Vec<u8>,
}

/// A little-endian number to which the loader adds an address. The sum wraps around.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Field {
    /// Where it lies in the image.
    pub offset: u32,
    /// Its size: 4 or 8.
    pub bytes: u8,
    /// The number of the import whose address is added. Without one, it is how far the image has moved.
    pub import: Option<u32>,
}

/// A function or variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    /// As in an object.
    pub name: String,
    /// Where it starts in the image.
    pub offset: u32,
    /// In bytes.
    pub size: u32,
    /// Whether it is code.
    pub is_function: bool,
}

impl Part {
    /// The offsets of its whole pages.
    pub fn pages(&self) -> std::ops::Range<usize> {
        self.offset as usize..(self.offset as usize + self.size as usize).next_multiple_of(PAGE_BYTES)
    }
}

impl Image {
    /// The code, the constants and the variables.
    pub fn parts(&self) -> [&Part; 3] {
        [&self.code, &self.constants, &self.variables]
    }

    /// The bytes of address space that it takes: whole pages, and at least one.
    pub fn size(&self) -> usize {
        self.variables.pages().end.max(PAGE_BYTES)
    }

    /// The first definition with this name. It takes linear time.
    pub fn find(&self, name: &str) -> Option<&Symbol> {
        self.symbols.iter().find(|symbol| symbol.name == name)
    }

    /// The function that holds the byte at `offset`.
    pub fn function_at(&self, offset: usize) -> Option<&Symbol> {
        let symbol =
            self.symbols[..self.symbols.partition_point(|symbol| symbol.offset as usize <= offset)].last()?;
        (symbol.is_function && offset - (symbol.offset as usize) < symbol.size as usize).then_some(symbol)
    }

    /// Whether the parts are in order and within 2 GiB, and each field lies in one of them. A loader relies on that.
    pub fn is_well_formed(&self) -> bool {
        let mut end = 0;
        for part in self.parts() {
            let fits = u64::from(part.offset) + u64::from(part.size) <= 1 << 31
                && part.bytes.len() <= part.size as usize;
            if !fits || part.offset as usize != end {
                return false;
            }
            end = part.pages().end;
        }
        self.fields.iter().all(|field| {
            matches!(field.bytes, 4 | 8)
                && u64::from(field.offset) + u64::from(field.bytes) <= end as u64
                && field.import.is_none_or(|import| (import as usize) < self.imports.len())
        })
    }

    /// Appends its stored form.
    pub fn write(&self, out: &mut Writer) {
        out.number(self.machine as u8).optional(self.address);
        for part in self.parts() {
            out.number(part.offset).number(part.size).bytes(&part.bytes);
        }
        out.list(&self.fields, |out, field| {
            out.number(field.offset).number(field.bytes).optional(field.import);
        });
        out.list(&self.imports, |out, name| _ = out.bytes(name));
        out.list(&self.symbols, |out, symbol| {
            out.bytes(&symbol.name).number(symbol.offset).number(symbol.size).number(symbol.is_function);
        });
    }

    /// Reads what [`write`](Self::write) has written.
    pub fn read(input: &mut Reader) -> Result<Self, Damaged> {
        let part = |input: &mut Reader| {
            Ok(Part { offset: input.number()?, size: input.number()?, bytes: input.bytes()?.into() })
        };
        let image = Self {
            machine: *Machine::ALL.get(input.number::<usize>()?).ok_or(Damaged)?,
            address: input.optional()?,
            code: part(input)?,
            constants: part(input)?,
            variables: part(input)?,
            fields: input.list(|input| {
                Ok(Field { offset: input.number()?, bytes: input.number()?, import: input.optional()? })
            })?,
            imports: input.list(|input| Ok(input.text()?.into()))?,
            symbols: input.list(|input| {
                let name = input.text()?.into();
                Ok(Symbol {
                    name,
                    offset: input.number()?,
                    size: input.number()?,
                    is_function: input.flag()?,
                })
            })?,
        };
        image.is_well_formed().then_some(image).ok_or(Damaged)
    }
}
