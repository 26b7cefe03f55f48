//! Cases as LLVM text, with the table that `main.c` reads.

use std::collections::BTreeSet;

use num_bigint::BigUint;

use super::expression::{Case, Expression, Float, Lanes, Operation, Output, Type};

pub struct Text {
    /// The module to translate.
    pub cases: String,
    /// The module for LLVM.
    pub peers: String,
    /// The function of each case, for reports.
    pub functions: Vec<String>,
}

/// Declarations and small functions that cases need, each once.
#[derive(Default)]
struct Shared {
    ours: BTreeSet<String>,
    peers: BTreeSet<String>,
}

pub fn write(cases: &[Case], features: &str) -> Text {
    let mut shared = Shared::default();
    let (mut functions, mut data, mut rows) = (Vec::new(), Vec::new(), Vec::new());
    for (number, case) in cases.iter().enumerate() {
        functions.push(Writer { case, shared: &mut shared, lines: Vec::new() }.function(number));
        let contents = case.rounds.iter().flat_map(|round| round.inputs.iter().zip(&case.buffers));
        let bytes = contents.flat_map(|(lanes, ty)| {
            ty.pack(lanes).to_bytes_le().into_iter().chain(std::iter::repeat(0)).take(ty.bytes() as usize)
        });
        let bytes: Vec<_> = bytes.map(|byte| format!("\\{byte:02X}")).collect();
        let sizes: Vec<_> = case.buffers.iter().map(|ty| format!("i32 {}", ty.bytes())).collect();
        data.push(format!(
            "@data{number} = private constant [{} x i8] c\"{}\"\n",
            bytes.len(),
            bytes.concat()
        ));
        data.push(format!(
            "@sizes{number} = private constant [{} x i32] [{}]\n",
            sizes.len(),
            sizes.join(", ")
        ));
        rows.push(format!(
            "%case {{ ptr @case{number}, ptr @data{number}, ptr @sizes{number}, i32 {}, i32 {} }}",
            sizes.len(),
            case.rounds.len()
        ));
    }
    let count = cases.len();
    let table = format!(
        "@cases = constant [{count} x %case] [\n{}]\n@case_count = constant i32 {count}\n",
        rows.join(",\n")
    );
    let attributes = format!("attributes #0 = {{ nounwind \"target-features\"=\"{features}\" }}\n");
    let (ours, peers) = (String::from_iter(shared.ours), String::from_iter(shared.peers));
    let cases = format!(
        "%case = type {{ ptr, ptr, ptr, i32, i32 }}\n{}{table}{}{ours}{attributes}",
        data.concat(),
        functions.concat()
    );
    Text { cases, peers: peers + &attributes, functions }
}

fn scalar_constant(ty: Type, bits: Option<&BigUint>) -> String {
    let Some(bits) = bits else { return "poison".into() };
    match ty.float {
        None => bits.to_string(),
        Some(Float::Half) => format!("0xH{bits:04X}"),
        Some(Float::Brain) => format!("0xR{bits:04X}"),
        Some(Float::Single) => {
            format!("0x{:016X}", f64::from(f32::from_bits(bits.try_into().expect("32 bits"))).to_bits())
        }
        Some(Float::Double) => format!("0x{bits:016X}"),
        Some(Float::Extended) => format!("0xK{bits:020X}"),
        Some(Float::Quad) => format!("0xL{:016X}{:016X}", bits & BigUint::from(u64::MAX), bits >> 64),
    }
}

fn constant(ty: Type, lanes: &Lanes) -> String {
    if ty.lanes == 0 {
        return scalar_constant(ty, lanes[0].as_ref());
    }
    let lanes: Vec<_> =
        lanes.iter().map(|lane| format!("{} {}", ty.scalar(), scalar_constant(ty, lane.as_ref()))).collect();
    format!("<{}>", lanes.join(", "))
}

/// A value, and its type.
#[derive(Clone)]
struct Operand {
    ty: String,
    name: String,
}

impl Operand {
    fn new(ty: impl ToString, name: impl ToString) -> Self {
        Self { ty: ty.to_string(), name: name.to_string() }
    }
}

fn typed(operands: &[Operand]) -> String {
    operands.iter().map(|Operand { ty, name }| format!("{ty} {name}")).collect::<Vec<_>>().join(", ")
}

struct Writer<'a> {
    case: &'a Case,
    shared: &'a mut Shared,
    lines: Vec<String>,
}

impl Writer<'_> {
    fn function(mut self, number: usize) -> String {
        let ty = self.case.root.ty;
        let (result, address) = (self.value(&self.case.root), self.address(0));
        match &self.case.output {
            Output::Store => {
                self.line(format!("store {}, align {}", typed(&[result, address]), self.align(ty)))
            }
            Output::Peer => {
                let name = format!("store_{}", ty.suffix());
                self.shared.peers.insert(format!("define void @{name}(i32, {ty} %v, ptr %p) #0 {{\n  store {ty} %v, ptr %p, align 1\n  ret void\n}}\n"));
                self.call("void", &name, &[Operand::new("i32", 0), result, address]);
            }
            Output::Masked(mask) => {
                let mask = self.value(mask);
                self.call("void", &format!("llvm.masked.store.{}.p0", ty.suffix()), &[result, address, mask]);
            }
        }
        format!("define void @case{number}(ptr %buffers) #0 {{\n{}  ret void\n}}\n", self.lines.concat())
    }

    fn line(&mut self, text: String) {
        self.lines.push(format!("  {text}\n"));
    }

    /// Gives the name of the result.
    fn instruction(&mut self, text: String) -> String {
        let name = format!("%v{}", self.lines.len());
        self.line(format!("{name} = {text}"));
        name
    }

    fn call(&mut self, result: impl ToString, name: &str, arguments: &[Operand]) -> String {
        let (result, types): (_, Vec<_>) =
            (result.to_string(), arguments.iter().map(|argument| &argument.ty[..]).collect());
        self.shared.ours.insert(format!("declare {result} @{name}({})\n", types.join(", ")));
        let call = format!("call {result} @{name}({})", typed(arguments));
        if result != "void" {
            return self.instruction(call);
        }
        self.line(call);
        String::new()
    }

    /// A buffer ends at the end of a page.
    fn align(&self, ty: Type) -> u32 {
        if self.case.is_aligned { 1 << ty.bytes().trailing_zeros() } else { 1 }
    }

    fn address(&mut self, buffer: usize) -> Operand {
        let entry = self.instruction(format!("getelementptr ptr, ptr %buffers, i32 {buffer}"));
        Operand::new("ptr", self.instruction(format!("load ptr, ptr {entry}")))
    }

    fn value(&mut self, expression: &Expression) -> Operand {
        let Expression { operation, ty, operands: inner } = expression;
        let mut operands: Vec<Operand> = Vec::new();
        for (index, operand) in inner.iter().enumerate() {
            // A rotation names one value twice.
            let input = |expression: &Expression| {
                if let Operation::Input(buffer) = expression.operation { Some(buffer) } else { None }
            };
            let repeats = index > 0 && input(operand).is_some() && input(operand) == input(&inner[0]);
            operands.push(if repeats { operands[0].clone() } else { self.value(operand) });
        }
        let from = inner.last().map_or(*ty, |operand| operand.ty);
        let (all, suffix) = (typed(&operands), from.suffix());
        let names = operands.iter().map(|operand| &operand.name[..]).collect::<Vec<_>>().join(", ");
        let name = match operation {
            Operation::Input(buffer) => {
                let address = self.address(*buffer);
                self.instruction(format!("load {ty}, ptr {}, align {}", address.name, self.align(*ty)))
            }
            Operation::PeerInput(buffer) => {
                let (name, address) = (format!("load_{suffix}"), self.address(*buffer));
                self.shared.peers.insert(format!("define {ty} @{name}(ptr %p) #0 {{\n  %v = load {ty}, ptr %p, align 1\n  ret {ty} %v\n}}\n"));
                self.call(ty, &name, &[address])
            }
            Operation::MaskedLoad(buffer) => {
                operands.insert(0, self.address(*buffer));
                self.call(ty, &format!("llvm.masked.load.{suffix}.p0"), &operands)
            }
            Operation::Constant(lanes) => constant(*ty, lanes),
            Operation::Plain(name) => self.instruction(format!("{name} {ty} {names}")),
            Operation::Intrinsic(name @ ("scmp" | "ucmp"))
            | Operation::Cast(name @ ("fptosi.sat" | "fptoui.sat")) => {
                self.call(ty, &format!("llvm.{name}.{}.{suffix}", ty.suffix()), &operands)
            }
            Operation::Intrinsic(name) => {
                operands.extend(matches!(*name, "abs" | "ctlz" | "cttz").then(|| Operand::new("i1", false)));
                self.call(ty, &format!("llvm.{name}.{suffix}"), &operands)
            }
            Operation::Overflow(name, member) => {
                let pair = format!("{{ {from}, {} }}", from.with_int(1));
                let both = self.call(&pair, &format!("llvm.{name}.with.overflow.{suffix}"), &operands);
                self.instruction(format!("extractvalue {pair} {both}, {member}"))
            }
            Operation::Compare(name) => self.instruction(format!(
                "{}cmp {name} {from} {names}",
                if from.float.is_some() { 'f' } else { 'i' }
            )),
            Operation::Class(classes) => {
                operands.push(Operand::new("i32", classes));
                self.call(ty, &format!("llvm.is.fpclass.{suffix}"), &operands)
            }
            Operation::Cast(name) => self.instruction(format!("{name} {all} to {ty}")),
            Operation::Select => self.instruction(format!("select {all}")),
            Operation::Phi => self.phi(&operands),
            Operation::Member => {
                let whole = format!("{{ i8, {ty} }}");
                self.shared.ours.insert(format!(
                    "define {whole} @wrap_{suffix}(i8 %a, {ty} %v) #0 {{\n  %s = insertvalue {whole} zeroinitializer, {ty} %v, 1\n  ret {whole} %s\n}}\n"
                ));
                let wrapped = self.instruction(format!("call {whole} @wrap_{suffix}(i8 0, {all})"));
                self.instruction(format!("extractvalue {whole} {wrapped}, 1"))
            }
            Operation::Shuffle(mask) => {
                let (picks, lanes) =
                    (ty.with_int(32), mask.iter().map(|pick| pick.map(BigUint::from)).collect());
                self.instruction(format!("shufflevector {all}, {picks} {}", constant(picks, &lanes)))
            }
            Operation::Extract => self.instruction(format!("extractelement {all}")),
            Operation::Insert => self.instruction(format!("insertelement {all}")),
            Operation::Reduce(name) => {
                self.call(ty, &format!("llvm.vector.reduce.{name}.{suffix}"), &operands)
            }
        };
        Operand::new(ty, name)
    }

    fn phi(&mut self, operands: &[Operand]) -> String {
        let [yes, no, join] = ["yes", "no", "join"].map(|label| format!("{label}{}", self.lines.len()));
        self.line(format!("br i1 {}, label %{yes}, label %{no}", operands[0].name));
        self.lines.push(format!("{yes}:\n  br label %{join}\n{no}:\n  br label %{join}\n{join}:\n"));
        self.instruction(format!(
            "phi {} [ {}, %{yes} ], [ {}, %{no} ]",
            operands[1].ty, operands[1].name, operands[2].name
        ))
    }
}
