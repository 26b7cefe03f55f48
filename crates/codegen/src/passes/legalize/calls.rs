//! Parameters, arguments and results, flattened into the parts that LLVM would pass.

use super::memory::Place;
use super::rules::travels_as_is;
use super::vector::BASE_BITS;
use super::{Repr, Rewriter};
use crate::ir::{CallFlags, CallSite, Inst, Kind, Op, Passing, PassingFlags, Shape, Type, Value};
use crate::machine::{Convention, Form, HelperConvention, Query, VectorPassing};
use crate::support::{Result, Span};

/// One step from a type toward the registers in which it crosses a call.
#[derive(Clone, Copy)]
enum Route {
    Direct,
    /// Each member, limb or chunk by itself.
    Parts,
    /// Each lane as this scalar, or vector of one lane.
    Lanes(Type),
    /// As this type with wider integers.
    Extend(Type),
    /// As this type with the same bits.
    Bitcast(Type),
    /// As this vector with more lanes.
    Pad(Type),
    HalfInFloat,
    /// The one lane of a vector of halves, by its value as an f32.
    LaneAsFloat,
}

/// How a whole argument or result crosses, and which way.
#[derive(Clone, Copy)]
struct Crossing {
    passing: Passing,
    incoming: bool,
}

impl Crossing {
    const fn inward(passing: Passing) -> Self {
        Self { passing, incoming: true }
    }

    const fn outward(passing: Passing) -> Self {
        Self { passing, incoming: false }
    }
}

/// The scalars and vectors that an argument consists of.
#[derive(Default)]
struct Leaves {
    count: u32,
    /// Whether they are vectors, and their bits, if all are floats or vectors that agree in that.
    shape: Option<(bool, u32)>,
}

impl Leaves {
    fn add(&mut self, ty: Type) {
        let shape = (!ty.is_int()).then(|| (ty.is_vector(), ty.total_bits()));
        self.shape = shape.filter(|_| self.count == 0 || self.shape == shape);
        self.count += 1;
    }

    fn are_homogeneous(&self) -> bool {
        self.count <= 4 && matches!(self.shape, Some((false, 32 | 64) | (true, 64 | 128)))
    }
}

const STRUCT_RETURN: Passing =
    Passing { flags: PassingFlags::STRUCT_RETURN, align_log2: 0, stack_align: 0, size: 0 };

/// No target returns a value in more registers than this.
const MAX_RESULT_REGISTERS: u64 = 32;

impl Rewriter<'_> {
    fn route(&self, ty: Type, crossing: Crossing) -> Route {
        match self.repr(ty) {
            Repr::Register if !self.rules.passes(ty) => self.vector_route(ty),
            Repr::Register if travels_as_is(ty, crossing.passing, crossing.incoming) => Route::Direct,
            Repr::Register => Route::Extend(Type::I8),
            Repr::Aggregate | Repr::Limbs(_) => Route::Parts,
            Repr::Widened(container) => Route::Extend(container),
            Repr::Soft if ty.bits() == 16 && self.rules.machine().passes_half_in_f32 => Route::HalfInFloat,
            Repr::Soft => Route::Bitcast(ty.as_int()),
            Repr::Lanes | Repr::Chunks(_) | Repr::Mask => self.vector_route(ty),
        }
    }

    fn vector_route(&self, ty: Type) -> Route {
        let (lanes, style) = (ty.lanes(), self.rules.machine().vector_passing);
        let is_regular = ty.bits().is_power_of_two() && ty.bits() >= 8;
        if style == VectorPassing::Words {
            let packs = is_regular && lanes.is_power_of_two() && ty.total_bits() < Type::MAX_BITS;
            return if packs {
                Route::Bitcast(Type::int(ty.total_bits()))
            } else {
                Route::Lanes(ty.scalar())
            };
        }
        if ty == Type::F16.with_lanes(1) && self.rules.machine().passes_half_in_f32 {
            return Route::LaneAsFloat;
        }
        if ty.bits() == 1 && self.target.has_predicates() && !(lanes.is_power_of_two() && lanes < 64) {
            let bytes = Type::I8.with_lanes(BASE_BITS / 8);
            let spreads = Query { op: Op::SpreadBits, ty: bytes, from: Type::I32, aux: 0, form: Form::NONE };
            let has_register = lanes == 64 && self.target.supports(spreads);
            return if has_register {
                Route::Extend(bytes.with_lanes(lanes))
            } else {
                Route::Lanes(Type::I1)
            };
        }
        let held = |ty: &Type| self.rules.passes(*ty);
        let promoted = |lanes| {
            [8, 16, 32, 64]
                .into_iter()
                .filter(|&bits| bits > ty.bits())
                .map(|bits| Type::int(bits).with_lanes(lanes))
                .find(held)
        };
        let promotes =
            ty.kind() == Kind::Int && lanes > 1 && (style == VectorPassing::Promote || !is_regular);
        if promotes && let Some(promoted) = promoted(lanes) {
            return Route::Extend(promoted);
        }
        let pads = match style {
            _ if ty.kind() == Kind::Int && lanes > 1 && (promotes || !lanes.is_power_of_two()) => {
                held(&ty.with_lanes(lanes.next_power_of_two()))
            }
            VectorPassing::Promote => self.target.pads_single_lanes() || lanes > 1,
            _ => lanes > 1,
        };
        let sizes = [BASE_BITS / 2, BASE_BITS, 2 * BASE_BITS, 4 * BASE_BITS]
            .into_iter()
            .filter(|&bits| bits > ty.total_bits());
        match sizes.map(|bits| ty.with_lanes(bits / ty.bits())).find(held) {
            Some(padded) if pads && is_regular => Route::Pad(padded),
            _ if lanes.is_power_of_two() && ty.total_bits() > self.rules.widest && self.is_native(ty) => {
                Route::Parts
            }
            _ => Route::Lanes(Some(ty.with_lanes(1)).filter(held).unwrap_or(ty.scalar())),
        }
    }

    /// Appends the types of the parts of a `ty` to `part_types`.
    fn flatten_type(&mut self, ty: Type, crossing: Crossing) {
        self.visited_members += 1;
        match self.route(ty, crossing) {
            Route::Direct => self.buffers.part_types.push(ty),
            Route::Parts => (0..self.part_count(ty))
                .for_each(|index| self.flatten_type(self.part_type(ty, index), crossing)),
            Route::Lanes(each) => (0..ty.lanes()).for_each(|_| self.flatten_type(each, crossing)),
            Route::Extend(next) | Route::Bitcast(next) | Route::Pad(next) => {
                self.flatten_type(next, crossing)
            }
            Route::HalfInFloat | Route::LaneAsFloat => self.buffers.part_types.push(Type::F32),
        }
    }

    /// Appends the parts of `value` to `part_values`.
    fn flatten(&mut self, value: Value, crossing: Crossing) {
        let (ty, flags) = (self.ty(value), crossing.passing.flags);
        let next = match self.route(ty, crossing) {
            Route::Direct => return self.buffers.part_values.push(value),
            Route::Parts => {
                return (0..self.part_count(ty)).for_each(|index| {
                    let part = self.part(value, index);
                    self.flatten(part, crossing);
                });
            }
            Route::Lanes(each) => {
                return (0..ty.lanes()).for_each(|index| {
                    let lane = self.lane(value, index);
                    let lane = self.splat(each, lane);
                    self.flatten(lane, crossing);
                });
            }
            Route::Extend(wide) if flags.has(PassingFlags::SIGN_EXTEND) || ty.is_vector() => {
                self.cast(Op::SExt, wide, value)
            }
            Route::Extend(wide) if flags.has(PassingFlags::ZERO_EXTEND) => self.cast(Op::ZExt, wide, value),
            Route::Extend(wide) => self.resize_loosely(wide, value),
            Route::Bitcast(next) => self.bitcast(next, value),
            Route::Pad(padded) => self.subvector(value, 0, padded.lanes()),
            Route::LaneAsFloat => {
                let lane = self.lane(value, 0);
                self.cast(Op::FpExt, Type::F32, lane)
            }
            Route::HalfInFloat => {
                let bits = self.as_int(value);
                let wide = self.resize_loosely(Type::I32, bits);
                self.bitcast(Type::F32, wide)
            }
        };
        self.flatten(next, crossing);
    }

    /// Puts a `ty` together from parts that are numbered in a row from `next` on.
    fn assemble(&mut self, ty: Type, crossing: Crossing, next: &mut Value) -> Value {
        match self.route(ty, crossing) {
            Route::Direct => std::mem::replace(next, Value(next.0 + 1)),
            Route::Parts => {
                self.map_parts(ty, |this, index| this.assemble(this.part_type(ty, index), crossing, next))
            }
            Route::Lanes(each) => self.map_lanes(ty, |this, _| {
                let lane = this.assemble(each, crossing, next);
                this.bitcast(ty.scalar(), lane)
            }),
            Route::Extend(wide) => {
                let wide = self.assemble(wide, crossing, next);
                self.cast(Op::Trunc, ty, wide)
            }
            Route::Bitcast(other) => {
                let other = self.assemble(other, crossing, next);
                self.bitcast(ty, other)
            }
            Route::Pad(padded) => {
                let padded = self.assemble(padded, crossing, next);
                self.subvector(padded, 0, ty.lanes())
            }
            Route::LaneAsFloat => self.map_lanes(ty, |this, _| {
                let float = this.assemble(Type::F32, crossing, next);
                this.cast(Op::FpTrunc, Type::F16, float)
            }),
            Route::HalfInFloat => {
                let float = self.assemble(Type::F32, crossing, next);
                let wide = self.as_int(float);
                let bits = self.cast(Op::Trunc, Type::I16, wide);
                self.bitcast(ty, bits)
            }
        }
    }

    /// Appends the parts of a whole argument to `part_types`, and their `Passing`s to the function's.
    fn describe(&mut self, ty: Type, crossing: Crossing) {
        if self.rules.passes(ty) {
            self.flatten_type(ty, crossing);
            return self.f.passings.push(crossing.passing);
        }
        let start = self.f.passings.len();
        let element = match ty.is_aggregate().then(|| &self.module.types.aggregate(ty).shape) {
            Some(&Shape::Array { element, .. }) => Some(element),
            _ => None,
        };
        let whole =
            PassingFlags::MEMBER.when(ty.is_aggregate()) | PassingFlags::ARRAY.when(element.is_some());
        let mut leaves = Leaves::default();
        self.describe_leaves(ty, crossing, whole, &mut leaves);
        let first_flags = PassingFlags::FIRST
            | PassingFlags::HOMOGENEOUS.when(leaves.are_homogeneous())
            | PassingFlags::INTEGER_ARRAY.when(element.is_some_and(Type::is_int));
        let parts = &mut self.f.passings[start..];
        let count = parts.len() as u32;
        parts.iter_mut().for_each(|part| part.size = count);
        if ty.is_aggregate() || count > 1 {
            parts.iter_mut().take(1).for_each(|first| first.flags |= first_flags);
        }
    }

    fn describe_leaves(&mut self, ty: Type, crossing: Crossing, whole: PassingFlags, leaves: &mut Leaves) {
        if ty.is_aggregate() {
            return (0..self.part_count(ty))
                .for_each(|index| self.describe_leaves(self.part_type(ty, index), crossing, whole, leaves));
        }
        leaves.add(ty);
        let before = self.buffers.part_types.len();
        self.flatten_type(ty, crossing);
        let count = self.buffers.part_types.len() - before;
        let align_log2 = self.module.types.align(ty).ilog2() as u8;
        // LLVM keeps the halves of an i128 together, but not those of an fp128.
        let is_loose = ty.is_vector() || (ty == Type::F128 && self.word == Type::I64);
        let uneven = PassingFlags::UNEVEN.when(is_loose || !ty.bits().is_multiple_of(self.word.bits()));
        self.f.passings.extend((0..count).map(|index| {
            let split =
                (PassingFlags::SPLIT | uneven | PassingFlags::LOWEST.when(index == 0)).when(count > 1);
            Passing { flags: crossing.passing.flags | whole | split, align_log2, ..crossing.passing }
        }));
    }

    fn returns_in_memory(&mut self, ty: Type, convention: &Convention) -> bool {
        if self.rules.returns(ty) {
            return false;
        }
        if self.module.types.extent(ty).registers > MAX_RESULT_REGISTERS {
            return true;
        }
        self.buffers.part_types.clear();
        self.flatten_type(ty, Crossing::inward(Passing::default()));
        let parts = &self.buffers.part_types;
        !parts.is_empty() && !self.target.returns_in_registers(ty, parts, convention)
    }

    fn result_type(&self) -> Type {
        self.module.functions[self.f.index].result.without_pointers()
    }

    pub(super) fn is_signature_legal(&self) -> bool {
        let is_legal = |&(param, passing): &(Value, Passing)| {
            self.rules.passes(self.ty(param)) && travels_as_is(self.ty(param), passing, true)
        };
        self.rules.returns(self.result_type()) && self.f.params.iter().all(is_legal)
    }

    /// Flattens the parameters, and puts them together again at the start of the entry block.
    pub(super) fn rewrite_signature(&mut self) -> Result<()> {
        if self.is_signature_legal() {
            return Ok(());
        }
        let convention = self.target.conventions().of_function(&self.module.functions[self.f.index]);
        std::mem::swap(&mut self.f.params, &mut self.buffers.params);
        self.f.params.clear();
        self.check_size(self.result_type())?;
        self.check_budget_for(self.buffers.params.iter().map(|param| param.0))?;
        if self.returns_in_memory(self.result_type(), convention) {
            self.result_address = Some(self.add_param(self.pointer, STRUCT_RETURN));
        }
        for index in 0..self.buffers.params.len() {
            let (param, passing) = self.buffers.params[index];
            self.check_size(self.ty(param))?;
            let value = self.add_param(self.ty(param), passing);
            self.f.replace(param, value);
        }
        Ok(())
    }

    fn add_param(&mut self, ty: Type, passing: Passing) -> Value {
        let (crossing, start) = (Crossing::inward(passing), self.f.passings.len());
        self.buffers.part_types.clear();
        self.describe(ty, crossing);
        let mut next = Value::new(self.f.insts.len());
        for (index, &part) in self.buffers.part_types.iter().enumerate() {
            let param = self.f.add(Inst::nullary(Op::Param, part));
            self.f.params.push((param, self.f.passings[start + index]));
        }
        self.f.passings.truncate(start);
        self.assemble(ty, crossing, &mut next)
    }

    fn result_place(&self, address: Value, ty: Type) -> Place {
        Place::at(address, self.module.types.align(ty).ilog2() as u8)
    }

    /// The parts of `values`, as a list. Conversions never call, so `part_values` is free for this.
    fn flatten_all(&mut self, values: Span, passing: impl Fn(&Self, u32) -> Passing) -> Span {
        self.buffers.part_values.clear();
        for index in 0..values.len() as u32 {
            self.flatten(self.item(values, index), Crossing::outward(passing(self, index)));
        }
        Span::append(&mut self.f.lists, self.buffers.part_values.iter().copied())
    }

    pub(super) fn legalize_return(&mut self, inst: Inst) -> Value {
        let parts = match (self.tail_results.take(), self.result_address) {
            (Some(results), _) => results,
            (None, Some(address)) => {
                let result = self.item(inst.span(), 0);
                self.store(self.result_place(address, self.ty(result)), result);
                Span::default()
            }
            (None, None) => {
                self.flatten_all(inst.span(), |this, _| this.module.functions[this.f.index].result_passing)
            }
        };
        self.push(Inst::listing(Op::Return, Type::VOID, parts))
    }

    /// Schedules `inst` with a result for each of `part_types`.
    fn push_with_parts(&mut self, inst: Inst) -> Value {
        let first =
            self.push(Inst { ty: self.buffers.part_types.first().copied().unwrap_or(Type::VOID), ..inst });
        for index in 1..self.buffers.part_types.len() {
            self.add_extra(first, self.buffers.part_types[index]);
        }
        first
    }

    pub(super) fn legalize_call(&mut self, inst: Inst) -> Value {
        let site = self.f.calls[inst.site()];
        let crossing = Crossing::inward(site.result);
        let is_asm = self.f[self.item(inst.span(), 0)].op == Op::InlineAsm;
        let is_jump = site.flags.has(CallFlags::MUST_TAIL);
        if !is_asm && self.returns_in_memory(inst.ty, self.target.conventions().of_call(&site)) {
            let types = &self.module.types;
            let own = self.result_address.filter(|_| is_jump);
            let address =
                own.unwrap_or_else(|| self.new_slot(types.size(inst.ty), types.align(inst.ty).ilog2() as u8));
            let site = CallSite { flags: site.flags.without(CallFlags::TAIL.when(!is_jump)), ..site };
            self.push_call(inst, site, Some(address), &[]);
            if is_jump {
                self.tail_results = Some(Span::default());
                return self.undef(inst.ty);
            }
            return self.load(inst.ty, self.result_place(address, inst.ty));
        }
        let mut first = self.push_call(inst, site, None, &[inst.ty]);
        // Only the `Return` uses the result of a jump, and nothing may come between them.
        if is_jump && self.rules.passes(inst.ty) {
            return first;
        } else if is_jump {
            let count = self.buffers.part_types.len() as u32;
            self.tail_results = Some(self.collect(count, |_, index| Value(first.0 + index)));
            return self.undef(inst.ty);
        }
        self.assemble(inst.ty, crossing, &mut first)
    }

    /// Schedules the call `inst` with flat arguments, perhaps after a `hidden` one, and flat `results`.
    fn push_call(&mut self, inst: Inst, site: CallSite, hidden: Option<Value>, results: &[Type]) -> Value {
        let operands = inst.span();
        let passing = |this: &Self, index: u32| match index.checked_sub(1) {
            Some(argument) => this.f.passings[(site.passings + argument) as usize],
            None => Passing::default(),
        };
        let mut parts = self.flatten_all(operands, passing);
        let passings = self.f.passings.len() as u32;
        if let Some(address) = hidden {
            self.f.lists.insert(parts.start as usize + 1, address);
            parts.end += 1;
            self.f.passings.push(STRUCT_RETURN);
        }
        for index in 1..operands.len() as u32 {
            self.describe(self.ty(self.item(operands, index)), Crossing::outward(passing(self, index)));
        }
        self.buffers.part_types.clear();
        for &result in results {
            self.describe(result, Crossing::inward(site.result));
        }
        self.f.calls.push(CallSite { passings, ..site });
        self.push_with_parts(
            Inst::with_span(Op::Call, inst.ty, self.f.calls.len() as u32 - 1, parts).flags(inst.flags),
        )
    }

    /// An unflattened call of a function that the module need not declare.
    fn runtime_call(&mut self, name: &'static str, result: Type, arguments: Span, flags: CallFlags) -> Inst {
        let symbol = self.f.helper(name);
        let callee = self.f.add(Inst::global(self.pointer, symbol));
        let count = arguments.len() as u32;
        let operands = self.collect(count + 1, |this, index| {
            index.checked_sub(1).map_or(callee, |index| this.item(arguments, index))
        });
        let passings = Span::append(&mut self.f.passings, (0..count).map(|_| Passing::default())).start;
        self.f.calls.push(CallSite { flags, passings, ..CallSite::default() });
        Inst::with_span(Op::Call, result, self.f.calls.len() as u32 - 1, operands)
    }

    /// Calls the target's version of a function of libgcc, libm, libatomic or libc.
    pub(super) fn call_helper(&mut self, name: &'static str, result: Type, arguments: &[Value]) -> Value {
        let helper = self.target.helper(name);
        let carrier = |ty: Type| match helper.convention {
            HelperConvention::IntegerRegisters if ty != Type::VOID => ty.as_int(),
            HelperConvention::WideAsVectors if ty == Type::I128 => Type::I64.with_lanes(2),
            _ => ty,
        };
        let arguments = self.collect(arguments.len() as u32, |this, index| {
            let argument = arguments[index as usize];
            this.bitcast(carrier(this.ty(argument)), argument)
        });
        let returned = carrier(result);
        let call = self.runtime_call(helper.name, returned, arguments, CallFlags::NO_UNWIND);
        if let HelperConvention::InRegisters(words) = helper.convention {
            self.ask_for_registers(call, words.into());
        }
        if helper.convention == HelperConvention::SecondResult {
            let first = self.push_call(call, self.f.calls[call.site()], None, &[result, result]);
            let mut second = Value(first.0 + self.buffers.part_types.len() as u32 / 2);
            return self.assemble(result, Crossing::inward(Passing::default()), &mut second);
        }
        let value = self.emit(call);
        self.bitcast(result, value)
    }

    /// `SetJump` or `LongJump` on a target for which LLVM defines no buffer. Its five words are too few for the C
    /// library, so the first points to a `jmp_buf` in the frame.
    pub(super) fn jump_by_library(&mut self, inst: Inst) -> Value {
        const JMP_BUF_BYTES: u64 = 512;
        let buffer = self.pointer_place(inst.address());
        if inst.op == Op::LongJump {
            let arguments = [self.load(self.pointer, buffer), self.constant(Type::I32, 1)];
            return self.call_helper("_longjmp", Type::VOID, &arguments);
        }
        let saved = self.new_slot(JMP_BUF_BYTES, 3);
        self.store(buffer, saved);
        let arguments = self.list(&[saved]);
        let call = self.runtime_call("_setjmp", Type::I32, arguments, CallFlags::RETURNS_TWICE);
        self.emit(call)
    }

    /// Marks the integer arguments of `call` as `inreg`, up to the first that the remaining `words` do not hold.
    fn ask_for_registers(&mut self, call: Inst, mut words: u32) {
        let passings = self.f.calls[call.site()].passings;
        for index in 1..call.span().len() as u32 {
            let ty = self.ty(self.item(call.span(), index));
            if (ty.is_int() || self.is_soft(ty)) && ty.bits() <= self.double_word().bits() {
                let Some(left) = words.checked_sub(ty.bits().div_ceil(self.word.bits())) else { return };
                words = left;
                self.f.passings[(passings + index - 1) as usize].flags |= PassingFlags::IN_REGISTER;
            }
        }
    }

    pub(super) fn legalize_intrinsic(&mut self, inst: Inst) -> Value {
        let as_bits = |ty: Type| if ty.is_vector() && ty.bits() == 1 { Type::int(ty.lanes()) } else { ty };
        let ty = as_bits(inst.ty);
        let inst_of_bits =
            self.map_operands(inst, ty, |this, operand| this.bitcast(as_bits(this.ty(operand)), operand));
        // A result is exact, as if extended.
        let crossing = Crossing::inward(Passing { flags: PassingFlags::ZERO_EXTEND, ..Passing::default() });
        let operands = self.flatten_all(inst_of_bits.span(), |_, _| Passing::default());
        self.buffers.part_types.clear();
        self.flatten_type(ty, crossing);
        let mut first =
            self.push_with_parts(Inst::with_span(inst.op, ty, inst.symbol().0, operands).flags(inst.flags));
        let result = self.assemble(ty, crossing, &mut first);
        self.bitcast(inst.ty, result)
    }

    pub(super) fn legalize_landing_pad(&mut self, inst: Inst) -> Value {
        let is_pair = inst.ty.is_aggregate() && self.part_count(inst.ty) == 2;
        if !is_pair || self.part_type(inst.ty, 0) != self.pointer || self.part_type(inst.ty, 1) != Type::I32 {
            return self.refuse(inst);
        }
        let exception = self.push_with_extras(Inst { ty: self.pointer, ..inst }, &[Type::I32]);
        self.composite_of(inst.ty, &[exception, Value(exception.0 + 1)])
    }

    pub(super) fn legalize_resume(&mut self, inst: Inst) -> Value {
        let ty = self.ty(inst.input());
        if self.part_count(ty) == 0 || self.part_type(ty, 0) != self.pointer {
            return self.refuse(inst);
        }
        let personality = self.module.functions[self.f.index].personality;
        let name = self.target.resume(personality.map_or(&[], |symbol| self.module.name(symbol)));
        let exception = self.collect(1, |this, _| this.part(inst.input(), 0));
        let call = self.runtime_call(name, Type::VOID, exception, CallFlags::COLD);
        self.emit(call);
        self.push(Inst::nullary(Op::Unreachable, Type::VOID))
    }
}
