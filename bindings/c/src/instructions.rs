//! The calls that append to a function. Each is the method of `FunctionBuilder` with its name.

use std::ptr::NonNull;
use std::sync::atomic::Ordering;

use subzero_codegen::builder::{
    AtomicOp, Block, Condition, FloatCondition, Function, Symbol, Type, Value, Variable,
};

use crate::boundary::{Array, Choice, required};
use crate::builder::{Builder, Signature, signature_of, unless_zero};

choices! { enums;
    /// How integers or addresses are compared: as signed numbers with S, and as unsigned ones with U.
    Condition = "sz_condition" {
        SZ_EQ Eq, SZ_NE Ne, SZ_SLT Slt, SZ_SLE Sle, SZ_SGT Sgt, SZ_SGE Sge, SZ_ULT Ult, SZ_ULE Ule, SZ_UGT Ugt, SZ_UGE Uge,
    }
    /// How floats are compared. The first six are C's operators.
    FloatCondition = "sz_float_condition" {
        SZ_FEQ Eq, SZ_FNE Ne, SZ_FLT Lt, SZ_FLE Le, SZ_FGT Gt, SZ_FGE Ge, SZ_ORDERED Ordered, SZ_UNORDERED Unordered,
    }
    AtomicOp = "sz_atomic_op" {
        SZ_EXCHANGE Exchange, SZ_ADD Add, SZ_SUB Sub, SZ_AND And, SZ_OR Or, SZ_XOR Xor, SZ_SMIN SMin, SZ_SMAX SMax,
        SZ_UMIN UMin, SZ_UMAX UMax,
    }
    Ordering = "sz_ordering" { SZ_RELAXED Relaxed, SZ_ACQUIRE Acquire, SZ_RELEASE Release, SZ_ACQ_REL AcqRel, SZ_SEQ_CST SeqCst }
}

structs! { structs;
    /// The two results of an instruction.
    struct Pair = "sz_pair" {
        first: Value,
        second: Value,
    }
    struct Case = "sz_case" {
        value: i64,
        block: Block,
    }
}

names!(*mut Value => "sz_value *");
fall_back_to_zero!(Pair);

impl From<(Value, Value)> for Pair {
    fn from((first, second): (Value, Value)) -> Self {
        Self { first, second }
    }
}

/// Methods whose arguments need no change, in groups with one signature.
macro_rules! direct {
    ($part:ident; $($(#[doc = $doc:literal])* $first:ident $(, $name:ident)* ($($parameters:tt)*) $(-> $result:ty)?;)*) => {
        direct!(@split $part [] $([$(#[doc = $doc])*] [$first $($name)*] ($($parameters)*) [$(-> $result)?])*);
    };
    (@split $part:ident [$($done:tt)*]) => { functions!($part; $($done)*); };
    (@split $part:ident [$($done:tt)*] $docs:tt [$($name:ident)*] $parameters:tt $result:tt $($rest:tt)*) => {
        direct!(@group $part [$($done)*] $docs [$($name)*] $parameters $result $($rest)*);
    };
    (@group $part:ident $done:tt $docs:tt [] $parameters:tt $result:tt $($rest:tt)*) => { direct!(@split $part $done $($rest)*); };
    (@group $part:ident [$($done:tt)*] [$($doc:tt)*] [$name:ident $($others:ident)*] ($($parameter:ident: $ty:ty),*) [$($result:tt)*] $($rest:tt)*) => {
        direct!(@group $part [$($done)* $($doc)* fn $name(f: Builder, $($parameter: $ty),*) $($result)* {
            f.with(|f| Ok(f.$name($($parameter),*).into()))?
        }] [] [$($others)*] ($($parameter: $ty),*) [$($result)*] $($rest)*);
    };
}

direct! { basics;
    /// A parameter, counted from 0.
    parameter(index: usize) -> Value;
    type_of(value: Value) -> Type;
    /// Constants. An integer is truncated or sign-extended. A vector has the number in every lane.
    int(type_: Type, value: i64) -> Value;
    float(type_: Type, value: f64) -> Value;
    zero, size_of(type_: Type) -> Value;
    address(symbol: Symbol) -> Value;
    /// A variable may be set any number of times, in any block.
    get(variable: Variable) -> Value;
    set(variable: Variable, value: Value);
    /// A value that needs an input for each edge into the current block.
    phi(type_: Type) -> Value;
    add_phi_input(phi: Value, from: Block, value: Value);
    /// Blocks may be filled in any order. A cold one is rarely reached.
    new_block, new_cold_block, current_block() -> Block;
    switch_to(block: Block);
    /// These end the current block. After sz_trap_if, a new one is current.
    jump(to: Block);
    branch(condition: Value, then: Block, otherwise: Block);
    ret(value: Value);
    ret_void, unreachable, trap();
    trap_with(reason: u8);
    trap_if(condition: Value, reason: u8);
    resume(exception: Value, selector: Value);
    set_personality(personality: Function);
    /// Inlines this function always, or never.
    set_inline(always: bool);
    /// The further arguments of a variadic function. sz_va_forward gives what to pass to vprintf.
    va_start() -> Value;
    va_arg(type_: Type, list: Value) -> Value;
    va_forward(list: Value) -> Value;
}

direct! { integers;
    /// Arithmetic, also on each lane of vectors. As in LLVM, a division by zero or too wide a shift is undefined.
    add, sub, mul, sdiv, udiv, srem, urem, and, or, xor, shl, lshr, ashr, rotate_left, rotate_right, smin, smax, umin,
        umax, sadd_sat, uadd_sat, ssub_sat, usub_sat, smul_high, umul_high(a: Value, b: Value) -> Value;
    not, abs, count_ones, leading_zeros, trailing_zeros, swap_bytes, reverse_bits(a: Value) -> Value;
    /// The wrapped result, and whether it overflowed.
    sadd_overflow, uadd_overflow, ssub_overflow, usub_overflow, smul_overflow, umul_overflow(a: Value, b: Value) -> Pair;
    select(condition: Value, a: Value, b: Value) -> Value;
}

direct! { floats;
    /// sz_fmin and sz_fmax ignore a NaN; sz_fminimum and sz_fmaximum give it.
    fadd, fsub, fmul, fdiv, frem, copysign, fmin, fmax, fminimum, fmaximum(a: Value, b: Value) -> Value;
    fneg, fabs, sqrt, floor, ceil, round_to_zero, round_ties_even(a: Value) -> Value;
    /// a * b + c. sz_fma rounds once, and sz_fmuladd as is faster.
    fma, fmuladd(a: Value, b: Value, c: Value) -> Value;
    /// LLVM's casts.
    trunc, zext, sext, fptrunc, fpext, fptosi, fptoui, fptosi_sat, fptoui_sat, sitofp, uitofp, ptrtoint, inttoptr,
        bitcast(to: Type, value: Value) -> Value;
}

direct! { memory;
    /// Addresses on the stack. A dynamic slot lasts until the function returns, or restores an earlier state.
    stack_slot(size: u32, align: u32) -> Value;
    slot_for(type_: Type) -> Value;
    dynamic_slot(size: Value, align: u32) -> Value;
    save_stack, frame_address, return_address() -> Value;
    restore_stack(state: Value);
    /// Addresses after `base`: some bytes on, of an element of an array, and of a member of a struct.
    offset(base: Value, bytes: i32) -> Value;
    element(type_: Type, base: Value, index: Value) -> Value;
    field(type_: Type, base: Value, index: u32) -> Value;
    load, load_unaligned, load_volatile(type_: Type, address: Value) -> Value;
    store, store_unaligned, store_volatile(address: Value, value: Value);
    /// The two places may overlap.
    copy_bytes(to: Value, from: Value, count: Value);
    fill_bytes(to: Value, byte: Value, count: Value);
    /// The members of a struct or array value.
    member(whole: Value, index: u32) -> Value;
    with_member(whole: Value, index: u32, member: Value) -> Value;
    /// Vectors.
    splat(value: Value, lanes: u8) -> Value;
    extract_lane(vector: Value, lane: Value) -> Value;
    insert_lane(vector: Value, lane: Value, value: Value) -> Value;
    pack_signed, pack_unsigned, mul_add_pairs(a: Value, b: Value) -> Value;
    sign_mask(vector: Value) -> Value;
    load_low(type_: Type, address: Value, bytes: u32) -> Value;
    store_low(address: Value, vector: Value, bytes: u32);
}

functions! { others;
    /// A new variable, which is set to `value` here.
    fn new_variable(f: Builder, value: Value) -> Variable {
        f.with(|f| Ok(f.variable(value)))?
    }
    /// Comparisons give an SZ_I1 for each lane.
    fn icmp(f: Builder, condition: Choice<Condition>, a: Value, b: Value) -> Value {
        f.with(|f| Ok(f.icmp(condition.get()?, a, b)))?
    }
    fn fcmp(f: Builder, condition: Choice<FloatCondition>, a: Value, b: Value) -> Value {
        f.with(|f| Ok(f.fcmp(condition.get()?, a, b)))?
    }
    /// A struct or vector of these values.
    fn structure(f: Builder, members: Array<Value>, count: usize) -> Value {
        f.with(|f| Ok(f.structure(members.get(count)?)))?
    }
    fn vector(f: Builder, lanes: Array<Value>, count: usize) -> Value {
        f.with(|f| Ok(f.vector(lanes.get(count)?)))?
    }
    /// The lanes with these numbers, where those of `b` follow those of `a`.
    fn shuffle(f: Builder, a: Value, b: Value, lanes: Array<u32>, count: usize) -> Value {
        f.with(|f| Ok(f.shuffle(a, b, lanes.get(count)?)))?
    }
    fn switch(f: Builder, value: Value, cases: Array<Case>, count: usize, otherwise: Block) {
        f.with(|f| {
            let cases: Vec<_> = cases.get(count)?.iter().map(|case| (case.value, case.block)).collect();
            f.switch(value, &cases, otherwise);
            Ok(())
        })?
    }
    /// How often each way is taken of the branch or switch that has just ended the block. A switch's default is last.
    fn set_weights(f: Builder, weights: Array<u32>, count: usize) {
        f.with(|f| weights.get(count).map(|weights| f.set_weights(weights)))?
    }
    fn call(f: Builder, function: Function, arguments: Array<Value>, count: usize) -> Value {
        f.with(|f| Ok(f.call(function, arguments.get(count)?)))?
    }
    fn call_indirect(f: Builder, signature: Option<&Signature>, callee: Value, arguments: Array<Value>, count: usize) -> Value {
        f.with(|f| Ok(f.call_indirect(&signature_of(signature)?, callee, arguments.get(count)?)))?
    }
    /// Ends the block with a jump to a function of the same signature; with SZ_TAIL, of the same result.
    fn tail_call(f: Builder, function: Function, arguments: Array<Value>, count: usize) {
        f.with(|f| arguments.get(count).map(|arguments| f.tail_call(function, arguments)))?
    }
    fn tail_call_indirect(f: Builder, signature: Option<&Signature>, callee: Value, arguments: Array<Value>, count: usize) {
        f.with(|f| {
            f.tail_call_indirect(&signature_of(signature)?, callee, arguments.get(count)?);
            Ok(())
        })?
    }
    /// A call whose exceptions go to `handler`. After it, a new block is current.
    fn invoke(f: Builder, function: Function, arguments: Array<Value>, count: usize, handler: Block) -> Value {
        f.with(|f| Ok(f.invoke(function, arguments.get(count)?, handler)))?
    }
    fn invoke_indirect(
        f: Builder, signature: Option<&Signature>, callee: Value, arguments: Array<Value>, count: usize, handler: Block,
    ) -> Value {
        f.with(|f| Ok(f.invoke_indirect(&signature_of(signature)?, callee, arguments.get(count)?, handler)))?
    }
    /// A call during which a collector may move what the SZ_PTRs in `roots` point to. It gets a stack map with this
    /// `id`, and the value at the same place of `moved`, which has room for `root_count`, stands for each root after it.
    fn call_with_roots(
        f: Builder, id: u64, function: Function, arguments: Array<Value>, count: usize, roots: Array<Value>,
        moved: *mut Value, root_count: usize,
    ) -> Value {
        f.with(|f| {
            let mut roots = roots.get(root_count)?.to_vec();
            let result = f.call_with_roots(id, function, arguments.get(count)?, &mut roots);
            for (index, root) in roots.into_iter().enumerate() {
                // SAFETY: C vouches for the room.
                unsafe { required(NonNull::new(moved))?.add(index).write(root) };
            }
            Ok(result)
        })?
    }
    /// Starts a handler, and gives the exception and the sz_type_id of the first of `catches` that matches. A symbol
    /// that is all 0 matches all. Any other exception comes by with 0, and must go on by sz_resume.
    fn landing_pad(f: Builder, catches: Array<Symbol>, count: usize) -> Pair {
        f.with(|f| Ok(f.landing_pad(&catches.get(count)?.iter().copied().map(unless_zero).collect::<Vec<_>>()).into()))?
    }
    fn type_id(f: Builder, caught: Symbol) -> Value {
        f.with(|f| Ok(f.type_id(unless_zero(caught))))?
    }
    /// Atomic operations. An update gives the old contents; an exchange also whether it wrote.
    fn atomic_load(f: Builder, type_: Type, address: Value, ordering: Choice<Ordering>) -> Value {
        f.with(|f| Ok(f.atomic_load(type_, address, ordering.get()?)))?
    }
    fn atomic_store(f: Builder, address: Value, value: Value, ordering: Choice<Ordering>) {
        f.with(|f| ordering.get().map(|ordering| f.atomic_store(address, value, ordering)))?
    }
    fn atomic_update(f: Builder, op: Choice<AtomicOp>, address: Value, value: Value, ordering: Choice<Ordering>) -> Value {
        f.with(|f| Ok(f.atomic_update(op.get()?, address, value, ordering.get()?)))?
    }
    fn compare_exchange(f: Builder, address: Value, expected: Value, new_: Value, ordering: Choice<Ordering>) -> Pair {
        f.with(|f| Ok(f.compare_exchange(address, expected, new_, ordering.get()?).into()))?
    }
    fn fence(f: Builder, ordering: Choice<Ordering>) {
        f.with(|f| ordering.get().map(|ordering| f.fence(ordering)))?
    }
}
