//! Validates each instruction, and has it translated.

use subzero_image::wasm::{Kind, Reason, Service};
use wasmparser::{
    BinaryReader, FrameKind, FrameStack, FuncToValidate, FuncValidator, FuncValidatorAllocations,
    ValidatorResources, VisitOperator, VisitSimdOperator,
};

use super::body::Body;
use super::{FEATURES, Wasm, invalid, refusal, type_in_ir, value_type};
use crate::input::BodyReader;
use crate::ir::{FloatCond, Function, IntCond, Math, Op, Type};
use crate::support::Result;

/// The size of the function is checked after so many bytes.
const STRIDE_BYTES: usize = 1024;

pub struct Reader<'a> {
    body: Body<'a>,
    allocations: FuncValidatorAllocations,
}

impl<'a> Reader<'a> {
    pub fn new(wasm: &'a Wasm<'a>) -> Self {
        Self { body: Body::new(wasm), allocations: FuncValidatorAllocations::default() }
    }
}

impl BodyReader for Reader<'_> {
    fn read(&mut self, index: usize, function: &mut Function) -> Result<()> {
        let (wasm, body) = (self.body.wasm, &mut self.body);
        let (span, number) = (wasm.bodies[index], wasm.imported[Kind::Function as usize] + index as u32);
        let (resources, ty) =
            (wasm.resources.as_ref().expect("there is a body"), wasm.functions[number as usize].ty);
        let mut validator = FuncToValidate { resources, index: number, ty, features: FEATURES }
            .into_validator(std::mem::take(&mut self.allocations));
        let mut bytes = BinaryReader::new_features(&wasm.bytes[span.range()], span.start.into(), FEATURES);
        body.begin(index, &wasm.signatures[ty as usize], function);
        let mut read_locals = || {
            for _ in 0..bytes.read_var_u32()? {
                let (offset, count, ty) = (bytes.original_position(), bytes.read()?, bytes.read()?);
                validator.define_locals(offset, count, ty)?;
                let zero = body.constant(type_in_ir(value_type(ty), wasm.word), 0);
                body.add_locals(count, zero);
            }
            Ok(())
        };
        read_locals().map_err(invalid)?;
        let mut visitor = Visitor { validator, body, offset: 0 };
        while !bytes.eof() {
            let end = span.len().min(bytes.current_position() + STRIDE_BYTES);
            while bytes.current_position() < end {
                visitor.offset = bytes.original_position();
                bytes.visit_operator(&mut visitor).map_err(invalid)??;
            }
            visitor.body.graph.check_size()?;
        }
        bytes.finish_expression(&visitor).map_err(invalid)?;
        self.allocations = visitor.validator.into_allocations();
        self.body.finish(function)
    }
}

struct Visitor<'v, 'a> {
    validator: FuncValidator<&'a ValidatorResources>,
    body: &'v mut Body<'a>,
    /// That of the instruction in the module.
    offset: u64,
}

impl FrameStack for Visitor<'_, '_> {
    #[inline]
    fn current_frame(&self) -> Option<FrameKind> {
        self.validator.get_control_frame(0).map(|frame| frame.kind)
    }
}

/// Defines `translate!`, which takes a body, an instruction and its immediates. Each row has the instructions that do the
/// same, the names of their immediates, and a method of the body. Those of the first group count in unreachable code too.
macro_rules! instructions {
    (
        $d:tt
        nesting { $($nesting:ident => $begin:ident,)* }
        $([$($op:ident)+] $pattern:tt => $method:ident $arguments:tt,)*
    ) => {
        macro_rules! translate {
            $(($d body:expr, $nesting $d($d given:ident)*) => { $d body.$begin($d($d given),*) };)*
            $($(($d body:expr, $op $d($d given:ident)*) => {
                if $d body.is_reachable {
                    let $pattern = ($d($d given,)*);
                    $d body.$method $arguments;
                }
            };)+)*
        }
    };
}

instructions! {
    $
    nesting {
        Block => begin_block,
        Loop => begin_loop,
        If => begin_if,
        TryTable => begin_try,
        Else => begin_else,
        End => end,
    }
    [Unreachable] () => trap(Reason::Unreachable),
    [Br] (depth,) => jump(depth),
    [BrIf] (depth,) => branch(depth),
    [BrTable] (table,) => switch(&table),
    [Return] () => give_results(),
    [Throw] (tag,) => throw(tag),
    [ThrowRef] () => throw_reference(),
    [Call] (function,) => call_directly(function, false),
    [ReturnCall] (function,) => call_directly(function, true),
    [CallIndirect] (ty, table) => call_indirectly(ty, table, false),
    [ReturnCallIndirect] (ty, table) => call_indirectly(ty, table, true),

    [Drop] () => pop(),
    [Select] () => select(),
    [TypedSelect TypedSelectMulti] (_,) => select(),
    [LocalGet] (local,) => get_local(local),
    [LocalSet] (local,) => set_local(local),
    [LocalTee] (local,) => tee_local(local),
    [GlobalGet] (global,) => get_global(global),
    [GlobalSet] (global,) => set_global(global),

    [I32Load] (place,) => load(Type::I32, place),
    [I64Load] (place,) => load(Type::I64, place),
    [F32Load] (place,) => load(Type::F32, place),
    [F64Load] (place,) => load(Type::F64, place),
    [I32Load8S] (place,) => load_extended(Op::SExt, Type::I32, Type::I8, place),
    [I32Load8U] (place,) => load_extended(Op::ZExt, Type::I32, Type::I8, place),
    [I32Load16S] (place,) => load_extended(Op::SExt, Type::I32, Type::I16, place),
    [I32Load16U] (place,) => load_extended(Op::ZExt, Type::I32, Type::I16, place),
    [I64Load8S] (place,) => load_extended(Op::SExt, Type::I64, Type::I8, place),
    [I64Load8U] (place,) => load_extended(Op::ZExt, Type::I64, Type::I8, place),
    [I64Load16S] (place,) => load_extended(Op::SExt, Type::I64, Type::I16, place),
    [I64Load16U] (place,) => load_extended(Op::ZExt, Type::I64, Type::I16, place),
    [I64Load32S] (place,) => load_extended(Op::SExt, Type::I64, Type::I32, place),
    [I64Load32U] (place,) => load_extended(Op::ZExt, Type::I64, Type::I32, place),
    [I32Store I64Store F32Store F64Store] (place,) => store(place),
    [I32Store8 I64Store8] (place,) => store_truncated(Type::I8, place),
    [I32Store16 I64Store16] (place,) => store_truncated(Type::I16, place),
    [I64Store32] (place,) => store_truncated(Type::I32, place),
    [MemorySize] (memory,) => memory_size(memory),
    [MemoryGrow] (memory,) => grow(Service::MemoryGrow, memory, 1),
    [MemoryCopy] (to, from) => copy_memory(to, from),
    [MemoryFill] (memory,) => fill_memory(memory),
    [MemoryInit] (segment, memory) => serve_or_trap(Service::MemoryInit, [memory, segment], Reason::MemoryOutOfBounds),
    [DataDrop] (segment,) => serve(Service::DataDrop, [segment, 0], 0),

    [RefNull] (_,) => push_null(),
    [RefFunc] (function,) => refer_to(function),
    [TableGet] (table,) => get_element(table),
    [TableSet] (table,) => set_element(table),
    [TableSize] (table,) => table_size(table),
    [TableGrow] (table,) => grow(Service::TableGrow, table, 2),
    [TableFill] (table,) => serve_or_trap(Service::TableFill, [table, 0], Reason::TableOutOfBounds),
    [TableCopy] (to, from) => serve_or_trap(Service::TableCopy, [to, from], Reason::TableOutOfBounds),
    [TableInit] (segment, table) => serve_or_trap(Service::TableInit, [table, segment], Reason::TableOutOfBounds),
    [ElemDrop] (segment,) => serve(Service::ElemDrop, [segment, 0], 0),

    [I32Const] (number,) => push_constant(Type::I32, number as u64),
    [I64Const] (number,) => push_constant(Type::I64, number as u64),
    [F32Const] (number,) => push_constant(Type::F32, number.bits().into()),
    [F64Const] (number,) => push_constant(Type::F64, number.bits()),

    [I32Eqz I64Eqz RefIsNull] () => test_zero(),
    [I32Eq I64Eq] () => compare_integers(IntCond::Eq),
    [I32Ne I64Ne] () => compare_integers(IntCond::Ne),
    [I32LtS I64LtS] () => compare_integers(IntCond::Slt),
    [I32LtU I64LtU] () => compare_integers(IntCond::Ult),
    [I32GtS I64GtS] () => compare_integers(IntCond::Sgt),
    [I32GtU I64GtU] () => compare_integers(IntCond::Ugt),
    [I32LeS I64LeS] () => compare_integers(IntCond::Sle),
    [I32LeU I64LeU] () => compare_integers(IntCond::Ule),
    [I32GeS I64GeS] () => compare_integers(IntCond::Sge),
    [I32GeU I64GeU] () => compare_integers(IntCond::Uge),
    [F32Eq F64Eq] () => compare_floats(FloatCond::Oeq),
    [F32Ne F64Ne] () => compare_floats(FloatCond::Une),
    [F32Lt F64Lt] () => compare_floats(FloatCond::Olt),
    [F32Gt F64Gt] () => compare_floats(FloatCond::Ogt),
    [F32Le F64Le] () => compare_floats(FloatCond::Ole),
    [F32Ge F64Ge] () => compare_floats(FloatCond::Oge),

    [I32Clz I64Clz] () => unary(Op::Ctlz),
    [I32Ctz I64Ctz] () => unary(Op::Cttz),
    [I32Popcnt I64Popcnt] () => unary(Op::Ctpop),
    [I32Add I64Add] () => commutative(Op::Add),
    [I32Sub I64Sub] () => binary(Op::Sub),
    [I32Mul I64Mul] () => commutative(Op::Mul),
    [I32DivS I64DivS] () => divide(Op::SDiv),
    [I32DivU I64DivU] () => divide(Op::UDiv),
    [I32RemS I64RemS] () => divide(Op::SRem),
    [I32RemU I64RemU] () => divide(Op::URem),
    [I32And] () => logic(Op::And),
    [I32Or] () => logic(Op::Or),
    [I64And] () => commutative(Op::And),
    [I64Or] () => commutative(Op::Or),
    [I32Xor I64Xor] () => commutative(Op::Xor),
    [I32Shl I64Shl] () => shift(Op::Shl),
    [I32ShrS I64ShrS] () => shift(Op::AShr),
    [I32ShrU I64ShrU] () => shift(Op::LShr),
    [I32Rotl I64Rotl] () => rotate(Op::Fshl),
    [I32Rotr I64Rotr] () => rotate(Op::Fshr),

    [F32Abs F64Abs] () => unary(Op::FAbs),
    [F32Neg F64Neg] () => unary(Op::FNeg),
    [F32Sqrt F64Sqrt] () => unary(Op::Sqrt),
    [F32Ceil F64Ceil] () => round(Math::Ceil),
    [F32Floor F64Floor] () => round(Math::Floor),
    [F32Trunc F64Trunc] () => round(Math::Trunc),
    [F32Nearest F64Nearest] () => round(Math::Rint),
    [F32Add F64Add] () => binary(Op::FAdd),
    [F32Sub F64Sub] () => binary(Op::FSub),
    [F32Mul F64Mul] () => binary(Op::FMul),
    [F32Div F64Div] () => binary(Op::FDiv),
    [F32Copysign F64Copysign] () => binary(Op::CopySign),
    [F32Min F64Min] () => extreme(Math::Minimum),
    [F32Max F64Max] () => extreme(Math::Maximum),

    [I32WrapI64] () => wrap(),
    [I64ExtendI32S] () => convert(Op::SExt, Type::I64),
    [I64ExtendI32U] () => convert(Op::ZExt, Type::I64),
    [I32Extend8S I64Extend8S] () => extend_sign(Type::I8),
    [I32Extend16S I64Extend16S] () => extend_sign(Type::I16),
    [I64Extend32S] () => extend_sign(Type::I32),
    [I32TruncF32S I32TruncF64S] () => convert_or_trap(Op::FpToSi, Type::I32),
    [I32TruncF32U I32TruncF64U] () => convert_or_trap(Op::FpToUi, Type::I32),
    [I64TruncF32S I64TruncF64S] () => convert_or_trap(Op::FpToSi, Type::I64),
    [I64TruncF32U I64TruncF64U] () => convert_or_trap(Op::FpToUi, Type::I64),
    [I32TruncSatF32S I32TruncSatF64S] () => convert(Op::FpToSiSat, Type::I32),
    [I32TruncSatF32U I32TruncSatF64U] () => convert(Op::FpToUiSat, Type::I32),
    [I64TruncSatF32S I64TruncSatF64S] () => convert(Op::FpToSiSat, Type::I64),
    [I64TruncSatF32U I64TruncSatF64U] () => convert(Op::FpToUiSat, Type::I64),
    [F32ConvertI32S F32ConvertI64S] () => convert(Op::SiToFp, Type::F32),
    [F32ConvertI32U F32ConvertI64U] () => convert(Op::UiToFp, Type::F32),
    [F64ConvertI32S F64ConvertI64S] () => convert(Op::SiToFp, Type::F64),
    [F64ConvertI32U F64ConvertI64U] () => convert(Op::UiToFp, Type::F64),
    [F32DemoteF64] () => convert(Op::FpTrunc, Type::F32),
    [F64PromoteF32] () => convert(Op::FpExt, Type::F64),
    [I32ReinterpretF32] () => convert(Op::Bitcast, Type::I32),
    [I64ReinterpretF64] () => convert(Op::Bitcast, Type::I64),
    [F32ReinterpretI32] () => convert(Op::Bitcast, Type::F32),
    [F64ReinterpretI64] () => convert(Op::Bitcast, Type::F64),
}

/// Defines the method for each of `wasmparser`'s instructions. Those of other proposals do not reach the validator, whose
/// code for them is thus left out.
macro_rules! visit {
    ($(@$proposal:ident $op:ident $({ $($immediate:ident: $ty:ty),* })? => $visit:ident $arity:tt)*) => {$(
        #[inline]
        #[allow(unused_variables, clippy::clone_on_copy, reason = "it serves all instructions")]
        fn $visit(&mut self $($(, $immediate: $ty)*)?) -> Result<()> {
            visit!($proposal self $visit $op $($($immediate)*)?)
        }
    )*};
    (mvp $($rest:tt)*) => { visit!(supported $($rest)*) };
    (sign_extension $($rest:tt)*) => { visit!(supported $($rest)*) };
    (saturating_float_to_int $($rest:tt)*) => { visit!(supported $($rest)*) };
    (bulk_memory $($rest:tt)*) => { visit!(supported $($rest)*) };
    (reference_types $($rest:tt)*) => { visit!(supported $($rest)*) };
    (tail_call $($rest:tt)*) => { visit!(supported $($rest)*) };
    (exceptions $($rest:tt)*) => { visit!(supported $($rest)*) };
    (supported $self:ident $visit:ident Nop) => { Ok(()) };
    (supported $self:ident $visit:ident $op:ident $($immediate:ident)*) => {{
        $self.validator.visitor($self.offset).$visit($($immediate.clone()),*).map_err(invalid)?;
        translate!($self.body, $op $($immediate)*);
        Ok(())
    }};
    (simd $self:ident $visit:ident $op:ident $($immediate:ident)*) => {{
        $self.validator.simd_visitor($self.offset).$visit($($immediate),*).map_err(invalid)?;
        if $self.body.is_reachable {
            $self.body.vector_instruction(wasmparser::Operator::$op { $($immediate),* });
        }
        Ok(())
    }};
    ($proposal:ident $($rest:tt)*) => { Err(refusal(stringify!($proposal))) };
}

impl<'a> VisitOperator<'a> for Visitor<'_, 'a> {
    type Output = Result<()>;

    fn simd_visitor(&mut self) -> Option<&mut dyn VisitSimdOperator<'a, Output = Self::Output>> {
        Some(self)
    }

    wasmparser::for_each_visit_operator!(visit);
}

impl<'a> VisitSimdOperator<'a> for Visitor<'_, 'a> {
    wasmparser::for_each_visit_simd_operator!(visit);
}
