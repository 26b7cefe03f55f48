//! The entries that have no code: namespaces, imports, declarations of functions, and the abstract originals of
//! inlined ones.

use gimli::constants as dw;

use super::Author;
use super::tree::Die;
use super::types::tag;
use crate::ir::debug::node_flags::*;
use crate::ir::debug::{Node, NodeField as Field, NodeId, NodeKind, malformed, subprogram_flags};
use crate::support::{Leb128, Result};

impl Author<'_, '_> {
    /// Writes the entry that has been reserved for a node.
    pub(super) fn describe(&mut self, die: Die, id: NodeId) -> Result<()> {
        let node = self.node(id)?;
        let tag = match node.kind {
            NodeKind::BasicType | NodeKind::StringType | NodeKind::SubrangeType => {
                return self.basic_type(die, &node);
            }
            NodeKind::DerivedType => return self.derived_type(die, &node),
            NodeKind::CompositeType => return self.composite_type(die, &node),
            NodeKind::SubroutineType => return self.subroutine_type(die, &node),
            NodeKind::Subprogram => return self.subprogram(die, &node),
            NodeKind::GlobalVariable => return self.global(die, id, &node),
            NodeKind::Import => return self.import(die, &node),
            NodeKind::LocalVariable | NodeKind::Block | NodeKind::Label => {
                return self.abstract_local(die, &node);
            }
            NodeKind::Namespace => dw::DW_TAG_namespace,
            NodeKind::Module => dw::DW_TAG_module,
            NodeKind::CommonBlock => dw::DW_TAG_common_block,
            _ => return Err(malformed("a type or a scope is another kind of node")),
        };
        self.begin_named(die, tag, &node)?;
        self.place(&node)?;
        self.unit.tree.flag(dw::DW_AT_export_symbols, node[Field::Bits] & 2 != 0);
        self.unit.tree.end();
        self.put_in(node.id(Field::Scope), die, false)
    }

    fn import(&mut self, die: Die, node: &Node) -> Result<()> {
        self.put_in(node.id(Field::Scope), die, false)?;
        self.import_attributes(die, node)?;
        self.each(node.id(Field::Elements), |this, id| {
            let (renamed, child) = (this.node(id)?, this.unit.tree.add());
            this.unit.tree.adopt(die, child);
            this.import_attributes(child, &renamed)
        })
    }

    fn import_attributes(&mut self, die: Die, node: &Node) -> Result<()> {
        self.begin_named(die, tag(node, dw::DW_TAG_imported_declaration), node)?;
        self.place(node)?;
        if !matches!(
            self.nodes.record(node.id(Field::Value))?.kind,
            NodeKind::Null | NodeKind::File | NodeKind::Unit
        ) {
            self.refer_to_concrete(dw::DW_AT_import, node.id(Field::Value));
        }
        self.unit.tree.end();
        Ok(())
    }

    /// Starts the entry of a local variable with what all its instances share.
    #[inline]
    pub(super) fn begin_variable(&mut self, die: Die, node: &Node) -> Result<()> {
        self.begin_named(
            die,
            if node[Field::Index] == 0 { dw::DW_TAG_variable } else { dw::DW_TAG_formal_parameter },
            node,
        )?;
        self.place(node)?;
        self.alignment(node);
        self.unit.tree.flag(dw::DW_AT_artificial, node.has(ARTIFICIAL));
        Ok(())
    }

    fn abstract_local(&mut self, die: Die, node: &Node) -> Result<()> {
        match node.kind {
            NodeKind::LocalVariable => self.begin_variable(die, node)?,
            NodeKind::Label => {
                self.begin_named(die, dw::DW_TAG_label, node).and_then(|()| self.place(node))?
            }
            _ => self.unit.tree.begin(die, dw::DW_TAG_lexical_block),
        }
        self.unit.tree.end();
        self.put_in_abstract(node.id(Field::Scope), die)
    }

    fn put_in_abstract(&mut self, mut scope: NodeId, die: Die) -> Result<()> {
        while self.nodes.record(scope)?.kind == NodeKind::BlockFile {
            scope = self.node(scope)?.id(Field::Scope);
        }
        let parent = self.die(scope);
        self.unit.tree.adopt(parent, die);
        Ok(())
    }

    /// A declaration, or the abstract entry of a definition.
    pub(super) fn subprogram(&mut self, die: Die, node: &Node) -> Result<()> {
        let types = self.begin_subprogram(die, node)?;
        if !node.is_definition() {
            self.unit.tree.flag(dw::DW_AT_declaration, true);
            self.unit.tree.end();
            self.templates(die, node.id(Field::Templates), true)?;
            return self.parameter_types(
                die,
                types,
                node[Field::Scope] != 0 && !super::is_c(self.unit.language),
            );
        }
        self.unit.tree.unsigned(dw::DW_AT_inline, dw::DW_INL_inlined.0.into());
        self.unit.tree.end();
        if self.unit.is_brief {
            return Ok(());
        }
        self.templates(die, node.id(Field::Templates), true)?;
        self.each(node.id(Field::Elements), |this, id| {
            let record = this.nodes.record(id)?;
            let (kind, scope) = (record.kind, record.id(Field::Scope));
            if kind == NodeKind::LocalVariable {
                // This keeps them in order.
                let variable = this.die(id);
                return this.put_in_abstract(scope, variable);
            }
            this.retain(id, kind);
            Ok(())
        })
    }

    /// Makes sure that a type, an import or a static variable of a function is described.
    pub(super) fn retain(&mut self, id: NodeId, kind: NodeKind) {
        if matches!(kind, NodeKind::Import | NodeKind::CompositeType | NodeKind::DerivedType) {
            self.die(id);
        }
    }

    /// Starts the entry of a function, and gives the list of its result and parameters.
    pub(super) fn begin_subprogram(&mut self, die: Die, node: &Node) -> Result<NodeId> {
        let declaration = node.id(Field::Declaration);
        let is_in_unit = self.unit.is_brief || !declaration.is_null();
        self.put_in(if is_in_unit { NodeId::NULL } else { node.id(Field::Scope) }, die, false)?;
        self.unit.tree.begin(die, dw::DW_TAG_subprogram);
        if self.unit.is_brief {
            return self.string(dw::DW_AT_name, node.id(Field::Name)).map(|()| NodeId::NULL);
        }
        let ty = self.node(node.id(Field::Type))?;
        if !declaration.is_null() {
            return self.differences(node, &ty).map(|()| ty.id(Field::Elements));
        }
        self.string(dw::DW_AT_linkage_name, node.id(Field::LinkageName))?;
        self.string(dw::DW_AT_name, node.id(Field::Name))?;
        self.place(node)?;
        let types = self.signature(&ty, node[Field::Flags])?;
        let qualities = node[Field::SubprogramFlags];
        if qualities & subprogram_flags::VIRTUALITY != 0 {
            let unit = &mut *self.unit;
            unit.tree.unsigned(dw::DW_AT_virtuality, qualities & subprogram_flags::VIRTUALITY);
            if node[Field::Index] as u32 != u32::MAX {
                unit.scratch.clear();
                unit.scratch.bytes.push(dw::DW_OP_constu.0);
                unit.scratch.bytes.unsigned(node[Field::Index]);
                unit.tree.expression(dw::DW_AT_vtable_elem_location, &unit.scratch);
            }
            self.refer(dw::DW_AT_containing_type, node.id(Field::ContainingType));
        }
        self.access(node);
        let tree = &mut self.unit.tree;
        tree.flag(dw::DW_AT_external, !node.is_local());
        tree.flag(dw::DW_AT_artificial, node.has(ARTIFICIAL));
        tree.flag(dw::DW_AT_explicit, node.has(EXPLICIT));
        tree.flag(dw::DW_AT_noreturn, node.has(NO_RETURN));
        tree.flag(dw::DW_AT_main_subprogram, qualities & subprogram_flags::MAIN != 0);
        tree.flag(dw::DW_AT_pure, qualities & subprogram_flags::PURE != 0);
        tree.flag(dw::DW_AT_elemental, qualities & subprogram_flags::ELEMENTAL != 0);
        tree.flag(dw::DW_AT_recursive, qualities & subprogram_flags::RECURSIVE != 0);
        tree.flag(dw::DW_AT_deleted, qualities & subprogram_flags::DELETED != 0);
        Ok(types)
    }

    /// Refers to the declaration of a function, and adds what its definition says differently.
    fn differences(&mut self, node: &Node, ty: &Node) -> Result<()> {
        let declaration = self.node(node.id(Field::Declaration))?;
        if declaration.kind != NodeKind::Subprogram || declaration.is_definition() {
            return Err(malformed("the declaration of a function is another kind of node"));
        }
        self.refer(dw::DW_AT_specification, node.id(Field::Declaration));
        if [Field::File, Field::Line].iter().any(|&field| node[field] != declaration[field]) {
            self.place(node)?;
        }
        if declaration[Field::LinkageName] == 0 {
            self.string(dw::DW_AT_linkage_name, node.id(Field::LinkageName))?;
        }
        if node[Field::Type] != declaration[Field::Type] {
            let declared = self.nodes.record(declaration.id(Field::Type))?.id(Field::Elements);
            let declared = self.nodes.record(declared)?.values.first().copied();
            let result = self.nodes.record(ty.id(Field::Elements))?.values.first().copied();
            self.refer(dw::DW_AT_type, NodeId::of(result.filter(|_| result != declared).unwrap_or(0)));
        }
        Ok(())
    }
}
