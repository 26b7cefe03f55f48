//! The functions that glibc keeps in an archive, so that each program and library links a copy of its own.
//!
//! They pass the handle of their module on to a shared function. So each module that imports one gets a copy here too,
//! and what it has registered is run or withdrawn when it is freed.

use super::names::MODULE_HANDLE;
use crate::driver::Input;
use crate::input::{Bodies, BodyReader};
use crate::ir::build::Declarations;
use crate::ir::debug::NodeReader;
use crate::ir::{
    CallFlags, CallSite, Cpu, Definition, Editor, Function, FunctionFlags, FunctionHeader, Inst, Linkage,
    Module, Op, Passing, SymbolId, Type,
};
use crate::support::{Error, Result, Span};

struct Wrapper {
    name: &'static str,
    callee: &'static str,
    arguments: &'static [Argument],
}

enum Argument {
    /// The next parameter, which is a pointer.
    Parameter,
    Null,
    Handle,
}

use Argument::{Handle, Null, Parameter};

const FORK_ARGUMENTS: &[Argument] = &[Parameter, Parameter, Parameter, Handle];

static WRAPPERS: [Wrapper; 5] = [
    Wrapper { name: "atexit", callee: "__cxa_atexit", arguments: &[Parameter, Null, Handle] },
    Wrapper { name: "at_quick_exit", callee: "__cxa_at_quick_exit", arguments: &[Parameter, Handle] },
    Wrapper { name: "pthread_atfork", callee: "__register_atfork", arguments: FORK_ARGUMENTS },
    Wrapper { name: "__pthread_atfork", callee: "__register_atfork", arguments: FORK_ARGUMENTS },
    Wrapper { name: "__stack_chk_fail_local", callee: "__stack_chk_fail", arguments: &[] },
];

/// The bodies of a module, and after them those of its wrappers.
struct Wrapped<'a> {
    bodies: Box<dyn Bodies + 'a>,
    first: usize,
    wrappers: Vec<&'static Wrapper>,
}

/// Defines the wrappers that the module imports, unless the JIT has such a name.
pub fn add(mut input: Input, is_known: impl Fn(&[u8]) -> bool) -> Input {
    let module = &mut input.module;
    let (first, mut wrappers) = (module.functions.len(), Vec::new());
    for id in (0..module.symbols.len()).map(SymbolId::new) {
        let (symbol, name) = (module.symbol(id), module.name(id));
        if symbol.is_function
            && symbol.definition == Definition::External
            && let Some(wrapper) = WRAPPERS.iter().find(|wrapper| wrapper.name.as_bytes() == name)
            && !is_known(name)
        {
            define(module, id);
            wrappers.push(wrapper);
        }
    }
    if !wrappers.is_empty() {
        input.bodies = Box::new(Wrapped { bodies: input.bodies, first, wrappers });
    }
    input
}

fn define(module: &mut Module, id: SymbolId) {
    let symbol = &mut module.symbols[id.index()];
    symbol.definition = Definition::Function(module.functions.len() as u32);
    (symbol.linkage, symbol.dso_local) = (Linkage::Internal, true);
    if module.cpus.is_empty() {
        module.cpus.push(Cpu::default());
    }
    let flags = FunctionFlags::UNWIND_TABLE;
    module.functions.push(FunctionHeader {
        symbol: id,
        flags,
        result: Type::I32,
        ..FunctionHeader::default()
    });
}

impl Bodies for Wrapped<'_> {
    fn reader<'a>(&'a self, module: &'a Module) -> Box<dyn BodyReader + 'a> {
        let address = module.types.pointer().without_pointers();
        Box::new(Reader { wrapped: self, original: self.bodies.reader(module), address })
    }

    fn nodes<'a>(&'a self, module: &'a Module) -> Option<Box<dyn NodeReader + 'a>> {
        self.bodies.nodes(module)
    }

    fn declarations(&self) -> &Declarations {
        self.bodies.declarations()
    }

    fn size(&self, index: usize) -> usize {
        if index < self.first { self.bodies.size(index) } else { 0 }
    }
}

struct Reader<'a> {
    wrapped: &'a Wrapped<'a>,
    original: Box<dyn BodyReader + 'a>,
    address: Type,
}

impl BodyReader for Reader<'_> {
    fn read(&mut self, index: usize, function: &mut Function) -> Result<()> {
        let Some(number) = index.checked_sub(self.wrapped.first) else {
            return self.original.read(index, function);
        };
        function.reset(index);
        self.wrapped.wrappers[number].build(function, self.address);
        Ok(())
    }

    fn locate(&self, error: Error) -> Error {
        self.original.locate(error)
    }
}

impl Wrapper {
    fn build(&self, function: &mut Function, address: Type) {
        let global = |function: &mut Function, name| {
            let symbol = function.helper(name);
            function.add(Inst::with_bits(Op::Global, address, symbol.0, 0))
        };
        let mut operands = vec![global(function, self.callee)];
        operands.extend(self.arguments.iter().map(|argument| match argument {
            Parameter => {
                let parameter = function.add(Inst::nullary(Op::Param, address));
                function.params.push((parameter, Passing::default()));
                parameter
            }
            Null => function.constant(address, 0),
            Handle => global(function, MODULE_HANDLE),
        }));
        function.calls.push(CallSite { flags: CallFlags::NO_UNWIND, ..CallSite::default() });
        function.passings.resize(self.arguments.len(), Passing::default());
        let (operands, entry) = (Span::append(&mut function.lists, operands), function.add_block());
        let editor = &mut Editor::new(function);
        editor.begin(entry);
        let status = editor.push(Inst::with_span(Op::Call, Type::I32, 0, operands));
        let results = Span::append(&mut editor.function.lists, [status]);
        editor.terminate(Inst::with_span(Op::Return, Type::VOID, 0, results), []);
    }
}
