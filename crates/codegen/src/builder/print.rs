//! A built module as LLVM text. One instruction can be printed even if it is wrong, for the message that says so.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter, from_fn};

use super::data::Piece;
use super::header::is_narrow;
use super::record::{Body, Builtin, Ending, Mode, NONE, Operation, Record};
use super::signature::Mark;
use super::{Data, Item, ItemKind, Module, Signature, Type};
use crate::ir::build::{Cast, Intrinsic, Predicate};
use crate::ir::{self, CallFlags, Math, Op, Ordering};
use crate::machine::System;
use crate::support::Span;

const STATEPOINT: &str = "@llvm.experimental.gc.statepoint.p0";
const RELOCATE: &str = "@llvm.experimental.gc.relocate.p0";

/// A whole module, which has been checked.
pub struct Text<'a> {
    pub module: &'a Module,
    pub triple: &'a str,
    pub system: System,
    pub pointer: ir::Type,
}

/// One record.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub module: &'a Module,
    pub body: &'a Body,
    pub record: u32,
    pub pointer: ir::Type,
}

impl Display for Text<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        // Without a vendor, `llc` takes Linux for one, and misses the ABI.
        writeln!(f, "target triple = \"{}\"", self.triple.replacen("-linux", "-unknown-linux", 1))?;
        let mut intrinsics = BTreeSet::new();
        for item in &self.module.items {
            writeln!(f)?;
            match &item.kind {
                &ItemKind::Function { signature, body } => {
                    let body = body.map(|body| &self.module.bodies[body]);
                    self.function(
                        f,
                        item,
                        &self.module.signatures[signature as usize],
                        body,
                        &mut intrinsics,
                    )?;
                }
                ItemKind::Data { is_thread_local, contents } => {
                    self.data(f, item, *is_thread_local, contents.as_ref())?
                }
            }
        }
        intrinsics.iter().try_for_each(|declaration| writeln!(f, "\ndeclare {declaration}"))
    }
}

impl Text<'_> {
    fn function_name<'a>(&self, item: &'a Item) -> impl Display + use<'a> {
        let (name, is_declared) =
            (item.name.as_bytes(), matches!(item.kind, ItemKind::Function { body: None, .. }));
        quoted(self.system.personality_name(name).filter(|_| is_declared).unwrap_or(name))
    }

    fn data(
        &self,
        f: &mut Formatter,
        item: &Item,
        is_thread_local: bool,
        contents: Option<&Data>,
    ) -> fmt::Result {
        let (name, per_thread) = (quoted(item.name.as_bytes()), when(is_thread_local, "thread_local "));
        let Some(data) = contents else { return writeln!(f, "@{name} = external {per_thread}global i8") };
        let type_of = |piece: &Piece| match piece {
            Piece::Bytes(bytes) => format!("[{} x i8]", bytes.len()),
            Piece::Zeros(count) => format!("[{count} x i8]"),
            Piece::Address(_) => "ptr".to_owned(),
        };
        let member = |piece: &Piece| match piece {
            Piece::Bytes(bytes) => format!("{} c{}", type_of(piece), quoted(bytes)),
            Piece::Zeros(_) => format!("{} zeroinitializer", type_of(piece)),
            Piece::Address(symbol) => {
                format!("ptr @{}", quoted(self.module.items[symbol.0.index as usize].name.as_bytes()))
            }
        };
        let (types, members) =
            (listed(data.pieces.iter().map(type_of)), listed(data.pieces.iter().map(member)));
        let (linkage, kind) =
            (when(item.is_internal, "internal "), if data.is_writable { "global" } else { "constant" });
        writeln!(
            f,
            "@{name} = {linkage}{per_thread}{kind} <{{ {types} }}> <{{ {members} }}>, align {}",
            data.align
        )
    }

    fn function(
        &self,
        f: &mut Formatter,
        item: &Item,
        signature: &Signature,
        body: Option<&Body>,
        intrinsics: &mut BTreeSet<String>,
    ) -> fmt::Result {
        let numbers = body.map_or(0, |body| body.first_parameter)..;
        let parameters = signature
            .marked_parameters()
            .zip(numbers)
            .map(|(marked, number)| format!("{}{} %v{number}", marked.0, attributes(marked)));
        let parameters = listed(parameters.chain(signature.is_variadic.then(|| "...".to_owned())));
        let head = format!("{} @{}({parameters})", result_of(signature), self.function_name(item));
        let Some(body) = body else { return writeln!(f, "declare{head}") };
        write!(f, "define{}{head} uwtable", when(item.is_internal, " internal"))?;
        // Windows always probes, and there `llc` would take this for the name of a function.
        f.write_str(when(!self.system.is_windows(), r#" "probe-stack"="inline-asm""#))?;
        f.write_str(when(body.inlining.has(CallFlags::ALWAYS_INLINE), " alwaysinline"))?;
        f.write_str(when(body.inlining.has(CallFlags::NEVER_INLINE), " noinline"))?;
        f.write_str(when(body.has_statepoints(), r#" gc "statepoint-example""#))?;
        if let Some(personality) = self.module.items.get(body.personality as usize) {
            write!(f, " personality ptr @{}", self.function_name(personality))?;
        }
        writeln!(f, " {{")?;
        for (index, block) in body.blocks.iter().enumerate() {
            writeln!(f, "b{index}:{}", when(block.first == NONE, "\n  unreachable"))?;
            for record in body.records_of(block) {
                let line = Line { module: self.module, body, record, pointer: self.pointer };
                if let Operation::Intrinsic(builtin, arguments) = body.records[record as usize].operation {
                    let types =
                        body.lists[arguments.range()].iter().map(|&argument| body.type_of(argument).0);
                    intrinsics.insert(format!("{}({})", line.intrinsic(builtin, arguments), listed(types)));
                }
                if let Record { operation: Operation::Call { ending: Ending::Statepoint, .. }, ty, .. } =
                    body.records[record as usize]
                {
                    intrinsics.insert(format!("token {STATEPOINT}(i64, i32, ptr, i32, i32, ...)"));
                    intrinsics.insert(format!("ptr {RELOCATE}(token, i32, i32)"));
                    intrinsics.extend((ty != Type::VOID).then(|| format!("{}(token)", result_intrinsic(ty))));
                }
                write!(f, "  {line}")?;
                if record == block.last
                    && let Some(weights) = body.weights(block)
                {
                    let weights =
                        listed(weights.iter().map(|weight| format!("i32 {}", weight.cast_signed())));
                    write!(f, r#", !prof !{{!"branch_weights", {weights}}}"#)?;
                }
                writeln!(f)?;
            }
        }
        writeln!(f, "}}")
    }
}

impl Display for Line<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let record = &self.body.records[self.record as usize];
        if let Operation::Call { ending: Ending::Statepoint, .. } = record.operation {
            write!(f, "%t{} = ", self.record)?;
        } else if record.ty != Type::VOID {
            write!(f, "%v{} = ", self.record)?;
        }
        let (ty, typed, bare) = (record.ty, |operand| self.typed(operand), |operand| self.bare(operand));
        match record.operation {
            Operation::Unit { spelled, .. } => write!(f, "bitcast {} to {ty}", typed(spelled)),
            Operation::Binary(op, a, b) => {
                write!(
                    f,
                    "{} {}, {}",
                    if op == Op::Math { Math::Rem.name() } else { op.name() },
                    typed(a),
                    bare(b)
                )
            }
            Operation::Negate(a) => write!(f, "fneg {}", typed(a)),
            Operation::Compare(Predicate::Int(condition), a, b) => {
                write!(f, "icmp {} {}, {}", condition.name(), typed(a), bare(b))
            }
            Operation::Compare(Predicate::Float(condition), a, b) => {
                write!(f, "fcmp {} {}, {}", condition.name(), typed(a), bare(b))
            }
            Operation::Cast(cast, a) => write!(f, "{} {} to {ty}", Cast::ALL[cast as usize].1, typed(a)),
            Operation::Select(condition, a, b) => {
                write!(f, "select {}", listed([condition, a, b].map(typed)))
            }
            Operation::Member { whole, number } => write!(f, "extractvalue {}, {number}", typed(whole)),
            Operation::WithMember { whole, member, number } => {
                write!(f, "insertvalue {}, {}, {number}", typed(whole), typed(member))
            }
            Operation::Field { ty, base, number } => {
                write!(f, "getelementptr {ty}, {}, i32 0, i32 {number}", typed(base))
            }
            Operation::ExtractLane { vector, lane } => {
                write!(f, "extractelement {}", listed([vector, lane].map(typed)))
            }
            Operation::InsertLane { vector, value, lane } => {
                write!(f, "insertelement {}", listed([vector, value, lane].map(typed)))
            }
            Operation::Shuffle(a, b, lanes) => {
                let mask = listed(self.list(lanes).map(|lane| format!("i32 {lane}")));
                write!(f, "shufflevector {}, {}, <{} x i32> <{mask}>", typed(a), typed(b), lanes.len())
            }
            Operation::Element { ty, base, index } => {
                write!(f, "getelementptr {ty}, {}, {}", typed(base), typed(index))
            }
            Operation::Slot { holds, count, align } => {
                write!(f, "alloca {holds}, i32 {count}")?;
                align.map_or(Ok(()), |align| write!(f, ", align {align}"))
            }
            Operation::DynamicSlot { bytes, align } => {
                write!(f, "alloca i8, {}, align {align}", typed(bytes))
            }
            Operation::Load { address, mode } => {
                write!(f, "load {}{ty}, {}{}", atomic(mode), typed(address), self.access(ty, mode))
            }
            Operation::Store { address, value, mode } => {
                write!(
                    f,
                    "store {}{}, {}{}",
                    atomic(mode),
                    typed(value),
                    typed(address),
                    self.access(self.body.type_of(value), mode)
                )
            }
            Operation::Update { combine, address, value, ordering } => {
                write!(
                    f,
                    "atomicrmw {} {}, {} {}",
                    combine.name(),
                    typed(address),
                    typed(value),
                    name_of(ordering)
                )
            }
            Operation::CompareExchange(operands, ordering) => {
                let failure = match ordering {
                    Ordering::Release => Ordering::Relaxed,
                    Ordering::AcquireRelease => Ordering::Acquire,
                    _ => ordering,
                };
                write!(
                    f,
                    "cmpxchg {} {} {}",
                    listed(operands.map(typed)),
                    name_of(ordering),
                    name_of(failure)
                )
            }
            Operation::Fence(ordering) => write!(f, "fence {}", name_of(ordering)),
            Operation::Intrinsic(builtin, arguments) => {
                write!(
                    f,
                    "call {}({})",
                    self.intrinsic(builtin, arguments),
                    listed(self.list(arguments).map(typed))
                )
            }
            Operation::Call { signature, operands, ending } => {
                self.call(f, &self.module.signatures[signature as usize], operands, ending)
            }
            Operation::Relocate { call, root } => {
                write!(f, "call ptr {RELOCATE}(token %t{call}, i32 {root}, i32 {root})")
            }
            Operation::VaArg(list) => write!(f, "va_arg {}, {ty}", typed(list)),
            Operation::LandingPad(catches) => {
                write!(f, "landingpad {ty} cleanup")?;
                self.list(catches).try_for_each(|catch| write!(f, " catch {}", typed(catch)))
            }
            Operation::Resume(exception) => write!(f, "resume {}", typed(exception)),
            Operation::Phi { input } => {
                let inputs = self
                    .body
                    .inputs_from(input)
                    .map(|input| format!("[ {}, %b{} ]", bare(input.value), input.block));
                write!(f, "phi {ty} {}", listed(inputs))
            }
            Operation::Jump { block } => write!(f, "br label %b{block}"),
            Operation::Branch { condition, blocks: [then, otherwise] } => {
                write!(f, "br {}, label %b{then}, label %b{otherwise}", typed(condition))
            }
            Operation::Switch { value, default_block, cases } => {
                write!(f, "switch {}, label %b{default_block} [", typed(value))?;
                for &[block, case] in self.body.lists[cases.range()].as_chunks().0 {
                    write!(f, " {}, label %b{block}", typed(case))?;
                }
                f.write_str(" ]")
            }
            Operation::Return(Some(value)) => write!(f, "ret {}", typed(value)),
            Operation::Return(None) => f.write_str("ret void"),
            Operation::Unreachable => f.write_str("unreachable"),
            Operation::Misuse(_) | Operation::VaForward(_) => f.write_str("<invalid>"),
            Operation::Parameter
            | Operation::Same(_)
            | Operation::SizeOf(_)
            | Operation::Constant(_)
            | Operation::Lanes(_)
            | Operation::Address { .. } => f.write_str(&typed(self.record)),
        }
    }
}

impl Line<'_> {
    fn list(&self, span: Span) -> impl Iterator<Item = u32> {
        self.body.lists[span.range()].iter().copied()
    }

    fn typed(&self, operand: u32) -> String {
        format!("{} {}", self.body.type_of(operand), self.bare(operand))
    }

    fn bare(&self, operand: u32) -> String {
        let Some(record) = self.body.records.get(operand as usize) else { return "<foreign>".to_owned() };
        let Type(ty) = record.ty;
        match record.operation {
            Operation::Same(other) => self.bare(other),
            Operation::SizeOf(ty) => format!("ptrtoint (ptr getelementptr ({ty}, ptr null, i32 1) to i64)"),
            Operation::Constant(0) if ty.is_vector() || ty.is_aggregate() => "zeroinitializer".to_owned(),
            Operation::Constant(bits) if ty.is_vector() => {
                let lane = format!("{} {}", ty.scalar(), scalar(Type(ty.scalar()), bits));
                format!("<{}>", listed(std::iter::repeat_n(lane, ty.lanes() as usize)))
            }
            Operation::Constant(bits) => scalar(record.ty, bits),
            Operation::Lanes(lanes) => format!("<{}>", listed(self.list(lanes).map(|lane| self.typed(lane)))),
            Operation::Address { symbol } => match self.module.items.get(symbol as usize) {
                Some(item) => format!("@{}", quoted(item.name.as_bytes())),
                None => "<foreign>".to_owned(),
            },
            _ => format!("%v{operand}"),
        }
    }

    /// The end of a load or store.
    fn access(&self, ty: Type, mode: Mode) -> String {
        let align_log2 = mode.align_log2(if ty == Type::PTR { self.pointer } else { ty.0 });
        let align = align_log2.map_or(String::new(), |log2| format!(", align {}", 1 << log2));
        match mode {
            Mode::Atomic(ordering) => format!(" {}{align}", name_of(ordering)),
            _ => align,
        }
    }

    /// The result type and the name of an intrinsic, which ends in the types that it is used with.
    fn intrinsic(&self, builtin: &Builtin, arguments: Span) -> String {
        let ty = self.body.type_of(self.record);
        let (names_result, named_types): (_, &[usize]) = match builtin.intrinsic {
            Intrinsic::Memory(Op::MemSet, _) => (false, &[0, 2]),
            Intrinsic::Memory(..) => (false, &[0, 1, 2]),
            Intrinsic::Saturate(_) => (true, &[0]),
            Intrinsic::Pointer(_) | Intrinsic::Frame(Op::FrameAddress) => (true, &[]),
            Intrinsic::CheckTrap | Intrinsic::Frame(_) => (false, &[]),
            _ => (false, &[0]),
        };
        let arguments = named_types.iter().filter_map(|&index| self.list(arguments).nth(index));
        let types = names_result
            .then_some(ty)
            .into_iter()
            .chain(arguments.map(|argument| self.body.type_of(argument)));
        format!("{ty} @llvm.{}{}", builtin.name, types.map(suffix).collect::<String>())
    }

    fn call(&self, f: &mut Formatter, signature: &Signature, operands: Span, ending: Ending) -> fmt::Result {
        let parameters = signature.parameters.iter().map(Type::to_string);
        let parameters = listed(parameters.chain(signature.is_variadic.then(|| "...".to_owned())));
        let (callee, mut marked) =
            (self.bare(self.body.lists[operands.start as usize]), signature.marked_parameters());
        let arguments = listed(self.list(operands).skip(1).map(|argument| {
            let attributes = marked.next().map_or(String::new(), attributes);
            format!("{}{attributes} {}", self.body.type_of(argument), self.bare(argument))
        }));
        let call = format!("{} ({parameters}) {callee}({arguments})", result_of(signature));
        let successor = |index| self.body.lists[operands.end as usize + index];
        match ending {
            Ending::None => write!(f, "call{call}"),
            Ending::Statepoint => {
                let ((id, roots), own, result) =
                    (self.body.statepoint(operands), self.record, signature.result);
                let (count, roots) =
                    (operands.len() - 1, listed(self.list(roots).map(|root| self.typed(root))));
                let convention = signature.convention.inner().name();
                write!(
                    f,
                    "call {convention} token (i64, i32, ptr, i32, i32, ...) {STATEPOINT}(i64 {}, i32 0, ",
                    id.cast_signed()
                )?;
                write!(
                    f,
                    "ptr elementtype({result} ({parameters})) {callee}, i32 {count}, i32 0, {arguments}"
                )?;
                write!(f, r#"{}i32 0, i32 0) ["gc-live"({roots})]"#, when(count != 0, ", "))?;
                if result == Type::VOID {
                    Ok(())
                } else {
                    write!(f, "\n  %v{own} = call {}(token %t{own})", result_intrinsic(result))
                }
            }
            Ending::Return if signature.result == Type::VOID => write!(f, "musttail call{call}\n  ret void"),
            Ending::Return => write!(f, "musttail call{call}\n  ret {}", self.typed(self.record)),
            Ending::Invoke => {
                write!(f, "invoke{call} to label %b{} unwind label %b{}", successor(0), successor(1))
            }
        }
    }
}

fn scalar(ty: Type, bits: u64) -> String {
    match ty {
        Type::F32 => format!("0x{:016X}", f64::from(f32::from_bits(bits as u32)).to_bits()),
        Type::F64 => format!("0x{bits:016X}"),
        Type::PTR if bits == 0 => "null".to_owned(),
        Type::PTR => format!("inttoptr (i64 {} to ptr)", bits as i64),
        Type::I1 => (bits != 0).to_string(),
        _ => ty.0.signed(bits).to_string(),
    }
}

fn result_intrinsic(ty: Type) -> String {
    format!("{ty} @llvm.experimental.gc.result{}", suffix(ty))
}

fn suffix(ty: Type) -> String {
    let letter = if ty.0.scalar().is_float() { 'f' } else { 'i' };
    match ty.0.lanes() {
        _ if ty == Type::PTR => ".p0".to_owned(),
        0 => format!(".{letter}{}", ty.0.bits()),
        lanes => format!(".v{lanes}{letter}{}", ty.0.bits()),
    }
}

fn name_of(ordering: Ordering) -> &'static str {
    match ordering {
        Ordering::Relaxed => "monotonic",
        Ordering::Acquire => "acquire",
        Ordering::Release => "release",
        Ordering::AcquireRelease => "acq_rel",
        Ordering::Sequential => "seq_cst",
    }
}

fn atomic(mode: Mode) -> &'static str {
    if let Mode::Volatile = mode { "volatile " } else { when(matches!(mode, Mode::Atomic(_)), "atomic ") }
}

/// What precedes the name of a function.
fn result_of(signature: &Signature) -> String {
    let Signature { convention, result, result_mark, .. } = *signature;
    let convention = format!(" {}", convention.inner().name());
    format!("{}{} {result}", when(convention != " ccc", &convention), attributes((result, result_mark)))
}

fn attributes((ty, mark): (Type, Mark)) -> String {
    match mark {
        Mark::Plain => when(is_narrow(ty), " zeroext").to_owned(),
        Mark::Signed => when(is_narrow(ty), " signext").to_owned(),
        Mark::ByValue(ty, align) => format!(" byval({ty}) align {align}"),
        Mark::ResultAddress(ty) => format!(" sret({ty})"),
    }
}

fn when(condition: bool, text: &str) -> &str {
    if condition { text } else { "" }
}

pub fn listed(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn quoted(bytes: &[u8]) -> impl Display {
    from_fn(move |f| {
        f.write_str("\"")?;
        for &byte in bytes {
            match byte {
                b' '..=b'~' if !b"\"\\".contains(&byte) => write!(f, "{}", char::from(byte))?,
                _ => write!(f, "\\{byte:02X}")?,
            }
        }
        f.write_str("\"")
    })
}
