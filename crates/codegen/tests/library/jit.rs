//! Linking, threads, replacement, unwinding and the life of code.

use std::backtrace::Backtrace;
use std::process::{Command, Output};
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering};
use std::{env, fs, panic, thread};

use subzero_codegen::builder::{Data, FunctionBuilder, Module, Signature, Type, Value};
use subzero_codegen::jit::{Code, Jit};
use subzero_codegen::{Options, Recipe};

pub type Unary = extern "C-unwind" fn(i64) -> i64;

pub fn signature() -> Signature {
    Signature::new(&[Type::I64], Type::I64)
}

pub fn define(module: &mut Module, name: &str, body: impl FnOnce(&mut FunctionBuilder, Value) -> Value) {
    let mut f = module.define_function(name, &signature());
    let argument = f.parameter(0);
    let result = body(&mut f, argument);
    f.ret(result);
}

/// A module whose function `name` adds `step` to its argument, or to what `callee` makes of that.
pub fn adder(name: &str, callee: Option<&str>, step: i64) -> Module {
    let mut module = Module::new();
    define(&mut module, name, |f, mut value| {
        if let Some(callee) = callee {
            let callee = f.declare_function(callee, &signature());
            value = f.call(callee, &[value]);
        }
        let step = f.int(Type::I64, step);
        f.add(value, step)
    });
    module
}

/// A module whose function `name` adds its argument to the thread-local `total`, and gives the sum.
pub fn accumulator(name: &str, initial: Option<i64>) -> Module {
    let mut module = Module::new();
    let total = match initial {
        Some(initial) => {
            module.define_data("total", Data::new().bytes(initial.to_le_bytes()).zeros(1000).thread_local())
        }
        None => module.declare_thread_local("total"),
    };
    define(&mut module, name, |f, step| {
        let address = f.address(total);
        let old = f.load(Type::I64, address);
        let sum = f.add(old, step);
        f.store(address, sum);
        sum
    });
    module
}

pub fn unary(code: &Code, name: &str) -> Unary {
    // SAFETY: every function here has this signature, and the tests keep its code while they call it.
    unsafe { code.function(name) }.unwrap()
}

/// The access that the system gives to an address, such as `r-x`.
pub fn access(address: *mut u8) -> String {
    let (maps, number) =
        (fs::read_to_string("/proc/self/maps").unwrap(), |digits| usize::from_str_radix(digits, 16).unwrap());
    // The C library of MIPS makes every stack executable.
    assert!(cfg!(target_arch = "mips") || !maps.contains(" rwx"));
    let holder = maps.lines().find_map(|line| {
        let (range, rest) = line.split_once(' ')?;
        let (start, end) = range.split_once('-')?;
        (number(start)..number(end)).contains(&address.addr()).then(|| rest[..3].to_owned())
    });
    holder.unwrap()
}

/// Runs the calling test again in a process of its own. In that process, it gives `None`.
pub fn run_alone() -> Option<Output> {
    const ALONE: &str = "SUBZERO_TEST_IS_ALONE";
    let mut again = Command::new(env::current_exe().unwrap());
    again.args(["--exact", thread::current().name().unwrap(), "--nocapture"]).env(ALONE, "1");
    env::var_os(ALONE).is_none().then(|| again.output().unwrap())
}

/// Whether the calling test has just passed in a process of its own, where no other takes memory.
pub fn has_passed_alone() -> bool {
    let Some(output) = run_alone() else { return false };
    assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"), "{output:?}");
    eprint!("{}", String::from_utf8_lossy(&output.stderr));
    true
}

/// A size from `/proc/self/status`.
pub fn kibibytes(field: &str) -> i64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    status.split_once(field).unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
}

#[test]
fn modules_call_each_other_and_the_host() {
    let jit = Jit::new().unwrap();
    let first = jit.add(&adder("first", Some("llabs"), 1)).unwrap();
    let second = jit.add(&adder("second", Some("first"), 10)).unwrap();
    assert!(
        jit.add(&adder("first", None, 0)).unwrap_err().to_string().contains("`first` is already defined")
    );
    drop(first);
    assert_eq!(unary(&second, "second")(-100), 111);
    assert!(jit.add(&adder("third", Some("first"), 0)).unwrap_err().to_string().contains("defined nowhere"));
    assert!(jit.define("second", std::ptr::null()).is_err() && second.address("first").is_err());
    assert_eq!(unary(&jit.add(&adder("first", None, 5)).unwrap(), "first")(0), 5);
}

#[test]
#[cfg(all(feature = "x86", feature = "mips32"))]
fn another_target_than_the_host_is_refused() {
    let other = Options::new().target(if cfg!(target_arch = "mips") { "x86-64" } else { "mips32" });
    assert_eq!(Jit::with_options(&other).unwrap_err().kind(), subzero_codegen::ErrorKind::Options);
}

#[test]
fn unknown_processor_is_an_error() {
    let error = Jit::with_options(&Options::new().cpu("z80")).unwrap_err();
    assert!(error.to_string().contains("unknown processor `z80`"), "{error}");
}

#[test]
fn threads_add_long_chains_at_once() {
    // The other hosts are tested under an emulator, where this is slow.
    const LINKS: i64 = if cfg!(target_arch = "x86_64") { 1500 } else { 20 };
    let jit = &Jit::new().unwrap();
    thread::scope(|scope| {
        for chain in 0..4 {
            let work = move || {
                let name = |link: i64| format!("chain{chain}.{link}");
                let mut last = jit.add(&adder(&name(0), None, chain)).unwrap();
                for link in 1..=LINKS {
                    last = jit.add(&adder(&name(link), Some(&name(link - 1)), 1)).unwrap();
                }
                assert_eq!(unary(&last, &name(LINKS))(0), LINKS + chain);
            };
            // Too small a stack to free the chain by recursion.
            thread::Builder::new().stack_size(200 << 10).spawn_scoped(scope, work).unwrap();
        }
    });
}

#[test]
fn a_function_is_replaced_while_threads_run_it() {
    const VERSIONS: i64 = 200;
    let jit = Jit::new().unwrap();
    jit.make_replaceable("version").unwrap();
    let caller = jit.add(&adder("caller", Some("version"), 0)).unwrap();
    let mut versions = vec![jit.add_with(&adder("version", None, 0), Recipe::Om1).unwrap()];
    thread::scope(|scope| {
        for function in [unary(&caller, "caller"), unary(&versions[0], "version")] {
            scope.spawn(move || {
                let mut seen = 0;
                while seen < VERSIONS {
                    let now = function(0);
                    assert!((seen..=VERSIONS).contains(&now));
                    seen = now;
                }
            });
        }
        versions.extend(
            (1..=VERSIONS).map(|version| jit.add_with(&adder("version", None, version), Recipe::O2).unwrap()),
        );
    });
    drop((versions, jit));
    assert_eq!(unary(&caller, "caller")(0), VERSIONS);
}

#[test]
fn panics_and_backtraces_pass_through() {
    static SAW_CALLER: AtomicBool = AtomicBool::new(false);
    extern "C-unwind" fn fail(number: i64) -> i64 {
        SAW_CALLER
            .store(Backtrace::force_capture().to_string().contains("beyond_the_code"), Ordering::Relaxed);
        panic::resume_unwind(Box::new(number))
    }
    #[inline(never)]
    fn beyond_the_code(function: Unary) -> i64 {
        *panic::catch_unwind(|| function(7)).unwrap_err().downcast().unwrap()
    }
    for recipe in [Recipe::O2, Recipe::Om1] {
        let jit = Jit::with_options(&Options::new().recipe(recipe)).unwrap();
        jit.define("fail", fail as *const u8).unwrap();
        let _inner = jit.add(&adder("inner", Some("fail"), 1)).unwrap();
        let outer = jit.add(&adder("outer", Some("inner"), 1)).unwrap();
        assert_eq!(beyond_the_code(unary(&outer, "outer")), 7);
        assert!(SAW_CALLER.swap(false, Ordering::Relaxed));
    }
}

#[test]
fn each_thread_has_its_own_variables() {
    let jit = Jit::new().unwrap();
    let (owner, user) =
        (jit.add(&accumulator("own", Some(100))).unwrap(), jit.add(&accumulator("use", None)).unwrap());
    let (own, borrowed) = (unary(&owner, "own"), unary(&user, "use"));
    assert_eq!([own(1), borrowed(2)], [101, 103]);
    thread::spawn(move || assert_eq!([borrowed(5), own(5)], [105, 110])).join().unwrap();
    assert_eq!(own(0), 103);
    assert!(owner.address("total").is_err());
}

#[test]
#[cfg(feature = "text")]
fn destructors_run_when_code_is_freed_and_weak_data_is_shared() {
    static STATE: AtomicI32 = AtomicI32::new(0);
    let text = b"@state = external global i32
        @shared = linkonce_odr global i64 0
        @llvm.global_ctors = appending global [1 x {i32, ptr, ptr}] [{i32, ptr, ptr} {i32 65535, ptr @up, ptr null}]
        @llvm.global_dtors = appending global [1 x {i32, ptr, ptr}] [{i32, ptr, ptr} {i32 65535, ptr @down, ptr null}]
        define internal void @up() { atomicrmw add ptr @state, i32 1 seq_cst  ret void }
        define internal void @down() { atomicrmw sub ptr @state, i32 1 seq_cst  ret void }";
    let jit = Jit::new().unwrap();
    jit.define("state", STATE.as_ptr().cast()).unwrap();
    // SAFETY: the constructor and destructor only count.
    let codes = [(); 2].map(|()| unsafe { jit.add_ir(text) }.unwrap());
    assert_eq!(codes[0].address("shared").unwrap(), codes[1].address("shared").unwrap());
    assert_eq!(STATE.load(Ordering::SeqCst), 2);
    drop(codes);
    assert_eq!(STATE.load(Ordering::SeqCst), 0);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it reads /proc")]
fn code_is_not_writable_and_data_is_not_executable() {
    let mut module = adder("code", None, 0);
    module.define_data("data", Data::new().zeros(8).writable());
    let code = Jit::new().unwrap().add(&module).unwrap();
    assert_eq!(["code", "data"].map(|name| access(code.address(name).unwrap())), ["r-x", "rw-"]);
}

#[test]
#[cfg(feature = "text")]
#[cfg_attr(not(target_os = "linux"), ignore = "it reads /proc")]
fn constants_that_hold_addresses_are_not_writable() {
    let text = br#"@target = global i8 0
        @table = constant ptr @target
        $own = comdat any
        @own = linkonce_odr constant ptr @target, comdat
        @list = global ptr null, section ".init_array""#;
    // SAFETY: it has no code.
    let code = unsafe { Jit::new().unwrap().add_ir(text) }.unwrap();
    let address = |name| code.address(name).unwrap();
    assert_eq!(
        ["target", "table", "own", "list"].map(|name| access(address(name))),
        ["rw-", "r-x", "r-x", "r-x"]
    );
    // SAFETY: it holds a pointer.
    assert_eq!(unsafe { *address("table").cast::<*mut u8>() }, address("target"));
}

/// A module that defines or only calls `name` with this signature.
fn with_signature(name: &str, signature: &Signature, is_defined: bool) -> Module {
    let mut module = Module::new();
    let function = module.declare_function(name, signature);
    if is_defined {
        module.define_function(name, signature).trap();
    } else {
        let table = module.define_data("table", Data::new().address(function));
        module.make_internal(table);
    }
    module
}

fn refusal(jit: &Jit, module: &Module) -> String {
    jit.add(module).unwrap_err().to_string()
}

#[test]
fn a_function_keeps_its_signature() {
    let jit = Jit::new().unwrap();
    ["defined_first", "imported_first"].into_iter().for_each(|name| jit.make_replaceable(name).unwrap());
    let _fixed = jit.add(&adder("fixed", None, 1)).unwrap();
    let first = jit.add(&adder("defined_first", None, 2)).unwrap();
    let caller = jit.add(&adder("caller", Some("imported_first"), 0)).unwrap();
    for other in [
        Signature::new(&[Type::I64], Type::F64),
        Signature::new(&[Type::I32], Type::I64),
        Signature::new(&[Type::I64, Type::I64], Type::I64),
        signature().variadic(),
    ] {
        for name in ["defined_first", "imported_first"] {
            for is_defined in [false, true] {
                assert!(
                    refusal(&jit, &with_signature(name, &other, is_defined)).contains("another signature")
                );
            }
        }
        assert!(
            refusal(&jit, &with_signature("fixed", &other, false)).contains("`fixed` has another signature")
        );
    }
    let _version = jit.add(&adder("imported_first", None, 3)).unwrap();
    assert_eq!([unary(&first, "defined_first")(0), unary(&caller, "caller")(0)], [2, 3]);
}

#[test]
#[cfg(feature = "text")]
fn signatures_are_compared_between_ir_and_built_modules() {
    let jit = Jit::new().unwrap();
    ["f", "pair"].into_iter().for_each(|name| jit.make_replaceable(name).unwrap());
    // SAFETY: no module has constructors.
    let add =
        |text: &str| unsafe { jit.add_ir(text.as_bytes()) }.map(drop).map_err(|error| error.to_string());
    let built = jit.add(&adder("f", None, 1)).unwrap();
    assert!(add("define i32 @f(i64) { ret i32 0 }").unwrap_err().contains("another signature"));
    add("define i64 @f(i64) { ret i64 9 }").unwrap();
    assert_eq!(unary(&built, "f")(0), 9);
    // C declares a function so if it knows only its name.
    add("declare void @f()  @address = global ptr @f").unwrap();
    add("define void @pair({i32, float}) { ret void }").unwrap();
    add("@other = internal global {i8} zeroinitializer  define void @pair({i32, float}) { ret void }")
        .unwrap();
    assert!(add("define void @pair({float, i32}) { ret void }").unwrap_err().contains("another signature"));
}

#[test]
fn a_function_is_never_bound_to_data() {
    static OF_HOST: AtomicI32 = AtomicI32::new(0);
    let (jit, mut module, on_heap) = (Jit::new().unwrap(), Module::new(), Box::new(0u8));
    module.define_data("constant", Data::new().zeros(8));
    module.define_data("variable", Data::new().zeros(8).writable());
    let _data = jit.add(&module).unwrap();
    jit.define("static", OF_HOST.as_ptr().cast()).unwrap();
    jit.define("heap", &*on_heap).unwrap();
    for name in ["constant", "variable", "static", "heap", if cfg!(windows) { "_environ" } else { "environ" }]
    {
        let refusal = refusal(&jit, &adder("caller", Some(name), 0));
        assert!(refusal.contains(name) && refusal.contains("data"), "{refusal}");
    }
    jit.make_replaceable("replaceable").unwrap();
    let mut module = Module::new();
    module.define_data("replaceable", Data::new().zeros(8));
    assert!(refusal(&jit, &module).contains("another kind"));

    let foreign = Jit::new().unwrap().add(&adder("foreign", None, 4)).unwrap();
    jit.define("foreign", foreign.address("foreign").unwrap()).unwrap();
    assert_eq!(unary(&jit.add(&adder("caller", Some("foreign"), 1)).unwrap(), "caller")(0), 5);
}

#[test]
#[cfg_attr(windows, ignore = "Wine 8 leaves a handler too little stack")]
fn alone_a_large_frame_stops_at_the_guard_page() {
    if let Some(output) = run_alone() {
        return assert!(
            String::from_utf8_lossy(&output.stderr).contains("overflowed its stack"),
            "{output:?}"
        );
    }
    let mut module = Module::new();
    define(&mut module, "deep", |f, value| {
        let (slot, callee) = (
            f.stack_slot(1 << 20, 8),
            f.declare_function("strlen", &Signature::new(&[Type::PTR], Type::VOID)),
        );
        f.store(slot, value);
        f.call(callee, &[slot]);
        value
    });
    let code = Jit::new().unwrap().add(&module).unwrap();
    let deep = unary(&code, "deep");
    thread::Builder::new().stack_size(200 << 10).spawn(move || deep(0)).unwrap().join().unwrap();
}

#[test]
#[cfg(unix)]
fn the_perf_map_names_functions() {
    let jit = Jit::new().unwrap();
    jit.write_perf_map().unwrap();
    let code = jit.add(&adder("profiled", None, 1)).unwrap();
    let path = format!("/tmp/perf-{}.map", std::process::id());
    let map = fs::read_to_string(&path).unwrap();
    fs::remove_file(path).unwrap();
    let words: Vec<_> = map.lines().last().unwrap().split(' ').collect();
    assert_eq!(
        [words[0], words[2]],
        [&format!("{:x}", code.address("profiled").unwrap().addr()), "profiled"]
    );
    assert!((1..64).contains(&u32::from_str_radix(words[1], 16).unwrap()));
}

/// `SUBZERO_MODULES` sets the count.
#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it reads /proc")]
fn alone_a_loop_of_modules_stays_flat_in_memory() {
    if has_passed_alone() {
        return;
    }
    let count = env::var("SUBZERO_MODULES").map_or(5000, |count| count.parse().unwrap());
    let jit = Jit::new().unwrap();
    let sizes_after = |count: i64| {
        for number in 0..count {
            let name = format!("function{number}");
            assert_eq!(unary(&jit.add(&accumulator(&name, Some(number))).unwrap(), &name)(1), number + 1);
        }
        ["VmSize:", "VmRSS:"].map(kibibytes)
    };
    let (before, after) = (sizes_after(200), sizes_after(count));
    assert!(before.iter().zip(&after).all(|(before, after)| after - before < 512), "{before:?} {after:?}");
}
