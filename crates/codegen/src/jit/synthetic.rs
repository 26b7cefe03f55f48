//! Bodies that the JIT writes itself, among those of an input or alone.

use crate::input::{Bodies, BodyReader};
use crate::ir::build::{Builder, Call, Declarations};
use crate::ir::{CallConv, CallFlags, Flags, Function, Module, Passing, Type, Value};
use crate::support::{Error, Result};

/// Fills the function that the builder has begun, from its open entry block on.
type Build<'a> = dyn Fn(&mut Builder) -> Result<()> + Sync + 'a;

pub struct Synthetic<'a> {
    others: Others<'a>,
    build: Box<Build<'a>>,
}

enum Others<'a> {
    None(Box<Declarations>),
    /// With the functions that are written here in place of theirs.
    Some(&'a dyn Bodies, &'a [bool]),
}

impl<'a> Synthetic<'a> {
    pub fn alone(declarations: Declarations, build: fn(&mut Builder) -> Result<()>) -> Self {
        Self { others: Others::None(Box::new(declarations)), build: Box::new(build) }
    }

    pub fn among(
        others: &'a dyn Bodies,
        replaced: &'a [bool],
        build: impl Fn(&mut Builder) -> Result<()> + Sync + 'a,
    ) -> Self {
        Self { others: Others::Some(others, replaced), build: Box::new(build) }
    }

    fn original(&self, index: usize) -> Option<&dyn Bodies> {
        if let Others::Some(bodies, replaced) = self.others
            && !replaced[index]
        {
            Some(bodies)
        } else {
            None
        }
    }
}

impl Bodies for Synthetic<'_> {
    fn reader<'a>(&'a self, module: &'a Module) -> Box<dyn BodyReader + 'a> {
        Box::new(Reader {
            bodies: self,
            module,
            builder: Builder::new(module, self.declarations()),
            original: None,
            last: 0,
        })
    }

    fn declarations(&self) -> &Declarations {
        match &self.others {
            Others::None(declarations) => declarations,
            Others::Some(bodies, _) => bodies.declarations(),
        }
    }

    fn size(&self, index: usize) -> usize {
        const OWN_BYTES: usize = 64;
        self.original(index).map_or(OWN_BYTES, |bodies| bodies.size(index))
    }
}

struct Reader<'a> {
    bodies: &'a Synthetic<'a>,
    module: &'a Module,
    builder: Builder<'a>,
    original: Option<Box<dyn BodyReader + 'a>>,
    last: usize,
}

impl BodyReader for Reader<'_> {
    fn read(&mut self, index: usize, function: &mut Function) -> Result<()> {
        self.last = index;
        if let Some(bodies) = self.bodies.original(index) {
            return self.original.get_or_insert_with(|| bodies.reader(self.module)).read(index, function);
        }
        self.builder.begin(index, function)?;
        let entry = self.builder.add_block();
        self.builder.start_block(entry);
        (self.bodies.build)(&mut self.builder)?;
        self.builder.finish(function)
    }

    fn locate(&self, error: Error) -> Error {
        match &self.original {
            Some(reader) if self.bodies.original(self.last).is_some() => reader.locate(error),
            _ => error,
        }
    }
}

pub fn c_call(callee: Value, named: usize, result: Type, flags: CallFlags) -> Call<'static> {
    let (convention, fast_math, result_passing) = (CallConv::C, Flags::NONE, Passing::default());
    Call { callee, result, named, convention, flags, fast_math, result_passing, passings: &[] }
}
