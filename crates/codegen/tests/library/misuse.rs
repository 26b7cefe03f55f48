//! Misuse of the builder gives errors that say where it is.

use std::sync::atomic::Ordering;

use subzero_codegen::builder::{AtomicOp, Condition, Data, FunctionBuilder, Module, Signature, Type, Value};
use subzero_codegen::jit::Jit;
use subzero_codegen::{ErrorKind, Options, Recipe};

fn signature() -> Signature {
    Signature::new(&[Type::I32], Type::I32)
}

#[track_caller]
fn refused(module: &Module, parts: &[&str]) {
    let errors = [
        module.translate(&Options::new()).unwrap_err(),
        module.to_llvm_text(&Options::new()).unwrap_err(),
        Jit::new().unwrap().add(module).unwrap_err(),
    ];
    for error in errors {
        assert!(
            error.kind() == ErrorKind::Invalid && parts.iter().all(|part| error.to_string().contains(part)),
            "{error}"
        );
    }
}

/// `body` is followed by a return of its result.
#[track_caller]
fn refused_body(parts: &[&str], body: impl FnOnce(&mut FunctionBuilder, Value) -> Value) {
    let mut module = Module::new();
    let mut f = module.define_function("faulty", &signature());
    let argument = f.parameter(0);
    let result = body(&mut f, argument);
    f.ret(result);
    refused(&module, &[parts, &["in function `faulty`"]].concat());
}

#[test]
fn instructions_are_named() {
    refused_body(&["expected a value of type i32", "add i32 %v0, 1"], |f, x| {
        let one = f.int(Type::I64, 1);
        f.add(x, one)
    });
    refused_body(&["`sqrt` does not apply", "@llvm.sqrt.i32"], |f, x| f.sqrt(x));
    refused_body(&["does not fit"], |f, x| f.add(x, 1_i64 << 32));
    refused_body(&["where no float belongs"], |f, x| f.add(x, 0.5));
    refused_body(&["do not tell their type"], |f, _| f.add(1, 2));
    refused_body(&["has such a member"], |f, x| f.member(x, 0));
    refused_body(&["variadic function"], |f, _| f.va_start());
    refused_body(&["another type than its parameter"], |f, x| {
        let callee = f.declare_function("abs", &Signature::new(&[Type::structure(&[Type::I32])], Type::I32));
        f.call(callee, &[x])
    });
    refused_body(&["caller's own signature"], |f, x| {
        let callee = f.declare_function("rand", &Signature::new(&[], Type::I32));
        f.tail_call(callee, &[]);
        x
    });
    refused_body(&["no such `parameter`"], |f, _| f.parameter(1));
    refused_body(&["0 arguments for 1", "call i32"], |f, _| f.call(f.function(), &[]));
    refused_body(&["already ended", "mul i32"], |f, x| {
        f.ret(x);
        f.mul(x, x)
    });
    refused_body(&["b1 does not end"], |f, x| {
        let [empty, last] = [(); 2].map(|()| f.new_block());
        f.switch(x, &[(1, empty)], last);
        f.switch_to(last);
        x
    });
    refused_body(&["(at `"], |f, x| {
        let [side, join] = [(); 2].map(|()| f.new_block());
        f.switch(x, &[(1, side)], join);
        f.switch_to(side);
        let sometimes = f.mul(x, x);
        f.jump(join);
        f.switch_to(join);
        sometimes
    });
    refused_body(&["= phi i32"], |f, _| {
        let next = f.new_block();
        f.jump(next);
        f.switch_to(next);
        f.phi(Type::I32)
    });
}

#[test]
fn handles_belong_to_their_owners() {
    let mut other = Module::new();
    let mut f = other.define_function("other", &signature());
    let (function, block, value) = (f.function(), f.current_block(), f.parameter(0));
    refused_body(&["another function", "ret"], |_, _| value);
    refused_body(&["of this module"], |f, x| f.call(function, &[x]));
    refused_body(&["another function", "br label"], |f, x| {
        f.jump(block);
        x
    });
    let mut module = Module::new();
    module.define_data("pointer", Data::new().address(function));
    refused(&module, &["another module", "`pointer`"]);
}

#[test]
fn declarations_are_checked() {
    let check = |part, declare: &dyn Fn(&mut Module)| {
        let mut module = Module::new();
        module.define_data("taken", Data::new());
        declare(&mut module);
        refused(&module, &[part]);
    };
    check("defined twice", &|module| _ = module.define_data("taken", Data::new()));
    check("another type", &|module| _ = module.define_function("taken", &signature()));
    check("not allowed", &|module| _ = module.declare_function("llvm.trap", &signature()));
    check("power of two", &|module| _ = module.define_data("odd", Data::new().align(3)));
    check("void parameter", &|module| {
        _ = module.declare_function("f", &Signature::new(&[Type::VOID], Type::VOID))
    });
}

/// Random calls, of which most are wrong. Whatever is accepted, the text reader must accept too.
#[test]
#[cfg(feature = "text")]
fn random_calls_never_panic() {
    let types = [Type::VOID, Type::I1, Type::I16, Type::I32, Type::I128, Type::F32, Type::PTR];
    let (mut accepted, jit) = (0, Jit::new().unwrap());
    // The code never runs, and not every host has libatomic.
    jit.import_with(|name| name.starts_with("__atomic_").then(std::ptr::dangling)).unwrap();
    for seed in 0..4000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut ty = || {
            let scalar = types[random.usize(..types.len())];
            match random.u8(..6) {
                0..3 => scalar,
                3..5 => scalar.vector(random.u8(..5)),
                _ => Type::structure(&[scalar.array(random.u32(..4)), scalar][random.usize(..2)..]),
            }
        };
        let (first, second) = (ty(), ty());
        let mut module = Module::new();
        let mut f = module.define_function("random", &Signature::new(&[first, Type::PTR], Type::VOID));
        let mut values = vec![f.parameter(0), f.parameter(0), f.parameter(1), f.int(Type::I32, 1)];
        let memory = values[2];
        for _ in 0..random.u8(1..3) {
            let [a, b, c] = [(); 3].map(|()| values[random.usize(..values.len())]);
            values.push(match random.u8(..32) {
                0 => f.add(a, b),
                1 => f.select(a, b, c),
                2 => f.bitcast(second, a),
                3 => f.sext(second, a),
                4 => f.load(second, a),
                5 => f.element(second, a, b),
                6 => f.shuffle(a, b, &[random.u32(..6)][..random.usize(..2)]),
                7 => f.splat(a, random.u8(..3)),
                8 => f.vector(&[a, b]),
                9 => f.insert_lane(a, b, c),
                10 => f.pack_signed(a, b),
                11 => f.smul_high(a, b),
                12 => f.mul_add_pairs(a, b),
                13 => f.sign_mask(a),
                14 => f.load_low(second, a, random.u32(..9)),
                15 => f.sadd_overflow(a, b).1,
                16 => f.compare_exchange(a, b, c, Ordering::AcqRel).0,
                17 => f.atomic_update(AtomicOp::Exchange, a, b, Ordering::Release),
                18 => f.call(f.function(), &[a, b]),
                19 => f.icmp(Condition::Slt, a, b),
                20 => f.leading_zeros(a),
                21 => f.int(second, -1),
                22 => f.phi(second),
                23 => f.structure(&[a, b]),
                24 => f.member(a, random.u32(..3)),
                25 => f.with_member(a, random.u32(..3), b),
                26 => f.field(second, a, random.u32(..3)),
                27 => f.zero(second),
                28 => f.fptosi_sat(second, a),
                29 => f.rotate_left(a, 3),
                30 => f.dynamic_slot(a, random.u32(..3)),
                _ => {
                    let variable = f.variable(a);
                    f.get(variable)
                }
            });
        }
        f.store(memory, values[values.len() - 1]);
        f.ret_void();
        let recipe = if random.bool() { Recipe::O2 } else { Recipe::Om1 };
        match module.to_llvm_text(&Options::new()) {
            Ok(text) => {
                subzero_codegen::translate(text.as_bytes(), &Options::new()).expect(&text);
                drop(jit.add_with(&module, recipe).expect(&text));
                accepted += 1;
            }
            Err(error) => assert_eq!(error.kind(), ErrorKind::Invalid, "seed {seed}: {error}"),
        }
    }
    assert!(accepted > 200, "only {accepted} modules were valid");
}
