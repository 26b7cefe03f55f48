//! Debug information: its nodes, each known by its position in the text, and the records that refer to them.

use std::borrow::Cow;
use std::sync::LazyLock;

use gimli::constants as dw;
use rustc_hash::FxHashMap;

use super::body::Body;
use super::constants::ConstantParser;
use super::lexer::{Kind, Lexer};
use super::metadata::next_operand;
use super::{Header, Scope};
use crate::ir::Block;
use crate::ir::build::{Constants, DebugRecord, RecordValue};
use crate::ir::debug::{
    BindingKind, NodeField, NodeId, NodeKind, NodeReader, NodeRecord, expression, node_flags, not_a_string,
    subprogram_flags,
};
use crate::support::{ErrorKind, Result};

fn kind(name: &[u8]) -> NodeKind {
    use NodeKind::*;
    match name.strip_prefix(b"DI").unwrap_or_default() {
        b"Location" => Location,
        b"Expression" => Expression,
        b"LocalVariable" => LocalVariable,
        b"ArgList" => Arguments,
        b"BasicType" | b"FixedPointType" => BasicType,
        b"CommonBlock" => CommonBlock,
        b"CompileUnit" => Unit,
        b"CompositeType" => CompositeType,
        b"DerivedType" => DerivedType,
        b"Enumerator" => Enumerator,
        b"File" => File,
        b"GenericSubrange" => GenericSubrange,
        b"GlobalVariable" => GlobalVariable,
        b"GlobalVariableExpression" => GlobalExpression,
        b"ImportedEntity" => Import,
        b"Label" => Label,
        b"LexicalBlock" => Block,
        b"LexicalBlockFile" => BlockFile,
        b"Macro" => Macro,
        b"MacroFile" => MacroFile,
        b"Module" => Module,
        b"Namespace" => Namespace,
        b"StringType" => StringType,
        b"Subprogram" => Subprogram,
        b"Subrange" => Subrange,
        b"SubrangeType" => SubrangeType,
        b"SubroutineType" => SubroutineType,
        b"TemplateTypeParameter" => TemplateType,
        b"TemplateValueParameter" => TemplateValue,
        _ => Other,
    }
}

/// How the value of a field is spelled.
enum Spelling {
    Node,
    /// Numbers and named constants, joined by `|`.
    Number,
    /// `true` for bit 1.
    SecondBit,
    /// A number of up to 128 bits.
    Wide,
}

fn field(kind: NodeKind, label: &[u8]) -> Option<(NodeField, Spelling)> {
    use NodeField::*;
    let (node, number) = (|field| (field, Spelling::Node), |field| (field, Spelling::Number));
    Some(match (label, kind) {
        (b"flags", NodeKind::Unit) | (b"discriminator", NodeKind::BlockFile) => return None,
        (b"value", NodeKind::Enumerator) => (Low, Spelling::Wide),
        (b"type", NodeKind::Macro | NodeKind::MacroFile) | (b"tag", _) => number(Tag),
        (b"isUnsigned" | b"exportSymbols", _) => (Bits, Spelling::SecondBit),
        (b"line", _) => number(Line),
        (b"column", _) => number(Column),
        (b"scope", _) => node(Scope),
        (b"inlinedAt", _) => node(InlinedAt),
        (b"atomGroup", _) => number(Atom),
        (b"atomRank", _) => number(Rank),
        (b"name" | b"filename" | b"producer", _) => node(Name),
        (b"linkageName", _) => node(LinkageName),
        (b"file", _) => node(File),
        (b"type" | b"baseType", _) => node(Type),
        (b"size", _) => node(SizeNode),
        (b"offset", _) => node(OffsetNode),
        (b"align", _) => number(Align),
        (b"flags", _) => number(Flags),
        (b"spFlags" | b"virtuality", _) => number(SubprogramFlags),
        (b"elements" | b"types" | b"retainedNodes" | b"enums" | b"nodes", _) => node(Elements),
        (b"extraData" | b"value" | b"entity" | b"expr" | b"checksum" | b"stringLengthExpression", _) => {
            node(Value)
        }
        (b"declaration" | b"var", _) => node(Declaration),
        (b"templateParams", _) => node(Templates),
        (b"containingType" | b"vtableHolder", _) => node(ContainingType),
        (b"encoding" | b"cc" | b"language" | b"sourceLanguageName", _) => number(Encoding),
        (b"arg" | b"virtualIndex" | b"emissionKind" | b"checksumkind", _) => number(Index),
        (b"scopeLine", _) => number(ScopeLine),
        (b"unit", _) => node(Unit),
        (b"keyInstructions", _) => number(HasKeyInstructions),
        (b"isLocal", _) => number(IsLocal),
        (b"isDefinition", _) => number(IsDefinition),
        (b"defaulted", _) => number(IsDefault),
        (b"discriminator", _) => node(Discriminator),
        (b"dataLocation" | b"stringLocationExpression", _) => node(DataLocation),
        (b"associated", _) => node(Associated),
        (b"allocated", _) => node(Allocated),
        (b"count" | b"rank" | b"stringLength", _) => node(Count),
        (b"lowerBound", _) => node(Lower),
        (b"upperBound", _) => node(Upper),
        (b"stride", _) => node(Stride),
        (b"directory", _) => node(Directory),
        (b"globals", _) => node(Globals),
        (b"imports", _) => node(Imports),
        (b"macros", _) => node(Macros),
        (b"retainedTypes", _) => node(RetainedTypes),
        _ => return None,
    })
}

/// The named constants that matter.
static CONSTANTS: LazyLock<FxHashMap<&[u8], u64>> = LazyLock::new(|| {
    use node_flags::*;
    use subprogram_flags::*;
    #[rustfmt::skip]
    let own = [
        ("false", 0), ("true", 1), ("NoDebug", 0), ("FullDebug", 1), ("LineTablesOnly", 2), ("DebugDirectivesOnly", 3),
        ("CSK_MD5", 1), ("CSK_SHA1", 2), ("CSK_SHA256", 3),
        ("DIFlagPrivate", 1), ("DIFlagProtected", 2), ("DIFlagPublic", 3), ("DIFlagFwdDecl", FORWARD),
        ("DIFlagVirtual", VIRTUAL), ("DIFlagArtificial", ARTIFICIAL), ("DIFlagExplicit", EXPLICIT),
        ("DIFlagPrototyped", PROTOTYPED), ("DIFlagObjectPointer", OBJECT_POINTER), ("DIFlagVector", VECTOR),
        ("DIFlagStaticMember", STATIC_MEMBER), ("DIFlagLValueReference", LVALUE_REFERENCE),
        ("DIFlagRValueReference", RVALUE_REFERENCE), ("DIFlagExportSymbols", EXPORTS_SYMBOLS),
        ("DIFlagBitField", BIT_FIELD), ("DIFlagNoReturn", NO_RETURN), ("DIFlagTypePassByValue", PASS_BY_VALUE),
        ("DIFlagTypePassByReference", PASS_BY_REFERENCE), ("DIFlagEnumClass", ENUM_CLASS),
        ("DIFlagBigEndian", BIG_ENDIAN), ("DIFlagLittleEndian", LITTLE_ENDIAN),
        ("DIFlagAllCallsDescribed", ALL_CALLS_DESCRIBED),
        ("DISPFlagVirtual", 1), ("DISPFlagPureVirtual", 2), ("DISPFlagLocalToUnit", LOCAL),
        ("DISPFlagDefinition", DEFINITION), ("DISPFlagPure", PURE), ("DISPFlagElemental", ELEMENTAL),
        ("DISPFlagRecursive", RECURSIVE), ("DISPFlagMainSubprogram", MAIN), ("DISPFlagDeleted", DELETED),
        ("DW_VIRTUALITY_virtual", 1), ("DW_VIRTUALITY_pure_virtual", 2), ("DW_MACINFO_define", 1), ("DW_MACINFO_undef", 2),
        ("DW_OP_LLVM_fragment", expression::FRAGMENT), ("DW_OP_LLVM_convert", expression::CONVERT),
        ("DW_OP_LLVM_tag_offset", expression::TAG_OFFSET), ("DW_OP_LLVM_entry_value", expression::ENTRY_VALUE),
        ("DW_OP_LLVM_implicit_pointer", expression::IMPLICIT_POINTER), ("DW_OP_LLVM_arg", expression::ARGUMENT),
        ("DW_OP_LLVM_extract_bits_sext", expression::EXTRACT_SIGNED),
        ("DW_OP_LLVM_extract_bits_zext", expression::EXTRACT_UNSIGNED),
        ("DW_LANG_Zig", 0x27), ("DW_LANG_Crystal", 0x28), ("DW_LANG_C_plus_plus_17", 0x2a), ("DW_LANG_C_plus_plus_20", 0x2b),
        ("DW_LANG_C17", 0x2c), ("DW_LANG_Fortran18", 0x2d), ("DW_TAG_LLVM_ptrauth_type", 0x4300),
        ("DW_LNAME_C", 1 << 63 | 3), ("DW_LNAME_C_plus_plus", 1 << 63 | 4),
    ];
    let bytes = (0..=u8::MAX).flat_map(|number| {
        let wide = number.into();
        let names = [
            dw::DwOp(number).static_string(),
            dw::DwAte(number).static_string(),
            dw::DwCc(number).static_string(),
        ];
        let more = [dw::DwTag(wide).static_string(), dw::DwLang(wide).static_string()];
        names.into_iter().chain(more).flatten().map(move |name| (name, number.into()))
    });
    let vendors = (0x4100..0x4110).filter_map(|tag| Some((dw::DwTag(tag).static_string()?, tag.into())));
    bytes.chain(vendors).chain(own).map(|(name, value)| (name.as_bytes(), value)).collect()
});

fn wide_number(word: &[u8]) -> Option<u128> {
    let word = str::from_utf8(word).ok()?;
    word.parse().ok().or_else(|| word.parse().ok().map(i128::cast_unsigned))
}

fn number(lexer: &mut Lexer) -> Result<u64> {
    /// The names in these families only add detail, so an unknown one may count as 0.
    const DETAILS: [&[u8]; 6] =
        [b"DIFlag", b"DISPFlag", b"DW_CC_", b"DW_LANG_", b"DW_LNAME_", b"DW_VIRTUALITY_"];
    let meaning = |word: &[u8]| match word.first()? {
        b'0'..=b'9' | b'-' => {
            super::lexer::decimal(word).or_else(|| wide_number(word).map(|number| number as u64))
        }
        _ => CONSTANTS
            .get(word)
            .copied()
            .or_else(|| DETAILS.iter().any(|prefix| word.starts_with(prefix)).then_some(0)),
    };
    let mut all = 0;
    loop {
        all |= lexer
            .eat_as(meaning)
            .ok_or_else(|| lexer.expected("a number or a constant of debug information"))?;
        if !lexer.eat(b'|') {
            return Ok(all);
        }
    }
}

impl Header<'_> {
    /// The node that is spelled or named at `lexer`.
    pub fn node_at(&self, mut lexer: Lexer) -> Result<NodeId> {
        if lexer.word() == b"null" || lexer.token.kind == Kind::String && lexer.token.text.is_empty() {
            return Ok(NodeId::NULL);
        }
        lexer.eat_word("metadata");
        lexer.eat_word("distinct");
        Ok(NodeId::of(match lexer.token.kind {
            Kind::Metadata => self.metadata.target(lexer)?,
            _ => lexer.token.start,
        } as u64))
    }
}

pub struct ModuleNodes<'t> {
    header: &'t Header<'t>,
    scope: Scope<'t>,
    constants: Constants<'t>,
    layout: Vec<NodeField>,
    values: Vec<u64>,
    string: Cow<'t, [u8]>,
}

impl<'t> ModuleNodes<'t> {
    pub fn new(header: &'t Header<'t>, scope: Scope<'t>) -> Self {
        let constants = Constants::within(&header.constants);
        Self { header, scope, constants, layout: Vec::new(), values: Vec::new(), string: Cow::default() }
    }

    fn value(&mut self, mut lexer: Lexer<'t>) -> Result<NodeKind> {
        if let Some(number) = wide_number(lexer.word()) {
            self.values.extend([64, number as u64, 0]);
            return Ok(NodeKind::Number);
        }
        let parsed = lexer.ty(self.scope).and_then(|ty| {
            if lexer.token.kind == Kind::Local {
                return Ok((NodeKind::Local, [lexer.token.start as u64, 0, 0]));
            }
            self.constants.clear();
            let labels = &mut |_, _| Ok(Block::NONE);
            let id = ConstantParser { scope: self.scope, pool: &mut self.constants, labels }
                .constant(&mut lexer, ty, 0)?;
            self.constants.as_node(self.scope.types, id)
        });
        match parsed {
            Ok((kind, values)) => {
                self.values.extend(&values[..if kind == NodeKind::Local { 1 } else { 3 }]);
                Ok(kind)
            }
            Err(error) if error.kind() == ErrorKind::Unsupported => Ok(NodeKind::Undefined),
            Err(error) => Err(error),
        }
    }

    fn members(&mut self, mut lexer: Lexer) -> Result<()> {
        let mut goes_on = !lexer.is(b'}') && !lexer.is(b')');
        while goes_on {
            self.values.push(self.header.node_at(lexer)?.0.into());
            goes_on = next_operand(&mut lexer)?;
        }
        Ok(())
    }

    fn add(&mut self, field: NodeField, value: u64) {
        self.layout.push(field);
        self.values.push(value);
    }

    fn fields(&mut self, kind: NodeKind, mut lexer: Lexer) -> Result<()> {
        let mut goes_on = !lexer.is(b')');
        while goes_on {
            match field(kind, lexer.expect_kind(Kind::Label, "the name of a field")?.text) {
                None => {}
                Some((field, Spelling::Node)) => self.add(field, self.header.node_at(lexer)?.0.into()),
                Some((field, Spelling::Number)) => self.add(field, number(&mut lexer)?),
                Some((field, Spelling::SecondBit)) => self.add(field, number(&mut lexer)? << 1),
                Some((field, Spelling::Wide)) => {
                    let value = lexer.eat_as(wide_number).ok_or_else(|| lexer.expected("a number"))?;
                    self.add(field, value as u64);
                    self.add(NodeField::High, (value >> 64) as u64);
                    self.add(NodeField::Size, 128);
                }
            }
            goes_on = next_operand(&mut lexer)?;
        }
        // Of these kinds, a node that does not say otherwise is a definition.
        let says = |field| self.layout.contains(&field);
        if matches!(kind, NodeKind::Subprogram | NodeKind::GlobalVariable)
            && !says(NodeField::IsDefinition)
            && !says(NodeField::SubprogramFlags)
        {
            self.add(NodeField::IsDefinition, 1);
        }
        Ok(())
    }
}

impl NodeReader for ModuleNodes<'_> {
    fn read(&mut self, id: NodeId) -> Result<NodeRecord<'_>> {
        let mut lexer = Lexer::new(self.header.text, id.0 as usize);
        self.layout.clear();
        self.values.clear();
        let kind = match lexer.token.kind {
            Kind::String | Kind::Metadata if lexer.token.quoted => NodeKind::String,
            Kind::Metadata if lexer.token.text.is_empty() => {
                lexer.bump();
                lexer.expect(b'{')?;
                self.members(lexer).map(|()| NodeKind::Tuple)?
            }
            Kind::Metadata => {
                let kind = kind(lexer.take().text);
                lexer.expect(b'(')?;
                match kind {
                    NodeKind::Other => {}
                    NodeKind::Arguments => self.members(lexer)?,
                    NodeKind::Expression => {
                        lexer.list(b')', |lexer| number(lexer).map(|word| self.values.push(word)))?
                    }
                    _ => self.fields(kind, lexer)?,
                }
                kind
            }
            _ => self.value(lexer)?,
        };
        Ok(NodeRecord { kind, layout: &self.layout, values: &self.values })
    }

    fn string(&mut self, id: NodeId) -> Result<&[u8]> {
        let token = Lexer::new(self.header.text, id.0 as usize).token;
        if !token.quoted {
            return Err(not_a_string().with_span(token.span()));
        }
        self.string = token.bytes();
        Ok(&self.string)
    }
}

impl Body<'_> {
    /// Reads the operands in brackets of a debug record, or of the intrinsic for it. Gives the one after them too.
    pub fn debug_operands(&mut self, kind: BindingKind, has_store: bool) -> Result<(DebugRecord, NodeId)> {
        let (mut nodes, mut count) = ([NodeId::NULL; 7], 0);
        self.lexer.expect(b'(')?;
        while count == 0 || count < nodes.len() && next_operand(&mut self.lexer)? {
            nodes[count] = self.header.node_at(self.lexer)?;
            count += 1;
        }
        next_operand(&mut self.lexer)?;
        self.lexer.expect(b')')?;
        let [value, variable, expression, fourth, address, address_expression, seventh] = nodes;
        let (value, store) = (RecordValue::Node(value), has_store.then_some([address, address_expression]));
        Ok((
            DebugRecord { kind, variable, expression, value, store },
            if has_store { seventh } else { fourth },
        ))
    }

    pub fn debug_record(&mut self) -> Result<()> {
        let (kind, has_store) = match self.lexer.take().text {
            _ if self.builder.debug.is_none() => return self.lexer.skip_group(),
            b"dbg_declare" => (BindingKind::Declaration, false),
            b"dbg_value" | b"dbg_declare_value" => (BindingKind::Value, false),
            b"dbg_assign" => (BindingKind::Value, true),
            _ => return self.lexer.skip_group(),
        };
        let ((record, location), position) = (self.debug_operands(kind, has_store)?, self.builder.position());
        self.builder.debug.as_mut().map_or(Ok(()), |debug| debug.add_record(position, record, location))
    }

    /// Gives the debug location that is next to the instructions from `start` in the schedule.
    pub fn locate_from(&mut self, start: usize) -> Result<()> {
        let Some(debug) = &mut self.builder.debug else { return Ok(()) };
        let id = self.header.node_at(self.lexer)?;
        if std::mem::replace(&mut self.location, id) == id {
            return self.builder.repeat_location(start);
        }
        let location = debug.input_location(id)?;
        self.builder.set_location(start, location)
    }
}
