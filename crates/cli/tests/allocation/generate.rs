//! Makes runnable IR that is hard to allocate: many live values of every class, phis that permute them, calls
//! with many arguments, and control flow with no structure at all. A counter of fuel ends each function.

use std::fmt::Write;

use fastrand::Rng;

const FUNCTIONS: usize = 6;
const FUEL: u32 = 200;
const TYPES: [&str; 12] =
    ["i32", "i32", "i64", "i64", "i8", "i16", "i24", "i128", "float", "double", "<4 x i32>", "<2 x double>"];

fn is_float(ty: &str) -> bool {
    ty.contains("float") || ty.contains("double")
}

fn constant(random: &mut Rng, ty: &str) -> String {
    let scalar = match (is_float(ty), ty) {
        (true, _) => format!("{}.5", random.i8(..)),
        (_, "i64" | "i128") if random.bool() => random.i64(..).to_string(),
        _ => random.i8(..).to_string(),
    };
    match ty.split_once(" x ") {
        Some((_, lane)) => format!("splat ({} {scalar})", lane.trim_end_matches('>')),
        None => scalar,
    }
}

pub fn module(random: &mut Rng) -> String {
    let mut text =
        String::from("@format = constant [6 x i8] c\"%llx\\0A\\00\"\ndeclare i32 @printf(ptr, ...)\n");
    text += "declare i32 @__gcc_personality_v0(...)\n";
    let mut main = String::from("define i32 @main() {\n");
    for index in 0..FUNCTIONS {
        let types: Vec<&str> = (0..random.usize(2..40)).map(|_| TYPES[random.usize(..TYPES.len())]).collect();
        let arguments: Vec<_> = types.iter().map(|ty| format!("{ty} {}", constant(random, ty))).collect();
        let mut function =
            Function { random, types, module: &mut text, body: String::new(), names: 0, index };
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
    types: Vec<&'static str>,
    module: &'a mut String,
    body: String,
    names: usize,
    index: usize,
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

    /// A random variable, as an i64.
    fn any_bits(&mut self, variables: &Variables) -> String {
        let index = self.random.usize(..variables.len());
        self.bits(self.types[index], variables[index].clone())
    }

    fn bits(&mut self, ty: &str, value: String) -> String {
        match ty {
            "i64" => value,
            "i128" => self.emit(format!("trunc i128 {value} to i64")),
            "float" => self.emit(format!("call i64 @llvm.fptosi.sat.i64.f32(float {value})")),
            "double" => self.emit(format!("call i64 @llvm.fptosi.sat.i64.f64(double {value})")),
            _ if let Some((_, lane)) = ty.split_once(" x ") => {
                let index = self.random.u8(..2);
                let extracted = self.emit(format!("extractelement {ty} {value}, i32 {index}"));
                self.bits(lane.trim_end_matches('>'), extracted)
            }
            _ => self.emit(format!("sext {ty} {value} to i64")),
        }
    }

    fn operand(&mut self, variables: &Variables, ty: &str) -> String {
        let alike: Vec<_> = (0..variables.len()).filter(|&index| self.types[index] == ty).collect();
        if self.random.u8(..5) == 0 {
            constant(self.random, ty)
        } else {
            variables[alike[self.random.usize(..alike.len())]].clone()
        }
    }

    /// The text of a call that gives back one of many arguments, which has type `ty`.
    fn call(&mut self, variables: &Variables, ty: &str) -> String {
        let mut arguments: Vec<(&str, String)> = Vec::new();
        for _ in 0..self.random.usize(..12) {
            let index = self.random.usize(..variables.len());
            arguments.push((self.types[index], variables[index].clone()));
        }
        let kept = self.random.usize(..=arguments.len());
        arguments.insert(kept, (ty, self.operand(variables, ty)));
        self.names += 1;
        let name = format!("@pick{}_{}", self.index, self.names);
        let parameters: Vec<_> =
            arguments.iter().enumerate().map(|(index, (ty, _))| format!("{ty} %p{index}")).collect();
        writeln!(self.module, "define {ty} {name}({}) {{\n  ret {ty} %p{kept}\n}}", parameters.join(", "))
            .unwrap();
        let arguments: Vec<_> = arguments.iter().map(|(ty, value)| format!("{ty} {value}")).collect();
        format!("{ty} {name}({})", arguments.join(", "))
    }

    fn change_one(&mut self, variables: &mut Variables) {
        let index = self.random.usize(..variables.len());
        let (ty, own) = (self.types[index], variables[index].clone());
        let other = self.operand(variables, ty);
        let instruction = match self.random.u8(..12) {
            0..3 => {
                let partner =
                    variables.iter().zip(&self.types).position(|(value, &its)| *value == other && its == ty);
                return partner.into_iter().for_each(|partner| variables.swap(index, partner));
            }
            3 => return variables[index] = other,
            4 => format!("call {}", self.call(variables, ty)),
            5 => {
                let condition = self.condition(variables);
                format!("select i1 {condition}, {ty} {own}, {ty} {other}")
            }
            _ if is_float(ty) => format!("{} {ty} {own}, {other}", ["fadd", "fsub"][self.random.usize(..2)]),
            6 | 7 if ty.starts_with('i') => {
                let small = self.emit(format!("and {ty} {other}, 6"));
                let small = self.emit(format!("add {ty} {small}, 1"));
                format!(
                    "{} {ty} {own}, {small}",
                    ["shl", "lshr", "ashr", "udiv", "srem"][self.random.usize(..5)]
                )
            }
            _ => format!("{} {ty} {other}, {own}", ["add", "sub", "mul", "xor"][self.random.usize(..4)]),
        };
        variables[index] = self.emit(instruction);
    }

    fn condition(&mut self, variables: &Variables) -> String {
        let (a, b) = (self.any_bits(variables), self.any_bits(variables));
        let predicate = ["slt", "uge", "ne"][self.random.usize(..3)];
        self.emit(format!("icmp {predicate} i64 {a}, {b}"))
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
            let call = self.call(variables, self.types[0]);
            self.emit(format!("invoke {call} to label %go{block} unwind label %pad{block}"));
        } else {
            writeln!(self.body, "  br label %go{block}").unwrap();
        }
        writeln!(self.body, "go{block}:").unwrap();
        let terminator = match *successors {
            [only] => format!("br label %b{only}"),
            [yes, no] => format!("br i1 {}, label %b{yes}, label %b{no}", self.condition(variables)),
            _ => {
                let choice = self.emit(format!("and i32 {left}, 7"));
                let cases =
                    successors[1..].iter().enumerate().map(|(case, to)| format!("i32 {case}, label %b{to} "));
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
        let text = &mut *self.module;
        writeln!(
            text,
            "define i64 @f{}({}) personality ptr @__gcc_personality_v0 {{",
            self.index,
            list.join(", ")
        )
        .unwrap();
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
