//! Makes runnable IR that C does not reach: many live values of odd widths, vectors and aggregates, phis that
//! permute them, calls with many arguments, and control flow with no structure at all. A counter of fuel ends
//! each function. No result depends on the target.

mod memory;
mod operations;
mod shape;

use std::fmt::Write;

use fastrand::Rng;
use shape::Shape;

const FUNCTIONS: usize = 4;
const FUEL: u32 = 200;

/// `has_narrow_extremes` allows the atomic minimum and maximum of less than a word.
pub fn module(random: &mut Rng, has_narrow_extremes: bool) -> String {
    let mut text =
        String::from("@format = constant [6 x i8] c\"%llx\\0A\\00\"\ndeclare i32 @printf(ptr, ...)\n");
    text += "declare i32 @__gcc_personality_v0(...)\n";
    // Without this flag, clang's code for ARM32 reaches the stack guard in a way that a PIE cannot link.
    text += "!llvm.module.flags = !{!0}\n!0 = !{i32 7, !\"direct-access-external-data\", i32 0}\n";
    text += &memory::globals();
    let mut main = String::from("define i32 @main() {\n");
    for index in 0..FUNCTIONS {
        // Few shapes, so that each variable has partners.
        let shapes: Vec<_> = (0..random.usize(1..10)).map(|_| Shape::draw(random)).collect();
        let types: Vec<_> =
            (0..random.usize(2..32)).map(|_| shapes[random.usize(..shapes.len())].clone()).collect();
        let arguments: Vec<_> = types.iter().map(|ty| format!("{ty} {}", ty.constant(random))).collect();
        let mut function = Function {
            random,
            types,
            module: &mut text,
            body: String::new(),
            names: 0,
            index,
            has_narrow_extremes,
        };
        function.define();
        writeln!(main, "  %r{index} = call i64 @f{index}({})", arguments.join(", ")).unwrap();
        writeln!(main, "  call i32 (ptr, ...) @printf(ptr @format, i64 %r{index})").unwrap();
    }
    text + &main + "  ret i32 0\n}\n"
}

/// The name of each variable's present value.
type Variables = Vec<String>;

struct Function<'a> {
    random: &'a mut Rng,
    types: Vec<Shape>,
    module: &'a mut String,
    body: String,
    names: usize,
    index: usize,
    has_narrow_extremes: bool,
}

/// The block that most nearly dominates each one. Block `i` always leads to block `i + 1`.
fn dominators(successors: &[Vec<usize>]) -> Vec<usize> {
    let reaches_without = |goal: usize, avoided: usize| {
        let (mut seen, mut work) = (1u64 << avoided, vec![0]);
        while let Some(block) = work.pop() {
            if seen >> block & 1 == 0 {
                seen |= 1 << block;
                work.extend(&successors[block]);
            }
        }
        seen >> goal & 1 != 0
    };
    (0..successors.len())
        .map(|block| (0..block).rfind(|&earlier| !reaches_without(block, earlier)).unwrap_or(0))
        .collect()
}

impl Function<'_> {
    fn emit(&mut self, instruction: String) -> String {
        self.names += 1;
        writeln!(self.body, "  %t{} = {instruction}", self.names).unwrap();
        format!("%t{}", self.names)
    }

    fn line(&mut self, text: String) {
        writeln!(self.body, "  {text}").unwrap();
    }

    /// Returns a hash of about half of the variables, so that the others may die early.
    fn finish(&mut self, variables: &Variables) {
        let mut hash = "1".to_owned();
        for _ in 0..=variables.len() / 2 {
            let (bits, scaled) = (self.any_bits(variables), self.emit(format!("mul i64 {hash}, 1000003")));
            hash = self.emit(format!("xor i64 {scaled}, {bits}"));
        }
        writeln!(self.body, "  ret i64 {hash}").unwrap();
    }

    /// Ends `block` in another, `goBLOCK`, which branches to its successors while fuel lasts.
    fn branch(&mut self, block: usize, successors: &[usize], variables: &Variables) {
        let fuel = self.emit("load volatile i32, ptr %fuel".to_owned());
        let (left, empty) =
            (self.emit(format!("sub i32 {fuel}, 1")), self.emit(format!("icmp eq i32 {fuel}, 0")));
        writeln!(
            self.body,
            "  store volatile i32 {left}, ptr %fuel\n  br i1 {empty}, label %stop{block}, label %try{block}"
        )
        .unwrap();
        writeln!(
            self.body,
            "pad{block}:\n  landingpad {{ ptr, i32 }} cleanup\n  br label %stop{block}\nstop{block}:"
        )
        .unwrap();
        self.finish(variables);
        writeln!(self.body, "try{block}:").unwrap();
        if self.random.u8(..6) == 0 {
            let call = self.call(variables, &self.types[0].clone());
            self.emit(format!("invoke {call} to label %go{block} unwind label %pad{block}"));
        } else {
            writeln!(self.body, "  br label %go{block}").unwrap();
        }
        writeln!(self.body, "go{block}:").unwrap();
        let terminator = match *successors {
            [only] => format!("br label %b{only}"),
            [yes, no] if self.random.u8(..6) == 0 => {
                let [first, second] =
                    [yes, no].map(|to| format!("ptr blockaddress(@f{}, %b{to})", self.index));
                let condition = self.condition(variables);
                let address = self.emit(format!("select i1 {condition}, {first}, {second}"));
                format!("indirectbr ptr {address}, [label %b{yes}, label %b{no}]")
            }
            [yes, no] => format!("br i1 {}, label %b{yes}, label %b{no}", self.condition(variables)),
            _ => {
                let (first, step) =
                    (self.random.i32(..) >> self.random.u8(1..32), 1 << self.random.u8(..12) >> 6 | 1);
                let choice = self.emit(format!("and i32 {left}, 7"));
                let choice = self.emit(format!("mul i32 {choice}, {step}"));
                let choice = self.emit(format!("add i32 {choice}, {first}"));
                let cases = (0..)
                    .zip(&successors[1..])
                    .map(|(case, to)| format!("i32 {}, label %b{to} ", first + case * step));
                format!("switch i32 {choice}, label %b{} [ {}]", successors[0], cases.collect::<String>())
            }
        };
        writeln!(self.body, "  {terminator}").unwrap();
    }

    fn define(&mut self) {
        let count = self.random.usize(2..14);
        let successors: Vec<Vec<usize>> = (0..count)
            .map(|block| {
                let others = [0, 0, 1, 1, 1, 6][self.random.usize(..6)];
                let mut targets: Vec<_> = (0..others).map(|_| self.random.usize(1..count)).collect();
                targets.insert(
                    self.random.usize(..=others),
                    if block + 1 < count { block + 1 } else { self.random.usize(1..count) },
                );
                targets
            })
            .collect();
        let parameters: Variables = (0..self.types.len()).map(|index| format!("%a{index}")).collect();
        let (mut exits, mut bodies, mut merged): (Vec<Variables>, Vec<String>, Vec<Vec<usize>>) =
            Default::default();
        for (block, dominator) in dominators(&successors).into_iter().enumerate() {
            let mut variables = exits.get(dominator).unwrap_or(&parameters).clone();
            let one_in = self.random.u8(1..4);
            merged
                .push((0..variables.len()).filter(|_| block != 0 && self.random.u8(..one_in) == 0).collect());
            merged[block].iter().for_each(|&index| variables[index] = format!("%p{block}_{index}"));
            (0..self.random.u8(..14)).for_each(|_| self.change_one(&mut variables));
            self.branch(block, &successors[block], &variables);
            exits.push(variables);
            bodies.push(std::mem::take(&mut self.body));
        }

        let list: Vec<_> =
            self.types.iter().zip(&parameters).map(|(ty, name)| format!("{ty} {name}")).collect();
        let attribute = self.one_of("nounwind uwtable uwtable sspstrong \"frame-pointer\"=\"all\"");
        let text = &mut *self.module;
        writeln!(
            text,
            "define i64 @f{}({}) {attribute} personality ptr @__gcc_personality_v0 {{",
            self.index,
            list.join(", ")
        )
        .unwrap();
        *text += &memory::entry(&self.types, &parameters, self.random);
        writeln!(text, "  %fuel = alloca i32\n  store volatile i32 {FUEL}, ptr %fuel\n  br label %b0")
            .unwrap();
        for (block, body) in bodies.iter().enumerate() {
            writeln!(text, "b{block}:").unwrap();
            for &index in &merged[block] {
                let edges = (0..count)
                    .flat_map(|from| successors[from].iter().filter(|&&to| to == block).map(move |_| from));
                let entries: Vec<_> =
                    edges.map(|from| format!("[ {}, %go{from} ]", exits[from][index])).collect();
                writeln!(text, "  %p{block}_{index} = phi {} {}", self.types[index], entries.join(", "))
                    .unwrap();
            }
            *text += body;
        }
        *text += "}\n";
    }
}
