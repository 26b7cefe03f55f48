//! Subzero's side.

use subzero_codegen::builder::{
    self, Block, Condition, FunctionBuilder, Module, Signature, Type, Value, Variable,
};
use subzero_codegen::jit::{Code, Jit};
use subzero_codegen::{Options, Recipe};

use crate::program::{self, Builder, Case, Function, Helper, Operator};

const HELPER_NAMES: [&str; 3] = ["length", "entry", "pair"];

pub struct Subzero {
    jit: Jit,
    codes: Vec<Code>,
}

impl Subzero {
    pub fn new(recipe: Recipe) -> Self {
        let jit = Jit::with_options(&Options::new().recipe(recipe)).unwrap();
        jit.define("scramble", program::scramble as *const u8).unwrap();
        Self { jit, codes: Vec::new() }
    }
}

impl crate::Compiler for Subzero {
    fn compile(&mut self, name: &str, case: Case) -> Function {
        let mut module = Module::new();
        let scramble = module.declare_function("scramble", &Signature::new(&[Type::I64], Type::I64));
        let (signature, mut helpers) = (&Signature::new(&[Type::PTR, Type::I64], Type::I64), Vec::new());
        for &helper in case.functions() {
            let f = module
                .define_function(helper.map_or(name, |helper| HELPER_NAMES[helper as usize]), signature);
            let function = f.function();
            case.build(&mut Adapter { f, scramble, helpers: &helpers }, helper);
            if helper.is_some() {
                module.make_internal(function);
                helpers.push(function);
            }
        }
        let code = self.jit.add(&module).unwrap();
        // SAFETY: this is its signature, and `codes` keeps it.
        let function = unsafe { code.function(name) }.unwrap();
        self.codes.push(code);
        function
    }

    fn free(&mut self) {
        self.codes.clear();
    }
}

struct Adapter<'a> {
    f: FunctionBuilder<'a>,
    scramble: builder::Function,
    helpers: &'a [builder::Function],
}

impl Builder for Adapter<'_> {
    type Value = Value;
    type Block = Block;
    type Variable = Variable;

    fn parameter(&mut self, index: usize) -> Value {
        self.f.parameter(index)
    }

    fn constant(&mut self, number: i64) -> Value {
        self.f.int(Type::I64, number)
    }

    fn binary(&mut self, operator: Operator, a: Value, b: Value) -> Value {
        match operator {
            Operator::Add => self.f.add(a, b),
            Operator::Sub => self.f.sub(a, b),
            Operator::Mul => self.f.mul(a, b),
            Operator::And => self.f.and(a, b),
            Operator::Xor => self.f.xor(a, b),
            Operator::ShiftRight => self.f.lshr(a, b),
        }
    }

    fn variable(&mut self, value: Value) -> Variable {
        self.f.variable(value)
    }

    fn get(&mut self, variable: Variable) -> Value {
        self.f.get(variable)
    }

    fn set(&mut self, variable: Variable, value: Value) {
        self.f.set(variable, value);
    }

    fn element(&mut self, table: Value, index: Value) -> Value {
        self.f.element(Type::I64, table, index)
    }

    fn load(&mut self, address: Value) -> Value {
        self.f.load(Type::I64, address)
    }

    fn store(&mut self, address: Value, value: Value) {
        self.f.store(address, value);
    }

    fn call(&mut self, argument: Value) -> Value {
        self.f.call(self.scramble, &[argument])
    }

    fn call_helper(&mut self, helper: Helper, table: Value, argument: Value) -> Value {
        self.f.call(self.helpers[helper as usize], &[table, argument])
    }

    fn check_bounds(&mut self, index: Value, len: Value) {
        let is_outside = self.f.icmp(Condition::Uge, index, len);
        self.f.trap_if(is_outside, 1);
    }

    fn new_block(&mut self) -> Block {
        self.f.new_block()
    }

    fn switch_to(&mut self, block: Block) {
        self.f.switch_to(block);
    }

    fn jump(&mut self, to: Block) {
        self.f.jump(to);
    }

    fn branch_if_less(&mut self, a: Value, b: Value, then: Block, otherwise: Block) {
        let is_less = self.f.icmp(Condition::Slt, a, b);
        self.f.branch(is_less, then, otherwise);
    }

    fn ret(&mut self, value: Value) {
        self.f.ret(value);
    }
}
