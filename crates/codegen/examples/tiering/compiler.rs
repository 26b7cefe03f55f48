//! From trees to a module. Every value of the language is an `I64`: a number, or the address of a struct or closure.

use std::collections::BTreeMap;

use subzero_codegen::builder::{Block, Condition, FunctionBuilder, Module, Signature, Type, Value, Variable};

use crate::syntax::Tree;

/// The reason of the trap that ends a division by zero.
pub const DIVISION_BY_ZERO: u8 = 1;

/// The names of the fields of each struct.
pub type Structs = BTreeMap<&'static str, Vec<&'static str>>;

/// A function gives a value, and whether that is an error.
fn signature(parameters: usize) -> Signature {
    Signature::with_results(&vec![Type::I64; parameters], &[Type::I64, Type::I1])
}

/// The address of the code, and then the captured values.
fn closure_type(captured: usize) -> Type {
    Type::structure(&[vec![Type::PTR], vec![Type::I64; captured]].concat())
}

/// A function that is yet to be compiled.
struct Waiting<'t> {
    name: String,
    /// For a lambda, what its closure holds. The closure is its first parameter.
    captured: Option<Vec<&'static str>>,
    parameters: &'t [Tree],
    body: &'t [Tree],
}

struct Compiler<'m, 't> {
    f: FunctionBuilder<'m>,
    name: &'m str,
    structs: &'m Structs,
    lambdas: Vec<Waiting<'t>>,
    variables: BTreeMap<&'static str, Variable>,
    /// Where an error goes, and what holds it there.
    handler: Block,
    error: Variable,
}

/// Compiles `(NAME (PARAMETERS) BODY)` and its lambdas. `begin` may add code at the start of the function.
pub fn compile(definition: &Tree, structs: &Structs, begin: impl Fn(&mut FunctionBuilder)) -> Module {
    let [name, parameters, body @ ..] = definition.list() else { panic!("expected a name and parameters") };
    let mut module = Module::new();
    let mut waiting =
        vec![Waiting { name: name.word().into(), captured: None, parameters: parameters.list(), body }];
    while let Some(Waiting { name, captured, parameters, body }) = waiting.pop() {
        let first = usize::from(captured.is_some());
        let mut f = module.define_function(&name, &signature(first + parameters.len()));
        let mut variables = BTreeMap::new();
        match &captured {
            None => begin(&mut f),
            Some(names) => {
                let closure = f.parameter(0);
                for (index, &name) in (1..).zip(names) {
                    let value = load_field(&mut f, closure_type(names.len()), closure, index);
                    variables.insert(name, f.variable(value));
                }
            }
        }
        for (index, name) in (first..).zip(parameters) {
            let value = f.parameter(index);
            variables.insert(name.word(), f.variable(value));
        }
        let (function, zero, handler) = (f.function(), f.zero(Type::I64), f.new_cold_block());
        let error = f.variable(zero);
        let mut compiler =
            Compiler { f, name: &name, structs, lambdas: Vec::new(), variables, handler, error };
        compiler.body(body);
        waiting.extend(compiler.lambdas);
        if captured.is_some() {
            module.make_internal(function);
        }
    }
    module
}

fn load_field(f: &mut FunctionBuilder, ty: Type, object: Value, index: u32) -> Value {
    let base = f.inttoptr(Type::PTR, object);
    let address = f.field(ty, base, index);
    f.load(ty.member(index).expect("the field exists"), address)
}

impl<'t> Compiler<'_, 't> {
    fn body(&mut self, trees: &'t [Tree]) {
        let (result, no, yes) = (self.sequence(trees), self.f.int(Type::I1, 0), self.f.int(Type::I1, 1));
        self.f.ret_all(&[result, no]);
        self.f.switch_to(self.handler);
        let error = self.f.get(self.error);
        self.f.ret_all(&[error, yes]);
    }

    /// The value of the last of some expressions.
    fn sequence(&mut self, trees: &'t [Tree]) -> Value {
        let zero = self.f.zero(Type::I64);
        trees.iter().fold(zero, |_, tree| self.expression(tree))
    }

    fn expression(&mut self, tree: &'t Tree) -> Value {
        let list = match tree {
            Tree::Word(word) if let Ok(number) = word.parse() => return self.f.int(Type::I64, number),
            Tree::Word(word) => return self.f.get(self.variables[word]),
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
                let [first, second] = [(); 2].map(|()| self.f.new_block());
                self.branch(condition, first, second);
                self.either([first, second], |compiler, way| compiler.expression([then, otherwise][way]))
            }
            ("while", [condition, body @ ..]) => {
                let [test, round, done] = [(); 3].map(|()| self.f.new_block());
                self.f.jump(test);
                self.f.switch_to(test);
                self.branch(condition, round, done);
                self.f.switch_to(round);
                self.sequence(body);
                self.f.jump(test);
                self.f.switch_to(done);
                self.f.zero(Type::I64)
            }
            ("get", [name, field, object]) => {
                let (fields, object) = (&self.structs[name.word()], self.expression(object));
                let index = fields.iter().position(|&known| known == field.word()).expect("the field exists");
                load_field(&mut self.f, Type::structure(&vec![Type::I64; fields.len()]), object, index as u32)
            }
            ("lambda", [parameters, body @ ..]) => self.lambda(parameters.list(), body),
            ("try", [attempt, fallback]) => {
                let (start, handler, outer) = (self.f.current_block(), self.f.new_cold_block(), self.handler);
                self.either([start, handler], |compiler, way| {
                    compiler.handler = [handler, outer][way];
                    compiler.expression([attempt, fallback][way])
                })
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
            ("/", &[a, b]) => {
                let is_zero = self.f.icmp(Condition::Eq, b, 0);
                self.f.trap_if(is_zero, DIVISION_BY_ZERO);
                self.f.udiv(a, b)
            }
            ("<", &[a, b]) => {
                let is_less = self.f.icmp(Condition::Slt, a, b);
                self.f.zext(Type::I64, is_less)
            }
            ("error", []) => self.f.get(self.error),
            ("fail", &[error]) => {
                let yes = self.f.int(Type::I1, 1);
                self.fail_if(yes, error)
            }
            ("call", &[closure, ..]) => {
                let code = load_field(&mut self.f, closure_type(0), closure, 0);
                let outcome = self.f.call_indirect(&signature(arguments.len()), code, arguments);
                self.unless_failed(outcome)
            }
            _ if self.structs.contains_key(name) => self.allocate(arguments),
            _ => {
                let callee = self.f.declare_function(name, &signature(arguments.len()));
                let outcome = self.f.call(callee, arguments);
                self.unless_failed(outcome)
            }
        }
    }

    fn branch(&mut self, condition: &'t Tree, then: Block, otherwise: Block) {
        let value = self.expression(condition);
        let holds = self.f.icmp(Condition::Ne, value, 0);
        self.f.branch(holds, then, otherwise);
    }

    /// Has `fill` go on from each of two blocks, and gives the value of the way that was taken.
    fn either(&mut self, ways: [Block; 2], fill: impl Fn(&mut Self, usize) -> Value) -> Value {
        let join = self.f.new_block();
        self.f.switch_to(join);
        let result = self.f.phi(Type::I64);
        for (way, block) in ways.into_iter().enumerate() {
            self.f.switch_to(block);
            let value = fill(self, way);
            self.f.add_phi_input(result, self.f.current_block(), value);
            self.f.jump(join);
        }
        self.f.switch_to(join);
        result
    }

    /// Puts a struct of these values on the heap.
    fn allocate(&mut self, members: &[Value]) -> Value {
        let malloc = self.f.declare_function("malloc", &Signature::new(&[Type::PTR], Type::PTR));
        let object = self.f.structure(members);
        let bytes = self.f.size_of(self.f.type_of(object));
        let bytes = self.f.inttoptr(Type::PTR, bytes);
        let address = self.f.call(malloc, &[bytes]);
        self.f.store(address, object);
        self.f.ptrtoint(Type::I64, address)
    }

    fn lambda(&mut self, parameters: &'t [Tree], body: &'t [Tree]) -> Value {
        let name = format!("{}.{}", self.name, self.lambdas.len());
        let code = self.f.declare_function(&name, &signature(1 + parameters.len()));
        let mut members = vec![self.f.address(code)];
        members.extend(self.variables.values().map(|&variable| self.f.get(variable)));
        let captured = Some(self.variables.keys().copied().collect());
        self.lambdas.push(Waiting { name, captured, parameters, body });
        self.allocate(&members)
    }

    fn unless_failed(&mut self, outcome: Value) -> Value {
        let (value, has_failed) = (self.f.member(outcome, 0), self.f.member(outcome, 1));
        self.fail_if(has_failed, value)
    }

    fn fail_if(&mut self, has_failed: Value, value: Value) -> Value {
        let (failure, next) = (self.f.new_cold_block(), self.f.new_block());
        self.f.branch(has_failed, failure, next);
        self.f.switch_to(failure);
        self.f.set(self.error, value);
        self.f.jump(self.handler);
        self.f.switch_to(next);
        value
    }
}
