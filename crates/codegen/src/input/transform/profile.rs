//! Block profiles: a counter for each block of the input, and a destructor that prints those that are not zero.

use crate::input::BodyReader;
use crate::ir::{
    Block, CallFlags, Combine, Definition, Edge, Editor, Function, FunctionFlags, FunctionHeader, Inst,
    IntCond, Linkage, Module, Op, Ordering, Passing, PassingFlags, Structor, Symbol, SymbolId, Type, Value,
    Variable,
};
use crate::support::{Result, Span, bail};

/// A block's record: its count, then the offset of its function's name in the text, and its number there.
const RECORD_BYTES: u64 = 16;
const NAME_OFFSET: i32 = 8;
const NUMBER_OFFSET: i32 = 12;
const RECORD_ALIGN_LOG2: u8 = 3;

const PRINT: &str = "dprintf";
const STANDARD_ERROR: u64 = 2;
/// The start of the text.
const FORMAT: &[u8] = b"%llu\t%s\t%u\n\0";
/// Destructors of a lower priority run later, so the others are counted too.
const LAST: u32 = 0;

pub struct Profile {
    records: SymbolId,
    text: SymbolId,
    /// The first record of each function, and then their number.
    starts: Vec<u64>,
    address: Type,
}

impl Profile {
    /// Adds the records and the destructor, unless there is no block. `reader` knows function `i` as `sources[i]`.
    pub fn add(module: &mut Module, sources: &[usize], reader: &mut dyn BodyReader) -> Result<Option<Self>> {
        let is_defined = |symbol: &Symbol| symbol.definition != Definition::External;
        if module
            .symbols
            .iter()
            .any(|symbol| is_defined(symbol) && module.string(symbol.name) == PRINT.as_bytes())
        {
            bail!(Options, "a block profile needs the C library's `{PRINT}`, but the module defines its own");
        }
        let (mut records, mut text, mut starts) = (Vec::new(), FORMAT.to_vec(), vec![0]);
        let mut function = Function::default();
        for (header, &source) in module.functions.iter().zip(sources) {
            // A body that cannot be read fails again when its turn comes.
            if !header.flags.has(FunctionFlags::NAKED) && reader.read(source, &mut function).is_ok() {
                for block in 0..function.blocks.len() as u32 {
                    records.extend([0, 0, text.len() as u32, block].map(u32::to_le_bytes).as_flattened());
                }
                text.extend(module.name(header.symbol).iter().chain(&[0]));
            }
            starts.push(records.len() as u64 / RECORD_BYTES);
        }
        if records.is_empty() {
            return Ok(None);
        }
        add_destructor(module);
        Ok(Some(Self {
            records: add_variable(module, "records", records, false),
            text: add_variable(module, "text", text, true),
            starts,
            address: module.types.pointer().without_pointers(),
        }))
    }

    /// Makes each block of a body just read begin by counting.
    pub fn count_runs(&self, function: &mut Function) {
        let records = self.starts[function.index]..self.starts[function.index + 1];
        let mut editor = Editor::new(function);
        for (block, record) in (0..).map(Block).zip(records) {
            let old = editor.begin(block).range();
            let function = &mut *editor.function;
            let must_lead = |value: &&Value| matches!(function[**value].op, Op::Phi | Op::LandingPad);
            let body = old.start + function.schedule[old.clone()].iter().take_while(must_lead).count();
            function.schedule.extend_from_within(old.start..body);
            self.increment(&mut editor, record * RECORD_BYTES);
            editor.function.schedule.extend_from_within(body..old.end);
            editor.end();
        }
    }

    /// Adds one atomically, since threads share the counters. Not every target can do that to two words at once.
    fn increment(&self, editor: &mut Editor, offset: u64) {
        let word = self.address;
        let add = |editor: &mut Editor, offset, amount| {
            let operands = [self.global(editor, self.records, offset), amount, Value(Combine::Add as u32)];
            let inst = Inst::new(Op::AtomicRmw, word, operands).aux(word.bytes().ilog2() as u8);
            editor.push(inst.flags(Ordering::Relaxed.flags()))
        };
        let one = editor.constant(word, 1);
        let old = add(editor, offset, one);
        if word == Type::I32 {
            let wraps = editor.compare_with(IntCond::Eq, old, u64::MAX);
            let carry = editor.resize(wraps, word, false);
            add(editor, offset + u64::from(word.bytes()), carry);
        }
    }

    /// Makes `function` the destructor's body.
    pub fn build_report(&self, index: usize, function: &mut Function) {
        function.reset(index);
        let [entry, test, print, advance, exit] = std::array::from_fn(|_| function.add_block());
        let editor = &mut Editor::new(function);
        let first = self.global(editor, self.records, 0);
        let end = self.global(editor, self.records, self.starts[index] * RECORD_BYTES);
        editor.begin(entry);
        editor.jump(test);

        editor.begin(test);
        let record = editor.phi(self.address, &[(entry, first), (advance, first)]);
        let back_edge = editor.function[record].span().end as usize - 1;
        let count = load(editor, Type::I64, record, 0);
        let has_run = editor.compare_with(IntCond::Ne, count, 0);
        editor.branch(has_run, Edge::to(print), Edge::to(advance));

        editor.begin(print);
        let text = self.global(editor, self.text, 0);
        let offset = load(editor, Type::I32, record, NAME_OFFSET);
        let offset = editor.resize(offset, self.address, false);
        let name = editor.binary(Op::Add, text, offset);
        let number = load(editor, Type::I32, record, NUMBER_OFFSET);
        self.print(editor, text, [count, name, number]);
        editor.jump(advance);

        editor.begin(advance);
        let next = editor.offset(record, RECORD_BYTES as i32);
        editor.function.lists[back_edge] = next;
        editor.function[next].uses += 1;
        let has_more = editor.compare(IntCond::Ne, next, end);
        editor.branch(has_more, Edge::to(test), Edge::to(exit));

        editor.begin(exit);
        editor.terminate(Inst::listing(Op::Return, Type::VOID, Span::default()), []);
    }

    fn print(&self, editor: &mut Editor, format: Value, fields: [Value; 3]) {
        let callee = editor.function.helper(PRINT);
        let named = [self.global(editor, callee, 0), editor.constant(Type::I32, STANDARD_ERROR), format];
        let [plain, variadic] =
            [PassingFlags::NONE, PassingFlags::VARIADIC].map(|flags| Passing { flags, ..Passing::default() });
        let (flags, operands) = (CallFlags::VARIADIC | CallFlags::NO_UNWIND, [named, fields].concat());
        let call =
            editor.function.call(Type::VOID, flags, &operands, &[plain, plain, variadic, variadic, variadic]);
        editor.push(call);
    }

    fn global(&self, editor: &mut Editor, symbol: SymbolId, offset: u64) -> Value {
        editor.function.add(Inst::with_bits(Op::Global, self.address, symbol.0, offset))
    }
}

fn load(editor: &mut Editor, ty: Type, record: Value, offset: i32) -> Value {
    let address = editor.offset(record, offset);
    editor.push(Inst::load(ty, address, ty.bytes().ilog2() as u8))
}

fn add_symbol(module: &mut Module, name: &str, symbol: Symbol) -> SymbolId {
    let name = Span::append(&mut module.strings, format!("__subzero_profile.{name}").bytes());
    module.symbols.push(Symbol { name, linkage: Linkage::Internal, dso_local: true, ..symbol });
    SymbolId::new(module.symbols.len() - 1)
}

fn add_variable(module: &mut Module, name: &str, contents: Vec<u8>, constant: bool) -> SymbolId {
    let definition = Definition::Variable(module.variables.len() as u32);
    let symbol =
        add_symbol(module, name, Symbol { definition, align_log2: RECORD_ALIGN_LOG2, ..Symbol::default() });
    let bytes = Span::append(&mut module.data, contents);
    module.variables.push(Variable {
        symbol,
        constant,
        size: bytes.len() as u64,
        bytes,
        ..Variable::default()
    });
    symbol
}

fn add_destructor(module: &mut Module) {
    let definition = Definition::Function(module.functions.len() as u32);
    let symbol = add_symbol(module, "print", Symbol { definition, is_function: true, ..Symbol::default() });
    let FunctionHeader { cpu, flags, .. } = module.functions[0];
    let marks = FunctionFlags::MARK_BRANCH_TARGETS;
    let flags = FunctionFlags::NO_UNWIND | marks.when(flags.has(marks));
    module.functions.push(FunctionHeader {
        symbol,
        flags,
        result: Type::VOID,
        cpu,
        ..FunctionHeader::default()
    });
    module.destructors.push(Structor { priority: LAST, function: symbol, key: None });
}
