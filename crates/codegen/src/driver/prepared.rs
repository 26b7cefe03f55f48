//! The bodies of a module that has been [prepared](super::prepare), in place of those of its input.

use crate::input::{Bodies, BodyReader, transform};
use crate::ir::build::Declarations;
use crate::ir::debug::NodeReader;
use crate::ir::{Definition, Function, Inst, Linkage, Module, Op, Value};
use crate::passes::optimize::inline::Body;
use crate::support::{Error, Result};

pub struct Prepared<'a> {
    /// The header that `bodies` go with.
    original: Module,
    bodies: Box<dyn Bodies + 'a>,
    /// For each function, the index that it had, and its body unless that is to be read anew.
    functions: Vec<(usize, Option<Function>)>,
}

impl<'a> Prepared<'a> {
    /// Cuts `module` down to the functions that are `needed`. `kept` may be empty.
    pub fn new(
        module: &mut Module,
        bodies: Box<dyn Bodies + 'a>,
        kept: Vec<Option<Body>>,
        needed: &[bool],
    ) -> Self {
        let (original, mut functions, mut kept) = (module.clone(), Vec::new(), kept.into_iter());
        for (index, mut header) in std::mem::take(&mut module.functions).into_iter().enumerate() {
            let body = kept.next().flatten();
            if needed[index] {
                header.personality = body.as_ref().map_or(header.personality, |body| body.personality);
                header.has_personality |= header.personality.is_some();
                module.functions.push(header);
                functions.push((index, body.map(|body| body.function)));
            } else if !header.is_foreign {
                let symbol = &mut module.symbols[header.symbol.index()];
                (symbol.definition, symbol.linkage, symbol.comdat) =
                    (Definition::External, Linkage::External, None);
            }
        }
        transform::renumber(module);
        Self { original, bodies, functions }
    }
}

impl Bodies for Prepared<'_> {
    fn reader<'a>(&'a self, _module: &'a Module) -> Box<dyn BodyReader + 'a> {
        Box::new(Reader { prepared: self, original: None, last: 0 })
    }

    fn nodes<'a>(&'a self, _module: &'a Module) -> Option<Box<dyn NodeReader + 'a>> {
        self.bodies.nodes(&self.original)
    }

    fn declarations(&self) -> &Declarations {
        self.bodies.declarations()
    }

    fn size(&self, index: usize) -> usize {
        /// About what bitcode takes.
        const BYTES_PER_INST: usize = 6;
        let (source, kept) = &self.functions[index];
        self.bodies
            .size(*source)
            .max(kept.as_ref().map_or(0, |function| BYTES_PER_INST * function.insts.len()))
    }
}

struct Reader<'a> {
    prepared: &'a Prepared<'a>,
    original: Option<Box<dyn BodyReader + 'a>>,
    last: usize,
}

impl BodyReader for Reader<'_> {
    fn read(&mut self, index: usize, function: &mut Function) -> Result<()> {
        let Some(kept) = &self.prepared.functions[index].1 else { return self.read_input(index, function) };
        function.restore(kept);
        (function.index, self.last) = (index, index);
        Ok(())
    }

    fn read_input(&mut self, index: usize, function: &mut Function) -> Result<()> {
        let Prepared { original, bodies, functions } = self.prepared;
        self.last = index;
        self.original.get_or_insert_with(|| bodies.reader(original)).read(functions[index].0, function)?;
        function.index = index;
        Ok(())
    }

    /// A kept body has other numbers, so an instruction is found again if the input has just one like it.
    fn locate(&self, error: Error) -> Error {
        let Prepared { original, bodies, functions } = self.prepared;
        let (source, Some(kept)) = &functions[self.last] else {
            return self.original.as_ref().map_or(error.clone(), |reader| reader.locate(error));
        };
        let (mut reader, mut input) = (bodies.reader(original), Function::default());
        if reader.read(*source, &mut input).is_err() {
            return error;
        }
        let blamed = error
            .value()
            .and_then(|value: Value| kept.insts.get(value.index()))
            .map(|inst| likeness(kept, inst));
        let mut alike =
            input.schedule.iter().copied().filter(|&value| Some(likeness(&input, &input[value])) == blamed);
        reader.locate(error.moved_to(alike.next().filter(|_| alike.next().is_none())))
    }
}

fn likeness(function: &Function, inst: &Inst) -> impl PartialEq + use<> {
    let named = if inst.op == Op::Call { &function[function.list(inst)[0]] } else { inst };
    (inst.op, inst.aux, inst.ty, matches!(named.op, Op::Global | Op::Intrinsic).then(|| named.symbol()))
}
