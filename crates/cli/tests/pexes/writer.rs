//! Writes small pexes.

/// An entry of the table of types, which is the same in every pexe.
#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    Void,
    I1,
    I8,
    I16,
    I32,
    I64,
    Double,
    /// `<4 x i32>`
    Vector,
}

const TYPE_RECORDS: [&[u64]; 8] =
    [&[2], &[7, 1], &[7, 8], &[7, 16], &[7, 32], &[7, 64], &[4], &[12, 4, Type::I32 as u64]];

/// The binary operators, by their numbers.
#[derive(Clone, Copy)]
pub enum Operator {
    Add = 0,
    Sub = 1,
    UDiv = 3,
    SDiv = 4,
    URem = 5,
    SRem = 6,
}

/// A value. It gets its number once all are known.
#[derive(Clone, Copy)]
pub enum Value {
    Function(usize),
    Variable(usize),
    Parameter(usize),
    Constant(usize),
    Result(usize),
}

#[derive(Clone, Copy)]
pub enum Field {
    Number(u64),
    Relative(Value),
    /// Relative, with a sign.
    Incoming(Value),
    Absolute(Value),
}

use super::stream::Encoding::{Fixed, Variable};
use super::stream::{Abbreviation, Stream};

use Field::{Absolute, Incoming, Number, Relative};

impl From<Type> for Field {
    fn from(ty: Type) -> Self {
        Number(ty as u64)
    }
}

/// A part of a variable.
pub enum Part {
    Zeros(u64),
    Bytes(Vec<u8>),
    Address(Value, i32),
}

#[derive(Default)]
pub struct Pexe {
    pub abbreviates: bool,
    /// The name, the result and parameters, and the body.
    functions: Vec<(&'static str, Vec<Type>, Option<Body>)>,
    variables: Vec<Vec<Part>>,
}

/// The blocks of a body are numbered in the order in which they end.
#[derive(Default)]
pub struct Body {
    /// The type and the record of each.
    constants: Vec<(Type, Vec<u64>)>,
    /// The code and operands of each, and how many results come before it.
    records: Vec<(u64, Vec<Field>, usize)>,
    results: usize,
    blocks: u64,
}

fn signed(number: i64) -> u64 {
    number.unsigned_abs() << 1 | u64::from(number < 0)
}

impl Body {
    fn constant(&mut self, ty: Type, record: &[u64]) -> Value {
        self.constants.push((ty, record.to_vec()));
        Value::Constant(self.constants.len() - 1)
    }

    pub fn integer(&mut self, ty: Type, number: i64) -> Value {
        self.constant(ty, &[4, signed(number)])
    }

    pub fn word(&mut self, number: i64) -> Value {
        self.integer(Type::I32, number)
    }

    pub fn double(&mut self, number: f64) -> Value {
        self.constant(Type::Double, &[6, number.to_bits()])
    }

    pub fn undef(&mut self, ty: Type) -> Value {
        self.constant(ty, &[3])
    }

    /// The number of the open block.
    pub fn block(&self) -> u64 {
        self.blocks
    }

    /// The result that is defined after `count` more.
    pub fn ahead(&self, count: usize) -> Value {
        Value::Result(self.results + count)
    }

    pub fn effect(&mut self, code: u64, fields: &[Field]) {
        self.records.push((code, fields.to_vec(), self.results));
    }

    pub fn result(&mut self, code: u64, fields: &[Field]) -> Value {
        self.effect(code, fields);
        self.results += 1;
        Value::Result(self.results - 1)
    }

    fn terminator(&mut self, code: u64, fields: &[Field]) {
        self.effect(code, fields);
        self.blocks += 1;
    }

    pub fn announce(&mut self, later: Value, ty: Type) {
        self.effect(43, &[Absolute(later), ty.into()]);
    }

    pub fn binary(&mut self, operator: Operator, a: Value, b: Value) -> Value {
        self.result(2, &[Relative(a), Relative(b), Number(operator as u64)])
    }

    pub fn plus(&mut self, a: Value, number: i64) -> Value {
        let number = self.word(number);
        self.binary(Operator::Add, a, number)
    }

    pub fn zero_extend(&mut self, value: Value, ty: Type) -> Value {
        self.result(3, &[Relative(value), ty.into(), Number(1)])
    }

    pub fn double_to_word(&mut self, value: Value) -> Value {
        self.result(3, &[Relative(value), Type::I32.into(), Number(4)])
    }

    pub fn equal(&mut self, a: Value, b: Value) -> Value {
        self.result(28, &[Relative(a), Relative(b), Number(32)])
    }

    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.result(29, &[Relative(a), Relative(b), Relative(condition)])
    }

    pub fn extract(&mut self, vector: Value, lane: i64) -> Value {
        let lane = self.word(lane);
        self.result(6, &[Relative(vector), Relative(lane)])
    }

    pub fn insert(&mut self, vector: Value, value: Value, lane: i64) -> Value {
        let lane = self.word(lane);
        self.result(7, &[Relative(vector), Relative(value), Relative(lane)])
    }

    pub fn alloca(&mut self, size: Value) -> Value {
        self.result(19, &[Relative(size), Number(4)])
    }

    /// Like a store, it promises no alignment.
    pub fn load(&mut self, ty: Type, base: Value, offset: i64) -> Value {
        let address = if offset == 0 { base } else { self.plus(base, offset) };
        self.result(20, &[Relative(address), Number(1), ty.into()])
    }

    pub fn store(&mut self, base: Value, offset: i64, value: Value) {
        let address = if offset == 0 { base } else { self.plus(base, offset) };
        self.effect(24, &[Relative(address), Relative(value), Number(1)]);
    }

    pub fn phi(&mut self, ty: Type, entries: &[(u64, Value)]) -> Value {
        let entries = entries.iter().flat_map(|&(block, value)| [Incoming(value), Number(block)]);
        self.result(16, &Vec::from_iter([ty.into()].into_iter().chain(entries)))
    }

    /// The value means nothing if `result` is void.
    pub fn call(&mut self, result: Type, callee: Value, arguments: &[Value]) -> Value {
        let is_direct = matches!(callee, Value::Function(_));
        let mut fields = vec![Number(0), Relative(callee)];
        fields.extend((!is_direct).then_some(Field::from(result)));
        fields.extend(arguments.iter().copied().map(Relative));
        let value = self.result(if is_direct { 34 } else { 44 }, &fields);
        self.results -= usize::from(result == Type::Void);
        value
    }

    pub fn jump(&mut self, to: u64) {
        self.terminator(11, &[Number(to)]);
    }

    pub fn branch(&mut self, condition: Value, then: u64, otherwise: u64) {
        self.terminator(11, &[Number(then), Number(otherwise), Relative(condition)]);
    }

    pub fn switch(&mut self, value: Value, default: u64, cases: &[(i64, u64)]) {
        let mut fields = vec![Type::I32.into(), Relative(value), Number(default), Number(cases.len() as u64)];
        fields.extend(cases.iter().flat_map(|&(number, to)| [1, 1, signed(number), to].map(Number)));
        self.terminator(12, &fields);
    }

    pub fn ret(&mut self, value: Option<Value>) {
        self.terminator(10, value.map(Relative).as_slice());
    }

    pub fn unreachable(&mut self) {
        self.terminator(15, &[]);
    }
}

/// Those that real pexes have for integers, loads, stores, binary operators and casts.
const ABBREVIATIONS: &[Abbreviation] = &[
    (11, 4, &[Variable(8)]),
    (12, 20, &[Variable(6), Variable(4), Variable(4)]),
    (12, 24, &[Variable(6), Variable(6), Variable(4)]),
    (12, 2, &[Variable(6), Variable(6), Fixed(4)]),
    (12, 3, &[Variable(6), Fixed(7), Fixed(4)]),
];

impl Pexe {
    /// `signature` is the result, then the parameters. The name may be empty.
    pub fn function(&mut self, name: &'static str, signature: &[Type], body: Option<Body>) -> Value {
        self.functions.push((name, signature.to_vec(), body));
        Value::Function(self.functions.len() - 1)
    }

    pub fn variable(&mut self, parts: impl Into<Vec<Part>>) -> Value {
        self.variables.push(parts.into());
        Value::Variable(self.variables.len() - 1)
    }

    pub fn string(&mut self, text: &str) -> Value {
        self.variable([Part::Bytes(text.bytes().chain([0]).collect())])
    }

    fn id(&self, value: Value, parameters: usize, constants: usize) -> u64 {
        let globals = self.functions.len() + self.variables.len();
        (match value {
            Value::Function(index) => index,
            Value::Variable(index) => self.functions.len() + index,
            Value::Parameter(index) => globals + index,
            Value::Constant(index) => globals + parameters + index,
            Value::Result(index) => globals + parameters + constants + index,
        }) as u64
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut stream = Stream::after(b"PEXE\x01\0\x08\0\x11\0\x04\0\x02\0\0\0");
        stream.block(8, |stream| {
            stream.record([1, 1]);
            if self.abbreviates {
                stream.define(ABBREVIATIONS);
            }
            stream.block(17, |stream| {
                stream.record([1, (TYPE_RECORDS.len() + self.functions.len()) as u64]);
                TYPE_RECORDS.iter().for_each(|record| stream.record(record.iter().copied()));
                for (_, signature, _) in &self.functions {
                    stream.record([21, 0].into_iter().chain(signature.iter().map(|&ty| ty as u64)));
                }
            });
            for (ty, (name, _, body)) in (TYPE_RECORDS.len() as u64..).zip(&self.functions) {
                let linkage = if body.is_some() && *name != "_start" { 3 } else { 0 };
                stream.record([8, ty, 0, body.is_none().into(), linkage]);
            }
            stream.block(19, |stream| self.write_variables(stream));
            stream.block(14, |stream| {
                for (id, (name, ..)) in
                    (0..).zip(&self.functions).filter(|(_, function)| !function.0.is_empty())
                {
                    stream.record([1, id].into_iter().chain(name.bytes().map(u64::from)));
                }
            });
            for (_, signature, body) in &self.functions {
                let Some(body) = body else { continue };
                stream.block(12, |stream| self.write_body(stream, signature.len() - 1, body));
            }
        });
        stream.bytes
    }

    fn write_variables(&self, stream: &mut Stream) {
        stream.record([5, self.variables.len() as u64]);
        for parts in &self.variables {
            stream.record([0, 4, 0]);
            if parts.len() > 1 {
                stream.record([1, parts.len() as u64]);
            }
            for part in parts {
                match *part {
                    Part::Zeros(size) => stream.record([2, size]),
                    Part::Bytes(ref bytes) => stream.record([3].iter().chain(bytes).map(|&byte| byte.into())),
                    Part::Address(value, addend) => {
                        stream.record([4, self.id(value, 0, 0), addend.cast_unsigned().into()]);
                    }
                }
            }
        }
    }

    fn write_body(&self, stream: &mut Stream, parameters: usize, body: &Body) {
        stream.record([1, body.blocks]);
        stream.block(11, |stream| {
            for (ty, record) in &body.constants {
                stream.record([1, *ty as u64]);
                stream.record(record.iter().copied());
            }
        });
        let id = |value| self.id(value, parameters, body.constants.len());
        for (code, fields, results) in &body.records {
            let distance = |value| id(Value::Result(*results)) as i64 - id(value) as i64;
            stream.record([*code].into_iter().chain(fields.iter().map(|field| match *field {
                Number(number) => number,
                Relative(value) => u64::from(distance(value) as u32),
                Incoming(value) => signed(distance(value)),
                Absolute(value) => id(value),
            })));
        }
    }
}
