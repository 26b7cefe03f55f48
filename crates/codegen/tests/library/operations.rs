//! One built program checks the result of each kind of operation. It runs in the JIT, on every target, and as
//! `llc` compiles its text.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};

use subzero_codegen::Options;
use subzero_codegen::builder::{
    AtomicOp, Condition, Convention, Data, FloatCondition, FunctionBuilder, Module, Signature, Type, Value,
};
use subzero_codegen::jit::Jit;

use crate::targets::{RECIPES, Target, each_target};

const A: [i16; 8] = [i16::MIN, i16::MIN, i16::MAX, -1, 300, -129, 127, 0];
const B: [i16; 8] = [i16::MIN, i16::MIN, 2, -1, -20_000, 255, 256, 77];

/// The bytes of some numbers.
macro_rules! bytes {
    ($numbers:expr) => {
        $numbers.into_iter().flat_map(|number| number.to_le_bytes()).collect::<Vec<u8>>()
    };
}

/// The low `size` bytes of each number.
fn of_size(size: usize, numbers: &[i128]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes().into_iter().take(size)).collect()
}

/// Builds a `main` that returns the line of the first check that fails, or 0.
struct Checks<'a> {
    f: FunctionBuilder<'a>,
    data: usize,
}

impl Checks<'_> {
    fn memory(&mut self, bytes: &[u8]) -> Value {
        self.data += 1;
        let symbol = self.f.define_data(&format!("data {}", self.data), Data::new().bytes(bytes).writable());
        self.f.address(symbol)
    }

    /// A value that no pass can foresee.
    fn input(&mut self, ty: Type, bytes: &[u8]) -> Value {
        let address = self.memory(bytes);
        self.f.load(ty, address)
    }

    #[track_caller]
    fn holds(&mut self, address: Value, bytes: &[u8]) {
        let (expected, f) = (self.memory(bytes), &mut self.f);
        let memcmp = f.declare_function("memcmp", &Signature::new(&[Type::PTR; 3], Type::I32));
        let count = f.int(Type::PTR, bytes.len() as i64);
        let difference = f.call(memcmp, &[address, expected, count]);
        let (next, wrong) = (f.new_block(), f.new_block());
        f.switch(difference, &[(0, next)], wrong);
        f.switch_to(wrong);
        let line = f.int(Type::I32, std::panic::Location::caller().line().into());
        f.ret(line);
        f.switch_to(next);
    }

    #[track_caller]
    fn gives(&mut self, bytes: Vec<u8>, compute: impl FnOnce(&mut FunctionBuilder) -> Value) {
        let (value, slot) = (compute(&mut self.f), self.f.stack_slot(32, 16));
        let value = if self.f.type_of(value) == Type::I1 { self.f.zext(Type::I8, value) } else { value };
        self.f.store(slot, value);
        self.holds(slot, &bytes);
    }

    /// The operations of shaders, on `count` lanes of the integer `lane`, which has `size` bytes.
    fn shader_operations(&mut self, lane: Type, size: usize, count: usize) {
        let bits = 8 * size as u32;
        let (least, greatest, ones) = (-1 << (bits - 1), (1 << (bits - 1)) - 1, (1 << bits) - 1);
        let edges = [
            (least, least),
            (least, least),
            (greatest, 2),
            (-1, -1),
            (greatest / 3, least / 5),
            (-(1 << (bits / 2 - 1)) - 1, (1 << (bits / 2)) - 1),
            ((1 << (bits / 2 - 1)) - 1, 1 << (bits / 2)),
            (0, 77),
        ];
        for lanes in edges.repeat(count.div_ceil(edges.len())).chunks(count) {
            let (xs, ys): (Vec<i128>, Vec<i128>) = lanes.iter().copied().unzip();
            let [a, b] = [&xs, &ys].map(|lanes| self.input(lane.vector(count as u8), &of_size(size, lanes)));
            let each = |rule: &dyn Fn(i128, i128) -> i128| -> Vec<_> {
                lanes.iter().map(|&(x, y)| rule(x, y)).collect()
            };
            let same = |rule: &dyn Fn(i128, i128) -> i128| of_size(size, &each(rule));
            self.gives(same(&|x, y| (x + y).clamp(least, greatest)), |f| f.sadd_sat(a, b));
            self.gives(same(&|x, y| (x - y).clamp(least, greatest)), |f| f.ssub_sat(a, b));
            self.gives(same(&|x, y| ((x & ones) + (y & ones)).min(ones)), |f| f.uadd_sat(a, b));
            self.gives(same(&|x, y| ((x & ones) - (y & ones)).max(0)), |f| f.usub_sat(a, b));
            self.gives(same(&|x, y| (x * y) >> bits), |f| f.smul_high(a, b));
            self.gives(same(&|x, y| ((x & ones) * (y & ones)) >> bits), |f| f.umul_high(a, b));
            let sums: Vec<_> = each(&|x, y| x * y).chunks(2).map(|pair| pair[0] + pair[1]).collect();
            self.gives(of_size(2 * size, &sums), |f| f.mul_add_pairs(a, b));
            let signs = xs.iter().rfold(0, |mask, &x| mask << 1 | i128::from(x < 0));
            self.gives(of_size(4, &[signs]), |f| f.sign_mask(a));
            if size > 1 {
                let packed = |low, high| {
                    let clamped = xs.iter().chain(&ys).map(|&x| x.clamp(low, high));
                    of_size(size / 2, &clamped.collect::<Vec<_>>())
                };
                self.gives(packed(least >> (bits / 2), greatest >> (bits / 2)), |f| f.pack_signed(a, b));
                self.gives(packed(0, ones >> (bits / 2)), |f| f.pack_unsigned(a, b));
            }
        }
    }

    fn vectors(&mut self) {
        for (lane, size) in [(Type::I8, 1), (Type::I16, 2), (Type::I32, 4)] {
            [8, 16].into_iter().for_each(|bytes| self.shader_operations(lane, size, bytes / size));
        }
        let [a, b] = [A, B].map(|lanes| self.input(Type::I16.vector(8), &bytes!(lanes)));
        let both = || A.into_iter().zip(B);
        self.gives(bytes!([B[7], A[2], B[4]]), |f| f.shuffle(a, b, &[15, 2, 12]));
        self.gives(bytes!(both().map(|(a, b)| a.max(b))), |f| {
            let is_greater = f.icmp(Condition::Sgt, a, b);
            f.select(is_greater, a, b)
        });

        let ints = [70_000, -70_000, 40_000, -5_i32];
        let wide = self.input(Type::I32.vector(4), &bytes!(ints));
        let two = self.input(Type::I32, &bytes!([2_i32]));
        self.gives(bytes!([2, 40_000, 2, 7_i32]), |f| {
            let (third, seven) = (f.extract_lane(wide, two), f.int(Type::I32, 7));
            f.vector(&[two, third, two, seven])
        });
        self.gives(bytes!([2_i32; 4]), |f| f.splat(two, 4));

        let floats = [2.5, -0.5, -3.7, 1e10_f32];
        let x = self.input(Type::F32.vector(4), &bytes!(floats));
        self.gives(bytes!(floats.map(f32::floor)), |f| f.floor(x));
        self.gives(bytes!(floats.map(f32::ceil)), |f| f.ceil(x));
        self.gives(bytes!(floats.map(f32::trunc)), |f| f.round_to_zero(x));
        self.gives(bytes!(floats.map(f32::round_ties_even)), |f| f.round_ties_even(x));
        self.gives(bytes!([0b0110_i32]), |f| f.sign_mask(x));

        let counting: Vec<u8> = (0..20).collect();
        for count in [4, 8] {
            let [from, to] =
                [self.memory(&counting), self.memory(&[0xff; 20])].map(|address| self.f.offset(address, 1));
            let low = &counting[1..=count];
            self.gives([low, &[0; 16][count..]].concat(), |f| {
                f.load_low(Type::I16.vector(8), from, count as u32)
            });
            self.f.store_low(to, a, count as u32);
            self.holds(to, &[&bytes!(A)[..count], &[0xff; 8]].concat());
        }
    }

    fn scalars(&mut self) {
        let (big, small) =
            (self.input(Type::I64, &bytes!([i64::MIN + 5])), self.input(Type::I64, &bytes!([-7_i64])));
        self.gives(bytes!([(i64::MIN + 5) / -7]), |f| f.sdiv(big, small));
        self.gives(bytes!([7_i64]), |f| f.abs(small));
        self.gives(bytes!([62_i64]), |f| f.count_ones(small));
        self.gives(vec![1], |f| f.sadd_overflow(big, small).1);
        self.gives(bytes!([49_i64]), |f| f.smul_overflow(small, small).0);
        self.gives(bytes!([-9_i128]), |f| {
            let (wide, step) = (f.sext(Type::I128, small), f.int(Type::I128, -2));
            f.add(wide, step)
        });
        let (x, y) = (self.f.sitofp(Type::F64, small), self.f.float(Type::F64, 2.5));
        self.gives(bytes!([-2.0_f64]), |f| f.frem(x, y));
        self.gives(bytes!([7.0_f64]), |f| f.fneg(x));
        self.gives(vec![1], |f| f.fcmp(FloatCondition::Lt, x, y));
        self.gives(bytes!([0.1_f32, -3.0]), |f| {
            let lanes = [0.1, -3.0].map(|lane| f.float(Type::F32, lane));
            f.vector(&lanes)
        });
    }

    fn atomics_and_bytes(&mut self) {
        let (cell, [five, six]) =
            (self.memory(&bytes!([1, 0, 0_i32])), [5, 6].map(|number| self.f.int(Type::I32, number)));
        self.gives(bytes!([1_i32]), |f| f.atomic_update(AtomicOp::Add, cell, five, AcqRel));
        self.gives(vec![0], |f| f.compare_exchange(cell, five, six, Release).1);
        self.gives(bytes!([6_i32]), |f| f.compare_exchange(cell, six, five, SeqCst).0);
        self.f.fence(SeqCst);
        self.gives(bytes!([5_i32]), |f| f.atomic_load(Type::I32, cell, Acquire));
        self.f.atomic_store(cell, six, Relaxed);
        let (next, ones) = (self.f.offset(cell, 1), self.f.int(Type::I8, -1));
        self.f.fill_bytes(next, ones, five);
        self.f.copy_bytes(next, cell, six);
        self.holds(cell, &[6, 6, 0xff, 0xff, 0xff, 0xff, 0xff, 0]);
    }

    fn calls(&mut self) {
        let text = self.f.stack_slot(32, 1);
        let sprintf =
            self.f.declare_function("sprintf", &Signature::new(&[Type::PTR; 2], Type::I32).variadic());
        let arguments =
            [text, self.memory(b"%d \"%g\"\0"), self.f.int(Type::I32, -3), self.f.float(Type::F64, 0.5)];
        self.f.call(sprintf, &arguments);
        self.holds(text, b"-3 \"0.5\"\0");

        let triangle = self.f.declare_function("triangle", &triangle_signature());
        let table = self.f.define_data("table", Data::new().zeros(8).address(triangle));
        let own = self.f.define_data("own", Data::new().bytes([200]).thread_local());
        self.gives(bytes!([20_100_i32]), |f| {
            let (table, own) = (f.address(table), f.address(own));
            let entry = f.offset(table, 8);
            let (callee, argument) = (f.load(Type::PTR, entry), f.load(Type::I8, own));
            f.call_indirect(&triangle_signature(), callee, &[argument])
        });
    }

    fn plain_numbers(&mut self) {
        let (word, huge) =
            (self.input(Type::I32, &bytes!([0x8000_0013_u32])), self.input(Type::F64, &bytes!([1e30_f64])));
        self.gives(bytes!([0x7fff_fff7_u32]), |f| f.sub(10, word));
        self.gives(bytes!([0x8000_0000_u32]), |f| f.and(word, 0xffff_0000_u32));
        self.gives(bytes!([0x7fff_ffec_u32]), |f| f.not(word));
        self.gives(bytes!([0x138_u32]), |f| f.rotate_left(word, 36));
        self.gives(bytes!([0x3800_0001_u32]), |f| f.rotate_right(word, 4));
        self.gives(bytes!([0xc800_0001_u32]), |f| f.reverse_bits(word));
        self.gives(bytes!([i128::from(u64::MAX) + 0x8000_0013]), |f| {
            let wide = f.zext(Type::I128, word);
            f.add(wide, u64::MAX)
        });
        self.gives(bytes!([i32::MAX]), |f| f.fptosi_sat(Type::I32, huge));
        self.gives(bytes!([u16::MAX]), |f| f.fptoui_sat(Type::I16, huge));
        self.gives(bytes!([-2.0_f64]), |f| f.fminimum(huge, -2));
        self.gives(bytes!([1e30_f64.mul_add(0.1, -1e29)]), |f| f.fma(huge, 0.1, -1e29));
        self.gives(bytes!([7_u32]), |f| {
            let (state, size) = (f.save_stack(), f.and(word, 0xff));
            let slot = f.dynamic_slot(size, 32);
            f.fill_bytes(slot, 0, size);
            let seven = f.int(Type::I32, 7);
            f.store_volatile(slot, seven);
            let (stored, address) = (f.load_volatile(Type::I32, slot), f.ptrtoint(Type::I32, slot));
            f.restore_stack(state);
            let misalignment = f.and(address, 31);
            let is_misaligned = f.icmp(Condition::Ne, misalignment, 0);
            f.trap_if(is_misaligned, 200);
            stored
        });
    }

    fn aggregates(&mut self) {
        let (row, cells) =
            (Type::I16.array(3), self.memory(&bytes!([1, 2, 3, 0, 5, 0, 7, 8, 9, 0, 11, 0_i16])));
        let record = Type::structure(&[row, Type::I32]);
        self.gives(bytes!([12_i64]), |f| f.size_of(record));
        let second = self.f.element(record, cells, 1);
        self.gives(bytes!([11_i32]), |f| {
            let field = f.field(record, second, 1);
            f.load(Type::I32, field)
        });
        self.gives(bytes!([7, -1, 9_i16]), |f| {
            let (whole, zero) = (f.load(record, second), f.zero(record));
            let variable = f.variable(zero);
            f.set(variable, whole);
            let copy = f.get(variable);
            let row = f.member(copy, 0);
            f.with_member(row, 1, -1)
        });
    }

    fn unusual_calls(&mut self) {
        let (abs, narrow) = (Signature::new(&[Type::I8], Type::I32).signed(0), self.input(Type::I8, &[0xfb]));
        let abs = self.f.declare_function("abs", &abs);
        self.gives(bytes!([5_i32]), |f| f.call(abs, &[narrow]));

        // Without tail calls, so many rounds would overflow the stack.
        let count_down = self.f.declare_function("count_down", &count_down_signature());
        let (rounds, zero) = (self.input(Type::I32, &bytes!([2_000_000_i32])), self.f.int(Type::I32, 0));
        self.gives(bytes!([0, 6_000_000_i32]), |f| f.call(count_down, &[rounds, zero]));

        let sum = self.f.declare_function("sum", &sum_signature());
        let mut arguments = vec![self.f.int(Type::I32, 10)];
        for number in 1..=10 {
            arguments.extend([self.f.int(Type::I64, number << 32), self.f.float(Type::F64, number as f64)]);
        }
        self.gives(bytes!([(55_i64 << 32) + 55]), |f| f.call(sum, &arguments));

        let (format, text) =
            (self.f.declare_function("format", &format_signature()), self.f.stack_slot(32, 1));
        let arguments = [text, self.memory(b"%g %d\0"), self.f.float(Type::F64, 1.5), rounds];
        self.f.call(format, &arguments);
        self.holds(text, b"1.5 2000000\0");
    }

    /// `relay` throws an `int`, and adds 1 to the cell as that leaves it.
    fn exceptions(&mut self) {
        let (cell, f) = (self.memory(&bytes!([41_i32])), &mut self.f);
        let relay = f.declare_function("relay", &relay_signature());
        let begin = f.declare_function("__cxa_begin_catch", &Signature::new(&[Type::PTR], Type::PTR));
        let end = f.declare_function("__cxa_end_catch", &Signature::new(&[], Type::VOID));
        let ([long, int], handler) =
            (["_ZTIl", "_ZTIi"].map(|name| Some(f.declare_data(name))), f.new_block());
        f.invoke(relay, &[cell], handler);
        f.ret(line!());
        f.switch_to(handler);
        let (exception, selector) = f.landing_pad(&[long, int, None]);
        let (thrown, expected) = (f.call(begin, &[exception]), f.type_id(int));
        self.gives(vec![1], |f| f.icmp(Condition::Eq, selector, expected));
        self.holds(thrown, &bytes!([7_i32]));
        self.f.call(end, &[]);
        self.holds(cell, &bytes!([42_i32]));
    }
}

fn count_down_signature() -> Signature {
    Signature::with_results(&[Type::I32; 2], &[Type::I32; 2]).convention(Convention::Fast)
}

fn sum_signature() -> Signature {
    Signature::new(&[Type::I32], Type::I64).variadic()
}

fn format_signature() -> Signature {
    Signature::new(&[Type::PTR; 2], Type::VOID).variadic()
}

fn relay_signature() -> Signature {
    Signature::with_results(&[Type::PTR], &[Type::I64; 3])
}

fn define_callees(module: &mut Module) {
    let mut f = module.define_function("count_down", &count_down_signature());
    let ([rounds, total], [done, again]) =
        ([0, 1].map(|index| f.parameter(index)), [(); 2].map(|()| f.new_block()));
    f.switch(rounds, &[(0, done)], again);
    f.set_weights(&[1, 1000]);
    f.switch_to(done);
    f.ret_all(&[rounds, total]);
    f.switch_to(again);
    let next = [f.sub(rounds, 1), f.add(total, 3)];
    let count_down = f.function();
    f.tail_call(count_down, &next);
    module.make_internal(count_down);

    let mut f = module.define_function("sum", &sum_signature());
    let (list, pairs, zero) = (f.va_start(), f.parameter(0), f.zero(Type::I64));
    let (left, total, round, done) = (f.variable(pairs), f.variable(zero), f.new_block(), f.new_block());
    f.jump(round);
    f.switch_to(round);
    let (integer, float) = (f.va_arg(Type::I64, list), f.va_arg(Type::F64, list));
    let (whole, old, count) = (f.fptosi(Type::I64, float), f.get(total), f.get(left));
    let both = f.add(integer, whole);
    let (sum, count) = (f.add(old, both), f.sub(count, 1));
    f.set(total, sum);
    f.set(left, count);
    f.switch(count, &[(0, done)], round);
    f.switch_to(done);
    f.ret(sum);

    let mut f = module.define_function("format", &format_signature());
    let (vsprintf, list) =
        (f.declare_function("vsprintf", &Signature::new(&[Type::PTR; 3], Type::I32)), f.va_start());
    let arguments = [f.parameter(0), f.parameter(1), f.va_forward(list)];
    f.call(vsprintf, &arguments);
    f.ret_void();

    let mut f = module.define_function("relay", &relay_signature());
    f.set_inline(true);
    let allocate = f.declare_function("__cxa_allocate_exception", &Signature::new(&[Type::PTR], Type::PTR));
    let throw = f.declare_function("__cxa_throw", &Signature::new(&[Type::PTR; 3], Type::VOID));
    let (size, seven, int, cleanup) =
        (f.int(Type::PTR, 4), f.int(Type::I32, 7), f.declare_data("_ZTIi"), f.new_block());
    let arguments = [f.call(allocate, &[size]), f.address(int), f.zero(Type::PTR)];
    f.store(arguments[0], seven);
    f.invoke(throw, &arguments, cleanup);
    f.unreachable();
    f.switch_to(cleanup);
    let ((exception, selector), cell) = (f.landing_pad(&[]), f.parameter(0));
    let old = f.load(Type::I32, cell);
    let new = f.add(old, 1);
    f.store(cell, new);
    f.resume(exception, selector);
}

fn triangle_signature() -> Signature {
    Signature::new(&[Type::I8], Type::I32)
}

/// Sums the numbers up to its argument, with a variable and a phi, in blocks that are made out of order.
fn define_triangle(module: &mut Module) {
    let mut f = module.define_function("triangle", &triangle_signature());
    let (entry, done, _unused, round) = (f.current_block(), f.new_block(), f.new_block(), f.new_block());
    let (argument, zero, one) = (f.parameter(0), f.int(Type::I32, 0), f.int(Type::I32, 1));
    let (first, total) = (f.zext(Type::I32, argument), f.variable(zero));
    f.jump(round);
    f.switch_to(round);
    let (old, number) = (f.get(total), f.phi(Type::I32));
    let (sum, next) = (f.add(old, number), f.sub(number, one));
    f.set(total, sum);
    f.add_phi_input(number, entry, first);
    f.add_phi_input(number, round, next);
    let is_last = f.icmp(Condition::Eq, next, zero);
    f.branch(is_last, done, round);
    f.switch_to(done);
    f.ret(sum);
    let triangle = f.function();
    module.make_internal(triangle);
}

pub fn program() -> Module {
    let mut module = Module::new();
    let mut checks = Checks { f: module.define_function("check", &Signature::new(&[], Type::I32)), data: 0 };
    checks.vectors();
    checks.scalars();
    checks.atomics_and_bytes();
    checks.calls();
    checks.plain_numbers();
    checks.aggregates();
    checks.unusual_calls();
    checks.exceptions();
    let success = checks.f.int(Type::I32, 0);
    checks.f.ret(success);
    define_triangle(&mut module);
    define_callees(&mut module);
    module
}

fn on_each_target(target: &Target) {
    target.run_all(&program(), "");
}

each_target!(on_each_target);

#[test]
fn in_the_jit() {
    let (module, jit) = (program(), Jit::new().unwrap());
    for recipe in RECIPES {
        let code = jit.add_with(&module, recipe).unwrap();
        // SAFETY: this is the signature of `check`.
        assert_eq!(unsafe { code.function::<extern "C" fn() -> i32>("check") }.unwrap()(), 0, "{recipe:?}");
    }
}

/// Each operation of shaders takes a few instructions of the vector unit, where there is one.
#[test]
#[cfg(all(feature = "x86", feature = "arm32", feature = "aarch64"))]
fn shader_operations_use_the_vector_unit() {
    type Operation = fn(&mut FunctionBuilder, [Value; 3]) -> Value;
    let rows: [(Operation, [&str; 3]); 10] = [
        (|f, [a, b, _]| f.sadd_sat(a, b), ["paddsw", "vqadd.s16", "sqadd"]),
        (|f, [a, b, _]| f.usub_sat(a, b), ["psubusw", "vqsub.u16", "uqsub"]),
        (|f, [a, b, _]| f.smul_high(a, b), ["pmulhw", "vmull.s16", "smull2"]),
        (|f, [a, b, _]| f.umul_high(a, b), ["pmulhuw", "vmull.u16", "umull2"]),
        (|f, [a, b, _]| f.pack_signed(a, b), ["packsswb", "vqmovn.s16", "sqxtn2"]),
        (|f, [a, b, _]| f.pack_unsigned(a, b), ["packuswb", "vqmovun.s16", "sqxtun2"]),
        (|f, [a, b, _]| f.mul_add_pairs(a, b), ["pmaddwd", "vmull.s16", "addp"]),
        (|f, [a, _, _]| f.sign_mask(a), ["pmovmskb", "vpadd", "addv"]),
        (|f, [_, _, address]| f.load_low(Type::I16.vector(8), address, 8), ["movq", "vld1", "ldr d"]),
        (|f, [_, _, address]| f.load_low(Type::I16.vector(8), address, 4), ["movss", "vld1.32", "ldr"]),
    ];
    let mut missing = Vec::new();
    for (operation, mnemonics) in rows {
        let (mut module, vector) = (Module::new(), Type::I16.vector(8));
        let mut f =
            module.define_function("shade", &Signature::new(&[vector, vector, Type::PTR], Type::VOID));
        let parameters = [0, 1, 2].map(|index| f.parameter(index));
        let result = operation(&mut f, parameters);
        f.store(parameters[2], result);
        f.ret_void();
        let targets = [("x86-64", "sse2"), ("arm32", "neon"), ("aarch64", "neon")];
        for ((target, feature), mnemonic) in targets.into_iter().zip(mnemonics) {
            let options = Options::new().target(target).mattr([feature]);
            let text = module.translate(&options.file_type(subzero_codegen::FileType::Assembly)).unwrap();
            let text = String::from_utf8(text.into_bytes()).unwrap();
            let code = text.lines().filter(|line| line.starts_with('\t') && !line.starts_with("\t."));
            let code = code.collect::<Vec<_>>();
            if !code.iter().any(|line| line.contains(mnemonic)) || code.len() > 14 {
                missing.push(format!("{target} should need little but {mnemonic}:\n{}", code.join("\n")));
            }
        }
    }
    assert!(missing.is_empty(), "{}", missing.join("\n"));
}

#[test]
#[cfg(all(feature = "x86", feature = "aarch64", feature = "text"))]
fn text_names_its_system() {
    for triple in
        ["x86_64-w64-windows-gnu", "x86_64-pc-windows-msvc", "arm64-apple-macosx", "x86_64-apple-macosx"]
    {
        let text = Module::new().to_llvm_text(&Options::new().target(triple)).unwrap();
        assert_eq!(text, format!("target triple = \"{triple}\"\n"));
        subzero_codegen::translate(text.as_bytes(), &Options::new()).unwrap();
    }
}
