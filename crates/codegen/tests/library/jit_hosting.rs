//! What a host asks of the JIT: imports, late replacement, lazy translation, traps and saved modules.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use subzero_codegen::builder::{Condition, Data, Module, Signature, Type};
use subzero_codegen::jit::{self, Cause, Code, Handle, Jit};
use subzero_codegen::{ErrorKind, Options};

use crate::jit::{Unary, accumulator, adder, define, signature, unary};

fn add_lazily(jit: &Jit, module: Module) -> Code {
    jit.add_lazily(module, |error| panic!("{error}")).unwrap()
}

#[test]
fn a_handle_keeps_its_code() {
    let jit = Jit::new().unwrap();
    let (first, second) =
        (jit.add(&adder("first", None, 1)).unwrap(), jit.add(&adder("second", Some("first"), 2)).unwrap());
    // SAFETY: both have this signature.
    let handles: [Handle<Unary>; 2] =
        unsafe { [second.handle("second").unwrap(), jit.handle("first").unwrap()] };
    drop((first, second, jit));
    assert_eq!((handles[0](10), handles[1](10)), (13, 11));
    let address = *handles[1] as *const u8;
    assert_eq!(jit::locate(address).unwrap().function, "first");
}

#[test]
fn a_callback_gives_imports() {
    extern "C" fn double(number: i64) -> i64 {
        2 * number
    }
    let (jit, asked) = (Jit::new().unwrap(), Arc::new(Mutex::new(Vec::new())));
    let names = asked.clone();
    jit.import_with(move |name| {
        names.lock().unwrap().push(name.to_owned());
        (name == "double").then_some(double as *const u8)
    })
    .unwrap();
    let twice = jit.add(&adder("twice", Some("double"), 1)).unwrap();
    let (again, of_libc) = (
        jit.add(&adder("again", Some("twice"), 1)).unwrap(),
        jit.add(&adder("size", Some("llabs"), 0)).unwrap(),
    );
    assert_eq!(
        [unary(&twice, "twice")(4), unary(&again, "again")(4), unary(&of_libc, "size")(-4)],
        [9, 10, 4]
    );
    assert!(jit.add(&adder("lost", Some("missing"), 0)).unwrap_err().to_string().contains("`missing`"));
    assert_eq!(*asked.lock().unwrap(), ["double", "llabs", "missing"]);
}

#[test]
fn a_function_becomes_replaceable_after_its_definition() {
    for is_lazy in [false, true] {
        let (jit, mut module) = (Jit::new().unwrap(), adder("step", None, 1));
        define(&mut module, "neighbour", |f, number| {
            let step = f.declare_function("step", &signature());
            f.call(step, &[number])
        });
        let first = if is_lazy { add_lazily(&jit, module) } else { jit.add(&module).unwrap() };
        let user = jit.add(&adder("user", Some("step"), 0)).unwrap();
        let (ways, stops) = (
            [unary(&first, "step"), unary(&first, "neighbour"), unary(&user, "user")],
            AtomicBool::new(false),
        );
        assert_eq!(ways.map(|way| way(0)), [1; 3]);
        thread::scope(|scope| {
            let caller = scope.spawn(|| {
                while !stops.load(Ordering::Relaxed) {
                    assert!(ways.iter().all(|way| (1..=3).contains(&way(0))));
                }
            });
            jit.make_replaceable("step").unwrap();
            let versions =
                [2, 3].map(|step| (jit.add(&adder("step", None, step)).unwrap(), ways.map(|way| way(0))));
            stops.store(true, Ordering::Relaxed);
            caller.join().unwrap();
            assert_eq!(versions.map(|version| version.1), [[2; 3], [3; 3]]);
        });
    }
}

#[test]
fn a_lazy_function_is_translated_at_its_first_call() {
    let (jit, errors, mut module) =
        (Jit::new().unwrap(), Arc::new(Mutex::new(Vec::new())), accumulator("add", Some(5)));
    define(&mut module, "faulty", |f, number| f.sqrt(number));
    define(&mut module, "incomplete", |f, number| {
        let missing = f.declare_function("missing", &signature());
        f.call(missing, &[number])
    });
    define(&mut module, "own_address", |f, _| {
        let address = f.address(f.function());
        f.ptrtoint(Type::I64, address)
    });
    let seen = errors.clone();
    let code = jit.add_lazily(module, move |error| seen.lock().unwrap().push(error.to_string())).unwrap();
    let (add, own_address) = (unary(&code, "add"), unary(&code, "own_address"));
    thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(|| assert_eq!([add(1), add(2)], [6, 8]))));
    assert_eq!([own_address(0), own_address(0)], [own_address as usize as i64; 2]);
    assert!(errors.lock().unwrap().is_empty());
    for (name, complaint) in [("faulty", "`sqrt` does not apply"), ("incomplete", "`missing` is used")] {
        let function = unary(&code, name);
        // SAFETY: the closure has nothing to drop.
        assert_eq!(unsafe { jit.catch_trap(|| function(1)) }.unwrap().unwrap_err().place.function, name);
        let error = errors.lock().unwrap().pop().unwrap();
        assert!(error.contains(complaint) && error.contains(name), "{error}");
    }
}

#[test]
fn lazy_and_saved_modules_do_all_that_others_do() {
    let (jit, module) = (Jit::new().unwrap(), crate::operations::program());
    // SAFETY: this is the signature of `check`.
    let check = |code: Code| unsafe { code.function::<extern "C" fn() -> i32>("check") }.unwrap()();
    assert_eq!(check(add_lazily(&jit, module.clone())), 0);
    // SAFETY: the bytes are those that were saved.
    assert_eq!(check(unsafe { jit.load(&jit.save(&module).unwrap()) }.unwrap()), 0);
}

#[test]
#[cfg(all(feature = "text", any(target_arch = "x86_64", target_arch = "x86", target_arch = "aarch64")))]
fn lazy_and_saved_ir_runs_its_constructors_and_assembly() {
    let ir = br#"
        @count = internal global i64 1
        @llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @start, ptr null }]
        define internal void @start() { store i64 40, ptr @count  ret void }
        define internal i64 @sum(i64 %n) {
          %done = icmp eq i64 %n, 0
          br i1 %done, label %end, label %more
        end:
          %first = load i64, ptr @count
          ret i64 %first
        more:
          %less = sub i64 %n, 1
          %rest = call i64 @sum(i64 %less)
          %all = add i64 %rest, %n
          ret i64 %all
        }
        define i64 @total(i64 %n) {
          call void asm sideeffect "nop", ""()
          %all = call i64 @sum(i64 %n)
          ret i64 %all
        }"#;
    let jit = Jit::new().unwrap();
    // SAFETY: the constructor only stores a number.
    let ways: [&dyn Fn() -> _; 2] =
        [&|| unsafe { jit.add_ir_lazily(ir.to_vec(), |error| panic!("{error}")) }, &|| unsafe {
            jit.load(&jit.save_ir(ir)?)
        }];
    for add in ways {
        let code = add().unwrap();
        assert_eq!([3, 4].map(|number| unary(&code, "total")(number)), [46, 50]);
    }
}

#[test]
fn a_saved_module_is_checked() {
    let jit = Jit::new().unwrap();
    let saved = jit.save(&adder("next", Some("later"), 1)).unwrap();
    // SAFETY: each of these is refused, or is what was saved.
    let load = |jit: &Jit, bytes: &[u8]| unsafe { jit.load(bytes) };
    assert!(load(&jit, &saved).unwrap_err().to_string().contains("`later`"));
    for len in 0..saved.len() {
        let mut changed = saved.clone();
        changed[len] ^= 4;
        assert!(
            load(&jit, &saved[..len]).is_err()
                && !load(&jit, &changed).unwrap_err().to_string().contains("`later`")
        );
    }
    let older = [&saved[..19], b"0.0.", &saved[19..]].concat();
    let plain = Jit::with_options(&Options::new().cpu("generic")).unwrap();
    for (error, word) in [(load(&jit, &older), "version"), (load(&plain, &saved), "processor")] {
        assert!(
            error.is_err_and(
                |error| error.kind() == ErrorKind::Unsupported && error.to_string().contains(word)
            )
        );
    }

    let (other, mut wrong) = (Jit::new().unwrap(), Module::new());
    wrong.define_function("later", &Signature::new(&[], Type::VOID)).ret_void();
    let (_wrong, _right) = (other.add(&wrong).unwrap(), jit.add(&adder("later", None, 10)).unwrap());
    assert!(load(&other, &saved).unwrap_err().to_string().contains("another signature"));
    assert_eq!(unary(&load(&jit, &saved).unwrap(), "next")(100), 111);
}

#[test]
fn traps_have_a_reason_and_a_place() {
    let (jit, mut module) = (Jit::new().unwrap(), Module::new());
    define(&mut module, "checked", |f, number| {
        for (bad, reason) in [(0, 0), (1, 7), (2, 255)] {
            let is_bad = f.icmp(Condition::Eq, number, bad);
            f.trap_if(is_bad, reason);
        }
        number
    });
    let constant = module.define_data("constant", Data::new().zeros(8));
    define(&mut module, "scribble", |f, number| {
        let address = f.address(constant);
        f.store_volatile(address, number);
        number
    });
    define(&mut module, "endless", |f, number| {
        let slot = f.stack_slot(1000, 8);
        f.store_volatile(slot, number);
        f.call(f.function(), &[number]);
        f.load_volatile(Type::I64, slot)
    });
    let code = jit.add(&module).unwrap();
    let call = |name, number| {
        let function = unary(&code, name);
        // SAFETY: the closure has nothing to drop.
        unsafe { jit.catch_trap(|| function(number)) }.unwrap()
    };
    assert_eq!(call("checked", 3), Ok(3));
    for (bad, reason) in [(0, 0), (1, 7), (2, 255)] {
        let trap = call("checked", bad).unwrap_err();
        assert_eq!((trap.cause, trap.place.trap_reason), (Cause::Instruction, Some(reason)));
        assert!(trap.to_string().starts_with(&format!("trap {reason} at checked+0x")), "{trap}");
    }
    assert_eq!(
        call("scribble", 1).unwrap_err().cause,
        Cause::Access(code.address("constant").unwrap() as usize)
    );
    // Wine 8 leaves a handler too little stack.
    if !cfg!(windows) {
        assert_eq!(call("endless", 1).unwrap_err().place.function, "endless");
    }
    // SAFETY: as above.
    let nested = unsafe { jit.catch_trap(|| (call("checked", 1).is_err(), unary(&code, "checked")(2))) };
    assert_eq!(nested.unwrap().unwrap_err().place.trap_reason, Some(255));
    assert_eq!(jit::locate(code.address("constant").unwrap()), None);
}

#[test]
fn a_callback_hears_of_warnings() {
    const MODULE: &str = r#"
        define void @old() noinline "dontcall-warn"="use the new one" { ret void }
        define i64 @user(i64 %number) { call void @old() ret i64 %number }"#;
    for is_lazy in [false, true] {
        let (jit, heard) = (Jit::new().unwrap(), Arc::new(Mutex::new(Vec::new())));
        let messages = heard.clone();
        jit.warn_with(move |warning| messages.lock().unwrap().push(warning.to_string())).unwrap();
        // SAFETY: it has no constructors.
        let code = unsafe {
            match is_lazy {
                true => jit.add_ir_lazily(MODULE.into(), |error| panic!("{error}")),
                false => jit.add_ir(MODULE.as_bytes()),
            }
        }
        .unwrap();
        assert_eq!(unary(&code, "user")(3), 3);
        let heard = heard.lock().unwrap();
        assert!(matches!(&heard[..], [only] if only.contains("use the new one")), "{heard:?}");
    }
}

#[test]
fn siblings_share_no_names() {
    let jit = Jit::new().unwrap();
    let (first, sibling) = (jit.add(&adder("f", None, 1)).unwrap(), jit.sibling());
    assert!(sibling.add(&adder("g", Some("f"), 1)).is_err());
    let second = sibling.add(&adder("f", None, 2)).unwrap();
    assert_eq!((unary(&first, "f")(0), unary(&second, "f")(0)), (1, 2));
}

#[test]
fn earlier_modules_do_not_change_the_code_of_later_ones() {
    let module = |attributes| {
        format!(
            "define void @f(ptr %p) {attributes} {{
               %a = load <4 x i32>, ptr %p  %b = mul <4 x i32> %a, %a  store <4 x i32> %b, ptr %p  ret void
             }}"
        )
    };
    let jit = Jit::new().unwrap();
    for text in ["", "noimplicitfloat", "noimplicitfloat", "", ""].map(module) {
        assert_eq!(
            jit.save_ir(text.as_bytes()).unwrap(),
            Jit::new().unwrap().save_ir(text.as_bytes()).unwrap()
        );
    }
}
