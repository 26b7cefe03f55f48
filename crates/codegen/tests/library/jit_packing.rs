//! Many live modules, which share pages and unwind tables.

use std::sync::atomic::{AtomicBool, Ordering};
#[cfg(target_os = "linux")]
use std::{env, fs, time::Duration};
use std::{panic, thread};

use subzero_codegen::builder::{Data, Module, Type};
use subzero_codegen::jit::{Code, Jit};

use crate::jit::{Unary, access, adder, define, has_passed_alone, kibibytes, unary};

/// A JIT with the function `fail`, and enough modules that later ones are packed.
fn crowded() -> (Jit, Vec<Code>) {
    extern "C-unwind" fn fail(number: i64) -> i64 {
        panic::resume_unwind(Box::new(number))
    }
    let jit = Jit::new().unwrap();
    jit.define("fail", fail as *const u8).unwrap();
    let crowd = (0..64).map(|number| {
        // Data of this size is never packed.
        let mut module = Module::new();
        module.define_data(&format!("crowd{number}"), Data::new().zeros(2 << 20).writable());
        jit.add(&module).unwrap()
    });
    (jit.clone(), crowd.collect())
}

/// A module whose function `f{number}` adds its argument to `total{number}`, which starts as `number`.
fn counter(number: i64) -> Module {
    let mut module = Module::new();
    let total =
        module.define_data(&format!("total{number}"), Data::new().bytes(number.to_le_bytes()).writable());
    define(&mut module, &format!("f{number}"), |f, step| {
        let address = f.address(total);
        let old = f.load(Type::I64, address);
        let sum = f.add(old, step);
        f.store(address, sum);
        sum
    });
    module
}

fn thrown_by(function: Unary, number: i64) -> i64 {
    *panic::catch_unwind(|| function(number)).unwrap_err().downcast().unwrap()
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it reads /proc")]
fn small_modules_share_pages_that_are_never_writable_and_executable() {
    let (jit, _crowd) = crowded();
    let codes: Vec<_> = (0..40).map(|number| (number, jit.add(&counter(number)).unwrap())).collect();
    for (prefix, expected) in [("f", "r-x"), ("total", "rw-")] {
        let mut addresses: Vec<_> =
            codes.iter().map(|(number, code)| code.address(&format!("{prefix}{number}")).unwrap()).collect();
        assert_eq!(access(addresses[0]), expected);
        addresses.dedup_by_key(|address| address.addr() / 4096);
        assert!(addresses.len() < 30, "{addresses:?}");
    }
    let survivors: Vec<_> = codes.into_iter().step_by(7).collect();
    for (number, code) in &survivors {
        assert_eq!([1, 2].map(|step| unary(code, &format!("f{number}"))(step)), [number + 1, number + 3]);
    }
}

#[test]
fn threads_run_and_unwind_while_their_page_fills() {
    // More than one chunk holds. The other hosts are tested under an emulator, where this is slow.
    const ROUNDS: i64 = if cfg!(target_arch = "x86_64") { 60 } else { 3 };
    let (jit, _crowd) = crowded();
    let mut kept = Vec::new();
    for round in 0..ROUNDS {
        let (name, is_done) = (format!("throw{round}"), AtomicBool::new(false));
        let code = jit.add(&adder(&name, Some("fail"), 1)).unwrap();
        let function = unary(&code, &name);
        thread::scope(|scope| {
            scope.spawn(|| {
                while !is_done.load(Ordering::Relaxed) {
                    assert_eq!(thrown_by(function, round), round);
                }
            });
            let neighbours: Vec<_> = (0..40).map(|number| jit.add(&counter(number))).collect();
            let are_added = neighbours.into_iter().all(|code| code.is_ok());
            is_done.store(true, Ordering::Relaxed);
            assert!(are_added);
        });
        kept.push((function, code));
    }
    assert!(kept.iter().all(|&(function, _)| thrown_by(function, 5) == 5));
}

#[test]
#[cfg(feature = "text")]
fn landing_pads_work_in_packed_modules() {
    let text = br#"@cleaned = global i64 0
        declare i64 @fail(i64)
        declare i32 @__gcc_personality_v0(...)
        define internal i64 @inner(i64 %n) section ".text.later" {
          %result = call i64 @fail(i64 %n)
          %more = add i64 %result, 1
          ret i64 %more
        }
        define i64 @outer(i64 %n) personality ptr @__gcc_personality_v0 {
          %result = invoke i64 @inner(i64 %n) to label %done unwind label %clean
        done:
          ret i64 %result
        clean:
          %exception = landingpad {ptr, i32} cleanup
          store i64 %n, ptr @cleaned
          resume {ptr, i32} %exception
        }"#;
    let (jit, _crowd) = crowded();
    // SAFETY: it has no constructors.
    let code = unsafe { jit.add_ir(text) }.unwrap();
    assert_eq!(thrown_by(unary(&code, "outer"), 77), 77);
    // SAFETY: it is a variable of this type.
    assert_eq!(unsafe { *code.address("cleaned").unwrap().cast::<i64>() }, 77);
}

#[cfg(target_os = "linux")]
fn processor_time() -> Duration {
    // SAFETY: the call fills in a struct of plain numbers.
    let time = unsafe {
        let mut time = std::mem::zeroed();
        libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time);
        time
    };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// `SUBZERO_MODULES` sets the count. It prints the processor times, and checks none.
#[test]
#[cfg(target_os = "linux")]
fn alone_live_modules_take_little_memory_and_few_mappings() {
    if has_passed_alone() {
        return;
    }
    let count = env::var("SUBZERO_MODULES").map_or(10_000, |count| count.parse().unwrap());
    let mappings = || fs::read_to_string("/proc/self/maps").unwrap().lines().count() as i64;
    let (jit, _crowd) = crowded();
    drop(jit.add(&counter(0)).unwrap());
    let (memory_before, mappings_before) = (kibibytes("VmRSS:"), mappings());
    for order in ["oldest first", "newest first", "shuffled"] {
        let start = processor_time();
        let mut codes: Vec<_> = (0..count).map(|number| jit.add(&counter(number)).unwrap()).collect();
        let (adding, start) = (processor_time() - start, processor_time());
        (0..100).for_each(|_| assert!(panic::catch_unwind(|| panic::resume_unwind(Box::new(()))).is_err()));
        let unwinding = processor_time() - start;
        let (memory, mappings) = (kibibytes("VmRSS:") - memory_before, mappings() - mappings_before);
        assert!(
            memory * 1024 < count * 1000 && mappings < 200 + count / 500,
            "{memory} KiB in {mappings} mappings"
        );
        assert!((0..).zip(&codes).all(|(number, code)| unary(code, &format!("f{number}"))(1) == number + 1));
        match order {
            "newest first" => codes.reverse(),
            "shuffled" => fastrand::Rng::with_seed(1).shuffle(&mut codes),
            _ => {}
        }
        let start = processor_time();
        drop(codes);
        let dropping = processor_time() - start;
        eprintln!(
            "{memory} KiB, {mappings} mappings, adding {adding:.2?}, 100 panics {unwinding:.2?}, \
             dropping {order} {dropping:.2?}"
        );
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it reads /proc")]
fn alone_a_survivor_keeps_only_its_own_pages() {
    if has_passed_alone() {
        return;
    }
    let (jit, _crowd) = crowded();
    let bulky = |number| {
        let mut module = counter(number);
        module.define_data(&format!("constant{number}"), Data::new().bytes([1; 20_000]));
        module.define_data(&format!("variable{number}"), Data::new().bytes([1; 20_000]).writable());
        jit.add(&module).unwrap()
    };
    drop(bulky(0));
    let before = kibibytes("VmRSS:");
    let survivors: Vec<_> = (0..1000).map(bulky).collect::<Vec<_>>().into_iter().step_by(20).collect();
    let growth = kibibytes("VmRSS:") - before;
    assert!(growth < 8000, "{growth} KiB");
    for (number, code) in (0..).step_by(20).zip(&survivors) {
        assert_eq!(unary(code, &format!("f{number}"))(1), number + 1);
    }
}
