//! Declares a built module's functions and data to the IR. Each item becomes the symbol of the same number.

use super::aggregates::Layouts;
use super::data::Piece;
use super::record::{Body, NONE};
use super::replay::Recorded;
use super::signature::Mark;
use super::{Data, ItemKind, Module, Signature, Type};
use crate::ir::build::{
    Constants, Form, FunctionAttributes, FunctionDeclaration, Global, InputLinkage, ModuleBuilder, align_log2,
};
use crate::ir::{self, DataLayout, FunctionFlags, Passing, PassingFlags, SymbolId, TlsModel, Types};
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
        let (layouts, mut parameters) = (Layouts::new(&mut header, &self.aggregates)?, Vec::new());
        for item in &self.items {
            let linkage = if item.is_internal { InputLinkage::Internal } else { InputLinkage::External };
            let global = Global { name: item.name.as_bytes(), linkage, ..Global::default() };
            let declared = match &item.kind {
                &ItemKind::Function { signature, body } => {
                    let (body, signature) =
                        (body.map(|body| &self.bodies[body]), &self.signatures[signature as usize]);
                    bodies.extend(body);
                    add_function(
                        &mut header,
                        &mut constants,
                        &layouts,
                        &global,
                        signature,
                        body,
                        &mut parameters,
                    )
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
        if let Some(source) = self.source.as_ref().filter(|source| !source.unit.is_null()) {
            header.module.debug.units.push(source.unit);
            // Nothing here shares a list, so the work is linear.
            header.module.debug.input_bytes = usize::MAX;
        }
        let (module, declarations) = header.finish(&mut constants).map_err(|(_, error)| error)?;
        Ok((module, Recorded { module: self, declarations, layouts, bodies }))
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
    constants: &mut Constants,
    layouts: &Layouts,
    global: &Global,
    signature: &Signature,
    body: Option<&Body>,
    parameters: &mut Vec<ir::Type>,
) -> Result<SymbolId> {
    if let Some(complaint) = signature.complaint() {
        bail!(Invalid, "{complaint}");
    }
    parameters.clear();
    parameters.extend(signature.parameters.iter().map(|&ty| layouts.of(ty)));
    let passing = |marked| passing(&header.module.types, layouts, marked);
    let is_plain = signature.marks.is_empty() && !signature.parameters.iter().any(|&ty| is_narrow(ty));
    let passings: Vec<_> = signature.marked_parameters().take_while(|_| !is_plain).map(passing).collect();
    let mut attributes = FunctionAttributes::default();
    attributes.flags = FunctionFlags::UNWIND_TABLE | FunctionFlags::PROBE_STACK;
    attributes.call = body.map(|body| body.inlining).unwrap_or_default();
    let personality = body.map(|body| body.personality).filter(|&item| item != NONE);
    let declaration = FunctionDeclaration {
        result: layouts.of(signature.result),
        parameters,
        variadic: signature.is_variadic,
        convention: signature.convention.inner() as u64,
        attributes: &attributes,
        result_passing: passing((signature.result, signature.result_mark)),
        passings: &passings,
        personality: personality.map(|item| constants.add(layouts.pointer, Form::Symbol(SymbolId(item)))),
        has_body: body.is_some(),
    };
    header.add_function(global, &declaration)
}

/// Whether a parameter or result of this type is extended.
pub fn is_narrow(ty: Type) -> bool {
    ty.0.is_int() && ty.0.bits() < u32::BITS
}

pub fn passing(types: &Types, layouts: &Layouts, (ty, mark): (Type, Mark)) -> Passing {
    let flagged = |flags| Passing { flags, ..Passing::default() };
    match mark {
        Mark::Plain => flagged(PassingFlags::ZERO_EXTEND.when(is_narrow(ty))),
        Mark::Signed => flagged(PassingFlags::SIGN_EXTEND.when(is_narrow(ty))),
        Mark::ResultAddress(_) => flagged(PassingFlags::STRUCT_RETURN),
        Mark::ByValue(ty, align) => {
            let size = u32::try_from(types.size(layouts.of(ty))).unwrap_or(u32::MAX);
            Passing { size, align_log2: align.ilog2() as u8, ..flagged(PassingFlags::BY_VALUE) }
        }
    }
}
