//! A function's block: the numbering of its values, its nested blocks and branch weights.

use rustc_hash::FxHashMap;

use super::Bitcode;
use super::codes::{block, inst, metadata as node};
use super::constants::read_constants;
use super::debug::{numbered, read_own_nodes};
use super::metadata::{Metadata, View};
use crate::input::bitstream::{Block, Entry, Extent, Operands, PLAIN_RECORD, Record, damaged};
use crate::input::{Bodies, BodyReader};
use crate::ir::build::{Builder, ConstantId, Constants, Form, GlobalMetadata, constant_operand};
use crate::ir::debug::malformed;
use crate::ir::{self, Function, Module, Type, Value};
use crate::support::{Result, bail};

/// The values that a function's records name by number: the module's, then its own.
pub struct Values<'a> {
    /// `Value::NONE` stands for a constant that has not been used yet.
    table: Vec<Value>,
    /// The entries of the module's part that this function has filled.
    used: Vec<u32>,
    first_local: usize,
    /// Stand-ins for values that are used before they are defined, from `first_local` on.
    ahead: Vec<Value>,
    /// More than the number of values that the body has room to define.
    room: usize,
    constants: Constants<'a>,
}

pub struct Body<'a> {
    pub bitcode: &'a Bitcode<'a>,
    pub module: &'a Module,
    pub builder: Builder<'a>,
    values: Values<'a>,
    pub metadata: Metadata<'a>,
    /// The block of the function's own metadata, until one of its nodes needs the index.
    unindexed: Option<Extent>,
    /// For each ended block, the number of its terminator among the instructions.
    terminators: Vec<u32>,
    instructions: u32,
    /// Where the last instruction began in the schedule.
    pub start: usize,
    /// The records of the next call's operand bundles.
    pub bundles: Vec<Vec<u64>>,
    /// By the positions of their nodes, which many branches may share.
    weights: FxHashMap<usize, Vec<u32>>,
    node: Record,
    pub list: Vec<Value>,
    pub pairs: Vec<(ir::Block, Value)>,
}

pub struct Reader<'a> {
    body: Body<'a>,
    record: Record,
}

impl<'a> Reader<'a> {
    pub fn new(bitcode: &'a Bitcode<'a>, module: &'a Module) -> Self {
        let first_local = bitcode.constants.next_id();
        let values = Values {
            table: vec![Value::NONE; first_local],
            used: Vec::new(),
            first_local,
            ahead: Vec::new(),
            room: 0,
            constants: Constants::within(&bitcode.constants),
        };
        let mut builder = Builder::new(module, &bitcode.declarations);
        builder.read_debug_from(bitcode.nodes(module));
        let body = Body {
            bitcode,
            module,
            builder,
            values,
            metadata: Metadata::default(),
            unindexed: None,
            terminators: Vec::new(),
            instructions: 0,
            start: 0,
            bundles: Vec::new(),
            weights: FxHashMap::default(),
            node: Record::default(),
            list: Vec::new(),
            pairs: Vec::new(),
        };
        Self { body, record: Record::default() }
    }
}

impl BodyReader for Reader<'_> {
    fn read(&mut self, index: usize, function: &mut Function) -> Result<()> {
        let version = self.body.bitcode.version;
        self.body.read(index, function, &mut self.record).map_err(|error| version.explain(error))
    }
}

impl Body<'_> {
    fn read(&mut self, index: usize, function: &mut Function, record: &mut Record) -> Result<()> {
        let extent = self.bitcode.bodies[index];
        self.builder.begin(index, function)?;
        self.reset(extent);
        let mut block = Block::enter(self.bitcode.data, extent, &self.bitcode.info);
        loop {
            self.short_instructions(&mut block, record)?;
            match block.next(record)? {
                Entry::End => break,
                Entry::Block(nested) => self.nested(nested, record)?,
                Entry::Record => self.record(record)?,
            }
        }
        if let Some(debug) = &mut self.builder.debug {
            let Values { table, constants, .. } = &self.values;
            debug.resolve_locals(|id| match table.get(id as usize) {
                None => Err(malformed("a variable has a value that is never defined")),
                Some(&value)
                    if value != Value::NONE
                        && (id as usize >= constants.next_id() || is_parameter(constants, id)) =>
                {
                    Ok(value.into())
                }
                Some(_) => constants
                    .as_node(&self.module.types, ConstantId(id))
                    .map(|(kind, values)| constant_operand(kind, &values)),
            })?;
        }
        self.builder.finish(function)
    }

    #[inline(never)]
    pub fn record(&mut self, record: &Record) -> Result<()> {
        match record.code() {
            inst::LOCATION => self.read_location(record.operands())?,
            inst::SAME_LOCATION => self.builder.repeat_location(self.start)?,
            code @ inst::FIRST_DEBUG_RECORD..=inst::LAST_DEBUG_RECORD => {
                self.debug_record(code, Operands(record.operands()))?
            }
            inst::BLOCK_ADDRESS_USERS => {}
            inst::BLOCK_COUNT => self.declare_blocks(Operands(record.operands()).take()?)?,
            inst::OPERAND_BUNDLE => self.bundles.push(record.operands().to_vec()),
            code => {
                self.begin_instruction();
                self.instruction(code, Operands(record.operands()))?;
            }
        }
        Ok(())
    }

    fn reset(&mut self, extent: Extent) {
        /// No record is shorter than its abbreviation id and one operand.
        const LEAST_RECORD_BITS: usize = 4;
        let values = &mut self.values;
        values.used.drain(..).for_each(|id| values.table[id as usize] = Value::NONE);
        values.table.truncate(values.first_local);
        values.table.extend(self.builder.function().params.iter().map(|param| param.0));
        values.ahead.clear();
        values.room = extent.bits() / LEAST_RECORD_BITS;
        values.constants.clear();
        self.metadata.reset(&self.bitcode.metadata);
        self.terminators.clear();
        self.start = 0;
        self.bundles.clear();
        (self.instructions, self.unindexed) = (0, None);
        if !self.weights.is_empty() {
            self.weights = FxHashMap::default();
        }
    }

    fn declare_blocks(&mut self, count: u64) -> Result<()> {
        if count == 0 || count > self.values.room as u64 || !self.builder.function().blocks.is_empty() {
            return Err(damaged("the count of blocks is wrong"));
        }
        for _ in 0..count {
            self.builder.add_block();
        }
        self.builder.start_block(ir::Block(0));
        Ok(())
    }

    #[inline(always)]
    pub fn begin_instruction(&mut self) {
        self.instructions += 1;
        self.start = self.builder.position();
    }

    /// Moves on after a terminator.
    #[inline(always)]
    pub fn next_block(&mut self) {
        self.terminators.push(self.instructions - 1);
        self.builder.start_block(ir::Block::new(self.terminators.len()));
    }

    fn nested(&mut self, extent: Extent, record: &mut Record) -> Result<()> {
        let Bitcode { data, info, types, constant_shortcuts, .. } = self.bitcode;
        let nested = Block::enter(data, extent, info);
        match extent.id {
            block::CONSTANTS => {
                let Values { table, constants, .. } = &mut self.values;
                while constants.next_id() < table.len() {
                    constants.add(Type::OPAQUE, Form::Missing);
                }
                read_constants(nested, record, (types, constant_shortcuts), &self.module.types, constants)?;
                table.resize(constants.next_id(), Value::NONE);
            }
            block::METADATA => {
                self.unindexed = Some(extent);
                if let Some(builder) = &mut self.builder.debug {
                    read_own_nodes(
                        (self.bitcode, &self.module.types),
                        nested,
                        record,
                        &mut builder.debug.nodes,
                    )?;
                }
            }
            block::ATTACHMENTS => self.attachments(nested, record)?,
            _ => {}
        }
        Ok(())
    }

    /// Gives the next number to the result of an instruction.
    #[inline(always)]
    pub fn define(&mut self, value: Value) -> Result<()> {
        let values = &mut self.values;
        let stand_in = values.ahead.get(values.table.len() - values.first_local).copied();
        values.table.push(value);
        match stand_in {
            None | Some(Value::NONE) => Ok(()),
            Some(stand_in) => self.builder.define(stand_in, value),
        }
    }

    /// The number of the value that lies `distance` before the next.
    #[inline(always)]
    pub fn id_at(&self, distance: u64) -> usize {
        (self.values.table.len() as u32).wrapping_sub(distance as u32) as usize
    }

    /// An operand, which is followed by its type if it is defined later.
    #[inline(always)]
    pub fn operand(&mut self, operands: &mut Operands) -> Result<Value> {
        let id = self.id_at(operands.take()?);
        match self.values.table.get(id) {
            Some(&Value::NONE) => self.first_use(id),
            Some(&value) => Ok(value),
            None => {
                std::hint::cold_path();
                let ty = self.bitcode.types.get(operands.take()?)?;
                self.stand_in(id, ty)
            }
        }
    }

    /// An operand that must be of type `ty`, which is left to the builder to check.
    #[inline(always)]
    pub fn operand_of(&mut self, ty: Type, operands: &mut Operands) -> Result<Value> {
        self.value(self.id_at(operands.take()?), ty)
    }

    #[inline(always)]
    pub fn value(&mut self, id: usize, ty: Type) -> Result<Value> {
        match self.values.table.get(id) {
            Some(&Value::NONE) => self.first_use(id),
            Some(&value) => Ok(value),
            None => self.stand_in(id, ty),
        }
    }

    #[inline(never)]
    fn first_use(&mut self, id: usize) -> Result<Value> {
        let value = self.builder.constant(&self.values.constants, ConstantId::new(id))?;
        self.values.table[id] = value;
        if id < self.values.first_local {
            self.values.used.push(id as u32);
        }
        Ok(value)
    }

    #[inline(never)]
    fn stand_in(&mut self, id: usize, ty: Type) -> Result<Value> {
        let values = &mut self.values;
        if id - values.table.len() > values.room {
            bail!(Invalid, "a value is used but never defined");
        }
        let index = id - values.first_local;
        if values.ahead.len() <= index {
            values.ahead.resize(index + 1, Value::NONE);
        }
        if values.ahead[index] == Value::NONE {
            values.ahead[index] = self.builder.forward(ty)?;
        }
        Ok(values.ahead[index])
    }

    /// Makes sure that node `id` can be found.
    pub fn index_for(&mut self, id: u64) -> Result<()> {
        let Bitcode { data, info, metadata, .. } = self.bitcode;
        if let Some(extent) = self.unindexed.take_if(|_| id >= metadata.next_id() as u64) {
            self.metadata.read(data, Block::enter(data, extent, info), &mut self.node)?;
        }
        Ok(())
    }

    /// Each record lists pairs of a kind and a node, after the number of an instruction. The function's own comes first.
    fn attachments(&mut self, mut block: Block, record: &mut Record) -> Result<()> {
        while block.next_record(record)? {
            let (instruction, pairs) = record.operands().as_rchunks();
            for &[kind, id] in pairs {
                match (instruction, kind) {
                    ([], node::DEBUG_KIND) if let Some(debug) = &mut self.builder.debug => {
                        debug.set_subprogram(numbered(id))
                    }
                    (&[instruction], node::PROFILE_KIND) => self.branch_weights(instruction as u32, id)?,
                    ([], node::FIRST_ASKING_KIND..) | (_, node::SECTIONS_KIND) => self.request(kind, id)?,
                    _ => {}
                }
            }
            skip_hints(&mut block);
        }
        Ok(())
    }

    #[cold]
    fn request(&mut self, kind: u64, id: u64) -> Result<()> {
        let Bitcode { kinds, data, info, metadata, .. } = self.bitcode;
        if kinds.meaning(kind, data, info)? != GlobalMetadata::Signature {
            return Ok(());
        }
        self.index_for(id)?;
        let view = View { module: metadata, function: &self.metadata };
        let references = view.tuple(id, &mut self.node)?.to_vec();
        let operands =
            references.iter().map(|&operand| view.integer(operand, &mut self.node, &self.values.constants));
        self.builder.set_signature(&operands.collect::<Result<Vec<_>>>()?)
    }

    fn branch_weights(&mut self, instruction: u32, id: u64) -> Result<()> {
        let Ok(block) = self.terminators.binary_search(&instruction).map(ir::Block::new) else {
            return Ok(());
        };
        self.index_for(id)?;
        let view = View { module: &self.bitcode.metadata, function: &self.metadata };
        let Some(position) = view.position(id) else { return Ok(()) };
        if !self.weights.contains_key(&position) {
            let (references, mut weights) = (view.tuple(id, &mut self.node)?.to_vec(), Vec::new());
            if references.first().is_some_and(|&name| view.string(name) == b"branch_weights") {
                for reference in references {
                    let weight = view.integer(reference, &mut self.node, &self.values.constants)?;
                    weights.extend(weight.map(|weight| weight as u32));
                }
            }
            self.weights.insert(position, weights);
        }
        self.builder.set_weights(block, &self.weights[&position]);
        Ok(())
    }
}

/// Parameters are numbered before the constants of their function, and have entries that only fill the gap.
fn is_parameter(constants: &Constants, id: u32) -> bool {
    constants.get(ConstantId(id)).is_ok_and(|(constant, _)| matches!(constant.form, Form::Missing))
}

/// Steps over the instructions that have one attachment, which only the optimizer reads: nearly all.
#[inline(never)]
fn skip_hints(block: &mut Block) {
    /// The code of an attachment and a count of three operands, in six bits each.
    const HEAD: u64 = 11 | 3 << 6;
    loop {
        let (id, mut bits) = block.window();
        let has_one = id == PLAIN_RECORD && bits.eat(12, HEAD);
        bits.skip_variable();
        let matters = matches!(bits.variable::<6>(), node::PROFILE_KIND | node::SECTIONS_KIND);
        bits.skip_variable();
        if !has_one || matters || !block.advance(bits) {
            return;
        }
    }
}
