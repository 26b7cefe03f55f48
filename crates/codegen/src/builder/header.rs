//! Declares a built module's functions and data to the IR. Each item becomes the symbol of the same number.

use super::data::Piece;
use super::record::NONE;
use super::replay::Recorded;
use super::{Data, ItemKind, Module, Signature, Type};
use crate::ir::build::{
    Constants, Form, FunctionAttributes, FunctionDeclaration, Global, InputLinkage, ModuleBuilder, align_log2,
};
use crate::ir::{self, DataLayout, FunctionFlags, Passing, PassingFlags, SymbolId, TlsModel};
use crate::support::{Result, Span, bail};

impl Module {
    /// The header of the module on a target with this `layout`, and its bodies.
    pub(super) fn header(&self, layout: DataLayout) -> Result<(ir::Module, Recorded<'_>)> {
        if let Some(misuse) = &self.misuse {
            return Err(misuse.clone());
        }
        let mut header = ModuleBuilder::without_types(layout, 0);
        let (mut constants, mut bodies) = (Constants::default(), Vec::with_capacity(self.bodies.len()));
        header.reserve(self.items.len());
        header.module.strings.reserve(self.items.iter().map(|item| item.name.len()).sum());
        let mut parameters = Vec::new();
        for item in &self.items {
            let linkage = if item.is_internal { InputLinkage::Internal } else { InputLinkage::External };
            let global = Global { name: item.name.as_bytes(), linkage, ..Global::default() };
            let declared = match &item.kind {
                &ItemKind::Function { signature, body } => {
                    bodies.extend(body.map(|body| &self.bodies[body]));
                    let signature = &self.signatures[signature as usize];
                    add_function(&mut header, &global, signature, body.is_some(), &mut parameters)
                }
                ItemKind::Data { is_thread_local, contents } => {
                    let global =
                        Global { tls: is_thread_local.then_some(TlsModel::GeneralDynamic), ..global };
                    match contents {
                        Some(data) => self.add_data(&mut header, &mut constants, &global, data),
                        None => header.add_variable(&global, ir::Type::I8, false, None),
                    }
                }
            };
            declared.map_err(|error| error.in_global(global.name))?;
        }
        let pointer = header.module.types.pointer();
        // A type that will not do is reported with its instruction.
        for ty in self.paired.iter().map(|ty| ty.on(pointer)).filter(|ty| ty.without_pointers().is_int()) {
            header.structure(&[ty, ir::Type::I1], false)?;
        }
        let (module, declarations) = header.finish(&mut constants).map_err(|(_, error)| error)?;
        Ok((module, Recorded { module: self, declarations, bodies }))
    }

    fn add_data(
        &self,
        header: &mut ModuleBuilder,
        constants: &mut Constants,
        global: &Global,
        data: &Data,
    ) -> Result<SymbolId> {
        let mut types = Vec::new();
        let start = constants.operands.len();
        for piece in &data.pieces {
            let (ty, form) = match piece {
                Piece::Bytes(bytes) => {
                    let ty = header.array(ir::Type::I8, bytes.len() as u64)?;
                    let start = constants.bytes.len();
                    constants.bytes.extend_from_slice(bytes);
                    (ty, constants.bytes_from(start)?)
                }
                &Piece::Zeros(count) => (header.array(ir::Type::I8, count)?, Form::Bits(0)),
                Piece::Address(symbol) => {
                    let index = self.index_of(symbol.0);
                    if index == NONE
                        || matches!(
                            self.items[index as usize].kind,
                            ItemKind::Data { is_thread_local: true, .. }
                        )
                    {
                        bail!(Invalid, "the address of a symbol that is thread-local or of another module");
                    }
                    (header.module.types.pointer(), Form::Symbol(SymbolId(index)))
                }
            };
            types.push(ty);
            let member = constants.add(ty, form);
            constants.operands.push(member);
        }
        let ty = header.structure(&types, true)?;
        let whole = constants.add(ty, Form::Members(Span::new(start, constants.operands.len())));
        let global = Global { align_log2: Some(align_log2(data.align.into())?), ..*global };
        header.add_variable(&global, ty, !data.is_writable, Some(whole))
    }
}

fn add_function(
    header: &mut ModuleBuilder,
    global: &Global,
    signature: &Signature,
    has_body: bool,
    parameters: &mut Vec<ir::Type>,
) -> Result<SymbolId> {
    if signature.result == Type::INVALID
        || signature.parameters.iter().any(|ty| [Type::VOID, Type::INVALID].contains(ty))
    {
        bail!(Invalid, "a signature with a void parameter or an invalid vector type");
    }
    let pointer = header.module.types.pointer();
    parameters.clear();
    parameters.extend(signature.parameters.iter().map(|ty| ty.on(pointer)));
    let special = signature.parameters.iter().rposition(|&ty| is_extended(ty)).map_or(0, |last| last + 1);
    let passings: Vec<_> = signature.parameters[..special].iter().map(|&ty| passing(ty)).collect();
    let mut attributes = FunctionAttributes::default();
    attributes.flags = FunctionFlags::UNWIND_TABLE | FunctionFlags::PROBE_STACK;
    let declaration = FunctionDeclaration {
        result: signature.result.on(pointer),
        parameters,
        variadic: signature.is_variadic,
        convention: crate::ir::CallConv::C as u64,
        attributes: &attributes,
        result_passing: passing(signature.result),
        passings: &passings,
        personality: None,
        has_body,
    };
    header.add_function(global, &declaration)
}

/// Whether a parameter or result of this type is extended with zeros.
pub fn is_extended(ty: Type) -> bool {
    ty.0.is_int() && ty.0.bits() < u32::BITS
}

pub fn passing(ty: Type) -> Passing {
    Passing { flags: PassingFlags::ZERO_EXTEND.when(is_extended(ty)), ..Passing::default() }
}
