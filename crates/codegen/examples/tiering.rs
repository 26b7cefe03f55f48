//! A small language with two tiers. Each function starts as quickly made code that counts its calls. Once it is
//! hot, another thread compiles it well and swaps it in, while the program runs on.

#![expect(unsafe_code, reason = "it calls generated code")]

use std::collections::HashMap;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Sender};
use std::thread;

use subzero_codegen::builder::{
    AtomicOp, Condition, Data, FunctionBuilder, Module, Signature, Type, Value, Variable,
};
use subzero_codegen::jit::{Code, Jit};
use subzero_codegen::{Error, Recipe};

const PROGRAM: &str = "
    (fib (n) (if (< n 2) n (+ (fib (- n 1)) (fib (- n 2)))))
    (main (limit) (set sum 0) (while (< 0 limit) (set sum (+ sum (fib limit))) (set limit (- limit 1))) sum)";

/// The number of the call that makes a function hot.
const HOT: i64 = 1000;

enum Tree {
    Word(&'static str),
    List(Vec<Tree>),
}

impl Tree {
    /// Reads trees up to the end of the text or of the current list.
    fn parse(text: &mut &'static str) -> Vec<Self> {
        let mut trees = Vec::new();
        loop {
            *text = text.trim_start();
            let end = text.find([' ', '\n', '(', ')']).unwrap_or(text.len());
            let token;
            (token, *text) = text.split_at(end.max(1).min(text.len()));
            trees.push(match token {
                "" | ")" => return trees,
                "(" => Self::List(Self::parse(text)),
                word => Self::Word(word),
            });
        }
    }

    fn word(&self) -> &'static str {
        let Self::Word(word) = self else { panic!("expected a word") };
        word
    }

    fn list(&self) -> &[Self] {
        let Self::List(list) = self else { panic!("expected a list") };
        list
    }
}

fn signature(parameters: usize) -> Signature {
    Signature::new(&vec![Type::I64; parameters], Type::I64)
}

struct Compiler<'a> {
    f: FunctionBuilder<'a>,
    variables: HashMap<&'static str, Variable>,
}

impl Compiler<'_> {
    /// The value of the last of some expressions.
    fn sequence(&mut self, trees: &[Tree]) -> Value {
        let zero = self.f.int(Type::I64, 0);
        trees.iter().fold(zero, |_, tree| self.expression(tree))
    }

    fn expression(&mut self, tree: &Tree) -> Value {
        let list = match tree {
            Tree::Word(word) => {
                return match word.parse() {
                    Ok(number) => self.f.int(Type::I64, number),
                    Err(_) => self.f.get(self.variables[word]),
                };
            }
            Tree::List(list) => list,
        };
        match (list[0].word(), &list[1..]) {
            ("set", [name, value]) => {
                let value = self.expression(value);
                let variable = *self.variables.entry(name.word()).or_insert_with(|| self.f.variable(value));
                self.f.set(variable, value);
                value
            }
            ("if", [condition, then, otherwise]) => {
                let (condition, zero) = (self.condition(condition), self.f.int(Type::I64, 0));
                let result = self.f.variable(zero);
                let [first, second, join] = [(); 3].map(|()| self.f.new_block());
                self.f.branch(condition, first, second);
                for (block, tree) in [(first, then), (second, otherwise)] {
                    self.f.switch_to(block);
                    let value = self.expression(tree);
                    self.f.set(result, value);
                    self.f.jump(join);
                }
                self.f.switch_to(join);
                self.f.get(result)
            }
            ("while", [condition, body @ ..]) => {
                let [test, round, done] = [(); 3].map(|()| self.f.new_block());
                self.f.jump(test);
                self.f.switch_to(test);
                let condition = self.condition(condition);
                self.f.branch(condition, round, done);
                self.f.switch_to(round);
                self.sequence(body);
                self.f.jump(test);
                self.f.switch_to(done);
                self.f.int(Type::I64, 0)
            }
            (name, arguments) => {
                let arguments: Vec<_> = arguments.iter().map(|tree| self.expression(tree)).collect();
                self.apply(name, &arguments)
            }
        }
    }

    fn apply(&mut self, name: &str, arguments: &[Value]) -> Value {
        match (name, arguments) {
            ("+", &[a, b]) => self.f.add(a, b),
            ("-", &[a, b]) => self.f.sub(a, b),
            ("<", &[a, b]) => {
                let is_less = self.f.icmp(Condition::Slt, a, b);
                self.f.zext(Type::I64, is_less)
            }
            _ => {
                let callee = self.f.declare_function(name, &signature(arguments.len()));
                self.f.call(callee, arguments)
            }
        }
    }

    fn condition(&mut self, tree: &Tree) -> Value {
        let (value, zero) = (self.expression(tree), self.f.int(Type::I64, 0));
        self.f.icmp(Condition::Ne, value, zero)
    }
}

/// Where compiled code reports that the function of this number is hot.
extern "C" fn report_hot(reports: &Sender<usize>, number: usize) {
    reports.send(number).expect("the optimizer listens");
}

/// Compiles one definition. Given its number, the code counts its calls.
fn compile(definition: &Tree, number: Option<usize>) -> Module {
    let [name, parameters, body @ ..] = definition.list() else { panic!("expected a name and parameters") };
    let mut module = Module::new();
    let counter = number.map(|number| {
        let calls = module.define_data("calls", Data::new().zeros(8).writable());
        module.make_internal(calls);
        (number, calls, module.declare_data("reports"))
    });
    let mut f = module.define_function(name.word(), &signature(parameters.list().len()));
    if let Some((number, calls, reports)) = counter {
        let (calls, one, hot) = (f.address(calls), f.int(Type::I64, 1), f.int(Type::I64, HOT));
        let count = f.atomic_update(AtomicOp::Add, calls, one, Ordering::Relaxed);
        let (is_hot, report, start) = (f.icmp(Condition::Eq, count, hot), f.new_block(), f.new_block());
        f.branch(is_hot, report, start);
        f.switch_to(report);
        let callee = f.declare_function("report_hot", &Signature::new(&[Type::PTR, Type::PTR], Type::VOID));
        let arguments = [f.address(reports), f.int(Type::PTR, number as i64)];
        f.call(callee, &arguments);
        f.jump(start);
        f.switch_to(start);
    }
    let variables = parameters.list().iter().enumerate().map(|(index, name)| {
        let value = f.parameter(index);
        (name.word(), f.variable(value))
    });
    let mut compiler = Compiler { variables: variables.collect(), f };
    let result = compiler.sequence(body);
    compiler.f.ret(result);
    module
}

fn main() -> Result<(), Error> {
    let definitions = Tree::parse(&mut { PROGRAM });
    let (reports, hot_functions) = mpsc::channel::<usize>();
    let reports = Box::new(reports);

    let jit = Jit::new()?;
    jit.define("report_hot", report_hot as *const u8)?;
    jit.define("reports", (&raw const *reports).cast())?;
    for definition in &definitions {
        jit.make_replaceable(definition.list()[0].word())?;
    }
    let quick = definitions
        .iter()
        .enumerate()
        .map(|(number, tree)| jit.add_with(&compile(tree, Some(number)), Recipe::Om1));
    let quick: Vec<Code> = quick.collect::<Result<_, _>>()?;
    // SAFETY: `main` has one parameter, and all code is kept until the last call has returned.
    let main = unsafe { quick[1].function::<extern "C" fn(i64) -> i64>("main")? };

    let optimizer = thread::spawn(move || {
        let optimize = |number: usize| jit.add_with(&compile(&definitions[number], None), Recipe::O2);
        hot_functions.iter().map(optimize).collect::<Result<Vec<Code>, Error>>()
    });
    assert_eq!(main(32), 5_702_886);
    drop(reports);
    let optimized = optimizer.join().expect("the optimizer does not panic")?;
    assert_eq!(optimized.len(), 1, "only `fib` is hot");
    assert_eq!(main(10), 143);
    Ok(())
}
