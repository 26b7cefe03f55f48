//! The language of `docs/tutorial.md`, with structs, closures, errors and two tiers. Each function starts as quickly
//! made code that counts its calls. Once it is hot, another thread compiles it well and swaps it in.

#![expect(unsafe_code, reason = "it calls generated code")]

mod compiler;
mod syntax;

use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Sender};
use std::thread;

use compiler::{DIVISION_BY_ZERO, Structs, compile};
use subzero_codegen::builder::{AtomicOp, Condition, Data, FunctionBuilder, Signature, Type};
use subzero_codegen::jit::{Code, Handle, Jit};
use subzero_codegen::{Error, Recipe};
use syntax::Tree;

const PROGRAM: &str = "
    (struct range low high)
    (fib (n) (if (< n 2) n (+ (fib (- n 1)) (fib (- n 2)))))
    (sum (range term)
        (set n (get range low range))
        (set total 0)
        (while (< n (get range high range)) (set total (+ total (call term n))) (set n (+ n 1)))
        total)
    (checked (n) (if (< n 0) (fail n) n))
    (main (limit) (sum (range 0 (checked limit)) (lambda (n) (/ (fib n) (- limit 30)))))
    (safe (limit) (try (main limit) (- 0 (error))))";

/// The number of the call that makes a function hot.
const HOT: i64 = 1000;

/// What every function returns.
#[derive(Debug, PartialEq)]
#[repr(C)]
struct Outcome {
    value: i64,
    has_failed: bool,
}

/// Where compiled code reports that the function of this number is hot.
extern "C" fn report_hot(reports: &Sender<usize>, number: usize) {
    reports.send(number).expect("the optimizer listens");
}

fn count_calls(f: &mut FunctionBuilder, number: usize) {
    let calls = f.define_data(&format!("calls of {number}"), Data::new().zeros(8).writable());
    let (calls, one) = (f.address(calls), f.int(Type::I64, 1));
    let count = f.atomic_update(AtomicOp::Add, calls, one, Ordering::Relaxed);
    let (is_hot, report, start) = (f.icmp(Condition::Eq, count, HOT), f.new_cold_block(), f.new_block());
    f.branch(is_hot, report, start);
    f.switch_to(report);
    let callee = f.declare_function("report_hot", &Signature::new(&[Type::PTR, Type::PTR], Type::VOID));
    let reports = f.declare_data("reports");
    let arguments = [f.address(reports), f.int(Type::PTR, number as i64)];
    f.call(callee, &arguments);
    f.jump(start);
    f.switch_to(start);
}

fn main() -> Result<(), Error> {
    let trees = Tree::parse(&mut { PROGRAM });
    let (structs, definitions): (Vec<_>, Vec<_>) =
        trees.into_iter().partition(|tree| tree.list()[0].word() == "struct");
    let fields = |tree: &Tree| (tree.list()[1].word(), tree.list()[2..].iter().map(Tree::word).collect());
    let structs: Structs = structs.iter().map(fields).collect();
    let (reports, hot_functions) = mpsc::channel::<usize>();
    let reports = Box::new(reports);

    let jit = Jit::new()?;
    jit.define("report_hot", report_hot as *const u8)?;
    jit.define("reports", (&raw const *reports).cast())?;
    for definition in &definitions {
        jit.make_replaceable(definition.list()[0].word())?;
    }
    let mut quick = Vec::new();
    for (number, definition) in definitions.iter().enumerate() {
        let module = compile(definition, &structs, |f| count_calls(f, number));
        quick.push(jit.add_with(&module, Recipe::Om1)?);
    }
    // SAFETY: both have one parameter, and `quick` is kept until the last call has returned.
    let [main, safe]: [Handle<extern "C" fn(i64) -> Outcome>; 2] =
        unsafe { [jit.handle("main")?, jit.handle("safe")?] };

    let shared = jit.clone();
    let optimizer = thread::spawn(move || {
        let optimize =
            |number: usize| shared.add_with(&compile(&definitions[number], &structs, |_| {}), Recipe::O2);
        hot_functions.iter().map(optimize).collect::<Result<Vec<Code>, Error>>()
    });
    assert_eq!(main(31), Outcome { value: 2_178_308, has_failed: false });
    assert_eq!(main(-5), Outcome { value: -5, has_failed: true });
    assert_eq!(safe(-5), Outcome { value: 5, has_failed: false });
    // SAFETY: the closure has nothing to drop.
    let trap = unsafe { jit.catch_trap(|| main(30)) }?.expect_err("it divides by zero");
    assert_eq!((trap.place.trap_reason, &*trap.place.function), (Some(DIVISION_BY_ZERO), "main.0"));

    drop(reports);
    let optimized = optimizer.join().expect("the optimizer does not panic")?;
    assert_eq!(optimized.len(), 1, "only `fib` is hot");
    assert_eq!(main(32).value, 1_762_278);
    Ok(())
}
