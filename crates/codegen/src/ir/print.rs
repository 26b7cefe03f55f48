//! Prints a function for people. Names from the input are escaped, so the text is printable ASCII.

use std::fmt::{self, Display, Formatter};

use super::{Block, Flags, Function, Inst, Module, Op, SymbolId, Type, Value};

const FLAG_NAMES: [(Flags, &str); 13] = [
    (Flags::NO_SIGNED_WRAP, "nsw"),
    (Flags::NO_UNSIGNED_WRAP, "nuw"),
    (Flags::EXACT, "exact"),
    (Flags::DISJOINT, "disjoint"),
    (Flags::NON_NEGATIVE, "nneg"),
    (Flags::NON_ZERO, "nonzero"),
    (Flags::VOLATILE, "volatile"),
    (Flags::INLINE, "inline"),
    (Flags::NO_NANS, "nnan"),
    (Flags::NO_SIGNED_ZEROS, "nsz"),
    (Flags::REASSOCIATE, "reassoc"),
    (Flags::FAST, "fast"),
    (Flags::SINGLE_THREAD, "singlethread"),
];

/// Constants nested deeper than this are shown by number.
const MAX_DEPTH: u32 = 3;

/// Shows a function through [`Display`].
#[derive(Clone, Copy)]
pub struct Printer<'a> {
    module: &'a Module,
    function: &'a Function,
}

impl Function {
    pub fn display<'a>(&'a self, module: &'a Module) -> Printer<'a> {
        Printer { module, function: self }
    }
}

impl Display for Printer<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let function = self.function;
        f.write_str("function ")?;
        self.symbol(f, self.module.functions[function.index].symbol)?;
        f.write_str("(")?;
        separated(f, &function.params, |f, &(value, _)| write!(f, "{} %{}", function.ty(value), value.0))?;
        f.write_str(")\n")?;
        for (index, slot) in function.slots.iter().enumerate() {
            writeln!(f, "  slot{index}: {} bytes, align {}", slot.size, 1u64 << slot.align_log2)?;
        }
        for (index, data) in function.blocks.iter().enumerate().filter(|(_, data)| !data.insts.is_empty()) {
            let block = Block::new(index);
            write!(f, "b{index}:")?;
            if data.origin != block {
                write!(f, " ; for b{}", data.origin.0)?;
            }
            for &value in function.insts_of(block) {
                f.write_str("\n  ")?;
                self.inst(f, value, block)?;
            }
            f.write_str("\n")?;
        }
        Ok(())
    }
}

impl Printer<'_> {
    /// Writes the instruction `value` of `block`, without an end of line.
    pub fn inst(&self, f: &mut Formatter, value: Value, block: Block) -> fmt::Result {
        let function = self.function;
        let inst = &function[value];
        if inst.ty != Type::VOID {
            let results = std::iter::once(value).chain(function.extras(value));
            separated(f, results, |f, result| write!(f, "%{}: {}", result.0, function.ty(result)))?;
            f.write_str(" = ")?;
        }
        f.write_str(inst.op.name())?;
        for (_, name) in FLAG_NAMES.iter().filter(|(flag, _)| inst.flags.has(*flag)) {
            write!(f, " {name}")?;
        }
        match inst.op {
            Op::ICmp | Op::ICmpPair => write!(f, " {}", inst.int_cond().name())?,
            Op::FCmp if inst.signals() => write!(f, " signaling {}", inst.float_cond().name())?,
            Op::FCmp => write!(f, " {}", inst.float_cond().name())?,
            Op::Constrained => {
                let inner = Inst { op: inst.constrained(), ..*inst };
                match inner.op {
                    Op::FCmp if inner.signals() => write!(f, " fcmps {}", inner.float_cond().name())?,
                    Op::FCmp => write!(f, " fcmp {}", inner.float_cond().name())?,
                    Op::Math => write!(f, " {}", inner.math().name())?,
                    op => write!(f, " {}", op.name())?,
                }
            }
            Op::Environment => write!(f, " {}", inst.environment().name())?,
            Op::ReadControl | Op::WriteControl => write!(f, " {}", inst.aux)?,
            Op::Math => write!(f, " {}", inst.math().name())?,
            Op::AtomicRmw | Op::Reduce | Op::ReduceOrdered => write!(f, " {}", inst.combine().name())?,
            Op::Alias => write!(f, " %{}", inst.a().0)?,
            Op::Intrinsic => {
                f.write_str(" ")?;
                self.symbol(f, inst.symbol())?;
            }
            _ => {}
        }
        if !function.operands(inst).is_empty() {
            f.write_str(" ")?;
        }
        if inst.op == Op::Phi {
            return separated(f, function.incoming(inst), |f, (from, operand)| {
                write!(f, "b{}: ", from.0)?;
                self.operand(f, operand, 0)
            });
        }
        separated(f, function.operands(inst), |f, &operand| self.operand(f, operand, 0))?;
        self.immediates(f, inst)?;
        if inst.op.is_terminator() {
            self.successors(f, inst, block)?;
        }
        Ok(())
    }

    /// Writes a constant as what it is, and any other value by its number.
    pub fn value(&self, f: &mut Formatter, value: Value) -> fmt::Result {
        self.operand(f, value, 0)
    }

    fn immediates(&self, f: &mut Formatter, inst: &Inst) -> fmt::Result {
        match inst.op {
            Op::Offset => write!(f, " {:+}", inst.displacement()),
            Op::Index => write!(f, " << {} {:+}", inst.aux, inst.displacement()),
            Op::ExtractValue | Op::IsFpClass => write!(f, ", {}", inst.b().0),
            Op::InsertValue => write!(f, ", {}", inst.c().0),
            Op::ReturnAddress | Op::FrameAddress => write!(f, " {}", inst.a().0),
            Op::Shuffle => {
                f.write_str(", <")?;
                separated(f, self.function.mask(inst), |f, &lane| match lane {
                    Function::ANY_LANE => f.write_str("_"),
                    _ => write!(f, "{lane}"),
                })?;
                f.write_str(">")
            }
            Op::Load | Op::Store | Op::MemCopy | Op::MemMove | Op::MemSet | Op::Alloca => {
                write!(f, ", align {}", inst.align())
            }
            Op::AtomicLoad | Op::AtomicStore | Op::AtomicRmw | Op::CmpXchg | Op::Fence => {
                write!(f, " {:?}", inst.ordering())
            }
            _ => Ok(()),
        }
    }

    fn successors(&self, f: &mut Formatter, inst: &Inst, block: Block) -> fmt::Result {
        let edges = self.function.successors(block);
        if !edges.is_empty() {
            f.write_str(" -> ")?;
        }
        separated(f, edges.iter().enumerate(), |f, (index, edge)| {
            if inst.op == Op::Switch && index > 0 {
                self.operand(f, self.function.list(inst)[index - 1], 0)?;
                f.write_str(": ")?;
            }
            write!(f, "b{}", edge.to.0)?;
            edge.weight.checked_sub(1).map_or(Ok(()), |weight| write!(f, " ({weight})"))
        })
    }

    fn operand(&self, f: &mut Formatter, value: Value, depth: u32) -> fmt::Result {
        let inst = &self.function[value];
        match inst.op {
            Op::Const if inst.ty.is_int() && (2..=64).contains(&inst.ty.bits()) => {
                write!(f, "{} {}", inst.ty, inst.ty.signed(inst.bits()))
            }
            Op::Const => write!(f, "{} {:#x}", inst.ty, inst.bits()),
            Op::WideConst => {
                write!(f, "{} 0x", inst.ty)?;
                self.function.words[inst.span().range()]
                    .iter()
                    .rev()
                    .try_for_each(|word| write!(f, "{word:016x}"))
            }
            Op::Composite if depth < MAX_DEPTH => {
                f.write_str("{")?;
                separated(f, self.function.list(inst), |f, &member| self.operand(f, member, depth + 1))?;
                f.write_str("}")
            }
            Op::Undef => write!(f, "{} undef", inst.ty),
            Op::Global => {
                self.symbol(f, inst.symbol())?;
                if inst.bits() == 0 { Ok(()) } else { write!(f, "{:+}", inst.bits() as i64) }
            }
            Op::BlockAddress => write!(f, "&b{}", inst.a().0),
            Op::Slot => write!(f, "slot{}", inst.a().0),
            Op::InlineAsm => {
                let asm = &self.function.asms[inst.a().index()];
                let constraints = asm.constraints.as_bytes().escape_ascii();
                write!(f, "asm \"{}\" \"{constraints}\"", asm.template.escape_ascii())
            }
            _ => write!(f, "%{}", value.0),
        }
    }

    fn symbol(&self, f: &mut Formatter, symbol: SymbolId) -> fmt::Result {
        match symbol.as_helper() {
            Some(index) => write!(f, "@{}", self.function.helpers[index]),
            None => write!(f, "@{}", self.module.name(symbol).escape_ascii()),
        }
    }
}

fn separated<T>(
    f: &mut Formatter,
    items: impl IntoIterator<Item = T>,
    mut write: impl FnMut(&mut Formatter, T) -> fmt::Result,
) -> fmt::Result {
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            f.write_str(", ")?;
        }
        write(f, item)?;
    }
    Ok(())
}
