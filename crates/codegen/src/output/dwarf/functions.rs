//! The entries of a function's code: its scopes, inlined calls, variables and call sites.

use gimli::constants::{self as dw, DwAt};
use rustc_hash::FxHashMap;

use super::buffer::{Buffer, Form};
use super::lists::Spot;
use super::tree::Die;
use super::{Author, NODE_COST, rows};
use crate::ir::SymbolId;
use crate::ir::debug::expression::Encoder;
use crate::ir::debug::node_flags::OBJECT_POINTER;
use crate::ir::debug::{FunctionDebug, NodeField as Field, NodeId};
use crate::machine::{Code, DescribedCall, Description, Formula, Lodging, Point};
use crate::support::{Result, Span, group_by_number, refill};

#[derive(Clone, Copy, Default)]
struct Range {
    scope: u32,
    from: u32,
    to: u32,
}

#[derive(Clone, Copy)]
struct ScopeInfo {
    /// The innermost scope around it that gets an entry if it has code, which may be itself.
    shown: u32,
    /// Among those that do.
    depth: u32,
    /// Where its current range has started.
    since: u32,
    die: Die,
}

#[derive(Default)]
pub struct Buffers {
    /// The number of each of the function's files.
    pub files: Vec<u32>,
    scopes: Vec<ScopeInfo>,
    found: Vec<Range>,
    ranges: Vec<Range>,
    of_scope: Vec<Span>,
    /// The variables that get entries, in order.
    variables: Vec<u32>,
    location: Buffer,
    /// The declarations that call sites refer to.
    callees: FxHashMap<SymbolId, Die>,
}

impl Buffers {
    /// Finds the ranges of the scopes that get entries: inlined calls, and blocks that declare something.
    fn find_ranges(&mut self, debug: &FunctionDebug, code: &Code, is_host: impl Fn(NodeId) -> bool) {
        refill(
            &mut self.scopes,
            debug.scopes.len(),
            ScopeInfo { shown: 0, depth: 0, since: 0, die: Die::NONE },
        );
        debug
            .variables
            .iter()
            .for_each(|variable| self.scopes[variable.scope as usize].shown = variable.scope);
        for (index, scope) in (0..).zip(&debug.scopes).skip(1) {
            let (outer, info) = (self.scopes[scope.parent as usize], &mut self.scopes[index as usize]);
            let is_shown = info.shown == index || scope.frame == index || is_host(scope.node);
            (info.shown, info.depth) =
                if is_shown { (index, outer.depth + 1) } else { (outer.shown, outer.depth) };
        }
        self.found.clear();
        let parent =
            |scopes: &[ScopeInfo], scope: u32| scopes[debug.scopes[scope as usize].parent as usize].shown;
        let (mut current, end) = (0, (code.bytes.len() as u32, 0));
        for (offset, scope) in rows(code).map(|(offset, row)| (offset, row.location.scope)).chain([end]) {
            let mut entered = self.scopes[scope as usize].shown;
            let mut left = std::mem::replace(&mut current, entered);
            while left != entered {
                let ScopeInfo { depth, since, .. } = self.scopes[left as usize];
                if depth >= self.scopes[entered as usize].depth {
                    self.found.extend((since < offset).then_some(Range {
                        scope: left,
                        from: since,
                        to: offset,
                    }));
                    left = parent(&self.scopes, left);
                } else {
                    self.scopes[entered as usize].since = offset;
                    entered = parent(&self.scopes, entered);
                }
            }
            // Scopes that are nested deeply and left often would have ranges beyond any use.
            if self.found.len() > NODE_COST * code.locations.len() + debug.scopes.len() {
                self.found.clear();
                break;
            }
        }
        group_by_number(
            &self.found,
            debug.scopes.len(),
            |range| range.scope as usize,
            &mut self.ranges,
            &mut self.of_scope,
        );
    }
}

/// Where a point is. An instruction of no bytes has no inside.
#[inline]
fn spot(code: &Code, point: Point) -> Spot {
    let offset = |mark: usize| {
        code.marks.get(mark).map_or(if mark == 0 { 0 } else { code.bytes.len() as u32 }, |it| it.0)
    };
    let instruction = offset(point.mark());
    Spot { instruction, is_inside: point.is_inside() && instruction < offset(point.mark() + 1) }
}

impl Author<'_, '_> {
    pub(super) fn add_function(
        &mut self,
        index: usize,
        code: &Code,
        description: &Description,
    ) -> Result<()> {
        let (debug, mut buffers) = (&*description.source, std::mem::take(&mut self.unit.function));
        buffers.files.clear();
        for &(file, _) in &debug.files {
            buffers.files.push(self.file(file)?);
        }
        let unit = &mut *self.unit;
        unit.addresses.begin_function(index);
        if !code.bytes.is_empty() {
            unit.extent.function(&mut unit.addresses, code.bytes.len() as u32);
            unit.frames.iter_mut().for_each(|frames| frames.add_function(index, code, &mut unit.addresses));
            if unit.addresses.labels.is_none() {
                unit.lines.add_function(index, code, &buffers.files, unit.addresses.size);
            }
            buffers.find_ranges(debug, code, |block| !unit.hosts.is_empty() && unit.hosts.contains(&block));
            if !(unit.is_brief && buffers.ranges.is_empty()) {
                self.add_entries(&mut buffers, code, description)?;
            }
        }
        self.unit.function = buffers;
        Ok(())
    }

    fn add_entries(&mut self, buffers: &mut Buffers, code: &Code, description: &Description) -> Result<()> {
        let debug = &*description.source;
        for (index, scope) in debug.scopes.iter().enumerate() {
            if index == 0 || !buffers.of_scope[index].is_empty() {
                buffers.scopes[index].die = self.unit.tree.add();
                if scope.frame == 0 {
                    self.known(scope.node).concrete = buffers.scopes[index].die;
                }
            }
        }
        buffers.variables.clear();
        let has_entry =
            |&index: &u32| buffers.scopes[debug.variables[index as usize].scope as usize].die != Die::NONE;
        buffers.variables.extend((0..debug.variables.len() as u32).filter(has_entry));
        let order = |&index: &u32| (debug.variables[index as usize].parameter.wrapping_sub(1), index);
        if !buffers.variables.is_sorted_by_key(order) {
            buffers.variables.sort_unstable_by_key(order);
        }
        let (function, mut object) = (buffers.scopes[0].die, None);
        for at in 0..buffers.variables.len() {
            object = object.or(self.variable(buffers, code, description, buffers.variables[at] as usize)?);
        }

        let node = self.node(debug.scopes[0].node)?;
        let types = self.begin_subprogram(function, &node)?;
        let unit = &mut *self.unit;
        unit.addresses.low_and_high(&mut unit.tree, 0, code.bytes.len() as u32);
        if !unit.is_brief {
            unit.scratch.clear();
            unit.scratch.bytes.push(dw::DW_OP_call_frame_cfa.0);
            unit.tree.expression(dw::DW_AT_frame_base, &unit.scratch);
            object.into_iter().for_each(|object| unit.tree.reference(dw::DW_AT_object_pointer, object));
            let all_tail_calls = [dw::DW_AT_call_all_tail_calls, dw::DW_AT_GNU_all_tail_call_sites];
            unit.tree.flag(all_tail_calls[usize::from(unit.form == Form::Version4)], debug.describes_calls);
        }
        unit.tree.end();
        if !self.unit.is_brief {
            if matches!(self.nodes.record(types)?.values, [_, .., 0]) {
                self.unit.tree.begin_child(function, dw::DW_TAG_unspecified_parameters);
                self.unit.tree.end();
            }
            self.templates(function, node.id(Field::Templates), true)?;
            self.each(node.id(Field::Elements), |this, id| {
                this.nodes.record(id).map(|it| it.kind).map(|kind| this.retain(id, kind))
            })?;
            description.calls.iter().for_each(|call| self.call_site(buffers, code, description, call));
        }
        for index in (1..debug.scopes.len()).filter(|&index| buffers.scopes[index].die != Die::NONE) {
            self.scope(buffers, debug, index);
        }
        Ok(())
    }

    fn scope(&mut self, buffers: &Buffers, debug: &FunctionDebug, index: usize) {
        let (scope, die) = (&debug.scopes[index], buffers.scopes[index].die);
        let is_call = scope.frame as usize == index;
        self.unit.tree.adopt(buffers.scopes[buffers.scopes[scope.parent as usize].shown as usize].die, die);
        self.unit
            .tree
            .begin(die, if is_call { dw::DW_TAG_inlined_subroutine } else { dw::DW_TAG_lexical_block });
        if scope.frame != 0 {
            self.refer(dw::DW_AT_abstract_origin, scope.node);
        }
        let unit = &mut *self.unit;
        match buffers.ranges[buffers.of_scope[index].range()] {
            // In version 5 a list takes less room than another address with its relocation.
            [Range { from, to, .. }] if from == 0 || unit.form == Form::Version4 => {
                unit.addresses.low_and_high(&mut unit.tree, from, to)
            }
            ref ranges => {
                unit.ranges.begin();
                unit.ranges.enter_function(&unit.addresses);
                ranges.iter().for_each(|range| {
                    unit.ranges.range(&mut unit.addresses, Spot::at(range.from), Spot::at(range.to))
                });
                unit.ranges.end(&unit.addresses, &mut unit.tree, dw::DW_AT_ranges);
            }
        }
        if is_call {
            unit.tree.unsigned(dw::DW_AT_call_file, buffers.files[scope.call.file as usize].into());
            unit.tree.line(dw::DW_AT_call_line, scope.call.line.into());
            unit.tree.nonzero(dw::DW_AT_call_column, scope.call.column.into());
        }
        unit.tree.end();
    }

    /// Gives the variable's entry if it is the function's `this`.
    fn variable(
        &mut self,
        buffers: &mut Buffers,
        code: &Code,
        description: &Description,
        index: usize,
    ) -> Result<Option<Die>> {
        let (variable, whereabouts) = (description.source.variables[index], description.variables[index]);
        let (parent, mut object) = (buffers.scopes[variable.scope as usize].die, None);
        if description.source.scopes[variable.scope as usize].frame == 0 {
            let (node, die) = (self.node(variable.node)?, self.unit.tree.add());
            self.known(variable.node).concrete = die;
            self.unit.tree.adopt(parent, die);
            self.begin_variable(die, &node)?;
            object = node.has(OBJECT_POINTER).then_some(die);
        } else {
            let origin = self.die(variable.node);
            // A debugger finds the others in the abstract entry.
            if variable.parameter == 0 && matches!(whereabouts, Lodging::Unknown) {
                return Ok(None);
            }
            self.unit.tree.begin_child(
                parent,
                if variable.parameter == 0 { dw::DW_TAG_variable } else { dw::DW_TAG_formal_parameter },
            );
            self.unit.tree.reference(dw::DW_AT_abstract_origin, origin);
        }
        let mut size = None;
        match whereabouts {
            Lodging::Unknown => {}
            Lodging::Fixed(formula) => {
                if self.location(&mut buffers.location, (description, formula), variable.node, &mut size)? {
                    self.unit.tree.expression(dw::DW_AT_location, &buffers.location);
                }
            }
            Lodging::Changing(stays) => {
                let (mut stays, mut is_open) = (description.stays[stays.range()].iter().peekable(), false);
                while let Some(stay) = stays.next() {
                    let (from, mut to) = (spot(code, stay.from), spot(code, stay.to));
                    while let Some(next) = stays.next_if(|next| {
                        spot(code, next.from).offset() <= to.offset()
                            && (spot(code, next.to).offset() <= to.offset()
                                || description.formulas.are_equal(stay.formula, next.formula))
                    }) {
                        to = Some(spot(code, next.to)).filter(|end| end.offset() > to.offset()).unwrap_or(to);
                    }
                    if from.offset() < to.offset()
                        && self.location(
                            &mut buffers.location,
                            (description, stay.formula),
                            variable.node,
                            &mut size,
                        )?
                    {
                        let unit = &mut *self.unit;
                        if !std::mem::replace(&mut is_open, true) {
                            unit.locations.begin();
                            unit.locations.enter_function(&unit.addresses);
                        }
                        unit.locations.location(&mut unit.addresses, (from, to), &buffers.location);
                    }
                }
                if is_open {
                    let unit = &mut *self.unit;
                    unit.locations.end(&unit.addresses, &mut unit.tree, dw::DW_AT_location);
                }
            }
        }
        self.unit.tree.end();
        Ok(object)
    }

    /// Fills `out` with a formula.
    #[inline]
    fn formula(
        &mut self,
        out: &mut Buffer,
        (Description { formulas, .. }, formula): (&Description, Formula),
    ) {
        out.clear();
        let mut done = formula.bytes.start as usize;
        for &(at, symbol) in &formulas.symbols[formula.symbols.range()] {
            out.bytes
                .extend_from_slice(&formulas.bytes[std::mem::replace(&mut done, at as usize)..at as usize]);
            self.unit.addresses.push_symbol(out, symbol.into());
        }
        out.bytes.extend_from_slice(&formulas.bytes[done..formula.bytes.end as usize]);
    }

    /// The same for the place of a variable, whose `size` is found if it is needed. Says whether the formula fits that.
    #[inline]
    fn location(
        &mut self,
        out: &mut Buffer,
        formula: (&Description, Formula),
        variable: NodeId,
        size: &mut Option<u64>,
    ) -> Result<bool> {
        self.formula(out, formula);
        let pieces @ 1.. = formula.1.pieces else { return Ok(true) };
        let size = match *size {
            Some(size) => size,
            None => {
                let ty = self.nodes.record(variable)?.id(Field::Type);
                *size.insert(self.size_of(ty)?)
            }
        };
        self.pad_pieces(out, pieces, size);
        Ok(size == 0 || u64::from(pieces) <= size)
    }

    fn call_site(
        &mut self,
        buffers: &mut Buffers,
        code: &Code,
        description: &Description,
        call: &DescribedCall,
    ) {
        let is_old = self.unit.form == Form::Version4;
        let pick = |old: DwAt, new: DwAt| if is_old { old } else { new };
        let unit = &mut *self.unit;
        let callee = call.callee.map(|symbol| {
            *buffers.callees.entry(symbol).or_insert_with(|| {
                let die = unit.tree.begin_child(Die::UNIT, dw::DW_TAG_subprogram);
                unit.tree.string(dw::DW_AT_name, unit.module.name(symbol));
                unit.tree.string(dw::DW_AT_linkage_name, unit.module.name(symbol));
                unit.tree.flag(dw::DW_AT_declaration, true);
                unit.tree.end();
                die
            })
        });
        let site = unit.tree.begin_child(
            buffers.scopes[0].die,
            if is_old { dw::DW_TAG_GNU_call_site } else { dw::DW_TAG_call_site },
        );
        let end = spot(code, Point::at(call.mark as usize + 1));
        unit.addresses.code(
            &mut unit.tree,
            pick(dw::DW_AT_low_pc, dw::DW_AT_call_return_pc),
            end.instruction,
        );
        callee.into_iter().for_each(|callee| {
            unit.tree.reference(pick(dw::DW_AT_abstract_origin, dw::DW_AT_call_origin), callee)
        });
        unit.tree.flag(pick(dw::DW_AT_GNU_tail_call, dw::DW_AT_call_tail_call), call.is_tail);
        unit.tree.end();
        for &(register, value) in &description.arguments[call.arguments.range()] {
            self.formula(&mut buffers.location, (description, value));
            let unit = &mut *self.unit;
            unit.tree.begin_child(
                site,
                if is_old { dw::DW_TAG_GNU_call_site_parameter } else { dw::DW_TAG_call_site_parameter },
            );
            unit.scratch.clear();
            Encoder { bytes: &mut unit.scratch.bytes, word_bits: 0 }.in_register(register);
            unit.tree.expression(dw::DW_AT_location, &unit.scratch);
            unit.tree
                .expression(pick(dw::DW_AT_GNU_call_site_value, dw::DW_AT_call_value), &buffers.location);
            unit.tree.end();
        }
    }
}
