//! Attribute groups, which hold those of one position, and the lists of them that functions and calls name.

use rustc_hash::FxHashMap;

use super::types::TypeTable;
use crate::input::bitstream::{Block, Operands, Record, damaged, text, too_short};
use crate::ir::build::limits::{MAX_IMPLIED_MEMBERS, MAX_PARAMETERS};
use crate::ir::build::{FunctionAttributes, ValueAttributes};
use crate::ir::{CallFlags, Passing, Types};
use crate::support::{Error, Result, Span, error};

enum Group {
    /// An index into `Attributes::functions`.
    Function(usize),
    /// The result is at position 0, and the parameters follow.
    Value(usize, Passing),
    Refused(Error),
}

#[derive(Debug, Default)]
pub struct List {
    function: usize,
    pub call: CallFlags,
    pub result: Passing,
    parameters: Span,
}

pub struct Attributes {
    groups: FxHashMap<u64, Group>,
    /// The first of these and of the lists is empty.
    functions: Vec<FunctionAttributes>,
    lists: Vec<List>,
    passings: Vec<Passing>,
}

impl Default for Attributes {
    fn default() -> Self {
        let (functions, lists) = (vec![FunctionAttributes::default()], vec![List::default()]);
        Self { groups: FxHashMap::default(), functions, lists, passings: Vec::new() }
    }
}

/// One attribute of a group.
enum Attribute<'a> {
    Known(&'static [u8], u64),
    Typed(&'static [u8], u64),
    Text(&'a [u64], &'a [u64]),
}

impl Attributes {
    #[inline]
    pub fn list(&self, id: u64) -> Result<&List> {
        self.lists.get(id as usize).ok_or_else(|| damaged("a list of attributes is not defined"))
    }

    pub fn all_of_functions(&self) -> &[FunctionAttributes] {
        &self.functions
    }

    #[inline]
    pub fn function(&self, list: &List) -> &FunctionAttributes {
        &self.functions[list.function]
    }

    #[inline]
    pub fn parameters(&self, list: &List) -> &[Passing] {
        &self.passings[list.parameters.range()]
    }

    pub fn read_groups(
        &mut self,
        mut block: Block,
        record: &mut Record,
        table: &TypeTable,
        types: &Types,
    ) -> Result<()> {
        const FUNCTION_POSITION: u64 = u32::MAX as u64;
        while block.next_record(record)? {
            let mut operands = Operands(record.operands());
            let [id, position] = operands.take_array()?;
            let group = if position == FUNCTION_POSITION {
                self.functions.push(function_group(operands)?);
                Group::Function(self.functions.len() - 1)
            } else if position <= MAX_PARAMETERS as u64 {
                value_group(operands, table, types)
                    .map_or_else(Group::Refused, |passing| Group::Value(position as usize, passing))
            } else {
                return Err(damaged("an attribute is of no parameter"));
            };
            self.groups.insert(id, group);
        }
        Ok(())
    }

    pub fn read_lists(&mut self, mut block: Block, record: &mut Record) -> Result<()> {
        while block.next_record(record)? {
            let (mut list, start) = (List::default(), self.passings.len());
            let mut refusal = None;
            for id in record.operands() {
                match self.groups.get(id).ok_or_else(|| damaged("a group of attributes is not defined"))? {
                    &Group::Function(index) => {
                        (list.function, list.call) = (index, self.functions[index].call)
                    }
                    Group::Value(_, passing) if *passing == Passing::default() => {}
                    &Group::Value(0, passing) => list.result = passing,
                    &Group::Value(position, passing) => {
                        self.passings.resize(self.passings.len().max(start + position), Passing::default());
                        self.passings[start + position - 1] = passing;
                    }
                    Group::Refused(error) => refusal = Some(error.clone()),
                }
            }
            if let Some(error) = refusal {
                let mut refused = FunctionAttributes::default();
                refused.refuse(error);
                (list.function, list.call) = (self.functions.len(), refused.call);
                self.functions.push(refused);
            }
            if self.passings.len() as u64 > MAX_IMPLIED_MEMBERS {
                return Err(damaged("there are too many attributes"));
            }
            self.lists.push(List { parameters: Span::new(start, self.passings.len()), ..list });
        }
        Ok(())
    }
}

fn function_group(mut operands: Operands) -> Result<FunctionAttributes> {
    let mut attributes = FunctionAttributes::default();
    while let Some(attribute) = next_attribute(&mut operands)? {
        match attribute {
            Attribute::Known(name, number) | Attribute::Typed(name, number) => attributes.add(name, number),
            Attribute::Text(key, value) => attributes.add_string(&text(key), &text(value)),
        }
    }
    Ok(attributes)
}

fn value_group(mut operands: Operands, table: &TypeTable, types: &Types) -> Result<Passing> {
    let mut attributes = ValueAttributes::default();
    while let Some(attribute) = next_attribute(&mut operands)? {
        match attribute {
            Attribute::Typed(b"byval", ty) => attributes.add_by_value(types, table.get(ty)?)?,
            Attribute::Typed(b"elementtype", ty) => match table.signature(ty) {
                Ok(signature) => attributes.add_callee_type(signature.result),
                Err(_) => attributes.add_element_type(types, table.get(ty)?),
            },
            Attribute::Known(name, number) | Attribute::Typed(name, number) => {
                attributes.add(name, number)?
            }
            Attribute::Text(..) => {}
        }
    }
    Ok(attributes.passing)
}

fn next_attribute<'a>(operands: &mut Operands<'a>) -> Result<Option<Attribute<'a>>> {
    const FLAG: u64 = 0;
    const NUMBER: u64 = 1;
    const KEY: u64 = 3;
    const KEY_AND_VALUE: u64 = 4;
    const NO_TYPE: u64 = 5;
    const TYPE: u64 = 6;
    const RANGE: u64 = 7;
    const RANGES: u64 = 8;
    while let Some(&form) = operands.0.split_off_first() {
        return Ok(Some(match form {
            FLAG | NO_TYPE => Attribute::Known(name(operands.take()?)?, 0),
            NUMBER => match (name(operands.take()?)?, operands.take()?) {
                // So Zig spells the lack of one.
                (b"align" | b"alignstack", 0) => continue,
                (name, number) => Attribute::Known(name, number),
            },
            TYPE => Attribute::Typed(name(operands.take()?)?, operands.take()?),
            KEY => Attribute::Text(string(operands)?, &[]),
            KEY_AND_VALUE => Attribute::Text(string(operands)?, string(operands)?),
            RANGE | RANGES => {
                operands.take()?;
                let count = if form == RANGES { operands.take()? } else { 1 };
                let bits = operands.take()?;
                (0..count).try_for_each(|_| skip_range(operands, bits))?;
                continue;
            }
            _ => return Err(damaged("an attribute has an unknown form")),
        }));
    }
    Ok(None)
}

/// Steps over the two bounds of a range of integers of so many `bits`.
pub fn skip_range(operands: &mut Operands, bits: u64) -> Result<()> {
    let words =
        if bits > 64 { operands.take().map(|both| (both >> 32) + (both & u64::from(u32::MAX)))? } else { 2 };
    operands.take_slice(words).map(drop)
}

fn string<'a>(operands: &mut Operands<'a>) -> Result<&'a [u64]> {
    let len = operands.0.iter().position(|&operand| operand == 0).ok_or_else(too_short)?;
    Ok(&operands.take_slice(len as u64 + 1)?[..len])
}

/// The keywords of attributes, by their numbers from 1 on.
#[rustfmt::skip]
const NAMES: &[&str] = &[
    "align", "alwaysinline", "byval", "inlinehint", "inreg", "minsize", "naked", "nest", "noalias",
    "nobuiltin", "nocapture", "noduplicate", "noimplicitfloat", "noinline", "nonlazybind", "noredzone",
    "noreturn", "nounwind", "optsize", "readnone", "readonly", "returned", "returns_twice", "signext",
    "alignstack", "ssp", "sspreq", "sspstrong", "sret", "sanitize_address", "sanitize_thread",
    "sanitize_memory", "uwtable", "zeroext", "builtin", "cold", "optnone", "inalloca", "nonnull", "jumptable",
    "dereferenceable", "dereferenceable_or_null", "convergent", "safestack", "argmemonly", "swiftself",
    "swifterror", "norecurse", "inaccessiblememonly", "inaccessiblemem_or_argmemonly", "allocsize",
    "writeonly", "speculatable", "strictfp", "sanitize_hwaddress", "nocf_check", "optforfuzzing",
    "shadowcallstack", "speculative_load_hardening", "immarg", "willreturn", "nofree", "nosync",
    "sanitize_memtag", "preallocated", "nomerge", "null_pointer_is_valid", "noundef", "byref", "mustprogress",
    "nocallback", "hot", "noprofile", "vscale_range", "swiftasync", "nosanitize_coverage", "elementtype",
    "disable_sanitizer_instrumentation", "nosanitize_bounds", "allocalign", "allocptr", "allockind",
    "presplitcoroutine", "fn_ret_thunk_extern", "skipprofile", "memory", "nofpclass", "optdebug", "writable",
    "coro_only_destroy_when_complete", "dead_on_unwind", "range", "sanitize_numerical_stability",
    "initializes", "hybrid_patchable", "sanitize_realtime", "sanitize_realtime_blocking", "coro_elide_safe",
    "noext", "nodivergencesource", "sanitize_type", "captures", "dead_on_return", "sanitize_alloc_token",
    "nocreateundeforpoison", "denormal_fpenv", "nooutline", "flatten", "noipa",
];

fn name(kind: u64) -> Result<&'static [u8]> {
    let name = NAMES.get((kind as usize).wrapping_sub(1));
    name.map(|name| name.as_bytes()).ok_or_else(|| error!(Unsupported, "the attribute number {kind}"))
}
