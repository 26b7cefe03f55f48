//! The entries of types, and of their members.

use gimli::constants::{self as dw, DwAt, DwTag};

use super::tree::Die;
use super::{Author, is_c};
use crate::ir::debug::expression::{self, Encoder};
use crate::ir::debug::node_flags::*;
use crate::ir::debug::{Node, NodeField as Field, NodeId, NodeKind, malformed};
use crate::support::{Leb128, Result};

/// How many typedefs and qualifiers are looked through.
const MAX_ALIASES: usize = 64;

pub fn tag(node: &Node, default: DwTag) -> DwTag {
    u16::try_from(node[Field::Tag]).ok().filter(|&tag| tag != 0).map_or(default, DwTag)
}

/// The low `bits` of a number, extended.
fn extended([bits, low, high]: [u64; 3], is_unsigned: bool) -> i128 {
    let (whole, spare) = (u128::from(high) << 64 | u128::from(low), 128 - bits.clamp(1, 128));
    if is_unsigned { (whole << spare >> spare) as i128 } else { (whole << spare) as i128 >> spare }
}

impl Author<'_, '_> {
    /// The width and the words of a node, if it is a number.
    #[inline]
    fn number(&mut self, id: NodeId) -> Result<Option<[u64; 3]>> {
        let record = self.nodes.record(id)?;
        Ok(record.values.try_into().ok().filter(|_| record.kind == NodeKind::Number))
    }

    /// A size or an offset, unless only an expression or a variable gives it.
    #[inline]
    fn bits(&mut self, node: &Node, [plain, indirect]: [Field; 2]) -> Result<Option<u64>> {
        Ok(if node[indirect] == 0 {
            Some(node[plain])
        } else {
            self.number(node.id(indirect))?.map(|number| number[1])
        })
    }

    #[inline]
    fn size(&mut self, node: &Node) -> Result<u64> {
        Ok(self.bits(node, [Field::Size, Field::SizeNode])?.unwrap_or(0))
    }

    /// What a type is under its typedefs and qualifiers.
    fn underlying(&mut self, mut id: NodeId) -> Result<Node> {
        for _ in 1..MAX_ALIASES {
            let node = self.node(id)?;
            let is_pointer = matches!(
                tag(&node, dw::DW_TAG_null),
                dw::DW_TAG_pointer_type
                    | dw::DW_TAG_reference_type
                    | dw::DW_TAG_rvalue_reference_type
                    | dw::DW_TAG_ptr_to_member_type
            );
            if node.kind != NodeKind::DerivedType || is_pointer {
                return Ok(node);
            }
            id = node.id(Field::Type);
        }
        self.node(NodeId::NULL)
    }

    /// The size of a type in bits, or 0.
    pub(super) fn size_of(&mut self, id: NodeId) -> Result<u64> {
        let node = self.underlying(id)?;
        self.size(&node)
    }

    fn is_unsigned(&mut self, id: NodeId) -> Result<bool> {
        let mut node = self.underlying(id)?;
        if tag(&node, dw::DW_TAG_null) == dw::DW_TAG_enumeration_type {
            node = self.underlying(node.id(Field::Type))?;
        }
        let signed = [dw::DW_ATE_signed, dw::DW_ATE_signed_char, dw::DW_ATE_signed_fixed];
        Ok(node.kind != NodeKind::Null
            && !signed.iter().any(|encoding| node[Field::Encoding] == encoding.0.into()))
    }

    fn integer(&mut self, attribute: DwAt, number: [u64; 3], is_unsigned: bool) {
        let (tree, value) = (&mut self.unit.tree, extended(number, is_unsigned));
        match (u64::try_from(value), i64::try_from(value)) {
            (Ok(value), _) if is_unsigned => tree.unsigned(attribute, value),
            (_, Ok(value)) if !is_unsigned => tree.signed(attribute, value),
            _ => {
                tree.attribute(attribute, dw::DW_FORM_block1);
                tree.arena.bytes.push(size_of_val(&value) as u8);
                tree.arena.bytes.extend(value.to_le_bytes());
            }
        }
    }

    /// Adds a constant of type `ty`.
    pub(super) fn constant_of(&mut self, attribute: DwAt, number: [u64; 3], ty: NodeId) -> Result<()> {
        self.is_unsigned(ty).map(|is_unsigned| self.integer(attribute, number, is_unsigned))
    }

    /// The same, if `value` is a number.
    pub(super) fn constant(&mut self, attribute: DwAt, value: NodeId, ty: NodeId) -> Result<()> {
        self.number(value)?.map_or(Ok(()), |number| self.constant_of(attribute, number, ty))
    }

    /// Adds what may be a number, an expression, or the value of a variable.
    fn dynamic(&mut self, attribute: DwAt, id: NodeId) -> Result<()> {
        let (record, unit) = (self.nodes.record(id)?, &mut *self.unit);
        match (record.kind, record.values) {
            // This is how an array says that it has no count.
            (NodeKind::Number, &[bits, low, high])
                if attribute == dw::DW_AT_count && extended([bits, low, high], false) < 0 => {}
            (NodeKind::Number, &[bits, low, high]) => {
                self.integer(attribute, [bits, low, high], attribute == dw::DW_AT_count)
            }
            (NodeKind::Expression, &[operator, value]) if operator == dw::DW_OP_consts.0.into() => {
                unit.tree.signed(attribute, value as i64)
            }
            (NodeKind::Expression, words) if (1..=expression::MAX_WORDS).contains(&words.len()) => {
                unit.scratch.clear();
                let mut out =
                    Encoder { bytes: &mut unit.scratch.bytes, word_bits: 8 * u32::from(unit.addresses.size) };
                if expression::operations(words).try_for_each(|operation| out.operation(operation)).is_some()
                {
                    unit.tree.expression(attribute, &unit.scratch);
                }
            }
            (NodeKind::LocalVariable | NodeKind::GlobalVariable | NodeKind::DerivedType, _) => {
                self.refer_to_concrete(attribute, id)
            }
            _ => {}
        }
        Ok(())
    }

    #[inline]
    pub(super) fn access(&mut self, node: &Node) {
        let access = [dw::DwAccess(0), dw::DW_ACCESS_private, dw::DW_ACCESS_protected, dw::DW_ACCESS_public];
        self.unit
            .tree
            .nonzero(dw::DW_AT_accessibility, access[(node[Field::Flags] & ACCESS) as usize].0.into());
    }

    #[inline]
    pub(super) fn alignment(&mut self, node: &Node) {
        self.unit.tree.nonzero(dw::DW_AT_alignment, node[Field::Align] / 8);
    }

    /// Starts an entry with the name and the type of `node`.
    #[inline]
    pub(super) fn begin_named(&mut self, die: Die, tag: DwTag, node: &Node) -> Result<()> {
        self.unit.tree.begin(die, tag);
        self.string(dw::DW_AT_name, node.id(Field::Name))?;
        self.refer(dw::DW_AT_type, node.id(Field::Type));
        Ok(())
    }

    /// Also a string, or a range of numbers.
    pub(super) fn basic_type(&mut self, die: Die, node: &Node) -> Result<()> {
        let default = match node.kind {
            NodeKind::StringType => dw::DW_TAG_string_type,
            NodeKind::SubrangeType => dw::DW_TAG_subrange_type,
            _ => dw::DW_TAG_base_type,
        };
        self.begin_named(die, tag(node, default), node)?;
        let (size, length) = (self.size(node)?, [Field::Count, Field::Value].map(|field| node.id(field)));
        match length.into_iter().find(|id| !id.is_null()) {
            Some(length) => self.dynamic(dw::DW_AT_string_length, length)?,
            None if tag(node, default) == dw::DW_TAG_unspecified_type => {}
            None => self.unit.tree.unsigned(dw::DW_AT_byte_size, size.div_ceil(8)),
        }
        self.bounds(
            node,
            [
                (dw::DW_AT_data_location, Field::DataLocation),
                (dw::DW_AT_lower_bound, Field::Lower),
                (dw::DW_AT_upper_bound, Field::Upper),
            ],
        )?;
        let tree = &mut self.unit.tree;
        tree.nonzero(dw::DW_AT_encoding, node[Field::Encoding]);
        tree.nonzero(
            dw::DW_AT_endianity,
            u64::from(node.has(BIG_ENDIAN)) + 2 * u64::from(node.has(LITTLE_ENDIAN)),
        );
        tree.end();
        self.put_in(node.id(Field::Scope), die, false)
    }

    fn bounds<const N: usize>(&mut self, node: &Node, fields: [(DwAt, Field); N]) -> Result<()> {
        let mut given = fields.into_iter().filter(|&(_, field)| node[field] != 0);
        given.try_for_each(|(attribute, field)| self.dynamic(attribute, node.id(field)))
    }

    pub(super) fn derived_type(&mut self, die: Die, node: &Node) -> Result<()> {
        let tag = tag(node, dw::DW_TAG_typedef);
        if matches!(tag, dw::DW_TAG_member | dw::DW_TAG_inheritance | dw::DW_TAG_variable) {
            self.member(die, node)?;
            return self.put_in(node.id(Field::Scope), die, false);
        }
        self.begin_named(die, tag, node)?;
        match tag {
            dw::DW_TAG_ptr_to_member_type => self.refer(dw::DW_AT_containing_type, node.id(Field::Value)),
            dw::DW_TAG_pointer_type | dw::DW_TAG_reference_type | dw::DW_TAG_rvalue_reference_type => {}
            _ => {
                let size = self.size(node)?;
                self.unit.tree.nonzero(dw::DW_AT_byte_size, size / 8);
                self.alignment(node);
            }
        }
        self.access(node);
        self.place(node)?;
        self.unit.tree.end();
        if tag == dw::DW_TAG_template_alias {
            self.templates(die, node.id(Field::Value), true)?;
        }
        self.put_in(node.id(Field::Scope), die, false)
    }

    fn member(&mut self, die: Die, node: &Node) -> Result<()> {
        let tag = tag(node, dw::DW_TAG_member);
        self.begin_named(die, tag, node)?;
        self.place(node)?;
        self.access(node);
        self.alignment(node);
        self.unit.tree.flag(dw::DW_AT_artificial, node.has(ARTIFICIAL));
        match self.bits(node, [Field::Offset, Field::OffsetNode])? {
            _ if node.has(STATIC_MEMBER) => {
                self.unit.tree.flag(dw::DW_AT_external, true);
                self.unit.tree.flag(dw::DW_AT_declaration, true);
                self.constant(dw::DW_AT_const_value, node.id(Field::Value), node.id(Field::Type))?;
            }
            None => self.dynamic(dw::DW_AT_data_bit_offset, node.id(Field::OffsetNode))?,
            // A virtual base has its offset in the table of virtual functions, so many bytes before the table's address.
            Some(bytes) if tag == dw::DW_TAG_inheritance && node.has(VIRTUAL) => {
                let scratch = &mut self.unit.scratch;
                scratch.clear();
                scratch.bytes.extend([dw::DW_OP_dup.0, dw::DW_OP_deref.0, dw::DW_OP_constu.0]);
                scratch.bytes.unsigned(bytes);
                scratch.bytes.extend([dw::DW_OP_minus.0, dw::DW_OP_deref.0, dw::DW_OP_plus.0]);
                self.unit.tree.expression(dw::DW_AT_data_member_location, scratch);
                self.unit.tree.unsigned(dw::DW_AT_virtuality, dw::DW_VIRTUALITY_virtual.0.into());
            }
            Some(offset) if node.has(BIT_FIELD) => {
                let size = self.size(node)?;
                self.unit.tree.unsigned(dw::DW_AT_bit_size, size);
                self.unit.tree.unsigned(dw::DW_AT_data_bit_offset, offset);
            }
            Some(offset) => self.unit.tree.unsigned(dw::DW_AT_data_member_location, offset / 8),
        }
        self.unit.tree.end();
        Ok(())
    }

    pub(super) fn composite_type(&mut self, die: Die, node: &Node) -> Result<()> {
        let (tag, size, is_forward) =
            (tag(node, dw::DW_TAG_structure_type), self.size(node)?, node.has(FORWARD));
        self.begin_named(die, tag, node)?;
        let discriminator = Some(node.id(Field::Discriminator)).filter(|id| !id.is_null());
        let discriminator =
            discriminator.map(|id| self.node(id).map(|member| (self.unit.tree.add(), member))).transpose()?;
        let tree = &mut self.unit.tree;
        match tag {
            dw::DW_TAG_array_type if node.has(VECTOR) => {
                tree.flag(dw::DW_AT_GNU_vector, true);
                tree.unsigned(dw::DW_AT_byte_size, size / 8);
            }
            dw::DW_TAG_array_type => {
                let fields = [
                    (dw::DW_AT_data_location, Field::DataLocation),
                    (dw::DW_AT_associated, Field::Associated),
                ];
                self.bounds(node, fields)?;
                self.bounds(node, [(dw::DW_AT_allocated, Field::Allocated), (dw::DW_AT_rank, Field::Count)])?;
            }
            dw::DW_TAG_variant_part => {
                discriminator.iter().for_each(|&(member, _)| tree.reference(dw::DW_AT_discr, member))
            }
            _ => {
                if !is_forward || tag == dw::DW_TAG_enumeration_type && size != 0 {
                    tree.unsigned(dw::DW_AT_byte_size, size / 8);
                }
                let passing = [
                    (PASS_BY_VALUE, dw::DW_CC_pass_by_value),
                    (PASS_BY_REFERENCE, dw::DW_CC_pass_by_reference),
                ];
                tree.nonzero(
                    dw::DW_AT_calling_convention,
                    passing.iter().find(|it| node.has(it.0)).map_or(0, |it| it.1.0.into()),
                );
                tree.flag(dw::DW_AT_declaration, is_forward);
                tree.flag(dw::DW_AT_enum_class, node.has(ENUM_CLASS));
                tree.flag(dw::DW_AT_export_symbols, node.has(EXPORTS_SYMBOLS));
                self.refer(dw::DW_AT_containing_type, node.id(Field::ContainingType));
                self.access(node);
                self.alignment(node);
                if !is_forward {
                    self.place(node)?;
                }
            }
        }
        self.unit.tree.end();
        self.put_in(node.id(Field::Scope), die, false)?;
        if let Some((member, node)) = &discriminator {
            self.unit.tree.adopt(die, *member);
            self.member(*member, node)?;
        }
        self.templates(die, node.id(Field::Templates), true)?;
        let selector = if tag == dw::DW_TAG_variant_part {
            Some(discriminator.map_or(NodeId::NULL, |it| it.1.id(Field::Type)))
        } else {
            None
        };
        let is_unsigned = tag == dw::DW_TAG_enumeration_type && self.is_unsigned(node.id(Field::Type))?;
        self.each(node.id(Field::Elements), |this, id| this.element(die, id, selector, is_unsigned))
    }

    /// Adds a child to a composite type. In a variant part, `selector` is the type of the discriminator.
    fn element(
        &mut self,
        parent: Die,
        id: NodeId,
        selector: Option<NodeId>,
        is_unsigned: bool,
    ) -> Result<()> {
        let node = self.node(id)?;
        match node.kind {
            NodeKind::Enumerator => {
                self.unit.tree.begin_child(parent, dw::DW_TAG_enumerator);
                self.string(dw::DW_AT_name, node.id(Field::Name))?;
                let number = [Field::Size, Field::Low, Field::High].map(|field| node[field]);
                self.integer(dw::DW_AT_const_value, number, is_unsigned || node[Field::Bits] & 2 != 0);
            }
            NodeKind::Subrange | NodeKind::GenericSubrange => {
                let is_generic = node.kind == NodeKind::GenericSubrange;
                self.unit.tree.begin_child(
                    parent,
                    if is_generic { dw::DW_TAG_generic_subrange } else { dw::DW_TAG_subrange_type },
                );
                self.bounds(&node, [(dw::DW_AT_lower_bound, Field::Lower), (dw::DW_AT_count, Field::Count)])?;
                self.bounds(
                    &node,
                    [(dw::DW_AT_upper_bound, Field::Upper), (dw::DW_AT_byte_stride, Field::Stride)],
                )?;
            }
            NodeKind::DerivedType if tag(&node, dw::DW_TAG_member) == dw::DW_TAG_friend => {
                self.unit.tree.begin_child(parent, dw::DW_TAG_friend);
                self.refer(dw::DW_AT_friend, node.id(Field::Type));
            }
            NodeKind::DerivedType if !node.has(STATIC_MEMBER) => {
                let mut parent = parent;
                if let Some(selector) = selector {
                    parent = self.unit.tree.begin_child(parent, dw::DW_TAG_variant);
                    self.constant(dw::DW_AT_discr_value, node.id(Field::Value), selector)?;
                    self.unit.tree.end();
                }
                let member = self.unit.tree.add();
                self.unit.tree.adopt(parent, member);
                return self.member(member, &node);
            }
            NodeKind::GlobalVariable | NodeKind::LocalVariable => {
                self.unit.tree.begin_child(parent, dw::DW_TAG_namelist_item);
                self.refer_to_concrete(dw::DW_AT_namelist_item, id);
            }
            NodeKind::Null | NodeKind::Other => return Ok(()),
            NodeKind::Subprogram if node.is_definition() => return Ok(()),
            _ => {
                // It is written at once, as its node is at hand.
                let known = self.known(id).described;
                let die = if known == Die::NONE { self.unit.tree.add() } else { known };
                self.known(id).described = die;
                self.unit.tree.adopt(parent, die);
                return match node.kind {
                    _ if known != Die::NONE => Ok(()),
                    NodeKind::Subprogram => self.subprogram(die, &node),
                    _ => {
                        self.unit.queue.push((die, id));
                        Ok(())
                    }
                };
            }
        }
        self.unit.tree.end();
        Ok(())
    }

    pub(super) fn templates(&mut self, parent: Die, list: NodeId, may_have_packs: bool) -> Result<()> {
        self.each(list, |this, id| {
            let node = this.node(id)?;
            let tag = match node.kind {
                NodeKind::TemplateType => dw::DW_TAG_template_type_parameter,
                NodeKind::TemplateValue => tag(&node, dw::DW_TAG_template_value_parameter),
                _ => return Err(malformed("a parameter of a template is another kind of node")),
            };
            let (die, value) = (this.unit.tree.add(), node.id(Field::Value));
            this.unit.tree.adopt(parent, die);
            this.begin_named(die, tag, &node)?;
            this.unit
                .tree
                .flag(dw::DW_AT_default_value, node[Field::IsDefault] != 0 && this.unit.form.version() >= 5);
            match tag {
                dw::DW_TAG_GNU_template_template_param => this.string(dw::DW_AT_GNU_template_name, value)?,
                _ => this.constant(dw::DW_AT_const_value, value, node.id(Field::Type))?,
            }
            this.unit.tree.end();
            match tag {
                dw::DW_TAG_GNU_template_parameter_pack if may_have_packs => this.templates(die, value, false),
                _ => Ok(()),
            }
        })
    }

    /// Adds the attributes that a function and its type share, and gives the list of its result and parameters.
    pub(super) fn signature(&mut self, ty: &Node, flags: u64) -> Result<NodeId> {
        let list = ty.id(Field::Elements);
        let result = self.nodes.record(list)?.values.first().copied().unwrap_or(0);
        self.refer(dw::DW_AT_type, NodeId::of(result));
        let tree = &mut self.unit.tree;
        tree.flag(dw::DW_AT_prototyped, flags & PROTOTYPED != 0 && is_c(self.unit.language));
        tree.flag(dw::DW_AT_reference, flags & LVALUE_REFERENCE != 0);
        tree.flag(dw::DW_AT_rvalue_reference, flags & RVALUE_REFERENCE != 0);
        if ty[Field::Encoding] > dw::DW_CC_normal.0.into() {
            tree.unsigned(dw::DW_AT_calling_convention, ty[Field::Encoding]);
        }
        Ok(list)
    }

    /// Adds the parameters from a list of a result and their types.
    pub(super) fn parameter_types(&mut self, parent: Die, list: NodeId, is_method: bool) -> Result<()> {
        let mut index = 0;
        self.each(list, |this, ty| {
            index += 1;
            if index > 1 {
                let tag = if ty.is_null() {
                    dw::DW_TAG_unspecified_parameters
                } else {
                    dw::DW_TAG_formal_parameter
                };
                this.unit.tree.begin_child(parent, tag);
                this.refer(dw::DW_AT_type, ty);
                // Only `this`, and what the ABI passes with it, is artificial.
                let is_artificial =
                    is_method && index <= 3 && this.nodes.record(ty)?.get(Field::Flags) & ARTIFICIAL != 0;
                this.unit.tree.flag(dw::DW_AT_artificial, is_artificial);
                this.unit.tree.end();
            }
            Ok(())
        })
    }

    pub(super) fn subroutine_type(&mut self, die: Die, node: &Node) -> Result<()> {
        let is_prototyped = !matches!(self.nodes.record(node.id(Field::Elements))?.values, [_, 0]);
        self.unit.tree.adopt(Die::UNIT, die);
        self.unit.tree.begin(die, dw::DW_TAG_subroutine_type);
        let list = self.signature(node, node[Field::Flags] | if is_prototyped { PROTOTYPED } else { 0 })?;
        self.unit.tree.end();
        self.parameter_types(die, list, !is_c(self.unit.language))
    }
}
