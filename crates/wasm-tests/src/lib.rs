//! Scripts for `wasm-player`, which runs modules that another machine may have translated.
//!
//! The player answers each command with a line: `ok` and any values, `trap` and the reason, `link` and the fault, or
//! `exception`. A value is its type, a colon, and its bits in hexadecimal. A function or an exception has the bits 1, and
//! an `externref` those that it was given. Null has 0.

use subzero_runtime::Image;
use subzero_runtime::stored::{Damaged, Reader, Writer};

/// One step of a script. Instances are numbered within their store.
#[derive(Clone, Debug)]
pub enum Command {
    /// Loads a module.
    Load(Box<Image>),
    /// Instantiates the last module, with the exports of all instances that are registered.
    Instantiate,
    /// Starts a new store.
    Reset,
    /// Gives an instance a name.
    Register(u32, String),
    /// Calls an exported function with these values, or gives the value of a global or the [`digest`] of a memory.
    Use(u32, String, String),
}

impl Command {
    /// Appends its stored form.
    pub fn write(&self, out: &mut Writer) {
        match self {
            Self::Reset => _ = out.number(0u8),
            Self::Load(image) => image.write(out.number(1u8)),
            Self::Instantiate => _ = out.number(4u8),
            Self::Register(instance, name) => _ = out.number(2u8).number(*instance).bytes(name),
            Self::Use(instance, name, values) => {
                _ = out.number(3u8).number(*instance).bytes(name).bytes(values)
            }
        }
    }

    /// Reads what [`write`](Self::write) has written.
    pub fn read(input: &mut Reader) -> Result<Self, Damaged> {
        Ok(match input.number::<u8>()? {
            0 => Self::Reset,
            1 => Self::Load(Box::new(Image::read(input)?)),
            4 => Self::Instantiate,
            2 => Self::Register(input.number()?, input.text()?.into()),
            _ => Self::Use(input.number()?, input.text()?.into(), input.text()?.into()),
        })
    }
}

/// The type and the bits of each value in `text`.
pub fn values(text: &str) -> impl Iterator<Item = (&str, u128)> {
    let parts = text.split_whitespace().map(|value| value.split_once(':').expect("a value has a type"));
    parts.map(|(ty, bits)| (ty, u128::from_str_radix(bits, 16).expect("a value has bits")))
}

/// The size and a hash of a memory, as two values.
pub fn digest(bytes: &[u8]) -> String {
    const ZEROS: [u8; 256] = [0; 256];
    let mut hash = 0u64;
    // Most of a memory is zeros, and skipping them is quick even in a debug build.
    for (number, chunk) in bytes.chunks(ZEROS.len()).enumerate().filter(|(_, chunk)| **chunk != ZEROS) {
        for &byte in chunk {
            hash =
                (hash ^ (number as u64) << 8 ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3).rotate_left(5);
        }
    }
    format!("i64:{:x} i64:{hash:x}", bytes.len())
}
