//! Which instructions are legal: the core of every target, and what the target at hand has answered.

use rustc_hash::FxHashMap;

use super::vector::{BASE_BITS, is_canonical_shuffle, uniform_constant};
use crate::ir::{Flags, FloatCond, Function, Inst, Module, Op, Passing, PassingFlags, Type, Value};
use crate::machine::{Form, Legality, Machine, Order, Query};

/// The types that the quick table knows. A type's place here is its *class*; all others share the last class.
const COMMON: [Type; 8] =
    [Type::VOID, Type::I1, Type::I8, Type::I16, Type::I32, Type::I64, Type::F32, Type::F64];
const CLASSES: usize = 16;

/// The class of each small [`Type::key`].
static CLASS_BY_KEY: [u8; 1024] = {
    let mut classes = [CLASSES as u8 - 1; 1024];
    let mut class = 0;
    while class < COMMON.len() {
        classes[COMMON[class].key() as usize] = class as u8;
        class += 1;
    }
    classes
};

#[inline]
fn class(ty: Type) -> usize {
    usize::from(CLASS_BY_KEY[(ty.key() as usize).min(CLASS_BY_KEY.len() - 1)]) % CLASSES
}

/// What an operation and the class of its result say: that it is legal if the type of one operand is in a set
/// of classes. Otherwise it is examined.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Verdict {
    classes: u16,
    operand: u8,
    /// 0 if any class will do, and then there may be no such operand.
    operand_mask: u32,
}

impl Verdict {
    const LEGAL: Self = Self { classes: u16::MAX, operand: 0, operand_mask: 0 };
    const EXAMINE: Self = Self { classes: 0, ..Self::LEGAL };

    fn by_operand(operand: u8, is_legal: impl FnMut(Type) -> bool) -> Self {
        Self { classes: classes_where(is_legal), operand, operand_mask: u32::MAX }
    }
}

struct Verdicts(Box<[[Verdict; CLASSES]; Op::ALL.len()]>);

impl Default for Verdicts {
    fn default() -> Self {
        Self(Box::new([[Verdict::EXAMINE; CLASSES]; Op::ALL.len()]))
    }
}

impl Verdicts {
    #[inline(always)]
    fn allow(&self, insts: &[Inst], inst: &Inst) -> bool {
        let Verdict { classes, operand, operand_mask } = self.0[inst.op as usize][class(inst.ty)];
        let operand = inst.args[usize::from(operand) % 2].0 & operand_mask;
        u32::from(classes) >> class(insts[operand as usize].ty) & 1 != 0
    }
}

#[derive(Default)]
pub struct Rules {
    machine: Option<Machine>,
    verdicts: Verdicts,
    /// The classes of register types.
    registers: u16,
    /// The register types that have no class.
    held: Vec<Type>,
    /// The size of the largest vector among them, or else [`BASE_BITS`].
    pub widest: u32,
    /// The vectors among them that do not cross calls in a register.
    unpassed: Vec<Type>,
    /// A held x86_fp80 is returned in memory.
    stores_x87_results: bool,
    answers: FxHashMap<Query, bool>,
}

impl Rules {
    pub fn prepare(&mut self, target: &dyn Legality) {
        let machine = target.machine();
        if self.machine == Some(machine) {
            return;
        }
        self.machine = Some(machine);
        self.answers.clear();
        self.registers = classes_where(|ty| match ty {
            Type::I64 => machine.word_bits == 64,
            Type::F32 | Type::F64 => target.holds_basic_floats(),
            _ => true,
        });
        let lanes = [Type::I8, Type::I16, Type::I32, Type::I64, Type::F16, Type::BF16, Type::F32, Type::F64];
        let sizes = [BASE_BITS, BASE_BITS / 2, 2 * BASE_BITS, 4 * BASE_BITS].into_iter();
        let vectors = sizes.flat_map(|bits| lanes.map(|lane| lane.with_lanes(bits / lane.bits())));
        self.held.clear();
        self.held.extend(
            vectors.chain([Type::F16, Type::BF16, Type::F80, Type::F128]).filter(|&ty| target.holds(ty)),
        );
        self.widest = self.held.iter().map(|ty| ty.total_bits()).fold(BASE_BITS, u32::max);
        self.unpassed.clear();
        self.unpassed.extend(self.held.iter().filter(|&&ty| ty.is_vector() && !target.passes_vector(ty)));
        self.stores_x87_results = self.holds(Type::F80)
            && !target.returns_in_registers(Type::F80, &[Type::F80], target.conventions().c);
        for &op in Op::ALL {
            for ty in COMMON {
                let verdict = if self.holds(ty) { self.verdict(op, ty, target) } else { Verdict::EXAMINE };
                self.verdicts.0[op as usize][class(ty)] = verdict;
            }
        }
    }

    fn verdict(&self, op: Op, ty: Type, target: &dyn Legality) -> Verdict {
        let any_alignment = |ty: Type| {
            ty.bytes() <= 1 || target.supports(Query { op, ty, from: ty, aux: 0, form: Form::NONE })
        };
        let in_core = |ty, from| self.is_core(Query { op, ty, from, aux: 0, form: Form::NONE });
        match op {
            Op::Load if any_alignment(ty) => Verdict::LEGAL,
            Op::Store if ty == Type::VOID => {
                Verdict::by_operand(1, |stored| self.holds(stored) && any_alignment(stored))
            }
            Op::ICmp => Verdict::by_operand(0, |from| self.holds(from) && in_core(from, from)),
            Op::Trunc
            | Op::ZExt
            | Op::SExt
            | Op::Bitcast
            | Op::FpExt
            | Op::FpTrunc
            | Op::SiToFp
            | Op::FpToSi => Verdict::by_operand(0, |from| self.holds(from) && in_core(ty, from)),
            Op::Add
            | Op::Sub
            | Op::Mul
            | Op::And
            | Op::Or
            | Op::Xor
            | Op::Shl
            | Op::LShr
            | Op::AShr
            | Op::FAdd
            | Op::FSub
            | Op::FMul
            | Op::FDiv
            | Op::Select
            | Op::Freeze
            | Op::Phi
            | Op::Offset
            | Op::Index
            | Op::Jump
            | Op::Branch
            | Op::Invoke
            | Op::Unreachable
                if in_core(ty, ty) =>
            {
                Verdict::LEGAL
            }
            _ => Verdict::EXAMINE,
        }
    }

    pub fn machine(&self) -> &Machine {
        self.machine.as_ref().expect("the rules were prepared")
    }

    /// Whether `ty` is a register type, or has no run-time value.
    #[inline]
    pub fn holds(&self, ty: Type) -> bool {
        self.registers >> class(ty) & 1 != 0
            || !ty.is_int() && !ty.is_aggregate() && (ty == Type::OPAQUE || self.held.contains(&ty))
    }

    /// Whether `ty` is held, and crosses calls in one piece.
    #[inline]
    pub fn passes(&self, ty: Type) -> bool {
        self.holds(ty) && !self.unpassed.contains(&ty)
    }

    /// The same for a result, which then is in a register.
    #[inline]
    pub fn returns(&self, ty: Type) -> bool {
        self.passes(ty) && !(ty == Type::F80 && self.stores_x87_results)
    }

    pub fn has_vectors(&self) -> bool {
        self.held.first().is_some_and(|ty| ty.is_vector())
    }

    /// Whether the target selects an operation, be it optional or not, on any types.
    pub fn supports(&mut self, query: Query, target: &dyn Legality) -> bool {
        self.holds(query.ty)
            && self.holds(query.from)
            && (self.is_core(query)
                || is_optional(query) && *self.answers.entry(query).or_insert_with(|| target.supports(query)))
    }

    /// Whether every target selects this operation on register types.
    fn is_core(&self, query: Query) -> bool {
        let Query { op, ty, from, .. } = query;
        let is_number = ty.is_int() && ty != Type::I1;
        let is_basic_float = |ty| ty == Type::F32 || ty == Type::F64;
        let is_full_int = |ty: Type| ty.is_int() && ty.bits() >= 32;
        match op {
            Op::Select | Op::Freeze => !ty.is_vector(),
            Op::And | Op::Or | Op::Xor | Op::Trunc | Op::ZExt | Op::SExt => ty.is_int(),
            Op::Add | Op::Sub | Op::Mul | Op::Shl | Op::LShr | Op::AShr | Op::ICmp => is_number,
            Op::AtomicLoad | Op::AtomicStore => is_number,
            Op::CmpXchg => is_full_int(ty),
            Op::SiToFp => is_basic_float(ty) && is_full_int(from),
            Op::FpToSi => is_full_int(ty) && is_basic_float(from),
            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FpExt | Op::FpTrunc => {
                is_basic_float(ty) && is_basic_float(from)
            }
            Op::FCmp => {
                use FloatCond::{Oeq, Ole, Olt, Uno};
                is_basic_float(ty) && matches!(query.float_cond(), Oeq | Olt | Ole | Uno)
            }
            Op::Bitcast => {
                ty == from
                    || ty.is_vector() && from.is_vector()
                    || ty.is_int() && !from.is_vector()
                    || from.is_int() && !ty.is_vector()
            }
            Op::Load | Op::Store => {
                ty.is_vector() || ty.bits() > 64 || 1 << query.aux >= u64::from(ty.bytes())
            }
            Op::Phi
            | Op::LowHalf
            | Op::HighHalf
            | Op::Concat
            | Op::Offset
            | Op::Index
            | Op::Intrinsic
            | Op::LandingPad
            | Op::TypeId
            | Op::Fence
            | Op::Prefetch
            | Op::Alloca
            | Op::StackSave
            | Op::StackRestore
            | Op::ThreadLocal
            | Op::ThreadPointer
            | Op::ReadThreadPointer
            | Op::ReturnAddress
            | Op::FrameAddress
            | Op::VaStart
            | Op::Trap
            | Op::DebugTrap => true,
            _ => op.is_terminator() && op != Op::Resume,
        }
    }

    #[inline]
    pub fn allows(&mut self, f: &Function, inst: &Inst, module: &Module, target: &dyn Legality) -> bool {
        self.verdicts.allow(&f.insts, inst) || self.examine(f, inst, module, target)
    }

    /// Lists all in the schedule that their verdicts do not allow, without a branch on any.
    #[inline(never)]
    pub fn list_candidates(&self, f: &Function, candidates: &mut Vec<Value>) {
        candidates.clone_from(&f.schedule);
        let (insts, values) = (&f.insts[..], &mut candidates[..]);
        let mut count = 0;
        for &value in &f.schedule {
            values[count] = value;
            count += usize::from(!self.verdicts.allow(insts, &insts[value.index()]));
        }
        candidates.truncate(count);
    }

    /// How many of `values`, from the first on, are legal.
    #[inline(always)]
    pub fn count_legal(
        &mut self,
        f: &Function,
        values: &[Value],
        module: &Module,
        target: &dyn Legality,
    ) -> usize {
        let insts = &f.insts[..];
        let is_illegal = |value: &Value| {
            let inst = &insts[value.index()];
            !(self.verdicts.allow(insts, inst)
                || self.is_plain_call(f, inst)
                || self.examine(f, inst, module, target))
        };
        values.iter().position(is_illegal).unwrap_or(values.len())
    }

    /// Whether `inst` is a call of common register types without an i1.
    #[inline(always)]
    pub fn is_plain_call(&self, f: &Function, inst: &Inst) -> bool {
        let classes =
            || f.list(inst).iter().fold(1 << class(inst.ty), |set, &value| set | 1 << class(f.ty(value)));
        inst.op == Op::Call && classes() & (!self.registers | 1 << class(Type::I1)) == 0
    }

    #[inline(never)]
    pub fn examine(&mut self, f: &Function, inst: &Inst, module: &Module, target: &dyn Legality) -> bool {
        let operands = f.operands(inst);
        let is_held = |&operand: &Value| self.holds(f.ty(operand)) && f[operand].op != Op::Composite;
        if !self.holds(inst.ty) || !operands.iter().all(is_held) {
            return false;
        }
        let is_unpassed = |ty| self.unpassed.contains(&ty);
        match inst.op {
            Op::Call | Op::Return
                if is_unpassed(inst.ty) || operands.iter().any(|&part| is_unpassed(f.ty(part))) =>
            {
                false
            }
            Op::Call if !self.returns(inst.ty) => false,
            Op::Return if self.stores_x87_results && operands.iter().any(|&part| f.ty(part) == Type::F80) => {
                false
            }
            Op::Call => {
                let site = &f.calls[inst.site()];
                let mut arguments = operands[1..].iter().zip(&f.passings[site.passings as usize..]);
                travels_as_is(inst.ty, site.result, true)
                    && arguments.all(|(&argument, &passing)| travels_as_is(f.ty(argument), passing, false))
            }
            Op::Return => {
                let passing = module.functions[f.index].result_passing;
                operands.iter().all(|&result| travels_as_is(f.ty(result), passing, false))
            }
            Op::Load | Op::Store => self.supports(query(f, inst), target),
            Op::VaArg if has_pointer_va_list(f, module, target) => false,
            Op::ExtractLane | Op::InsertLane if f.ty(inst.vector()).total_bits() > BASE_BITS => false,
            // The rules for vectors look for a better way to fill the whole register.
            Op::InsertLane if !target.inserts_cheaply(inst.ty) => false,
            Op::ExtractLane | Op::InsertLane => {
                let lane = &f[f.resolve(operands[operands.len() - 1])];
                lane.op == Op::Const
                    && lane.ty == Type::I32
                    && lane.bits() < u64::from(f.ty(inst.vector()).lanes())
            }
            // The rules for vectors look for a cheaper product first.
            Op::Mul if inst.ty.is_vector() => false,
            Op::Shuffle => is_canonical_shuffle(f, inst) && target.shuffles(inst.ty, f.mask(inst)),
            Op::Shl | Op::LShr | Op::AShr
                if inst.ty.is_vector() && uniform_constant(f, inst.rhs()).is_some() =>
            {
                let op = super::vector::shift_of_all(inst.op);
                let all = Query { op, form: Form::CONSTANT, ..query(f, inst) };
                !self.supports(all, target) && self.supports(query(f, inst), target)
            }
            Op::MemCopy | Op::MemMove | Op::MemSet => {
                f.ty(inst.inputs()[2]) == f.ty(inst.inputs()[0]) && self.supports(query(f, inst), target)
            }
            Op::AtomicLoad | Op::AtomicStore | Op::AtomicRmw | Op::CmpXchg => {
                let query = query(f, inst);
                inst.align() >= u64::from(query.ty.bytes()) && self.supports(query, target)
            }
            _ => self.supports(query(f, inst), target),
        }
    }
}

fn classes_where(mut test: impl FnMut(Type) -> bool) -> u16 {
    COMMON.into_iter().filter(|&ty| test(ty)).fold(0, |classes, ty| classes | 1 << class(ty))
}

/// Whether a target has a say. It has none on what the contract rules out, however broadly it answers.
fn is_optional(query: Query) -> bool {
    match query.op {
        Op::ReduceOrdered
        | Op::Constrained
        | Op::Environment
        | Op::VaCopy
        | Op::Resume
        | Op::Freeze
        | Op::Bitcast => false,
        Op::AtomicLoad | Op::AtomicStore | Op::AtomicRmw | Op::CmpXchg if !query.ty.is_int() => false,
        Op::FCmp => !matches!(query.float_cond(), FloatCond::False | FloatCond::True),
        Op::Select => true,
        _ => query.ty != Type::I1 && query.from != Type::I1,
    }
}

/// Whether the function's convention makes a `va_list` a pointer, whatever it is on the machine.
pub fn has_pointer_va_list(f: &Function, module: &Module, target: &dyn Legality) -> bool {
    target.conventions().of_function(&module.functions[f.index]).order != Order::ByBank
}

/// Whether a value of a register type needs no conversion to cross a call.
#[inline]
pub fn travels_as_is(ty: Type, passing: Passing, incoming: bool) -> bool {
    ty != Type::I1
        || if incoming {
            passing.flags.has(PassingFlags::ZERO_EXTEND)
        } else {
            !passing.flags.has(PassingFlags::SIGN_EXTEND)
        }
}

/// What to ask a target about `inst`.
pub fn query(f: &Function, inst: &Inst) -> Query {
    let first = f.operands(inst).first().map_or(inst.ty, |&operand| f.ty(operand));
    let (ty, from) = match inst.op {
        Op::Store | Op::StoreLow | Op::MaskedStore | Op::AtomicStore | Op::AtomicRmw | Op::CmpXchg => {
            (f.ty(inst.inputs()[1]), f.ty(inst.inputs()[1]))
        }
        Op::Load | Op::LoadLow | Op::MaskedLoad | Op::LoadInterleaved | Op::AtomicLoad | Op::VaArg => {
            (inst.ty, inst.ty)
        }
        Op::Scatter => (f.ty(f.list(inst)[2]), first),
        Op::ICmp | Op::FCmp | Op::IsFpClass | Op::StoreInterleaved => (first, first),
        _ => (inst.ty, first),
    };
    let aux = match inst.op {
        Op::ICmp | Op::FCmp | Op::Math | Op::Reduce | Op::Load | Op::Store => inst.aux,
        Op::AtomicRmw => inst.combine() as u8,
        Op::LoadLow | Op::StoreLow => inst.low_bytes() as u8,
        _ => 0,
    };
    let is_constant = |count| f[f.resolve(count)].op == Op::Const;
    let form = match inst.op {
        Op::Fshl | Op::Fshr => {
            Form::ROTATE.when(f.resolve(inst.high()) == f.resolve(inst.low()))
                | Form::CONSTANT.when(!ty.is_vector() && is_constant(inst.count()))
        }
        Op::ShlAll | Op::LShrAll | Op::AShrAll => Form::CONSTANT.when(is_constant(inst.rhs())),
        Op::AtomicRmw => Form::UNUSED.when(inst.uses == 0),
        Op::Ctlz | Op::Cttz => Form::NON_ZERO.when(inst.flags.has(Flags::NON_ZERO)),
        _ => Form::FAST.when(ty.is_vector() && inst.flags.has(Flags::FAST)),
    };
    Query { op: inst.op, ty, from, aux, form }
}
