//! The two halves of the test: callers and their callees.
//!
//! Every value comes from a cell of `@pool`. Its sender stores it in the same cell of `@sent` and its receiver in that of
//! `@received`, and the two must be equal after the call. In some cases both sides also keep more values than there are
//! registers, which shows whether they agree on those that the call preserves.

use std::fmt::Write;

use fastrand::Rng;

const CELL_BYTES: usize = 32;
const CELLS: usize = 256;
/// The cells of the result, of Swift's error, and from which on those of the caller's and the callee's own values are.
const RESULT: usize = 40;
const ERROR: usize = 41;
const CALLERS_OWN: usize = 64;
const CALLEES_OWN: usize = 160;
/// In place of a convention's name: C's, with variadic arguments that the instruction `va_arg` reads.
pub const VARIADIC: &str = "variadic";
const BY_VALUE: &str = "[5 x i32]";

#[derive(Clone)]
struct Parameter {
    ty: &'static str,
    attribute: &'static str,
}

struct Signature<'a> {
    convention: &'a str,
    result: &'static str,
    parameters: Vec<Parameter>,
    /// How many of them are named, if it is variadic.
    named: Option<usize>,
}

impl Signature<'_> {
    /// The convention, the result, `name` and the parameters, which are called `%v0` and so on.
    fn with_name(&self, name: &str) -> String {
        let mut list = self.list();
        if let Some(named) = self.named {
            list.splice(named.., ["...".to_owned()]);
        }
        format!("{} {} {name}({})", self.convention, self.result, list.join(", "))
    }

    fn list(&self) -> Vec<String> {
        let parameters = self.parameters.iter().enumerate();
        parameters.map(|(cell, Parameter { ty, attribute })| format!("{ty} {attribute} %v{cell}")).collect()
    }

    fn has(&self, attribute: &str) -> bool {
        self.parameters.iter().any(|parameter| parameter.attribute.starts_with(attribute))
    }

    /// A call of `name` as `%result`.
    fn call(&self, kind: &str, name: &str) -> String {
        let Self { convention, result, .. } = self;
        let types = self.named.map_or(String::new(), |named| {
            format!(
                "({}...)",
                String::from_iter(self.parameters[..named].iter().map(|it| format!("{}, ", it.ty)))
            )
        });
        let (left, list) = (if *result == "void" { "" } else { "%result = " }, self.list().join(", "));
        format!("{left}{kind} call {convention} {result} {types} {name}({list})\n")
    }

    fn ret(&self) -> String {
        if self.result == "void" { "ret void\n".into() } else { format!("ret {} %result\n", self.result) }
    }
}

fn cell(array: &str, number: usize) -> String {
    format!("ptr getelementptr (i8, ptr @{array}, i32 {})", number * CELL_BYTES)
}

fn load(name: &str, ty: &str, number: usize) -> String {
    match ty {
        "i1" => format!(
            "{name}.byte = load volatile i8, {}\n{name} = trunc i8 {name}.byte to i1\n",
            cell("pool", number)
        ),
        _ => format!("{name} = load volatile {ty}, {}, align 4\n", cell("pool", number)),
    }
}

fn store(name: &str, ty: &str, array: &str, number: usize) -> String {
    match ty {
        "i1" => format!(
            "{name}.{array} = zext i1 {name} to i8\nstore volatile i8 {name}.{array}, {}\n",
            cell(array, number)
        ),
        _ => format!("store volatile {ty} {name}, {}, align 4\n", cell(array, number)),
    }
}

fn send(name: &str, ty: &str, number: usize) -> String {
    load(name, ty, number) + &store(name, ty, "sent", number)
}

struct Generator<'a> {
    target: &'a str,
    random: Rng,
}

impl Generator<'_> {
    fn is_64(&self) -> bool {
        matches!(self.target, "x86-64" | "aarch64")
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.random.usize(..choices.len())]
    }

    fn any_type(&mut self) -> &'static str {
        let rare: &[_] = match self.target {
            "x86-64" => &["i128", "fp128", "x86_fp80", "half", "<2 x float>", "<8 x i32>"],
            "x86-32" => &["x86_fp80"],
            "aarch64" => &["i128", "fp128", "half", "<2 x float>", "[2 x <4 x i32>]"],
            _ => &["<2 x float>"],
        };
        match self.random.u8(..10) {
            0..4 => self.pick(&["i32", "i64", "ptr"]),
            4 => self.pick(&["i1", "i8", "i16"]),
            5..8 => self.pick(&["float", "double", "<4 x i32>"]),
            8 => self.pick(&["{i8, double}", "[3 x float]", "[2 x double]", "[3 x i64]"]),
            _ => self.pick(rare),
        }
    }

    /// GHC's convention has only registers: those of each type that there are on every target.
    fn haskell_parameters(&mut self) -> Vec<Parameter> {
        let (words, floats): (_, &[_]) = match self.target {
            "x86-32" => (4, &[]),
            "arm32" => (8, &["float", "double", "float", "<4 x i32>"]),
            "x86-64" => (10, &["float", "double", "float", "<4 x i32>", "double", "<4 x i32>"]),
            _ => (10, &["float", "double", "float", "<4 x i32>", "double", "<4 x i32>", "float", "double"]),
        };
        let mut types = floats[..self.random.usize(..=floats.len())].to_vec();
        for _ in 0..self.random.usize(words - 3..=words) {
            let ty = self.pick(&["ptr", "ptr", "i32", "i8"]);
            types.insert(self.random.usize(..=types.len()), ty);
        }
        types.into_iter().map(|ty| Parameter { ty, attribute: "" }).collect()
    }

    fn parameter(&mut self, convention: &str, index: usize) -> Parameter {
        let (ty, asks_register) = (self.any_type(), self.target == "x86-32" && self.random.bool());
        let is_aligned = ty.starts_with('<')
            || ty.ends_with("128")
            || ty == "x86_fp80"
            || (ty.contains("double") && !self.is_64());
        let copies =
            !convention.contains("tail") && (convention, self.target) != ("preserve_nonecc", "aarch64");
        match ty {
            // LLVM fails if only one half of it finds a register.
            "i128" if convention == "preserve_nonecc" => Parameter { ty: "i64", attribute: "" },
            // On x86, LLVM's caller and callee disagree on how much is popped after an aligned stack argument.
            _ if convention.contains("tail") && self.target.starts_with("x86") && is_aligned => {
                Parameter { ty: "float", attribute: "" }
            }
            "<4 x i32>" if convention.ends_with("callcc") && index >= 3 => {
                Parameter { ty: "float", attribute: "" }
            }
            "i1" | "i8" | "i16" => Parameter { ty, attribute: self.pick(&["", "zeroext", "signext"]) },
            "i32" | "double" if asks_register && !convention.contains("tail") => {
                Parameter { ty, attribute: "inreg" }
            }
            "ptr" if self.random.u8(..3) == 0 && copies => {
                Parameter { ty, attribute: "byval([5 x i32]) align 4" }
            }
            _ => Parameter { ty, attribute: "" },
        }
    }

    fn signature<'a>(&mut self, convention: &'a str) -> Signature<'a> {
        if convention == "ghccc" {
            return Signature {
                convention,
                result: "void",
                parameters: self.haskell_parameters(),
                named: None,
            };
        } else if convention == VARIADIC {
            let mut signature = self.signature("ccc");
            signature.named = Some(signature.parameters.len());
            let more: &[_] = if self.target == "aarch64" {
                &["i8", "float", "half", "<4 x i32>", "<2 x float>"]
            } else {
                &[]
            };
            for _ in 0..self.random.usize(..8) {
                let ty = self.pick(&[&["i32", "i64", "ptr", "double"], more].concat());
                signature.parameters.push(Parameter { ty, attribute: "" });
            }
            return signature;
        }
        let count = if self.random.bool() { self.random.usize(..6) } else { self.random.usize(..32) };
        let mut parameters = Vec::from_iter((0..count).map(|index| self.parameter(convention, index)));
        let roles: &[_] = match convention {
            "swiftcc" => &["swiftself", "swiftasync", "swifterror"],
            "swifttailcc" => &["swiftself", "swiftasync"],
            _ => &[],
        };
        for &attribute in roles {
            if self.random.bool() {
                parameters.insert(self.random.usize(..=parameters.len()), Parameter { ty: "ptr", attribute });
            }
        }
        let result = match self.random.u8(..8) {
            0 if !convention.contains("tail") => {
                parameters.insert(0, Parameter { ty: "ptr", attribute: "sret(i64)" });
                "void"
            }
            1 => "void",
            // LLVM restores the other registers of results as if they were preserved.
            _ if convention == "coldcc" || convention == "cxx_fast_tlscc" => "i32",
            2 if !convention.contains("tail") => {
                self.pick(&["[4 x ptr]", "[4 x double]", "{i64, [5 x ptr]}"])
            }
            _ if convention.contains("tail") => self.pick(&["i1", "i32", "double", "{ptr, ptr}", "i64"]),
            _ => self.any_type(),
        };
        Signature { convention, result, parameters, named: None }
    }

    /// The code that makes more values than there are registers, and the code that uses them.
    fn crowd(&mut self, first: usize, most: usize) -> [String; 2] {
        let float = self.pick(&["double", "<4 x i32>"]);
        let count = if self.target == "aarch64" { most } else { 16 };
        let word = if self.is_64() { "i64" } else { "i32" };
        let values =
            (first..first + 2 * count).map(|number| (number, if number % 2 == 0 { word } else { float }));
        [
            values.clone().map(|(number, ty)| send(&format!("%own{number}"), ty, number)).collect(),
            values.map(|(number, ty)| store(&format!("%own{number}"), ty, "received", number)).collect(),
        ]
    }

    fn callee(&mut self, signature: &Signature, is_crowded: bool) -> String {
        let mut body = String::new();
        if let Some(named) = signature.named {
            body += "%list = alloca [4 x i64]\ncall void @llvm.va_start(ptr %list)\n";
            for (number, parameter) in signature.parameters.iter().enumerate().skip(named) {
                writeln!(body, "%v{number} = va_arg ptr %list, {}", parameter.ty).unwrap();
            }
        }
        // `llc` gives a function of GHC's no frame.
        if is_crowded && signature.convention != "ghccc" {
            // On AArch64, LLVM's offsets overflow if it must save all that this convention preserves.
            let is_limited = (signature.convention, self.target) == ("preserve_allcc", "aarch64");
            let [before, after] = self.crowd(CALLEES_OWN, if is_limited { 22 } else { 32 });
            let call = if self.random.bool() && !is_limited { "call void @disturb()\n" } else { "" };
            body += &[before, call.into(), after].concat();
        }
        for (number, &Parameter { ty, attribute }) in signature.parameters.iter().enumerate() {
            let name = format!("%v{number}");
            if attribute == "swifterror" {
                body += &format!("%old = load ptr, ptr {name}\n{}", store("%old", ty, "received", number));
                body += &format!("{}store ptr %new, ptr {name}\n", send("%new", ty, ERROR));
            } else if attribute.starts_with("byval") {
                body += &format!("{name}.copy = load {BY_VALUE}, ptr {name}\n");
                body += &store(&format!("{name}.copy"), BY_VALUE, "received", number);
            } else {
                body += &store(&name, ty, "received", number);
            }
        }
        if signature.result != "void" {
            body += &send("%result", signature.result, RESULT);
        }
        body + &signature.ret()
    }

    fn caller(&mut self, signature: &Signature, name: &str, is_crowded: bool) -> String {
        let [mut kept, mut after] = if is_crowded { self.crowd(CALLERS_OWN, 32) } else { Default::default() };
        if signature.result != "void" {
            after += &store("%result", signature.result, "received", RESULT);
        }
        if let Some(number) =
            signature.parameters.iter().position(|parameter| parameter.attribute == "swifterror")
        {
            after += &format!("%new = load ptr, ptr %v{number}\n{}", store("%new", "ptr", "received", ERROR));
        }
        // On ARM32, LLVM's caller miscounts what its callee pops. A dynamic frame survives that.
        if self.target == "arm32" && signature.convention.contains("tail") {
            kept += &load("%size", "i8", 0);
            kept += "%room = alloca i8, i8 %size\nstore volatile i8 0, ptr %room\n";
        }
        [arguments(signature), kept, signature.call("", name), after, "ret void\n".into()].concat()
    }

    /// A function that ends in a jump to `name`, if the convention and LLVM allow one: its signature and body.
    fn relay<'a>(&mut self, signature: &Signature<'a>, name: &str) -> Option<(Signature<'a>, String)> {
        let Signature { convention, result, .. } = *signature;
        if convention.contains("tail") || convention == "ghccc" {
            let own = Signature { result, ..self.signature(convention) };
            // It hands on none of its parameters, so their names and cells are free.
            let body = arguments(signature) + &signature.call("tail", name) + &signature.ret();
            return (convention != "ghccc" || self.target == "x86-64")
                .then(|| (own, body.replace("%v", "%w")));
        }
        let is_simple = ["void", "i32", "ptr", "double"].contains(&result) && !signature.has("byval");
        let suits = ["ccc", "fastcc", "preserve_nonecc", "x86_stdcallcc"].contains(&convention)
            && self.target != "mips32"
            && signature.named.is_none();
        let own = Signature { parameters: signature.parameters.clone(), ..*signature };
        (is_simple && suits).then(|| (own, signature.call("musttail", name) + &signature.ret()))
    }
}

/// The code that makes `%v0` and so on.
fn arguments(signature: &Signature) -> String {
    let parameters = signature.parameters.iter().enumerate();
    let make = |(number, &Parameter { ty, attribute }): (usize, &Parameter)| {
        let name = format!("%v{number}");
        if attribute == "swifterror" {
            format!(
                "{name} = alloca swifterror ptr\n{}store ptr %old, ptr {name}\n",
                send("%old", ty, number)
            )
        } else if attribute.starts_with("byval") {
            let copy = send(&format!("{name}.copy"), BY_VALUE, number);
            format!("{copy}{name} = getelementptr i8, {}, i32 0\n", cell("pool", number))
        } else {
            send(&name, ty, number)
        }
    };
    parameters.map(make).collect()
}

/// The callers, whose `main` prints the number of each case that fails, and the callees.
pub fn generate(target: &str, conventions: &[String], cases_for_each: usize, seed: u64) -> [String; 2] {
    let mut generator = Generator { target, random: Rng::with_seed(seed) };
    let bytes = CELLS * CELL_BYTES;
    // With these bytes no float is a NaN or subnormal, which an x87 would change.
    let pool: String = (0..bytes).map(|_| format!("\\{:02x}", generator.random.u8(0x10..0x70))).collect();
    let [mut callers, mut callees, mut main] = [const { String::new() }; 3];
    writeln!(callers, "@pool = dso_local global [{bytes} x i8] c\"{pool}\", align 32").unwrap();
    for array in ["sent", "received"] {
        writeln!(callers, "@{array} = dso_local global [{bytes} x i8] zeroinitializer, align 32").unwrap();
    }
    for array in ["pool", "sent", "received"] {
        writeln!(callees, "@{array} = external dso_local global [{bytes} x i8], align 32").unwrap();
    }
    let disturbance =
        generator.crowd(CALLERS_OWN, 32).concat().replace("@sent", "@spare").replace("@received", "@spare");
    writeln!(callers, "@spare = internal global [{bytes} x i8] zeroinitializer, align 32").unwrap();
    writeln!(callers, "define void @disturb() #0 {{\n{disturbance}ret void\n}}").unwrap();
    callees += "declare void @disturb()\n";

    let cases = conventions.iter().flat_map(|convention| std::iter::repeat_n(convention, cases_for_each));
    for (number, convention) in cases.enumerate() {
        let (mut signature, mut name) = (generator.signature(convention), format!("@callee{number}"));
        let is_crowded = number % cases_for_each < 3;
        let binding = if generator.random.bool() { "dso_local" } else { "" };
        let (head, body) = (signature.with_name(&name), generator.callee(&signature, is_crowded));
        writeln!(callees, "define {binding} {head} #0 {{\n{body}}}").unwrap();
        writeln!(callers, "declare {binding} {head}").unwrap();
        let relay = generator.relay(&signature, &name).filter(|_| generator.random.bool());
        let sends_nothing = relay.as_ref().is_some_and(|(_, body)| !body.contains("musttail"));
        if let Some((own, body)) = relay {
            (signature, name) = (own, format!("@relay{number}"));
            let [home, other] = if generator.random.bool() {
                [&mut callers, &mut callees]
            } else {
                [&mut callees, &mut callers]
            };
            writeln!(home, "define {binding} {} #0 {{\n{body}}}", signature.with_name(&name)).unwrap();
            writeln!(other, "declare {binding} {}", signature.with_name(&name)).unwrap();
        }
        let mut body = generator.caller(&signature, &name, is_crowded);
        if sends_nothing {
            let sent = arguments(&signature);
            body = body.replacen(&sent, &sent.replace("@sent", "@spare"), 1);
        }
        writeln!(callers, "define internal void @caller{number}() noinline #0 {{\n{body}}}").unwrap();
        writeln!(main, "call void @caller{number}()\ncall void @compare(i32 {number})").unwrap();
    }
    let size = if generator.is_64() { "i64" } else { "i32" };
    write!(
        callers,
        "@format = private constant [10 x i8] c\"caller%d\\0A\\00\"
        declare i32 @memcmp(ptr, ptr, {size})
        declare ptr @memset(ptr, i32, {size})
        declare i32 @dprintf(i32, ptr, ...)
        define internal void @compare(i32 %number) noinline #0 {{
          %order = call i32 @memcmp(ptr @sent, ptr @received, {size} {bytes})
          call ptr @memset(ptr @sent, i32 0, {size} {bytes})
          call ptr @memset(ptr @received, i32 0, {size} {bytes})
          %differs = icmp ne i32 %order, 0
          br i1 %differs, label %report, label %done
        report:
          call i32 (i32, ptr, ...) @dprintf(i32 1, ptr @format, i32 %number)
          br label %done
        done:
          ret void
        }}
        define i32 @main() #0 {{\n{main}ret i32 0\n}}\n"
    )
    .unwrap();
    let features = match target {
        "x86-32" => "+sse2",
        "arm32" => "+neon",
        "mips32" => "+mips32r2,+fpxx,+nooddspreg",
        _ => "",
    };
    [callers, callees]
        .map(|half| format!("{half}attributes #0 = {{ nounwind \"target-features\"=\"{features}\" }}\n"))
}
