//! What a host can do with `subzero_runtime::wasm`, and what it cannot break.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;

use subzero_runtime::wasm::ValueType::{self, F32, F64, I32, I64, V128};
use subzero_runtime::wasm::{
    Caller, Error, Exception, ExternRef, Func, FuncType, Global, Imports, Instance, Limits, Memory, Module,
    Reason, Recipe, Store, Table, Tag, Trap, Value,
};

struct World {
    store: Box<Store>,
    imports: Imports,
    recipe: Recipe,
}

/// Runs `test` in both recipes.
fn each(test: impl Fn(&mut World)) {
    for recipe in [Recipe::O2, Recipe::Om1] {
        test(&mut World { store: Store::new().unwrap(), imports: Imports::new(), recipe });
    }
}

impl World {
    fn try_add(&mut self, text: &str) -> Result<Instance, Error> {
        Instance::new(
            &mut self.store,
            &Module::with_recipe(format!("(module {text})"), self.recipe)?,
            &self.imports,
        )
    }

    fn add(&mut self, text: &str) -> Instance {
        self.try_add(text).unwrap()
    }

    /// Defines the import `host`.`f`.
    fn host(
        &mut self,
        (parameters, results): (&[ValueType], &[ValueType]),
        function: impl Fn(&mut Caller, &[Value], &mut [Value]) -> Result<(), Error> + 'static,
    ) -> Func {
        let function =
            Func::new(&mut self.store, FuncType::new(parameters.to_vec(), results.to_vec()), function);
        self.imports.define("host", "f", function);
        function
    }

    fn call(&mut self, instance: Instance, name: &str, arguments: &[Value]) -> Result<Vec<Value>, Error> {
        instance.func(&self.store, name).unwrap().call(&mut self.store, arguments)
    }

    fn trap(&mut self, instance: Instance, name: &str, arguments: &[Value]) -> Trap {
        match self.call(instance, name, arguments) {
            Err(Error::Trap(trap)) => trap,
            other => panic!("`{name}` has not trapped: {other:?}"),
        }
    }
}

fn call_back(caller: &mut Caller, name: &str, arguments: &[Value]) -> Result<Vec<Value>, Error> {
    caller.instance().unwrap().func(caller, name).unwrap().call(caller, arguments)
}

#[test]
fn the_manual_shows_the_example() {
    let example = include_str!("../../runtime/examples/embedding.rs");
    assert!(include_str!("../../../docs/webassembly.md").contains(example.split_once("\n\n").unwrap().1));
}

#[test]
fn many_values_of_all_types_pass_through_a_tail_call_to_the_host() {
    each(|world| {
        let types = [I32, F32, I64, V128, F64].repeat(7);
        let echo = world.host((&types, &types), |_, arguments, results| {
            results.copy_from_slice(arguments);
            Ok(())
        });
        let list = "i32 f32 i64 v128 f64 ".repeat(7);
        let gets: String = (0..types.len()).map(|index| format!("local.get {index} ")).collect();
        let instance = world.add(&format!(
            r#"(type $t (func (param {list}) (result {list}))) (import "host" "f" (func $f (type $t)))
               (func $g (type $t) {gets} return_call $f) (func (export "run") (type $t) {gets} call $g)"#
        ));
        let five = |n: i32| {
            [n.into(), (n as f32).into(), i64::from(-n).into(), Value::V128(!0 << n), (0.5 + n as f64).into()]
        };
        let values: Vec<_> = (1..=7).flat_map(five).collect();
        assert_eq!(world.call(instance, "run", &values).unwrap(), values);
        assert_eq!(echo.call(&mut world.store, &values).unwrap(), values);
    });
}

#[test]
fn an_access_traps_however_little_of_it_is_used() {
    let bodies = [
        "(drop (i32.load (local.get 0)))",
        "(drop (v128.load (local.get 0)))",
        "(drop (i32.add (i32.load (local.get 0)) (i32.const 1)))",
        "(global.set 0 (i32.and (i32.load (local.get 0)) (i32.const 255)))",
        "(global.set 0 (i32.mul (i32.load (local.get 0)) (i32.const 0)))",
        "(global.set 0 (i32.wrap_i64 (i64.load (local.get 0))))",
        "(global.set 0 (i32.extend8_s (i32.load (local.get 0))))",
        "(global.set 0 (i8x16.extract_lane_u 0 (v128.load (local.get 0))))",
        "(if (i32.and (i32.load (local.get 0)) (i32.const 1)) (then (global.set 0 (i32.const 1))))",
        "(if (i64.eqz (i64.and (i64.load (i32.sub (local.get 0) (i32.const 4))) (i64.const 0x10100))) (then nop))",
        "(if (i32.and (i32.eqz (local.get 0)) (i32.eqz (i32.load (local.get 0)))) (then (global.set 0 (i32.const 1))))",
        "(block (br_if 0 (i32.load (local.get 0))))",
        "(i32.store (local.get 0) (i32.or (i32.load (local.get 0)) (i32.const 1)))",
        "(global.set 0 (i32.add (i32.load (local.get 0)) (block (result i32) (global.set 0 (i32.const 9)) (local.get 0))))",
        "(drop (i32.load8_u offset=0xffffffff (local.get 0)))",
    ];
    each(|world| {
        let functions: String =
            bodies.iter().map(|body| format!(r#"(func (export "{body}") (param i32) {body})"#)).collect();
        let instance =
            world.add(&format!(r#"(memory 1) (global (export "g") (mut i32) (i32.const 0)) {functions}"#));
        for body in bodies {
            assert_eq!(
                world.trap(instance, body, &[65534.into()]).reason(),
                Reason::MemoryOutOfBounds,
                "{body}"
            );
            assert_eq!(instance.global(&world.store, "g").unwrap().get(&world.store), 0.into(), "{body}");
        }
    });
}

#[test]
fn a_trap_names_its_frames_across_instances_and_handlers() {
    each(|world| {
        let inner = world.add(
            r#"(memory 1) (func $leaf (export "f") (param i32) (result i32)
                 (if (local.get 0) (then (return (i32.load (local.get 0))))) (call $leaf (i32.const -1)))"#,
        );
        world.imports.define_instance(&world.store, "inner", inner);
        let outer = world.add(
            r#"(import "inner" "f" (func $f (param i32) (result i32)))
               (func (result i32) (block (try_table (catch_all 0) (drop (call $f (i32.const 0))))) (i32.const 0))
               (func $"top\1b" (export "run") (result i32) (i32.eqz (call 1)))"#,
        );
        let frames =
            "\n  in leaf (function 0)\n  in leaf (function 0)\n  in function 1\n  in top? (function 2)";
        assert_eq!(
            world.trap(outer, "run", &[]).to_string(),
            format!("trap: out of bounds memory access{frames}")
        );
    });
}

#[test]
fn the_stack_runs_out_as_a_trap() {
    each(|world| {
        world.host((&[], &[]), |caller, _, _| call_back(caller, "through_host", &[]).map(drop));
        let instance = world.add(&format!(
            r#"(import "host" "f" (func $f)) (memory 1)
               (func $plain (export "plain") (call $plain))
               (func (export "through_host") (call $f))
               (func $copying (export "copying") (memory.copy (i32.const 0) (i32.const 9) (memory.size)) (call $copying))
               (func $growing (export "growing") (drop (memory.grow (i32.const 0))) (call $growing))
               (func $catching (export "catching") (block (try_table (catch_all 0) (call $catching))))
               (func $large (export "large") (local {}) (call $large) {})"#,
            "v128 ".repeat(8000),
            (0..8000).map(|index| format!("(drop (local.get {index}))")).collect::<String>()
        ));
        for name in ["plain", "through_host", "copying", "growing", "catching", "large", "plain"] {
            assert_eq!(world.trap(instance, name, &[]).reason(), Reason::StackExhausted, "{name}");
        }
        let trap = world.trap(instance, "plain", &[]);
        assert_eq!(trap.backtrace().len(), 64);
        assert!(trap.to_string().ends_with("in plain (function 1)\n  and more"));
    });
}

#[test]
fn a_hosts_error_or_panic_comes_out_of_the_call_and_drops_all() {
    each(|world| {
        let owned = Rc::new(());
        let shared = owned.clone();
        world.host((&[I32], &[I32]), move |caller, arguments, results| {
            let _held = shared.clone();
            match arguments[0].i32().unwrap() {
                0 => results[0] = 7.into(),
                1 => return Err(Error::Host("refused".into())),
                2 => panic::resume_unwind(Box::new(42u8)),
                3 => results[0] = 1.5f32.into(),
                deeper => results[0] = call_back(caller, "run", &[(deeper - 4).into()])?[0],
            }
            Ok(())
        });
        let instance = world.add(
            r#"(import "host" "f" (func $f (param i32) (result i32)))
               (func (export "run") (param i32) (result i32)
                 (block (try_table (catch_all 0) (return (call $f (local.get 0))))) (i32.const -1))"#,
        );
        for depth in [0, 8] {
            let mut run = |case: i32| world.call(instance, "run", &[(depth + case).into()]);
            assert!(matches!(run(1), Err(Error::Host(error)) if error.to_string() == "refused"));
            assert_eq!(
                panic::catch_unwind(AssertUnwindSafe(|| run(2))).unwrap_err().downcast_ref(),
                Some(&42u8)
            );
            assert!(matches!(run(3), Err(Error::Type(_))));
            assert_eq!(run(0).unwrap(), [7.into()]);
        }
        assert_eq!(Rc::strong_count(&owned), 2);
    });
}

#[test]
fn exceptions_cross_the_host_both_ways() {
    each(|world| {
        let tag = Tag::new(&mut world.store, [I32, F64]);
        world.imports.define("host", "tag", tag);
        world.host((&[I32], &[]), move |caller, arguments, _| match arguments[0].i32().unwrap() {
            0 => call_back(caller, "throw", &[]).map(drop),
            _ => Err(Error::Exception(Exception::new(caller, tag, &[arguments[0], 2.5.into()])?)),
        });
        let instance = world.add(
            r#"(import "host" "f" (func $f (param i32))) (import "host" "tag" (tag $t (param i32 f64)))
               (func (export "throw") (throw $t (i32.const 3) (f64.const 4)))
               (func (export "catch") (param i32) (result i32 f64) (try_table (catch $t 0) (call $f (local.get 0))) unreachable)"#,
        );
        assert_eq!(world.call(instance, "catch", &[0.into()]).unwrap(), [3.into(), 4.0.into()]);
        assert_eq!(world.call(instance, "catch", &[1.into()]).unwrap(), [1.into(), 2.5.into()]);
        let Err(Error::Exception(exception)) = world.call(instance, "throw", &[]) else {
            panic!("nothing was thrown")
        };
        assert_eq!(
            (exception.tag(&world.store), exception.values(&world.store)),
            (tag, vec![3.into(), 4.0.into()])
        );
    });
}

#[test]
fn exceptions_are_freed_unless_something_holds_them() {
    each(|world| {
        world.store.limit_memory(1 << 20);
        let instance = world.add(
            r#"(tag $t (param i32 exnref)) (global $g (mut exnref) (ref.null exn)) (table 1 exnref)
               (func $new (param i32 exnref) (result exnref)
                 (try_table (catch_all_ref 0) (throw $t (local.get 0) (local.get 1))) unreachable)
               (func $open (param exnref) (result i32 exnref) (try_table (catch $t 0) (throw_ref (local.get 0))) unreachable)
               (func (export "run") (param $chains i32) (result i32 i32 i32 i32) (local $held exnref) (local $last exnref) (local $n i32)
                 (local.set $held (call $new (i32.const -1) (call $new (i32.const -2) (ref.null exn))))
                 (global.set $g (call $new (i32.const -3) (ref.null exn)))
                 (table.set (i32.const 0) (call $new (i32.const -4) (ref.null exn)))
                 (loop (local.set $last (call $new (local.get $n) (select (result exnref) (local.get $last) (ref.null exn) (local.get $chains))))
                   (br_if 0 (i32.ne (local.tee $n (i32.add (local.get $n) (i32.const 1))) (i32.const 20000))))
                 (drop (call $open (call $open (local.get $held))))
                 (drop (call $open (global.get $g))) (drop (call $open (table.get (i32.const 0)))))"#,
        );
        assert_eq!(world.call(instance, "run", &[0.into()]).unwrap(), [-1, -2, -3, -4].map(Value::I32));
        assert!(matches!(world.call(instance, "run", &[1.into()]), Err(Error::System(_))));
    });
}

#[test]
fn the_hosts_memories_tables_globals_and_objects_are_shared() {
    each(|world| {
        let store = &mut world.store;
        let memory = Memory::new(store, Limits { minimum: 1, maximum: Some(3) }).unwrap();
        let table = Table::new(store, Limits { minimum: 1, maximum: None }, Value::FuncRef(None)).unwrap();
        let object = Value::ExternRef(Some(ExternRef::new(store, "an object")));
        let global = Global::new(store, Value::ExternRef(None), true).unwrap();
        world
            .imports
            .define("host", "memory", memory)
            .define("host", "table", table)
            .define("host", "global", global);
        let grow = world.host((&[], &[]), move |caller, _, _| {
            assert_eq!(memory.grow(caller, 1), Some(1));
            Ok(())
        });
        let instance = world.add(
            r#"(import "host" "memory" (memory 1)) (import "host" "table" (table 1 funcref))
               (import "host" "global" (global (mut externref)))
               (func (export "run") (param externref)
                 (global.set 0 (local.get 0)) (call_indirect (i32.const 1)) (i32.store8 (i32.const 70000) (memory.size)))"#,
        );
        assert_eq!(table.grow(&mut world.store, 1, Value::FuncRef(Some(grow))).unwrap(), Some(1));
        world.call(instance, "run", &[object]).unwrap();
        assert_eq!(memory.data(&world.store)[70000], 2);
        assert_eq!(memory.grow(&mut world.store, 2), None);
        let Value::ExternRef(Some(held)) = global.get(&world.store) else { panic!("the global is empty") };
        assert_eq!(held.get(&world.store), Some(&"an object"));
    });
}

#[test]
fn wrong_values_and_handles_of_another_store_are_refused() {
    each(|world| {
        let mut other = Store::new().unwrap();
        let foreign = Func::new(&mut other, FuncType::new([], []), |_, _, _| Ok(()));
        let instance = world.add(
            r#"(table (export "t") 1 funcref) (global (export "g") i32 (i32.const 0)) (memory (export "m") 1)
               (func (export "f") (param funcref))"#,
        );
        let (store, reference) = (&mut world.store, Value::FuncRef(Some(foreign)));
        let (function, table) = (instance.func(store, "f").unwrap(), instance.table(store, "t").unwrap());
        for outcome in [
            function.call(store, &[]).map(drop),
            function.call(store, &[1.into()]).map(drop),
            function.call(store, &[reference]).map(drop),
            foreign.call(store, &[]).map(drop),
            table.set(store, 0, reference),
            table.set(store, 0, Value::ExternRef(None)),
            instance.global(store, "g").unwrap().set(store, 1.into()),
            Memory::new(store, Limits { minimum: 65537, maximum: None }).map(drop),
        ] {
            assert!(matches!(outcome, Err(Error::Type(_))), "{outcome:?}");
        }
        let memory = instance.memory(store, "m").unwrap();
        assert!(panic::catch_unwind(AssertUnwindSafe(|| memory.data(&other).len())).is_err());
        world.imports.define("host", "f", foreign);
        assert!(matches!(world.try_add(r#"(import "host" "f" (func))"#), Err(Error::Type(_))));
    });
}

#[test]
fn a_host_function_may_run_another_store() {
    each(|world| {
        let (other, traps) = (RefCell::new(Store::new().unwrap()), Rc::new(Cell::new(0)));
        let module = Module::new(r#"(module (func $f (export "f") (call $f)))"#).unwrap();
        let (inner, counted) =
            (Instance::new(&mut other.borrow_mut(), &module, &Imports::new()).unwrap(), traps.clone());
        world.host((&[], &[]), move |_, _, _| {
            let store = &mut other.borrow_mut();
            assert!(matches!(inner.func(store, "f").unwrap().call(store, &[]), Err(Error::Trap(_))));
            counted.set(counted.get() + 1);
            Ok(())
        });
        let instance = world
            .add(r#"(import "host" "f" (func $f)) (func (export "run") (call $f) (call $f) unreachable)"#);
        assert_eq!((world.trap(instance, "run", &[]).reason(), traps.get()), (Reason::Unreachable, 2));
    });
}

#[test]
fn threads_share_a_module() {
    let module = Module::new(
        r#"(module (memory 1) (func (export "f") (param i32) (result i32) (i32.load (local.get 0))))"#,
    )
    .unwrap();
    let run = || {
        let mut store = Store::new().unwrap();
        let instance = Instance::new(&mut store, &module, &Imports::new()).unwrap();
        let function = instance.func(&store, "f").unwrap();
        for turn in 0..100 {
            assert_eq!(function.call(&mut store, &[(turn << 16).into()]).is_ok(), turn == 0);
        }
    };
    std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(run)));
}

#[test]
fn the_limit_covers_memories_and_tables() {
    each(|world| {
        world.store.limit_memory(3 << 16);
        assert!(matches!(world.try_add("(memory 4)"), Err(Error::System(_))));
        let instance = world.add(
            r#"(memory 1) (table 0 funcref) (func (export "f") (result i32 i32 i32)
                 (memory.grow (i32.const 2)) (memory.grow (i32.const 1)) (table.grow (ref.null func) (i32.const 1)))"#,
        );
        assert_eq!(world.call(instance, "f", &[]).unwrap(), [1, -1, -1].map(Value::I32));
    });
}

#[test]
fn locals_beyond_those_in_registers_start_as_zero_and_keep_their_values() {
    each(|world| {
        let instance = world.add(&format!(
            r#"(func (export "f") (param i32) (result i64) (local {})
                 (loop (local.set 49000 (i64.add (local.get 49000) (i64.const 3)))
                   (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))
                 (i64.add (local.get 49000) (local.get 48000)))"#,
            "i64 ".repeat(49000)
        ));
        assert_eq!(world.call(instance, "f", &[5.into()]).unwrap(), [15i64.into()]);
    });
}

#[test]
fn other_proposals_are_refused_by_name() {
    for (proposal, text) in [
        ("threads", "(module (memory 1 1 shared))"),
        ("threads", "(module (func atomic.fence))"),
        ("memory64", "(module (memory i64 1))"),
        ("gc", "(module (type (struct)))"),
        ("gc", "(module (type (func (param (ref null 0)))))"),
        ("function-references", "(module (func (param (ref func))))"),
        ("relaxed-simd", "(module (func unreachable f32x4.relaxed_min drop))"),
        ("wide-arithmetic", "(module (func unreachable i64.mul_wide_s drop drop))"),
        ("legacy-exceptions", "(module (func try catch_all end))"),
        ("custom-page-sizes", "(module (memory 1 (pagesize 1)))"),
        ("stack-switching", "(module (func (param contref)))"),
        ("component-model", "\0asm\x0d\0\x01\0"),
    ] {
        let message = Module::new(text).unwrap_err().to_string();
        assert!(
            message.contains(&format!("unsupported: the WebAssembly proposal `{proposal}`")),
            "{text}: {message}"
        );
    }
}

#[test]
fn invalid_input_is_an_error_that_says_where() {
    let message = |input: &str| Module::new(input).unwrap_err().to_string();
    assert!(
        message("(module (func $bad (result i32) nop))")
            .starts_with("in function `wasm.0.bad`: type mismatch")
    );
    assert!(message(";; text\n(module (funk))").contains("2:10"));
    assert_eq!(message("define void @f() { ret void }"), "this is not WebAssembly");
}
