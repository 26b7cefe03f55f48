//! The module block, without the bodies of its functions.

use rustc_hash::FxHashSet;

use super::attributes::Attributes;
use super::codes::{self, bit, block, module as code};
use super::constants::read_constants;
use super::debug::numbered;
use super::metadata::{Kinds, Metadata, NamedNodes, View};
use super::shortcuts;
use super::types::{Signature, TypeTable};
use super::{Bitcode, Container};
use crate::input::bitstream::{BLOCK_INFO, Block, BlockInfo, Entry, Extent, Operands, Record, damaged, text};
use crate::ir::build::{
    ConstantId, Constants, Form, FunctionDeclaration, Global, InputLinkage, ModuleBuilder, check_collector,
    check_placement, check_plain_space, module_layout, pointer_type,
};
use crate::ir::{ComdatMatch, DllStorage, Module, SymbolId, TlsModel, Visibility};
use crate::support::{Result, bail};

/// The first records of a module, which all else depends on.
#[derive(Debug, Default)]
pub struct Target {
    pub triple: String,
    pub layout: String,
}

pub fn read_target(container: &Container) -> Result<Target> {
    let info = BlockInfo::default();
    let mut block = Block::enter(container.data, container.module, &info);
    let (mut target, mut record) = (Target::default(), Record::default());
    loop {
        // C++ has thousands of these, and they come first.
        while block.skip_plain(|code| code == code::COMDAT).is_some() {}
        if !block.next_record(&mut record)? {
            break;
        }
        let string = || String::from_utf8_lossy(&text(record.operands())).into_owned();
        match record.code() {
            code::TRIPLE => target.triple = string(),
            code::DATA_LAYOUT => target.layout = string(),
            code::VARIABLE | code::FUNCTION | code::ALIAS | code::IFUNC => break,
            _ => {}
        }
    }
    Ok(target)
}

struct Reader<'a> {
    data: &'a [u8],
    names: &'a [u8],
    builder: ModuleBuilder,
    info: BlockInfo,
    types: TypeTable,
    attributes: Attributes,
    constants: Constants<'static>,
    metadata: Metadata<'a>,
    named: NamedNodes,
    kinds: Kinds,
    sections: Vec<Vec<u8>>,
    collectors: Vec<Vec<u8>>,
    bundle_tags: Vec<Vec<u8>>,
    /// For each function with a body, whether we may read it.
    wanted: Vec<bool>,
    bodies: Vec<Extent>,
}

pub fn read_module<'a>(container: &Container<'a>, default_layout: &str) -> Result<(Module, Bitcode<'a>)> {
    let layout = module_layout(&read_target(container)?.layout, default_layout)?;
    let mut reader = Reader {
        data: container.data,
        names: container.names()?,
        builder: ModuleBuilder::new(layout, container.data.len())?,
        info: BlockInfo::default(),
        types: TypeTable::default(),
        attributes: Attributes::default(),
        constants: Constants::default(),
        metadata: Metadata::default(),
        named: NamedNodes::default(),
        kinds: Kinds::default(),
        sections: Vec::new(),
        collectors: Vec::new(),
        bundle_tags: Vec::new(),
        wanted: Vec::new(),
        bodies: Vec::new(),
    };
    /// A guess, which saves most of the growing of tables.
    const NAME_BYTES_PER_SYMBOL: usize = 16;
    reader.builder.reserve(reader.names.len() / NAME_BYTES_PER_SYMBOL);
    let (no_info, mut record) = (BlockInfo::default(), Record::default());
    let mut module = Block::enter(container.data, container.module, &no_info);
    loop {
        match module.next(&mut record)? {
            Entry::End => break,
            Entry::Block(extent) => reader.block(extent, &mut record)?,
            Entry::Record => reader.record(record.code(), record.operands())?,
        }
    }
    if reader.bodies.len() != reader.wanted.len() {
        return Err(damaged("the functions and their bodies differ in number"));
    }
    let mut wanted = reader.wanted.iter();
    reader.bodies.retain(|_| wanted.next() == Some(&true));
    reader.requests(&mut record)?;
    reader.debug_information();

    let Reader {
        data,
        builder,
        info,
        types,
        attributes,
        mut constants,
        metadata,
        kinds,
        bundle_tags,
        bodies,
        ..
    } = reader;
    let (module, declarations) = builder.finish(&mut constants).map_err(|(_, error)| error)?;
    let version = container.version;
    Ok((
        module,
        Bitcode {
            instruction_shortcuts: shortcuts::of_functions(&info),
            constant_shortcuts: shortcuts::of_constants(&info),
            data,
            version,
            info,
            types,
            attributes,
            constants,
            declarations,
            metadata,
            kinds,
            bundle_tags,
            bodies,
        },
    ))
}

impl<'a> Reader<'a> {
    fn block(&mut self, extent: Extent, record: &mut Record) -> Result<()> {
        let mut block = Block::enter(self.data, extent, &self.info);
        let types = &self.builder.module.types;
        match extent.id {
            BLOCK_INFO => self.info = BlockInfo::read(self.data, extent)?,
            block::TYPES => self.types = TypeTable::read(block, record, &mut self.builder)?,
            block::ATTRIBUTE_GROUPS => self.attributes.read_groups(block, record, &self.types, types)?,
            block::ATTRIBUTE_LISTS => self.attributes.read_lists(block, record)?,
            block::CONSTANTS => read_constants(
                block,
                record,
                (&self.types, &shortcuts::of_constants(&self.info)),
                types,
                &mut self.constants,
            )?,
            block::METADATA => self.named = self.metadata.read(self.data, block, record)?,
            block::METADATA_KINDS => self.kinds.block = Some(extent),
            block::FUNCTION => self.bodies.push(extent),
            block::BUNDLE_TAGS => {
                while block.next_record(record)? {
                    self.bundle_tags.push(text(record.operands()));
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn record(&mut self, code: u32, operands: &[u64]) -> Result<()> {
        /// Values are named by their distance, and symbols in a string table.
        const FORMAT_VERSION: u64 = 2;
        match code {
            code::VERSION if operands != [FORMAT_VERSION] => {
                bail!(Unsupported, "this version of the bitcode format")
            }
            code::ASSEMBLY => self.builder.add_assembly(&text(operands)),
            code::SECTION => self.sections.push(text(operands)),
            code::COLLECTOR => self.collectors.push(text(operands)),
            code::SOURCE_NAME => self.builder.module.source_name = text(operands),
            code::COMDAT => self.comdat(Operands(operands))?,
            code::VARIABLE | code::FUNCTION | code::ALIAS | code::IFUNC => {
                let mut operands = Operands(operands);
                let name = self.name(&mut operands)?;
                let space = match code {
                    code::VARIABLE => operands.0.get(1).map(|flags| flags >> 2),
                    code::FUNCTION => operands.0.get(16).copied(),
                    _ => operands.0.get(1).copied(),
                };
                let ty = pointer_type(&self.builder.module.types, space.unwrap_or(0))
                    .map_err(|error| error.in_global(name))?;
                let symbol = match code {
                    code::VARIABLE => self.variable(name, operands).map_err(|error| error.in_global(name))?,
                    code::FUNCTION => {
                        self.function(name, operands).map_err(|error| error.in_function(name))?
                    }
                    _ => self.alias(name, code, operands).map_err(|error| error.in_global(name))?,
                };
                self.constants.add(ty, Form::Symbol(symbol));
            }
            code::VERSION | code::TRIPLE | code::DATA_LAYOUT => {}
            code::SYMBOL_TABLE_OFFSET | code::HASH | code::GUIDS => {}
            // The processor of module-level assembly, which is taken to be the module's.
            code::ASSEMBLY_PROPERTY => {}
            // It might define a value, and then all later numbers would be misread.
            _ => bail!(Unsupported, "the module record {code}"),
        }
        Ok(())
    }

    fn name(&self, operands: &mut Operands) -> Result<&'a [u8]> {
        let [start, len] = operands.take_array()?;
        let name = self.names.get(start as usize..).and_then(|rest| rest.get(..len as usize));
        name.ok_or_else(|| damaged("a name is outside the string table"))
    }

    fn comdat(&mut self, mut operands: Operands) -> Result<()> {
        let name = self.name(&mut operands)?;
        let matching = match operands.take()? {
            1 => Some(ComdatMatch::Any),
            2 => Some(ComdatMatch::Exact),
            3 => Some(ComdatMatch::Largest),
            4 => None,
            5 => Some(ComdatMatch::SameSize),
            _ => bail!(Unsupported, "the selection kind of the comdat `{}`", name.escape_ascii()),
        };
        self.builder.add_comdat(name, matching).map(drop)
    }

    fn variable(&mut self, name: &[u8], mut operands: Operands) -> Result<SymbolId> {
        let [ty, flags, initializer, linkage, align, section] = operands.take_array()?;
        let [visibility, tls, unnamed_addr, is_set_outside, dll, comdat, attributes, dso_local] =
            operands.optional_array();
        let [_, partition, sanitizers, code_model] = operands.optional_array();
        const MEMORY_TAGS: u32 = 2;
        const SMALL_MODEL: u64 = 2;
        const LARGE_MODEL: u64 = 5;
        check_placement(partition != 0, bit(sanitizers, MEMORY_TAGS))?;
        self.attributes.function(self.attributes.list(attributes)?).check()?;
        let global = Global {
            tls: tls_model(tls),
            is_large: [(SMALL_MODEL, false), (LARGE_MODEL, true)]
                .iter()
                .find(|row| row.0 == code_model)
                .map(|row| row.1),
            externally_initialized: is_set_outside != 0,
            section: section_name(&self.sections, section)?,
            comdat: index(comdat),
            align_log2: codes::alignment(align)?,
            ..global(name, [linkage, visibility, unnamed_addr, dso_local, dll])?
        };
        self.builder.add_variable(
            &global,
            self.types.get(ty)?,
            bit(flags, 0),
            index(initializer).map(ConstantId),
        )
    }

    fn function(&mut self, name: &[u8], mut operands: Operands) -> Result<SymbolId> {
        let [ty, convention, is_declaration, linkage, attributes, align, section, visibility] =
            operands.take_array()?;
        let [gc, unnamed_addr, prologue, dll, comdat, prefix, personality, dso_local, space, _, partition] =
            operands.optional_array();
        check_placement(partition != 0, false)?;
        check_plain_space(&self.builder.module.types, space)?;
        let preferred_align = codes::alignment(operands.optional())?;
        let global = Global {
            section: section_name(&self.sections, section)?,
            comdat: index(comdat),
            align_log2: codes::alignment(align)?.max(preferred_align),
            ..global(name, [linkage, visibility, unnamed_addr, dso_local, dll])?
        };
        let (list, has_body) = (self.attributes.list(attributes)?, is_declaration == 0);
        let is_wanted = has_body && global.linkage != InputLinkage::AvailableExternally;
        if is_wanted {
            self.types.signature(ty)?;
            if let Some(number) = gc.checked_sub(1) {
                check_collector(self.collectors.get(number as usize).map_or(&[], Vec::as_slice))?;
            }
        }
        let is_plain = gc | prologue | prefix == 0 && self.types.signature(ty).is_ok();
        // A signature that we lack is refused at each call.
        let unknown = Signature::default();
        let signature = self.types.signature(ty).unwrap_or(&unknown);
        let declaration = FunctionDeclaration {
            result: signature.result,
            parameters: &signature.parameters,
            variadic: signature.variadic,
            convention,
            attributes: self.attributes.function(list),
            result_passing: list.result,
            passings: self.attributes.parameters(list),
            personality: index(personality).map(ConstantId),
            has_body: is_wanted || has_body && is_plain,
        };
        let count = self.builder.module.functions.len();
        let symbol = self.builder.add_function(&global, &declaration)?;
        self.wanted.extend(has_body.then_some(self.builder.module.functions.len() > count));
        self.builder.add_entry_data(symbol, index(prefix).map(ConstantId), index(prologue).map(ConstantId));
        Ok(symbol)
    }

    fn alias(&mut self, name: &[u8], code: u32, mut operands: Operands) -> Result<SymbolId> {
        let [ty, _, target, linkage, visibility] = operands.take_array()?;
        let target = ConstantId(target as u32);
        if code == code::IFUNC {
            return self
                .builder
                .add_ifunc(&global(name, [linkage, visibility, 0, operands.optional(), 0])?, target);
        }
        let [dll, tls, unnamed_addr, dso_local] = operands.optional_array();
        let global = Global {
            tls: tls_model(tls),
            ..global(name, [linkage, visibility, unnamed_addr, dso_local, dll])?
        };
        self.builder.add_alias(&global, self.types.signature(ty).is_ok(), target)
    }

    /// Applies what metadata and the attributes of calls ask of the module.
    fn requests(&mut self, record: &mut Record) -> Result<()> {
        let mut none = Metadata::default();
        none.reset(&self.metadata);
        let view = View { module: &self.metadata, function: &none };
        let mut seen = FxHashSet::default();
        for &flag in self.named.flags.iter().filter(|&flag| seen.insert(flag)) {
            if let &[_, key, value] = view.tuple(flag, record)? {
                let number = view.integer(value, record, &self.constants)?;
                self.builder.add_flag(view.string(key), number, view.string(value))?;
            }
        }
        for &(list, node) in &self.named.listed {
            self.builder
                .add_listed(list, view.tuple(node, record)?.iter().map(|&string| view.string(string)))?;
        }
        for &[global, kind] in &self.named.attached {
            // What is refused asks for code, and a global with attachments here has none.
            if let Some(Form::Symbol(symbol)) =
                self.constants.entries.get(global as usize).map(|entry| entry.form)
                && let Ok(meaning) = self.kinds.meaning(kind, self.data, &self.info)
            {
                self.builder.attach(symbol, meaning);
            }
        }
        self.attributes.all_of_functions().iter().try_for_each(|group| self.builder.prepare_for_calls(group))
    }

    fn debug_information(&mut self) {
        let debug = &mut self.builder.module.debug;
        debug.units.extend(self.named.units.iter().copied().map(numbered));
        debug.input_bytes = self.data.len();
        for &[global, node] in &self.named.described {
            if let Some(Form::Symbol(symbol)) =
                self.constants.entries.get(global as usize).map(|entry| entry.form)
            {
                debug.globals.push((symbol, numbered(node)));
            }
        }
    }
}

/// An optional index, which is stored plus one.
fn index(code: u64) -> Option<u32> {
    (code as u32).checked_sub(1)
}

fn section_name(sections: &[Vec<u8>], code: u64) -> Result<&[u8]> {
    let Some(index) = index(code) else { return Ok(&[]) };
    sections.get(index as usize).map(Vec::as_slice).ok_or_else(|| damaged("a section is not defined"))
}

fn tls_model(code: u64) -> Option<TlsModel> {
    match code {
        0 => None,
        2 => Some(TlsModel::LocalDynamic),
        3 => Some(TlsModel::InitialExec),
        4 => Some(TlsModel::LocalExec),
        _ => Some(TlsModel::GeneralDynamic),
    }
}

fn global(name: &[u8], [linkage, visibility, unnamed_addr, dso_local, dll]: [u64; 5]) -> Result<Global<'_>> {
    let linkage = match linkage {
        // Of several numbers, all but the first are from earlier versions of the format.
        0 | 5 | 6 | 15 => InputLinkage::External,
        2 => InputLinkage::Appending,
        3 => InputLinkage::Internal,
        7 => InputLinkage::ExternWeak,
        8 => InputLinkage::Common,
        9 | 13 | 14 => InputLinkage::Private,
        12 => InputLinkage::AvailableExternally,
        16..=19 => InputLinkage::Weak { is_odr: bit(linkage, 0), is_linkonce: bit(linkage, 1) },
        1 | 4 | 10 | 11 => {
            InputLinkage::Weak { is_odr: linkage >= 10, is_linkonce: matches!(linkage, 4 | 11) }
        }
        _ => bail!(Unsupported, "the linkage {linkage}"),
    };
    let visibility = match visibility {
        1 => Visibility::Hidden,
        2 => Visibility::Protected,
        _ => Visibility::Default,
    };
    Ok(Global {
        name,
        linkage,
        visibility,
        dll: match dll {
            1 => DllStorage::Import,
            2 => DllStorage::Export,
            _ => DllStorage::Neither,
        },
        unnamed_addr: unnamed_addr == 1,
        local_unnamed_addr: unnamed_addr == 2,
        dso_local: dso_local != 0,
        ..Global::default()
    })
}
