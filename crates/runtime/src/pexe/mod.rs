//! Pexes, and Native Client's interface for them.
//!
//! A `library` of our own is translated and linked with each. It has a function for each of the runtime's
//! `calls`, which puts its arguments in memory and passes the one *gate*. So nothing here knows a calling
//! convention, and all the program's code but the gate is validated.

mod calls;
#[cfg(feature = "translate")]
mod library;

#[cfg(target_os = "linux")]
mod host;

use std::io;

#[cfg(target_os = "linux")]
pub(crate) use host::start;
use subzero_image::stored::{Damaged, Reader, Writer};
use subzero_image::{Image, Machine};

/// The offsets in a sandbox of the gate, and of the image.
const GATE: u32 = 0x1_0000;
const TEXT: u32 = 0x2_0000;

/// A translated pexe.
#[derive(Debug)]
pub struct Pexe {
    image: Image,
    is_confined: bool,
}

/// The rules that confine code on `machine`, if it has any.
fn rules(machine: Machine) -> io::Result<subzero_validator::Machine> {
    match machine {
        Machine::X86_64 => Ok(subzero_validator::Machine::X86_64),
        Machine::Aarch64 => Ok(subzero_validator::Machine::Aarch64),
        Machine::Arm32 => Ok(subzero_validator::Machine::Arm32),
        Machine::X86_32 | Machine::Mips32 => Err(io::Error::new(
            io::ErrorKind::Unsupported,
            format!(
                "{} has no sandbox for pexes; if you trust the program, add --no-sandbox",
                machine.name()
            ),
        )),
    }
}

impl Pexe {
    /// Fails if no pexe can be confined on `machine`.
    pub fn check_sandbox(machine: Machine) -> io::Result<()> {
        rules(machine).map(drop)
    }

    /// Translates a pexe, or LLVM IR that defines `void __pexe_start(i32)` and keeps to the same interface.
    #[cfg(feature = "translate")]
    pub fn translate(
        input: &[u8],
        options: &subzero_codegen::Options,
        is_confined: bool,
    ) -> Result<Self, subzero_codegen::Error> {
        use subzero_codegen::{Options, RelocationModel};

        let machine = subzero_codegen::machine_of(options)?;
        let [options, plain] =
            [options.clone(), Options::new().target(machine.name()).optimizer(false).threads(0)]
                .map(|options| options.relocation_model(RelocationModel::Static).sandbox(is_confined));
        let library = library::text(machine, is_confined);
        let image = subzero_codegen::link(
            &[(library.as_bytes(), &plain), (input, &options)],
            is_confined.then_some(TEXT),
        )?;
        Ok(Self { image, is_confined })
    }

    /// Any code at all, to run confined if it is valid. It must be linked as [`translate`](Self::translate) does that.
    pub fn confined(image: Image) -> Self {
        Self { image, is_confined: true }
    }

    /// Its code and data.
    pub fn image(&self) -> &Image {
        &self.image
    }

    /// Whether it is validated and runs in a sandbox.
    pub fn is_confined(&self) -> bool {
        self.is_confined
    }

    /// Checks that its code cannot leave a sandbox, on any host. Running checks that again, in memory.
    pub fn validate(&self) -> io::Result<()> {
        if !self.image.is_well_formed() {
            return Err(io::Error::other(Damaged));
        }
        let mut code = self.image.code.bytes.clone();
        code.resize(self.image.code.pages().len(), 0);
        self.seal(&mut code)
    }

    /// Fills up the pages of its code with traps, and validates them.
    fn seal(&self, code: &mut [u8]) -> io::Result<()> {
        let rules = rules(self.image.machine)?;
        fill_with_traps(&mut code[self.image.code.bytes.len()..], rules);
        subzero_validator::validate(rules, code, TEXT).map_err(|violation| {
            io::Error::other(format!(
                "the code is not valid in a sandbox: {violation}, at {}",
                self.place(violation.offset)
            ))
        })
    }

    /// What messages call the code at `offset` in the image.
    fn place(&self, offset: usize) -> String {
        match self.image.function_at(offset) {
            Some(function) => {
                format!("{}+{:#x}", function.name.escape_debug(), offset - function.offset as usize)
            }
            None => format!("offset {offset:#x}"),
        }
    }

    pub(crate) fn write(&self, out: &mut Writer) {
        self.image.write(out.number(self.is_confined));
    }

    pub(crate) fn read(input: &mut Reader) -> Result<Self, Damaged> {
        Ok(Self { is_confined: input.flag()?, image: Image::read(input)? })
    }
}

fn fill_with_traps(code: &mut [u8], rules: subzero_validator::Machine) {
    code.rchunks_exact_mut(rules.trap().len()).for_each(|word| word.copy_from_slice(&rules.trap()));
}
