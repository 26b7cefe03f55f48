//! Random structs travel between built functions and gcc's, in both directions and through tail calls.

use std::fmt::Write;

use subzero_codegen::builder::{FunctionBuilder, Module, Signature, Type, Value};

use crate::targets::{Target, each_target};

const SIGNATURES: usize = 40;

/// A type, with its name in C, and the C expressions that lead to its scalars.
struct Both {
    ty: Type,
    name: String,
    paths: Vec<String>,
}

struct Generator {
    random: fastrand::Rng,
    c: String,
    structs: usize,
}

impl Generator {
    fn scalar(&mut self, floats_only: bool) -> Both {
        let scalars = [
            (Type::F32, "float"),
            (Type::F64, "double"),
            (Type::I8, "unsigned char"),
            (Type::I16, "unsigned short"),
            (Type::I32, "int"),
            (Type::I64, "long long"),
        ];
        let (ty, name) = scalars[self.random.usize(..if floats_only { 2 } else { scalars.len() })];
        Both { ty, name: name.into(), paths: vec![String::new()] }
    }

    fn structure(&mut self, floats_only: bool, may_nest: bool) -> Both {
        let (mut types, mut fields, mut paths) = (Vec::new(), String::new(), Vec::new());
        for number in 0..self.random.usize(1..=3) {
            let nests = may_nest && self.random.u8(..6) == 0;
            let member = if nests { self.structure(floats_only, false) } else { self.scalar(floats_only) };
            let len = if self.random.u8(..6) == 0 { self.random.u32(1..=9) } else { 0 };
            let index = |index| if len == 0 { String::new() } else { format!("[{index}]") };
            types.push(if len == 0 { member.ty } else { member.ty.array(len) });
            write!(fields, "{} m{number}{}; ", member.name, index(len)).unwrap();
            for element in 0..len.max(1) {
                paths.extend(member.paths.iter().map(|path| format!(".m{number}{}{path}", index(element))));
            }
        }
        self.structs += 1;
        let name = format!("struct s{}", self.structs);
        writeln!(self.c, "{name} {{ {fields}}};").unwrap();
        Both { ty: Type::structure(&types), name, paths }
    }

    fn any(&mut self) -> Both {
        let floats_only = self.random.u8(..3) == 0;
        if self.random.u8(..3) == 0 { self.scalar(floats_only) } else { self.structure(floats_only, true) }
    }

    /// C calls `built`, which calls `hop`, which jumps to `last`. That checks the arguments and makes the result.
    fn add_signature(&mut self, number: usize, module: &mut Module) {
        let result = self.any();
        let parameters: Vec<_> = (0..self.random.usize(1..=9)).map(|_| self.any()).collect();
        let values = || (0..).zip(&parameters).map(|(index, both)| (format!("p{index}"), both));
        let each_scalar = |form: fn(String, usize) -> String,
                           values: &mut dyn Iterator<Item = (String, &Both)>| {
            let places =
                values.flat_map(|(name, both)| both.paths.iter().map(move |path| format!("{name}{path}")));
            places.enumerate().map(|(index, place)| form(place, index % 250 + 1)).collect::<String>()
        };
        let (set, check) = (
            |place, value| format!("{place} = {value}; "),
            |place, value| format!("wrong({place} != {value}, __LINE__); "),
        );
        let list = |form: fn(&str, &str) -> String| {
            values().map(|(name, both)| form(&both.name, &name)).collect::<Vec<_>>()
        };
        let (declared, of_result) =
            (list(|ty, name| format!("{ty} {name}")), || [("r".to_owned(), &result)].into_iter());
        let (ty, size) = (&result.name, format!("size{number}"));
        writeln!(
            self.c,
            "{ty} last{number}({0}) {{ {1} {ty} r; {2} return r; }}\n{ty} built{number}({0}); long long {size}(void);\n\
             void test{number}(void) {{ {3}; {4} {ty} r = built{number}({5}); {6} wrong({size}() != sizeof r, __LINE__); }}",
            declared.join(", "),
            each_scalar(check, &mut values()),
            each_scalar(set, &mut of_result()),
            declared.join("; "),
            each_scalar(set, &mut values()),
            list(|_, name| name.into()).join(", "),
            each_scalar(check, &mut of_result()),
        )
        .unwrap();

        let signature =
            &Signature::new(&parameters.iter().map(|both| both.ty).collect::<Vec<_>>(), result.ty);
        let arguments = |f: &mut FunctionBuilder| -> Vec<Value> {
            (0..parameters.len()).map(|index| f.parameter(index)).collect()
        };
        let last = module.declare_function(&format!("last{number}"), signature);
        let mut f = module.define_function(&format!("hop{number}"), signature);
        let (hop, passed) = (f.function(), arguments(&mut f));
        f.set_inline(false);
        f.tail_call(last, &passed);
        let mut f = module.define_function(&format!("built{number}"), signature);
        let passed = arguments(&mut f);
        let value = f.call(hop, &passed);
        f.ret(value);
        let mut f = module.define_function(&size, &Signature::new(&[], Type::I64));
        let bytes = f.size_of(result.ty);
        f.ret(bytes);
    }
}

fn agree_with_gcc(target: &Target) {
    let c =
        "static int line;\nstatic void wrong(int is, int at) { if (is && !line) line = at; }\n".to_owned();
    let (mut generator, mut module) =
        (Generator { random: fastrand::Rng::with_seed(21), c, structs: 0 }, Module::new());
    (0..SIGNATURES).for_each(|number| generator.add_signature(number, &mut module));
    let calls: String = (0..SIGNATURES).map(|number| format!("test{number}(); ")).collect();
    target.run_ours(&module, &format!("{}int check(void) {{ {calls}return line; }}", generator.c));
}

each_target!(agree_with_gcc);
