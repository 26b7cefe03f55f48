//! Layer 3: from the bytes of an input to a module header, and on demand to each function's body.

#[cfg(feature = "bitcode")]
mod bitcode;
#[cfg(feature = "bitcode")]
mod bitstream;
#[cfg(feature = "bitcode")]
mod pexe;
#[cfg(all(test, feature = "bitcode", feature = "text"))]
mod tests;
#[cfg(feature = "text")]
mod text;
pub mod transform;
#[cfg(feature = "wasm")]
mod wasm;

#[cfg(feature = "wasm")]
pub use wasm::is_wasm;

use crate::ir::build::Declarations;
use crate::ir::build::limits::MAX_INPUT_BYTES;
use crate::ir::debug::NodeReader;
use crate::ir::{Function, Module};
use crate::support::{Error, Result, bail};

/// The unread bodies of a module's functions. Workers share it.
pub trait Bodies: Sync {
    /// A reader for one worker, with buffers of its own.
    fn reader<'a>(&'a self, module: &'a Module) -> Box<dyn BodyReader + 'a>;

    /// A reader of the nodes of the module's debug information, if that has any.
    fn nodes<'a>(&'a self, _module: &'a Module) -> Option<Box<dyn NodeReader + 'a>> {
        None
    }

    /// What the header told of the symbols, beyond the module.
    #[cfg_attr(not(feature = "jit"), allow(dead_code))]
    fn declarations(&self) -> &Declarations;

    /// The encoded size in bytes of body `index`, as a measure of work.
    fn size(&self, index: usize) -> usize;
}

pub trait BodyReader {
    /// Resets `function` and fills it with body `index`. Its types are checked; its control flow is not.
    fn read(&mut self, index: usize, function: &mut Function) -> Result<()>;

    /// As `read`, but before any work on the whole module.
    fn read_input(&mut self, index: usize, function: &mut Function) -> Result<()> {
        self.read(index, function)
    }

    /// Adds the place in the input to an error that blames a value of the body last read.
    fn locate(&self, error: Error) -> Error {
        error
    }
}

/// What a module is read from.
pub trait Source {
    /// The target triple that it names, if any.
    fn triple(&self) -> Result<Option<String>> {
        Ok(None)
    }

    /// Reads its header. `default_layout` is the target's data layout, which a module without one takes.
    fn read(&self, default_layout: &'static str) -> Result<Header<'_>>;
}

/// The bytes of a file, whose kind is told by its content.
impl<Bytes: AsRef<[u8]>> Source for Bytes {
    fn triple(&self) -> Result<Option<String>> {
        Ok(Some((Format::of(self.as_ref())?.triple)(self.as_ref())?).filter(|triple| !triple.is_empty()))
    }

    fn read(&self, default_layout: &'static str) -> Result<Header<'_>> {
        (Format::of(self.as_ref())?.read)(self.as_ref(), default_layout)
    }
}

pub type Header<'a> = (Module, Box<dyn Bodies + 'a>);

/// The entry points of one reader.
struct Format {
    triple: fn(&[u8]) -> Result<String>,
    read: for<'a> fn(&'a [u8], &str) -> Result<Header<'a>>,
}

impl Format {
    fn of(input: &[u8]) -> Result<Self> {
        if input.len() > MAX_INPUT_BYTES {
            bail!(Unsupported, "an input of more than {MAX_INPUT_BYTES} bytes");
        }
        #[cfg(feature = "bitcode")]
        if bitcode::is_bitcode(input) {
            return Ok(Self { triple: bitcode::triple, read: bitcode::read });
        }
        #[cfg(feature = "bitcode")]
        if pexe::is_pexe(input) {
            return Ok(Self { triple: |_| Ok(String::new()), read: pexe::read });
        }
        #[cfg(feature = "wasm")]
        if wasm::is_wasm(input) {
            return Ok(Self { triple: |_| Ok(String::new()), read: wasm::read });
        }
        match input {
            [0, b'a', b's', b'm', ..] => {
                bail!(Unsupported, "WebAssembly, as the Cargo feature `wasm` is off")
            }
            // ELF and Mach-O.
            [0x7f, b'E', b'L', b'F', ..] | [0xcf, 0xfa, 0xed, 0xfe, ..] => bail!(
                Invalid,
                "this is an object file or a program, not LLVM IR: give it to the linker, \
                 or compile its source with `clang -emit-llvm -c`"
            ),
            _ if input.starts_with(b"!<arch>\n") || input.starts_with(b"!<thin>\n") => bail!(
                Invalid,
                "this is an archive, not LLVM IR: if it holds bitcode, unpack it with `ar x` and translate each member"
            ),
            [0x1f, 0x8b, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] | [0xfd, b'7', b'z', b'X', b'Z', ..] => {
                bail!(Invalid, "this is a compressed file: unpack it first")
            }
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => bail!(Invalid, "this is UTF-16 text: save it as UTF-8"),
            #[cfg(feature = "text")]
            _ if !input.starts_with(b"BC\xc0\xde") => Ok(Self { triple: text::triple, read: text::read }),
            _ => bail!(Unsupported, "this kind of input, as the Cargo feature of its reader is off"),
        }
    }
}

/// The major version of the LLVM that wrote an input, if it says.
#[derive(Clone, Copy, Debug, Default)]
struct Version(Option<u32>);

impl Version {
    const OLDEST: u32 = 14;
    const NEWEST: u32 = 23;

    /// The number that follows `prefix` in `text`.
    fn after(prefix: &[u8], text: &[u8]) -> Self {
        let rest = text
            .windows(prefix.len())
            .position(|window| window == prefix)
            .map(|at| &text[at + prefix.len()..]);
        let digits = rest.and_then(|rest| rest.split(|byte| !byte.is_ascii_digit()).next());
        Self(digits.and_then(|digits| str::from_utf8(digits).ok()?.parse().ok()))
    }

    /// Any version is tried. If it is not one that we know, an error says so.
    fn explain(self, error: Error) -> Error {
        let (oldest, newest) = (Self::OLDEST, Self::NEWEST);
        match self.0.filter(|version| !(oldest..=newest).contains(version)) {
            Some(version) => error.with_note(format_args!(
                "the input is from LLVM {version}, and Subzero reads LLVM {oldest} to {newest}"
            )),
            None => error,
        }
    }
}
