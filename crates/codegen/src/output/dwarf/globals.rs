//! What the units list: global variables, enumerations, retained types, imports and macros.

use gimli::constants as dw;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Author;
use super::buffer::{Buffer, Form, Hole, OFFSET, Part};
use super::tree::Die;
use crate::ir::debug::expression::{self, Encoder, STACK_VALUE};
use crate::ir::debug::{Fragment, Node, NodeField as Field, NodeId, NodeKind, emission, malformed};
use crate::ir::{Definition, SymbolId};
use crate::support::{Leb128, Result};

/// Where a variable, or a fragment of it, is.
#[derive(Clone, Copy)]
struct Site {
    symbol: Option<SymbolId>,
    expression: NodeId,
    fragment: Fragment,
}

#[derive(Default)]
pub struct Globals {
    order: Vec<NodeId>,
    sites: FxHashMap<NodeId, Vec<Site>>,
}

impl Author<'_, '_> {
    /// Finds the sites of the variables. Those of functions are described at once, as their blocks must stay.
    pub(super) fn find_globals(&mut self, sources: &[Node]) -> Result<()> {
        let (module, mut seen) = (self.unit.module, FxHashSet::default());
        for &(symbol, id) in module.debug.globals.iter().filter(|_| !self.unit.is_brief).collect::<Vec<_>>() {
            // A function's attachment is its declaration.
            if !module.symbol(symbol).is_function {
                seen.insert(id);
                self.add_site(
                    id,
                    matches!(module.symbol(symbol).definition, Definition::Variable(_)).then_some(symbol),
                )?;
            }
        }
        for source in sources.iter().filter(|source| source[Field::Index] == emission::EVERYTHING) {
            self.each(source.id(Field::Globals), |this, id| {
                if seen.insert(id) { this.add_site(id, None) } else { Ok(()) }
            })?;
        }
        Ok(())
    }

    fn add_site(&mut self, id: NodeId, symbol: Option<SymbolId>) -> Result<()> {
        let pair =
            self.nodes.expect(id, NodeKind::GlobalExpression, "a global variable is another kind of node")?;
        let (variable, expression) = (pair.id(Field::Declaration), pair.id(Field::Value));
        let fragment = expression::split_fragment(self.nodes.record(expression)?.values)?.1;
        let scope = self
            .nodes
            .expect(variable, NodeKind::GlobalVariable, "a global variable is another kind of node")?
            .id(Field::Scope);
        if self.nodes.record(scope)?.kind == NodeKind::Block {
            self.unit.hosts.insert(scope);
        }
        let Globals { order, sites } = &mut self.unit.globals;
        let sites = sites.entry(variable).or_insert_with(|| {
            order.push(variable);
            Vec::new()
        });
        sites.push(Site { symbol, expression, fragment });
        Ok(())
    }

    pub(super) fn add_listed(&mut self, sources: &[Node]) -> Result<()> {
        for index in 0..self.unit.globals.order.len() {
            self.die(self.unit.globals.order[index]);
        }
        for source in sources.iter().filter(|source| source[Field::Index] == emission::EVERYTHING) {
            for list in [Field::Elements, Field::RetainedTypes, Field::Imports] {
                self.each(source.id(list), |this, id| {
                    // A retained function is one that is only declared, for the sake of its callers.
                    if !matches!(this.nodes.record(id)?.kind, NodeKind::Null | NodeKind::Subprogram) {
                        this.die(id);
                    }
                    Ok(())
                })?;
            }
        }
        self.unit.queue.reverse();
        Ok(())
    }

    pub(super) fn global(&mut self, die: Die, id: NodeId, node: &Node) -> Result<()> {
        let declaration = node.id(Field::Declaration);
        if declaration.is_null() {
            self.begin_named(die, dw::DW_TAG_variable, node)?;
            self.unit.tree.flag(dw::DW_AT_external, !node.is_local());
            self.place(node)?;
        } else {
            self.unit.tree.begin(die, dw::DW_TAG_variable);
            self.refer(dw::DW_AT_specification, declaration);
            if self.nodes.record(declaration)?.get(Field::Type) != node[Field::Type] {
                self.refer(dw::DW_AT_type, node.id(Field::Type));
            }
        }
        self.unit.tree.flag(dw::DW_AT_declaration, !node.is_definition());
        self.alignment(node);
        self.string(dw::DW_AT_linkage_name, node.id(Field::LinkageName))?;
        let sites = self.unit.globals.sites.remove(&id).unwrap_or_default();
        self.locate_global(sites, node.id(Field::Type))?;
        self.unit.tree.end();
        self.templates(die, node.id(Field::Templates), true)?;
        self.put_in(node.id(Field::Scope), die, true)
    }

    fn locate_global(&mut self, mut sites: Vec<Site>, ty: NodeId) -> Result<()> {
        if let [Site { symbol: None, expression, fragment: Fragment::WHOLE }] = sites[..] {
            return match *self.nodes.record(expression)?.values {
                [operator, value, STACK_VALUE]
                    if [dw::DW_OP_constu, dw::DW_OP_consts].iter().any(|it| operator == it.0.into()) =>
                {
                    let bits = Some(self.size_of(ty)?).filter(|bits| (1..64).contains(bits)).unwrap_or(64);
                    self.constant_of(dw::DW_AT_const_value, [bits, value, 0], ty)
                }
                _ => Ok(()),
            };
        }
        crate::support::sort_by_number(&mut sites, |site| site.fragment.offset.into());
        let (mut whole, mut reached, word_bits) =
            (Buffer::default(), 0, 8 * u32::from(self.unit.addresses.size));
        for site in sites {
            if site.fragment.offset < reached || !self.encode_site(site, word_bits)? {
                continue;
            }
            if site.fragment.offset > reached {
                Encoder { bytes: &mut whole.bytes, word_bits }.piece(site.fragment.offset - reached);
            }
            whole.append_all(&self.unit.scratch);
            reached = site.fragment.end;
            if site.fragment != Fragment::WHOLE {
                Encoder { bytes: &mut whole.bytes, word_bits }.piece(reached - site.fragment.offset);
            }
        }
        if reached != 0 {
            let size = if reached == Fragment::WHOLE.end { 0 } else { self.size_of(ty)? };
            self.pad_pieces(&mut whole, reached, size);
            self.unit.tree.expression(dw::DW_AT_location, &whole);
        }
        Ok(())
    }

    /// Ends a location whose pieces have `bits` of `size`. A debugger would else show zeros for the rest.
    pub(super) fn pad_pieces(&self, location: &mut Buffer, bits: u32, size: u64) {
        if let Some(rest @ 1..) = u32::try_from(size).ok().and_then(|size| size.checked_sub(bits)) {
            Encoder { bytes: &mut location.bytes, word_bits: 0 }.piece(rest);
        }
    }

    /// Leaves the expression of a site in the scratch buffer, if it has one.
    fn encode_site(&mut self, site: Site, word_bits: u32) -> Result<bool> {
        let (unit, words) =
            (&mut *self.unit, expression::split_fragment(self.nodes.record(site.expression)?.values)?.0);
        unit.scratch.clear();
        match site.symbol.map(|id| (id, unit.module.symbol(id))) {
            _ if words.len() > expression::MAX_WORDS => return Ok(false),
            None if matches!(words, [_, _, STACK_VALUE]) => {}
            Some((id, symbol)) if symbol.tls.is_none() && !symbol.excluded => {
                unit.addresses.push_symbol(&mut unit.scratch, id.into())
            }
            Some((id, symbol)) if symbol.tls.is_some() && unit.has_thread_offsets => {
                unit.addresses.push_thread_local(&mut unit.scratch, id.into())
            }
            _ => return Ok(false),
        }
        let mut out = Encoder { bytes: &mut unit.scratch.bytes, word_bits };
        Ok(expression::operations(words).try_for_each(|operation| out.operation(operation)).is_some())
    }

    /// The section of the macros, if there are any. The codes that it uses are the same in both versions.
    pub(super) fn macros(&mut self, sources: &[Node]) -> Result<Option<Buffer>> {
        const HAS_LINE_TABLE: u8 = 2;
        let (mut pending, mut out) = (Vec::new(), Buffer::default());
        for source in sources.iter().filter(|_| self.unit.form != Form::Split) {
            self.nodes.list(source.id(Field::Macros), &mut pending)?;
        }
        if pending.is_empty() {
            return Ok(None);
        }
        if self.unit.form != Form::Version4 {
            out.fixed(2, self.unit.form.version().into());
            out.bytes.push(HAS_LINE_TABLE);
            out.hole(OFFSET, Hole::Offset(Part::Lines, 0));
        }
        pending.reverse();
        // No node stands for the end of a file.
        while let Some(id) = pending.pop() {
            let node = self.node(id)?;
            match node.kind {
                NodeKind::Null => out.bytes.push(dw::DW_MACRO_end_file.0),
                NodeKind::MacroFile => {
                    out.bytes.push(dw::DW_MACRO_start_file.0);
                    out.bytes.unsigned(node[Field::Line]);
                    out.bytes.unsigned(self.file(node.id(Field::File))?.into());
                    pending.push(NodeId::NULL);
                    let inner = self.nodes.list(node.id(Field::Elements), &mut pending)?;
                    pending[inner.range()].reverse();
                    self.unit.spend(inner.len() * super::NODE_COST)?;
                }
                NodeKind::Macro => {
                    let (start, defines) = (out.len(), node[Field::Tag] == dw::DW_MACRO_define.0.into());
                    out.bytes.push(if defines { dw::DW_MACRO_define } else { dw::DW_MACRO_undef }.0);
                    out.bytes.unsigned(node[Field::Line]);
                    out.bytes.extend(self.nodes.string(node.id(Field::Name))?);
                    out.bytes.extend(defines.then_some(b' '));
                    out.bytes.extend(self.nodes.string(node.id(Field::Value))?);
                    out.bytes.push(0);
                    self.unit.spend(out.len() - start)?;
                }
                _ => return Err(malformed("a macro is another kind of node")),
            }
        }
        out.bytes.push(0);
        Ok(Some(out))
    }
}
