//! A translated module, in memory.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use subzero_image::stored::Damaged;
use subzero_image::wasm::{self, Description, Kind, Layout};
use subzero_image::{Image, Symbol};

use super::Result;
use super::store::WORD_BYTES;
use crate::loader::Loaded;

/// A module's native code. Its clones share that, on any thread.
#[derive(Clone, Debug)]
pub struct Module(pub(super) Arc<Translated>);

#[derive(Debug)]
pub(super) struct Translated {
    loaded: Loaded,
    /// Only for its symbols.
    image: Image,
    pub description: Description,
    pub layout: Layout,
    pub exports: HashMap<String, (Kind, u32)>,
    /// The addresses of the variables of these names.
    pub data: usize,
    pub entries: usize,
}

impl Module {
    /// Validates a module in the binary or the text format, and translates it for this processor on all cores.
    #[cfg(feature = "translate")]
    pub fn new(input: impl AsRef<[u8]>) -> Result<Self> {
        Self::with_recipe(input, super::Recipe::O2)
    }

    /// As [`new`](Self::new), with a choice between good code and the quickest start.
    #[cfg(feature = "translate")]
    pub fn with_recipe(input: impl AsRef<[u8]>, recipe: super::Recipe) -> Result<Self> {
        let options = subzero_codegen::Options::new().recipe(recipe).cpu("native");
        let image =
            subzero_codegen::link_wasm(input.as_ref(), &options).map_err(super::Error::Translation)?;
        // SAFETY: it has just been made from WebAssembly, for this processor.
        unsafe { Self::from_image(image) }
    }

    /// Loads a module that has been translated elsewhere, or with other options.
    ///
    /// # Safety
    ///
    /// The image holds machine code. It must be what this version of `subzero_codegen::link_wasm` has made of a whole
    /// module, without the sandbox and for no features that this processor lacks.
    pub unsafe fn from_image(mut image: Image) -> Result<Self> {
        let description = Description::of(&image).map_err(io::Error::other)?;
        let loaded = Loaded::new(&image, |_| None)?;
        let [data, entries] = [wasm::DATA, wasm::ENTRIES].map(|name| {
            image.find(name).map(|it| loaded.start() + it.offset as usize).ok_or(io::Error::other(Damaged))
        });
        (image.code.bytes, image.constants.bytes, image.fields) = Default::default();
        Ok(Self(Arc::new(Translated {
            loaded,
            image,
            layout: Layout::new(&description, WORD_BYTES as u32),
            exports: description.exports.iter().map(|it| (it.name.clone(), (it.kind, it.index))).collect(),
            description,
            data: data?,
            entries: entries?,
        })))
    }

    /// The two names of each import.
    pub fn imports(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.description.imports.iter().map(|import| (&*import.module, &*import.name))
    }

    /// The names of its exports.
    pub fn exports(&self) -> impl Iterator<Item = &str> {
        self.0.description.exports.iter().map(|export| &*export.name)
    }

    /// Its function at an address of the process.
    pub(super) fn function_at(&self, address: usize) -> Option<&Symbol> {
        self.0.image.function_at(address.checked_sub(self.0.loaded.start())?)
    }
}
