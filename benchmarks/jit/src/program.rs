//! The functions that both compilers get, written once against what their builders have in common.

#[derive(Clone, Copy)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    And,
    Xor,
    ShiftRight,
}

/// Builds `fn(table: *mut i64, rounds: i64) -> i64`. All numbers have 64 bits.
pub trait Builder {
    type Value: Copy;
    type Block: Copy;
    type Variable: Copy;

    fn parameter(&mut self, index: usize) -> Self::Value;
    fn constant(&mut self, number: i64) -> Self::Value;
    fn binary(&mut self, operator: Operator, a: Self::Value, b: Self::Value) -> Self::Value;
    fn variable(&mut self, value: Self::Value) -> Self::Variable;
    fn get(&mut self, variable: Self::Variable) -> Self::Value;
    fn set(&mut self, variable: Self::Variable, value: Self::Value);
    fn element(&mut self, table: Self::Value, index: Self::Value) -> Self::Value;
    fn load(&mut self, address: Self::Value) -> Self::Value;
    fn store(&mut self, address: Self::Value, value: Self::Value);
    /// Calls [`scramble`].
    fn call(&mut self, argument: Self::Value) -> Self::Value;
    /// Calls an earlier function of the case.
    fn call_helper(&mut self, helper: Helper, table: Self::Value, argument: Self::Value) -> Self::Value;
    /// Traps unless `index` is less than `len`, as unsigned numbers.
    fn check_bounds(&mut self, index: Self::Value, len: Self::Value);
    fn new_block(&mut self) -> Self::Block;
    fn switch_to(&mut self, block: Self::Block);
    fn jump(&mut self, to: Self::Block);
    fn branch_if_less(&mut self, a: Self::Value, b: Self::Value, then: Self::Block, otherwise: Self::Block);
    fn ret(&mut self, value: Self::Value);
}

pub type Function = unsafe extern "C" fn(*mut i64, i64) -> i64;

pub const TABLE_LEN: usize = 256;
const VARIABLES: usize = 4;

pub extern "C" fn scramble(number: i64) -> i64 {
    number.rotate_left(17) ^ 0x5bd1
}

/// What one module holds.
#[derive(Clone, Copy)]
pub enum Case {
    Loops(usize),
    /// A loop that reads the table through small functions, each of which checks its index.
    Helpers,
}

/// They have the signature of [`Function`]. The table's last entry is its length.
#[derive(Clone, Copy)]
pub enum Helper {
    Length,
    Entry,
    Pair,
}

impl Case {
    pub fn loops(self) -> usize {
        if let Self::Loops(loops) = self { loops } else { 1 }
    }

    /// Its internal functions in order, and then `None` for the exported one.
    pub fn functions(self) -> &'static [Option<Helper>] {
        match self {
            Self::Loops(_) => &[None],
            Self::Helpers => &[Some(Helper::Length), Some(Helper::Entry), Some(Helper::Pair), None],
        }
    }

    pub fn build<B: Builder>(self, b: &mut B, function: Option<Helper>) {
        match (self, function) {
            (_, Some(helper)) => build_helper(b, helper),
            (Self::Loops(loops), None) => build_loops(b, loops),
            (Self::Helpers, None) => build_user_of_helpers(b),
        }
    }
}

fn build_helper<B: Builder>(b: &mut B, helper: Helper) {
    let (table, index) = (b.parameter(0), b.parameter(1));
    let result = match helper {
        Helper::Length => {
            let last = b.constant(TABLE_LEN as i64 - 1);
            let address = b.element(table, last);
            b.load(address)
        }
        Helper::Entry => {
            let len = b.call_helper(Helper::Length, table, index);
            b.check_bounds(index, len);
            let address = b.element(table, index);
            b.load(address)
        }
        Helper::Pair => {
            let next = with_constant(b, Operator::Add, index, 1);
            let [first, second] = [index, next].map(|index| b.call_helper(Helper::Entry, table, index));
            b.binary(Operator::Add, first, second)
        }
    };
    b.ret(result);
}

fn build_user_of_helpers<B: Builder>(b: &mut B) {
    let (table, rounds, zero) = (b.parameter(0), b.parameter(1), b.constant(0));
    let ([counter, total], [round, done]) =
        ([(); 2].map(|()| b.variable(zero)), [(); 2].map(|()| b.new_block()));
    b.jump(round);
    b.switch_to(round);
    let (count, old) = (b.get(counter), b.get(total));
    let index = with_constant(b, Operator::And, count, TABLE_LEN as i64 / 2 - 1);
    let [entry, pair] = [Helper::Entry, Helper::Pair].map(|helper| b.call_helper(helper, table, index));
    let product = b.binary(Operator::Mul, entry, pair);
    let (sum, next) = (b.binary(Operator::Add, old, product), with_constant(b, Operator::Add, count, 1));
    b.set(total, sum);
    b.set(counter, next);
    b.branch_if_less(next, rounds, round, done);
    b.switch_to(done);
    b.ret(sum);
}

/// A function of `loops` loops in a row. Each has arithmetic, a load, a store, and a branch around a call.
fn build_loops<B: Builder>(b: &mut B, loops: usize) {
    let (table, rounds) = (b.parameter(0), b.parameter(1));
    let variables = [(); VARIABLES].map(|()| b.variable(rounds));
    for number in 0..loops {
        let (x, y) = (variables[number % VARIABLES], variables[(number + 1) % VARIABLES]);
        build_loop(b, table, rounds, [x, y], number as i64);
    }
    let mut result = rounds;
    for variable in variables {
        let value = b.get(variable);
        result = b.binary(Operator::Xor, result, value);
    }
    b.ret(result);
}

fn with_constant<B: Builder>(b: &mut B, operator: Operator, a: B::Value, number: i64) -> B::Value {
    let constant = b.constant(number);
    b.binary(operator, a, constant)
}

fn build_loop<B: Builder>(b: &mut B, table: B::Value, rounds: B::Value, [x, y]: [B::Variable; 2], seed: i64) {
    let zero = b.constant(0);
    let counter = b.variable(zero);
    let [round, rare, usual, join, done] = [(); 5].map(|()| b.new_block());
    b.jump(round);

    b.switch_to(round);
    let (count, old) = (b.get(counter), b.get(x));
    let index = with_constant(b, Operator::And, count, TABLE_LEN as i64 - 1);
    let address = b.element(table, index);
    let entry = b.load(address);
    let product = with_constant(b, Operator::Mul, old, 1_103_515_245 + 2 * seed);
    let sum = b.binary(Operator::Add, product, entry);
    let high = with_constant(b, Operator::ShiftRight, sum, 13);
    let mixed = b.binary(Operator::Xor, sum, high);
    b.set(x, mixed);
    let (phase, one) = (with_constant(b, Operator::And, count, 7), b.constant(1));
    b.branch_if_less(phase, one, rare, usual);

    b.switch_to(rare);
    let argument = b.get(y);
    let scrambled = b.call(argument);
    b.set(y, scrambled);
    b.jump(join);

    b.switch_to(usual);
    let other = b.get(y);
    let difference = b.binary(Operator::Sub, other, mixed);
    b.set(y, difference);
    b.jump(join);

    b.switch_to(join);
    let latest = b.get(y);
    b.store(address, latest);
    let next = with_constant(b, Operator::Add, count, 1);
    b.set(counter, next);
    b.branch_if_less(next, rounds, round, done);
    b.switch_to(done);
}
