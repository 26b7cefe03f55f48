//! Builds the same functions with Subzero and with Cranelift, and prints the median time from the first call of
//! the builder to a callable pointer, and the best time of the code. The compilers take turns, so that they share
//! any noise, and their results must agree.
//!
//! With `--brief` it takes two turns and hardly runs the code, which suits `callgrind --dump-after='*take_turn*'`.

mod cranelift;
mod program;
mod subzero;

use std::time::{Duration, Instant};

use cranelift::Cranelift;
use program::{Case, Function, TABLE_LEN};
use subzero::Subzero;
use subzero_codegen::Recipe;

const CASES: [(&str, Case); 4] = [
    ("small", Case::Loops(1)),
    ("medium", Case::Loops(20)),
    ("large", Case::Loops(400)),
    ("helpers", Case::Helpers),
];
const TURNS: usize = 15;
/// The loops that one compiler compiles in a turn, and the rounds that its code runs.
const LOOPS_PER_TURN: usize = 400;
const ROUNDS_PER_TURN: usize = 2_000_000;

trait Compiler {
    fn compile(&mut self, name: &str, case: Case) -> Function;

    /// Frees all code. Otherwise each function would get a page that the system has never touched, and under a
    /// hypervisor that can take longer than compiling it.
    fn free(&mut self);
}

struct Contender {
    name: &'static str,
    compiler: Box<dyn Compiler>,
    compile_times: Vec<Duration>,
    run_time: Duration,
}

impl Contender {
    fn new(name: &'static str, compiler: impl Compiler + 'static) -> Self {
        Self { name, compiler: Box::new(compiler), compile_times: Vec::new(), run_time: Duration::MAX }
    }

    /// Returns the result of the code. A turn's time is the mean of its functions, so rare costs count too.
    #[inline(never)]
    fn take_turn(&mut self, turn: usize, case: Case, rounds: usize) -> i64 {
        let names: Vec<_> =
            (0..LOOPS_PER_TURN / case.loops()).map(|number| format!("f{turn}.{number}")).collect();
        let started = Instant::now();
        let functions: Vec<_> = names.iter().map(|name| self.compiler.compile(name, case)).collect();
        self.compile_times.push(started.elapsed() / names.len() as u32);

        let mut table: [i64; TABLE_LEN] = std::array::from_fn(|index| index as i64);
        let started = Instant::now();
        // SAFETY: the function stays within the table.
        let result = unsafe { functions[0](table.as_mut_ptr(), (rounds / case.loops()) as i64) };
        self.run_time = self.run_time.min(started.elapsed());
        self.compiler.free();
        result
    }
}

fn main() {
    let is_brief = std::env::args().any(|argument| argument == "--brief");
    let (turns, rounds) = if is_brief { (2, LOOPS_PER_TURN) } else { (TURNS, ROUNDS_PER_TURN) };
    println!("{:<8}{:<32}{:>12}{:>10}", "case", "compiler", "compile, µs", "run, ms");
    for (size, case) in CASES {
        let mut contenders = [
            Contender::new("Subzero -O2", Subzero::new(Recipe::O2)),
            Contender::new("Cranelift speed", Cranelift::new("speed", "backtracking")),
            Contender::new("Subzero -Om1", Subzero::new(Recipe::Om1)),
            Contender::new("Cranelift none", Cranelift::new("none", "backtracking")),
            Contender::new("Cranelift none, single_pass", Cranelift::new("none", "single_pass")),
        ];
        for turn in 0..turns {
            let results = contenders.each_mut().map(|contender| contender.take_turn(turn, case, rounds));
            assert!(results.iter().all(|&result| result == results[0]), "the results differ: {results:?}");
        }
        for Contender { name, mut compile_times, run_time, .. } in contenders {
            compile_times.sort();
            let (compile, run) = (compile_times[turns / 2].as_secs_f64() * 1e6, run_time.as_secs_f64() * 1e3);
            println!("{size:<8}{name:<32}{compile:>12.1}{run:>10.2}");
        }
    }
}
